//! Walks the expressions that Terragrunt is sure to evaluate, and checks the names that they start with.
//!
//! In `try(local.a, b ? local.c : 1, [for x in local.d : x.e])` none is sure. Without the `try`, `b` and `local.d` are.

use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::syntax::{Assignment, Body, Expr, ExprKind, Operator};

/// Names that people bring from Terraform or misspell, and what to write instead. Any other unknown name is opaque,
/// since a later Terragrunt may define it.
const WRONG_NAMES: [(&str, &str); 7] = [
    (
        "var",
        "Terragrunt has no variables; use `local`, `values` or `get_env`",
    ),
    ("locals", "write `local`"),
    ("value", "write `values`"),
    ("dependencies", "write `dependency`"),
    (
        "inputs",
        "move the value into `locals`, and read it from there",
    ),
    (
        "module",
        "read another unit's outputs with a `dependency` block",
    ),
    ("data", "data sources can be read only in the module"),
];

/// Visits the assignments of a body and of all blocks in it.
pub fn each_assignment<'a>(body: &'a Body, visit: &mut impl FnMut(&'a Assignment)) {
    body.attributes.iter().for_each(&mut *visit);
    for block in &body.blocks {
        each_assignment(&block.body, visit);
    }
}

/// Visits each part of an expression whose failure would fail the whole.
pub fn each_certain<'a>(expr: &'a Expr, visit: &mut impl FnMut(&'a Expr)) {
    visit(expr);
    match &expr.kind {
        ExprKind::Call(call) if matches!(call.name.text.as_str(), "try" | "can") => {}
        ExprKind::Conditional(parts) => each_certain(&parts[0], visit),
        ExprKind::For(each) => each_certain(&each.collection, visit),
        ExprKind::Binary(Operator::And | Operator::Or, _) => {}
        _ => expr.for_each_child(&mut |child| each_certain(child, visit)),
    }
}

/// The error for a reference whose first name Terragrunt does not define at that place.
pub fn undefined_name(reference: &Expr, is_in_locals: bool) -> Option<Diagnostic> {
    let ExprKind::Reference(root, _) = &reference.kind else {
        return None;
    };
    let name = root.as_str();
    let (summary, help) = if name == "dependency" && is_in_locals {
        (
            plain!("`locals` cannot read `dependency`"),
            "Terragrunt evaluates locals first; read the output in `inputs`",
        )
    } else {
        let (_, help) = WRONG_NAMES.iter().find(|(wrong, _)| *wrong == name)?;
        (
            plain!("`{name}` is not defined in Terragrunt's files"),
            *help,
        )
    };
    let error = Diagnostic::load_error(Code::UNDECLARED_REFERENCE, summary);
    Some(error.at(reference.span, "").help(help))
}
