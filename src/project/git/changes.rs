//! The files that `--since`, `--staged` or pre-commit select, and the world in which to check them.

use super::removals::AfterRemovals;
use super::staged::Staged;
use super::{Git, Ignored};
use crate::analysis::redact::Finding;
use crate::base::world::World;
use crate::base::world::paths::folder_of;
use anyhow::Context;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Changes {
    /// Absolute. Some may no longer exist, and a submodule is listed as its folder.
    pub paths: Vec<PathBuf>,
    pub world: Arc<dyn World>,
    staged: Option<Arc<Staged>>,
}

fn git(world: &dyn World) -> anyhow::Result<Git> {
    Git::around(world).context("this folder is in no git repository")
}

impl Changes {
    pub fn since(revision: &str, world: Arc<dyn World>) -> anyhow::Result<Changes> {
        Ok(Changes::new(git(&*world)?.changed_since(revision)?, world))
    }

    /// What the next commit changes. The world shows each file as that commit will have it.
    pub fn staged(world: Arc<dyn World>) -> anyhow::Result<Changes> {
        let git = git(&*world)?;
        let paths = git.staged()?;
        let staged = Arc::new(Staged::over(world, git)?);
        let changes = Changes::new(paths, staged.clone());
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
        let changed = match from.zip(world.setting("PRE_COMMIT_TO_REF")) {
            Some((from, to)) => git.changed_between(&from, &to)?,
            None => git.staged()?,
        };
        named.extend(changed.into_iter().filter(|path| !world.is_file(path)));
        Ok(Changes::new(named, world))
    }

    fn new(paths: Vec<PathBuf>, world: Arc<dyn World>) -> Changes {
        // A file that is deleted and also ignored is probably generated from now on.
        let mut ignored = Ignored::new(&*world);
        let mut is_generated = |path: &Path| {
            ignored.has(path, false)
                || folder_of(path)
                    .ancestors()
                    .any(|folder| ignored.has(folder, true))
        };
        let removed = paths
            .iter()
            .filter(|path| !world.has_entry(path) && !is_generated(path));
        let removed = removed.cloned().collect();
        Changes {
            world: Arc::new(AfterRemovals {
                base: world,
                removed,
            }),
            paths,
            staged: None,
        }
    }

    /// A mistake in an ignored file is no reason to refuse a commit.
    pub fn concerns(&self, finding: &Finding) -> bool {
        let place = finding.location().filter(|at| at.is_on_disk);
        let place = self.staged.as_ref().zip(place);
        !place.is_some_and(|(staged, at)| staged.is_outside_commit(Path::new(&at.name)))
    }
}
