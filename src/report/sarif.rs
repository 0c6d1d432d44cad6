//! SARIF 2.1.0, with each value's route as related locations.

use super::{Location, Report, Repository, full_text, json_text};
use crate::diagnostic::{Code, Diagnostic};
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn uri(path: &str) -> String {
    let escaped = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(escaped).collect()
}

/// In SARIF's plain text, brackets can form a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "\\](") })
}

pub fn render(report: &Report<'_>) -> String {
    let repository = Repository::find();
    let physical = |at: &Location| {
        json!({
            "artifactLocation": { "uri": uri(&repository.path(at)), "uriBaseId": "%SRCROOT%" },
            "region": { "startLine": at.start.line, "startColumn": at.start.column, "endLine": at.end.line, "endColumn": at.end.column },
        })
    };
    let result = |diagnostic: &Diagnostic| {
        let route = diagnostic.related.iter().filter_map(|label| {
            Some((label, report.locate(label.span).filter(|at| at.is_on_disk)?))
        });
        let route = route.enumerate().map(|(id, (label, at))| json!({ "id": id, "physicalLocation": physical(&at), "message": message(&label.message) }));
        json!({
            "ruleId": diagnostic.code.name(),
            "level": diagnostic.severity.name(),
            "message": message(&full_text(diagnostic)),
            "locations": report.locate_in_file(diagnostic).iter().map(|at| json!({ "physicalLocation": physical(at) })).collect::<Vec<_>>(),
            "relatedLocations": route.collect::<Vec<_>>(),
        })
    };
    let rule = |code: Code| {
        let page = code.page();
        json!({ "id": code.name(), "shortDescription": { "text": page.lines().next() }, "help": { "text": page, "markdown": page } })
    };
    let codes: BTreeSet<Code> = report
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.code)
        .collect();
    let driver = json!({ "name": "tfguard", "version": env!("CARGO_PKG_VERSION"), "rules": codes.into_iter().map(rule).collect::<Vec<_>>() });
    let results: Vec<Value> = report.diagnostics.iter().map(result).collect();
    let run = json!({ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results });
    json_text(&json!({ "version": "2.1.0", "runs": [run] }), true)
}
