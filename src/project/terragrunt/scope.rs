//! The names that one Terragrunt file can use: `local`, `include` and `values`.

use super::config::Config;
use super::functions;
use super::inputs::Strategy;
use super::reader::{Place, Reader};
use crate::base::source::{File, Span, Text};
use crate::base::world::paths;
use crate::lang::expr::{Context, Evaluator, Scope};
use crate::lang::syntax::{Assignment, Block, Body, Expr, Root, Step};
use crate::lang::value::{Entry, Origin, Rank, Value};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

/// What a stack writes beside each unit that it generates.
const VALUES_FILE: &str = "terragrunt.values.hcl";

pub struct Include {
    /// Empty for a block without a label.
    pub name: Text,
    /// `None` if it is opaque.
    pub file: Option<PathBuf>,
    /// `None` for `no_merge`.
    pub strategy: Option<Strategy>,
}

pub struct FileScope<'a> {
    pub reader: &'a Reader<'a>,
    pub context: &'a Context<'a>,
    pub place: &'a Place,
    pub body: &'a Body,
    reads_variable_files: bool,
    locals: BTreeMap<&'a str, &'a Assignment>,
    /// A local is opaque while it is being evaluated, so that a cycle ends.
    local_values: RefCell<foldhash::HashMap<&'a str, Value>>,
    /// Empty while the `include` blocks themselves are evaluated.
    includes: OnceCell<Vec<Include>>,
    exposed_includes: OnceCell<Value>,
    values: OnceCell<Value>,
}

impl<'a> FileScope<'a> {
    pub fn new(
        reader: &'a Reader<'a>,
        context: &'a Context<'a>,
        place: &'a Place,
        file: &File,
        body: &'a Body,
    ) -> Self {
        let locals = blocks(body, "locals")
            .flat_map(|block| &block.body.attributes)
            .map(|local| (local.name.text.as_str(), local));
        let scope = FileScope {
            reader,
            context,
            place,
            body,
            reads_variable_files: memchr::memmem::find(&file.bytes, b"read_tfvars_file").is_some(),
            locals: locals.collect(),
            local_values: RefCell::default(),
            includes: OnceCell::new(),
            exposed_includes: OnceCell::new(),
            values: OnceCell::new(),
        };
        let includes = blocks(body, "include").map(|block| scope.include(block));
        let includes = includes.collect();
        scope.includes.get_or_init(|| includes);
        scope
    }

    pub fn value(&self, expr: &Expr) -> Value {
        // Each file has a depth limit of its own, and files read each other.
        stacker::maybe_grow(8 << 20, 32 << 20, || {
            Evaluator::new(self.context, self).value(expr)
        })
    }

    pub fn attribute(&self, body: &Body, name: &str) -> Option<Value> {
        body.get(name).map(|expr| self.value(expr))
    }

    pub fn includes(&self) -> &[Include] {
        self.includes.get().map_or(&[], Vec::as_slice)
    }

    fn include(&self, block: &Block) -> Include {
        let path = self.attribute(&block.body, "path");
        let folder = paths::folder_of(&self.place.file);
        // Terragrunt refuses an include within an include.
        let file = (path.as_ref().and_then(Value::as_str))
            .filter(|_| !self.place.is_included())
            .map(|path| paths::clean(&folder.join(path)));
        let strategy = self.attribute(&block.body, "merge_strategy");
        let (file, strategy) = match strategy.as_ref().map(Value::as_str) {
            None | Some(Some("shallow")) => (file, Some(Strategy::Shallow)),
            Some(Some("no_merge")) => (file, None),
            Some(Some("deep")) => (file, Some(Strategy::Deep)),
            Some(_) => (None, Some(Strategy::Deep)),
        };
        Include {
            name: label(block),
            file,
            strategy,
        }
    }

    pub fn included(&self, include: &Include) -> Rc<Config> {
        match &include.file {
            Some(file) => self.reader.config(&Place {
                file: file.clone(),
                subject: self.place.file.clone(),
            }),
            None => Rc::new(Config::unknown()),
        }
    }

    fn expose_includes(&self) -> Value {
        match self.includes() {
            [only] if only.name.is_empty() => self.included(only).as_value(),
            several => {
                let entry = |include: &Include| {
                    Entry::new(include.name.clone(), self.included(include).as_value())
                };
                Value::object(several.iter().map(entry).collect())
            }
        }
    }

    /// The expression of the local, if `expr` is nothing but `local.NAME`.
    pub fn local_behind(&self, expr: &Expr) -> Option<&'a Expr> {
        match expr.as_member_of("local")? {
            (name, []) => Some(&self.locals.get(name.as_str())?.value),
            _ => None,
        }
    }

    fn local(&self, name: &str) -> Value {
        let Some((&name, local)) = self.locals.get_key_value(name) else {
            return Value::OPAQUE;
        };
        // Terragrunt has no locals yet when it evaluates the `include` blocks.
        if self.includes.get().is_none() {
            return Value::OPAQUE;
        }
        if let Some(known) = self.local_values.borrow().get(name) {
            return known.clone();
        }
        self.local_values.borrow_mut().insert(name, Value::OPAQUE);
        let value = self.value(&local.value);
        self.local_values.borrow_mut().insert(name, value.clone());
        value
    }

    pub fn all_locals(&self) -> Value {
        let entries = self.locals.iter().map(|(name, local)| Entry {
            key: local.name.text.clone(),
            origin: Origin::new(local.name.span, Rank::Configuration),
            value: self.local(name),
        });
        let first_block = blocks(self.body, "locals").next();
        let span = first_block.map_or(Span::NONE, |block| block.kind.span);
        Value::object(entries.collect()).at(Origin::new(span, Rank::Configuration))
    }

    fn stack_values(&self) -> Value {
        let file = self.place.file.with_file_name(VALUES_FILE);
        let read = || self.reader.assignments(&file).unwrap_or(Value::OPAQUE);
        self.values.get_or_init(read).clone()
    }
}

impl Scope for FileScope<'_> {
    /// `dependency` is opaque since its mocks stand in only until it is applied, and `feature` since
    /// the command line may set it.
    fn resolve(&self, root: &Root, steps: &[Step]) -> (Value, usize) {
        match (root.as_str(), steps.first().and_then(Step::name)) {
            ("local", Some(name)) => (self.local(name), 1),
            ("include", _) if !self.includes().is_empty() => {
                let exposed = self.exposed_includes.get_or_init(|| self.expose_includes());
                (exposed.clone(), 0)
            }
            ("values", _) => (self.stack_values(), 0),
            _ => (Value::OPAQUE, 0),
        }
    }

    fn defines(&self, function: &str) -> bool {
        functions::NAMES.contains(&function)
            || (function == "jsondecode" && self.reads_variable_files)
    }

    fn call(&self, function: &str, arguments: &[Value], at: Span) -> Value {
        functions::call(self, function, arguments, at).unwrap_or(Value::OPAQUE)
    }
}

pub fn blocks<'a>(body: &'a Body, kind: &'a str) -> impl Iterator<Item = &'a Block> {
    let blocks = body.blocks.iter();
    blocks.filter(move |block| block.kind.text == kind)
}

pub fn label(block: &Block) -> Text {
    let first = block.labels.first();
    first.map(|label| label.text.clone()).unwrap_or_default()
}
