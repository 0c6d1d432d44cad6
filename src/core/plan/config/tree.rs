//! The tree of module calls below a root module.

use super::constants::RootValue;
use super::locate::{Found, Locator, MissingModule, Uncertainty};
use super::{Loader, Module, ModuleCall, RemoteModule, SecretFlows, Variable, arguments};
use crate::base::flavor::Flavor;
use crate::base::ids::{Id, Table};
use crate::base::source::{Limit, Span};
use crate::base::world::paths;
use crate::lang::diagnostic::Diagnostic;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A module at one place in the tree.
pub struct Node {
    pub module: Arc<Module>,
    /// The folder, with links resolved.
    pub real_folder: PathBuf,
    /// The package in the cache that holds it, if it was fetched.
    pub(super) package_folder: Option<PathBuf>,
    /// The calling node, and the call in it.
    pub caller: Option<(Id<Node>, Id<ModuleCall>)>,
    /// For each variable, where the call has its argument, if it has one.
    pub argument_positions: Table<Variable, Option<usize>>,
    /// For each call, its node, unless the module is opaque.
    pub children: Table<ModuleCall, Option<Id<Node>>>,
    /// The calls of modules that are on disk and do not parse.
    pub broken_children: Vec<(Id<ModuleCall>, Arc<Module>)>,
    /// The calls whose modules were not found.
    pub missing_children: Vec<(Id<ModuleCall>, MissingModule)>,
    /// How many calls lead here.
    pub depth: usize,
    /// The names of the calls that lead here, joined by dots, as `modules.json` has them.
    key: String,
}

/// The calls that stay opaque although their modules are on disk.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Unfollowed {
    /// Those that `init` has not installed. The wrapper sets this, since the engine does not know the cache.
    pub cached: bool,
    /// Those of [`Tree::uncertain_calls`] that are named here.
    pub uncertain: Vec<String>,
    /// Those that a test overrides, by their keys.
    pub overridden: Vec<String>,
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Table<Node>,
    pub problems: Vec<Diagnostic>,
    pub secret_flows: SecretFlows,
    /// Every remote module that a call names, whether or not it was found.
    pub remote_modules: BTreeSet<RemoteModule>,
    /// The keys of the calls for which the engine may use another module.
    pub uncertain_calls: Vec<(String, Uncertainty)>,
    /// Whether some `source` or `version` is computed from a root variable.
    pub sources_need_inputs: bool,
}

impl Tree {
    pub const ROOT: Id<Node> = Id::FIRST;

    /// [`Loader::tree`] is the same without `root_values`, and is cached.
    pub fn load(
        loader: &Loader,
        folder: &Path,
        flavor: Flavor,
        data_folder: Option<&Path>,
        unfollowed: &Unfollowed,
        root_values: Option<&Table<Variable, RootValue>>,
    ) -> Tree {
        let mut builder = Builder {
            tree: Tree::default(),
            loader,
            flavor,
            unfollowed,
            locator: Locator {
                loader,
                data_folder,
                uses_cache: !unfollowed.cached,
                root_values,
                manifest: OnceCell::new(),
            },
            seen_modules: Default::default(),
            seen_calls: Default::default(),
            missing_calls: Default::default(),
            reached: Default::default(),
        };
        let real_folder = loader
            .real_path(folder)
            .unwrap_or_else(|| folder.to_owned());
        let found = Found {
            real_folder,
            package_folder: None,
            uncertainty: None,
        };
        builder.add(loader.module(folder, flavor), found, None, String::new());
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

    /// Whether the change that is being checked deletes a module that is still called.
    pub fn calls_a_removed_module(&self) -> bool {
        let mut missing = self.nodes.iter().flat_map(|node| &node.missing_children);
        missing.any(|(_, why)| matches!(why, MissingModule::Removed))
    }

    /// `path.module`
    pub fn module_path(&self, node: Id<Node>) -> String {
        let root = &self.nodes[Tree::ROOT].real_folder;
        paths::display(&paths::relative(&self.nodes[node].real_folder, root))
    }
}

/// Where the module of a call is.
struct Located {
    key: String,
    found: Found,
    /// From the working folder.
    folder: PathBuf,
}

struct Builder<'a> {
    tree: Tree,
    loader: &'a Loader,
    flavor: Flavor,
    unfollowed: &'a Unfollowed,
    locator: Locator<'a>,
    /// The modules whose problems have been listed.
    seen_modules: foldhash::HashSet<PathBuf>,
    /// The calls whose arguments have been compared with a module, by that module and their header.
    seen_calls: foldhash::HashSet<(PathBuf, Span)>,
    /// The headers of the calls whose modules were not found.
    missing_calls: foldhash::HashSet<Span>,
    reached: foldhash::HashSet<Limit>,
}

