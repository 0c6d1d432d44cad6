//! Turns the places in a run's files into the protocol's.

use super::lines::Lines;
use super::workspace::Workspace;
use crate::analysis::redact::Location;
use crate::base::source::{File, Sources, Span};
use crate::base::world::paths;
use lsp_types::Uri;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// The path of a file from the root. A fetched file has a short name that is no path.
pub fn path_of(file: &File) -> &str {
    file.fetched_path.as_deref().unwrap_or(&file.name)
}

/// A file as the editor shows it, or would.
pub struct EditorFile {
    pub uri: Uri,
    pub bytes: Arc<[u8]>,
    pub lines: Lines,
}

/// Reads each file once, so it lasts for one answer.
pub struct Places<'a> {
    workspace: &'a Workspace,
    /// Where the names of files start.
    root: &'a Path,
    files: foldhash::HashMap<PathBuf, Option<Rc<EditorFile>>>,
}

impl<'a> Places<'a> {
    pub fn new(workspace: &'a Workspace, root: &'a Path) -> Self {
        Places {
            workspace,
            root,
            files: Default::default(),
        }
    }

    pub fn file(&mut self, name: &str) -> Option<Rc<EditorFile>> {
        self.file_at(Path::new(name))
    }

    /// The path is absolute, or starts at the root.
    pub fn file_at(&mut self, path: &Path) -> Option<Rc<EditorFile>> {
        if !self.files.contains_key(path) {
            let file = self.read(&paths::clean(&self.root.join(path)));
            self.files.insert(path.to_owned(), file.map(Rc::new));
        }
        self.files[path].clone()
    }

    fn read(&self, path: &Path) -> Option<EditorFile> {
        let encoding = self.workspace.client.encoding;
        if let Some(document) = self.workspace.document_at(path) {
            return Some(EditorFile {
                uri: document.uri.clone(),
                bytes: document.text.clone().into(),
                lines: document.lines(encoding),
            });
        }
        let (uri, bytes) = self.workspace.closed_file(path)?;
        // Editors take a byte order mark out of the text.
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        Some(EditorFile {
            uri,
            lines: Lines::new(&bytes, bytes.len() - text.len(), encoding),
            bytes: bytes.into(),
        })
    }

    fn of_bytes(&mut self, name: &str, bytes: Range<usize>) -> Option<lsp_types::Location> {
        let file = self.file(name)?;
        let range = file.lines.range(bytes);
        Some(lsp_types::Location::new(file.uri.clone(), range))
    }

    /// `None` for text that is in no file, such as the environment's.
    pub fn of_location(&mut self, at: &Location) -> Option<lsp_types::Location> {
        if !at.is_on_disk {
            return None;
        }
        self.of_bytes(at.path(), at.start.byte..at.end.byte)
    }

    pub fn of_span(&mut self, sources: &Sources, span: Span) -> Option<lsp_types::Location> {
        let file = sources.file(span).filter(|file| file.is_on_disk())?;
        self.of_bytes(path_of(&file), file.range(span))
    }
}
