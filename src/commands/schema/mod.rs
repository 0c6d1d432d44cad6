//! JSON Schema 2020-12 for a module's variable files.

mod rules;

use crate::analysis::redact::MarkedElsewhere;
use crate::lang::value::{self, Constraint, Shape, Type, Value};
use crate::plan::config::{Tree, Variable};
use serde_json::{Map, Value as Json, json};

pub fn of_module(tree: &Tree, elsewhere: &MarkedElsewhere) -> Json {
    let variables = &tree.root().variables;
    let mut properties = Map::new();
    for (id, variable) in variables.with_ids() {
        let is_secret = tree.secret_flows.touches(id) || elsewhere.touches_default_of(variable);
        properties.insert(variable.name.to_string(), of_variable(variable, is_secret));
    }
    let required = variables.iter().filter(|variable| variable.is_required());
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": properties,
        "patternProperties": { "^(//|\\$schema)$": true },
        "required": required.map(|variable| variable.name.as_str()).collect::<Vec<_>>(),
        "additionalProperties": false,
    })
}

/// A default that may be written into a schema, which gets published: not a likely secret.
fn published(default: &Value) -> Option<Json> {
    as_json(default).filter(|_| default.deep_mark() == value::Mark::Plain)
}

pub fn as_json(value: &Value) -> Option<Json> {
    serde_json::from_str(&value::json::encode(value)?).ok()
}

fn of_variable(variable: &Variable, is_secret: bool) -> Json {
    let mut schema = of_constraint(
        &variable.constraint,
        variable.nullable || !variable.is_required(),
        is_secret,
    );
    if let Some(description) = &variable.description {
        schema["description"] = json!(description.trim());
    }
    if is_secret {
        schema["writeOnly"] = json!(true);
        return schema;
    }
    if let Some(default) = variable
        .default
        .as_ref()
        .and_then(|(_, default)| published(default))
    {
        schema["default"] = default;
    }
    for rule in &variable.validations {
        rules::add(&mut schema, variable, &rule.test);
    }
    schema
}

fn of_constraint(constraint: &Constraint, nullable: bool, is_secret: bool) -> Json {
    let inner = |constraint: &Constraint| of_constraint(constraint, false, is_secret);
    let (kind, mut schema) = match (&constraint.shape, &constraint.ty) {
        (Shape::Collection(element), Type::Map(_)) => {
            ("object", json!({ "additionalProperties": inner(element) }))
        }
        (Shape::Collection(element), _) => ("array", json!({ "items": inner(element) })),
        (Shape::Tuple(elements), _) if elements.is_empty() => ("array", json!({ "maxItems": 0 })),
        (Shape::Tuple(elements), _) => (
            "array",
            json!({ "prefixItems": elements.iter().map(inner).collect::<Vec<_>>(), "items": false, "minItems": elements.len() }),
        ),
        (Shape::Object(fields), _) => {
            let properties = fields.iter().map(|field| {
                let mut schema = of_constraint(&field.constraint, field.optional, is_secret);
                if let Some(default) = field
                    .default
                    .as_ref()
                    .filter(|_| !is_secret)
                    .and_then(published)
                {
                    schema["default"] = default;
                }
                (field.name.to_string(), schema)
            });
            let required: Vec<&str> = fields
                .iter()
                .filter(|field| !field.optional)
                .map(|field| field.name.as_str())
                .collect();
            (
                "object",
                json!({ "properties": properties.collect::<Map<_, _>>(), "required": required, "additionalProperties": false }),
            )
        }
        (Shape::Leaf, Type::Any) => return json!({}),
        (Shape::Leaf, Type::Bool) => ("boolean", json!({})),
        (Shape::Leaf, ty) => (ty.keyword(), json!({})),
    };
    schema["type"] = if nullable {
        json!([kind, "null"])
    } else {
        json!(kind)
    };
    schema
}
