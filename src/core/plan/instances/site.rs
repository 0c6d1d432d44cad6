//! Where something was being evaluated. A value's route is rebuilt from here, and only if it is reported.

use super::Instance;
use crate::base::ids::Id;
use crate::lang::syntax::Expr;
use crate::plan::config::{Node, Variable};

#[derive(Clone)]
pub struct Site<'a> {
    pub instance: Id<Instance>,
    pub node: Id<Node>,
    /// The innermost expression. Most sites have no other, so it is kept apart to save an allocation.
    expr: Option<&'a Expr>,
    /// Those that feed it through `each`, `count` or an iterator, outermost first.
    outer: Vec<&'a Expr>,
    /// The variable that the value was about to enter, and its instance.
    pub boundary: Option<(Id<Instance>, Id<Variable>)>,
    pub block: Block,
}

/// The kinds of block in which a failure may not stop the engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    /// The engine evaluates one only if something uses it.
    Provider,
    /// `TF_WARN_OUTPUT_ERRORS` makes its errors warnings.
    Output,
    Other,
}

impl<'a> Site<'a> {
    pub fn new(instance: &Instance) -> Self {
        Site {
            instance: instance.id,
            node: instance.node,
            expr: None,
            outer: Vec::new(),
            boundary: None,
            block: Block::Other,
        }
    }

    /// The site of expressions further in.
    pub fn under(mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        for expr in exprs {
            self.outer.extend(self.expr.replace(expr));
        }
        self
    }

    pub(super) fn entering(self, instance: Id<Instance>, variable: Id<Variable>) -> Self {
        Site {
            boundary: Some((instance, variable)),
            ..self
        }
    }

    pub(super) fn inside(self, block: Block) -> Self {
        Site { block, ..self }
    }

    /// The innermost first.
    pub fn expressions(&self) -> Vec<&'a Expr> {
        self.expr
            .into_iter()
            .chain(self.outer.iter().copied())
            .collect()
    }
}
