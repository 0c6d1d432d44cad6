//! The changed lines of some files, with every secret masked.
//!
//! A line is shown only as far as every run that reads its file allows. A line that no run has checked for secrets shows only
//! the name that it starts with.

use super::ChangedFile;
use crate::analysis::redact::Secrets;
use crate::base::source::{File, FileKind};
use crate::lang::diagnostic::Label;
use crate::lang::value::print::HIDDEN;
use crate::plan::config::Loader;
use regex::Regex;
use similar::{DiffOp, DiffTag, TextDiff};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub enum Side {
    Before,
    After,
}

/// Neighbouring changes, with their context.
pub struct Hunk {
    /// The indexes of the lines that it covers.
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Each with `-`, `+` or a space, and with its line ending.
    pub lines: Vec<(char, String)>,
}

/// One line, on one side of the diff.
struct Line<'c> {
    raw: &'c str,
    start: usize,
    /// The bytes in which it differs from its counterpart.
    changed: Range<usize>,
    /// What each run that reads the file would show of it.
    shown: BTreeSet<String>,
}

/// Lines that are replaced, or lines of context.
struct Stretch<'c> {
    operation: DiffOp,
    /// Before and after.
    sides: [Vec<Line<'c>>; 2],
}

/// The diff of one file.
pub struct Diff<'c> {
    pub file: &'c ChangedFile,
    hunks: Vec<Vec<Stretch<'c>>>,
}

impl<'c> Diff<'c> {
    /// With this many unchanged lines around each change.
    pub fn new(file: &'c ChangedFile, context: usize) -> Self {
        let (old_starts, old_lines) = split(&file.before.text);
        let (new_starts, new_lines) = split(&file.after);
        let stretch = |operation: DiffOp| {
            let (old, new) = (operation.old_range(), operation.new_range());
            let (from, to) = (&old_lines[old.clone()], &new_lines[new.clone()]);
            let sides = [
                lines(from, &old_starts[old], to),
                lines(to, &new_starts[new], from),
            ];
            Stretch { operation, sides }
        };
        let groups = TextDiff::from_slices(&old_lines, &new_lines).grouped_ops(context);
        let hunk = |group: Vec<DiffOp>| group.into_iter().map(stretch).collect();
        let hunks = groups.into_iter().map(hunk).collect();
        Diff { file, hunks }
    }

    /// Applies the secrets of one run that reads the file. `loader` is the one that loaded that run.
    pub fn mask(&mut self, side: Side, loader: &Loader, secrets: &Secrets<'_>) {
        let text = match side {
            Side::Before => &self.file.before.text,
            Side::After => &self.file.after,
        };
        let is_this_file = |file: &File| {
            file.bytes == text.as_bytes()
                && loader.real_path(Path::new(&file.name)).as_ref() == Some(&self.file.before.path)
        };
        for file in loader.sources.files().iter().filter(|it| is_this_file(it)) {
            for stretch in self.hunks.iter_mut().flatten() {
                for line in &mut stretch.sides[side as usize] {
                    line.shown.extend(masked(line, file, secrets));
                }
            }
        }
    }

    pub fn hunks(&self) -> impl Iterator<Item = Hunk> {
        self.hunks.iter().filter_map(|stretches| {
            let (first, last) = (stretches.first()?.operation, stretches.last()?.operation);
            Some(Hunk {
                old: first.old_range().start..last.old_range().end,
                new: first.new_range().start..last.new_range().end,
                lines: stretches.iter().flat_map(Stretch::signed_lines).collect(),
            })
        })
    }
}

impl Stretch<'_> {
    fn signed_lines(&self) -> Vec<(char, String)> {
        let [old, new] = &self.sides;
        if self.operation.tag() == DiffTag::Equal {
            return old.iter().map(|line| (' ', line.text())).collect();
        }
        let removed = texts(old, new).into_iter().map(|text| ('-', text));
        let added = texts(new, old).into_iter().map(|text| ('+', text));
        removed.chain(added).collect()
    }
}

