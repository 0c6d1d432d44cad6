//! Finds the two parts that keep two collections from sharing a type.

use super::{Value, unify};

/// A part of a collection, and its key if it has one.
#[derive(Clone, Debug)]
pub struct Member {
    pub key: Option<Value>,
    pub value: Value,
}

/// No more members than this are compared with each other.
const MAX_MEMBERS: usize = 200;

fn members(collection: &Value) -> impl Iterator<Item = Member> {
    let items = collection.items().iter().map(|item| (None, item));
    let entries = collection
        .entries()
        .iter()
        .map(|entry| (Some(collection.key_of(entry)), &entry.value));
    let members = items.chain(entries).take(MAX_MEMBERS);
    members.map(|(key, value)| Member {
        key,
        value: value.clone().marked(collection.mark),
    })
}

fn do_clash(a: &Member, b: &Member) -> bool {
    unify([a.value.ty(), b.value.ty()]).is_none()
}

/// The innermost two members that share no type. The second is the one that the other side has no match for.
pub fn clash(a: &Value, b: &Value) -> Option<(Member, Member)> {
    if !a.is_collection()
        || !b.is_collection()
        || a.as_mapping().is_some() != b.as_mapping().is_some()
    {
        return None;
    }
    let keys = |value: &Value| {
        value
            .entries()
            .iter()
            .map(|entry| entry.key.clone())
            .collect::<Vec<_>>()
    };
    let (first, second) = if a.child_count() == b.child_count() && keys(a) == keys(b) {
        members(a).zip(members(b)).find(|(a, b)| do_clash(a, b))?
    } else {
        // Objects of different shapes can only become a map, and then all their members need one type.
        let is_shared = |member: &Member| {
            let key = member.key.as_ref().and_then(Value::as_str);
            key.is_some_and(|key| a.get(key).is_some() && b.get(key).is_some())
        };
        let mut all: Vec<Member> = members(a).chain(members(b)).collect();
        all.sort_by_key(|member| member.value.is_null() || !is_shared(member));
        let usual = all.first()?;
        (
            usual.clone(),
            all.iter().find(|other| do_clash(usual, other))?.clone(),
        )
    };
    clash(&first.value, &second.value).or(Some((first, second)))
}
