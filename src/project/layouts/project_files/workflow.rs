//! Follows the steps of a workflow up to `plan`, to learn what that command is given. No step is run.

use crate::base::source::Text;
use crate::base::world::{World, paths};
use crate::lang::value::Value;
use crate::plan::engine::{Invocation, PartialReach, split_words};
use crate::plan::inputs::{Environment, Flag};
use crate::project::layouts::yaml;
use crate::project::terragrunt::{Effect, effect_of_script};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// One `-var-file` or `-var`.
#[derive(Clone)]
pub enum Input {
    /// An absolute path.
    File(PathBuf),
    /// `NAME=VALUE`.
    Variable(OsString),
    /// A variable whose value only the server knows.
    UnknownVariable(Text),
    /// A file that cannot be read here, and so may set anything.
    Unknown,
}

pub struct PlanCommand {
    pub inputs: Vec<Input>,
    pub partial_reach: Option<PartialReach>,
    /// What the steps before it may change.
    pub effect: Effect,
    /// The `TF_VAR_` variables that have a fixed value.
    pub environment: Environment,
    /// It is written in a `run` step, so the tool adds no arguments of its own.
    pub is_custom: bool,
}

impl PlanCommand {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().filter_map(|input| match input {
            Input::File(path) => Some(path.as_path()),
            _ => None,
        })
    }
}

/// A workflow, as far as its steps have been followed.
pub struct Workflow<'a> {
    module: &'a Path,
    /// `None` once a step may have selected another.
    pub workspace: Option<String>,
    /// The environment variables whose values are known.
    variables: BTreeMap<String, String>,
    effect: Effect,
    /// A step may have added arguments that cannot be read here.
    has_unknown_arguments: bool,
}

/// Keeps `TF_CLI_ARGS` on this machine from being taken for the server's.
struct NoEnvironment;

impl World for NoEnvironment {}

/// A world with only a workflow's environment variables.
struct Variables<'a>(&'a BTreeMap<String, String>);

impl World for Variables<'_> {
    fn variables(&self) -> Vec<(OsString, OsString)> {
        self.0
            .iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }
}

impl<'a> Workflow<'a> {
    pub fn new(module: &'a Path, workspace: &str) -> Self {
        Workflow {
            module,
            workspace: Some(workspace.to_owned()),
            variables: BTreeMap::new(),
            effect: Effect::Nothing,
            has_unknown_arguments: false,
        }
    }

    /// `None` for a value that only the server knows.
    pub fn set_variable(&mut self, name: &str, value: Option<String>) {
        match name {
            "TF_WORKSPACE" => self.workspace.clone_from(&value),
            "TF_CLI_ARGS" | "TF_CLI_ARGS_plan" => self.has_unknown_arguments |= value.is_none(),
            _ => {}
        }
        match value {
            Some(value) => self.variables.insert(name.to_owned(), value),
            None => self.variables.remove(name),
        };
    }

    /// The first `plan` among the steps. `None` if there is none that can be read, as when a script or Terragrunt plans.
    pub fn follow(&mut self, steps: &[Value]) -> Option<PlanCommand> {
        for step in steps {
            if step.as_str() == Some("plan") || step.get("plan").is_some() {
                // Digger also takes `extra_args` beside `plan`.
                let arguments = [&["plan", "extra_args"][..], &["extra_args"]]
                    .map(|keys| yaml::list(step, keys));
                let arguments = arguments
                    .iter()
                    .copied()
                    .flatten()
                    .filter_map(Value::as_str);
                // Older versions of Atlantis hand these to a shell, so people write several words or quotes in one.
                let words = arguments.map(|argument| self.words(argument));
                return self.plan(words.collect::<Option<Vec<_>>>()?.concat());
            } else if let Some(name) = yaml::text(step, &["env", "name"]) {
                self.set_variable(&name, yaml::text(step, &["env", "value"]));
            } else if let Some(script) =
                yaml::text(step, &["run"]).or_else(|| yaml::text(step, &["run", "command"]))
            {
                for line in script
                    .replace("\\\n", " ")
                    .replace("2>&1", "")
                    .replace(">/dev/null", "")
                    .replace("> /dev/null", "")
                    .split(['\n', ';', '&', '|'])
                {
                    if let Some(arguments) = self.shell_command(line) {
                        let command = self.plan(arguments)?;
                        return Some(PlanCommand {
                            is_custom: true,
                            ..command
                        });
                    }
                }
            }
        }
        None
    }

