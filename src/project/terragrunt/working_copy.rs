//! A module as Terragrunt prepares it for the engine.
//!
//! Terragrunt copies the `source` to `UNIT/.terragrunt-cache/HASH/HASH`, copies the unit's own files over the module,
//! and then writes what `generate` and `remote_state` ask for. Here the module stays where it is, so that its files keep
//! their names, and the other two layers are laid over it.

use super::generate::{IfExists, SIGNATURE};
use super::source::{ModuleSource, Package};
use super::{CACHE_FOLDER, Contents, Generated, Unit};
use crate::base::source::File;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::base::world::{EntryKind, FolderEntry, ReadError, World};
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::plan::config::{Loader, is_configuration, is_module};
use crate::preflight::settings;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

pub struct WorkingCopy {
    base: Arc<dyn World>,
    unit: Arc<Unit>,
    package: Package,
    /// The module's folder as jobs spell it, from the working folder.
    relative_module: PathBuf,
    /// By absolute path.
    generated: BTreeMap<PathBuf, Content>,
    /// Where Terragrunt would stop, because it may not replace a file.
    pub problems: Vec<Diagnostic>,
}

/// What the engine finds at a path.
#[derive(Clone)]
enum Content {
    /// Whatever the base has at this path.
    At(PathBuf),
    Text(Arc<[u8]>),
    /// Nothing, or something opaque.
    Absent,
}

impl WorkingCopy {
    /// `None` if the unit's module is not at hand.
    pub fn new(unit: &Arc<Unit>, loader: &Loader) -> Option<WorkingCopy> {
        let package = unit.source.package()?.clone();
        let mut copy = WorkingCopy {
            base: unit.world(&loader.sources),
            unit: unit.clone(),
            relative_module: loader.world().relative(&package.module),
            package,
            generated: BTreeMap::new(),
            problems: Vec::new(),
        };
        for generated in &unit.generated {
            copy.generate(generated);
        }
        Some(copy)
    }

    /// A loader that sees this copy. It knows the unit as `base` read it, and does not read it again.
    pub fn loader(self, base: &Loader) -> Loader {
        let unit = self.unit.clone();
        let loader = base.with_world(Arc::new(self));
        loader.sources.adopt(&unit.files);
        loader.sources.once(&unit.address.file, || unit.clone());
        loader
    }

    /// The absolute path of the file on disk that the engine finds at a path. `None` for generated text.
    pub fn on_disk(&self, path: &Path) -> Option<PathBuf> {
        let Content::At(path) = self.content(path) else {
            return None;
        };
        Some(
            self.unit
                .tree
                .on_disk(&self.base.absolute(&path), &*self.base),
        )
    }

    fn generate(&mut self, generated: &Generated) {
        let Some(path) = &generated.path else {
            return;
        };
        // What is generated into the unit's own folder is copied with that folder, from the second run on.
        let path = path.strip_prefix(&self.unit.folder).unwrap_or(path);
        let path = paths::clean(&self.package.module.join(path));
        let exists = self.kind(&path).is_ok();
        if exists && generated.if_exists == IfExists::Keep {
            return;
        }
        if exists && !self.generated.contains_key(&path) {
            self.problems
                .extend(self.refusal_to_replace(&path, generated));
        }
        let content = match &generated.contents {
            Contents::Copy(file) => Content::At(file.clone()),
            Contents::Text(text) => Content::Text(text.as_bytes().into()),
            // Only this backend changes what is checked: a server may then supply values.
            Contents::Backend(name) if name == "remote" => {
                Content::Text(b"terraform {\n  backend \"remote\" {}\n}\n"[..].into())
            }
            Contents::Backend(_) | Contents::Removed | Contents::Opaque => Content::Absent,
        };
        self.generated.insert(path, content);
    }

    fn refusal_to_replace(&self, path: &Path, generated: &Generated) -> Option<Diagnostic> {
        let world: &dyn World = self;
        let is_signed = || {
            let text = world.text(path).unwrap_or_default();
            text.lines()
                .next()
                .is_some_and(|line| line.trim().ends_with(SIGNATURE))
        };
        let reason = match generated.if_exists {
            IfExists::Fail => "`if_exists` is `error`",
            IfExists::ReplaceSigned if !is_signed() => {
                "Terragrunt may replace only a file that it generated"
            }
            _ => return None,
        };
        let summary = plain!(
            "Terragrunt cannot generate `{}`, since the file exists",
            world.name_of(path)
        );
        let error =
            Diagnostic::load_error(Code::INVALID_DECLARATION, summary).at(generated.span, reason);
        Some(error.help("generate a file of another name"))
    }

    fn content(&self, path: &Path) -> Content {
        if let Some(outside) = self.outside_the_copy(path) {
            return outside;
        }
        let absolute = self.base.absolute(path);
        if let Some(generated) = self.generated.get(&absolute) {
            return generated.clone();
        }
        let is_left_out = self.is_left_out(&absolute);
        let from_unit = self.in_unit(&absolute).filter(|copied| {
            self.base.is_file(copied)
                || (self.base.is_folder(copied) && (is_left_out || !self.base.has_entry(path)))
        });
        match from_unit {
            Some(copied) => Content::At(copied),
            None if is_left_out => Content::Absent,
            None => Content::At(path.to_owned()),
        }
    }

