//! What git knows of a repository, asked through the `git` program.

use crate::base::parallel;
use crate::base::world::World;
use anyhow::{Context, bail};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

/// Every path that it gives is absolute.
#[derive(Clone)]
pub struct Git {
    top: PathBuf,
}

pub struct IndexEntry {
    pub path: PathBuf,
    pub object: String,
    pub is_link: bool,
    pub is_submodule: bool,
    /// git does not compare it with the working tree: it is `skip-worktree`, `assume-unchanged`, or
    /// outside a sparse checkout.
    pub is_unwatched: bool,
}

impl Git {
    /// The repository around the working folder.
    pub fn around(world: &dyn World) -> Option<Git> {
        let top = world.absolute(&world.repository_root()?);
        Some(Git { top })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // Reading must neither start a file monitor, nor take the index's lock, nor fetch.
        command
            .args(["-c", "core.fsmonitor=false"])
            .args(arguments)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", "1")
            .current_dir(&self.top)
            .stdin(Stdio::null());
        command
    }

    fn output(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        let output = self.command(arguments).output();
        let output = output.context("`git` cannot be run")?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            let message = message.lines().next().unwrap_or_default();
            bail!("`git {}` failed: {message}", arguments[0]);
        }
        Ok(output.stdout)
    }

    fn line(&self, arguments: &[&str]) -> anyhow::Result<String> {
        let output = self.output(arguments)?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    fn paths(&self, arguments: &[&str]) -> anyhow::Result<Vec<PathBuf>> {
        let output = self.output(arguments)?;
        Ok(records(&output).map(|name| self.path(name)).collect())
    }

    fn path(&self, name: &[u8]) -> PathBuf {
        #[cfg(unix)]
        let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
        #[cfg(not(unix))]
        let name = String::from_utf8_lossy(name).into_owned();
        self.top.join(Path::new(&name).components())
    }

    /// The files that git tracks although an ignore rule lists them.
    pub fn tracked_though_ignored(&self) -> anyhow::Result<Vec<PathBuf>> {
        self.paths(&[
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
        ])
    }

    /// What is neither tracked nor ignored. A folder without any tracked file stands for all that is in it.
    pub fn untracked(&self) -> anyhow::Result<Vec<PathBuf>> {
        self.paths(&[
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        ])
    }

    /// The tracked files that differ between the index and the working tree.
    pub fn unstaged(&self) -> anyhow::Result<Vec<PathBuf>> {
        self.paths(&["diff-files", "-z", "--name-only", "--ignore-submodules"])
    }

    /// The files that `git add -N` has announced. The index has them as empty, and a commit leaves them out.
    pub fn announced(&self) -> anyhow::Result<Vec<PathBuf>> {
        let staged: foldhash::HashSet<PathBuf> = self.staged()?.into_iter().collect();
        let mut paths = self.diff(&["--cached", "--ita-visible-in-index"])?;
        paths.retain(|path| !staged.contains(path));
        Ok(paths)
    }

    /// The paths that differ. A renamed file is listed under both names, and no setting hides a submodule.
    fn diff(&self, arguments: &[&str]) -> anyhow::Result<Vec<PathBuf>> {
        let diff = [
            "diff",
            "-z",
            "--name-only",
            "--no-renames",
            "--ignore-submodules=none",
        ];
        self.paths(&[&diff, arguments, &["--"]].concat())
    }

    /// What a range of commits changes. Like pre-commit, this starts at the merge base if there is one.
    pub fn changed_between(&self, from: &str, to: &str) -> anyhow::Result<Vec<PathBuf>> {
        let of_range = |dots: &str| self.diff(&["--end-of-options", &format!("{from}{dots}{to}")]);
        of_range("...").or_else(|_| of_range(".."))
    }

    /// What the next commit changes.
    pub fn staged(&self) -> anyhow::Result<Vec<PathBuf>> {
        self.diff(&["--cached"])
    }

    /// The commit that a revision names.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let commit = format!("{revision}^{{commit}}");
        self.line(&["rev-parse", "--verify", "--end-of-options", &commit])
            .ok()
    }

    /// The commit at which `HEAD` parts from a revision.
    pub fn merge_base(&self, revision: &str) -> anyhow::Result<String> {
        const FETCH: &str =
            "in CI, fetch it with its history, as `fetch-depth: 0` or `GIT_DEPTH: 0` does";
        if let Ok(base) = self.line(&["merge-base", "--end-of-options", revision, "HEAD"]) {
            return Ok(base);
        }
        // If git cannot work here at all, say that, and not that the revision is unknown.
        self.line(&["rev-parse", "--git-dir"])?;
        match self.commit(revision) {
            Some(_) => bail!("`{revision}` has no merge base with `HEAD`; {FETCH}"),
            None => bail!("git knows no revision `{revision}`; {FETCH}"),
        }
    }

    /// What has changed since a commit, whether it is committed or not.
    pub fn changed_since(&self, commit: &str) -> anyhow::Result<Vec<PathBuf>> {
        let (tracked, untracked) = parallel::join(
            || self.diff(&[commit]),
            || self.paths(&["ls-files", "-z", "--others", "--exclude-standard"]),
        );
        Ok([tracked?, untracked?].concat())
    }

    /// The files, links and submodules in the index.
    pub fn index(&self) -> anyhow::Result<Vec<IndexEntry>> {
        let output = self.output(&["ls-files", "-z", "--stage", "-v"])?;
        let entry = |record: &[u8]| {
            // TAG MODE OBJECT STAGE, a tab, and the name.
            let tab = memchr::memchr(b'\t', record)?;
            let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
            let tag = fields.next()?;
            let mode = fields.next()?;
            Some(IndexEntry {
                path: self.path(&record[tab + 1..]),
                object: fields.next()?.to_owned(),
                is_link: mode == "120000",
                is_submodule: mode == "160000",
                is_unwatched: matches!(tag, "S" | "s" | "h"),
            })
        };
        Ok(records(&output).filter_map(entry).collect())
    }

    /// The files, links and submodules in a commit.
    pub fn tree(&self, commit: &str) -> anyhow::Result<Vec<IndexEntry>> {
        let output = self.output(&["ls-tree", "-r", "-z", commit])?;
        let entry = |record: &[u8]| {
            // MODE TYPE OBJECT, a tab, and the name.
            let tab = memchr::memchr(b'\t', record)?;
            let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
            let mode = fields.next()?;
            Some(IndexEntry {
                path: self.path(&record[tab + 1..]),
                object: fields.nth(1)?.to_owned(),
                is_link: mode == "120000",
                is_submodule: mode == "160000",
                is_unwatched: false,
            })
        };
        Ok(records(&output).filter_map(entry).collect())
    }

    pub fn objects(&self) -> io::Result<Objects> {
        let mut command = self.command(&["cat-file", "--batch"]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut process = command.spawn()?;
        let answers = process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Objects {
            process,
            answers: BufReader::new(answers),
        })
    }
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let records = output.split(|&byte| byte == 0);
    records.filter(|record| !record.is_empty())
}

