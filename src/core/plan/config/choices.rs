//! The values that a condition names as the allowed ones.
//!
//! `schema` states a rule only where it can do so exactly, and only on declared types. A suggestion need not be
//! exact, so this also looks into locals, and past conditions.

use super::Module;
use crate::lang::syntax::{Builtin, Expr, ExprKind, For, Operator};
use crate::lang::value::likely::{is_secret_name, looks_secret};
use crate::lang::value::{Kind, Value};

/// One comparison in a condition.
pub struct Choices<'e> {
    /// What is compared.
    pub subject: &'e Expr,
    /// The `for` expressions around it, from the outermost.
    pub loops: Vec<&'e For>,
    /// None is null, or a likely secret.
    pub values: Vec<Value>,
}

pub fn choices_in<'e>(test: &'e Expr, module: &Module) -> Vec<Choices<'e>> {
    let mut search = Search {
        module,
        loops: Vec::new(),
        found: Vec::new(),
    };
    search.demands(test);
    search.found
}

struct Search<'e, 'm> {
    module: &'m Module,
    loops: Vec<&'e For>,
    found: Vec<Choices<'e>>,
}

impl<'e> Search<'e, '_> {
    fn add(&mut self, subject: &'e Expr, values: Option<Vec<Value>>) {
        let Some(mut values) = values else { return };
        values.retain(|value| !value.as_str().is_some_and(looks_secret));
        self.found.push(Choices {
            subject,
            loops: self.loops.clone(),
            values,
        });
    }

    /// Looks through an expression that has to be true. What is negated, or only picks an arm, demands nothing.
    fn demands(&mut self, test: &'e Expr) {
        match &test.ungrouped().kind {
            ExprKind::Binary(Operator::And | Operator::Or, sides) => {
                sides.iter().for_each(|side| self.demands(side));
            }
            ExprKind::Binary(Operator::Eq, sides) => {
                for (own, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
                    self.add(own, literal(other).map(|value| vec![value]));
                }
            }
            ExprKind::Conditional(parts) => parts[1..].iter().for_each(|arm| self.demands(arm)),
            ExprKind::Tuple(tests) => tests.iter().for_each(|test| self.demands(test)),
            ExprKind::For(each) => {
                self.loops.push(each);
                self.demands(&each.value);
                self.loops.pop();
            }
            ExprKind::Call(call) => match (call.builtin, &call.arguments[..]) {
                (Some(Builtin::Contains), [list, value]) => self.add(value, self.listed(list)),
                (Some(Builtin::Regex), [pattern, value]) => self.add(value, alternatives(pattern)),
                (
                    Some(
                        Builtin::AllTrue
                        | Builtin::AnyTrue
                        | Builtin::Flatten
                        | Builtin::Can
                        | Builtin::Try,
                    ),
                    [first, ..],
                ) => {
                    self.demands(first);
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// The items of a list, or the keys of an object, that is written there or in a local.
    fn listed(&self, list: &Expr) -> Option<Vec<Value>> {
        let inner = |function| list.as_builtin(function)?.first();
        let list = inner(Builtin::Keys)
            .or_else(|| inner(Builtin::ToSet))
            .unwrap_or(list);
        let written = match list.as_member_of("local") {
            Some((name, [])) if !is_secret_name(name) => &self.module.locals.get(name)?.value,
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
