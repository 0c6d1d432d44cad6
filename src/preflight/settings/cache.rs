//! The settings of each folder, each file read once.

use super::Settings;
use crate::base::world::World;
use anyhow::anyhow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Default)]
pub struct SettingsCache {
    by_folder: foldhash::HashMap<PathBuf, Arc<Settings>>,
    by_file: BTreeMap<Option<PathBuf>, Arc<Settings>>,
}

impl SettingsCache {
    pub fn of(&mut self, world: &dyn World, folder: &Path) -> anyhow::Result<Arc<Settings>> {
        if let Some(known) = self.by_folder.get(folder) {
            return Ok(known.clone());
        }
        let file = Settings::locate(world, folder);
        if !self.by_file.contains_key(&file) {
            let settings = file
                .as_deref()
                .map(|file| Settings::read(world, file))
                .transpose()
                .map_err(|broken| anyhow!(broken.message))?;
            self.by_file
                .insert(file.clone(), Arc::new(settings.unwrap_or_default()));
        }
        Ok(self
            .by_folder
            .entry(folder.to_owned())
            .or_insert(self.by_file[&file].clone())
            .clone())
    }

    pub fn all(&self) -> Vec<Arc<Settings>> {
        self.by_file.values().cloned().collect()
    }
}
