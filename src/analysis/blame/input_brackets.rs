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
use crate::lang::expr::Failure;
use crate::lang::functions::Fault;
use crate::lang::syntax::{ExprKind, parse_expression};
use crate::lang::value::convert;
use crate::plan::inputs::Supplied;
use crate::plan::instances::Setup;
use std::path::{Path, PathBuf};

pub struct InputBrackets {
    pub span: Span,
    /// How many elements they hold.
    pub length: usize,
    /// They are in the list's folder or below it. Any others serve many lists, as those in `root.hcl` do, and so this
    /// list is more likely the mistake.
    pub are_at_fault: bool,
}

/// The brackets around a reference to a list, if a type refuses that list and would take its elements.
pub fn brackets_in_input(failure: &Failure, setup: Setup<'_>) -> Option<InputBrackets> {
    let Fault::Mismatch(mismatch) = &failure.fault else {
        return None;
    };
    let (list, items) = (
        failure.culprit.origin.span,
        &failure.culprit.as_sequence()?.items,
    );
    let (last, to_outer) = mismatch.path.split_last()?;
    let inputs = setup.inputs.supplied.iter().filter_map(Supplied::value);
    let mut holders = inputs
        .filter_map(|input| input.descendant(to_outer))
        .filter(|outer| outer.child(last).is_some_and(|it| it.origin.span == list));
    // If two inputs hold the list, it is not known which of them failed.
    let outer = holders.next().filter(|_| holders.next().is_none())?;
    let (span, length) = (outer.origin.span, outer.as_sequence()?.items.len());
    if span.contains(list)
        || items
            .iter()
            .any(|it| convert(it, &mismatch.wanted).is_err())
    {
        return None;
    }
    // A function or a deep merge may have made the outer list, from other elements than those at its origin.
    let written = parse_expression(setup.sources.text(span).as_bytes(), span).ok()?;
    if !matches!(&written.kind, ExprKind::Tuple(items) if items.len() == length) {
        return None;
    }
    let folder = |span| folder_at(span, setup.sources);
    Some(InputBrackets {
        span,
        length,
        are_at_fault: folder(span)?.starts_with(folder(list)?),
    })
}

fn folder_at(span: Span, sources: &Sources) -> Option<PathBuf> {
    let file = sources.file(span)?;
    Some(sources.world().absolute(folder_of(Path::new(&file.name))))
}
