//! `always-unequal`: an `==` or `!=` between a supplied value and one that differs from it only in type.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::source::Sources;
use crate::lang::diagnostic::{Code, Diagnostic, plain, quote, say};
use crate::lang::expr::Comparison;
use crate::lang::syntax::{Builtin, Expr, ExprKind, Operator};
use crate::lang::value::Kind;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("always-unequal", PAGE);

const PAGE: &str = r#"
A supplied value is compared with one that differs from it only in type.

`==` and `!=` convert nothing: `"true"` is not `true`, and an empty `list(string)` is not `[]`. There is no warning if
the expression tests the other spelling too.

```hcl
# main.tf
variable "enabled" { default = false }
output "on" { value = var.enabled == true }
```

```console
$ tofu plan -var enabled=true
```

Fix: declare the type, so that the value is converted first.

```hcl
# main.tf
variable "enabled" {
  type    = bool
  default = false
}
output "on" { value = var.enabled == true }
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for comparison in &context.evaluation.events.expressions.comparisons {
        if !tests_other_spelling(context, comparison) {
            warnings.add(warning(context, comparison));
        }
    }
}

fn warning(
    context: &LintContext<'_>,
    Comparison {
        at,
        supplied,
        other,
    }: &Comparison,
) -> Diagnostic {
    let span = supplied.origin.span;
    let name = match context
        .supplied_variables()
        .find(|it| it.winner.value_span().contains(span))
    {
        Some(given) => plain!("a value of `var.{}`", given.variable.name),
        None => "a supplied value".into(),
    };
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
    let kind = supplied.ty().noun();
    let other_kind = match other.ty().noun() {
        same if same == kind => say!("{} of another type", same),
        other => other.into(),
    };
    let summary = say!(
        "the sides of {} are never equal: {} is {}, and the other side {}",
        quote::expression(*at, context.sources()).unwrap_or_else(|| "a comparison".into()),
        name,
        kind,
        other_kind
    );
    Diagnostic::warning(CODE, summary)
        .at(span, say!("this arrives as {}", kind))
        .with(*at, "compared here")
        .note("`==` and `!=` convert nothing, so values of different types are unequal")
        .help(help)
}

/// The text of an expression, in which `"1"` and `1` are alike.
fn loose_text(sources: &Sources, expr: &Expr) -> String {
    sources.text(expr.span).replace(['"', ' '], "")
}

fn sides(sources: &Sources, expr: &Expr) -> Option<[String; 2]> {
    let ExprKind::Binary(Operator::Eq | Operator::NotEq, sides) = &expr.kind else {
        return None;
    };
    let mut sides = sides.each_ref().map(|side| loose_text(sources, side));
    sides.sort();
    Some(sides)
}

/// Whether the expression around the comparison also compares the same thing with the value in another type, or takes its length.
fn tests_other_spelling(context: &LintContext<'_>, comparison: &Comparison) -> bool {
    let sources = context.sources();
    let mut outermost = None;
    let mut own = None;
    for module in context.tree().modules() {
        module.for_each_slot(|slot| {
            if slot.expr.span.contains(comparison.at) {
                outermost = Some(slot.expr);
                slot.expr.walk(&mut |part| {
                    if part.span == comparison.at {
                        own = own.take().or_else(|| sides(sources, part));
                    }
                });
            }
        });
    }
    let Some((outermost, own)) = outermost.zip(own) else {
        return false;
    };
    outermost.any(&mut |part| match part.as_builtin(Builtin::Length) {
        Some([measured]) => {
            comparison.supplied.is_collection() && own.contains(&loose_text(sources, measured))
        }
        _ => part.span != comparison.at && sides(sources, part).as_ref() == Some(&own),
    })
}
