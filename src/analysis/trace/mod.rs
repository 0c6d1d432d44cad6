//! The tracer: follows a value backwards to the inputs that decide it.
//!
//! ```hcl
//! # terraform.tfvars
//! big   = true
//! sizes = { large = 64, small = 8 }
//!
//! # main.tf
//! locals { size = var.big ? var.sizes.large : var.sizes.small }
//! resource "disk" "d" { gigabytes = local.size * 2 }
//! ```
//!
//! A trace of `gigabytes` gives two causes: `var.sizes["large"]` as a value and `var.big` as a condition, each with
//! its route through `local.size`. It does not give `var.sizes["small"]`, because that arm was not taken.
//!
//! The tracer runs after evaluation and changes nothing. Each step asks a smaller expression for one part of its
//! value (a [`Demand`]). Where an opaque or secret value hides which part matters, it asks for more, so a trace may
//! list too many causes but never too few.
//!
//! | To | Use |
//! | --- | --- |
//! | Evaluate any subexpression again, in any instance | [`Frames`] |
//! | List a block's instances and their expressions | [`Frames::block_instances`] |
//! | Find the causes of an expression | [`Tracer::trace`] |
//! | Find the expressions that an input reaches | [`uses_of`] |

mod blocks;
mod calls;
mod demand;
mod expressions;
mod frames;
mod iterations;
mod loops;
mod moves;
mod references;
mod subexpressions;
#[cfg(test)]
mod tests;
mod trail;
mod uses;
mod variables;

pub use blocks::{BlockExpr, BlockExprKind, BlockInstance};
pub use demand::{Demand, Extent, descend, index_of, is_set, key_of, step_at, step_for};
pub use expressions::is_literal;
pub use frames::{FrameId, Frames, Start, Term, memoized};
pub use trail::{Cause, CauseKind, Hop, HopKind, Influence, Trail};
pub use uses::{Input, uses_of};

use crate::analysis::redact::Secrets;
use crate::base::source::{Limit, Span};
use crate::lang::diagnostic::Message;
use crate::lang::value::{Origin, Rank, Value};
use foldhash::{HashMap, HashSet};
use frames::TermKey;
use moves::Moves;
use std::rc::Rc;

/// What tracing one expression takes from the budget of evaluation steps.
const STEP_COST: usize = 10;

#[derive(Default)]
pub struct Trace<'a> {
    /// Where the trace ended, in the order in which the expressions are written.
    pub causes: Vec<Cause>,
    /// Every expression that the trace went through, literals included.
    pub visits: Vec<Visit<'a>>,
    /// A limit was reached, so there may be more causes.
    pub is_cut_short: bool,
}

pub struct Visit<'a> {
    pub term: Term<'a>,
    /// The expression makes a new value of a fixed kind, as `[...]`, `for` and `upper()` do. A reference, a
    /// conditional or `lookup()` only passes a value on.
    pub builds_value: bool,
    pub trail: Trail,
}

/// Everything that the result of tracing one expression depends on, so that no work is done twice.
#[derive(PartialEq, Eq, Hash)]
struct VisitKey {
    term: TermKey,
    path: Vec<String>,
    extent: Extent,
    influence: Influence,
    is_secret: bool,
}

pub struct Tracer<'t, 'a> {
    frames: &'t Frames<'a>,
    /// Without them, only a mark or its look makes a key secret.
    secrets: Option<&'t Secrets<'a>>,
    /// Whether `count.index` leads to the `count`. That does not decide the index of any one instance, but it
    /// explains why there is an instance for which an expression fails.
    pub follows_count: bool,
    /// A trace is cut short after this many expressions.
    pub max_visits: usize,
    moves: HashMap<TermKey, Option<Rc<Moves>>>,
    trace: Trace<'a>,
    visited: HashSet<VisitKey>,
    depth: usize,
}

