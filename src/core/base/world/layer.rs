//! The files that one world lays over another, and the folders that they imply.

use super::{EntryKind, FolderEntry};
use foldhash::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// Something for each file, by its absolute path.
#[derive(Clone)]
pub struct Layer<T> {
    files: HashMap<PathBuf, T>,
    /// The names directly inside each folder above a file.
    folders: HashMap<PathBuf, Vec<OsString>>,
}

impl<T> Default for Layer<T> {
    fn default() -> Self {
        Layer {
            files: HashMap::default(),
            folders: HashMap::default(),
        }
    }
}

impl<T> Layer<T> {
    pub fn insert(&mut self, path: PathBuf, file: T) {
        let mut inner = path.as_path();
        let mut is_listed = self.kind(inner).is_some();
        while !is_listed && let Some((folder, name)) = inner.parent().zip(inner.file_name()) {
            is_listed = self.kind(folder).is_some();
            let names = self.folders.entry(folder.to_owned()).or_default();
            names.push(name.to_owned());
            inner = folder;
        }
        self.files.insert(path, file);
    }

    pub fn get(&self, path: &Path) -> Option<&T> {
        self.files.get(path)
    }

    /// In no order.
    pub fn files(&self) -> impl Iterator<Item = &T> {
        self.files.values()
    }

    /// `None` if the path is none of its files, and no folder above one.
    pub fn kind(&self, path: &Path) -> Option<EntryKind> {
        if self.files.contains_key(path) {
            return Some(EntryKind::File);
        }
        self.folders.contains_key(path).then_some(EntryKind::Folder)
    }

    /// Lays its own entries of a folder over those that the other world has `listed`.
    pub fn list_over(
        &self,
        folder: &Path,
        listed: io::Result<Vec<FolderEntry>>,
        kind_of: impl Fn(&T) -> EntryKind,
    ) -> io::Result<Vec<FolderEntry>> {
        let Some(names) = self.folders.get(folder) else {
            return listed;
        };
        let own = names.iter().map(|name| FolderEntry {
            name: name.clone(),
            kind: (self.get(&folder.join(name))).map_or(EntryKind::Folder, &kind_of),
        });
        let mut entries: Vec<_> = own.chain(listed.unwrap_or_default()).collect();
        // The sort is stable, so of two entries with one name, the layer's is kept.
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|later, kept| later.name == kept.name);
        Ok(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use EntryKind::{File, Folder, Link};

    #[test]
    fn a_listing_has_each_name_once_and_the_layer_decides_its_kind() {
        let mut layer = Layer::default();
        for (path, kind) in [("/a/c/d/e", File), ("/a/b", File), ("/a/c/f", File)] {
            layer.insert(path.into(), kind);
        }
        layer.insert("/a/b".into(), Link);
        let list = |folder: &str, listed| {
            let entries = layer.list_over(Path::new(folder), listed, |kind| *kind);
            let pair = |it: FolderEntry| (it.name.into_string().unwrap(), it.kind);
            entries.ok().map(|it| it.into_iter().map(pair).collect())
        };
        let named = |name: &str, kind| (name.to_owned(), kind);
        let below = ["a", "b", "c"].map(|name| FolderEntry {
            name: name.into(),
            kind: File,
        });
        let missing = || Err(io::ErrorKind::NotFound.into());

        let merged = vec![named("a", File), named("b", Link), named("c", Folder)];
        assert_eq!(list("/a", Ok(below.into())), Some(merged));
        let own = vec![named("d", Folder), named("f", File)];
        assert_eq!(list("/a/c", missing()), Some(own));
        assert_eq!(list("/", missing()), Some(vec![named("a", Folder)]));
        assert_eq!(list("/a/x", missing()), None);
    }
}
