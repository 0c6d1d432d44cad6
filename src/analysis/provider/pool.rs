//! The providers of one job. They run in parallel, and share one time limit.

use super::cache::ProviderCache;
use super::plugin::ProviderEnvironment;
use super::sensitive::sensitive_in;
use super::session::{ProviderSession, Verdict};
use super::{LockedProvider, ProviderFailure, Submission};
use crate::base::ids::{Id, Table};
use crate::base::world::World;
use crate::lang::syntax::Expr;
use crate::plan::config::Resource;
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

/// How long a run waits for all of its providers together.
pub const BUDGET: Duration = Duration::from_secs(8);
/// The part of the budget that is kept for validation, so that one provider that hangs at its start does not use up
/// the time of the others.
const RESERVE: Duration = Duration::from_millis(750);
/// Enough for a value that is nested as deeply as any may be.
const STACK: usize = 16 << 20;

/// Dropping it ends every provider.
pub struct Pool {
    sessions: Table<LockedProvider, Result<ProviderSession, ProviderFailure>>,
    time_left: Duration,
}

impl Pool {
    /// Verifies each provider and gets its schemas, which starts only those whose schemas are not cached.
    pub fn open(world: &dyn World, root: &Path, providers: &Table<LockedProvider>) -> Pool {
        let cache = ProviderCache::of_user(world);
        let environment = ProviderEnvironment::new(world, root);
        let start = Instant::now();
        let deadline = start + BUDGET - RESERVE;
        let opened = on_own_threads(providers.iter(), |locked| {
            ProviderSession::open(locked, cache.clone(), environment.clone(), deadline)
        });
        Pool {
            sessions: opened.into_iter().map(Result::flatten).collect(),
            time_left: BUDGET.saturating_sub(start.elapsed()),
        }
    }

    /// The expressions in a resource that its provider calls sensitive.
    pub fn sensitive<'a>(
        &mut self,
        provider: Id<LockedProvider>,
        resource: &'a Resource,
    ) -> Vec<&'a Expr> {
        let mut found = Vec::new();
        if let Ok(session) = &mut self.sessions[provider]
            && let Some(schema) = session.schema(resource.mode, &resource.type_name)
        {
            sensitive_in(&resource.body, &schema, &mut found);
        }
        found
    }

    /// Has each provider judge its own instances. One that malfunctions is not asked again.
    pub fn judge<'a>(
        &mut self,
        instances: &Table<LockedProvider, Vec<Submission<'a>>>,
    ) -> Table<LockedProvider, Verdict<'a>> {
        let start = Instant::now();
        let deadline = start + self.time_left;
        let work = self.sessions.iter_mut().zip(instances.iter());
        let judged = on_own_threads(work, |(session, instances)| {
            let open = session.as_mut().map_err(|failure| *failure)?;
            let verdict = open.judge(instances, deadline);
            if let Some(failure) = verdict.failure.filter(|it| it.is_malfunction()) {
                *session = Err(failure);
            }
            Ok(verdict)
        });
        self.time_left = self.time_left.saturating_sub(start.elapsed());
        let failed = |failure| Verdict {
            refusals: Vec::new(),
            failure: Some(failure),
        };
        let verdicts = judged.into_iter().map(Result::flatten);
        verdicts.map(|it| it.unwrap_or_else(failed)).collect()
    }
}

/// Each item gets a thread, however few the processors, since the threads mostly wait.
fn on_own_threads<T: Send, R: Send>(
    items: impl Iterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<Result<R, ProviderFailure>> {
    thread::scope(|scope| {
        let work = &work;
        let spawn = |item| {
            let builder = thread::Builder::new().stack_size(STACK);
            builder.spawn_scoped(scope, move || work(item))
        };
        let threads: Vec<_> = items.map(spawn).collect();
        let join = |thread: ScopedJoinHandle<R>| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        let results = threads.into_iter().map(|thread| thread.map(join));
        results
            .map(|result| result.or(Err(ProviderFailure::CannotStart)))
            .collect()
    })
}
