//! Functions over maps and objects, and over values of any kind.

use super::{
    Args, BadArgument, CallResult, Cost, Fallback, Fault, Flow, Function, Gives, Id, Inspects,
    Param::*, Selection, Takes, function, likely, strings,
};
use crate::base::source::{Span, Text};
use crate::lang::value::{Entry, Form, Kind, Mapping, Origin, Type, Value, convert, unify};
use std::collections::BTreeMap;

pub const ALL: &[Function] = &[
    function(Id::AllTrue, &[Bools], Gives::Bool, |a| {
        Ok(decided_by(a, |item| item.as_bool() != Some(true), false))
    })
    .likely(likely::alltrue),
    function(Id::AnyTrue, &[Bools], Gives::Bool, |a| {
        Ok(decided_by(a, |item| item.as_bool() == Some(true), true))
    })
    .likely(likely::anytrue),
    function(Id::Coalesce, &[Nullable], Gives::Any, coalesce)
        .likely(likely::coalesce)
        .flow(Flow::FirstOf(Fallback::OnBlank))
        .variadic(Nullable)
        .costs(Cost::Nothing),
    function(Id::Keys, &[Any], Gives::Any, keys)
        .takes(Takes::MapOrObject)
        .flow(Flow::Keys)
        .inspects(Inspects::TopLevel),
    function(Id::Length, &[Any], Gives::Number, length)
        .takes(Takes::CollectionOrString)
        .flow(Flow::Measured)
        .inspects(Inspects::TopLevel)
        .costs(Cost::Nothing),
    function(Id::Lookup, &[Any, String], Gives::Any, lookup)
        .takes(Takes::MapOrObject)
        .likely(likely::lookup)
        .flow(Flow::Lookup)
        .variadic(Nullable)
        .inspects(Inspects::OneElement)
        .costs(Cost::Nothing),
    function(Id::Merge, &[], Gives::Any, merge)
        .takes(Takes::MapOrObject)
        .likely(likely::merge)
        .flow(Flow::Merged)
        .variadic(Nullable)
        .moves(),
    function(
        Id::Transpose,
        &[MapOfStrings],
        Gives::MapOfStrings,
        transpose,
    )
    .flow(Flow::Transposed),
    function(Id::Values, &[Any], Gives::Any, values)
        .takes(Takes::MapOrObject)
        .flow(Flow::Values)
        .moves(),
    function(Id::ZipMap, &[Strings, Any], Gives::Any, zipmap)
        .flow(Flow::Regrouped(Selection::ByValue))
        .moves(),
];

/// `verdict` if some element decides, with that element's origin.
fn decided_by(a: &Args<'_>, decides: fn(&Value) -> bool, verdict: bool) -> Value {
    match a[0].items().iter().find(|item| decides(item)) {
        Some(item) => Value::from(verdict).at(item.origin.derived()),
        None => Value::from(!verdict),
    }
}

fn mapping<'a>(a: &'a Args<'_>, index: usize) -> Result<&'a Mapping, BadArgument> {
    a[index]
        .as_mapping()
        .ok_or_else(|| a.needs(index, "a map or an object"))
}

fn coalesce(a: &Args<'_>) -> CallResult {
    let common = unify(a.values.iter().map(Value::ty)).ok_or_else(|| {
        let blamed = (0..a.values.len())
            .rev()
            .filter(|&at| !a[at].is_null())
            .max_by_key(|&at| a[at].origin.rank);
        a.needs(blamed.unwrap_or(0), "arguments that share one type")
    })?;
    // The engines pass over an argument that does not convert.
    for value in a
        .values
        .iter()
        .filter_map(|value| convert(value, &common).ok())
    {
        if !value.is_null() && (common != Type::String || value.as_str() != Some("")) {
            return Ok(value);
        }
    }
    let refusals = (0..a.values.len())
        .map(|index| a.needs(index, "one argument that is neither null nor empty"));
    Err(refusals
        .reduce(BadArgument::or)
        .unwrap_or_else(|| a.needs(0, "an argument")))
}

fn keys(a: &Args<'_>) -> CallResult {
    let mapping = mapping(a, 0)?;
    let keys = mapping.entries.iter().map(Entry::key_value).collect();
    Ok(if mapping.element.is_some() {
        Value::list(Type::String, keys)
    } else {
        Value::tuple(keys)
    })
}

fn values(a: &Args<'_>) -> CallResult {
    let items = a[0].children().cloned().collect();
    Ok(match &mapping(a, 0)?.element {
        Some(element) => Value::list(element.clone(), items),
        None => Value::tuple(items),
    })
}

fn length(a: &Args<'_>) -> CallResult {
    match &a[0].kind {
        Kind::String(text) => Ok(strings::character_count(text).into()),
        Kind::Sequence(_) | Kind::Mapping(_) => Ok(a[0].child_count().into()),
        _ => Err(a.needs(0, "a list, map or string")),
    }
}

