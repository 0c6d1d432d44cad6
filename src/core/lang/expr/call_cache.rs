//! Remembers the last result of each costly call. In a module with many instances, most calls repeat it.
//!
//! Every function that is evaluated here is pure within one run, since each file is read once.

use crate::base::source::Span;
use crate::lang::value::{Kind, Value};
use std::sync::Arc;

/// A cheaper call is not worth comparing its arguments.
const MIN_STEPS: usize = 100;

#[derive(Default)]
pub struct CallCache(foldhash::HashMap<Span, (Vec<Value>, Value)>);

impl CallCache {
    pub fn get(&self, call: Span, arguments: &[Value]) -> Option<Value> {
        let (known, result) = self.0.get(&call)?;
        let is_same = known.len() == arguments.len()
            && known.iter().zip(arguments).all(|(a, b)| is_same(a, b));
        is_same.then(|| result.clone())
    }

    pub fn is_worth_caching(steps: usize) -> bool {
        steps >= MIN_STEPS
    }

    pub fn remember(&mut self, call: Span, arguments: Vec<Value>, result: &Value) {
        self.0.insert(call, (arguments, result.clone()));
    }
}

/// Whether two values are one, down to origins and marks, judged without looking inside a collection.
pub fn is_same(a: &Value, b: &Value) -> bool {
    let has_same_content = match (&a.kind, &b.kind) {
        (Kind::Sequence(a), Kind::Sequence(b)) => Arc::ptr_eq(a, b),
        (Kind::Mapping(a), Kind::Mapping(b)) => Arc::ptr_eq(a, b),
        (Kind::String(a), Kind::String(b)) => std::ptr::eq(a.as_str(), b.as_str()) || a == b,
        (Kind::Null(a), Kind::Null(b)) => a == b,
        _ => !a.is_collection() && a.same_content(b),
    };
    has_same_content && a.origin == b.origin && a.mark == b.mark
}
