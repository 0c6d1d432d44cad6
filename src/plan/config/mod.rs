//! A configuration as it is written: each module's files and declarations, and the tree of module calls.

mod arguments;
mod blocks;
mod broken;
mod choices;
mod fallbacks;
mod files;
mod json;
mod loader;
mod manifest;
mod module;
mod named;
mod overrides;
mod provider_blocks;
mod references;
mod resolve;
mod secret_flows;
mod tree;
mod variable;
mod walk;
mod writers;

pub use blocks::{
    Condition, Dynamic, Import, Local, ModuleCall, Output, Repetition, Resource, ResourceMode,
    resource_address,
};
pub use choices::{Choices, choices_in};
pub use fallbacks::secret_fallbacks;
pub use files::{is_configuration, is_module};
pub use loader::Loader;
pub use manifest::satisfies;
pub use module::Module;
pub use named::Named;
pub use references::undeclared;
pub use resolve::{Namespace, Target};
pub use secret_flows::SecretFlows;
pub use tree::{Node, Tree, Unfollowed, is_local_source};
pub use variable::Variable;
pub use walk::{Item, Purpose, Slot};
pub use writers::Writes;
