//! Findings in each output format. A finding is already text, with its secrets gone, and a format gets nothing else.

mod github;
mod gitlab;
mod human;
mod job_summary;
mod json;
mod sarif;

pub use human::place;
pub use json::{Coverage, Range, engine_lines};

use crate::analysis::redact::{Finding, Location, is_unprintable, printable};
use crate::base::words;
use crate::base::world::{World, machine, paths};
use crate::lang::diagnostic::Code;
use std::path::{Path, PathBuf};
use uuid::Uuid;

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

pub struct Report {
    pub findings: Vec<Finding>,
}

impl Report {
    /// Sorts the findings by place, and keeps one of each that several runs found.
    pub fn new(mut findings: Vec<Finding>) -> Self {
        let place = |finding: &Finding| {
            finding
                .location()
                .map(|at| (at.name.clone(), at.start.byte))
        };
        findings
            .sort_by_cached_key(|finding| (finding.severity, place(finding), finding.code.name()));
        let mut seen = foldhash::HashSet::default();
        findings.retain(|finding| {
            // One value can break several rules, or lack several keys.
            let may_recur = [
                Code::VALIDATION_FAILED,
                Code::CONDITION_FAILED,
                Code::MISSING_KEY,
                Code::NULL_VALUE,
            ];
            let needs_words = may_recur.contains(&finding.code) || finding.primary.is_none();
            seen.insert((
                place(finding),
                finding.code,
                finding.topic.clone(),
                needs_words.then(|| finding.summary.clone()),
            ))
        });
        Report { findings }
    }

    pub fn errors(&self) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.is_error())
            .count()
    }

    pub fn warnings(&self) -> usize {
        self.findings.len() - self.errors()
    }

    /// Whether there is an error or, if `strict`, a warning. tfguard's own failure never counts.
    pub fn fails(&self, strict: bool) -> bool {
        let counts = |finding: &Finding| {
            finding.code != Code::INTERNAL_ERROR && (strict || finding.is_error())
        };
        self.findings.iter().any(counts)
    }

    /// Such as "1 error and 2 warnings".
    pub fn tally(&self) -> String {
        let errors = words::count(self.errors(), "error");
        let warnings = words::count(self.warnings(), "warning");
        match (self.errors(), self.warnings()) {
            (0, 0) => "no problems".to_owned(),
            (_, 0) => errors,
            (0, _) => warnings,
            _ => format!("{errors} and {warnings}"),
        }
    }

    /// The text has colour codes, which the stream that it is written to removes where they are not wanted.
    pub fn render(&self, format: Format, world: &dyn World) -> String {
        match format {
            Format::Human => for_people(self),
            Format::Short => self.short(&Repository::find(world)),
            Format::Json => json::render(self),
            Format::Github => github::render(self, &Repository::find(world)),
            Format::Gitlab => gitlab::render(self, &Repository::find(world)),
            Format::Sarif => sarif::render(self, world),
        }
    }

    /// In GitHub Actions, adds the findings to the step's summary. The log has them too, so a failure to write is ignored.
    pub fn add_to_job_summary(&self, format: Format, world: &dyn World) {
        let file = world.setting("GITHUB_STEP_SUMMARY");
        if let Some(file) = file.filter(|_| format == Format::Github && !self.findings.is_empty()) {
            let _ = machine::append(Path::new(&file), |used| {
                let room = job_summary::MAX_SIZE.saturating_sub(used);
                job_summary::render(self, &Repository::find(world), room)
            });
        }
    }

    /// A name for each finding that stays the same from one run to the next. It leaves out the line, so that it also
    /// outlasts a change to the text above the finding.
    fn fingerprints(&self, repository: &Repository) -> Vec<String> {
        let mut occurrences = foldhash::HashMap::<String, usize>::default();
        let fingerprint = |finding: &Finding| {
            let path = first_in_a_file(finding).map_or(".".to_owned(), |at| repository.path(at));
            let identity = format!("{path}\n{}\n{}", finding.code, finding.summary);
            let earlier = occurrences
                .entry(identity.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            let name = format!("{identity}\n{earlier}");
            Uuid::new_v5(&Uuid::nil(), name.as_bytes())
                .simple()
                .to_string()
        };
        self.findings.iter().map(fingerprint).collect()
    }

    fn short(&self, repository: &Repository) -> String {
        let line = |finding: &Finding| {
            let place = finding.location().map(|at| {
                format!(
                    "{}:{}:{}: ",
                    repository.path(at),
                    at.start.line,
                    at.start.column
                )
            });
            let severity = finding.severity.name();
            printable(&format!(
                "{}{severity}[{}]: {}",
                place.unwrap_or_default(),
                finding.code,
                finding.summary
            )) + "\n"
        };
        self.findings.iter().map(line).collect()
    }
}

pub fn for_people(report: &Report) -> String {
    human::render(report)
}

/// Whether a place is in a file that a CI service can show. A fetched file has a name such as `acme/vpc/aws 1.2.0: main.tf`.
fn is_in_checkout(location: &Location) -> bool {
    location.is_on_disk && !(location.is_installed && location.name.contains(": "))
}

/// The first of a finding's places that is in the checkout, for formats that can point at nothing else.
fn first_in_a_file(finding: &Finding) -> Option<&Location> {
    finding
        .steps()
        .map(|step| &step.location)
        .find(|location| is_in_checkout(location))
}

/// The summary, notes and help as plain lines.
fn full_text(finding: &Finding) -> String {
    let mut lines = vec![finding.summary.clone()];
    lines.extend(finding.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(finding.helps.iter().map(|help| format!("help: {help}")));
    lines
        .iter()
        .map(|line| printable(line))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Turns names from the working folder into names from the top of the repository.
struct Repository {
    /// The working folder, from the top.
    start: PathBuf,
}

impl Repository {
    /// The top is the nearest folder that has a `.git`, or that the CI service names as its checkout. A checkout that was
    /// downloaded as an archive has no `.git`.
    fn find(world: &dyn World) -> Repository {
        let here = world.working_folder();
        let named = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"].into_iter();
        let named = named.filter_map(|name| world.real_path(Path::new(&world.setting(name)?)));
        let tops: Vec<PathBuf> = named
            .chain(world.repository_root().map(|it| world.absolute(&it)))
            .collect();
        let is_top = |folder: &&Path| {
            tops.iter()
                .any(|top| top == folder || Some(top) == world.real_path(folder).as_ref())
        };
        Repository {
            start: paths::relative(here, here.ancestors().find(is_top).unwrap_or(here)),
        }
    }

    fn path(&self, location: &Location) -> String {
        if is_in_checkout(location) {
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
    let text = text.unwrap_or_default() + "\n";
    if text.bytes().all(|byte| byte < 0x7f) {
        return text;
    }
    let escaped = |c: char| {
        if c != '\n' && is_unprintable(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    text.chars().map(escaped).collect()
}
