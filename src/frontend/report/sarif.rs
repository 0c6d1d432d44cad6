//! SARIF 2.1.0, with each value's route as related locations, and with fixes.

use super::{Report, Repository, first_in_a_file, full_text, is_in_checkout, json_text};
use crate::analysis::redact::{self, Finding, RenderedFix};
use crate::base::source::Position;
use crate::base::words;
use crate::base::world::{EntryKind, World};
use crate::lang::diagnostic::{Code, Safety};
use serde::Serialize;
use std::cell::RefCell;
use std::path::Path;

#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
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
    full_description: Message,
    help: Message,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult {
    rule_id: &'static str,
    level: &'static str,
    message: Message,
    locations: Vec<Location>,
    related_locations: Vec<Location>,
    partial_fingerprints: Fingerprints,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fixes: Vec<Fix>,
}

/// GitHub tracks an alert by this one key. Its own value would be a weak hash of the source text, secrets included, so
/// this is the finding's fingerprint instead.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fingerprints {
    primary_location_line_hash: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fix {
    description: Message,
    artifact_changes: Vec<ArtifactChange>,
    properties: FixProperties,
}

#[derive(Serialize)]
struct FixProperties {
    safe: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactChange {
    artifact_location: ArtifactLocation,
    replacements: Vec<Replacement>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Replacement {
    deleted_region: Region,
    inserted_content: Content,
}

#[derive(Serialize)]
struct Content {
    text: String,
}

#[derive(Serialize)]
struct Message {
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<String>,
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

/// Turns a finding's places into SARIF's.
struct Places<'w> {
    world: &'w dyn World,
    repository: Repository,
    /// The files that have been read for their columns.
    texts: RefCell<foldhash::HashMap<String, Vec<u8>>>,
}

pub fn render(report: &Report, world: &dyn World) -> String {
    let places = Places {
        world,
        repository: Repository::find(world),
        texts: RefCell::default(),
    };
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
            .zip(report.fingerprints(&places.repository))
            .map(|(finding, fingerprint)| result(finding, fingerprint, &places))
            .collect(),
    };
    json_text(
        &Log {
            schema: "https://json.schemastore.org/sarif-2.1.0.json",
            version: "2.1.0",
            runs: [run],
        },
        true,
    )
}

fn rule(code: Code) -> Rule {
    // GitHub takes at most 1,024 characters.
    const MAX_DESCRIPTION: usize = 1000;
    let prose = code.page().split("\n```").next().unwrap_or_default();
    let words: Vec<&str> = prose.split_whitespace().collect();
    Rule {
        id: code.name(),
        short_description: message(code.summary()),
        full_description: message(&words::shorten(&words.join(" "), MAX_DESCRIPTION)),
        help: Message {
            markdown: Some(double_braces(code.page())),
            ..message(code.page())
        },
    }
}

fn result(finding: &Finding, fingerprint: String, places: &Places<'_>) -> SarifResult {
    let route = finding
        .related
        .iter()
        .filter(|step| is_in_checkout(&step.location))
        .enumerate();
    let route = route.map(|(id, step)| Location {
        id: Some(id),
        message: Some(message(&step.message)),
        ..places.location(&step.location)
    });
    let at = first_in_a_file(finding).cloned();
    let at = at.or_else(|| places.stand_in(finding));
    // A placeholder is for a person to fill in.
    let fixes = finding
        .fixes
        .iter()
        .filter(|rendered| rendered.safety != Safety::Placeholder);
    SarifResult {
        rule_id: finding.code.name(),
        level: finding.severity.name(),
        message: message(&full_text(finding)),
        locations: at.iter().map(|at| places.location(at)).collect(),
        related_locations: route.collect(),
        partial_fingerprints: Fingerprints {
            primary_location_line_hash: fingerprint,
        },
        fixes: fixes.map(|rendered| fix(rendered, places)).collect(),
    }
}

fn fix(rendered: &RenderedFix, places: &Places<'_>) -> Fix {
    let change = |edits: &[(redact::Location, String)]| {
        let replacement = |(at, text): &(redact::Location, String)| Replacement {
            deleted_region: places.region(at),
            inserted_content: Content { text: text.clone() },
        };
        ArtifactChange {
            artifact_location: places.artifact(&edits[0].0),
            replacements: edits.iter().map(replacement).collect(),
        }
    };
    let by_file = rendered.edits.chunk_by(|(a, _), (b, _)| a.name == b.name);
    Fix {
        description: message(&rendered.title),
        artifact_changes: by_file.map(change).collect(),
        properties: FixProperties {
            safe: rendered.safety == Safety::Safe,
        },
    }
}

impl Places<'_> {
    /// GitHub refuses a whole upload for one result with no location. So a finding about a flag, the environment
    /// or an absent file is put at the start of a file of its module or, if it has none, of any file at hand.
    fn stand_in(&self, finding: &Finding) -> Option<redact::Location> {
        let start = Position {
            line: 1,
            column: 1,
            byte: 0,
        };
        Some(redact::Location {
            name: finding
                .module_file
                .clone()
                .filter(|name| self.world.is_file(Path::new(name)))
                .or_else(|| self.any_file(Path::new("")))?,
            is_on_disk: true,
            fetched_path: None,
            is_installed: false,
            start,
            end: start,
        })
    }

    fn any_file(&self, folder: &Path) -> Option<String> {
        let mut entries = self.world.list(folder).ok()?;
        entries.retain(|entry| !entry.name.as_encoded_bytes().starts_with(b"."));
        entries.sort_by_key(|entry| entry.kind != EntryKind::File);
        entries.iter().find_map(|entry| match entry.kind {
            EntryKind::File => Some(self.world.name_of(&folder.join(&entry.name))),
            EntryKind::Folder => self.any_file(&folder.join(&entry.name)),
            EntryKind::Link | EntryKind::Stream => None,
        })
    }

    fn location(&self, at: &redact::Location) -> Location {
        let physical_location = PhysicalLocation {
            artifact_location: self.artifact(at),
            region: self.region(at),
        };
        Location {
            id: None,
            physical_location,
            message: None,
        }
    }

    fn artifact(&self, at: &redact::Location) -> ArtifactLocation {
        let escaped = |byte: u8| match byte {
            _ if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) => {
                char::from(byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        };
        ArtifactLocation {
            uri: self.repository.path(at).bytes().map(escaped).collect(),
            uri_base_id: "%SRCROOT%",
        }
    }

    fn region(&self, at: &redact::Location) -> Region {
        Region {
            start_line: at.start.line,
            start_column: self.column(&at.name, at.start).unwrap_or(at.start.column),
            end_line: at.end.line,
            end_column: self.column(&at.name, at.end).unwrap_or(at.end.column),
        }
    }

    /// SARIF counts code points, of which one character to a reader may have several. A fix must not be off by one.
    fn column(&self, name: &str, position: Position) -> Option<usize> {
        let mut texts = self.texts.borrow_mut();
        let read = || self.world.read(Path::new(name)).unwrap_or_default();
        let before = texts
            .entry(name.to_owned())
            .or_insert_with(read)
            .get(..position.byte)?;
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        let line = std::str::from_utf8(&before[line_start..]).ok()?;
        Some(line.trim_start_matches('\u{feff}').chars().count() + 1)
    }
}

/// In SARIF's plain text, brackets can form a link.
fn message(text: &str) -> Message {
    Message {
        text: double_braces(&text.replace("](", "\\](")),
        markdown: None,
    }
}

/// In any of SARIF's messages, `{0}` is a placeholder, and `{{` stands for a brace.
fn double_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
