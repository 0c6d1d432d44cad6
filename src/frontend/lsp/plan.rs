//! The tasks that the open files below one root lead to, what each found, and which are out of date.

use super::checks::{self, Planned, Task};
use super::worlds::{Files, Rooted};
use crate::analysis::redact::Finding;
use crate::base::parallel;
use crate::base::world::World;
use crate::lang::diagnostic::Code;
use crate::plan::config::Loader;
use crate::preflight::contained;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// By root.
pub type Plans = BTreeMap<PathBuf, Plan>;

pub struct Plan {
    root: PathBuf,
    pub runs: Vec<Run>,
    /// Absolute paths, each with the reason.
    pub unchecked: Vec<(PathBuf, String)>,
    /// What planning read.
    read: Files,
}

pub struct Run {
    pub task: Task,
    /// `None` while they are out of date.
    pub findings: Option<Vec<Finding>>,
    /// What it read when it was last performed.
    pub read: Files,
}

/// What a change to a file means for a plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    /// Some runs are out of date. They are most likely still the right ones.
    Runs,
    /// It is for the plan to say what the file is now.
    Plan,
}

impl Plan {
    /// Nothing is performed yet.
    pub fn new(world: &Arc<dyn World>, root: &Path, open: &[PathBuf], providers: bool) -> Plan {
        let world = Rooted::new(world.clone(), root);
        let planned = contained(|| checks::plan(&Loader::new(world.clone()), open, providers));
        let nothing_checked = |reason: String| Planned {
            tasks: Vec::new(),
            unchecked: (open.iter().map(|file| (file.clone(), reason.clone()))).collect(),
        };
        let planned = match planned {
            Ok(Ok(planned)) => planned,
            Ok(Err(problem)) => nothing_checked(format!("{problem:#}")),
            Err(_) => nothing_checked(super::server::OWN_FAULT.to_owned()),
        };
        let run = |task| Run {
            task,
            findings: None,
            read: Files::default(),
        };
        Plan {
            root: root.to_owned(),
            runs: planned.tasks.into_iter().map(run).collect(),
            unchecked: planned.unchecked,
            read: world.files_read(),
        }
    }

    pub fn is_done(&self) -> bool {
        self.runs.iter().all(|run| run.findings.is_some())
    }

    /// Performs as many runs as there are cores, so that the caller can soon look for newer edits.
    pub fn advance(&mut self, world: &Arc<dyn World>) {
        let is_due = |run: &&mut Run| run.findings.is_none();
        let mut due: Vec<&mut Run> = self.runs.iter_mut().filter(is_due).collect();
        due.truncate(parallel::threads_for(due.len()));
        let results = parallel::map_on(due.len(), &due, "checking", |run| {
            // With a loader of its own, a run reads just the files that it depends on.
            let world = Rooted::new(world.clone(), &self.root);
            let findings = checks::perform(&Loader::new(world.clone()), &run.task);
            (findings, world.files_read())
        });
        for (run, (findings, read)) in due.into_iter().zip(results) {
            run.findings = Some(findings);
            run.read = read;
        }
    }

    /// Takes note that the file with this real path has changed.
    pub fn touch(&mut self, file: &Path) -> Effect {
        let mut is_in_a_module = false;
        let mut is_read = self.read.contains(file);
        for run in self.runs.iter_mut().filter(|run| run.read.contains(file)) {
            run.findings = None;
            is_in_a_module |= checks::has_module(&run.task);
            is_read = true;
        }
        match (is_in_a_module, is_read) {
            (true, _) => Effect::Runs,
            (false, true) => Effect::Plan,
            (false, false) => Effect::None,
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let tasks: Vec<Task> = self.runs.iter().map(|run| run.task.clone()).collect();
        let found = |run: &Run| run.findings.clone().unwrap_or_default();
        checks::listed(&tasks, self.runs.iter().map(found))
    }

    /// The runs in which a module gets to see the file with this real path.
    pub fn runs_with<'a>(&'a self, file: &'a Path) -> impl Iterator<Item = &'a Run> {
        let runs = self.runs.iter();
        runs.filter(move |run| checks::has_module(&run.task) && run.read.contains(file))
    }
}

impl Run {
    pub fn has_syntax_error(&self) -> bool {
        let mut findings = self.findings.iter().flatten();
        findings.any(|finding| finding.code == Code::SYNTAX_ERROR)
    }
}