    /// Notes what one command of a `run` step may change. If it is `plan`, returns its arguments.
    fn shell_command(&mut self, line: &str) -> Option<Vec<String>> {
        let before_redirection = line
            .split('>')
            .next()
            .unwrap_or_default()
            .trim_end_matches(" 2");
        let words = self.words(before_redirection).unwrap_or_default();
        let is_engine = |word: &String| {
            ["terraform", "tofu"]
                .iter()
                .any(|name| word.starts_with(name))
        };
        match &words[..] {
            [engine, command, arguments @ ..] if is_engine(engine) && command == "plan" => {
                return Some(arguments.to_vec());
            }
            [engine, command, ..] if is_engine(engine) && command == "init" => {}
            [engine, command, _, .., name] if is_engine(engine) && command == "workspace" => {
                self.workspace =
                    Some(name.clone()).filter(|name| !name.contains('$') && !name.starts_with('-'));
            }
            _ => {
                // Many workflows start by deleting the engine's own folder.
                let mut operands = words.iter().skip(1).filter(|word| !word.starts_with('-'));
                if !(words.first().is_some_and(|it| it == "rm")
                    && operands.all(|it| it.starts_with(".terraform")))
                {
                    self.effect = self.effect.max(effect_of_script(line));
                }
                self.has_unknown_arguments |=
                    line.contains("TF_CLI_ARGS") || words.first().is_some_and(|it| it == "cd");
                if line.contains("workspace select") || line.contains("TF_WORKSPACE") {
                    self.workspace = None;
                }
            }
        }
        None
    }

    /// Replaces the known `$NAME` and `${NAME}`, and splits the text into words. An unknown one keeps its `$`.
    fn words(&self, text: &str) -> Option<Vec<String>> {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next()?.to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let braced = piece
                .strip_prefix('{')
                .and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or_else(|| piece.split_at(end.unwrap_or(piece.len())));
            match self.variables.get(name) {
                Some(value) => expanded.extend([value, rest]),
                None => expanded.extend(["$", piece]),
            }
        }
        split_words(&expanded)
    }

    /// `plan` with these arguments, at this point of the workflow.
    pub fn plan(&self, arguments: Vec<String>) -> Option<PlanCommand> {
        if self.has_unknown_arguments {
            return None;
        }
        let mut words = Vec::new();
        for name in ["TF_CLI_ARGS_plan", "TF_CLI_ARGS"] {
            words.extend(split_words(
                self.variables.get(name).map_or("", String::as_str),
            )?);
        }
        words.extend(arguments);
        // This holds what the person who comments adds, which is usually nothing.
        words.retain(|word| !word.contains("COMMENT_ARGS"));
        let words: Vec<OsString> = words.into_iter().map(OsString::from).collect();
        let invocation = Invocation {
            folder: PathBuf::new(),
            command: Some("plan"),
            rest: &words,
        };
        let options = invocation.planning_options(&NoEnvironment)?;
        let mut inputs = Vec::new();
        for flag in options.flags {
            match flag {
                // The file is probably in the repository, and guessing by names finds it.
                Flag::File(path) if path.to_string_lossy().contains('$') => return None,
                Flag::File(path) => inputs.push(Input::File(paths::clean(&self.module.join(path)))),
                Flag::Var(text) => inputs.push(match text.to_str()?.split_once('=') {
                    Some((name, value)) if value.contains('$') => {
                        Input::UnknownVariable(name.into())
                    }
                    _ => Input::Variable(text),
                }),
            }
        }
        Some(PlanCommand {
            inputs,
            partial_reach: options.partial_reach,
            effect: self.effect,
            environment: Environment::of(&Variables(&self.variables)),
            is_custom: false,
        })
    }
}
