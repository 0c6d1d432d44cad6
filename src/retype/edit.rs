//! Writes a `type` into a `variable` block, and leaves every other byte of the file alone.
//!
//! hcl-rs edits the one argument. It is not given the whole file, since it would rewrite heredocs and line endings.

use crate::config::Variable;
use crate::disclosure::Secrets;
use crate::infer::Proposal;
use crate::source::{File, Sources, Span};
use hcl::edit::Decorate;
use hcl::edit::expr::Expression;
use hcl::edit::structure::Body;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub struct Edit {
    file: Arc<File>,
    range: Range<usize>,
    text: String,
}

/// The `type` argument in `argument`, with another value.
fn with_type(argument: &str, ty: &str) -> Option<String> {
    let mut body: Body = argument.parse().ok()?;
    let (mut attribute, mut value) = (
        body.get_attribute_mut("type")?,
        ty.parse::<Expression>().ok()?,
    );
    *value.decor_mut() = attribute.value.decor().clone();
    *attribute.value_mut() = value;
    Some(body.to_string().trim_end().to_owned())
}

impl Edit {
    /// `None` for a file that is JSON, or is not UTF-8.
    pub fn new(variable: &Variable, proposal: &Proposal, sources: &Sources) -> Option<Edit> {
        let file = sources
            .file(variable.type_argument.unwrap_or(variable.block))
            .filter(|file| !file.name.ends_with(".json"))?;
        let whole = std::str::from_utf8(&file.bytes).ok()?;
        let ty = proposal.block(2);
        let (range, text) = match variable.type_argument.map(|span| file.range(span)) {
            Some(argument) => (argument.clone(), with_type(&whole[argument], &ty)?),
            None => {
                let (after_header, close) = (
                    file.range(variable.header).end,
                    file.range(variable.block).end - 1,
                );
                let inside = after_header + whole[after_header..close].find('{')? + 1..close;
                added(&whole[inside.clone()], &ty)
                    .map(|(at, text)| (inside.start + at.start..inside.start + at.end, text))?
            }
        };
        let text = if whole.contains("\r\n") {
            text.replace('\n', "\r\n")
        } else {
            text
        };
        Some(Edit { file, range, text })
    }

    /// The text that it replaces.
    pub fn replaced(&self) -> Span {
        self.file.span(self.range.clone())
    }
}

/// Where a new `type` goes in the inside of a block, and its text.
fn added(inside: &str, ty: &str) -> Option<(Range<usize>, String)> {
    let opening = inside.split_inclusive('\n').next().unwrap_or_default();
    let is_own_line = opening.ends_with('\n')
        && (opening.trim().is_empty() || opening.trim_start().starts_with(['#', '/']));
    let rest = if is_own_line {
        &inside[opening.len()..]
    } else {
        inside.trim()
    };
    // Lines up with the argument below, as `tofu fmt` would.
    let next = rest
        .lines()
        .next()
        .and_then(|line| line.trim_start().split_once('='))
        .filter(|_| !ty.contains('\n'));
    let width = next
        .filter(|(_, value)| !value.trim_end().ends_with(['{', '[', '(']))
        .map_or(0, |(name, _)| name.len());
    let argument = with_type(&format!("{:width$}= any", "type "), ty)?;
    Some(match (is_own_line, rest.is_empty()) {
        (true, _) => (opening.len()..opening.len(), format!("  {argument}\n")),
        (false, true) => (0..inside.len(), format!("\n  {argument}\n")),
        (false, false) => (
            0..inside.len(),
            format!("\n  {argument}\n  {}\n", rest.replace("\r\n", "\n")),
        ),
    })
}

/// Each file that the edits touch, with its new text.
pub fn apply<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Vec<(Arc<File>, String)> {
    let mut by_file: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    edits
        .into_iter()
        .for_each(|edit| by_file.entry(&edit.file.name).or_default().push(edit));
    let edited = |mut edits: Vec<&Edit>| {
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.range.start));
        let mut text = String::from_utf8_lossy(&edits[0].file.bytes).into_owned();
        edits
            .iter()
            .for_each(|edit| text.replace_range(edit.range.clone(), &edit.text));
        (edits[0].file.clone(), text)
    };
    by_file.into_values().map(edited).collect()
}

/// The text of a file before the edits and after them, with its secrets masked in both.
pub fn masked(file: &File, edits: &[Edit], secrets: &Secrets<'_>) -> [String; 2] {
    let mut edits: Vec<&Edit> = edits
        .iter()
        .filter(|edit| edit.file.name == file.name)
        .collect();
    edits.sort_by_key(|edit| edit.range.start);
    let mut after = String::new();
    let mut at = 0;
    for edit in edits {
        after += &secrets.masked(file, at..edit.range.start);
        after += &edit.text;
        at = edit.range.end;
    }
    after += &secrets.masked(file, at..file.bytes.len());
    [secrets.masked(file, 0..file.bytes.len()), after]
}
