//! A world in which each file keeps the content that it had when it was first read.
//!
//! An edit is worked out, tried and written in several steps, and the user may save the file between any two. With
//! this world, all steps see the same bytes, and the writer can tell that the file on disk no longer holds them.

use crate::base::parallel::locked;
use crate::base::world::{ReadError, World};
use foldhash::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub struct Frozen {
    inner: Arc<dyn World>,
    /// By real path.
    contents: Mutex<HashMap<PathBuf, Arc<[u8]>>>,
    real_paths: Mutex<HashMap<PathBuf, Option<PathBuf>>>,
}

impl Frozen {
    pub fn over(inner: Arc<dyn World>) -> Arc<dyn World> {
        Arc::new(Frozen {
            inner,
            contents: Mutex::default(),
            real_paths: Mutex::default(),
        })
    }
}

impl World for Frozen {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.inner)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        let Some(real) = self.real_path(path) else {
            return self.inner.read(path);
        };
        if let Some(bytes) = locked(&self.contents).get(&real) {
            return Ok(bytes.to_vec());
        }
        let bytes = self.inner.read(path)?;
        // Another thread may have read it meanwhile.
        let mut contents = locked(&self.contents);
        Ok(contents.entry(real).or_insert(bytes.into()).to_vec())
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let path = self.working_folder().join(path);
        if let Some(real) = locked(&self.real_paths).get(&path) {
            return real.clone();
        }
        let real = self.inner.real_path(&path);
        locked(&self.real_paths).insert(path, real.clone());
        real
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::world::Disk;
    use crate::commands::edit::{Draft, Edit, EditableFile, Patch};
    use crate::plan::config::Loader;

    #[test]
    fn a_save_between_the_check_and_the_write_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.tfvars");
        Disk::write(&path, b"zones = 1\n").unwrap();
        let loader = Loader::new(Frozen::over(Arc::new(Disk::default())));
        loader.world().read(&path).unwrap();

        Disk::write(&path, b"zones = 1\n# saved\n").unwrap();
        let patch = Patch {
            file: EditableFile::read(loader.world(), path.to_str().unwrap()).unwrap(),
            edits: vec![Edit::new(8..9, "[1]")],
        };
        let mut draft = Draft::new(&loader);
        draft.accept([&patch].into_iter());
        assert!(draft.changed_files()[0].write().is_err());
        assert_eq!(
            Disk::default().read(&path).unwrap(),
            b"zones = 1\n# saved\n"
        );
    }
}
