//! Collects what goes wrong: each mistake once, and of many alike only the first few.

use super::instance::Instance;
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::Failure;
use crate::functions::Fault;
use crate::source::{Span, Text};
use crate::syntax::Expr;
use crate::value::{Origin, Role, Value};
use foldhash::{HashMap, HashSet};

/// How many findings of one kind at one place get a message of their own.
const SHOWN: usize = 10;
/// How many failures in all get one.
const SHOWN_IN_ALL: usize = 500;

/// Where something was being evaluated, for rebuilding its route.
#[derive(Clone)]
pub struct Site<'a> {
    pub instance: usize,
    /// The innermost expression. Most sites have no other, so it is kept apart to save an allocation.
    expr: Option<&'a Expr>,
    /// Those that feed it through `each`, `count` or an iterator.
    outer: Vec<&'a Expr>,
    /// The instance and the position of the variable whose boundary this is.
    pub boundary: Option<(usize, usize)>,
    /// A provider block, which the engine evaluates only if something uses it.
    pub may_be_unused: bool,
}

impl<'a> Site<'a> {
    pub fn bare(instance: &Instance) -> Self {
        Site {
            instance: instance.id,
            expr: None,
            outer: Vec::new(),
            boundary: None,
            may_be_unused: false,
        }
    }

    pub fn new(instance: &Instance, expr: &'a Expr) -> Self {
        Site {
            expr: Some(expr),
            ..Site::bare(instance)
        }
    }

    pub fn under(mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        for expr in exprs {
            self.outer.extend(self.expr.replace(expr));
        }
        self
    }

    pub fn entering(self, instance: &Instance, variable: usize) -> Self {
        Site {
            boundary: Some((instance.id, variable)),
            ..self
        }
    }

    pub fn in_provider(self) -> Self {
        Site {
            may_be_unused: true,
            ..self
        }
    }

    pub fn expressions(&self) -> Vec<&'a Expr> {
        self.expr
            .into_iter()
            .chain(self.outer.iter().copied())
            .collect()
    }
}

/// A condition that is false.
pub struct Rule {
    pub message: Value,
    /// For a validation, its variable.
    pub variable: Option<usize>,
}

pub struct Finding<'a> {
    pub failure: Failure,
    pub site: Site<'a>,
    pub rule: Option<Rule>,
    /// Other operations that the same mistake breaks.
    pub also_at: Vec<Span>,
}

/// What makes two failures one mistake: the same value, and the same rule or missing key if there is one.
type Mistake = (Origin, Span, Option<Text>);

#[derive(Default)]
pub struct Findings<'a> {
    pub failures: Vec<Finding<'a>>,
    /// Each with the group that it is counted in.
    pub ready: Vec<(Diagnostic, (Span, Code))>,
    mistakes: HashMap<Mistake, Option<usize>>,
    placed: HashSet<(Code, Span)>,
    /// How many have a message, and how many have none.
    failures_at: HashMap<Span, (usize, usize)>,
    ready_in: HashMap<(Span, Code), usize>,
}

impl<'a> Findings<'a> {
    pub fn add(&mut self, site: &Site<'a>, failure: Failure, rule: Option<Rule>) {
        let mut origin = failure.culprit.origin;
        if origin.span == Span::NONE {
            origin.span = failure.subject;
        }
        let key = match &failure.fault {
            Fault::MissingKey { key, .. } if failure.culprit.is_collection() => {
                key.as_text().cloned()
            }
            _ => None,
        };
        let own_place = rule.is_some()
            || site.may_be_unused
            || failure.is_disputed
            || matches!(failure.fault, Fault::Arity { .. });
        let origin = if origin.role == Role::Absent {
            origin
        } else {
            origin.derived()
        };
        let mistake = (origin, if own_place { failure.at } else { Span::NONE }, key);
        if let Some(known) = self.mistakes.get(&mistake) {
            let known = known.map(|index| &mut self.failures[index]);
            if let Some(known) = known.filter(|known| {
                known.failure.at != failure.at && !known.also_at.contains(&failure.at)
            }) {
                known
                    .also_at
                    .extend((known.also_at.len() < SHOWN).then_some(failure.at));
            }
            return;
        }
        // Once the report is full, the rest are counted with its last message.
        let last = self
            .failures
            .last()
            .filter(|_| self.failures.len() >= SHOWN_IN_ALL)
            .map(|last| last.failure.at);
        let (shown, unshown) = self
            .failures_at
            .entry(last.unwrap_or(failure.at))
            .or_default();
        let is_shown = last.is_none() && *shown < SHOWN;
        *if is_shown { shown } else { unshown } += 1;
        self.mistakes
            .insert(mistake, is_shown.then_some(self.failures.len()));
        if is_shown {
            self.failures.push(Finding {
                failure,
                site: site.clone(),
                rule,
                also_at: Vec::new(),
            });
        }
    }

    /// Adds a diagnostic that needs no route. It is built only if it is new, and among the first of its group.
    pub fn add_ready(
        &mut self,
        group: Span,
        code: Code,
        place: Span,
        build: impl FnOnce() -> Diagnostic,
    ) {
        if self.placed.insert((code, place)) {
            let count = self.ready_in.entry((group, code)).or_default();
            *count += 1;
            if *count <= SHOWN {
                self.ready.push((build(), (group, code)));
            }
        }
    }

    /// How many failures at this place go without a message. It answers once, for the last one that has one.
    pub fn take_unshown_at(&mut self, at: Span) -> usize {
        self.failures_at
            .remove(&at)
            .map_or(0, |(_, unshown)| unshown)
    }

    pub fn take_unshown_in(&mut self, group: (Span, Code)) -> usize {
        self.ready_in
            .remove(&group)
            .unwrap_or(0)
            .saturating_sub(SHOWN)
    }

    /// Every place that a failure may be reported at.
    pub fn places(self) -> HashSet<Span> {
        let shown = self
            .failures
            .iter()
            .filter(|finding| finding.rule.is_none())
            .map(|finding| &finding.failure);
        let own = shown.filter(|failure| {
            matches!(
                failure.fault,
                Fault::Arity { .. } | Fault::Syntax(_) | Fault::AmbiguousKey
            )
        });
        let blamed = self.mistakes.keys().map(|(origin, ..)| origin.span);
        own.map(|failure| failure.at)
            .chain(blamed)
            .chain(self.placed.iter().map(|(_, place)| *place))
            .collect()
    }
}
