//! Engines that are a version manager's shim: programs that choose the real engine, and may set its environment.
//!
//! Where a shim has no version to choose, it runs the next program of its name on `PATH`, which may be tfguard's own
//! link. So tfguard leaves a [`Trail`] in a shim's environment, and knows by it when it has come round again.

use super::program::{self, program_name};
use crate::inputs::{Collector, ValueSource};
use crate::world::{World, paths};
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

/// Whether a program is in a `shims` folder, as with mise, asdf and their like, or is mise under another name.
pub fn is_shim(world: &dyn World, path: &Path) -> bool {
    let real = world.real_path(path).unwrap_or_default();
    let is_in_shims = |path: &Path| paths::name_of(paths::folder_of(path)) == "shims";
    is_in_shims(path)
        || is_in_shims(&real)
        || program_name(real.as_os_str()) == "mise"
        || program::is_script_that_runs(path, "mise")
}

/// Whether a program may give the engine `TF_VAR_` values or a workspace of its own.
pub fn may_set_environment(world: &dyn World, path: &Path) -> bool {
    is_shim(world, path) || program::is_script_with(path, &["TF_VAR_", "TF_WORKSPACE"])
}

/// Whether a program may give the engine variable flags of its own, which outrank every file.
pub fn may_add_flags(path: &Path) -> bool {
    program::is_script_with(path, &["TF_CLI_ARGS", "-var"])
}

/// The values that a shim may set, over those that tfguard sees before it.
pub struct ShimEnvironment;

impl ValueSource for ShimEnvironment {
    fn offer(&self, collector: &mut Collector<'_>) {
        collector.may_set_anything();
    }
}

/// The shims that one run has been through.
///
/// The engine's children may inherit it, so it names the run too: by its folder and arguments, and by either its
/// process, which `exec` keeps, or its `TF_` variables, for a shim that starts a process of its own.
pub struct Trail {
    command: String,
    process: String,
    settings: String,
    shims: Vec<PathBuf>,
}

impl Trail {
    pub(super) const VARIABLE: &str = "TFGUARD_SHIMS";

    /// This run's trail. It is empty if the one in the environment was left by an outer run.
    pub fn read(world: &dyn World, arguments: &[OsString]) -> Trail {
        let mut settings = world.variables();
        settings.retain(|(name, _)| name.as_encoded_bytes().starts_with(b"TF_"));
        settings.sort();
        let mut trail = Trail {
            command: digest((world.working_folder(), arguments)),
            process: std::process::id().to_string(),
            settings: digest(settings),
            shims: Vec::new(),
        };
        let left = world.variable(Trail::VARIABLE).unwrap_or_default();
        let fields: Vec<PathBuf> = std::env::split_paths(&left).collect();
        if let [command, process, settings, shims @ ..] = &fields[..]
            && *command == *trail.command
            && (*process == *trail.process || *settings == *trail.settings)
        {
            trail.shims = shims.to_vec();
        }
        trail
    }

    /// Each has led back to tfguard. If there is one, the run has been checked already.
    pub fn shims(&self) -> &[PathBuf] {
        &self.shims
    }

    /// The value of the variable, for a shim that is about to run.
    pub(super) fn extended(&self, shim: &Path) -> Option<OsString> {
        let run = [&self.command, &self.process, &self.settings].map(Path::new);
        let shims = self.shims.iter().map(PathBuf::as_path);
        std::env::join_paths(run.into_iter().chain(shims).chain([shim])).ok()
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
