//! The JSON report. Its fields are part of the interface: they may be added to, and never changed.

use super::{Report, json_text};
use crate::analysis::redact::{Finding, Location, RenderedFix};
use crate::base::source::Position;
use crate::base::world::machine::fetched_name;
use crate::base::world::paths;
use crate::lang::diagnostic::Safety;
use crate::project::repository::{BlockCoverage, Task, Unchecked};
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
struct Document<'a, More> {
    format_version: &'static str,
    valid: bool,
    error_count: usize,
    warning_count: usize,
    diagnostics: Vec<Entry<'a>>,
    /// Only `check` has this.
    #[serde(flatten)]
    coverage: Option<&'a Coverage>,
    /// The fields that `impact` adds.
    #[serde(flatten)]
    more: More,
}

/// What `check` looked at, and what it did not.
#[derive(Serialize)]
pub struct Coverage {
    pub checked: Vec<CheckedRun>,
    pub unchecked: Vec<Unchecked>,
    /// `--list` evaluates nothing, and so has none.
    #[serde(rename = "coverage", skip_serializing_if = "Option::is_none")]
    pub blocks: Option<Blocks>,
}

/// The resource and data blocks. Those that are neither evaluated nor skipped are switched off in every run.
#[derive(Serialize)]
pub struct Blocks {
    pub blocks: usize,
    pub evaluated: usize,
    pub skipped: Vec<SkippedBlock>,
}

#[derive(Serialize)]
pub struct SkippedBlock {
    range: Range,
    reason: String,
}

#[derive(Serialize)]
pub struct CheckedRun {
    pub module: String,
    pub inputs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    #[serde(skip)]
    pub reason: String,
}

impl Coverage {
    pub fn new(tasks: &[Task], unchecked: impl IntoIterator<Item = Unchecked>) -> Coverage {
        let run = |task: &Task| {
            let module = paths::display(task.module.as_ref()?);
            Some(CheckedRun {
                module: fetched_name(&module).unwrap_or(module),
                inputs: task
                    .inputs
                    .iter()
                    .map(|path| paths::display(path))
                    .collect(),
                run: task.test_run.clone(),
                workspace: task.workspace().map(str::to_owned),
                reason: task.run.as_ref()?.reason.clone(),
            })
        };
        Coverage {
            checked: tasks.iter().filter_map(run).collect(),
            unchecked: unchecked.into_iter().collect(),
            blocks: None,
        }
    }

    pub fn with_blocks(self, coverage: &BlockCoverage) -> Coverage {
        let skipped = coverage
            .skipped()
            .into_iter()
            .map(|(header, reason)| SkippedBlock {
                range: Range::of(&header),
                reason: reason.to_owned(),
            });
        let blocks = Blocks {
            blocks: coverage.blocks(),
            evaluated: coverage.evaluated(),
            skipped: skipped.collect(),
        };
        Coverage {
            blocks: Some(blocks),
            ..self
        }
    }

    pub fn json_report(&self, report: &Report) -> String {
        self.json_report_with(report, ())
    }

    pub fn json_report_with(&self, report: &Report, more: impl Serialize) -> String {
        document(report, Some(self), more)
    }
}

#[derive(Serialize)]
struct Entry<'a> {
    severity: &'static str,
    code: &'static str,
    summary: &'a str,
    detail: String,
    help: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Range>,
    related: Vec<Related<'a>>,
    fixes: Vec<Fix<'a>>,
}

#[derive(Serialize)]
struct Fix<'a> {
    title: &'a str,
    safe: bool,
    edits: Vec<Edit<'a>>,
}

#[derive(Serialize)]
struct Edit<'a> {
    range: Range,
    text: &'a str,
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    range: Range,
}

#[derive(Serialize)]
pub struct Range {
    filename: String,
    start: Point,
    end: Point,
}

#[derive(Serialize)]
struct Point {
    line: usize,
    column: usize,
    byte: usize,
}

impl Range {
    pub fn of(at: &Location) -> Range {
        let point = |Position { line, column, byte }| Point { line, column, byte };
        Range {
            filename: at.name.clone(),
            start: point(at.start),
            end: point(at.end),
        }
    }
}

fn entry(finding: &Finding) -> Entry<'_> {
    let related = finding.related.iter().map(|step| Related {
        message: &step.message,
        range: Range::of(&step.location),
    });
    Entry {
        severity: finding.severity.name(),
        code: finding.code.name(),
        summary: &finding.summary,
        detail: finding.notes.join("\n"),
        help: finding.helps.join("\n"),
        range: finding.location().map(Range::of),
        related: related.collect(),
        fixes: finding.fixes.iter().filter_map(fix).collect(),
    }
}

/// A placeholder is for a person to fill in, so no program is offered one.
fn fix(rendered: &RenderedFix) -> Option<Fix<'_>> {
    if rendered.safety == Safety::Placeholder {
        return None;
    }
    let edits = rendered.edits.iter().map(|(at, text)| Edit {
        range: Range::of(at),
        text,
    });
    Some(Fix {
        title: &rendered.title,
        safe: rendered.safety == Safety::Safe,
        edits: edits.collect(),
    })
}

pub fn render(report: &Report) -> String {
    document(report, None, ())
}

fn document(report: &Report, coverage: Option<&Coverage>, more: impl Serialize) -> String {
    let document = Document {
        format_version: "1.0",
        valid: report.errors() == 0,
        error_count: report.errors(),
        warning_count: report.warnings(),
        diagnostics: report.findings.iter().map(entry).collect(),
        coverage,
        more,
    };
    json_text(&document, true)
}

/// What a program that reads `plan -json` expects of a refused run. With `strict`, warnings are what refused it.
pub fn engine_lines(report: &Report, engine: &str, strict: bool) -> String {
    let line = |level: &str, message: String, kind: &str| {
        let timestamp = format!("{:.6}", jiff::Timestamp::now());
        json!({ "@level": level, "@message": message, "@module": format!("{engine}.ui"), "@timestamp": timestamp, "type": kind })
    };
    let mut version = line(
        "info",
        format!("tfguard {}", env!("CARGO_PKG_VERSION")),
        "version",
    );
    version["ui"] = json!("1.2");
    let diagnostics = report.findings.iter().map(|diagnostic| {
        let (level, title, severity) = if diagnostic.is_error() || strict {
            ("error", "Error", "error")
        } else {
            ("warn", "Warning", "warning")
        };
        let mut message = line(
            level,
            format!("{title}: {}", diagnostic.summary),
            "diagnostic",
        );
        message["diagnostic"] = json!(Entry {
            severity,
            ..entry(diagnostic)
        });
        message
    });
    [version]
        .into_iter()
        .chain(diagnostics)
        .map(|message| json_text(&message, false))
        .collect()
}
