//! Performs tasks: what each finds, and what it leaves unchecked.

use super::caveats::CaveatAdjuster;
use super::gather::{drop_repeats_through_links, gather};
use super::task::Task;
use super::unchecked::{Unchecked, UncheckedKind};
use crate::analysis::redact::{Finding, Location};
use crate::base::parallel;
use crate::base::world::paths;
use crate::lang::diagnostic::{Code, Topic};
use crate::plan::config::Loader;
use crate::preflight::settings::Settings;
use crate::preflight::{self, Job, contained, general_findings};
use crate::project::terragrunt::Unit;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

#[derive(Default)]
pub struct Checked {
    /// In the order of the tasks.
    pub findings: Vec<Finding>,
    pub unchecked: BTreeSet<Unchecked>,
}

/// Performs the tasks on that many threads.
pub fn check(loader: &Loader, tasks: &[Task], threads: usize) -> Checked {
    let results = parallel::map_on(threads, tasks, "checking", |task| perform(task, loader));
    let mut all = gather(tasks, results);
    drop_repeats_through_links(&mut all.findings, loader);
    all
}

/// The module calls that the tasks would leave unchecked, found without evaluating anything.
pub fn unchecked_calls(loader: &Loader, tasks: &[Task]) -> BTreeSet<Unchecked> {
    let of_task = |task: &Task| task.with_job(loader, |loader, job| calls_of(task, loader, job));
    let calls = parallel::map(tasks, "reading module", of_task);
    calls.into_iter().flatten().flatten().collect()
}

fn calls_of(task: &Task, loader: &Loader, job: &Job) -> Vec<Unchecked> {
    let data_folder = job.data_folder.as_deref();
    let tree = loader.tree(
        &job.request.folder,
        task.rules(),
        data_folder,
        &job.unfollowed,
    );
    let mut calls = Unchecked::calls(&tree, &job.unfollowed, &loader.sources);
    calls.retain(|call| !task.settings.excludes(Path::new(&call.filename)));
    calls
}

pub fn perform(task: &Task, loader: &Loader) -> Checked {
    let settings = &task.settings;
    let work = || {
        let checked = task.with_job(loader, |loader, job| perform_job(task, loader, job));
        checked.unwrap_or_else(|| Checked {
            findings: preflight::check_lone_file(&loader.sources, &task.inputs[0], settings),
            unchecked: BTreeSet::new(),
        })
    };
    let mut checked = contained(work).unwrap_or_else(|bug| Checked {
        findings: general_findings(&[*bug], settings, &loader.sources),
        unchecked: BTreeSet::from([Unchecked {
            kind: UncheckedKind::InternalError,
            filename: paths::display(
                task.inputs
                    .last()
                    .or(task.module.as_ref())
                    .unwrap_or(&PathBuf::new()),
            ),
            reason: "tfguard itself failed on it".to_owned(),
        }]),
    });
    let is_excluded = |at: &Location| settings.excludes(Path::new(&at.name));
    (checked.findings).retain(|finding| !finding.location().is_some_and(is_excluded));
    checked
}

fn perform_job(task: &Task, loader: &Loader, job: &Job) -> Checked {
    if let Some(findings) = task
        .unit_file()
        .and_then(|file| broken_unit(file, task, loader))
    {
        return Checked {
            findings,
            unchecked: BTreeSet::new(),
        };
    }
    let (adjusted, adjusting) = CaveatAdjuster::attach(&task.caveats, job);
    let mut findings = preflight::preflight(loader, &adjusted, task.flavor);
    if !task.alternatives.is_empty() && findings.iter().any(Finding::is_error) {
        let alone = task.alternatives.iter().flat_map(|job| {
            preflight::preflight(
                loader,
                &CaveatAdjuster::attach(&task.caveats, job).0,
                task.flavor,
            )
        });
        let alone: Vec<Finding> = alone.collect();
        // If each file works alone, nothing shows that they are ever passed together.
        if !alone
            .iter()
            .any(|finding| Code::BUILT_IN.contains(&finding.code))
        {
            findings = alone;
        }
    }

    let mut unchecked: BTreeSet<Unchecked> = calls_of(task, loader, job).into_iter().collect();
    let past_limits = adjusting
        .past_limits
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let past_limits = general_findings(&past_limits, &Settings::default(), &loader.sources);
    let told = findings
        .iter()
        .filter(|finding| finding.code == Code::NOT_CHECKED);
    unchecked.extend(
        past_limits
            .iter()
            .chain(told)
            .filter(|finding| finding.topic != Some(Topic::Comment))
            .map(|finding| past_limit(finding, task)),
    );
    Checked {
        findings,
        unchecked,
    }
}

/// Terragrunt stops at a syntax error, whatever the module is.
fn broken_unit(file: &Path, task: &Task, loader: &Loader) -> Option<Vec<Finding>> {
    let sources = loader.sources.scratch();
    let errors = Unit::read(file, &sources).syntax_errors;
    let errors: Vec<_> = errors.iter().map(|error| error.diagnostic()).collect();
    let mut findings = general_findings(&errors, &task.settings, &sources);
    // Until the file parses, nothing tells which of its values are secret.
    findings.iter_mut().for_each(Finding::hide_lines);
    Some(findings).filter(|findings| !findings.is_empty())
}

fn past_limit(finding: &Finding, task: &Task) -> Unchecked {
    let filename = match (finding.location(), &finding.topic) {
        (Some(at), _) => at.name.clone(),
        (None, Some(Topic::File(name))) => name.to_string(),
        (None, _) => paths::display(task.module.as_deref().unwrap_or(Path::new(""))),
    };
    let kind = match finding.topic {
        Some(Topic::Provider) => UncheckedKind::Provider,
        _ => UncheckedKind::Limit,
    };
    Unchecked {
        kind,
        filename,
        reason: finding.summary.clone(),
    }
}
