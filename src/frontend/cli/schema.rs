//! `tfguard schema`: prints the JSON Schema of a module's variable files.

use super::session::Session;
use super::{CommandContext, output};
use crate::commands::schema;
use crate::frontend::report::json_text;
use std::process::ExitCode;

pub fn run(place: &CommandContext) -> anyhow::Result<ExitCode> {
    let session = Session::open(place)?;
    let prepared = session.prepare();
    if !output::show_module_problems(&prepared) {
        return Ok(ExitCode::FAILURE);
    }
    output::print(&json_text(&schema::of_module(&prepared.tree), true))?;
    Ok(ExitCode::SUCCESS)
}
