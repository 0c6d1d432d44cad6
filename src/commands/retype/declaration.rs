//! The edits that write a `type` into a `variable` block.
//!
//! ```hcl
//! variable "size" { default = 1 }    ->    variable "size" {
//!                                            type = number
//!                                            default = 1
//!                                          }
//! ```
//!
//! The `=` signs are lined up when the patch is applied.

use crate::analysis::infer::Proposal;
use crate::base::source::File;
use crate::commands::edit::Edit;
use crate::lang::syntax::{Assignment, Block};
use std::ops::Range;

fn blanks_at(text: &str, at: usize) -> Range<usize> {
    at..text.len() - text[at..].trim_start_matches([' ', '\t']).len()
}

/// `None` for a layout that is better edited by hand.
pub fn edits(file: &File, block: &Block, proposal: &Proposal) -> Option<Vec<Edit>> {
    let text = std::str::from_utf8(&file.bytes).ok()?;
    let open = blanks_at(text, file.range(block.header()).end).end;
    if !text[open..].starts_with('{') {
        return None;
    }
    let inside = open + 1..file.range(block.span).end - 1;
    let first_argument = block.body.attributes.first();

    let first_line = text[inside.clone()]
        .lines()
        .next()
        .unwrap_or_default()
        .trim();
    let is_comment = first_line.starts_with('#') || first_line.starts_with("//");
    let is_open = text[inside.clone()].contains('\n') && (first_line.is_empty() || is_comment);
    let indent = match first_argument {
        Some(first) if is_open => {
            let line = file.line(file.first_line_of(first.name.span));
            &text[blanks_at(text, line.start)]
        }
        _ => "  ",
    };
    let ty = proposal.block(indent.len());

    let existing = block.body.get("type");
    let mut edits = vec![match existing {
        Some(old) => Edit::new(file.range(old.span), &ty),
        None if is_open => {
            let start = file.line(file.line_of(open) + 1).start;
            Edit::new(start..start, format!("{indent}type = {ty}\n"))
        }
        None => Edit::new(inside.start..inside.start, format!("\n{indent}type = {ty}")),
    }];
    if !is_open && (existing.is_none() || ty.contains('\n')) {
        edits.extend(unfolded(text, inside, first_argument, file)?);
    }
    Some(edits)
}

/// Spreads `{ default = 1 }` over three lines, or `{}` over two.
fn unfolded(
    text: &str,
    inside: Range<usize>,
    argument: Option<&Assignment>,
    file: &File,
) -> Option<Vec<Edit>> {
    let is_blank = |gap: &Range<usize>| text[gap.clone()].trim().is_empty();
    let Some(argument) = argument else {
        return is_blank(&inside).then(|| vec![Edit::new(inside, "\n")]);
    };
    let before = inside.start..file.range(argument.name.span).start;
    let after = file.range(argument.value.span).end..inside.end;
    let is_plain = is_blank(&before) && is_blank(&after) && !text[inside].contains('\n');
    is_plain.then(|| vec![Edit::new(before, "\n  "), Edit::new(after, "\n")])
}
