//! Functions whose results cannot be reproduced offline. Only their arguments are checked.

use super::{Args, Function, Outcome, Param::*, function};
use crate::lang::value::Value;

pub const ALL: &[Function] = &[
    function("base64gzip", &[String], opaque),
    function("bcrypt", &[String], opaque).variadic(Number),
    function("plantimestamp", &[], opaque),
    function("rsadecrypt", &[String, String], opaque),
    function("timestamp", &[], opaque),
    function("uuid", &[], opaque),
];

fn opaque(_: &Args<'_>) -> Outcome {
    Ok(Value::OPAQUE)
}
