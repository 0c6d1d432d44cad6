//! What is secret in one job: the spans of text that no report may quote.

use super::broken_values::{self, VariableNames};
use super::outline::{Leaf, Outline};
use super::{csv_header, marked, suspected};
use crate::base::source::{File, FileId, FileKind, Sources, Span, Spans};
use crate::lang::expr::{Context, Decoding};
use crate::lang::value::Mark;
use crate::plan::config::{Module, Tree};
use crate::plan::inputs::{Inputs, VariableFile};
use crate::plan::instances::Evaluation;
use std::cell::{Cell, RefCell, RefMut};
use std::sync::Arc;

/// No secret is added once it has rendered anything, so a report does not depend on the order of its findings.
pub struct Secrets<'a> {
    pub(super) sources: &'a Sources,
    /// What is marked, or may be. Likely secrets come from the outlines.
    pub(super) concealed: Spans,
    /// The module of each file of code. Its fallbacks of secrets are concealed too, and are looked for only if it is shown.
    modules: foldhash::HashMap<FileId, Arc<Module>>,
    /// Another run marks one of this job's inputs, so any computed value may hold a secret.
    pub(super) hides_computed_values: bool,
    /// No module is at hand to say what is sensitive.
    lacks_declarations: bool,
    /// The texts from flags and from the environment.
    pub(super) arguments: Vec<Arc<File>>,
    /// For each data file, what was decoded from it.
    pub(super) decodings: foldhash::HashMap<Span, Vec<Decoding>>,
    /// The leaves of each block of code, or each other file, that a report shows.
    outlines: RefCell<foldhash::HashMap<Span, Outline>>,
    /// The text that has been rendered so far, for the job's [`super::Exposure`].
    pub(super) shown: RefCell<Vec<Span>>,
    pub(super) has_shown_computed_value: Cell<bool>,
}

impl<'a> Secrets<'a> {
    fn new(sources: &'a Sources, concealed: Vec<Span>, arguments: Vec<Arc<File>>) -> Self {
        Secrets {
            sources,
            concealed: Spans::new(concealed),
            modules: Default::default(),
            hides_computed_values: false,
            lacks_declarations: false,
            arguments,
            decodings: Default::default(),
            outlines: RefCell::default(),
            shown: RefCell::default(),
            has_shown_computed_value: Cell::new(false),
        }
    }

    /// Whether any text in a file may be part of a secret, because marks are not traced back through it. That holds
    /// for generated files and, in a job that has secrets, for Terragrunt and test files.
    pub(super) fn is_untraced(&self, file: &File) -> bool {
        let is_hcl = file.name.ends_with(".hcl") && (self.lacks_declarations || self.has_any());
        file.kind == FileKind::Configuration && (is_hcl || file.name.starts_with(File::GENERATED))
    }

    fn has_any(&self) -> bool {
        let mut modules = self.modules.values();
        !self.concealed.is_empty() || modules.any(|it| !it.secret_fallbacks().is_empty())
    }

    /// For diagnostics that are about no module: only likely secrets are known.
    pub fn without_module(sources: &'a Sources) -> Self {
        Secrets::new(sources, Vec::new(), Vec::new())
    }

    /// For diagnostics that are about no module, in files that give one its values. Only the text at fault is shown,
    /// and not even that at these spans.
    pub fn at(sources: &'a Sources, spans: Vec<Span>) -> Self {
        Secrets {
            lacks_declarations: true,
            ..Secrets::new(sources, spans, Vec::new())
        }
    }

    /// For a variable file that belongs to no module. Any of its values may be some module's secret.
    pub fn of_lone_file(sources: &'a Sources, read: &VariableFile) -> Self {
        let values = read.parsed.body.attributes.iter();
        let mut spans = values
            .map(|set| broken_values::value_of(set, read))
            .collect();
        broken_values::add_secrets(read, &VariableNames::default(), &mut spans);
        Secrets::new(sources, spans, Vec::new())
    }

    /// For a job that has been loaded, and not evaluated.
    pub fn of_inputs(sources: &'a Sources, tree: &Tree, inputs: &Inputs) -> Self {
        let (context, flows) = (Context::for_constants(sources), &tree.secret_flows);
        let mut spans = marked::before_evaluation(&context, tree, flows, inputs, Mark::Likely);
        spans.extend(suspected::in_job(tree, flows, inputs));
        Secrets {
            modules: modules_by_file(tree),
            ..Secrets::new(sources, spans, argument_texts(inputs))
        }
    }

    pub fn of(evaluation: &Evaluation<'a>) -> Self {
        let setup = evaluation.setup;
        let (tree, flows) = (setup.tree, setup.secret_flows);
        let events = &evaluation.events.expressions;
        let mut spans = marked::in_evaluation(evaluation, Mark::Likely);
        spans.extend(suspected::in_job(tree, flows, setup.inputs));
        spans.extend(csv_header::fields_to_hide(events, tree, flows));
        let mut decodings: foldhash::HashMap<Span, Vec<Decoding>> = Default::default();
        for decoding in &events.decodings {
            decodings
                .entry(decoding.file.whole())
                .or_default()
                .push(decoding.clone());
        }
        Secrets {
            decodings,
            modules: modules_by_file(tree),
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
        let leaves = self.outline(file, span).leaves_at(file, span).to_vec();
        work(&leaves)
    }

    /// The outline of the top-level blocks that a span touches.
    pub(super) fn outline(&self, file: &File, span: Span) -> RefMut<'_, Outline> {
        let part = file.blocks_around(span);
        RefMut::map(self.outlines.borrow_mut(), |outlines| {
            outlines
                .entry(part)
                .or_insert_with(|| Outline::new(file, part))
        })
    }

    /// The secret spans of a file that overlap a span, in no order.
    pub(super) fn within(&self, file: &File, span: Span) -> Vec<Span> {
        let mut secrets = self.concealed.overlapping(span).to_vec();
        if let Some(module) = self.modules.get(&file.id) {
            secrets.extend(module.secret_fallbacks().overlapping(span));
        }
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
        // Such a secret has the first byte too, and the rest of a large value need not be read.
        let start = span.part(0..usize::from(!span.is_empty()));
        let file = self.sources.file(span);
        file.is_some_and(|file| {
            self.within(&file, start)
                .iter()
                .any(|secret| secret.contains(span))
        })
    }
}

fn modules_by_file(tree: &Tree) -> foldhash::HashMap<FileId, Arc<Module>> {
    let mut by_file = foldhash::HashMap::default();
    for module in tree.nodes.iter().map(|node| &node.module) {
        by_file.extend(module.files.iter().map(|file| (file.id, module.clone())));
    }
    by_file
}

fn argument_texts(inputs: &Inputs) -> Vec<Arc<File>> {
    let assignments = inputs
        .assignments
        .iter()
        .flatten()
        .chain(&inputs.undeclared);
    assignments
        .map(|assignment| assignment.file.clone())
        .filter(|file| file.kind == FileKind::Argument)
        .collect()
}
