//! `unparsed-value`: text from a shell that looks like a list, an object or null, and stays a string.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::syntax::{ExprKind, parse_expression};

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("unparsed-value", PAGE);

const PAGE: &str = r#"
Text from `-var` or `TF_VAR_` stays a string, though it looks like a list, an object or null.

The text is read as HCL only if the variable declares a type that is not primitive. A default does not set the type.
There is no warning if the module decodes the text.

```hcl
# main.tf
variable "zones" { default = [] }
```

```console
$ tofu plan -var 'zones=["a", "b"]'
```

Fix: declare the type.

```hcl
# main.tf
variable "zones" {
  type    = list(string)
  default = []
}
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for supplied in context.supplied_variables() {
        let variable = supplied.variable;
        let Some((meant, help)) = supplied
            .unparsed_text()
            .and_then(|text| what_was_meant(text, variable.has_type()))
        else {
            continue;
        };
        if context.is_decoded(variable) {
            continue;
        }
        let summary = plain!(
            "`var.{}` looks like {meant}, but stays a string",
            variable.name
        );
        warnings.add(
            Diagnostic::warning(CODE, summary)
                .at(supplied.winner.value_span(), "this is text")
                .with(variable.header, "declared here")
                .help(help),
        );
    }
}

/// The kind of value that the text spells, and how to get it.
fn what_was_meant(text: &str, has_type: bool) -> Option<(&'static str, &'static str)> {
    if text == "null" {
        return Some((
            "null",
            "a flag or the environment cannot give a null here; leave it unset, or use a variable file",
        ));
    }
    // Whoever declares `string` wants text.
    if has_type {
        return None;
    }
    match parse_expression(text.as_bytes(), crate::base::source::Span::NONE)
        .ok()?
        .kind
    {
        ExprKind::Tuple(_) => Some((
            "a list",
            "declare a type such as `list(string)`, and the text is parsed",
        )),
        ExprKind::Object(_) => Some((
            "an object",
            "declare a type such as `map(string)`, and the text is parsed",
        )),
        _ => None,
    }
}
