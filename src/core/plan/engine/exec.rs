//! Hands the process over to the engine.

use super::{Program, VisitedShims};
use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitCode};

/// Rust ignores SIGPIPE before `main` and resets it for a child, so the caller's setting is read before that.
#[cfg(unix)]
mod sigpipe {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    static WAS_IGNORED: AtomicBool = AtomicBool::new(false);

    #[used]
    #[cfg_attr(
        target_vendor = "apple",
        unsafe(link_section = "__DATA,__mod_init_func")
    )]
    #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
    static BEFORE_MAIN: extern "C" fn() = note;

    extern "C" fn note() {
        // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only fills it in.
        let handler = unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut current);
            current.sa_sigaction
        };
        WAS_IGNORED.store(handler == libc::SIG_IGN, Relaxed);
    }

    pub fn restore() {
        if WAS_IGNORED.load(Relaxed) {
            // SAFETY: ignoring a signal installs no handler.
            unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        }
    }
}

/// Returns only if the engine cannot be started.
pub fn become_engine(
    engine: &Program,
    arguments: &[OsString],
    visited: &VisitedShims<'_>,
) -> io::Result<ExitCode> {
    let mut command = Command::new(&engine.path);
    command.args(arguments);
    // Any other engine gets the environment just as the user had it.
    if engine.is_shim() {
        command.envs(
            visited
                .extended(&engine.path)
                .map(|value| (VisitedShims::VARIABLE, value)),
        );
    } else if !visited.shims().is_empty() {
        command.env_remove(VisitedShims::VARIABLE);
    }
    hand_over(command)
}

#[cfg(unix)]
fn hand_over(mut command: Command) -> io::Result<ExitCode> {
    use std::os::unix::process::CommandExt;
    // SAFETY: the closure makes one async-signal-safe call.
    unsafe {
        command.pre_exec(|| {
            sigpipe::restore();
            Ok(())
        })
    };
    Err(command.exec())
}

/// The console sends Ctrl-C to the engine as well, so tfguard only has to outlive it.
#[cfg(not(unix))]
fn hand_over(mut command: Command) -> io::Result<ExitCode> {
    let _ = ctrlc::set_handler(|| {});
    let status = command.status()?;
    std::process::exit(status.code().unwrap_or(1))
}
