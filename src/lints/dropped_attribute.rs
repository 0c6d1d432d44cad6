//! `dropped-attribute`: an attribute that a variable's type does not declare, and so discards.

use super::{LINTS, Lint, Subject, Warnings};
use crate::diagnostic::{Code, Datum, Diagnostic, Message, plain, quote, say};
use crate::evaluation::changes::{Change, Changed};
use crate::source::File;
use crate::value::{Constraint, Entry, Role, Value};
use crate::words;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("dropped-attribute", PAGE);

const PAGE: &str = r#"
An object type discards an attribute that it does not declare.

The engine says nothing, so a misspelt optional attribute leaves its default in force. Passing a wider object on to a
module is ordinary, so there only a literal argument or a near miss gets this warning.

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

fn check(subject: &Subject<'_>, warnings: &mut Warnings<'_>) {
    for changed in &subject.changes {
        let Change::Dropped {
            entry,
            written,
            result,
            constraint,
        } = changed.change
        else {
            continue;
        };
        let declared = constraint.fields().iter().map(|field| field.name.as_str());
        let near = words::nearest(
            &entry.key,
            declared.filter(|name| written.get(name).is_none()),
        );
        // An object that merely passes through may hold more than one module needs.
        let is_unmeant = changed.call.is_none()
            || changed.crossing.argument.contains(entry.origin.span)
            || (near.is_some() && !is_named_elsewhere(subject, entry));
        if is_unmeant && entry.origin.role == Role::Written {
            warnings.add_to_group(changed.variable.header, entry.origin.span, || {
                warning(changed, entry, near, result, constraint)
            });
        }
    }
}

fn warning(
    changed: &Changed<'_>,
    entry: &Entry,
    near: Option<&str>,
    result: &Value,
    constraint: &Constraint,
) -> Diagnostic {
    let key = changed.inherit(&entry.key_value());
    let consequence = near.and_then(|near| {
        let value = changed.inherit(result.get(near)?);
        Some(say!(
            ", so `{}` stays {}",
            plain!("{near}"),
            quote::brief(&value)
        ))
    });
    let summary = say!(
        "{} in {} is discarded{}",
        quote::key(&key, "an attribute"),
        changed.name(0),
        consequence.unwrap_or_default()
    );
    Diagnostic::warning(CODE, summary)
        .at(entry.origin.span, "not in the type")
        .with(constraint.span, "this type does not declare it")
        .help(help(&key, near, constraint))
}

fn help(key: &Value, near: Option<&str>, constraint: &Constraint) -> Message {
    let name = key.as_str().unwrap_or_default();
    let fields = constraint.fields();
    if let Some(near) = near {
        return plain!("did you mean `{near}`?");
    }
    let remove = match fields {
        [] => "remove it, or add it to the type".into(),
        _ => plain!(
            "remove it, or add it to the type, which has {}",
            words::list(fields.iter().map(|field| &field.name))
        ),
    };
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

/// Whether some module spells this name too, outside a `#` comment, and so probably reads it.
fn is_named_elsewhere(subject: &Subject<'_>, entry: &Entry) -> bool {
    let mut files = subject.tree().modules().flat_map(|module| &module.files);
    files.any(|file| {
        memchr::memmem::find_iter(&file.bytes, entry.key.as_bytes())
            .any(|at| is_other_mention(file, at, entry))
    })
}

fn is_other_mention(file: &File, at: usize, entry: &Entry) -> bool {
    let is_word =
        |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let end = at + entry.key.len();
    let mut before_on_line = file.bytes[..at]
        .iter()
        .rev()
        .take(200)
        .take_while(|byte| **byte != b'\n');
    !is_word(file.bytes[..at].last())
        && !is_word(file.bytes.get(end))
        && !entry.origin.span.contains(file.span(at..end))
        && !before_on_line.any(|byte| *byte == b'#')
}
