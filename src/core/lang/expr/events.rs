//! What happened inside expressions, apart from failures. Lints and blame read it once evaluation is over.

use super::Failure;
use crate::base::flavor::Feature;
use crate::base::source::{File, Limit, Span, Text};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::functions::data::Format;
use crate::lang::value::{Entry, Role, Value};
use std::path::PathBuf;
use std::sync::Arc;

/// How many events of one kind are kept, since a loop can repeat them.
const MAX_EVENTS: usize = 50_000;

/// An `==` or `!=` whose sides differ only in type.
#[derive(Clone)]
pub struct Comparison {
    pub at: Span,
    pub supplied: Value,
    pub other: Value,
}

/// A template that a call rendered.
#[derive(Clone)]
pub struct Rendering {
    pub call: Span,
    pub template: Arc<File>,
    /// The path that was given to `templatefile`, or the text that was given to `templatestring`.
    pub source: Value,
}

/// A data file, or a rendered template, that a call decoded.
#[derive(Clone)]
pub struct Decoding {
    pub call: Span,
    pub file: Arc<File>,
    pub format: Format,
    pub value: Value,
    /// Each entry that a later one with the same key replaces, and that later one.
    pub repeats: Vec<(Entry, Entry)>,
    /// For each value that a template put in, where it was written and where it was put.
    pub insertions: Vec<(Span, Span)>,
}

/// A key that was looked up and is missing, where that is no error, as under `try`.
#[derive(Clone)]
pub struct Miss {
    pub mapping: Value,
    pub key: Value,
    /// The last name in the rest of the path, as `days` is when `backup` is missing from `x.backup.days`.
    pub then: Option<Text>,
    pub at: Span,
}

/// A `try` or a `can` that hid a data file's syntax error.
#[derive(Clone)]
pub struct Swallowed {
    pub at: Span,
    pub failure: Failure,
}

#[derive(Clone, Default)]
pub struct Events {
    pub comparisons: Vec<Comparison>,
    pub renderings: Vec<Rendering>,
    pub decodings: Vec<Decoding>,
    pub misses: Vec<Miss>,
    /// Defaults, and the mapping that `merge` laid over them.
    pub merges: Vec<(Value, Value)>,
    pub swallowed: Vec<Swallowed>,
    /// Where each key was written that was read by name.
    pub reads: foldhash::HashSet<Span>,
    /// The files that functions read or tried to, from the working folder.
    pub file_reads: foldhash::HashSet<PathBuf>,
    /// The supplied numbers and bools that a template turned into text.
    pub stringified: Vec<Value>,
    /// What older engines lack, with the first use of each.
    pub features: Vec<(Feature, Span)>,
    /// Each limit that was reached, with the first place.
    limits: Vec<(Limit, Span)>,
    /// Tells a repeat of an event by a span and the mapping's address. The event keeps that address from being reused.
    seen: foldhash::HashSet<(usize, Span)>,
    /// The same for misses, by the mapping's address, the key and the lookup.
    seen_misses: foldhash::HashSet<(usize, Span, Span)>,
}

impl Events {
    /// A warning for each limit that was reached.
    pub fn limit_warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.limits
            .iter()
            .map(|&(limit, span)| Diagnostic::past_limit("this part", limit, span))
    }

    pub fn has_reached_a_limit(&self) -> bool {
        !self.limits.is_empty()
    }

    pub(super) fn reached(&mut self, limit: Limit, span: Span) {
        if self.limits.iter().all(|(known, _)| *known != limit) {
            self.limits.push((limit, span));
        }
    }

    pub(super) fn used(&mut self, feature: Feature, span: Span) {
        if self.features.iter().all(|(known, _)| *known != feature) {
            self.features.push((feature, span));
        }
    }

    pub(super) fn read(&mut self, entry: &Entry) {
        if entry.origin.role == Role::Written {
            self.reads.insert(entry.origin.span);
        }
    }

    /// `then` is asked only for a miss that is new.
    pub(super) fn missed(
        &mut self,
        mapping: &Value,
        key: &Value,
        at: Span,
        then: impl FnOnce() -> Option<Text>,
    ) {
        let has_keys = !mapping.entries().is_empty();
        if has_keys
            && self.misses.len() < MAX_EVENTS
            && self
                .seen_misses
                .insert((mapping.address(), key.origin.span, at))
        {
            self.misses.push(Miss {
                mapping: mapping.clone(),
                key: key.clone(),
                then: then(),
                at,
            });
        }
    }

    pub(super) fn merged(&mut self, defaults: &Value, over: &Value) {
        let has_keys = !defaults.entries().is_empty() && !over.entries().is_empty();
        if has_keys
            && self.merges.len() < MAX_EVENTS
            && self.seen.insert((over.address(), defaults.origin.span))
        {
            self.merges.push((defaults.clone(), over.clone()));
        }
    }

    pub(super) fn turned_into_text(&mut self, value: &Value) {
        if value.origin.is_supplied_as_written()
            && self.stringified.len() < MAX_EVENTS
            && self.seen.insert((0, value.origin.span))
        {
            self.stringified.push(value.clone());
        }
    }

    pub(super) fn swallow(&mut self, at: Span, failure: &Failure) {
        if self.seen.insert((1, failure.culprit.origin.span)) {
            self.swallowed.push(Swallowed {
                at,
                failure: failure.clone(),
            });
        }
    }
}
