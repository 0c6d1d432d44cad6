//! Secrets across runs: a value that one run marks is hidden in every run that reads the same file.
//!
//! ```hcl
//! variable "pin" { sensitive = true }   # a/main.tf
//! variable "pin" { type = number }      # b/main.tf
//! pin = "12a4"                          # common.tfvars, which both read
//! ```
//!
//! Each run reports its [`Exposure`]: the text that it marks, and the text that its findings show. Here `b` shows what
//! `a` marks, so `b` is checked again with the [`SharedSecrets`] of both.

use super::broken_values::{self, VariableNames};
use super::outline::Leaf;
use super::{Secrets, marked};
use crate::base::source::{File, Sources, Span, Spans};
use crate::base::world::World;
use crate::base::world::paths::name_of;
use crate::lang::syntax::ExprKind;
use crate::lang::value::Mark;
use crate::plan::config::{SecretFlows, Tree, is_configuration};
use crate::plan::inputs::Content;
use crate::plan::instances::Evaluation;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Byte ranges, by the name of their file. Unlike spans, they mean the same under every loader.
type RangesByFile = BTreeMap<String, Vec<Range<u32>>>;

const WHOLE_FILE: Range<u32> = 0..u32::MAX;

/// What one run means for the secrets of others, and what theirs may mean for it.
#[derive(Clone, Debug, Default)]
pub struct Exposure {
    marked: RangesByFile,
    /// The same without the likely secrets.
    surely_marked: RangesByFile,
    /// The text that its findings quote, or that a quoted value may be computed from.
    shown: RangesByFile,
    /// The files of code in which it shows a literal that another run could mark.
    code_at_risk: BTreeSet<String>,
    /// Its module does not parse and may have sensitive variables, so it could not tell what to mark.
    pub may_mark_anything: bool,
}

impl Exposure {
    /// `secrets` are those that rendered the run's findings, if it has any.
    pub fn of(evaluation: &Evaluation<'_>, secrets: Option<&Secrets<'_>>) -> Exposure {
        let setup = evaluation.setup;
        let mut marked = marked::in_evaluation(evaluation, Mark::Likely);
        let mut surely_marked = match marked.is_empty() {
            true => Vec::new(),
            false => marked::in_evaluation(evaluation, Mark::Secret),
        };
        let inputs = setup.inputs.files.iter();
        for broken in inputs.filter(|read| read.parsed.error.is_some()) {
            let names = VariableNames::of(setup.tree, setup.secret_flows);
            if names.secret.iter().any(|name| broken.file.mentions(name)) {
                let mut spans = Vec::new();
                broken_values::add_secrets(broken, &names, &mut spans);
                marked.extend(&spans);
                surely_marked.extend(spans);
            }
        }
        let shown = secrets.map_or_else(Vec::new, |secrets| shown_spans(secrets, evaluation));
        let root = setup.tree.root();
        Exposure {
            marked: by_file(marked, setup.sources),
            surely_marked: by_file(surely_marked, setup.sources),
            code_at_risk: BTreeSet::new(),
            shown: by_file(shown, setup.sources),
            may_mark_anything: !root.is_whole && root.may_hold_secrets(),
        }
    }

    /// Finds the code that [`Self::files_at_risk`] lists. It costs a trace, and only a search for other runs needs it.
    pub fn add_code_at_risk(&mut self, secrets: &Secrets<'_>, tree: &Tree) {
        let shown = secrets.shown.borrow().clone();
        self.code_at_risk = code_at_risk(secrets, &shown, tree);
    }

    /// Adds that of another job of the same run.
    pub fn extend(&mut self, other: Exposure) {
        for (own, more) in [
            (&mut self.marked, other.marked),
            (&mut self.surely_marked, other.surely_marked),
            (&mut self.shown, other.shown),
        ] {
            for (name, ranges) in more {
                let all = own.entry(name).or_default();
                all.extend(ranges);
                merge(all);
            }
        }
        self.code_at_risk.extend(other.code_at_risk);
        self.may_mark_anything |= other.may_mark_anything;
    }

    pub fn mark_whole_file(&mut self, name: String) {
        self.surely_marked.insert(name.clone(), vec![WHOLE_FILE]);
        self.marked.insert(name, vec![WHOLE_FILE]);
    }

    /// The files whose other readers decide what this run may show.
    pub fn files_at_risk(&self) -> impl Iterator<Item = &Path> {
        let code = self.code_at_risk.iter().map(Path::new);
        self.value_files_at_risk().chain(code)
    }

