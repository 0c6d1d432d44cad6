//! What is secret in one job: the stretches of text that no report may quote.

use super::broken_values::{self, Names};
use super::outline::{self, Leaf};
use super::spans::Spans;
use crate::base::source::{File, FileKind, Sources, Span};
use crate::base::words;
use crate::lang::expr::Decoding;
use crate::lang::value::likely::{is_secret_name, looks_secret};
use crate::lang::value::{Mark, Role, Value};
use crate::plan::config::{SecretFlows, Tree};
use crate::plan::inputs::{Content, Inputs, Offer, VariableFile};
use crate::plan::instances::Evaluation;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

/// How many bytes past a place in code are outlined with it, for the rest of its line and for places nearby.
const AHEAD: usize = 2048;

/// It belongs to one job, and nothing is added to it once it is made. So a report does not depend on which other
/// jobs have run.
pub struct Secrets<'a> {
    pub(super) sources: &'a Sources,
    /// What is marked, or may be. Likely secrets come from the outlines.
    concealed: Spans,
    /// The texts from flags and from the environment.
    pub(super) arguments: Vec<Arc<File>>,
    /// For each data file, what was decoded from it.
    pub(super) decodings: foldhash::HashMap<Span, Vec<Decoding>>,
    /// Worked out only for the files that a report shows.
    outlines: RefCell<foldhash::HashMap<Span, Rc<Outline>>>,
}

/// The leaves of a file, as far as a report has needed them.
#[derive(Default)]
struct Outline {
    until: usize,
    leaves: Vec<Leaf>,
}

impl<'a> Secrets<'a> {
    fn new(sources: &'a Sources, concealed: Vec<Span>, arguments: Vec<Arc<File>>) -> Self {
        Secrets {
            sources,
            concealed: Spans::new(concealed),
            arguments,
            decodings: Default::default(),
            outlines: RefCell::default(),
        }
    }

    /// Whether a file is Terragrunt's or a test's, in a job that has secrets, or is generated. Marks
    /// are not traced back through those files, so any text in one may be part of a secret.
    pub(super) fn cannot_tell_apart(&self, file: &File) -> bool {
        let is_hcl = file.name.ends_with(".hcl") && !self.concealed.is_empty();
        file.kind == FileKind::Configuration && (is_hcl || file.name.starts_with(File::GENERATED))
    }

    /// For diagnostics that are about no module: only likely secrets are known.
    pub fn without_module(sources: &'a Sources) -> Self {
        Secrets::new(sources, Vec::new(), Vec::new())
    }

    /// For a variable file that belongs to no module. Any of its values may be some module's secret.
    pub fn of_lone_file(sources: &'a Sources, read: &VariableFile) -> Self {
        let values = read.parsed.body.attributes.iter();
        let mut spans = values
            .map(|set| with_remark(&read.file, set.value.span, read.is_json))
            .collect();
        broken_values::secrets(
            read,
            &Names {
                secret: Vec::new(),
                plain: Vec::new(),
            },
            &mut spans,
        );
        Secrets::new(sources, spans, Vec::new())
    }

    /// For a job that has been loaded, and not evaluated.
    pub fn of_inputs(sources: &'a Sources, tree: &Tree, inputs: &Inputs) -> Self {
        let spans = before_evaluation(tree, &tree.secret_flows, inputs);
        Secrets::new(sources, spans, argument_texts(inputs))
    }

