//! Tests of the built program. Those that need another program are ignored unless asked for; `.ci/run` runs them.
#![cfg(unix)]
#![allow(
    clippy::disallowed_methods,
    reason = "this sets up real files for the program"
)]

mod architecture;
mod batches;
mod causes;
mod check;
mod ci;
mod coverage;
mod data_files;
mod editor;
mod edits;
mod engines;
mod explain;
mod false_passes;
mod fetch;
mod fixes;
mod functions;
mod hooks;
mod impact;
mod infer;
mod instances;
mod layouts;
mod limits;
mod marks;
mod messages;
mod opaque;
mod providers;
mod repositories;
mod schema;
mod secrets;
mod settings;
mod shells;
mod stepping_back;
mod support;
mod syntax;
mod terragrunt;
mod values;
mod why;
mod workspaces;
mod wrapper;
