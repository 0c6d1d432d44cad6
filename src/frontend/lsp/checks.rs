//! All that the server asks of `repository`: the tasks of `check FILE...`, and performing one.

use crate::analysis::redact::Finding;
use crate::frontend::report::Report;
use crate::plan::config::Loader;
use crate::preflight::Prepared;
use crate::project::repository::{self, Checked, Choice};
use std::path::{Path, PathBuf};

pub use crate::project::repository::Task;

pub struct Planned {
    pub tasks: Vec<Task>,
    /// Files that no task checks, by absolute path, each with the reason.
    pub unchecked: Vec<(PathBuf, String)>,
}

pub fn plan(loader: &Loader, files: &[PathBuf], asks_providers: bool) -> anyhow::Result<Planned> {
    let mut plan = repository::plan(loader, &Choice::Paths(files.to_vec()))?;
    for task in &mut plan.tasks {
        if asks_providers {
            task.ask_providers(None);
        }
    }
    let absolute = |name: &str| loader.world().absolute(Path::new(name));
    let unchecked = plan.unchecked.into_iter();
    Ok(Planned {
        tasks: plan.tasks,
        unchecked: (unchecked.map(|file| (absolute(&file.filename), file.reason))).collect(),
    })
}

pub fn perform(loader: &Loader, task: &Task) -> Vec<Finding> {
    repository::perform(task, loader).findings
}

/// The findings of each of the tasks, as `check` would list them.
pub fn listed(tasks: &[Task], findings: impl Iterator<Item = Vec<Finding>>) -> Vec<Finding> {
    let results = findings.map(|findings| Checked {
        findings,
        ..Checked::default()
    });
    Report::new(repository::gather(tasks, results.collect()).findings).findings
}

/// Whether a task checks values against a module, and not just a file's syntax.
pub fn has_module(task: &Task) -> bool {
    task.module.is_some()
}

/// Gives `work` the module and the inputs of a task.
pub fn with_prepared(loader: &Loader, task: &Task, work: impl FnOnce(Prepared<'_>)) {
    task.with_job(loader, |loader, job| {
        work(Prepared::with_providers_secrets(loader, job, task.rules()))
    });
}
