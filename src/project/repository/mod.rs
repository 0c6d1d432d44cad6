//! The work of `tfguard check`: choosing among a repository's runs, and performing them.
//!
//! A [`Survey`] finds every run. A [`Choice`] picks some, each becomes a [`Task`], and [`check`] performs those.

mod affected;
mod baseline;
mod choice;
mod complete;
mod gather;
mod perform;
mod survey;
mod task;

pub use super::git::Changes;
pub use super::layouts::Unchecked;
pub use baseline::Baseline;
pub use choice::{Choice, Plan, plan};
pub use gather::gather;
pub use perform::{Checked, check, perform, unchecked_calls};
pub use survey::Survey;
pub use task::Task;
