//! tfguard checks OpenTofu and Terraform input variables before `plan` and `apply`, then becomes the engine.
//!
//! It is a program. This library exists for its binary, and offers nothing else.
//!
//! The layers stand in the order in which they build on each other: each uses only those above it. The modules
//! inside a layer follow the same rule, and a test checks both. The first three are the crate in `src/core`.
//! `docs/architecture.md` describes them.

use tfguard_core::{base, lang, plan};

mod analysis;

mod preflight;

mod project;

mod commands;

mod frontend;

#[cfg(any(fuzzing, test))]
pub mod fuzzing;

#[cfg(test)]
mod properties;

#[doc(hidden)]
pub use frontend::cli::main;
