//! Traces through operators, conditionals, constructors, indexes and splats.
//!
//! To demand `.port` of `var.big ? { port = var.a } : var.b`, with `var.big` true, is to demand all of `var.a` as a
//! value and all of `var.big` as a condition.

use super::Tracer;
use super::calls;
use super::demand::{Demand, child, index_of, key_of, step_for};
use super::frames::Term;
use super::trail::{CauseKind, HopKind, Influence, Trail};
use crate::lang::syntax::{Expr, ExprKind, Operator, Step, StepKind};
use crate::lang::value::likely::looks_secret;
use crate::lang::value::{Mark, Origin, PathStep, Rank, Value};
use crate::plan::config::secret_fallbacks;

impl<'a> Tracer<'_, 'a> {
    pub(super) fn compound(&mut self, term: Term<'a>, demand: &Demand, trail: &Trail) {
        let is_fallback = !secret_fallbacks(term.expr, self.frames.module(term.frame)).is_empty();
        let trail = &trail.clone().secret_if(is_fallback);
        match &term.expr.kind {
            ExprKind::Group(inner) => self.follow(term.with(inner), demand, trail),
            ExprKind::Tuple(items) => self.tuple(term, items, demand, trail),
            ExprKind::Object(items) => self.object(term, items, demand, trail),
            ExprKind::Reference(..) | ExprKind::Traversal(..) => {
                self.prefix(term, term.steps().len(), demand, trail);
            }
            ExprKind::Conditional(parts) => {
                let [condition, if_true, if_false] = parts.each_ref().map(|part| term.with(part));
                let truth = self.frames.truth(condition);
                if truth != Some(false) {
                    self.follow(if_true, demand, trail);
                }
                if truth != Some(true) {
                    self.follow(if_false, demand, trail);
                }
                self.follow_whole(condition, &trail.selecting(Influence::Condition));
            }
            ExprKind::Binary(operator @ (Operator::And | Operator::Or), sides) => {
                self.logical(*operator, sides.each_ref().map(|it| term.with(it)), trail);
            }
            ExprKind::For(each) => self.for_expression(term, each, demand, trail),
            ExprKind::Call(call) => self.call(term, call, demand, trail),
            ExprKind::Unreadable | ExprKind::Past(_) => {
                self.add_unknown(
                    "this expression".into(),
                    CauseKind::Call,
                    term.expr.span,
                    trail,
                );
            }
            _ => self.operands(term, trail),
        }
    }

    /// Follows a reference or a traversal as if it had only its first `count` steps.
    pub(super) fn prefix(&mut self, term: Term<'a>, count: usize, demand: &Demand, trail: &Trail) {
        match &term.expr.kind {
            ExprKind::Reference(root, steps) => {
                self.reference(term, root, &steps[..count], demand, trail);
            }
            ExprKind::Traversal(source, steps) => {
                let source = term.with(source);
                let value = self.frames.value(source);
                for inner in self.before_steps(term, &value, &steps[..count], demand, trail) {
                    self.follow(source, &inner, trail);
                }
            }
            _ => self.follow(term, demand, trail),
        }
    }

    /// A side that is false decides an `&&` alone, and one that is true decides an `||`.
    fn logical(&mut self, operator: Operator, sides: [Term<'a>; 2], trail: &Trail) {
        let decides = sides.map(|side| self.frames.truth(side) == Some(operator == Operator::Or));
        for (side, decides_alone) in sides.into_iter().zip(decides) {
            if decides_alone || decides == [false, false] {
                self.follow_whole(side, &trail.computed());
            }
        }
    }

    /// For an operation whose result may depend on all of every operand.
    pub(super) fn operands(&mut self, term: Term<'a>, trail: &Trail) {
        let trail = trail.computed();
        let mut operands = Vec::new();
        term.expr
            .for_each_child(&mut |operand| operands.push(term.with(operand)));
        for operand in &operands {
            // `x == null` does not depend on the elements of `x`.
            let is_null =
                |other: &Term<'_>| is_literal(other.expr) && self.frames.value(*other).is_null();
            let is_null_test =
                matches!(term.expr.kind, ExprKind::Binary(..)) && operands.iter().any(is_null);
            let demand = if is_null_test {
                Demand::SHAPE
            } else {
                Demand::WHOLE
            };
            self.follow(*operand, &demand, &trail);
        }
    }

    fn tuple(&mut self, term: Term<'a>, items: &'a [Expr], demand: &Demand, trail: &Trail) {
        match demand.split() {
            Some((step, rest)) => {
                let item = index_of(step).and_then(|index| items.get(index));
                if let Some(item) = item.filter(|_| !rest.is_own_key()) {
                    let instance = self.frames.instance(term.frame);
                    let brackets = HopKind::Brackets(items.len());
                    let trail = match rest.path[..] {
                        [] => &trail.through(brackets, instance, term.expr.span),
                        _ => trail,
                    };
                    self.follow(term.with(item), &rest, trail);
                }
            }
            None if demand.is_own_shape() => {}
            None => {
                for (index, item) in items.iter().enumerate() {
                    self.follow_whole(term.with(item), &trail.inside(&[PathStep::Index(index)]));
                }
            }
        }
    }

    fn object(
        &mut self,
        term: Term<'a>,
        items: &'a [(Expr, Expr)],
        demand: &Demand,
        trail: &Trail,
    ) {
        let as_key = trail.selecting(Influence::Key);
        let instance = self.frames.instance(term.frame);
        let Some((wanted, rest)) = demand.split() else {
            for (key, value) in items {
                let key = term.with(key);
                if demand.is_own_shape() {
                    self.follow_whole(key, &trail.computed());
                    continue;
                }
                let inner = match self.frames.key(key) {
                    Some(step) => {
                        let name = key_of(&step);
                        trail
                            .inside(&[PathStep::Attribute(name.as_str().into())])
                            .under_name(&name)
                    }
                    None => trail.computed(),
                };
                let inner = inner.through(HopKind::Entry, instance, key.expr.span);
                self.follow_whole(term.with(value), &inner);
                self.follow_whole(key, &as_key);
            }
            return;
        };
        // The last entry with the key wins. An opaque key may be the wanted one, so the search goes on past it.
        let wanted = key_of(wanted);
        self.spend(items.len(), term.expr.span);
        for (key, value) in items.iter().rev() {
            let key = term.with(key);
            let is_wanted = self.frames.key(key).map(|step| key_of(&step) == wanted);
            if is_wanted == Some(false) {
                continue;
            }
            if rest.is_own_key() {
                self.follow_whole(key, trail);
            } else {
                let inner = trail.through(HopKind::Entry, instance, key.expr.span);
                self.follow(term.with(value), &rest, &inner);
                self.follow_whole(key, &as_key);
            }
            if is_wanted == Some(true) {
                return;
            }
        }
        if let Some(named) = trail.name_for_literals() {
            let object = Value::OPAQUE.at(Origin::new(term.expr.span, Rank::Configuration));
            self.add_cause(named.full_name(), CauseKind::Absent, object, trail);
        }
    }

    /// Follows a key, and gives the step that it stands for. `None` if it is opaque, or if it is a secret, which
    /// would show in the name of the element that it picks.
    pub(super) fn pick(&mut self, key: Term<'a>, trail: &Trail) -> Option<PathStep> {
        self.follow_whole(key, &trail.selecting(Influence::Key));
        let is_in_code = is_literal(key.expr);
        let key = self.frames.value(key);
        let is_secret = key.mark > Mark::Plain
            || key.as_str().is_some_and(looks_secret)
            || self.secrets.is_some_and(|it| it.touch(key.origin.span));
        step_for(&key).filter(|_| is_in_code || !is_secret)
    }

    /// Turns a demand on `value` followed by `steps` into demands on `value`. A splat can give several.
    pub(super) fn before_steps(
        &mut self,
        term: Term<'a>,
        value: &Value,
        steps: &'a [Step],
        demand: &Demand,
        trail: &Trail,
    ) -> Vec<Demand> {
        let Some((first, rest)) = steps.split_first() else {
            return vec![demand.clone()];
        };
        let step = match &first.kind {
            StepKind::Attribute(name) => Some(PathStep::Attribute(name.clone())),
            StepKind::Index(key) => self.pick(term.with(key), trail),
            StepKind::Splat(each) => {
                let outer = self.before_steps(term, &Value::OPAQUE, rest, demand, trail);
                let before = |demand| self.before_splat(term, value, each, demand, trail);
                return outer.iter().flat_map(before).collect();
            }
        };
        let inner = step.as_ref().and_then(|step| child(value, step));
        let demands = self.before_steps(term, inner.unwrap_or(&Value::OPAQUE), rest, demand, trail);
        match step {
            Some(step) => {
                let step = [step];
                demands.iter().map(|inner| inner.under(&step)).collect()
            }
            None => vec![Demand::WHOLE],
        }
    }

    fn before_splat(
        &mut self,
        term: Term<'a>,
        value: &Value,
        each: &'a [Step],
        demand: &Demand,
        trail: &Trail,
    ) -> Vec<Demand> {
        let (indexes, of_item) = match demand.split() {
            Some((step, rest)) => (index_of(step).into_iter().collect(), rest),
            None if demand.is_own_shape() || value.is_null() => return vec![Demand::SHAPE],
            None => ((0..value.items().len()).collect::<Vec<_>>(), Demand::WHOLE),
        };
        if value.is_known() && value.as_sequence().is_none() {
            return self.before_steps(term, value, each, &of_item, trail);
        }
        if !value.is_known() && demand.path.is_empty() {
            return vec![Demand::WHOLE];
        }
        if value.is_known() && value.items().is_empty() {
            return vec![Demand::SHAPE];
        }
        let mut demands = Vec::new();
        for index in indexes {
            let item = value.items().get(index).unwrap_or(&Value::OPAQUE);
            let inner = self.before_steps(term, item, each, &of_item, trail);
            demands.extend(
                inner
                    .iter()
                    .map(|inner| inner.under(&[PathStep::Index(index)])),
            );
        }
        demands
    }
}

/// Whether the value is written out, with no name and no call in it.
pub fn is_literal(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(_) => true,
        ExprKind::Negate(inner) => is_literal(inner),
        ExprKind::Template(items) | ExprKind::Tuple(items) => items.iter().all(is_literal),
        ExprKind::Object(items) => items
            .iter()
            .all(|(key, value)| is_literal(key) && is_literal(value)),
        _ => false,
    }
}

/// Whether the expression makes the demanded part itself, and so decides what kind of value that is.
pub fn builds_value(term: Term<'_>, demand: &Demand) -> bool {
    let is_outermost = demand.path.is_empty();
    match &term.expr.kind {
        ExprKind::Group(_) | ExprKind::Conditional(_) => false,
        ExprKind::Reference(..) | ExprKind::Traversal(..) => {
            let last = term.steps().last().map(|step| &step.kind);
            is_outermost && matches!(last, Some(StepKind::Splat(_)))
        }
        ExprKind::Tuple(_) | ExprKind::Object(_) | ExprKind::For(_) => is_outermost,
        ExprKind::Call(call) => calls::builds_value(call, is_outermost),
        _ => true,
    }
}
