//! `inputs`: reading them, and merging those of an included file.
//!
//! ```hcl
//! inputs = merge({ a = 1, b = 1 }, jsondecode(run_cmd("more")), { b = 2 })
//! ```
//!
//! gives `b = 2` and an opaque `a`, and is open: the command may set further names.

use super::scope::FileScope;
use crate::base::source::{Span, Text};
use crate::lang::syntax::Expr;
use crate::lang::value::{Entry, Kind, Origin, Rank, Type, Value};
use std::collections::BTreeMap;

/// How many `merge` calls and locals are looked through for the known part of opaque inputs.
const MAX_PARTS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    Shallow,
    Deep,
}

#[derive(Clone)]
pub struct Input {
    pub name_span: Span,
    /// As JSON would carry it: with tuples, objects and nulls of no type.
    pub value: Value,
}

#[derive(Clone, Default)]
pub struct UnitInputs {
    pub known: BTreeMap<Text, Input>,
    /// Something opaque may set further names.
    pub is_open: bool,
}

impl UnitInputs {
    pub(super) fn opaque() -> UnitInputs {
        UnitInputs {
            known: BTreeMap::new(),
            is_open: true,
        }
    }

    pub(super) fn read(scope: &FileScope<'_>, expr: &Expr) -> UnitInputs {
        let mut inputs = UnitInputs::default();
        let mut pending = vec![expr];
        for _ in 0..MAX_PARTS {
            let Some(part) = pending.pop() else { break };
            let value = scope.value(part);
            // One opaque argument makes all of `merge` opaque, yet what comes after it still counts.
            match (part.as_call("merge"), scope.local_behind(part)) {
                (Some(arguments), _) if !value.is_known() => pending.extend(arguments.iter().rev()),
                (_, Some(local)) if !value.is_known() => pending.push(local),
                _ => inputs.merge(&UnitInputs::of(&value, part.span), Strategy::Shallow),
            }
        }
        if !pending.is_empty() {
            inputs.merge(&UnitInputs::opaque(), Strategy::Shallow);
        }
        inputs
    }

    fn of(mapping: &Value, span: Span) -> UnitInputs {
        if mapping.as_mapping().is_none() && !mapping.is_null() {
            return UnitInputs::opaque();
        }
        let mut inputs = UnitInputs::default();
        for entry in mapping.entries() {
            let value = entry.value.clone().marked(mapping.mark);
            inputs.set(entry.key.clone(), supplied(entry.origin, span).span, &value);
        }
        inputs
    }

    pub(super) fn set(&mut self, name: Text, name_span: Span, value: &Value) {
        let value = as_json(value, name_span);
        self.known.insert(name, Input { name_span, value });
    }

    /// Merges `later` into these. Where both set a name, `later` wins.
    pub(super) fn merge(&mut self, later: &UnitInputs, strategy: Strategy) {
        let was_open = self.is_open;
        if later.is_open {
            self.is_open = true;
            for input in self.known.values_mut() {
                input.value = Value::OPAQUE.at(input.value.origin);
            }
        }
        for (name, input) in &later.known {
            let value = match (strategy, self.known.get(name)) {
                (Strategy::Deep, Some(earlier)) => merge_deeply(&earlier.value, &input.value),
                (Strategy::Deep, None) if was_open => merge_deeply(&Value::OPAQUE, &input.value),
                _ => input.value.clone(),
            };
            let name_span = input.name_span;
            self.known.insert(name.clone(), Input { name_span, value });
        }
    }

    pub(super) fn as_value(&self) -> Value {
        if self.is_open {
            return Value::OPAQUE;
        }
        let entries = self.known.iter().map(|(name, input)| Entry {
            key: name.clone(),
            origin: Origin::new(input.name_span, Rank::Supplied),
            value: input.value.clone(),
        });
        Value::object(entries.collect())
    }
}

/// Mappings are merged and sequences joined. In any other case the later value wins, even a null.
fn merge_deeply(earlier: &Value, later: &Value) -> Value {
    match (&earlier.kind, &later.kind) {
        (Kind::Sequence(_), Kind::Sequence(_)) => {
            let joined = [earlier.items(), later.items()].concat();
            later.replaced(Value::tuple(joined).marked(earlier.mark))
        }
        (Kind::Mapping(_), Kind::Mapping(_)) => {
            let mut entries = earlier.entries().to_vec();
            entries.extend(later.entries().iter().map(|entry| {
                let Some(before) = earlier.get(&entry.key) else {
                    return entry.clone();
                };
                entry.with_value(merge_deeply(before, &entry.value))
            }));
            later.replaced(Value::object(entries).marked(earlier.mark))
        }
        _ if later.is_collection() && (earlier.is_collection() || !earlier.is_known()) => {
            later.replaced(Value::OPAQUE)
        }
        _ => later.clone(),
    }
}

/// Values in Terragrunt's files rank as supplied, like those in a variable file.
fn supplied(mut origin: Origin, around: Span) -> Origin {
    if origin.span == Span::NONE {
        return Origin::new(around, Rank::Supplied).derived();
    }
    origin.rank = Rank::Supplied;
    origin
}

/// The value after Terragrunt has turned it into JSON and back: a set or a list becomes a tuple, a map an object, and
/// `sensitive()` is lost. A part with no origin gets `around`.
pub(super) fn as_json(value: &Value, around: Span) -> Value {
    let origin = supplied(value.origin, around);
    let plain = match &value.kind {
        // Its type is lost: a null has none in JSON, and the engine may parse a string as HCL.
        Kind::Opaque(_) | Kind::Failed(_) => Value::OPAQUE,
        Kind::Null(_) => Value::null(Type::Any),
        Kind::Sequence(sequence) => {
            let items = sequence.items.iter();
            Value::tuple(items.map(|item| as_json(item, origin.span)).collect())
        }
        Kind::Mapping(mapping) => {
            let entries = mapping.entries.iter().map(|entry| Entry {
                key: entry.key.clone(),
                origin: supplied(entry.origin, origin.span),
                value: as_json(&entry.value, origin.span),
            });
            Value::object(entries.collect())
        }
        primitive => Value::from(primitive.clone()),
    };
    plain.at(origin).marked(value.mark.only_secret())
}
