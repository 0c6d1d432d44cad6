//! The tree of module calls below a root module.

use super::manifest::{self, Manifest};
use super::{Loader, Module, ModuleCall, SecretFlows, arguments};
use crate::base::flavor::Flavor;
use crate::base::ids::{Id, Table};
use crate::base::source::{Limit, Span};
use crate::base::world::paths;
use crate::lang::diagnostic::Diagnostic;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A module at one place in the tree.
pub struct Node {
    pub module: Arc<Module>,
    /// The folder, with links resolved.
    pub real_folder: PathBuf,
    /// The calling node, and the call in it.
    pub caller: Option<(Id<Node>, Id<ModuleCall>)>,
    /// For each call, its node, unless the module is opaque.
    pub children: Table<ModuleCall, Option<Id<Node>>>,
    /// The calls of modules that are on disk and do not parse.
    pub broken_children: Vec<(Id<ModuleCall>, Arc<Module>)>,
    /// How many calls lead here.
    pub depth: usize,
    /// The names of the calls that lead here, joined by dots, as `modules.json` has them.
    key: String,
}

/// The calls that stay opaque although their modules are on disk.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Unfollowed {
    /// Those that do not pin exactly what is installed, so that another machine may install something else.
    pub unpinned: bool,
    /// Those that a test overrides, by their keys.
    pub overridden: Vec<String>,
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Table<Node>,
    pub problems: Vec<Diagnostic>,
    pub secret_flows: SecretFlows,
}

impl Tree {
    pub const ROOT: Id<Node> = Id::FIRST;

    pub(super) fn load(
        loader: &Loader,
        folder: &Path,
        flavor: Flavor,
        data_folder: Option<&Path>,
        unfollowed: &Unfollowed,
    ) -> Tree {
        let mut builder = Builder {
            tree: Tree::default(),
            loader,
            flavor,
            data_folder,
            unfollowed,
            manifest: OnceCell::new(),
            seen_modules: Default::default(),
            seen_calls: Default::default(),
            reached: Default::default(),
        };
        let real_folder = loader
            .real_path(folder)
            .unwrap_or_else(|| folder.to_owned());
        builder.add(
            loader.module(folder, flavor),
            real_folder,
            None,
            String::new(),
        );
        let secret_flows = SecretFlows::trace(&builder.tree, &Default::default());
        Tree {
            secret_flows,
            ..builder.tree
        }
    }

    pub fn root(&self) -> &Module {
        &self.nodes[Tree::ROOT].module
    }

    /// The call that leads to a node.
    pub fn call_of(&self, node: Id<Node>) -> Option<&ModuleCall> {
        let (parent, call) = self.nodes[node].caller?;
        Some(&self.nodes[parent].module.calls[call])
    }

    /// Each module once, however often it is called.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        let mut seen = foldhash::HashSet::default();
        let first_calls = self
            .nodes
            .iter()
            .filter(move |node| seen.insert(Arc::as_ptr(&node.module)));
        first_calls.map(|node| &*node.module)
    }

    /// `path.module`
    pub fn module_path(&self, node: Id<Node>) -> String {
        let root = &self.nodes[Tree::ROOT].real_folder;
        paths::display(&paths::relative(&self.nodes[node].real_folder, root))
    }
}

/// Whether a module's `source` is a path from its caller, and so needs no `init`.
pub fn is_local_source(source: &str) -> bool {
    let prefixes = ["./", "../", ".\\", "..\\"];
    prefixes.iter().any(|prefix| source.starts_with(prefix))
}

/// Where the module of a call is.
#[derive(Clone)]
struct Located {
    key: String,
    real_folder: PathBuf,
    /// From the working folder.
    folder: PathBuf,
}

struct Builder<'a> {
    tree: Tree,
    loader: &'a Loader,
    flavor: Flavor,
    data_folder: Option<&'a Path>,
    unfollowed: &'a Unfollowed,
    manifest: OnceCell<Manifest>,
    /// The modules whose problems have been listed.
    seen_modules: foldhash::HashSet<PathBuf>,
    /// The calls whose arguments have been compared with a module, by that module and their header.
    seen_calls: foldhash::HashSet<(PathBuf, Span)>,
    reached: foldhash::HashSet<Limit>,
}

