//! `duplicate-key`: an object that has a key twice. Native syntax, YAML and `jsondecode` silently take the last value.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::source::FileKind;
use crate::lang::diagnostic::{Code, Diagnostic, Safety, plain, say};
use crate::plan::inputs::{Content, RepeatedKey, repeated_keys};

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("duplicate-key", PAGE);

const PAGE: &str = r#"
An object in a supplied value has the same key twice.

The engine keeps the last value and silently discards the others.

```hcl
# main.tf
variable "subnets" { type = map(string) }
```

```hcl
# terraform.tfvars
subnets = {
  a = "10.0.1.0/24"
  a = "10.0.2.0/24"
}
```

Fix: rename or delete one of them.

```hcl
# terraform.tfvars
subnets = {
  a = "10.0.1.0/24"
  b = "10.0.2.0/24"
}
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for supplied in context.supplied_variables() {
        // In JSON it is an error.
        if matches!(supplied.winner.content, Content::Json(_)) {
            continue;
        }
        let Some(Ok(expr)) = supplied.winner.expression(supplied.variable) else {
            continue;
        };
        for repeat in repeated_keys(&expr) {
            warnings.add_to_group(supplied.variable.header, repeat.again, || {
                let name = plain!("`var.{}`", supplied.variable.name);
                let summary = say!(
                    "{} has {} twice, so the first value is discarded",
                    name,
                    repeat.name()
                );
                repeat.point_at(
                    Diagnostic::warning(CODE, summary),
                    Safety::Safe,
                    context.sources(),
                )
            });
        }
    }
    for decoding in &context.evaluation.events.expressions.decodings {
        for (first, again) in &decoding.repeats {
            let repeat = RepeatedKey {
                key: again.key.clone(),
                first: first.origin.span,
                again: again.origin.span,
                first_entry: first.origin.span.to(first.value.origin.span),
            };
            warnings.add_to_group(decoding.file.whole(), repeat.again, || {
                let name = plain!("`{}`", decoding.file.name);
                let summary = say!(
                    "{} has {} twice, so the first value is discarded",
                    name,
                    repeat.name()
                );
                let mut warning = repeat.point_at(
                    Diagnostic::warning(CODE, summary),
                    Safety::Safe,
                    context.sources(),
                );
                // The entry cannot just be deleted if a template writes it, or if its value is a YAML alias.
                if decoding.file.kind != FileKind::Data
                    || !(repeat.first.after().to(repeat.again.before()))
                        .contains(first.value.origin.span.before())
                {
                    warning.fixes.clear();
                }
                warning
            });
        }
    }
}
