//! Reads and evaluates the files of one unit or stack, each once, within limits.

use super::component;
use super::config::Config;
use super::generated_tree::GeneratedTree;
use super::hooks::Effect;
use super::scope::FileScope;
use crate::base::flavor::Flavor;
use crate::base::source::{File, FileKind, Sources, Span};
use crate::base::world::{World, paths};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::expr::{Context, Evaluator};
use crate::lang::functions::{Files, Host, Listable};
use crate::lang::syntax::{self, Parsed};
use crate::lang::value::{Entry, Origin, Rank, Value};
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// How deep files may read other files, and how many in all. Any further file is opaque.
const MAX_DEPTH: usize = 12;
const MAX_FILES: usize = 500;

/// A file, and the file for which it is evaluated.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ConfigPath {
    pub file: PathBuf,
    /// The file that includes this one. Functions such as `get_terragrunt_dir` answer for that file.
    pub included_by: Option<PathBuf>,
}

impl ConfigPath {
    pub fn alone(file: &Path) -> ConfigPath {
        ConfigPath {
            file: file.to_owned(),
            included_by: None,
        }
    }

    /// What `get_terragrunt_dir` gives.
    pub fn terragrunt_dir(&self) -> &Path {
        paths::folder_of(self.included_by.as_ref().unwrap_or(&self.file))
    }
}

/// Why a file gives nothing. With no diagnostic, it is absent or in a form that is not read here.
pub type Unreadable = Option<Box<Diagnostic>>;

pub struct Reader<'a> {
    pub world: &'a dyn World,
    pub sources: &'a Sources,
    pub tree: &'a GeneratedTree,
    /// The unit file or stack file that Terragrunt was started for.
    pub top_file: &'a Path,
    /// `None` while a file is being read, so that a cycle ends.
    configs: RefCell<foldhash::HashMap<ConfigPath, Option<Rc<Config>>>>,
    depth: Cell<usize>,
    /// The stack files that `read_terragrunt_config` has read. `None` within one of those, where further ones are opaque.
    stacks: Option<RefCell<foldhash::HashMap<PathBuf, Value>>>,
    /// The values of each variable file that `read_tfvars_file` read, by the file's span.
    pub file_values: RefCell<foldhash::HashMap<Span, Value>>,
    pub variable_files: RefCell<Vec<PathBuf>>,
    /// What the calls of `run_cmd` may change.
    pub effect: Cell<Effect>,
    pub lacks_values: Cell<bool>,
    pub uses_its_location: Cell<bool>,
}

impl<'a> Reader<'a> {
    pub fn new(top_file: &'a Path, sources: &'a Sources, tree: &'a GeneratedTree) -> Self {
        Reader {
            world: &**sources.world(),
            sources,
            tree,
            top_file,
            configs: RefCell::default(),
            depth: Cell::new(0),
            stacks: Some(RefCell::default()),
            file_values: RefCell::default(),
            variable_files: RefCell::default(),
            effect: Cell::new(Effect::Nothing),
            lacks_values: Cell::new(false),
            uses_its_location: Cell::new(false),
        }
    }

    /// A file with its includes merged in.
    pub fn config(&self, path: &ConfigPath) -> Rc<Config> {
        let unknown = || Rc::new(Config::unknown(None));
        if let Some(known) = self.configs.borrow().get(path) {
            return known.clone().unwrap_or_else(unknown);
        }
        if self.depth.get() >= MAX_DEPTH || self.configs.borrow().len() >= MAX_FILES {
            return unknown();
        }
        self.configs.borrow_mut().insert(path.clone(), None);
        self.depth.set(self.depth.get() + 1);
        let config = self.with_scope(path, Config::read);
        let config = Rc::new(config.unwrap_or_else(Config::unknown));
        self.depth.set(self.depth.get() - 1);
        let mut configs = self.configs.borrow_mut();
        configs.insert(path.clone(), Some(config.clone()));
        config
    }

    /// A stack file as `read_terragrunt_config` gives it.
    pub fn stack_value(&self, file: &Path) -> Option<Value> {
        let mut stacks = self.stacks.as_ref()?.borrow_mut();
        let read = || {
            let reader = Reader {
                stacks: None,
                ..Reader::new(file, self.sources, self.tree)
            };
            let value = reader.with_scope(&ConfigPath::alone(file), component::as_value);
            value.unwrap_or(Value::OPAQUE)
        };
        Some(stacks.entry(file.to_owned()).or_insert_with(read).clone())
    }

    /// Parses a file, and gives `work` the scope in which its expressions are evaluated.
    pub fn with_scope<T>(
        &self,
        path: &ConfigPath,
        work: impl FnOnce(&FileScope<'_>) -> T,
    ) -> Result<T, Unreadable> {
        let (file, parsed) = self.parse_hcl(&path.file)?;
        let context = self.context(paths::folder_of(&path.file));
        Ok(work(&FileScope::new(
            self,
            &context,
            path,
            &file,
            &parsed.body,
        )))
    }

    /// Terragrunt has Terraform's functions, and they look for files beside the one that calls them.
    fn context(&self, folder: &Path) -> Context<'a> {
        let files = Files {
            sources: self.sources,
            folder: folder.to_owned(),
            is_here: false,
            is_checkout: true,
            listable: Listable::All,
            absence_is_final: false,
            is_distrusted: false,
            is_in_folder: false,
            generated: None,
        };
        Context::new(
            self.sources,
            Host::new(Flavor::Terraform, files, Vec::new()),
        )
    }

    pub fn parse_hcl(&self, path: &Path) -> Result<(Arc<File>, Arc<Parsed>), Unreadable> {
        if paths::name_of(path).ends_with(".json") {
            return Err(None);
        }
        self.parse(FileKind::Configuration, path, syntax::parse_body)
    }

    fn parse(
        &self,
        kind: FileKind,
        path: &Path,
        parse: fn(&File) -> Arc<Parsed>,
    ) -> Result<(Arc<File>, Arc<Parsed>), Unreadable> {
        let file = self.sources.open(kind, path).map_err(|_| None)?;
        let parsed = parse(&file);
        match &parsed.error {
            Some(error) => Err(Some(Box::new(error.diagnostic()))),
            None => Ok((file, parsed)),
        }
    }

    /// The assignments in a variable file as one object, whose origin is the whole file.
    pub fn assignments(&self, path: &Path) -> Result<Value, Unreadable> {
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
            value: evaluator
                .value(&assignment.value)
                .with_likely_secrets(&assignment.name.text),
        });
        let whole = Origin::new(file.whole(), Rank::Configuration);
        Ok(Value::object(entries.collect()).at(whole))
    }
}
