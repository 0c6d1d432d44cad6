//! `tfguard vars`: each variable's final value, and how it came about.

mod json;
mod story;
mod table;
mod template;

use super::Place;
use super::output::{self, ValueFormat};
use super::session::Session;
use crate::check::Prepared;
use crate::config::{Loader, Variable};
use crate::diagnostic::words;
use crate::inputs::{Offer, Supplied};
use crate::source::{Sources, Span};
use crate::value::print::Printer;
use crate::value::{Mark, Value};
use anyhow::bail;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Tell the whole story of these variables
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: ValueFormat,
    /// Print sensitive values too
    #[arg(long)]
    show_sensitive: bool,
    /// Print a variable file for the required variables that are still unset
    #[arg(long, conflicts_with_all = ["format", "show_sensitive"])]
    template: bool,
}

/// One root variable, resolved.
struct Resolved<'a> {
    variable: &'a Variable,
    offers: &'a [Offer],
    supplied: &'a Supplied,
    value: Value,
    is_secret: bool,
    printer: Printer,
    sources: &'a Sources,
}

impl Resolved<'_> {
    fn is_hidden(&self) -> bool {
        self.is_secret && !self.printer.show_sensitive
    }

    fn is_unset(&self) -> bool {
        matches!(self.supplied, Supplied::Unset) && self.variable.is_required()
    }

    /// Any value that belongs to this variable, on one line.
    fn line(&self, value: &Value, limit: usize) -> String {
        self.printer.line(
            &value.clone().marked(if self.is_secret {
                Mark::Secret
            } else {
                Mark::Plain
            }),
            limit,
        )
    }

    /// What stands in for a value that is not known.
    fn status(&self) -> Option<&'static str> {
        match self.supplied {
            _ if self.value.is_known() => None,
            _ if self.is_unset() => Some("not set"),
            Supplied::Value(_) if !self.variable.is_opaque => Some("invalid"),
            _ => Some("unknown"),
        }
    }

    /// The value before its type was applied.
    fn written(&self) -> Option<&Value> {
        let default = self.variable.default.as_ref().map(|(written, _)| written);
        if matches!(self.supplied, Supplied::Unset) {
            default
        } else {
            self.supplied.value()
        }
    }

    /// Where the winning value was written.
    fn source(&self) -> Option<Span> {
        let default = self
            .variable
            .default
            .as_ref()
            .map(|(written, _)| written.origin.span);
        self.offers
            .last()
            .map(|winner| winner.name_span)
            .or(default)
    }

    /// The type in full. The type of a hidden value would give away its keys, so there it is the declared one.
    fn ty(&self) -> crate::value::Type {
        if self.is_hidden() || !self.value.is_known() {
            self.variable.constraint.ty.without_optional()
        } else {
            self.value.ty()
        }
    }
}

pub fn run(arguments: &Arguments, place: &Place) -> anyhow::Result<ExitCode> {
    let (session, loader) = (Session::open(place)?, Loader::default());
    let prepared = Prepared::new(&loader, &session.job, session.flavor);
    let (root, sources) = (prepared.tree.root(), &loader.sources);
    if !root.is_whole {
        output::show(prepared.load_problems(), sources);
        return Ok(ExitCode::FAILURE);
    }
    let mut indexes: Vec<usize> = if arguments.names.is_empty() {
        (0..root.variables.len()).collect()
    } else {
        Vec::new()
    };
    for name in arguments
        .names
        .iter()
        .map(|name| name.strip_prefix("var.").unwrap_or(name))
    {
        let Some(index) = root.variables.position(name) else {
            bail!(words::unknown("variable", name, root.variables.names()))
        };
        indexes.push(index);
    }
    let resolve = |index: usize, value: Value| Resolved {
        variable: &root.variables[index],
        offers: &prepared.inputs.offers[index],
        supplied: &prepared.inputs.supplied[index],
        is_secret: value.has_secret(),
        value,
        printer: Printer {
            show_sensitive: arguments.show_sensitive,
        },
        sources,
    };
    let (resolved, mut problems): (Vec<Resolved<'_>>, _) = prepared.evaluate(
        |_| false,
        |run| {
            (
                indexes
                    .iter()
                    .map(|&index| resolve(index, run.root_variable(index)))
                    .collect(),
                run.findings_so_far(),
            )
        },
    );
    problems.extend(prepared.load_problems());
    problems.retain(|problem| problem.is_error());
    output::show(problems, sources);
    output::print(&match arguments.format {
        _ if arguments.template => template::render(&resolved),
        ValueFormat::Json => json::render(&resolved),
        ValueFormat::Human if arguments.names.is_empty() => table::render(&resolved),
        ValueFormat::Human => resolved
            .iter()
            .map(story::render)
            .collect::<Vec<_>>()
            .join("\n"),
    });
    Ok(ExitCode::SUCCESS)
}
