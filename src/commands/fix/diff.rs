//! The changed lines of a file, as they may be shown. There is no context: a neighbour is no part of the mistake.

use super::{Change, Mended};
use crate::analysis::redact::Secrets;
use crate::base::source::{File, FileKind};
use crate::base::world::World;
use crate::lang::diagnostic::Label;
use crate::lang::value::print::HIDDEN;
use crate::plan::config::Loader;
use crate::preflight::Prepared;
use regex::Regex;
use similar::{DiffTag, TextDiff};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

/// Neighbouring lines that are replaced.
pub struct Hunk {
    /// The index of the first line, and the lines with their endings.
    pub old: (usize, Vec<String>),
    pub new: (usize, Vec<String>),
}

/// One changed line, on one side of the diff.
struct Line<'c> {
    raw: &'c str,
    start: usize,
    /// The bytes in which it differs from its counterpart.
    changed: Range<usize>,
    /// What each run that reads the file would show of it.
    shown: BTreeSet<String>,
}

/// The changed lines of one file, on one side of the diff.
struct Side<'c> {
    path: Option<PathBuf>,
    hunks: Vec<(usize, Vec<Line<'c>>)>,
}

impl Mended {
    /// For each change, its hunks.
    pub fn hunks(&self) -> Vec<Vec<Hunk>> {
        let (mut old, mut new): (Vec<Side<'_>>, Vec<Side<'_>>) = self
            .changes
            .iter()
            .map(|change| sides(change, &*self.before))
            .unzip();
        self.mask(&mut old, &self.before);
        self.mask(&mut new, &self.after);
        let hunk = |((old_start, old), (new_start, new)): (
            (usize, Vec<Line<'_>>),
            (usize, Vec<Line<'_>>),
        )| Hunk {
            old: (old_start, texts(&old, &new)),
            new: (new_start, texts(&new, &old)),
        };
        let file = |(old, new): (Side<'_>, Side<'_>)| {
            old.hunks.into_iter().zip(new.hunks).map(hunk).collect()
        };
        old.into_iter().zip(new).map(file).collect()
    }

    fn mask(&self, sides: &mut [Side<'_>], world: &Arc<dyn World>) {
        for task in &self.readers {
            // With a loader of its own, the files that are loaded are those that this run reads.
            task.with_job(&Loader::new(world.clone()), |loader, job| {
                mask_as(
                    &Prepared::with_providers_secrets(loader, job, task.rules()),
                    sides,
                )
            });
        }
    }
}

fn sides<'c>(change: &'c Change, world: &dyn World) -> (Side<'c>, Side<'c>) {
    let lines_of = |text: &'c str| {
        let mut start = 0;
        let line = |raw: &'c str| {
            start += raw.len();
            (start - raw.len(), raw)
        };
        text.split_inclusive('\n')
            .map(line)
            .unzip::<_, _, Vec<usize>, Vec<&str>>()
    };
    let (old_starts, old_lines) = lines_of(&change.before);
    let (new_starts, new_lines) = lines_of(&change.after);
    let side = || Side {
        path: world.real_path(Path::new(&change.name)),
        hunks: Vec::new(),
    };
    let (mut old, mut new) = (side(), side());
    for operation in TextDiff::from_slices(&old_lines, &new_lines).ops() {
        let (tag, removed, added) = operation.as_tag_tuple();
        if tag != DiffTag::Equal {
            let (from, to) = (&old_lines[removed.clone()], &new_lines[added.clone()]);
            old.hunks
                .push((removed.start, lines(from, &old_starts[removed], to)));
            new.hunks
                .push((added.start, lines(to, &new_starts[added], from)));
        }
    }
    (old, new)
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

fn mask_as(prepared: &Prepared<'_>, sides: &mut [Side<'_>]) {
    let loader = prepared.loader;
    let outcome = prepared.check(false);
    let secrets = outcome.secrets();
    for file in loader
        .sources
        .files()
        .iter()
        .filter(|file| file.is_on_disk())
    {
        let path = loader.world().real_path(Path::new(&file.name));
        let own = sides.iter_mut().filter(|side| side.path == path);
        for line in own
            .flat_map(|side| &mut side.hunks)
            .flat_map(|(_, lines)| lines)
        {
            line.shown.extend(masked(line, file, &secrets));
        }
    }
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

/// The lines of one side of a hunk. A fix may give a value the name of a secret, and then it was one before too.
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
