//! `tfguard schema`: JSON Schema 2020-12 for a module's variable files.

mod rules;

use super::session::Session;
use super::{Place, output};
use crate::config::{Loader, Variable};
use crate::report::json_text;
use crate::value::{self, Constraint, Shape, Type, Value};
use serde_json::{Map, Value as Json, json};
use std::process::ExitCode;

pub fn run(place: &Place) -> anyhow::Result<ExitCode> {
    let (session, loader) = (Session::open(place)?, Loader::default());
    let tree = loader.tree(
        &place.folder,
        session.flavor,
        session.job.data_folder.as_deref(),
    );
    if output::show(tree.root().problems.clone(), &loader.sources) || !tree.root().is_whole {
        return Ok(ExitCode::FAILURE);
    }
    let variables = &tree.root().variables;
    let described =
        variables
            .iter()
            .zip(&tree.nodes[0].secret_variables)
            .map(|(variable, &is_secret)| {
                (variable.name.to_string(), of_variable(variable, is_secret))
            });
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": described.collect::<Map<_, _>>(),
        "patternProperties": { "^(//|\\$schema)$": true },
        "required": variables.iter().filter(|variable| variable.is_required()).map(|variable| variable.name.as_str()).collect::<Vec<_>>(),
        "additionalProperties": false,
    });
    output::print(&json_text(&schema, true));
    Ok(ExitCode::SUCCESS)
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
        .and_then(|(_, default)| as_json(default))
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
                    .and_then(as_json)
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
