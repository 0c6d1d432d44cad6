//! `tfguard vars`: each variable's final value, and how it came about.

mod json;
mod story;
mod table;
mod template;

use super::CommandContext;
use super::output::{self, ValueFormat};
use super::session::Session;
use super::target::TargetOption;
use crate::analysis::redact::{MarkedElsewhere, Secrets};
use crate::base::words;
use crate::commands::vars::Resolved;
use crate::lang::value::print::Printer;
use crate::plan::instances::Goal;
use crate::project::repository;
use anyhow::bail;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show these variables in full, with their sources and conversions
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    target: TargetOption,
    #[arg(long, value_enum, default_value_t)]
    format: ValueFormat,
    /// Print sensitive values and likely secrets too
    #[arg(long)]
    show_sensitive: bool,
    /// Print a variable file for the required variables that are still unset
    #[arg(long, conflicts_with_all = ["format", "show_sensitive"])]
    template: bool,
}

pub fn run(arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    let session = match Session::open_chosen(place, &arguments.target)? {
        Some(session) => session,
        None => Session::open(place)?,
    };
    let prepared = session.prepare();
    let variables = &prepared.tree.root().variables;
    if !prepared.tree.root().is_whole {
        output::show_module_problems(&prepared);
        return Ok(ExitCode::FAILURE);
    }
    let mut ids = if arguments.names.is_empty() {
        variables.ids().collect()
    } else {
        Vec::new()
    };
    for name in arguments
        .names
        .iter()
        .map(|name| name.strip_prefix("var.").unwrap_or(name))
    {
        let Some(id) = variables.id(name) else {
            bail!(words::unknown("variable", name, variables.names()))
        };
        ids.push(id);
    }

    let outcome = prepared.judge(prepared.evaluate(Goal::Variables(&ids)));
    // A value may meet a mark anywhere in the configuration, or in another run that reads its file.
    let everything = prepared.evaluate(Goal::Everything);
    let shared = repository::marked_by_other_runs(&prepared, &everything);
    let secrets = Secrets::of(&everything).with_shared(&shared);
    let elsewhere = MarkedElsewhere::of(&everything, &shared);
    let mut findings = prepared.findings(&outcome.diagnostics, &secrets);
    findings.retain(|finding| finding.is_error());
    output::show(findings);

    let printer = Printer {
        show_sensitive: arguments.show_sensitive,
    };
    let resolve = |&id| {
        let resolved = Resolved::new(&outcome.evaluation, id, &elsewhere, printer);
        if arguments.names.is_empty() {
            resolved.hiding_likely_secrets(&secrets)
        } else {
            resolved
        }
    };
    let resolved: Vec<Resolved<'_>> = ids.iter().map(resolve).collect();
    output::print(&match arguments.format {
        _ if arguments.template => template::render(&resolved),
        ValueFormat::Json => json::render(&resolved),
        ValueFormat::Human if arguments.names.is_empty() => table::render(&resolved, &*place.world),
        ValueFormat::Human => resolved
            .iter()
            .map(story::render)
            .collect::<Vec<_>>()
            .join("\n"),
    })?;
    Ok(ExitCode::SUCCESS)
}
