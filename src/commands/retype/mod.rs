//! The work of `tfguard infer`: gives untyped variables the types that their uses call for, and keeps only those
//! that change no result for any input in the repository.
//!
//! ```hcl
//! variable "disk" {}                            # gets type = object({ size = number })
//! output "total" { value = var.disk.size * 2 }
//! ```
//!
//! `callers` and `inputs` take from the survey what may give a variable its value, `possible` works out those values,
//! `round` asks `infer` for a type that suits them all, and `trial` evaluates the edited configuration.

mod callers;
mod declaration;
mod inputs;
mod possible;
mod round;
mod samples;
mod selection;
mod trial;

pub use selection::Selection;

use super::edit::{Diff, Draft, Side};
use crate::base::flavor::Flavor;
use crate::base::source::Text;
use crate::base::world::World;
use crate::plan::config::Loader;
use crate::plan::inputs::{AutomaticFiles, Flag};
use crate::preflight::{InputCompleteness, Job, Prepared};
use crate::project::discovery::Breadth;
use crate::project::repository::Survey;
use callers::CallGraph;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Request<'a> {
    pub selection: &'a Selection,
    /// With absolute paths, as they are given to each root module.
    pub flags: &'a [Flag],
    pub flavor: Flavor,
}

impl Request<'_> {
    /// A `plan` in a module, with the flags and the environment of this command.
    fn job(&self, world: &dyn World, folder: &Path) -> Job {
        let files = AutomaticFiles::default();
        Job::of_plan(
            world,
            folder,
            self.flags,
            files,
            InputCompleteness::Prompted,
            Arc::default(),
        )
    }
}

/// A variable that stays `any`.
pub struct Untyped {
    pub module: PathBuf,
    pub name: Text,
    pub reason: String,
}

pub struct Retyped<'a> {
    /// It has one patch for each variable that gets a type.
    pub draft: Draft<'a>,
    pub untyped: Vec<Untyped>,
    /// Each root module with each of its known inputs.
    pub inputs: BTreeSet<(PathBuf, String)>,
    /// Folders in which there may be more inputs.
    pub unread: Vec<PathBuf>,
    /// By file and name, since modules may share a declaration.
    decided: BTreeSet<(PathBuf, Text)>,
    /// The modules that have each file, by the file's real path.
    owners: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

/// A module's types change what it passes on, and what its callers' values meet. So the modules are taken in rounds,
/// callees first, and each round sees the types of those before it.
pub fn retype<'a>(loader: &'a Loader, request: &Request<'_>) -> anyhow::Result<Retyped<'a>> {
    let world = loader.world();
    let chosen = || request.selection.modules.keys().map(PathBuf::as_path);
    let named: Vec<PathBuf> = chosen().map(|folder| world.absolute(folder)).collect();
    let survey = Survey::of(loader, &named, Breadth::Possible);
    let graph = CallGraph::of(loader, &survey.inventory, request.flavor);

    let unread = survey.inventory.files.unread_folders.iter();
    let mut retyped = Retyped {
        draft: Draft::new(loader),
        untyped: Vec::new(),
        inputs: BTreeSet::new(),
        unread: unread.map(|(folder, _)| world.relative(folder)).collect(),
        decided: BTreeSet::new(),
        owners: BTreeMap::new(),
    };
    let mut waiting: Vec<&Path> = chosen().collect();
    while !waiting.is_empty() {
        let folders = take_callees(&mut waiting, &graph);
        round::run(request, &survey, &folders, &mut retyped)?;
    }
    retyped.untyped.sort_by(|a, b| a.module.cmp(&b.module));
    Ok(retyped)
}

/// Takes the folders that lead to no other of them. In a cycle, that is any one.
fn take_callees<'a>(waiting: &mut Vec<&'a Path>, graph: &CallGraph) -> Vec<&'a Path> {
    let members = waiting.iter().flat_map(|folder| graph.in_folder(folder));
    let calls = members.flat_map(|&id| &graph.members[id].callers);
    let callers = graph.with_callers(calls.map(|(caller, _)| *caller));
    let callers: BTreeSet<&Path> = callers
        .iter()
        .map(|&id| &*graph.members[id].folder)
        .collect();
    let mut callees: Vec<&Path> = waiting
        .extract_if(.., |folder| !callers.contains(folder))
        .collect();
    if callees.is_empty() {
        callees.extend(waiting.pop());
    }
    callees
}

impl Retyped<'_> {
    /// The diff of each changed file, masked with the secrets of every module that has the file.
    pub fn diffs(&self, request: &Request<'_>) -> Vec<Diff<'_>> {
        const CONTEXT_LINES: usize = 3;
        let sides = [
            (Side::Before, self.draft.original()),
            (Side::After, self.draft.loader()),
        ];
        let masked = |file| {
            let mut diff = Diff::new(file, CONTEXT_LINES);
            for folder in self.owners.get(&file.before.path).into_iter().flatten() {
                for (side, loader) in sides {
                    let job = request.job(loader.world(), folder);
                    let prepared = Prepared::new(loader, &job, request.flavor);
                    diff.mask(side, loader, &prepared.secrets());
                }
            }
            diff
        };
        self.draft.changed_files().into_iter().map(masked).collect()
    }
}
