//! The values that a variable's validations name for a place in it.
//!
//! `schema` states a rule only where it can do so exactly, and only on declared types. A suggestion need not be
//! exact, so this also looks under `any`, into locals, and past conditions.

use super::declarations::{Declaration, Scope};
use crate::config::Module;
use crate::syntax::{Expr, ExprKind, Operator};
use crate::value::likely::looks_secret;
use crate::value::{Kind, Value};

pub fn of(declaration: &Declaration<'_>) -> Vec<Value> {
    let mut search = Search {
        module: declaration.module,
        scope: Scope::of(declaration),
        found: Vec::new(),
    };
    for rule in &declaration.variable.validations {
        search.demands(&rule.test);
    }
    let mut found = search.found;
    found.retain(|value| !value.is_null() && !value.as_str().is_some_and(looks_secret));
    found
}

struct Search<'d> {
    module: &'d Module,
    scope: Scope<'d>,
    found: Vec<Value>,
}

impl Search<'_> {
    fn is_subject(&self, expr: &Expr) -> bool {
        self.scope.way_from(expr).is_some_and(<[_]>::is_empty)
    }

    /// Looks through an expression that has to be true. What is negated, or only picks an arm, demands nothing.
    fn demands(&mut self, test: &Expr) {
        match &test.ungrouped().kind {
            ExprKind::Binary(Operator::And | Operator::Or, sides) => {
                sides.iter().for_each(|side| self.demands(side));
            }
            ExprKind::Binary(Operator::Eq, sides) => {
                for (own, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
                    if self.is_subject(own) {
                        self.found.extend(literal(other));
                    }
                }
            }
            ExprKind::Conditional(parts) => parts[1..].iter().for_each(|arm| self.demands(arm)),
            ExprKind::Tuple(tests) => tests.iter().for_each(|test| self.demands(test)),
            ExprKind::For(each) => {
                let elements = self.scope.elements(&each.collection);
                self.scope.bound.push((each.value_name.clone(), elements));
                self.demands(&each.value);
                self.scope.bound.pop();
            }
            ExprKind::Call(call) => match (call.name.text.as_str(), &call.arguments[..]) {
                ("contains", [list, value]) if self.is_subject(value) => {
                    self.found.extend(self.listed(list).unwrap_or_default());
                }
                ("regex", [pattern, value]) if self.is_subject(value) => {
                    self.found.extend(alternatives(pattern).unwrap_or_default());
                }
                ("alltrue" | "anytrue" | "flatten" | "can" | "try", [first, ..]) => {
                    self.demands(first);
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// The items of a list, or the keys of an object, that is written there or in a local.
    fn listed(&self, list: &Expr) -> Option<Vec<Value>> {
        let inner = |function| list.as_call(function)?.first();
        let list = inner("keys").or_else(|| inner("toset")).unwrap_or(list);
        let written = match list.as_member_of("local") {
            Some((name, [])) => &self.module.locals.get(name)?.value,
            _ => list,
        };
        Some(match &written.ungrouped().kind {
            ExprKind::Tuple(items) => items.iter().filter_map(literal).collect(),
            ExprKind::Object(items) => items.iter().filter_map(|(key, _)| literal(key)).collect(),
            _ => return None,
        })
    }
}

fn literal(expr: &Expr) -> Option<Value> {
    match &expr.ungrouped().kind {
        ExprKind::Literal(kind @ (Kind::Bool(_) | Kind::Number(_) | Kind::String(_))) => {
            Some(kind.clone().into())
        }
        _ => None,
    }
}

/// The words of a pattern such as `^(dev|prod)$`.
fn alternatives(pattern: &Expr) -> Option<Vec<Value>> {
    let inner = pattern.as_text()?.strip_prefix("^(")?.strip_suffix(")$")?;
    let inner = inner.strip_prefix("?:").unwrap_or(inner);
    let is_plain = inner
        .chars()
        .all(|c| c.is_alphanumeric() || "|-_".contains(c));
    is_plain.then(|| inner.split('|').map(Value::string).collect())
}
