//! Finds extra brackets in an input that is put together from several places, as Terragrunt's are.
//!
//! ```hcl
//! # live/env.hcl
//! locals { subnets = ["a", "b"] }
//! # live/app/terragrunt.hcl
//! inputs = { subnets = [local.env.locals.subnets] }  # the place to edit
//! ```
//!
//! A trace ends at an input, so it does not pass these brackets. The origins of the input's parts show them.

use crate::base::source::{Sources, Span};
use crate::base::world::paths::folder_of;
use crate::lang::syntax::{ExprKind, parse_expression};
use crate::lang::value::{Rank, Value};
use crate::plan::inputs::Supplied;
use crate::plan::instances::Setup;
use std::path::{Path, PathBuf};

/// The brackets around a reference to the list `culprit`, and their number of elements.
pub fn brackets_in_input(culprit: &Value, setup: Setup<'_>) -> Option<(Span, usize)> {
    if culprit.as_sequence().is_none() || culprit.origin.rank != Rank::Supplied {
        return None;
    }
    let list = culprit.origin.span;
    let mut holders = Vec::new();
    for input in setup.inputs.supplied.iter().filter_map(Supplied::value) {
        add_holders(input, None, list, &mut holders);
    }
    // If the list is used twice, it is not known which use failed.
    let [Some(outer)] = holders[..] else {
        return None;
    };
    let brackets = outer.origin.span;
    if outer.as_sequence().is_none() || brackets.contains(list) {
        return None;
    }
    // Brackets further up or aside serve other units too, so there the list is more likely a mistake for one value.
    if !folder_at(brackets, setup.sources)?.starts_with(folder_at(list, setup.sources)?) {
        return None;
    }
    // A function or a deep merge may have made the outer list, from other elements than those at its origin.
    let written = parse_expression(setup.sources.text(brackets).as_bytes(), brackets).ok()?;
    let length = outer.child_count();
    matches!(&written.kind, ExprKind::Tuple(items) if items.len() == length)
        .then_some((brackets, length))
}

/// For each part of `value` that is written at `span`, adds the collection that holds it, if one does.
fn add_holders<'v>(
    value: &'v Value,
    holder: Option<&'v Value>,
    span: Span,
    holders: &mut Vec<Option<&'v Value>>,
) {
    if value.origin.span == span {
        return holders.push(holder);
    }
    for child in value.children() {
        add_holders(child, Some(value), span, holders);
    }
}

fn folder_at(span: Span, sources: &Sources) -> Option<PathBuf> {
    let file = sources.file(span)?;
    Some(sources.world().absolute(folder_of(Path::new(&file.name))))
}
