//! Finds the edited line behind a change.
//!
//! The tracer gives every input that decides an argument, in each revision. Of those, the ones that count are those whose
//! value differs and whose line was edited. If there is none, the cause is an edited expression on the way.

use super::changes::PlannedChange;
use super::edited::{EditedFiles, lines_of};
use super::{Action, Revision, Revisions};
use crate::analysis::redact::Secrets;
use crate::analysis::trace::{
    BlockExpr, BlockExprKind, Cause, CauseKind, Demand, Frames, Tracer, Trail, key_of,
};
use crate::base::source::{File, Span};
use crate::commands::snapshot::{
    Address, AddressPart, Difference, InstanceKey, PlannedBlock, Reason,
};
use crate::lang::diagnostic::{Message, plain};
use crate::lang::value::{PathStep, Value};
use crate::plan::config::Item;
use crate::plan::instances::Instance;
use foldhash::{HashMap, HashSet};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

/// No more causes are given for one change.
const MAX_CAUSES: usize = 3;
/// They are chosen from no more edited inputs than this.
const MAX_CANDIDATES: usize = 20;

/// An edited place that leads to a change.
#[derive(Clone)]
pub struct EditedPlace {
    pub name: Message,
    /// The revision whose secrets apply to the name.
    pub named_in: Revision,
    /// In the new text, unless the file is gone.
    pub file: Arc<File>,
    pub span: Span,
}

/// What one revision's trace went through.
#[derive(Default)]
pub struct Traced {
    pub causes: Vec<Cause>,
    expressions: Vec<Span>,
}

#[derive(Clone)]
pub struct Explanation {
    pub places: Vec<EditedPlace>,
    pub traced: Rc<Revisions<Traced>>,
}

impl Revisions<Traced> {
    /// The inputs of one revision whose value is not among those of the other.
    pub(super) fn changed_causes(&self, revision: Revision) -> Vec<&Cause> {
        let other = match revision {
            Revision::Before => &self.after,
            Revision::After => &self.before,
        };
        let values: HashSet<String> = other.causes.iter().map(|it| it.value.identity()).collect();
        let own = self.get(revision).causes.iter();
        own.filter(|it| !it.kind.is_opaque() && !values.contains(&it.value.identity()))
            .collect()
    }
}

pub struct CauseFinder<'c, 'a> {
    pub frames: Revisions<&'c Frames<'a>>,
    pub edited: &'c EditedFiles<'c>,
    tracers: Revisions<RefCell<Tracer<'c, 'a>>>,
    /// All instances that one `count` or `for_each` creates or deletes share its trace.
    of_repetitions: RefCell<HashMap<Address, Explanation>>,
    /// The files of the new revision, by name.
    current_files: std::cell::OnceCell<HashMap<String, Arc<File>>>,
}

/// A block in a module instance, and the position of one of its instances if it has that one.
struct Located<'a> {
    instance: &'a Instance,
    item: Item<'a>,
    position: Option<usize>,
}

/// Follows an address through an evaluation, as far as the block of its last part.
fn locate<'a>(frames: &Frames<'a>, parts: &[AddressPart]) -> Option<Located<'a>> {
    let (last, calls) = parts.split_last()?;
    let instance: &'a Instance = match calls {
        [] => frames.evaluation.root(),
        _ => {
            let Located {
                instance,
                item: Item::Call(id),
                position,
            } = locate(frames, calls)?
            else {
                return None;
            };
            instance.calls[id].get()?.children.get(position?)?
        }
    };
    let module = frames.evaluation.module(instance);
    let item = match last.name.strip_prefix("module.") {
        Some(name) => Item::Call(module.calls.id(name)?),
        None => Item::Resource(module.resources.id(&last.name)?),
    };
    let instances = frames.instances_of(instance, item)?;
    let position = match &last.key {
        InstanceKey::Index(index) => instances.positions.get(&index.to_string()).copied(),
        InstanceKey::Name(name) => instances.positions.get(name.as_str()).copied(),
        InstanceKey::None | InstanceKey::Unknown => (instances.instances.len() == 1).then_some(0),
    };
    Some(Located {
        instance,
        item,
        position,
    })
}

