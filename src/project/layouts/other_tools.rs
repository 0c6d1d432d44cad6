//! Atmos and Terraform Stacks give modules their values in ways that tfguard does not read. Their files are listed as not
//! checked, so that a clean report does not seem to cover them.

use super::{Layout, Runs, UncheckedKind, yaml};
use crate::base::world::paths::{self, folder_of, name_of};
use crate::base::world::{EntryKind, Links, Visit};
use crate::project::discovery::{ATMOS_FILE, Inventory};
use std::path::{Path, PathBuf};

const ATMOS: &str = "it belongs to Atmos, whose stacks are not read; make tfguard the command that Atmos runs, and list this in `exclude`";
const STACKS: &str =
    "it belongs to Terraform Stacks, whose files are not read; list it in `exclude`";

pub struct OtherTools;

impl Layout for OtherTools {
    fn add_runs(&self, inventory: &Inventory<'_>, found: &mut Runs) {
        for file in &inventory.files.of_other_tools {
            if name_of(file) != ATMOS_FILE {
                found.leave_out(UncheckedKind::DataFile, file, STACKS);
                continue;
            }
            let manifests = atmos_manifests(file, inventory);
            for file in manifests.unwrap_or_else(|| vec![file.clone()]) {
                found.leave_out(UncheckedKind::DataFile, &file, ATMOS);
            }
        }
    }
}

/// The YAML files in the folder of stacks that `atmos.yaml` names. `None` if that folder is not found.
fn atmos_manifests(settings_file: &Path, inventory: &Inventory<'_>) -> Option<Vec<PathBuf>> {
    let world = inventory.world();
    let settings = yaml::read(settings_file, world)?;
    let base = yaml::text(&settings, &["base_path"]).unwrap_or_default();
    let stacks = yaml::text(&settings, &["stacks", "base_path"])?;
    // The file is often kept in `rootfs/usr/local/etc/atmos`, with paths from the repository's top.
    let top = &inventory.files.top;
    let candidates =
        [folder_of(settings_file), top].map(|start| paths::clean(&start.join(&base).join(&stacks)));
    let folder = candidates
        .iter()
        .find(|it| it.starts_with(top) && world.is_folder(it))?;
    let mut manifests = Vec::new();
    world.walk(folder, Links::Keep, |entry| {
        let is_yaml = entry
            .path
            .extension()
            .is_some_and(|it| it == "yaml" || it == "yml");
        if is_yaml && entry.kind != EntryKind::Folder && !inventory.excludes(entry.path) {
            manifests.push(entry.path.to_owned());
        }
        Visit::Enter
    });
    Some(manifests)
}
