//! Work that nobody is waiting for, on a thread of its own: a new survey, and the runs that are not urgent.
//!
//! It starts once the typing pauses. Any change cancels it, and keeps what it had finished before the change.

use super::project::{DueRun, Project, Projects, files_to_name};
use super::runs::{RunResult, Survey, View};
use super::workspace::Workspace;
use crate::base::parallel;
use crate::preflight::contained;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Background {
    /// When to look for work. `None` if there was none, and nothing has changed since.
    due: Option<Instant>,
    running: Option<Running>,
}

struct Running {
    root: PathBuf,
    thread: JoinHandle<()>,
    results: mpsc::Receiver<Finished>,
    is_cancelled: Arc<AtomicBool>,
}

enum Work {
    Survey(Vec<PathBuf>),
    Runs(Vec<DueRun>),
}

enum Finished {
    Survey(Box<Survey>),
    Run(usize, Box<RunResult>),
}

impl Work {
    fn of(project: &Project, workspace: &Workspace) -> Option<Work> {
        if project.needs_survey() {
            return Some(Work::Survey(files_to_name(workspace, &project.root)));
        }
        let runs = project.background_runs(workspace);
        (!runs.is_empty()).then_some(Work::Runs(runs))
    }

    fn perform(self, view: &View, is_cancelled: &AtomicBool, results: &mpsc::Sender<Finished>) {
        match self {
            Work::Survey(named) => {
                drop(results.send(Finished::Survey(Box::new(view.survey(named)))))
            }
            Work::Runs(runs) => {
                // One core stays free for the next keystroke.
                let threads = (parallel::threads_for(runs.len()) - 1).max(1);
                parallel::map_on(
                    threads,
                    &runs,
                    "checking",
                    |(position, task, asks_providers)| {
                        if !is_cancelled.load(Relaxed) {
                            let (result, _) = view.perform(task, *asks_providers);
                            let _ = results.send(Finished::Run(*position, Box::new(result)));
                        }
                    },
                );
            }
        }
    }
}

impl Background {
    /// Call this before anything changes, a buffer or a project. Work starts again after a pause.
    pub fn interrupt(&mut self, projects: &mut Projects) {
        self.collect(projects);
        if let Some(running) = &self.running {
            running.is_cancelled.store(true, Relaxed);
        }
        self.due = Some(Instant::now() + PAUSE);
    }

    /// Gives the projects what has been finished so far.
    fn collect(&self, projects: &mut Projects) {
        let running = self
            .running
            .as_ref()
            .filter(|it| !it.is_cancelled.load(Relaxed));
        let Some((running, project)) =
            running.and_then(|it| Some((it, projects.get_mut(&it.root)?)))
        else {
            return;
        };
        for finished in running.results.try_iter() {
            match finished {
                Finished::Survey(survey) => project.adopt_survey(*survey),
                Finished::Run(position, result) => project.adopt_result(position, *result),
            }
        }
    }

    /// When [`Self::start`] should be called. `None` if there is nothing to do, or the last work has not ended.
    pub fn due(&self) -> Option<Instant> {
        self.due.filter(|_| self.running.is_none())
    }

    /// `on_end` is called from the other thread, when [`Self::finish`] will not wait.
    pub fn start(
        &mut self,
        workspace: &Workspace,
        projects: &Projects,
        on_end: impl FnOnce() + Send + 'static,
    ) {
        self.due = None;
        let with_work = |project| Some((project, Work::of(project, workspace)?));
        let Some((project, work)) = projects.values().find_map(with_work) else {
            return;
        };
        let view = project.view(workspace);
        let (sender, results) = mpsc::channel();
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let flag = is_cancelled.clone();
        let thread = thread::Builder::new().spawn(move || {
            let work = || work.perform(&view, &flag, &sender);
            if parallel::with_deep_stack(|| contained(work)).is_err() {
                // The same work would fail again, so it waits for the next change.
                flag.store(true, Relaxed);
            }
            on_end();
        });
        self.running = thread.ok().map(|thread| Running {
            root: project.root.clone(),
            thread,
            results,
            is_cancelled,
        });
    }

    pub fn finish(&mut self, projects: &mut Projects) {
        self.collect(projects);
        if let Some(running) = self.running.take() {
            let _ = running.thread.join();
            if !running.is_cancelled.load(Relaxed) {
                self.due = Some(Instant::now());
            }
        }
    }
}

/// A run may have started providers, which must not outlive the server.
impl Drop for Background {
    fn drop(&mut self) {
        self.interrupt(&mut Projects::new());
        self.finish(&mut Projects::new());
    }
}
