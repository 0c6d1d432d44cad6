//! The settings that come from `TFGUARD_` variables. Each error is a sentence that names the variable.

use crate::base::world::World;
use crate::frontend::report::Format;
use crate::preflight::settings::{Mode, choice};

/// The setting in an environment variable, if it has one.
fn from_environment<T: clap::ValueEnum>(
    world: &dyn World,
    variable: &str,
    noun: &str,
) -> Result<Option<T>, String> {
    let Some(name) = world.variable(variable).filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    choice(noun, &name.to_string_lossy())
        .map(Some)
        .map_err(|problem| format!("{variable}: {problem}"))
}

pub fn format(world: &dyn World) -> Result<Format, String> {
    let usual = if world.setting("GITHUB_ACTIONS").is_some() {
        Format::Github
    } else {
        Format::Human
    };
    Ok(from_environment(world, "TFGUARD_FORMAT", "format")?.unwrap_or(usual))
}

pub fn mode(world: &dyn World) -> Result<Option<Mode>, String> {
    from_environment(world, "TFGUARD_MODE", "mode")
}
