//! The disk, with each answer kept in memory until the file behind it changes.
//!
//! Many clients watch no files, as Neovim does not on Linux. So the server compares the stamps of what it has looked
//! at with the disk from time to time. That reads no file that is unchanged.

use super::worlds::real;
use crate::base::world::{EntryKind, FolderEntry, ReadError, Stamp, World};
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

pub struct DiskCache {
    disk: Arc<dyn World>,
    entries: RwLock<foldhash::HashMap<PathBuf, Arc<Entry>>>,
}

/// What has been asked about one path. `None` stands for an error, which is asked for again to get its reason.
#[derive(Default)]
struct Entry {
    /// Taken before any of the answers.
    stamp: Option<Stamp>,
    /// The stamp is so recent that a further write may not change it.
    is_unsettled: bool,
    kind: OnceLock<Option<EntryKind>>,
    is_link: OnceLock<bool>,
    real_path: OnceLock<Option<PathBuf>>,
    content: OnceLock<Option<Vec<u8>>>,
    listing: OnceLock<Option<Vec<FolderEntry>>>,
}

/// A difference between what a run saw and what is there now. The path is a real one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Content(PathBuf),
    CreatedOrDeleted(PathBuf),
}

impl DiskCache {
    pub fn new(disk: Arc<dyn World>) -> DiskCache {
        DiskCache {
            disk,
            entries: RwLock::default(),
        }
    }

    pub fn path_count(&self) -> usize {
        let entries = self.entries.read();
        entries.unwrap_or_else(PoisonError::into_inner).len()
    }

    fn entry(&self, path: &Path) -> Arc<Entry> {
        let entries = self.entries.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = entries.get(path) {
            return entry.clone();
        }
        drop(entries);
        let new = self.new_entry(path);
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        entries.entry(path.to_owned()).or_insert(new).clone()
    }

    fn new_entry(&self, path: &Path) -> Arc<Entry> {
        let stamp = self.disk.stamp(path);
        Arc::new(Entry {
            stamp,
            is_unsettled: stamp.is_some_and(Stamp::is_recent),
            ..Entry::default()
        })
    }

    /// Brings the cache up to date, and tells what has changed.
    pub fn refresh(&self) -> BTreeSet<Change> {
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        let mut outdated = Vec::new();
        for (path, entry) in entries.iter_mut() {
            if entry.is_unsettled || self.disk.stamp(path) != entry.stamp {
                let old = std::mem::replace(entry, self.new_entry(path));
                outdated.push((path.clone(), old));
            }
        }
        drop(entries);
        let mut changes = BTreeSet::new();
        for (path, old) in outdated {
            self.compare(&path, &old, &mut changes);
        }
        changes
    }

    /// Asks again all that was asked before, so that the next change is noticed too.
    fn compare(&self, path: &Path, old: &Entry, changes: &mut BTreeSet<Change>) {
        let new = self.entry(path);
        let real_path = real(self, path);
        let old_target = old
            .real_path
            .get()
            .filter(|it| **it != self.real_path(path));
        let has_other_kind = old.kind.get().is_some_and(|it| *it != self.kind(path).ok());
        if has_other_kind || old_target.is_some() {
            let paths = old_target.into_iter().flatten().chain([&real_path]);
            changes.extend(paths.cloned().map(Change::CreatedOrDeleted));
        }
        if let Some(before) = old.content.get()
            && before != new.content.get_or_init(|| self.disk.read(path).ok())
        {
            changes.insert(Change::Content(real_path.clone()));
        }
        if let Some(before) = old.listing.get() {
            let names = |entries: &Option<Vec<FolderEntry>>| -> BTreeSet<PathBuf> {
                let entries = entries.iter().flatten();
                entries.map(|entry| real_path.join(&entry.name)).collect()
            };
            let (before, now) = (names(before), names(&self.list(path).ok()));
            let differing = before.symmetric_difference(&now).cloned();
            changes.extend(differing.map(Change::CreatedOrDeleted));
        }
    }
}

impl World for DiskCache {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.disk)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        let entry = self.entry(path);
        let content = entry.content.get_or_init(|| self.disk.read(path).ok());
        content.clone().map_or_else(|| self.disk.read(path), Ok)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        let kind = *self
            .entry(path)
            .kind
            .get_or_init(|| self.disk.kind(path).ok());
        kind.map_or_else(|| self.disk.kind(path), Ok)
    }

    fn is_link(&self, path: &Path) -> bool {
        *self
            .entry(path)
            .is_link
            .get_or_init(|| self.disk.is_link(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let entry = self.entry(folder);
        let listing = entry.listing.get_or_init(|| self.disk.list(folder).ok());
        listing.clone().map_or_else(|| self.disk.list(folder), Ok)
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let entry = self.entry(path);
        let real_path = entry.real_path.get_or_init(|| self.disk.real_path(path));
        real_path.clone()
    }
}
