//! A world that knows which files a change deletes.

use crate::base::world::{EntryKind, FolderEntry, ReadError, World};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct AfterRemovals {
    /// The files are already gone from it.
    pub base: Arc<dyn World>,
    /// Absolute paths.
    pub removed: foldhash::HashSet<PathBuf>,
}

impl World for AfterRemovals {
    fn was_removed(&self, path: &Path) -> bool {
        self.removed.contains(&self.base.absolute(path))
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        self.base.read(path)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.base.kind(path)
    }

    fn is_link(&self, path: &Path) -> bool {
        self.base.is_link(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        self.base.list(folder)
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.base.real_path(path)
    }

    fn working_folder(&self) -> &Path {
        self.base.working_folder()
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        self.base.variable(name)
    }

    fn variables(&self) -> Vec<(OsString, OsString)> {
        self.base.variables()
    }
}