impl<'c, 'a> CauseFinder<'c, 'a> {
    pub fn new(
        frames: Revisions<&'c Frames<'a>>,
        secrets: Revisions<&'c Secrets<'a>>,
        edited: &'c EditedFiles<'c>,
    ) -> Self {
        let tracers = frames.zip(&secrets);
        CauseFinder {
            tracers: tracers
                .map(|(frames, secrets)| RefCell::new(Tracer::new(frames, Some(*secrets)))),
            frames,
            edited,
            of_repetitions: RefCell::default(),
            current_files: Default::default(),
        }
    }

    pub fn explain(&self, change: &PlannedChange<'_>) -> Explanation {
        let mut explanation = match (change.action, change.before, change.after) {
            (Action::Update, Some(before), Some(after)) => self.of_update(
                Revisions { before, after },
                change.comparison.planned().collect(),
            ),
            _ => {
                let (revision, block) = change.block();
                self.of_existence(revision, block)
            }
        };
        if let Some(span) = change.statement.filter(|_| change.action != Action::Update) {
            let name = Message::from(if change.action == Action::Move {
                "moved"
            } else {
                "removed"
            });
            explanation.places = Vec::from_iter(self.place(Revision::After, name, span, None));
        }
        explanation
    }

    /// Each argument that differs may have a cause of its own.
    fn of_update(
        &self,
        blocks: Revisions<&PlannedBlock>,
        differences: Vec<&Difference>,
    ) -> Explanation {
        let (mut places, mut all) = (Vec::<EditedPlace>::new(), blocks.map(|_| Traced::default()));
        for of_one in differences.chunk_by(|a, b| a.argument() == b.argument()) {
            let traced = self.trace_argument(blocks, of_one);
            for place in self.edited_places(&traced, &plain!("{}", of_one[0].argument())) {
                if places.len() < MAX_CAUSES && places.iter().all(|known| known.span != place.span)
                {
                    places.push(place);
                }
            }
            all.before.causes.extend(traced.before.causes);
            all.after.causes.extend(traced.after.causes);
        }
        Explanation {
            places,
            traced: Rc::new(all),
        }
    }

    fn trace_argument(
        &self,
        blocks: Revisions<&PlannedBlock>,
        differences: &[&Difference],
    ) -> Revisions<Traced> {
        let trace = |revision: Revision| {
            let frames = self.frames.get(revision);
            let mut traced = Traced::default();
            if let Some(Located {
                instance,
                item,
                position: Some(position),
            }) = locate(frames, blocks.get(revision).address.parts())
            {
                for expr in frames.block_instance(instance, item, position).exprs {
                    for demand in differences
                        .iter()
                        .filter_map(|it| demand_for(&expr, &it.path))
                    {
                        self.trace(revision, &expr, &demand, &mut traced);
                    }
                }
            }
            // The tracer does not enter a module that the evaluation did not, but each value knows its origin.
            // Nor does it enter a data source, such as a policy document, in which the comparison found the difference.
            let side = usize::from(revision == Revision::After);
            for difference in differences {
                let whole = [&difference.before, &difference.after][side];
                traced.expressions.push(whole.origin.span);
                if let Reason::Values(parts) = &difference.verdict.reason {
                    add_origins(&parts[side], &mut traced.expressions);
                }
            }
            traced
        };
        Revisions {
            before: trace(Revision::Before),
            after: trace(Revision::After),
        }
    }

    /// Why an instance is in only one revision.
    pub fn of_existence(&self, revision: Revision, block: &PlannedBlock) -> Explanation {
        let other = match revision {
            Revision::Before => &self.frames.after,
            Revision::After => &self.frames.before,
        };
        // The outermost block or instance that the other revision lacks.
        let parts = block.address.parts();
        let has = |length: &usize| {
            locate(other, &parts[..*length]).is_some_and(|it| it.position.is_some())
        };
        let length = (1..parts.len())
            .find(|length| !has(length))
            .unwrap_or(parts.len());
        let mut shared = parts[..length].to_vec();
        shared[length - 1].key = InstanceKey::Unknown;
        let mut explanation = {
            let mut known = self.of_repetitions.borrow_mut();
            let entry = known.entry(shared.into_iter().collect());
            entry
                .or_insert_with(|| self.of_repetition(&parts[..length]))
                .clone()
        };

        // Of all the edits to a `for_each`, the one that wrote this key is the one that matters.
        let keyed = parts[..length]
            .iter()
            .filter(|it| matches!(it.key, InstanceKey::Index(_) | InstanceKey::Name(_)));
        if let InstanceKey::Name(_) = parts[length - 1].key
            && let Some(key) = block.keys.get(keyed.count() - 1)
        {
            let causes = explanation.traced.get(revision).causes.iter();
            let around = causes.filter(|it| it.span().contains(key.origin.span));
            let name = around
                .min_by_key(|it| it.span().end - it.span().start)
                .map(|it| it.name.clone());
            let name = name.or(explanation.places.first().map(|it| it.name.clone()));
            if let Some(place) =
                self.edited_place(revision, name.unwrap_or("for_each".into()), key.origin.span)
            {
                explanation.places = vec![place];
            }
        }
        explanation
    }