    pub fn of(evaluation: &Evaluation<'a>) -> Self {
        let setup = evaluation.setup;
        let flows = setup.secret_flows;
        let mut spans = before_evaluation(setup.tree, flows, setup.inputs);
        for rendering in &evaluation.events.expressions.renderings {
            let is_written_in_secret = spans
                .iter()
                .any(|span| span.overlaps(rendering.source.origin.span));
            let is_secret_text = !rendering.template.is_on_disk() && is_written_in_secret;
            if rendering.source.mark > Mark::Plain
                || is_secret_text
                || !flows.of_call(rendering.call).is_empty()
            {
                spans.push(rendering.template.whole());
            }
        }
        // A value may have met a secret's name on its way, far from where it was written.
        for mistake in &evaluation.failures.mistakes {
            written_secrets(&mistake.failure.culprit, &mut spans);
        }
        for instance in evaluation.instances.iter() {
            let memos = instance.variables.iter().chain(instance.locals.iter());
            for value in memos.filter_map(|value| value.get()) {
                written_secrets(value, &mut spans);
            }
        }
        // The text of a file as a whole is always a likely secret, which says nothing about its leaves.
        let is_whole_data_file = |span: &Span| {
            setup
                .sources
                .file(*span)
                .is_some_and(|file| file.kind == FileKind::Data && file.whole() == *span)
        };
        spans.retain(|span| !is_whole_data_file(span));
        let mut decodings: foldhash::HashMap<Span, Vec<Decoding>> = Default::default();
        for decoding in &evaluation.events.expressions.decodings {
            written_secrets(&decoding.value, &mut spans);
            decodings
                .entry(decoding.file.whole())
                .or_default()
                .push(decoding.clone());
        }
        Secrets {
            decodings,
            ..Secrets::new(setup.sources, spans, argument_texts(setup.inputs))
        }
    }

    /// The leaves of a file that overlap a span.
    pub(super) fn with_leaves<T>(
        &self,
        file: &File,
        span: Span,
        work: impl FnOnce(&[Leaf]) -> T,
    ) -> T {
        let outline = self.outline(file, file.range(span).end);
        let leaves = &outline.leaves;
        let first = leaves.partition_point(|leaf| leaf.span.end <= span.start);
        let count = leaves[first..].partition_point(|leaf| leaf.span.start < span.end);
        work(&leaves[first..first + count])
    }

    fn outline(&self, file: &File, until: usize) -> Rc<Outline> {
        let mut outlines = self.outlines.borrow_mut();
        let known = outlines.entry(file.whole()).or_default();
        if known.until < until {
            // A second reading takes all the rest, so that there is no third.
            let is_enough = known.until == 0 && file.kind == FileKind::Configuration;
            let until = if is_enough { until + AHEAD } else { usize::MAX };
            let leaves = outline::leaves(file, until);
            *known = Rc::new(Outline { until, leaves });
        }
        known.clone()
    }

    /// The secret stretches of a file that overlap a span, in no order.
    pub(super) fn within(&self, file: &File, span: Span) -> Vec<Span> {
        let mut secrets = self.concealed.overlapping(span).to_vec();
        self.with_leaves(file, span, |leaves| {
            secrets.extend(
                leaves
                    .iter()
                    .filter(|leaf| leaf.is_likely_secret)
                    .map(|leaf| leaf.span),
            );
        });
        secrets
    }

    /// Whether any of the text at a span is secret.
    pub fn touch(&self, span: Span) -> bool {
        self.sources
            .file(span)
            .is_some_and(|file| !self.within(&file, span).is_empty())
    }

    /// Whether all of the text at a span lies in one secret.
    pub(super) fn cover(&self, span: Span) -> bool {
        let file = self.sources.file(span);
        file.is_some_and(|file| {
            self.within(&file, span)
                .iter()
                .any(|secret| secret.contains(span))
        })
    }
}

/// Adds where each marked leaf of a value was written, if the text there is that leaf.
fn written_secrets(value: &Value, spans: &mut Vec<Span>) {
    if value.mark == Mark::Plain {
        if value.deep_mark() > Mark::Plain {
            value
                .children()
                .for_each(|child| written_secrets(child, spans));
        }
    } else if value.origin.role == Role::Written && !value.is_null() {
        spans.push(value.origin.span);
    }
}

fn argument_texts(inputs: &Inputs) -> Vec<Arc<File>> {
    let offers = inputs.offers.iter().flatten().chain(&inputs.undeclared);
    offers
        .map(|offer| offer.file.clone())
        .filter(|file| file.kind == FileKind::Argument)
        .collect()
}

