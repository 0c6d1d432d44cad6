//! What the editor holds: its folders, and its open buffers.

use super::client::Client;
use super::disk_cache::DiskCache;
use super::lines::{Encoding, Lines};
use super::project::Projects;
use super::runs::Task;
use super::uri;
use super::worlds::real;
use crate::base::world::paths::folder_of;
use crate::base::world::{Overlay, World};
use lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Uri};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Document {
    /// As the client spells it.
    pub uri: Uri,
    /// With the links among its folders resolved. The file may still be a link, into the module of its folder.
    pub path: PathBuf,
    pub real_path: PathBuf,
    /// The folder from which it is checked.
    pub root: PathBuf,
    pub version: i32,
    pub text: Arc<str>,
    /// The last text that parsed, and its tasks then. While it is half written, it may be paired with no module.
    pub last_whole: Option<(Arc<str>, Vec<Arc<Task>>)>,
}

struct Folder {
    spelt: PathBuf,
    real: PathBuf,
}

pub struct Workspace {
    pub client: Client,
    pub disk: Arc<DiskCache>,
    folders: Vec<Folder>,
    /// By the path that the URI spells.
    documents: BTreeMap<PathBuf, Document>,
}

impl Document {
    pub fn lines(&self, encoding: Encoding) -> Lines {
        Lines::new(self.text.as_bytes(), 0, encoding)
    }

    fn apply(&mut self, change: TextDocumentContentChangeEvent, encoding: Encoding) {
        let Some(range) = change.range else {
            self.text = change.text.into();
            return;
        };
        let lines = self.lines(encoding);
        let offset = |position| self.text.floor_char_boundary(lines.offset(position));
        let before = &self.text[..offset(range.start.min(range.end))];
        let after = &self.text[offset(range.start.max(range.end))..];
        self.text = [before, &change.text, after].concat().into();
    }
}

impl Workspace {
    pub fn new(disk: Arc<dyn World>) -> Workspace {
        Workspace {
            client: Client::default(),
            disk: Arc::new(DiskCache::new(disk)),
            folders: Vec::new(),
            documents: BTreeMap::new(),
        }
    }

    pub fn real(&self, path: &Path) -> PathBuf {
        real(&*self.disk, path)
    }

    pub fn add_folder(&mut self, spelt: PathBuf) {
        let real = self.real(&spelt);
        self.folders.push(Folder { spelt, real });
        self.assign_roots();
    }

    pub fn remove_folder(&mut self, spelt: &Path) {
        self.folders.retain(|folder| folder.spelt != spelt);
        self.assign_roots();
    }

    fn assign_roots(&mut self) {
        let roots: Vec<PathBuf> = self.documents().map(|it| self.root_of(&it.path)).collect();
        for (document, root) in self.documents.values_mut().zip(roots) {
            document.root = root;
        }
    }

    pub fn open(&mut self, item: TextDocumentItem) -> Option<&Document> {
        let spelt = uri::to_path(&item.uri)?;
        let path = self.real(folder_of(&spelt)).join(spelt.file_name()?);
        let document = Document {
            uri: item.uri,
            root: self.root_of(&path),
            path,
            real_path: self.real(&spelt),
            version: item.version,
            text: item.text.into(),
            last_whole: None,
        };
        self.documents.insert(spelt.clone(), document);
        self.documents.get(&spelt)
    }

    pub fn change(
        &mut self,
        uri: &Uri,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) -> Option<&Document> {
        let document = self.documents.get_mut(&uri::to_path(uri)?)?;
        document.version = version;
        for change in changes {
            document.apply(change, self.client.encoding);
        }
        Some(document)
    }

    pub fn close(&mut self, uri: &Uri) -> Option<Document> {
        self.documents.remove(&uri::to_path(uri)?)
    }

    pub fn document(&self, uri: &Uri) -> Option<&Document> {
        self.documents.get(&uri::to_path(uri)?)
    }

    pub fn documents(&self) -> impl Iterator<Item = &Document> + Clone {
        self.documents.values()
    }

    pub fn documents_in(&self, root: &Path) -> impl Iterator<Item = &Document> {
        self.documents()
            .filter(move |document| document.root == root)
    }

    pub fn remember_tasks(&mut self, projects: &Projects) {
        for document in self.documents.values_mut() {
            if let Some(project) = projects
                .get(&document.root)
                .filter(|it| it.is_whole(document))
            {
                let runs = project.runs_with(document).into_iter();
                let tasks = runs.map(|run| run.task.clone()).collect();
                document.last_whole = Some((document.text.clone(), tasks));
            }
        }
    }

    fn folder_around(&self, path: &Path) -> Option<&Folder> {
        let folders = self.folders.iter();
        let around = folders.filter(|folder| path.starts_with(&folder.real));
        around.min_by_key(|folder| folder.real.as_os_str().len())
    }

    /// The folder from which a file is checked: the outermost that the editor has open, else the top of the
    /// file's repository, else its own.
    fn root_of(&self, file: &Path) -> PathBuf {
        if let Some(folder) = self.folder_around(file) {
            return folder.real.clone();
        }
        let own = folder_of(file);
        let disk: &dyn World = &*self.disk;
        let is_top = |folder: &&Path| disk.has_entry(&folder.join(".git"));
        own.ancestors().find(is_top).unwrap_or(own).to_owned()
    }

    /// The disk, with the buffers as they are now laid over it.
    pub fn snapshot(&self) -> Arc<dyn World> {
        let mut overlay = Overlay::over(self.disk.clone());
        for document in self.documents() {
            overlay.write(&document.path, document.text.clone());
        }
        Arc::new(overlay)
    }

    /// The buffer that holds a file, under this name or another.
    pub fn document_at(&self, path: &Path) -> Option<&Document> {
        let by_other_name = || {
            let real = self.real(path);
            self.documents().find(|open| open.real_path == real)
        };
        let by_name = self.documents().find(|open| open.path == path);
        by_name.or_else(by_other_name)
    }

    /// A file that is not open, spelt as the client spells the folder around it.
    pub fn closed_file(&self, path: &Path) -> Option<(Uri, Vec<u8>)> {
        let spelt = match self.folder_around(path) {
            Some(folder) => folder.spelt.join(path.strip_prefix(&folder.real).ok()?),
            None => path.to_owned(),
        };
        let bytes = self.disk.read(path).unwrap_or_default();
        Some((uri::of_path(&spelt)?, bytes))
    }
}
