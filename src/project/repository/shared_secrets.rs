//! Hides in each run what any other run marks as secret, whether or not that other run was chosen.
//!
//! With `tfguard check b`, a finding quotes `common.tfvars`. Root `a` reads that file too, and calls one of its values
//! sensitive. So `a` is evaluated, only for what it marks, and `b` is checked again if it showed any of that. A check
//! that finds nothing does none of this.

use super::perform::{Checked, perform};
use super::{Choice, Task, plan};
use crate::analysis::redact::{Exposure, Finding, SharedSecrets};
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::plan::config::Loader;
use crate::plan::instances::Evaluation;
use crate::preflight::{Job, Prepared, contained, preflight};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Whether a repository has runs beside those that are being checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OtherRuns {
    MayExist,
    /// There are none, or nobody sees the findings.
    Ignore,
}

impl OtherRuns {
    pub fn beside(choice: &Choice, loader: &Loader) -> OtherRuns {
        let world = loader.world();
        let top = world.absolute(&world.repository_root().unwrap_or_default());
        match choice {
            Choice::Paths(paths) if paths.iter().any(|it| top.starts_with(world.absolute(it))) => {
                OtherRuns::Ignore
            }
            _ => OtherRuns::MayExist,
        }
    }

    /// What the runs that read any of these files mark, apart from the chosen ones.
    pub fn exposures<'p>(
        self,
        loader: &Loader,
        files: impl Iterator<Item = &'p Path>,
        chosen: &[Task],
    ) -> Vec<Exposure> {
        match self {
            OtherRuns::MayExist => exposures_of(loader, &other_readers(loader, files, chosen)),
            OtherRuns::Ignore => Vec::new(),
        }
    }
}

/// Replaces each result that shows another run's secret. `results` are in the order of the tasks.
pub(super) fn hide(loader: &Loader, tasks: &[Task], results: &mut [Checked], others: OtherRuns) {
    let exposures = || results.iter().map(|result| &result.exposure);
    if results.iter().all(|result| result.findings.is_empty()) {
        return;
    }
    let unchosen = others.exposures(loader, exposures().flat_map(Exposure::files_at_risk), tasks);
    let world = loader.sources.world().clone();
    let shared = Arc::new(SharedSecrets::of(exposures().chain(&unchosen), world));
    let leaking: Vec<usize> = (0..tasks.len())
        .filter(|&index| shared.are_shown_by(&results[index].exposure))
        .collect();
    let checked_again = parallel::map(&leaking, "checking again", |&index| {
        perform(&tasks[index].hiding(&shared), &with_own_sources(loader))
    });
    for (index, checked) in leaking.into_iter().zip(checked_again) {
        results[index] = checked;
    }
}

/// The findings of a job that is no run of a survey, such as the wrapper's.
pub fn check_job(loader: &Loader, job: &Job, flavor: Option<Flavor>) -> Vec<Finding> {
    let checked = preflight(loader, job, flavor);
    let files = shown_from_outside(loader, &checked.exposure, &job.request.folder);
    let shared = marked_by_readers(loader, files);
    if !shared.are_shown_by(&checked.exposure) {
        return checked.findings;
    }
    let job = Job {
        shared_secrets: Some(Arc::new(shared)),
        ..job.clone()
    };
    preflight(&with_own_sources(loader), &job, flavor).findings
}

/// The files of values that a run shows and that lie outside its module's folder, as `../common.tfvars` does, or a link
/// to it. A survey takes time, so the wrapper and `impact` look for the other readers of only these.
pub fn shown_from_outside<'e>(
    loader: &'e Loader,
    exposure: &'e Exposure,
    module: &'e Path,
) -> impl Iterator<Item = &'e Path> {
    exposure.value_files_at_risk().filter(move |file| {
        let paths = loader.real_path(file).zip(loader.real_path(module));
        paths.is_none_or(|(file, module)| !file.starts_with(module))
    })
}

/// What the runs mark that read one of a job's files of values, or the target of a link in its root module.
pub fn marked_by_other_runs(prepared: &Prepared<'_>, evaluation: &Evaluation<'_>) -> SharedSecrets {
    let values = Exposure::input_files(evaluation);
    let code = prepared.tree.root().files.iter();
    let links = code.filter(|file| prepared.loader.world().is_link(Path::new(&file.name)));
    let names = values.iter().chain(links).map(|file| Path::new(&file.name));
    marked_by_readers(&with_own_sources(prepared.loader), names)
}

fn marked_by_readers<'p>(loader: &Loader, files: impl Iterator<Item = &'p Path>) -> SharedSecrets {
    let exposures = exposures_of(loader, &other_readers(loader, files, &[]));
    SharedSecrets::of(&exposures, loader.sources.world().clone())
}

/// The runs that read any of these files, apart from the chosen ones.
pub fn other_readers<'p>(
    loader: &Loader,
    files: impl Iterator<Item = &'p Path>,
    chosen: &[Task],
) -> Vec<Task> {
    let mut paths: BTreeSet<PathBuf> = BTreeSet::new();
    for file in files {
        // A link affects its own readers, and its target those of every link to it.
        paths.extend(loader.real_path(file));
        paths.insert(loader.world().absolute(file));
    }
    if paths.is_empty() {
        return Vec::new();
    }
    let choice = Choice::Paths(paths.into_iter().collect());
    // Broken settings are reported by a check that reaches them.
    let planned = contained(|| plan(loader, &choice))
        .ok()
        .and_then(Result::ok);
    let mut readers = planned.map_or_else(Vec::new, |plan| plan.tasks);
    let identity = |task: &Task| {
        (
            task.module.clone(),
            task.inputs.clone(),
            task.test_run.clone(),
            task.workspace().map(str::to_owned),
        )
    };
    let known: foldhash::HashSet<_> = chosen.iter().map(identity).collect();
    readers.retain(|task| task.module.is_some() && !known.contains(&identity(task)));
    if chosen.iter().any(Task::asks_providers) {
        // Only a provider knows which of its arguments are sensitive.
        let shared = chosen.iter().find_map(Task::shared_providers);
        readers
            .iter_mut()
            .for_each(|task| task.ask_providers(shared));
    }
    readers
}

fn exposures_of(loader: &Loader, tasks: &[Task]) -> Vec<Exposure> {
    parallel::map(tasks, "looking for secrets in run", |task| {
        perform(task, loader).exposure
    })
}

fn with_own_sources(loader: &Loader) -> Loader {
    loader.with_world(loader.sources.world().clone())
}

impl Task {
    /// The same task, which also hides these secrets. It must be performed with a loader of its own.
    pub fn hiding(&self, shared: &Arc<SharedSecrets>) -> Task {
        let mut task = self.clone();
        for job in task.job.iter_mut().chain(&mut task.alternatives) {
            job.shared_secrets = Some(shared.clone());
        }
        task
    }

    fn asks_providers(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.asks_providers)
    }
}
