//! The order of a set's elements, which `for` and `tolist` expose.

use super::{Form, Kind, Value};
use std::cmp::Ordering;
use std::fmt::Write;

pub fn as_set(mut items: Vec<Value>) -> Vec<Value> {
    if !items.iter().any(Value::is_collection) {
        items.sort_by(compare_primitives);
        items.dedup_by(|later, kept| later.same_content(kept));
        return items;
    }
    let mut seen = foldhash::HashSet::default();
    items.retain(|item| !item.is_wholly_known() || seen.insert(identity(item)));
    items.sort_by_cached_key(|item| (item.is_null(), sort_key(item, false)));
    items
}

fn compare_primitives(a: &Value, b: &Value) -> Ordering {
    match (&a.kind, &b.kind) {
        (Kind::String(a), Kind::String(b)) => a.cmp(b),
        (Kind::Number(a), Kind::Number(b)) => a.compare(b),
        (Kind::Bool(a), Kind::Bool(b)) => a.cmp(b),
        _ => (a.is_null(), !a.is_known()).cmp(&(b.is_null(), !b.is_known())),
    }
}

pub fn identity(value: &Value) -> String {
    sort_key(value, true)
}

/// The engines order collections and objects by this text, in which a number has ten digits unless `exact`.
fn sort_key(value: &Value, exact: bool) -> String {
    let mut out = String::new();
    write_sort_key(value, exact, &mut out);
    out
}

fn write_sort_key(value: &Value, exact: bool, out: &mut String) {
    match &value.kind {
        Kind::Opaque(_) | Kind::Failed(_) => out.push('?'),
        Kind::Null(_) => out.push('~'),
        Kind::Bool(value) => out.push(if *value { 'T' } else { 'F' }),
        Kind::Number(number) if exact => drop(write!(out, "{number}")),
        Kind::Number(number) => out.push_str(&number.format('g', Some(10))),
        Kind::String(text) => quote(text, out),
        Kind::Sequence(sequence) => {
            let [open, close] = if sequence.form == Form::Tuple {
                ['<', '>']
            } else {
                ['[', ']']
            };
            out.push(open);
            for item in &sequence.items {
                write_sort_key(item, exact, out);
                out.push(';');
            }
            out.push(close);
        }
        Kind::Mapping(mapping) => {
            let is_map = mapping.element.is_some();
            out.push(if is_map { '{' } else { '<' });
            for entry in &mapping.entries {
                if is_map {
                    quote(&entry.key, out);
                    out.push(':');
                }
                write_sort_key(&entry.value, exact, out);
                out.push(';');
            }
            out.push(if is_map { '}' } else { '>' });
        }
    }
}

/// Go's `%q`.
fn quote(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[c as usize - 7])]),
            '\0'..='\x1f' | '\x7f' => drop(write!(out, "\\x{:02x}", c as u32)),
            '\u{80}'..='\u{a0}'
            | '\u{ad}'
            | '\u{2000}'..='\u{200f}'
            | '\u{2028}'..='\u{202f}'
            | '\u{3000}' => {
                let _ = write!(out, "\\u{:04x}", c as u32);
            }
            _ => out.push(c),
        }
    }
    out.push('"');
}
