//! What some functions likely give when an argument is partly opaque, though the engine may wait for the apply.
//!
//! `coalesce("a", aws_vpc.main.id)` is `"a"` whatever the id is, and `merge(local.opaque, { size = 2 })` has that size.

use super::{Args, CallResult};
use crate::lang::value::{Entry, Type, Value};

pub fn coalesce(a: &Args<'_>) -> Option<CallResult> {
    let first = a
        .values
        .iter()
        .find(|value| !value.is_null() && value.as_str() != Some(""))?;
    // An opaque string beside a number or a bool would make that a string too.
    (first.as_text().is_some() || first.is_collection()).then(|| Ok(first.clone()))
}

pub fn coalescelist(a: &Args<'_>) -> Option<CallResult> {
    let first = a
        .values
        .iter()
        .find(|list| !list.is_known() || list.child_count() > 0)?;
    first.as_sequence().map(|_| Ok(first.clone()))
}

pub fn alltrue(a: &Args<'_>) -> Option<CallResult> {
    decided_by(a, false)
}

pub fn anytrue(a: &Args<'_>) -> Option<CallResult> {
    decided_by(a, true)
}

fn decided_by(a: &Args<'_>, verdict: bool) -> Option<CallResult> {
    let item = a[0]
        .items()
        .iter()
        .find(|item| item.as_bool() == Some(verdict))?;
    Some(Ok(Value::from(verdict).at(item.origin.derived())))
}

pub fn contains(a: &Args<'_>) -> Option<CallResult> {
    let mut items = a[0].items().iter();
    let found =
        a[1].is_wholly_known() && items.any(|item| item.is_wholly_known() && item.equals(&a[1]));
    found.then(|| Ok(true.into()))
}

/// An opaque argument may have any key, so only the entries that come after the last one are known.
pub fn merge(a: &Args<'_>) -> Option<CallResult> {
    let after_opaque = a.values.rsplit(Value::is_opaque).next()?;
    let entries: Vec<Entry> = after_opaque
        .iter()
        .flat_map(Value::entries)
        .cloned()
        .collect();
    (!entries.is_empty()).then(|| Ok(Value::opaque_with(Type::Any, entries)))
}

pub fn lookup(a: &Args<'_>) -> Option<CallResult> {
    let found = a[0].attributes_of_opaque()?.get(a[1].as_str()?)?;
    Some(Ok(found.clone()))
}
