//! The tree that native and JSON syntax are both read into, and ways to look at it.

use super::Root;
pub use crate::base::builtin::Builtin;
use crate::base::source::{Limit, Span, Text};
use crate::lang::value::Kind;

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Assignment>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: Text,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: Name,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Name,
    pub labels: Vec<Name>,
    pub body: Body,
    /// From the block's first word to its closing brace.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Null, a bool, a number or a string. In a variable file, also any collection of these.
    Literal(Kind),
    /// Parts that are joined as text. `%{ if }` is a conditional among them.
    Template(Vec<Expr>),
    /// `%{ for }`: a `for` expression whose results are joined as text.
    Repeated(Box<Expr>),
    Tuple(Vec<Expr>),
    /// Keys and values. A bare word as a key is already a string.
    Object(Vec<(Expr, Expr)>),
    /// A name and the steps that follow it, such as `var.a[0].b`.
    Reference(Root, Box<[Step]>),
    Traversal(Box<Expr>, Vec<Step>),
    Call(Box<Call>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    /// The condition and its two arms.
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
    /// Parentheses, or a template that is one interpolation.
    Group(Box<Expr>),
    /// Something too large or too deep to read.
    Past(Limit),
    /// Something that hcl-rs could not read, though the engine may.
    Unreadable,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StepKind {
    Attribute(Text),
    Index(Box<Expr>),
    /// The steps that apply to each element.
    Splat(Vec<Step>),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: Name,
    /// What the name stands for, unless it is a provider's function, a type or a typo.
    pub builtin: Option<Builtin>,
    pub arguments: Vec<Expr>,
    /// The last argument is followed by `...`.
    pub expands: bool,
}

#[derive(Clone, Debug)]
pub struct For {
    pub key_name: Option<Text>,
    pub value_name: Text,
    pub collection: Expr,
    pub key: Option<Expr>,
    pub value: Expr,
    pub groups: bool,
    pub filter: Option<Expr>,
}

pub use hcl::edit::expr::BinaryOperator as Operator;

impl Body {
    pub fn assignment(&self, name: &str) -> Option<&Assignment> {
        self.attributes
            .iter()
            .find(|attribute| attribute.name.text == name)
    }

    pub fn get(&self, name: &str) -> Option<&Expr> {
        self.assignment(name).map(|attribute| &attribute.value)
    }

    pub fn take(&mut self, name: &str) -> Option<Expr> {
        let at = self
            .attributes
            .iter()
            .position(|attribute| attribute.name.text == name)?;
        Some(self.attributes.remove(at).value)
    }

    pub fn take_blocks(&mut self, kind: &str) -> Vec<Block> {
        self.blocks
            .extract_if(.., |block| block.kind.text == kind)
            .collect()
    }
}

impl Block {
    /// The block's type and labels. In JSON they may be far apart, so there it is the last label alone.
    pub fn header(&self) -> Span {
        match self.labels.last() {
            Some(last) if self.span.start == self.kind.span.start => self.kind.span.to(last.span),
            Some(last) => last.span,
            None => self.kind.span,
        }
    }
}

impl Call {
    pub fn new(name: Name, arguments: Vec<Expr>, expands: bool) -> Call {
        Call {
            builtin: Builtin::named(&name.text),
            name,
            arguments,
            expands,
        }
    }
}

impl Step {
    /// The name in `.name` or `["name"]`.
    pub fn name(&self) -> Option<&Text> {
        match &self.kind {
            StepKind::Attribute(name) => Some(name),
            StepKind::Index(key) => key.as_text(),
            StepKind::Splat(_) => None,
        }
    }

    fn visit_keys<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match &self.kind {
            StepKind::Attribute(_) => {}
            StepKind::Index(key) => visit(key),
            StepKind::Splat(steps) => steps.iter().for_each(|step| step.visit_keys(visit)),
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Expr {
        Expr { kind, span }
    }

    pub fn string(text: impl Into<Text>, span: Span) -> Expr {
        Expr::new(
            ExprKind::Literal(Kind::String(crate::lang::value::normalize(text))),
            span,
        )
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let ExprKind::Literal(Kind::String(text)) = &self.kind {
            Some(text)
        } else {
            None
        }
    }

    /// A name that stands alone.
    pub fn as_keyword(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Reference(name, steps) if steps.is_empty() => Some(name),
            _ => None,
        }
    }

    /// The arguments, if this calls the built-in function.
    pub fn as_builtin(&self, function: Builtin) -> Option<&[Expr]> {
        match &self.ungrouped().kind {
            ExprKind::Call(call) if call.builtin == Some(function) && !call.expands => {
                Some(&call.arguments)
            }
            _ => None,
        }
    }

    /// The same for a name that is no built-in function, such as `optional` in a type.
    pub fn as_call(&self, function: &str) -> Option<&[Expr]> {
        match &self.ungrouped().kind {
            ExprKind::Call(call) if call.name.text == function && !call.expands => {
                Some(&call.arguments)
            }
            _ => None,
        }
    }

    /// For `root.name...`, the name and the steps after it.
    pub fn as_member_of(&self, root: &str) -> Option<(&Text, &[Step])> {
        match &self.ungrouped().kind {
            ExprKind::Reference(name, steps) if name == root => {
                Some((steps.first()?.name()?, &steps[1..]))
            }
            _ => None,
        }
    }

    pub fn ungrouped(&self) -> &Expr {
        if let ExprKind::Group(inner) = &self.kind {
            inner.ungrouped()
        } else {
            self
        }
    }

    pub fn for_each_child<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Literal(_) | ExprKind::Past(_) | ExprKind::Unreadable => {}
            ExprKind::Template(children) | ExprKind::Tuple(children) => {
                children.iter().for_each(visit)
            }
            ExprKind::Repeated(child)
            | ExprKind::Negate(child)
            | ExprKind::Not(child)
            | ExprKind::Group(child) => {
                visit(child);
            }
            ExprKind::Object(items) => items
                .iter()
                .flat_map(|(key, value)| [key, value])
                .for_each(visit),
            ExprKind::Reference(_, steps) => steps.iter().for_each(|step| step.visit_keys(visit)),
            ExprKind::Traversal(source, steps) => {
                visit(source);
                steps.iter().for_each(|step| step.visit_keys(visit));
            }
            ExprKind::Call(call) => call.arguments.iter().for_each(visit),
            ExprKind::Binary(_, operands) => operands.iter().for_each(visit),
            ExprKind::Conditional(parts) => parts.iter().for_each(visit),
            ExprKind::For(each) => {
                [&each.collection]
                    .into_iter()
                    .chain(&each.key)
                    .chain([&each.value])
                    .chain(&each.filter)
                    .for_each(visit);
            }
        }
    }

    /// Visits this expression and every one inside it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.for_each_child(&mut |child| child.walk(visit));
    }

    /// Whether this expression, or any inside it, passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |part| found = found || test(part));
        found
    }

    /// Visits each reference whose first name is not in `bound` and not bound by a `for` around it.
    pub fn free_references<'a>(
        &'a self,
        bound: &mut Vec<&'a str>,
        visit: &mut impl FnMut(&'a Expr),
    ) {
        self.references_and_calls(bound, &mut |reference, is_bound| {
            if !is_bound && matches!(reference.kind, ExprKind::Reference(..)) {
                visit(reference);
            }
        });
    }

    /// Visits each reference and each call. It tells whether a reference's first name is in `bound`, or is bound by a `for`
    /// around it.
    pub fn references_and_calls<'a>(
        &'a self,
        bound: &mut Vec<&'a str>,
        visit: &mut impl FnMut(&'a Expr, bool),
    ) {
        if let ExprKind::For(each) = &self.kind {
            each.collection.references_and_calls(bound, visit);
            let outer = bound.len();
            bound.extend(
                each.key_name
                    .iter()
                    .chain([&each.value_name])
                    .map(Text::as_str),
            );
            for part in each.key.iter().chain([&each.value]).chain(&each.filter) {
                part.references_and_calls(bound, visit);
            }
            return bound.truncate(outer);
        }
        match &self.kind {
            ExprKind::Literal(_) => return,
            ExprKind::Reference(name, _) => visit(self, bound.contains(&name.as_str())),
            ExprKind::Call(_) => visit(self, false),
            _ => {}
        }
        self.for_each_child(&mut |child| child.references_and_calls(bound, visit));
    }
}
