//! The tracer in reverse: the arguments and outputs that one input reaches.
//!
//! ```hcl
//! locals { names = { for key, net in var.nets : key => "net-${net.cidr}" } }
//! resource "subnet" "s" {
//!   for_each = var.nets               # uses every part of `var.nets`
//!   name     = local.names[each.key]  # uses `var.nets["a"].cidr`
//!   public   = each.value.public      # does not
//! }
//! ```

use super::{
    BlockExprKind, Cause, CauseKind, Demand, Extent, Frames, HopKind, Start, Tracer, Trail, key_of,
};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::value::PathStep;
use crate::plan::config::{Item, Variable};
use crate::plan::instances::{Evaluation, Instance};
use std::collections::BTreeSet;

pub enum Input<'p> {
    /// A root variable, or the part of it at a path.
    Variable(Id<Variable>, &'p [PathStep]),
    /// The values that start on this line of a data file.
    Line(Span),
}

impl Input<'_> {
    fn is_read_by(&self, cause: &Cause) -> bool {
        match *self {
            Input::Variable(variable, path) => cause.trail.route().any(|hop| {
                matches!(&hop.kind, HopKind::Variable(id, demand)
                    if hop.instance == Instance::ROOT && *id == variable && overlaps(demand, path))
            }),
            Input::Line(line) => {
                let starts_here = |span: Span| line.contains(span.before());
                cause.kind != CauseKind::Absent
                    && cause.value.any_origin(&|origin| starts_here(origin.span))
            }
        }
    }
}

/// Whether the demanded part lies in the part at `path`, or is a whole value around it.
fn overlaps(demand: &Demand, path: &[PathStep]) -> bool {
    let mut pairs = demand.path.iter().zip(path);
    pairs.all(|(read, asked)| key_of(read) == key_of(asked))
        && (demand.path.len() >= path.len() || demand.extent == Extent::Whole)
}

/// The expressions of blocks whose value the input affects in some instance. Locals only pass a value on, and
/// conditions only test it, so neither is listed.
pub fn uses_of(evaluation: &Evaluation<'_>, input: &Input<'_>) -> Vec<Span> {
    let frames = Frames::new(evaluation);
    let mut tracer = Tracer::new(&frames, None);
    let mut uses = BTreeSet::new();
    for instance in evaluation.instances.iter() {
        let items = evaluation.module(instance).items();
        for item in items.filter(|item| !matches!(item, Item::Variable(_) | Item::Local(_))) {
            let repetition = frames.repetition_of(instance, item);
            let blocks = repetition
                .into_iter()
                .chain(frames.block_instances(instance, item));
            for expr in blocks.flat_map(|block| block.exprs) {
                let Start::Term(term) = expr.start else {
                    continue;
                };
                if expr.kind == BlockExprKind::Condition || uses.contains(&term.expr.span) {
                    continue;
                }
                let trace = tracer.trace(expr.start, &Demand::WHOLE, &Trail::START);
                if trace.causes.iter().any(|cause| input.is_read_by(cause)) {
                    uses.insert(term.expr.span);
                }
            }
        }
    }
    uses.into_iter().collect()
}
