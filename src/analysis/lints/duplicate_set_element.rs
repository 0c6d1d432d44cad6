//! `duplicate-set-element`: a list with a repeated element, given to a set.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::lang::diagnostic::{Code, Diagnostic, quote, say};
use crate::lang::value::print;
use crate::plan::instances::changes::Change;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("duplicate-set-element", PAGE);

const PAGE: &str = r#"
A set discards a repeated element of a supplied value.

A repeat is often a copied line that was meant to be changed. Elements are compared after conversion, so `443` repeats
`"443"`.

```hcl
# main.tf
variable "ports" { type = set(number) }
```

```hcl
# terraform.tfvars
ports = [80, 443, 443]
```

Fix: remove the repeat, or correct it.

```hcl
# terraform.tfvars
ports = [80, 443, 8443]
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for changed in &context.changes {
        let Change::Repeated { element } = changed.change else {
            continue;
        };
        // Code often joins lists and passes them to a module's set, precisely to drop the repeats.
        if changed.call.is_some() || !element.origin.is_supplied_as_written() {
            continue;
        }
        warnings.add_to_group(changed.variable.header, element.origin.span, || {
            let second = format!("its second `{}`", print::brief(element));
            let what = quote::about(&changed.inherit(element), second, "a repeated element");
            Diagnostic::warning(
                CODE,
                say!("{} is a set, so {} is discarded", changed.name(1), what),
            )
            .at(element.origin.span, "repeats an earlier element")
            .help("remove it, or correct it if it was meant to differ")
        });
    }
}
