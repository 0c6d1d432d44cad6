//! What a variable's type does to a value that it accepts: conversions, defaults, and what it discards.
//!
//! `object({ size = number })` makes two changes to `{ size = "2", zone = "a" }`: it converts `size`, and drops `zone`.

use super::{Evaluation, VariableConversion};
use crate::lang::diagnostic::{Message, plain, quote, say};
use crate::lang::value::{Constraint, Entry, Form, Kind, PathStep, Shape, Value};
use crate::plan::config::{ModuleCall, Variable};
use foldhash::HashMap;
use std::cell::LazyCell;
use std::mem::discriminant;

pub enum Change<'a> {
    Converted {
        from: &'a Value,
        to: &'a Value,
    },
    /// An optional attribute that was left out, or was null, took its default.
    Defaulted {
        to: &'a Value,
    },
    Dropped {
        entry: &'a Entry,
        written: &'a Value,
        result: &'a Value,
        constraint: &'a Constraint,
    },
    Repeated {
        element: &'a Value,
    },
    /// A key that starts like a number, and so may have been written as one.
    NumericKey {
        entry: &'a Entry,
    },
}

/// The step to a child. Under `any`, an object of objects reads best as a map.
pub fn step(parent: &Value, constraint: Option<&Constraint>, index: usize) -> PathStep {
    let Some(entry) = parent.entries().get(index) else {
        return PathStep::Index(index);
    };
    let is_map = match constraint.map(|constraint| &constraint.shape) {
        Some(Shape::Object(_)) => false,
        Some(Shape::Collection(_)) => true,
        _ => {
            parent.child_count() > 1
                && parent
                    .children()
                    .take(8)
                    .all(|child| child.as_mapping().is_some())
        }
    };
    if is_map {
        PathStep::Key(entry.key.clone())
    } else {
        PathStep::Attribute(entry.key.clone())
    }
}

/// `var.name`, and a path into the value that it was given.
pub fn path_name(variable: &Variable, written: &Value, path: &[PathStep]) -> Message {
    say!(
        "{}{}",
        plain!("var.{}", variable.name),
        quote::steps(written, Some(&variable.constraint), path)
    )
}

/// A change that some variable's type made, at a path into the value.
pub struct Changed<'e> {
    pub conversion: &'e VariableConversion,
    pub variable: &'e Variable,
    /// The call that gave the value, unless the variable is the root's.
    pub call: Option<&'e ModuleCall>,
    pub path: Vec<PathStep>,
    pub change: Change<'e>,
}

impl Changed<'_> {
    /// The name of what lies `up` steps above the change, in backticks.
    pub fn name(&self, up: usize) -> Message {
        let name = path_name(
            self.variable,
            &self.conversion.written,
            &self.path[..self.path.len() - up],
        );
        match self.call {
            Some(call) => say!("`{}` of {}", name, plain!("`module.{}`", call.name)),
            None => say!("`{}`", name),
        }
    }

    /// A value from inside the conversion, as secret as anything on the way to it.
    pub fn inherit(&self, value: &Value) -> Value {
        let mut mark = self.conversion.written.mark;
        let mut outer = Some(&self.conversion.written);
        for step in &self.path {
            outer = outer.and_then(|outer| outer.child(step));
            mark = outer.map_or(mark, |outer| outer.mark.max(mark));
        }
        value.clone().marked(mark)
    }
}

/// Every change in an evaluation, apart from the filling in of defaults, which is common and harmless.
pub fn all_changes<'e>(evaluation: &'e Evaluation<'_>) -> Vec<Changed<'e>> {
    let mut changes = Vec::new();
    let conversions = evaluation.events.conversions.iter();
    for conversion in conversions.filter(|it| it.may_have_changes) {
        let instance = &evaluation.instances[conversion.instance];
        let variable = &evaluation.module(instance).variables[conversion.variable];
        let call = evaluation.setup.tree.call_of(instance.node);
        for_each_change(
            &conversion.written,
            &conversion.accepted,
            &variable.constraint,
            &mut |path, change| {
                if !matches!(change, Change::Defaulted { .. }) {
                    changes.push(Changed {
                        conversion,
                        variable,
                        call,
                        path: path.to_vec(),
                        change,
                    });
                }
            },
        );
    }
    changes
}

/// Compares a value as it was written with what the constraint made of it.
pub fn for_each_change<'a>(
    written: &'a Value,
    result: &'a Value,
    constraint: &'a Constraint,
    visit: &mut dyn FnMut(&[PathStep], Change<'a>),
) {
    Walker {
        path: Vec::new(),
        visit,
    }
    .value(written, result, Some(constraint));
}

/// Whether a value is no collection, and its type left it as it was written.
pub(super) fn is_same_leaf((written, result): (&Value, &Value)) -> bool {
    !written.is_collection() && discriminant(&written.kind) == discriminant(&result.kind)
}

