//! Finds the one type that several can be converted to, as a conditional and `list(any)` need.
//!
//! `1` and `"a"` unify to `string`, and `{ a = 1 }` and `{ b = 2 }` to `map(number)`. `1` and `[]` share no type.

use super::{Attribute, Type};
use std::cmp::Ordering;
use std::collections::VecDeque;

/// Whether some value of type `from` converts to `to`.
pub fn convertible(from: &Type, to: &Type) -> bool {
    converts(from, to, true)
}

/// The same for the type of an opaque value, in which `any` may stand for whatever type lets the conversion succeed.
pub fn may_be_convertible(from: &Type, to: &Type) -> bool {
    converts(from, to, !from.has_any())
}

fn converts(from: &Type, to: &Type, unifies_members: bool) -> bool {
    let convertible = |from: &Type, to: &Type| converts(from, to, unifies_members);
    match (from, to) {
        (Type::Any, _) | (_, Type::Any) => true,
        _ if from.is_primitive() && to.is_primitive() => {
            from == to || *from == Type::String || *to == Type::String
        }
        (Type::Object(_), Type::Object(_)) if from == to => true,
        (Type::Object(have), Type::Object(wanted)) => wanted.iter().all(|w| {
            Attribute::find(have, &w.name).map_or(w.optional, |found| convertible(&found.ty, &w.ty))
        }),
        (Type::Map(element), Type::Object(wanted)) => wanted
            .iter()
            .all(|w| w.optional || convertible(element, &w.ty)),
        (Type::Tuple(have), Type::Tuple(wanted)) => {
            have.len() == wanted.len()
                && have
                    .iter()
                    .zip(wanted.iter())
                    .all(|(a, b)| convertible(a, b))
        }
        (Type::List(a) | Type::Set(a), Type::List(b) | Type::Set(b))
        | (Type::Map(a), Type::Map(b)) => convertible(a, b),
        (Type::Tuple(_), Type::List(element) | Type::Set(element))
        | (Type::Object(_), Type::Map(element)) => {
            let element = if unifies_members {
                member_type(from.members().cloned(), element, from.is_sequence())
            } else {
                Some(Type::clone(element))
            };
            element
                .is_some_and(|element| from.members().all(|member| convertible(member, &element)))
        }
        _ => false,
    }
}

/// What the members of a tuple or an object must become to form a collection of `declared`.
pub(super) fn member_type(
    members: impl Iterator<Item = Type>,
    declared: &Type,
    is_sequence: bool,
) -> Option<Type> {
    if *declared != Type::Any {
        return Some(declared.clone());
    }
    let members = distinct(members);
    if members.is_empty() {
        return Some(Type::Any);
    }
    // In a sequence, only nulls of no type may leave the element type open.
    unify_distinct(&members)
        .filter(|common| !is_sequence || *common != Type::Any || members == [Type::Any])
}

pub fn unify(types: impl IntoIterator<Item = Type>) -> Option<Type> {
    unify_distinct(&distinct(types))
}

/// Repeats never change the result, and thousands of elements mostly share a few types.
fn distinct(types: impl IntoIterator<Item = Type>) -> Vec<Type> {
    const SCANNED: usize = 8;
    let (mut kept, mut seen) = (Vec::new(), foldhash::HashSet::default());
    for ty in types {
        if !kept.iter().take(SCANNED).any(|known| *known == ty)
            && (kept.len() < SCANNED || seen.insert(ty.clone()))
        {
            kept.push(ty);
        }
    }
    kept
}

fn unify_distinct(types: &[Type]) -> Option<Type> {
    if types.len() < 2 {
        return types.first().cloned();
    }
    let count = |test: fn(&Type) -> bool| types.iter().filter(|ty| test(ty)).count();
    let typed = count(|ty| *ty != Type::Any);
    let maps = count(|ty| matches!(ty, Type::Map(_)));
    let lists = count(|ty| matches!(ty, Type::List(_)));
    let sets = count(|ty| matches!(ty, Type::Set(_)));
    let objects = count(|ty| matches!(ty, Type::Object(_)));
    let tuples = count(|ty| matches!(ty, Type::Tuple(_)));
    if [maps, lists, sets, objects, tuples].contains(&typed) {
        return match () {
            _ if typed < types.len() => Some(Type::Any),
            _ if objects + tuples > 0 => unify_structures(types),
            _ => as_collection(types),
        };
    }
    if maps + objects == typed || lists + tuples == typed {
        if let Some(collection) = unify_structures_with_collections(types) {
            return Some(collection);
        }
    } else if objects > 0 && tuples > 0 {
        return None;
    } else if count(Type::is_primitive) != typed && count(Type::is_sequence) != typed {
        // Primitives, sequences and mappings never convert to each other.
        return (typed < types.len()).then_some(Type::Any);
    }
    by_generality(types)
        .into_iter()
        .find(|wanted| types.iter().all(|ty| convertible(ty, wanted)))
        .cloned()
}

