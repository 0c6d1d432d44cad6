//! GitHub Actions: an annotation for each finding, then the text for people.

use super::{Report, Repository, first_in_a_file, full_text, human};
use crate::analysis::redact::{Finding, Location, printable};

/// How many errors, and how many warnings, GitHub keeps of a step's annotations.
const MAX_ANNOTATIONS: usize = 10;

pub fn render(report: &Report, repository: &Repository) -> String {
    let mut annotations: String = report
        .findings
        .iter()
        .map(|finding| annotation(finding, repository))
        .collect();
    if report.errors().max(report.warnings()) > MAX_ANNOTATIONS {
        annotations += &format!(
            "::notice title=tfguard::GitHub annotates only {MAX_ANNOTATIONS} findings of a kind. The job summary lists {}.\n",
            report.tally()
        );
    }
    // The runner takes a line for a command if `::` starts it, after any spaces, or if `##[` is anywhere in it.
    let text: String = human::render(report)
        .split_inclusive('\n')
        .map(without_leading_colons)
        .collect();
    (annotations + &text).replace("##[", "## [")
}

/// The arrow before a further place is `:::`, and no other line has colons before its first word.
fn without_leading_colons(line: &str) -> String {
    let is_arrow = anstream::adapter::strip_str(line)
        .to_string()
        .trim_start()
        .starts_with(":::");
    if is_arrow {
        line.replacen(":::", "-->", 1)
    } else {
        line.to_owned()
    }
}

fn annotation(finding: &Finding, repository: &Repository) -> String {
    let place = first_in_a_file(finding)
        .map(|at| properties(at, repository))
        .unwrap_or_default();
    let message = escape_message(&full_text(finding));
    format!(
        "::{} {place}title=tfguard {}::{message}\n",
        finding.severity.name(),
        finding.code
    )
}

fn properties(at: &Location, repository: &Repository) -> String {
    let file = escape_property(&repository.path(at));
    let lines = format!(
        "file={file},line={},endLine={},",
        at.start.line, at.end.line
    );
    // GitHub refuses columns on a range of several lines.
    if at.start.line == at.end.line {
        format!(
            "{lines}col={},endColumn={},",
            at.start.column, at.end.column
        )
    } else {
        lines
    }
}

fn escape_message(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_message(&printable(text))
        .replace(':', "%3A")
        .replace(',', "%2C")
}
