//! Asks the providers that `init` installed what they make of each resource's arguments.
//!
//! | step | files |
//! | --- | --- |
//! | Which provider is meant, and may it be started? | `selection`, `requirements`, `address`, `installed`, `replaced` |
//! | What does it take? | `schema`, `sensitive` |
//! | What would the engine send it? | `body`, `build`, `tree`, `encode` |
//! | What does it say? | `pool`, `session`, `plugin`, `cache`, `progress` |
//! | Is that a proof, and about which leaf? | `verdict`, `locate`, `reading`, `refusal` |
//! | How is that told? | `wording` |

mod address;
mod body;
mod build;
mod cache;
mod encode;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod installed;
mod locate;
mod plugin;
mod pool;
mod progress;
mod reading;
mod refusal;
mod replaced;
mod requirements;
mod schema;
mod selection;
mod sensitive;
mod session;
mod tree;
mod verdict;
mod wording;

pub use installed::Locked;
pub use pool::Pool;
pub use progress::Progress;
pub use refusal::Mistake;
pub use selection::{Installation, Selection, Unasked, may_wait};
pub use wording::Wording;

use crate::plan::config::ResourceMode as Mode;
use crate::plan::instances::ResourceInstance;

/// One instance of a resource, to be judged.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub evaluated: &'a ResourceInstance<'a>,
    /// Whether the plan may put off reading it until something else has been applied.
    pub may_wait: bool,
}

impl<'a> Instance<'a> {
    fn mode(&self) -> Mode {
        self.evaluated.resource.mode
    }

    fn type_name(&self) -> &'a str {
        &self.evaluated.resource.type_name
    }
}

/// Why a provider was not asked, or not about everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderFailure {
    NotInstalled,
    NotVerified,
    /// The locked version is not one that the configuration accepts.
    Stale,
    Replaced,
    Unsupported,
    CannotStart,
    Crashed,
    Nonsense,
    OutOfTime,
}

impl ProviderFailure {
    pub fn is_mended_by_init(self) -> bool {
        self == ProviderFailure::NotInstalled
    }

    /// Whether the provider was tried and failed, as against left alone.
    pub fn is_failure(self) -> bool {
        matches!(
            self,
            ProviderFailure::CannotStart
                | ProviderFailure::Crashed
                | ProviderFailure::Nonsense
                | ProviderFailure::OutOfTime
        )
    }
}

/// The end of a sentence about a provider.
impl std::fmt::Display for ProviderFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            ProviderFailure::NotInstalled => "`init` has not installed it",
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
            ProviderFailure::Nonsense => "its answer did not follow plugin protocol 5 or 6",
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
