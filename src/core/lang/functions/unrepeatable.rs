//! Functions whose results cannot be reproduced offline. Only their arguments are checked.

use super::{Args, CallResult, Function, Gives, Id, Param::*, function};
use crate::lang::value::Value;

pub const ALL: &[Function] = &[
    function(Id::Base64Gzip, &[String], Gives::String, opaque),
    function(Id::Bcrypt, &[String], Gives::String, opaque).variadic(Number),
    function(Id::PlanTimeStamp, &[], Gives::String, opaque),
    function(Id::RsaDecrypt, &[String, String], Gives::String, opaque),
    function(Id::TimeStamp, &[], Gives::String, opaque),
    function(Id::Uuid, &[], Gives::String, opaque),
];

fn opaque(_: &Args<'_>) -> CallResult {
    Ok(Value::OPAQUE)
}
