//! `lossy-conversion`: a number that becomes a string, and is spelt differently afterwards.

use super::{LINTS, Lint, Subject, Warnings};
use crate::diagnostic::{Code, Diagnostic, Message, quote, say};
use crate::evaluation::changes::{Change, Changed};
use crate::source::Sources;
use crate::value::{Number, Role, Value};
use crate::words;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("lossy-conversion", PAGE);

const PAGE: &str = r#"
A number becomes a string that is spelt differently.

A number keeps its value and not its spelling, so `1.10` becomes `"1.1"` and an account number loses its leading
zeros. This applies to keys too.

```hcl
# main.tf
variable "cluster_version" { type = string }
```

```hcl
# terraform.tfvars
cluster_version = 1.30
```

Fix: put it in double quotes.

```hcl
# terraform.tfvars
cluster_version = "1.30"
```
"#;

fn check(subject: &Subject<'_>, warnings: &mut Warnings<'_>) {
    for changed in &subject.changes {
        let (number, text, name) = match changed.change {
            Change::Converted { from, to } if from.as_number().is_some() => {
                (from.clone(), to.as_str().unwrap_or_default(), 0)
            }
            Change::NumericKey { entry } => (entry.key_value(), entry.key.as_str(), 1),
            _ => continue,
        };
        if let Some(spelling) = lost_spelling(subject.sources(), &number, text) {
            warnings.add_to_group(changed.variable.header, number.origin.span, || {
                warning(changed, changed.name(name), &number, &spelling, text)
            });
        }
    }
}

/// How a number was written, if that is not how it reads as `text`.
pub(super) fn lost_spelling(sources: &Sources, number: &Value, text: &str) -> Option<String> {
    let spelling = sources.text(number.origin.span);
    let is_lost =
        number.origin.role == Role::Written && spelling != text && Number::parse(&spelling).is_ok();
    is_lost.then_some(spelling)
}

fn warning(
    changed: &Changed<'_>,
    name: Message,
    number: &Value,
    spelling: &str,
    text: &str,
) -> Diagnostic {
    let number = changed.inherit(number);
    let what = format!(
        "the number `{spelling}`, which becomes the string `\"{}\"`",
        words::shorten(text, 60)
    );
    let what = quote::about(
        &number,
        what,
        "a number that becomes a string which is spelt differently",
    );
    let quoted = quote::about(&number, format!(": `\"{spelling}\"`"), "");
    Diagnostic::warning(CODE, say!("{} has {}", name, what))
        .at(number.origin.span, "this is a number")
        .help(say!("put it in double quotes{}", quoted))
}
