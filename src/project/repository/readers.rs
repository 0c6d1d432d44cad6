//! Finds the runs that read a changed file where only evaluating them can tell, as with `file(var.path)`.

use super::affected::Affected;
use super::data_files::DataFiles;
use super::{Survey, Task, perform};
use crate::base::parallel;
use crate::base::world::paths::name_of;
use crate::base::world::{Watched, World};
use crate::plan::config::is_configuration;
use crate::preflight::Prepared;
use crate::project::discovery::file_reads::is_data_file;
use crate::project::layouts::{Run, Unchecked};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

/// Adds the tasks of those runs that read a changed data file. Where the code leaves that open, evaluating tells. A changed
/// file that some run may read, and none does, is listed as not checked.
pub fn add_readers(
    survey: &Survey<'_>,
    runs: &[&Run],
    affected: &Affected,
    tasks: &mut Vec<Task>,
    unchecked: &mut BTreeSet<Unchecked>,
) {
    let (loader, readers) = (survey.inventory.loader, &survey.inventory.readers);
    let mut added_code = AddedCode {
        world: loader.world(),
        known: Default::default(),
    };
    let may_read = |run: &&Run| {
        // A unit or a test can give its module any path.
        let gets_any_path = run.defined_in.is_some() && readers.of_anything.contains(&run.module);
        readers.of_paths.contains(&run.module)
            || (affected.has_data_files && gets_any_path)
            || ((affected.has_data_files || affected.has_code())
                && added_code.may_reach_further(run))
    };
    let candidates: Vec<&Run> = runs.iter().copied().filter(may_read).collect();
    // A run whose settings are broken is left to a check that reaches it.
    let tasks_of = |run: &&Run| survey.tasks(std::iter::once(*run)).unwrap_or_default();
    let candidates: Vec<Task> = parallel::map(&candidates, "preparing run", tasks_of).concat();
    let results = parallel::map(&candidates, "following module", |task| {
        let watched = Arc::new(Watched::new(loader.sources.world().clone()));
        let loader = loader.with_world(watched.clone());
        // Loading a module lists its folder, which must not count as reading what is in it.
        task.with_job(&loader, |loader, job| {
            drop(Prepared::new(loader, job, task.rules()))
        });
        if affected.has_loaded(&watched.take_accessed()) {
            return (true, DataFiles::default());
        }
        let data_files = perform::perform(task, &loader).data_files;
        (affected.has_accessed(&watched.take_accessed()), data_files)
    });
    let has_other_tasks = !tasks.is_empty();
    let mut data_files = DataFiles::default();
    let mut others = Vec::new();
    for (task, (has_read, its_files)) in candidates.into_iter().zip(results) {
        data_files.extend(its_files);
        if has_read {
            tasks.push(task);
        } else {
            others.push(Task {
                lists_unread_data: true,
                ..task
            });
        }
    }
    tasks.sort_by(|a, b| a.module.cmp(&b.module));
    if affected
        .files()
        .any(|file| is_data_file(file) && !data_files.was_read(file))
    {
        let found = parallel::map(&others, "following module", |task| {
            perform::perform(task, loader).data_files
        });
        found
            .into_iter()
            .for_each(|its_files| data_files.extend(its_files));
    }
    data_files.find_files(loader.world(), |file| affected.has_path(file));
    // If other runs are checked, one of those may read it. So it is listed only after they have been performed.
    match tasks.first_mut().filter(|_| has_other_tasks) {
        Some(first) => first.data_files = data_files,
        None => unchecked.extend(data_files.unread(&loader.sources)),
    }
}

/// Tells which runs get code from their runner that calls a module or reads a file. The module on disk does not show that.
struct AddedCode<'w> {
    world: &'w dyn World,
    /// For each file that has been searched, whether it holds such code.
    known: foldhash::HashMap<PathBuf, bool>,
}

impl AddedCode<'_> {
    fn may_reach_further(&mut self, run: &Run) -> bool {
        let world = self.world;
        let mut files: Vec<PathBuf> = run
            .dependencies
            .files
            .iter()
            .chain(&run.defined_in)
            .cloned()
            .collect();
        for folder in run
            .dependencies
            .folders
            .iter()
            .filter(|it| **it != run.module)
        {
            let names = world
                .file_names(folder)
                .into_iter()
                .filter(|name| is_configuration(name));
            files.extend(names.map(|name| folder.join(name)));
        }
        let holds_such_code = |file: &PathBuf| {
            let text = world.text(file).unwrap_or_default();
            let code = match text.split_once("generate") {
                _ if !name_of(file).ends_with(".hcl") => &text,
                Some((_, rest)) => rest,
                None => "",
            };
            [
                "module \"",
                "module \\\"",
                "\"module\"",
                "file(",
                "fileset(",
            ]
            .iter()
            .any(|word| code.contains(word))
        };
        files
            .into_iter()
            .any(|file| *self.known.entry(file).or_insert_with_key(holds_such_code))
    }
}
