//! The folders that a stack would generate, held in memory.
//!
//! Terragrunt copies `units/app` to `live/.terragrunt-stack/app`, and runs it there. Here the second path only leads to
//! the first, so reports name the file that the user wrote.

use super::STACK_FOLDER;
use super::config::Config;
use crate::base::world::{EntryKind, FolderEntry, ReadError, World};
use crate::lang::value::Value;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// All keys are the absolute paths of generated folders.
#[derive(Clone, Default)]
pub struct GeneratedTree {
    /// The folder on disk that is copied there.
    pub copies: BTreeMap<PathBuf, PathBuf>,
    /// What `values` is there.
    pub values: foldhash::HashMap<PathBuf, Value>,
    pub autoincludes: foldhash::HashMap<PathBuf, Config>,
    /// The folders whose source is a fetched branch or range, and may have changed since.
    pub unpinned: foldhash::HashSet<PathBuf>,
}

impl GeneratedTree {
    /// The file or folder on disk that an absolute path is a copy of, or else the path itself.
    pub fn on_disk(&self, path: &Path, world: &dyn World) -> PathBuf {
        self.original(path, world)
            .unwrap_or_else(|| path.to_owned())
    }

    pub fn is_unpinned(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|folder| self.unpinned.contains(folder))
    }

    fn original(&self, path: &Path, world: &dyn World) -> Option<PathBuf> {
        let candidates = path.ancestors().filter_map(|folder| {
            let source = self.copies.get(folder)?;
            Some(
                source
                    .iter()
                    .chain(path.strip_prefix(folder).ok()?)
                    .collect(),
            )
        });
        candidates
            .into_iter()
            .find(|it: &PathBuf| world.has_entry(it))
    }

    /// The names in `folder` that lead to a generated folder.
    fn names_below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = OsString> {
        let from_folder = self.copies.range(folder.to_owned()..);
        let below = from_folder.map_while(move |(path, _)| path.strip_prefix(folder).ok());
        below.filter_map(|path| Some(path.iter().next()?.to_owned()))
    }
}

/// `base`, with the tree's folders in it.
pub fn with_tree(base: Arc<dyn World>, tree: &Arc<GeneratedTree>) -> Arc<dyn World> {
    if tree.copies.is_empty() {
        return base;
    }
    let tree = tree.clone();
    Arc::new(WithTree { base, tree })
}

struct WithTree {
    base: Arc<dyn World>,
    tree: Arc<GeneratedTree>,
}

impl WithTree {
    /// Where to look in the base. `None` within `.terragrunt-stack`, where the disk may hold an older generation.
    fn in_base(&self, path: &Path) -> Option<PathBuf> {
        let absolute = self.base.absolute(path);
        let is_generated = || absolute.iter().any(|name| name == STACK_FOLDER);
        let original = self.tree.original(&absolute, &*self.base);
        original.or_else(|| (!is_generated()).then(|| path.to_owned()))
    }
}

impl World for WithTree {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        self.base
            .read(&self.in_base(path).ok_or(ReadError::Missing)?)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        if self
            .tree
            .names_below(&self.base.absolute(path))
            .next()
            .is_some()
        {
            return Ok(EntryKind::Folder);
        }
        self.base
            .kind(&self.in_base(path).ok_or(io::ErrorKind::NotFound)?)
    }

    fn is_link(&self, path: &Path) -> bool {
        self.in_base(path)
            .is_some_and(|path| self.base.is_link(&path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        self.kind(folder)?;
        let absolute = self.base.absolute(folder);
        // With `no_dot_terragrunt_stack`, the copy is laid over whatever the folder holds.
        let own = (!absolute.iter().any(|name| name == STACK_FOLDER)).then(|| absolute.clone());
        let mut kinds = BTreeMap::new();
        for layer in own
            .into_iter()
            .chain(self.tree.original(&absolute, &*self.base))
        {
            let entries = self.base.list(&layer).unwrap_or_default();
            kinds.extend(entries.into_iter().map(|entry| (entry.name, entry.kind)));
        }
        kinds.extend(
            self.tree
                .names_below(&absolute)
                .map(|name| (name, EntryKind::Folder)),
        );
        let entries = kinds
            .into_iter()
            .map(|(name, kind)| FolderEntry { name, kind });
        Ok(entries.collect())
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.base.real_path(&self.in_base(path)?)
    }

    fn shown_as(&self, path: &Path) -> Option<String> {
        match self.tree.original(&self.base.absolute(path), &*self.base) {
            Some(original) => Some(self.base.name_of(&original)),
            None => self.base.shown_as(path),
        }
    }
}