impl<'t, 'a> Tracer<'t, 'a> {
    /// Give the job's `secrets` if the causes will be printed, since a secret key would show in their names.
    pub fn new(frames: &'t Frames<'a>, secrets: Option<&'t Secrets<'a>>) -> Self {
        Tracer {
            frames,
            secrets,
            follows_count: false,
            max_visits: usize::MAX,
            moves: HashMap::default(),
            trace: Trace::default(),
            visited: HashSet::default(),
            depth: 0,
        }
    }

    /// Finds the causes of one part of a value. Most callers pass [`Trail::START`].
    pub fn trace(&mut self, start: Start<'a>, demand: &Demand, trail: &Trail) -> Trace<'a> {
        match start {
            Start::Term(term) => self.follow(term, demand, trail),
            Start::Prefix(term, steps) => self.prefix(term, steps, demand, trail),
            Start::Variable(instance, id) => self.variable(instance, id, demand, trail),
        }
        self.visited = HashSet::default();
        std::mem::take(&mut self.trace)
    }

    fn follow_whole(&mut self, term: Term<'a>, trail: &Trail) {
        self.follow(term, &Demand::WHOLE, trail);
    }

    fn follow(&mut self, term: Term<'a>, demand: &Demand, trail: &Trail) {
        self.trace.is_cut_short |=
            self.depth >= Limit::Depth.max() || self.trace.visits.len() >= self.max_visits;
        if !self.spend(STEP_COST + demand.path.len(), term.expr.span) {
            return;
        }
        if is_literal(term.expr) {
            self.add_visit(term, false, trail);
            if let Some(named) = trail.name_for_literals() {
                self.add_written(named.full_name(), &self.frames.value(term), demand, trail);
            }
            return;
        }
        let key = VisitKey {
            term: term.key(),
            path: demand.path.iter().map(key_of).collect(),
            extent: demand.extent,
            influence: trail.influence,
            is_secret: trail.is_secret,
        };
        if !self.visited.insert(key) {
            return;
        }
        let builds_value = expressions::builds_value(term, demand);
        self.add_visit(term, builds_value, trail);
        self.depth += 1;
        if builds_value {
            self.compound(term, demand, &trail.indirect());
        } else {
            self.compound(term, demand, trail);
        }
        self.depth -= 1;
    }

    /// Takes steps from the budget. `false` if the trace must stop.
    fn spend(&mut self, steps: usize, at: Span) -> bool {
        self.trace.is_cut_short = self.trace.is_cut_short || !self.frames.context.spend(steps, at);
        !self.trace.is_cut_short
    }

    fn add_visit(&mut self, term: Term<'a>, builds_value: bool, trail: &Trail) {
        self.trace.visits.push(Visit {
            term,
            builds_value,
            trail: trail.clone(),
        });
    }

    fn add_cause(&mut self, name: Message, kind: CauseKind, value: Value, trail: &Trail) {
        self.trace.causes.push(Cause {
            name,
            kind,
            value,
            trail: trail.clone(),
        });
    }

    /// Adds a cause that has a place but no value.
    fn add_unknown(&mut self, name: Message, kind: CauseKind, span: Span, trail: &Trail) {
        let place = Value::OPAQUE.at(Origin::new(span, Rank::Configuration));
        self.add_cause(name, kind, place, trail);
    }

    /// Adds the demanded part of a value that is written out in some file.
    fn add_written(&mut self, name: Message, whole: &Value, demand: &Demand, trail: &Trail) {
        let (part, taken) = descend(whole, &demand.path);
        if taken < demand.path.len() && (part.is_collection() || part.is_null()) {
            return self.add_cause(name, CauseKind::Absent, part, trail);
        }
        if let (Extent::Key, Some((last, above))) = (demand.extent, demand.path.split_last())
            && let (parent, _) = descend(whole, above)
            && let Some(entry) = parent.as_mapping().and_then(|it| it.entry(&key_of(last)))
        {
            return self.add_cause(name, CauseKind::Key, parent.key_of(entry), trail);
        }
        self.add_cause(name, CauseKind::Written, part, trail);
    }
}
