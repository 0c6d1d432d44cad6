//! Explicit conversion, and sensitivity.

use super::{
    Args, CallResult, Cost, Flavor, Flow, Function, Gives, Id, Inspects, Marks, Param::*, Quirk,
    Selection, function,
};
use crate::lang::value::{Mark, Type, Value};

pub const ALL: &[Function] = &[
    function(Id::EphemeralAsNull, &[Nullable], Gives::Any, |a| {
        Ok(unless_secret(a, a[0].clone()))
    })
    .flow(Flow::Same)
    .moves()
    .marks(Marks::Tested)
    .quirk(Quirk::NewIn(&Flavor::ALL)),
    function(Id::IsSensitive, &[Nullable], Gives::Bool, issensitive)
        .inspects(Inspects::TopLevel)
        .marks(Marks::Tested)
        .quirk(Quirk::NewIn(&[Flavor::Terraform])),
    function(Id::NonSensitive, &[Nullable], Gives::Any, |a| {
        Ok(Value {
            mark: a[0].mark.only_secret(),
            ..a[0].clone()
        })
    })
    .flow(Flow::Same)
    .inspects(Inspects::TopLevel)
    .marks(Marks::Removed)
    .quirk(Quirk::MayNeedMark),
    function(Id::Sensitive, &[Nullable], Gives::Any, |a| {
        Ok(a[0].clone().marked(Mark::Sensitive))
    })
    .flow(Flow::Same)
    .inspects(Inspects::TopLevel),
    function(Id::ToBool, &[Nullable], Gives::Bool, |a| {
        a.convert(0, &a[0], &Type::Bool)
    })
    .flow(Flow::Same),
    function(Id::ToList, &[Nullable], Gives::List, |a| {
        a.convert(0, &a[0], List.ty())
    })
    .flow(Flow::Elements(Selection::All))
    .moves()
    .costs(Cost::ResultSize),
    function(Id::ToMap, &[Nullable], Gives::Map, |a| {
        a.convert(0, &a[0], &Type::map(Type::Any))
    })
    .flow(Flow::Same)
    .moves()
    .costs(Cost::ResultSize),
    function(Id::ToNumber, &[Nullable], Gives::Number, |a| {
        a.convert(0, &a[0], &Type::Number)
    })
    .flow(Flow::Same),
    function(Id::ToSet, &[Nullable], Gives::Set, |a| {
        a.convert(0, &a[0], Set.ty())
    })
    .flow(Flow::Elements(Selection::ByValue))
    .moves()
    .marks(Marks::Gathered)
    .costs(Cost::AllSizes),
    function(Id::ToString, &[Nullable], Gives::String, |a| {
        a.convert(0, &a[0], &Type::String)
    })
    .flow(Flow::Same),
];

/// A value that is only secret, or that holds an opaque part, may or may not carry the engine's marks.
fn unless_secret(a: &Args<'_>, result: Value) -> Value {
    if a[0].has_secret() || a[0].has_opaque() {
        Value::OPAQUE
    } else {
        result
    }
}

fn issensitive(a: &Args<'_>) -> CallResult {
    Ok(if a[0].mark == Mark::Sensitive {
        true.into()
    } else {
        unless_secret(a, false.into())
    })
}
