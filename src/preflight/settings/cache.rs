//! The settings of each folder, each file read once.

use super::Settings;
use crate::base::world::World;
use anyhow::anyhow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct SettingsCache(Mutex<Known>);

#[derive(Default)]
struct Known {
    by_folder: foldhash::HashMap<PathBuf, Arc<Settings>>,
    /// `None` stands for the defaults.
    by_file: BTreeMap<Option<PathBuf>, Arc<Settings>>,
}

impl SettingsCache {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn of(&self, world: &dyn World, folder: &Path) -> anyhow::Result<Arc<Settings>> {
        let mut known = self.known();
        if let Some(settings) = known.by_folder.get(folder) {
            return Ok(settings.clone());
        }
        let file = Settings::locate(world, folder);
        if !known.by_file.contains_key(&file) {
            let read = file.as_deref().map(|file| Settings::read(world, file));
            let settings = read.transpose().map_err(|broken| anyhow!(broken.message))?;
            known
                .by_file
                .insert(file.clone(), Arc::new(settings.unwrap_or_default()));
        }
        let settings = known.by_file[&file].clone();
        known.by_folder.insert(folder.to_owned(), settings.clone());
        Ok(settings)
    }

    /// The settings of every folder that has been asked about, each file once.
    pub fn all(&self) -> Vec<Arc<Settings>> {
        self.known().by_file.values().cloned().collect()
    }
}
