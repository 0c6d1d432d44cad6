//! Writes a `type` into a `variable` block, and lines up its neighbours as `tofu fmt` would. Only the type and white
//! space change.

use crate::analysis::infer::Proposal;
use crate::analysis::redact::Secrets;
use crate::base::source::File;
use crate::lang::syntax::{Assignment, Block};
use std::ops::Range;

/// One stretch of a file, and its new text.
#[derive(Clone)]
pub struct Change {
    range: Range<usize>,
    text: String,
}

fn change(range: Range<usize>, text: impl Into<String>) -> Change {
    Change {
        range,
        text: text.into(),
    }
}

/// An argument of the block, as it will be.
struct Row {
    name: String,
    value: String,
    /// The first and the last line that it has in the file.
    lines: (usize, usize),
    /// Between the name and `=`. `None` for a new argument.
    before_equals: Option<Range<usize>>,
    /// Between the value and a comment on its line.
    before_comment: Option<Range<usize>>,
}

impl Row {
    fn of(argument: &Assignment, file: &File, text: &str) -> Option<Row> {
        let name = file.range(argument.name.span);
        let value_start = file.range(argument.value.span).start;
        let value = text[file.range(argument.value.span)].trim_end();
        let end = value_start + value.len();
        let before_equals = blanks_at(text, name.end);
        if !text[before_equals.end..].starts_with('=') {
            return None;
        }
        let after = blanks_at(text, end);
        let rest = &text[after.end..];
        Some(Row {
            name: argument.name.text.to_string(),
            value: value.to_owned(),
            lines: (file.line_of(name.start), file.line_of(end)),
            before_equals: Some(before_equals),
            before_comment: (rest.starts_with('#') || rest.starts_with("//")).then_some(after),
        })
    }

    /// A heredoc counts as one line, and a bracket that stays open does not.
    fn is_one_line(&self) -> bool {
        self.value.starts_with("<<") || !self.value.contains('\n')
    }

    fn is_followed_by(&self, next: &Row) -> bool {
        self.lines.1 + 1 == next.lines.0
    }
}

fn blanks_at(text: &str, at: usize) -> Range<usize> {
    at..text.len() - text[at..].trim_start_matches([' ', '\t']).len()
}

/// The changes that give a block its type. `None` for a layout that is better edited by hand.
pub fn changes(file: &File, block: &Block, proposal: &Proposal) -> Option<Vec<Change>> {
    let text = std::str::from_utf8(&file.bytes).ok()?;
    let header_end = file.range(block.header()).end;
    let open = blanks_at(text, header_end).end;
    if !text[open..].starts_with('{') {
        return None;
    }
    let inside = open + 1..file.range(block.span).end - 1;
    let header_line = file.line_of(open);
    let arguments = &block.body.attributes;
    let rows = arguments
        .iter()
        .map(|argument| Row::of(argument, file, text));
    let mut rows: Vec<Row> = rows.collect::<Option<_>>()?;

    let first_line = text[inside.clone()]
        .lines()
        .next()
        .unwrap_or_default()
        .trim();
    let is_remark = first_line.starts_with('#') || first_line.starts_with("//");
    let is_open = text[inside.clone()].contains('\n') && (first_line.is_empty() || is_remark);
    let indent = match rows.first() {
        Some(row) if is_open => &text[blanks_at(text, file.line(row.lines.0).start)],
        _ => "  ",
    };
    let ty = proposal.block(indent.len());

    let mut changes = Vec::new();
    // Where a new argument goes: at the start of the line after the header.
    let mut first_row_at = inside.start;
    if is_open {
        first_row_at = file.line(header_line + 1).start;
    } else if ty.contains('\n') || block.body.get("type").is_none() {
        changes = unfolded(text, inside, arguments.first(), file)?;
        for row in &mut rows {
            row.lines = (header_line + 1, header_line + 1);
        }
    }

    let position = match arguments.iter().position(|set| set.name.text == "type") {
        Some(position) => {
            changes.push(change(file.range(arguments[position].value.span), &ty));
            rows[position].value = ty.clone();
            position
        }
        None => {
            let row = Row {
                name: "type".to_owned(),
                value: ty.clone(),
                lines: (header_line, header_line),
                before_equals: None,
                before_comment: None,
            };
            rows.insert(0, row);
            0
        }
    };

    let neighbours = paragraph_around(&rows, position);
    let widths = name_widths(neighbours);
    for (row, &width) in neighbours.iter().zip(&widths) {
        let blanks = " ".repeat(width - row.name.chars().count() + 1);
        changes.push(match &row.before_equals {
            Some(gap) => change(gap.clone(), blanks),
            None if is_open => change(
                first_row_at..first_row_at,
                format!("{indent}type{blanks}= {ty}\n"),
            ),
            None => change(
                first_row_at..first_row_at,
                format!("\n{indent}type{blanks}= {ty}"),
            ),
        });
    }
    changes.extend(aligned_comments(neighbours, &widths, indent.len()));

    // The block's own line ending, or else the file's.
    let ending = text[open..]
        .find('\n')
        .map(|at| open + at)
        .or(text.rfind('\n'));
    if ending.is_some_and(|at| text[..at].ends_with('\r')) {
        for change in &mut changes {
            change.text = change.text.replace('\n', "\r\n");
        }
    }
    // An insertion comes before a replacement that starts at the same place, and the type before other insertions.
    changes.sort_by_key(|change| {
        (
            change.range.start,
            !change.text.contains("type"),
            change.range.end,
        )
    });
    Some(changes)
}

