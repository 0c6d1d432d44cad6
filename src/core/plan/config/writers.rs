//! Whether a plan may write files before an expression reads them.

use super::{Resource, ResourceMode, Tree};

/// Words in the type of a data source that runs a command.
const COMMAND_TYPES: [&str; 8] = [
    "external", "shell", "command", "cmd", "exec", "script", "run", "execute",
];

/// The arguments and blocks in which one takes its command.
const COMMAND_ARGUMENTS: [&str; 7] = [
    "program",
    "command",
    "commands",
    "cmd",
    "script",
    "interpreter",
    "lifecycle_commands",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writes {
    Nothing,
    /// New archives, which no expression reads as text.
    Archives,
    /// It runs a command, so any file may appear or change.
    Anything,
}

impl Tree {
    pub fn writes(&self) -> Writes {
        let resources = self.modules().flat_map(|module| module.resources.iter());
        resources.map(writes).max().unwrap_or(Writes::Nothing)
    }
}

fn writes(resource: &Resource) -> Writes {
    let mut words = resource.type_name.split('_');
    // The clouds have many types with `run`, `script` or `external` in them, and those run nothing here.
    let is_cloud = matches!(
        words.clone().next(),
        Some("aws" | "awscc" | "azurerm" | "google" | "oci" | "kubernetes")
    );
    let has_command = || {
        let body = &resource.body;
        let mut names = body
            .attributes
            .iter()
            .map(|attribute| &attribute.name)
            .chain(body.blocks.iter().map(|block| &block.kind));
        names.any(|name| COMMAND_ARGUMENTS.contains(&name.text.as_str()))
    };
    match resource.mode {
        // A plan refreshes such a resource by running its `read` command.
        ResourceMode::Managed if resource.type_name == "shell_script" => Writes::Anything,
        ResourceMode::Managed => Writes::Nothing,
        _ if resource.type_name.starts_with("archive_") => Writes::Archives,
        _ if !is_cloud && (words.any(|word| COMMAND_TYPES.contains(&word)) || has_command()) => {
            Writes::Anything
        }
        _ => Writes::Nothing,
    }
}
