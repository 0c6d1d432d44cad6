//! Traces through a `for` expression, to the rounds that give the demanded part.

use super::demand::{Demand, Extent, key_of};
use super::frames::Term;
use super::trace::Tracer;
use super::trail::{Role, Trail};
use crate::lang::syntax::{Expr, For};

impl<'a> Tracer<'_, 'a> {
    pub fn for_expression(
        &mut self,
        term: Term<'a>,
        each: &'a For,
        demand: &Demand,
        trail: &Trail,
    ) {
        let rounds = self.frames.rounds(term, each);
        let wanted = demand.path.first().map(key_of);
        let exact = rounds.by_key.as_ref().zip(wanted.as_ref());
        let chosen: Vec<usize> = match exact.and_then(|(by_key, key)| by_key.get(key)) {
            Some(positions) => positions.clone(),
            None => {
                self.number_of_rounds(term, each, demand, trail);
                let is_settled = demand.is_own_shape() || exact.is_some();
                (0..if is_settled { 0 } else { rounds.kept.len() }).collect()
            }
        };
        let depth = 1 + usize::from(each.groups);
        for round in chosen.into_iter().map(|position| &rounds.kept[position]) {
            let inside = |expr| Term {
                expr,
                frame: round.frame,
            };
            let steps = round.steps.as_deref().unwrap_or_default();
            // Within a group, an opaque filter leaves the positions open.
            let certain = if rounds.by_key.is_some() { depth } else { 1 };
            let mut pairs = steps.iter().zip(&demand.path).take(certain);
            if pairs.any(|(own, wanted)| key_of(own) != key_of(wanted)) {
                continue;
            }
            let key = each.key.as_ref().map(inside);
            if demand.extent == Extent::Key && demand.path.len() <= depth {
                if let Some(key) = key.filter(|_| demand.path.len() == 1) {
                    self.whole(key, trail);
                }
            } else {
                match demand.path.get(depth..) {
                    Some(rest) => self.trace(
                        inside(&each.value),
                        &Demand::of(demand.extent).under(rest),
                        trail,
                    ),
                    None if demand.extent == Extent::Shape => {}
                    None => {
                        let below = steps.get(demand.path.len()..).unwrap_or_default();
                        self.whole(inside(&each.value), &trail.inside(below));
                    }
                }
                if let Some(key) = key.filter(|_| !keeps_keys(each)) {
                    self.whole(key, &trail.deciding(Role::Key));
                }
            }
            if let Some(filter) = &each.filter {
                self.whole(inside(filter), &trail.deciding(Role::Condition));
            }
        }
    }

    /// What decides which elements the result of a `for` has.
    fn number_of_rounds(&mut self, term: Term<'a>, each: &'a For, demand: &Demand, trail: &Trail) {
        let rounds = self.frames.rounds(term, each);
        let own = match demand.is_own_shape() {
            true => trail.computed(),
            false => trail.deciding(Role::Key),
        };
        self.trace(term.with(&each.collection), &Demand::SHAPE, &own);
        if let Some(key) = each.key.as_ref().filter(|_| !keeps_keys(each)) {
            for round in &rounds.kept {
                self.whole(
                    Term {
                        expr: key,
                        frame: round.frame,
                    },
                    &own,
                );
            }
        }
        if let Some(filter) = &each.filter {
            for &frame in &rounds.frames {
                self.whole(
                    Term {
                        expr: filter,
                        frame,
                    },
                    &trail.deciding(Role::Condition),
                );
            }
        }
    }
}

/// Whether it is a `for` with `k => ...`, where an element's key says nothing that its path does not.
fn keeps_keys(each: &For) -> bool {
    let key = each.key.as_ref().and_then(Expr::as_keyword);
    key.is_some() && key == each.key_name.as_deref()
}
