//! GitLab's Code Quality report.

use super::{Report, Repository, first_in_a_file, json_text};
use crate::analysis::redact::printable;
use serde::Serialize;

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
    let mut issues = Vec::new();
    for (finding, fingerprint) in report.findings.iter().zip(report.fingerprints(repository)) {
        let at = first_in_a_file(finding);
        let path = at.map_or(".".to_owned(), |at| repository.path(at));
        issues.push(Issue {
            check_name: finding.code.name(),
            description: printable(&finding.summary),
            fingerprint,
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
