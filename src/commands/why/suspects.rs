//! Narrows an engine's error down to the instances, and the parts of expressions, that it is about.
//!
//! An error from a provider names its instance. An error from an expression names only a line, and shows a few
//! values, such as `each.key is "web"`. Each filter here is applied only if something passes it, so a wrong guess
//! never empties the answer.

use super::engine_output::EngineError;
use super::{Question, Why};
use crate::analysis::trace::{BlockExpr, BlockExprKind, BlockInstance, Demand, Start, Term};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::syntax::{ExprKind, parse_expression};
use crate::lang::value::{Type, Value, convert};
use crate::plan::config::Variable;
use crate::plan::instances::Instance;

impl<'a> Why<'a> {
    pub(super) fn keep_suspects(&self, questions: &mut Vec<Question<'a>>, error: &EngineError) {
        // A provider's error about a block is unrelated to any expression that fails in it.
        if error.address.is_none() {
            keep(questions, |block, expr| self.faults(block, expr, error));
        }
        keep(questions, |_, expr| {
            let mut shown = error.values.iter();
            match shown.any(|(name, value)| self.differs(expr, name, value) == Some(true)) {
                true => Vec::new(),
                false => vec![expr.clone()],
            }
        });
    }

    /// The parts of an expression that fail, are false, or are refused by a variable.
    fn faults(
        &self,
        block: &BlockInstance<'a>,
        expr: &BlockExpr<'a>,
        error: &EngineError,
    ) -> Vec<BlockExpr<'a>> {
        let term = match expr.start {
            Start::Term(term) | Start::Prefix(term, _) => term,
            Start::Variable(instance, id) => return self.refused(expr, instance, id),
        };
        match (self.frames.try_value(term), expr.kind) {
            (None, _) => parts(expr, self.frames.failing_parts(term)),
            (Some(_), BlockExprKind::Condition) => parts(expr, self.frames.false_parts(term)),
            (Some(value), BlockExprKind::Repetition) => {
                let is_unknown =
                    !value.is_known() || (value.as_sequence().is_some() && value.has_opaque());
                let is_suspect = is_unknown && error.is_about_unknown();
                is_suspect.then(|| expr.clone()).into_iter().collect()
            }
            (Some(_), _) => {
                let refused = |child| {
                    let variables = &self.frames.evaluation.module(child).variables;
                    Some(self.refused(expr, child, variables.id(expr.name())?))
                };
                block.child.and_then(refused).unwrap_or_default()
            }
        }
    }

    /// The parts of a variable's value that its type or its validations refuse.
    fn refused(
        &self,
        expr: &BlockExpr<'a>,
        instance: &'a Instance,
        id: Id<Variable>,
    ) -> Vec<BlockExpr<'a>> {
        let variable = &self.frames.evaluation.module(instance).variables[id];
        let given = self.frames.given(instance, id);
        if let Some(Err(mismatches)) = given.map(|given| variable.constraint.accept(&given)) {
            let start = Start::Variable(instance, id);
            let paths = mismatches.iter().map(|it| Demand::whole_at(&it.path));
            return paths.map(|demand| expr.part(start, demand)).collect();
        }
        let tests = variable
            .validations
            .iter()
            .map(|rule| self.frames.term(instance, &rule.test));
        parts(expr, tests.flat_map(|test| self.frames.false_parts(test)))
    }

    /// Whether a value that the engine shows, as in `each.key is "a"`, is different in this expression's frame.
    fn differs(&self, expr: &BlockExpr<'a>, name: &str, shown: &str) -> Option<bool> {
        let Start::Term(Term { frame, .. }) = expr.start else {
            return None;
        };
        let text_of = |source: &str| -> Option<Value> {
            let expr = parse_expression(source.as_bytes(), Span::NONE).ok()?;
            // The text comes from a log, which must not get a file read.
            if expr.any(&mut |part| matches!(part.kind, ExprKind::Call(_))) {
                return None;
            }
            let value = self
                .frames
                .try_value_uncached(Term { expr: &expr, frame })?;
            convert(&value, &Type::String)
                .ok()
                .filter(|text| text.as_str().is_some())
        };
        Some(!text_of(name)?.same_content(&text_of(shown)?))
    }
}

fn parts<'a>(
    expr: &BlockExpr<'a>,
    terms: impl IntoIterator<Item = Term<'a>>,
) -> Vec<BlockExpr<'a>> {
    let part = |term| expr.part(Start::Term(term), Demand::WHOLE);
    terms.into_iter().map(part).collect()
}

/// Replaces each expression by what `filter` gives for it, unless it gives nothing for any.
fn keep<'a>(
    questions: &mut Vec<Question<'a>>,
    filter: impl Fn(&BlockInstance<'a>, &BlockExpr<'a>) -> Vec<BlockExpr<'a>>,
) {
    let filtered = |question: &Question<'a>| {
        let block = &question.block;
        let mut kept = question.clone();
        kept.block.exprs = block
            .exprs
            .iter()
            .flat_map(|expr| filter(block, expr))
            .collect();
        (!kept.block.exprs.is_empty()).then_some(kept)
    };
    let kept: Vec<Question<'a>> = questions.iter().filter_map(filtered).collect();
    if !kept.is_empty() {
        *questions = kept;
    }
}
