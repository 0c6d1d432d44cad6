//! `dropped-attribute`: an attribute that a variable's type does not declare, and so discards.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::source::{FileKind, Sources};
use crate::base::words;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Fix, Message, Safety, plain, quote, say};
use crate::lang::value::{Constraint, Entry, Role, Value};
use crate::plan::instances::changes::{Change, Changed};
use crate::plan::instances::unused_keys;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("dropped-attribute", PAGE);

const PAGE: &str = r#"
An object type discards an attribute that it does not declare.

The engine says nothing, so a misspelt optional attribute leaves its default in force. Passing a wider object on to a
module is ordinary, so in a call only a literal argument or a likely typo gets this warning.

```hcl
# main.tf
variable "service" { type = object({ port = optional(number, 8080) }) }
```

```hcl
# terraform.tfvars
service = { prot = 9090 }
```

Fix: correct the name, remove the attribute, or add it to the type.

```hcl
# terraform.tfvars
service = { port = 9090 }
```
"#;

struct Dropped<'c> {
    changed: &'c Changed<'c>,
    entry: &'c Entry,
    result: &'c Value,
    constraint: &'c Constraint,
    /// The declared names that the value leaves unset.
    unset: Vec<&'c str>,
}

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let mut all = Vec::new();
    let mut passing_through = foldhash::HashSet::default();
    for changed in &context.changes {
        let Change::Dropped {
            entry,
            written,
            result,
            constraint,
        } = changed.change
        else {
            continue;
        };
        let key = entry.origin.span;
        let Some(file) = context
            .sources()
            .file(key)
            .filter(|_| entry.origin.role == Role::Written)
        else {
            continue;
        };
        let declared = constraint.fields().iter().map(|field| field.name.as_str());
        let unset: Vec<&str> = declared
            .filter(|name| written.get(name).is_none())
            .collect();

        // An object that passes through may hold more than one module needs, and other programs read data files.
        let is_written_for_it = changed.call.is_none() || changed.conversion.argument.contains(key);
        let is_input = matches!(file.kind, FileKind::Values | FileKind::Argument);
        if !is_written_for_it {
            if !is_input && words::nearest(&entry.key, unset.iter().copied()).is_none() {
                continue;
            }
            passing_through.insert(key);
        }
        all.push(Dropped {
            changed,
            entry,
            result,
            constraint,
            unset,
        });
    }
    let unused = unused_keys(context.evaluation, passing_through.clone());
    for dropped in all {
        let key = dropped.entry.origin.span;
        if unused.contains(&key) || !passing_through.contains(&key) {
            warnings.add_to_group(dropped.changed.variable.header, key, || {
                dropped.warning(context.sources())
            });
        }
    }
}

impl Dropped<'_> {
    fn warning(&self, sources: &Sources) -> Diagnostic {
        let Dropped { changed, entry, .. } = self;
        let key = changed.inherit(&entry.key_value());
        let meant = words::likely_meant(&entry.key, self.unset.iter().copied());
        let consequence = meant.and_then(|meant| {
            let value = changed.inherit(self.result.get(meant)?);
            Some(say!(
                ", so `{}` stays {}",
                plain!("{meant}"),
                quote::brief(&value)
            ))
        });
        let quoted = quote::key(&key, "an attribute");
        let summary = say!(
            "{} in {} is discarded{}",
            quoted,
            changed.name(0),
            consequence.unwrap_or_default()
        );
        Diagnostic::warning(CODE, summary)
            .at(entry.origin.span, "not in the type")
            .with(self.constraint.span, "this type does not declare it")
            .help(meant.map_or_else(
                || self.other_help(&key),
                |meant| plain!("did you mean `{meant}`?"),
            ))
            .fix_if(Fix::rename(
                Safety::Unsafe,
                sources,
                entry.origin.span,
                &entry.key,
                self.unset.iter().copied(),
            ))
    }

    fn other_help(&self, key: &Value) -> Message {
        let name = &self.entry.key;
        let fields = self.constraint.fields();
        if fields.is_empty() {
            return "`object({})` has no attributes, so it discards everything; for any keys, declare a `map(...)` or `any`".into();
        }
        let names = words::list(fields.iter().map(|field| &field.name));
        let remove = plain!("remove it, or add it to the type, which has {names}");
        let Some(nested) = fields
            .iter()
            .find(|field| field.constraint.field(name).is_some())
        else {
            return remove;
        };
        let nest = plain!(
            "it belongs inside `{0}`: `{0} = {{ {name} = ... }}`",
            nested.name
        );
        Message::quotation(vec![Datum::Shape(key.clone())], nest, remove)
    }
}
