//! Traces the expressions of a question, and orders the causes so that the most likely place to edit comes first.
//!
//! A cloud's error names a whole resource. The candidates are then the inputs of all its arguments, of its
//! `provider` block, and of the resources that it refers to. Those that the message mentions come first.

use super::engine_output::EngineError;
use super::mentions::{Mentions, Score, WEAK};
use super::{Question, Why};
use crate::analysis::trace::{
    BlockExpr, BlockExprKind, BlockInstance, Cause, CauseKind, Demand, Influence, Start, Trace,
    Tracer, Trail, Visit, descend, is_literal, key_of,
};
use crate::base::source::Span;
use crate::lang::diagnostic::{Label, Message, plain, quote, say};
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{Origin, PathStep, Value, print};
use crate::plan::config::Item;
use crate::plan::instances::changes;
use std::cmp::Reverse;

/// No more parts of one value are traced on their own because an error mentions them.
const MAX_MENTIONED_PARTS: usize = 20;
/// No more of the resources that a block refers to are looked at.
const MAX_RELATED_BLOCKS: usize = 20;

/// An answer before its secrets are hidden.
#[derive(Default)]
pub struct Draft {
    pub address: Message,
    pub remark: Option<&'static str>,
    /// Empty unless one known value is asked about.
    pub value: Message,
    pub span: Span,
    /// The most likely place to edit comes first.
    pub candidates: Vec<Candidate>,
    /// The value is made from text that must stay hidden, though it has no mark.
    pub has_secret: bool,
    pub is_cut_short: bool,
}

pub struct Candidate {
    pub cause: Cause,
    /// The argument that it ends up in, if the question is about several.
    pub argument: Option<Label>,
    score: Score,
    /// Where the error quotes the argument's value.
    position: usize,
    /// The argument belongs to the provider, or to a resource that this one refers to.
    is_related: bool,
}

impl Candidate {
    pub fn is_mentioned(&self) -> bool {
        self.score >= WEAK
    }
}

/// One expression to trace, and what its causes have in common.
struct Search<'s, 'a> {
    block: &'s BlockInstance<'a>,
    expr: &'s BlockExpr<'a>,
    mentions: Option<&'s Mentions>,
    is_only_argument: bool,
    is_related: bool,
}

impl<'a> Why<'a> {
    pub(super) fn draft(
        &self,
        tracer: &mut Tracer<'_, 'a>,
        question: &Question<'a>,
        error: Option<&EngineError>,
    ) -> Draft {
        let block = &question.block;
        let exprs = relevant_exprs(block);
        let is_only_argument =
            question.remark.is_none() && exprs.windows(2).all(|pair| pair[0].path == pair[1].path);
        let mut draft = Draft {
            address: block.address.clone(),
            remark: question.remark,
            span: block.header,
            ..Draft::default()
        };
        if let Some(expr) = exprs.last().filter(|_| is_only_argument) {
            self.describe(block, expr, exprs.len() == 1 && !expr.is_part, &mut draft);
        }
        let mentions = error.map(|error| self.mentions(error, block));
        for expr in exprs {
            let search = Search {
                block,
                expr,
                mentions: mentions.as_ref(),
                is_only_argument,
                is_related: false,
            };
            self.add_candidates(tracer, &search, &mut draft);
        }
        if let Some(error) = error.filter(|error| error.address.is_some()) {
            self.add_related(tracer, block, error, &mut draft);
        }
        draft.candidates.sort_by_key(|it| {
            let Cause {
                kind, value, trail, ..
            } = &it.cause;
            let rank = error.map(|_| value.origin.rank);
            let first = (Reverse(it.score), it.is_related, it.position);
            (
                first,
                *kind == CauseKind::Absent,
                trail.influence,
                Reverse(rank),
            )
        });
        draft
    }

    /// Makes the answer about one argument and, if `is_whole`, about its value.
    fn describe(
        &self,
        block: &BlockInstance<'a>,
        expr: &BlockExpr<'a>,
        is_whole: bool,
        draft: &mut Draft,
    ) {
        draft.span = expr.span;
        draft.address = address_of(block, expr);
        if !is_whole {
            return;
        }
        let (value, path) = (self.frames.value_at(expr.start), &expr.demand.path);
        let (part, taken) = descend(&value, path);
        draft.address = say!("{}{}", &draft.address, quote::steps(&value, None, path));
        if taken == path.len() && part.is_wholly_known() && expr.kind != BlockExprKind::Repetition {
            draft.value = quote::about(&part, print::brief(&part), "");
        }
    }

    fn mentions(&self, error: &EngineError, block: &BlockInstance<'a>) -> Mentions {
        let Item::Resource(id) = block.item else {
            return Mentions::of(error, "");
        };
        let module = self.frames.evaluation.module(block.instance);
        let mut mentions = Mentions::of(error, &module.resources[id].type_name);
        for expr in &block.exprs {
            if mentions.is_own_name(&expr.path) {
                mentions.add_own_name(&self.frames.value_at(expr.start));
            }
        }
        mentions
    }

