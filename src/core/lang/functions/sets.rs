//! Functions over sets.

use super::{
    Args, BadArgument, CallResult, Flow, Function, Gives, Id, Marks, Param::*, Selection, function,
};
use crate::lang::value::{Form, Type, Value, unify};
use foldhash::HashSet;

pub const ALL: &[Function] = &[
    function(Id::SetIntersection, &[Set], Gives::Set, |a| {
        filtered(a, true)
    })
    .flow(Flow::Elements(Selection::ByComparison))
    .variadic(Set),
    function(Id::SetProduct, &[Any, Any], Gives::Any, product)
        .likely(product_of_partly_opaque)
        .flow(Flow::Regrouped(Selection::All))
        .variadic(Any)
        .marks(Marks::Kept),
    function(Id::SetSubtract, &[Set, Set], Gives::Set, |a| {
        filtered(a, false)
    })
    .flow(Flow::Elements(Selection::ByComparison)),
    function(Id::SetUnion, &[Set], Gives::Set, union)
        .flow(Flow::Elements(Selection::ByValue))
        .variadic(Set),
];

/// The element type that the sets share, and each set converted to it.
fn alike(a: &Args<'_>) -> Result<(Type, Vec<Value>), BadArgument> {
    let typed = a
        .values
        .iter()
        .filter(|set| set.child_count() > 0 || set.ty_of_elements() != Some(&Type::Any));
    let types: Vec<Type> = typed.filter_map(Value::ty_of_elements).cloned().collect();
    let element = if types.is_empty() {
        Some(Type::Any)
    } else {
        unify(types)
    };
    let unlike = || (1..a.values.len()).map(|at| a.needs(at, "sets whose elements share one type"));
    let element = element.ok_or_else(|| {
        unlike().fold(
            a.needs(0, "sets whose elements share one type"),
            BadArgument::or,
        )
    })?;
    let ty = Type::set(element.clone());
    let sets = a
        .values
        .iter()
        .enumerate()
        .map(|(index, set)| a.convert(index, set, &ty))
        .collect::<Result<_, _>>()?;
    Ok((element, sets))
}

fn union(a: &Args<'_>) -> CallResult {
    let (element, sets) = alike(a)?;
    Ok(Value::set(
        element,
        sets.iter().flat_map(Value::items).cloned().collect(),
    ))
}

/// The elements of the first set that are, or are not, in each of the others.
fn filtered(a: &Args<'_>, keep_shared: bool) -> CallResult {
    let (element, sets) = alike(a)?;
    let mut items = sets[0].items().to_vec();
    for other in &sets[1..] {
        let members: HashSet<_> = other.items().iter().map(Value::identity).collect();
        items.retain(|item| members.contains(&item.identity()) == keep_shared);
    }
    Ok(Value::set(element, items))
}

/// The engines pair opaque elements like any others, once they know how many there are.
fn product_of_partly_opaque(a: &Args<'_>) -> Option<CallResult> {
    let is_countable = |factor: &Value| factor.is_known() && factor.has_exact_type();
    a.values.iter().all(is_countable).then(|| product(a))
}

fn product(a: &Args<'_>) -> CallResult {
    let (mut types, mut total) = (Vec::new(), 1usize);
    for (index, factor) in a.values.iter().enumerate() {
        let items = a.items(index)?;
        total = total.saturating_mul(items.len());
        types.push(match factor.ty_of_elements() {
            Some(element) => element.clone(),
            None if items.is_empty() => Type::Any,
            None => unify(items.iter().map(Value::ty))
                .ok_or_else(|| a.needs(index, "elements that share one type"))?,
        });
    }
    BadArgument::unless_fits(total.saturating_mul(types.len() + 1))?;
    let mut rows = vec![Vec::new(); usize::from(total > 0)];
    for (index, ty) in types.iter().enumerate().filter(|_| total > 0) {
        let items = a[index]
            .items()
            .iter()
            .map(|item| a.convert(index, item, ty))
            .collect::<Result<Vec<_>, _>>()?;
        if items.iter().any(|item| item.ty() != *ty) {
            return Ok(Value::OPAQUE);
        }
        let extended = |row: Vec<Value>| {
            items
                .iter()
                .map(move |item| [&row[..], std::slice::from_ref(item)].concat())
        };
        rows = rows.into_iter().flat_map(extended).collect();
    }
    let (element, origin) = (Type::tuple(types), a.origin());
    let rows = rows
        .into_iter()
        .map(|row| Value::tuple(row).at(origin))
        .collect();
    let has_set = a
        .values
        .iter()
        .filter_map(Value::as_sequence)
        .any(|factor| factor.form == Form::Set);
    Ok(if has_set {
        Value::set(element, rows)
    } else {
        Value::list(element, rows)
    })
}
