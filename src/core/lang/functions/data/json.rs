//! `jsondecode`.

use super::text_map::entry;
use super::{DecodeError, Decoded, TextMap, repeats_in};
use crate::base::source::Limit;
use crate::base::source::Span;
use crate::lang::syntax::{Expr, ExprKind, Refusal, json};
use crate::lang::value::{Entry, Value};

pub fn decode(text: &str, map: &TextMap) -> Result<Decoded, DecodeError> {
    if text.trim().is_empty() {
        return Err(DecodeError::empty("write `{}` or `[]` for no entries"));
    }
    let bytes = text.as_bytes();
    let error = match json::parse(bytes, Span::NONE) {
        Ok(root) => {
            let mut repeats = Vec::new();
            return Ok(Decoded {
                value: value(root, map, &mut repeats),
                repeats,
            });
        }
        Err(error) => error,
    };
    let (before, rest) = bytes.split_at(bytes.len().min(error.span.start as usize));
    Err(match error.refusal {
        // The engines ignore a stray closing bracket after the value.
        Refusal::Proven { .. }
            if matches!(rest, [b']' | b'}', ..]) && json::parse(before, Span::NONE).is_ok() =>
        {
            DecodeError::Unsure
        }
        // The help for a comment is for variable files, which have a key for remarks.
        Refusal::Proven { summary, .. } if matches!(rest, [b'/', ..]) => {
            DecodeError::at(before.len(), summary, None)
        }
        Refusal::Proven { summary, help } => DecodeError::at(before.len(), summary, help),
        Refusal::TooDeep => DecodeError::Past(Limit::Nesting),
        Refusal::Unsure => DecodeError::Unsure,
    })
}

fn value(expr: Expr, map: &TextMap, repeats: &mut Vec<(Entry, Entry)>) -> Value {
    let bytes = expr.span.start as usize..expr.span.end as usize;
    let collection = match expr.kind {
        ExprKind::Literal(kind) => return map.leaf(bytes, kind.into()),
        ExprKind::Tuple(items) => Value::tuple(
            items
                .into_iter()
                .map(|item| value(item, map, repeats))
                .collect(),
        ),
        ExprKind::Object(items) => {
            let mut entries = Vec::with_capacity(items.len());
            for (key, item) in items {
                entries.push(entry(&value(key, map, repeats), value(item, map, repeats)));
            }
            repeats_in(&entries, repeats);
            Value::object(entries)
        }
        _ => Value::OPAQUE,
    };
    collection.at(map.place(bytes))
}
