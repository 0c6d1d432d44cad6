//! The warnings that need a base revision. Their codes and pages are in `lints::against_base`.
//!
//! Each run is judged by itself first. [`across_runs`] then takes back what another run contradicts.

mod no_effect;
mod renamed;
mod shifted;
mod switches;
mod unknown_keys;

use super::ImpactRequest;
use super::causes::{CauseFinder, Explanation};
use super::changes::PlannedChanges;
use super::moves::Refactorings;
use super::pairs::RunPair;
use super::render::Renderer;
use super::run::Analysis;
use crate::analysis::lints::against_base::NO_EFFECT;
use crate::analysis::redact::{Finding, Secrets};
use crate::commands::snapshot::{ArgumentTypes, SnapshotComparison};
use crate::lang::diagnostic::Diagnostic;
use crate::plan::config::Loader;
use crate::preflight::Prepared;
use crate::project::repository::Task;
use foldhash::HashSet;
use renamed::ProposedMove;
use std::path::Path;

/// One run in both revisions, with all that is known of the difference.
pub struct ComparedRun<'r, 'a> {
    pub task: &'r Task,
    /// The base does not have it.
    pub is_new: bool,
    pub loader: &'r Loader,
    pub prepared: &'r Prepared<'r>,
    pub types: &'r ArgumentTypes,
    pub snapshots: &'r SnapshotComparison<'r>,
    pub refactorings: &'r Refactorings<'r>,
    pub planned: &'r PlannedChanges<'r>,
    /// One for each change, unless the run is new.
    pub explanations: &'r [Explanation],
    pub finder: &'r CauseFinder<'r, 'a>,
    pub renderer: &'r Renderer<'a>,
}

/// A file's name and a line in it.
type Line = (String, usize);

#[derive(Default)]
pub struct RunWarnings {
    pub findings: Vec<Finding>,
    /// Each `renamed-instance`, with the moves that its fix adds.
    renamed: Vec<(Finding, Vec<ProposedMove>)>,
    /// The edited lines that have an effect in this run, or may.
    effective_lines: HashSet<Line>,
}

impl RunWarnings {
    pub fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.renamed.is_empty()
    }
}

pub fn of_run(run: &ComparedRun<'_, '_>, secrets: &Secrets<'_>) -> RunWarnings {
    let redact = |diagnostic: Diagnostic| {
        let mut finding = run
            .prepared
            .findings_with_settings(&[diagnostic], secrets)
            .pop()?;
        run.renderer.hide_in(&mut finding);
        let is_excluded = finding
            .location()
            .is_some_and(|at| run.task.settings.excludes(Path::new(&at.name)));
        (!is_excluded).then_some(finding)
    };
    let mut warnings = RunWarnings::default();
    let mut diagnostics = unknown_keys::warnings(run);
    if !run.is_new {
        diagnostics.extend(shifted::warnings(run));
        diagnostics.extend(no_effect::warnings(run, &mut warnings.effective_lines));
        let renamed = renamed::warnings(run).into_iter();
        warnings.renamed = renamed
            .filter_map(|(it, moves)| Some((redact(it)?, moves)))
            .collect();
    }
    warnings.findings = diagnostics.into_iter().filter_map(redact).collect();
    warnings
}

/// An input in a shared file has an effect if it has one in any run, and a `moved` block must suit every run.
pub fn across_runs(
    request: &ImpactRequest<'_>,
    pairs: &[RunPair],
    analyses: &mut [Analysis],
) -> Vec<Finding> {
    let all = analyses
        .iter_mut()
        .map(|it| std::mem::take(&mut it.warnings));
    let mut all: Vec<RunWarnings> = all.collect();
    let effective: HashSet<Line> = all
        .iter_mut()
        .flat_map(|it| it.effective_lines.drain())
        .collect();
    let has_an_effect = |finding: &Finding| {
        let line = finding
            .location()
            .map(|at| (at.name.clone(), at.start.line));
        finding.code == NO_EFFECT && line.is_some_and(|line| effective.contains(&line))
    };
    // An edit that adds a workspace has an effect there, though the runs beside it see none.
    let added = pairs
        .iter()
        .filter(|it| it.tasks.before.is_none() && it.task().workspace().is_some());
    let with_new_workspace: HashSet<&Path> = added.map(RunPair::module).collect();
    let mut findings = Vec::new();
    let mut renamed = Vec::new();
    for (pair, mut warnings) in pairs.iter().zip(all) {
        if with_new_workspace.contains(pair.module()) {
            warnings.findings.retain(|it| it.code != NO_EFFECT);
        }
        findings.extend(
            warnings
                .findings
                .into_iter()
                .filter(|it| !has_an_effect(it)),
        );
        renamed.extend(
            warnings
                .renamed
                .into_iter()
                .map(|(finding, moves)| (pair.module(), finding, moves)),
        );
    }
    // Of those at one place the first is reported, and only the run that reads the input can name its switch.
    findings.sort_by_key(|it| it.code == NO_EFFECT && it.steps().count() == 1);
    findings.extend(renamed::with_fixes_that_hold(renamed, request));
    findings
}
