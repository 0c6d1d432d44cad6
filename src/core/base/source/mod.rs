//! The text that a run has read: files, spans into them, and the limits on what is read.

mod cache;
mod file;
mod limit;
mod results;
mod sources;
mod span;

pub use file::{File, FileKind, Grammar, Position};
pub use limit::Limit;
pub use sources::Sources;
pub use span::{FileId, Span};

/// A string that is cheap to clone and, when short, needs no allocation.
pub type Text = ecow::EcoString;
