//! What a repository holds, together with every run that its layouts find in it.

use super::Task;
use crate::plan::config::Loader;
use crate::project::discovery::{Breadth, Inventory};
use crate::project::layouts::{JobBuilder, Run, Runs};
use std::path::PathBuf;

pub struct Survey<'a> {
    pub inventory: Inventory<'a>,
    pub found: Runs,
}

impl<'a> Survey<'a> {
    /// Surveys the repository around the working folder, and any of these absolute paths that lie outside it.
    pub fn of(loader: &'a Loader, named: &[PathBuf], breadth: Breadth) -> Survey<'a> {
        let inventory = Inventory::of(loader, named, breadth);
        let found = Runs::of(&inventory);
        Survey { inventory, found }
    }

    /// Fails if the settings of one of the runs cannot be read.
    pub fn tasks<'r>(&self, runs: impl Iterator<Item = &'r Run>) -> anyhow::Result<Vec<Task>> {
        let inventory = &self.inventory;
        let mut builder = JobBuilder::new(inventory.world(), Some(inventory));
        runs.map(|run| Task::of_run(run, &inventory.settings, &mut builder))
            .collect()
    }
}
