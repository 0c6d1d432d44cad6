//! Where text comes from: files, spans into them, and the limits on what is read.

mod disk;
mod limit;
mod map;
pub use crate::world::paths;
mod span;

pub use disk::{ReadError, file_names, read};
pub use limit::Limit;
pub use map::{File, Position, Sources};
pub use span::Span;

/// A string that is cheap to clone and, when short, needs no allocation.
pub type Text = ecow::EcoString;