    /// Those of them that are not a module's code.
    pub fn value_files_at_risk(&self) -> impl Iterator<Item = &Path> {
        let names = self.shown.keys();
        names.filter(|name| !is_code(name)).map(Path::new)
    }

    /// The files from which a job takes values.
    pub fn input_files(evaluation: &Evaluation<'_>) -> Vec<Arc<File>> {
        let inputs = evaluation.setup.inputs;
        let events = &evaluation.events.expressions;
        let mut files: Vec<Arc<File>> = inputs.files.iter().map(|it| it.file.clone()).collect();
        files.extend(events.decodings.iter().map(|it| it.file.clone()));
        let mut origins = foldhash::HashMap::default();
        for assignment in inputs.assignments.iter().flatten() {
            if let Content::Value(value) = &assignment.content {
                let mut pending = vec![value];
                while let Some(value) = pending.pop() {
                    origins.insert(value.origin.span.file, value.origin.span);
                    pending.extend(value.children());
                }
            }
        }
        let sources = evaluation.setup.sources;
        files.extend(origins.into_values().filter_map(|span| sources.file(span)));
        files.retain(|file| file.is_on_disk() && !file.is_installed);
        files
    }
}

/// The text that some runs mark.
pub struct SharedSecrets {
    pub(super) marked: RangesByPath,
    /// The same without the likely secrets.
    pub(super) surely_marked: RangesByPath,
}

/// Byte ranges, by the real path of their file.
pub(super) struct RangesByPath {
    world: Arc<dyn World>,
    ranges: foldhash::HashMap<PathBuf, Vec<Range<u32>>>,
}

impl RangesByPath {
    fn of<'e>(runs: impl Iterator<Item = &'e RangesByFile>, world: Arc<dyn World>) -> Self {
        let mut by_name: foldhash::HashMap<&str, Vec<Range<u32>>> = Default::default();
        for (name, ranges) in runs.flatten() {
            by_name.entry(name).or_default().extend_from_slice(ranges);
        }
        let mut ranges: foldhash::HashMap<PathBuf, Vec<Range<u32>>> = Default::default();
        for (name, own) in by_name {
            if let Some(path) = world.real_path(Path::new(name)) {
                ranges.entry(path).or_default().extend(own);
            }
        }
        ranges.values_mut().for_each(merge);
        RangesByPath { world, ranges }
    }

    fn in_file(&self, name: &str) -> &[Range<u32>] {
        if self.ranges.is_empty() {
            return &[];
        }
        let path = self.world.real_path(Path::new(name));
        path.and_then(|path| self.ranges.get(&path))
            .map_or(&[], Vec::as_slice)
    }
}

impl SharedSecrets {
    /// `world` is the one in which the runs name their files.
    pub fn of<'e>(
        exposures: impl IntoIterator<Item = &'e Exposure>,
        world: Arc<dyn World>,
    ) -> SharedSecrets {
        let runs = Vec::from_iter(exposures);
        SharedSecrets {
            marked: RangesByPath::of(runs.iter().map(|run| &run.marked), world.clone()),
            surely_marked: RangesByPath::of(runs.iter().map(|run| &run.surely_marked), world),
        }
    }

    /// Whether a run shows any of this text, and does not mark that text itself.
    pub fn are_shown_by(&self, run: &Exposure) -> bool {
        run.shown.iter().any(|(name, shown)| {
            let own = run.marked.get(name).map_or(&[][..], Vec::as_slice);
            self.marked.in_file(name).iter().any(|secret| {
                let is_own = first_overlap(own, secret)
                    .is_some_and(|own| own.start <= secret.start && secret.end <= own.end);
                !is_own && first_overlap(shown, secret).is_some()
            })
        })
    }
}

/// The text in a job's files that other runs mark, and of which the job did not know.
#[derive(Default)]
pub(super) struct ForeignSecrets {
    pub spans: Vec<Span>,
    /// Some of it is in a file of values. The evaluator did not know of it, so no mark shows what was computed from it.
    pub hides_computed_values: bool,
}

