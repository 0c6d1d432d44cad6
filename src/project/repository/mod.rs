//! Which runs a repository implies, and making them: the work of `tfguard check`.
//!
//! A [`survey`] of the whole repository finds every run. A [`Choice`] picks some, each becomes a [`Task`], and
//! [`check`] performs those.

mod baseline;
mod caveats;
mod changes;
mod choice;
mod complete;
mod discovery;
mod environments;
mod gather;
mod git;
mod gitignore;
mod modules;
mod naming;
mod pairing;
mod perform;
mod removals;
mod run;
mod staged;
mod survey;
mod task;
mod test_files;
mod unchecked;
mod units;
mod variable_files;
mod variable_runs;
mod watched;

pub use baseline::Baseline;
pub use changes::Changes;
pub use choice::{Choice, Plan, plan};
pub use gather::gather;
pub use perform::{Checked, check, perform, unchecked_calls};
pub use task::Task;
pub use unchecked::Unchecked;
