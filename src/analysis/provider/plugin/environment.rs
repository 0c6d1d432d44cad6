//! The folder and the variables that a provider is started with.

use crate::analysis::provider::cache::{Fingerprint, fingerprint};
use crate::base::world::World;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Prefixes of variables that hold the user's values, turn on logs, or belong to the plugin protocol.
const WITHHELD: [&str; 5] = ["TF_VAR_", "TF_CLI_ARGS", "TF_LOG", "TFGUARD_", "PLUGIN_"];

/// A shell or a terminal changes these from one command or window to the next, and no provider reads them.
const BOOKKEEPING: [&str; 14] = [
    "_",
    "COLUMNS",
    "GPG_TTY",
    "ITERM_SESSION_ID",
    "LINES",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "TERM_SESSION_ID",
    "TMUX_PANE",
    "WINDOWID",
];

/// A socket's whole path must fit in 104 bytes.
const MAX_TEMPORARY_PATH: usize = 64;

/// Apart from [`WITHHELD`], it is what the engine would give, since an argument's default may come from a variable or a file.
#[derive(Clone)]
pub struct ProviderEnvironment {
    pub folder: PathBuf,
    /// In the order of their names.
    pub variables: Vec<(OsString, OsString)>,
    /// Where a folder for the socket may be made, best first.
    pub temporary: Vec<PathBuf>,
}

impl ProviderEnvironment {
    pub fn new(world: &dyn World, root: &Path) -> ProviderEnvironment {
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
        ProviderEnvironment {
            folder: world.working_folder().join(root),
            variables,
            temporary: temporary.map(PathBuf::from).collect(),
        }
    }

    /// One hash of all the variables. Any of them may change a provider's schemas or its rules:
    /// `ARM_FIVEPOINTZERO_BETA=true` changes both, and others supply an argument that is otherwise required.
    pub fn fingerprint(&self) -> Fingerprint {
        let variables = self.variables.iter();
        let relevant = variables.filter(|(name, _)| !BOOKKEEPING.iter().any(|it| name == it));
        fingerprint(
            relevant.flat_map(|(name, value)| [name.as_encoded_bytes(), value.as_encoded_bytes()]),
        )
    }
}
