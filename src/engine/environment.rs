//! What the engine takes from its environment.

use super::Options;
use super::arguments::is_false;
use crate::source;
use std::env;
use std::path::{Path, PathBuf};

fn set(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Each `TF_VAR_` variable, without the prefix.
pub fn variables() -> Vec<(String, String)> {
    let named = env::vars_os().filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix("TF_VAR_")?.to_owned(), value))
    });
    named
        .map(|(name, value)| (name, value.to_string_lossy().into_owned()))
        .collect()
}

pub fn data_folder(folder: &Path) -> PathBuf {
    folder.join(set("TF_DATA_DIR").as_deref().unwrap_or(".terraform"))
}

pub fn workspace(folder: &Path) -> String {
    let selected = || {
        source::read(&data_folder(folder).join("environment"))
            .ok()
            .map(|name| String::from_utf8_lossy(&name).trim().to_owned())
    };
    set("TF_WORKSPACE")
        .or_else(selected)
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "default".to_owned())
}

/// Whether the engine can ask for a missing value. It asks even on a pipe.
pub fn is_input_possible(options: &Options) -> bool {
    let is_off = set("TF_INPUT").is_some_and(|value| is_false(value.as_ref()));
    !(is_off || options.input_off || options.json || reads_null_device())
}

#[cfg(unix)]
fn reads_null_device() -> bool {
    use std::os::fd::AsFd;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let input = std::io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .and_then(|input| std::fs::File::from(input).metadata());
    let is_null = |input: std::fs::Metadata| {
        std::fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == input.rdev())
    };
    input
        .ok()
        .filter(|input| input.file_type().is_char_device())
        .is_some_and(is_null)
}

#[cfg(not(unix))]
fn reads_null_device() -> bool {
    false
}
