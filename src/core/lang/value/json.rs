//! Values and types as the engines write them in JSON. Nothing is hidden here, so callers check for secrets.

use super::{Kind, Type, Value};
use std::fmt::Write;

/// A JSON string, with the escapes that Go adds for HTML.
pub fn write_string(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\x08' | '\t' | '\n' | '\x0c' | '\r' => {
                out.extend(['\\', char::from(b"btn-fr"[c as usize - 8])])
            }
            '\0'..='\x1f' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                let _ = write!(out, "\\u{:04x}", c as u32);
            }
            _ => out.push(c),
        }
    }
    out.push('"');
}

/// As `jsonencode` gives it, secrets included. `None` if any part is unknown or infinite.
pub fn encode(value: &Value) -> Option<String> {
    let mut out = String::new();
    write_value(value, &mut out).map(|()| out)
}

fn write_value(value: &Value, out: &mut String) -> Option<()> {
    match &value.kind {
        Kind::Opaque(_) | Kind::Failed(_) => return None,
        Kind::Number(number) if number.is_infinite() => return None,
        Kind::Null(_) => out.push_str("null"),
        Kind::Bool(flag) => write!(out, "{flag}").ok()?,
        Kind::Number(number) => write!(out, "{number}").ok()?,
        Kind::String(text) => write_string(text, out),
        Kind::Sequence(_) | Kind::Mapping(_) => {
            let [open, close] = if value.as_mapping().is_some() {
                ['{', '}']
            } else {
                ['[', ']']
            };
            out.push(open);
            for (index, child) in value.children().enumerate() {
                out.extend((index > 0).then_some(','));
                if let Some(entry) = value.entries().get(index) {
                    write_string(&entry.key, out);
                    out.push(':');
                }
                write_value(child, out)?;
            }
            out.push(close);
        }
    }
    Some(())
}

/// A type in the notation of `tofu output -json`.
pub fn of_type(ty: &Type) -> serde_json::Value {
    use serde_json::{Map, json};
    match ty {
        Type::Any => json!("dynamic"),
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            json!([ty.keyword(), of_type(element)])
        }
        Type::Tuple(elements) => json!(["tuple", elements.iter().map(of_type).collect::<Vec<_>>()]),
        Type::Object(attributes) => {
            json!([
                "object",
                attributes
                    .iter()
                    .map(|a| (a.name.to_string(), of_type(&a.ty)))
                    .collect::<Map<_, _>>()
            ])
        }
        _ => json!(ty.keyword()),
    }
}
