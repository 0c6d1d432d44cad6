//! A world that knows which files a change deletes.

use crate::base::world::World;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct AfterRemovals {
    /// The files are already gone from it.
    pub base: Arc<dyn World>,
    /// Absolute paths.
    pub removed: foldhash::HashSet<PathBuf>,
}

impl World for AfterRemovals {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn was_removed(&self, path: &Path) -> bool {
        self.removed.contains(&self.base.absolute(path))
    }
}
