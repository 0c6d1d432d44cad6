//! The tree of module calls below a root module.

use super::manifest::Manifest;
use super::{Loader, Module, ModuleCall, files, secrets};
use crate::diagnostic::{Code, Diagnostic, words};
use crate::functions::Flavor;
use crate::source::{Limit, paths};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A module at one place in the tree.
pub struct Node {
    pub module: Arc<Module>,
    /// The folder, with links resolved.
    pub real_folder: PathBuf,
    /// The calling node, and the call's position in it.
    pub caller: Option<(usize, usize)>,
    /// For each call, its node, unless the module is opaque.
    pub children: Vec<Option<usize>>,
    /// The calls of modules that do not parse, and may have secret variables.
    pub(super) unread_secret_calls: Vec<usize>,
    pub secret_variables: Vec<bool>,
    pub secret_locals: Vec<bool>,
    /// The names of the calls that lead here, joined by dots.
    key: String,
}

/// The root is the first node.
pub struct Tree {
    pub nodes: Vec<Node>,
    pub problems: Vec<Diagnostic>,
}

struct Builder<'a> {
    tree: Tree,
    loader: &'a Loader,
    flavor: Flavor,
    data_folder: Option<&'a Path>,
    manifest: OnceCell<Manifest>,
    /// Modules whose problems, and calls whose arguments, have been looked at.
    seen: foldhash::HashSet<(PathBuf, u32)>,
    reached: foldhash::HashSet<Limit>,
}

impl Tree {
    pub(super) fn load(
        loader: &Loader,
        folder: &Path,
        flavor: Flavor,
        data_folder: Option<&Path>,
    ) -> Tree {
        let mut builder = Builder {
            tree: Tree {
                nodes: Vec::new(),
                problems: Vec::new(),
            },
            loader,
            flavor,
            data_folder,
            manifest: OnceCell::new(),
            seen: Default::default(),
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
        secrets::trace(&mut builder.tree, &loader.sources);
        builder.tree
    }

    pub fn root(&self) -> &Module {
        &self.nodes[0].module
    }

    /// The call that leads to a node.
    pub fn call_of(&self, node: usize) -> Option<&ModuleCall> {
        self.nodes[node]
            .caller
            .map(|(parent, call)| &self.nodes[parent].module.calls[call])
    }

    /// `path.module`
    pub fn module_path(&self, node: usize) -> String {
        paths::display(&paths::relative(
            &self.nodes[node].real_folder,
            &self.nodes[0].real_folder,
        ))
    }
}

impl Builder<'_> {
    fn add(
        &mut self,
        module: Arc<Module>,
        real_folder: PathBuf,
        caller: Option<(usize, usize)>,
        key: String,
    ) -> usize {
        let id = self.tree.nodes.len();
        if self.seen.insert((real_folder.clone(), 0)) {
            self.tree.problems.extend_from_slice(&module.problems);
        }
        let (secret_variables, secret_locals) = (
            vec![false; module.variables.len()],
            vec![false; module.locals.len()],
        );
        let node = Node {
            module: module.clone(),
            real_folder,
            caller,
            children: Vec::new(),
            unread_secret_calls: Vec::new(),
            secret_variables,
            secret_locals,
            key,
        };
        self.tree.nodes.push(node);
        self.tree.nodes[id].children = module
            .calls
            .iter()
            .enumerate()
            .map(|(index, call)| self.child(id, index, call))
            .collect();
        id
    }

    fn child(&mut self, parent: usize, index: usize, call: &ModuleCall) -> Option<usize> {
        let above = &self.tree.nodes[parent].key;
        let key = if above.is_empty() {
            call.name.to_string()
        } else {
            format!("{above}.{}", call.name)
        };
        let real_folder = self.locate(parent, call, &key)?;
        let is_new = self.seen.insert((real_folder.clone(), call.header.start));
        let ancestors =
            std::iter::successors(Some(parent), |&node| Some(self.tree.nodes[node].caller?.0));
        let is_own_ancestor = ancestors
            .clone()
            .any(|node| self.tree.nodes[node].real_folder == real_folder);
        let limit = match () {
            _ if is_own_ancestor || ancestors.count() >= Limit::ModuleDepth.max() => {
                Some(Limit::ModuleDepth)
            }
            _ => (self.tree.nodes.len() > Limit::ModuleCalls.max()).then_some(Limit::ModuleCalls),
        };
        if let Some(limit) = limit {
            let warning =
                Diagnostic::past_limit(&format!("`module.{}`", call.name), limit, call.header);
            self.tree
                .problems
                .extend(self.reached.insert(limit).then_some(warning));
            return None;
        }
        let start = self.loader.real_path(Path::new("")).unwrap_or_default();
        let module = self
            .loader
            .module(&paths::relative(&real_folder, &start), self.flavor);
        if module.files.is_empty() || !module.is_whole {
            self.tree
                .problems
                .extend(module.problems.iter().filter(|_| is_new).cloned());
            self.tree.nodes[parent]
                .unread_secret_calls
                .extend(files::may_hold_secrets(&module.files).then_some(index));
            return None;
        }
        if is_new {
            self.tree.problems.extend(argument_problems(call, &module));
        }
        Some(self.add(module, real_folder, Some((parent, index)), key))
    }

    fn locate(&mut self, parent: usize, call: &ModuleCall, key: &str) -> Option<PathBuf> {
        let source = call.source.as_ref()?;
        let folder = if ["./", "../", ".\\", "..\\"]
            .iter()
            .any(|prefix| source.starts_with(prefix))
        {
            self.tree.nodes[parent]
                .real_folder
                .join(source.replace("\\", "/").as_str())
        } else {
            let constraint = match &call.version {
                Some(version) => Some(version.as_text()?.as_str()),
                None => None,
            };
            let data_folder = self.data_folder?;
            let manifest = self.manifest.get_or_init(|| Manifest::read(data_folder));
            self.tree.nodes[0]
                .real_folder
                .join(manifest.folder(key, source, constraint)?)
        };
        self.loader.real_path(&folder)
    }
}

fn argument_problems(call: &ModuleCall, child: &Module) -> Vec<Diagnostic> {
    let (mut problems, mut meant) = (Vec::new(), Vec::new());
    for name in call
        .arguments
        .iter()
        .map(|argument| &argument.name)
        .filter(|name| child.variables.get(&name.text).is_none())
    {
        let unset = child
            .variables
            .names()
            .filter(|variable| call.argument(variable).is_none());
        meant.extend(words::nearest(&name.text, unset.clone()));
        let summary = format!("`module.{}` has no variable `{}`", call.name, name.text);
        let help = words::choices(&name.text, "unset variable", unset);
        problems.push(
            Diagnostic::load_error(Code::UnknownModuleArgument, summary)
                .at(name.span, "")
                .help_if(help),
        );
    }
    let missing = child
        .variables
        .iter()
        .filter(|variable| variable.is_required() && !variable.is_opaque);
    let missing: Vec<_> = missing
        .filter(|v| call.argument(&v.name).is_none() && !meant.contains(&v.name.as_str()))
        .collect();
    if !missing.is_empty() {
        let names = words::list(missing.iter().map(|variable| &variable.name));
        let lacking = Diagnostic::load_error(
            Code::MissingModuleArgument,
            format!("`module.{}` needs a value for {names}", call.name),
        )
        .at(call.header, "")
        .note(
            "a module gets its values only from its call, never from `TF_VAR_` or a variable file",
        );
        problems.push(missing.iter().take(10).fold(lacking, |lacking, variable| {
            lacking.with(variable.header, "has no default")
        }));
    }
    problems
}
