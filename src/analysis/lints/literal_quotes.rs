//! `literal-quotes`: quotes that a shell left around a string, and that become part of it.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::lang::diagnostic::{Code, Diagnostic, plain};

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("literal-quotes", PAGE);

const PAGE: &str = r#"
A string from `-var` or `TF_VAR_` is itself wrapped in quotes.

For a string variable the text is taken as it stands, so the quotes become part of the value.

```hcl
# main.tf
variable "region" { type = string }
```

```console
$ tofu plan -var 'region="north"'
```

Fix: remove the inner quotes.

```console
$ tofu plan -var region=north
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for supplied in context.supplied_variables() {
        if !supplied.unparsed_text().is_some_and(is_quoted) || context.is_decoded(supplied.variable)
        {
            continue;
        }
        let summary = plain!(
            "the quotes around `var.{}` become part of its value",
            supplied.variable.name
        );
        warnings.add(
            Diagnostic::warning(CODE, summary)
                .at(supplied.winner.value_span(), "")
                .note("a string from a flag or the environment is taken as it stands")
                .help("remove the inner quotes"),
        );
    }
}

fn is_quoted(text: &str) -> bool {
    ['"', '\''].into_iter().any(|quote| {
        let inside = text
            .strip_prefix(quote)
            .and_then(|rest| rest.strip_suffix(quote));
        inside.is_some_and(|inside| !inside.contains(quote))
    })
}
