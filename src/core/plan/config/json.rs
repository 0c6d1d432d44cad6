//! Turns JSON configuration into the blocks that native syntax would give.

use crate::lang::syntax::json::assignments;
use crate::lang::syntax::{
    Assignment, Block, Body, Call, Expr, ExprKind, Name, parse_expression, parse_template,
};

/// How many labels a block has that may stand in a block of the kind `parent`.
fn labels_of(parent: &str, name: &str) -> Option<usize> {
    Some(match (parent, name) {
        ("", "resource" | "data" | "ephemeral") | ("check", "data") => 2,
        ("", "variable" | "output" | "module" | "provider" | "check")
        | ("terraform", "backend") => 1,
        ("", _)
        | ("terraform", "cloud")
        | ("variable", "validation")
        | ("check", "assert")
        | ("dynamic", "content") => 0,
        ("output" | "lifecycle", "precondition" | "postcondition") | ("module", "lifecycle") => 0,
        ("resource" | "data" | "ephemeral", "lifecycle" | "connection") => 0,
        ("resource" | "data" | "ephemeral" | "provider" | "module", "_") => 0,
        ("resource" | "data" | "ephemeral" | "provider" | "content", "dynamic")
        | ("resource", "provisioner") => 1,
        _ => return None,
    })
}

/// The names and values of an object, or of each object in an array.
fn members(expr: Expr) -> Vec<Assignment> {
    match expr.kind {
        ExprKind::Object(items) => assignments(items).collect(),
        ExprKind::Tuple(items) => items.into_iter().flat_map(members).collect(),
        _ => Vec::new(),
    }
}

pub fn top_level_blocks(root: Expr) -> Vec<Block> {
    body("", root).blocks
}

fn body(kind: &str, expr: Expr) -> Body {
    let mut body = Body::default();
    for Assignment { name, value } in members(expr) {
        match labels_of(kind, &name.text) {
            Some(labels) => blocks(&name, Vec::new(), labels, value, &mut body.blocks),
            None => body.attributes.push(Assignment {
                value: argument(kind, &name.text, value),
                name,
            }),
        }
    }
    body
}

fn blocks(kind: &Name, labels: Vec<Name>, wanted: usize, expr: Expr, found: &mut Vec<Block>) {
    match expr.kind {
        _ if labels.len() < wanted => {
            for Assignment { name, value } in members(expr) {
                blocks(
                    kind,
                    labels.iter().cloned().chain([name]).collect(),
                    wanted,
                    value,
                    found,
                );
            }
        }
        // Each element is one block. An element that is an array itself holds that block's body in pieces.
        ExprKind::Tuple(items) => found.extend(
            items
                .into_iter()
                .map(|item| block(kind, labels.clone(), item)),
        ),
        ExprKind::Object(_) => found.push(block(kind, labels, expr)),
        _ => {}
    }
}

fn block(kind: &Name, labels: Vec<Name>, content: Expr) -> Block {
    Block {
        kind: kind.clone(),
        labels,
        span: content.span,
        body: body(&kind.text, content),
    }
}

fn argument(block: &str, name: &str, value: Expr) -> Expr {
    match (block, name, value.as_text()) {
        ("variable" | "output", "type", Some(text)) | ("dynamic", "iterator", Some(text)) => {
            let parsed = parse_expression(text.as_bytes(), value.span.part(1..1));
            parsed.unwrap_or(Expr::new(ExprKind::Unreadable, value.span))
        }
        ("variable", ..) | ("output", "description", _) => value,
        ("import", "to" | "provider", _) => value,
        // The engines take a message that fails as a template for plain text, with a warning.
        ("validation", "error_message", _) => or_opaque(interpolated(value, false)),
        (
            "locals" | "output" | "module" | "import" | "_" | "validation" | "precondition"
            | "postcondition" | "assert",
            ..,
        )
        | (_, "for_each" | "count", _) => interpolated(value, false),
        _ => interpolated(value, true),
    }
}

/// Reads strings as templates. Without a provider's schema, an object in a resource may be a nested block.
fn interpolated(expr: Expr, may_be_block: bool) -> Expr {
    let is_named =
        |key: &Expr, name: &str| may_be_block && key.as_text().is_some_and(|text| text == name);
    let kind = match expr.kind {
        ExprKind::Tuple(items) => ExprKind::Tuple(
            items
                .into_iter()
                .map(|item| interpolated(item, may_be_block))
                .collect(),
        ),
        ExprKind::Object(items) if items.iter().any(|(key, _)| is_named(key, "dynamic")) => {
            ExprKind::Unreadable
        }
        ExprKind::Object(items) => {
            let items = items.into_iter().filter(|(key, _)| !is_named(key, "//"));
            ExprKind::Object(
                items
                    .map(|(key, value)| {
                        (interpolated(key, false), interpolated(value, may_be_block))
                    })
                    .collect(),
            )
        }
        _ => match expr.as_text().filter(|text| text.contains('{')) {
            // Escapes shorten the text, so spans after one fall a little early, but stay inside the string.
            Some(text) => parse_template(text.as_bytes(), expr.span.part(1..1))
                .map_or(ExprKind::Unreadable, |parsed| parsed.kind),
            None => expr.kind,
        },
    };
    Expr::new(kind, expr.span)
}

/// `try(expr, OPAQUE)`
fn or_opaque(expr: Expr) -> Expr {
    let span = expr.span;
    let name = Name {
        text: "try".into(),
        span,
    };
    let call = Call::new(
        name,
        vec![expr, Expr::new(ExprKind::Unreadable, span)],
        false,
    );
    Expr::new(ExprKind::Call(Box::new(call)), span)
}
