//! Finds the frame in which an operation failed, and traces the value that it refused.
//!
//! A failure records its spans and its value, but not which instance or iteration it was in, as that would slow
//! down every evaluation. So the operation is evaluated again in each frame, until one has the same value.

use super::Blame;
use super::siblings::Misspelt;
use crate::analysis::trace::{
    Cause, CauseKind, Demand, Extent, Hop, HopKind, Influence, Start, Term, Trace, Tracer, Trail,
    step_at, step_for,
};
use crate::base::source::Span;
use crate::lang::expr::{Actor, Failure};
use crate::lang::functions::Fault;
use crate::lang::syntax::{Expr, ExprKind, StepKind};
use crate::lang::value::{Kind, Origin, PathStep, Problem, Value};
use crate::plan::instances::Site;

/// A trace for a message stops after this many expressions. The nearest causes come first.
const MAX_VISITS: usize = 3000;
/// In no more instances than this is a false condition traced, to find the one with the culprit.
const MAX_RULE_TRACES: usize = 50;

pub struct FailureTrace<'e> {
    /// For a missing key, its culprit is the key or the collection, whichever is more readily edited.
    pub failure: Failure,
    /// The expression that holds the culprit, unless that is a root variable's own value.
    pub operand: Option<Term<'e>>,
    pub culprit: Trace<'e>,
    /// The causes of the operands that the culprit conflicts with, such as the size that an index exceeds.
    pub other_operands: Vec<Cause>,
    /// For a missing key, which side the entries beside the collection call misspelt.
    pub vote: Option<Misspelt>,
}

/// Where the culprit of a failure is.
struct Operand<'e> {
    operation: Term<'e>,
    start: Start<'e>,
    demand: Demand,
}

impl<'e> FailureTrace<'e> {
    fn of(failure: &Failure, culprit: Trace<'e>) -> Self {
        FailureTrace {
            failure: failure.clone(),
            operand: None,
            culprit,
            other_operands: Vec::new(),
            vote: None,
        }
    }

    /// The cause that is written at the culprit's origin, or that holds what is written there.
    pub fn origin_cause(&self) -> Option<&Cause> {
        cause_at(&self.culprit, self.failure.culprit.origin)
    }

    /// The way from the culprit's origin to the operation.
    pub fn origin_trail(&self) -> Option<&Trail> {
        let origin = self.failure.culprit.origin.span;
        let mut visits = self.culprit.visits.iter();
        let written = visits.find(|visit| visit.term.expr.span == origin);
        written
            .map(|visit| &visit.trail)
            .or_else(|| Some(&self.origin_cause()?.trail))
    }
}

fn cause_at<'t>(trace: &'t Trace<'_>, origin: Origin) -> Option<&'t Cause> {
    let causes = || trace.causes.iter().filter(|cause| !cause.kind.is_opaque());
    let is_exact = |cause: &&Cause| cause.span() == origin.span;
    let holds = |cause: &&Cause| cause.span().contains(origin.span);
    // Terragrunt and templates put values together from several places.
    let has_part = |cause: &&Cause| cause.value.any_origin(&|part| part.span == origin.span);
    let by_influence = |cause: &&Cause| cause.trail.influence;
    (causes().filter(is_exact).min_by_key(by_influence))
        .or_else(|| causes().filter(holds).min_by_key(by_influence))
        .or_else(|| causes().find(has_part))
        .filter(|_| origin.span != Span::NONE)
}

