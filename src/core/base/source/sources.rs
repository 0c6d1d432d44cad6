//! Every text that a run has read, each once, and the world that they came from.

use super::cache::FileCache;
use super::results::Results;
use super::{File, FileId, FileKind, Span};
use crate::base::world::{ReadError, World, machine};
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

/// One consistent view of a world: each file is read once, and never changes afterwards.
pub struct Sources {
    world: Arc<dyn World>,
    cache: Arc<FileCache>,
    table: RwLock<FileTable>,
    results: Results,
}

#[derive(Default)]
struct FileTable {
    by_id: foldhash::HashMap<FileId, Arc<File>>,
    by_name: foldhash::HashMap<(FileKind, String), Arc<File>>,
}

impl Sources {
    pub fn new(world: Arc<dyn World>) -> Sources {
        Sources {
            world,
            cache: Arc::default(),
            table: RwLock::default(),
            results: Results::default(),
        }
    }

    /// A view of another world, which reads its files anew. A file whose name and bytes are the same in both views is
    /// the same [`File`], so it has the same spans and is not parsed again.
    pub fn with_world(&self, world: Arc<dyn World>) -> Sources {
        Sources {
            world,
            cache: self.cache.clone(),
            table: RwLock::default(),
            results: Results::default(),
        }
    }

    /// A view of the same world, for a look at files that should not count as read by this run.
    pub fn scratch(&self) -> Sources {
        self.with_world(self.world.clone())
    }

    /// Frees the cached files that no view holds any more, such as the earlier versions of an editor's buffer.
    pub fn forget_unused(&self) {
        self.cache.forget_unused();
    }

    pub fn world(&self) -> &Arc<dyn World> {
        &self.world
    }

    fn table(&self) -> RwLockReadGuard<'_, FileTable> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// What `compute` makes of the file at a path. It runs once for this view, for each path and type of result.
    pub fn once<T: Clone + Send + Sync + 'static>(
        &self,
        path: &Path,
        compute: impl FnOnce() -> T,
    ) -> T {
        self.results.get_or_compute(path, compute)
    }

    /// Takes in files that another view has read, so that their spans mean the same here.
    pub fn adopt(&self, files: &[Arc<File>]) {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        table
            .by_id
            .extend(files.iter().map(|file| (file.id, file.clone())));
    }

    /// Takes in a text that is no file.
    pub fn add(&self, kind: FileKind, name: String, bytes: Vec<u8>) -> Arc<File> {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        let file = Arc::new(File::new(kind, name, bytes));
        table.by_id.insert(file.id, file.clone());
        file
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
        if let Some(file) = self.table().by_name.get(&key) {
            return Ok(file.clone());
        }
        let mut file = File::new(kind, key.1.clone(), decode(self.world.read(path)?));
        file.is_installed = self.world.is_installed(&key.1);
        if let Some(short) = machine::fetched_name(&key.1) {
            file.fetched_path = Some(std::mem::replace(&mut file.name, short));
        }
        let file = self.cache.intern(file);
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have read it meanwhile.
        let file = table.by_name.entry(key).or_insert(file).clone();
        table.by_id.insert(file.id, file.clone());
        Ok(file)
    }

    pub fn file(&self, span: Span) -> Option<Arc<File>> {
        self.table().by_id.get(&span.file).cloned()
    }

    /// In the order of their names.
    pub fn files(&self) -> Vec<Arc<File>> {
        let mut files: Vec<_> = self.table().by_id.values().cloned().collect();
        files.sort_by(|a, b| (&a.name, a.id).cmp(&(&b.name, b.id)));
        files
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
