//! Types and values as the engines have them, plus where each value was written and how secret it is.
//!
//! ```hcl
//! pools = { web = { size = "3" } } # in terraform.tfvars, for a `map(object({ size = number }))`
//! ```
//!
//! [`Constraint::accept`] makes this a map of objects. Its `size` is now the number 3, and its [`Origin`] is still the
//! `"3"` in the file, so that a later failure can point there.

pub mod clash;
mod collection;
mod constraint;
mod convert;
mod decimal;
pub mod json;
pub mod likely;
mod number;
mod opaque;
mod order;
mod origin;
pub mod print;
mod selector;
mod types;
mod unify;

pub use collection::{Entry, Form, Mapping, Sequence};
pub use constraint::{Constraint, Field, Shape};
pub use convert::{Mismatch, PathStep, Problem, convert, convert_likely};
pub use decimal::Decimal;
pub use number::{Number, NumberError};
pub use opaque::Opaque;
pub use origin::{Mark, Origin, Rank, Role};
pub use selector::{Select, Selector};
pub use types::{Attribute, Attributes, Type};
pub use unify::unify;

use crate::base::source::Text;
use collection::Summary;
use std::sync::Arc;
use unicode_normalization::{UnicodeNormalization, is_nfc};

#[derive(Clone, Debug)]
pub struct Value {
    pub kind: Kind,
    pub origin: Origin,
    pub mark: Mark,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// Not knowable offline.
    Opaque(Opaque),
    /// The result of an expression that failed. In a conditional's arm that is not taken, its type still counts.
    Failed(Type),
    Null(Type),
    Bool(bool),
    Number(Number),
    String(Text),
    Sequence(Arc<Sequence>),
    Mapping(Arc<Mapping>),
}

