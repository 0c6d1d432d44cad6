//! Evaluates expressions as the engines do.
//!
//! ```hcl
//! cidrsubnet("10.0.0.0/16", 8, 1)   # "10.0.1.0/24"
//! cidrsubnet("10.0.0.0", 8, 1)      # a failure, whose culprit is "10.0.0.0"
//! cidrsubnet(aws_vpc.a.cidr, 8, 1)  # an opaque string
//! ```
//!
//! A failure is recorded only if the engine fails whatever each opaque value turns out to be, which includes "unknown
//! until the apply". An operation that is unsure gives an opaque result. The one exception is behind
//! [`Host::assume`](crate::lang::functions::Host::assume): it goes on with a likely value, and says that it did.

mod attempts;
mod call_cache;
mod calls;
mod conditionals;
mod context;
mod data;
mod events;
mod failure;
mod key_tracker;
mod loops;
mod narrow;
mod opaque;
mod operators;
mod templates;
mod traversal;
mod type_expr;
mod wording;

pub use call_cache::is_same;
pub use context::{Context, SavedContext};
pub use events::{Comparison, Decoding, Events, Miss};
pub use failure::{Actor, Failure};
pub use key_tracker::KeyTracker;
pub use type_expr::read_type;
pub use wording::{Parties, no_such_attribute};

use crate::base::source::{Limit, Span, Text};
use crate::lang::functions::Fault;
use crate::lang::syntax::{Expr, ExprKind, Root, Step};
use crate::lang::value::{Entry, Kind, Mark, Origin, Rank, Selector, Type, Value, convert};
use attempts::Uncertainty;

/// Gives meaning to the names that no `for` has bound.
pub trait Scope {
    /// The value that a reference starts with, and how many of its steps were used to find it.
    fn resolve(&self, root: &Root, steps: &[Step]) -> (Value, usize);

    /// The parts of a call's result that go into something sensitive.
    fn secret_parts(&self, _call: Span) -> &[Selector] {
        &[]
    }

    /// Whether its variables are the root module's, which have no marks but those that they declare.
    fn is_root(&self) -> bool {
        false
    }

    /// Whether this scope defines the function itself, in place of any built-in one.
    fn defines(&self, _function: &str) -> bool {
        false
    }

    /// The result of a function that the scope [defines](Scope::defines).
    fn call(&self, _function: &str, _arguments: &[Value], _at: Span) -> Value {
        Value::OPAQUE
    }
}

#[derive(Clone, Copy)]
enum Names<'a> {
    /// A variable file or a default: no names, and no functions.
    None,
    Scope(&'a dyn Scope),
    /// A template, which sees only the mapping that it was given.
    Given(&'a Value),
}

pub struct Evaluator<'a> {
    context: &'a Context<'a>,
    names: Names<'a>,
    /// The rank of the literals being evaluated.
    rank: Rank,
    bindings: Vec<(Text, Value)>,
    pub failures: Vec<Failure>,
    uncertainty: Uncertainty,
}

impl<'a> Evaluator<'a> {
    fn with_names(context: &'a Context<'a>, names: Names<'a>, rank: Rank) -> Self {
        Evaluator {
            context,
            names,
            rank,
            bindings: Vec::new(),
            failures: Vec::new(),
            uncertainty: Uncertainty::default(),
        }
    }

    pub fn new(context: &'a Context<'a>, scope: &'a dyn Scope) -> Self {
        Self::with_names(context, Names::Scope(scope), Rank::Configuration)
    }

    pub fn constant(context: &'a Context<'a>, rank: Rank) -> Self {
        Self::with_names(context, Names::None, rank)
    }

    /// Runs `work` with one more name in scope.
    pub fn binding<T>(&mut self, name: Text, value: Value, work: impl FnOnce(&mut Self) -> T) -> T {
        self.bindings.push((name, value));
        let result = work(self);
        self.bindings.pop();
        result
    }

    /// The value, or an opaque one if the expression fails, so that one mistake gives one error.
    pub fn value(&mut self, expr: &Expr) -> Value {
        let before = self.failures.len();
        let value = self.eval(expr);
        if self.failures.len() > before {
            Value::OPAQUE
        } else {
            value
        }
    }

