//! The JSON of `impact`. Its fields are part of the interface: they may be added to, and never changed.

use super::ImpactReport;
use crate::commands::impact::{
    Action, ArgumentChange, InstanceChange, RunImpact, RunStatus, Unsure,
};
use crate::frontend::report::Range;
use serde::Serialize;

#[derive(Serialize)]
struct Runs<'a> {
    runs: Vec<Run<'a>>,
}

#[derive(Serialize)]
struct Run<'a> {
    module: &'a str,
    inputs: &'a [String],
    workspace: Option<&'a str>,
    status: RunStatus,
    changes: Vec<Change<'a>>,
    unsure: &'a [Unsure],
    outputs: &'a [String],
}

#[derive(Serialize)]
struct Change<'a> {
    address: &'a str,
    action: Action,
    previous_address: Option<&'a str>,
    arguments: Vec<&'a str>,
    differences: &'a [ArgumentChange],
    causes: Vec<Cause<'a>>,
    prevent_destroy: bool,
}

#[derive(Serialize)]
struct Cause<'a> {
    path: &'a str,
    range: Range,
}

fn run(run: &RunImpact) -> Run<'_> {
    Run {
        module: &run.module,
        inputs: &run.inputs,
        workspace: run.workspace.as_deref(),
        status: run.status,
        changes: run.changes.iter().map(change).collect(),
        unsure: &run.unsure,
        outputs: &run.outputs,
    }
}

fn change(change: &InstanceChange) -> Change<'_> {
    let mut arguments: Vec<&str> = change.arguments.iter().map(|it| it.name.as_str()).collect();
    arguments.dedup();
    let causes = change.causes.iter().map(|cause| Cause {
        path: &cause.path,
        range: Range::of(&cause.location),
    });
    Change {
        address: &change.address,
        action: change.action,
        previous_address: change.previous_address.as_deref(),
        arguments,
        differences: &change.arguments,
        causes: causes.collect(),
        prevent_destroy: change.is_protected,
    }
}

pub(super) fn render(all: &ImpactReport) -> String {
    let runs = all.impact.runs.iter().map(run).collect();
    all.coverage.json_report_with(&all.report, Runs { runs })
}
