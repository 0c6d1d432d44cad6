//! Expands a `terragrunt.stack.hcl` into its units, as `terragrunt stack generate` would, but in memory.
//!
//! ```hcl
//! # live/terragrunt.stack.hcl
//! unit "app" {
//!   source = "../units/app"
//!   path   = "app"
//!   values = { size = 3 }
//! }
//! ```
//!
//! gives the unit `live/.terragrunt-stack/app/terragrunt.hcl`, which has the text of `units/app/terragrunt.hcl`, and in
//! which `values.size` is the `3` of the stack file. A `stack` block is expanded in the same way, and then read in turn.

use super::component::{Component, Skipped, TakenNames};
use super::generated_tree::{GeneratedTree, with_tree};
use super::reader::{ConfigPath, Reader};
use super::scope::{FileScope, blocks, label};
use super::{JSON_UNIT_FILE, STACK_FILE, UNIT_FILE, problems};
use crate::base::source::{File, Sources};
use crate::base::world::paths::{self, folder_of, name_of};
use crate::base::world::{Accessed, EntryKind, Links, Visit, Watched, World};
use crate::lang::diagnostic::{Diagnostic, Doubt};
use crate::lang::syntax::Block;
use crate::plan::config::{NOT_PINNED, RemoteModule};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A stack that generates itself would never end.
const MAX_NESTING: usize = 16;
const MAX_GENERATED_FOLDERS: usize = 20_000;

/// A stack file with all the stacks that it generates. Paths are absolute.
#[derive(Default)]
pub struct Stack {
    /// Each unit's file, where Terragrunt would generate it.
    pub units: BTreeMap<PathBuf, StackUnit>,
    /// The unit files and stack files on disk that are copied. They mean something only in their new place.
    pub templates: BTreeSet<PathBuf>,
    /// The stack files that it generates.
    pub nested_stacks: Vec<PathBuf>,
    /// A sentence for each block that could not be expanded.
    pub left_out: Vec<String>,
    /// No block was left out, and none failed.
    pub is_whole: bool,
    /// It reads `values` that nothing gives it, so it is written to be the source of another stack.
    pub lacks_values: bool,
    pub problems: Vec<Diagnostic>,
    /// The sources that are to be fetched, whether or not they have been.
    pub remote_modules: Vec<RemoteModule>,
    /// The paths that were read or looked for.
    pub reads: Accessed,
    /// The files that its spans point into.
    pub files: Vec<Arc<File>>,
    pub(super) tree: Arc<GeneratedTree>,
    /// The source of each generated folder that is a copy of a fetched one.
    fetched: BTreeMap<PathBuf, RemoteModule>,
}

pub struct StackUnit {
    /// The labels of the blocks that lead to it, as in `network.vpc`.
    pub name: String,
    /// Not even the names of its `values` are known.
    pub has_opaque_values: bool,
    /// The remote sources of the blocks that lead to it.
    pub remote_modules: Vec<RemoteModule>,
}

impl Stack {
    /// A stack is read once for these sources, and its spans point into them.
    pub fn read(sources: &Sources, file: &Path) -> Arc<Stack> {
        sources.once(file, || {
            let stack = Stack::expand(sources, file);
            sources.adopt(&stack.files);
            Arc::new(stack)
        })
    }

    pub(super) fn world(&self, sources: &Sources) -> Arc<dyn World> {
        with_tree(sources.world().clone(), &self.tree)
    }

    /// Like Terragrunt, this generates one level of stacks after another, and each level sees the folders of those before.
    fn expand(sources: &Sources, top_file: &Path) -> Stack {
        let watched = Arc::new(Watched::new(sources.world().clone()));
        let mut stack = Stack::default();
        let mut level = vec![(top_file.to_owned(), String::new())];
        for _ in 0..MAX_NESTING {
            if level.is_empty() || stack.tree.copies.len() > MAX_GENERATED_FOLDERS {
                break;
            }
            let tree = stack.tree.clone();
            let sources = sources.with_world(with_tree(watched.clone(), &tree));
            sources.adopt(&stack.files);
            for (file, prefix) in std::mem::take(&mut level) {
                let reader = Reader::new(&file, &sources, &tree);
                for component in stack.components(&reader, &prefix) {
                    level.extend(stack.generate(component, &prefix, &*watched));
                }
                stack.lacks_values |= reader.lacks_values.get();
            }
            stack.files = sources.files();
        }
        if !level.is_empty() {
            let reason = format!(
                "it nests more than {MAX_NESTING} stacks, or generates more than {MAX_GENERATED_FOLDERS} folders"
            );
            stack.left_out.push(reason);
            // Two stacks that generate each other must not both pass for templates.
            stack.templates.retain(|file| name_of(file) != STACK_FILE);
        }
        if stack.tree.copies.is_empty() && stack.left_out.is_empty() && stack.problems.is_empty() {
            stack
                .left_out
                .push("it generates nothing; list it in `exclude`".to_owned());
        }
        stack.templates.remove(top_file);
        stack.nested_stacks.retain(|file| file != top_file);
        stack.is_whole = stack.left_out.is_empty() && stack.problems.is_empty();
        stack.reads = watched.take_accessed();
        stack
    }

