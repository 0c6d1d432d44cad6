//! Finds the fallbacks of secrets. A value that stands in for a secret is a secret too.
//!
//! ```hcl
//! a = try(var.db.password, "hunter2")
//! b = lookup(var.db, "password", "hunter2")
//! c = coalesce(var.password, "hunter2")
//! d = var.password != null ? var.password : "hunter2"
//! ```

use super::{Module, Target};
use crate::base::source::{Span, Spans};
use crate::lang::functions::{Flow, flow_of};
use crate::lang::syntax::{Expr, ExprKind, Step};
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{Kind, Mark};

/// The operands of this very expression that may stand in for a secret.
pub fn secret_fallbacks<'e>(expr: &'e Expr, module: &Module) -> &'e [Expr] {
    let is_secret = |expr: &Expr| reads_secret(expr, module);
    match &expr.kind {
        ExprKind::Conditional(parts) if is_secret(&parts[1]) => &parts[2..],
        ExprKind::Conditional(parts) if is_secret(&parts[2]) => &parts[1..2],
        ExprKind::Call(call) => match flow_of(call) {
            Flow::Lookup if is_secret(expr) => call.arguments.get(2..).unwrap_or_default(),
            Flow::FirstOf(_) => {
                let first = call.arguments.iter().position(is_secret);
                first.map_or(&[], |first| &call.arguments[first + 1..])
            }
            _ => &[],
        },
        _ => &[],
    }
}

/// Whether the value is read under a secret's name or from a sensitive variable, perhaps through a function.
fn reads_secret(expr: &Expr, module: &Module) -> bool {
    let has_secret_name = |steps: &[Step]| {
        let last = steps.iter().rev().find_map(Step::name);
        last.is_some_and(|name| is_secret_name(name))
    };
    let is_sensitive_variable = matches!(module.target_of(expr),
        Some((Target::Variable(id), _)) if module.variables[id].mark > Mark::Plain);
    match &expr.ungrouped().kind {
        ExprKind::Reference(root, steps) => {
            is_sensitive_variable || is_secret_name(root) || has_secret_name(steps)
        }
        ExprKind::Traversal(_, steps) => has_secret_name(steps),
        ExprKind::Call(call) => match (flow_of(call), &call.arguments[..]) {
            (Flow::Lookup, [_, key, ..]) if key.as_text().is_some_and(|it| is_secret_name(it)) => {
                true
            }
            (Flow::Measured | Flow::FileContent, _) | (_, []) => false,
            (_, [first, ..]) => reads_secret(first, module),
        },
        _ => false,
    }
}

impl Module {
    /// Where each string and number is written that may stand in for a secret.
    pub fn secret_fallbacks(&self) -> &Spans {
        self.secret_fallbacks.get_or_init(|| {
            let mut spans = Vec::new();
            self.for_each_slot(|slot| {
                slot.expr.walk(&mut |expr| {
                    for fallback in secret_fallbacks(expr, self) {
                        add_literals(fallback, &mut spans);
                    }
                });
            });
            Spans::new(spans)
        })
    }
}

/// Keys, indexes and conditions only select a value, so they stay visible.
fn add_literals(expr: &Expr, spans: &mut Vec<Span>) {
    match &expr.kind {
        ExprKind::Literal(Kind::String(text)) if text.is_empty() => {}
        ExprKind::Literal(Kind::String(_) | Kind::Number(_)) => spans.push(expr.span),
        ExprKind::Reference(..) => {}
        ExprKind::Traversal(source, _) => add_literals(source, spans),
        ExprKind::Object(items) => items
            .iter()
            .for_each(|(_, value)| add_literals(value, spans)),
        ExprKind::Conditional(parts) => parts[1..].iter().for_each(|arm| add_literals(arm, spans)),
        _ => expr.for_each_child(&mut |child| add_literals(child, spans)),
    }
}