/// A value, and any comment after it, which is often its old value.
fn with_remark(file: &File, value: Span, is_json: bool) -> Span {
    let range = file.range(value);
    let line_end = file.line(file.line_of(range.end)).end.max(range.end);
    let rest = file.bytes[range.end..line_end].trim_ascii_start();
    let rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
    if !is_json && matches!(rest, [b'#' | b'/', ..]) {
        file.span(range.start..line_end)
    } else {
        value
    }
}

fn before_evaluation(tree: &Tree, flows: &SecretFlows, inputs: &Inputs) -> Vec<Span> {
    let mut spans = flows.literals.clone();
    for node in tree.nodes.iter() {
        let broken = node.broken_children.iter().map(|(_, child)| child);
        spans.extend(
            broken
                .chain([&node.module])
                .flat_map(|module| &module.broken_secrets),
        );
    }

    let mut names = Names {
        secret: Vec::new(),
        plain: Vec::new(),
    };
    for (id, variable) in tree.root().variables.with_ids() {
        let is_secret = flows.touches(id) || is_secret_name(&variable.name);
        if is_secret {
            &mut names.secret
        } else {
            &mut names.plain
        }
        .push(&variable.name);
    }
    for (id, offers) in inputs.offers.with_ids() {
        let parts = flows.of_variable(Tree::ROOT, id);
        for (position, offer) in offers.iter().enumerate() {
            let is_winner = position + 1 == offers.len() && inputs.is_final(offer);
            match inputs.supplied[id].value().filter(|_| is_winner) {
                Some(value) => {
                    marked_parts(&value.clone().with_secret_parts(parts), offer, &mut spans)
                }
                // Without a value, the parts cannot be told apart.
                None if !parts.is_empty() || is_secret_text(offer) => {
                    spans.push(whole_value(offer))
                }
                None => {}
            }
        }
    }
    // An undeclared name may be a misspelt secret's, or that of another module's secret.
    let is_harmless = |name: &str| {
        let is_near = |names: &[&str]| words::nearest(name.trim(), names.iter().copied()).is_some();
        names.plain.contains(&name)
            || (is_near(&names.plain) && !is_near(&names.secret) && !is_secret_name(name))
    };
    const MAX_GUESSES: usize = 200;
    for (position, offer) in inputs.undeclared.iter().enumerate() {
        if position >= MAX_GUESSES || !is_harmless(&offer.name) || is_secret_text(offer) {
            spans.push(whole_value(offer));
        }
    }
    for read in &inputs.files {
        // The assignments of a file that parses are among the offers.
        for set in read
            .parsed
            .body
            .attributes
            .iter()
            .filter(|_| read.parsed.error.is_some())
            .filter(|set| !names.plain.contains(&set.name.text.as_str()))
        {
            spans.push(with_remark(&read.file, set.value.span, read.is_json));
        }
        broken_values::secrets(read, &names, &mut spans);
    }
    spans
}

/// Text from a shell has no name beside it for an outline to go by.
fn is_secret_text(offer: &Offer) -> bool {
    offer.is_text()
        && (is_secret_name(&offer.name) || looks_secret(&offer.file.text(offer.value_span())))
}

fn whole_value(offer: &Offer) -> Span {
    with_remark(
        &offer.file,
        offer.value_span(),
        !matches!(offer.content, Content::Native(_)),
    )
}

fn marked_parts(value: &Value, offer: &Offer, spans: &mut Vec<Span>) {
    let mut parts = Vec::new();
    value.marked_spans(&mut parts);
    // A computed part has no place of its own, and of a repeated key only the last value is left.
    let is_plain_data = |expr: &crate::lang::syntax::Expr| {
        matches!(expr.kind, crate::lang::syntax::ExprKind::Literal(_))
    };
    let is_exact = match &offer.content {
        Content::Native(expr) | Content::Json(expr) => is_plain_data(expr) || !value.has_secret(),
        Content::Text | Content::Value(_) => true,
    };
    if value.mark > Mark::Plain || !is_exact {
        return spans.push(whole_value(offer));
    }
    let is_native = matches!(offer.content, Content::Native(_));
    spans.extend(parts.into_iter().map(|part| {
        if is_native {
            with_remark(&offer.file, part, false)
        } else {
            part
        }
    }));
}
