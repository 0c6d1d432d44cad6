//! Input that the engine accepts, but that its author probably did not mean.

mod boundary;
mod comparison;
mod sources;

pub use comparison::always_unequal;
pub use sources::about_sources;
