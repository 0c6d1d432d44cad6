//! Go to definition: the variable or the attribute of its type, the local, or the `for_each` behind `each`.
//! For a key of a data file that no variable declares, it is the code that reads the key.

use super::declarations;
use super::half_written;
use super::probe;
use super::question::{Question, Section};
use super::subject::{self, Repeated, Subject, Symbol};
use crate::base::source::Span;
use crate::plan::config::Tree;
use crate::preflight::Prepared;
use lsp_types::Location;

pub fn at(question: &Question<'_>) -> Vec<Location> {
    let mut places = question.places();
    let mut locations = Vec::new();
    let mut add = |job: &Prepared<'_>, spans: Vec<Span>, locations: &mut Vec<Location>| {
        for span in spans {
            let location = places.of_span(&job.loader.sources, span);
            locations.extend(location.filter(|location| !locations.contains(location)));
        }
    };
    question.for_each_job(|job| {
        let subjects = subject::at(question, job);
        let spans = subjects.iter().filter_map(|it| span_of(&job.tree, it));
        add(job, spans.collect(), &mut locations);
    });
    let is_undeclared_data =
        locations.is_empty() && question.section == Section::Data && !question.is_in_code();
    if let Some(cursor) = question.cursor.as_ref().filter(|_| is_undeclared_data) {
        // With the marker in its place, the key is missing wherever the code reads it.
        let name = &question.document.text[cursor.word.clone()];
        probe::for_each_job(question, cursor, |job, destinations| {
            let reads = destinations
                .wanted_keys
                .iter()
                .filter(|key| key.name == name);
            add(job, reads.map(|key| key.read_at).collect(), &mut locations);
        });
    }
    if locations.is_empty() {
        half_written::for_each_receiver(question, |job, node| {
            let subject = question
                .cursor
                .as_ref()
                .and_then(|cursor| Subject::in_variable(&job.tree, node, &cursor.path_to_word()?));
            let span = subject.and_then(|subject| span_of(&job.tree, &subject));
            add(job, Vec::from_iter(span), &mut locations);
        });
    }
    locations
}

pub fn span_of(tree: &Tree, subject: &Subject) -> Option<Span> {
    let module = &tree.nodes[subject.node].module;
    let repetition = match subject.symbol {
        Symbol::Variable(_) => {
            let all = declarations::of(tree, subject);
            return declarations::most_specific(&all).map(|declaration| declaration.span());
        }
        Symbol::Local(id) => return Some(module.locals[id].name_span),
        Symbol::EachKey(block) | Symbol::EachValue(block) => match block {
            Repeated::Resource(id) => &module.resources[id].repetition,
            Repeated::Call(id) => &module.calls[id].repetition,
        },
    };
    repetition.expr().map(|expr| expr.span)
}
