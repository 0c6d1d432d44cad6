//! `always-unequal`.

use crate::check::instance::Run;
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Comparison, Failure};
use crate::syntax::{Expr, ExprKind, Operator};
use crate::value::{Kind, Value};

pub fn always_unequal(run: &Run<'_>) -> Vec<Diagnostic> {
    let comparisons = run.context.comparisons.take();
    comparisons
        .iter()
        .filter(|comparison| !tests_other_spelling(run, comparison))
        .map(|comparison| warning(run, comparison))
        .collect()
}

fn warning(
    run: &Run<'_>,
    Comparison {
        at,
        supplied,
        other,
    }: &Comparison,
) -> Diagnostic {
    let (inputs, span) = (&run.prepared.inputs, supplied.origin.span);
    let owner = inputs
        .offers
        .iter()
        .filter_map(|offers| offers.last())
        .find(|winner| winner.value_span().contains(span));
    let name = owner.map_or("a supplied value".to_owned(), |winner| {
        format!("a value of `var.{}`", winner.name)
    });
    let kind = |value: &Value| value.ty().noun();
    let comparison =
        Failure::source_of(*at, run.context.sources).unwrap_or_else(|| "a comparison".to_owned());
    let help = match (&supplied.kind, &other.kind) {
        _ if supplied.is_collection() && supplied.child_count() == 0 => {
            "test for emptiness with `length(...) == 0`"
        }
        _ if supplied.is_collection() => {
            "convert both sides alike, as with `tolist()` or `tomap()`"
        }
        (Kind::Bool(_), _) | (_, Kind::Bool(_)) => {
            "declare it as a `bool`, or convert it with `tobool()`"
        }
        _ => "declare it as a `number`, or convert it with `tonumber()`",
    };
    let other_kind = if kind(supplied) == kind(other) {
        format!("{} of another type", kind(other))
    } else {
        kind(other).to_owned()
    };
    let summary = format!(
        "the sides of {comparison} are never equal: {name} is {}, and the other side {other_kind}",
        kind(supplied)
    );
    Diagnostic::warning(Code::AlwaysUnequal, summary)
        .at(span, format!("this arrives as {}", kind(supplied)))
        .with(*at, "compared here")
        .note("`==` and `!=` convert nothing, so values of different types are unequal")
        .help(help)
}

/// Whether the expression around the comparison also compares the same thing with a like value, or takes its length.
fn tests_other_spelling(run: &Run<'_>, comparison: &Comparison) -> bool {
    let sources = run.context.sources;
    let text = |expr: &Expr| {
        sources
            .file(expr.span)
            .map(|file| file.text(expr.span).replace(['"', ' '], ""))
    };
    let sides = |part: &Expr| match &part.kind {
        ExprKind::Binary(Operator::Eq | Operator::NotEq, sides) => {
            let mut sides = [text(&sides[0]), text(&sides[1])];
            sides.sort();
            Some(sides)
        }
        _ => None,
    };
    let mut found = false;
    let mut inspect = |expr: &Expr, _: &mut Vec<&str>| {
        if expr.span.contains(comparison.at) {
            let mut own = None;
            expr.walk(&mut |part| {
                own = own
                    .take()
                    .or_else(|| sides(part).filter(|_| part.span == comparison.at))
            });
            expr.walk(&mut |part| {
                let measured = part.as_call("length").and_then(<[Expr]>::first).map(text);
                found |= part.span != comparison.at && own.is_some() && sides(part) == own;
                found |= comparison.supplied.is_collection()
                    && own
                        .iter()
                        .flatten()
                        .any(|side| Some(side) == measured.as_ref());
            });
        }
    };
    run.prepared
        .tree
        .nodes
        .iter()
        .for_each(|node| node.module.for_each_expression(&mut inspect));
    found
}
