//! The built-in functions: a table of signatures for each family, and one dispatcher.

mod arguments;
mod cidr;
mod collections;
mod conversion;
pub mod data;
mod digests;
mod disguise;
mod dispatch;
mod encodings;
mod fault;
mod files;
mod format;
pub mod go_regex;
mod host;
mod numeric;
mod patterns;
mod sequences;
mod sets;
mod signature;
mod strings;
mod time;
mod unrepeatable;

mod yaml_encode;

pub use disguise::Disguise;
pub use fault::{BadArgument, Fault};
pub use files::Files;
pub use host::Host;
pub use signature::{Function, Param};

use crate::base::flavor::Flavor;
use arguments::Args;
use signature::{Cost, Marks, Quirk, Reach, function};
use std::sync::LazyLock;

type Outcome = Result<crate::lang::value::Value, BadArgument>;

const FAMILIES: [&[Function]; 14] = [
    cidr::ALL,
    collections::ALL,
    conversion::ALL,
    digests::ALL,
    encodings::ALL,
    files::ALL,
    format::ALL,
    numeric::ALL,
    patterns::ALL,
    sequences::ALL,
    sets::ALL,
    strings::ALL,
    time::ALL,
    unrepeatable::ALL,
];

pub fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<foldhash::HashMap<&str, &Function>> = LazyLock::new(|| {
        FAMILIES
            .into_iter()
            .flatten()
            .map(|function| (function.name, function))
            .collect()
    });
    BY_NAME.get(name).copied()
}