    fn of_repetition(&self, parts: &[AddressPart]) -> Explanation {
        let located = self.frames.map(|frames| locate(frames, parts));
        let is_in_both = located.before.is_some() && located.after.is_some();
        let trace = |revision: Revision| {
            let frames = self.frames.get(revision);
            let mut traced = Traced::default();
            let Some(Located { instance, item, .. }) = located.get(revision) else {
                return traced;
            };
            let repetition = frames.repetition_of(instance, *item).filter(|_| is_in_both);
            for expr in repetition.iter().flat_map(|it| &it.exprs) {
                self.trace(revision, expr, &expr.demand, &mut traced);
            }
            traced.expressions.push(frames.outline(instance, *item).1);
            traced
        };
        let traced = Revisions {
            before: trace(Revision::Before),
            after: trace(Revision::After),
        };
        let name = parts.last().map_or("", |part| part.name.as_str());
        let mut places = self.edited_places(&traced, &plain!("{name}"));
        if places.is_empty() && !is_in_both {
            places.extend(self.changed_source(parts));
        }
        Explanation {
            places,
            traced: Rc::new(traced),
        }
    }

    /// A block that is in only one revision, though its file was not edited, came or went with its module's `source`.
    fn changed_source(&self, parts: &[AddressPart]) -> Option<EditedPlace> {
        (1..parts.len()).rev().find_map(|length| {
            let Located { instance, item, .. } = locate(self.frames.after, &parts[..length])?;
            let header = self.frames.after.outline(instance, item).1;
            let file = self.file(Revision::After, header)?;
            let line = file.first_line_of(header);
            let below = line..=line + 3;
            let line = self
                .edited
                .of(Revision::After, &file)?
                .first_within(Revision::After, &below)?;
            self.place(
                Revision::After,
                plain!("{}", parts[length - 1].name),
                header,
                Some(line),
            )
        })
    }

    fn trace(
        &self,
        revision: Revision,
        expr: &BlockExpr<'a>,
        demand: &Demand,
        traced: &mut Traced,
    ) {
        let trace =
            self.tracers
                .get(revision)
                .borrow_mut()
                .trace(expr.start, demand, &Trail::START);
        traced.expressions.push(expr.span);
        traced
            .expressions
            .extend(trace.visits.iter().map(|it| it.term.expr.span));
        traced.causes.extend(trace.causes);
    }

    fn edited_places(&self, traced: &Revisions<Traced>, code_name: &Message) -> Vec<EditedPlace> {
        const BOTH: [Revision; 2] = [Revision::After, Revision::Before];
        let changed = Revisions {
            before: traced.changed_causes(Revision::Before),
            after: traced.changed_causes(Revision::After),
        };
        let edited = |revision, causes: &mut dyn Iterator<Item = &Cause>| -> Vec<EditedPlace> {
            let places = causes.filter_map(|it| {
                Some((
                    it.span(),
                    self.edited_place(revision, it.name.clone(), it.span())?,
                ))
            });
            innermost(places.take(MAX_CANDIDATES).collect())
        };
        let changed_inputs = BOTH
            .into_iter()
            .map(|it| edited(it, &mut changed.get(it).iter().copied()));
        let any_inputs = BOTH.into_iter().map(|revision| {
            let causes = traced.get(revision).causes.iter();
            edited(
                revision,
                &mut causes.filter(|it| it.kind != CauseKind::Absent && !it.kind.is_opaque()),
            )
        });
        let code = BOTH.into_iter().map(|revision| {
            let mut spans = traced.get(revision).expressions.clone();
            spans.sort_by_key(|span| span.end - span.start);
            Vec::from_iter(
                spans
                    .into_iter()
                    .find_map(|span| self.edited_place(revision, code_name.clone(), span)),
            )
        });
        // After an element is removed from a list, `var.names[2]` has another value on a line that was not edited.
        let shifted = changed.after.iter().map(|cause| {
            let file = self.file(Revision::After, cause.span());
            let line = file.and_then(|it| {
                self.edited
                    .of(Revision::After, &it)?
                    .last_above(it.first_line_of(cause.span()))
            });
            Vec::from_iter(line.and_then(|line| {
                self.place(
                    Revision::After,
                    cause.name.clone(),
                    cause.span(),
                    Some(line),
                )
            }))
        });
        let mut attempts = changed_inputs.chain(any_inputs).chain(code).chain(shifted);
        let mut places = attempts
            .find(|places| !places.is_empty())
            .unwrap_or_default();
        places.dedup_by_key(|place| place.span);
        places
    }