    /// The place in the unit's folder that is copied to an absolute path in the module.
    fn in_unit(&self, path: &Path) -> Option<PathBuf> {
        let inner = path.strip_prefix(&self.package.module).ok()?;
        let unit = &self.unit;
        let is_copied = unit.copy_filter.copies(&unit.folder, inner, &*self.base);
        is_copied.then(|| unit.folder.iter().chain(inner).collect())
    }

    /// Whether an absolute path is in a local source, and is not copied with it.
    fn is_left_out(&self, path: &Path) -> bool {
        let root = &self.package.root;
        // tfguard itself looks for these two, and no module reads them.
        let is_ours = [".git", settings::FILE_NAME].contains(&name_of(path));
        let is_fetched = matches!(self.unit.source, ModuleSource::Fetched { .. });
        let inner = path
            .strip_prefix(root)
            .ok()
            .filter(|_| !is_ours && !is_fetched);
        // The unit's own files and `extra_arguments` are read in place, by absolute paths that may lie in the source.
        let is_in_module = || path.starts_with(&self.package.module);
        inner.is_some_and(|inner| {
            is_in_module() && !self.unit.copy_filter.copies(root, inner, &*self.base)
        })
    }

    /// What a relative path such as `file("../../../teams.yaml")` leads to, if it climbs out of the copied source. It
    /// starts in the cache, where three folders up from the source's root is the unit's folder.
    fn outside_the_copy(&self, path: &Path) -> Option<Content> {
        let from_module = path.strip_prefix(&self.relative_module).ok()?;
        if from_module.components().next() != Some(Component::ParentDir) {
            return None;
        }
        let from_root = paths::relative(&self.base.absolute(path), &self.package.root);
        let is_code = || is_configuration(name_of(path)) || is_module(&*self.base, path);
        if !from_root.starts_with("..") || is_code() {
            return None;
        }
        let cached_root = self.unit.folder.join(CACHE_FOLDER).join("HASH/HASH");
        let from_cache = paths::clean(&cached_root.join(from_root));
        let is_there = !self.unit.has_download_dir && self.base.has_entry(&from_cache);
        // Older versions of Terragrunt run a unit with no `source` in place.
        let may_run_in_place = matches!(self.unit.source, ModuleSource::OwnFolder(_));
        match (is_there, may_run_in_place && self.base.has_entry(path)) {
            (true, false) => Some(Content::At(from_cache)),
            (false, true) => None,
            (true, true) | (false, false) => Some(Content::Absent),
        }
    }
}

impl World for WorkingCopy {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        match self.content(path) {
            Content::At(path) => self.base.read(&path),
            Content::Text(text) => Ok(text.to_vec()),
            Content::Absent => Err(ReadError::Missing),
        }
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        match self.content(path) {
            Content::At(path) => self.base.kind(&path),
            Content::Text(_) => Ok(EntryKind::File),
            Content::Absent => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn is_link(&self, path: &Path) -> bool {
        matches!(self.content(path), Content::At(path) if self.base.is_link(&path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        match self.outside_the_copy(folder) {
            Some(Content::At(folder)) => return self.base.list(&folder),
            Some(_) => return Err(io::ErrorKind::NotFound.into()),
            None => {}
        }
        let absolute = self.base.absolute(folder);
        let from_unit = self
            .in_unit(&absolute)
            .and_then(|it| self.base.list(&it).ok());
        let mut own = match self.base.list(folder) {
            Err(_) if from_unit.is_some() => Vec::new(),
            own => own?,
        };
        own.retain(|entry| !self.is_left_out(&absolute.join(&entry.name)));
        let mut from_unit = from_unit.unwrap_or_default();
        from_unit.retain(|entry| self.in_unit(&absolute.join(&entry.name)).is_some());
        let entries = own.into_iter().chain(from_unit);
        let mut kinds: BTreeMap<OsString, EntryKind> =
            entries.map(|entry| (entry.name, entry.kind)).collect();
        for (path, content) in &self.generated {
            let name = OsString::from(name_of(path));
            match content {
                _ if folder_of(path) != absolute => {}
                Content::Absent => _ = kinds.remove(&name),
                _ => _ = kinds.insert(name, EntryKind::File),
            }
        }
        let entries = kinds.into_iter();
        Ok(entries
            .map(|(name, kind)| FolderEntry { name, kind })
            .collect())
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        match self.content(path) {
            Content::At(path) => self.base.real_path(&path),
            Content::Text(_) => Some(self.base.absolute(path)),
            Content::Absent => None,
        }
    }

    fn shown_as(&self, path: &Path) -> Option<String> {
        match self.content(path) {
            Content::At(real) => Some(self.base.name_of(&real)),
            Content::Text(_) | Content::Absent => Some(generated_name(path)),
        }
    }

    fn was_removed(&self, path: &Path) -> bool {
        matches!(self.content(path), Content::At(path) if self.base.was_removed(&path))
    }
}

/// What reports call a file that exists only once Terragrunt has written it.
pub fn generated_name(path: &Path) -> String {
    format!("{}{}", File::GENERATED, name_of(path))
}
