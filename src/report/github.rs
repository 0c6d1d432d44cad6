//! GitHub Actions: an annotation for each finding, then the text for people.

use super::{Report, Repository, full_text, human, printable};
use crate::diagnostic::Diagnostic;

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

pub fn render(report: &Report<'_>) -> String {
    let repository = Repository::find();
    let annotation = |diagnostic: &Diagnostic| {
        let place = report.locate_in_file(diagnostic).map(|at| {
            let columns = if at.start.line == at.end.line {
                format!("col={},endColumn={},", at.start.column, at.end.column)
            } else {
                String::new()
            };
            format!(
                "file={},line={},endLine={},{columns}",
                escape_property(&repository.path(&at)),
                at.start.line,
                at.end.line
            )
        });
        let (severity, message) = (
            diagnostic.severity.name(),
            escape_message(&full_text(diagnostic)),
        );
        format!(
            "::{severity} {}title=tfguard {}::{message}\n",
            place.unwrap_or_default(),
            diagnostic.code
        )
    };
    // A command starts with `::` at the start of a line, where users' text never is, or with `##[` anywhere in one.
    (report
        .diagnostics
        .iter()
        .map(annotation)
        .collect::<String>()
        + &human::render(report, "-->"))
        .replace("##[", "## [")
}
