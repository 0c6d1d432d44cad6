//! The modules and files around the chosen modules: who calls whom, and who shares a file.
//!
//! Unlike `check`, this also looks at what git ignores and what the settings exclude, since the engine reads those.

use crate::base::flavor::Flavor;
use crate::base::ids::{Id, Table};
use crate::base::parallel;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::base::world::{EntryKind, Links, Visit, World};
use crate::plan::config::{Loader, Module, ModuleCall, is_configuration, is_module};
use crate::plan::inputs::is_variable_file;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Folders that hold only what tools have fetched.
const CACHES: [&str; 4] = [".git", ".terraform", ".terragrunt-cache", "node_modules"];

/// What is within reach. Paths are from the working folder, with links to folders resolved.
#[derive(Default)]
pub struct Found {
    /// The absolute folders that were searched.
    tops: Vec<PathBuf>,
    pub modules: BTreeSet<PathBuf>,
    pub variable_files: Vec<PathBuf>,
    /// Test files and Terragrunt's.
    pub hcl_files: Vec<PathBuf>,
    /// Folders that could not be read.
    pub unread: Vec<PathBuf>,
}

/// The path from the working folder, with links resolved.
pub fn resolved(world: &dyn World, path: &Path) -> PathBuf {
    let start = world.real_path(Path::new("")).unwrap_or_default();
    let real = world.real_path(path);
    paths::relative(&real.unwrap_or_else(|| world.absolute(path)), &start)
}

/// The repository around a module. Without one, the working folder or a module just above, whichever holds more.
fn top_of(world: &dyn World, module: &Path) -> PathBuf {
    let module = world.absolute(module);
    let is_repository = |folder: &&Path| world.has_entry(&folder.join(".git"));
    if let Some(repository) = module.ancestors().find(is_repository) {
        return repository.to_owned();
    }
    let holds_callers = |(distance, folder): &(usize, &Path)| {
        *folder == world.working_folder() || (*distance <= 2 && is_module(world, folder))
    };
    let highest = module.ancestors().enumerate().filter(holds_callers).last();
    highest.map_or(&*module, |(_, folder)| folder).to_owned()
}

impl Found {
    pub fn around<'a>(world: &dyn World, modules: impl Iterator<Item = &'a Path>) -> Found {
        let mut found = Found::default();
        let mut pending: Vec<PathBuf> = modules.map(|module| top_of(world, module)).collect();
        pending.sort_by(|a, b| b.cmp(a));
        while let Some(top) = pending.pop() {
            let overlaps = |known: &PathBuf| top.starts_with(known) || known.starts_with(&top);
            if !found.tops.iter().any(overlaps) {
                let linked_folders = found.search(world, &world.relative(&top));
                pending.splice(..0, linked_folders);
                found.tops.push(top);
            }
        }
        found
    }

    /// Returns where the links to folders lead.
    fn search(&mut self, world: &dyn World, top: &Path) -> Vec<PathBuf> {
        let mut linked_folders = Vec::new();
        let unread = world.walk(top, Links::Keep, |entry| {
            let name = name_of(entry.path);
            let path = || world.relative(entry.path);
            if CACHES.contains(&name) {
                return Visit::Skip;
            } else if entry.kind == EntryKind::Folder {
                return Visit::Enter;
            } else if entry.kind == EntryKind::Link && world.is_folder(entry.path) {
                linked_folders.extend(world.real_path(entry.path));
            } else if is_configuration(name) {
                self.modules.insert(folder_of(&path()).to_owned());
            } else if is_variable_file(name) {
                self.variable_files.push(path());
            } else if name.ends_with(".hcl") && !name.starts_with('.') {
                self.hcl_files.push(path());
            }
            Visit::Skip
        });
        self.unread.extend(unread.into_iter().map(|(path, _)| path));
        linked_folders
    }

    pub fn holds(&self, world: &dyn World, path: &Path) -> bool {
        let path = world.absolute(path);
        self.tops.iter().any(|top| path.starts_with(top))
    }
}

/// A module, as one engine reads it.
pub struct Member {
    pub folder: PathBuf,
    pub flavor: Flavor,
    pub module: Arc<Module>,
    pub callers: Vec<(Id<Member>, Id<ModuleCall>)>,
}

