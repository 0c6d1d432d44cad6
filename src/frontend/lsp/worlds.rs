//! The world as a check in the editor sees it: from the workspace's folder, and with a record of what it reads.

use crate::base::world::{EntryKind, FolderEntry, ReadError, World};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Files by their real paths.
pub type Files = foldhash::HashSet<PathBuf>;

/// Another world, as if tfguard had been started in `folder`.
pub struct Rooted {
    base: Arc<dyn World>,
    folder: PathBuf,
    read: Mutex<Vec<PathBuf>>,
}

impl Rooted {
    pub fn new(base: Arc<dyn World>, folder: &Path) -> Arc<Rooted> {
        Arc::new(Rooted {
            base,
            folder: folder.to_owned(),
            read: Mutex::default(),
        })
    }

    /// The files that something has tried to read so far.
    pub fn files_read(&self) -> Files {
        let read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        read.iter().map(|path| real(&*self.base, path)).collect()
    }
}

/// An absolute path, with links resolved as far as it exists.
pub fn real(world: &dyn World, path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|existing| {
        let mut real = world.real_path(existing)?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

impl World for Rooted {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        let path = self.folder.join(path);
        let content = self.base.read(&path);
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        read.push(path);
        content
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.base.kind(&self.folder.join(path))
    }

    fn is_link(&self, path: &Path) -> bool {
        self.base.is_link(&self.folder.join(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        self.base.list(&self.folder.join(folder))
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.base.real_path(&self.folder.join(path))
    }

    fn working_folder(&self) -> &Path {
        &self.folder
    }
}
