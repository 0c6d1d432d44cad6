//! Which part of a value a trace is about.
//!
//! `length(var.pools.web.zones)` demands only the shape of `var.pools` at the path `web`, `zones`.

use crate::lang::value::{Form, Kind, PathStep, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// The value at the end of the path, with all that is in it.
    Whole,
    /// Its keys or its length, whatever its elements are.
    Shape,
    /// The key that the path's last step names.
    Key,
}

#[derive(Clone, Debug)]
pub struct Demand {
    pub path: Vec<PathStep>,
    pub extent: Extent,
}

impl Demand {
    pub const WHOLE: Demand = Demand::of(Extent::Whole);
    pub const SHAPE: Demand = Demand::of(Extent::Shape);

    pub const fn of(extent: Extent) -> Demand {
        Demand {
            path: Vec::new(),
            extent,
        }
    }

    pub fn whole_at(path: &[PathStep]) -> Demand {
        Demand::WHOLE.under(path)
    }

    /// The same part, as seen from a value that holds this one at `steps`.
    pub fn under(&self, steps: &[PathStep]) -> Demand {
        Demand {
            path: [steps, &self.path].concat(),
            extent: self.extent,
        }
    }

    /// The first step, and the demand on the child that it leads to.
    pub fn split(&self) -> Option<(&PathStep, Demand)> {
        let (first, rest) = self.path.split_first()?;
        Some((first, Demand::of(self.extent).under(rest)))
    }

    /// Whether it demands only the key under which the value lies in its parent.
    pub fn is_own_key(&self) -> bool {
        self.extent == Extent::Key && self.path.is_empty()
    }

    pub fn is_own_shape(&self) -> bool {
        self.extent == Extent::Shape && self.path.is_empty()
    }
}

/// A step as the key of a mapping. The language converts between `0` and `"0"`.
pub fn key_of(step: &PathStep) -> String {
    match step {
        PathStep::Attribute(key) | PathStep::Key(key) => key.to_string(),
        PathStep::Index(index) => index.to_string(),
    }
}

pub fn index_of(step: &PathStep) -> Option<usize> {
    match step {
        PathStep::Attribute(key) | PathStep::Key(key) => key.parse().ok(),
        PathStep::Index(index) => Some(*index),
    }
}

/// The step that a string or a whole number stands for between brackets.
pub fn step_for(key: &Value) -> Option<PathStep> {
    match &key.kind {
        Kind::String(key) => Some(PathStep::Key(key.clone())),
        Kind::Number(number) => usize::try_from(number.as_i64()?).ok().map(PathStep::Index),
        _ => None,
    }
}

/// The step to the child at a position.
pub fn step_at(parent: &Value, position: usize) -> PathStep {
    match parent.entries().get(position) {
        Some(entry) => PathStep::Key(entry.key.clone()),
        None => PathStep::Index(position),
    }
}

pub fn child<'v>(parent: &'v Value, step: &PathStep) -> Option<&'v Value> {
    match parent.kind {
        Kind::Mapping(_) => parent.get(&key_of(step)),
        _ => parent.items().get(index_of(step)?),
    }
}

/// The deepest part of a value along a path, with the marks above it, and how many steps lead there.
pub fn descend(value: &Value, path: &[PathStep]) -> (Value, usize) {
    let mut part = value.clone();
    for (taken, step) in path.iter().enumerate() {
        let Some(inner) = child(&part, step) else {
            return (part, taken);
        };
        part = inner.clone().marked(part.mark);
    }
    (part, path.len())
}

pub fn is_set(value: &Value) -> bool {
    value
        .as_sequence()
        .is_some_and(|sequence| sequence.form == Form::Set)
}
