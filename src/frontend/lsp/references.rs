//! References: the files that set a variable, the expressions that name it, and the arguments and outputs that its
//! value reaches through locals, loops and module calls.

use super::definition;
use super::occurrences::{self, Usage};
use super::question::{Question, Section};
use super::subject::{self, Subject, Symbol};
use crate::analysis::trace::{Input, uses_of};
use crate::base::source::Span;
use crate::lang::expr::Context;
use crate::lang::value::PathStep;
use crate::plan::config::Tree;
use crate::plan::instances::{Goal, evaluate};
use crate::preflight::Prepared;
use lsp_types::Location;

/// Tracing every expression of a job is slow, and the jobs of one file mostly agree. Names are found in all jobs.
const MAX_TRACED_JOBS: usize = 4;

pub fn at(question: &Question<'_>, with_declaration: bool) -> Vec<Location> {
    let mut places = question.places();
    let mut locations = Vec::new();
    let mut jobs_left = MAX_TRACED_JOBS;
    question.for_each_job(|job| {
        let Some(left) = jobs_left.checked_sub(1) else {
            return;
        };
        jobs_left = left;
        let mut spans = Vec::new();
        let subjects = subject::as_written(question, job);
        for subject in &subjects {
            spans.extend(definition::span_of(&job.tree, subject).filter(|_| with_declaration));
            spans.extend(reached_by(job, subject));
        }
        if subjects.is_empty() && question.section == Section::Data && !question.is_in_code() {
            spans = reached_by_line(job, question);
        }
        let sources = &job.loader.sources;
        locations.extend(
            spans
                .iter()
                .filter_map(|span| places.of_span(sources, *span)),
        );
    });
    if let Some((name, found)) = occurrences::at(question) {
        let wanted = found
            .places
            .iter()
            .filter(|(_, usage)| with_declaration || **usage != Usage::Declares);
        for ((path, start), _) in wanted {
            let Some(file) = places.file_at(path) else {
                continue;
            };
            let range = file.lines.range(*start..start + name.text.len());
            let is_listed = |at: &Location| {
                at.uri == file.uri && at.range.start <= range.start && range.end <= at.range.end
            };
            if !locations.iter().any(is_listed) {
                locations.push(Location::new(file.uri.clone(), range));
            }
        }
    }
    locations.sort_by_cached_key(|at| (at.uri.to_string(), at.range.start, at.range.end));
    locations.dedup();
    locations
}

/// For a part of a root variable, the expressions that it reaches and the keys that set it.
fn reached_by(job: &Prepared<'_>, subject: &Subject) -> Vec<Span> {
    let (Symbol::Variable(id), true) = (subject.symbol, subject.node == Tree::ROOT) else {
        return Vec::new();
    };
    let evaluation = evaluate(job.setup(), Goal::Everything, |_| false);
    let mut spans = uses_of(&evaluation, &Input::Variable(id, &subject.path));
    if let Some((PathStep::Attribute(key), outer)) = subject.path.split_last() {
        let context = Context::for_constants(&job.loader.sources);
        for assignment in &job.inputs.assignments[id] {
            let whole =
                assignment.evaluate(&job.tree.root().variables[id], &context, &mut Vec::new());
            let mapping = outer
                .iter()
                .try_fold(&whole, |value, step| value.child(step));
            spans.extend(mapping.and_then(|it| Some(it.as_mapping()?.entry(key)?.origin.span)));
        }
    }
    spans
}

/// In a data file, the uses of the values on the cursor's line.
fn reached_by_line(job: &Prepared<'_>, question: &Question<'_>) -> Vec<Span> {
    // The evaluation is what reads the data files.
    let evaluation = evaluate(job.setup(), Goal::Everything, |_| false);
    let files = job.loader.sources.files();
    let own = files.iter().filter(|file| question.is_about(file));
    let lines = own.map(|file| file.span(file.line(file.line_of(question.offset))));
    lines
        .flat_map(|line| uses_of(&evaluation, &Input::Line(line)))
        .collect()
}
