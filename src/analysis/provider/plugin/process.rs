//! Starts a provider's program, reads its first line, and ends it with its children.

use super::ProviderEnvironment;
use crate::analysis::provider::ProviderFailure;
use crate::base::world::machine::{ProcessGroup, TemporaryFolder};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

/// A provider refuses to run without these.
const HANDSHAKE_VARIABLES: [(&str, &str); 2] = [
    (
        "TF_PLUGIN_MAGIC_COOKIE",
        "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    ),
    ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
];

/// A provider lives for a moment here, and would spend much of it on logs and on collecting garbage.
/// The user's own values for these variables take precedence.
const FAST_START: [(&str, &str); 3] = [
    ("TF_LOG_SDK", "off"),
    ("GOGC", "400"),
    ("GOMEMLIMIT", "1GiB"),
];

const MAX_FIRST_LINE: u64 = 4096;

/// Dropping it kills the program and all that it started, and removes its socket.
pub struct Process {
    group: ProcessGroup,
    socket_folder: TemporaryFolder,
    first_line: Receiver<String>,
    /// The thread that started the program lives until this is dropped.
    _parent: Sender<()>,
}

/// What a provider's first line says.
#[derive(Debug, PartialEq)]
pub struct Handshake {
    pub protocol: u32,
    pub socket: PathBuf,
}

impl Process {
    pub fn start(program: &Path, environment: &ProviderEnvironment) -> io::Result<Process> {
        let mut command = Command::new(program);
        command
            .current_dir(&environment.folder)
            .env_clear()
            .envs(FAST_START)
            .envs(environment.variables.iter().cloned())
            .envs(HANDSHAKE_VARIABLES)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let temporary = environment.temporary.clone();
        let (send_started, started) = mpsc::channel();
        let (send_line, first_line) = mpsc::channel();
        let (parent, dropped) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let mut spawned = spawn(command, &temporary);
            let output = spawned.as_mut().ok();
            let output = output.and_then(|(group, _)| group.child.stdout.take());
            let _ = send_started.send(spawned);
            if let Some(output) = output {
                read_output(output, send_line);
                let _ = dropped.recv();
            }
        })?;
        let (group, socket_folder) = started.recv().map_err(io::Error::other)??;
        Ok(Process {
            group,
            socket_folder,
            first_line,
            _parent: parent,
        })
    }

    pub fn handshake(&mut self, deadline: Instant) -> Result<Handshake, ProviderFailure> {
        while Instant::now() < deadline {
            match self.first_line.recv_timeout(Duration::from_millis(50)) {
                Ok(line) if line.is_empty() => return Err(ProviderFailure::Crashed),
                Ok(line) => {
                    return parse(&line, self.socket_folder.path())
                        .ok_or(ProviderFailure::ProtocolError);
                }
                // A child of the program may hold its output open after the program has gone.
                Err(RecvTimeoutError::Timeout)
                    if matches!(self.group.child.try_wait(), Ok(None)) => {}
                Err(_) => return Err(ProviderFailure::Crashed),
            }
        }
        Err(ProviderFailure::OutOfTime)
    }
}

/// Starts the program with a private folder for its socket.
fn spawn(
    mut command: Command,
    temporary: &[PathBuf],
) -> io::Result<(ProcessGroup, TemporaryFolder)> {
    let mut made = temporary.iter().map(|path| TemporaryFolder::new_in(path));
    let folder = made.find_map(Result::ok).ok_or(io::ErrorKind::NotFound)?;
    // Older providers know only `TMPDIR`.
    command.env("PLUGIN_UNIX_SOCKET_DIR", folder.path());
    command.env("TMPDIR", folder.path());
    Ok((ProcessGroup::spawn(command)?, folder))
}

/// Sends the first line, and discards the rest so that the program never waits on a full pipe.
fn read_output(output: ChildStdout, first_line: Sender<String>) {
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    let _ = (&mut output)
        .take(MAX_FIRST_LINE)
        .read_until(b'\n', &mut line);
    let _ = first_line.send(String::from_utf8_lossy(&line).into_owned());
    let _ = io::copy(&mut output, &mut io::sink());
}

/// Reads `1|5|unix|/path|grpc|`. tfguard calls no socket but one in the folder that it made.
fn parse(line: &str, socket_folder: &Path) -> Option<Handshake> {
    let fields: Vec<&str> = line.trim().split('|').collect();
    let ["1", protocol @ ("5" | "6"), "unix", socket, "grpc", ..] = fields[..] else {
        return None;
    };
    let socket = PathBuf::from(socket);
    let inside = socket.strip_prefix(socket_folder).ok()?;
    if inside.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    Some(Handshake {
        protocol: protocol.parse().ok()?,
        socket,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_grpc_on_a_socket_in_the_private_folder_is_accepted() {
        let folder = Path::new("/private");
        let handshake = parse("1|6|unix|/private/s|grpc|\n", folder).unwrap();
        assert_eq!(handshake.protocol, 6);
        assert_eq!(handshake.socket, Path::new("/private/s"));
        for line in [
            "1|4|unix|/private/s|grpc|",
            "2|5|unix|/private/s|grpc|",
            "1|5|unix|/private/s|netrpc|",
            "1|5|tcp|/private/s|grpc|",
            "1|5|unix|/other/s|grpc|",
            "1|5|unix|/private/../s|grpc|",
            "hello",
        ] {
            assert_eq!(parse(line, folder), None, "{line}");
        }
    }
}
