//! What the programs that Terragrunt runs before a plan may change: hooks, and `run_cmd`.
//!
//! | `execute` | Effect |
//! | --- | --- |
//! | `["echo", "planning"]`, `["tflint"]` | [`Effect::Nothing`] |
//! | `["cp", "../teams.json", "teams.json"]` | [`Effect::DataFiles`] |
//! | `["cp", "../prod.tfvars", "a.auto.tfvars"]`, `["./prepare.sh"]` | [`Effect::Anything`] |

use super::scope::{FileScope, blocks, label};
use crate::base::source::Text;
use crate::base::world::paths::name_of;
use crate::lang::syntax::Body;
use crate::lang::value::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// The commands on the way to a plan, for a `before_hook` and for an `after_hook`.
const BEFORE_PLAN: [(&str, &[&str]); 2] = [
    ("before_hook", &["init-from-module", "init", "plan"]),
    (
        "after_hook",
        &["terragrunt-read-config", "init-from-module", "init"],
    ),
];

/// Programs that write no file which the engine reads, unless they are given `--fix`.
const READERS: [&str; 17] = [
    "cat", "checkov", "date", "echo", "exit", "false", "grep", "ls", "printf", "pwd", "sleep",
    "test", "tflint", "tfsec", "trivy", "true", "whoami",
];

/// Programs that write only the files which they are given.
const WRITERS: [&str; 5] = ["cp", "ln", "mv", "rm", "touch"];

/// The extensions of files that are surely neither code, nor variable files, nor folders.
const DATA_EXTENSIONS: [&str; 8] = ["csv", "json", "pem", "tpl", "txt", "yaml", "yml", "zip"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Nothing,
    /// It may change what `file` and its like read, but no code and no variable file.
    DataFiles,
    Anything,
}

/// By block type and name, since a unit's hook replaces an included one of the same name.
#[derive(Clone, Default)]
pub struct Hooks(BTreeMap<(&'static str, Text), Effect>);

impl Hooks {
    pub(super) fn read(scope: &FileScope<'_>, terraform: &Body) -> Hooks {
        let mut hooks = BTreeMap::new();
        for (kind, early_commands) in BEFORE_PLAN {
            for block in blocks(terraform, kind) {
                let setting = |name| scope.attribute(&block.body, name).unwrap_or(Value::OPAQUE);
                let may_run = scope.flag(&block.body, "if", true) != Some(false)
                    && words(&setting("commands"))
                        .is_none_or(|all| all.iter().any(|it| early_commands.contains(it)));
                let effect = if may_run {
                    effect_of_hook(&setting("execute"))
                } else {
                    Effect::Nothing
                };
                hooks.insert((kind, label(block)), effect);
            }
        }
        Hooks(hooks)
    }

    pub(super) fn inherit(&mut self, parent: &Hooks) {
        for (name, effect) in &parent.0 {
            self.0.entry(name.clone()).or_insert(*effect);
        }
    }

    pub(super) fn effect(&self) -> Effect {
        self.0.values().copied().max().unwrap_or(Effect::Nothing)
    }
}

/// A list of strings, if all of it is known.
fn words(list: &Value) -> Option<Vec<&str>> {
    list.as_sequence()?;
    list.items().iter().map(Value::as_str).collect()
}

fn effect_of_hook(execute: &Value) -> Effect {
    let program = execute.items().first().and_then(Value::as_str);
    match words(execute) {
        Some(words) => effect_of_command(&words),
        None if matches!(program, Some("echo" | "printf")) => Effect::Nothing,
        None => Effect::Anything,
    }
}

/// `run_cmd` is there for what a program prints. So it is taken to leave code and variable files alone, unless it
/// names one.
pub(super) fn effect_of_run_cmd(arguments: &[Value]) -> Effect {
    let known = arguments.iter().filter_map(Value::as_str);
    let words: Vec<&str> = known
        .filter(|word| !word.starts_with("--terragrunt-"))
        .collect();
    let limit = if words.iter().any(|word| mentions_engine_file(word)) {
        Effect::Anything
    } else {
        Effect::DataFiles
    };
    effect_of_command(&words).min(limit)
}

fn effect_of_command(words: &[&str]) -> Effect {
    let [program, arguments @ ..] = words else {
        return Effect::Nothing;
    };
    let mut operands = arguments.iter().filter(|word| !word.starts_with('-'));
    match (name_of(Path::new(program)), arguments) {
        ("sh" | "bash", ["-c", script]) => effect_of_script(script),
        ("tofu" | "terraform", ["fmt" | "validate" | "version" | "workspace", ..]) => {
            Effect::Nothing
        }
        (name, _) if READERS.contains(&name) && !arguments.contains(&"--fix") => Effect::Nothing,
        (name, _)
            if WRITERS.contains(&name) && operands.all(|it| *it == "." || is_data_file(it)) =>
        {
            Effect::DataFiles
        }
        _ => Effect::Anything,
    }
}

/// Only a plain list of commands is understood: no redirection to a file, and no substitution.
pub fn effect_of_script(script: &str) -> Effect {
    let script = script.replace(">&2", "");
    if script.contains(['>', '`', '(']) {
        return Effect::Anything;
    }
    let commands = script.split([';', '&', '|', '\n']);
    let effects = commands.map(|it| effect_of_command(&it.split_whitespace().collect::<Vec<_>>()));
    effects.max().unwrap_or(Effect::Nothing)
}

fn is_data_file(path: &str) -> bool {
    let name = name_of(Path::new(path));
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|it| DATA_EXTENSIONS.contains(&it))
        && !name.contains(['*', '$'])
        && !mentions_engine_file(name)
}

/// Whether a text holds a name such as `main.tf`, `a.tofu.json` or `prod.tfvars`.
fn mentions_engine_file(text: &str) -> bool {
    text.split('.').skip(1).any(|rest| {
        let extension = rest.split(|c: char| !c.is_ascii_alphanumeric()).next();
        matches!(extension, Some("tf" | "tofu" | "tfvars"))
    })
}
