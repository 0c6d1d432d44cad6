//! The work of `tfguard infer`: gives untyped variables the types that their uses call for, and keeps only those
//! that change no result for any input within reach.
//!
//! `reach` and `supplies` find the callers and the files, `possible` works out what they may pass, `round` asks
//! `infer` for a type that suits all of it, and `trial` evaluates the edited configuration.

mod edit;
mod possible;
mod reach;
mod round;
mod samples;
mod selection;
mod supplies;
mod trial;

pub use selection::Selection;

use crate::analysis::redact::Secrets;
use crate::base::flavor::Flavor;
use crate::base::source::{File, Text};
use crate::base::world::{Overlay, World};
use crate::plan::config::Loader;
use crate::plan::inputs::{AutomaticFiles, Flag};
use crate::preflight::{InputCompleteness, Job};
use edit::Change;
use reach::{Found, Reach};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Request<'a> {
    pub selection: &'a Selection,
    /// With absolute paths, as they are offered to each root module.
    pub flags: &'a [Flag],
    pub flavor: Flavor,
}

impl Request<'_> {
    /// A `plan` in a module, with the flags and the environment at hand.
    pub fn job(&self, world: &dyn World, folder: &Path) -> Job {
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

/// The type of one variable, as changes to its file.
pub struct Edit {
    module: PathBuf,
    name: Text,
    /// With links resolved.
    path: PathBuf,
    file: Arc<File>,
    changes: Vec<Change>,
}

/// A variable that stays `any`.
pub struct Kept {
    pub module: PathBuf,
    pub name: Text,
    pub reason: String,
}

#[derive(Default)]
pub struct Verdict {
    pub edits: Vec<Edit>,
    pub kept: Vec<Kept>,
    /// Each root module with each of its known inputs.
    pub inputs: BTreeSet<(PathBuf, String)>,
    /// Folders in which there may be more inputs.
    pub unread: Vec<PathBuf>,
    /// By file and name, since modules may share a declaration.
    decided: BTreeSet<(PathBuf, Text)>,
}

/// One file, with all its edits.
pub struct EditedFile<'a> {
    /// A module that has it.
    pub module: &'a Path,
    /// With links resolved.
    pub path: &'a Path,
    pub file: &'a File,
    changes: Vec<Change>,
}

impl EditedFile<'_> {
    pub fn text(&self) -> String {
        edit::applied(self.file, &self.changes)
    }

    /// The text before and after, with secrets masked. `same_file` is the file among the sources of those secrets.
    pub fn masked(&self, same_file: &File, secrets: &Secrets<'_>) -> [String; 2] {
        edit::masked(same_file, &self.changes, secrets)
    }
}

/// Edits of one file are in the order of its blocks.
pub fn by_file(edits: &[Edit]) -> Vec<EditedFile<'_>> {
    let mut files = BTreeMap::new();
    for edit in edits {
        let edited = files.entry(&edit.path).or_insert_with(|| EditedFile {
            module: &edit.module,
            path: &edit.path,
            file: &edit.file,
            changes: Vec::new(),
        });
        edited.changes.extend_from_slice(&edit.changes);
    }
    files.into_values().collect()
}

fn with_edits(original: &Loader, edits: &[Edit]) -> Loader {
    let mut world = Overlay::over(original.sources.world().clone());
    for edited in by_file(edits) {
        world.write(edited.path, edited.text().into_bytes());
    }
    Loader::new(Arc::new(world))
}

/// A module's types change what it passes on, and what its callers' values meet. So the modules are taken in rounds,
/// callees first, and each round sees the types of those before it.
pub fn retype(loader: &Loader, request: &Request<'_>) -> Verdict {
    let chosen = || request.selection.modules.keys().map(PathBuf::as_path);
    let mut found = Found::around(loader.world(), chosen());
    found.modules.extend(chosen().map(Path::to_owned));
    let reach = Reach::load(loader, &found, request.flavor);

    let mut verdict = Verdict::default();
    let mut waiting: Vec<&Path> = chosen().collect();
    while !waiting.is_empty() {
        let folders = take_callees(&mut waiting, &reach);
        if verdict.edits.is_empty() {
            round::run(loader, request, &found, &folders, &mut verdict);
        } else {
            let edited = with_edits(loader, &verdict.edits);
            round::run(&edited, request, &found, &folders, &mut verdict);
        }
    }
    verdict.kept.sort_by(|a, b| a.module.cmp(&b.module));
    verdict.unread = found.unread;
    verdict
}

/// Takes the folders that lead to no other of them. In a cycle, that is any one.
fn take_callees<'a>(waiting: &mut Vec<&'a Path>, reach: &Reach) -> Vec<&'a Path> {
    let members = waiting.iter().flat_map(|folder| reach.in_folder(folder));
    let calls = members.flat_map(|&id| &reach.members[id].callers);
    let callers = reach.with_callers(calls.map(|(caller, _)| *caller));
    let callers: BTreeSet<&Path> = callers
        .iter()
        .map(|&id| &*reach.members[id].folder)
        .collect();
    let mut callees: Vec<&Path> = waiting
        .extract_if(.., |folder| !callers.contains(folder))
        .collect();
    if callees.is_empty() {
        callees.extend(waiting.pop());
    }
    callees
}
