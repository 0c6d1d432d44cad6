//! The settings of each folder, each file looked for and read once.

use super::{FILE_NAME, Settings};
use crate::base::world::World;
use anyhow::anyhow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct SettingsCache(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// By the folder's text, which is quicker to hash than its components.
    by_folder: foldhash::HashMap<OsString, Arc<Settings>>,
    /// `None` stands for the defaults.
    by_file: BTreeMap<Option<PathBuf>, Arc<Settings>>,
    without_file: foldhash::HashSet<OsString>,
}

impl SettingsCache {
    /// These absolute folders are known to hold no settings file, so none is looked for there.
    pub fn skipping(without_file: foldhash::HashSet<OsString>) -> SettingsCache {
        SettingsCache(Mutex::new(Known {
            without_file,
            ..Known::default()
        }))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn of(&self, world: &dyn World, folder: &Path) -> anyhow::Result<Arc<Settings>> {
        let mut known = self.known();
        if let Some(settings) = known.by_folder.get(folder.as_os_str()) {
            return Ok(settings.clone());
        }
        let settings = known.at_or_above(world, &world.absolute(folder))?;
        known.by_folder.insert(folder.into(), settings.clone());
        Ok(settings)
    }

    /// The settings of every folder that has been asked about, each file once.
    pub fn all(&self) -> Vec<Arc<Settings>> {
        self.known().by_file.values().cloned().collect()
    }
}

impl Known {
    /// The settings in the nearest file at or above an absolute folder.
    fn at_or_above(&mut self, world: &dyn World, folder: &Path) -> anyhow::Result<Arc<Settings>> {
        if let Some(settings) = self.by_folder.get(folder.as_os_str()) {
            return Ok(settings.clone());
        }
        let file = folder.join(FILE_NAME);
        let has_file = !self.without_file.contains(folder.as_os_str()) && world.has_entry(&file);
        let settings = if has_file {
            let read = Settings::read(world, &file).map_err(|broken| anyhow!(broken.message))?;
            let entry = self.by_file.entry(Some(file));
            entry.or_insert(Arc::new(read)).clone()
        } else if let Some(parent) = folder.parent() {
            self.at_or_above(world, parent)?
        } else {
            self.by_file.entry(None).or_default().clone()
        };
        self.by_folder.insert(folder.into(), settings.clone());
        Ok(settings)
    }
}