    /// Evaluates the blocks of one stack file, and of the files that it includes.
    fn components(&mut self, reader: &Reader<'_>, prefix: &str) -> Vec<Component> {
        let read = reader.with_scope(&ConfigPath::alone(reader.top_file), |scope| {
            let mut included = Vec::new();
            for block in blocks(scope.body, "include") {
                match included_file(scope, block).map(|file| reader.parse_hcl(&file)) {
                    Some(Ok((_, parsed))) => included.push(parsed),
                    Some(Err(Some(problem))) => scope.report([*problem]),
                    _ => self.skip(prefix, block, "cannot be read here"),
                }
            }
            let bodies = [scope.body]
                .into_iter()
                .chain(included.iter().map(|it| &it.body));
            let mut components = Vec::new();
            let mut taken = TakenNames::default();
            for block in bodies.flat_map(|body| &body.blocks) {
                if !matches!(block.kind.text.as_str(), "unit" | "stack") {
                    continue;
                }
                match Component::read(scope, block, &mut taken, &mut self.remote_modules) {
                    Ok(component) => components.push(component),
                    Err(Skipped::Disabled) => {}
                    Err(Skipped::Unknown(reason)) => self.skip(prefix, block, reason),
                    Err(Skipped::NotFetched(why)) => self.skip(prefix, block, &format!("is {why}")),
                    Err(Skipped::Refused(problem)) => scope.report([*problem]),
                }
            }
            let is_unpinned = reader.tree.is_unpinned(reader.top_file);
            self.problems
                .extend(scope.take_problems().into_iter().map(|problem| {
                    if is_unpinned {
                        problem.doubted(Doubt::GuessedRun(NOT_PINNED))
                    } else {
                        problem
                    }
                }));
            components
        });
        read.unwrap_or_else(|problem| {
            match problem {
                Some(problem) => self.problems.push(*problem),
                None => self.left_out.push(format!(
                    "`{}` cannot be read",
                    reader.world.name_of(reader.top_file)
                )),
            }
            Vec::new()
        })
    }

    fn skip(&mut self, prefix: &str, block: &Block, reason: &str) {
        self.left_out.push(format!(
            "its {} `{prefix}{}` {reason}",
            block.kind.text,
            label(block)
        ));
    }

    /// Adds a copy of a component's source. Returns the stack files in it, each with the prefix for its units' names.
    fn generate(
        &mut self,
        component: Component,
        prefix: &str,
        world: &dyn World,
    ) -> Vec<(PathBuf, String)> {
        let (source, destination) = (&component.source, &component.destination);
        let name = format!("{prefix}{}", component.name);
        let mut stacks = Vec::new();
        self.fetched.extend(
            component
                .remote
                .clone()
                .map(|remote| (destination.clone(), remote)),
        );
        let remotes: Vec<_> = destination
            .ancestors()
            .filter_map(|it| self.fetched.get(it).cloned())
            .collect();
        // Terragrunt runs every unit that it finds in the copy, but writes `values` only at its top.
        world.walk(source, Links::Keep, |entry| {
            let inner = entry.path.strip_prefix(source).unwrap_or(entry.path);
            let generated = destination.join(inner);
            match name_of(inner) {
                hidden if hidden.starts_with('.') => return Visit::Skip,
                _ if entry.kind == EntryKind::Folder => return Visit::Enter,
                STACK_FILE => {
                    self.nested_stacks.push(generated.clone());
                    stacks.push((generated, format!("{name}.")));
                }
                UNIT_FILE | JSON_UNIT_FILE => {
                    let unit = StackUnit {
                        name: paths::display(&Path::new(&name).join(folder_of(inner))),
                        has_opaque_values: component
                            .values
                            .as_ref()
                            .is_some_and(|it| !it.is_known()),
                        remote_modules: remotes.clone(),
                    };
                    self.units.insert(generated, unit);
                }
                _ => return Visit::Skip,
            }
            self.templates.insert(entry.path.to_owned());
            Visit::Skip
        });
        let tree = Arc::make_mut(&mut self.tree);
        tree.copies.insert(destination.clone(), source.clone());
        tree.unpinned
            .extend(component.is_unpinned.then(|| destination.clone()));
        tree.values
            .extend(component.values.map(|values| (destination.clone(), values)));
        tree.autoincludes.extend(
            component
                .autoinclude
                .map(|config| (destination.clone(), config)),
        );
        stacks
    }
}

fn included_file(scope: &FileScope<'_>, block: &Block) -> Option<PathBuf> {
    let expr = block.body.get("path")?;
    let file = paths::clean(
        &scope
            .path
            .terragrunt_dir()
            .join(scope.check(expr).as_str()?),
    );
    if !scope.reader.world.has_entry(&file) {
        scope.report([problems::missing_file(scope.reader.world, &file, expr.span)]);
    }
    Some(file)
}
