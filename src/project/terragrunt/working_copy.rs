//! A module as Terragrunt prepares it: with the unit's own files and the generated ones beside its own.

use super::{Contents, Unit};
use crate::base::source::File;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::base::world::{EntryKind, FolderEntry, ReadError, World};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Terragrunt works in a cache. Here the module stays where it is, so that its own files keep their names.
pub struct WorkingCopy {
    base: Arc<dyn World>,
    module: PathBuf,
    unit_folder: PathBuf,
    /// By absolute path.
    generated: BTreeMap<PathBuf, Entry>,
}

#[derive(Clone)]
enum Entry {
    At(PathBuf),
    Text(Arc<[u8]>),
    /// Opaque text takes the place of whatever was there.
    Hidden,
}

impl WorkingCopy {
    pub fn new(unit: &Unit, module: &Path, base: Arc<dyn World>) -> WorkingCopy {
        let mut copy = WorkingCopy {
            base,
            module: module.to_owned(),
            unit_folder: unit.folder.clone(),
            generated: BTreeMap::new(),
        };
        for generated in &unit.generated {
            let Some(path) = &generated.path else {
                continue;
            };
            let path = paths::clean(&module.join(path));
            if generated.keeps_existing && copy.kind(&path).is_ok() {
                continue;
            }
            let entry = match &generated.contents {
                Contents::Copy(file) => Entry::At(file.clone()),
                Contents::Text(text) => Entry::Text(text.as_bytes().into()),
                Contents::Opaque => Entry::Hidden,
            };
            copy.generated.insert(path, entry);
        }
        copy
    }

    /// Whether the engine would see the module as it is.
    pub fn is_plain(&self) -> bool {
        let own = self.base.list(&self.unit_folder).unwrap_or_default();
        let is_copied =
            |entry: &FolderEntry| self.in_unit(&self.module.join(&entry.name)).is_some();
        self.generated.is_empty() && (self.unit_folder == self.module || !own.iter().any(is_copied))
    }

    /// The same place in the unit's folder. Hidden files are not copied, and Terragrunt reads its own files
    /// where they are.
    fn in_unit(&self, path: &Path) -> Option<PathBuf> {
        let inner = path.strip_prefix(&self.module).ok()?;
        let mut names = inner.iter();
        let is_hidden = names.any(|name| name.as_encoded_bytes().starts_with(b"."));
        if is_hidden || name_of(path).ends_with(".hcl") {
            return None;
        }
        Some(self.unit_folder.join(inner))
    }

    fn entry(&self, path: &Path) -> Entry {
        let absolute = self.base.absolute(path);
        if let Some(generated) = self.generated.get(&absolute) {
            return generated.clone();
        }
        let copied = self.in_unit(&absolute).filter(|copied| {
            self.base.is_file(copied) || (self.base.is_folder(copied) && !self.base.has_entry(path))
        });
        Entry::At(copied.unwrap_or_else(|| path.to_owned()))
    }
}

impl World for WorkingCopy {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        match self.entry(path) {
            Entry::At(path) => self.base.read(&path),
            Entry::Text(text) => Ok(text.to_vec()),
            Entry::Hidden => Err(ReadError::Missing),
        }
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        match self.entry(path) {
            Entry::At(path) => self.base.kind(&path),
            Entry::Text(_) => Ok(EntryKind::File),
            Entry::Hidden => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn is_link(&self, path: &Path) -> bool {
        matches!(self.entry(path), Entry::At(path) if self.base.is_link(&path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let absolute = self.base.absolute(folder);
        let copied = self.in_unit(&absolute);
        let copied = copied.and_then(|folder| self.base.list(&folder).ok());
        let own = match self.base.list(folder) {
            Err(_) if copied.is_some() => Vec::new(),
            own => own?,
        };
        let mut copied = copied.unwrap_or_default();
        copied.retain(|entry| self.in_unit(&absolute.join(&entry.name)).is_some());
        let entries = own.into_iter().chain(copied);
        let mut kinds: BTreeMap<OsString, EntryKind> =
            entries.map(|entry| (entry.name, entry.kind)).collect();
        for (path, entry) in &self.generated {
            let name = OsString::from(name_of(path));
            match entry {
                _ if folder_of(path) != absolute => {}
                Entry::Hidden => _ = kinds.remove(&name),
                _ => _ = kinds.insert(name, EntryKind::File),
            }
        }
        let entries = kinds.into_iter();
        Ok(entries
            .map(|(name, kind)| FolderEntry { name, kind })
            .collect())
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        match self.entry(path) {
            Entry::At(path) => self.base.real_path(&path),
            Entry::Text(_) => Some(self.base.absolute(path)),
            Entry::Hidden => None,
        }
    }

    fn shown_as(&self, path: &Path) -> Option<String> {
        match self.entry(path) {
            Entry::At(real) => Some(self.base.name_of(&real)),
            Entry::Text(_) | Entry::Hidden => Some(generated_name(path)),
        }
    }
}

/// What reports call a file that exists only once Terragrunt has written it.
pub fn generated_name(path: &Path) -> String {
    format!("{}{}", File::GENERATED, name_of(path))
}
