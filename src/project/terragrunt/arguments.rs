//! `extra_arguments`: the variable files, flags and environment that Terragrunt adds to a plan.
//!
//! ```hcl
//! extra_arguments "common" {
//!   commands           = ["plan"]
//!   arguments          = ["-var", "size=3"]   # ExtraArgument::Var
//!   required_var_files = ["common.tfvars"]    # ExtraArgument::File
//! }
//! ```

use super::inputs::{Strategy, UnitInputs};
use super::partial_text::PartialText;
use super::scope::{FileScope, label};
use crate::base::source::{Span, Text};
use crate::base::world::paths;
use crate::lang::syntax::{Block, Expr, ExprKind};
use crate::lang::value::{Origin, Rank, Value};
use std::path::PathBuf;

/// The flags that keep the engine from evaluating some of the module.
const PARTIAL_PLAN_FLAGS: [&str; 4] = ["target", "exclude", "destroy", "refresh-only"];

#[derive(Clone)]
pub enum ExtraArgument {
    /// `-var-file`. A relative path starts at the folder in which the engine runs.
    File(PathBuf),
    /// `-var`, with its text.
    Var { name: Text, span: Span, text: Value },
    /// A flag such as `-target`, with which the engine plans only a part of the module.
    PartialPlan,
    /// Something opaque, which may set any variable.
    Opaque,
}

#[derive(Clone)]
pub(super) struct ExtraArguments {
    pub name: Text,
    environment: UnitInputs,
    arguments: Vec<ExtraArgument>,
}

/// One element of a list of strings, and where it is written.
struct Word {
    text: PartialText,
    span: Span,
}

/// The `TF_VAR_` variables, which outrank `inputs`, and the arguments.
pub(super) fn of_plan(blocks: &[ExtraArguments]) -> (UnitInputs, Vec<ExtraArgument>) {
    let mut environment = UnitInputs::default();
    let mut arguments = Vec::new();
    for block in blocks {
        environment.merge(&block.environment, Strategy::Shallow);
        arguments.extend(block.arguments.iter().cloned());
    }
    (environment, arguments)
}

impl ExtraArguments {
    pub fn read(scope: &FileScope<'_>, block: &Block) -> ExtraArguments {
        let mut extra = ExtraArguments {
            name: label(block),
            environment: UnitInputs::default(),
            arguments: Vec::new(),
        };
        let commands = scope.attribute(&block.body, "commands");
        let commands = commands.unwrap_or(Value::OPAQUE);
        let is_plan = |command: &Value| command.as_str() == Some("plan");
        let is_for_plan = commands.items().iter().any(is_plan);
        if !is_for_plan && commands.is_wholly_known() {
            return extra;
        }
        let words = |name: &str| {
            let list = block.body.get(name);
            list.map(|list| words(scope, list)).unwrap_or_default()
        };
        if let Some(variables) = block.body.get("env_vars") {
            extra.add_environment(&scope.value(variables));
        }
        extra.add_flags(words("arguments"));
        for word in words("required_var_files") {
            extra.arguments.push(file(&word.text));
        }
        let unit_folder = paths::folder_of(scope.reader.top_file);
        for word in words("optional_var_files") {
            let is_absent = |path: &str| !scope.reader.world.is_file(&unit_folder.join(path));
            if !word.text.text().is_some_and(is_absent) {
                extra.arguments.push(file(&word.text));
            }
        }
        // `commands` is opaque here, so the block may or may not apply.
        let has_effect = !extra.arguments.is_empty() || !extra.environment.known.is_empty();
        if !is_for_plan && has_effect {
            extra.arguments = vec![ExtraArgument::Opaque];
        }
        extra
    }

    fn add_environment(&mut self, variables: &Value) {
        if !variables.is_known() {
            self.environment = UnitInputs::opaque();
        }
        for entry in variables.entries() {
            if let Some(name) = entry.key.strip_prefix("TF_VAR_") {
                self.environment
                    .set(name.into(), entry.origin.span, &entry.value);
            }
            let is_for_plan = matches!(entry.key.as_str(), "TF_CLI_ARGS" | "TF_CLI_ARGS_plan");
            if !is_for_plan {
                continue;
            }
            let flags = entry.value.as_str();
            let may_have = |name: &str| flags.is_none_or(|all| all.contains(&format!("-{name}")));
            if may_have("var") {
                self.arguments.push(ExtraArgument::Opaque);
            }
            if PARTIAL_PLAN_FLAGS.into_iter().any(may_have) {
                self.arguments.push(ExtraArgument::PartialPlan);
            }
        }
    }

    fn add_flags(&mut self, words: Vec<Word>) {
        let mut words = words.into_iter();
        while let Some(Word { text, span }) = words.next() {
            // The engine takes one dash or two.
            let flag = text.without_prefix("--");
            let flag = flag.or_else(|| text.without_prefix("-"));
            let Some(flag) = flag else {
                if text.start().is_empty() && text.text().is_none() {
                    self.arguments.push(ExtraArgument::Opaque);
                }
                continue;
            };
            let mut operand = |read: fn(&PartialText, Span) -> ExtraArgument| {
                words.next().map(|word| read(&word.text, word.span))
            };
            let argument = if let Some(path) = flag.without_prefix("var-file=") {
                Some(file(&path))
            } else if let Some(assignment) = flag.without_prefix("var=") {
                Some(variable(&assignment, span))
            } else if (PARTIAL_PLAN_FLAGS.iter()).any(|name| flag.start().starts_with(name)) {
                Some(ExtraArgument::PartialPlan)
            } else {
                match flag.text() {
                    Some("var-file") => operand(|path, _| file(path)),
                    Some("var") => operand(variable),
                    None if "var-file".starts_with(flag.start()) => Some(ExtraArgument::Opaque),
                    _ => None,
                }
            };
            self.arguments.extend(argument);
        }
    }
}

fn file(path: &PartialText) -> ExtraArgument {
    match path.text() {
        Some(path) => ExtraArgument::File(PathBuf::from(path)),
        None => ExtraArgument::Opaque,
    }
}

fn variable(assignment: &PartialText, span: Span) -> ExtraArgument {
    let Some((name, start)) = assignment.start().split_once('=') else {
        return ExtraArgument::Opaque;
    };
    let text = match assignment.text() {
        Some(_) => Value::string(start),
        None => Value::OPAQUE,
    };
    ExtraArgument::Var {
        name: name.into(),
        span,
        text: text.at(Origin::new(span, Rank::Supplied).derived()),
    }
}

fn words(scope: &FileScope<'_>, list: &Expr) -> Vec<Word> {
    let list = scope.local_behind(list).unwrap_or(list);
    if let ExprKind::Tuple(items) = &list.ungrouped().kind {
        let word = |item: &Expr| {
            let mut texts = PartialText::all(scope, item);
            let only = texts.pop().filter(|_| texts.is_empty());
            Word {
                text: only.unwrap_or_else(PartialText::opaque),
                span: item.span,
            }
        };
        return items.iter().map(word).collect();
    }
    let word = |item: &Value| Word {
        text: item
            .as_str()
            .map_or_else(PartialText::opaque, PartialText::known),
        span: list.span,
    };
    match scope.value(list) {
        value if value.is_known() => value.items().iter().map(word).collect(),
        opaque => vec![word(&opaque)],
    }
}
