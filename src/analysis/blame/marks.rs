//! Failures that a mark causes: a sensitive `for_each`, and a root output that would show something sensitive.
//!
//! ```hcl
//! variable "users" { sensitive = true }        # the mark
//! resource "user" "u" { for_each = var.users }  # fails, whatever the users are
//! ```

use super::Blame;
use super::failure_trace::FailureTrace;
use crate::analysis::trace::{Demand, HopKind, Start, Term, Trail, step_at};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::diagnostic::{Code, Diagnostic, Label, plain};
use crate::lang::expr::Actor;
use crate::lang::value::{Mark, Value};
use crate::plan::config::{Output, Variable};

/// How often the search for a mark goes on at an operand that the trace passed over.
const MAX_DETOURS: usize = 20;

/// Where something is made sensitive.
pub struct Marking<'e> {
    pub span: Span,
    /// A route that passes the mark.
    pub trail: Trail,
    /// `None` for an output or a call of `sensitive()`.
    variable: Option<&'e Variable>,
}

impl<'e> Blame<'e> {
    /// Where the collection of a `for_each` is made sensitive, if that is why it is refused.
    pub(super) fn mark_at_fault(&self, trace: &FailureTrace<'e>) -> Option<Marking<'e>> {
        let failure = &trace.failure;
        let is_marked = failure.culprit.mark == Mark::Sensitive && failure.culprit.is_collection();
        let operand = trace
            .operand
            .filter(|_| is_marked && failure.actor == Actor::Word("for_each"))?;
        self.mark_behind(operand, MAX_DETOURS)
    }

    /// The message for a root output that would show something sensitive.
    pub fn exposure(&self, output: Id<Output>) -> Diagnostic {
        let output = &self.evaluation.setup.tree.root().outputs[output];
        let term = self.frames().term(self.evaluation.root(), &output.value);
        let mark = self.mark_behind(term, MAX_DETOURS);
        let what = match mark.as_ref().and_then(|mark| mark.variable) {
            Some(variable) => format!("the sensitive `var.{}`", variable.name),
            None => "a sensitive value".to_owned(),
        };
        Diagnostic::error(
            Code::SENSITIVE_OUTPUT,
            plain!("the output `{}` would show {what}", output.name),
        )
        .at(output.header, "not marked sensitive")
        .with_labels(mark.map(|mark| Label::new(mark.span, "declared sensitive here")))
        .with(output.value.span, "it is part of this value")
        .help("add `sensitive = true` to the output, or leave the secret out of it")
    }

    /// The mark that makes an expression's value sensitive.
    fn mark_behind(&self, term: Term<'e>, detours: usize) -> Option<Marking<'e>> {
        let frames = self.frames();
        let trace = self.trace_from(Start::Term(term), &sensitive_part(&frames.value(term)));
        let trails = trace
            .causes
            .iter()
            .map(|it| &it.trail)
            .chain(trace.visits.iter().map(|it| &it.trail));
        let marks = trails.filter_map(|trail| self.last_mark(trail));
        if let Some(mark) = marks.min_by_key(|mark| mark.trail.influence) {
            return Some(mark);
        }
        // A result also takes the mark of an operand that does not decide it, as in `coalesce("a", var.secret)`.
        let mut operands = trace
            .visits
            .iter()
            .rev()
            .flat_map(|visit| frames.children(visit.term));
        let marked = operands.find(|it| frames.value(*it).deep_mark() == Mark::Sensitive)?;
        self.mark_behind(marked, detours.checked_sub(1)?)
    }

    /// The last mark on a route, unless `nonsensitive()` removes it afterwards.
    fn last_mark(&self, trail: &Trail) -> Option<Marking<'e>> {
        trail.route().fold(None, |before, hop| {
            let module = self
                .evaluation
                .module(&self.evaluation.instances[hop.instance]);
            let span = match hop.kind {
                HopKind::Nonsensitive => return None,
                HopKind::Sensitive => hop.span,
                HopKind::Variable(id, _) if module.variables[id].mark == Mark::Sensitive => {
                    module.variables[id].marked_at
                }
                HopKind::Output(id, _) if module.outputs[id].mark == Mark::Sensitive => {
                    module.outputs[id].header
                }
                _ => return before,
            };
            Some(Marking {
                span,
                trail: trail.clone(),
                variable: self.variable_at(hop),
            })
        })
    }
}

/// The first part of a value that has the mark itself.
fn sensitive_part(value: &Value) -> Demand {
    let mut children = value.children().enumerate();
    match children.find(|(_, child)| child.deep_mark() == Mark::Sensitive) {
        Some((position, child)) if value.mark != Mark::Sensitive => {
            sensitive_part(child).under(&[step_at(value, position)])
        }
        _ => Demand::WHOLE,
    }
}
