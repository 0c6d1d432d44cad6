//! What git knows: which files changed, what the next commit holds, and what is ignored.

mod changes;
mod ignored;
mod program;
mod recorded;
mod removals;
mod submodules;

pub use changes::{Base, Changes};
pub use ignored::Ignored;
pub use program::Git;
pub use submodules::absent_submodule;
