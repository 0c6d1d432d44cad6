//! Finds the expressions that a resource gives to arguments which its schema calls sensitive or write-only.
//!
//! ```hcl
//! resource "aws_ssm_parameter" "p" {
//!   name  = var.name
//!   value = var.setting  # the schema calls `value` sensitive, so this expression is found
//! }
//! ```
//!
//! It reads the code and not the values, so that a secret is hidden even if evaluation fails before it arrives.

use super::cache::ProviderCache;
use super::schema::{Attribute, Schema, Schemas};
use super::{LockedProvider, Selection};
use crate::base::ids::Table;
use crate::base::source::{Span, Text};
use crate::base::world::World;
use crate::lang::syntax::{Body, Expr, ExprKind};
use crate::lang::value::Type;
use crate::plan::config::{ResourceMode, Tree};
use foldhash::{HashMap, HashSet};

/// The sensitive arguments of a tree, as far as they can be told without starting a provider.
#[derive(Default)]
pub struct CachedSensitivity {
    pub arguments: HashSet<Span>,
    /// The providers whose schemas are not cached, and all arguments of their resources.
    pub without_schemas: Vec<String>,
    pub doubtful_arguments: HashSet<Span>,
    /// The type of the arguments of each managed resource type whose schema is cached.
    pub types: HashMap<Text, Type>,
}

impl CachedSensitivity {
    pub fn of(tree: &Tree, selection: &Selection, world: &dyn World) -> CachedSensitivity {
        let cache = ProviderCache::of_user(world);
        let cached: Table<LockedProvider, Option<Schemas>> = (selection.providers)
            .map(|locked| locked.package_hashes().find_map(|hash| cache.schemas(hash)));
        let (mut found, mut doubtful, mut types) = (Vec::new(), Vec::new(), HashMap::default());
        for resource in tree.modules().flat_map(|module| module.resources.iter()) {
            match selection.provider_of(resource).map(|id| &cached[id]) {
                Some(Some(schemas)) => {
                    if let Some(schema) = schemas.decode_type(resource.mode, &resource.type_name) {
                        sensitive_in(&resource.body, &schema, &mut found);
                        if resource.mode == ResourceMode::Managed {
                            let entry = types.entry(resource.type_name.clone());
                            entry.or_insert_with(|| schema.argument_type());
                        }
                    }
                }
                Some(None) => all_arguments_in(&resource.body, &mut doubtful),
                None => {}
            }
        }
        let missing = cached.with_ids().filter(|(_, schemas)| schemas.is_none());
        CachedSensitivity {
            arguments: found.iter().map(|expr| expr.span).collect(),
            doubtful_arguments: doubtful.iter().map(|expr| expr.span).collect(),
            types,
            without_schemas: missing
                .map(|(id, _)| selection.providers[id].address.to_string())
                .collect(),
        }
    }
}

fn all_arguments_in<'a>(body: &'a Body, found: &mut Vec<&'a Expr>) {
    found.extend(body.attributes.iter().map(|assignment| &assignment.value));
    for block in &body.blocks {
        all_arguments_in(&block.body, found);
    }
}

pub fn sensitive_in<'a>(body: &'a Body, schema: &Schema, found: &mut Vec<&'a Expr>) {
    for assignment in &body.attributes {
        in_assignment(&assignment.name.text, &assignment.value, schema, found);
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

fn in_assignment<'a>(name: &str, expr: &'a Expr, schema: &Schema, found: &mut Vec<&'a Expr>) {
    if let Some(attribute) = schema.attribute(name) {
        in_attribute(expr, attribute, found);
    } else if let Some(block_type) = schema.block_type(name) {
        // JSON writes blocks as objects.
        for (name, member) in members(expr).unwrap_or_default() {
            in_assignment(name, member, &block_type.schema, found);
        }
    }
}

/// Where the objects are written out, only their sensitive attributes are secret. Otherwise all of it is.
fn in_attribute<'a>(expr: &'a Expr, attribute: &Attribute, found: &mut Vec<&'a Expr>) {
    if !attribute.takes_secret() {
        return;
    }
    let is_map = matches!(attribute.ty, Type::Map(_));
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