/// A running `git cat-file`, which answers requests in their order.
pub struct Objects {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    /// This many requests fit into any pipe, so writing them cannot wait for git while git waits to be read.
    pub const MAX_REQUESTS: usize = 50;

    /// Asks for some blobs. Each must then be taken with [`Objects::next`].
    pub fn request<'o>(&mut self, objects: impl Iterator<Item = &'o str>) -> io::Result<()> {
        let requests = self
            .process
            .stdin
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(
            objects
                .flat_map(|it| [it, "\n"])
                .collect::<String>()
                .as_bytes(),
        )
    }

    /// The content of the next blob, or `None` if it has more than `max_size` bytes.
    pub fn next(&mut self, max_size: usize) -> io::Result<Option<Vec<u8>>> {
        let answer = &mut self.answers;
        let mut header = String::new();
        answer.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2);
        let size: usize = (size.and_then(|size| size.parse().ok()))
            .ok_or_else(|| io::Error::other("git does not have its content"))?;
        let mut with_newline = answer.take(size as u64 + 1);
        if size > max_size {
            io::copy(&mut with_newline, &mut io::sink())?;
            return Ok(None);
        }
        let mut content = vec![0; size + 1];
        with_newline.read_exact(&mut content)?;
        content.pop();
        Ok(Some(content))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // Waiting closes its input first, which ends it.
        let _ = self.process.wait();
    }
}
