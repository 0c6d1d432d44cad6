//! Child processes and temporary folders that must not outlive tfguard, even if a signal ends it.
//!
//! Children run in a session of their own, so Ctrl-C does not reach them, and tfguard has to kill them. While anything
//! is tracked here, the signals that would end tfguard are caught; then everything is cleaned up and the signal is
//! raised again. At any other time, and so when the engine takes over, signals are as the caller left them.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

#[derive(Clone, PartialEq)]
enum Leftover {
    /// By the id of its first process.
    ProcessGroup(u32),
    Folder(PathBuf),
}

/// The oldest first.
static TRACKED: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());

/// A new folder that only this user can enter. Dropping it removes it.
pub struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    pub fn new_in(parent: &Path) -> io::Result<TemporaryFolder> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        track(|| {
            let path = builder.prefix("tfguard").tempdir_in(parent)?.keep();
            Ok((Leftover::Folder(path.clone()), TemporaryFolder(path)))
        })
    }

    /// In the system's folder for temporary files.
    pub fn new() -> io::Result<TemporaryFolder> {
        TemporaryFolder::new_in(&std::path::absolute(std::env::temp_dir())?)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, name: &str, text: &str) -> io::Result<()> {
        fs::write(self.0.join(name), text)
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        release(Leftover::Folder(self.0.clone()));
    }
}

/// A child with no terminal, so that it cannot prompt. Dropping it kills the child and all that it started.
///
/// On Linux the child also dies with the thread that started it, which covers a tfguard that is killed outright.
pub struct ProcessGroup {
    pub child: Child,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command) -> io::Result<ProcessGroup> {
        system::detach(&mut command);
        track(|| {
            let child = command.spawn()?;
            Ok((Leftover::ProcessGroup(child.id()), ProcessGroup { child }))
        })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(not(unix))]
        let _ = self.child.kill().and_then(|()| self.child.wait());
        release(Leftover::ProcessGroup(self.child.id()));
    }
}

/// Runs `create`, and notes what it made. No signal is obeyed between the two.
fn track<T>(create: impl FnOnce() -> io::Result<(Leftover, T)>) -> io::Result<T> {
    let mut tracked = tracked();
    system::catch_signals()?;
    let created = create().map(|(leftover, created)| {
        tracked.push(leftover);
        created
    });
    settle(tracked);
    created
}

fn release(leftover: Leftover) {
    let mut tracked = tracked();
    tracked.retain(|other| *other != leftover);
    clean_up(leftover);
    settle(tracked);
}

fn tracked() -> MutexGuard<'static, Vec<Leftover>> {
    TRACKED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the signals back once nothing is tracked, and obeys one that was caught. The lock is held to the end, so that
/// no other thread can take the death of a child for a crash and go on to start the engine.
fn settle(mut tracked: MutexGuard<'_, Vec<Leftover>>) {
    if tracked.is_empty() {
        system::restore_signals();
    }
    if let Some(signal) = system::caught_signal() {
        // The newest first, so that a process is dead before its folder is removed.
        tracked.drain(..).rev().for_each(clean_up);
        system::restore_signals();
        system::die_of(signal);
    }
}

fn clean_up(leftover: Leftover) {
    match leftover {
        Leftover::ProcessGroup(leader) => system::kill_group(leader),
        // A process that has just been killed may still add a file, and then the first attempt fails.
        Leftover::Folder(path) => drop((0..3).find(|_| fs::remove_dir_all(&path).is_ok())),
    }
}

#[cfg(unix)]
mod system {
    use libc::c_int;
    use std::io::{self, Read};
    use std::os::fd::IntoRawFd;
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

    const ENDING: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

    /// The signal that has been caught, or zero.
    static CAUGHT: AtomicI32 = AtomicI32::new(0);
    /// The pipe through which the handler wakes the thread that cleans up.
    static WAKE: AtomicI32 = AtomicI32::new(-1);

    pub fn detach(command: &mut Command) {
        // SAFETY: the closure makes only async-signal-safe calls.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                #[cfg(target_os = "linux")]
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            })
        };
    }

    pub fn kill_group(leader: u32) {
        let leader = leader as libc::pid_t;
        // SAFETY: the group is one that this process made, and the status is not asked for.
        unsafe {
            libc::killpg(leader, libc::SIGKILL);
            // Otherwise the engine would inherit a dead child.
            libc::waitpid(leader, std::ptr::null_mut(), 0);
        }
    }

    pub fn catch_signals() -> io::Result<()> {
        if WAKE.load(SeqCst) < 0 {
            let (mut reader, writer) = io::pipe()?;
            std::thread::Builder::new().spawn(move || {
                if reader.read_exact(&mut [0]).is_ok() {
                    super::settle(super::tracked());
                }
            })?;
            WAKE.store(writer.into_raw_fd(), SeqCst);
        }
        switch_handlers(libc::SIG_DFL, handler());
        Ok(())
    }

    pub fn restore_signals() {
        switch_handlers(handler(), libc::SIG_DFL);
    }

    pub fn caught_signal() -> Option<i32> {
        Some(CAUGHT.load(SeqCst)).filter(|signal| *signal != 0)
    }

    pub fn die_of(signal: i32) {
        // SAFETY: raising a signal touches no memory.
        unsafe { libc::raise(signal) };
        // The first process of a container is not ended by a signal that it does not handle.
        std::process::exit(128 + signal);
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
}

/// On Windows the console sends Ctrl-C to the children too, and no signal is caught.
#[cfg(not(unix))]
mod system {
    pub fn detach(_: &mut std::process::Command) {}
    pub fn kill_group(_: u32) {}
    pub fn catch_signals() -> std::io::Result<()> {
        Ok(())
    }
    pub fn restore_signals() {}
    pub fn caught_signal() -> Option<i32> {
        None
    }
    pub fn die_of(_: i32) {}
}
