//! Traces through a `for` expression, to the iterations that give the demanded part.
//!
//! To demand `["web"]` of `{ for p in var.pools : p.name => p.size if p.on }` is to demand `size`, `name` and `on`
//! of the one pool whose name is `web`.

use super::Tracer;
use super::demand::{Demand, Extent, key_of};
use super::frames::Term;
use super::iterations::Iteration;
use super::trail::{Influence, Trail};
use crate::lang::syntax::{Expr, For};

impl<'a> Tracer<'_, 'a> {
    pub(super) fn for_expression(
        &mut self,
        term: Term<'a>,
        each: &'a For,
        demand: &Demand,
        trail: &Trail,
    ) {
        if demand.is_own_shape() {
            self.keys_before_filter(term, each, &trail.computed());
            return self.filters(term, each, trail);
        }
        let iterations = self.frames.iterations(term, each);
        let wanted = demand.path.first().map(key_of);
        let Some((by_key, wanted)) = iterations.by_key.as_ref().zip(wanted) else {
            self.keys_before_filter(term, each, &trail.selecting(Influence::Key));
            self.filters(term, each, trail);
            for iteration in &iterations.kept {
                self.iteration(each, iteration, 1, demand, trail);
            }
            return;
        };
        let Some(positions) = by_key.get(&wanted) else {
            return self.missing_element(term, each, &wanted, trail);
        };
        for &position in positions {
            self.iteration(each, &iterations.kept[position], usize::MAX, demand, trail);
        }
    }

    /// Follows one iteration, unless its result lies outside the demanded part. Only the first `certain` steps to
    /// that result are compared, because an opaque filter leaves the positions within a group open.
    fn iteration(
        &mut self,
        each: &'a For,
        iteration: &Iteration,
        certain: usize,
        demand: &Demand,
        trail: &Trail,
    ) {
        let steps = iteration.steps.as_deref().unwrap_or_default();
        let mut pairs = steps.iter().zip(&demand.path).take(certain);
        if self.trace.is_cut_short || pairs.any(|(own, wanted)| key_of(own) != key_of(wanted)) {
            return;
        }
        let inside = |expr| Term {
            expr,
            frame: iteration.frame,
        };
        let depth = 1 + usize::from(each.groups);
        let key = each.key.as_ref().map(inside);
        if demand.extent == Extent::Key && demand.path.len() <= depth {
            if let Some(key) = key.filter(|_| demand.path.len() == 1) {
                self.follow_whole(key, trail);
            }
        } else {
            let value = inside(&each.value);
            match demand.path.get(depth..) {
                Some(rest) => self.follow(value, &Demand::of(demand.extent).under(rest), trail),
                None if demand.extent == Extent::Shape => {}
                None => {
                    let below = steps.get(demand.path.len()..).unwrap_or_default();
                    self.follow_whole(value, &trail.inside(below).indirect());
                }
            }
            if let Some(key) = key.filter(|_| !keeps_keys(each)) {
                self.follow_whole(key, &trail.selecting(Influence::Key));
            }
        }
        if let Some(filter) = &each.filter {
            self.follow_whole(inside(filter), &trail.selecting(Influence::Condition));
        }
    }

    fn filters(&mut self, term: Term<'a>, each: &'a For, trail: &Trail) {
        if let Some(expr) = &each.filter {
            let trail = trail.selecting(Influence::Condition);
            for &frame in &self.frames.iterations(term, each).frames {
                self.follow_whole(Term { expr, frame }, &trail);
            }
        }
    }

    /// Follows what decides which keys or indexes the result has, apart from the filter.
    fn keys_before_filter(&mut self, term: Term<'a>, each: &'a For, trail: &Trail) {
        self.follow(term.with(&each.collection), &Demand::SHAPE, trail);
        if let Some(expr) = each.key.as_ref().filter(|_| !keeps_keys(each)) {
            for &Iteration { frame, .. } in &self.frames.iterations(term, each).kept {
                self.follow_whole(Term { expr, frame }, trail);
            }
        }
    }

    /// Explains why the result has nothing at `wanted`: the filter dropped it, or no iteration has that key.
    fn missing_element(&mut self, term: Term<'a>, each: &'a For, wanted: &str, trail: &Trail) {
        let Some(key) = &each.key else {
            self.keys_before_filter(term, each, &trail.computed());
            return self.filters(term, each, trail);
        };
        let iterations = self.frames.iterations(term, each);
        let has_wanted_key = |&frame: &_| {
            let step = self.frames.key(Term { expr: key, frame });
            step.is_some_and(|step| key_of(&step) == wanted)
        };
        let dropped = each.filter.as_ref().and_then(|expr| {
            let frame = iterations.frames.iter().copied().find(has_wanted_key)?;
            Some(Term { expr, frame })
        });
        match dropped {
            Some(filter) => self.follow_whole(filter, &trail.selecting(Influence::Condition)),
            None => self.keys_before_filter(term, each, &trail.computed()),
        }
    }
}

/// Whether it has the form `for k, v in x : k => ...`, so that each element stays under its key.
fn keeps_keys(each: &For) -> bool {
    let key = each.key.as_ref().and_then(Expr::as_keyword);
    key.is_some() && key == each.key_name.as_deref()
}
