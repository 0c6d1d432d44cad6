//! `unknown-function`: a call of a function whose name is a typo of a built-in one.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::builtin::Builtin;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Safety, plain};
use crate::lang::functions::signature;
use crate::lang::syntax::Name;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("unknown-function", PAGE);

const PAGE: &str = r#"
A function's name looks like a typo of a built-in one.

The engine refuses a function that it does not have. A newer engine may have one that tfguard does not know, so this is
a warning, and only for a name that is close to a known one.

```hcl
# main.tf
output "count" { value = lenght(["a", "b"]) }
```

Fix: correct the name.

```hcl
# main.tf
output "count" { value = length(["a", "b"]) }
```
"#;

/// These spell a type, as in `convert(x, map(string))`, and are no typo of `max`.
const TYPE_NAMES: [&str; 6] = ["list", "map", "object", "optional", "set", "tuple"];

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for module in context.tree().modules() {
        for call in &module.unknown_calls {
            check_call(call, context, warnings);
        }
    }
}

fn check_call(call: &Name, context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let (name, place) = (call.text.as_str(), call.span);
    if name.contains("::") || TYPE_NAMES.contains(&name) {
        return;
    }
    let flavor = context.evaluation.setup.flavor;
    let known = Builtin::ALL
        .iter()
        .filter(|&&id| signature(id).exists_in(flavor))
        .map(|id| id.name());
    let Some(meant) = words::nearest(name, known.clone()) else {
        return;
    };
    warnings.add_to_group(place, place, || {
        Diagnostic::warning(
            CODE,
            plain!("there is no function `{name}()`; did you mean `{meant}()`?"),
        )
        .at(place, "")
        .fix_if(Fix::rename(
            Safety::Unsafe,
            context.sources(),
            place,
            name,
            known,
        ))
    });
}
