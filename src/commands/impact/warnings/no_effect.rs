//! `no-effect`: an input was added or changed, and nothing sees a difference.
//!
//! `disk_size = 100` does nothing while `count = var.extra_disk ? 1 : 0` is zero. The proof is to take the edit back and
//! compare again. An opaque value that depends on the input differs too, so the warning is quiet wherever the value may
//! reach something.

use super::{ComparedRun, Line, switches};
use crate::analysis::lints::against_base::NO_EFFECT;
use crate::base::source::{File, Span};
use crate::base::world::Overlay;
use crate::commands::impact::Revision;
use crate::commands::impact::edited::lines_of;
use crate::commands::impact::run::{NamedValues, paired_values};
use crate::commands::snapshot::{self, Snapshot, SnapshotComparison, Unset};
use crate::lang::diagnostic::{Diagnostic, Message, plain, quote, say};
use crate::lang::value::{PathStep, Rank, Role, Value};
use crate::plan::instances::Goal;
use crate::preflight::Prepared;
use foldhash::HashSet;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// Each takes an evaluation, so no more inputs than this are tried one by one.
const MAX_TRIED_ALONE: usize = 8;

/// A value that was added or changed, on its way into a variable.
pub struct EditedInput {
    name: Message,
    pub span: Span,
    file: Arc<File>,
}

impl EditedInput {
    fn line(&self) -> Line {
        (self.file.name.clone(), self.file.first_line_of(self.span))
    }
}

/// Adds to `effective` the edited lines that have an effect, or may.
pub fn warnings(run: &ComparedRun<'_, '_>, effective: &mut HashSet<Line>) -> Vec<Diagnostic> {
    let places = run.explanations.iter().flat_map(|it| &it.places);
    effective.extend(places.map(|it| (it.file.name.clone(), it.file.first_line_of(it.span))));
    let inputs = edited_inputs(run);
    let evaluation = run.finder.frames.after.evaluation;
    let has_errors = !evaluation.failures.mistakes.is_empty()
        || run
            .prepared
            .load_problems()
            .iter()
            .any(Diagnostic::is_refusal);
    let is_unexplained = |input: &&EditedInput| !has_errors && !effective.contains(&input.line());
    let unexplained: Vec<&EditedInput> = inputs.iter().filter(is_unexplained).collect();

    let idle = if unexplained.is_empty()
        || only_inputs_changed_nothing(run)
        || changes_nothing(run, &unexplained)
    {
        unexplained
    } else if unexplained.len() == 1 {
        Vec::new()
    } else {
        let alone = unexplained.into_iter().take(MAX_TRIED_ALONE);
        alone
            .filter(|input| changes_nothing(run, &[input]))
            .collect()
    };
    let idle_spans: HashSet<Span> = idle.iter().map(|it| it.span).collect();
    effective.extend(
        inputs
            .iter()
            .filter(|it| !idle_spans.contains(&it.span))
            .map(EditedInput::line),
    );
    idle.into_iter().map(|input| warning(run, input)).collect()
}

fn warning(run: &ComparedRun<'_, '_>, input: &EditedInput) -> Diagnostic {
    let summary = say!(
        "this edit to `{}` changes no resource, data source, provider or output",
        &input.name
    );
    let warning = Diagnostic::warning(NO_EFFECT, summary).at(input.span, "has no effect");
    switches::explain(run.finder.frames.after, input.span, warning)
}

/// Where no code was edited and nothing differs, nothing needs to be taken back.
fn only_inputs_changed_nothing(run: &ComparedRun<'_, '_>) -> bool {
    let mut code = run.prepared.tree.modules().flat_map(|module| &module.files);
    !code.any(|file| run.finder.edited.of(Revision::After, file).is_some())
        && run.snapshots.is_unchanged()
}