impl Builder<'_> {
    fn add(
        &mut self,
        module: Arc<Module>,
        found: Found,
        caller: Option<(Id<Node>, Id<ModuleCall>)>,
        key: String,
    ) -> Id<Node> {
        self.list_problems(&module, &found.real_folder);
        if let Some(uncertainty) = found.uncertainty {
            self.tree.uncertain_calls.push((key.clone(), uncertainty));
        }
        let mut argument_positions = module.variables.table(|_| None);
        if let Some((parent, call)) = caller {
            let arguments = &self.tree.nodes[parent].module.calls[call].arguments;
            for (position, argument) in arguments.iter().enumerate() {
                if let Some(variable) = module.variables.id(&argument.name.text) {
                    argument_positions[variable].get_or_insert(position);
                }
            }
        }
        let node = self.tree.nodes.push(Node {
            module: module.clone(),
            argument_positions,
            real_folder: found.real_folder,
            package_folder: found.package_folder,
            caller,
            children: Table::default(),
            broken_children: Vec::new(),
            missing_children: Vec::new(),
            depth: caller.map_or(0, |(parent, _)| self.tree.nodes[parent].depth + 1),
            key,
        });
        let located: Vec<Option<Located>> = module
            .calls
            .with_ids()
            .map(|(id, call)| self.located(node, id, call))
            .collect();
        let folders = located.iter().flatten().map(|it| it.folder.clone());
        self.loader.load_together(folders.collect(), self.flavor);
        let children = module
            .calls
            .with_ids()
            .zip(located)
            .map(|((id, call), located)| self.child(node, id, call, located?));
        self.tree.nodes[node].children = children.collect();
        node
    }

    fn list_problems(&mut self, module: &Module, real_folder: &Path) {
        if self.seen_modules.insert(real_folder.to_owned()) {
            self.tree.problems.extend_from_slice(&module.problems);
        }
    }

    fn located(
        &mut self,
        parent: Id<Node>,
        id: Id<ModuleCall>,
        call: &ModuleCall,
    ) -> Option<Located> {
        let key = match self.tree.nodes[parent].key.as_str() {
            "" => call.name.to_string(),
            above => format!("{above}.{}", call.name),
        };
        if self.unfollowed.overridden.contains(&key) || self.unfollowed.uncertain.contains(&key) {
            return None;
        }
        let found = match self.locator.locate(&mut self.tree, parent, call, &key) {
            Ok(found) => found,
            Err(missing) => {
                self.note_missing(parent, id, call, missing);
                return None;
            }
        };
        let start = self.loader.real_path(Path::new("")).unwrap_or_default();
        let folder = paths::relative(&found.real_folder, &start);
        Some(Located { key, found, folder })
    }

    fn note_missing(
        &mut self,
        parent: Id<Node>,
        id: Id<ModuleCall>,
        call: &ModuleCall,
        why: MissingModule,
    ) {
        if self.missing_calls.insert(call.header) {
            let caller = &self.tree.nodes[parent];
            let problem = why.problem(caller, call, self.loader.world());
            self.tree.problems.extend(problem);
        }
        self.tree.nodes[parent].missing_children.push((id, why));
    }

    fn child(
        &mut self,
        parent: Id<Node>,
        id: Id<ModuleCall>,
        call: &ModuleCall,
        located: Located,
    ) -> Option<Id<Node>> {
        let Located { key, found, folder } = located;
        let real_folder = found.real_folder.clone();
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
        // The engine takes a folder with no configuration for an empty module, which has no variable to set.
        if module.files.is_empty()
            && !call.arguments.is_empty()
            && self.loader.world().was_removed(&real_folder)
        {
            self.note_missing(parent, id, call, MissingModule::Removed);
            return None;
        }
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
        Some(self.add(module, found, Some((parent, id)), key))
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
}