/// One list, set or map type for the members of all the types.
fn as_collection(types: &[Type]) -> Option<Type> {
    let collection = types[0].with_element(unify(types.iter().flat_map(Type::members).cloned())?);
    types
        .iter()
        .all(|ty| convertible(ty, &collection))
        .then_some(collection)
}

/// Objects of one shape, or tuples of one length, unify member by member; others become a collection.
fn unify_structures(types: &[Type]) -> Option<Type> {
    let first = &types[0];
    let same_shape = |ty: &Type| {
        ty.members().count() == first.members().count()
            && ty
                .attributes()
                .iter()
                .zip(first.attributes())
                .all(|(a, b)| a.name == b.name)
    };
    if !types.iter().all(same_shape) {
        return as_collection(types);
    }
    let mut cursors: Vec<_> = types.iter().map(Type::members).collect();
    let members = first
        .members()
        .map(|_| unify(cursors.iter_mut().filter_map(Iterator::next).cloned()));
    let members: Vec<Type> = members.collect::<Option<_>>()?;
    let common = match first {
        Type::Object(names) => Type::object(
            names
                .iter()
                .zip(members)
                .map(|(a, ty)| Attribute::required(a.name.clone(), ty)),
        ),
        _ => Type::tuple(members),
    };
    if types.iter().all(|ty| convertible(ty, &common)) {
        Some(common)
    } else {
        as_collection(types)
    }
}

fn unify_structures_with_collections(types: &[Type]) -> Option<Type> {
    let is_structure = |ty: &&Type| matches!(ty, Type::Object(_) | Type::Tuple(_));
    let collection = as_collection(
        &types
            .iter()
            .filter(is_structure)
            .cloned()
            .collect::<Vec<_>>(),
    )?;
    let replaced = types.iter().map(|ty| {
        if is_structure(&ty) {
            collection.clone()
        } else {
            ty.clone()
        }
    });
    unify(replaced).filter(|common| common.element().is_some())
}

/// The types with the more general ones first, and otherwise in their own order.
fn by_generality(types: &[Type]) -> Vec<&Type> {
    let precedes = |a: usize, b: usize| a != b && generality(&types[a], &types[b]).is_lt();
    let indexes = 0..types.len();
    let mut waiting: Vec<usize> = indexes
        .clone()
        .map(|b| indexes.clone().filter(|&a| precedes(a, b)).count())
        .collect();
    let mut ready: VecDeque<usize> = indexes
        .clone()
        .filter(|&index| waiting[index] == 0)
        .collect();
    let mut ordered = Vec::new();
    while let Some(next) = ready.pop_front() {
        ordered.push(&types[next]);
        for later in indexes.clone().filter(|&later| precedes(next, later)) {
            waiting[later] -= 1;
            ready.extend((waiting[later] == 0).then_some(later));
        }
    }
    ordered
}

/// `Less` when `a` is the more general; `Equal` also when neither is.
fn generality(a: &Type, b: &Type) -> Ordering {
    let place = |ty: &Type| match ty {
        Type::String | Type::List(_) | Type::Map(_) => 0,
        Type::Bool | Type::Number | Type::Tuple(_) | Type::Object(_) => 1,
        Type::Set(_) => 2,
        Type::Any => 3,
    };
    let family = |ty: &Type| (ty.is_primitive(), ty.is_sequence());
    if *a != Type::Any && *b != Type::Any && family(a) != family(b) {
        return Ordering::Equal;
    }
    place(a).cmp(&place(b)).then_with(|| {
        let same_names = a
            .attributes()
            .iter()
            .map(|a| &a.name)
            .eq(b.attributes().iter().map(|b| &b.name));
        if !same_names || a.members().count() != b.members().count() {
            return Ordering::Equal;
        }
        let orders: Vec<Ordering> = a
            .members()
            .zip(b.members())
            .map(|(a, b)| generality(a, b))
            .collect();
        orders
            .contains(&Ordering::Greater)
            .cmp(&orders.contains(&Ordering::Less))
    })
}
