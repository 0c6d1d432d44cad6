//! Turns the parts of a message into text.

use super::Secrets;
use crate::base::source::{FileKind, Span};
use crate::lang::diagnostic::{Datum, Message, Part};
use crate::lang::value::likely::looks_secret;
use crate::lang::value::{Entry, Mark, Role, Value};

/// The secrets of a job, and the places that one diagnostic points at.
///
/// Of the environment, a flag or a data file, only a leaf at one of those places is shown.
#[derive(Clone, Copy)]
pub struct View<'v> {
    pub secrets: &'v Secrets<'v>,
    pub at_fault: &'v [Span],
}

impl Secrets<'_> {
    /// The text of a message that belongs to no diagnostic.
    pub fn text(&self, message: &Message) -> String {
        View {
            secrets: self,
            at_fault: &[],
        }
        .text(message)
    }

    /// The value with a mark on each part that is secret, so that a printer hides just those. Unlike a message, it
    /// keeps the plain parts of the environment and of data files.
    pub fn mark_secret_parts(&self, value: &Value) -> Value {
        self.with_marks(value).unwrap_or_else(|| value.clone())
    }

    /// `None` if the value has no secret part.
    fn with_marks(&self, value: &Value) -> Option<Value> {
        let is_secret = if value.is_collection() {
            let mut keys = value.entries().iter().map(Entry::key_value);
            self.is_secret_shape(value) || keys.any(|key| self.is_secret_shape(&key))
        } else {
            value.mark > Mark::Plain || self.is_secret_leaf(value)
        };
        if is_secret {
            return Some(value.clone().marked(Mark::Secret));
        }
        value.with_changed_children(|_, child| self.with_marks(child))
    }

    /// Whether a key, or the size of a collection, is secret.
    fn is_secret_shape(&self, value: &Value) -> bool {
        let key = value.as_str();
        value.mark > Mark::Plain
            || self.cover(value.origin.span)
            || key.is_some_and(|key| looks_secret(key) || self.may_be_computed_from_secret(value))
    }

    fn is_secret_leaf(&self, value: &Value) -> bool {
        // The origin of an absent attribute is the object around it.
        value.origin.role != Role::Absent
            && (self.touch(value.origin.span)
                || value.as_str().is_some_and(looks_secret)
                || self.may_be_computed_from_secret(value))
    }

    fn may_be_computed_from_secret(&self, value: &Value) -> bool {
        self.hides_computed_values && is_computed_data(value)
    }

    /// For a command that prints values by itself: any input of the job may now be on show.
    pub fn note_inputs_as_shown(&self) {
        self.has_shown_computed_value.set(true);
    }

    fn note_shown(&self, value: &Value) {
        if !value.is_collection() {
            self.shown.borrow_mut().push(value.origin.span);
            if is_computed_data(value) {
                self.has_shown_computed_value.set(true);
            }
        }
    }
}

/// A computed string or number has one origin, but may be made of several inputs.
fn is_computed_data(value: &Value) -> bool {
    value.origin.role == Role::Derived && (value.as_str().is_some() || value.as_number().is_some())
}

impl View<'_> {
    pub fn text(self, message: &Message) -> String {
        let mut text = String::new();
        self.write(message, &mut text);
        text
    }

    /// Whether nothing of the message is hidden.
    pub fn shows_all(self, message: &Message) -> bool {
        message.parts().iter().all(|part| match part {
            Part::Words(_) => true,
            Part::Source(span) => !self.secrets.touch(*span),
            Part::Quotation(quotation) => {
                quotation.data.iter().all(|datum| self.allows(datum))
                    && self.shows_all(&quotation.shown)
            }
        })
    }

    fn write(self, message: &Message, text: &mut String) {
        for part in message.parts() {
            match part {
                Part::Words(words) => text.push_str(words),
                Part::Source(span) => text.push_str(&self.source(*span)),
                Part::Quotation(quotation) => {
                    let is_allowed = quotation.data.iter().all(|datum| self.allows(datum));
                    self.write(
                        if is_allowed {
                            &quotation.shown
                        } else {
                            &quotation.hidden
                        },
                        text,
                    );
                }
            }
        }
    }

    fn source(self, span: Span) -> String {
        let Some(file) = self.secrets.sources.file(span) else {
            return "this value".to_owned();
        };
        let masked = self.excerpt(&file, file.range(span)).text;
        let one_line = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("`{one_line}`")
    }

    fn allows(self, datum: &Datum) -> bool {
        match datum {
            Datum::Shape(value) => {
                self.secrets.note_shown(value);
                !self.secrets.is_secret_shape(value)
            }
            Datum::Value(value) => value.deep_mark() == Mark::Plain && self.allows_value(value),
        }
    }

    fn allows_value(self, value: &Value) -> bool {
        // No quotation is longer, so what lies past this is never printed.
        const MAX_CHILDREN: usize = 60;
        if value.is_collection() {
            let keys = value.entries().iter().take(MAX_CHILDREN);
            return !self.secrets.cover(value.origin.span)
                && keys
                    .map(|entry| Datum::Shape(entry.key_value()))
                    .all(|key| self.allows(&key))
                && value
                    .children()
                    .take(MAX_CHILDREN)
                    .all(|child| self.allows_value(child));
        }
        if value.origin.role == Role::Absent {
            return true;
        }
        if self.secrets.is_secret_leaf(value) {
            return false;
        }
        self.secrets.note_shown(value);
        let span = value.origin.span;
        let text = value.as_str().unwrap_or_default();
        let file = self.secrets.sources.file(span);
        let is_guarded = file.is_some_and(|file| {
            matches!(file.kind, FileKind::Argument | FileKind::Data)
                || self.secrets.is_untraced(&file)
        });
        if is_guarded && (!self.at_fault.contains(&span) || is_structured(text)) {
            return false;
        }
        value.origin.role == Role::Written || !self.holds_another_argument(text, span)
    }

    /// Whether a computed text includes that of a flag or an environment variable which is not at fault.
    fn holds_another_argument(self, text: &str, own: Span) -> bool {
        // Anything shorter is in too many texts by chance.
        const MIN_LENGTH: usize = 6;
        let others = self
            .secrets
            .arguments
            .iter()
            .filter(|file| !file.whole().contains(own));
        others
            .filter(|file| file.bytes.len() >= MIN_LENGTH && !self.at_fault.contains(&file.whole()))
            .any(|file| memchr::memmem::find(text.as_bytes(), &file.bytes).is_some())
    }
}

/// Whether a text is a whole object or list that was not parsed, and so no single leaf.
pub fn is_structured(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}