impl Builder<'_> {
    fn add(
        &mut self,
        module: Arc<Module>,
        real_folder: PathBuf,
        caller: Option<(Id<Node>, Id<ModuleCall>)>,
        key: String,
    ) -> Id<Node> {
        self.list_problems(&module, &real_folder);
        let node = self.tree.nodes.push(Node {
            module: module.clone(),
            real_folder,
            caller,
            children: Table::default(),
            broken_children: Vec::new(),
            depth: caller.map_or(0, |(parent, _)| self.tree.nodes[parent].depth + 1),
            key,
        });
        let located: Table<ModuleCall, Option<Located>> = module
            .calls
            .iter()
            .map(|call| self.located(node, call))
            .collect();
        let folders = located.iter().flatten().map(|it| it.folder.clone());
        self.loader.load_together(folders.collect(), self.flavor);
        let children = module
            .calls
            .with_ids()
            .map(|(id, call)| self.child(node, id, call, located[id].clone()?));
        self.tree.nodes[node].children = children.collect();
        node
    }

    fn list_problems(&mut self, module: &Module, real_folder: &Path) {
        if self.seen_modules.insert(real_folder.to_owned()) {
            self.tree.problems.extend_from_slice(&module.problems);
        }
    }

    fn located(&self, parent: Id<Node>, call: &ModuleCall) -> Option<Located> {
        let key = match self.tree.nodes[parent].key.as_str() {
            "" => call.name.to_string(),
            above => format!("{above}.{}", call.name),
        };
        if self.unfollowed.overridden.contains(&key) {
            return None;
        }
        let real_folder = self.locate(parent, call, &key)?;
        let start = self.loader.real_path(Path::new("")).unwrap_or_default();
        let folder = paths::relative(&real_folder, &start);
        Some(Located {
            key,
            real_folder,
            folder,
        })
    }

    fn child(
        &mut self,
        parent: Id<Node>,
        id: Id<ModuleCall>,
        call: &ModuleCall,
        located: Located,
    ) -> Option<Id<Node>> {
        let Located {
            key,
            real_folder,
            folder,
        } = located;
        if let Some(limit) = self.limit_for(parent, &real_folder) {
            if self.reached.insert(limit) {
                let what = format!("`module.{}`", call.name);
                self.tree
                    .problems
                    .push(Diagnostic::past_limit(&what, limit, call.header));
            }
            return None;
        }
        let module = self.loader.module(&folder, self.flavor);
        if module.files.is_empty() || !module.is_whole {
            self.list_problems(&module, &real_folder);
            self.tree.nodes[parent].broken_children.push((id, module));
            return None;
        }
        if self.seen_calls.insert((real_folder.clone(), call.header)) {
            self.tree
                .problems
                .extend(arguments::problems(call, &module, &self.loader.sources));
        }
        Some(self.add(module, real_folder, Some((parent, id)), key))
    }

    /// The limit that one more call of this module would pass.
    fn limit_for(&self, parent: Id<Node>, real_folder: &Path) -> Option<Limit> {
        let nodes = &self.tree.nodes;
        let mut ancestors =
            std::iter::successors(Some(parent), |&node| Some(nodes[node].caller?.0));
        let is_too_deep = nodes[parent].depth + 1 >= Limit::ModuleDepth.max();
        if is_too_deep || ancestors.any(|node| nodes[node].real_folder == real_folder) {
            return Some(Limit::ModuleDepth);
        }
        (nodes.len() > Limit::ModuleCalls.max()).then_some(Limit::ModuleCalls)
    }

    /// A remote run makes its own `init`, so what is installed here says nothing about it.
    fn manifest(&self) -> Option<&Manifest> {
        let data_folder = self.data_folder.filter(|_| !self.tree.root().is_remote())?;
        Some(
            self.manifest
                .get_or_init(|| Manifest::read(self.loader.world(), data_folder)),
        )
    }

    fn locate(&self, parent: Id<Node>, call: &ModuleCall, key: &str) -> Option<PathBuf> {
        let source = call.source.as_ref()?;
        let folder = if is_local_source(source) {
            // The engine reads a module where `init` found it, though a link may have moved since. `init` cleans the
            // path by its text before it follows any link.
            let source = source.replace("\\", "/");
            let found = self
                .manifest()
                .and_then(|manifest| manifest.folder(key, &source, None));
            match found {
                Some(found) => self.tree.nodes[Tree::ROOT].real_folder.join(found),
                None => paths::clean(&self.tree.nodes[parent].real_folder.join(source.as_str())),
            }
        } else {
            let constraint = match &call.version {
                Some(version) => Some(version.as_text()?.as_str()),
                None => None,
            };
            if self.unfollowed.unpinned && !manifest::is_pinned(source, constraint) {
                return None;
            }
            let installed = self.manifest()?.folder(key, source, constraint)?;
            self.tree.nodes[Tree::ROOT].real_folder.join(installed)
        };
        self.loader.real_path(&folder)
    }
}
