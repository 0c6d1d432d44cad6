//! Operators and conditionals.

use super::{Actor, Comparison, Evaluator, worse};
use crate::base::flavor::Feature;
use crate::base::source::{Limit, Span};
use crate::lang::functions::Fault;
use crate::lang::syntax::{Expr, Operator};
use crate::lang::value::{
    Kind, NumberError, Origin, Rank, Type, Value, convert, unify, unify_values,
};

fn computed(result: impl Into<Value>, left: &Value, right: &Value) -> Value {
    result
        .into()
        .at(left.origin.or(right.origin).derived())
        .marked(left.mark.max(right.mark))
}

impl Evaluator<'_> {
    fn operand(&mut self, expr: &Expr, ty: &Type, actor: Actor, at: Span) -> Option<Value> {
        let value = self.eval(expr);
        self.primitive(value, ty, actor, at, expr.span)
    }

    pub(super) fn negate(&mut self, operand: &Expr, at: Span) -> Value {
        match self.operand(operand, &Type::Number, Actor::Word("-"), at) {
            Some(
                ref value @ Value {
                    kind: Kind::Number(ref number),
                    ..
                },
            ) => computed(number.negated(), value, value),
            other => worse(None, other, Type::Number),
        }
    }

    pub(super) fn not(&mut self, operand: &Expr, at: Span) -> Value {
        match self.operand(operand, &Type::Bool, Actor::Word("!"), at) {
            Some(
                ref value @ Value {
                    kind: Kind::Bool(flag),
                    ..
                },
            ) => computed(!flag, value, value),
            other => worse(None, other, Type::Bool),
        }
    }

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
        if first.is_opaque() && second.is_null() {
            return Value::OPAQUE;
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
            return worse(first, second, result_type);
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
            return Value::OPAQUE;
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
        self.opaque_reads +=
            usize::from(has_failure_or_null && (decides(&first) || decides(&second)));
        if decides(&first) {
            let is_disputed = self
                .failures
                .drain(middle..)
                .any(|failure| failure.is_disputed);
            // Before OpenTofu 1.10 and Terraform 1.12, `false && unknown` is unknown.
            return if second.is_opaque() || is_disputed {
                Value::OPAQUE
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
            return if first.is_opaque() || is_disputed {
                Value::OPAQUE
            } else {
                computed(decisive, &second, &second).marked(marks)
            };
        }
        if first.is_opaque() || second.is_opaque() {
            self.failures.truncate(start);
            return Value::OPAQUE;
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

    pub(super) fn conditional(&mut self, [condition, yes, no]: &[Expr; 3], at: Span) -> Value {
        let choice = self.operand(condition, &Type::Bool, Actor::Condition, condition.span);
        let chosen = choice.as_ref().and_then(Value::as_bool);
        let (taken_expr, other_expr) = if chosen == Some(false) {
            (no, yes)
        } else {
            (yes, no)
        };
        let start = self.failures.len();
        let taken = self.eval(taken_expr);
        let kept = if chosen.is_some() {
            self.failures.len()
        } else {
            start
        };
        let other = self.eval(other_expr);
        self.failures.truncate(kept);

        let (Some(choice), Some(_)) = (&choice, chosen) else {
            if taken.has_opaque() || other.has_opaque() {
                return Value::OPAQUE;
            }
            let common = self.common_type((&taken, taken_expr), (&other, other_expr), at);
            return worse(None, choice, common.unwrap_or(Type::Any));
        };
        let is_untyped =
            |value: &Value| matches!(value.kind, Kind::Null(Type::Any) | Kind::Failed(Type::Any));
        let result = match () {
            _ if is_untyped(&other) || (taken.as_text().is_some() && other.is_opaque()) => taken,
            // An opaque part of either arm may change the type of the result.
            _ if taken.has_opaque() || other.has_opaque() => return Value::OPAQUE,
            _ => match self
                .common_type((&taken, taken_expr), (&other, other_expr), at)
                .map(|ty| unify_values(&taken, &ty))
            {
                Some(Ok(converted)) => converted,
                Some(Err(_)) => {
                    return self.fail(
                        Actor::Condition,
                        at,
                        taken_expr.span,
                        &taken,
                        Fault::Arms { other },
                    );
                }
                None => return Value::failed(Type::Any),
            },
        };
        let origin = blame_for_choice(&result, choice);
        result.at(origin).marked(choice.mark.only_secret())
    }

    fn common_type(&mut self, a: (&Value, &Expr), b: (&Value, &Expr), at: Span) -> Option<Type> {
        match (&a.0.kind, &b.0.kind) {
            (Kind::Null(Type::Any), _) => return Some(b.0.ty()),
            (_, Kind::Null(Type::Any)) => return Some(a.0.ty()),
            (Kind::Failed(Type::Any), _) | (_, Kind::Failed(Type::Any)) => return Some(Type::Any),
            _ => {}
        }
        let (first, second) = if a.1.span.start <= b.1.span.start {
            (a.0.ty(), b.0.ty())
        } else {
            (b.0.ty(), a.0.ty())
        };
        if first == second {
            return Some(first);
        }
        let work = (a.0.weight() + b.0.weight()) * a.0.depth().min(b.0.depth()).max(2) / 4;
        if !self.context.spend(work, at) {
            return None;
        }
        let common = unify([first, second]);
        if common.is_none() {
            let (blamed, other) = if b.0.origin.rank > a.0.origin.rank {
                (b, a)
            } else {
                (a, b)
            };
            self.fail(
                Actor::Condition,
                at,
                blamed.1.span,
                blamed.0,
                Fault::Arms {
                    other: other.0.clone(),
                },
            );
        }
        common
    }
}

/// `1`, `true`, `null` or `[]` in an arm is rarely a mistake in itself: the condition that chose it is to blame.
fn blame_for_choice(result: &Value, choice: &Value) -> Origin {
    let is_trivial =
        result.as_text().is_none_or(|text| text.is_empty()) && result.child_count() == 0;
    if is_trivial && choice.origin.rank > result.origin.rank {
        choice.origin.derived()
    } else {
        result.origin
    }
}
