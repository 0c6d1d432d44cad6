//! Finds the expressions that a resource gives to arguments which its schema calls sensitive or write-only.
//!
//! It goes by the text, so that a secret is hidden even if it never arrives.

use super::schema::{Attribute, Schema};
use crate::lang::syntax::{Body, Expr, ExprKind};

pub fn sensitive_in<'a>(body: &'a Body, schema: &Schema, found: &mut Vec<&'a Expr>) {
    for assignment in &body.attributes {
        in_setting(&assignment.name.text, &assignment.value, schema, found);
    }
    for block in &body.blocks {
        let (name, contents) = match block.labels.first() {
            Some(label) if block.kind.text == "dynamic" => (label, &block.body.blocks[..]),
            _ => (&block.kind, std::slice::from_ref(block)),
        };
        let attribute = schema.attribute(&name.text).filter(|a| a.takes_secret());
        let as_blocks = attribute.and_then(Attribute::as_block_type);
        if let Some(block_type) = schema.block_type(&name.text).or(as_blocks.as_ref()) {
            for content in contents {
                sensitive_in(&content.body, &block_type.schema, found);
            }
        }
    }
}

fn in_setting<'a>(name: &str, expr: &'a Expr, schema: &Schema, found: &mut Vec<&'a Expr>) {
    if let Some(attribute) = schema.attribute(name) {
        in_attribute(expr, attribute, found);
    } else if let Some(block_type) = schema.block_type(name) {
        // JSON writes blocks as objects.
        for (name, member) in members(expr).unwrap_or_default() {
            in_setting(name, member, &block_type.schema, found);
        }
    }
}

/// Where the objects are written out, only their sensitive attributes are secret. Otherwise all of it is.
fn in_attribute<'a>(expr: &'a Expr, attribute: &Attribute, found: &mut Vec<&'a Expr>) {
    if !attribute.takes_secret() {
        return;
    }
    let is_map = matches!(attribute.ty, crate::lang::value::Type::Map(_));
    match members(expr).filter(|_| !attribute.is_secret && !is_map) {
        Some(members) => {
            for (name, member) in members {
                if let Some(inner) = attribute.nested.iter().find(|inner| inner.name == name) {
                    in_attribute(member, inner, found);
                }
            }
        }
        None => found.push(expr),
    }
}

/// The members of an object, or of each object in a tuple, if all are written out.
fn members(expr: &Expr) -> Option<Vec<(&str, &Expr)>> {
    match &expr.kind {
        ExprKind::Object(items) => items
            .iter()
            .map(|(key, value)| Some((key.as_text()?.as_str(), value)))
            .collect(),
        ExprKind::Tuple(items) => {
            let each: Option<Vec<_>> = items.iter().map(members).collect();
            Some(each?.concat())
        }
        _ => None,
    }
}
