//! Functions over lists and tuples.

use super::{
    Args, BadArgument, CallResult, Cost, Fallback, Flow, Function, Gives, Id, Marks, Param::*,
    Quirk, Selection, Takes, collections, function, likely,
};
use crate::lang::value::{Form, Kind, Mark, Type, Value};
use foldhash::HashSet;

pub const ALL: &[Function] = &[
    function(Id::ChunkList, &[List, Number], Gives::List, chunklist)
        .flow(Flow::Regrouped(Selection::ByPosition))
        .moves()
        .costs(Cost::ResultSize),
    function(Id::CoalesceList, &[Nullable], Gives::Any, coalescelist)
        .likely(likely::coalescelist)
        .flow(Flow::FirstOf(Fallback::OnEmpty))
        .variadic(Nullable)
        .moves()
        .marks(Marks::GatheredOnPart),
    function(Id::Compact, &[Strings], Gives::Strings, compact)
        .flow(Flow::Elements(Selection::ByValue)),
    function(Id::Concat, &[Any], Gives::Any, concat)
        .takes(Takes::ListOrTuple)
        .flow(Flow::Elements(Selection::All))
        .variadic(Any)
        .moves(),
    function(Id::Contains, &[Any, Nullable], Gives::Bool, contains)
        .likely(likely::contains)
        .quirk(Quirk::NullMayBeRefused),
    function(Id::Distinct, &[List], Gives::List, distinct).flow(Flow::Elements(Selection::ByValue)),
    function(Id::Element, &[Any, Number], Gives::Any, element)
        .takes(Takes::ListOrTuple)
        .flow(Flow::Element)
        .moves()
        .costs(Cost::Nothing),
    function(Id::Flatten, &[Any], Gives::Any, flatten)
        .flow(Flow::Flattened)
        .moves(),
    function(Id::Index, &[Any, Any], Gives::Number, index),
    function(Id::MatchKeys, &[List, List, List], Gives::List, matchkeys)
        .flow(Flow::Regrouped(Selection::ByComparison)),
    function(Id::One, &[Any], Gives::Any, one)
        .flow(Flow::Only)
        .moves()
        .marks(Marks::GatheredOnPart),
    function(Id::Reverse, &[Any], Gives::Any, |a| {
        Ok(like(&a[0], a.items(0)?.iter().rev().cloned().collect()))
    })
    .flow(Flow::Elements(Selection::All))
    .moves(),
    function(Id::Slice, &[Any, Number, Number], Gives::Any, slice)
        .takes(Takes::ListOrTuple)
        .flow(Flow::Elements(Selection::ByPosition))
        .moves(),
];

fn like(original: &Value, items: Vec<Value>) -> Value {
    original
        .as_sequence()
        .map_or(Value::OPAQUE, |sequence| sequence.with_items(items))
}

fn chunklist(a: &Args<'_>) -> CallResult {
    let size =
        usize::try_from(a.whole(1)?).map_err(|_| a.needs(1, "a size that is not negative"))?;
    let chunks = a[0]
        .items()
        .chunks(if size == 0 { usize::MAX } else { size });
    Ok(Value::list(
        a[0].ty(),
        chunks
            .map(|chunk| like(&a[0], chunk.to_vec()).at(a.origin()))
            .collect(),
    ))
}

fn coalescelist(a: &Args<'_>) -> CallResult {
    for (index, value) in a.values.iter().enumerate() {
        if !matches!(value.kind, Kind::Null(Type::List(_) | Type::Tuple(_))) {
            a.indexed(index)?;
        }
    }
    let all_empty = || {
        let refusals =
            (0..a.values.len()).map(|index| a.needs(index, "one list that is not empty"));
        refusals
            .reduce(BadArgument::or)
            .unwrap_or_else(|| a.needs(0, "an argument"))
    };
    a.values
        .iter()
        .find(|value| value.child_count() > 0)
        .cloned()
        .ok_or_else(all_empty)
}

fn compact(a: &Args<'_>) -> CallResult {
    let kept = a[0]
        .items()
        .iter()
        .filter(|item| item.as_str().is_some_and(|text| !text.is_empty()));
    Ok(Value::list(Type::String, kept.cloned().collect()))
}

