//! Likely secrets: values that nothing marks as sensitive, recognised by their name or by their text.
//!
//! ```hcl
//! db_password = "hunter2"                               # by its name
//! database    = "postgres://app:hunter2@db/shop"        # by its text
//! env         = [{ Name = "API_TOKEN", Value = "abc" }] # by the name beside it
//! command     = ["--password", "hunter2"]               # by the option before it
//! ```
//!
//! Most real credentials are in variables that nobody declared sensitive. A wrong guess costs a report one
//! quoted value, and a missed one puts a key into a CI log, so these rules lean towards hiding.

mod known_formats;
mod names;
mod text;

pub use names::{is_name_of_pair, is_plain_key, is_secret_name, is_value_of_pair};
pub use text::{is_secret_option, looks_secret};

use super::{Entry, Kind, Mark, Value};
use std::cell::LazyCell;

impl Value {
    /// The value as it is held under a name: with each likely secret in it marked.
    pub fn with_likely_secrets(self, name: &str) -> Value {
        if can_hold_a_secret(&self) {
            mark(&self, is_secret_name(name)).unwrap_or(self)
        } else {
            self
        }
    }

    /// The same for a value whose parts are already marked, so that only the name has to be tested.
    pub fn under_name(self, name: &str) -> Value {
        if can_hold_a_secret(&self) && is_secret_name(name) {
            mark(&self, true).unwrap_or(self)
        } else {
            self
        }
    }
}

/// A bool, a null or an empty collection gives nothing away, so its name need not be tested.
fn can_hold_a_secret(value: &Value) -> bool {
    matches!(value.kind, Kind::String(_) | Kind::Number(_)) || value.child_count() > 0
}

/// The marked value, or `None` if it has no likely secret, as most have not.
fn mark(value: &Value, is_under_secret: bool) -> Option<Value> {
    match &value.kind {
        _ if value.mark > Mark::Plain => None,
        Kind::String(text) if is_under_secret || looks_secret(text) => {
            Some(value.clone().marked(Mark::Likely))
        }
        Kind::Number(_) if is_under_secret => Some(value.clone().marked(Mark::Likely)),
        Kind::Sequence(_) => {
            let mut follows_secret_option = false;
            value.with_changed_children(|_, item| {
                let is_secret = is_under_secret || follows_secret_option;
                follows_secret_option = item.as_str().is_some_and(is_secret_option);
                mark(item, is_secret)
            })
        }
        Kind::Mapping(mapping) => {
            let mut keys = mapping.keys();
            if is_under_secret && !keys.all(is_plain_key) {
                // In `tokens = { "a81f..." = "ann" }`, the keys are the secrets.
                return Some(value.clone().marked(Mark::Likely));
            }
            let has_secret_name = LazyCell::new(|| mapping.entries.iter().any(names_a_secret));
            value.with_changed_children(|key, child| {
                let key = key.unwrap_or_default();
                let is_secret = is_under_secret
                    || is_secret_name(key)
                    || (is_value_of_pair(key) && *has_secret_name);
                mark(child, is_secret)
            })
        }
        _ => None,
    }
}

/// As the first entry does in `{ name = "DB_PASSWORD", value = "..." }`.
fn names_a_secret(entry: &Entry) -> bool {
    is_name_of_pair(&entry.key) && entry.value.as_str().is_some_and(is_secret_name)
}
