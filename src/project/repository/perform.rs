//! Performs tasks: what each finds, and what it leaves unchecked.

use super::block_coverage::BlockCoverage;
use super::data_files::DataFiles;
use super::gather::{drop_repeats_through_links, gather};
use super::shared_secrets::{self, OtherRuns};
use super::task::{GUESSED_WORKSPACE, Task};
use crate::analysis::redact::{Exposure, Finding, Location};
use crate::base::parallel;
use crate::base::world::paths;
use crate::lang::diagnostic::{Code, Diagnostic, Topic};
use crate::plan::config::Loader;
use crate::plan::instances::Evaluation;
use crate::preflight::settings::Settings;
use crate::preflight::{
    self, DiagnosticAdjuster, Job, JobResult, Prepared, contained, general_findings,
};
use crate::project::layouts::{Run, Unchecked, UncheckedKind};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Checked {
    /// In the order of the tasks.
    pub findings: Vec<Finding>,
    pub unchecked: BTreeSet<Unchecked>,
    /// Only in the result of one task.
    pub exposure: Exposure,
    pub data_files: DataFiles,
    pub blocks: BlockCoverage,
}

/// Performs the tasks on that many threads. No finding shows what any run of the repository marks as secret.
/// `others` says whether runs beyond these tasks have to be looked for.
pub fn check(loader: &Loader, tasks: &[Task], threads: usize, others: OtherRuns) -> Checked {
    let mut results = parallel::map_on(threads, tasks, "checking", |task| {
        perform_beside(others, task, loader)
    });
    shared_secrets::hide(loader, tasks, &mut results, others);
    let mut all = gather(tasks, results);
    all.data_files.find_files(loader.world(), |_| true);
    all.unchecked.extend(all.data_files.unread(&loader.sources));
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
    let tree = job.tree(loader, task.rules());
    let mut calls = Unchecked::calls(&tree, &job.unfollowed, &loader.sources);
    calls.retain(|call| !task.settings.excludes(Path::new(&call.filename)));
    calls
}

/// Its findings may show another run's secret, so they are for [`check`], or for a caller that hides those itself.
pub fn perform(task: &Task, loader: &Loader) -> Checked {
    perform_beside(OtherRuns::MayExist, task, loader)
}

