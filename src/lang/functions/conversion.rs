//! Explicit conversion, and sensitivity.

use super::{Args, Cost, Flavor, Function, Marks, Outcome, Param::*, Quirk, Reach, function};
use crate::lang::value::{Mark, Type, Value};

pub const ALL: &[Function] = &[
    function("ephemeralasnull", &[Nullable], |a| {
        Ok(unless_secret(a, a[0].clone()))
    })
    .moves()
    .marks(Marks::Tested)
    .quirk(Quirk::NewIn(&Flavor::ALL)),
    function("issensitive", &[Nullable], issensitive)
        .reach(Reach::Outline)
        .marks(Marks::Tested)
        .quirk(Quirk::NewIn(&[Flavor::Terraform])),
    function("nonsensitive", &[Nullable], |a| {
        Ok(Value {
            mark: a[0].mark.only_secret(),
            ..a[0].clone()
        })
    })
    .reach(Reach::Outline)
    .marks(Marks::Removed)
    .quirk(Quirk::MayNeedMark),
    function("sensitive", &[Nullable], |a| {
        Ok(a[0].clone().marked(Mark::Sensitive))
    })
    .reach(Reach::Outline),
    function("tobool", &[Nullable], |a| a.convert(0, &a[0], &Type::Bool)),
    function("tolist", &[Nullable], |a| a.convert(0, &a[0], List.ty()))
        .moves()
        .costs(Cost::ResultSize),
    function("tomap", &[Nullable], |a| {
        a.convert(0, &a[0], &Type::map(Type::Any))
    })
    .moves()
    .costs(Cost::ResultSize),
    function("tonumber", &[Nullable], |a| {
        a.convert(0, &a[0], &Type::Number)
    }),
    function("toset", &[Nullable], |a| a.convert(0, &a[0], Set.ty())),
    function("tostring", &[Nullable], |a| {
        a.convert(0, &a[0], &Type::String)
    }),
];

/// A value that is only secret, or that holds an opaque part, may or may not carry the engine's marks.
fn unless_secret(a: &Args<'_>, result: Value) -> Value {
    if a[0].has_secret() || a[0].has_opaque() {
        Value::OPAQUE
    } else {
        result
    }
}

fn issensitive(a: &Args<'_>) -> Outcome {
    Ok(if a[0].mark == Mark::Sensitive {
        true.into()
    } else {
        unless_secret(a, false.into())
    })
}
