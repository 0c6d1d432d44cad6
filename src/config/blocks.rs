//! Outputs, module calls and resources: what is evaluated in each, and what only looks like an expression.

use super::variable::declared_mark;
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Context, read_type};
use crate::source::{Span, Text};
use crate::syntax::{Assignment, Block, Body, Expr, ExprKind};
use crate::value::{Constraint, Mark};

/// A `validation`, `precondition`, `postcondition` or `assert` block.
pub struct Condition {
    pub test: Expr,
    pub message: Expr,
}

impl Condition {
    pub(super) fn read_all(
        body: &mut Body,
        kind: &str,
        problems: &mut Vec<Diagnostic>,
    ) -> Vec<Condition> {
        let read = |mut block: Block| match (
            block.body.take("condition"),
            block.body.take("error_message"),
        ) {
            (Some(test), Some(message)) => Some(Condition { test, message }),
            (test, _) => {
                let lacking = if test.is_none() {
                    "condition"
                } else {
                    "error_message"
                };
                let summary = format!("this `{kind}` block lacks `{lacking}`");
                problems.push(
                    Diagnostic::load_error(Code::InvalidDeclaration, summary)
                        .at(block.kind.span, ""),
                );
                None
            }
        };
        body.take_blocks(kind)
            .into_iter()
            .filter_map(read)
            .collect()
    }

    pub fn expressions(&self) -> [&Expr; 2] {
        [&self.test, &self.message]
    }
}

pub enum Repetition {
    Single,
    Count(Expr),
    ForEach(Expr),
    Enabled(Expr),
}

impl Repetition {
    fn read(body: &mut Body, lifecycle: &mut Body, span: Span) -> Repetition {
        match (
            body.take("count"),
            body.take("for_each"),
            lifecycle.take("enabled"),
        ) {
            (None, None, None) => Repetition::Single,
            (Some(count), None, None) => Repetition::Count(count),
            (None, Some(for_each), None) => Repetition::ForEach(for_each),
            (None, None, Some(enabled)) => Repetition::Enabled(enabled),
            _ => Repetition::Count(Expr::new(ExprKind::Unreadable, span)),
        }
    }

    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Repetition::Single => None,
            Repetition::Count(expr) | Repetition::ForEach(expr) | Repetition::Enabled(expr) => {
                Some(expr)
            }
        }
    }
}

pub struct Output {
    pub name: Text,
    pub header: Span,
    pub value: Expr,
    pub mark: Mark,
    pub constraint: Option<Constraint>,
    pub preconditions: Vec<Condition>,
    /// It has an argument whose effect on the value is not known here.
    pub is_opaque: bool,
}

impl Output {
    pub(super) fn read(
        block: Block,
        context: &Context<'_>,
        problems: &mut Vec<Diagnostic>,
    ) -> Output {
        let (name, header, mut body) = (block.labels[0].text.clone(), block.header(), block.body);
        let value = body
            .take("value")
            .unwrap_or(Expr::new(ExprKind::Unreadable, header));
        let constraint = body
            .take("type")
            .map(|ty| read_type(&ty, context, &mut Vec::new()));
        let preconditions = Condition::read_all(&mut body, "precondition", problems);
        let known = ["description", "sensitive", "depends_on", "deprecated"];
        let has_unknown = body
            .attributes
            .iter()
            .any(|attribute| !known.contains(&attribute.name.text.as_str()));
        let mark = declared_mark(&body, context);
        let is_opaque = has_unknown || !body.blocks.is_empty() || matches!(constraint, Some(None));
        Output {
            name,
            header,
            value,
            mark,
            constraint: constraint.flatten(),
            preconditions,
            is_opaque,
        }
    }
}

pub struct ModuleCall {
    pub name: Text,
    pub header: Span,
    /// `None` unless it is plain text.
    pub source: Option<Text>,
    pub computed_source: Option<Expr>,
    pub version: Option<Expr>,
    pub repetition: Repetition,
    pub arguments: Vec<Assignment>,
}

impl ModuleCall {
    pub(super) fn read(block: Block) -> ModuleCall {
        let (name, header, mut body) = (block.labels[0].text.clone(), block.header(), block.body);
        let mut lifecycle = body
            .take_blocks("lifecycle")
            .pop()
            .map(|block| block.body)
            .unwrap_or_default();
        let repetition = Repetition::read(&mut body, &mut lifecycle, header);
        let (written, version) = (body.take("source"), body.take("version"));
        let source = written.as_ref().and_then(Expr::as_text).cloned();
        let computed_source = written.filter(|_| source.is_none());
        body.attributes
            .retain(|argument| !matches!(argument.name.text.as_str(), "providers" | "depends_on"));
        // A `_` block holds arguments whose names would otherwise be taken for meta-arguments.
        let escaped = body
            .take_blocks("_")
            .into_iter()
            .flat_map(|block| block.body.attributes);
        ModuleCall {
            name,
            header,
            source,
            computed_source,
            version,
            repetition,
            arguments: body.attributes.into_iter().chain(escaped).collect(),
        }
    }

    pub fn argument(&self, name: &str) -> Option<&Assignment> {
        self.arguments
            .iter()
            .find(|argument| argument.name.text == name)
    }
}

pub struct Resource {
    pub address: Text,
    pub repetition: Repetition,
    /// The arguments and nested blocks that a plan evaluates.
    pub body: Body,
    pub conditions: Vec<Condition>,
    /// Provisioners and connections, which run only while applying.
    pub deferred: Vec<Block>,
}

impl Resource {
    pub(super) fn read(block: Block, address: Text, problems: &mut Vec<Diagnostic>) -> Resource {
        let (header, mut body) = (block.header(), block.body);
        let mut lifecycle = body
            .take_blocks("lifecycle")
            .pop()
            .map(|block| block.body)
            .unwrap_or_default();
        let repetition = Repetition::read(&mut body, &mut lifecycle, header);
        let mut conditions = Condition::read_all(&mut lifecycle, "precondition", problems);
        conditions.extend(Condition::read_all(
            &mut lifecycle,
            "postcondition",
            problems,
        ));
        body.attributes
            .retain(|argument| !matches!(argument.name.text.as_str(), "provider" | "depends_on"));
        let deferred = ["provisioner", "connection"]
            .iter()
            .flat_map(|kind| body.take_blocks(kind))
            .collect();
        Resource {
            address,
            repetition,
            body,
            conditions,
            deferred,
        }
    }
}

/// The iterator's name, the collection and the content of a `dynamic` block.
pub fn dynamic_block(block: &Block) -> Option<(&str, &Expr, &Body)> {
    let label = block
        .labels
        .first()
        .filter(|_| block.kind.text == "dynamic")?;
    let iterator = block
        .body
        .get("iterator")
        .map_or(Some(label.text.as_str()), Expr::as_keyword)?;
    let content = block
        .body
        .blocks
        .iter()
        .find(|inner| inner.kind.text == "content")?;
    Some((iterator, block.body.get("for_each")?, &content.body))
}
