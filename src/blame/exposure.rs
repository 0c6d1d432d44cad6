//! The message for a root output that would show something sensitive.

use crate::config::{Module, Output, Variable};
use crate::diagnostic::{Code, Diagnostic, plain};
use crate::evaluation::Evaluation;
use crate::ids::Id;
use crate::source::Span;
use crate::syntax::Expr;
use crate::value::Mark;

pub fn tell(evaluation: &Evaluation<'_>, output: Id<Output>) -> Diagnostic {
    let root = evaluation.setup.tree.root();
    let output = &root.outputs[output];
    let source = sensitive_variable(root, &output.value);
    let what = source.map_or("a sensitive value".to_owned(), |variable| {
        format!("the sensitive `var.{}`", variable.name)
    });
    Diagnostic::error(
        Code::SENSITIVE_OUTPUT,
        plain!("the output `{}` would show {what}", output.name),
    )
    .at(output.header, "not marked sensitive")
    .with(
        source.map_or(Span::NONE, |variable| variable.header),
        "declared sensitive here",
    )
    .with(output.value.span, "it is part of this value")
    .help("add `sensitive = true` to the output, or leave the secret out of it")
}

/// A sensitive variable that an expression reads, directly or through locals.
fn sensitive_variable<'m>(module: &'m Module, expr: &'m Expr) -> Option<&'m Variable> {
    let mut pending = vec![expr];
    let mut seen = foldhash::HashSet::default();
    let mut found = None;
    while let (Some(expr), None) = (pending.pop(), found) {
        expr.free_references(&mut Vec::new(), &mut |reference| {
            let variable = reference
                .as_member_of("var")
                .and_then(|(name, _)| module.variables.get(name));
            found = found.or(variable.filter(|variable| variable.mark == Mark::Sensitive));
            let local = reference
                .as_member_of("local")
                .filter(|(name, _)| seen.insert(*name));
            pending.extend(
                local
                    .and_then(|(name, _)| module.locals.get(name))
                    .map(|local| &local.value),
            );
        });
    }
    found
}
