//! What one Terragrunt file says about the engine's run, and how an include is merged into it.

use super::UNIT_FILE;
use super::arguments::ExtraArguments;
use super::generate::{self, Generated};
use super::inputs::{Inputs, Strategy};
use super::scope::{FileScope, blocks};
use super::spelling::Spelling;
use crate::base::source::Text;
use crate::base::world::paths::name_of;
use crate::lang::syntax::Body;
use crate::lang::value::{Entry, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What else `read_terragrunt_config` and an exposed include may have. It is opaque, not absent.
const OTHER_SETTINGS: [&str; 18] = [
    "catalog",
    "dependencies",
    "dependency",
    "download_dir",
    "engine",
    "errors",
    "exclude",
    "feature",
    "iam_assume_role_duration",
    "iam_assume_role_session_name",
    "iam_role",
    "iam_web_identity_token",
    "prevent_destroy",
    "remote_state",
    "skip",
    "terraform_binary",
    "terraform_version_constraint",
    "terragrunt_version_constraint",
];

#[derive(Clone)]
pub struct Config {
    /// Locals are never merged.
    locals: Value,
    pub inputs: Inputs,
    /// Each text that `source` may be.
    pub source: Option<Vec<Spelling>>,
    pub extra_arguments: Vec<ExtraArguments>,
    generate: BTreeMap<Text, generate::Settings>,
    pub has_hooks: bool,
    pub is_excluded: Option<bool>,
    pub includes: Vec<PathBuf>,
    /// The file and all that it includes could be read.
    pub is_whole: bool,
}

impl Config {
    /// A file that could not be read, and may say anything.
    pub fn unknown() -> Config {
        Config {
            locals: Value::OPAQUE,
            inputs: Inputs::opaque(),
            source: Some(vec![Spelling::opaque()]),
            extra_arguments: Vec::new(),
            generate: BTreeMap::new(),
            has_hooks: false,
            is_excluded: None,
            includes: Vec::new(),
            is_whole: false,
        }
    }

    pub fn read(scope: &FileScope<'_>) -> Config {
        let mut config = Config::own(scope);
        // The file outranks its includes, and a later include an earlier one.
        for include in scope.includes().iter().rev() {
            if let Some(strategy) = include.strategy {
                config.inherit(&scope.included(include), strategy);
            }
            config.includes.extend(include.file.clone());
        }
        config
    }

    fn own(scope: &FileScope<'_>) -> Config {
        let no_block = Body::default();
        let terraform = blocks(scope.body, "terraform").next();
        let terraform = terraform.map_or(&no_block, |block| &block.body);
        let inputs = scope.body.get("inputs");
        let source = terraform.get("source");
        let source = source.filter(|source| !scope.value(source).is_null());
        let mut hooks = blocks(terraform, "before_hook").chain(blocks(terraform, "after_hook"));
        Config {
            locals: scope.all_locals(),
            inputs: inputs.map_or_else(Inputs::default, |expr| Inputs::read(scope, expr)),
            source: source.map(|expr| Spelling::all(scope, expr)),
            extra_arguments: blocks(terraform, "extra_arguments")
                .map(|block| ExtraArguments::read(scope, block))
                .collect(),
            generate: generate::read_all(scope),
            has_hooks: hooks.next().is_some(),
            is_excluded: is_excluded(scope),
            includes: Vec::new(),
            is_whole: true,
        }
    }

    fn inherit(&mut self, parent: &Config, strategy: Strategy) {
        let own_inputs = std::mem::replace(&mut self.inputs, parent.inputs.clone());
        self.inputs.merge(&own_inputs, strategy);

        let own_arguments =
            std::mem::replace(&mut self.extra_arguments, parent.extra_arguments.clone());
        for own in own_arguments {
            let mut inherited = self.extra_arguments.iter_mut();
            match inherited.find(|other| other.name == own.name) {
                Some(same_name) => *same_name = own,
                None => self.extra_arguments.push(own),
            }
        }

        for (name, settings) in &parent.generate {
            let entry = self.generate.entry(name.clone());
            entry.or_insert_with(|| settings.clone());
        }
        self.source = self.source.take().or_else(|| parent.source.clone());
        self.is_excluded = self.is_excluded.or(parent.is_excluded);
        self.has_hooks |= parent.has_hooks;
        self.is_whole &= parent.is_whole;
    }

    pub fn generated(&self) -> Vec<Generated> {
        let all = self.generate.values();
        all.filter_map(generate::Settings::generated).collect()
    }

    /// As `read_terragrunt_config` and an exposed include give it.
    pub fn as_value(&self) -> Value {
        let source = match &self.source {
            Some(spellings) if spellings.len() == 1 => spellings[0].text(),
            _ => None,
        };
        let source = source.map_or(Value::OPAQUE, Value::string);
        let terraform = Value::object(vec![
            Entry::new("source", source),
            Entry::new("extra_arguments", Value::OPAQUE),
            Entry::new("before_hook", Value::OPAQUE),
            Entry::new("after_hook", Value::OPAQUE),
            Entry::new("error_hook", Value::OPAQUE),
            Entry::new("include_in_copy", Value::OPAQUE),
            Entry::new("exclude_from_copy", Value::OPAQUE),
            Entry::new("copy_terraform_lock_file", Value::OPAQUE),
        ]);
        let generate = if self.is_whole {
            generate::as_value(&self.generate)
        } else {
            Value::OPAQUE
        };
        let mut entries = vec![
            Entry::new("locals", self.locals.clone()),
            Entry::new("inputs", self.inputs.as_value()),
            Entry::new("terraform", terraform),
            Entry::new("generate", generate),
        ];
        entries.extend(OTHER_SETTINGS.map(|name| Entry::new(name, Value::OPAQUE)));
        Value::object(entries)
    }
}

/// `None` if the file does not say. A unit that may be planned counts as not excluded.
fn is_excluded(scope: &FileScope<'_>) -> Option<bool> {
    let Some(exclude) = blocks(scope.body, "exclude").next() else {
        // Before Terragrunt 0.68, `skip` was not inherited, and a root file had it so as not to be run itself.
        if scope.place.is_included() && name_of(&scope.place.file) == UNIT_FILE {
            return None;
        }
        let skip = scope.attribute(scope.body, "skip")?;
        return Some(skip.as_bool() == Some(true));
    };
    let condition = scope.attribute(&exclude.body, "if")?;
    let actions = scope.attribute(&exclude.body, "actions")?;
    let covers_plan =
        |action: &Value| matches!(action.as_str(), Some("plan" | "all" | "all_except_output"));
    Some(condition.as_bool() == Some(true) && actions.items().iter().any(covers_plan))
}