fn concat(a: &Args<'_>) -> CallResult {
    for index in 0..a.values.len() {
        a.indexed(index)?;
    }
    let joined = |lists: &[Value]| {
        lists
            .iter()
            .flat_map(Value::items)
            .cloned()
            .collect::<Vec<_>>()
    };
    let all_lists = a
        .values
        .iter()
        .all(|value| value.ty_of_elements().is_some());
    Ok(
        match all_lists.then(|| collections::unified(a.values)).flatten() {
            Some(lists) => {
                // An empty list(any) takes on the type of the others.
                let typed = lists.iter().find(|list| list.child_count() > 0);
                like(typed.unwrap_or(&lists[0]), joined(&lists))
            }
            None => Value::tuple(joined(a.values)),
        },
    )
}

fn contains(a: &Args<'_>) -> CallResult {
    let found = a.items(0)?.iter().any(|item| item.equals(&a[1]));
    Ok(Value::from(found).at(a[1].origin.or(a[0].origin).derived()))
}

fn distinct(a: &Args<'_>) -> CallResult {
    let mut seen = HashSet::default();
    Ok(like(
        &a[0],
        a[0].items()
            .iter()
            .filter(|item| seen.insert(item.identity()))
            .cloned()
            .collect(),
    ))
}

fn element(a: &Args<'_>) -> CallResult {
    let (items, index) = (a.indexed(0)?, a.whole(1)?);
    if items.is_empty() {
        return Err(a.needs(0, "a list with at least one element"));
    }
    Ok(items[index.rem_euclid(items.len() as i64) as usize].clone())
}

fn flatten(a: &Args<'_>) -> CallResult {
    fn collect(items: &[Value], flat: &mut Vec<Value>, mark: &mut Mark) {
        for item in items {
            if item.as_sequence().is_some() {
                *mark = item.mark.max(*mark);
                collect(item.items(), flat, mark);
            } else {
                flat.push(item.clone());
            }
        }
    }
    if a[0].has_opaque() && a[0].as_sequence().is_none() {
        return Ok(Value::OPAQUE);
    }
    let (mut flat, mut mark) = (Vec::new(), Mark::Plain);
    collect(a.items(0)?, &mut flat, &mut mark);
    let may_be_a_list =
        |item: &Value| !item.is_known() && (item.ty() == Type::Any || item.ty().is_sequence());
    Ok(if !flat.iter().any(may_be_a_list) {
        Value::tuple(flat).marked(mark)
    } else {
        Value::OPAQUE
    })
}

fn index(a: &Args<'_>) -> CallResult {
    a.indexed(0)?
        .iter()
        .position(|item| item.equals(&a[1]))
        .map(Value::from)
        .ok_or_else(|| {
            let absent = a.needs(1, "one of {}").with(a[0].clone());
            absent.or(a.needs(0, "a list that holds {}").with(a[1].clone()))
        })
}

fn matchkeys(a: &Args<'_>) -> CallResult {
    let lists = collections::unified(&a.values[1..])
        .ok_or_else(|| a.needs(2, "elements of the same type as the keys"))?;
    if a[0].child_count() != a[1].child_count() {
        return Err(a
            .needs(1, "as many keys as there are values ({})")
            .with(a[0].child_count()));
    }
    let wanted: HashSet<_> = lists[1].items().iter().map(Value::identity).collect();
    let matching = a[0]
        .items()
        .iter()
        .zip(lists[0].items())
        .filter(|(_, key)| wanted.contains(&key.identity()));
    Ok(like(
        &a[0],
        matching.map(|(value, _)| value.clone()).collect(),
    ))
}

fn one(a: &Args<'_>) -> CallResult {
    match (a.items(0)?, a[0].as_sequence()) {
        ([only], _) => Ok(only.clone()),
        ([], Some(empty)) if empty.form != Form::Tuple => Ok(Value::null(empty.element.clone())),
        ([], _) => Ok(Value::null(Type::Any)),
        _ => Err(a.needs(0, "one element at most")),
    }
}

fn slice(a: &Args<'_>) -> CallResult {
    let items = a.indexed(0)?;
    let bound = |index: usize| -> Result<usize, BadArgument> {
        let at = usize::try_from(a.whole(index)?)
            .map_err(|_| a.needs(index, "an index that is not negative"))?;
        let too_short = || {
            a.needs(0, "a list of {} elements or more")
                .with(a[index].clone())
        };
        let too_far = || a.needs(index, "an index of {} at most").with(items.len());
        if at <= items.len() {
            Ok(at)
        } else {
            Err(too_far().or(too_short()))
        }
    };
    let kept = items
        .get(bound(1)?..bound(2)?)
        .ok_or_else(|| a.needs(1, "a start that is not after the end"))?;
    Ok(like(&a[0], kept.to_vec()))
}
