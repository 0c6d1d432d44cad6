//! tfguard checks OpenTofu and Terraform input variables before `plan` and `apply`, then becomes the engine.
//!
//! It is a program. This library exists for its binary, and offers nothing else; see `docs/architecture.md`.

mod check;
mod cli;
mod config;
mod diagnostic;
mod engine;
mod eval;
mod functions;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod infer;
mod inputs;
#[cfg(test)]
mod properties;
#[allow(dead_code)]
mod provider;
mod report;
mod settings;
mod source;
mod syntax;
#[allow(dead_code)]
mod terragrunt;
mod value;
#[allow(dead_code, unused_imports)]
mod world;

#[doc(hidden)]
pub use cli::main;
