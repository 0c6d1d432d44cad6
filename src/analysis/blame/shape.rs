//! Finds what is at fault when a value is of the wrong kind, whatever its content.
//!
//! ```hcl
//! for_each = [for u in var.users : u.name]  # the `for` makes a list, whatever the users are
//! members  = [module.net.ids]               # the brackets put a list inside a list
//! variable "names" { type = list(string) }  # the type makes a list of any value
//! ```
//!
//! The route is walked back from the failure to the first thing that fixes the kind. If nothing does, as with a
//! variable that has no type, the value itself is at fault.

use super::Blame;
use super::failure_trace::FailureTrace;
use super::input_brackets::brackets_in_input;
use crate::analysis::trace::{CauseKind, Extent, Hop, HopKind, Trail};
use crate::base::source::Span;
use crate::lang::diagnostic::{Diagnostic, say};
use crate::lang::expr::{Actor, Failure};
use crate::lang::functions::Fault;
use crate::lang::syntax::ExprKind;
use crate::lang::value::{Type, Value, print};
use crate::plan::config::Variable;

pub struct ShapePlace<'t> {
    span: Span,
    reason: Reason,
    /// The way from where the value was built to the failure.
    pub trail: Option<&'t Trail>,
}

#[derive(Clone, Copy)]
enum Reason {
    /// The expression builds the value, or reads it from a module or a resource that does.
    Expression,
    /// A `[...]` with this many elements has a list as one of them.
    Brackets(usize),
    /// A supplied list, which the brackets at this span take for a single value.
    ListInBrackets(Span),
    /// A `for` that makes a list has a list for each element.
    NestingFor,
    /// The reference is to a block with `count` or `for_each`, and chooses no instance.
    AllInstances,
    /// A variable's type.
    Declaration,
    /// A supplied value that an argument refuses, and whose variable has the same wrong type at this span.
    ValueAndDeclaration(Span),
    /// An attribute that the other arm of a conditional does not have.
    Entry,
}

impl<'e> Blame<'e> {
    pub(super) fn shape_at_fault<'t>(&self, trace: &'t FailureTrace<'e>) -> Option<ShapePlace<'t>> {
        let failure = &trace.failure;
        if let Some(span) = self.extra_entry(failure) {
            return Some(ShapePlace {
                span,
                reason: Reason::Entry,
                trail: None,
            });
        }
        if !failure.is_about_kind() || !failure.calls.is_empty() {
            return None;
        }
        self.shape_on_route(trace).or_else(|| {
            let brackets = brackets_in_input(failure, self.evaluation.setup)?;
            let (span, reason) = match brackets.are_at_fault {
                true => (brackets.span, Reason::Brackets(brackets.length)),
                false => (
                    failure.culprit.origin.span,
                    Reason::ListInBrackets(brackets.span),
                ),
            };
            Some(ShapePlace {
                span,
                reason,
                trail: None,
            })
        })
    }

    fn shape_on_route<'t>(&self, trace: &'t FailureTrace<'e>) -> Option<ShapePlace<'t>> {
        let failure = &trace.failure;
        let mut visits = trace.culprit.visits.iter();
        let built = visits.find(|visit| visit.builds_value && visit.trail.is_direct);
        let cause = trace
            .culprit
            .causes
            .iter()
            .find(|cause| cause.trail.is_direct);
        if built.is_none() && cause.is_none() {
            return unchosen_instance(trace);
        }
        let trail = built
            .map(|visit| &visit.trail)
            .or(cause.map(|cause| &cause.trail))?;
        let attribute = cause.filter(|cause| matches!(cause.kind, CauseKind::Attribute(_)));
        let expression = built
            .map(|visit| visit.term.expr.span)
            .or(attribute.map(|it| it.span()));

        let mut hops: Vec<&Hop> = trail.route().filter(|hop| hop.is_direct).collect();
        hops.reverse();
        let fixed = self.fixed_kind(&hops, expression, &failure.culprit);
        let (span, reason) = self
            .extra_brackets(&hops, fixed.is_some(), &failure.culprit)
            .or_else(|| fixed.and_then(|_| nesting_for(trace)))
            .or(fixed)?;
        // A provider's schema is beyond doubt, so the input must be rewritten, and its type with it.
        let origin = failure.culprit.origin;
        let (span, reason) = match reason {
            Reason::Declaration if let Some(reference) = one_step_too_far(trace) => {
                return Some(ShapePlace {
                    span: reference,
                    reason: Reason::Expression,
                    trail: Some(&Trail::START),
                });
            }
            Reason::Declaration
                if failure.actor == Actor::Argument && origin.is_supplied_as_written() =>
            {
                (origin.span, Reason::ValueAndDeclaration(span))
            }
            _ => (span, reason),
        };
        let trail = Some(trail);
        (span != failure.culprit.origin.span || !matches!(reason, Reason::Expression)).then_some(
            ShapePlace {
                span,
                reason,
                trail,
            },
        )
    }

