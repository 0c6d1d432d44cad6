//! Finds the keys that one object in a supplied value has twice.

use crate::base::source::{Sources, Span, Text};
use crate::lang::diagnostic::{Diagnostic, Fix, Message, Safety, quote};
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::{Kind, Origin, Rank, Value, print};

pub struct RepeatedKey {
    pub key: Text,
    pub first: Span,
    pub again: Span,
    /// The first key with its value.
    pub first_entry: Span,
}

impl RepeatedKey {
    /// Such as "the key `a`".
    pub fn name(&self) -> Message {
        let key = Value::string(self.key.clone()).at(Origin::new(self.again, Rank::Supplied));
        quote::about_shape(
            &key,
            format!("the key `{}`", print::key(&self.key)),
            "a key",
        )
    }

    pub fn point_at(
        &self,
        diagnostic: Diagnostic,
        safety: Safety,
        sources: &Sources,
    ) -> Diagnostic {
        diagnostic
            .at(self.again, "set again here")
            .with(self.first, "first set here")
            .help("rename or delete one of the two")
            .fix_if(Fix::remove_entry(
                safety,
                "delete the first of the two",
                sources,
                self.first_entry,
            ))
    }
}

/// The first repeat in each object.
pub fn repeated_keys(value: &Expr) -> Vec<RepeatedKey> {
    let mut repeats = Vec::new();
    value.walk(&mut |part| {
        if let ExprKind::Object(items) = &part.kind {
            repeats.extend(first_repeat(items));
        }
    });
    repeats
}

fn first_repeat(items: &[(Expr, Expr)]) -> Option<RepeatedKey> {
    let literal = |key: &Expr| match &key.kind {
        ExprKind::Literal(Kind::Number(number)) => Some(number.to_string().into()),
        _ => key.as_text().cloned(),
    };
    let mut keys: Vec<(Text, Span)> = items
        .iter()
        .filter_map(|(key, _)| Some((literal(key)?, key.span)))
        .collect();
    keys.sort_unstable();
    let pair = keys.windows(2).find(|pair| pair[0].0 == pair[1].0)?;
    Some(RepeatedKey {
        key: pair[1].0.clone(),
        first: pair[0].1,
        again: pair[1].1,
        first_entry: items
            .iter()
            .find(|(key, _)| key.span == pair[0].1)
            .map(|(key, value)| key.span.to(value.span))?,
    })
}
