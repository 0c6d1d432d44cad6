//! The one line that tells someone at a terminal what tfguard is waiting for.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const DELAY: Duration = Duration::from_secs(1);
/// A line that wraps cannot be wiped.
const WIDTH: usize = 70;

/// The line appears if this lives for a second, and is wiped when it is dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(waiting_for: &str) -> Progress {
        if !stderr().is_terminal() {
            return Progress(None);
        }
        let line = crate::base::words::shorten(&format!("tfguard: asking {waiting_for}"), WIDTH);
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            if stopped.recv_timeout(DELAY) == Err(RecvTimeoutError::Timeout) {
                let _ = stderr().write_all(format!("\r{line}").as_bytes());
                let _ = stopped.recv();
                let blank = " ".repeat(line.chars().count());
                let _ = stderr().write_all(format!("\r{blank}\r").as_bytes());
            }
        });
        Progress(thread.ok().map(|thread| (stop, thread)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
