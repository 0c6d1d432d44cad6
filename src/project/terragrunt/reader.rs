//! Reads the files of one unit, each once, within bounds.

use super::config::Config;
use super::scope::FileScope;
use crate::base::flavor::Flavor;
use crate::base::source::{File, FileKind, Sources, Span};
use crate::base::world::{World, paths};
use crate::lang::expr::{Context, Evaluator};
use crate::lang::functions::{Files, Host};
use crate::lang::syntax::{self, Body, Expr, ExprKind, SyntaxError};
use crate::lang::value::{Entry, Origin, Rank, Value};
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// Files that read files that read files. Anything deeper is opaque.
const MAX_DEPTH: usize = 12;
const MAX_FILES: usize = 500;

/// A file, and on whose behalf it is evaluated.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: PathBuf,
    /// The file that includes this one, or else the file itself. The path functions start there.
    pub subject: PathBuf,
}

impl Place {
    pub fn alone(file: &Path) -> Place {
        Place {
            file: file.to_owned(),
            subject: file.to_owned(),
        }
    }

    pub fn is_included(&self) -> bool {
        self.file != self.subject
    }
}

pub struct Reader<'a> {
    pub world: &'a dyn World,
    pub sources: &'a Sources,
    pub unit_file: &'a Path,
    /// `None` while a file is being read, so that a cycle ends.
    configs: RefCell<foldhash::HashMap<Place, Option<Rc<Config>>>>,
    depth: Cell<usize>,
    /// The values of each variable file that was read, by the file's span.
    pub file_values: RefCell<foldhash::HashMap<Span, Value>>,
    /// For each name or key, the expression that follows it.
    pub value_spans: RefCell<foldhash::HashMap<Span, Span>>,
    pub variable_files: RefCell<Vec<PathBuf>>,
    pub syntax_errors: RefCell<Vec<SyntaxError>>,
}

impl<'a> Reader<'a> {
    pub fn new(unit_file: &'a Path, sources: &'a Sources) -> Self {
        Reader {
            world: &**sources.world(),
            sources,
            unit_file,
            configs: RefCell::default(),
            depth: Cell::new(0),
            file_values: RefCell::default(),
            value_spans: RefCell::default(),
            variable_files: RefCell::default(),
            syntax_errors: RefCell::default(),
        }
    }

    pub fn unit(&self) -> Rc<Config> {
        self.config(&Place::alone(self.unit_file))
    }

    /// A file with its includes merged in.
    pub fn config(&self, place: &Place) -> Rc<Config> {
        let unknown = || Rc::new(Config::unknown());
        if let Some(known) = self.configs.borrow().get(place) {
            return known.clone().unwrap_or_else(unknown);
        }
        if self.depth.get() >= MAX_DEPTH || self.configs.borrow().len() >= MAX_FILES {
            return unknown();
        }
        self.configs.borrow_mut().insert(place.clone(), None);
        self.depth.set(self.depth.get() + 1);
        let config = self.evaluate(place).map_or_else(unknown, Rc::new);
        self.depth.set(self.depth.get() - 1);
        let mut configs = self.configs.borrow_mut();
        configs.insert(place.clone(), Some(config.clone()));
        config
    }

    fn evaluate(&self, place: &Place) -> Option<Config> {
        if paths::name_of(&place.file).ends_with(".json") {
            return None;
        }
        let (file, parsed) =
            self.parse(FileKind::Configuration, &place.file, syntax::parse_body)?;
        self.note_value_spans(&parsed.body);
        let context = self.context(paths::folder_of(&place.file));
        Some(Config::read(&FileScope::new(
            self,
            &context,
            place,
            &file,
            &parsed.body,
        )))
    }

    fn note_value_spans(&self, body: &Body) {
        let mut spans = self.value_spans.borrow_mut();
        let in_blocks = body.blocks.iter().flat_map(|block| &block.body.attributes);
        for assignment in body.attributes.iter().chain(in_blocks) {
            spans.insert(assignment.name.span, assignment.value.span);
            assignment.value.walk(&mut |expr: &Expr| {
                if let ExprKind::Object(items) = &expr.kind {
                    spans.extend(items.iter().map(|(key, value)| (key.span, value.span)));
                }
            });
        }
    }

    /// Terragrunt has Terraform's functions, and they look for files beside the one that calls them.
    fn context(&self, folder: &Path) -> Context<'a> {
        let files = Files {
            sources: self.sources,
            folder: folder.to_owned(),
            is_here: false,
            is_checkout: true,
            absence_is_final: false,
            is_distrusted: false,
        };
        Context::new(
            self.sources,
            Host::new(Flavor::Terraform, files, Vec::new()),
        )
    }

    fn parse(
        &self,
        kind: FileKind,
        path: &Path,
        parse: fn(&File) -> Arc<syntax::Parsed>,
    ) -> Option<(Arc<File>, Arc<syntax::Parsed>)> {
        let file = self.sources.open(kind, path).ok()?;
        let parsed = parse(&file);
        if let Some(error) = &parsed.error {
            self.syntax_errors.borrow_mut().push((**error).clone());
            return None;
        }
        Some((file, parsed))
    }

    /// The assignments in a variable file as one object, whose origin is the whole file.
    pub fn assignments(&self, path: &Path) -> Option<Value> {
        let (file, parsed) = if paths::name_of(path).ends_with("json") {
            self.parse(FileKind::Values, path, syntax::json::parse_assignments)?
        } else {
            self.parse(FileKind::Values, path, syntax::parse_values)?
        };
        let context = self.context(paths::folder_of(path));
        let mut evaluator = Evaluator::constant(&context, Rank::Configuration);
        let entries = parsed.body.attributes.iter().map(|assignment| Entry {
            key: assignment.name.text.clone(),
            origin: Origin::new(assignment.name.span, Rank::Configuration),
            value: evaluator.value(&assignment.value),
        });
        let whole = Origin::new(file.whole(), Rank::Configuration);
        Some(Value::object(entries.collect()).at(whole))
    }
}
