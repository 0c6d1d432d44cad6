//! Completion in data, by writing a marker at the cursor and seeing where evaluation takes it.
//!
//! ```yaml
//! apps:
//!   web:
//!     tfguard_probe: null    # written in place of the half-typed key
//! ```
//!
//! If `each.value` of `apps` goes to a module's `var.app`, the marker turns up in that variable's value, and the
//! attributes of its type are suggested. So are the keys that the code looks for beside the marker, and does not find.

use super::cursor::{Cursor, Quotes, Spot};
use super::places::path_of;
use super::question::{Question, Syntax};
use super::subject::{Subject, variables_holding};
use super::{half_written, runs};
use crate::base::source::{Span, Text};
use crate::base::world::paths::{folder_of, name_of};
use crate::lang::functions::Fault;
use crate::lang::value::likely::looks_secret;
use crate::lang::value::{Mark, PathStep, Rank, Value};
use crate::plan::instances::{Evaluation, Goal};
use crate::preflight::Prepared;
use crate::project::discovery::FileRole;
use regex::bytes::Regex;
use std::path::Path;

const MARKER: &str = "tfguard_probe";

/// Each job is evaluated whole, and the jobs of one file mostly agree.
const MAX_JOBS: usize = 4;

/// Where the marker went in one job.
#[derive(Default)]
pub struct Destinations {
    /// The parts of variables that the value at the cursor is, or the mapping around the key at the cursor.
    pub subjects: Vec<Subject>,
    /// The keys of that mapping are the root module's variables, as they are for `inputs = yamldecode(...)`.
    pub is_inputs: bool,
    /// The keys that the code looks for in that mapping.
    pub wanted_keys: Vec<WantedKey>,
    /// The keys that the document gives that mapping already.
    pub present_keys: Vec<Text>,
}

pub struct WantedKey {
    pub name: Text,
    /// The code fails without it.
    pub is_required: bool,
    pub read_at: Span,
}

