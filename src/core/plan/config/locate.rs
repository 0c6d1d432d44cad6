//! Finds the folder of the module that a call names.
//!
//! | source | folder |
//! | --- | --- |
//! | A path | That folder |
//! | Pinned, such as `version = "1.2.0"` | What `init` installed, or else the cache |
//! | A range or a branch, in a command that fetches | What has just been fetched |
//! | A range or a branch otherwise | What `init` installed, or else the cache. Either may be out of date |

use super::address::{RemoteModule, absolute_folder, is_local_source};
use super::constants::{Constants, RootValue};
use super::fetched::NotFetched;
use super::manifest::Manifest;
use super::{Loader, ModuleCall, Node, Tree, Variable, is_module};
use crate::base::ids::{Id, Table};
use crate::base::source::Text;
use crate::base::words;
use crate::base::world::{World, paths};
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, plain};
use crate::lang::expr::Context;
use crate::lang::syntax::Expr;
use std::cell::{Cell, OnceCell};
use std::fmt;
use std::path::{Path, PathBuf};

/// Why the module of a call is opaque. It displays as the rest of a sentence that starts with the call's name.
#[derive(Clone, Debug)]
pub enum MissingModule {
    UnknownSource,
    NoFolder,
    /// The change that is being checked deletes it.
    Removed,
    /// A source can hold a token, so only its short name is kept.
    NotFetched(String, NotFetched),
}

impl fmt::Display for MissingModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            MissingModule::UnknownSource => {
                f.write_str("has a `source` or a `version` that these inputs do not decide")
            }
            MissingModule::NoFolder => f.write_str(
                "names a folder that holds no module, or calls itself; correct its `source`",
            ),
            MissingModule::Removed => f.write_str("calls a module that this change deletes"),
            MissingModule::NotFetched(name, why) => write!(f, "is {name}, which {why}"),
        }
    }
}

impl MissingModule {
    /// A pipeline may write a module that is absent, unless the change deletes it. Nor is that likely where the
    /// `source` looks like a typo.
    pub(super) fn problem(
        &self,
        caller: &Node,
        call: &ModuleCall,
        world: &dyn World,
    ) -> Option<Diagnostic> {
        let error = |what: &dyn fmt::Display| {
            let summary = plain!("`module.{}` {what}", call.name);
            Diagnostic::load_error(Code::UNREADABLE_FILE, summary)
                .at(call.source_span, "no module here")
        };
        match self {
            MissingModule::Removed => {
                Some(error(self).help("correct the `source`, or delete the call too"))
            }
            MissingModule::NoFolder => {
                let source = call.source.as_deref().filter(|it| is_local_source(it))?;
                let meant = module_meant(&paths::clean(&caller.real_folder.join(source)), world)?;
                let typo = error(&"names a folder that does not exist");
                let typo = typo.help(plain!("did you mean the folder `{meant}`?"));
                Some(typo.doubted(Doubt::GuessedRun(MAY_BE_WRITTEN)))
            }
            MissingModule::UnknownSource | MissingModule::NotFetched(..) => None,
        }
    }
}

pub const MAY_BE_WRITTEN: &str =
    "the pipeline may write the module before the engine runs, so this is only a warning";

/// The name of the module beside an absent folder, if the folder's name is a slip for it.
pub fn module_meant(absent: &Path, world: &dyn World) -> Option<String> {
    let above = absent.parent().filter(|_| !world.has_entry(absent))?;
    let entries = world.list(above).ok()?;
    let names = entries.iter().filter_map(|entry| entry.name.to_str());
    let meant = words::slip_for(paths::name_of(absent), names)?;
    is_module(world, &above.join(meant)).then(|| meant.to_owned())
}

/// Why the engine may use another module for a call than the one that was followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncertainty {
    /// It is what `init` chose for a range or a branch. That is certain only for a run in this very folder.
    InstalledRange,
    /// It is what an earlier `fetch` chose for a range or a branch.
    CachedRange,
    /// The source is computed from a root variable that other inputs may set.
    ComputedFromDefault,
}

pub(super) struct Found {
    /// Absolute, with links resolved.
    pub real_folder: PathBuf,
    /// The package in the cache that holds it.
    pub package_folder: Option<PathBuf>,
    pub uncertainty: Option<Uncertainty>,
}

pub(super) struct Locator<'a> {
    pub loader: &'a Loader,
    /// Without it, nothing that `init` installed is followed.
    pub data_folder: Option<&'a Path>,
    pub uses_cache: bool,
    pub root_values: Option<&'a Table<Variable, RootValue>>,
    pub manifest: OnceCell<Manifest>,
}

