//! Sequences and mappings. They are immutable and shared, and each carries a summary of what is inside.

use super::{Attribute, Kind, Mark, Origin, Type, Value, order};
use crate::base::source::{Text, name_order};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    List,
    Set,
    Tuple,
}

#[derive(Debug)]
pub struct Sequence {
    pub form: Form,
    pub items: Vec<Value>,
    /// `Any` for a tuple.
    pub element: Type,
    pub(super) summary: Summary,
    ty: OnceLock<Type>,
}

#[derive(Debug)]
pub struct Mapping {
    /// In key order, without repeats.
    pub entries: Vec<Entry>,
    /// A map has an element type; an object has none.
    pub element: Option<Type>,
    pub(super) summary: Summary,
    ty: OnceLock<Type>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Text,
    /// Where the key was written.
    pub origin: Origin,
    pub value: Value,
}

/// Answers questions about a whole tree without walking it.
#[derive(Debug)]
pub(super) struct Summary {
    pub origin: Origin,
    pub weight: u32,
    pub depth: u16,
    pub mark: Mark,
    pub has_opaque: bool,
    /// Some opaque part lacks a full type.
    pub has_inexact_type: bool,
    pub has_failed: bool,
}

impl Summary {
    fn of<'a>(children: impl Iterator<Item = &'a Value>) -> Summary {
        let mut summary = Summary {
            origin: Origin::NONE,
            weight: 1,
            depth: 1,
            mark: Mark::Plain,
            has_opaque: false,
            has_inexact_type: false,
            has_failed: false,
        };
        let mut weight = 1;
        for child in children {
            summary.include(&child.origin, child.mark);
            weight += match &child.kind {
                Kind::Null(_) | Kind::Bool(_) | Kind::Number(_) => 1,
                Kind::String(text) => 1 + text.len() / 16,
                Kind::Sequence(inner) => summary.include_nested(&inner.summary),
                Kind::Mapping(inner) => summary.include_nested(&inner.summary),
                Kind::Opaque(opaque) => {
                    summary.has_opaque = true;
                    summary.has_inexact_type |= opaque.ty.has_any();
                    1
                }
                Kind::Failed(_) => {
                    summary.has_failed = true;
                    1
                }
            };
        }
        summary.weight = u32::try_from(weight).unwrap_or(u32::MAX);
        summary
    }

    fn include(&mut self, origin: &Origin, mark: Mark) {
        self.mark = self.mark.max(mark);
        if origin.rank > self.origin.rank {
            self.origin = *origin;
        }
    }

    /// Returns the weight of what is nested.
    fn include_nested(&mut self, inner: &Summary) -> usize {
        self.include(&inner.origin, inner.mark);
        self.depth = self.depth.max(inner.depth.saturating_add(1));
        self.has_opaque |= inner.has_opaque;
        self.has_inexact_type |= inner.has_inexact_type;
        self.has_failed |= inner.has_failed;
        inner.weight as usize
    }
}

impl Sequence {
    pub fn ty(&self) -> &Type {
        self.ty.get_or_init(|| match self.form {
            Form::List => Type::list(self.element.clone()),
            Form::Set => Type::set(self.element.clone()),
            Form::Tuple => Type::tuple(self.items.iter().map(Value::ty)),
        })
    }

    /// A tuple of these items if this is a tuple, and otherwise a list of the same element type.
    pub fn with_items(&self, items: Vec<Value>) -> Value {
        if self.form == Form::Tuple {
            Value::tuple(items)
        } else {
            Value::list(self.element.clone(), items)
        }
    }
}

impl Mapping {
    pub fn ty(&self) -> &Type {
        self.ty.get_or_init(|| match &self.element {
            Some(element) => Type::map(element.clone()),
            None => Type::sorted_object(
                self.entries
                    .iter()
                    .map(|e| Attribute::required(e.key.clone(), e.value.ty()))
                    .collect(),
            ),
        })
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        if self.entries.len() <= 12 {
            return self.entries.iter().find(|entry| entry.key.as_str() == key);
        }
        self.entries
            .binary_search_by(|entry| name_order(&entry.key, key))
            .ok()
            .map(|at| &self.entries[at])
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.entries.iter().map(|entry| entry.key.as_str())
    }
}

impl Entry {
    pub fn new(key: impl Into<Text>, value: Value) -> Entry {
        Entry {
            key: key.into(),
            origin: value.origin.derived(),
            value,
        }
    }

    pub fn key_value(&self) -> Value {
        Value::from(Kind::String(self.key.clone())).at(self.origin)
    }

    pub fn with_value(&self, value: Value) -> Entry {
        Entry {
            key: self.key.clone(),
            origin: self.origin,
            value,
        }
    }
}

impl Value {
    fn sequence(form: Form, element: Type, items: Vec<Value>) -> Value {
        let summary = Summary::of(items.iter());
        Kind::Sequence(Arc::new(Sequence {
            form,
            items,
            element,
            summary,
            ty: OnceLock::new(),
        }))
        .into()
    }

