//! The files that `--since`, `--staged` or pre-commit select, and the world in which to check them.

use super::Git;
use super::recorded::Recorded;
use super::removals::AfterRemovals;
use crate::analysis::redact::Finding;
use crate::base::world::World;
use crate::base::world::paths::name_of;
use crate::lang::diagnostic::Topic;
use crate::plan::config::is_configuration;
use crate::plan::inputs::is_variable_file;
use anyhow::Context;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub struct Changes {
    base: OnceLock<anyhow::Result<Base>>,
    /// Absolute. Some may no longer exist, and a submodule is listed as its folder.
    pub paths: Vec<PathBuf>,
    pub world: Arc<dyn World>,
    staged: Option<Arc<Recorded>>,
    /// `world`, without its knowledge of what was removed.
    files: Arc<dyn World>,
    start: Start,
}

/// What the changes are made to.
enum Start {
    Commit(String),
    /// `HEAD`, if there is one. The changes are those in the index.
    Head,
    /// The merge base with a revision. The paths are those that pre-commit names, whether or not they differ from it.
    Revision(String),
}

/// The files as they were before the changes.
pub struct Base {
    pub world: Arc<dyn World>,
    /// The absolute paths that differ from it.
    pub changed: Vec<PathBuf>,
    /// Those of them that are submodules. `world` shows their files as they are now.
    pub submodules: Vec<PathBuf>,
}

fn git(world: &dyn World) -> anyhow::Result<Git> {
    Git::around(world).context("this folder is in no git repository")
}

impl Changes {
    pub fn since(revision: &str, world: Arc<dyn World>) -> anyhow::Result<Changes> {
        let git = git(&*world)?;
        // `HEAD` is its own merge base, which saves waiting for one process. If this fails, the way below says why.
        if revision == "HEAD"
            && let Ok(paths) = git.changed_since(revision)
        {
            return Ok(Changes::new(
                paths,
                world,
                Start::Commit(revision.into()),
                &git,
            ));
        }
        let commit = git.merge_base(revision)?;
        Ok(Changes::new(
            git.changed_since(&commit)?,
            world,
            Start::Commit(commit),
            &git,
        ))
    }

    /// What the next commit changes. The world shows each file as that commit will have it.
    pub fn staged(world: Arc<dyn World>) -> anyhow::Result<Changes> {
        let git = git(&*world)?;
        let paths = git.staged()?;
        let staged = Arc::new(Recorded::staged(world, git.clone())?);
        let changes = Changes::new(paths, staged.clone(), Start::Head, &git);
        Ok(Changes {
            staged: Some(staged),
            ..changes
        })
    }

    /// The files that pre-commit names, plus the deleted files and the submodules, which it may leave out.
    ///
    /// Before a push, and with `--from-ref`, pre-commit checks a range of commits. Otherwise it checks what is staged.
    pub fn of_pre_commit(
        mut named: Vec<PathBuf>,
        world: Arc<dyn World>,
    ) -> anyhow::Result<Changes> {
        let git = git(&*world)?;
        let from = world.setting("PRE_COMMIT_FROM_REF");
        let (changed, start) = match from.zip(world.setting("PRE_COMMIT_TO_REF")) {
            Some((from, to)) => (git.changed_between(&from, &to)?, from),
            None => (git.staged()?, "HEAD".to_owned()),
        };
        named.extend(changed.into_iter().filter(|path| !world.is_file(path)));
        Ok(Changes::new(named, world, Start::Revision(start), &git))
    }

    fn new(paths: Vec<PathBuf>, world: Arc<dyn World>, start: Start, git: &Git) -> Changes {
        let after_removals = AfterRemovals::new(world.clone(), &paths, git);
        Changes {
            base: OnceLock::new(),
            world: Arc::new(after_removals),
            paths,
            staged: None,
            files: world,
            start,
        }
    }

    /// Reads the base from git, once, and checks nothing out. Before the first commit it is empty.
    pub fn base(&self) -> anyhow::Result<&Base> {
        let base = self.base.get_or_init(|| self.read_base());
        base.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))
    }

    fn read_base(&self) -> anyhow::Result<Base> {
        let git = git(&*self.files)?;
        let (commit, changed) = match &self.start {
            Start::Commit(commit) => (Some(commit.clone()), self.paths.clone()),
            Start::Head => (git.commit("HEAD"), self.paths.clone()),
            Start::Revision(revision) => match git
                .merge_base(revision)
                .ok()
                .or_else(|| git.commit(revision))
            {
                Some(commit) => (Some(commit.clone()), git.changed_since(&commit)?),
                None => (None, git.staged()?),
            },
        };
        let entries = commit.map_or(Ok(Vec::new()), |commit| git.tree(&commit))?;
        let submodules = entries
            .iter()
            .filter(|it| it.is_submodule && changed.contains(&it.path));
        let submodules = submodules.map(|it| it.path.clone()).collect();
        let world = Recorded::at_commit(self.files.clone(), git, entries, &changed);
        // A single file is not worth prefetching.
        if changed.len() > 1 {
            world.prefetch(|path| {
                is_configuration(name_of(path)) || is_variable_file(name_of(path))
            });
        }
        Ok(Base {
            submodules,
            world: Arc::new(world),
            changed,
        })
    }

    /// A mistake in an ignored file is no reason to refuse a commit.
    pub fn concerns(&self, finding: &Finding) -> bool {
        let place = finding.location().filter(|at| at.is_on_disk);
        let file = match &finding.topic {
            Some(Topic::File(name)) if place.is_none() => Some(name.as_str()),
            _ => place.map(|at| at.name.as_str()),
        };
        let file = self.staged.as_ref().zip(file);
        !file.is_some_and(|(staged, file)| staged.is_outside_commit(Path::new(file)))
    }
}