    fn eval(&mut self, expr: &Expr) -> Value {
        if let ExprKind::Literal(kind) = &expr.kind {
            return Value {
                kind: kind.clone(),
                origin: self.origin(expr.span),
                mark: Mark::Plain,
            };
        }
        if !self.context.enter(expr.span) {
            self.uncertainty.note_opaque(expr, &Value::OPAQUE);
            return Value::OPAQUE;
        }
        let mut value = if self.context.tracks_keys() {
            self.tracked(expr)
        } else {
            self.compound(expr)
        };
        self.context.leave();
        let is_known_and_in_bounds = match value.kind {
            Kind::Bool(_) | Kind::Number(_) | Kind::Null(_) => true,
            Kind::String(_) => value.weight() <= Limit::ValueSize.max(),
            _ => false,
        };
        if is_known_and_in_bounds {
            return value;
        }
        if value.weight() > Limit::ValueSize.max() {
            value = self.past(Limit::ValueSize, expr.span);
        } else if value.depth() > Limit::Nesting.max() {
            value = self.past(Limit::Nesting, expr.span);
        }
        if value.has_opaque() {
            self.uncertainty.note_opaque(expr, &value);
            // If its type turns out to be wrong, this is the place to show.
            if value.is_opaque() && !value.is_untyped_opaque() && value.origin == Origin::NONE {
                value.origin = self.origin(expr.span);
            }
        }
        value
    }

