//! Outputs, module calls and resources: what is evaluated in each, and what only looks like an expression.

use super::lifecycle::{IgnoredPath, ignored_paths};
use super::variable::declared_mark;
use crate::base::source::{Span, Text};
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::expr::{Context, read_type};
use crate::lang::syntax::{Assignment, Block, Body, Expr, ExprKind, Step};
use crate::lang::value::{Constraint, Mark};
use ecow::eco_format;

pub struct Local {
    pub name: Text,
    pub name_span: Span,
    pub value: Expr,
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
pub struct Condition {
    pub test: Expr,
    pub message: Expr,
}

impl Condition {
    /// Takes the blocks of this kind out of `body`.
    pub(super) fn read_all(
        body: &mut Body,
        kind: &str,
        problems: &mut Vec<Diagnostic>,
    ) -> Vec<Condition> {
        let mut conditions = Vec::new();
        for mut block in body.take_blocks(kind) {
            let lacking = match (
                block.body.take("condition"),
                block.body.take("error_message"),
            ) {
                (Some(test), Some(message)) => {
                    conditions.push(Condition { test, message });
                    continue;
                }
                (None, _) => "condition",
                (_, None) => "error_message",
            };
            let summary = plain!("this `{kind}` block lacks `{lacking}`");
            problems.push(
                Diagnostic::load_error(Code::INVALID_DECLARATION, summary).at(block.kind.span, ""),
            );
        }
        conditions
    }