impl<'e> Blame<'e> {
    pub(super) fn trace_from(&self, start: Start<'e>, demand: &Demand) -> Trace<'e> {
        let mut tracer = Tracer::new(self.frames(), None);
        tracer.follows_count = true;
        tracer.max_visits = MAX_VISITS;
        tracer.trace(start, demand, &Trail::START)
    }

    pub(super) fn trace(&self, failure: &Failure, site: &Site<'e>) -> FailureTrace<'e> {
        // The inside of a template file is not traced, so all that the call is given counts.
        if let Some(&call) = failure.calls.last() {
            let fails = |term| self.frames().try_value(term).is_none().then_some(term);
            let trace = self
                .find_term(site, call, fails)
                .map(|term| self.trace_from(Start::Term(term), &Demand::WHOLE));
            return FailureTrace::of(failure, trace.unwrap_or_default());
        }
        if let Fault::MissingKey {
            collection,
            key,
            collection_span,
        } = &failure.fault
            && let Some(operand) = self.find_operand(failure, site, *collection_span, collection)
        {
            return self.trace_missing_key(failure, operand, key);
        }
        let Some(mut operand) = self.find_operand(failure, site, failure.subject, &failure.culprit)
        else {
            return FailureTrace::of(failure, Trace::default());
        };
        if let Fault::Mismatch(mismatch) = &failure.fault
            && let Problem::Lacks(names) = &mismatch.problem
        {
            operand
                .demand
                .path
                .extend(names.first().cloned().map(PathStep::Attribute));
        }
        FailureTrace {
            operand: Some(term_of(&operand)),
            other_operands: self.conflicting_arguments(failure, &operand),
            ..FailureTrace::of(failure, self.trace_from(operand.start, &operand.demand))
        }
    }

    /// Traces the smallest false part of a condition that the culprit goes into.
    pub(super) fn trace_rule(&self, failure: &Failure, site: &Site<'e>) -> FailureTrace<'e> {
        let (frames, origin) = (self.frames(), failure.culprit.origin);
        let trace = |part| self.trace_from(Start::Term(part), &Demand::WHOLE);
        let with_same_origin = |test| {
            let mut parts = frames.false_parts(test).into_iter();
            parts
                .find(|part| frames.value(*part).origin.span == origin.span)
                .map(trace)
        };
        let mut traces_left = 0..MAX_RULE_TRACES;
        let reaching_origin = |test| {
            let mut traces = frames
                .false_parts(test)
                .into_iter()
                .zip(&mut traces_left)
                .map(|it| trace(it.0));
            traces.find(|trace| cause_at(trace, origin).is_some())
        };
        let found = self
            .find_term(site, failure.at, with_same_origin)
            .or_else(|| self.find_term(site, failure.at, reaching_origin));
        FailureTrace::of(failure, found.unwrap_or_default())
    }

    /// Traces both the key and the collection, and blames the side that is more readily edited.
    fn trace_missing_key(
        &self,
        failure: &Failure,
        operand: Operand<'e>,
        key: &Value,
    ) -> FailureTrace<'e> {
        let Fault::MissingKey {
            collection,
            collection_span,
            ..
        } = &failure.fault
        else {
            unreachable!("the caller has matched it")
        };
        let mut demand = operand.demand.clone();
        demand.path.extend(step_for(key));
        let of_collection = self.trace_from(operand.start, &demand);
        let mut operands = self.frames().children(operand.operation).into_iter();
        let key_term = operands.rfind(|term| is_same(&self.frames().value(*term), key));
        let of_key = key_term.map(|term| self.trace_from(Start::Term(term), &Demand::WHOLE));
        let of_key = of_key.unwrap_or_default();

        let editability = |trace: &Trace<'_>, value: &Value| {
            // What leaves a collection empty, or drops the key from it, is often a switch.
            let has_no_value = value.is_collection() && !trace.causes.iter().any(is_written_value);
            let counts = |cause: &&Cause| match cause.trail.influence {
                Influence::Condition => is_written(cause) && (has_no_value || is_empty(value)),
                _ => is_written_value(cause),
            };
            let causes = trace.causes.iter().filter(counts);
            let best = causes.map(|cause| self.editability(cause)).max();
            best.max(Some(self.editability_at(value.origin)))
        };
        let vote = self.vote_of_siblings(key, collection, &of_collection);
        let blames_key =
            match editability(&of_key, key).cmp(&editability(&of_collection, collection)) {
                _ if self.is_cut_from_workspace(key, &of_key) => false,
                _ if is_past_either_count(key, &of_collection) => true,
                std::cmp::Ordering::Equal => {
                    !failure.culprit.is_collection() && vote != Some(Misspelt::Entry)
                }
                order => order.is_gt(),
            };
        let mut failure = failure.clone();
        let (operand, blamed, other) = if blames_key {
            failure.subject = key_term.map_or(failure.subject, |term| term.expr.span);
            failure.culprit = key.clone();
            (key_term, of_key, of_collection)
        } else {
            failure.subject = *collection_span;
            failure.culprit = collection.clone();
            (Some(term_of(&operand)), of_collection, of_key)
        };
        FailureTrace {
            failure,
            operand,
            culprit: blamed,
            other_operands: other.causes,
            vote,
        }
    }

    /// Whether all of a key's text comes from the workspace's name. In `trimprefix(terraform.workspace, var.prefix)`,
    /// `var.prefix` is an input, but it is no part of the key, so editing it would not help.
    fn is_cut_from_workspace(&self, key: &Value, trace: &Trace<'e>) -> bool {
        let reads = &self.evaluation.events.workspace_reads;
        let reads_workspace = trace.visits.iter().any(|visit| {
            let first_step = visit.term.steps().first();
            visit.trail.influence == Influence::Value
                && first_step.is_some_and(|step| reads.contains(&step.span))
        });
        let texts = self.evaluation.setup.workspace.zip(key.as_str());
        reads_workspace && texts.is_some_and(|(workspace, key)| workspace.contains(key))
    }

    /// The causes of a function's other arguments, if it refuses the culprit only together with them.
    fn conflicting_arguments(&self, failure: &Failure, operand: &Operand<'e>) -> Vec<Cause> {
        let (Actor::Function(_), Fault::Needs { detail, .. }) = (failure.actor, &failure.fault)
        else {
            return Vec::new();
        };
        let mut arguments = self.frames().children(operand.operation);
        let all_are_empty = arguments
            .iter()
            .all(|term| is_empty(&self.frames().value(*term)));
        arguments.retain(|term| {
            term.key() != term_of(operand).key() && (detail.is_some() || all_are_empty)
        });
        // Where the message quotes one of them, as it does the bits of a subnet, the others have no part in it.
        let is_quoted = |term: &Term<'e>| {
            detail
                .as_ref()
                .is_some_and(|it| is_same(&self.frames().value(*term), it))
        };
        if arguments.iter().any(is_quoted) {
            arguments.retain(is_quoted);
        }
        let causes = |term| {
            let demand = demand_for(&self.frames().value(term), Vec::new());
            self.trace_from(Start::Term(term), &demand).causes
        };
        arguments.into_iter().flat_map(causes).collect()
    }