    /// Adds the inputs of the block's provider, and of the resources whose attributes its arguments read.
    fn add_related(
        &self,
        tracer: &mut Tracer<'_, 'a>,
        block: &BlockInstance<'a>,
        error: &EngineError,
        draft: &mut Draft,
    ) {
        let mut referred = Vec::new();
        for candidate in &draft.candidates {
            if let CauseKind::Attribute(Some(resource)) = candidate.cause.kind
                && !referred.contains(&resource)
                && referred.len() < MAX_RELATED_BLOCKS
            {
                referred.push(resource);
            }
        }
        let instances = &self.frames.evaluation.instances;
        let referred = referred.into_iter().map(|(instance, id, position)| {
            self.frames
                .block_instance(&instances[instance], Item::Resource(id), position)
        });
        for related in self.frames.provider_of(block).into_iter().chain(referred) {
            let mentions = self.mentions(error, &related);
            for expr in relevant_exprs(&related) {
                let search = Search {
                    block: &related,
                    expr,
                    mentions: Some(&mentions),
                    is_only_argument: false,
                    is_related: true,
                };
                self.add_candidates(tracer, &search, draft);
            }
        }
    }

    /// Traces an expression, and before that each part of its value that the error mentions.
    fn add_candidates(
        &self,
        tracer: &mut Tracer<'_, 'a>,
        search: &Search<'_, 'a>,
        draft: &mut Draft,
    ) {
        let Search { expr, mentions, .. } = *search;
        let named = match mentions {
            Some(mentions) if !search.is_only_argument => mentions.path(&expr.path),
            _ => 0,
        };
        let (value, _) = descend(&self.frames.value_at(expr.start), &expr.demand.path);
        let parts = mentions.map(|mentions| mentioned_parts(&value, mentions));
        for (path, part, score) in parts.unwrap_or_default() {
            let demand = Demand::whole_at(&path).under(&expr.demand.path);
            self.add_causes(tracer, search, (&demand, &part), named + score, draft);
        }
        self.add_causes(tracer, search, (&expr.demand, &value), named, draft);
    }

    /// `named` is the score of the names that lead to the part.
    fn add_causes(
        &self,
        tracer: &mut Tracer<'_, 'a>,
        search: &Search<'_, 'a>,
        (demand, part): (&Demand, &Value),
        named: Score,
        draft: &mut Draft,
    ) {
        let Search { expr, mentions, .. } = *search;
        let quoted = mentions.map_or(0, |mentions| mentions.value(part));
        let trail = self.start_trail(search, demand);
        tracer.follows_count =
            matches!(expr.start, Start::Term(term) if self.frames.try_value(term).is_none());
        let mut trace = tracer.trace(expr.start, demand, &trail.skipping_literals());
        // What is written in the argument itself is a cause only if there is no other.
        if trace.causes.is_empty() && (search.is_only_argument || named + quoted >= WEAK) {
            trace = tracer.trace(expr.start, demand, &trail);
        }
        draft.is_cut_short |= trace.is_cut_short;
        draft.has_secret |= trail.is_secret || self.has_secret(&trace);

        let mut add = |cause: Cause, own: Score| {
            if search.is_related && cause.kind.is_opaque() {
                return;
            }
            let quoted = if cause.trail.influence == Influence::Value {
                quoted
            } else {
                0
            };
            // If the error quotes both the part and one of its causes, that cause leads.
            let both = Score::from(quoted >= WEAK && own >= WEAK && !cause.trail.is_direct);
            draft.candidates.push(Candidate {
                argument: argument_label(search),
                score: (named + quoted.max(own) + both)
                    .saturating_sub(Score::from(search.is_related)),
                position: mentions.map_or(0, |it| it.position(part).min(it.position(&cause.value))),
                is_related: search.is_related,
                cause,
            });
        };
        for (own, cause) in mentions
            .iter()
            .flat_map(|it| self.finer_causes(search, &trace, it))
        {
            add(cause, own);
        }
        for cause in trace.causes {
            let own = mentions.map_or(0, |mentions| mentions.value(&cause.value));
            add(cause, own);
        }
    }

    /// Places that an error mentions, and that the trace gives only as part of something larger, with their scores.
    fn finer_causes(
        &self,
        search: &Search<'_, 'a>,
        trace: &Trace<'a>,
        mentions: &Mentions,
    ) -> Vec<(Score, Cause)> {
        // The element that a secret picks would give the secret away.
        let selects_secretly = |cause: &Cause| {
            cause.trail.influence != Influence::Value
                && (cause.value.has_secret() || self.secrets.touch(cause.span()))
        };
        if trace.causes.iter().any(selects_secretly) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for cause in &trace.causes {
            found.extend(self.mentioned_inside(cause, mentions));
        }
        let visits = trace
            .visits
            .iter()
            .filter(|_| search.expr.kind == BlockExprKind::Value);
        for cause in visits.filter_map(|visit| self.operand_as_cause(search, visit)) {
            found.extend(self.mentioned_inside(&cause, mentions));
            found
                .extend(Some((mentions.value(&cause.value), cause)).filter(|(own, _)| *own > WEAK));
        }
        found
    }

