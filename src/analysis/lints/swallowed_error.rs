//! `swallowed-error`: `try()` or `can()` hides that a data file does not parse.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::expr::Decoding;
use crate::lang::functions::Fault;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("swallowed-error", PAGE);

const PAGE: &str = r#"
`try()` or `can()` hides that an existing data file does not parse.

`try(yamldecode(file(...)), {})` is meant for a file that is absent or empty. It treats a broken file the same way, so
the plan succeeds, and removes everything that the file declares.

```hcl
# main.tf
output "rules" { value = try(yamldecode(file("rules.yaml")), {}) }
```

```yaml
# rules.yaml
web:
  port: 80
 protocol: tcp
```

Fix: correct the file.

```yaml
# rules.yaml
web:
  port: 80
  protocol: tcp
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let events = &context.evaluation.events.expressions;
    for swallowed in &events.swallowed {
        let Fault::Undecodable { format, cause, .. } = &swallowed.failure.fault else {
            continue;
        };
        let place = swallowed.failure.culprit.origin.span;
        let Some(file) = context.sources().file(place) else {
            continue;
        };
        // As in `try(jsondecode(text), yamldecode(text))`.
        let is_other_format = |decoding: &Decoding| {
            decoding.file.whole() == file.whole() && decoding.format != *format
        };
        if events.decodings.iter().any(is_other_format) {
            continue;
        }
        warnings.add_to_group(swallowed.at, place, || {
            let summary = plain!(
                "`{}` is not valid {}, so nothing in it is used: {}",
                file.name,
                format.name(),
                cause.problem
            );
            Diagnostic::warning(CODE, summary)
                .at(place, "")
                .with(swallowed.at, "this hides the error")
                .note("the plan may remove whatever the file declares")
                .help(cause.help.unwrap_or("correct the file"))
        });
    }
}
