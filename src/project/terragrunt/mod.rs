//! Terragrunt's units, read as sources of values.
//!
//! Nothing is run, fetched or decrypted. Whatever would need that is opaque, and so is whatever
//! fails: Terragrunt's own errors are Terragrunt's to report.

mod arguments;
mod config;
mod delivery;
mod functions;
mod generate;
mod inputs;
mod reader;
mod scope;
mod source;
mod spelling;
#[cfg(test)]
mod tests;
mod working_copy;

pub use arguments::Argument;
pub use delivery::{Delivery, explain_text};
pub use generate::{Contents, Generated};
pub use inputs::Inputs;
pub use source::Code;
pub use working_copy::{WorkingCopy, generated_name};

use crate::base::source::{Sources, Span};
use crate::base::world::paths;
use crate::lang::syntax::SyntaxError;
use crate::plan::config::is_configuration;
use crate::plan::inputs::is_automatic;
use reader::Reader;
use std::path::{Path, PathBuf};

pub const UNIT_FILE: &str = "terragrunt.hcl";
pub const JSON_UNIT_FILE: &str = "terragrunt.hcl.json";
pub const STACK_FILE: &str = "terragrunt.stack.hcl";

/// What `terragrunt plan` gives the engine in one folder. Paths are absolute.
pub struct Unit {
    pub folder: PathBuf,
    pub code: Code,
    pub inputs: Inputs,
    /// What `extra_arguments` add to the command line, in order.
    pub arguments: Vec<Argument>,
    pub generated: Vec<Generated>,
    /// A hook, or a file that could not be read, may put more code beside the module's own.
    pub may_add_code: bool,
    /// `exclude` or `skip` keeps the unit from being planned.
    pub is_excluded: bool,
    pub includes: Vec<PathBuf>,
    /// The variable files that `read_tfvars_file` read.
    pub variable_files: Vec<PathBuf>,
    pub syntax_errors: Vec<SyntaxError>,
    /// For each name or key in its files, the expression that follows it.
    value_spans: foldhash::HashMap<Span, Span>,
}

impl Unit {
    /// The spans in the result are those of `sources`.
    pub fn read(file: &Path, sources: &Sources) -> Unit {
        let file = sources.world().absolute(file);
        let reader = Reader::new(&file, sources);
        let config = reader.unit();
        let (environment, arguments) = arguments::of_plan(&config.extra_arguments);
        let mut inputs = config.inputs.clone();
        inputs.merge(&environment, inputs::Strategy::Shallow);
        Unit {
            folder: paths::folder_of(&file).to_owned(),
            code: source::locate(&config, &file),
            inputs,
            arguments,
            generated: config.generated(),
            may_add_code: config.has_hooks || !config.is_whole,
            is_excluded: config.is_excluded == Some(true),
            includes: config.includes.clone(),
            variable_files: reader.variable_files.take(),
            value_spans: reader.value_spans.take(),
            syntax_errors: reader.syntax_errors.take(),
        }
    }
}

/// What is generated and cannot be read here.
impl Unit {
    fn generates_opaque(&self, is_of_kind: impl Fn(&str) -> bool) -> bool {
        self.generated
            .iter()
            .any(|generated| match &generated.path {
                Some(path) => {
                    matches!(generated.contents, Contents::Opaque)
                        && is_of_kind(paths::name_of(path))
                }
                None => true,
            })
    }

    /// Whether the module may get declarations that cannot be seen.
    pub fn may_declare_more(&self) -> bool {
        self.may_add_code || self.generates_opaque(is_configuration)
    }

    /// Whether some file that cannot be seen may replace a value, or the declaration that it is checked against.
    pub fn generates_unknown_values(&self) -> bool {
        let known_paths = self
            .generated
            .iter()
            .all(|generated| generated.path.is_some());
        known_paths
            && self.generates_opaque(|name| is_automatic(name) || name.contains("override.t"))
    }
}
