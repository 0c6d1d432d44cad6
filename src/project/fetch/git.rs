//! Fetches the refs of one git repository with one clone.
//!
//! The engine clones. For a single tag or branch the clone is shallow. A commit needs the history, and so several refs,
//! or a commit, get one full clone in which git checks out each in turn.

use super::causes;
use super::downloader::{Downloader, Ending, Status};
use super::modules::{GetResult, TemporaryPackage, get};
use crate::plan::config::{ModulePackage, decoded, looks_like_commit};
use std::ops::ControlFlow;
use std::path::Path;

/// The result for each package, in order.
pub fn fetch_refs(
    downloader: &Downloader<'_>,
    url: &str,
    packages: &[&ModulePackage],
) -> Vec<Result<Status, String>> {
    if packages.is_empty() {
        return Vec::new();
    }
    if let [package] = packages
        && let Some(result) = fetch_shallow(downloader, url, package).transpose()
    {
        return vec![result];
    }
    let clone = GitClone::full(downloader, url);
    let fetch = |package: &&ModulePackage| {
        let clone = clone.as_ref().map_err(String::clone)?;
        let is_pinned = clone.check_out(&decoded(reference_of(package)))?;
        clone.store(package, is_pinned)
    };
    packages.iter().map(fetch).collect()
}

/// `None` if it takes a full clone.
fn fetch_shallow(
    downloader: &Downloader<'_>,
    url: &str,
    package: &ModulePackage,
) -> Result<Option<Status>, String> {
    let reference = reference_of(package);
    if looks_like_commit(reference) {
        return Ok(None);
    }
    let separator = if url.contains('?') { '&' } else { '?' };
    let source = format!("git::{url}{separator}depth=1&ref={reference}");
    let files = match get(downloader, &source, "", |_| None)? {
        GetResult::Downloaded(files) => files,
        // A plain web server has no shallow clones, and `--branch` takes no ref such as `tags/v1`.
        GetResult::Failed(errors)
            if !errors.contains("shallow") && !errors.contains("upstream") =>
        {
            return Err(causes::likely_cause(&errors));
        }
        _ => return Ok(None),
    };
    let clone = GitClone { downloader, files };
    let name = decoded(reference);
    let tag = format!("refs/tags/{name}");
    let branch = clone.commit_of(&format!("refs/remotes/origin/{name}"))?;
    // Where a branch and a tag have one name, a shallow clone takes the branch, but the engine takes the tag.
    if branch.is_some() && clone.first_line(&["ls-remote", "origin", &tag])?.is_some() {
        return Ok(None);
    }
    let is_tag = clone.commit_of(&tag)?.is_some();
    clone.store(package, is_tag).map(Some)
}

fn reference_of(package: &ModulePackage) -> &str {
    match package {
        ModulePackage::Git { reference, .. } => reference,
        _ => "",
    }
}

struct GitClone<'a> {
    downloader: &'a Downloader<'a>,
    files: TemporaryPackage,
}

impl<'a> GitClone<'a> {
    fn full(downloader: &'a Downloader<'a>, url: &str) -> Result<GitClone<'a>, String> {
        match get(downloader, &format!("git::{url}"), "", |_| None)? {
            GetResult::Downloaded(files) => Ok(GitClone { downloader, files }),
            GetResult::Failed(errors) => Err(causes::likely_cause(&errors)),
            GetResult::Cached(_) => unreachable!("no version is looked for"),
        }
    }

    /// Returns whether the ref is a tag or a commit. The empty ref is the default branch.
    fn check_out(&self, reference: &str) -> Result<bool, String> {
        let is_tag = reference.trim_start_matches("refs/").starts_with("tags/");
        let is_commit = reference.bytes().all(|byte| byte.is_ascii_hexdigit());
        let candidates = match reference {
            "" => vec![("refs/remotes/origin/HEAD".to_owned(), false)],
            _ => vec![
                (format!("refs/tags/{reference}"), true),
                (format!("refs/remotes/origin/{reference}"), false),
                (reference.to_owned(), is_tag || is_commit),
            ],
        };
        for (name, is_pinned) in candidates {
            let Some(commit) = self.commit_of(&name)? else {
                continue;
            };
            self.run(&["checkout", "--quiet", "--force", "--detach", &commit])?;
            // This removes the submodules of the ref before.
            self.run(&["clean", "--quiet", "-ffdx"])?;
            if (self.downloader.world).is_file(&self.files.folder().join(".gitmodules")) {
                self.run(&["submodule", "update", "--init", "--recursive", "--force"])?;
            }
            return Ok(is_pinned);
        }
        Err(causes::NO_SUCH_REF.to_owned())
    }

    fn store(&self, package: &ModulePackage, is_pinned: bool) -> Result<Status, String> {
        let before = self.downloader.cache.find(&package.key());
        let (download, status) = self.files.store(self.downloader, package)?;
        self.downloader
            .record(&package.key(), &download, is_pinned)?;
        let is_unchanged = before.is_some_and(|before| before.folder == download.folder);
        Ok(if is_unchanged { Status::Cached } else { status })
    }

    /// `name` never starts with a dash: [`RemoteModule::hazard`](crate::plan::config::RemoteModule::hazard) refuses that.
    fn commit_of(&self, name: &str) -> Result<Option<String>, String> {
        let commit = format!("{name}^{{commit}}");
        self.first_line(&["rev-parse", "--verify", "--quiet", &commit])
    }

    /// `None` if git prints nothing.
    fn first_line(&self, arguments: &[&str]) -> Result<Option<String>, String> {
        let stop = |line: &str| ControlFlow::Break(line.to_owned());
        Ok(match self.downloader.run(self.git(arguments), stop)? {
            Ending::Stopped(line) => Some(line),
            Ending::Succeeded | Ending::Failed(_) => None,
        })
    }

    fn run(&self, arguments: &[&str]) -> Result<(), String> {
        let to_the_end = |_: &str| ControlFlow::<()>::Continue(());
        match self.downloader.run(self.git(arguments), to_the_end)? {
            Ending::Failed(errors) => Err(causes::likely_cause(&errors)),
            _ => Ok(()),
        }
    }

    fn git(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = self.downloader.command(Path::new("git"));
        let folder = self.files.folder();
        // Git must never look for a repository above the clone.
        command.env(
            "GIT_CEILING_DIRECTORIES",
            folder.parent().unwrap_or(&folder),
        );
        command.current_dir(&folder).args(arguments);
        command
    }
}
