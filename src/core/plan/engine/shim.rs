//! Engines that are a version manager's shim: programs that choose the real engine, and may set its environment.
//!
//! Where a shim has no version to choose, it runs the next program of its name on `PATH`, which may be tfguard's own
//! link. So tfguard records [`VisitedShims`] in the shim's environment, and skips them if it is started again.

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

/// Stands for the values that a shim may set. They would override those that tfguard can see.
pub struct ShimEnvironment;

impl ValueSource for ShimEnvironment {
    fn collect(&self, collector: &mut Collector<'_>) {
        collector.may_set_anything();
    }
}

/// The shims that one run has been through.
///
/// The engine's children may inherit the variable and run tfguard for something else, so the variable also says which
/// run it belongs to. The folder and the arguments must match. So must either the process id, which `exec` keeps, or
/// the `TF_` variables, for a shim that starts a child process.
pub struct VisitedShims<'a> {
    world: &'a dyn World,
    arguments: &'a [OsString],
    shims: Vec<PathBuf>,
}

impl<'a> VisitedShims<'a> {
    pub(super) const VARIABLE: &'static str = "TFGUARD_SHIMS";

    /// There are none if the variable is not set, or was set by an outer run.
    pub fn read(world: &'a dyn World, arguments: &'a [OsString]) -> Self {
        let mut visited = VisitedShims {
            world,
            arguments,
            shims: Vec::new(),
        };
        let left = world.variable(VisitedShims::VARIABLE).unwrap_or_default();
        let fields: Vec<PathBuf> = std::env::split_paths(&left).collect();
        if let [command, process, settings, shims @ ..] = &fields[..]
            && let [own_command, own_process, own_settings] = visited.run_identity()
            && *command == own_command
            && (*process == own_process || *settings == own_settings)
        {
            visited.shims = shims.to_vec();
        }
        visited
    }

    /// Its command, its process and its `TF_` variables.
    fn run_identity(&self) -> [PathBuf; 3] {
        let mut settings = self.world.variables();
        settings.retain(|(name, _)| name.as_encoded_bytes().starts_with(b"TF_"));
        settings.sort();
        let command = digest((self.world.working_folder(), self.arguments));
        [command, std::process::id().to_string(), digest(settings)].map(PathBuf::from)
    }

    /// Each of these has started tfguard again. If there are any, this run has been checked already.
    pub fn shims(&self) -> &[PathBuf] {
        &self.shims
    }

    /// The value of the variable, for a shim that is about to run.
    pub(super) fn extended(&self, shim: &Path) -> Option<OsString> {
        let fields = [&self.run_identity()[..], &self.shims, &[shim.to_owned()]].concat();
        std::env::join_paths(fields).ok()
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
