//! Finds the expressions on one line of a file, in each instance.

use super::Why;
use crate::analysis::trace::{
    BlockExpr, BlockExprKind, BlockInstance, Demand, Start, Term, descend, is_literal, is_set,
    step_at,
};
use crate::base::source::{File, Span};
use crate::lang::value::{PathStep, Value};
use crate::plan::config::Item;
use crate::plan::instances::Instance;
use std::path::Path;
use std::sync::Arc;

impl<'a> Why<'a> {
    /// The file of this job that a path from the working folder leads to.
    pub(super) fn file_at(&self, path: &Path) -> Option<Arc<File>> {
        let sources = self.frames.evaluation.setup.sources;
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

    /// Each instance of the blocks on a line, with only the expressions on that line.
    pub(super) fn blocks_on(&self, file: &File, line: Span) -> Vec<BlockInstance<'a>> {
        let mut found = self.supplied_on(line);
        let mut items_by_node = foldhash::HashMap::default();
        for instance in self.frames.evaluation.instances.iter() {
            let items = items_by_node
                .entry(instance.node)
                .or_insert_with(|| self.items_on(instance, file, line));
            for &item in items.iter() {
                let mut blocks = self.frames.block_instances(instance, item);
                let repetition = self.frames.repetition_of(instance, item);
                let is_asked =
                    |it: &BlockInstance<'_>| it.exprs[0].span.overlaps(line) || blocks.is_empty();
                if let Some(repetition) = repetition.filter(is_asked) {
                    if repetition.exprs[0].span.overlaps(line) && !repetition.header.overlaps(line)
                    {
                        blocks.clear();
                    }
                    blocks.push(repetition);
                }
                found.extend(blocks.into_iter().filter_map(|block| on_line(block, line)));
                if let Item::Variable(id) = item
                    && self.frames.evaluation.module(instance).variables[id]
                        .default_spans
                        .iter()
                        .any(|it| it.overlaps(line))
                    && !self.frames.outline(instance, item).1.overlaps(line)
                {
                    found.push(self.frames.block_instance(instance, item, 0));
                }
            }
        }
        found
    }

    /// The items of a module that reach from before a line to after it.
    fn items_on(&self, instance: &Instance, file: &File, line: Span) -> Vec<Item<'a>> {
        let module = self.frames.evaluation.module(instance);
        if !module.files.iter().any(|own| own.whole() == file.whole()) {
            return Vec::new();
        }
        let reaches = |item: &Item<'a>| {
            let mut spans = vec![self.frames.outline(instance, *item).1];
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
    fn supplied_on(&self, line: Span) -> Vec<BlockInstance<'a>> {
        let root = self.frames.evaluation.root();
        let mut found = Vec::new();
        for (id, assignments) in self.frames.evaluation.setup.inputs.assignments.with_ids() {
            let Some(assignment) = assignments
                .iter()
                .find(|it| it.name_span.to(it.value_span()).overlaps(line))
            else {
                continue;
            };
            let mut paths = Vec::new();
            if let Some(given) = self
                .frames
                .given(root, id)
                .filter(|_| !assignment.name_span.overlaps(line))
            {
                parts_on(&given, line, &mut Vec::new(), &mut paths);
            }
            let mut block = self.frames.block_instance(root, Item::Variable(id), 0);
            block.exprs.retain(|expr| expr.kind == BlockExprKind::Value);
            // A set has no path to an element, so a line in one stands for all of it.
            let accepted = self.frames.value_at(block.exprs[0].start);
            if let [path] = &paths[..] {
                let is_plain = |length: &usize| !is_set(&descend(&accepted, &path[..*length]).0);
                let length = (0..path.len()).take_while(is_plain).count();
                block.exprs[0].demand = Demand::whole_at(&path[..length]);
            }
            found.push(block);
        }
        found
    }

    /// The largest parts of an expression that start on a line, in each iteration of any `for` around them.
    pub(super) fn terms_on(&self, term: Term<'a>, line: Span, found: &mut Vec<Term<'a>>) {
        if term.expr.span.start >= line.start {
            return found.push(term);
        }
        for part in self.frames.children(term) {
            if part.expr.span.overlaps(line) {
                self.terms_on(part, line, found);
            }
        }
    }
}

/// The block with only the expressions on a line. A header on the line stands for all that is under it.
pub fn on_line(mut block: BlockInstance<'_>, line: Span) -> Option<BlockInstance<'_>> {
    if block.header.overlaps(line) {
        return Some(block);
    }
    let is_under_header =
        |expr: &BlockExpr<'_>| expr.headers.iter().any(|header| header.overlaps(line));
    block
        .exprs
        .retain(|expr| expr.span.overlaps(line) || is_under_header(expr));
    (!block.exprs.is_empty()).then_some(block)
}

/// Narrows each expression of several lines to its parts on one line.
pub fn narrow<'a>(why: &Why<'a>, block: &mut BlockInstance<'a>, line: Span) {
    let narrowed = |expr: &BlockExpr<'a>| {
        let mut terms = Vec::new();
        if let Start::Term(term) = expr.start
            && term.expr.span.start < line.start
        {
            why.terms_on(term, line, &mut terms);
        }
        // A literal with more after it on the line is usually a key.
        let last = terms.pop();
        terms.retain(|term| !is_literal(term.expr));
        terms.extend(last);
        if terms.is_empty() {
            return vec![expr.clone()];
        }
        terms
            .into_iter()
            .map(|term| expr.part(Start::Term(term), Demand::WHOLE))
            .collect()
    };
    block.exprs = block.exprs.iter().flat_map(narrowed).collect();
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
