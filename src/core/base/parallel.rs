//! Where work runs: on a deep stack, and on several threads.

use std::io::IsTerminal;
use std::panic;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, mpsc};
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
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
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
    std::thread::scope(|scope| {
        let helper = std::thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, &second);
        let own = first();
        let joined = helper.map(|it| {
            it.join()
                .unwrap_or_else(|panic| panic::resume_unwind(panic))
        });
        (own, joined.unwrap_or_else(|_| second()))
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
    std::thread::scope(|scope| {
        let (running, finished) = mpsc::channel::<()>();
        if let Some(verb) = verb.filter(|_| std::io::stderr().is_terminal()) {
            let done = &done;
            scope.spawn(move || {
                show_progress(&finished, || {
                    format!("{verb} {} of {count}", done.load(Relaxed))
                })
            });
        }
        // If a thread cannot be started, the others do its share.
        let spawn = |_| {
            std::thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, take_all)
                .ok()
        };
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        take_all();
        for helper in helpers {
            helper
                .join()
                .unwrap_or_else(|panic| panic::resume_unwind(panic));
        }
        drop(running);
    });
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
    fn results_keep_their_order() {
        let numbers: Vec<usize> = (0..100).collect();
        assert_eq!(map(&numbers, "", |number| *number), numbers);
    }
}
