//! GitLab's Code Quality report.

use super::{Report, Repository, json_text, printable};
use crate::diagnostic::Diagnostic;
use serde_json::json;
use uuid::Uuid;

pub fn render(report: &Report<'_>) -> String {
    let (repository, mut occurrences) = (
        Repository::find(),
        foldhash::HashMap::<String, usize>::default(),
    );
    let issue = |diagnostic: &Diagnostic| {
        let (path, line) = report
            .locate_in_file(diagnostic)
            .map_or((".".to_owned(), 1), |at| {
                (repository.path(&at), at.start.line)
            });
        // The line is left out, so that a finding keeps its fingerprint when the text above it changes.
        let identity = format!("{path}\n{}\n{}", diagnostic.code, diagnostic.summary);
        let occurrence = occurrences
            .entry(identity.clone())
            .and_modify(|count| *count += 1)
            .or_default();
        json!({
            "type": "issue",
            "check_name": diagnostic.code.name(),
            "description": printable(&diagnostic.summary),
            "severity": if diagnostic.is_error() { "major" } else { "minor" },
            "fingerprint": Uuid::new_v5(&Uuid::nil(), format!("{identity}\n{occurrence}").as_bytes()).simple().to_string(),
            "location": { "path": path, "lines": { "begin": line } },
        })
    };
    json_text(
        &report.diagnostics.iter().map(issue).collect::<Vec<_>>(),
        true,
    )
}
