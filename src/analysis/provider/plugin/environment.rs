//! The folder and the variables that a provider is started with.

use crate::analysis::provider::cache::{Fingerprint, fingerprint};
use crate::base::world::World;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// These hold the user's values, make a provider write logs, or are the engine's own words to a plugin.
const WITHHELD: [&str; 5] = ["TF_VAR_", "TF_CLI_ARGS", "TF_LOG", "TFGUARD_", "PLUGIN_"];

/// What a variable that switches a feature on or off is set to.
const SWITCH_VALUES: [&str; 10] = [
    "true", "false", "t", "f", "1", "0", "on", "off", "yes", "no",
];

/// A socket's whole path must fit in 104 bytes.
const MAX_TEMPORARY_PATH: usize = 64;

/// Otherwise it is what the engine would give, since an argument's default may come from a variable or a file.
#[derive(Clone)]
pub struct Environment {
    pub folder: PathBuf,
    /// In the order of their names.
    pub variables: Vec<(OsString, OsString)>,
    /// Where a folder for the socket may be made, best first.
    pub temporary: Vec<PathBuf>,
}

impl Environment {
    pub fn new(world: &dyn World, root: &Path) -> Environment {
        let is_withheld = |name: &OsStr| {
            let name = name.to_string_lossy();
            WITHHELD.iter().any(|prefix| name.starts_with(prefix))
        };
        let mut variables = world.variables();
        variables.retain(|(name, _)| !is_withheld(name));
        variables.sort();
        let chosen = world.setting("TMPDIR");
        let chosen = chosen.filter(|path| path.starts_with('/') && path.len() < MAX_TEMPORARY_PATH);
        let temporary = chosen.into_iter().chain(["/tmp".to_owned()]);
        Environment {
            folder: world.working_folder().join(root),
            variables,
            temporary: temporary.map(PathBuf::from).collect(),
        }
    }

    /// One hash of the switches, since one may add to a provider's schemas or take from them.
    pub fn fingerprint(&self) -> Fingerprint {
        let is_switch = |(name, value): &&(OsString, OsString)| {
            name != "SHLVL"
                && SWITCH_VALUES
                    .iter()
                    .any(|word| value.eq_ignore_ascii_case(word))
        };
        let switches = self.variables.iter().filter(is_switch);
        fingerprint(
            switches.flat_map(|(name, value)| [name.as_encoded_bytes(), value.as_encoded_bytes()]),
        )
    }
}
