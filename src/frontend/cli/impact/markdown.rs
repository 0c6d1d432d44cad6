//! `impact` as a comment on a pull request: a table of the runs, the findings, and folded details.
//!
//! Text from the repository stands only in code, where it can be no markup, link or mention.

use super::ImpactReport;
use super::outline::{self, ACTIONS, RunGroup};
use crate::analysis::redact::{Finding, printable};
use crate::base::words;
use crate::frontend::report::place;

/// GitHub refuses a comment of more than 65,536 characters. Together, these bytes leave room for the closing lines.
const TABLE_BYTES: usize = 12_000;
const FINDINGS_BYTES: usize = 12_000;
const DETAILS_BYTES: usize = 36_000;
/// So that one run cannot crowd out the others.
const GROUP_BYTES: usize = 12_000;
const MAX_LINE: usize = 300;

pub(super) fn render(all: &ImpactReport) -> String {
    let groups = outline::groups(&all.impact.runs);
    let changed: Vec<&RunGroup<'_>> = groups
        .iter()
        .filter(|group| !group.lines.is_empty())
        .collect();
    let mut text = format!(
        "### tfguard impact\n\n{}.\n\n",
        capitalised(&outline::conclusion(all))
    );
    if !changed.is_empty() {
        let heads: String = ACTIONS
            .map(|it| format!(" {} |", capitalised(outline::verb(it))))
            .concat();
        text += &format!(
            "| Run |{heads} Unsure |\n| --- |{}\n",
            " --: |".repeat(ACTIONS.len() + 1)
        );
        text += &within(TABLE_BYTES, changed.iter().map(|it| row(it)), |rest| {
            format!("| and {rest} more |\n")
        });
        text += "\n";
    }
    if !all.report.findings.is_empty() {
        let lines = all.report.findings.iter().flat_map(finding_lines);
        text += &code_block("text", FINDINGS_BYTES, lines);
    }
    text += &within(
        DETAILS_BYTES,
        changed.iter().map(|it| details(it)),
        |rest| format!("The details of {rest} more do not fit. `--format json` has them all.\n\n"),
    );
    text + &capitalised(&all.assumption(code)) + ". An update may be a replacement.\n"
}

fn capitalised(text: &str) -> String {
    text[..1].to_uppercase() + &text[1..]
}

/// As many of the pieces as fit, and then what `more` says of the number left.
fn within(
    bytes: usize,
    mut pieces: impl Iterator<Item = String>,
    more: impl Fn(usize) -> String,
) -> String {
    let mut text = String::new();
    while let Some(piece) = pieces.next() {
        if text.len() + piece.len() > bytes {
            return text + &more(1 + pieces.count());
        }
        text += &piece;
    }
    text
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max();
    "`".repeat(least.max(longest.unwrap_or(0) + 1))
}

fn code(text: &str) -> String {
    let text = words::shorten(&printable(text), MAX_LINE);
    let fence = fence(&text, 1);
    let space = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

fn code_block(language: &str, bytes: usize, lines: impl Iterator<Item = String>) -> String {
    let lines = lines.map(|line| words::shorten(&line, MAX_LINE) + "\n");
    let body = within(bytes, lines, |rest| {
        format!("and {}\n", words::count(rest, "more line"))
    });
    let fence = fence(&body, 3);
    format!("{fence}{language}\n{body}{fence}\n\n")
}

fn title(group: &RunGroup<'_>) -> String {
    let first = code(&outline::run_name(group.runs[0]));
    match group.runs.len() - 1 {
        0 => first,
        others => format!("{first} and {} like it", words::count(others, "run")),
    }
}

fn row(group: &RunGroup<'_>) -> String {
    let run = group.runs[0];
    let numbers = ACTIONS
        .map(|action| outline::count(run, action))
        .into_iter()
        .chain([run.unsure.len()]);
    let cells: String = numbers
        .map(|it| {
            if it > 0 {
                format!(" {it} |")
            } else {
                " |".to_owned()
            }
        })
        .collect();
    // Even in code a bar ends a cell, and renderers differ on how to escape one after a backslash.
    format!("| {} |{cells}\n", title(group).replace('|', "¦"))
}

fn details(group: &RunGroup<'_>) -> String {
    let names = group
        .runs
        .iter()
        .skip(1)
        .map(|run| format!("# also {}", outline::run_name(run)));
    // `diff` colours a changed line only if it starts with `!`.
    let lines = group.lines.iter().map(|line| {
        line.strip_prefix('~')
            .map_or(line.clone(), |rest| format!("!{rest}"))
    });
    format!(
        "<details><summary>\n\n{}: {}\n\n</summary>\n\n{}</details>\n\n",
        title(group),
        group.tally(),
        code_block("diff", GROUP_BYTES, lines.chain(names))
    )
}

fn finding_lines(finding: &Finding) -> Vec<String> {
    let mut lines = vec![format!(
        "{}[{}]: {}",
        finding.severity.name(),
        finding.code,
        finding.summary
    )];
    lines.extend(finding.location().map(|at| format!("  at {}", place(at))));
    lines.extend(finding.notes.iter().map(|note| format!("  note: {note}")));
    lines.extend(finding.helps.iter().map(|help| format!("  help: {help}")));
    lines.iter().map(|line| printable(line)).collect()
}
