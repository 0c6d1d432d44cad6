//! What `check` prints beside or in place of its findings: the closing line, `--list` and `--statistics`.

use crate::analysis::redact::printable;
use crate::base::words;
use crate::frontend::report::{Coverage, Format, Report, json_text};
use crate::plan::config::RUN_FETCH;
use crate::plan::inputs::is_variable_file;
use crate::project::repository::Unchecked;
use anyhow::bail;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// "a, b and c".
fn joined(mut parts: Vec<String>) -> String {
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() {
        last
    } else {
        format!("{} and {last}", parts.join(", "))
    }
}

/// Such as "2 modules and 3 variable files".
fn amounts(coverage: &Coverage) -> String {
    let runs = &coverage.checked;
    let modules: BTreeSet<&str> = runs.iter().map(|run| run.module.as_str()).collect();
    let inputs: BTreeSet<&str> = runs
        .iter()
        .flat_map(|run| &run.inputs)
        .map(String::as_str)
        .collect();
    let count =
        |is_of_kind: fn(&str) -> bool| inputs.iter().filter(|name| is_of_kind(name)).count();
    let mut parts = vec![
        words::count(modules.len(), "module"),
        words::count(count(is_variable_file), "variable file"),
    ];
    let others = [
        (
            count(|name| name.ends_with("terragrunt.hcl")),
            "Terragrunt unit",
        ),
        (count(|name| name.ends_with("test.hcl")), "test file"),
    ];
    let others = others.into_iter().filter(|(count, _)| *count > 0);
    parts.extend(others.map(|(count, noun)| words::count(count, noun)));
    joined(parts)
}

/// Such as "3 Terragrunt units checked only in part, and 2 module calls not checked".
fn gaps(coverage: &Coverage) -> String {
    let inputs: BTreeSet<&String> = coverage
        .checked
        .iter()
        .flat_map(|run| &run.inputs)
        .collect();
    let is_partly_checked =
        |it: &&Unchecked| it.kind.is_an_input() && inputs.contains(&it.filename);
    let (partly, wholly): (Vec<_>, Vec<_>) = coverage.unchecked.iter().partition(is_partly_checked);
    let groups = [(partly, "checked only in part"), (wholly, "not checked")];
    let groups = groups
        .into_iter()
        .filter(|(entries, _)| !entries.is_empty());
    let phrases = groups
        .map(|(entries, verdict)| format!("{} {verdict}", joined(Unchecked::counts(entries))));
    phrases.collect::<Vec<_>>().join(", and ")
}

pub fn closing_line(
    coverage: &Coverage,
    report: &Report,
    hidden: usize,
    is_of_changes: bool,
) -> String {
    if coverage.checked.is_empty() && coverage.unchecked.is_empty() {
        return if is_of_changes {
            "the changes affect no module".to_owned()
        } else {
            "found no module and no variable file to check".to_owned()
        };
    }
    let mut line = format!("checked {}: {}", amounts(coverage), report.tally());
    if hidden > 0 {
        line += &format!(" beyond the {hidden} in the baseline");
    }
    if !coverage.unchecked.is_empty() {
        let needs_a_run = coverage.unchecked.iter().any(|it| it.kind.needs_a_run());
        let option = if needs_a_run {
            "--format json"
        } else {
            "--list"
        };
        line += &format!("; {} (`{option}` says why)", gaps(coverage));
    }
    if let Some(blocks) = coverage
        .blocks
        .as_ref()
        .filter(|blocks| !blocks.skipped.is_empty())
    {
        let (all, skipped) = (words::count(blocks.blocks, "block"), blocks.skipped.len());
        line += &format!(
            "; evaluated {} of {all}, and skipped {skipped} (`--format json` says why)",
            blocks.evaluated
        );
    }
    let mut to_fetch = coverage
        .unchecked
        .iter()
        .filter(|it| it.reason.contains(RUN_FETCH));
    if to_fetch
        .clone()
        .any(|it| it.reason.ends_with("--providers`"))
    {
        line += &format!("; {RUN_FETCH} --providers`");
    } else if to_fetch.next().is_some() {
        line += &format!("; {RUN_FETCH}`");
    }
    line
}

fn refuse_other_documents(option: &str, format: Format) -> anyhow::Result<()> {
    if format.is_document() && format != Format::Json {
        bail!("`{option}` prints text or JSON, and no other format");
    }
    Ok(())
}

/// Names can be anyone's text, so no line may start with one in GitHub Actions, nor hold a command.
fn lines(lines: Vec<String>, format: Format) -> String {
    let line = |line: String| match format {
        Format::Github => {
            printable(&line)
                .replace("::", ":\u{200b}:")
                .replace("##[", "## [")
                + "\n"
        }
        _ => printable(&line) + "\n",
    };
    lines.into_iter().map(line).collect()
}

pub fn list(coverage: &Coverage, format: Format) -> anyhow::Result<String> {
    refuse_other_documents("--list", format)?;
    if format == Format::Json {
        return Ok(json_text(coverage, true));
    }
    let mut text = Vec::new();
    for runs in coverage.checked.chunk_by(|a, b| a.module == b.module) {
        text.push(runs[0].module.clone());
        for run in runs {
            let files =
                (!run.inputs.is_empty()).then(|| format!("with {}", run.inputs.join(" + ")));
            let workspace = run
                .workspace
                .as_ref()
                .map(|name| format!("in the workspace {name}"));
            let mut parts: Vec<String> = files.into_iter().chain(workspace).collect();
            if parts.is_empty() {
                parts.push("alone".to_owned());
            }
            text.push(format!("  {} ({})", parts.join(" "), run.reason));
        }
    }
    if !coverage.unchecked.is_empty() {
        text.extend([String::new(), "not checked".to_owned()]);
        let entry = |left: &Unchecked| format!("  {}: {}", left.filename, left.reason);
        text.extend(coverage.unchecked.iter().map(entry));
    }
    let mut closing = format!("tfguard: would check {}", amounts(coverage));
    if !coverage.unchecked.is_empty() {
        closing += &format!("; {}", gaps(coverage));
    }
    text.extend([String::new(), closing]);
    Ok(lines(text, format))
}

#[derive(Serialize)]
struct Count {
    code: &'static str,
    severity: &'static str,
    count: usize,
}

/// Errors first, and then the most frequent.
pub fn statistics(report: &Report, format: Format) -> anyhow::Result<String> {
    refuse_other_documents("--statistics", format)?;
    let mut tally: BTreeMap<_, usize> = BTreeMap::new();
    for finding in &report.findings {
        *tally
            .entry((finding.severity, finding.code.name()))
            .or_default() += 1;
    }
    let mut tally: Vec<_> = tally.into_iter().collect();
    tally.sort_by_key(|&((severity, _), count)| (severity, std::cmp::Reverse(count)));
    let counts = tally.into_iter().map(|((severity, code), count)| Count {
        code,
        severity: severity.name(),
        count,
    });
    if format == Format::Json {
        return Ok(json_text(&counts.collect::<Vec<_>>(), true));
    }
    let row = |Count {
                   code,
                   severity,
                   count,
               }| format!("{count:>6}  {severity:<7}  {code}");
    Ok(lines(counts.map(row).collect(), format))
}
