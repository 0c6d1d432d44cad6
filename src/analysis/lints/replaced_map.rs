//! `replaced-map`: a later source replaces a map with one that shares no key with it.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::words;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Message, plain, say};
use crate::lang::expr::Context;
use crate::lang::value::Value;
use crate::plan::inputs::InputAssignment;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("replaced-map", PAGE);

const PAGE: &str = r#"
A later source replaces a map with one that shares no key with it, as if maps merged.

They do not: the last source gives the whole value. Tags that are split over a common file and an environment's file
lose the common ones. A map that repeats any key is taken to be meant as a replacement, and so is a map of objects.

```hcl
# main.tf
variable "tags" { type = map(string) }
```

```hcl
# terraform.tfvars
tags = { owner = "ops" }
```

```hcl
# prod.auto.tfvars
tags = { env = "prod" }
```

Fix: repeat the keys, or give each part a variable of its own and `merge()` them.

```hcl
# prod.auto.tfvars
tags = { owner = "ops", env = "prod" }
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    for supplied in context.supplied_variables() {
        let [.., loser, winner] = supplied.assignments else {
            continue;
        };
        if !is_map_of_primitives(supplied.value) {
            continue;
        }
        let constants = Context::for_constants(context.sources());
        let lost = loser
            .evaluate(supplied.variable, &constants, &mut Vec::new())
            .with_likely_secrets(&supplied.variable.name);
        let shares_a_key = lost
            .entries()
            .iter()
            .any(|entry| supplied.value.get(&entry.key).is_some());
        if is_map_of_primitives(&lost) && !shares_a_key {
            warnings.add(warning(&lost, loser, winner));
        }
    }
}

fn is_map_of_primitives(value: &Value) -> bool {
    !value.entries().is_empty()
        && value
            .children()
            .all(|child| child.is_known() && !child.is_collection())
}

fn warning(lost: &Value, loser: &InputAssignment, winner: &InputAssignment) -> Diagnostic {
    let keys = lost
        .entries()
        .iter()
        .take(words::LISTED)
        .map(|entry| Datum::Shape(lost.key_of(entry)));
    let names = Message::plain(words::list(lost.entries().iter().map(|entry| &entry.key)));
    let names = Message::quotation(keys.collect(), names, "its keys");
    let summary = say!(
        "{} loses {}, because a later source replaces the whole map",
        plain!("`var.{}`", winner.name),
        names
    );
    Diagnostic::warning(CODE, summary)
        .at(winner.name_span, "this replaces it")
        .with(loser.name_span, "this is discarded")
        .note("maps from several sources are not merged")
        .help("repeat those keys here, or give each part a variable of its own and `merge()` them")
}
