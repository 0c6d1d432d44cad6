//! Narrows a failure down to a smaller culprit, or a more exact cause.
//!
//! If the arms of `c ? { a = 1 } : { a = [] }` share no type, the culprit becomes the `a` that differs. If a key
//! `"name"` is missing beside `" name"`, it becomes that key.
//!
//! Most failures are discarded by `try`, so this work waits until one is sure to be kept.

use super::Failure;
use crate::lang::functions::{Fault, Host, Lookalike};
use crate::lang::value::clash::clash;
use crate::lang::value::{Problem, Value};

impl Failure {
    pub fn narrowed(self, host: &Host<'_>) -> Failure {
        match &self.fault {
            Fault::MissingKey {
                collection, key, ..
            } => self.with_lookalike(collection, key).unwrap_or(self),
            Fault::Mismatch(mismatch) if let Problem::Lacks(names) = &mismatch.problem => {
                let mut wanted = names.iter().map(|name| Value::string(name.clone()));
                wanted
                    .find_map(|name| self.with_lookalike(&self.culprit, &name))
                    .unwrap_or(self)
            }
            Fault::Arms { other, .. } if let Some((usual, odd)) = clash(&self.culprit, other) => {
                let prefers_usual =
                    host.editability(usual.value.origin) > host.editability(odd.value.origin);
                let (blamed, other) = if prefers_usual {
                    (usual, odd)
                } else {
                    (odd, usual)
                };
                let fault = Fault::Clash {
                    key: blamed.key,
                    other,
                };
                Failure {
                    culprit: blamed.value,
                    is_part: true,
                    fault,
                    ..self
                }
            }
            _ => self,
        }
    }

    /// Blames the key itself, which all the rows of a table share.
    fn with_lookalike(&self, mapping: &Value, wanted: &Value) -> Option<Failure> {
        const MAX_KEYS: usize = 100;
        let mut entries = mapping.entries().iter().take(MAX_KEYS);
        let (entry, lookalike) = entries
            .find_map(|entry| Some((entry, Lookalike::of(&entry.key, wanted.as_str()?)?)))?;
        let lacks_attribute = matches!(self.fault, Fault::Mismatch(_));
        let fault = Fault::LookalikeKey {
            wanted: wanted.clone(),
            lookalike,
            lacks_attribute,
        };
        Some(Failure {
            culprit: mapping.key_of(entry),
            is_part: true,
            fault,
            ..self.clone()
        })
    }
}
