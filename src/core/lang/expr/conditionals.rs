//! `condition ? yes : no`.
//!
//! The engine converts the arm that it takes to a type that both arms share: `true ? 1 : "a"` is `"1"`. So the known
//! parts of an arm stay known only if the type of each opaque part is known, as it is in a typed variable:
//!
//! ```hcl
//! variable "pools" { type = map(object({ subnet = string, size = number })) }
//! for_each = var.create ? var.pools : {} # each `size` is known, though each `subnet` is opaque
//! ```
//!
//! Otherwise the result is opaque, and is likely the arm as it stands.

use super::{Actor, Evaluator, unknown_result};
use crate::base::source::Span;
use crate::lang::functions::Fault;
use crate::lang::syntax::Expr;
use crate::lang::value::{Form, Kind, Mark, Origin, Type, Value, convert_likely, unify};

/// An arm, and its value.
type Arm<'v> = (&'v Value, &'v Expr);

impl Evaluator<'_> {
    #[inline(never)]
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
        // Nothing that the other arm does can fail the expression.
        let operations = self.uncertainty.fallible_operations;
        let other = self.eval(other_expr);
        self.uncertainty.fallible_operations = operations;
        self.failures.truncate(kept);

        let arms = [(&taken, taken_expr), (&other, other_expr)];
        let (Some(choice), Some(_)) = (&choice, chosen) else {
            return self.either_arm(choice, arms, at);
        };
        let result = self.taken_arm(arms, at);
        if !result.is_known() {
            return result.marked(choice.mark.only_secret());
        }
        let origin = blame_for_choice(&result, choice);
        result.at(origin).marked(choice.mark.only_secret())
    }

    /// The result when the condition is opaque, or has failed.
    fn either_arm(&mut self, choice: Option<Value>, [a, b]: [Arm<'_>; 2], at: Span) -> Value {
        if !a.0.has_exact_type() || !b.0.has_exact_type() {
            return Value::OPAQUE;
        }
        let common = self.common_type(a, b, at).unwrap_or(Type::Any);
        // The names in an object's type are its keys, which may be secret.
        let mark = if common.is_primitive() {
            Mark::Plain
        } else {
            a.0.deep_mark().max(b.0.deep_mark())
        };
        unknown_result(None, choice, common).marked(mark.only_secret())
    }

    /// The arm that was chosen, converted to the type that it shares with the other.
    fn taken_arm(&mut self, arms: [Arm<'_>; 2], at: Span) -> Value {
        let [(taken, taken_expr), (other, _)] = arms;
        if matches!(other.kind, Kind::Null(Type::Any) | Kind::Failed(Type::Any)) {
            return taken.clone();
        }
        if !taken.has_exact_type() || !other.has_exact_type() {
            return self.beside_unknown_type(taken, other);
        }
        let Some(common) = self.common_type(arms[0], arms[1], at) else {
            return Value::failed(Type::Any);
        };
        let host = &self.context.host;
        let converted = if taken.ty() == common {
            Ok(taken.clone())
        } else {
            host.convert(taken, &common)
        };
        converted.unwrap_or_else(|_| {
            let fault = Fault::Arms {
                other: other.clone(),
            };
            self.fail(Actor::Condition, at, taken_expr.span, taken, fault)
        })
    }

    /// The same when an opaque part of either arm hides the type that they share.
    fn beside_unknown_type(&mut self, taken: &Value, other: &Value) -> Value {
        // A string has the most general type of its kind, and so has a list beside `[]` or a map beside `{}`.
        let is_other_empty =
            other.is_collection() && other.child_count() == 0 && other.ty_of_elements().is_none();
        let keeps_its_type = match taken.ty_of_elements() {
            Some(_) => {
                is_other_empty && taken.as_mapping().is_some() == other.as_mapping().is_some()
            }
            None => !taken.is_collection() && taken.ty() == Type::String && !taken.is_null(),
        };
        if keeps_its_type {
            return taken.clone();
        }
        if !self.assume() {
            return Value::OPAQUE;
        }
        let is_tuple = taken
            .as_sequence()
            .is_some_and(|sequence| sequence.form == Form::Tuple);
        match other.ty() {
            other @ (Type::List(_) | Type::Set(_)) if is_tuple => {
                convert_likely(taken, &other.with_element(Type::Any)).unwrap_or(Value::OPAQUE)
            }
            Type::Any if is_tuple => {
                self.context.note_possible_set(taken);
                taken.clone()
            }
            _ => taken.clone(),
        }
    }

    fn common_type(&mut self, a: Arm<'_>, b: Arm<'_>, at: Span) -> Option<Type> {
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
