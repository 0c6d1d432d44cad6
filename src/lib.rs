//! tfguard checks OpenTofu and Terraform input variables before `plan` and `apply`, then becomes the engine.
//!
//! It is a program. This library exists for its binary, and offers nothing else.
//!
//! The modules stand in the order in which they build on each other: each uses only those above it, and a
//! test says so. `docs/architecture.md` describes them.

// Small things that everything uses.
mod flavor;
mod ids;
mod parallel;
mod words;
mod world;

// The language.
mod source;

mod value;

mod diagnostic;

mod syntax;

mod functions;

mod eval;

// What a run is given.
mod config;

mod inputs;

mod engine;

// What a plan would compute, and what of it a report may show.
mod evaluation;

mod disclosure;

// What follows from that.
mod infer;

mod blame;

mod provider;

mod lints;

mod schema;

mod vars;

// One run, and the runs that a repository implies.
mod settings;

mod preflight;

mod terragrunt;

mod repository;

mod retype;

mod fix;

mod why;

// The edges.
mod report;

mod lsp;

mod cli;

#[cfg(any(fuzzing, test))]
pub mod fuzzing;

#[cfg(test)]
mod properties;

#[doc(hidden)]
pub use cli::main;