    pub fn expressions(&self) -> [&Expr; 2] {
        [&self.test, &self.message]
    }
}

/// What decides how many instances a block has.
pub enum Repetition {
    Single,
    Count(Expr),
    ForEach(Expr),
    Enabled(Expr),
}

impl Repetition {
    fn read(body: &mut Body, lifecycle: &mut Body, span: Span) -> Repetition {
        const KNOWN: [&str; 9] = [
            "enabled",
            "create_before_destroy",
            "prevent_destroy",
            "ignore_changes",
            "replace_triggered_by",
            "destroy",
            "action_trigger",
            "precondition",
            "postcondition",
        ];
        let mut settings = lifecycle
            .attributes
            .iter()
            .map(|setting| &setting.name)
            .chain(lifecycle.blocks.iter().map(|block| &block.kind));
        let has_unknown_setting = settings.any(|name| !KNOWN.contains(&name.text.as_str()));
        match (
            body.take("count"),
            body.take("for_each"),
            lifecycle.take("enabled"),
        ) {
            // A newer engine's setting may decide the instances, as `enabled` came to.
            _ if has_unknown_setting => Repetition::Count(Expr::new(ExprKind::Unreadable, span)),
            (None, None, None) => Repetition::Single,
            (Some(count), None, None) => Repetition::Count(count),
            (None, Some(for_each), None) => Repetition::ForEach(for_each),
            (None, None, Some(enabled)) => Repetition::Enabled(enabled),
            // The engine judges a block that has several.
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

fn take_lifecycle(body: &mut Body) -> Body {
    body.take_blocks("lifecycle")
        .pop()
        .map(|block| block.body)
        .unwrap_or_default()
}

/// A `_` block holds arguments whose names would otherwise be taken for meta-arguments.
fn unescape(body: &mut Body) {
    for mut escaped in body.take_blocks("_") {
        body.attributes.append(&mut escaped.body.attributes);
        body.blocks.append(&mut escaped.body.blocks);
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
        const KNOWN: [&str; 4] = ["description", "sensitive", "depends_on", "deprecated"];
        let header = block.header();
        let mut body = block.body;
        let value = body
            .take("value")
            .unwrap_or(Expr::new(ExprKind::Unreadable, header));
        let constraint = body
            .take("type")
            .map(|ty| read_type(&ty, context, &mut Vec::new()));
        let preconditions = Condition::read_all(&mut body, "precondition", problems);
        let is_known = |attribute: &Assignment| KNOWN.contains(&attribute.name.text.as_str());
        Output {
            name: block.labels[0].text.clone(),
            header,
            value,
            mark: declared_mark(&body, context),
            is_opaque: !body.attributes.iter().all(is_known)
                || !body.blocks.is_empty()
                || matches!(constraint, Some(None)),
            constraint: constraint.flatten(),
            preconditions,
        }
    }
}

pub struct ModuleCall {
    pub name: Text,
    pub header: Span,
    /// `None` unless it is plain text.
    pub source: Option<Text>,
    /// Where the source is written, or else the header.
    pub source_span: Span,
    pub computed_source: Option<Expr>,
    pub version: Option<Expr>,
    pub repetition: Repetition,
    pub arguments: Vec<Assignment>,
    /// A newer engine may take arguments from it.
    pub has_unknown_block: bool,
    pub providers: Option<Expr>,
    pub depends_on: Option<Expr>,
}

impl ModuleCall {
    pub(super) fn read(block: Block) -> ModuleCall {
        let header = block.header();
        let mut body = block.body;
        let mut lifecycle = take_lifecycle(&mut body);
        let repetition = Repetition::read(&mut body, &mut lifecycle, header);
        let written_source = body.take("source");
        let source = written_source.as_ref().and_then(Expr::as_text).cloned();
        let version = body.take("version");
        let providers = body.take("providers");
        let depends_on = body.take("depends_on");
        unescape(&mut body);
        ModuleCall {
            has_unknown_block: !body.blocks.is_empty(),
            name: block.labels[0].text.clone(),
            header,
            source_span: written_source.as_ref().map_or(header, |it| it.span),
            computed_source: written_source.filter(|_| source.is_none()),
            source,
            version,
            repetition,
            arguments: body.attributes,
            providers,
            depends_on,
        }
    }

    pub fn argument(&self, name: &str) -> Option<&Assignment> {
        self.arguments
            .iter()
            .find(|argument| argument.name.text == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceMode {
    Managed,
    Data,
    Ephemeral,
}

impl ResourceMode {
    pub(super) fn of_block(kind: &str) -> Option<ResourceMode> {
        match kind {
            "resource" => Some(ResourceMode::Managed),
            "data" => Some(ResourceMode::Data),
            "ephemeral" => Some(ResourceMode::Ephemeral),
            _ => None,
        }
    }
}

pub struct Resource {
    pub mode: ResourceMode,
    pub type_name: Text,
    /// `type.name`, `data.type.name` or `ephemeral.type.name`.
    pub address: Text,
    pub header: Span,
    pub repetition: Repetition,
    /// The arguments and nested blocks that a plan evaluates.
    pub body: Body,
    pub conditions: Vec<Condition>,
    pub provider: Option<Expr>,
    pub depends_on: Option<Expr>,
    /// Its `lifecycle` block, without `enabled` and the conditions.
    pub lifecycle: Body,
    /// What `ignore_changes` lists.
    pub ignored: Vec<IgnoredPath>,
    /// Provisioners and connections, which run only while applying.
    pub deferred: Vec<Block>,
}

impl Resource {
    pub(super) fn read(
        block: Block,
        mode: ResourceMode,
        problems: &mut Vec<Diagnostic>,
    ) -> Resource {
        let header = block.header();
        let type_name = block.labels[0].text.clone();
        let name = &block.labels[1].text;
        let address = match mode {
            ResourceMode::Managed => eco_format!("{type_name}.{name}"),
            _ => eco_format!("{}.{type_name}.{name}", block.kind.text),
        };
        let mut body = block.body;
        let mut lifecycle = take_lifecycle(&mut body);
        let repetition = Repetition::read(&mut body, &mut lifecycle, header);
        let mut conditions = Condition::read_all(&mut lifecycle, "precondition", problems);
        conditions.extend(Condition::read_all(
            &mut lifecycle,
            "postcondition",
            problems,
        ));
        let provider = body.take("provider");
        let depends_on = body.take("depends_on");
        let mut deferred = body.take_blocks("provisioner");
        deferred.extend(body.take_blocks("connection"));
        unescape(&mut body);
        Resource {
            mode,
            type_name,
            address,
            header,
            repetition,
            body,
            conditions,
            provider,
            depends_on,
            ignored: ignored_paths(&lifecycle),
            lifecycle,
            deferred,
        }
    }
}

impl Resource {
    /// Whether a plan resolves the names at this place in a provisioner or a connection. The resource's own
    /// `connection` counts only if some provisioner has none.
    pub fn validates_deferred(&self, place: Span) -> bool {
        let is_connection = |block: &Block| block.kind.text == "connection";
        self.deferred
            .iter()
            .filter(|block| !is_connection(block))
            .any(|provisioner| {
                provisioner.span.contains(place)
                    || !provisioner.body.blocks.iter().any(is_connection)
            })
    }
}

pub struct Import {
    pub repetition: Repetition,
    /// `id` or `identity`.
    pub identifiers: Vec<Assignment>,
    pub to: Option<Expr>,
}

impl Import {
    /// Takes from the block what a plan evaluates. `to` is an address, and no value.
    pub(super) fn take_from(body: &mut Body) -> Import {
        let is_identifier =
            |argument: &mut Assignment| matches!(argument.name.text.as_str(), "id" | "identity");
        Import {
            repetition: body
                .take("for_each")
                .map_or(Repetition::Single, Repetition::ForEach),
            identifiers: body.attributes.extract_if(.., is_identifier).collect(),
            to: body.get("to").cloned(),
        }
    }
}

/// The address of the resource that a reference starts with, and how many steps spell it.
pub fn resource_address(root: &str, steps: &[Step]) -> Option<(Text, usize)> {
    let name = |index: usize| steps.get(index)?.name();
    Some(match root {
        "data" | "ephemeral" => (eco_format!("{root}.{}.{}", name(0)?, name(1)?), 2),
        "resource" => (eco_format!("{}.{}", name(0)?, name(1)?), 2),
        _ => (eco_format!("{root}.{}", name(0)?), 1),
    })
}

/// A `dynamic` block, taken apart.
#[derive(Clone, Copy)]
pub struct Dynamic<'m> {
    pub iterator: &'m str,
    pub collection: &'m Expr,
    pub content: &'m Body,
}

impl<'m> Dynamic<'m> {
    /// `None` for any other block, and for a `dynamic` one that is malformed.
    pub fn of(block: &'m Block) -> Option<Dynamic<'m>> {
        let label = block
            .labels
            .first()
            .filter(|_| block.kind.text == "dynamic")?;
        let iterator = match block.body.get("iterator") {
            Some(iterator) => iterator.as_keyword()?,
            None => &label.text,
        };
        let content = block
            .body
            .blocks
            .iter()
            .find(|inner| inner.kind.text == "content")?;
        Some(Dynamic {
            iterator,
            collection: block.body.get("for_each")?,
            content: &content.body,
        })
    }
}