/// Where each line starts, and the lines with their endings.
fn split(text: &str) -> (Vec<usize>, Vec<&str>) {
    let mut end = 0;
    let line = |raw| {
        let start = end;
        end += str::len(raw);
        (start, raw)
    };
    text.split_inclusive('\n').map(line).unzip()
}

fn lines<'c>(own: &[&'c str], starts: &[usize], others: &[&str]) -> Vec<Line<'c>> {
    let line = |(index, raw): (usize, &&'c str)| {
        let other = others.get(index).filter(|_| own.len() == others.len());
        Line {
            raw,
            start: starts[index],
            changed: other.map_or(0..0, |other| difference(raw, other)),
            shown: BTreeSet::new(),
        }
    };
    own.iter().enumerate().map(line).collect()
}

fn difference(own: &str, other: &str) -> Range<usize> {
    let length = |(own, _): (char, char)| own.len_utf8();
    let is_same = |(own, other): &(char, char)| own == other;
    let start: usize = own
        .chars()
        .zip(other.chars())
        .take_while(is_same)
        .map(length)
        .sum();
    let backwards = own[start..].chars().rev().zip(other[start..].chars().rev());
    start..own.len() - backwards.take_while(is_same).map(length).sum::<usize>()
}

fn masked(line: &Line<'_>, file: &File, secrets: &Secrets<'_>) -> Option<String> {
    let content = line.raw.trim_end_matches(['\r', '\n']);
    let bytes = line.start..line.start + content.len();
    file.bytes
        .get(bytes.clone())
        .filter(|own| *own == content.as_bytes())?;
    let text = if file.kind == FileKind::Data {
        // Of a data file, only the leaf at fault is shown.
        let changed = line.start + line.changed.start..line.start + line.changed.end;
        let place = file.span(if changed.is_empty() { bytes } else { changed });
        let step = secrets.step(&Label::new(place, ""));
        step.filter(|step| step.is_quoted)?.line
    } else {
        secrets.masked(file, bytes)
    };
    Some(text + &line.raw[content.len()..])
}

/// The lines of one side of a change. Where `pasword = "x"` becomes `password = "x"`, only the new line is known to
/// hold a secret, and the old one must be masked too.
fn texts(own: &[Line<'_>], others: &[Line<'_>]) -> Vec<String> {
    let squeezed = |line: &Line<'_>| line.raw.split_whitespace().collect::<String>();
    let own_texts: BTreeSet<String> = own.iter().map(squeezed).collect();
    let other_texts: BTreeSet<String> = others.iter().map(squeezed).collect();
    let masks = |lines: &[Line<'_>], merely_moved: &BTreeSet<String>| -> usize {
        let edited = lines
            .iter()
            .filter(|line| !merely_moved.contains(&squeezed(line)));
        edited.map(|line| line.text().matches(HIDDEN).count()).sum()
    };
    let shows_more = masks(own, &other_texts) < masks(others, &own_texts);
    let text = |line: &Line<'_>| match shows_more && !other_texts.contains(&squeezed(line)) {
        true => without_values(&line.text()),
        false => line.text(),
    };
    own.iter().map(text).collect()
}

impl Line<'_> {
    /// What every run agrees may be shown.
    fn text(&self) -> String {
        let mut masked = self.shown.iter().filter(|text| *text != self.raw);
        match (masked.next(), masked.next()) {
            (None, _) if !self.shown.is_empty() => self.raw.to_owned(),
            (Some(only), None) => only.clone(),
            _ => without_values(self.raw),
        }
    }
}

/// Only the name that a line starts with.
fn without_values(line: &str) -> String {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*(?:(?:- )?"?[\w-]+"?(?: += |: ))?"#).expect("the pattern is valid")
    });
    let content = line.trim_end_matches(['\r', '\n']);
    let name = NAME.find(content).map_or("", |found| found.as_str());
    format!("{name}{HIDDEN}{}", &line[content.len()..])
}