    /// Finds the expression at `span` in a frame where its value is, or holds, the wanted one.
    fn find_operand(
        &self,
        failure: &Failure,
        site: &Site<'e>,
        span: Span,
        wanted: &Value,
    ) -> Option<Operand<'e>> {
        let frames = self.frames();
        // A type, a `for_each` or a provider refuses an expression's value from outside, so no operation fails.
        let is_operation = failure.at != span && failure.at.contains(span);
        let search = |is_strict: bool| {
            let in_frame = |operation: Term<'e>| {
                if is_strict && is_operation && frames.try_value(operation).is_some() {
                    return None;
                }
                let start = self.operand_at(operation, span);
                let value = frames.value_at(start);
                let demand = match &failure.fault {
                    Fault::Mismatch(mismatch) if has_at(&value, &mismatch.path, wanted) => {
                        demand_for(wanted, mismatch.path.clone())
                    }
                    _ => search_value(&value, wanted, is_strict)?,
                };
                Some(Operand {
                    operation,
                    start,
                    demand,
                })
            };
            self.find_term(site, if is_operation { failure.at } else { span }, in_frame)
        };
        // The culprit may have been converted since, which changes its content and keeps its origin.
        search(true).or_else(|| search(false))
    }

    /// The part of an operation that is written at a span.
    fn operand_at(&self, operation: Term<'e>, span: Span) -> Start<'e> {
        if operation.expr.span == span {
            return Start::Term(operation);
        }
        let mut children = self.frames().children(operation).into_iter();
        if let Some(child) = children.find(|child| child.expr.span.contains(span)) {
            return self.operand_at(child, span);
        }
        // What fails inside a splat is an element of the value before it.
        let steps = operation.steps().iter();
        let before = steps.take_while(|step| {
            step.span.end <= span.end && !matches!(step.kind, StepKind::Splat(_))
        });
        Start::Prefix(operation, before.count())
    }

    /// Calls `test` on the smallest expression around a span, in each of its frames, until it gives something.
    fn find_term<T>(
        &self,
        site: &Site<'e>,
        span: Span,
        mut test: impl FnMut(Term<'e>) -> Option<T>,
    ) -> Option<T> {
        let expr = site
            .expressions()
            .into_iter()
            .find(|expr| expr.span.contains(span))?;
        let frames = self.frames();
        let argument = site.boundary.and_then(|(child, variable)| {
            let child = &self.evaluation.instances[child];
            frames.argument_for(child, &self.evaluation.module(child).variables[variable])
        });
        let terms = match argument {
            Some(argument) => vec![argument],
            None => frames.terms_of(&self.evaluation.instances[site.instance], expr),
        };
        terms
            .into_iter()
            .find_map(|term| frames.find_around(term, span, &mut test))
    }
}

/// Whether an index is too large for both arms of a `count = var.on ? 1 : 0`, so that no switch could help.
fn is_past_either_count(index: &Value, of_collection: &Trace<'_>) -> bool {
    let Some(index) = index.as_number() else {
        return false;
    };
    let is_too_small = |arm: &Expr| matches!(&arm.kind, ExprKind::Literal(Kind::Number(count)) if count.compare(index).is_le());
    of_collection.visits.iter().any(|visit| {
        let expr = visit.term.expr;
        let is_the_count =
            |hop: &Hop| matches!(hop.kind, HopKind::Instances(_)) && hop.span == expr.span;
        matches!(&expr.kind, ExprKind::Conditional(parts) if parts[1..].iter().all(is_too_small))
            && visit.trail.route().any(is_the_count)
    })
}

fn term_of<'e>(operand: &Operand<'e>) -> Term<'e> {
    match operand.start {
        Start::Term(term) => term,
        _ => operand.operation,
    }
}

