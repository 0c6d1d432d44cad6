//! The text that `impact` prints for people.

use super::ImpactReport;
use super::outline::{self, RunGroup};
use crate::base::words;
use crate::frontend::cli::output;
use crate::frontend::report;

const MAX_NAMES: usize = 8;

pub(super) fn render(all: &ImpactReport) -> String {
    let groups = outline::groups(&all.impact.runs);
    let changed = groups.iter().filter(|group| !group.lines.is_empty());
    let mut text: String = changed.map(section).collect();
    let unchanged = groups.iter().find(|group| group.lines.is_empty());
    if let Some(group) = unchanged.filter(|_| !text.is_empty()) {
        text += &format!(
            "no changes in {}\n\n",
            words::count(group.runs.len(), "other run")
        );
    }
    text += &report::for_people(&all.report);
    text += &output::remark(&outline::conclusion(all));
    text + &output::remark(&all.assumption(|revision| format!("`{revision}`")))
}

fn section(group: &RunGroup<'_>) -> String {
    // A name can be anyone's text, so no line starts with one.
    let names = group.runs.iter().take(MAX_NAMES);
    let mut names: Vec<String> = names
        .map(|run| format!("in {}", outline::run_name(run)))
        .collect();
    if group.runs.len() > MAX_NAMES {
        names.push(format!(
            "in {}",
            words::count(group.runs.len() - MAX_NAMES, "more run")
        ));
    }

    let mut text = format!("\x1b[1m{}: {}\x1b[0m\n", names.join(",\n"), group.tally());
    for line in &group.lines {
        text += &match line.chars().next() {
            Some('-') => format!("  \x1b[31m{line}\x1b[0m\n"),
            Some('+') => format!("  \x1b[32m{line}\x1b[0m\n"),
            Some('~') => format!("  \x1b[33m{line}\x1b[0m\n"),
            _ => format!("  {line}\n"),
        };
    }
    text + "\n"
}
