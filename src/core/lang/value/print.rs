//! Values for people: as HCL, or as a few words in a sentence.

use super::{Form, Kind, Mark, PathStep, Value};
use crate::base::words;
use std::fmt::Write;

pub const HIDDEN: &str = "(sensitive)";

/// A quoted HCL string.
pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '$' | '%' if characters.peek() == Some(&'{') => out.extend([c, c]),
            // What cannot be seen is spelt out. Joiners stay, since some scripts need them.
            _ if c.is_control()
                || matches!(
                    c,
                    '\u{a0}' | '\u{ad}' | '\u{200b}' | '\u{202f}' | '\u{2060}' | '\u{feff}'
                ) =>
            {
                let _ = write!(out, "\\u{:04x}", c as u32);
            }
            _ => out.push(c),
        }
    }
    out + "\""
}

pub fn is_identifier(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte == b'_';
    (!text.is_empty() && text.bytes().all(is_plain)) || hcl::Identifier::new(text).is_ok()
}

/// An object key, quoted only where it must be.
pub fn key(name: &str) -> String {
    if is_identifier(name) && name != "for" {
        name.to_owned()
    } else {
        quoted(name)
    }
}

/// One step of a path, as it is written after a name.
pub fn step(step: &PathStep) -> String {
    match step {
        PathStep::Attribute(name) if is_identifier(name) => format!(".{name}"),
        PathStep::Attribute(name) | PathStep::Key(name) => {
            format!("[{}]", quoted(&words::shorten(name, 80)))
        }
        PathStep::Index(index) => format!("[{index}]"),
    }
}

pub fn path(root: &str, steps: &[PathStep]) -> String {
    steps
        .iter()
        .fold(root.to_owned(), |path, next| path + &step(next))
}

/// Prints values as HCL. It hides what is marked secret, which is all that `vars` and `eval` hide.
/// A report hides more, so a message takes a value only through `diagnostic::quote`.
#[derive(Clone, Copy, Default)]
pub struct Printer {
    pub show_sensitive: bool,
}

impl Printer {
    pub fn hides(self, value: &Value) -> bool {
        value.mark >= Mark::Secret && !self.show_sensitive
    }

    /// On one line, cut to about `limit` characters.
    pub fn line(self, value: &Value, limit: usize) -> String {
        let mut out = String::new();
        self.write_line(value, limit.saturating_mul(4), &mut out);
        words::shorten(&out, limit)
    }

    fn write_line(self, value: &Value, max_bytes: usize, out: &mut String) {
        match &value.kind {
            _ if self.hides(value) => out.push_str(HIDDEN),
            Kind::Opaque(_) | Kind::Failed(_) => out.push_str("(unknown)"),
            Kind::Null(_) => out.push_str("null"),
            Kind::Bool(flag) => drop(write!(out, "{flag}")),
            Kind::Number(number) => drop(write!(out, "{number}")),
            Kind::String(text) => out.push_str(&quoted(&words::shorten(text, max_bytes))),
            Kind::Mapping(mapping) if mapping.entries.is_empty() => out.push_str("{}"),
            Kind::Sequence(_) | Kind::Mapping(_) => {
                let [open, close] = if value.as_mapping().is_some() {
                    ["{ ", " }"]
                } else {
                    ["[", "]"]
                };
                out.push_str(open);
                for (index, child) in value.children().enumerate() {
                    if out.len() > max_bytes {
                        break;
                    }
                    out.push_str(if index > 0 { ", " } else { "" });
                    out.extend(
                        value
                            .entries()
                            .get(index)
                            .map(|entry| format!("{} = ", key(&entry.key))),
                    );
                    self.write_line(child, max_bytes, out);
                }
                out.push_str(close);
            }
        }
    }

    /// In full, laid out as `tofu fmt` would.
    pub fn block(self, value: &Value, indent: usize) -> String {
        const WIDTH: usize = 60;
        if self.hides(value) || value.child_count() == 0 {
            return self.line(value, usize::MAX);
        }
        let line = self.line(value, WIDTH);
        if line.chars().count() < WIDTH && value.depth() == 1 {
            return line;
        }
        let pad = " ".repeat(indent);
        if value.as_sequence().is_some() {
            let items = value
                .items()
                .iter()
                .map(|item| format!("{pad}  {},\n", self.block(item, indent + 2)));
            return format!("[\n{}{pad}]", items.collect::<String>());
        }
        let rows = value
            .entries()
            .iter()
            .map(|entry| (key(&entry.key), self.block(&entry.value, indent + 2)));
        format!(
            "{{\n{}{pad}}}",
            aligned(&rows.collect::<Vec<_>>(), indent + 2)
        )
    }
}

/// `name = value` lines, with the equals signs of neighbouring one-line values in a column.
pub fn aligned(rows: &[(String, String)], indent: usize) -> String {
    let mut out = String::new();
    for run in rows.chunk_by(|a, b| !a.1.contains('\n') && !b.1.contains('\n')) {
        let width = run
            .iter()
            .map(|(name, _)| name.chars().count())
            .max()
            .unwrap_or(0);
        for (name, value) in run {
            let _ = writeln!(out, "{:indent$}{name:width$} = {value}", "");
        }
    }
    out
}

/// A value for the middle of a sentence.
pub fn brief(value: &Value) -> String {
    Printer::default().line(value, 60)
}

/// The kind of a value, as its author would call it: brackets make a list, and braces an object.
pub fn noun(value: &Value) -> &'static str {
    let (full, empty) = match &value.kind {
        Kind::Null(_) => return "null",
        _ if value.is_untyped_opaque() => return "unknown",
        Kind::Failed(_) => return "unknown",
        Kind::Sequence(set) if set.form == Form::Set => ("a set", "an empty set"),
        Kind::Sequence(_) => ("a list", "an empty list"),
        Kind::Mapping(map) if map.element.is_some() => ("a map", "an empty map"),
        Kind::Mapping(_) => ("an object", "an empty object"),
        _ => return value.ty().noun(),
    };
    if value.child_count() == 0 && value.mark == Mark::Plain {
        empty
    } else {
        full
    }
}