/// Whether it is a place that the user could edit, and the value is made from it.
pub fn is_written_value(cause: &Cause) -> bool {
    is_written(cause) && cause.trail.influence == Influence::Value
}

pub fn is_written(cause: &Cause) -> bool {
    use CauseKind::*;
    matches!(cause.kind, Written | Key | Default | Absent)
}

/// Null, `""`, `[]` or `{}`.
pub fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || (value.is_collection() && value.child_count() == 0)
}

/// A collection is refused for its shape, and not for the values inside it.
fn demand_for(value: &Value, path: Vec<PathStep>) -> Demand {
    let extent = if value.is_collection() {
        Extent::Shape
    } else {
        Extent::Whole
    };
    Demand { path, extent }
}

fn is_same(found: &Value, wanted: &Value) -> bool {
    let is_comparable = std::mem::discriminant(&found.kind) == std::mem::discriminant(&wanted.kind);
    let has_same_content = match found.is_collection() || wanted.is_collection() {
        true => is_comparable && found.child_count() == wanted.child_count(),
        false => !is_comparable || !found.is_known() || found.same_content(wanted),
    };
    found.origin == wanted.origin && has_same_content
}

fn has_at(value: &Value, path: &[PathStep], wanted: &Value) -> bool {
    value
        .descendant(path)
        .is_some_and(|found| is_same(found, wanted))
}

/// The demand for the part of a value, or the key in it, that is the wanted one.
fn search_value(value: &Value, wanted: &Value, is_strict: bool) -> Option<Demand> {
    if is_same(value, wanted) || (!is_strict && value.origin.span == wanted.origin.span) {
        return Some(demand_for(value, Vec::new()));
    }
    let in_child = |(position, child): (usize, &Value)| {
        let key = value.entries().get(position);
        let inner = search_value(child, wanted, is_strict).or_else(|| {
            key.filter(|key| key.origin == wanted.origin)
                .map(|_| Demand::of(Extent::Key))
        });
        Some(inner?.under(&[step_at(value, position)]))
    };
    value.children().enumerate().find_map(in_child)
}
