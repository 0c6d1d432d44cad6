//! One source's assignment to a variable, and its value. The engine evaluates only the assignment that wins.

use super::{Precedence, repeated_keys};
use crate::base::source::{File, Span, Text};
use crate::lang::diagnostic::{Code, Diagnostic, Safety, plain, quote, say};
use crate::lang::expr::{Context, Evaluator};
use crate::lang::syntax::{Expr, parse_expression};
use crate::lang::value::{Origin, Rank, Selector, Type, Value};
use crate::plan::config::Variable;
use std::borrow::Cow;
use std::sync::Arc;

/// How many mistakes in one value get a message.
const MAX_MISTAKES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Environment,
    AutomaticFile,
    NamedFile,
    Flag,
}

pub enum Content {
    /// The whole of the assignment's file, as a flag or the environment gives it.
    Text,
    Native(Expr),
    Json(Expr),
    /// What some other program evaluated, and hands to the engine.
    Value(Value),
}

pub struct InputAssignment {
    pub kind: SourceKind,
    pub file: Arc<File>,
    pub name: Text,
    pub name_span: Span,
    pub content: Content,
    pub precedence: Precedence,
}

/// What a root variable is given.
pub enum Supplied {
    Unset,
    /// A source that could not be read, or whose value is wrong, may set it.
    Unknown,
    /// As it was written, before any conversion, with its secrets marked.
    Value(Value),
}

impl Supplied {
    pub(super) fn from_assignment(
        assignment: &InputAssignment,
        variable: &Variable,
        secret_parts: &[Selector],
        context: &Context<'_>,
        problems: &mut Vec<Diagnostic>,
    ) -> Supplied {
        let before = problems.len();
        let value = assignment.evaluate(variable, context, problems);
        if assignment.is_text() {
            for problem in problems[before..]
                .iter_mut()
                .filter(|problem| problem.is_refusal())
            {
                explain_text(problem, assignment, variable);
            }
        }
        if value.is_opaque() {
            return Supplied::Unknown;
        }
        Supplied::Value(
            value
                .with_secret_parts(secret_parts)
                .with_likely_secrets(&variable.name),
        )
    }

    pub fn value(&self) -> Option<&Value> {
        if let Supplied::Value(value) = self {
            Some(value)
        } else {
            None
        }
    }
}

impl InputAssignment {
    pub fn is_text(&self) -> bool {
        matches!(self.content, Content::Text)
    }

    pub fn value_span(&self) -> Span {
        match &self.content {
            Content::Text => self.file.whole(),
            Content::Native(expr) | Content::Json(expr) => expr.span,
            Content::Value(value) => value.origin.span,
        }
    }

    /// The expression that the engine reads, if it reads one.
    pub fn expression(&self, variable: &Variable) -> Option<Result<Cow<'_, Expr>, Diagnostic>> {
        match &self.content {
            Content::Native(expr) | Content::Json(expr) => Some(Ok(Cow::Borrowed(expr))),
            Content::Text if !variable.is_opaque && !variable.takes_text_literally() => {
                let parsed = parse_expression(&self.file.bytes, self.file.whole());
                Some(parsed.map(Cow::Owned).map_err(|error| error.diagnostic()))
            }
            Content::Text | Content::Value(_) => None,
        }
    }

    /// The value as it was written, or an opaque one if it has a mistake.
    pub fn evaluate(
        &self,
        variable: &Variable,
        context: &Context<'_>,
        problems: &mut Vec<Diagnostic>,
    ) -> Value {
        let expr = match (self.expression(variable), &self.content) {
            (Some(Ok(expr)), _) => expr,
            (Some(Err(problem)), _) => {
                problems.push(problem);
                return Value::OPAQUE;
            }
            (None, Content::Value(value)) => return value.clone(),
            (None, _) if variable.is_opaque => return Value::OPAQUE,
            (None, _) => {
                let whole = self.file.whole();
                return Value::string(&*self.file.text(whole))
                    .at(Origin::new(whole, Rank::Supplied));
            }
        };
        let subject = plain!("`var.{}`", variable.name);
        let mut evaluator = Evaluator::constant(context, Rank::Supplied);
        let mut value = evaluator.value(&expr);
        // When a shell has taken the quotes away, every word fails, and one message says it all.
        let shown = if self.is_text() { 1 } else { MAX_MISTAKES };
        for failure in evaluator.failures.iter().take(shown) {
            problems.push(failure.in_declaration(&subject, &value, context.sources));
        }
        // JSON refuses a repeated key. Native syntax takes the last without a word.
        if matches!(self.content, Content::Json(_)) {
            for repeat in repeated_keys(&expr).into_iter().take(MAX_MISTAKES) {
                let summary = say!(
                    "{} has {} twice, which JSON does not allow here",
                    &subject,
                    repeat.name()
                );
                // Neither value has been in force, so which to keep is a guess.
                let refused = Diagnostic::load_error(Code::REPEATED_KEY, summary);
                problems.push(repeat.point_at(refused, Safety::Unsafe, context.sources));
                value = Value::OPAQUE;
            }
        }
        value
    }
}

/// Text from a shell is read as HCL only for some types, and the shell often takes its quotes.
fn explain_text(problem: &mut Diagnostic, assignment: &InputAssignment, variable: &Variable) {
    let name = &variable.name;
    let ty = &variable.constraint.ty;
    if problem.code == Code::SYNTAX_ERROR {
        problem.summary = say!(
            "the value of `var.{}` does not parse: {}",
            plain!("{name}"),
            &problem.summary
        );
        problem.helps.clear();
    }
    problem.notes.push(plain!(
        "for a variable of type `{}`, this text is read as HCL",
        ty.keyword()
    ));
    let example = if ty.is_sequence() {
        "[\"a\", \"b\"]"
    } else if ty.is_mapping() {
        "{ key = \"value\" }"
    } else {
        "\"text\""
    };
    let setting = |value: &str| match assignment.kind {
        SourceKind::Flag => format!("-var '{name}={value}'"),
        _ => format!("TF_VAR_{name}='{value}'"),
    };
    let general = plain!(
        "the shell removes double quotes unless single quotes are around them: `{}`",
        setting(example)
    );
    let whole = assignment.file.whole();
    let text = assignment.file.text(whole);
    let takes_strings = ty.is_sequence() && matches!(ty.element(), Some(Type::String | Type::Any));
    let Some(list) = as_list(&text).filter(|_| takes_strings) else {
        return problem.helps.push(general);
    };
    let written = Value::string(&*text).at(Origin::new(whole, Rank::Supplied));
    let help = format!("write it as a list: `{}`", setting(&list));
    problem.helps = vec![quote::about_shape(&written, help, general)];
}

/// Turns `a,b` into `["a", "b"]`. `None` unless each item is a bare word that needs no escape.
fn as_list(text: &str) -> Option<String> {
    const MAX_LENGTH: usize = 140;
    let is_bare = |item: &str| {
        !item.is_empty()
            && item
                .chars()
                .all(|c| c.is_alphanumeric() || "-_./:@*".contains(c))
    };
    let items: Vec<&str> = text.split(',').map(str::trim).collect();
    (text.len() <= MAX_LENGTH && items.iter().all(|item| is_bare(item)))
        .then(|| format!("[\"{}\"]", items.join("\", \"")))
}
