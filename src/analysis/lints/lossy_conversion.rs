//! `lossy-conversion`: a number or a YAML bool that becomes a string, and is spelt differently afterwards.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::analysis::blame::InputPart;
use crate::base::source::{File, FileKind, Sources, Span, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Message, Safety, quote, say};
use crate::lang::functions::data::Format;
use crate::lang::value::{Number, Role, Type, Value, convert};
use crate::plan::instances::changes::Change;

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

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let sources = context.sources();
    for changed in &context.changes {
        let (written, up) = match changed.change {
            Change::Converted { from, to } if to.as_text().is_some() => (from.clone(), 0),
            Change::NumericKey { entry } => (entry.key_value(), 1),
            _ => continue,
        };
        if let Some(loss) = Loss::of(sources, &changed.inherit(&written)) {
            let name = || name_in_data_file(context, &written).unwrap_or_else(|| changed.name(up));
            warnings.add_to_group(changed.variable.header, written.origin.span, || {
                loss.warning(name())
            });
        }
    }

    // Where no type converts the value, a template or a provider does.
    let events = &context.evaluation.events.expressions;
    let mut warn = |written: &Value| {
        let Some(loss) = Loss::of(sources, written) else {
            return;
        };
        let file = sources
            .file(written.origin.span)
            .map(|file| file.whole())
            .unwrap_or_default();
        let name = || {
            InputPart::at(context.evaluation, written.origin)
                .map_or("a value".into(), |place| place.name())
        };
        warnings.add_to_group(file, written.origin.span, || loss.warning(name()));
    };
    // `"${x.enabled}"` is meant to give `true`, whether that was spelt `yes` or `on`.
    let is_meant_as_bool =
        |value: &Value| value.as_bool().is_some() && sources.text(value.origin.span) != "NO";
    events
        .stringified
        .iter()
        .filter(|value| !is_meant_as_bool(value))
        .for_each(&mut warn);
    for decoding in events
        .decodings
        .iter()
        .filter(|decoding| decoding.format == Format::Yaml && may_hold_zeros(&decoding.file))
    {
        visit_read_numbers(&decoding.value, false, &events.reads, &mut |number| {
            if is_identifier_with_zeros(&sources.text(number.origin.span)) {
                warn(number);
            }
        });
    }
}

fn name_in_data_file(context: &LintContext<'_>, written: &Value) -> Option<Message> {
    let is_data = context.sources().file(written.origin.span)?.kind != FileKind::Values;
    is_data
        .then(|| InputPart::at(context.evaluation, written.origin))?
        .map(|place| place.name())
}

/// Visits the numbers that lie directly under a key which is read, or in a list there.
fn visit_read_numbers(
    value: &Value,
    is_read: bool,
    reads: &foldhash::HashSet<Span>,
    visit: &mut impl FnMut(&Value),
) {
    if is_read && value.as_number().is_some() {
        visit(value);
    }
    for item in value.items() {
        visit_read_numbers(item, is_read, reads, visit);
    }
    for entry in value.entries() {
        visit_read_numbers(
            &entry.value,
            reads.contains(&entry.origin.span),
            reads,
            visit,
        );
    }
}

/// A quick search that saves walking the value of most files. A template may put in any number.
fn may_hold_zeros(file: &File) -> bool {
    let starts_identifier = |at: usize| {
        file.bytes[at..]
            .first_chunk::<5>()
            .is_some_and(|digits| digits.iter().all(u8::is_ascii_digit))
    };
    file.kind != FileKind::Data || memchr::memchr_iter(b'0', &file.bytes).any(starts_identifier)
}

/// True of an account number or a postcode such as `01234`, but not of an hour such as `08`.
fn is_identifier_with_zeros(spelling: &str) -> bool {
    spelling.len() > 4
        && spelling.starts_with('0')
        && spelling.bytes().all(|byte| byte.is_ascii_digit())
}

/// Most numbers are. Every format reads them exactly, so they need no trial conversion.
fn is_short_whole_number(spelling: &[u8]) -> bool {
    matches!(spelling, [b'1'..=b'9', ..])
        && spelling.len() <= 9
        && spelling.iter().all(u8::is_ascii_digit)
}

/// A number or a YAML bool that does not read as it was written once it is text.
pub(super) struct Loss {
    written: Value,
    spelling: String,
    text: Text,
    kind: &'static str,
}

impl Loss {
    pub(super) fn of(sources: &Sources, written: &Value) -> Option<Loss> {
        let file = sources.file(written.origin.span)?;
        let spelling = file.bytes.get(file.range(written.origin.span))?;
        if written.origin.role != Role::Written || is_short_whole_number(spelling) {
            return None;
        }
        let text = convert(written, &Type::String).ok()?.as_text()?.clone();
        if spelling.eq_ignore_ascii_case(text.as_bytes()) {
            return None;
        }
        let spelling = String::from_utf8_lossy(spelling).into_owned();
        let kind = match written.as_bool() {
            // Only YAML has other words for one.
            Some(_) if spelling.bytes().all(|byte| byte.is_ascii_alphabetic()) => "bool",
            None if Number::parse(&spelling).is_ok()
                || spelling.starts_with("0x")
                || spelling.starts_with("0o") =>
            {
                "number"
            }
            _ => return None,
        };
        Some(Loss {
            written: written.clone(),
            spelling,
            text,
            kind,
        })
    }

    fn warning(&self, name: Message) -> Diagnostic {
        let Loss {
            written,
            spelling,
            kind,
            ..
        } = self;
        let what = format!(
            "the {kind} `{spelling}`, which becomes the string `\"{}\"`",
            words::shorten(&self.text, 60)
        );
        let what = quote::about(
            written,
            what,
            say!(
                "a {} that becomes a string which is spelt differently",
                *kind
            ),
        );
        let quoted = quote::about(written, format!(": `\"{spelling}\"`"), "");
        Diagnostic::warning(CODE, say!("{} has {}", name, what))
            .at(written.origin.span, say!("this is a {}", *kind))
            .help(say!("if it is text, put it in double quotes{}", quoted))
            .fix_if(Some(Fix::enclose(
                Safety::Unsafe,
                "put it in double quotes",
                written.origin.span,
                ["\"", "\""],
            )))
    }
}