/// Spreads `{ default = 1 }` over three lines, or `{}` over two.
fn unfolded(
    text: &str,
    inside: Range<usize>,
    argument: Option<&Assignment>,
    file: &File,
) -> Option<Vec<Change>> {
    let Some(argument) = argument else {
        return text[inside.clone()]
            .trim()
            .is_empty()
            .then(|| vec![change(inside, "\n")]);
    };
    let before = inside.start..file.range(argument.name.span).start;
    let after = file.range(argument.value.span).end..inside.end;
    let is_blank = |gap: &Range<usize>| text[gap.clone()].trim().is_empty();
    let is_plain = is_blank(&before) && is_blank(&after) && !text[inside].contains('\n');
    is_plain.then(|| vec![change(before, "\n  "), change(after, "\n")])
}

/// The arguments on the lines next to one, up to a blank line, a comment line or a nested block.
fn paragraph_around(rows: &[Row], position: usize) -> &[Row] {
    let mut end = 0;
    let mut paragraphs = rows.chunk_by(Row::is_followed_by);
    let own = paragraphs.find(|paragraph| {
        end += paragraph.len();
        position < end
    });
    own.unwrap_or_default()
}

/// For each row, the width that its name is padded to.
fn name_widths(rows: &[Row]) -> Vec<usize> {
    let mut widths = Vec::new();
    for run in rows.chunk_by(|a, b| a.is_one_line() && b.is_one_line()) {
        let widest = run.iter().map(|row| row.name.chars().count()).max();
        widths.extend(run.iter().map(|_| widest.unwrap_or(0)));
    }
    widths
}

/// The comments at the ends of neighbouring lines start in one column.
fn aligned_comments(rows: &[Row], name_widths: &[usize], indent: usize) -> Vec<Change> {
    let end_column = |(row, width): (&Row, &usize)| match row.value.rsplit_once('\n') {
        Some((_, last_line)) => last_line.chars().count(),
        None => indent + width + " = ".len() + row.value.chars().count(),
    };
    let ends: Vec<(&Row, usize)> = rows
        .iter()
        .zip(rows.iter().zip(name_widths).map(end_column))
        .collect();
    let are_in_one_column = |(above, _): &(&Row, usize), (below, _): &(&Row, usize)| {
        above.before_comment.is_some() && below.before_comment.is_some() && below.is_one_line()
    };
    let mut changes = Vec::new();
    for run in ends.chunk_by(are_in_one_column) {
        let column = run.iter().map(|(_, end)| end + 1).max().unwrap_or(0);
        for (row, end) in run {
            let gap = row.before_comment.clone();
            changes.extend(gap.map(|gap| change(gap, " ".repeat(column - end))));
        }
    }
    changes
}

/// The text of a file after changes that are in order, with `unchanged` for what lies between them.
fn spliced(file: &File, changes: &[Change], unchanged: impl Fn(Range<usize>) -> String) -> String {
    let mut text = String::new();
    let mut at = 0;
    for change in changes {
        text += &unchanged(at..change.range.start);
        text += &change.text;
        at = change.range.end;
    }
    text + &unchanged(at..file.bytes.len())
}

pub fn applied(file: &File, changes: &[Change]) -> String {
    spliced(file, changes, |range| {
        String::from_utf8_lossy(&file.bytes[range]).into_owned()
    })
}

/// The text of a file before the changes and after them, with its secrets masked in both.
pub fn masked(file: &File, changes: &[Change], secrets: &Secrets<'_>) -> [String; 2] {
    let mask = |range| secrets.masked(file, range);
    [spliced(file, &[], mask), spliced(file, changes, mask)]
}
