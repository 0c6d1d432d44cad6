//! Merges the blocks of override files into those that they override.

use crate::base::source::{Span, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Message, plain};
use crate::lang::syntax::{Assignment, Block, Body, Expr, ExprKind};
use crate::lang::value::Kind;

/// A type that an override replaced.
pub struct EarlierType {
    pub variable: Text,
    /// `None` if the variable had none.
    pub ty: Option<Expr>,
    /// The engines convert a default when they read it, so one that stays has been through this type.
    pub shaped_default: bool,
    /// The block that gives the next type.
    pub replaced_by: Span,
}

pub fn apply(
    blocks: &mut Vec<Block>,
    overrides: Vec<Block>,
    problems: &mut Vec<Diagnostic>,
) -> Vec<EarlierType> {
    let mut earlier_types = Vec::new();
    for mut block in overrides {
        match block.kind.text.as_str() {
            "locals" => problems.extend(
                block
                    .body
                    .attributes
                    .into_iter()
                    .filter_map(|local| override_local(blocks, local)),
            ),
            "variable" | "output" | "module" | "resource" | "data" | "ephemeral" => {
                let Some(base) = find(blocks, &block) else {
                    problems.push(nothing_to_override(blocks, &block));
                    continue;
                };
                if block.kind.text == "variable" {
                    problems.extend(refuse_validation(&mut block));
                    note_earlier_type(base, &block, &mut earlier_types);
                }
                blur_empty_json_blocks(base, &mut block);
                merge(&mut base.body, block.body);
            }
            _ => blocks.push(block),
        }
    }
    earlier_types
}

fn invalid(summary: impl Into<Message>) -> Diagnostic {
    Diagnostic::load_error(Code::INVALID_DECLARATION, summary)
}

fn override_local(blocks: &mut [Block], local: Assignment) -> Option<Diagnostic> {
    let mut bodies = blocks
        .iter_mut()
        .filter(|base| base.kind.text == "locals")
        .map(|base| &mut base.body);
    let Some(body) = bodies.find(|body| body.get(&local.name.text).is_some()) else {
        return Some(
            invalid(plain!(
                "there is no local `{}` to override",
                local.name.text
            ))
            .at(local.name.span, ""),
        );
    };
    body.take(&local.name.text);
    body.attributes.push(local);
    None
}

fn has_same_header(a: &Block, b: &Block) -> bool {
    a.kind.text == b.kind.text
        && a.labels
            .iter()
            .map(|label| &label.text)
            .eq(b.labels.iter().map(|label| &label.text))
}

/// A data source inside a `check` is overridden from the top level, like any other.
fn find<'b>(blocks: &'b mut [Block], over: &Block) -> Option<&'b mut Block> {
    blocks.iter_mut().find_map(|base| {
        if base.kind.text == "check" {
            base.body
                .blocks
                .iter_mut()
                .find(|inner| has_same_header(inner, over))
        } else {
            has_same_header(base, over).then_some(base)
        }
    })
}

fn nothing_to_override(blocks: &[Block], over: &Block) -> Diagnostic {
    let kind = &over.kind.text;
    let name = over.labels.last().map_or("", |label| &label.text);
    let others = blocks
        .iter()
        .filter(|base| base.kind.text == *kind)
        .filter_map(|base| base.labels.last());
    let help = words::did_you_mean(name, others.map(|label| label.text.as_str()));
    invalid(plain!(
        "there is no {kind} `{name}` for this block to override"
    ))
    .at(over.header(), "")
    .help_if(help.map(Message::plain))
}

fn refuse_validation(over: &mut Block) -> Option<Diagnostic> {
    let rule = over.body.take_blocks("validation").into_iter().next()?;
    let refused =
        invalid("an override file cannot add a `validation` block").at(rule.kind.span, "");
    Some(refused.help("move it to the variable's own declaration"))
}

