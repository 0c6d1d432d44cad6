//! Searches inside an expression: for the part that fails, or that makes a condition false.
//!
//! In `alltrue([for p in var.ports : p < 1024])`, the false parts are the `p < 1024` of each port that is too
//! high. Each is a [`Term`] of its own, in the frame of its iteration.

use super::frames::{Frames, Term};
use crate::lang::syntax::{ExprKind, Operator};

impl<'a> Frames<'a> {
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
        let candidates = match (&term.expr.ungrouped().kind, term.expr.as_call("alltrue")) {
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