    pub fn tuple(items: Vec<Value>) -> Value {
        Value::sequence(Form::Tuple, Type::Any, items)
    }

    pub fn list(element: Type, items: Vec<Value>) -> Value {
        Value::sequence(Form::List, element, items)
    }

    /// Sorts and drops repeats. An opaque item may repeat another, so it makes the whole set opaque.
    /// The marks of the items, at any depth, move to the set itself.
    pub fn set(element: Type, items: Vec<Value>) -> Value {
        if items.iter().any(Value::has_opaque) {
            return Value::opaque(Type::set(element));
        }
        Value::likely_set(element, items)
    }

    /// The same, on the assumption that no opaque item repeats another.
    pub(super) fn likely_set(element: Type, mut items: Vec<Value>) -> Value {
        let mark = items
            .iter()
            .map(Value::deep_mark)
            .max()
            .unwrap_or(Mark::Plain);
        if mark == Mark::Sensitive {
            items = items.into_iter().map(Value::stripped).collect();
        }
        Value::sequence(Form::Set, element, order::as_set(items)).marked(mark)
    }

    /// Of entries with one key, the last is kept.
    pub fn mapping(element: Option<Type>, mut entries: Vec<Entry>) -> Value {
        if !entries.is_sorted_by(|a, b| name_order(&a.key, &b.key).is_lt()) {
            entries.sort_by(|a, b| name_order(&a.key, &b.key));
            entries.dedup_by(|later, kept| {
                let repeated = later.key == kept.key;
                if repeated {
                    std::mem::swap(later, kept);
                }
                repeated
            });
        }
        Value::sorted_mapping(element, entries)
    }

    /// For entries that are in key order already, without repeats.
    pub fn sorted_mapping(element: Option<Type>, entries: Vec<Entry>) -> Value {
        debug_assert!(entries.is_sorted_by(|a, b| a.key < b.key));
        let mut summary = Summary::of(entries.iter().map(|entry| &entry.value));
        let key_bytes: usize = entries.iter().map(|entry| entry.key.len()).sum();
        summary.weight = summary.weight.saturating_add((key_bytes / 16) as u32);
        Kind::Mapping(Arc::new(Mapping {
            entries,
            element,
            summary,
            ty: OnceLock::new(),
        }))
        .into()
    }

    pub fn object(entries: Vec<Entry>) -> Value {
        Value::mapping(None, entries)
    }

    /// The same collection with some children replaced, or `None` if `change` replaces none. It gets each
    /// child's key, if it has one, and must keep the child's content.
    pub fn with_changed_children(
        &self,
        mut change: impl FnMut(Option<&str>, &Value) -> Option<Value>,
    ) -> Option<Value> {
        let changed = match &self.kind {
            Kind::Sequence(sequence) => {
                let mut copy = None;
                for (index, item) in sequence.items.iter().enumerate() {
                    if let Some(new) = change(None, item) {
                        copy.get_or_insert_with(|| sequence.items.clone())[index] = new;
                    }
                }
                Value::sequence(sequence.form, sequence.element.clone(), copy?)
            }
            Kind::Mapping(mapping) => {
                let mut copy = None;
                for (index, entry) in mapping.entries.iter().enumerate() {
                    if let Some(new) = change(Some(&entry.key), &entry.value) {
                        copy.get_or_insert_with(|| mapping.entries.clone())[index].value = new;
                    }
                }
                Value::sorted_mapping(mapping.element.clone(), copy?)
            }
            _ => return None,
        };
        Some(self.replaced(changed))
    }

    /// The value once the engine has taken the marks off it, at every depth. What was hidden stays hidden.
    pub fn stripped(self) -> Value {
        self.stripped_where(&|_| true).unwrap_or(self)
    }

    /// The same for the parts that pass a test, or `None` if no sensitive part does.
    pub(super) fn stripped_where(&self, test: &impl Fn(&Value) -> bool) -> Option<Value> {
        if self.deep_mark() < Mark::Sensitive {
            return None;
        }
        let changed = self.with_changed_children(|_, child| child.stripped_where(test));
        if self.mark < Mark::Sensitive || !test(self) {
            return changed;
        }
        Some(Value {
            mark: Mark::Secret,
            ..changed.unwrap_or_else(|| self.clone())
        })
    }

    /// Tells one collection from all others that are alive, and is zero for any other value.
    pub fn address(&self) -> usize {
        match &self.kind {
            Kind::Sequence(sequence) => Arc::as_ptr(sequence).addr(),
            Kind::Mapping(mapping) => Arc::as_ptr(mapping).addr(),
            _ => 0,
        }
    }

    /// A key that is equal for values of one type exactly when they are equal.
    pub fn identity(&self) -> String {
        order::identity(self)
    }
}
