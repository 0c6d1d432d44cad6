//! Which runs a repository implies, and making them all: the work of `tfguard check`.

mod discovery;
mod gitignore;
mod pairing;
mod planner;

pub use discovery::Found;
pub use pairing::{Pairing, pair};
pub use planner::{Planner, Task, partial_job};

use crate::config::Loader;
use crate::disclosure::Finding;
use crate::parallel;
use crate::preflight::{self, chosen_flavor, contained, general_findings};
use std::path::Path;

/// Performs the tasks on that many threads. The findings keep the order of the tasks.
pub fn check(loader: &Loader, tasks: &[Task], threads: usize) -> Vec<Finding> {
    parallel::map_on(threads, tasks, "checking", |task| perform(task, loader)).concat()
}

fn perform(task: &Task, loader: &Loader) -> Vec<Finding> {
    let settings = task.settings();
    let work = || match task {
        Task::Module(job) => {
            preflight::preflight(loader, job, chosen_flavor(loader.world(), settings))
        }
        Task::LoneFile(file, _) => preflight::check_lone_file(&loader.sources, file, settings),
    };
    let mut findings =
        contained(work).unwrap_or_else(|bug| general_findings(&[*bug], settings, &loader.sources));
    findings.retain(|finding| {
        finding
            .location()
            .is_none_or(|at| !settings.excludes(Path::new(&at.name)))
    });
    findings
}
