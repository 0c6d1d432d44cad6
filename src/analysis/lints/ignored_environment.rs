//! `ignored-environment`: a `TF_VAR_` that is overridden by a file which the engine loads automatically.

use super::context::SuppliedVariable;
use super::{LINTS, Lint, LintContext, Warnings};
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::expr::Context;
use crate::lang::value::{Type, Value, convert};
use crate::plan::inputs::SourceKind;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

pub const CODE: Code = Code::new("ignored-environment", PAGE);

const PAGE: &str = r#"
A `TF_VAR_` variable is overridden by a file that is loaded automatically.

The environment is the weakest source, so a placeholder in `terraform.tfvars` beats the value that CI exports.

```hcl
# main.tf
variable "region" { type = string }
```

```hcl
# terraform.tfvars
region = "CHANGE-ME"
```

```console
$ TF_VAR_region=north tofu plan
```

Fix: remove the line from the file.

```hcl
# terraform.tfvars
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for supplied in context.supplied_variables() {
        let SuppliedVariable {
            variable, winner, ..
        } = supplied;
        let is_overruled = supplied.assignments[0].kind == SourceKind::Environment
            && winner.kind == SourceKind::AutomaticFile;
        if !is_overruled || has_same_value(context, &supplied) {
            continue;
        }
        let summary = plain!(
            "`TF_VAR_{}` is ignored, because {} sets another value",
            variable.name,
            winner.file.name
        );
        warnings.add(
            Diagnostic::warning(CODE, summary)
                .at(winner.name_span, "this wins")
                .note("every variable file outranks the environment")
                .help(plain!(
                    "remove the line from the file, or pass `-var {}=...`, which beats it",
                    variable.name
                )),
        );
    }
}

fn has_same_value(context: &LintContext<'_>, supplied: &SuppliedVariable<'_>) -> bool {
    // Without a type, the environment's "1" and a file's 1 mean the same.
    let comparable = |value: &Value| {
        let accepted = supplied.variable.constraint.accept(value).ok()?;
        Some(convert(&accepted, &Type::String).unwrap_or(accepted))
    };
    let constants = Context::for_constants(context.sources());
    let lost = supplied.assignments[0].evaluate(supplied.variable, &constants, &mut Vec::new());
    let both = comparable(&lost).zip(comparable(supplied.value));
    both.is_some_and(|(lost, won)| lost.same_content(&won))
}
