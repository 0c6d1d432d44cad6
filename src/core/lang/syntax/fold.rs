//! Builds a variable file's plain data as values at once, so that a large file never exists as a tree of expressions.

use super::{Expr, ExprKind};
use crate::base::source::{Span, Text};
use crate::lang::value::{Entry, Kind, Origin, Rank, Value};

fn is_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Literal(_))
}

fn supplied(expr: Expr) -> Value {
    let kind = if let ExprKind::Literal(kind) = expr.kind {
        kind
    } else {
        Value::OPAQUE.kind
    };
    Value::from(kind).at(Origin::new(expr.span, Rank::Supplied))
}

/// Takes the items from `start` on. With `folds`, they are supplied values.
pub fn tuple(items: &mut Vec<Expr>, start: usize, folds: bool, span: Span) -> Expr {
    if !folds || !items[start..].iter().all(is_literal) {
        return Expr::new(ExprKind::Tuple(items.split_off(start)), span);
    }
    Expr::new(
        ExprKind::Literal(Value::tuple(items.drain(start..).map(supplied).collect()).kind),
        span,
    )
}

/// An object with a repeated key stays an expression, in which both can be pointed at.
pub fn object(items: &mut Vec<(Expr, Expr)>, start: usize, folds: bool, span: Span) -> Expr {
    let own = &mut items[start..];
    let is_plain = |(key, value): &(Expr, Expr)| key.as_text().is_some() && is_literal(value);
    if folds && own.iter().all(is_plain) {
        let is_ascending =
            |pairs: &[(Expr, Expr)]| pairs.is_sorted_by(|a, b| a.0.as_text() < b.0.as_text());
        let has_no_repeats = is_ascending(own) || {
            own.sort_by(|a, b| a.0.as_text().cmp(&b.0.as_text()));
            is_ascending(own)
        };
        if has_no_repeats {
            let entry = |(key, value): (Expr, Expr)| Entry {
                origin: Origin::new(key.span, Rank::Supplied),
                key: match key.kind {
                    ExprKind::Literal(Kind::String(key)) => key,
                    _ => Text::new(),
                },
                value: supplied(value),
            };
            return Expr::new(
                ExprKind::Literal(
                    Value::sorted_mapping(None, items.drain(start..).map(entry).collect()).kind,
                ),
                span,
            );
        }
    }
    Expr::new(ExprKind::Object(items.split_off(start)), span)
}
