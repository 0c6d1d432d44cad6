//! References: the arguments and outputs that a value reaches, through locals, loops and module calls.

use super::declarations;
use super::question::Question;
use crate::analysis::trace::{Input, uses_of};
use crate::base::source::{FileKind, Span};
use crate::plan::instances::{Goal, evaluate};
use crate::preflight::Prepared;
use lsp_types::Location;

pub fn at(question: &Question<'_>, with_declaration: bool) -> Vec<Location> {
    let mut places = question.places();
    let mut locations = Vec::new();
    question.for_each_job(|job| {
        let mut spans = Vec::new();
        if let Some(subject) = question.subject(&job) {
            if with_declaration {
                let all = declarations::of(&job.tree, &subject);
                spans.push(declarations::most_telling(&all, &subject).span());
            }
            let evaluation = evaluate(job.setup(), Goal::Everything, |_| false);
            spans.extend(uses_of(
                &evaluation,
                &Input::Variable(subject.variable, &subject.path),
            ));
        } else if question.cursor.is_none() && !question.is_in_code() {
            spans.extend(reached_by_line(&job, question));
        }
        let sources = &job.loader.sources;
        locations.extend(
            spans
                .iter()
                .filter_map(|span| places.of_span(sources, *span)),
        );
    });
    locations.sort_by_cached_key(|at| (at.uri.to_string(), at.range.start, at.range.end));
    locations.dedup();
    locations
}

/// In a data file, the uses of the values on the cursor's line.
fn reached_by_line(job: &Prepared<'_>, question: &Question<'_>) -> Vec<Span> {
    // The evaluation is what reads the data files.
    let evaluation = evaluate(job.setup(), Goal::Everything, |_| false);
    let files = job.loader.sources.files();
    let mut data = files.iter().filter(|file| file.kind == FileKind::Data);
    let Some(file) = data.find(|file| question.is_about(file)) else {
        return Vec::new();
    };
    let line = file.span(file.line(file.line_of(question.offset)));
    uses_of(&evaluation, &Input::Line(line))
}
