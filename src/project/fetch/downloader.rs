//! Runs the engine and git for downloads: with no terminal, a clean environment and a time limit.

use super::causes;
use crate::base::words;
use crate::base::world::World;
use crate::base::world::machine::{
    CacheLock, Download, DownloadCache, ProcessGroup, TemporaryFolder,
};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// Prefixes of the variables that are meant for the user's own root module, or that open a window for a password.
const FOR_THE_USERS_MODULE: [&str; 8] = [
    "TF_CLI_ARGS",
    "TF_DATA_DIR",
    "TF_WORKSPACE",
    "TF_LOG",
    "TF_VAR_",
    "TF_ENCRYPTION",
    "TF_REATTACH_PROVIDERS",
    "SSH_ASKPASS",
];

/// Git sets these for a hook. A clone that inherited them would write to the user's own repository.
const FOR_THE_USERS_REPOSITORY: [&str; 10] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const NO_PROMPTS: [(&str, &str); 3] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
];

const LIMIT_ADVICE: &str = "; TFGUARD_FETCH_TIMEOUT sets that limit";
/// No more of a program's output is read.
const MAX_OUTPUT: u64 = 1 << 20;
/// How often to look whether a program has ended, as something that it started may keep its output open.
const POLL: Duration = Duration::from_millis(200);
/// How long to wait for the rest of its output after that.
const DRAIN: Duration = Duration::from_secs(3);

/// What became of one source.
pub struct Outcome {
    pub(super) key: String,
    /// Holds no credential, and neither does the cause of a failure.
    pub name: String,
    pub result: Result<Status, String>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Status {
    /// With the package's name, in which a range has become a version.
    Downloaded(String),
    Cached,
}

pub struct Downloader<'a> {
    pub world: &'a dyn World,
    pub engine: &'a Path,
    pub cache: &'a DownloadCache,
    pub time_limit: Duration,
}

/// How a program ended.
pub enum Ending<T> {
    /// It was stopped, because it printed the line that was waited for.
    Stopped(T),
    Succeeded,
    /// With its standard error, which may hold credentials.
    Failed(String),
}

enum Line {
    Output(String),
    Error(String),
}

impl Downloader<'_> {
    pub fn lock(&self, key: &str) -> CacheLock {
        self.cache.lock(key, Instant::now() + self.time_limit)
    }

    /// Whether another process has put this pinned source in the cache meanwhile.
    pub fn has_pinned(&self, key: &str) -> bool {
        self.cache.find(key).is_some_and(|it| it.is_pinned)
    }

    pub fn record(&self, key: &str, download: &Download, is_pinned: bool) -> Result<(), String> {
        let entry = Download {
            is_pinned,
            ..download.clone()
        };
        self.cache.record(key, &entry).map_err(causes::unwritable)
    }

    /// A root module outside the cache, since its source may hold a credential.
    pub fn root_module(&self, text: &str) -> Result<TemporaryFolder, String> {
        let root = TemporaryFolder::new().and_then(|root| {
            root.write("main.tf", text)?;
            Ok(root)
        });
        root.map_err(|error| format!("no temporary folder can be written: {error}"))
    }

    /// It starts in the user's folder and changes to the root module itself. A version manager chooses the engine's
    /// version by that folder, and a relative `TF_CLI_CONFIG_FILE` starts there.
    pub fn engine(&self, root: &TemporaryFolder, arguments: &[&str]) -> Command {
        let mut chdir = OsString::from("-chdir=");
        chdir.push(root.path());
        let mut command = self.command(self.engine);
        command.arg(chdir).args(arguments).arg("-no-color");
        // What a stopped engine leaves, such as an ssh key, is then removed with the root module.
        command.env("TMPDIR", root.path());
        command.env("CHECKPOINT_DISABLE", "1");
        command
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        for (name, _) in self.world.variables() {
            let text = name.to_string_lossy();
            if FOR_THE_USERS_MODULE.iter().any(|it| text.starts_with(it))
                || FOR_THE_USERS_REPOSITORY.contains(&&*text)
            {
                command.env_remove(name);
            }
        }
        // Git's messages are matched in English.
        command.envs(NO_PROMPTS).env("LANGUAGE", "en");
        command
    }

    /// Runs a program until it ends, or until `on_line` breaks at a line of its standard output.
    pub fn run<T>(
        &self,
        mut command: Command,
        mut on_line: impl FnMut(&str) -> ControlFlow<T>,
    ) -> Result<Ending<T>, String> {
        let program = command.get_program().display().to_string();
        let cannot_run = |error: io::Error| format!("`{program}` cannot be run: {error}");
        command.stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = ProcessGroup::spawn(command).map_err(cannot_run)?;
        let (sender, lines) = mpsc::channel();
        forward(process.child.stdout.take(), Line::Output, sender.clone()).map_err(cannot_run)?;
        forward(process.child.stderr.take(), Line::Error, sender).map_err(cannot_run)?;

        let deadline = Instant::now() + self.time_limit;
        let mut errors = String::new();
        let mut ended_at = None;
        while Instant::now() < deadline {
            match lines.recv_timeout(POLL) {
                Ok(Line::Output(line)) => {
                    if let ControlFlow::Break(found) = on_line(&line) {
                        return Ok(Ending::Stopped(found));
                    }
                }
                Ok(Line::Error(line)) => errors.extend([&line, "\n"]),
                Err(quiet) => {
                    let is_drained = quiet == RecvTimeoutError::Disconnected;
                    let Some(status) = process.child.try_wait().map_err(cannot_run)? else {
                        std::thread::sleep(Duration::from_millis(1));
                        continue;
                    };
                    if is_drained || ended_at.get_or_insert_with(Instant::now).elapsed() > DRAIN {
                        return Ok(if status.success() {
                            Ending::Succeeded
                        } else {
                            Ending::Failed(errors)
                        });
                    }
                }
            }
        }
        let seconds = words::count(self.time_limit.as_secs() as usize, "second");
        Err(format!("it took more than {seconds}{LIMIT_ADVICE}"))
    }
}

/// Fetches the sources of one address in order. Once one runs out of time, the host is not waited for again.
pub fn each_in_turn<T>(
    sources: &[T],
    mut fetch: impl FnMut(&T) -> Result<Status, String>,
) -> Vec<Result<Status, String>> {
    let mut results: Vec<Result<Status, String>> = Vec::new();
    for source in sources {
        results.push(match results.last() {
            Some(Err(cause)) if cause.ends_with(LIMIT_ADVICE) => Err(cause.clone()),
            _ => fetch(source),
        });
    }
    results
}

/// Sends each line of a stream, from a thread that ends with the stream.
fn forward(
    stream: Option<impl Read + Send + 'static>,
    wrap: fn(String) -> Line,
    sender: Sender<Line>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream.ok_or(io::ErrorKind::BrokenPipe)?);
    let work = move || {
        for line in stream
            .by_ref()
            .take(MAX_OUTPUT)
            .split(b'\n')
            .map_while(Result::ok)
        {
            let _ = sender.send(wrap(String::from_utf8_lossy(&line).trim_end().to_owned()));
        }
        let _ = io::copy(&mut stream, &mut io::sink());
    };
    std::thread::Builder::new().spawn(work).map(drop)
}
