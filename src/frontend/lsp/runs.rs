//! All that the server asks of `repository`: a survey of every run, and performing one.

use super::workspace::Document;
use super::worlds::{Accessed, Files, Rooted, real};
use crate::analysis::redact::{Exposure, Finding};
use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::lang::diagnostic::Code;
use crate::plan::config::{Loader, is_configuration};
use crate::preflight::{Prepared, contained};
use crate::project::repository::{self, Choice};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::project::repository::Task;

/// The editor's buffers over the disk, from one root, with the parses that earlier checks have left.
pub struct View {
    pub world: Arc<dyn World>,
    pub root: PathBuf,
    pub cache: Arc<Loader>,
}

impl View {
    /// A loader that has read nothing yet, so that its world records just what one piece of work depends on.
    pub fn loader(&self) -> (Loader, Arc<Rooted>) {
        let world = Rooted::new(self.world.clone(), &self.root);
        (self.cache.with_world(world.clone()), world)
    }

    pub fn perform(&self, task: &Task, asks_providers: bool) -> (RunResult, Loader) {
        let (loader, world) = self.loader();
        let mut task = task.clone();
        if asks_providers {
            task.ask_providers(None);
        }
        let checked = repository::perform(&task, &loader);
        let result = RunResult {
            findings: checked.findings,
            exposure: checked.exposure,
            accessed: world.accessed(),
            asked_providers: asks_providers,
        };
        (result, loader)
    }

    /// `named` are open files, which count even where the walk would skip them, as in an ignored folder.
    pub fn survey(&self, named: Vec<PathBuf>) -> Survey {
        let (loader, world) = self.loader();
        let top = loader.world().repository_root().unwrap_or_default();
        let plan = |paths: Vec<PathBuf>| match contained(|| {
            repository::plan(&loader, &Choice::Paths(paths))
        }) {
            Ok(planned) => planned.map_err(|problem| format!("{problem:#}")),
            Err(_) => Err(super::server::OWN_FAULT.to_owned()),
        };
        let everything = plan([top].into_iter().chain(named.clone()).collect());
        let is_partial = everything.is_err();
        // Broken settings in one folder must not keep the files in another from being checked.
        let (tasks, unchecked) = match everything.or_else(|_| plan(named.clone())) {
            Ok(plan) => {
                let path = |name: &str| loader.world().absolute(Path::new(name));
                let left_out = plan.unchecked.into_iter();
                let unchecked = left_out.map(|file| (path(&file.filename), file.reason));
                (plan.tasks, unchecked.collect())
            }
            Err(reason) => {
                let unchecked = named.iter().map(|file| (file.clone(), reason.clone()));
                (Vec::new(), unchecked.collect())
            }
        };
        let accessed = world.accessed();
        let runs = tasks.into_iter().map(|task| Run::new(task, loader.world()));
        Survey {
            runs: runs.collect(),
            unchecked,
            named,
            is_partial,
            accessed,
            loader: Arc::new(loader),
        }
    }
}

pub struct Survey {
    pub runs: Vec<Run>,
    /// Files that no run checks, by absolute path, each with the reason.
    pub unchecked: Vec<(PathBuf, String)>,
    /// The open files that it was given.
    pub named: Vec<PathBuf>,
    /// It has only the runs of those files.
    pub is_partial: bool,
    pub accessed: Accessed,
    /// Keeps every module of the repository parsed.
    pub loader: Arc<Loader>,
}

pub struct Run {
    pub task: Arc<Task>,
    /// The real paths of its module and of its input files, which are known before it is performed.
    folder: Option<PathBuf>,
    inputs: Files,
    /// From the last time that it was performed.
    pub result: Option<RunResult>,
    pub freshness: Freshness,
}

pub struct RunResult {
    pub findings: Vec<Finding>,
    pub exposure: Exposure,
    pub accessed: Accessed,
    pub asked_providers: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freshness {
    Current,
    /// The result is from before the last survey. Its files and its secrets still hold, but its findings may not.
    Resurveyed,
    /// Some module that it read has changed.
    CodeChanged,
    /// Some file of values that it read has changed, or it has never been performed.
    ValuesChanged,
}

impl Run {
    fn new(task: Task, world: &dyn World) -> Run {
        let real_path = |path: &PathBuf| real(world, &world.absolute(path));
        Run {
            folder: task.module.as_ref().map(real_path),
            inputs: task.inputs.iter().map(real_path).collect(),
            task: Arc::new(task),
            result: None,
            freshness: Freshness::ValuesChanged,
        }
    }

    /// What tells it from the other runs, also in a later survey.
    pub fn identity(&self) -> impl std::hash::Hash + Eq + use<> {
        let task = &self.task;
        let workspace = task.workspace().map(str::to_owned);
        (
            task.module.clone(),
            task.inputs.clone(),
            task.test_run.clone(),
            workspace,
        )
    }

    /// Whether it checks values against a module, and not just a file's syntax.
    pub fn has_module(&self) -> bool {
        self.folder.is_some()
    }

    /// Whether the document is one of its inputs, or a file of its root module.
    pub fn starts_from(&self, document: &Document) -> bool {
        self.inputs.contains(&document.real_path)
            || (self.folder.as_deref() == Some(folder_of(&document.path))
                && is_configuration(name_of(&document.path)))
    }

    pub fn has_read(&self, real_path: &Path) -> bool {
        let result = self.result.as_ref();
        result.is_some_and(|result| result.accessed.read.contains(real_path))
    }

    pub fn concerns(&self, document: &Document) -> bool {
        self.has_read(&document.real_path) || self.starts_from(document)
    }

    pub fn findings(&self) -> &[Finding] {
        self.result.as_ref().map_or(&[], |result| &result.findings)
    }

    pub fn has_syntax_error(&self) -> bool {
        let mut findings = self.findings().iter();
        findings.any(|finding| finding.code == Code::SYNTAX_ERROR)
    }
}

/// Gives `work` the module and the inputs of a task. `None` if it has no module.
pub fn with_prepared<T>(
    loader: &Loader,
    task: &Task,
    work: impl FnOnce(Prepared<'_>) -> T,
) -> Option<T> {
    task.with_job(loader, |loader, job| {
        work(Prepared::with_providers_secrets(loader, job, task.rules()))
    })
}
