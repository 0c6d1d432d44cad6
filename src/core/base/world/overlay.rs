//! Files held in memory, laid over another world or over nothing.

use super::{EntryKind, FolderEntry, Layer, MAX_FILE_SIZE, ReadError, World, paths};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Overlay {
    base: Option<Arc<dyn World>>,
    working_folder: PathBuf,
    /// By absolute path, with links resolved.
    files: Layer<Arc<[u8]>>,
    variables: BTreeMap<OsString, OsString>,
}

impl Overlay {
    /// The base as it is, until files are laid over it.
    pub fn over(base: Arc<dyn World>) -> Overlay {
        Overlay {
            working_folder: base.working_folder().to_owned(),
            base: Some(base),
            files: Layer::default(),
            variables: BTreeMap::new(),
        }
    }

    /// A world with no file and no environment.
    pub fn empty() -> Overlay {
        Overlay {
            base: None,
            working_folder: PathBuf::from("/memory"),
            files: Layer::default(),
            variables: BTreeMap::new(),
        }
    }

    /// Gives a file this content, under every name that leads to it.
    pub fn write(&mut self, path: &Path, bytes: impl Into<Arc<[u8]>>) {
        self.files.insert(self.key(path), bytes.into());
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    /// The absolute path, with links resolved as far as it exists in the base.
    fn key(&self, path: &Path) -> PathBuf {
        let absolute = self.working_folder.join(path);
        let resolved = absolute.ancestors().find_map(|existing| {
            let real = self.base.as_ref()?.real_path(existing)?;
            Some(real.join(absolute.strip_prefix(existing).ok()?))
        });
        paths::clean(&resolved.unwrap_or(absolute))
    }

    fn base(&self) -> io::Result<&dyn World> {
        self.base.as_deref().ok_or(io::ErrorKind::NotFound.into())
    }

    fn in_base(&self, path: &Path) -> PathBuf {
        self.working_folder.join(path)
    }
}

impl World for Overlay {
    fn inner(&self) -> Option<&dyn World> {
        self.base.as_deref()
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        match self.files.get(&self.key(path)) {
            Some(bytes) if bytes.len() > MAX_FILE_SIZE => Err(ReadError::TooLarge),
            Some(bytes) => Ok(bytes.to_vec()),
            None if matches!(self.kind(path), Ok(EntryKind::Folder)) => Err(ReadError::Directory),
            None => self.base()?.read(&self.in_base(path)),
        }
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        match self.files.kind(&self.key(path)) {
            Some(kind) => Ok(kind),
            None => self.base()?.kind(&self.in_base(path)),
        }
    }

    fn is_link(&self, path: &Path) -> bool {
        self.base()
            .is_ok_and(|base| base.is_link(&self.in_base(path)))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let key = self.key(folder);
        let listed = self.base().and_then(|base| base.list(&key));
        self.files.list_over(&key, listed, |_| EntryKind::File)
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.kind(path).ok().map(|_| self.key(path))
    }

    fn working_folder(&self) -> &Path {
        &self.working_folder
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.variables.get(std::ffi::OsStr::new(name)).cloned();
        own.or_else(|| self.base.as_ref()?.variable(name))
    }

    fn variables(&self) -> Vec<(OsString, OsString)> {
        let inherited = self.base.iter().flat_map(|base| base.variables());
        let mut all: BTreeMap<OsString, OsString> = inherited.collect();
        all.extend(self.variables.clone());
        all.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layer_adds_to_its_base_and_leaves_it_alone() {
        let mut base = Overlay::empty();
        base.write(Path::new("a/old.tf"), *b"old");
        let base: Arc<dyn World> = Arc::new(base);
        let mut layer = Overlay::over(base.clone());
        layer.write(Path::new("a/old.tf"), *b"edited");
        layer.write(Path::new("a/b/../b/new.tf"), *b"new");
        let layer: &dyn World = &layer;

        assert_eq!(layer.text(Path::new("./a/old.tf")).unwrap(), "edited");
        assert_eq!(base.text(Path::new("a/old.tf")).unwrap(), "old");
        assert!(layer.is_folder(Path::new("a/b")) && !base.is_folder(Path::new("a/b")));
        assert_eq!(layer.file_names(Path::new("a")), ["old.tf"]);
        assert_eq!(layer.file_names(Path::new("a/b")), ["new.tf"]);
    }
}