    /// `hops` lead from the failure back to the value's start, and `expression` builds it there.
    fn fixed_kind(
        &self,
        hops: &[&Hop],
        expression: Option<Span>,
        culprit: &Value,
    ) -> Option<(Span, Reason)> {
        // The references through which the walk has gone down into modules. What a module returns is sound, so
        // the caller that reads it is at fault.
        let mut reads = Vec::new();
        let mut declaration = None;
        for hop in hops {
            match &hop.kind {
                HopKind::Output(_, read) => reads.push(*read),
                HopKind::Argument(_) => drop(reads.pop()),
                HopKind::Variable(_, demand) if demand.extent != Extent::Key => {
                    let constraint = self.variable_at(hop)?.constraint.along(&demand.path);
                    if constraint.ty != Type::Any {
                        declaration = Some((constraint.span, Reason::Declaration));
                        break;
                    }
                }
                _ => {}
            }
        }
        let is_input = || self.editability_at(culprit.origin).is_supplied();
        let fixed = declaration.or(expression.map(|span| (span, Reason::Expression)));
        match reads.first() {
            Some(read) if fixed.is_some() || !is_input() => Some((*read, Reason::Expression)),
            _ => fixed,
        }
    }

    /// Brackets around a list are at fault, unless the list is a caller's mistake for a single value.
    fn extra_brackets(
        &self,
        hops: &[&Hop],
        is_fixed: bool,
        culprit: &Value,
    ) -> Option<(Span, Reason)> {
        let is_list = |value: &Value| !value.is_null() && value.ty().is_sequence();
        let brackets = hops.iter().find_map(|hop| match hop.kind {
            HopKind::Brackets(length) if is_list(culprit) => {
                Some((hop.span, Reason::Brackets(length)))
            }
            _ => None,
        })?;
        let mut defaults = hops.iter().filter_map(|hop| match &hop.kind {
            HopKind::Variable(_, demand) if demand.path.is_empty() => {
                self.variable_at(hop)?.default.as_ref()
            }
            _ => None,
        });
        let origin = self.editability_at(culprit.origin);
        let has_same_author = !origin.is_supplied() && origin.depth.0 >= self.depth_of(brackets.0);
        let is_meant_as_list = defaults.any(|(written, _)| is_list(written));
        (is_fixed || has_same_author || is_meant_as_list).then_some(brackets)
    }

    /// The key of an attribute that keeps two objects from sharing a type, if its value is written elsewhere.
    fn extra_entry(&self, failure: &Failure) -> Option<Span> {
        let Fault::Clash {
            key: Some(key),
            other,
        } = &failure.fault
        else {
            return None;
        };
        let (at, value) = (key.origin.span, failure.culprit.origin.span);
        let is_beside_key = at.file == value.file && at.end <= value.start && {
            let between = self
                .evaluation
                .setup
                .sources
                .text(at.after().to(value.before()));
            between
                .trim_matches([' ', '\t', '\r', '\n', '=', ':'])
                .is_empty()
        };
        let is_extra = other
            .key
            .as_ref()
            .is_some_and(|other| !other.same_content(key));
        (is_extra && !is_beside_key && self.depth_of(at) <= self.depth_of(value)).then_some(at)
    }

