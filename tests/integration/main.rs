//! Tests of the built program. Those that need another program are ignored unless asked for; `.ci/run` runs them.
#![cfg(unix)]

mod case;
mod check;
mod ci;
mod conformance;
mod engines;
mod explain;
mod functions;
mod hooks;
mod infer;
mod instances;
mod limits;
mod messages;
mod providers;
mod repositories;
mod schema;
mod settings;
mod shells;
mod support;
mod syntax;
mod terragrunt;
mod values;
mod wrapper;
