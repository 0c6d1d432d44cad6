//! The providers of one run, worked side by side within one budget of time.

use super::cache::Cache;
use super::plugin::Environment;
use super::sensitive::sensitive_in;
use super::session::{Refusals, Session};
use super::{Instance, Locked, ProviderFailure};
use crate::base::ids::{Id, Table};
use crate::base::world::World;
use crate::lang::syntax::Expr;
use crate::plan::config::Resource;
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

/// How long a run waits for all of its providers together.
pub const BUDGET: Duration = Duration::from_secs(8);
/// What is kept back for the others, should one hang as it starts.
const RESERVE: Duration = Duration::from_millis(750);
/// Enough for a value that is nested as deeply as any may be.
const STACK: usize = 16 << 20;

/// Dropping it ends every provider.
pub struct Pool {
    sessions: Table<Locked, Result<Session, ProviderFailure>>,
    time_left: Duration,
}

/// What one provider made of its instances.
pub struct Verdict<'a> {
    pub refusals: Refusals<'a>,
    pub trouble: Option<ProviderFailure>,
}

impl Pool {
    /// Verifies each provider and gets its schemas, which starts only those whose schemas are not cached.
    pub fn open(world: &dyn World, root: &Path, providers: &Table<Locked>) -> Pool {
        let cache = Cache::of_user(world);
        let environment = Environment::new(world, root);
        let start = Instant::now();
        let deadline = start + BUDGET - RESERVE;
        let opened = side_by_side(providers.iter(), |locked| {
            Session::open(locked, cache.clone(), environment.clone(), deadline)
        });
        Pool {
            sessions: opened.into_iter().map(Result::flatten).collect(),
            time_left: BUDGET.saturating_sub(start.elapsed()),
        }
    }

    /// The expressions in a resource that its provider calls sensitive.
    pub fn sensitive<'a>(&mut self, provider: Id<Locked>, resource: &'a Resource) -> Vec<&'a Expr> {
        let mut found = Vec::new();
        if let Ok(session) = &mut self.sessions[provider]
            && let Some(schema) = session.schema(resource.mode, &resource.type_name)
        {
            sensitive_in(&resource.body, &schema, &mut found);
        }
        found
    }

    /// Has each provider judge its own instances. One that fails is ended, and not asked again.
    pub fn judge<'a>(
        &mut self,
        instances: &Table<Locked, Vec<Instance<'a>>>,
    ) -> Table<Locked, Verdict<'a>> {
        let start = Instant::now();
        let deadline = start + self.time_left;
        let work = std::mem::take(&mut self.sessions)
            .into_iter()
            .zip(instances.iter());
        let judged = side_by_side(work, |(session, instances)| {
            let mut refusals = Vec::new();
            let session = session.and_then(|mut session| {
                session.judge(instances, deadline, &mut refusals)?;
                Ok(session)
            });
            (session, refusals)
        });
        self.time_left = self.time_left.saturating_sub(start.elapsed());
        let mut verdicts = Table::default();
        for outcome in judged {
            let (session, refusals) = outcome.unwrap_or_else(|trouble| (Err(trouble), Vec::new()));
            let trouble = session.as_ref().err().copied();
            verdicts.push(Verdict { refusals, trouble });
            self.sessions.push(session);
        }
        verdicts
    }
}

/// Each item gets a thread, however few the processors, since the threads mostly wait.
fn side_by_side<T: Send, R: Send>(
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
