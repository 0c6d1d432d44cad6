//! Finds what stops a value that has no effect: a `count` of zero, an empty loop, or a conditional that takes the other arm.
//!
//! ```hcl
//! size = var.custom_disk ? var.disk_size : 20
//! ```
//!
//! Here `var.disk_size` is read only in an arm that is not taken, so its switch is `var.custom_disk`.

use crate::analysis::trace::{
    Cause, CauseKind, Demand, FrameId, Frames, Start, Term, Tracer, Trail,
};
use crate::base::source::Span;
use crate::lang::diagnostic::{Diagnostic, plain, quote, say};
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::Value;
use crate::plan::config::{Item, Purpose};
use crate::plan::instances::{Instance, Memo};
use foldhash::HashSet;

/// Of a block with many instances, no more than these are looked at.
const MAX_INSTANCES: usize = 200;

/// An expression that keeps others from being evaluated.
#[derive(Clone, Copy)]
struct Switch<'a> {
    term: Term<'a>,
    /// What it does, as the end of a sentence.
    effect: &'static str,
}

struct SwitchSearch<'s, 'a> {
    frames: &'s Frames<'a>,
    /// Where the value is written.
    input: Span,
    /// The best so far, with the size of the value that the stopped reference has. The smallest is nearest to the input.
    found: Option<(Switch<'a>, usize)>,
}

/// Adds the switch to the warning, if there is one.
pub fn explain(frames: &Frames<'_>, input: Span, warning: Diagnostic) -> Diagnostic {
    let mut search = SwitchSearch {
        frames,
        input,
        found: None,
    };
    let instances = &frames.evaluation.instances;
    // The value enters through a variable, so only the instances that get it, and their callers, can stop it.
    let holds_input = |value: &Value| value.any_origin(&|origin| input.contains(origin.span));
    let holders = instances
        .iter()
        .filter(|it| it.variables.iter().filter_map(Memo::get).any(holds_input));
    let on_the_way: HashSet<_> = holders
        .flat_map(|it| it.parent.into_iter().chain([it.id]))
        .collect();
    for instance in instances.iter().filter(|it| on_the_way.contains(&it.id)) {
        for item in frames.evaluation.module(instance).items() {
            search.in_item(instance, item);
        }
    }
    let Some((Switch { term, effect }, _)) = search.found else {
        return warning;
    };
    let warning = warning.with(term.expr.span, effect);
    let trace = Tracer::new(frames, None).trace(Start::Term(term), &Demand::SHAPE, &Trail::START);
    let mut causes = trace.causes.iter().filter(|it| !it.kind.is_opaque());
    let is_off = |it: &&Cause| {
        it.value.as_bool() == Some(false)
            || it.value.is_null()
            || (it.value.is_collection() && it.value.child_count() == 0)
    };
    let Some(cause) = causes.clone().find(is_off).or(causes.next()) else {
        return warning;
    };
    let state = match cause.kind {
        CauseKind::Absent => plain!("is not set"),
        _ if cause.trail.is_secret => plain!("has the value that it has"),
        CauseKind::Default => say!("is {} by default", quote::brief(&cause.value)),
        _ => say!("is {}", quote::brief(&cause.value)),
    };
    warning.note(say!(
        "the value is not used while `{}` {}",
        &cause.name,
        state
    ))
}

impl<'a> SwitchSearch<'_, 'a> {
    fn in_item(&mut self, instance: &'a Instance, item: Item<'a>) {
        let frames = self.frames;
        let top = frames.of_instance(instance);
        let instances = frames.instances_of(instance, item);
        let own: Vec<FrameId> = instances
            .as_ref()
            .map_or(vec![top], |it| it.frames().take(MAX_INSTANCES).collect());
        frames
            .evaluation
            .module(instance)
            .for_each_slot_of(item, &mut |slot| {
                if matches!(slot.purpose, Purpose::Condition) {
                    return;
                }
                if let Some(expr) = slot.repetition.expr().filter(|_| own.is_empty()) {
                    let switch = Switch {
                        term: Term { expr, frame: top },
                        effect: "gives no instance",
                    };
                    return self.in_expression(slot.expr, top, Some(switch));
                }
                let is_outside = matches!(slot.purpose, Purpose::Repetition);
                for &frame in if is_outside {
                    std::slice::from_ref(&top)
                } else {
                    &own[..]
                } {
                    let mut collections = slot.dynamics.iter().map(|it| Term {
                        expr: it.collection,
                        frame,
                    });
                    let empty = collections.find(|it| self.is_empty(*it));
                    self.in_expression(
                        slot.expr,
                        frame,
                        empty.map(|term| Switch {
                            term,
                            effect: "gives no block",
                        }),
                    );
                }
            });
    }

    fn is_empty(&self, term: Term<'a>) -> bool {
        let value = self.frames.value(term);
        value.is_collection() && value.child_count() == 0
    }

    /// `switch` is what keeps this expression from being evaluated, if anything does.
    fn in_expression(&mut self, expr: &'a Expr, frame: FrameId, switch: Option<Switch<'a>>) {
        let term = |expr| Term { expr, frame };
        match (&expr.kind, switch) {
            (ExprKind::Reference(..), Some(switch)) => self.consider(term(expr), switch),
            (ExprKind::Conditional(parts), None)
                if let Some(truth) = self.frames.truth(term(&parts[0])) =>
            {
                let (taken, skipped, effect) = match truth {
                    true => (&parts[1], &parts[2], "is true, so the other arm is taken"),
                    false => (&parts[2], &parts[1], "is false, so the other arm is taken"),
                };
                self.in_expression(taken, frame, None);
                return self.in_expression(
                    skipped,
                    frame,
                    Some(Switch {
                        term: term(&parts[0]),
                        effect,
                    }),
                );
            }
            (ExprKind::For(each), None) if self.is_empty(term(&each.collection)) => {
                let switch = Switch {
                    term: term(&each.collection),
                    effect: "is empty",
                };
                return self.in_expression(&each.value, frame, Some(switch));
            }
            (ExprKind::For(each), None)
                if let Some(filter) = &each.filter
                    && !self.holds_input(term(expr))
                    && self.holds_input(term(&each.collection)) =>
            {
                let switch = Switch {
                    term: term(filter),
                    effect: "leaves it out",
                };
                return self.consider(term(&each.collection), switch);
            }
            _ => {}
        }
        expr.for_each_child(&mut |child| self.in_expression(child, frame, switch));
    }

    fn holds_input(&self, term: Term<'a>) -> bool {
        self.frames
            .value(term)
            .any_origin(&|origin| self.input.contains(origin.span))
    }

    fn consider(&mut self, term: Term<'a>, switch: Switch<'a>) {
        let size = self.frames.value(term).weight();
        if self.found.is_none_or(|(_, best)| size < best) && self.holds_input(term) {
            self.found = Some((switch, size));
        }
    }
}
