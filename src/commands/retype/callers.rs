//! The module calls among the modules that the survey found, and the files that those modules share.
//!
//! A type must suit every argument that may reach its variable. So beside the calls by path, this counts a call that may
//! lead back into this repository, such as one with `source = "git::https://example.com/infra//modules/app"`.

use crate::base::flavor::Flavor;
use crate::base::ids::{Id, Table};
use crate::base::parallel;
use crate::base::world::{World, paths};
use crate::plan::config::{Loader, Module, ModuleCall};
use crate::project::discovery::Inventory;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The path from the working folder, with links resolved.
pub fn resolved(world: &dyn World, path: &Path) -> PathBuf {
    let start = world.real_path(Path::new("")).unwrap_or_default();
    let real = world.real_path(path);
    paths::relative(&real.unwrap_or_else(|| world.absolute(path)), &start)
}

/// A module, as one engine reads it.
pub struct Member {
    pub folder: PathBuf,
    pub flavor: Flavor,
    pub module: Arc<Module>,
    pub callers: Vec<(Id<Member>, Id<ModuleCall>)>,
}

pub struct CallGraph {
    pub members: Table<Member>,
    /// Two members have one folder if it has `.tofu` files, which only one engine reads.
    by_folder: BTreeMap<PathBuf, Vec<Id<Member>>>,
    /// The members that have each file, by its resolved path.
    by_file: BTreeMap<PathBuf, Vec<Id<Member>>>,
}

impl CallGraph {
    /// `loader` may see edits that the inventory does not.
    pub fn of(loader: &Loader, inventory: &Inventory<'_>, flavor: Flavor) -> CallGraph {
        let mut graph = CallGraph {
            members: Table::default(),
            by_folder: BTreeMap::new(),
            by_file: BTreeMap::new(),
        };
        let modules = inventory.modules.iter();
        let folders: Vec<PathBuf> = modules
            .map(|it| loader.world().relative(&it.folder))
            .collect();
        let read = |folder: &PathBuf| readings(loader, folder, flavor);
        for member in parallel::map(&folders, "reading module", read)
            .into_iter()
            .flatten()
        {
            graph.add(loader.world(), member);
        }
        for caller in graph.members.ids() {
            let module = graph.members[caller].module.clone();
            for (id, call) in module.calls.with_ids() {
                for callee in graph.callees(loader.world(), caller, call) {
                    graph.members[callee].callers.push((caller, id));
                }
            }
        }
        graph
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
    let own = read(flavor);
    let other = read(match flavor {
        Flavor::OpenTofu => Flavor::Terraform,
        Flavor::Terraform => Flavor::OpenTofu,
    });
    let other = Some(other).filter(|other| !Arc::ptr_eq(&own.module, &other.module));
    [own].into_iter().chain(other).collect()
}

/// What follows `//` in a remote source.
fn subfolder_of(source: &str) -> Option<&str> {
    let address = source.split('?').next()?;
    let path = address.split_once("://").map_or(address, |(_, path)| path);
    Some(path.split_once("//")?.1)
}
