//! Engines that are a version manager's shim: programs that choose the real engine, and may set its environment.
//!
//! Where a shim has no version to choose, it runs the next program of its name on `PATH`, which may be tfguard's own
//! link. So tfguard leaves a [`Trail`] in a shim's environment, and knows by it when it has come round again.

use super::program::{Program, program_name};
use crate::base::world::{World, paths};
use crate::plan::inputs::{Collector, ValueSource};
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

impl Program {
    /// Whether it is in a `shims` folder, as with mise, asdf and their like, or is mise under another name.
    pub(super) fn is_shim(&self) -> bool {
        let is_in_shims = |path: &Path| paths::name_of(paths::folder_of(path)) == "shims";
        is_in_shims(&self.path)
            || is_in_shims(&self.real_path)
            || program_name(self.real_path.as_os_str()) == "mise"
            || self.is_script_that_runs("mise")
    }

    /// Whether it may give the engine `TF_VAR_` values or a workspace of its own.
    pub fn may_set_environment(&self) -> bool {
        self.is_shim() || self.is_script_with(&["TF_VAR_", "TF_WORKSPACE"])
    }

    /// Whether it may give the engine variable flags of its own, which outrank every file.
    pub fn may_add_flags(&self) -> bool {
        self.is_script_with(&["TF_CLI_ARGS", "-var"])
    }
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
pub struct Trail<'a> {
    world: &'a dyn World,
    arguments: &'a [OsString],
    shims: Vec<PathBuf>,
}

impl<'a> Trail<'a> {
    pub(super) const VARIABLE: &'static str = "TFGUARD_SHIMS";

    /// This run's trail. It is empty if the one in the environment was left by an outer run.
    pub fn read(world: &'a dyn World, arguments: &'a [OsString]) -> Self {
        let mut trail = Trail {
            world,
            arguments,
            shims: Vec::new(),
        };
        let left = world.variable(Trail::VARIABLE).unwrap_or_default();
        let fields: Vec<PathBuf> = std::env::split_paths(&left).collect();
        if let [command, process, settings, shims @ ..] = &fields[..]
            && let [own_command, own_process, own_settings] = trail.names_of_run()
            && *command == own_command
            && (*process == own_process || *settings == own_settings)
        {
            trail.shims = shims.to_vec();
        }
        trail
    }

    /// Its command, its process and its `TF_` variables.
    fn names_of_run(&self) -> [PathBuf; 3] {
        let mut settings = self.world.variables();
        settings.retain(|(name, _)| name.as_encoded_bytes().starts_with(b"TF_"));
        settings.sort();
        let command = digest((self.world.working_folder(), self.arguments));
        [command, std::process::id().to_string(), digest(settings)].map(PathBuf::from)
    }

    /// Each has led back to tfguard. If there is one, the run has been checked already.
    pub fn shims(&self) -> &[PathBuf] {
        &self.shims
    }

    /// The value of the variable, for a shim that is about to run.
    pub(super) fn extended(&self, shim: &Path) -> Option<OsString> {
        let fields = [&self.names_of_run()[..], &self.shims, &[shim.to_owned()]].concat();
        std::env::join_paths(fields).ok()
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
