//! Finds ephemeral values in arguments that the engine would store in the plan and the state.
//!
//! ```hcl
//! variable "password" { ephemeral = true }
//! resource "aws_db_instance" "main" {
//!   password = var.password  # refused; `password_wo` is write-only, and would take it
//! }
//! ```
//!
//! A value's mark does not tell ephemeral from other secrets, so the argument is traced. A trace may list causes
//! that the engine does not use, so only one that is exact counts.

use super::schema::{Attribute, Schema};
use crate::analysis::trace::{
    BlockExpr, BlockExprKind, Cause, CauseKind, Demand, Frames, HopKind, Influence, Trace, Tracer,
    Trail, key_of,
};
use crate::base::source::Span;
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::functions::{Flow, flow_of};
use crate::lang::syntax::{Builtin, ExprKind};
use crate::lang::value::PathStep;
use crate::plan::config::{Item, Resource, ResourceMode};
use crate::plan::instances::Evaluation;
use std::sync::Arc;

/// An argument whose trace is longer than this is left to the engine.
const MAX_VISITS: usize = 500;

/// One error for each argument that is stored and gets an ephemeral value.
pub fn stored_ephemeral_values<'e>(
    evaluation: &'e Evaluation<'e>,
    schema_of: impl Fn(&Resource) -> Option<Arc<Schema>>,
) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = Vec::new();
    let frames = Frames::new(evaluation);
    let mut tracer = Tracer::new(&frames, None);
    tracer.max_visits = MAX_VISITS;
    for instance in evaluation.instances.iter() {
        for (id, resource) in evaluation.module(instance).resources.with_ids() {
            let is_planned = instance.resources[id]
                .get()
                .is_some_and(|it| it.expansion.len() > 0);
            let is_stored = is_planned && resource.mode != ResourceMode::Ephemeral;
            let Some(schema) = is_stored.then(|| schema_of(resource)).flatten() else {
                continue;
            };
            let blocks = frames.block_instances(instance, Item::Resource(id));
            for expr in blocks.iter().flat_map(|block| &block.exprs) {
                let value = frames.value_at(expr.start);
                if (value.has_secret() || value.has_opaque())
                    && found.iter().all(|known| known.span() != expr.span)
                    && let Some((attribute, siblings)) = stored_attribute(&schema, expr)
                    && let Some(source) = ephemeral_source(
                        evaluation,
                        &tracer.trace(expr.start, &Demand::WHOLE, &Trail::START),
                    )
                {
                    found.push(error(resource, expr.span, (attribute, siblings), source));
                }
            }
        }
    }
    found
}

/// The attribute that an argument sets, and the schema of its block, unless any part of it is write-only.
fn stored_attribute<'s>(
    mut schema: &'s Schema,
    expr: &BlockExpr<'_>,
) -> Option<(&'s Attribute, &'s Schema)> {
    let (name, blocks) = expr
        .path
        .split_last()
        .filter(|_| expr.kind == BlockExprKind::Value)?;
    for block in blocks
        .iter()
        .filter(|step| !matches!(step, PathStep::Index(_)))
    {
        schema = &schema.block_type(&key_of(block))?.schema;
    }
    let attribute = schema.attribute(&key_of(name))?;
    (!attribute.has_write_only_part()).then_some((attribute, schema))
}

/// The name and the header of an ephemeral variable or resource that is sure to go into the traced value.
fn ephemeral_source(evaluation: &Evaluation<'_>, trace: &Trace<'_>) -> Option<(String, Span)> {
    let source_of = |cause: &Cause| {
        if let CauseKind::Attribute(Some((instance, id, _))) = cause.kind {
            let resource = &evaluation.module(&evaluation.instances[instance]).resources[id];
            let is_ephemeral = resource.mode == ResourceMode::Ephemeral;
            return is_ephemeral.then(|| (resource.address.to_string(), resource.header));
        }
        cause.trail.route().find_map(|hop| {
            let HopKind::Variable(id, _) = hop.kind else {
                return None;
            };
            let variable = &evaluation
                .module(&evaluation.instances[hop.instance])
                .variables[id];
            variable
                .is_ephemeral
                .then(|| (format!("var.{}", variable.name), variable.header))
        })
    };
    let is_unsure = |cause: &Cause| {
        let selects = cause.trail.influence != Influence::Value;
        selects
            && (!cause.value.is_wholly_known()
                || cause.value.has_secret()
                || source_of(cause).is_some())
    };
    // These may drop the mark, or pass over an argument that is not known here.
    let may_drop_mark = trace.visits.iter().any(|visit| {
        matches!(&visit.term.expr.kind, ExprKind::Call(call)
            if matches!(flow_of(call), Flow::Measured | Flow::FirstOf(_) | Flow::Lookup | Flow::Merged | Flow::Keys)
                || matches!(call.builtin, None | Some(Builtin::EphemeralAsNull | Builtin::IsSensitive)))
    });
    if trace.is_cut_short || may_drop_mark || trace.causes.iter().any(is_unsure) {
        return None;
    }
    trace.causes.iter().find_map(source_of)
}

fn error(
    resource: &Resource,
    argument: Span,
    (attribute, siblings): (&Attribute, &Schema),
    (source, header): (String, Span),
) -> Diagnostic {
    let name = &attribute.name;
    let summary = plain!(
        "`{source}` is ephemeral, but `{name}` of `{}` is stored in the state",
        resource.address
    );
    let twin = siblings
        .attribute(&format!("{name}_wo"))
        .filter(|twin| twin.is_write_only);
    let help = match twin {
        Some(twin) => plain!("use the write-only `{}` in its place", twin.name),
        None => "only a write-only argument takes an ephemeral value".into(),
    };
    Diagnostic::error(Code::PROVIDER_REFUSED, summary)
        .at(argument, "this is stored")
        .with(header, "declared ephemeral here")
        .help(help)
}
