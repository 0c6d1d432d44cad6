//! Arithmetic, comparisons and logic.

use super::{Actor, Comparison, Evaluator, unknown_result};
use crate::base::flavor::Feature;
use crate::base::source::{Limit, Span};
use crate::lang::syntax::{Expr, Operator};
use crate::lang::value::{Kind, NumberError, Rank, Type, Value, convert};

fn computed(result: impl Into<Value>, left: &Value, right: &Value) -> Value {
    result
        .into()
        .at(left.origin.or(right.origin).derived())
        .marked(left.mark.max(right.mark))
}

impl Evaluator<'_> {
    pub(super) fn operand(
        &mut self,
        expr: &Expr,
        ty: &Type,
        actor: Actor,
        at: Span,
    ) -> Option<Value> {
        let value = self.eval(expr);
        self.primitive(value, ty, actor, at, expr.span)
    }

    #[inline(never)]
    pub(super) fn negate(&mut self, operand: &Expr, at: Span) -> Value {
        match self.operand(operand, &Type::Number, Actor::Word("-"), at) {
            Some(
                ref value @ Value {
                    kind: Kind::Number(ref number),
                    ..
                },
            ) => computed(number.negated(), value, value),
            other => unknown_result(None, other, Type::Number),
        }
    }

    #[inline(never)]
    pub(super) fn not(&mut self, operand: &Expr, at: Span) -> Value {
        match self.operand(operand, &Type::Bool, Actor::Word("!"), at) {
            Some(
                ref value @ Value {
                    kind: Kind::Bool(flag),
                    ..
                },
            ) => computed(!flag, value, value),
            other => unknown_result(None, other, Type::Bool),
        }
    }

    #[inline(never)]
    pub(super) fn binary(
        &mut self,
        operator: Operator,
        [left, right]: &[Expr; 2],
        at: Span,
    ) -> Value {
        use Operator::*;
        let result_type = match operator {
            And | Or => return self.logical(operator, left, right, at),
            Eq | NotEq => return self.equality(operator == Eq, left, right, at),
            Less | LessEq | Greater | GreaterEq => Type::Bool,
            Plus | Minus | Mul | Div | Mod => Type::Number,
        };
        let (actor, before) = (Actor::Operator(operator), self.failures.len());
        let (first, second) = (self.eval(left), self.eval(right));
        // The engine stops at an operand of unknown type, before it looks for a null.
        if first.is_opaque() && second.is_null() && !self.assume() {
            return Value::opaque(result_type);
        }
        let first = self.primitive(first, &Type::Number, actor, at, left.span);
        let second = self.primitive(second, &Type::Number, actor, at, right.span);
        let numbers = first
            .as_ref()
            .and_then(Value::as_number)
            .zip(second.as_ref().and_then(Value::as_number));
        let (Some((a, b)), Some(first), Some(second), true) =
            (numbers, &first, &second, self.failures.len() == before)
        else {
            return unknown_result(first, second, result_type);
        };
        let outcome = match operator {
            Plus => a.add(b),
            Minus => a.subtract(b),
            Mul => a.multiply(b),
            Div => a.divide(b),
            Mod => a.remainder(b),
            Less => return computed(a.compare(b).is_lt(), first, second),
            Greater => return computed(a.compare(b).is_gt(), first, second),
            LessEq => return computed(a.compare(b).is_lt() || a.equals(b), first, second),
            _ => return computed(a.compare(b).is_gt() || a.equals(b), first, second),
        };
        match outcome {
            Ok(number) => computed(number, first, second),
            Err(NumberError::OutOfRange) => self.past(Limit::Exponent, at),
            Err(NumberError::NotANumber) if operator == Mod => Value::OPAQUE,
            Err(NumberError::NotANumber) => {
                let (blamed, span) = if first.origin.rank > second.origin.rank {
                    (first, left.span)
                } else {
                    (second, right.span)
                };
                self.needs(
                    actor,
                    at,
                    span,
                    blamed,
                    "operands for which the result is defined",
                );
                Value::failed(Type::Number)
            }
        }
    }

    fn equality(&mut self, wants_equal: bool, left: &Expr, right: &Expr, at: Span) -> Value {
        let before = self.failures.len();
        let (left, right) = (self.eval(left), self.eval(right));
        if self.failures.len() > before {
            return Value::failed(Type::Bool);
        }
        let has_null = left.is_null() || right.is_null();
        if ![&left, &right].iter().all(|side| {
            if has_null {
                side.is_known()
            } else {
                side.is_wholly_known()
            }
        }) {
            return Value::opaque(Type::Bool);
        }
        if !self
            .context
            .spend(left.weight().min(right.weight()) / 4, at)
        {
            return Value::OPAQUE;
        }
        let equal = left.equals(&right);
        if !equal && !has_null {
            self.note_if_only_types_differ(&left, &right, at);
        }
        let inner = if has_null {
            left.mark
        } else {
            left.deep_mark().max(right.deep_mark())
        };
        computed(equal == wants_equal, &left, &right).marked(inner)
    }

    fn note_if_only_types_differ(&self, left: &Value, right: &Value, at: Span) {
        let (supplied, other) = if left.origin.rank == Rank::Supplied {
            (left, right)
        } else {
            (right, left)
        };
        let as_text = |value: &Value| convert(value, &Type::String).ok();
        let alike = match (&supplied.kind, &other.kind) {
            _ if supplied.origin.rank != Rank::Supplied => false,
            (Kind::String(_), Kind::Bool(_) | Kind::Number(_))
            | (Kind::Bool(_) | Kind::Number(_), Kind::String(_)) => as_text(supplied)
                .zip(as_text(other))
                .is_some_and(|(a, b)| a.equals(&b)),
            _ => supplied.same_content(other),
        };
        let comparisons = &mut self.context.events.borrow_mut().comparisons;
        if alike && comparisons.iter().all(|known| known.at != at) {
            comparisons.push(Comparison {
                at,
                supplied: supplied.clone(),
                other: other.clone(),
            });
        }
    }

    /// A side that decides the result hides a failure of the other, but not a value of the wrong type.
    fn logical(&mut self, operator: Operator, left: &Expr, right: &Expr, at: Span) -> Value {
        let (decisive, actor, start) = (
            operator == Operator::Or,
            Actor::Operator(operator),
            self.failures.len(),
        );
        let first = self.eval(left);
        let middle = self.failures.len();
        let second = self.eval(right);
        let end = self.failures.len();
        let [first, second] =
            [(first, left.span), (second, right.span)].map(|(value, span)| match &value.kind {
                Kind::Null(Type::Any | Type::Bool | Type::String) => Some(value),
                Kind::Failed(ty) if !matches!(ty, Type::Any | Type::Bool | Type::String) => None,
                _ => self.primitive(value, &Type::Bool, actor, at, span),
            });
        let (Some(first), Some(second)) = (first, second) else {
            return Value::failed(Type::Bool);
        };
        // Here the engines take a null for false.
        let decides = |side: &Value| side.is_known() && (side.as_bool() == Some(true)) == decisive;
        let marks = first.mark.max(second.mark);
        let has_failure_or_null = end > start || first.is_null() || second.is_null();
        if has_failure_or_null && !self.context.has(Feature::ShortCircuit, at) {
            self.primitive(first, &Type::Bool, actor, at, left.span);
            self.primitive(second, &Type::Bool, actor, at, right.span);
            return Value::failed(Type::Bool);
        }
        // An older engine fails here, so whether a `try` around this succeeds depends on the version.
        self.uncertainty.version_differences +=
            usize::from(has_failure_or_null && (decides(&first) || decides(&second)));
        if decides(&first) {
            let is_disputed = self
                .failures
                .drain(middle..)
                .any(|failure| failure.is_disputed);
            // Before OpenTofu 1.10 and Terraform 1.12, `false && unknown` is unknown.
            return if (second.is_opaque() || is_disputed) && !self.assume() {
                Value::opaque(Type::Bool)
            } else {
                computed(decisive, &first, &first).marked(marks)
            };
        }
        if decides(&second) {
            let is_disputed = self
                .failures
                .drain(start..middle)
                .any(|failure| failure.is_disputed);
            // With an unknown left side an older engine gives an unknown result.
            return if (first.is_opaque() || is_disputed) && !self.assume() {
                Value::opaque(Type::Bool)
            } else {
                computed(decisive, &second, &second).marked(marks)
            };
        }
        if first.is_opaque() || second.is_opaque() {
            self.failures.truncate(start);
            return Value::opaque(Type::Bool);
        }
        if end > start {
            return Value::failed(Type::Bool);
        }
        let first = self.primitive(first, &Type::Bool, actor, at, left.span);
        match (
            first,
            self.primitive(second, &Type::Bool, actor, at, right.span),
        ) {
            (Some(first), Some(second)) if first.is_known() && second.is_known() => {
                computed(!decisive, &second, &first)
            }
            _ => Value::failed(Type::Bool),
        }
    }
}
