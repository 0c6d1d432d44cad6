//! A world that knows which files and folders a change deletes.

use crate::base::world::World;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct AfterRemovals {
    /// The files are already gone from it.
    base: Arc<dyn World>,
    /// Absolute paths.
    removed: foldhash::HashSet<PathBuf>,
}

impl AfterRemovals {
    /// git lists only files. A folder is deleted with the last file in it.
    pub fn new<'f>(base: Arc<dyn World>, files: impl Iterator<Item = &'f PathBuf>) -> Self {
        let mut removed = foldhash::HashSet::default();
        for file in files {
            for path in base.absolute(file).ancestors() {
                if base.has_entry(path) || !removed.insert(path.to_owned()) {
                    break;
                }
            }
        }
        AfterRemovals { base, removed }
    }
}

impl World for AfterRemovals {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn was_removed(&self, path: &Path) -> bool {
        let is_listed = |path: PathBuf| self.removed.contains(&path);
        !self.removed.is_empty()
            && (is_listed(self.base.absolute(path))
                || self.base.end_of_links(path).is_some_and(is_listed))
    }
}
