//! The built-in functions: a table of signatures for each family, and one dispatcher.
//!
//! To add a function, add its name to [`Builtin`](Id), and its signature to a family. For `upper("a")` that is:
//!
//! ```text
//! function(Id::Upper, &[String], Gives::String, |a| Ok(map_characters(a.str(0), upper)))
//! ```
//!
//! The dispatcher checks the number of arguments, converts each to its parameter's type, and deals with nulls, opaque
//! values, marks and origins. A function that only moves values also declares its [`Flow`].

mod arguments;
mod cidr;
mod collections;
mod conversion;
pub mod data;
mod digests;
mod dispatch;
mod encodings;
mod fault;
mod files;
mod fileset;
mod flow;
mod format;
mod generated;
pub mod go_regex;
mod host;
mod likely;
mod lookalike;
mod numeric;
mod patterns;
mod sequences;
mod sets;
mod signature;
mod special_forms;
mod strings;
mod time;
mod unrepeatable;
mod yaml_encode;

pub use fault::{BadArgument, Fault};
pub use files::{Files, Listable};
pub use flow::{Fallback, Flow, Selection};
pub use generated::GeneratedFiles;
pub use host::Host;
pub use lookalike::Lookalike;
pub use signature::{Function, Param};

use crate::base::builtin::Builtin as Id;
use crate::base::flavor::Flavor;
use crate::lang::syntax::Call;
use arguments::Args;
use signature::{Cost, Gives, Inspects, Marks, Quirk, Takes, function};
use std::sync::LazyLock;

type CallResult = Result<crate::lang::value::Value, BadArgument>;

const FAMILIES: [&[Function]; 15] = [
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
    special_forms::ALL,
    strings::ALL,
    time::ALL,
    unrepeatable::ALL,
];

pub fn signature(id: Id) -> &'static Function {
    static BY_ID: LazyLock<Vec<&Function>> = LazyLock::new(|| {
        let mut all: Vec<&Function> = FAMILIES.into_iter().flatten().collect();
        all.sort_unstable_by_key(|function| function.id as usize);
        all
    });
    BY_ID[id as usize]
}

/// How the arguments of a call flow into its result. Of a function that is not built in, nothing is known.
pub fn flow_of(call: &Call) -> Flow {
    call.builtin.map_or(Flow::Computed, |id| signature(id).flow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_builtin_has_one_signature() {
        assert_eq!(FAMILIES.into_iter().flatten().count(), Id::ALL.len());
        for &id in Id::ALL {
            assert_eq!(signature(id).id, id);
        }
    }
}
