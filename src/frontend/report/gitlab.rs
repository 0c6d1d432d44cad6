//! GitLab's Code Quality report.

use super::{Report, Repository, first_in_a_file, json_text};
use crate::analysis::redact::printable;
use serde::Serialize;
use uuid::Uuid;

#[derive(Serialize)]
struct Issue {
    check_name: &'static str,
    description: String,
    fingerprint: String,
    location: Location,
    severity: &'static str,
    #[serde(rename = "type")]
    kind: &'static str,
}

#[derive(Serialize)]
struct Location {
    lines: Lines,
    path: String,
}

#[derive(Serialize)]
struct Lines {
    begin: usize,
}

pub fn render(report: &Report, repository: &Repository) -> String {
    let mut occurrences = foldhash::HashMap::<String, usize>::default();
    let mut issues = Vec::new();
    for finding in &report.findings {
        let at = first_in_a_file(finding);
        let path = at.map_or(".".to_owned(), |at| repository.path(at));
        // The line is left out, so that a finding keeps its fingerprint when the text above it changes.
        let identity = format!("{path}\n{}\n{}", finding.code, finding.summary);
        let occurrence = occurrences
            .entry(identity.clone())
            .and_modify(|count| *count += 1)
            .or_default();
        let fingerprint =
            Uuid::new_v5(&Uuid::nil(), format!("{identity}\n{occurrence}").as_bytes());
        issues.push(Issue {
            check_name: finding.code.name(),
            description: printable(&finding.summary),
            fingerprint: fingerprint.simple().to_string(),
            location: Location {
                lines: Lines {
                    begin: at.map_or(1, |at| at.start.line),
                },
                path,
            },
            severity: if finding.is_error() { "major" } else { "minor" },
            kind: "issue",
        });
    }
    json_text(&issues, true)
}
