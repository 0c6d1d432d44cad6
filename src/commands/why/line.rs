//! Finds what stands on one line of a file, in each instance.

use super::demand::{Demand, descend, is_set, step_at};
use super::frames::{Frames, Term};
use super::subjects::{Purpose, Slot, Start, Subject};
use super::trace::is_literal;
use crate::base::source::{File, Span};
use crate::lang::syntax::ExprKind;
use crate::lang::value::{PathStep, Value};
use crate::plan::config::Item;
use crate::plan::instances::Instance;
use std::path::Path;
use std::sync::Arc;

impl<'a> Frames<'a> {
    /// The file of this job that a path from the working folder leads to.
    pub fn file_at(&self, path: &Path) -> Option<Arc<File>> {
        let sources = self.evaluation.setup.sources;
        let world = sources.world();
        let wanted = world.real_path(path)?;
        let is_wanted =
            |file: &Arc<File>| world.real_path(Path::new(&file.name)).as_ref() == Some(&wanted);
        // Links give a file several names, and modules load in any order.
        let name = world.name_of(path);
        let files = sources.files().into_iter().filter(|file| file.is_on_disk());
        files
            .filter(is_wanted)
            .min_by_key(|file| (file.name != name, file.name.clone()))
    }

    /// Each instance of the blocks on a line, with only the slots that the line is about.
    pub fn on_line(&self, file: &File, line: Span) -> Vec<Subject<'a>> {
        let mut found = self.supplied_on(line);
        let mut items_by_node = foldhash::HashMap::default();
        for instance in self.evaluation.instances.iter() {
            let items = items_by_node
                .entry(instance.node)
                .or_insert_with(|| self.items_on(instance, file, line));
            for &item in items.iter() {
                let mut subjects = self.subjects(instance, item);
                let repetition = self.repetition_of(instance, item);
                let is_asked =
                    |it: &Subject<'_>| it.slots[0].span.overlaps(line) || subjects.is_empty();
                if let Some(repetition) = repetition.filter(is_asked) {
                    if repetition.slots[0].span.overlaps(line) && !repetition.header.overlaps(line)
                    {
                        subjects.clear();
                    }
                    subjects.push(repetition);
                }
                found.extend(
                    subjects
                        .into_iter()
                        .filter_map(|subject| on_line(subject, line)),
                );
                if let Item::Variable(id) = item
                    && self.evaluation.module(instance).variables[id]
                        .default_spans
                        .iter()
                        .any(|it| it.overlaps(line))
                    && !self.outline(instance, item).1.overlaps(line)
                {
                    found.push(self.subject(instance, item, 0));
                }
            }
        }
        found
    }

    /// The items of a module that reach from before a line to after it.
    fn items_on(&self, instance: &Instance, file: &File, line: Span) -> Vec<Item<'a>> {
        let module = self.evaluation.module(instance);
        if !module.files.iter().any(|own| own.whole() == file.whole()) {
            return Vec::new();
        }
        let reaches = |item: &Item<'a>| {
            let mut spans = vec![self.outline(instance, *item).1];
            module.for_each_slot_of(*item, &mut |slot| spans.push(slot.expr.span));
            if let Item::Variable(id) = item {
                spans.push(module.variables[*id].block);
            }
            spans.retain(|span| file.whole().contains(*span));
            spans.iter().any(|span| span.start < line.end)
                && spans.iter().any(|span| span.end > line.start)
        };
        module.items().filter(reaches).collect()
    }

    /// The parts of the root's variables that are written on a line of a variable file.
    fn supplied_on(&self, line: Span) -> Vec<Subject<'a>> {
        let root = self.evaluation.root();
        let mut found = Vec::new();
        for (id, offers) in self.evaluation.setup.inputs.offers.with_ids() {
            let Some(offer) = offers
                .iter()
                .find(|it| it.name_span.to(it.value_span()).overlaps(line))
            else {
                continue;
            };
            let mut paths = Vec::new();
            if let Some(given) = self
                .given(root, id)
                .filter(|_| !offer.name_span.overlaps(line))
            {
                parts_on(&given, line, &mut Vec::new(), &mut paths);
            }
            let mut subject = self.subject(root, Item::Variable(id), 0);
            subject.slots.retain(|slot| slot.purpose == Purpose::Value);
            // A set has no path to an element, so a line in one stands for all of it.
            let accepted = self.value_at(subject.slots[0].start);
            if let [path] = &paths[..] {
                let is_plain = |length: &usize| !is_set(&descend(&accepted, &path[..*length]).0);
                let length = (0..path.len()).take_while(is_plain).count();
                subject.slots[0].demand = Demand::whole_at(&path[..length]);
            }
            found.push(subject);
        }
        found
    }

    /// The largest parts of an expression that start on a line, in each round of any `for` around them.
    pub fn terms_on(&self, term: Term<'a>, line: Span, found: &mut Vec<Term<'a>>) {
        if term.expr.span.start >= line.start {
            return found.push(term);
        }
        for part in self.parts(term) {
            if part.expr.span.overlaps(line) {
                self.terms_on(part, line, found);
            }
        }
    }

    /// The expressions directly inside one, each in its frame.
    pub fn parts(&self, term: Term<'a>) -> Vec<Term<'a>> {
        let mut parts = Vec::new();
        let ExprKind::For(each) = &term.expr.kind else {
            term.expr
                .for_each_child(&mut |part| parts.push(term.with(part)));
            return parts;
        };
        let rounds = self.rounds(term, each);
        parts.push(term.with(&each.collection));
        for &frame in &rounds.frames {
            parts.extend(each.filter.iter().map(|expr| Term { expr, frame }));
        }
        for round in &rounds.kept {
            let results = each.key.iter().chain([&each.value]);
            parts.extend(results.map(|expr| Term {
                expr,
                frame: round.frame,
            }));
        }
        parts
    }
}

/// The subject with only the slots on a line or, if that has a block's header, with those in the block.
pub fn on_line(mut subject: Subject<'_>, line: Span) -> Option<Subject<'_>> {
    if subject.header.overlaps(line) {
        return Some(subject);
    }
    let is_under_header = |slot: &Slot<'_>| slot.headers.iter().any(|header| header.overlaps(line));
    subject
        .slots
        .retain(|slot| slot.span.overlaps(line) || is_under_header(slot));
    (!subject.slots.is_empty()).then_some(subject)
}

/// Narrows the slots that reach over several lines to the expressions on one.
pub fn narrow<'a>(frames: &Frames<'a>, subject: &mut Subject<'a>, line: Span) {
    let narrowed = |slot: &Slot<'a>| {
        let mut terms = Vec::new();
        if let Start::Term(term) = slot.start
            && term.expr.span.start < line.start
        {
            frames.terms_on(term, line, &mut terms);
        }
        // A literal that has more after it on the line is mostly a key.
        let last = terms.pop();
        terms.retain(|term| !is_literal(term.expr));
        terms.extend(last);
        if terms.is_empty() {
            return vec![slot.clone()];
        }
        terms
            .into_iter()
            .map(|term| slot.part(Start::Term(term), Demand::WHOLE))
            .collect()
    };
    subject.slots = subject.slots.iter().flat_map(narrowed).collect();
}

fn parts_on(value: &Value, line: Span, path: &mut Vec<PathStep>, found: &mut Vec<Vec<PathStep>>) {
    if value.origin.span.file == line.file && value.origin.span.start >= line.start {
        return found.push(path.clone());
    }
    for (position, child) in value.children().enumerate() {
        if child.origin.span.overlaps(line) {
            path.push(step_at(value, position));
            parts_on(child, line, path, found);
            path.pop();
        }
    }
}