    fn start_trail(&self, search: &Search<'_, 'a>, demand: &Demand) -> Trail {
        let Search { block, expr, .. } = *search;
        // A local or a variable has no argument, and goes by its own name.
        let address = self.secrets.text(&block.address);
        let has_secret_name =
            expr.path.is_empty() && address.rsplit('.').next().is_some_and(is_secret_name);
        let trail = Trail::START
            .under_name(expr.name())
            .secret_if(has_secret_name);
        trail.named(
            address_of(block, expr),
            self.frames.value_at(expr.start),
            &demand.path,
        )
    }

    fn has_secret(&self, trace: &Trace<'_>) -> bool {
        let causes = trace.causes.iter().map(|it| (it.span(), &it.trail));
        let literals = trace.visits.iter().filter(|it| is_literal(it.term.expr));
        let mut parts = causes.chain(literals.map(|it| (it.term.expr.span, &it.trail)));
        parts.any(|(span, trail)| {
            trail.influence == Influence::Value && (trail.is_secret || self.secrets.touch(span))
        })
    }

    /// A literal that goes into a computed value, such as the object in `jsonencode({...})`. The tracer does not
    /// count it as a cause, but an error may quote it.
    fn operand_as_cause(&self, search: &Search<'_, 'a>, visit: &Visit<'a>) -> Option<Cause> {
        let Visit { term, trail, .. } = visit;
        if trail.influence != Influence::Value || trail.is_direct || !is_literal(term.expr) {
            return None;
        }
        let holder = trail.route().find_map(|hop| self.name_of(hop));
        Some(Cause {
            name: say!(
                "a literal in {}",
                holder.unwrap_or_else(|| address_of(search.block, search.expr))
            ),
            kind: CauseKind::Written,
            value: self.frames.value(*term),
            trail: trail.clone(),
        })
    }

    /// The elements of a written collection, or the word in a text of several lines, that the error mentions.
    fn mentioned_inside(&self, cause: &Cause, mentions: &Mentions) -> Vec<(Score, Cause)> {
        if !matches!(cause.kind, CauseKind::Written | CauseKind::Default) {
            return Vec::new();
        }
        let part_of = |steps: &[PathStep], value: Value| Cause {
            name: say!("{}{}", &cause.name, quote::steps(&cause.value, None, steps)),
            kind: cause.kind,
            value,
            trail: steps.iter().fold(cause.trail.clone(), |trail, step| {
                trail.under_name(&key_of(step))
            }),
        };
        if cause.value.is_collection() {
            let parts = mentioned_parts(&cause.value, mentions).into_iter();
            let scored = parts
                .map(|(path, part, named)| (named + mentions.value(&part), part_of(&path, part)));
            return scored.collect();
        }
        let text = self.frames.evaluation.setup.sources.text(cause.span());
        let may_look =
            text.contains('\n') && !cause.trail.is_secret && !self.secrets.touch(cause.span());
        let word = may_look.then(|| mentions.quoted_word(&text)).flatten();
        let as_cause = |word: std::ops::Range<usize>| {
            let origin = Origin::new(cause.span().part(word.clone()), cause.value.origin.rank);
            let value = Value::string(&text[word]).at(origin);
            (mentions.value(&value), part_of(&[], value))
        };
        word.map(as_cause).into_iter().collect()
    }
}

/// Of a whole block, the arguments that go to the provider. Conditions and `for_each` would only add noise.
fn relevant_exprs<'s, 'a>(block: &'s BlockInstance<'a>) -> Vec<&'s BlockExpr<'a>> {
    let exprs = || block.exprs.iter();
    let mut kinds = [BlockExprKind::Value, BlockExprKind::Deferred].into_iter();
    let best = kinds.find(|kind| exprs().any(|expr| expr.kind == *kind));
    exprs()
        .filter(|expr| best.is_none_or(|best| expr.kind == best))
        .collect()
}

fn address_of(block: &BlockInstance<'_>, expr: &BlockExpr<'_>) -> Message {
    say!("{}{}", &block.address, plain!("{}", expr.path_text()))
}

fn argument_label(search: &Search<'_, '_>) -> Option<Label> {
    let name = match search.is_related {
        true => address_of(search.block, search.expr),
        false => plain!("{}", search.expr.path_text().trim_start_matches('.')),
    };
    (!search.is_only_argument).then(|| Label::new(search.expr.span, say!("sets `{}`", name)))
}

/// The leaves of a collection that the error quotes or whose key it names, each with the score of that key.
fn mentioned_parts(value: &Value, mentions: &Mentions) -> Vec<(Vec<PathStep>, Value, Score)> {
    let mut found = Vec::new();
    for (position, child) in value.children().enumerate() {
        let step = changes::step(value, None, position);
        let child = child.clone().marked(value.mark);
        let named = mentions.name(&key_of(&step));
        if !child.is_collection() && named.max(mentions.value(&child)) > WEAK {
            found.push((vec![step], child, named));
        } else {
            let inner = mentioned_parts(&child, mentions).into_iter();
            found.extend(
                inner.map(|(path, part, named)| ([vec![step.clone()], path].concat(), part, named)),
            );
        }
        if found.len() >= MAX_MENTIONED_PARTS {
            break;
        }
    }
    found
}
