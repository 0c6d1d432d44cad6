//! `implicit-conversion`: a value in a variable file that is converted to another primitive type.

use super::lossy_conversion::Loss;
use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::source::FileKind;
use crate::lang::diagnostic::{Code, Diagnostic, quote, say};
use crate::lang::value::print;
use crate::plan::instances::changes::Change;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check).opt_in();

const CODE: Code = Code::new("implicit-conversion", PAGE);

const PAGE: &str = r#"
A supplied string, number or bool is converted to another of the three.

This is harmless and common, so the warning is off unless `.tfguard.toml` turns it on. `tfguard vars NAME` always
shows such conversions.

```hcl
# main.tf
variable "replicas" { type = number }
```

```hcl
# terraform.tfvars
replicas = "3"
```

```toml
# .tfguard.toml
version = 1

[warnings]
implicit-conversion = "warn"
```

Fix: write the value in its declared type.

```hcl
# terraform.tfvars
replicas = 3
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for changed in &context.changes {
        let Change::Converted { from, to } = changed.change else {
            continue;
        };
        // A shell and a CSV file can give nothing but text.
        let is_in_file = context
            .sources()
            .file(from.origin.span)
            .is_some_and(|file| file.kind == FileKind::Values);
        let has_own_warning = to.as_text().is_some() && Loss::of(context.sources(), from).is_some();
        if !from.origin.is_supplied_as_written() || !is_in_file || has_own_warning {
            continue;
        }
        warnings.add_to_group(changed.variable.header, from.origin.span, || {
            let summary = say!(
                "{} is {}, and is converted to {}",
                changed.name(0),
                print::noun(from),
                print::noun(to)
            );
            Diagnostic::warning(CODE, summary)
                .at(from.origin.span, "")
                .help(say!("write `{}`", quote::brief(&changed.inherit(to))))
        });
    }
}
