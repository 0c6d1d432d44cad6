//! What one Terragrunt file says about the engine's run, and how an included file is merged into it.

use super::UNIT_FILE;
use super::arguments::ExtraArguments;
use super::copy_filter::CopyLists;
use super::dependency::Dependencies;
use super::generate::GenerateBlocks;
use super::hooks::Hooks;
use super::inputs::{Strategy, UnitInputs, as_json};
use super::partial_text::PartialText;
use super::reader::Unreadable;
use super::schema;
use super::scope::{FileScope, blocks};
use crate::base::source::{Span, Text};
use crate::base::world::paths::{folder_of, name_of};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::syntax::Body;
use crate::lang::value::{Entry, Origin, Rank, Type, Value};
use std::path::{Path, PathBuf};

/// The other attributes of what `read_terragrunt_config` and an exposed include give, in any version of Terragrunt.
/// They are opaque.
pub(super) const OTHER_SETTINGS: &str = "catalog dependencies dependency download_dir engine errors exclude feature \
    iam_assume_role_duration iam_assume_role_session_name iam_role iam_web_identity_token prevent_destroy remote_state \
    retry_max_attempts retry_sleep_interval_sec retryable_errors skip terraform_binary terraform_version_constraint \
    terragrunt_version_constraint";
const OTHER_TERRAFORM_SETTINGS: &str = "after_hook before_hook copy_terraform_lock_file error_hook exclude_from_copy \
    extra_arguments include_in_copy mutable update_source_with_cas version";

#[derive(Clone)]
pub struct Config {
    /// Locals are never merged.
    locals: Value,
    /// `None` if there is no `inputs` attribute.
    pub inputs: Option<UnitInputs>,
    /// Where the file itself says `inputs`, if it does.
    inputs_name: Span,
    /// Each text that `source` may be.
    pub source: Option<Vec<PartialText>>,
    /// The `version` beside a registry's `source`.
    pub version: Option<Text>,
    /// `update_source_with_cas` makes a relative `source` start at the written file, not at a stack's copy of it.
    pub is_source_from_written_file: bool,
    pub extra_arguments: Vec<ExtraArguments>,
    pub hooks: Hooks,
    /// `None` if there is no `terraform` block.
    pub copy_lists: Option<CopyLists>,
    pub generate: GenerateBlocks,
    pub dependencies: Dependencies,
    /// `None` if the file does not say.
    pub is_excluded: Option<bool>,
    /// Whether `terraform_binary` names something other than an engine. `None` if the file does not say.
    pub has_own_program: Option<bool>,
    pub has_download_dir: bool,
    pub ignores_errors: bool,
    pub includes: Vec<PathBuf>,
    /// It reads `values`, if only in a `try`, and nothing gives it any.
    pub may_lack_values: bool,
    /// The file and all that it includes could be read.
    pub is_whole: bool,
    /// What Terragrunt would refuse in the file, in those that it includes, and in those that it is sure to read.
    pub problems: Vec<Diagnostic>,
}

impl Config {
    /// A file that could not be read, and may say anything.
    pub fn unknown(why: Unreadable) -> Config {
        Config {
            locals: Value::OPAQUE,
            inputs: Some(UnitInputs::opaque()),
            inputs_name: Span::NONE,
            source: Some(vec![PartialText::opaque()]),
            version: None,
            is_source_from_written_file: false,
            extra_arguments: Vec::new(),
            hooks: Hooks::default(),
            copy_lists: None,
            generate: GenerateBlocks::default(),
            dependencies: Dependencies::default(),
            is_excluded: None,
            has_own_program: None,
            has_download_dir: false,
            ignores_errors: false,
            includes: Vec::new(),
            may_lack_values: false,
            is_whole: false,
            problems: why.into_iter().map(|problem| *problem).collect(),
        }
    }

    /// A stack's `autoinclude` outranks the file, the file its includes, and a later include an earlier one.
    pub fn read(scope: &FileScope<'_>) -> Config {
        scope.report(schema::top_level_problems(scope.body));
        scope.check_all();
        let mut config = Config::of_body(scope, scope.body);
        let autoinclude = scope
            .reader
            .tree
            .autoincludes
            .get(folder_of(&scope.path.file));
        if let Some(autoinclude) = autoinclude.filter(|_| scope.is_top_file()) {
            let own = std::mem::replace(&mut config, autoinclude.clone());
            config.inherit(&own, Strategy::Shallow);
        }
        config.locals = scope.all_locals();
        config.may_lack_values = scope.may_lack_values.get();
        config.problems = scope.take_problems();
        for include in scope.includes().iter().rev() {
            let included = scope.included(include);
            if let Some(strategy) = include.strategy {
                config.inherit(&included, strategy);
            }
            config.problems.extend(included.problems.iter().cloned());
            config.includes.extend(include.file.clone());
        }
        config
    }

