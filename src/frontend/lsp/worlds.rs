//! The world as a check in the editor sees it: from the workspace's folder, and with a record of what it reads.

use crate::base::world::{EntryKind, FolderEntry, ReadError, World};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Files by their real paths.
pub type Files = foldhash::HashSet<PathBuf>;

/// What some work has asked of the world, and so depends on.
#[derive(Default)]
pub struct Accessed {
    /// The files that it read or tried to.
    pub read: Files,
    /// The paths of which it only asked whether they exist.
    looked_up: Files,
    pub listed: Files,
}

impl Accessed {
    pub fn has_file(&self, path: &Path) -> bool {
        self.read.contains(path) || self.looked_up.contains(path)
    }
}

/// Another world, as if tfguard had been started in `folder`.
pub struct Rooted {
    base: Arc<dyn World>,
    folder: PathBuf,
    /// With the paths as they were asked for.
    accessed: Mutex<Accessed>,
}

impl Rooted {
    pub fn new(base: Arc<dyn World>, folder: &Path) -> Arc<Rooted> {
        Arc::new(Rooted {
            base,
            folder: folder.to_owned(),
            accessed: Mutex::default(),
        })
    }

    /// What has been asked since the last call.
    pub fn accessed(&self) -> Accessed {
        let asked = std::mem::take(&mut *self.log());
        let resolved = |paths: Files| paths.iter().map(|path| real(&*self.base, path)).collect();
        Accessed {
            read: resolved(asked.read),
            looked_up: resolved(asked.looked_up),
            listed: resolved(asked.listed),
        }
    }

    fn log(&self) -> MutexGuard<'_, Accessed> {
        self.accessed.lock().unwrap_or_else(PoisonError::into_inner)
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
        self.log().read.insert(path.clone());
        self.base.read(&path)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        let path = self.folder.join(path);
        self.log().looked_up.insert(path.clone());
        self.base.kind(&path)
    }

    fn is_link(&self, path: &Path) -> bool {
        self.base.is_link(&self.folder.join(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let folder = self.folder.join(folder);
        self.log().listed.insert(folder.clone());
        self.base.list(&folder)
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.base.real_path(&self.folder.join(path))
    }

    fn working_folder(&self) -> &Path {
        &self.folder
    }
}