fn perform_beside(others: OtherRuns, task: &Task, loader: &Loader) -> Checked {
    let settings = &task.settings;
    let work = || {
        let checked = task.run.as_ref().and_then(|run| {
            task.with_job(loader, |loader, job| {
                perform_job(task, run, loader, job, others)
            })
        });
        checked.unwrap_or_else(|| Checked {
            findings: task.check_file_alone(&loader.sources),
            ..Checked::default()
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
        ..Checked::default()
    });
    task.mark_inputs_if_unsure(&mut checked.exposure);
    let is_excluded = |at: &Location| settings.excludes(Path::new(&at.name));
    checked
        .blocks
        .retain_files(|name| !settings.excludes(Path::new(name)));
    checked.data_files.extend(task.data_files.clone());
    (checked.findings).retain(|finding| !finding.location().is_some_and(is_excluded));
    checked
}

fn perform_job(
    task: &Task,
    run: &Arc<Run>,
    loader: &Loader,
    job: &Job,
    others: OtherRuns,
) -> Checked {
    let own = run.runner.own_findings(loader, &task.settings);
    if own.skips_job {
        return Checked {
            findings: own.findings,
            ..Checked::default()
        };
    }
    let observer = Arc::new(Observer {
        run: run.clone(),
        lists_unread_data: task.lists_unread_data,
        explains_skipped_blocks: task.explains_skipped_blocks,
        notes: Mutex::default(),
    });
    let check = |job: &Job| {
        let job = Job {
            adjuster: Some(observer.clone()),
            lists_code_at_risk: others == OtherRuns::MayExist,
            ..job.clone()
        };
        check_job(task, job, &observer, loader)
    };
    let JobResult {
        mut findings,
        mut exposure,
    } = check(job);
    if !task.alternatives.is_empty() && findings.iter().any(Finding::is_error) {
        let mut alone = Vec::new();
        for result in task.alternatives.iter().map(check) {
            alone.extend(result.findings);
            exposure.extend(result.exposure);
        }
        // If each file works alone, nothing shows that they are ever passed together.
        if !alone
            .iter()
            .any(|finding| Code::BUILT_IN.contains(&finding.code))
        {
            findings = alone;
        }
    }

    findings.splice(..0, own.findings);

    let mut unchecked: BTreeSet<Unchecked> = calls_of(task, loader, job).into_iter().collect();
    let notes = std::mem::take(&mut *observer.notes());
    let past_limits = general_findings(&notes.past_limits, &Settings::default(), &loader.sources);
    let shown = findings
        .iter()
        .filter(|finding| finding.code == Code::NOT_CHECKED);
    unchecked.extend(
        past_limits
            .iter()
            .chain(shown)
            .filter(|finding| finding.topic != Some(Topic::Comment))
            .map(|finding| past_limit(finding, task)),
    );
    Checked {
        findings,
        unchecked,
        exposure,
        data_files: notes.data_files,
        blocks: notes.blocks,
    }
}

/// A guessed workspace makes every failure a warning. So if anything fails, the job is checked again with an unknown
/// workspace, and what fails then keeps its usual severity.
fn check_job(task: &Task, mut job: Job, observer: &Observer, loader: &Loader) -> JobResult {
    let mut result = preflight::preflight(loader, &job, task.flavor);
    let is_failure = |finding: &Finding| {
        Code::BUILT_IN.contains(&finding.code) && finding.code != Code::NOT_CHECKED
    };
    if job.partial_reach == Some(GUESSED_WORKSPACE)
        && (observer.notes().has_failure || result.findings.iter().any(is_failure))
    {
        (job.workspace, job.partial_reach, job.starts_in_folder) = (None, None, false);
        let mut certain = preflight::preflight(loader, &job, task.flavor);
        certain.findings.retain(Finding::is_error);
        let key = |finding: &Finding| (finding.location().cloned(), finding.code);
        let errors: foldhash::HashSet<_> = certain.findings.iter().map(key).collect();
        result
            .findings
            .retain(|finding| !errors.contains(&key(finding)));
        result.findings.append(&mut certain.findings);
        result.exposure.extend(certain.exposure);
    }
    result
}

/// Lets the run adjust a job's diagnostics, and notes what the findings will not show.
struct Observer {
    run: Arc<Run>,
    lists_unread_data: bool,
    explains_skipped_blocks: bool,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    /// What was past a limit, whether or not the settings show that warning.
    past_limits: Vec<Diagnostic>,
    /// Something failed, whether or not the settings show that as a warning.
    has_failure: bool,
    data_files: DataFiles,
    blocks: BlockCoverage,
}

impl Observer {
    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl DiagnosticAdjuster for Observer {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        evaluation: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        self.run.adjust(prepared, evaluation, diagnostics);
        let mut notes = self.notes();
        let past_limits = diagnostics.iter().filter(|it| it.code == Code::NOT_CHECKED);
        notes.past_limits.extend(past_limits.cloned());
        notes.has_failure |= diagnostics.iter().any(Diagnostic::is_refusal);
        notes.data_files.add_read(prepared, evaluation);
        // The second check of a guessed workspace switches nothing off, and so would list too much.
        let is_second_check = self.run.workspace.is_some() && prepared.job.workspace.is_none();
        if !is_second_check {
            notes
                .blocks
                .extend(BlockCoverage::of(evaluation, self.explains_skipped_blocks));
        }
        if self.lists_unread_data && !is_second_check {
            notes.data_files.add_possible(prepared, evaluation);
        }
    }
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