pub fn for_each_job(
    question: &Question<'_>,
    cursor: &Cursor,
    mut visit: impl FnMut(&Prepared<'_>, Destinations),
) {
    let loader = half_written::loader_with(question, &with_marker(question, cursor));
    for task in half_written::tasks(question).iter().take(MAX_JOBS) {
        runs::with_prepared(&loader, task, |job| {
            let evaluation = job.evaluate(Goal::Everything);
            let mut destinations = destinations(question, &evaluation, cursor.spot != Spot::Value);
            destinations
                .wanted_keys
                .extend(stack_values(question, cursor, &job));
            visit(&job, destinations);
        });
    }
}

/// The document's text, with the marker in place of the word at the cursor.
fn with_marker(question: &Question<'_>, cursor: &Cursor) -> String {
    let text = &question.document.text;
    let (start, end) = match cursor.quotes {
        Quotes::None => (cursor.word.start, cursor.word.end),
        Quotes::Closed => (cursor.word.start - 1, cursor.word.end + 1),
        Quotes::Unclosed => (cursor.word.start - 1, cursor.word.end),
    };
    let (before, after) = (&text[..start], &text[end..]);
    let marker = match (&cursor.spot, question.syntax) {
        (
            Spot::Value
            | Spot::Key {
                has_value: true, ..
            },
            _,
        ) => format!("\"{MARKER}\""),
        (_, Syntax::Native) => format!("{MARKER} = null"),
        _ => format!("\"{MARKER}\": null"),
    };
    // The commas around a new item are often not yet written.
    let is_json = question.syntax == Syntax::Json;
    let comma = |is_missing: bool| if is_json && is_missing { "," } else { "" };
    let lead = comma(!before.trim_end().ends_with(['{', '[', ',', ':']));
    let tail = comma(!after.trim_start().starts_with(['}', ']', ',', ':']));
    [before, lead, &marker, tail, after].concat()
}

fn destinations(
    question: &Question<'_>,
    evaluation: &Evaluation<'_>,
    is_key: bool,
) -> Destinations {
    let mut destinations = Destinations::default();
    let mut mappings = Vec::new();
    for mut found in variables_holding(evaluation, &|leaf| leaf.as_str() == Some(MARKER)) {
        if found.is_key == is_key {
            if is_key {
                found.subject.path.pop();
                mappings.extend(found.parent);
            }
            destinations.subjects.push(found.subject);
        }
    }
    if !is_key {
        return destinations;
    }

    let has_marker = |mapping: &Value| mapping.get(MARKER).is_some();
    let mut want = |mapping: &Value, key: &Value, is_required: bool| {
        // A key that comes from the inputs is data, and may be secret.
        let is_in_code = key.origin.rank == Rank::Configuration && key.mark == Mark::Plain;
        if let Some(name) = key
            .as_text()
            .filter(|name| is_in_code && !looks_secret(name) && has_marker(mapping))
        {
            destinations.wanted_keys.push(WantedKey {
                name: name.clone(),
                is_required,
                read_at: key.origin.span,
            });
            mappings.push(mapping.clone());
        }
    };
    for mistake in &evaluation.failures.mistakes {
        if let Fault::MissingKey {
            collection, key, ..
        } = &mistake.failure.fault
        {
            want(collection, key, true);
        }
    }
    let events = &evaluation.events.expressions;
    for miss in &events.misses {
        want(&miss.mapping, &miss.key, false);
    }
    for (defaults, over) in &events.merges {
        for entry in defaults.entries() {
            want(over, &defaults.key_of(entry), false);
        }
    }

    let (sources, inputs) = (evaluation.setup.sources, evaluation.setup.inputs);
    let is_in_document = |span| {
        sources
            .file(span)
            .is_some_and(|file| question.is_about(&file))
    };
    let entries = mappings.iter().flat_map(Value::entries);
    let mut keys: Vec<_> = entries
        .map(|entry| (&entry.key, entry.origin.span))
        .collect();
    destinations.is_inputs = inputs
        .undeclared
        .iter()
        .any(|assignment| assignment.name == MARKER);
    if destinations.is_inputs {
        keys.extend(
            inputs
                .assignments
                .iter()
                .flatten()
                .map(|assignment| (&assignment.name, assignment.name_span)),
        );
    }
    keys.sort_unstable();
    keys.dedup();
    keys.retain(|(_, span)| is_in_document(*span));
    destinations.present_keys = keys.into_iter().map(|(key, _)| key.clone()).collect();
    destinations
}

/// At the top of a stack block's `values`, each `values.NAME` in the files that the block copies.
fn stack_values(question: &Question<'_>, cursor: &Cursor, job: &Prepared<'_>) -> Vec<WantedKey> {
    let is_at_top =
        cursor.spot != Spot::Value && cursor.path == [PathStep::Attribute("values".into())];
    let [block] = &cursor.blocks[..] else {
        return Vec::new();
    };
    if !is_at_top || !matches!(block.kind.as_str(), "unit" | "stack") {
        return Vec::new();
    }
    let read =
        Regex::new(r"(?-u)(try\(\s*|can\(\s*)?\bvalues\.([\w-]+)").expect("the pattern is valid");
    let source = block.string_argument(&question.document.text, "source");
    let mut names = Vec::new();
    for file in job.loader.sources.files() {
        let path = Path::new(path_of(&file));
        // The job has also read the other blocks of the stack.
        let is_of_other_block = FileRole::of(path) == Some(FileRole::Unit)
            && source.is_some_and(|source| {
                !source
                    .split(['/', '?', '"'])
                    .any(|it| it == name_of(folder_of(path)))
            });
        if file.name.ends_with(".hcl") && !is_of_other_block && !question.is_about(&file) {
            names.extend(read.captures_iter(&file.bytes).map(|found| WantedKey {
                name: Text::from(String::from_utf8_lossy(&found[2])),
                is_required: found.get(1).is_none(),
                read_at: file.span(found.get_match().range()),
            }));
        }
    }
    names
}
