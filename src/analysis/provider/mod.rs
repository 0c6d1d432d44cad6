//! Asks providers to validate each resource's arguments, and turns their errors into diagnostics.
//!
//! ```hcl
//! variable "routing" { default = "regional" }
//!
//! resource "google_compute_network" "n" {
//!   routing_mode = var.routing
//! }
//! ```
//!
//! The google provider is sent `{routing_mode = "regional"}`, and answers that it expects `"REGIONAL"` or `"GLOBAL"`.
//! The diagnostic points at the default of `var.routing`.
//!
//! | step | files |
//! | --- | --- |
//! | Find the provider, and verify it against the lock file | `selection`, `requirements`, `address`, `installed`, `remote`, `replaced` |
//! | Read its schemas | `schema`, `sensitive` |
//! | Build the arguments that the engine would send | `submission`, `body`, `build`, `tree`, `encode` |
//! | Start it and ask it | `pool`, `session`, `plugin`, `cache`, `progress` |
//! | Keep the errors that are certain, and find the value that each is about | `verdict`, `locate`, `reading`, `refusal`, `ephemeral` |
//! | Render them | `wording` |

mod address;
mod body;
mod build;
mod cache;
mod encode;
mod ephemeral;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod installed;
mod locate;
mod plugin;
mod pool;
mod progress;
mod reading;
mod refusal;
mod remote;
mod replaced;
mod requirements;
mod resource_type;
mod schema;
mod selection;
mod sensitive;
mod session;
mod submission;
mod tree;
mod verdict;
mod wording;

pub use ephemeral::stored_ephemeral_values;
pub use installed::{LockedProvider, package_hash, platform};
pub use pool::{Pool, SharedSessions};
pub use progress::Progress;
pub use refusal::RefusalKey;
pub use remote::RemoteProvider;
pub use selection::{Installation, Selection, SkippedProvider};
pub use sensitive::CachedSensitivity;
pub use submission::{Submission, SubmittedBlock};
pub use wording::RefusalRenderer;

use crate::plan::config::ResourceMode as Mode;

/// Why a provider was not asked, or not about everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderFailure {
    NotInstalled,
    /// Its download failed in this command.
    NotFetched,
    NotVerified,
    /// The locked version is not one that the configuration accepts.
    Stale,
    Replaced,
    Unsupported,
    CannotStart,
    Crashed,
    ProtocolError,
    OutOfTime,
    /// It gave an error that tfguard could not connect to any argument.
    Unexplained,
}

impl ProviderFailure {
    /// Whether the provider itself went wrong, which even the wrapper mentions.
    pub fn is_malfunction(self) -> bool {
        matches!(
            self,
            ProviderFailure::CannotStart
                | ProviderFailure::Crashed
                | ProviderFailure::ProtocolError
                | ProviderFailure::OutOfTime
        )
    }
}

/// Completes the sentence "resources were not checked with the provider X: ...".
impl std::fmt::Display for ProviderFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            ProviderFailure::NotInstalled => "it is not installed",
            ProviderFailure::NotFetched => "it could not be fetched",
            ProviderFailure::NotVerified => {
                "the hash of the installed copy is not in the lock file"
            }
            ProviderFailure::Stale => {
                "the version in the lock file does not meet the configuration's constraints"
            }
            ProviderFailure::Replaced => {
                "`dev_overrides` or `TF_REATTACH_PROVIDERS` may replace it"
            }
            ProviderFailure::Unsupported => "tfguard starts no provider on this system",
            ProviderFailure::CannotStart => "it could not be started",
            ProviderFailure::Crashed => "it stopped before it had answered",
            ProviderFailure::ProtocolError => "its answer did not follow plugin protocol 5 or 6",
            ProviderFailure::Unexplained => "it gave an error that names no argument",
            ProviderFailure::OutOfTime => {
                let seconds = pool::BUDGET.as_secs();
                return write!(
                    f,
                    "it had not finished within the {seconds} seconds that providers get"
                );
            }
        })
    }
}
