//! `extra_arguments`: the variable files, flags and environment that Terragrunt adds to a plan.

use super::inputs::{Inputs, Strategy};
use super::scope::{FileScope, label};
use super::spelling::Spelling;
use crate::base::source::{Span, Text};
use crate::base::world::paths;
use crate::lang::syntax::{Block, Expr, ExprKind};
use crate::lang::value::{Origin, Rank, Value};
use std::path::PathBuf;

#[derive(Clone)]
pub enum Argument {
    /// `-var-file`. A relative path starts at the folder in which the engine runs.
    File(PathBuf),
    /// `-var`, with its text.
    Var { name: Text, span: Span, text: Value },
    /// Something opaque, which may set any variable.
    Opaque,
}

#[derive(Clone)]
pub(super) struct ExtraArguments {
    pub name: Text,
    environment: Inputs,
    arguments: Vec<Argument>,
}

/// One element of a list of strings, and where it is written.
struct Word {
    spelling: Spelling,
    span: Span,
}

/// The `TF_VAR_` variables, which outrank `inputs`, and the arguments.
pub(super) fn of_plan(blocks: &[ExtraArguments]) -> (Inputs, Vec<Argument>) {
    let mut environment = Inputs::default();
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
            environment: Inputs::default(),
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
            extra.arguments.push(file(&word.spelling));
        }
        let unit_folder = paths::folder_of(scope.reader.unit_file);
        for word in words("optional_var_files") {
            let is_absent = |path: &str| !scope.reader.world.is_file(&unit_folder.join(path));
            if !word.spelling.text().is_some_and(is_absent) {
                extra.arguments.push(file(&word.spelling));
            }
        }
        let sets_values = !extra.arguments.is_empty() || !extra.environment.known.is_empty();
        if !is_for_plan && sets_values {
            extra.arguments = vec![Argument::Opaque];
        }
        extra
    }

    fn add_environment(&mut self, variables: &Value) {
        if !variables.is_known() {
            self.environment = Inputs::opaque();
        }
        for entry in variables.entries() {
            if let Some(name) = entry.key.strip_prefix("TF_VAR_") {
                self.environment
                    .set(name.into(), entry.origin.span, &entry.value);
            }
            let is_for_plan = matches!(entry.key.as_str(), "TF_CLI_ARGS" | "TF_CLI_ARGS_plan");
            if is_for_plan && (entry.value.as_str()).is_none_or(|flags| flags.contains("-var")) {
                self.arguments.push(Argument::Opaque);
            }
        }
    }

    fn add_flags(&mut self, words: Vec<Word>) {
        let mut words = words.into_iter();
        while let Some(Word { spelling, span }) = words.next() {
            // The engine takes one dash or two.
            let flag = spelling.without_prefix("--");
            let flag = flag.or_else(|| spelling.without_prefix("-"));
            let Some(flag) = flag else {
                if spelling.start().is_empty() && spelling.text().is_none() {
                    self.arguments.push(Argument::Opaque);
                }
                continue;
            };
            let mut operand = |read: fn(&Spelling, Span) -> Argument| {
                words.next().map(|word| read(&word.spelling, word.span))
            };
            let argument = if let Some(path) = flag.without_prefix("var-file=") {
                Some(file(&path))
            } else if let Some(assignment) = flag.without_prefix("var=") {
                Some(variable(&assignment, span))
            } else {
                match flag.text() {
                    Some("var-file") => operand(|path, _| file(path)),
                    Some("var") => operand(variable),
                    None if "var-file".starts_with(flag.start()) => Some(Argument::Opaque),
                    _ => None,
                }
            };
            self.arguments.extend(argument);
        }
    }
}

fn file(path: &Spelling) -> Argument {
    match path.text() {
        Some(path) => Argument::File(PathBuf::from(path)),
        None => Argument::Opaque,
    }
}

fn variable(assignment: &Spelling, span: Span) -> Argument {
    let Some((name, start)) = assignment.start().split_once('=') else {
        return Argument::Opaque;
    };
    let text = match assignment.text() {
        Some(_) => Value::string(start),
        None => Value::OPAQUE,
    };
    Argument::Var {
        name: name.into(),
        span,
        text: text.at(Origin::new(span, Rank::Supplied).derived()),
    }
}

fn words(scope: &FileScope<'_>, list: &Expr) -> Vec<Word> {
    let list = scope.local_behind(list).unwrap_or(list);
    if let ExprKind::Tuple(items) = &list.ungrouped().kind {
        let word = |item: &Expr| {
            let mut spellings = Spelling::all(scope, item);
            let only = spellings.pop().filter(|_| spellings.is_empty());
            Word {
                spelling: only.unwrap_or_else(Spelling::opaque),
                span: item.span,
            }
        };
        return items.iter().map(word).collect();
    }
    let word = |item: &Value| Word {
        spelling: item.as_str().map_or_else(Spelling::opaque, Spelling::known),
        span: list.span,
    };
    match scope.value(list) {
        value if value.is_known() => value.items().iter().map(word).collect(),
        opaque => vec![word(&opaque)],
    }
}
