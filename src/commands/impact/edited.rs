//! The lines that differ between the two revisions of each changed file.
//!
//! Spaces, comment lines and a comma at the end of a line do not count, so the neighbours that `fmt` lines up anew are
//! not edited lines.

use super::{Revision, Revisions};
use crate::base::source::{File, Span};
use crate::base::world::paths::name_of;
use crate::plan::config::Loader;
use foldhash::HashMap;
use similar::{Algorithm, DiffTag};
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// Lines that are replaced by others. Lines count from one.
struct LineEdit {
    lines: Revisions<Vec<usize>>,
    /// The first new line or, if there is none, the line that now stands where the old ones were.
    place: usize,
}

pub struct FileEdits {
    texts: Revisions<String>,
    /// In the order of their lines.
    edits: Vec<LineEdit>,
}

pub struct EditedFiles<'a> {
    loaders: Revisions<&'a Loader>,
    by_path: HashMap<&'a Path, OnceLock<FileEdits>>,
    /// Without their folders. The files of CI are left out, as no module reads them.
    pub names: Vec<String>,
}

pub fn lines_of(file: &File, span: Span) -> RangeInclusive<usize> {
    let bytes = file.range(span);
    file.line_of(bytes.start)..=file.line_of(bytes.end.saturating_sub(1).max(bytes.start))
}

impl<'a> EditedFiles<'a> {
    pub fn new(loaders: Revisions<&'a Loader>, changed: &'a [PathBuf]) -> Self {
        EditedFiles {
            loaders,
            by_path: changed
                .iter()
                .map(|it| (it.as_path(), OnceLock::new()))
                .collect(),
            names: (changed
                .iter()
                .filter(|it| !it.iter().any(|part| part == ".github")))
            .map(|it| name_of(it).to_owned())
            .collect(),
        }
    }

    /// `None` if the file is the same in both revisions.
    pub fn of(&self, revision: Revision, file: &File) -> Option<&FileEdits> {
        let path = self
            .loaders
            .get(revision)
            .real_path(Path::new(&file.name))?;
        let texts = || {
            self.loaders
                .map(|it| it.world().text(&path).unwrap_or_default())
        };
        Some(
            self.by_path
                .get(&*path)?
                .get_or_init(|| FileEdits::new(texts())),
        )
    }
}

/// With their endings. This is several times as quick as `str::lines`.
fn split_lines(text: &str) -> Vec<&str> {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
    let mut start = 0;
    let line = |end| &text[std::mem::replace(&mut start, end)..end];
    let lines = ends.chain([text.len()]).map(line);
    lines.filter(|line| !line.is_empty()).collect()
}

/// How many lines at the start of two texts, and at their end, need no diff. The place of a removal is a line beside it, so
/// one line that counts is left on each side.
fn shared_ends(old: &[&str], new: &[&str]) -> (usize, usize) {
    let first = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let rest = old[first..].iter().rev().zip(new[first..].iter().rev());
    let last = rest.take_while(|(a, b)| a == b).count();
    let counts = |line: &&str| squeezed(line).is_some();
    let before = old[..first].iter().rposition(counts);
    let after = old[old.len() - last..].iter().position(counts);
    (
        before.unwrap_or(0),
        after.map_or(0, |position| last - position - 1),
    )
}

/// A line without its spaces and its last comma. `None` if it is empty or a comment.
fn squeezed(line: &str) -> Option<String> {
    let mut text: String = line.split_whitespace().collect();
    text.truncate(text.trim_end_matches(',').len());
    (!text.is_empty() && !text.starts_with('#') && !text.starts_with("//")).then_some(text)
}

/// The number and the text of each line that counts, among those at some positions.
fn significant_lines(lines: &[&str], positions: Range<usize>) -> (Vec<usize>, Vec<String>) {
    positions
        .filter_map(|position| Some((position + 1, squeezed(lines[position])?)))
        .unzip()
}

impl FileEdits {
    fn new(texts: Revisions<String>) -> FileEdits {
        // Past this, the diff is coarser but still right.
        const TIME_LIMIT: Duration = Duration::from_secs(2);

        let lines = texts.map(|text| split_lines(text));
        let (first, last) = shared_ends(&lines.before, &lines.after);
        let middle = |lines: &[&str]| significant_lines(lines, first..lines.len() - last);
        let ((old_numbers, old), (new_numbers, new)) =
            (middle(&lines.before), middle(&lines.after));
        let deadline = Some(Instant::now() + TIME_LIMIT);
        let operations =
            similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline);
        let edit = |(tag, removed, added): (_, Range<usize>, Range<usize>)| {
            let place = new_numbers.get(added.start).or(new_numbers.last());
            (tag != DiffTag::Equal).then(|| LineEdit {
                place: place.copied().unwrap_or(1),
                lines: Revisions {
                    before: old_numbers[removed].to_vec(),
                    after: new_numbers[added].to_vec(),
                },
            })
        };
        let edits = operations
            .iter()
            .map(|it| it.as_tag_tuple())
            .filter_map(edit)
            .collect();
        FileEdits { texts, edits }
    }

    /// If some of these lines were edited, the line of the new text that shows it.
    pub fn first_within(&self, revision: Revision, lines: &RangeInclusive<usize>) -> Option<usize> {
        self.edits.iter().find_map(|edit| {
            let position = edit
                .lines
                .get(revision)
                .iter()
                .position(|line| lines.contains(line));
            let is_removal_inside = revision == Revision::After
                && edit.lines.after.is_empty()
                && edit.place > *lines.start()
                && edit.place <= *lines.end();
            match position {
                Some(position) => Some(*edit.lines.after.get(position).unwrap_or(&edit.place)),
                None => is_removal_inside.then_some(edit.place),
            }
        })
    }

    /// The nearest edit at or above a line of the new text.
    pub fn last_above(&self, line: usize) -> Option<usize> {
        self.edits
            .iter()
            .map(|edit| edit.place)
            .rfind(|place| *place <= line)
    }

    /// The new text, with the edits within some of its lines taken back.
    pub fn reverted(&self, ranges: &[RangeInclusive<usize>]) -> String {
        let old = split_lines(&self.texts.before);
        let old_line = |number: &usize| format!("{}\n", old[number - 1].trim_end());
        let is_chosen = |line: &usize| ranges.iter().any(|range| range.contains(line));
        let mut replacements: BTreeMap<usize, String> = BTreeMap::new();
        for LineEdit { lines, .. } in &self.edits {
            let chosen = lines
                .after
                .iter()
                .enumerate()
                .filter(|(_, line)| is_chosen(line));
            if lines.before.is_empty() || lines.before.len() == lines.after.len() {
                let old_text =
                    |position| lines.before.get(position).map(old_line).unwrap_or_default();
                replacements.extend(chosen.map(|(position, line)| (*line, old_text(position))));
            } else if chosen.count() > 0 {
                replacements.extend(lines.after.iter().map(|line| (*line, String::new())));
                replacements.insert(lines.after[0], lines.before.iter().map(old_line).collect());
            }
        }
        let lines = (1..).zip(self.texts.after.split_inclusive('\n'));
        lines
            .map(|(number, text)| replacements.get(&number).map_or(text, String::as_str))
            .collect()
    }
}