impl Locator<'_> {
    /// It notes in the tree each remote module that it meets, and whether a source needs the root's variables.
    pub fn locate(
        &self,
        tree: &mut Tree,
        parent: Id<Node>,
        call: &ModuleCall,
        key: &str,
    ) -> Result<Found, MissingModule> {
        let (source, version, may_change) =
            (self.source_of(tree, parent, call)).ok_or(MissingModule::UnknownSource)?;
        let mut found = match RemoteModule::parse(&source, version.as_deref()) {
            None => match self.at_path(tree, parent, &source, key) {
                Some(found) => found,
                None if !may_change && self.is_removed(&tree.nodes[parent], &source) => {
                    return Err(MissingModule::Removed);
                }
                None => return Err(MissingModule::NoFolder),
            },
            Some(remote) => {
                let found = self.remote(tree, &remote, key);
                let found = found.map_err(|why| MissingModule::NotFetched(remote.to_string(), why));
                tree.remote_modules.insert(remote);
                found?
            }
        };
        if may_change {
            found.uncertainty = Some(Uncertainty::ComputedFromDefault);
        }
        Ok(found)
    }

    /// The source, the version, and whether other inputs may change them.
    fn source_of(
        &self,
        tree: &mut Tree,
        parent: Id<Node>,
        call: &ModuleCall,
    ) -> Option<(Text, Option<Text>, bool)> {
        let version = call.version.as_ref();
        if let (Some(source), None | Some(Some(_))) = (&call.source, version.map(Expr::as_text)) {
            return Some((
                source.clone(),
                version.and_then(Expr::as_text).cloned(),
                false,
            ));
        }
        let constants = Constants {
            tree,
            context: &Context::for_constants(&self.loader.sources),
            root_values: self.root_values,
            reads_root_variable: Cell::new(false),
            may_change: Cell::new(false),
        };
        let computed = call.computed_source.as_ref();
        let source = call.source.clone();
        let source = source.or_else(|| constants.value(parent, computed?).as_text().cloned());
        let version = version.map(|version| constants.value(parent, version));
        let may_change = constants.may_change.get();
        tree.sources_need_inputs |= constants.reads_root_variable.get();
        let version = match version.filter(|version| !version.is_null()) {
            Some(version) => Some(version.as_text()?.clone()),
            None => None,
        };
        Some((source?, version, may_change))
    }

    fn is_removed(&self, caller: &Node, source: &str) -> bool {
        let folder = caller.real_folder.join(source.replace('\\', "/"));
        is_local_source(source) && self.loader.world().was_removed(&paths::clean(&folder))
    }

    fn at_path(&self, tree: &Tree, parent: Id<Node>, source: &str, key: &str) -> Option<Found> {
        let caller = &tree.nodes[parent];
        let source = source.replace('\\', "/");
        let path = absolute_folder(&source).unwrap_or(&source);
        // The engine reads a module where `init` found it, though a link may have moved since. `init` cleans the
        // path by its text before it follows any link.
        let manifest = self
            .manifest(tree)
            .filter(|_| caller.package_folder.is_none());
        let folder = match manifest.and_then(|manifest| manifest.folder_of_path(key, path)) {
            Some(installed) => tree.nodes[Tree::ROOT].real_folder.join(installed),
            // The wrapper leaves an absolute path to `init`, as the engine does.
            None if !is_local_source(path) && !self.uses_cache => return None,
            None => paths::clean(&caller.real_folder.join(path)),
        };
        let real_folder = self.loader.real_path(&folder)?;
        let package_folder = caller.package_folder.clone();
        // The engine refuses a path that leads out of a downloaded package.
        let is_inside = (package_folder.as_ref()).is_none_or(|top| real_folder.starts_with(top));
        is_inside.then_some(Found {
            real_folder,
            package_folder,
            uncertainty: None,
        })
    }

    fn remote(&self, tree: &Tree, remote: &RemoteModule, key: &str) -> Result<Found, NotFetched> {
        let world = self.loader.world();
        let looks_pinned = remote.package.looks_pinned();
        let installed = self.manifest(tree).and_then(|manifest| {
            let root = &tree.nodes[Tree::ROOT].real_folder;
            let folder = root.join(manifest.folder_of_remote(key, remote)?);
            Some(Found {
                real_folder: self.loader.real_path(&folder)?,
                package_folder: None,
                uncertainty: (!looks_pinned).then_some(Uncertainty::InstalledRange),
            })
        });
        if !self.uses_cache || (looks_pinned && installed.is_some()) {
            return installed.ok_or(NotFetched::Missing);
        }
        let cached = remote.find(world);
        let is_current = cached.as_ref().is_ok_and(|cached| cached.is_current);
        match installed {
            Some(installed) if !is_current && world.fetch_results().is_none() => Ok(installed),
            _ => cached.map(|cached| Found {
                real_folder: cached.folder,
                package_folder: Some(cached.package_folder),
                uncertainty: (!is_current).then_some(Uncertainty::CachedRange),
            }),
        }
    }

    /// A remote run makes its own `init`, so what is installed here says nothing about it.
    fn manifest(&self, tree: &Tree) -> Option<&Manifest> {
        let data_folder = self.data_folder.filter(|_| !tree.root().is_remote())?;
        let read = || Manifest::read(self.loader.world(), data_folder);
        Some(self.manifest.get_or_init(read))
    }
}
