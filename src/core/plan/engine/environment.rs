//! What the engine takes from its environment, apart from values.

use super::Options;
use super::arguments::is_false;
use crate::base::world::{Disk, World};
use std::path::{Path, PathBuf};

/// Where `init` keeps its files for the root module in `folder`.
pub fn data_folder(world: &dyn World, folder: &Path) -> PathBuf {
    folder.join(
        world
            .setting("TF_DATA_DIR")
            .as_deref()
            .unwrap_or(".terraform"),
    )
}

pub fn workspace(world: &dyn World, folder: &Path) -> String {
    let selected = || {
        Some(
            world
                .text(&data_folder(world, folder).join("environment"))?
                .trim()
                .to_owned(),
        )
    };
    let name = world.setting("TF_WORKSPACE").or_else(selected);
    name.filter(|name| !name.is_empty())
        .unwrap_or_else(|| "default".to_owned())
}

/// Whether the engine can ask for a missing value. It asks even on a pipe.
pub fn is_input_possible(world: &dyn World, options: &Options) -> bool {
    let is_off = world
        .setting("TF_INPUT")
        .is_some_and(|value| is_false(value.as_ref()));
    !(is_off || options.input_off || options.json || Disk::input_is_null_device())
}
