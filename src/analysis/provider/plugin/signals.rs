//! Makes sure that no provider, and no socket, outlives a tfguard that a signal ends.
//!
//! Providers ignore Ctrl-C, so tfguard has to kill them. While one runs, the signals that would end tfguard are
//! caught; then everything is cleaned up and the signal is raised again. At any other time, and so when the engine
//! starts, they are as the caller left them.

use crate::base::world::machine;
use libc::c_int;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

const ENDING: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// What a provider would leave behind.
pub struct Leftovers {
    /// The first process of its process group.
    pub leader: u32,
    pub folder: PathBuf,
}

static RUNNING: Mutex<Vec<Leftovers>> = Mutex::new(Vec::new());
/// The signal that has been caught, or zero.
static CAUGHT: AtomicI32 = AtomicI32::new(0);
/// The pipe through which the handler wakes the thread that cleans up.
static WAKE: AtomicI32 = AtomicI32::new(-1);

/// Runs `start`, and notes what it started.
pub fn begin<T>(start: impl FnOnce() -> io::Result<(Leftovers, T)>) -> io::Result<T> {
    let mut running = running();
    if WAKE.load(SeqCst) < 0 {
        start_watcher()?;
    }
    switch_handlers(libc::SIG_DFL, handler());
    match start() {
        Ok((leftovers, started)) => {
            running.push(leftovers);
            Ok(started)
        }
        Err(error) => {
            settle(running);
            Err(error)
        }
    }
}

/// Kills the process group with this leader, and removes its folder.
pub fn end(leader: u32) {
    let mut running = running();
    running
        .extract_if(.., |leftovers| leftovers.leader == leader)
        .for_each(clean_up);
    settle(running);
}

fn running() -> MutexGuard<'static, Vec<Leftovers>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the signals back once nothing runs, and obeys one that was caught. The lock is held to the end, so that
/// no other thread can take the death of a provider for a crash and go on to start the engine.
fn settle(mut running: MutexGuard<'_, Vec<Leftovers>>) {
    if running.is_empty() {
        switch_handlers(handler(), libc::SIG_DFL);
    }
    let signal = CAUGHT.load(SeqCst);
    if signal != 0 {
        running.drain(..).for_each(clean_up);
        switch_handlers(handler(), libc::SIG_DFL);
        // SAFETY: raising a signal touches no memory.
        unsafe { libc::raise(signal) };
        // The first process of a container is not ended by a signal that it does not handle.
        std::process::exit(128 + signal);
    }
}

fn clean_up(leftovers: Leftovers) {
    let leader = leftovers.leader as libc::pid_t;
    // SAFETY: the group is one that this process made, and the status is not asked for.
    unsafe {
        libc::killpg(leader, libc::SIGKILL);
        // Otherwise the engine would inherit a dead child. One that has left its group is killed by its own id.
        if libc::waitpid(leader, std::ptr::null_mut(), libc::WNOHANG) == 0 {
            libc::kill(leader, libc::SIGKILL);
            libc::waitpid(leader, std::ptr::null_mut(), 0);
        }
    }
    machine::remove_private_folder(&leftovers.folder);
}

fn start_watcher() -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    std::thread::Builder::new().spawn(move || {
        if reader.read_exact(&mut [0]).is_ok() {
            settle(running());
        }
    })?;
    WAKE.store(writer.into_raw_fd(), SeqCst);
    Ok(())
}

fn handler() -> libc::sighandler_t {
    extern "C" fn note(signal: c_int) {
        if CAUGHT.swap(signal, SeqCst) == 0 {
            // SAFETY: `write` is async-signal-safe, and the pipe is never closed.
            unsafe { libc::write(WAKE.load(SeqCst), [0u8].as_ptr().cast(), 1) };
        }
    }
    note as extern "C" fn(c_int) as libc::sighandler_t
}

/// A signal that the caller ignores has neither handler, and so stays ignored.
fn switch_handlers(from: libc::sighandler_t, to: libc::sighandler_t) {
    for signal in ENDING {
        // SAFETY: a zeroed `sigaction` is valid, and the only handler that is installed is async-signal-safe.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == from {
                action.sa_sigaction = to;
                action.sa_flags = libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}
