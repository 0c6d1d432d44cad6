//! The JSON report. Its fields are part of the interface: they may be added to, and never changed.

use super::{Report, json_text};
use crate::diagnostic::Diagnostic;
use crate::source::{Position, Span};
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

fn range(report: &Report<'_>, span: Span) -> Option<Range> {
    let point = |Position { line, column, byte }| Point { line, column, byte };
    report.locate(span).map(|at| Range {
        filename: at.name,
        start: point(at.start),
        end: point(at.end),
    })
}

fn entry<'a>(report: &Report<'_>, diagnostic: &'a Diagnostic) -> Entry<'a> {
    let related = diagnostic.related.iter().filter_map(|label| {
        Some(Related {
            message: &label.message,
            range: range(report, label.span)?,
        })
    });
    Entry {
        severity: diagnostic.severity.name(),
        code: diagnostic.code.name(),
        summary: &diagnostic.summary,
        detail: diagnostic.notes.join("\n"),
        help: diagnostic.helps.join("\n"),
        range: range(report, diagnostic.span()),
        related: related.collect(),
    }
}

pub fn render(report: &Report<'_>) -> String {
    let document = Document {
        format_version: "1.0",
        valid: report.errors() == 0,
        error_count: report.errors(),
        warning_count: report.warnings(),
        diagnostics: report
            .diagnostics
            .iter()
            .map(|diagnostic| entry(report, diagnostic))
            .collect(),
    };
    json_text(&document, true)
}

/// What a program that reads `plan -json` expects of a refused run. With `strict`, warnings are what refused it.
pub fn engine_lines(report: &Report<'_>, engine: &str, strict: bool) -> String {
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
    let diagnostics = report.diagnostics.iter().map(|diagnostic| {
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
            ..entry(report, diagnostic)
        });
        message
    });
    [version]
        .into_iter()
        .chain(diagnostics)
        .map(|message| json_text(&message, false))
        .collect()
}