fn note_earlier_type(base: &Block, over: &Block, earlier_types: &mut Vec<EarlierType>) {
    let Some(variable) = base.labels.first().map(|label| &label.text) else {
        return;
    };
    let keeps_default = over.body.get("default").is_none();
    for earlier in earlier_types
        .iter_mut()
        .filter(|earlier| earlier.variable == *variable)
    {
        earlier.shaped_default &= keeps_default;
    }
    if over.body.get("type").is_some() {
        earlier_types.push(EarlierType {
            variable: variable.clone(),
            ty: base.body.get("type").cloned(),
            shaped_default: keeps_default,
            replaced_by: over.span,
        });
    }
}

/// The type of the blocks that a nested block stands for.
fn nested_type(block: &Block) -> &Text {
    block
        .labels
        .first()
        .filter(|_| block.kind.text == "dynamic")
        .map_or(&block.kind.text, |label| &label.text)
}

/// In a resource that is written in JSON, `"part": []` replaces an argument, but leaves nested blocks as they are.
/// Only the provider's schema tells which of the two `part` is, so its value is opaque.
fn blur_empty_json_blocks(base: &Block, over: &mut Block) {
    let is_json = over.span.start != over.kind.span.start;
    if !is_json || over.labels.len() != 2 {
        return;
    }
    for Assignment { name, value } in &mut over.body.attributes {
        let is_empty = match &value.kind {
            ExprKind::Tuple(items) => items.is_empty(),
            kind => matches!(kind, ExprKind::Literal(Kind::Null(_))),
        };
        if is_empty && !META_ARGUMENTS.contains(&name.text.as_str()) && sets(&base.body, &name.text)
        {
            value.kind = ExprKind::Unreadable;
        }
    }
}

/// Whether a body has an argument or a nested block of this name.
fn sets(body: &Body, name: &Text) -> bool {
    body.get(name).is_some() || body.blocks.iter().any(|block| nested_type(block) == name)
}

fn merge(base: &mut Body, mut over: Body) {
    for mut lifecycle in over.take_blocks("lifecycle") {
        // OpenTofu does not merge `enabled`. That looks like an oversight, so it is not relied on.
        for attribute in lifecycle
            .body
            .attributes
            .iter_mut()
            .filter(|attribute| attribute.name.text == "enabled")
        {
            attribute.value.kind = ExprKind::Unreadable;
        }
        match base
            .blocks
            .iter_mut()
            .find(|block| block.kind.text == "lifecycle")
        {
            Some(own) => merge(&mut own.body, lifecycle.body),
            None => base.blocks.push(lifecycle),
        }
    }
    // An argument is the same one inside a `_` block as outside, unless it has a meta-argument's name.
    let mut escaped = over.take_blocks("_");
    for own in base
        .blocks
        .iter_mut()
        .filter(|block| block.kind.text == "_")
    {
        remove_replaced(&mut own.body, &over, &META_ARGUMENTS);
        escaped
            .iter()
            .for_each(|block| remove_replaced(&mut own.body, &block.body, &[]));
    }
    escaped
        .iter()
        .for_each(|block| remove_replaced(base, &block.body, &META_ARGUMENTS));
    remove_replaced(base, &over, &[]);
    base.attributes.append(&mut over.attributes);
    base.blocks.append(&mut over.blocks);
    base.blocks.append(&mut escaped);
}

const META_ARGUMENTS: [&str; 8] = [
    "source",
    "version",
    "count",
    "for_each",
    "provider",
    "providers",
    "depends_on",
    "lifecycle",
];

/// JSON writes a nested block as an attribute, so either form replaces the other.
fn remove_replaced(base: &mut Body, over: &Body, apart_from: &[&str]) {
    let is_replaced = |name: &Text| sets(over, name) && !apart_from.contains(&name.as_str());
    base.blocks.retain(|block| !is_replaced(nested_type(block)));
    base.attributes
        .retain(|attribute| !is_replaced(&attribute.name.text));
}
