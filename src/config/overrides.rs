//! Merges the blocks of override files into those that they override.

use crate::diagnostic::{Code, Diagnostic, Message, plain};
use crate::source::Text;
use crate::syntax::{Assignment, Block, Body};
use crate::words;

/// Returns the names of the variables whose type was replaced.
pub fn apply(
    blocks: &mut Vec<Block>,
    overrides: Vec<Block>,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Text> {
    let mut retyped = Vec::new();
    for mut block in overrides {
        let kind = block.kind.text.clone();
        if kind == "locals" {
            for local in block.body.attributes {
                let mut bodies = blocks
                    .iter_mut()
                    .filter(|base| base.kind.text == "locals")
                    .map(|base| &mut base.body);
                match bodies.find(|body| body.get(&local.name.text).is_some()) {
                    Some(body) => set(body, local),
                    None => {
                        let summary = plain!("there is no local `{}` to override", local.name.text);
                        problems.push(
                            Diagnostic::load_error(Code::INVALID_DECLARATION, summary)
                                .at(local.name.span, ""),
                        );
                    }
                }
            }
            continue;
        }
        if !matches!(
            kind.as_str(),
            "variable" | "output" | "module" | "resource" | "data" | "ephemeral"
        ) {
            blocks.push(block);
            continue;
        }
        let name = block
            .labels
            .last()
            .map(|label| label.text.clone())
            .unwrap_or_default();
        if let Some(rule) = block
            .body
            .take_blocks("validation")
            .first()
            .filter(|_| kind == "variable")
        {
            let refused = Diagnostic::load_error(
                Code::INVALID_DECLARATION,
                "an override file cannot add a `validation` block",
            );
            problems.push(
                refused
                    .at(rule.kind.span, "")
                    .help("move it to the variable's own declaration"),
            );
        }
        let labels = |block: &Block| {
            block
                .labels
                .iter()
                .map(|label| label.text.clone())
                .collect::<Vec<_>>()
        };
        match blocks
            .iter_mut()
            .find(|base| base.kind.text == kind && labels(base) == labels(&block))
        {
            Some(base) => {
                retyped.extend(
                    (kind == "variable" && block.body.get("type").is_some()).then_some(name),
                );
                merge(&mut base.body, block.body);
            }
            None => {
                let others = blocks
                    .iter()
                    .filter(|base| base.kind.text == kind)
                    .filter_map(|base| base.labels.last());
                let summary = plain!("there is no {kind} `{name}` for this block to override");
                let help = words::did_you_mean(&name, others.map(|label| label.text.as_str()));
                problems.push(
                    Diagnostic::load_error(Code::INVALID_DECLARATION, summary)
                        .at(block.header(), "")
                        .help_if(help.map(Message::plain)),
                );
            }
        }
    }
    retyped
}

fn set(body: &mut Body, assignment: Assignment) {
    body.take(&assignment.name.text);
    body.attributes.push(assignment);
}

/// The type of the blocks that a nested block stands for.
fn nested_type(block: &Block) -> &Text {
    block
        .labels
        .first()
        .filter(|_| block.kind.text == "dynamic")
        .map_or(&block.kind.text, |label| &label.text)
}

fn merge(base: &mut Body, mut over: Body) {
    for lifecycle in over.take_blocks("lifecycle") {
        match base
            .blocks
            .iter_mut()
            .find(|block| block.kind.text == "lifecycle")
        {
            Some(own) => merge(&mut own.body, lifecycle.body),
            None => base.blocks.push(lifecycle),
        }
    }
    // JSON writes a nested block as an attribute, so either form replaces the other.
    let is_replaced = |name: &Text| {
        over.get(name).is_some() || over.blocks.iter().any(|block| nested_type(block) == name)
    };
    base.blocks.retain(|block| !is_replaced(nested_type(block)));
    base.attributes
        .retain(|attribute| !is_replaced(&attribute.name.text));
    base.attributes.append(&mut over.attributes);
    base.blocks.append(&mut over.blocks);
}
