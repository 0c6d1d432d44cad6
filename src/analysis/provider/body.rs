//! Reads the content of a block in the same way whether it was written in native syntax or in JSON.

use super::tree::WrittenAs;
use crate::base::source::{Span, Text};
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::{Kind, Value};
use crate::plan::instances::{Argument, Arguments, NestedBlock};

/// The content of one block, in either syntax.
pub struct BlockContent<'a> {
    pub start: Span,
    pub assignments: Vec<Assignment<'a>>,
    pub blocks: &'a [NestedBlock<'a>],
}

/// `name = value`. In a block that is written in JSON, it is only a part of the evaluated argument.
pub struct Assignment<'a> {
    pub name: &'a Text,
    pub name_span: Span,
    expr: &'a Expr,
    pub value: &'a Value,
    pub argument: &'a Argument<'a>,
}

/// All the blocks of one type in a body.
pub struct Blocks<'a> {
    pub bodies: Vec<BlockContent<'a>>,
    /// Whether more may follow. The engine reads none past a `dynamic` block that it cannot expand yet.
    pub is_opaque: bool,
    pub source: WrittenAs<'a>,
}

impl<'a> BlockContent<'a> {
    pub fn of(arguments: &'a Arguments<'a>, start: Span) -> BlockContent<'a> {
        let assignment = |argument: &'a Argument<'a>| Assignment {
            name: &argument.name.text,
            name_span: argument.name.span,
            expr: argument.expr,
            value: &argument.value,
            argument,
        };
        BlockContent {
            start,
            assignments: arguments.attributes.iter().map(assignment).collect(),
            blocks: &arguments.blocks,
        }
    }

    /// Reads a JSON object as a block. A repeated key is more blocks there, which its value no longer shows.
    fn of_json(
        expr: &'a Expr,
        value: &'a Value,
        argument: &'a Argument<'a>,
    ) -> Option<BlockContent<'a>> {
        let ExprKind::Object(items) = &expr.kind else {
            return None;
        };
        if items.len() != value.as_mapping()?.entries.len() {
            return None;
        }
        let assignment = |(key, expr): &'a (Expr, Expr)| {
            let name = key.as_text()?;
            Some(Assignment {
                name,
                name_span: key.span,
                expr,
                value: value.get(name)?,
                argument,
            })
        };
        Some(BlockContent {
            start: expr.span,
            assignments: items.iter().map(assignment).collect::<Option<_>>()?,
            blocks: &[],
        })
    }

    pub fn assignments_named(&self, name: &str) -> impl Iterator<Item = &Assignment<'a>> {
        let assignments = self.assignments.iter();
        assignments.filter(move |assignment| assignment.name == name)
    }

    pub fn has_blocks(&self, name: &str) -> bool {
        self.blocks.iter().any(|block| block.kind.text == name)
    }

    pub fn blocks_named(&self, name: &str) -> Blocks<'a> {
        let mut found = Blocks {
            bodies: Vec::new(),
            is_opaque: false,
            source: WrittenAs::Unwritten,
        };
        for assignment in self.assignments_named(name) {
            found.add(
                assignment.as_blocks(),
                WrittenAs::Block(assignment.name_span),
            );
        }
        for block in self.blocks.iter().filter(|block| block.kind.text == name) {
            let body = |arguments| BlockContent::of(arguments, block.kind.span);
            let bodies = block.bodies.as_ref();
            let source = match &block.repeated_by {
                Some(for_each) => WrittenAs::Repetition(for_each),
                None => WrittenAs::Block(block.kind.span),
            };
            found.add(bodies.map(|all| all.iter().map(body).collect()), source);
        }
        found
    }
}

impl<'a> Assignment<'a> {
    /// JSON writes blocks as an object, an array of objects, or null.
    fn as_blocks(&self) -> Option<Vec<BlockContent<'a>>> {
        match &self.expr.kind {
            ExprKind::Literal(Kind::Null(_)) => Some(Vec::new()),
            ExprKind::Tuple(items) if items.len() == self.value.items().len() => items
                .iter()
                .zip(self.value.items())
                .map(|(expr, value)| BlockContent::of_json(expr, value, self.argument))
                .collect(),
            _ => Some(vec![BlockContent::of_json(
                self.expr,
                self.value,
                self.argument,
            )?]),
        }
    }
}

impl<'a> Blocks<'a> {
    fn add(&mut self, bodies: Option<Vec<BlockContent<'a>>>, source: WrittenAs<'a>) {
        match bodies {
            Some(bodies) if !self.is_opaque => self.bodies.extend(bodies),
            _ => self.is_opaque = true,
        }
        // The number of blocks is blamed on the most editable `for_each`, or else on the last block.
        let rank = |source: &WrittenAs| match source {
            WrittenAs::Repetition(for_each) => Some(for_each.value.deep_origin().rank),
            _ => None,
        };
        if rank(&source) >= rank(&self.source) {
            self.source = source;
        }
    }
}
