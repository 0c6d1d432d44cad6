//! The JSON report. Its fields are part of the interface: they may be added to, and never changed.

use super::{Report, json_text};
use crate::disclosure::{Finding, Location};
use crate::source::Position;
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    valid: bool,
    error_count: usize,
    warning_count: usize,
    diagnostics: Vec<Entry<'a>>,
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
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    range: Range,
}

#[derive(Serialize)]
struct Range {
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
    fn of(at: &Location) -> Range {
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
    }
}

pub fn render(report: &Report) -> String {
    let document = Document {
        format_version: "1.0",
        valid: report.errors() == 0,
        error_count: report.errors(),
        warning_count: report.warnings(),
        diagnostics: report.findings.iter().map(entry).collect(),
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
