//! Causes that lie beside the value: a call that leaves an input out, the workspace, a mark, a template.

use super::marks::marking_of;
use super::route::Route;
use crate::base::source::Span;
use crate::lang::diagnostic::{Diagnostic, Label, plain, say};
use crate::lang::expr::{Actor, Failure};
use crate::lang::functions::Fault;
use crate::lang::value::{Mark, Origin};
use crate::plan::instances::{Evaluation, Site};

/// Adds the route, and what else explains the failure.
pub fn add(
    evaluation: &Evaluation<'_>,
    told: Diagnostic,
    failure: &Failure,
    site: &Site<'_>,
    route: Route<'_>,
) -> Diagnostic {
    let told = left_out_by_caller(evaluation, told, &route);
    let told = told
        .with_labels(route.steps)
        .with_labels(insertion(evaluation, failure.culprit.origin));
    let told = name_the_workspace(evaluation, told, failure);
    name_the_mark(evaluation, told, failure, site)
}

/// A module's default serves all its callers, so the one for which it fails must set the input.
fn left_out_by_caller(
    evaluation: &Evaluation<'_>,
    mut told: Diagnostic,
    route: &Route<'_>,
) -> Diagnostic {
    let Some((instance, variable)) = route.left_at_default else {
        return told;
    };
    let Some(call) = evaluation
        .setup
        .tree
        .call_of(evaluation.instances[instance].node)
    else {
        return told;
    };
    let default = told.primary.take();
    told.summary = say!(
        "{}: {}",
        plain!("`module.{}` leaves `{}` unset", call.name, variable.name),
        &told.summary
    );
    told.helps = vec![plain!("set `{}` in this call", variable.name)];
    // They would edit the module's default.
    told.fixes.clear();
    told.at(call.header, plain!("no `{}` here", variable.name))
        .with_labels(default)
}

/// Where a template put the value into the text that was then decoded.
fn insertion(evaluation: &Evaluation<'_>, origin: Origin) -> Option<Label> {
    let mut insertions = evaluation
        .events
        .expressions
        .decodings
        .iter()
        .flat_map(|decoding| &decoding.insertions);
    let (_, at) = insertions.find(|(written, _)| *written == origin.span)?;
    Some(Label::new(*at, "put into the template here"))
}

fn name_the_workspace(
    evaluation: &Evaluation<'_>,
    told: Diagnostic,
    failure: &Failure,
) -> Diagnostic {
    let key = if let Fault::MissingKey { key, .. } = &failure.fault {
        key
    } else {
        &failure.culprit
    };
    let is_in = |span: Span| {
        evaluation
            .events
            .workspace_reads
            .iter()
            .any(|read| span.contains(*read))
    };
    // A template that reads it is its own origin.
    let is_cause = is_in(failure.subject) || (!key.is_collection() && is_in(key.origin.span));
    match evaluation.setup.workspace.filter(|_| is_cause) {
        Some(name) => told
            .note(plain!("`terraform.workspace` is `{name}`"))
            .help("if that is not the one you mean, choose another with `workspace select`, or `TF_WORKSPACE`"),
        None => told,
    }
}

fn name_the_mark(
    evaluation: &Evaluation<'_>,
    told: Diagnostic,
    failure: &Failure,
    site: &Site<'_>,
) -> Diagnostic {
    if failure.actor != Actor::Word("for_each")
        || failure.culprit.mark != Mark::Sensitive
        || !failure.culprit.is_collection()
    {
        return told;
    }
    let marking = marking_of(
        evaluation,
        &evaluation.instances[site.instance],
        &site.expressions(),
    );
    told.with_labels(marking.map(|marking| marking.label()))
        .note("the mark is the cause, so no other value would pass")
        .help("if the keys are no secret, loop over `nonsensitive()` of the keys alone, and look each value up by its key")
}
