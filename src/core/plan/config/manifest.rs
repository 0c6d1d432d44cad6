//! `modules.json`, in which `init` records where it put each module.

use super::address::{ModulePackage, RemoteModule, absolute_folder};
use super::versions::satisfies;
use crate::base::world::{World, paths};
use serde::Deserialize;
use std::path::Path;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Manifest {
    modules: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    #[serde(default)]
    version: String,
    dir: String,
}

/// Each lookup gives the installed folder, from the root module, if it is still the one that the call asks for. The
/// `key` of a call is the names of the calls that lead to it, joined by dots.
impl Manifest {
    pub fn read(world: &dyn World, data_folder: &Path) -> Manifest {
        let bytes = world
            .read(&data_folder.join("modules/modules.json"))
            .unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn record(&self, key: &str) -> Option<&Record> {
        self.modules.iter().find(|record| record.key == key)
    }

    pub fn folder_of_path(&self, key: &str, path: &str) -> Option<&str> {
        let record = self.record(key)?;
        let recorded = absolute_folder(&record.source).unwrap_or(&record.source);
        let is_same = paths::clean(Path::new(recorded)) == paths::clean(Path::new(path));
        // An `init` that fails to find the module leaves a record with no folder.
        (is_same && !record.dir.is_empty()).then_some(&record.dir)
    }

    pub fn folder_of_remote(&self, key: &str, wanted: &RemoteModule) -> Option<&str> {
        let record = self.record(key)?;
        let version_fits = match &wanted.package {
            ModulePackage::Registry { constraint, .. } if !constraint.is_empty() => {
                satisfies(&record.version, constraint) == Some(true)
            }
            _ => true,
        };
        let installed = RemoteModule::parse(&record.source, None)?;
        (version_fits && wanted.is_same_as_installed(&installed)).then_some(&record.dir)
    }
}
