//! hcl-rs gives an outline its structure; this puts the names, literals and spans back in.

use super::formula::Leaf;
use super::{Expr, ExprKind, For, Name, Step, StepKind};
use crate::base::source::{Limit, Span};
use crate::lang::value::{Kind, normalize};
use hcl::edit::expr::{Expression, ForExpr, Traversal, TraversalOperator, UnaryOperator};
use std::cell::RefCell;

thread_local! {
    /// Few outlines differ: `_ == _ ? _ : _` stands for thousands of conditionals.
    static PARSED: RefCell<foldhash::HashMap<Box<str>, Result<Expression, ExprKind>>> = RefCell::default();
}

/// The expression, or else the kind that stands in for it.
pub fn parse(outline: &str, leaves: &mut Vec<Leaf>) -> Result<Expr, ExprKind> {
    let refused = |error: hcl::edit::parser::Error| {
        if error.message().contains("at most") {
            ExprKind::Past(Limit::Operators)
        } else {
            ExprKind::Unreadable
        }
    };
    let mut fill = |parsed: &Result<Expression, ExprKind>| {
        let mut leaves = Leaves(leaves.drain(..));
        let expr = leaves.expr(parsed.as_ref().map_err(Clone::clone)?);
        expr.filter(|_| leaves.0.len() == 0)
            .ok_or(ExprKind::Unreadable)
    };
    PARSED.with_borrow_mut(|known| match known.get(outline) {
        Some(parsed) => fill(parsed),
        None => {
            let parsed = hcl::edit::parser::parse_expr(outline).map_err(refused);
            fill(known.entry(outline.into()).or_insert(parsed))
        }
    })
}

struct Leaves<'l>(std::vec::Drain<'l, Leaf>);

impl Leaves<'_> {
    fn name(&mut self) -> Option<Name> {
        if let Leaf::Name(name) = self.0.next()? {
            Some(name)
        } else {
            None
        }
    }

    fn mark(&mut self) -> Option<Span> {
        if let Leaf::Mark(span) = self.0.next()? {
            Some(span)
        } else {
            None
        }
    }

    fn expr(&mut self, expression: &Expression) -> Option<Expr> {
        let (kind, span) = match expression {
            Expression::Variable(_) => match self.0.next()? {
                Leaf::Term(term) => return Some(term),
                Leaf::Name(_) | Leaf::Mark(_) => return None,
            },
            Expression::Parenthesis(group) => {
                let (open, inner, close) = (self.mark()?, self.expr(group.inner())?, self.mark()?);
                (ExprKind::Group(Box::new(inner)), open.to(close))
            }
            Expression::UnaryOp(unary) => {
                let (operator, operand) = (self.mark()?, self.expr(&unary.expr)?);
                let span = operator.to(operand.span);
                match (unary.operator.value(), &operand.kind) {
                    (UnaryOperator::Neg, ExprKind::Literal(Kind::Number(number))) => {
                        (ExprKind::Literal(Kind::Number(number.negated())), span)
                    }
                    (UnaryOperator::Neg, _) => (ExprKind::Negate(Box::new(operand)), span),
                    (UnaryOperator::Not, _) => (ExprKind::Not(Box::new(operand)), span),
                }
            }
            Expression::BinaryOp(binary) => {
                let operands = [self.expr(&binary.lhs_expr)?, self.expr(&binary.rhs_expr)?];
                let span = operands[0].span.to(operands[1].span);
                (
                    ExprKind::Binary(*binary.operator.value(), Box::new(operands)),
                    span,
                )
            }
            Expression::Conditional(choice) => {
                let parts = [
                    self.expr(&choice.cond_expr)?,
                    self.expr(&choice.true_expr)?,
                    self.expr(&choice.false_expr)?,
                ];
                let span = parts[0].span.to(parts[2].span);
                (ExprKind::Conditional(Box::new(parts)), span)
            }

            Expression::ForExpr(each) => return self.each(each),
            Expression::Traversal(traversal) => return self.traversal(traversal),
            _ => return None,
        };
        Some(Expr::new(kind, span))
    }

    fn optional(&mut self, expression: Option<&Expression>) -> Option<Option<Expr>> {
        expression.map_or(Some(None), |expression| self.expr(expression).map(Some))
    }

    fn each(&mut self, each: &ForExpr) -> Option<Expr> {
        let open = self.mark()?;
        let lowered = For {
            key_name: if each.intro.key_var.is_some() {
                Some(self.name()?.text)
            } else {
                None
            },
            value_name: self.name()?.text,
            collection: self.expr(&each.intro.collection_expr)?,
            key: self.optional(each.key_expr.as_ref())?,
            value: self.expr(&each.value_expr)?,
            groups: each.grouping,
            filter: self.optional(each.cond.as_ref().map(|filter| &filter.expr))?,
        };
        Some(Expr::new(
            ExprKind::For(Box::new(lowered)),
            open.to(self.mark()?),
        ))
    }

    fn traversal(&mut self, traversal: &Traversal) -> Option<Expr> {
        let source = self.expr(&traversal.expr)?;
        let operators: Vec<&TraversalOperator> = traversal
            .operators
            .iter()
            .map(|operator| operator.value())
            .collect();
        if operators.len() > Limit::Nesting.max() {
            return None;
        }
        let steps = self.steps(&operators)?;
        let span = source.span.to(steps.last()?.span);
        Some(match source.kind {
            ExprKind::Reference(root, earlier) => {
                let all = earlier.into_iter().chain(steps).collect();
                Expr::new(ExprKind::Reference(root, all), span)
            }
            _ => Expr::new(ExprKind::Traversal(Box::new(source), steps), span),
        })
    }

    fn steps(&mut self, mut operators: &[&TraversalOperator]) -> Option<Vec<Step>> {
        let mut steps = Vec::with_capacity(operators.len());
        while let Some(operator) = operators.split_off_first() {
            let (kind, span) = match operator {
                TraversalOperator::GetAttr(_) => match self.0.next()? {
                    Leaf::Name(name) => (StepKind::Attribute(normalize(name.text)), name.span),
                    Leaf::Term(index) => (StepKind::Index(Box::new(index.clone())), index.span),
                    Leaf::Mark(_) => return None,
                },
                TraversalOperator::Index(key) => {
                    let (open, key, close) = (self.mark()?, self.expr(key)?, self.mark()?);
                    (StepKind::Index(Box::new(key)), open.to(close))
                }
                // `.*` covers only the dotted steps after it, and `[*]` covers all the rest.
                TraversalOperator::AttrSplat(_) => {
                    let dotted = operators
                        .iter()
                        .take_while(|next| matches!(next, TraversalOperator::GetAttr(_)));
                    let (star, covered) = (self.mark()?, operators.split_off(..dotted.count())?);
                    self.splat(star, covered)?
                }
                TraversalOperator::FullSplat(_) => {
                    let (open, _star, close) = (self.mark()?, self.mark()?, self.mark()?);
                    self.splat(open.to(close), std::mem::take(&mut operators))?
                }
                TraversalOperator::LegacyIndex(_) => return None,
            };
            steps.push(Step { kind, span });
        }
        Some(steps)
    }

    fn splat(&mut self, span: Span, covered: &[&TraversalOperator]) -> Option<(StepKind, Span)> {
        let steps = self.steps(covered)?;
        let span = steps.last().map_or(span, |last| span.to(last.span));
        Some((StepKind::Splat(steps), span))
    }
}