    /// What a file's body or an `autoinclude` block says itself, apart from locals.
    pub fn of_body(scope: &FileScope<'_>, body: &Body) -> Config {
        let no_block = Body::default();
        let terraform_block = blocks(body, "terraform").next().map(|block| &block.body);
        let terraform = terraform_block.unwrap_or(&no_block);
        let source = terraform.get("source");
        let source = source.filter(|source| !scope.value(source).is_null());
        let program = scope.attribute(body, "terraform_binary");
        Config {
            inputs: body.get("inputs").map(|expr| UnitInputs::read(scope, expr)),
            inputs_name: (body.attributes.iter())
                .find(|it| it.name.text == "inputs")
                .map_or(Span::NONE, |it| it.name.span),
            source: source.map(|expr| PartialText::all(scope, expr)),
            version: scope
                .attribute(terraform, "version")
                .and_then(|it| it.as_text().cloned()),
            is_source_from_written_file: scope.flag(terraform, "update_source_with_cas", false)
                == Some(true),
            extra_arguments: blocks(terraform, "extra_arguments")
                .map(|block| ExtraArguments::read(scope, block))
                .collect(),
            hooks: Hooks::read(scope, terraform),
            copy_lists: terraform_block.map(|block| CopyLists::read(scope, block)),
            generate: GenerateBlocks::read(scope, body),
            dependencies: Dependencies::read(scope, body),
            is_excluded: is_excluded(scope, body),
            has_own_program: program.map(|name| name.as_str().is_some_and(|name| !is_engine(name))),
            has_download_dir: body.get("download_dir").is_some(),
            ignores_errors: blocks(body, "errors")
                .any(|it| blocks(&it.body, "ignore").next().is_some()),
            is_whole: true,
            ..Config::unknown(None)
        }
    }

    fn inherit(&mut self, parent: &Config, strategy: Strategy) {
        if let Some(mut merged) = parent.inputs.clone() {
            merged.merge(&self.inputs.take().unwrap_or_default(), strategy);
            self.inputs = Some(merged);
        }
        let own_arguments =
            std::mem::replace(&mut self.extra_arguments, parent.extra_arguments.clone());
        for own in own_arguments {
            let mut inherited = self.extra_arguments.iter_mut();
            match inherited.find(|other| other.name == own.name) {
                Some(same_name) => *same_name = own,
                None => self.extra_arguments.push(own),
            }
        }
        if let Some(inherited) = &parent.copy_lists {
            self.copy_lists = Some(inherited.merged(self.copy_lists.take(), strategy));
        }
        self.hooks.inherit(&parent.hooks);
        self.generate.inherit(&parent.generate);
        self.dependencies.inherit(&parent.dependencies, strategy);
        self.source = self.source.take().or_else(|| parent.source.clone());
        self.version = self.version.take().or_else(|| parent.version.clone());
        self.is_source_from_written_file |= parent.is_source_from_written_file;
        self.is_excluded = self.is_excluded.or(parent.is_excluded);
        self.has_own_program = self.has_own_program.or(parent.has_own_program);
        self.has_download_dir |= parent.has_download_dir;
        self.ignores_errors |= parent.ignores_errors;
        self.is_whole &= parent.is_whole;
    }

    /// As `read_terragrunt_config` and an exposed include give it. Locals and inputs pass through JSON on the way, and
    /// are null if the file has none.
    pub fn as_value(&self) -> Value {
        let source = match self.source.as_deref() {
            Some([only]) => only.text(),
            _ => None,
        };
        let source = Entry::new("source", source.map_or(Value::OPAQUE, Value::string));
        let opaque = |names: &'static str| {
            let names = names.split_whitespace();
            names.map(|name| Entry::new(name, Value::OPAQUE))
        };
        let terraform = opaque(OTHER_TERRAFORM_SETTINGS).chain([source]);
        let locals = if self.locals.is_known() && self.locals.entries().is_empty() {
            Value::null(Type::Any)
        } else {
            as_json(&self.locals, self.locals.origin.span)
        };
        let inputs = (self.inputs.as_ref()).map(|it| {
            it.as_value()
                .at(Origin::new(self.inputs_name, Rank::Supplied))
        });
        let generate = self.is_whole.then(|| self.generate.as_value());
        let known = [
            Entry::new("locals", locals),
            Entry::new("inputs", inputs.unwrap_or_else(|| Value::null(Type::Any))),
            Entry::new("terraform", Value::object(terraform.collect())),
            Entry::new("generate", generate.unwrap_or(Value::OPAQUE)),
        ];
        Value::object(opaque(OTHER_SETTINGS).chain(known).collect())
    }
}

/// Whether a program is OpenTofu or Terraform by its name, as in `/opt/bin/tofu-1.9` or `terraform.exe`.
fn is_engine(program: &str) -> bool {
    let name = name_of(Path::new(program)).trim_end_matches(".exe");
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || "._-v".contains(c));
    matches!(name, "tofu" | "terraform" | "tfguard")
}

/// `None` if the file does not say. A unit that may be planned counts as not excluded.
fn is_excluded(scope: &FileScope<'_>, body: &Body) -> Option<bool> {
    let Some(exclude) = blocks(body, "exclude").next() else {
        // Before Terragrunt 0.68, `skip` was not inherited, and a root file had it so as not to be run itself.
        if scope.path.included_by.is_some() && name_of(&scope.path.file) == UNIT_FILE {
            return None;
        }
        let skip = scope.attribute(body, "skip")?;
        return Some(skip.as_bool() == Some(true));
    };
    let actions = scope.attribute(&exclude.body, "actions")?;
    let covers_plan =
        |action: &Value| matches!(action.as_str(), Some("plan" | "all" | "all_except_output"));
    let applies = scope.flag(&exclude.body, "if", false) == Some(true);
    Some(applies && actions.items().iter().any(covers_plan))
}
