//! A configuration as it is written: each module's files and declarations, and the tree of module calls.

mod address;
mod aliases;
mod arguments;
mod blocks;
mod broken;
mod choices;
mod constants;
mod cycles;
mod fallbacks;
mod fetched;
mod files;
mod json;
mod lifecycle;
mod loader;
mod locate;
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
mod versions;
mod walk;
mod writers;

pub use address::{
    ModulePackage, RemoteModule, decoded, is_local_source, looks_like_commit,
    without_default_registry,
};
pub use blocks::{
    Condition, Dynamic, Import, Local, ModuleCall, Output, Repetition, Resource, ResourceMode,
    resource_address,
};
pub use choices::{Choices, choices_in};
pub use constants::RootValue;
pub use fallbacks::secret_fallbacks;
pub use fetched::{NOT_PINNED, NotFetched, RUN_FETCH, find_download};
pub use files::{is_configuration, is_module};
pub use lifecycle::as_reference;
pub use loader::Loader;
pub use locate::{MAY_BE_WRITTEN, MissingModule, Uncertainty, module_meant};
pub use module::Module;
pub use named::Named;
pub use references::undeclared;
pub use resolve::{Namespace, Target};
pub use secret_flows::SecretFlows;
pub use tree::{Node, Tree, Unfollowed};
pub use variable::{Variable, is_reserved_name};
pub use versions::{exact_version, satisfies, upper_bound};
pub use walk::{Item, Purpose, Slot};
pub use writers::Writes;