    /// The larger cases are kept out of line, so that a reference does not pay for their stack frame.
    #[inline]
    fn compound(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Unreadable => Value::OPAQUE,
            ExprKind::Past(limit) => self.past(*limit, expr.span),
            ExprKind::Group(inner) => self.eval(inner),
            // What allocates costs more, so that the budget bounds memory too.
            ExprKind::Tuple(items) if !self.context.spend(4 + items.len(), expr.span) => {
                Value::OPAQUE
            }
            ExprKind::Object(items) if !self.context.spend(4 + 3 * items.len(), expr.span) => {
                Value::OPAQUE
            }
            ExprKind::Tuple(items) => {
                Value::tuple(self.eval_each(items)).at(self.origin(expr.span))
            }
            ExprKind::Object(items) => self.object(items, expr.span),
            ExprKind::Template(parts) => self.template(parts, expr.span),
            ExprKind::Repeated(each) => self.repeated(each),
            ExprKind::Reference(root, steps) => self.reference(root, steps, expr.span),
            ExprKind::Traversal(source, steps) => {
                let value = self.eval(source);
                self.traverse(value, source.span, steps)
            }
            ExprKind::Call(call) => self.call(call, expr.span),
            ExprKind::Negate(operand) => self.negate(operand, expr.span),
            ExprKind::Not(operand) => self.not(operand, expr.span),
            ExprKind::Binary(operator, operands) => self.binary(*operator, operands, expr.span),
            ExprKind::Conditional(parts) => self.conditional(parts, expr.span),
            ExprKind::For(each) => self.each(each, expr.span),
        }
    }

    fn eval_each(&mut self, exprs: &[Expr]) -> Vec<Value> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn origin(&self, span: Span) -> Origin {
        Origin::new(span, self.rank)
    }

    /// Whether to go on with something that is likely but not proved.
    fn assume(&self) -> bool {
        self.context.host.assume()
    }

    fn past(&self, limit: Limit, span: Span) -> Value {
        self.context.reached(limit, span);
        Value::OPAQUE
    }

    /// Records that `culprit`, which is or is in the value of `subject`, makes the operation `at` fail.
    pub fn fail(
        &mut self,
        actor: Actor,
        at: Span,
        subject: Span,
        culprit: &Value,
        fault: Fault,
    ) -> Value {
        self.record(Failure::new(actor, at, subject, culprit.clone(), fault))
    }

    fn record(&mut self, failure: Failure) -> Value {
        // Failures that `try` discards are cheap, but those that pile up take memory.
        const CHEAP_FAILURES: usize = 100_000;
        if self.failures.len() > CHEAP_FAILURES {
            self.context.spend(200, failure.at);
        }
        self.failures.push(failure);
        Value::failed(Type::Any)
    }

    pub fn needs(
        &mut self,
        actor: Actor,
        at: Span,
        subject: Span,
        culprit: &Value,
        what: &'static str,
    ) -> Value {
        self.fail(
            actor,
            at,
            subject,
            culprit,
            Fault::Needs { what, detail: None },
        )
    }

    /// Like [`Self::needs`], where the culprit is one element of the value of `subject`.
    pub fn needs_element(
        &mut self,
        actor: Actor,
        subject: Span,
        culprit: Value,
        what: &'static str,
    ) {
        let fault = Fault::Needs { what, detail: None };
        self.record(Failure {
            is_part: true,
            ..Failure::new(actor, subject, subject, culprit, fault)
        });
    }

    /// The value as a primitive of type `ty`. A null or a value of another kind fails, and gives `None`.
    #[inline]
    pub fn primitive(
        &mut self,
        value: Value,
        ty: &Type,
        actor: Actor,
        at: Span,
        subject: Span,
    ) -> Option<Value> {
        match (&value.kind, ty) {
            (Kind::Bool(_), Type::Bool)
            | (Kind::Number(_), Type::Number)
            | (Kind::String(_), Type::String)
            | (Kind::Failed(_), _) => Some(value),
            _ => self.converted(value, ty, actor, at, subject),
        }
    }

    fn converted(
        &mut self,
        value: Value,
        ty: &Type,
        actor: Actor,
        at: Span,
        subject: Span,
    ) -> Option<Value> {
        match &value.kind {
            Kind::Null(_) => self.fail(actor, at, subject, &value, Fault::NotNull(ty.clone())),
            Kind::Opaque(_)
                if convert(&value, ty).is_ok()
                    || !(actor.checks_unknown_values() || self.assume()) =>
            {
                return Some(value);
            }
            _ => match convert(&value, ty) {
                Ok(converted) => {
                    if *ty == Type::String && actor == Actor::Template {
                        self.context.events.borrow_mut().turned_into_text(&value);
                    }
                    return Some(converted);
                }
                Err(mut wrong) => self.fail(
                    actor,
                    at,
                    subject,
                    &value,
                    Fault::Mismatch(Box::new(wrong.swap_remove(0))),
                ),
            },
        };
        None
    }

    #[inline]
    fn key(&mut self, expr: &Expr) -> Option<Value> {
        let key = match &expr.kind {
            ExprKind::Literal(Kind::String(text)) => {
                return Some(Value::from(Kind::String(text.clone())).at(self.origin(expr.span)));
            }
            ExprKind::Reference(_, steps) if !steps.is_empty() && steps.iter().all(is_static) => {
                let key = Value::OPAQUE.at(self.origin(expr.span));
                self.fail(Actor::Key, expr.span, expr.span, &key, Fault::AmbiguousKey)
            }
            _ => self.eval(expr),
        };
        self.primitive(key, &Type::String, Actor::Key, expr.span, expr.span)
    }

    #[inline(never)]
    fn object(&mut self, items: &[(Expr, Expr)], span: Span) -> Value {
        let (mut entries, mut unknown, mut mark) =
            (Vec::with_capacity(items.len()), None, Mark::Plain);
        for (key_expr, value_expr) in items {
            let key = self.key(key_expr);
            let value = self.eval(value_expr);
            match key {
                Some(Value {
                    kind: Kind::String(key),
                    origin,
                    mark: key_mark,
                }) => {
                    mark = mark.max(key_mark);
                    let is_written_here =
                        value.origin.span == value_expr.span && !value.is_collection();
                    let value = if is_written_here {
                        value.under_name(&key)
                    } else {
                        value
                    };
                    entries.push(Entry { key, origin, value });
                }
                other => unknown = Some(unknown_result(unknown, other, Type::Any)),
            }
        }
        unknown.unwrap_or_else(|| Value::object(entries).at(self.origin(span)).marked(mark))
    }
}

fn is_static(step: &Step) -> bool {
    use crate::lang::syntax::StepKind;
    match &step.kind {
        StepKind::Attribute(_) => true,
        StepKind::Index(key) => matches!(key.kind, ExprKind::Literal(_)),
        StepKind::Splat(_) => false,
    }
}

/// The result of type `ty` when a part is not known: opaque if any such part is, and otherwise failed.
fn unknown_result(so_far: Option<Value>, part: Option<Value>, ty: Type) -> Value {
    if so_far.iter().chain(&part).any(Value::is_opaque) {
        Value::opaque(ty)
    } else {
        Value::failed(ty)
    }
}