/// Most values are flat and already of their type, and are not worth building a path for.
fn may_differ(written: &Value, result: &Value) -> bool {
    let is_same_entry = |(a, b): (&Entry, &Entry)| {
        a.key == b.key && !starts_with_digit(&a.key) && is_same_leaf((&a.value, &b.value))
    };
    match (&written.kind, &result.kind) {
        _ if written.child_count() != result.child_count() => true,
        (Kind::Sequence(a), Kind::Sequence(b)) => {
            b.form == Form::Set || !a.items.iter().zip(&b.items).all(is_same_leaf)
        }
        (Kind::Mapping(a), Kind::Mapping(b)) => {
            !a.entries.iter().zip(&b.entries).all(is_same_entry)
        }
        _ => !is_same_leaf((written, result)),
    }
}

fn starts_with_digit(key: &str) -> bool {
    key.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

struct Walker<'w, 'a> {
    path: Vec<PathStep>,
    visit: &'w mut dyn FnMut(&[PathStep], Change<'a>),
}

impl<'a> Walker<'_, 'a> {
    fn report(&mut self, step: PathStep, change: Change<'a>) {
        self.path.push(step);
        (self.visit)(&self.path, change);
        self.path.pop();
    }

    fn child(
        &mut self,
        parent: &Value,
        constraint: Option<&'a Constraint>,
        index: usize,
        written: &'a Value,
        result: &'a Value,
    ) {
        if may_differ(written, result) {
            let key = parent.entries().get(index).map_or("", |entry| &entry.key);
            self.path.push(step(parent, constraint, index));
            self.value(
                written,
                result,
                constraint.and_then(|constraint| constraint.child(index, key)),
            );
            self.path.pop();
        }
    }

    fn value(&mut self, written: &'a Value, result: &'a Value, constraint: Option<&'a Constraint>) {
        match (&written.kind, &result.kind) {
            (Kind::Mapping(_), Kind::Mapping(_)) => self.mapping(written, result, constraint),
            (Kind::Sequence(_), Kind::Sequence(set)) if set.form == Form::Set => {
                self.set(written, result, constraint)
            }
            (Kind::Sequence(from), Kind::Sequence(to)) => {
                for (index, (from, to)) in from.items.iter().zip(&to.items).enumerate() {
                    self.child(written, constraint, index, from, to);
                }
            }
            (Kind::Null(_), _) if result.is_known() && !result.is_null() => {
                (self.visit)(&self.path, Change::Defaulted { to: result })
            }
            (Kind::Bool(_) | Kind::Number(_), Kind::String(_))
            | (Kind::String(_), Kind::Bool(_) | Kind::Number(_)) => {
                (self.visit)(
                    &self.path,
                    Change::Converted {
                        from: written,
                        to: result,
                    },
                );
            }
            _ => {}
        }
    }

    /// A set reorders its elements, so they are matched by origin.
    fn set(&mut self, written: &'a Value, result: &'a Value, constraint: Option<&'a Constraint>) {
        let kept: HashMap<_, _> = result
            .items()
            .iter()
            .map(|item| (item.origin, item))
            .collect();
        if kept.len() < result.child_count() {
            return;
        }
        let by_content = LazyCell::new(|| {
            result
                .items()
                .iter()
                .map(|item| (item.identity(), item))
                .collect::<HashMap<_, _>>()
        });
        for (index, element) in written.items().iter().enumerate() {
            if let Some(result) = kept.get(&element.origin) {
                self.child(written, constraint, index, element, result);
                continue;
            }
            // An object may repeat another only because an attribute of it was discarded.
            let of_element = constraint.and_then(|constraint| constraint.child(index, ""));
            let accepted = of_element
                .filter(|_| element.is_collection())
                .and_then(|inner| inner.accept(element).ok());
            if let Some(twin) =
                accepted.and_then(|accepted| by_content.get(&accepted.identity()).copied())
            {
                self.child(written, constraint, index, element, twin);
            }
            self.report(PathStep::Index(index), Change::Repeated { element });
        }
    }

    fn mapping(
        &mut self,
        written: &'a Value,
        result: &'a Value,
        constraint: Option<&'a Constraint>,
    ) {
        // Both sides are in key order, so one pass pairs them.
        let mut results = result.entries().iter().peekable();
        for (index, entry) in written.entries().iter().enumerate() {
            while let Some(added) = results.next_if(|other| other.key < entry.key) {
                self.added(added);
            }
            if starts_with_digit(&entry.key) {
                self.report(
                    step(written, constraint, index),
                    Change::NumericKey { entry },
                );
            }
            match (results.next_if(|other| other.key == entry.key), constraint) {
                (Some(kept), _) => {
                    self.child(written, constraint, index, &entry.value, &kept.value)
                }
                (None, Some(constraint)) => (self.visit)(
                    &self.path,
                    Change::Dropped {
                        entry,
                        written,
                        result,
                        constraint,
                    },
                ),
                (None, None) => {}
            }
        }
        results.for_each(|added| self.added(added));
    }

    fn added(&mut self, entry: &'a Entry) {
        if !entry.value.is_null() {
            self.report(
                PathStep::Attribute(entry.key.clone()),
                Change::Defaulted { to: &entry.value },
            );
        }
    }
}