impl Secrets<'_> {
    /// Also hides what other runs mark. The job must have sources of its own, so that they list the files that it read.
    pub fn with_shared(mut self, shared: &SharedSecrets) -> Self {
        let foreign = self.foreign_among(&shared.marked, &|span| self.cover(span));
        self.hides_computed_values |= foreign.hides_computed_values;
        self.concealed.extend(foreign.spans);
        self
    }

    pub(super) fn foreign_among(
        &self,
        marked: &RangesByPath,
        is_known: &dyn Fn(Span) -> bool,
    ) -> ForeignSecrets {
        let mut foreign = ForeignSecrets::default();
        for file in self.sources.files().iter().filter(|it| it.is_on_disk()) {
            let length = file.bytes.len();
            for range in marked.in_file(&file.name) {
                let span = file.span(range.start as usize..length.min(range.end as usize));
                if is_code(&file.name) {
                    let literals = self.literals_in(file, span).into_iter();
                    foreign.spans.extend(literals.filter(|&it| !is_known(it)));
                } else if !is_known(span) {
                    foreign.hides_computed_values = true;
                    foreign.spans.push(span);
                }
            }
        }
        foreign
    }

    /// The literals in some code that could be a secret. The rest of it computes another value in each run, and text such
    /// as `"-"` or `0` would hide every name and index that a shared module makes from it.
    fn literals_in(&self, file: &File, code: Span) -> Vec<Span> {
        const MIN_CHARACTERS: usize = 3;
        let inside = |leaf: &Leaf| Span {
            start: leaf.span.start.max(code.start),
            end: leaf.span.end.min(code.end),
            ..code
        };
        let is_long_enough = |span: &Span| {
            let text = file.text(*span);
            let mut parts = text.split("${");
            let first = parts.next();
            let after_interpolations = parts.filter_map(|part| Some(part.split_once('}')?.1));
            let characters = first
                .into_iter()
                .chain(after_interpolations)
                .flat_map(str::chars);
            characters.filter(|c| c.is_alphanumeric()).count() >= MIN_CHARACTERS
        };
        self.with_leaves(file, code, |leaves| {
            leaves.iter().map(inside).filter(is_long_enough).collect()
        })
    }
}

fn is_code(name: &str) -> bool {
    is_configuration(name_of(Path::new(name)))
}

fn shown_spans(secrets: &Secrets<'_>, evaluation: &Evaluation<'_>) -> Vec<Span> {
    let mut spans = secrets.shown.borrow().clone();
    if secrets.has_shown_computed_value.get() {
        let files = Exposure::input_files(evaluation);
        spans.extend(files.iter().map(|file| file.whole()));
    }
    spans
}

/// Nearly every finding quotes some code, and looking for other runs takes time. So this keeps only the files in which
/// a shown literal reaches an output, which any caller may mark, or is a constant, which a link may share.
fn code_at_risk(secrets: &Secrets<'_>, shown: &[Span], tree: &Tree) -> BTreeSet<String> {
    let markable = LazyCell::new(|| {
        let mut spans = SecretFlows::of_all_outputs(tree).literals;
        for module in tree.modules() {
            spans.extend(module.variables.iter().flat_map(|it| &it.default_spans));
            let locals = module.locals.iter().map(|local| &local.value);
            let constants = locals
                .filter(|value| !value.any(&mut |it| matches!(it.kind, ExprKind::Reference(..))));
            spans.extend(constants.map(|value| value.span));
        }
        Spans::new(spans)
    });
    let mut names = BTreeSet::new();
    for &span in shown {
        let is_at_risk = |leaf: &Leaf| !markable.overlapping(leaf.span).is_empty();
        if let Some(file) = secrets.sources.file(span)
            && file.is_on_disk()
            && is_code(&file.name)
            && !file.is_installed
            && secrets.with_leaves(&file, span, |leaves| leaves.iter().any(is_at_risk))
        {
            names.insert(file.name.clone());
        }
    }
    names
}

fn by_file(spans: Vec<Span>, sources: &Sources) -> RangesByFile {
    let mut ranges = RangesByFile::new();
    for spans in Spans::new(spans).all().chunk_by(|a, b| a.file == b.file) {
        if let Some(file) = sources.file(spans[0]).filter(|file| file.is_on_disk()) {
            let own = ranges.entry(file.name.clone()).or_default();
            own.extend(spans.iter().map(|span| span.start..span.end));
            merge(own);
        }
    }
    ranges
}

/// Sorts ranges, and joins those that touch.
fn merge(ranges: &mut Vec<Range<u32>>) {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
}

fn first_overlap<'r>(merged: &'r [Range<u32>], range: &Range<u32>) -> Option<&'r Range<u32>> {
    let first = merged.partition_point(|own| own.end <= range.start);
    merged.get(first).filter(|own| own.start < range.end)
}
