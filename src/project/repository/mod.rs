//! The work of `tfguard check`: choosing among a repository's runs, and performing them.
//!
//! A [`Survey`] finds every run. A [`Choice`] picks some, each becomes a [`Task`], and [`check`] performs those.

mod affected;
mod baseline;
mod block_coverage;
mod choice;
mod complete;
mod data_files;
mod gather;
mod perform;
mod readers;
mod shared_secrets;
mod survey;
mod task;

pub use super::git::Changes;
pub use super::layouts::Unchecked;
pub use baseline::Baseline;
pub use block_coverage::BlockCoverage;
pub use choice::{Choice, Plan, plan};
pub use gather::gather;
pub use perform::{Checked, check, perform, unchecked_calls};
pub use shared_secrets::{OtherRuns, check_job, marked_by_other_runs, shown_from_outside};
pub use survey::Survey;
pub use task::Task;
