//! Failures that a mark causes: a sensitive `for_each`, and a root output that would show something sensitive.
//!
//! ```hcl
//! variable "users" { sensitive = true }        # the mark
//! resource "user" "u" { for_each = var.users }  # fails, whatever the users are
//! ```

use super::Blame;
use super::failure_trace::FailureTrace;
use crate::analysis::trace::{Demand, Hop, HopKind, Start, Trace, Trail, step_at};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::diagnostic::{Code, Diagnostic, Label, plain};
use crate::lang::expr::Actor;
use crate::lang::value::{Mark, Value};
use crate::plan::config::Output;

impl<'e> Blame<'e> {
    /// Where the collection of a `for_each` is made sensitive, if that is why it is refused.
    pub(super) fn mark_at_fault(&self, trace: &FailureTrace<'e>) -> Option<Span> {
        let failure = &trace.failure;
        let is_marked = failure.culprit.mark == Mark::Sensitive && failure.culprit.is_collection();
        let operand = trace
            .operand
            .filter(|_| is_marked && failure.actor == Actor::Word("for_each"))?;
        // Most functions take on the marks of elements too, so the shape alone may not lead to the mark.
        let in_elements = || {
            self.mark_in(&self.trace_from(Start::Term(operand), &Demand::WHOLE))
                .map(|it| it.1)
        };
        self.mark_in(&trace.culprit)
            .map(|it| it.1)
            .or_else(in_elements)
    }

    /// The message for a root output that would show something sensitive.
    pub fn exposure(&self, output: Id<Output>) -> Diagnostic {
        let output = &self.evaluation.setup.tree.root().outputs[output];
        let term = self.frames().term(self.evaluation.root(), &output.value);
        let trace = self.trace_from(
            Start::Term(term),
            &sensitive_part(&self.frames().value(term)),
        );
        let mark = self.mark_in(&trace);
        let what = match mark.and_then(|(hop, _)| self.variable_at(hop)) {
            Some(variable) => format!("the sensitive `var.{}`", variable.name),
            None => "a sensitive value".to_owned(),
        };
        Diagnostic::error(
            Code::SENSITIVE_OUTPUT,
            plain!("the output `{}` would show {what}", output.name),
        )
        .at(output.header, "not marked sensitive")
        .with_labels(mark.map(|(_, span)| Label::new(span, "declared sensitive here")))
        .with(output.value.span, "it is part of this value")
        .help("add `sensitive = true` to the output, or leave the secret out of it")
    }

    /// The hop that marks the traced value, and where the mark is written.
    fn mark_in<'t>(&self, trace: &'t Trace<'e>) -> Option<(&'t Hop, Span)> {
        let trails = trace.causes.iter().map(|it| &it.trail);
        let trails = trails.chain(trace.visits.iter().map(|it| &it.trail));
        let marks = trails.filter_map(|trail| Some((trail.influence, self.last_mark(trail)?)));
        marks
            .min_by_key(|(influence, _)| *influence)
            .map(|(_, mark)| mark)
    }

    /// The last mark on a route, unless `nonsensitive()` removes it afterwards.
    fn last_mark<'t>(&self, trail: &'t Trail) -> Option<(&'t Hop, Span)> {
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
            Some((hop, span))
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