pub struct Reach {
    pub members: Table<Member>,
    /// Two members have one folder if it has `.tofu` files, which only one engine reads.
    by_folder: BTreeMap<PathBuf, Vec<Id<Member>>>,
    /// The members that have each file, by its resolved path.
    by_file: BTreeMap<PathBuf, Vec<Id<Member>>>,
}

impl Reach {
    pub fn load(loader: &Loader, found: &Found, flavor: Flavor) -> Reach {
        let mut reach = Reach {
            members: Table::default(),
            by_folder: BTreeMap::new(),
            by_file: BTreeMap::new(),
        };
        let folders: Vec<&PathBuf> = found.modules.iter().collect();
        let read = |folder: &&PathBuf| readings(loader, folder, flavor);
        for member in parallel::map(&folders, "reading module", read)
            .into_iter()
            .flatten()
        {
            reach.add(loader.world(), member);
        }
        for caller in reach.members.ids() {
            let module = reach.members[caller].module.clone();
            for (id, call) in module.calls.with_ids() {
                for callee in reach.callees(loader.world(), caller, call) {
                    reach.members[callee].callers.push((caller, id));
                }
            }
        }
        reach
    }

    fn add(&mut self, world: &dyn World, member: Member) {
        let id = self.members.next_id();
        for file in &member.module.files {
            let path = resolved(world, Path::new(&file.name));
            self.by_file.entry(path).or_default().push(id);
        }
        self.by_folder
            .entry(member.folder.clone())
            .or_default()
            .push(id);
        self.members.push(member);
    }

    /// The members that a call may lead to.
    fn callees(&self, world: &dyn World, caller: Id<Member>, call: &ModuleCall) -> Vec<Id<Member>> {
        if let Some(source) = call
            .source
            .as_ref()
            .filter(|source| source.starts_with(['.', '/']))
        {
            let folder = self.members[caller]
                .folder
                .join(source.replace("\\", "/").as_str());
            return self.in_folder(&resolved(world, &folder)).to_vec();
        }
        // A computed source may be any module, and `git::...//modules/app` may be this repository's own.
        let subfolder = match call.source.as_ref().map(|source| subfolder_of(source)) {
            Some(None) => return Vec::new(),
            subfolder => subfolder.flatten(),
        };
        let may_be_meant = |id: &Id<Member>| {
            let Member { folder, module, .. } = &self.members[*id];
            let mut names = call.arguments.iter().map(|argument| &argument.name.text);
            *id != caller
                && names.all(|name| module.variables.has(name))
                && subfolder.is_none_or(|subfolder| world.absolute(folder).ends_with(subfolder))
        };
        self.members.ids().filter(may_be_meant).collect()
    }

    pub fn in_folder(&self, folder: &Path) -> &[Id<Member>] {
        self.by_folder.get(folder).map_or(&[], Vec::as_slice)
    }

    pub fn sharing(&self, resolved_file: &Path) -> &[Id<Member>] {
        self.by_file.get(resolved_file).map_or(&[], Vec::as_slice)
    }

    /// These members, and all that lead to them.
    pub fn with_callers(&self, members: impl IntoIterator<Item = Id<Member>>) -> Vec<Id<Member>> {
        let mut is_reached = self.members.map(|_| false);
        let mut pending: Vec<Id<Member>> = members.into_iter().collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_reached[id], true) {
                pending.extend(self.members[id].callers.iter().map(|(caller, _)| *caller));
            }
        }
        self.members.ids().filter(|&id| is_reached[id]).collect()
    }
}

/// The module in a folder, and again as the other engine reads it, if that differs.
fn readings(loader: &Loader, folder: &Path, flavor: Flavor) -> Vec<Member> {
    let read = |flavor| Member {
        folder: folder.to_owned(),
        flavor,
        module: loader.module(folder, flavor),
        callers: Vec::new(),
    };
    let mut members = vec![read(flavor)];
    let names = loader.world().file_names(folder);
    if names
        .iter()
        .any(|name| is_configuration(name) && name.contains(".tofu"))
    {
        members.push(read(match flavor {
            Flavor::OpenTofu => Flavor::Terraform,
            Flavor::Terraform => Flavor::OpenTofu,
        }));
    }
    members
}

/// What follows `//` in a remote source.
fn subfolder_of(source: &str) -> Option<&str> {
    let address = source.split('?').next()?;
    let path = address.split_once("://").map_or(address, |(_, path)| path);
    Some(path.split_once("//")?.1)
}
