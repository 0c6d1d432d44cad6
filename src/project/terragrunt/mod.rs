//! Reads Terragrunt's units and stacks, to learn what `terragrunt plan` would hand to the engine.
//!
//! ```hcl
//! # live/prod/terragrunt.hcl
//! include "root" { path = find_in_parent_folders("root.hcl") }
//! terraform { source = "../../modules//app" }
//! inputs = { size = 3, token = get_env("TOKEN") }
//! ```
//!
//! gives a [`Unit`] with the module `modules/app`, and the inputs `size = 3` and an opaque `token`, merged with those of
//! `root.hcl`. [`WorkingCopy`] then shows the module as the engine would see it, and [`UnitValues`] supplies the inputs.
//!
//! Nothing is run, downloaded or decrypted. Whatever would need that is opaque.

mod arguments;
mod component;
mod config;
mod copy_filter;
mod delivery;
mod dependency;
mod escaping;
mod functions;
mod generate;
mod generated_tree;
mod hooks;
mod inputs;
mod launched;
mod outputs;
mod partial_text;
mod problems;
mod reader;
mod references;
mod schema;
mod scope;
mod source;
mod stack;
#[cfg(test)]
mod tests;
mod unit;
mod working_copy;

pub use arguments::ExtraArgument;
pub use delivery::{UnitValues, explain_json_text};
pub use generate::{Contents, Generated, IfExists};
pub use hooks::{Effect, effect_of_script};
pub use launched::restate;
pub use outputs::{OutputTypes, dependency_modules, dependency_problems};
pub use problems::{findings, missing_source};
pub use source::ModuleSource;
pub use stack::Stack;
pub use unit::{Unit, UnitAddress};
pub use working_copy::{WorkingCopy, generated_name};

pub const UNIT_FILE: &str = "terragrunt.hcl";
pub const JSON_UNIT_FILE: &str = "terragrunt.hcl.json";
pub const STACK_FILE: &str = "terragrunt.stack.hcl";
/// What a stack writes beside each unit or stack that it generates.
const VALUES_FILE: &str = "terragrunt.values.hcl";
/// Where a stack generates its units, beside the stack file.
const STACK_FOLDER: &str = ".terragrunt-stack";
/// Where Terragrunt makes a unit's working copy, beside the unit file.
const CACHE_FOLDER: &str = ".terragrunt-cache";
