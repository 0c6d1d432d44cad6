//! Files by their content. Reading the same bytes again gives the same [`File`], with its spans and its parse.

use super::{File, FileKind};
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(PartialEq, Eq, Hash)]
struct Key {
    kind: FileKind,
    name: String,
    is_installed: bool,
    content_hash: u64,
}

#[derive(Default)]
pub(super) struct FileCache {
    hasher: foldhash::fast::RandomState,
    files: Mutex<foldhash::HashMap<Key, Arc<File>>>,
}

impl FileCache {
    /// The cached file with the same name and bytes, or else this one.
    pub fn intern(&self, file: File) -> Arc<File> {
        let key = Key {
            kind: file.kind,
            name: file.name.clone(),
            is_installed: file.is_installed,
            content_hash: self.hasher.hash_one(&file.bytes),
        };
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = files.get(&key).filter(|known| known.bytes == file.bytes) {
            return known.clone();
        }
        let file = Arc::new(file);
        files.insert(key, file.clone());
        file
    }

    pub fn forget_unused(&self) {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        files.retain(|_, file| Arc::strong_count(file) > 1);
    }
}
