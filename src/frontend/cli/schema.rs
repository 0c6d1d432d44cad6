//! `tfguard schema`: prints the JSON Schema of a module's variable files.

use super::session::Session;
use super::{CommandContext, output};
use crate::analysis::redact::MarkedElsewhere;
use crate::commands::schema;
use crate::frontend::report::json_text;
use crate::plan::instances::Goal;
use crate::project::repository;
use std::process::ExitCode;

pub fn run(place: &CommandContext) -> anyhow::Result<ExitCode> {
    let session = Session::open(place)?;
    let prepared = session.prepare();
    if !output::show_module_problems(&prepared) {
        return Ok(ExitCode::FAILURE);
    }
    let evaluation = prepared.evaluate(Goal::Everything);
    let shared = repository::marked_by_other_runs(&prepared, &evaluation);
    let schema = schema::of_module(&prepared.tree, &MarkedElsewhere::of(&evaluation, &shared));
    output::print(&json_text(&schema, true))?;
    Ok(ExitCode::SUCCESS)
}
