//! `yamlencode`. Its text may be hashed or measured, so it follows the engines' layout to the byte.

use crate::lang::value::{Kind, Value};
use std::fmt::Write;

const FOLD_AFTER: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

pub fn yamlencode(value: &Value) -> Value {
    let mut writer = Writer::default();
    if writer.node(value, 0, false).is_none() {
        return Value::OPAQUE;
    }
    writer.new_line(0);
    let is_plain = !value.is_collection() && value.as_text().is_none();
    Value::string(writer.out + if is_plain { "...\n" } else { "" })
}

#[derive(Default)]
struct Writer {
    out: String,
    column: usize,
    /// The line holds more than indentation and dashes.
    has_content: bool,
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
        self.has_content = true;
    }

    /// Writes a token, after a space unless it starts the line.
    fn token(&mut self, text: &str) {
        if self.column > 0 && !self.out.ends_with(' ') {
            self.put(" ");
        }
        self.put(text);
    }

    fn new_line(&mut self, indent: usize) {
        if self.has_content || self.column > indent {
            self.out.push('\n');
            self.column = 0;
        }
        self.put(&" ".repeat(indent - self.column));
        self.has_content = false;
    }

    /// `None` for the rare layouts that are not reproduced.
    fn node(&mut self, value: &Value, indent: usize, is_mapped: bool) -> Option<()> {
        match &value.kind {
            Kind::Null(_) => self.token("null"),
            Kind::Bool(flag) => self.token(&flag.to_string()),
            Kind::Number(number) => self.token(&number.to_string()),
            Kind::String(text) if fits_block(text) => self.block(text, indent.max(2))?,
            Kind::String(text) => self.quoted(text, Some(indent.max(2))),
            Kind::Sequence(_) if value.child_count() == 0 => self.token("[]"),
            Kind::Mapping(_) if value.child_count() == 0 => self.token("{}"),
            Kind::Sequence(sequence) => {
                let indent = if is_mapped { indent - 2 } else { indent };
                for item in &sequence.items {
                    self.new_line(indent);
                    self.put("-");
                    self.has_content = false;
                    self.node(item, indent + 2, false)?;
                }
            }
            Kind::Mapping(mapping) => {
                for entry in &mapping.entries {
                    if entry.key.len() > LONGEST_SIMPLE_KEY || entry.key.contains(is_break) {
                        return None;
                    }
                    self.new_line(indent);
                    self.quoted(&entry.key, None);
                    self.put(":");
                    self.node(&entry.value, indent + 2, true)?;
                }
            }
            Kind::Opaque(_) | Kind::Failed(_) => return None,
        }
        Some(())
    }

    fn block(&mut self, text: &str, indent: usize) -> Option<()> {
        if text.ends_with("\n\n") || text == "\n" || text.contains(['\u{2028}', '\u{2029}']) {
            return None;
        }
        let hint = if text.starts_with([' ', '\n']) {
            "2"
        } else {
            ""
        };
        self.token(&format!(
            "|{hint}{}",
            if text.ends_with('\n') { "" } else { "-" }
        ));
        for line in text.split('\n') {
            self.out.push('\n');
            (self.column, self.has_content) = (0, false);
            if !line.is_empty() {
                self.new_line(indent);
                self.put(line);
            }
        }
        Some(())
    }

    /// A double-quoted string, folded at spaces if an indent for the further lines is given.
    fn quoted(&mut self, text: &str, fold: Option<usize>) {
        self.token("\"");
        let mut after_space = false;
        for (at, c) in text.char_indices() {
            let may_fold = c == ' '
                && !after_space
                && self.column > FOLD_AFTER
                && at > 0
                && at + 1 < text.len();
            after_space = c == ' ';
            match fold {
                Some(indent) if may_fold => {
                    self.new_line(indent);
                    self.put(if text[at + 1..].starts_with(' ') {
                        "\\"
                    } else {
                        ""
                    });
                }
                _ => self.put(&escaped(c)),
            }
        }
        self.put("\"");
    }
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && text.chars().all(is_printable)
        && !text.ends_with(' ')
        && !text.contains(" \n")
}

fn escaped(c: char) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
    let mut out = String::new();
    let _ = match NAMED
        .chars()
        .zip("0abtnvfre\"\\NLP".chars())
        .find(|(named, _)| *named == c)
    {
        Some((_, letter)) => write!(out, "\\{letter}"),
        None if is_printable(c) => write!(out, "{c}"),
        None if c <= '\u{ff}' => write!(out, "\\x{:02X}", c as u32),
        None if c <= '\u{ffff}' => write!(out, "\\u{:04X}", c as u32),
        None => write!(out, "\\U{:08X}", c as u32),
    };
    out
}
