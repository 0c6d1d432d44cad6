//! The providers of one job. They run in parallel, and share one time limit.

use super::cache::{Fingerprint, ProviderCache};
use super::plugin::ProviderEnvironment;
use super::schema::Schema;
use super::sensitive::sensitive_in;
use super::session::{ProviderSession, Verdict};
use super::{LockedProvider, ProviderFailure, Submission};
use crate::base::ids::{Id, Table};
use crate::base::parallel::locked;
use crate::base::world::World;
use crate::lang::syntax::Expr;
use crate::plan::config::Resource;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

/// How long a run waits for all of its providers together.
pub const BUDGET: Duration = Duration::from_secs(8);
/// The part of the budget that is kept for validation, so that one provider that hangs at its start does not use up
/// the time of the others.
const RESERVE: Duration = Duration::from_millis(750);
/// Enough for a value that is nested as deeply as any may be.
const STACK: usize = 16 << 20;

type SharedSession = Arc<Mutex<ProviderSession>>;

/// The sessions that the jobs of one command share, so that each distinct provider is started once. A provider ends
/// when this and the pools that use it have been dropped.
#[derive(Default)]
pub struct SharedSessions {
    /// By the package's hash and the environment.
    sessions: Mutex<foldhash::HashMap<(String, Fingerprint), SharedSession>>,
}

pub struct Pool {
    sessions: Table<LockedProvider, Result<SharedSession, ProviderFailure>>,
    /// The root module's folder.
    folder: PathBuf,
    time_left: Duration,
}

impl Pool {
    /// Verifies each provider and gets its schemas, which starts only those whose schemas are not cached.
    pub fn open(
        world: &dyn World,
        root: &Path,
        providers: &Table<LockedProvider>,
        shared: &SharedSessions,
    ) -> Pool {
        let cache = ProviderCache::of_user(world);
        let environment = ProviderEnvironment::new(world, root);
        let clock = Clock::start(BUDGET - RESERVE);
        let opened = on_own_threads(providers.iter(), |provider| {
            let mut clock = clock;
            let mut open = || {
                let package = provider.verify(&cache, clock.deadline())?;
                let key = (package.hash.clone(), environment.fingerprint());
                let new = || ProviderSession::new(package, cache.clone(), environment.clone());
                let session = locked(&shared.sessions)
                    .entry(key)
                    .or_insert_with(|| Arc::new(Mutex::new(new())))
                    .clone();
                clock.wait_for(&session).load_schemas(clock.deadline())?;
                Ok(session)
            };
            (open(), clock.used())
        });
        let (sessions, used) = with_longest_time(opened);
        Pool {
            sessions: sessions.into_iter().collect(),
            folder: environment.folder,
            time_left: BUDGET.saturating_sub(used),
        }
    }

    /// The expressions in a resource that its provider calls sensitive.
    pub fn sensitive<'a>(
        &mut self,
        provider: Id<LockedProvider>,
        resource: &'a Resource,
    ) -> Vec<&'a Expr> {
        let mut found = Vec::new();
        if let Some(schema) = self.schema(provider, resource) {
            sensitive_in(&resource.body, &schema, &mut found);
        }
        found
    }

    pub fn schema(&self, provider: Id<LockedProvider>, resource: &Resource) -> Option<Arc<Schema>> {
        locked(self.sessions[provider].as_ref().ok()?)
            .schema(resource.mode.into(), &resource.type_name)
    }

    /// Replaces the schemas that were cached in another environment, and tells whether there were any.
    pub fn update_schemas(&mut self) -> bool {
        let mut clock = Clock::start(self.time_left);
        let mut any = false;
        for session in self.sessions.iter_mut() {
            let Ok(open) = session.clone() else {
                continue;
            };
            let updated = clock.wait_for(&open).update_schemas(clock.deadline());
            any |= updated != Ok(false);
            if let Err(failure) = updated {
                *session = Err(failure);
            }
        }
        self.time_left = self.time_left.saturating_sub(clock.used());
        any
    }

    /// Has each provider judge its own instances. One that malfunctions is not asked again.
    pub fn judge<'a>(
        &mut self,
        instances: &Table<LockedProvider, Vec<Submission<'a>>>,
    ) -> Table<LockedProvider, Verdict<'a>> {
        let clock = Clock::start(self.time_left);
        let work = self.sessions.iter_mut().zip(instances.iter());
        let judged = on_own_threads(work, |(session, instances)| {
            let mut clock = clock;
            let verdict = session.clone().map(|open| {
                let mut open = clock.wait_for(&open);
                open.judge(instances, &self.folder, clock.deadline())
            });
            let failure = verdict.as_ref().ok().and_then(|verdict| verdict.failure);
            if let Some(failure) = failure.filter(|it| it.is_malfunction()) {
                *session = Err(failure);
            }
            (verdict, clock.used())
        });
        let (verdicts, used) = with_longest_time(judged);
        self.time_left = self.time_left.saturating_sub(used);
        let failed = |failure| Verdict {
            refusals: Vec::new(),
            failure: Some(failure),
        };
        let verdicts = verdicts.into_iter();
        verdicts.map(|it| it.unwrap_or_else(failed)).collect()
    }
}

/// Measures a job's time with one provider. It stands still while another job is using the provider.
#[derive(Clone, Copy)]
struct Clock {
    start: Instant,
    allowed: Duration,
}

impl Clock {
    fn start(allowed: Duration) -> Clock {
        let start = Instant::now();
        Clock { start, allowed }
    }

    fn wait_for<'s>(&mut self, session: &'s SharedSession) -> MutexGuard<'s, ProviderSession> {
        let before = Instant::now();
        let session = locked(session);
        self.start += before.elapsed();
        session
    }

    fn deadline(self) -> Instant {
        self.start + self.allowed
    }

    fn used(self) -> Duration {
        self.start.elapsed()
    }
}

type Timed<T> = (Result<T, ProviderFailure>, Duration);

/// The results of [`on_own_threads`], and the time that the slowest took.
fn with_longest_time<T>(
    results: Vec<Result<Timed<T>, ProviderFailure>>,
) -> (Vec<Result<T, ProviderFailure>>, Duration) {
    let longest = results.iter().flatten().map(|(_, used)| *used).max();
    let results = results.into_iter().map(|result| result?.0);
    (results.collect(), longest.unwrap_or_default())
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