    pub(super) fn variable_at(&self, hop: &Hop) -> Option<&'e Variable> {
        let (HopKind::Variable(id, _) | HopKind::Argument(id)) = hop.kind else {
            return None;
        };
        Some(
            &self
                .evaluation
                .module(&self.evaluation.instances[hop.instance])
                .variables[id],
        )
    }
}

/// The reference, if the culprit is the list or the map of a block's instances. Its `count` cannot change that.
fn unchosen_instance<'t>(trace: &'t FailureTrace<'_>) -> Option<ShapePlace<'t>> {
    let visits = &trace.culprit.visits;
    let mut hops = visits.iter().flat_map(|visit| visit.trail.route());
    let is_repeated = hops.any(|hop| hop.is_direct && matches!(hop.kind, HopKind::Instances(_)));
    let reference = visits.iter().rfind(|visit| visit.trail.is_direct);
    (is_repeated && trace.failure.culprit.is_collection()).then_some(ShapePlace {
        span: reference.map_or(trace.failure.subject, |visit| visit.term.expr.span),
        reason: Reason::AllInstances,
        trail: reference.map(|visit| &visit.trail),
    })
}

/// The reference, if it picks a single value out of a variable where an object is needed, as `var.server.url` may
/// where `var.server` is meant. The attribute's type is then sound.
fn one_step_too_far(trace: &FailureTrace<'_>) -> Option<Span> {
    let Fault::Mismatch(mismatch) = &trace.failure.fault else {
        return None;
    };
    let operand = trace.operand?;
    let is_leaf_for_object = mismatch.path.is_empty()
        && mismatch.wanted.is_mapping()
        && trace.failure.culprit.ty().is_primitive();
    (is_leaf_for_object && operand.steps().len() > 1).then_some(operand.expr.span)
}

/// The `for` that puts the culprit, which is a list, inside another.
fn nesting_for(trace: &FailureTrace<'_>) -> Option<(Span, Reason)> {
    let mut direct = trace
        .culprit
        .visits
        .iter()
        .filter(|visit| visit.trail.is_direct && !visit.builds_value);
    let nesting = direct
        .find(|visit| matches!(&visit.term.expr.kind, ExprKind::For(it) if it.key.is_none()))?;
    let is_list = trace.failure.culprit.ty().is_sequence();
    is_list.then_some((nesting.term.expr.span, Reason::NestingFor))
}

impl ShapePlace<'_> {
    pub fn move_to(&self, diagnostic: Diagnostic, failure: &Failure) -> Diagnostic {
        let noun = print::noun(&failure.culprit);
        match self.reason {
            Reason::Expression => diagnostic.at(self.span, say!("this is {}", noun)),
            Reason::ListInBrackets(brackets) => diagnostic
                .at(self.span, "this is a list")
                .with(brackets, "these brackets put it inside another")
                .help("give a single value here, or drop the brackets if a list is meant"),
            Reason::NestingFor => diagnostic.at(self.span, "this makes a list of lists").help("`flatten()` joins them"),
            Reason::AllInstances => diagnostic
                .at(self.span, "this reads all the instances of the block")
                .help("choose one with an index or a key, as in `[0]`, or go through them with `for`"),
            Reason::Entry => diagnostic
                .at(self.span, say!("this attribute is {}", noun))
                .help("give the objects the same attributes, or choose without `? :`, as in `{ for k, v in ... : k => v if CONDITION }`"),
            Reason::Declaration => diagnostic
                .at(self.span, say!("this type makes it {}, so no value would pass", noun))
                .help("change the type, or the expression that uses the value"),
            Reason::ValueAndDeclaration(declared) => diagnostic
                .at(self.span, say!("this is {}", noun))
                .with(declared, "this type allows no other kind of value")
                .help("change both the value and its type, or else the expression that uses it"),
            Reason::Brackets(length) => { let diagnostic = diagnostic.at(self.span, "this puts a list inside a list");
                match length {
                    1 => diagnostic.help("remove the brackets"),
                    _ => diagnostic.help("the brackets nest the lists; `concat()` or `flatten()` joins them"),
                }
            }
        }
    }
}
