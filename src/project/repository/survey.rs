//! What a repository holds, together with every run that its layouts find in it.

use super::Task;
use crate::base::parallel;
use crate::plan::config::Loader;
use crate::project::discovery::{Breadth, Inventory};
use crate::project::layouts::{JobBuilder, LeftOut, Run, Runs};
use std::path::PathBuf;

pub struct Survey<'a> {
    pub inventory: Inventory<'a>,
    pub found: Runs,
}

impl<'a> Survey<'a> {
    /// Surveys the repository around the working folder, and any of these absolute paths that lie outside it.
    pub fn of(loader: &'a Loader, named: &[PathBuf], breadth: Breadth) -> Survey<'a> {
        Survey::of_inventory(Inventory::of(loader, named, breadth))
    }

    pub(super) fn of_inventory(inventory: Inventory<'a>) -> Survey<'a> {
        let found = Runs::of(&inventory);
        Survey { inventory, found }
    }

    /// The tasks of some runs. A run gives several if its module has several workspaces.
    ///
    /// It fails if the settings of one of the runs cannot be read.
    pub fn tasks<'r>(&self, runs: impl Iterator<Item = &'r Run>) -> anyhow::Result<Vec<Task>> {
        Ok(self.tasks_and_gaps(&runs.collect::<Vec<_>>())?.0)
    }

    /// The same, with what those runs leave unchecked.
    pub(super) fn tasks_and_gaps(
        &self,
        runs: &[&Run],
    ) -> anyhow::Result<(Vec<Task>, Vec<LeftOut>)> {
        let inventory = &self.inventory;
        let refinements = parallel::map(runs, "preparing run", |run| {
            self.found.refine(run, inventory)
        });
        let builder = JobBuilder::new(inventory.world(), Some(inventory));
        let (mut tasks, mut left_out) = (Vec::new(), Vec::new());
        for refinement in refinements {
            for run in &refinement.runs {
                tasks.push(Task::of_run(run, &inventory.settings, &builder)?);
            }
            left_out.extend(refinement.left_out);
        }
        Ok((tasks, left_out))
    }
}
