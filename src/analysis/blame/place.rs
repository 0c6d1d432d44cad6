//! Chooses the place to edit from the trace of a failure. The first rule that applies wins.
//!
//! 1. A mark is at fault: the place is where the value is made sensitive (`marks`).
//! 2. The kind of value is wrong, such as a list for a string: the place is what fixed the kind (`shape`).
//! 3. The value is empty: the place is an input that was given empty, or else the call that leaves inputs unset.
//! 4. Otherwise it is the cause that is most readily edited (`editability`).

use super::Blame;
use super::editability::Form;
use super::failure_trace::{FailureTrace, is_empty, is_written, is_written_value};
use super::marks::Marking;
use super::shape::ShapePlace;
use crate::analysis::trace::{Cause, CauseKind, Hop, HopKind, Influence, Trail};
use crate::base::ids::Id;
use crate::base::words;
use crate::lang::diagnostic::{Diagnostic, Label, Message, plain, say};
use crate::lang::functions::Fault;
use crate::plan::config::Variable;
use crate::plan::instances::Instance;
use std::cmp::Reverse;

pub enum Place<'t> {
    /// Where the evaluator says that the culprit was written.
    Origin,
    /// A cause of the culprit that is more readily edited than its origin.
    Cause(&'t Cause),
    /// A cause of another operand, such as the number of bits that a subnet number must fit in.
    OtherOperand(&'t Cause),
    /// The call that makes this instance, and the defaults that apply because it leaves their variables unset.
    Call(Id<Instance>, Vec<(&'t Variable, &'t Cause)>),
    Shape(ShapePlace<'t>),
    /// Where the culprit is made sensitive.
    Mark(Marking<'t>),
}

impl<'t> Place<'t> {
    /// The one written value that is at fault, if there is one.
    pub fn cause(&self, trace: &'t FailureTrace<'_>) -> Option<&'t Cause> {
        match self {
            Place::Origin | Place::OtherOperand(_) => trace.origin_cause(),
            Place::Cause(cause) => Some(cause),
            Place::Call(_, unset) if unset.len() == 1 => Some(unset[0].1),
            _ => None,
        }
    }

    /// The way from the place to the failure.
    pub fn trail(&'t self, trace: &'t FailureTrace<'_>) -> Option<&'t Trail> {
        match self {
            Place::Cause(cause) | Place::OtherOperand(cause) => Some(&cause.trail),
            Place::Call(_, unset) => Some(&unset[0].1.trail),
            Place::Shape(shape) => shape.trail.or_else(|| trace.origin_trail()),
            Place::Mark(mark) => Some(&mark.trail),
            Place::Origin => trace.origin_trail(),
        }
    }
}

/// How well a cause explains an empty result, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Emptiness {
    Literal,
    OtherDefault,
    /// It has elements, so something else has filtered them out.
    SuppliedCollection,
    SuppliedSwitch,
    /// An unset input that only makes a conditional take its other arm, as an optional override does.
    UnsetOverride,
    SuppliedValue,
    UnsetInput,
    SuppliedEmpty,
}

impl<'e> Blame<'e> {
    pub(super) fn choose_place<'t>(&'t self, trace: &'t FailureTrace<'e>) -> Place<'t> {
        if let Some(mark) = self.mark_at_fault(trace) {
            return Place::Mark(mark);
        }
        if let Some(shape) = self.shape_at_fault(trace) {
            return Place::Shape(shape);
        }
        let failure = &trace.failure;
        let cause = match () {
            _ if !failure.calls.is_empty() || failure.is_about_kind() => None,
            _ if is_empty(&failure.culprit) => self.cause_of_emptiness(trace),
            _ => (self.part_of_key(trace)).or_else(|| self.most_editable_cause(trace)),
        };
        let origin = trace.origin_cause();
        let cause = cause.filter(|cause| cause.span() != failure.culprit.origin.span);
        if let Some(other) = self.more_editable_operand(trace, cause.or(origin)) {
            return Place::OtherOperand(other);
        }
        let call = cause
            .or(origin)
            .and_then(|cause| self.call_that_leaves_unset(trace, cause));
        call.or(cause.map(Place::Cause)).unwrap_or(Place::Origin)
    }

    /// `None` unless some cause is more readily edited than the culprit's origin.
    fn most_editable_cause<'t>(&self, trace: &'t FailureTrace<'e>) -> Option<&'t Cause> {
        let culprit = &trace.failure.culprit;
        let origin = trace.origin_cause();
        let causes = || {
            trace
                .culprit
                .causes
                .iter()
                .filter(|cause| is_written(cause))
        };
        // A bool or a number in an arm is rarely wrong in itself, so the switch that chose it competes.
        let is_trivial = culprit.as_text().is_none() && !culprit.is_collection();
        let has_no_value = !causes().any(is_written_value) && culprit.is_collection();
        let competes = |cause: &&Cause| match cause.trail.influence {
            Influence::Value => true,
            Influence::Key => false,
            Influence::Condition => {
                has_no_value
                    || (is_trivial
                        && cause.trail.selects_directly
                        && cause.kind != CauseKind::Absent)
            }
        };
        let to_beat = origin.map_or(self.editability_at(culprit.origin), |cause| {
            self.editability(cause)
        });
        let rank =
            |cause: &&Cause| Reverse((self.editability(cause), Reverse(cause.trail.influence)));
        let best = causes().filter(competes).min_by_key(rank)?;
        (self.editability(best) > to_beat).then_some(best)
    }

    fn cause_of_emptiness<'t>(&self, trace: &'t FailureTrace<'e>) -> Option<&'t Cause> {
        let rank = |cause: &&Cause| {
            let editability = self.editability(cause);
            // What a call leaves unset is edited in the caller.
            let depth = editability.depth.0 - usize::from(self.unset_variable(cause).is_some());
            let is_origin = cause.span() == trace.failure.culprit.origin.span;
            Reverse((
                Reverse(depth),
                emptiness(cause, editability.form),
                is_whole_switch(cause),
                is_origin,
            ))
        };
        trace
            .culprit
            .causes
            .iter()
            .filter(|cause| is_written(cause))
            .min_by_key(rank)
    }

    /// A supplied cause of another argument, if the culprit has none that is as readily edited.
    fn more_editable_operand<'t>(
        &self,
        trace: &'t FailureTrace<'e>,
        own: Option<&Cause>,
    ) -> Option<&'t Cause> {
        let failure = &trace.failure;
        if matches!(failure.fault, Fault::MissingKey { .. }) {
            return None;
        }
        let to_beat = own.map_or(self.editability_at(failure.culprit.origin), |it| {
            self.editability(it)
        });
        let others = trace
            .other_operands
            .iter()
            .filter(|cause| is_written_value(cause));
        let best = others.min_by_key(|cause| Reverse(self.editability(cause)))?;
        let editability = self.editability(best);
        (editability.is_supplied() && editability > to_beat).then_some(best)
    }

    /// A module's default serves all its callers, so the caller for which it fails must set the variable. If the
    /// default is empty, the call's other empty defaults among the causes are named too.
    fn call_that_leaves_unset<'t>(
        &'t self,
        trace: &'t FailureTrace<'e>,
        cause: &'t Cause,
    ) -> Option<Place<'t>> {
        let (instance, variable) = self.unset_variable(cause)?;
        let mut unset = vec![(variable, cause)];
        let others = trace.culprit.causes.iter().chain(&trace.other_operands);
        for other in others.filter(|other| {
            is_empty(&cause.value) && is_empty(&other.value) && !other.trail.is_filled_in
        }) {
            if let Some((_, variable)) = self.unset_variable(other).filter(|it| it.0 == instance)
                && unset.iter().all(|(known, _)| known.name != variable.name)
            {
                unset.push((variable, other));
            }
        }
        // An object of defaults, with the empty one somewhere in it, is not what the caller forgot.
        let is_wholly_empty = |(variable, _): &(&Variable, _)| {
            variable.default.as_ref().is_some_and(|it| is_empty(&it.0))
        };
        if unset.iter().any(is_wholly_empty) {
            unset.retain(is_wholly_empty);
        }
        unset.sort_by_key(|(variable, _)| variable.header.start);
        Some(Place::Call(instance, unset))
    }

    /// The variable whose default the cause is, if a module call leaves it out.
    fn unset_variable(&self, cause: &Cause) -> Option<(Id<Instance>, &'e Variable)> {
        let hop = cause
            .trail
            .route()
            .next()
            .filter(|_| cause.kind == CauseKind::Default)?;
        let HopKind::Variable(id, _) = hop.kind else {
            return None;
        };
        let instance = &self.evaluation.instances[hop.instance];
        let variable = &self.evaluation.module(instance).variables[id];
        let call = self.evaluation.setup.tree.call_of(instance.node)?;
        call.argument(&variable.name)
            .is_none()
            .then_some((hop.instance, variable))
    }

    /// Points a diagnostic at the chosen place. Help that was meant for the culprit's origin goes.
    pub(super) fn move_to(
        &self,
        mut diagnostic: Diagnostic,
        place: &Place<'_>,
        trace: &FailureTrace<'e>,
    ) -> Diagnostic {
        let origin = diagnostic.primary.clone();
        let minor_origin = origin.clone().map(|label| Label {
            is_minor: true,
            ..label
        });
        if !matches!(place, Place::Origin | Place::Cause(_)) {
            diagnostic.helps.clear();
            diagnostic.fixes.clear();
        }
        match place {
            Place::Origin => diagnostic,
            Place::Cause(cause) => {
                let remark = match cause.kind {
                    CauseKind::Absent => "not set here",
                    _ => "it comes from this",
                };
                diagnostic.at(cause.span(), remark).with_labels(minor_origin)
            }
            Place::OtherOperand(cause) => {
                diagnostic.summary = say!("{}, given {}", &diagnostic.summary, self.cause_name(cause));
                diagnostic.at(cause.span(), "it fails with this value").with_labels(origin)
            }
            Place::Call(instance, unset) => self.move_to_call(diagnostic, *instance, unset).with_labels(minor_origin),
            Place::Shape(shape) => shape.move_to(diagnostic, &trace.failure).with_labels(minor_origin),
            Place::Mark(mark) => diagnostic
                .at(mark.span, "declared sensitive here")
                .note("the mark is the cause, so no other value would pass")
                .help("if the keys are not secret, loop over `nonsensitive()` of the keys alone, and look each value up by its key"),
        }
    }

    fn move_to_call(
        &self,
        mut diagnostic: Diagnostic,
        instance: Id<Instance>,
        unset: &[(&Variable, &Cause)],
    ) -> Diagnostic {
        let node = self.evaluation.instances[instance].node;
        let Some(call) = self.evaluation.setup.tree.call_of(node) else {
            return diagnostic;
        };
        let names = words::list(unset.iter().map(|(variable, _)| &variable.name));
        let lead = plain!("`module.{}` leaves {names} unset", call.name);
        diagnostic.summary = say!("{}: {}", lead, &diagnostic.summary);
        let (remark, help): (Message, _) = match unset {
            [_] => (
                plain!("no {names} here"),
                plain!("set {names} in this call"),
            ),
            _ => (
                "none of them is set here".into(),
                plain!("set at least one of {names} in this call"),
            ),
        };
        let default = |(variable, cause): &(&Variable, &Cause)| {
            Label::new(cause.span(), plain!("the default of `{}`", variable.name))
        };
        diagnostic
            .at(call.header, remark)
            .with_labels(unset.iter().map(default))
            .help(help)
    }
}

/// A filter compares each element with some input. That input is more likely at fault than any one element.
fn is_whole_switch(cause: &Cause) -> bool {
    let is_part =
        |hop: &Hop| matches!(&hop.kind, HopKind::Variable(_, demand) if !demand.path.is_empty());
    cause.trail.influence != Influence::Value && !cause.trail.route().any(is_part)
}

fn emptiness(cause: &Cause, form: Form) -> Emptiness {
    let is_value = cause.trail.influence == Influence::Value;
    let is_blank = is_empty(&cause.value) || cause.kind == CauseKind::Absent;
    match form {
        Form::Literal => Emptiness::Literal,
        Form::Default if !is_blank || cause.trail.is_filled_in => Emptiness::OtherDefault,
        Form::Default if is_value || !cause.trail.selects_directly => Emptiness::UnsetInput,
        Form::Default => Emptiness::UnsetOverride,
        _ if is_value && is_blank => Emptiness::SuppliedEmpty,
        _ if !is_blank && cause.value.child_count() > 0 => Emptiness::SuppliedCollection,
        _ if is_value => Emptiness::SuppliedValue,
        _ if is_blank => Emptiness::UnsetOverride,
        _ => Emptiness::SuppliedSwitch,
    }
}
