//! A world that notes which files are looked at.

use super::{EntryKind, FolderEntry, ReadError, World};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Absolute paths.
#[derive(Default)]
pub struct Accessed {
    /// Those that were read or looked for.
    pub files: foldhash::HashSet<PathBuf>,
    pub listed_folders: foldhash::HashSet<PathBuf>,
}

pub struct Watched {
    base: Arc<dyn World>,
    accessed: Mutex<Accessed>,
}

impl Watched {
    pub fn new(base: Arc<dyn World>) -> Watched {
        Watched {
            base,
            accessed: Mutex::default(),
        }
    }

    pub fn take_accessed(&self) -> Accessed {
        let mut taken = Accessed::default();
        self.note(|accessed| taken = std::mem::take(accessed));
        taken
    }

    fn note(&self, change: impl FnOnce(&mut Accessed)) {
        change(&mut self.accessed.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

impl World for Watched {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        self.note(|accessed| {
            accessed.files.insert(self.base.absolute(path));
            accessed.files.extend(self.base.real_path(path));
        });
        self.base.read(path)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.note(|accessed| _ = accessed.files.insert(self.base.absolute(path)));
        self.base.kind(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        self.note(|accessed| _ = accessed.listed_folders.insert(self.base.absolute(folder)));
        self.base.list(folder)
    }
}