/// Whether the run would plan the same with the edits to these inputs taken back.
fn changes_nothing(run: &ComparedRun<'_, '_>, inputs: &[&EditedInput]) -> bool {
    let mut by_file: BTreeMap<&str, (&File, Vec<_>)> = BTreeMap::new();
    for EditedInput { file, span, .. } in inputs {
        by_file
            .entry(&file.name)
            .or_insert((file, Vec::new()))
            .1
            .push(lines_of(file, *span));
    }
    let mut world = Overlay::over(run.loader.sources.world().clone());
    for (name, (file, lines)) in &by_file {
        let Some(edits) = run.finder.edited.of(Revision::After, file) else {
            return false;
        };
        world.write(Path::new(name), edits.reverted(lines).into_bytes());
    }
    let reverted = run.task.for_other_files().with_job(
        &run.loader.with_world(Arc::new(world)),
        |loader, job| {
            let prepared = Prepared::new(loader, job, run.task.rules());
            let evaluation = snapshot::evaluate(&prepared, Goal::Everything, Unset::HasItsDefault);
            let works = evaluation.failures.mistakes.is_empty()
                && !prepared.load_problems().iter().any(Diagnostic::is_refusal);
            works.then(|| Snapshot::of(&prepared, &evaluation).converted(run.types))
        },
    );
    let reverted = reverted.flatten().filter(|it| !it.is_incomplete);
    reverted.is_some_and(|it| {
        SnapshotComparison::new(&it, run.snapshots.after, &run.finder.edited.names).is_unchanged()
    })
}

fn edited_inputs(run: &ComparedRun<'_, '_>) -> Vec<EditedInput> {
    let mut search = InputSearch {
        run,
        seen: HashSet::default(),
        path: Vec::new(),
        found: Vec::new(),
    };
    let named = paired_values(run.finder.frames.map(|it| it.evaluation));
    for named in named
        .iter()
        .filter(|it| it.namespace == "var" && it.values.before.is_known())
    {
        search.look_into(named, Some(&named.values.before), &named.values.after);
    }
    search.found
}

struct InputSearch<'s, 'r, 'a> {
    run: &'s ComparedRun<'r, 'a>,
    /// A value is passed on from module to module, and is named after the first variable that holds it.
    seen: HashSet<(Span, usize)>,
    path: Vec<PathStep>,
    found: Vec<EditedInput>,
}

impl InputSearch<'_, '_, '_> {
    fn look_into(&mut self, named: &NamedValues<'_>, old: Option<&Value>, new: &Value) {
        let is_written = new.origin.role == Role::Written;
        let is_same = old.is_some_and(|old| !old.is_known() || old.same_content(new));
        if is_same || (is_written && !self.seen.insert((new.origin.span, new.weight()))) {
            return;
        }
        match old.filter(|old| old.is_collection() && new.is_collection()) {
            Some(old) if new.as_mapping().is_some() => {
                for entry in new.entries() {
                    self.path.push(PathStep::Attribute(entry.key.clone()));
                    self.look_into(named, old.get(&entry.key), &entry.value);
                    self.path.pop();
                }
            }
            Some(old) => {
                let known: HashSet<String> = old.items().iter().map(Value::identity).collect();
                let is_in_place = old.child_count() == new.child_count();
                for (position, item) in new
                    .items()
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| !known.contains(&it.identity()))
                {
                    self.path.push(PathStep::Index(position));
                    self.look_into(
                        named,
                        old.items().get(position).filter(|_| is_in_place),
                        item,
                    );
                    self.path.pop();
                }
            }
            None if is_written
                && new.is_wholly_known()
                && !new.is_null()
                && new.origin.rank != Rank::Default =>
            {
                self.add(named, new.origin.span);
            }
            None => {}
        }
    }

    fn add(&mut self, named: &NamedValues<'_>, span: Span) {
        let finder = self.run.finder;
        if let Some(place) = finder.edited_place(Revision::After, Message::default(), span) {
            let evaluation = finder.frames.after.evaluation;
            let own = say!(
                "{}{}",
                plain!("var.{}", named.name),
                quote::steps(&named.values.after, None, &self.path)
            );
            self.found.push(EditedInput {
                name: evaluation.inside(named.instance.id, own),
                span,
                file: place.file,
            });
        }
    }
}
