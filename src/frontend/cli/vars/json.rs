//! `vars --format json`: the shape of `tofu output -json`, plus sources and changes.

use super::Resolved;
use crate::base::source::Span;
use crate::frontend::report::json_text;
use crate::lang::value::json;
use crate::plan::inputs::SourceKind;
use serde::Serialize;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

#[derive(Serialize)]
struct Entry {
    sensitive: bool,
    #[serde(rename = "type")]
    ty: serde_json::Value,
    /// Raw, so that numbers keep every digit.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    status: &'static str,
    source: Option<Origin>,
    overridden: Vec<Origin>,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Origin {
    kind: &'static str,
    filename: String,
    line: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lost_keys: Vec<String>,
}

#[derive(Serialize)]
struct Change {
    kind: &'static str,
    path: String,
    detail: String,
}

fn origin(resolved: &Resolved<'_>, span: Span, lost_keys: Vec<&str>) -> Option<Origin> {
    let file = resolved.sources.file(span)?;
    let kind = match resolved
        .assignments
        .iter()
        .find(|assignment| assignment.name_span == span)
        .map(|assignment| assignment.kind)
    {
        None => "default",
        Some(SourceKind::Environment) => "environment",
        Some(SourceKind::AutomaticFile) => "automatic-file",
        Some(SourceKind::NamedFile) => "var-file",
        Some(SourceKind::Flag) => "var",
    };
    let lost_keys = lost_keys.into_iter().map(str::to_owned).collect();
    Some(Origin {
        kind,
        filename: file.name.clone(),
        line: file.line_of(file.range(span).start),
        lost_keys,
    })
}

fn entry(resolved: &Resolved<'_>) -> Entry {
    let value = Some(&resolved.value)
        .filter(|_| !resolved.is_hidden())
        .and_then(json::encode);
    Entry {
        sensitive: resolved.is_secret,
        ty: json::of_type(&resolved.ty()),
        value: value.and_then(|text| RawValue::from_string(text).ok()),
        status: resolved.status().unwrap_or("set"),
        source: resolved
            .source()
            .and_then(|span| origin(resolved, span, Vec::new())),
        overridden: resolved
            .overridden()
            .iter()
            .filter_map(|loser| origin(resolved, loser.span, resolved.lost_keys(loser)))
            .collect(),
        changes: resolved
            .events()
            .into_iter()
            .map(|event| Change {
                kind: event.kind,
                path: event.path,
                detail: event.detail,
            })
            .collect(),
    }
}

pub fn render(variables: &[Resolved<'_>]) -> String {
    json_text(
        &variables
            .iter()
            .map(|resolved| (resolved.variable.name.as_str(), entry(resolved)))
            .collect::<BTreeMap<_, _>>(),
        true,
    )
}
