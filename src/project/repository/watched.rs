//! A world that notes which files are looked at.

use crate::base::world::{EntryKind, FolderEntry, ReadError, World};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Absolute paths.
#[derive(Default)]
pub struct Seen {
    /// Those that were read or looked for.
    pub files: foldhash::HashSet<PathBuf>,
    pub listed_folders: foldhash::HashSet<PathBuf>,
}

pub struct Watched {
    base: Arc<dyn World>,
    seen: Mutex<Seen>,
}

impl Watched {
    pub fn new(base: Arc<dyn World>) -> Watched {
        Watched {
            base,
            seen: Mutex::default(),
        }
    }

    pub fn take_seen(&self) -> Seen {
        let mut taken = Seen::default();
        self.note(|seen| taken = std::mem::take(seen));
        taken
    }

    fn note(&self, change: impl FnOnce(&mut Seen)) {
        change(&mut self.seen.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

impl World for Watched {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        self.note(|seen| {
            seen.files.insert(self.base.absolute(path));
            seen.files.extend(self.base.real_path(path));
        });
        self.base.read(path)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.note(|seen| _ = seen.files.insert(self.base.absolute(path)));
        self.base.kind(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        self.note(|seen| _ = seen.listed_folders.insert(self.base.absolute(folder)));
        self.base.list(folder)
    }
}
