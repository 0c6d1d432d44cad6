//! The format for people, after rustc's.

use super::Report;
use super::snippet::{Snippet, printable};
use crate::diagnostic::{Code, Diagnostic, Label, words};
use owo_colors::{OwoColorize, Style};
use std::fmt::Write;

/// A route with more steps than this shows its middle as one line each, and at most twice as many of those.
const FULL_STEPS: usize = 4;
const GUTTER: Style = Style::new().bright_blue().bold();

/// `arrow` introduces each place after the first.
pub fn render(report: &Report<'_>, arrow: &str) -> String {
    let (missing, others): (Vec<&Diagnostic>, Vec<&Diagnostic>) = report
        .diagnostics
        .iter()
        .partition(|found| found.code == Code::MissingValue);
    let all = as_one(&missing);
    all.iter()
        .chain(others)
        .map(|diagnostic| Writer::new(report, diagnostic, arrow).finish())
        .collect()
}

/// Missing values mostly have one cause, so they are told once.
fn as_one(missing: &[&Diagnostic]) -> Option<Diagnostic> {
    let (first, rest) = missing.split_first()?;
    let mut all = Diagnostic::clone(first);
    if !rest.is_empty() {
        let names = missing
            .iter()
            .filter_map(|each| each.summary.split('`').nth(1));
        all.summary = format!("{} are required, and nothing sets them", words::list(names));
        all.related
            .extend(rest.iter().filter_map(|each| each.primary.clone()));
        let mut seen = foldhash::HashSet::default();
        all.helps = missing
            .iter()
            .flat_map(|each| &each.helps)
            .filter(|help| seen.insert(*help))
            .cloned()
            .collect();
    }
    Some(all)
}

struct Writer<'a> {
    report: &'a Report<'a>,
    diagnostic: &'a Diagnostic,
    arrow: &'a str,
    labels: Vec<&'a Label>,
    accent: Style,
    /// As wide as the widest line number.
    margin: String,
    out: String,
}

impl<'a> Writer<'a> {
    fn new(report: &'a Report<'a>, diagnostic: &'a Diagnostic, arrow: &'a str) -> Self {
        let labels: Vec<&Label> = diagnostic
            .labels()
            .filter(|label| !label.is_minor)
            .collect();
        let lines = labels
            .iter()
            .filter_map(|label| report.locate(label.span))
            .map(|at| at.start.line);
        let margin = " ".repeat(lines.max().unwrap_or(0).to_string().len());
        let accent = if diagnostic.is_error() {
            Style::new().bright_red()
        } else {
            Style::new().yellow()
        }
        .bold();
        Writer {
            report,
            diagnostic,
            arrow,
            labels,
            accent,
            margin,
            out: String::new(),
        }
    }

    fn gutter(&mut self, text: &str) {
        let _ = writeln!(self.out, "{} {}{text}", self.margin, "|".style(GUTTER));
    }

    fn finish(mut self) -> String {
        let Diagnostic {
            severity,
            code,
            summary,
            notes,
            helps,
            ..
        } = self.diagnostic;
        let title = format!("{}[{code}]", severity.name());
        let _ = writeln!(
            self.out,
            "{}{}",
            title.style(self.accent),
            format!(": {}", printable(summary)).bold()
        );
        self.route();
        for (kind, text) in notes
            .iter()
            .map(|note| ("note", note))
            .chain(helps.iter().map(|help| ("help", help)))
        {
            let _ = writeln!(
                self.out,
                "{} {} {}: {}",
                self.margin,
                "=".style(GUTTER),
                kind.bold(),
                printable(text)
            );
        }
        self.out + "\n"
    }

    fn route(&mut self) {
        let (labels, mut is_done) = (self.labels.clone(), vec![false; self.labels.len()]);
        let middle = if labels.len() > FULL_STEPS + 1 {
            2..labels.len() - 1
        } else {
            0..0
        };
        let elided = middle.start + FULL_STEPS..middle.end.saturating_sub(FULL_STEPS);
        for (index, label) in labels.iter().enumerate() {
            if is_done[index] {
                continue;
            }
            if index == elided.start && elided.len() > 1 {
                let _ = writeln!(
                    self.out,
                    "{}{} {} more",
                    self.margin,
                    "...".style(GUTTER),
                    elided.len()
                );
            }
            if elided.contains(&index) && elided.len() > 1 {
                continue;
            }
            let Some((file, at)) = self
                .report
                .sources
                .file(label.span)
                .zip(self.report.locate(label.span))
            else {
                continue;
            };
            let arrow = if index == 0 { "-->" } else { self.arrow };
            let place = if at.is_on_disk {
                format!("{}:{}:{}", at.name, at.start.line, at.start.column)
            } else {
                at.name
            };
            let _ = write!(
                self.out,
                "{}{} {}",
                self.margin,
                arrow.style(GUTTER),
                printable(&place)
            );
            if middle.contains(&index) {
                let _ = writeln!(self.out, "  {}", printable(&label.message).style(GUTTER));
                continue;
            }
            let snippet = Snippet::around(&file, label.span);
            let number = format!("{:>1$} |", at.start.line, self.margin.len());
            self.out.push('\n');
            self.gutter("");
            let _ = writeln!(self.out, "{} {}", number.style(GUTTER), snippet.text());
            for (other, label) in labels
                .iter()
                .enumerate()
                .skip(index)
                .filter(|(other, label)| *other == index || snippet.shows(label.span))
            {
                is_done[other] = true;
                self.underline(
                    &snippet,
                    label,
                    other == 0 && self.diagnostic.primary.is_some(),
                );
            }
            let Diagnostic { notes, helps, .. } = self.diagnostic;
            if is_done[index..].contains(&false) || !notes.is_empty() || !helps.is_empty() {
                self.gutter("");
            }
        }
    }

    fn underline(&mut self, snippet: &Snippet<'_>, label: &Label, is_primary: bool) {
        let columns = snippet.columns(label.span);
        let (mark, style) = if is_primary {
            ("^", self.accent)
        } else {
            ("-", GUTTER)
        };
        let marked = format!(
            "{} {}",
            mark.repeat(columns.len()),
            printable(&label.message)
        );
        self.gutter(&format!(
            " {}{}",
            " ".repeat(columns.start),
            marked.trim_end().style(style)
        ));
    }
}
