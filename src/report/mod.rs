//! Diagnostics in each output format. Source text reaches a report only through `snippet`, which masks secrets.

mod github;
mod gitlab;
mod human;
mod json;
mod sarif;
mod snippet;

pub use json::engine_lines;
pub use snippet::printable;

use crate::diagnostic::{Code, Diagnostic, words};
use crate::source::{Position, Sources, Span, paths};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Source lines and explanations, for people
    Human,
    /// One line for each finding
    Short,
    /// The shape of `tofu validate -json`
    Json,
    /// GitHub Actions annotations, and the text for people
    Github,
    /// A GitLab Code Quality report
    Gitlab,
    /// SARIF 2.1.0
    Sarif,
}

impl Format {
    /// Whether the output is one document, to which nothing may be added.
    pub fn is_document(self) -> bool {
        matches!(self, Format::Json | Format::Gitlab | Format::Sarif)
    }
}

pub struct Report<'a> {
    pub diagnostics: Vec<Diagnostic>,
    sources: &'a Sources,
}

struct Location {
    name: String,
    is_on_disk: bool,
    start: Position,
    end: Position,
}

impl<'a> Report<'a> {
    /// Sorts the diagnostics by place, and keeps one of each that several runs found.
    pub fn new(diagnostics: Vec<Diagnostic>, sources: &'a Sources) -> Self {
        let keyed = diagnostics.into_iter().map(|diagnostic| {
            let place = sources
                .file(diagnostic.span())
                .map(|file| (file.name.clone(), file.range(diagnostic.span()).start));
            // One value can break several rules, or lack several keys.
            let may_recur = matches!(
                diagnostic.code,
                Code::ValidationFailed | Code::ConditionFailed | Code::MissingKey | Code::NullValue
            );
            let text = (may_recur || place.is_none()).then(|| diagnostic.summary.clone());
            ((place, diagnostic.code), text, diagnostic)
        });
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_by(|a, b| (a.2.severity, &a.0).cmp(&(b.2.severity, &b.0)));
        let mut seen = foldhash::HashSet::default();
        let distinct = keyed
            .into_iter()
            .filter_map(|(key, text, diagnostic)| seen.insert((key, text)).then_some(diagnostic));
        Report {
            diagnostics: distinct.collect(),
            sources,
        }
    }

    pub fn errors(&self) -> usize {
        self.diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.is_error())
            .count()
    }

    pub fn warnings(&self) -> usize {
        self.diagnostics.len() - self.errors()
    }

    /// Whether there is an error or, if `strict`, a warning. tfguard's own failure never counts.
    pub fn fails(&self, strict: bool) -> bool {
        self.diagnostics.iter().any(|diagnostic| {
            diagnostic.code != Code::InternalError && (strict || diagnostic.is_error())
        })
    }

    /// Such as "1 error and 2 warnings".
    pub fn tally(&self) -> String {
        match (self.errors(), self.warnings()) {
            (0, 0) => "no problems".to_owned(),
            (errors, 0) => words::count(errors, "error"),
            (0, warnings) => words::count(warnings, "warning"),
            (errors, warnings) => {
                format!(
                    "{} and {}",
                    words::count(errors, "error"),
                    words::count(warnings, "warning")
                )
            }
        }
    }

    /// The text has colour codes, which the stream that it is written to removes where they are not wanted.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Human => human::render(self, ":::"),
            Format::Short => self.short(),
            Format::Json => json::render(self),
            Format::Github => github::render(self),
            Format::Gitlab => gitlab::render(self),
            Format::Sarif => sarif::render(self),
        }
    }

    fn short(&self) -> String {
        let repository = Repository::find();
        let line = |diagnostic: &Diagnostic| {
            let place = self.locate(diagnostic.span()).map(|at| {
                format!(
                    "{}:{}:{}: ",
                    repository.path(&at),
                    at.start.line,
                    at.start.column
                )
            });
            let (severity, code) = (diagnostic.severity.name(), diagnostic.code);
            printable(&format!(
                "{}{severity}[{code}]: {}",
                place.unwrap_or_default(),
                diagnostic.summary
            )) + "\n"
        };
        self.diagnostics.iter().map(line).collect()
    }

    fn locate(&self, span: Span) -> Option<Location> {
        let file = self.sources.file(span)?;
        let range = file.range(span);
        Some(Location {
            name: file.name.clone(),
            is_on_disk: file.is_on_disk(),
            start: file.position(range.start),
            end: file.position(range.end),
        })
    }

    /// The first of a diagnostic's places that is in a file, for formats that can point at nothing else.
    fn locate_in_file(&self, diagnostic: &Diagnostic) -> Option<Location> {
        diagnostic
            .labels()
            .filter_map(|label| self.locate(label.span))
            .find(|location| location.is_on_disk)
    }
}

/// The summary, notes and help as plain lines.
fn full_text(diagnostic: &Diagnostic) -> String {
    let notes = diagnostic.notes.iter().map(|note| format!("note: {note}"));
    let helps = diagnostic.helps.iter().map(|help| format!("help: {help}"));
    [diagnostic.summary.clone()]
        .into_iter()
        .chain(notes)
        .chain(helps)
        .map(|line| printable(&line))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Turns names from the starting folder into names from the top of the repository.
struct Repository {
    start: PathBuf,
}

impl Repository {
    fn find() -> Repository {
        let start = std::env::current_dir().unwrap_or_default();
        Repository {
            start: paths::relative(
                &start,
                &start.join(paths::repository_root().unwrap_or_default()),
            ),
        }
    }

    fn path(&self, location: &Location) -> String {
        if location.is_on_disk {
            paths::display(&self.start.join(Path::new(&location.name)))
        } else {
            location.name.clone()
        }
    }
}

/// JSON in which no control character of any kind stands raw.
pub fn json_text(value: &impl serde::Serialize, pretty: bool) -> String {
    let text = if pretty {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_string(value)
    };
    let escaped = |c: char| {
        if c != '\n' && snippet::is_unprintable(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    let text = text.unwrap_or_default() + "\n";
    if text.bytes().all(|byte| byte < 0x7f) {
        text
    } else {
        text.chars().map(escaped).collect()
    }
}
