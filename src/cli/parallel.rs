//! Where work runs: on a deep stack, and on several threads.

use std::io::IsTerminal;
use std::panic;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// Room for the evaluation depth limit. Only the pages that are touched cost anything.
const STACK: usize = 64 << 20;

pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(STACK, work)
}

/// Maps on all cores and keeps the order. Past one second, a terminal sees `verb` and a count.
pub fn map<T: Sync, R: Send>(items: &[T], verb: &str, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const QUIET: Duration = Duration::from_secs(1);
    let (next, done, started) = (AtomicUsize::new(0), AtomicUsize::new(0), Instant::now());
    let take_all = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < items.len());
        indexes
            .map(|index| (index, work(&items[index])))
            .inspect(|_| _ = done.fetch_add(1, Relaxed))
            .collect::<Vec<_>>()
    };
    let cores = if items.len() > 1 {
        std::thread::available_parallelism().map_or(1, usize::from)
    } else {
        1
    };
    let mut results = std::thread::scope(|scope| {
        let (running, finished) = mpsc::channel::<()>();
        if std::io::stderr().is_terminal() {
            let done = &done;
            scope.spawn(move || {
                while finished.recv_timeout(QUIET / 10) == Err(mpsc::RecvTimeoutError::Timeout) {
                    if started.elapsed() > QUIET {
                        eprint!(
                            "\rtfguard: {verb} {} of {}",
                            done.load(Relaxed),
                            items.len()
                        );
                    }
                }
                if started.elapsed() > QUIET {
                    eprint!("\r{:60}\r", "");
                }
            });
        }
        let spawn = |_| {
            std::thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, take_all)
                .ok()
        };
        let helpers: Vec<_> = (1..cores.min(items.len())).filter_map(spawn).collect();
        let mut results = take_all();
        for helper in helpers {
            results.extend(
                helper
                    .join()
                    .unwrap_or_else(|panic| panic::resume_unwind(panic)),
            );
        }
        drop(running);
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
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