/// The engines keep every string and key in NFC.
pub fn normalize(text: impl Into<Text>) -> Text {
    let text = text.into();
    if text.is_ascii() || is_nfc(&text) {
        text
    } else {
        text.nfc().collect()
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Value {
        Value {
            kind,
            origin: Origin::NONE,
            mark: Mark::Plain,
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Kind::Bool(value).into()
    }
}

impl From<Number> for Value {
    fn from(value: Number) -> Value {
        Kind::Number(value).into()
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Value {
        Number::counted(value as i64).into()
    }
}

impl Value {
    pub const OPAQUE: Value = Value {
        kind: Kind::Opaque(Opaque::UNTYPED),
        origin: Origin::NONE,
        mark: Mark::Plain,
    };

    pub fn string(text: impl Into<Text>) -> Value {
        Kind::String(normalize(text)).into()
    }

    pub fn null(ty: Type) -> Value {
        Kind::Null(ty).into()
    }

    pub fn failed(ty: Type) -> Value {
        Kind::Failed(ty).into()
    }

    pub fn at(mut self, origin: Origin) -> Value {
        self.origin = origin;
        self
    }

    pub fn marked(mut self, mark: Mark) -> Value {
        // A bool or a null that comes from a likely secret, such as `var.password != ""`, gives nothing away.
        let is_exempt = mark == Mark::Likely && matches!(self.kind, Kind::Bool(_) | Kind::Null(_));
        if !is_exempt {
            self.mark = self.mark.max(mark);
        }
        self
    }

    /// `other`, with this value's origin and at least its mark.
    pub fn replaced(&self, other: Value) -> Value {
        other.at(self.origin).marked(self.mark)
    }

    pub fn ty(&self) -> Type {
        match &self.kind {
            Kind::Opaque(opaque) => opaque.ty.clone(),
            Kind::Failed(ty) | Kind::Null(ty) => ty.clone(),
            Kind::Bool(_) => Type::Bool,
            Kind::Number(_) => Type::Number,
            Kind::String(_) => Type::String,
            Kind::Sequence(sequence) => sequence.ty().clone(),
            Kind::Mapping(mapping) => mapping.ty().clone(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null(_))
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self.kind, Kind::Opaque(_))
    }

    /// Whether the value itself is known; its elements need not be.
    pub fn is_known(&self) -> bool {
        !matches!(self.kind, Kind::Opaque(_) | Kind::Failed(_))
    }

    pub fn is_wholly_known(&self) -> bool {
        self.summary().map_or_else(
            || self.is_known(),
            |summary| !summary.has_opaque && !summary.has_failed,
        )
    }

    pub fn has_opaque(&self) -> bool {
        self.summary()
            .map_or_else(|| self.is_opaque(), |summary| summary.has_opaque)
    }

    /// The strongest mark on the value or anything in it.
    pub fn deep_mark(&self) -> Mark {
        self.summary()
            .map_or(self.mark, |summary| summary.mark.max(self.mark))
    }

    /// Whether any part is sensitive or ephemeral, here or anywhere on its way.
    pub fn has_secret(&self) -> bool {
        self.deep_mark() >= Mark::Secret
    }

    /// The most editable origin of the value or anything in it.
    pub fn deep_origin(&self) -> Origin {
        match self.summary() {
            Some(summary) if summary.origin.rank > self.origin.rank => summary.origin,
            _ => self.origin,
        }
    }

    /// The number of elements at every depth, with 16 bytes of text as one.
    #[inline]
    pub fn weight(&self) -> usize {
        match &self.kind {
            Kind::String(text) => 1 + text.len() / 16,
            _ => self.summary().map_or(1, |summary| summary.weight as usize),
        }
    }

    pub fn depth(&self) -> usize {
        self.summary()
            .map_or(0, |summary| usize::from(summary.depth))
    }

    fn summary(&self) -> Option<&Summary> {
        match &self.kind {
            Kind::Sequence(sequence) => Some(&sequence.summary),
            Kind::Mapping(mapping) => Some(&mapping.summary),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Kind::Bool(value) = self.kind {
            Some(value)
        } else {
            None
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Kind::Number(number) = &self.kind {
            Some(number)
        } else {
            None
        }
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Kind::String(text) = &self.kind {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    pub fn as_sequence(&self) -> Option<&Sequence> {
        if let Kind::Sequence(sequence) = &self.kind {
            Some(sequence)
        } else {
            None
        }
    }

    pub fn as_mapping(&self) -> Option<&Mapping> {
        if let Kind::Mapping(mapping) = &self.kind {
            Some(mapping)
        } else {
            None
        }
    }

    /// The elements of a sequence, and nothing for any other value.
    pub fn items(&self) -> &[Value] {
        self.as_sequence().map_or(&[], |sequence| &sequence.items)
    }

    /// The entries of a mapping in key order, and nothing for any other value.
    pub fn entries(&self) -> &[Entry] {
        self.as_mapping().map_or(&[], |mapping| &mapping.entries)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_mapping()?.entry(key).map(|entry| &entry.value)
    }

    pub fn is_collection(&self) -> bool {
        self.summary().is_some()
    }

    pub fn children(&self) -> impl Iterator<Item = &Value> + Clone {
        self.items()
            .iter()
            .chain(self.entries().iter().map(|entry| &entry.value))
    }

    pub fn child_count(&self) -> usize {
        self.items().len() + self.entries().len()
    }

    /// Keys and elements, as `for` sees them.
    pub fn pairs(&self) -> impl Iterator<Item = (Value, Value)> {
        (0..self.child_count()).map(|position| (self.key_at(position), self.element_at(position)))
    }

    /// The key of one of the [pairs](Self::pairs).
    pub fn key_at(&self, position: usize) -> Value {
        let key = match self.as_sequence() {
            Some(set) if set.form == Form::Set => set.items[position].clone(),
            Some(list) => Value::from(position).at(list.items[position].origin.derived()),
            None => self.entries()[position].key_value(),
        };
        key.marked(self.mark.only_secret())
    }

    /// The element of one of the [pairs](Self::pairs).
    pub fn element_at(&self, position: usize) -> Value {
        let element = match self.as_sequence() {
            Some(sequence) => &sequence.items[position],
            None => &self.entries()[position].value,
        };
        element.clone().marked(self.mark.only_secret())
    }

    /// The `==` operator, for values that are wholly known.
    pub fn equals(&self, other: &Value) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Null(_), Kind::Null(_)) => true,
            _ => self.same_content(other) && (!self.is_collection() || self.ty() == other.ty()),
        }
    }

    /// Equality that does not tell a list from a tuple, or a map from an object.
    pub fn same_content(&self, other: &Value) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Null(_), Kind::Null(_)) => true,
            (Kind::Bool(a), Kind::Bool(b)) => a == b,
            (Kind::Number(a), Kind::Number(b)) => a.equals(b),
            (Kind::String(a), Kind::String(b)) => a == b,
            (Kind::Sequence(a), Kind::Sequence(b)) => {
                a.items.len() == b.items.len()
                    && a.items.iter().zip(&b.items).all(|(a, b)| a.same_content(b))
            }
            (Kind::Mapping(a), Kind::Mapping(b)) => {
                a.entries.len() == b.entries.len()
                    && a.entries
                        .iter()
                        .zip(&b.entries)
                        .all(|(a, b)| a.key == b.key && a.value.same_content(&b.value))
            }
            _ => false,
        }
    }

    /// The child that a step leads to.
    pub fn child(&self, step: &PathStep) -> Option<&Value> {
        match step {
            PathStep::Attribute(key) | PathStep::Key(key) => self.get(key),
            PathStep::Index(index) => self.items().get(*index),
        }
    }

    /// The part that a path of such steps leads to.
    pub fn descendant(&self, path: &[PathStep]) -> Option<&Value> {
        path.iter().try_fold(self, Value::child)
    }

    /// The key of one of its entries as a value, which is as secret as the mapping.
    pub fn key_of(&self, entry: &Entry) -> Value {
        entry.key_value().marked(self.mark)
    }

    /// Whether the value, a key in it or anything below it satisfies the test.
    pub fn any_origin(&self, test: &impl Fn(Origin) -> bool) -> bool {
        test(self.origin)
            || self.entries().iter().any(|entry| test(entry.origin))
            || self.children().any(|child| child.any_origin(test))
    }
}
