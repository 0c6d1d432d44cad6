//! Every text that a run has read, each once, and the world that they came from.

use super::{File, FileKind, Span};
use crate::base::world::{ReadError, World};
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

/// A run owns its sources, and they are freed with it. Spans of different files never overlap, but their
/// order depends on which thread read first, so nothing may be sorted by it.
pub struct Sources {
    world: Arc<dyn World>,
    table: RwLock<FileTable>,
}

#[derive(Default)]
struct FileTable {
    /// In the order of their spans.
    files: Vec<Arc<File>>,
    opened: foldhash::HashMap<(FileKind, String), Arc<File>>,
}

impl FileTable {
    fn add(
        &mut self,
        kind: FileKind,
        name: String,
        bytes: Vec<u8>,
        is_installed: bool,
    ) -> Arc<File> {
        // The gap keeps the end of one file apart from the start of the next.
        let base = self.files.last().map_or(1, |last| last.whole().end + 1);
        let end = base as usize + bytes.len() + 1;
        assert!(
            u32::try_from(end).is_ok(),
            "more than 4 GiB of text was read"
        );
        let mut file = File::new(kind, name, bytes, base);
        file.is_installed = is_installed;
        let file = Arc::new(file);
        self.files.push(file.clone());
        file
    }
}

impl Sources {
    pub fn new(world: Arc<dyn World>) -> Sources {
        Sources {
            world,
            table: RwLock::default(),
        }
    }

    pub fn world(&self) -> &Arc<dyn World> {
        &self.world
    }

    fn table(&self) -> RwLockReadGuard<'_, FileTable> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes in a text that is no file.
    pub fn add(&self, kind: FileKind, name: String, bytes: Vec<u8>) -> Arc<File> {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        table.add(kind, name, bytes, false)
    }

    pub fn open(&self, kind: FileKind, path: &Path) -> Result<Arc<File>, ReadError> {
        self.open_with(kind, path, |bytes| bytes)
    }

    /// Reads a file, unless it has been read. `decode` gives the bytes that spans will point into.
    pub fn open_with(
        &self,
        kind: FileKind,
        path: &Path,
        decode: impl FnOnce(Vec<u8>) -> Vec<u8>,
    ) -> Result<Arc<File>, ReadError> {
        let key = (kind, self.world.name_of(path));
        if let Some(file) = self.table().opened.get(&key) {
            return Ok(file.clone());
        }
        let bytes = decode(self.world.read(path)?);
        let is_installed = self.world.is_installed(&key.1);
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have read it meanwhile.
        if let Some(file) = table.opened.get(&key) {
            return Ok(file.clone());
        }
        let file = table.add(kind, key.1.clone(), bytes, is_installed);
        table.opened.insert(key, file.clone());
        Ok(file)
    }

    pub fn file(&self, span: Span) -> Option<Arc<File>> {
        let files = &self.table().files;
        let after = files.partition_point(|file| file.whole().start <= span.start);
        files[..after].last().cloned()
    }

    pub fn files(&self) -> Vec<Arc<File>> {
        self.table().files.clone()
    }

    /// The text of a span. It may be secret, so it reaches a message only as a quotation.
    pub fn text(&self, span: Span) -> String {
        self.file(span)
            .map(|file| file.text(span).into_owned())
            .unwrap_or_default()
    }

    /// `file:line`, or just the name of text that has no file.
    pub fn place(&self, span: Span) -> String {
        match self.file(span) {
            Some(file) if file.is_on_disk() => {
                format!("{}:{}", file.name, file.first_line_of(span))
            }
            Some(file) => file.name.clone(),
            None => String::new(),
        }
    }
}
