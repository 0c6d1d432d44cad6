//! SARIF 2.1.0, with each value's route as related locations.

use super::{Report, Repository, first_in_a_file, full_text, json_text};
use crate::diagnostic::Code;
use crate::disclosure::{self, Finding};
use serde::Serialize;

#[derive(Serialize)]
struct Log {
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Tool,
    column_kind: &'static str,
    results: Vec<SarifResult>,
}

#[derive(Serialize)]
struct Tool {
    driver: Driver,
}

#[derive(Serialize)]
struct Driver {
    name: &'static str,
    version: &'static str,
    rules: Vec<Rule>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: &'static str,
    short_description: Message,
    help: Help,
}

#[derive(Serialize)]
struct Help {
    text: &'static str,
    markdown: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult {
    rule_id: &'static str,
    level: &'static str,
    message: Message,
    locations: Vec<Location>,
    related_locations: Vec<Location>,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<usize>,
    physical_location: PhysicalLocation,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Message>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactLocation {
    uri: String,
    uri_base_id: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: usize,
    start_column: usize,
    end_line: usize,
    end_column: usize,
}

pub fn render(report: &Report, repository: &Repository) -> String {
    let mut codes: Vec<Code> = report.findings.iter().map(|finding| finding.code).collect();
    codes.sort_by_key(|code| code.name());
    codes.dedup();
    let driver = Driver {
        name: "tfguard",
        version: env!("CARGO_PKG_VERSION"),
        rules: codes.into_iter().map(rule).collect(),
    };
    let run = Run {
        tool: Tool { driver },
        column_kind: "unicodeCodePoints",
        results: report
            .findings
            .iter()
            .map(|finding| result(finding, repository))
            .collect(),
    };
    json_text(
        &Log {
            version: "2.1.0",
            runs: [run],
        },
        true,
    )
}

fn rule(code: Code) -> Rule {
    Rule {
        id: code.name(),
        short_description: message(code.summary()),
        help: Help {
            text: code.page(),
            markdown: code.page(),
        },
    }
}

fn result(finding: &Finding, repository: &Repository) -> SarifResult {
    let route = finding
        .related
        .iter()
        .filter(|step| step.location.is_on_disk)
        .enumerate();
    let route = route.map(|(id, step)| Location {
        id: Some(id),
        message: Some(message(&step.message)),
        ..location(&step.location, repository)
    });
    SarifResult {
        rule_id: finding.code.name(),
        level: finding.severity.name(),
        message: message(&full_text(finding)),
        locations: first_in_a_file(finding)
            .map(|at| location(at, repository))
            .into_iter()
            .collect(),
        related_locations: route.collect(),
    }
}

fn location(at: &disclosure::Location, repository: &Repository) -> Location {
    let physical_location = PhysicalLocation {
        artifact_location: artifact(at, repository),
        region: region(at),
    };
    Location {
        id: None,
        physical_location,
        message: None,
    }
}

fn artifact(at: &disclosure::Location, repository: &Repository) -> ArtifactLocation {
    let escaped = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    ArtifactLocation {
        uri: repository.path(at).bytes().map(escaped).collect(),
        uri_base_id: "%SRCROOT%",
    }
}

fn region(at: &disclosure::Location) -> Region {
    Region {
        start_line: at.start.line,
        start_column: at.start.column,
        end_line: at.end.line,
        end_column: at.end.column,
    }
}

/// In SARIF's plain text, brackets can form a link.
fn message(text: &str) -> Message {
    Message {
        text: text.replace("](", "\\]("),
    }
}