fn lookup(a: &Args<'_>) -> CallResult {
    if a.values.len() > 3 {
        return Err(a.needs(3, "three arguments at most"));
    }
    let mapping = mapping(a, 0)?;
    let default = match (a.values.get(2), &mapping.element) {
        // The default is converted to the type of the elements, which an opaque one hides.
        (Some(_), Some(_)) if !a[0].has_exact_type() && !a.host.assume() => Some(Value::OPAQUE),
        (Some(default), Some(element)) => {
            Some(a.convert(2, default, element).map_err(|refusal| {
                refusal.or(a.needs(0, "a map whose elements have the type of the default"))
            })?)
        }
        (default, _) => default.cloned(),
    };
    // A null default is no mistake in itself: the map that lacks the key is to blame.
    let default =
        default.map(
            |default| match default.is_null() && a[0].origin.rank > default.origin.rank {
                true => default.at(a[0].origin.derived()),
                false => default,
            },
        );
    mapping
        .entry(a.str(1))
        .map(|entry| entry.value.clone())
        .or(default)
        .ok_or_else(|| {
            let blamed = usize::from(a.host.blames_key(&a[1], &a[0]));
            let fault = Fault::MissingKey {
                collection: a[0].clone(),
                key: a[1].clone(),
                collection_span: Span::NONE,
            };
            BadArgument::new(Some(blamed), a[blamed].clone(), fault)
        })
}

fn merge(a: &Args<'_>) -> CallResult {
    let mut entries = Vec::with_capacity(a.values.iter().map(Value::child_count).sum());
    let mut after_untyped = false;
    for (index, value) in a.values.iter().enumerate() {
        match &value.kind {
            Kind::Mapping(mapping) => entries.extend_from_slice(&mapping.entries),
            // After a null of no type, the engines no longer check types; they only iterate.
            Kind::Null(Type::Any) => after_untyped = true,
            Kind::Null(ty) if ty.is_mapping() || after_untyped => {}
            Kind::Sequence(_) if after_untyped && value.child_count() == 0 => {}
            Kind::Sequence(sequence) if after_untyped && sequence.form == Form::Set => {
                return Ok(Value::OPAQUE);
            }
            _ => return Err(a.needs(index, "a map or an object")),
        }
    }
    let element_of = |value: &Value| match &value.kind {
        Kind::Null(Type::Map(element)) => Some(Type::clone(element)),
        _ => value
            .as_mapping()
            .and_then(|mapping| mapping.element.clone()),
    };
    let element = a.values.first().and_then(element_of);
    let is_map = element.is_some()
        && a.values[1..]
            .iter()
            .all(|value| element_of(value) == element);
    Ok(Value::mapping(element.filter(|_| is_map), entries))
}

fn transpose(a: &Args<'_>) -> CallResult {
    let mut lists: BTreeMap<&Text, (Origin, Vec<Value>)> = BTreeMap::new();
    for entry in a[0].entries() {
        if entry.value.is_null() {
            return Err(a.part_needs(0, &entry.value, "a list of strings"));
        }
        for item in entry.value.items() {
            let key = item
                .as_text()
                .ok_or_else(|| a.part_needs(0, item, "a string"))?;
            lists
                .entry(key)
                .or_insert((item.origin, Vec::new()))
                .1
                .push(entry.key_value());
        }
    }
    let entries = lists.into_iter().map(|(key, (origin, items))| Entry {
        key: key.clone(),
        origin,
        value: Value::list(Type::String, items).at(origin.derived()),
    });
    Ok(Value::mapping(
        Some(Type::list(Type::String)),
        entries.collect(),
    ))
}

fn zipmap(a: &Args<'_>) -> CallResult {
    let (keys, items) = (a[0].items(), a.indexed(1)?);
    if a[0].has_opaque() {
        return Ok(Value::OPAQUE);
    }
    if keys.len() != items.len() {
        let values_differ = a
            .needs(1, "as many values as there are keys ({})")
            .with(keys.len());
        return Err(values_differ.or(a
            .needs(0, "as many keys as there are values ({})")
            .with(items.len())));
    }
    let entry = |(key, value): (&Value, &Value)| {
        let text = key
            .as_text()
            .ok_or_else(|| a.part_needs(0, key, "a string"))?;
        Ok(Entry {
            key: text.clone(),
            origin: key.origin,
            value: value.clone(),
        })
    };
    let entries = keys
        .iter()
        .zip(items)
        .map(entry)
        .collect::<Result<_, _>>()?;
    Ok(Value::mapping(a[1].ty_of_elements().cloned(), entries).marked(a[0].deep_mark()))
}

/// Converts all the values to the one type that they share, if they share one.
pub fn unified(values: &[Value]) -> Option<Vec<Value>> {
    let common = unify(values.iter().map(Value::ty))?;
    values
        .iter()
        .map(|value| convert(value, &common).ok())
        .collect()
}