    fn file(&self, revision: Revision, span: Span) -> Option<Arc<File>> {
        self.frames
            .get(revision)
            .evaluation
            .setup
            .sources
            .file(span)
    }

    /// `None` unless some line of the span was edited.
    pub fn edited_place(
        &self,
        revision: Revision,
        name: Message,
        span: Span,
    ) -> Option<EditedPlace> {
        let file = self.file(revision, span)?;
        let lines = lines_of(&file, span);
        let line = self
            .edited
            .of(revision, &file)?
            .first_within(revision, &lines)?;
        let is_exact = revision == Revision::After && lines.start() == lines.end();
        self.place(revision, name, span, Some(line).filter(|_| !is_exact))
    }

    /// The span itself, or else that line of the same file as it is now.
    fn place(
        &self,
        named_in: Revision,
        name: Message,
        span: Span,
        line: Option<usize>,
    ) -> Option<EditedPlace> {
        let own = self.file(named_in, span)?;
        let current = match named_in {
            Revision::After => Some(own.clone()),
            Revision::Before => {
                let files = || {
                    self.frames
                        .after
                        .evaluation
                        .setup
                        .sources
                        .files()
                        .into_iter()
                };
                let by_name = || files().map(|file| (file.name.clone(), file)).collect();
                self.current_files
                    .get_or_init(by_name)
                    .get(&own.name)
                    .cloned()
            }
        };
        let (file, span) = match current.zip(line) {
            Some((file, line)) => {
                let bytes = file.line(line.min(file.line_count()));
                let indent = bytes.len() - file.bytes[bytes.clone()].trim_ascii_start().len();
                let span = file.span(bytes.start + indent..bytes.end);
                (file, span)
            }
            None => (own, span),
        };
        Some(EditedPlace {
            name,
            named_in,
            file,
            span,
        })
    }
}

/// `keys(var.envs)` makes the whole map a cause. Beside `var.envs.prod.size`, that only points at some other edit in it.
fn innermost(causes: Vec<(Span, EditedPlace)>) -> Vec<EditedPlace> {
    let spans: Vec<Span> = causes.iter().map(|(span, _)| *span).collect();
    let holds_another = |outer: Span| {
        spans
            .iter()
            .any(|&inner| inner != outer && outer.contains(inner))
    };
    let kept = causes.into_iter().filter(|(span, _)| !holds_another(*span));
    kept.map(|(_, place)| place).take(MAX_CAUSES).collect()
}

/// Where a value and its parts were written.
fn add_origins(value: &Value, spans: &mut Vec<Span>) {
    const MAX_SPANS: usize = 2000;
    spans.push(value.origin.span);
    for child in value.children() {
        if spans.len() < MAX_SPANS {
            add_origins(child, spans);
        }
    }
}

/// What to ask of an expression for a difference at a path. `None` if it has no part in that.
fn demand_for(expr: &BlockExpr<'_>, path: &[PathStep]) -> Option<Demand> {
    let is_on_the_way = expr
        .path
        .iter()
        .zip(path)
        .all(|(a, b)| key_of(a) == key_of(b));
    match expr.kind {
        _ if !is_on_the_way => None,
        BlockExprKind::Value => Some(Demand::whole_at(
            path.get(expr.path.len()..).unwrap_or_default(),
        )),
        BlockExprKind::Repetition => Some(Demand::SHAPE),
        BlockExprKind::Condition | BlockExprKind::Deferred => None,
    }
}
