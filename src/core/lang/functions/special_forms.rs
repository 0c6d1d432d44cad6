//! The functions that need more than their arguments' values. `lang::expr` evaluates them; these are their signatures.

use super::{Args, CallResult, Fallback, Flavor, Flow, Function, Gives, Id, Param::*, function};
use crate::lang::value::Value;

pub const ALL: &[Function] = &[
    function(Id::Can, &[Nullable], Gives::Bool, by_evaluator).flow(Flow::Measured),
    function(Id::Convert, &[Nullable, Any], Gives::Any, by_evaluator).only(Flavor::Terraform),
    // A template that is one interpolation gives that value, of whatever type.
    function(Id::TemplateFile, &[String, Any], Gives::Any, by_evaluator).flow(Flow::TemplateFile),
    function(Id::TemplateString, &[String, Any], Gives::Any, by_evaluator).flow(Flow::TemplateText),
    function(Id::Try, &[Nullable], Gives::Any, by_evaluator)
        .variadic(Nullable)
        .flow(Flow::FirstOf(Fallback::OnError)),
];

fn by_evaluator(_: &Args<'_>) -> CallResult {
    Ok(Value::OPAQUE)
}
