//! Searches inside an expression: for the part that fails, or that makes a condition false.
//!
//! In `alltrue([for p in var.ports : p < 1024])`, the false parts are the `p < 1024` of each port that is too
//! high. Each is a [`Term`] of its own, in the frame of its iteration.

use super::frames::{Frames, Term};
use crate::base::source::Span;
use crate::lang::syntax::{Builtin, Expr, ExprKind, Operator};
use crate::plan::config::Purpose;
use crate::plan::instances::Instance;

impl<'a> Frames<'a> {
    /// One of a module's top-level expressions, in each instance of its block and of any `dynamic` block around it.
    pub fn terms_of(&self, instance: &'a Instance, expr: &'a Expr) -> Vec<Term<'a>> {
        let mut frames = vec![self.of_instance(instance)];
        self.evaluation.module(instance).for_each_slot(|slot| {
            if !std::ptr::eq(slot.expr, expr) || matches!(slot.purpose, Purpose::Repetition) {
                return;
            }
            if let Some(instances) = self.instances_of(instance, slot.item) {
                frames = instances.frames().collect();
            }
            for dynamic in slot.dynamics {
                let blocks: Vec<_> = frames
                    .iter()
                    .map(|it| self.of_dynamic(*it, *dynamic))
                    .collect();
                frames = blocks.iter().flat_map(|blocks| blocks.frames()).collect();
            }
        });
        frames
            .into_iter()
            .map(|frame| Term { expr, frame })
            .collect()
    }

    /// Calls `test` on the smallest subexpression around a span, in each iteration, until it gives something.
    pub fn find_around<T>(
        &self,
        term: Term<'a>,
        span: Span,
        test: &mut impl FnMut(Term<'a>) -> Option<T>,
    ) -> Option<T> {
        let mut is_in_child = false;
        term.expr
            .for_each_child(&mut |child| is_in_child |= child.span.contains(span));
        if !is_in_child || term.expr.span == span {
            return test(term);
        }
        let mut children = self
            .children(term)
            .into_iter()
            .filter(|child| child.expr.span.contains(span));
        children.find_map(|child| self.find_around(child, span, test))
    }

    /// The expressions directly inside one. Those in a `for` come once for each iteration.
    pub fn children(&self, term: Term<'a>) -> Vec<Term<'a>> {
        let mut children = Vec::new();
        let ExprKind::For(each) = &term.expr.kind else {
            term.expr
                .for_each_child(&mut |child| children.push(term.with(child)));
            return children;
        };
        let iterations = self.iterations(term, each);
        children.push(term.with(&each.collection));
        for &frame in &iterations.frames {
            children.extend(each.filter.iter().map(|expr| Term { expr, frame }));
        }
        for frame in iterations.kept.iter().map(|iteration| iteration.frame) {
            let results = each.key.iter().chain([&each.value]);
            children.extend(results.map(|expr| Term { expr, frame }));
        }
        children
    }

    /// The innermost parts of a failing expression that fail.
    pub fn failing_parts(&self, term: Term<'a>) -> Vec<Term<'a>> {
        let mut children = self.children(term);
        if let ExprKind::Conditional(_) = term.expr.kind
            && let Some(is_true) = self.truth(children[0])
        {
            children.remove(if is_true { 2 } else { 1 });
        }
        children.retain(|child| self.try_value(*child).is_none());
        if children.is_empty() {
            return vec![term];
        }
        let failing = |child| self.failing_parts(child);
        children.into_iter().flat_map(failing).collect()
    }

    /// The smallest parts that make a condition false. There are none if it is not false.
    pub fn false_parts(&self, term: Term<'a>) -> Vec<Term<'a>> {
        if self.value(term).as_bool() != Some(false) {
            return Vec::new();
        }
        let candidates = match (
            &term.expr.ungrouped().kind,
            term.expr.as_builtin(Builtin::AllTrue),
        ) {
            (ExprKind::Binary(Operator::And, sides), _) => {
                sides.iter().map(|side| term.with(side)).collect()
            }
            (_, Some([list])) => match &list.kind {
                ExprKind::For(each) => {
                    let mut children = self.children(term.with(list));
                    children.retain(|child| std::ptr::eq(child.expr, &each.value));
                    children
                }
                ExprKind::Tuple(_) => self.children(term.with(list)),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        let false_parts = |candidate| self.false_parts(candidate);
        let found: Vec<_> = candidates.into_iter().flat_map(false_parts).collect();
        if found.is_empty() { vec![term] } else { found }
    }
}
