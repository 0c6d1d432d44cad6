//! Plans and checks everything anew in the background, once the typing pauses.
//!
//! A keystroke only performs the known tasks again, since planning reads the whole repository. Yet an edit can
//! change which module a file belongs to, and files come and go on disk. This catches up with both.

use super::plan::{Plan, Plans};
use super::workspace::Workspace;
use crate::base::parallel;
use crate::preflight::contained;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Refresh {
    due: Option<Instant>,
    running: Option<Running>,
}

struct Running {
    thread: JoinHandle<Option<Plans>>,
    is_stale: Arc<AtomicBool>,
}

impl Refresh {
    /// Something has changed, so a refresh that is under way is of no use.
    pub fn start_over(&mut self) {
        self.cancel();
        self.due = Some(Instant::now() + PAUSE);
    }

    pub fn cancel(&mut self) {
        self.due = None;
        if let Some(running) = &self.running {
            running.is_stale.store(true, Relaxed);
        }
    }

    pub fn is_pending(&self) -> bool {
        self.due.is_some() || self.running.is_some()
    }

    /// How long until the next should start. `None` if none is due, or the last has not ended.
    pub fn time_left(&self) -> Option<Duration> {
        let due = self.due.filter(|_| self.running.is_none())?;
        Some(due.saturating_duration_since(Instant::now()))
    }

    /// `on_end` is called from the other thread, when [`Self::finish`] will not wait.
    pub fn start(&mut self, workspace: &Workspace, on_end: impl FnOnce() + Send + 'static) {
        let world = workspace.snapshot();
        let open_files = workspace.open_files();
        let providers = workspace.client.wants_providers;
        let is_stale = Arc::new(AtomicBool::new(false));
        let stale = is_stale.clone();
        let work = move || {
            let mut plans = Plans::new();
            for (root, open) in open_files {
                let mut plan = Plan::new(&world, &root, &open, providers);
                while !plan.is_done() && !stale.load(Relaxed) {
                    plan.advance(&world);
                }
                plans.insert(root, plan);
            }
            plans
        };
        let thread = thread::Builder::new().spawn(move || {
            let plans = parallel::with_deep_stack(|| contained(work)).ok();
            on_end();
            plans
        });
        self.due = None;
        self.running = thread.ok().map(|thread| Running { thread, is_stale });
    }

    /// The new plans, unless something has changed since they were started.
    pub fn finish(&mut self) -> Option<Plans> {
        let running = self.running.take()?;
        let plans = running.thread.join().ok()??;
        (!running.is_stale.load(Relaxed)).then_some(plans)
    }
}

/// A refresh may have started providers, which must not outlive the server.
impl Drop for Refresh {
    fn drop(&mut self) {
        self.cancel();
        self.finish();
    }
}
