//! Names the value at fault, so that a headline can be read without the source lines under it.
//!
//! | The value | Its name |
//! | --- | --- |
//! | A part of an input | `var.pools["a"].size` |
//! | Computed from one | `var.n + 1`, which comes from `var.n`, |
//! | Computed by a long expression | a value computed from `offset` of `module.net` |

use super::Blame;
use super::failure_trace::FailureTrace;
use super::input::InputPart;
use super::place::Place;
use crate::analysis::trace::{Cause, CauseKind, HopKind, Term};
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Diagnostic, Message, plain, quote, say};
use crate::lang::expr::Failure;
use crate::lang::functions::Fault;
use crate::lang::syntax::ExprKind;
use crate::lang::value::{Role, Value};
use crate::plan::instances::Site;

impl<'e> Blame<'e> {
    pub(super) fn culprit_name(
        &self,
        trace: &FailureTrace<'e>,
        site: &Site<'_>,
        place: &Place<'_>,
        input: Option<&InputPart<'_>>,
    ) -> Message {
        let failure = &trace.failure;
        let origin = failure.culprit.origin;
        let sources = self.evaluation.setup.sources;
        let is_literal = failure.subject == origin.span
            && origin.role == Role::Written
            && !matches!(place, Place::Cause(_));
        let part = |whole: Message| {
            if failure.is_part {
                say!("a part of {}", whole)
            } else {
                whole
            }
        };
        let source = quote::expression(failure.subject, sources)
            .filter(|_| !is_literal)
            .map(part);

        let is_moved = place
            .cause(trace)
            .is_some_and(|cause| cause.span() != origin.span)
            && !matches!(place, Place::Origin | Place::OtherOperand(_));
        let is_computed = is_moved || origin.role == Role::Derived;
        let comes_from = match (input, place) {
            (Some(input), _) if input.is_key && !is_computed => {
                return say!("the key of {}", input.title());
            }
            (Some(input), _) if !is_computed => return input.title(),
            (Some(input), _) if !failure.is_part && input.is_named_at(failure.subject, sources) => {
                return input.title();
            }
            (Some(input), _) => Some(input.title()),
            (None, Place::Cause(cause)) => Some(self.cause_name(cause)),
            (None, _) => None,
        };
        let is_passed_as_it_is = |cause: &&Cause| {
            cause.trail.is_direct
                && cause.kind == CauseKind::Written
                && self.editability(cause).is_supplied()
        };
        match (comes_from, source) {
            (Some(input), Some(source)) => say!("{}, which comes from {},", source, input),
            (Some(input), None) if failure.subject == Span::NONE => input,
            (Some(input), None) => say!("a value computed from {}", input),
            (None, source) => self
                .argument_name(failure, site)
                .or_else(|| {
                    place
                        .cause(trace)
                        .filter(is_passed_as_it_is)
                        .map(|cause| self.cause_name(cause))
                })
                .or(source)
                .or_else(|| place.cause(trace).map(|cause| self.computed_from(cause)))
                .or_else(|| trace.operand.and_then(describe).map(part))
                .unwrap_or_else(|| "this value".into()),
        }
    }

    fn computed_from(&self, cause: &Cause) -> Message {
        match cause.trail.is_direct {
            true => self.cause_name(cause),
            false => say!("a value computed from {}", self.cause_name(cause)),
        }
    }

    /// Such as "`var.pools["a"]`", or "`pools["a"]` of `module.net`" for a literal in that call.
    pub(super) fn cause_name(&self, cause: &Cause) -> Message {
        let of_call = || {
            let mut hops = cause.trail.route();
            let hop =
                hops.find(|hop| !matches!(hop.kind, HopKind::Entry | HopKind::Brackets(_)))?;
            let variable = self
                .variable_at(hop)
                .filter(|_| matches!(hop.kind, HopKind::Argument(_)))?;
            let steps = cause.trail.named.as_ref()?.steps();
            let module = self.evaluation.address_of(hop.instance)?;
            Some(say!(
                "`{}{}` of `{}`",
                plain!("{}", variable.name),
                steps,
                module
            ))
        };
        of_call().unwrap_or_else(|| say!("`{}`", &cause.name))
    }

    /// The name of a part of a module's argument that does not fit the variable.
    fn argument_name(&self, failure: &Failure, site: &Site<'_>) -> Option<Message> {
        let (instance, variable) = site.boundary?;
        let Fault::Mismatch(mismatch) = &failure.fault else {
            return None;
        };
        let instance = &self.evaluation.instances[instance];
        let variable = &self.evaluation.module(instance).variables[variable];
        let prefix = if instance.parent.is_some() {
            ""
        } else {
            "var."
        };
        // The whole value is gone, so the leaf's mark stands in for that of each key above it.
        let whole = failure.culprit.replaced(Value::OPAQUE);
        let steps = quote::steps(&whole, Some(&variable.constraint), &mismatch.path);
        Some(say!("`{}{}`", plain!("{prefix}{}", variable.name), steps))
    }

    /// To the evaluator a module is an object. If the key that it lacks is an output, this says so.
    pub(super) fn name_missing_output(
        &self,
        mut diagnostic: Diagnostic,
        trace: &FailureTrace<'e>,
    ) -> Diagnostic {
        let mut causes = trace.culprit.causes.iter().chain(&trace.other_operands);
        let child = causes.find_map(|cause| match cause.kind {
            CauseKind::NoOutput(child) if cause.trail.is_direct => {
                Some(&self.evaluation.instances[child])
            }
            _ => None,
        });
        let call = child.and_then(|child| self.evaluation.setup.tree.call_of(child.node));
        let (Some(child), Some(call), Fault::MissingKey { key, .. }) =
            (child, call, &trace.failure.fault)
        else {
            return diagnostic;
        };
        let name = key.as_str().unwrap_or_default();
        let shown = quote::about(
            key,
            format!("`{}`", words::shorten(name, 80)),
            "of that name",
        );
        diagnostic.summary = say!(
            "{} has no output {}",
            plain!("`module.{}`", call.name),
            shown
        );
        let choices = words::choices(
            name,
            "output",
            self.evaluation.module(child).outputs.names(),
        );
        diagnostic.helps = vec![quote::about(
            key,
            choices.unwrap_or_else(|| "it has no outputs".to_owned()),
            "",
        )];
        diagnostic
    }
}

/// A name for an expression that is too long to quote.
fn describe(term: Term<'_>) -> Option<Message> {
    Some(match &term.expr.ungrouped().kind {
        ExprKind::Call(call) => plain!("the result of `{}()`", call.name.text),
        ExprKind::For(_) => "the result of the `for` expression".into(),
        ExprKind::Conditional(_) => "the result of the conditional".into(),
        _ => return None,
    })
}
