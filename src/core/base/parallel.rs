//! Where work runs: on a deep stack, and on several threads.

use std::io::IsTerminal;
use std::panic;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

/// Room for the evaluation depth limit. Only the pages that are touched cost anything.
const STACK: usize = 64 << 20;

pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(STACK, work)
}

/// Locks a mutex, also if a thread panicked while it held it. Such a panic is reported where it is caught.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many threads are worth starting for this many items.
pub fn threads_for(items: usize) -> usize {
    // Asking for the number of cores reads several files.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    if items > 1 { items.min(*CORES) } else { 1 }
}

/// Maps on all cores and keeps the order. Past one second, a terminal sees `verb` and a count.
pub fn map<T: Sync, R: Send>(items: &[T], verb: &str, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_on(threads_for(items.len()), items, verb, work)
}

/// For work that takes no more than a moment, and so shows no progress.
pub fn for_each<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    spread(threads_for(items.len()), items.len(), None, &|index| {
        work(&items[index])
    });
}

/// Does two things side by side, or one after the other if no thread can be started.
pub fn join<A, B: Send>(first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let helper = start_helpers(scope, 1, &second).pop();
        let own = first();
        (own, helper.map_or_else(&second, result_of))
    })
}

pub fn map_on<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    verb: &str,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::new(None)).collect();
    spread(threads, items.len(), Some(verb), &|index| {
        let result = work(&items[index]);
        *locked(&results[index]) = Some(result);
    });
    results
        .iter()
        .filter_map(|result| locked(result).take())
        .collect()
}

/// Calls `work` with each index below `count`. It is not generic, so that the threads' code is compiled only once.
fn spread(threads: usize, count: usize, verb: Option<&str>, work: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    let done = AtomicUsize::new(0);
    let take_all = || {
        while let Some(index) = Some(next.fetch_add(1, Relaxed)).filter(|&index| index < count) {
            work(index);
            done.fetch_add(1, Relaxed);
        }
    };
    let verb = verb.filter(|_| count > 0 && std::io::stderr().is_terminal());
    thread::scope(|scope| {
        let (running, finished) = mpsc::channel::<()>();
        if let Some(verb) = verb {
            let done = &done;
            scope.spawn(move || {
                show_progress(&finished, || {
                    format!("{verb} {} of {count}", done.load(Relaxed))
                })
            });
        }
        // If a thread cannot be started, the others do its share.
        let helpers = start_helpers(scope, threads.saturating_sub(1), &take_all);
        take_all();
        helpers.into_iter().for_each(result_of);
        drop(running);
    });
}

/// Starts up to `count` threads that each do `work`.
///
/// Some kernels put a new thread on its parent's core, and leave it there for longer than most runs take. A thread that
/// is woken gets an idle core. So all wait for each other before they begin.
fn start_helpers<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    count: usize,
    work: &'scope (dyn Fn() -> T + Sync),
) -> Vec<ScopedJoinHandle<'scope, T>> {
    // How many will wait is known only once they have been started.
    let start_line = Arc::new(OnceLock::<Barrier>::new());
    let spawn = |_| {
        let start_line = start_line.clone();
        let help = move || {
            start_line.wait().wait();
            work()
        };
        let builder = thread::Builder::new().stack_size(STACK);
        builder.spawn_scoped(scope, help).ok()
    };
    let helpers: Vec<_> = (0..count).filter_map(spawn).collect();
    let everyone = start_line.get_or_init(|| Barrier::new(helpers.len() + 1));
    everyone.wait();
    helpers
}

/// Waits for a helper, and passes its panic on.
fn result_of<T>(helper: ScopedJoinHandle<'_, T>) -> T {
    helper
        .join()
        .unwrap_or_else(|panic| panic::resume_unwind(panic))
}

/// Keeps one line up to date until the channel closes, and then wipes it.
fn show_progress(finished: &mpsc::Receiver<()>, line: impl Fn() -> String) {
    const QUIET: Duration = Duration::from_secs(1);
    let started = Instant::now();
    while finished.recv_timeout(QUIET / 10) == Err(mpsc::RecvTimeoutError::Timeout) {
        if started.elapsed() > QUIET {
            eprint!("\rtfguard: {}", line());
        }
    }
    if started.elapsed() > QUIET {
        eprint!("\r{:60}\r", "");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_work_at_the_same_time_as_their_parent() {
        let everyone = Barrier::new(3);
        let led = map_on(3, &[(); 3], "", |()| everyone.wait().is_leader());
        assert_eq!(led.iter().filter(|&&is_leader| is_leader).count(), 1);
    }

    #[test]
    #[should_panic(expected = "in the helper")]
    fn a_helpers_panic_reaches_its_parent() {
        join(|| (), || panic!("in the helper"));
    }

    #[test]
    fn results_keep_their_order() {
        let numbers: Vec<usize> = (0..100).collect();
        assert_eq!(map(&numbers, "", |number| *number), numbers);
    }
}
