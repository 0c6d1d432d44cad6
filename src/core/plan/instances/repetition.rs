//! `count`, `for_each` and `enabled`: the rules for their values, and the instances that they make.

use super::state::InstanceContext;
use crate::base::source::{Limit, Span};
use crate::lang::expr::{Actor, Evaluator};
use crate::lang::value::{Entry, Form, Kind, Mark, Origin, Type, Value, convert};
use crate::plan::config::Repetition;

/// `count` or `each` in one instance.
#[derive(Clone)]
pub enum Each {
    None,
    Index(Value),
    Entry(Value, Value),
}

pub enum Expansion {
    /// There may be no instances, so nothing inside proves anything.
    Opaque,
    Single,
    Disabled(Origin),
    Count(usize, Origin),
    ForEach(Value),
}

impl Expansion {
    pub fn len(&self) -> usize {
        match self {
            Expansion::Opaque | Expansion::Disabled(_) => 0,
            Expansion::Single => 1,
            Expansion::Count(count, _) => *count,
            Expansion::ForEach(collection) => collection.child_count(),
        }
    }

    pub fn instances(&self) -> Box<dyn Iterator<Item = Each> + '_> {
        match self {
            Expansion::Count(count, origin) => {
                Box::new((0..*count).map(|index| Each::Index(Value::from(index).at(*origin))))
            }
            Expansion::ForEach(collection) => Box::new(
                collection
                    .pairs()
                    .map(|(key, value)| Each::Entry(key, value)),
            ),
            _ => Box::new((0..self.len()).map(|_| Each::None)),
        }
    }

    /// The value of the whole block, given that of the instance at each position.
    pub fn value(&self, instance: impl Fn(usize) -> Value) -> Value {
        match self {
            Expansion::Opaque => Value::OPAQUE,
            Expansion::Single => instance(0),
            Expansion::Disabled(origin) => Value::null(Type::Any).at(*origin),
            Expansion::Count(count, origin) => {
                Value::tuple((0..*count).map(instance).collect()).at(*origin)
            }
            Expansion::ForEach(collection) => {
                let entry = |(position, (key, _)): (usize, (Value, Value))| {
                    Some(Entry {
                        key: key.as_text()?.clone(),
                        origin: key.origin,
                        value: instance(position),
                    })
                };
                let entries = collection.pairs().enumerate().filter_map(entry).collect();
                Value::object(entries)
                    .at(collection.origin.derived())
                    .marked(collection.mark.only_secret())
            }
        }
    }
}

pub(super) fn expand<'a>(here: InstanceContext<'_, 'a>, repetition: &'a Repetition) -> Expansion {
    let Some(expr) = repetition.expr() else {
        return Expansion::Single;
    };
    let expansion = here.within(&here.site().under([expr]), &Each::None, |evaluator| {
        let mut value = Some(evaluator.value(expr)).filter(|value| !value.is_untyped_opaque())?;
        if matches!(repetition, Repetition::ForEach(_)) && here.state.context.may_be_a_set(&value) {
            value = convert(&value, &Type::set(Type::String)).unwrap_or(value);
        }
        here.state.context.track(|tracker| tracker.use_keys(&value));
        match repetition {
            Repetition::Count(_) => count(evaluator, value, expr.span),
            Repetition::ForEach(_) => for_each(evaluator, value, expr.span),
            Repetition::Enabled(_) | Repetition::Single => enabled(evaluator, value, expr.span),
        }
    });
    let expansion = expansion.unwrap_or(Expansion::Opaque);
    let total = here
        .state
        .instance_count
        .get()
        .saturating_add(expansion.len());
    if total > Limit::Instances.max() {
        here.state.context.reached(Limit::Instances, expr.span);
        return Expansion::Opaque;
    }
    here.state.instance_count.set(total);
    expansion
}

fn enabled(evaluator: &mut Evaluator<'_>, value: Value, span: Span) -> Option<Expansion> {
    let value = evaluator.primitive(value, &Type::Bool, Actor::Word("enabled"), span, span)?;
    Some(if value.as_bool()? {
        Expansion::Single
    } else {
        Expansion::Disabled(value.origin.derived())
    })
}

fn count(evaluator: &mut Evaluator<'_>, value: Value, span: Span) -> Option<Expansion> {
    let actor = Actor::Word("count");
    let value = evaluator.primitive(value, &Type::Number, actor, span, span)?;
    let count = value
        .as_number()?
        .as_i64()
        .and_then(|count| usize::try_from(count).ok());
    if count.is_none() {
        evaluator.needs(actor, span, span, &value, "a whole number, zero or more");
    }
    Some(Expansion::Count(count?, value.origin.derived()))
}

fn for_each(evaluator: &mut Evaluator<'_>, value: Value, span: Span) -> Option<Expansion> {
    let actor = Actor::Word("for_each");
    let what = match &value.kind {
        Kind::Opaque(_) if value.ty().is_mapping() || matches!(value.ty(), Type::Set(_)) => {
            return None;
        }
        _ if value.mark == Mark::Sensitive && value.is_collection() => {
            "keys that are not sensitive, as they appear in addresses"
        }
        Kind::Mapping(_) => return Some(Expansion::ForEach(value)),
        Kind::Sequence(set) if set.form == Form::Set => {
            match set
                .items
                .iter()
                .find(|item| item.is_known() && item.as_text().is_none())
            {
                None if value.has_opaque() => return None,
                None => return Some(Expansion::ForEach(value)),
                Some(item) => {
                    let what = "a string for each element of a set";
                    evaluator.needs_element(actor, span, item.clone().marked(value.mark), what);
                    return None;
                }
            }
        }
        _ if !value.is_null() && value.ty().is_sequence() => {
            "a map, or a set of strings such as `toset()` makes"
        }
        _ => "a map or a set of strings",
    };
    evaluator.needs(actor, span, span, &value, what);
    None
}
