//! Collects failures. A value that breaks several operations is one mistake, and of the many values that may fail at one
//! operation, only the first few are kept.

use super::{Block, Site};
use crate::base::ids::Id;
use crate::base::source::{Span, Text};
use crate::lang::expr::Failure;
use crate::lang::functions::Fault;
use crate::lang::value::{Origin, Rank, Role, Value};
use crate::plan::config::{Node, Variable};
use foldhash::{HashMap, HashSet};
use std::hash::{Hash, Hasher};

/// How many mistakes at one operation are kept. The rest are counted.
const MAX_AT_ONE_PLACE: usize = 10;
const MAX_IN_ALL: usize = 500;

/// A condition that is false.
pub struct BrokenRule {
    pub message: Value,
    /// For a validation, its variable.
    pub variable: Option<Id<Variable>>,
}

/// One thing to edit, however many operations it breaks.
pub struct Mistake<'a> {
    pub failure: Failure,
    pub site: Site<'a>,
    pub rule: Option<BrokenRule>,
    /// Other operations that it breaks.
    pub also_at: Vec<Span>,
    /// How many later mistakes like it were only counted.
    pub more_alike: usize,
}

/// What makes two failures one mistake.
#[derive(PartialEq, Eq)]
struct Identity {
    culprit: Origin,
    /// The operation, where one value can break several in ways that each deserve a message.
    operation: Span,
    missing_key: Option<Text>,
    /// Each call that leaves a default in force has made a mistake of its own.
    caller: Option<Id<Node>>,
}

/// Of only the fields that tell most mistakes apart, since a wrong file can hold thousands.
impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.culprit.span, &self.missing_key, self.caller).hash(state);
    }
}

impl Identity {
    fn of(failure: &Failure, site: &Site<'_>, is_rule: bool) -> Identity {
        let mut culprit = failure.culprit.origin;
        if culprit.span == Span::NONE {
            culprit.span = failure.subject;
        }
        let stands_alone = is_rule
            || site.block == Block::Provider
            || failure.is_disputed
            || is_own_fault(failure);
        let missing_key = match &failure.fault {
            Fault::MissingKey { key, .. } if failure.culprit.is_collection() => {
                key.as_text().cloned()
            }
            _ => None,
        };
        Identity {
            culprit: if culprit.role == Role::Absent {
                culprit
            } else {
                culprit.derived()
            },
            operation: if stands_alone { failure.at } else { Span::NONE },
            missing_key,
            caller: (culprit.rank == Rank::Default).then_some(site.node),
        }
    }
}

/// Whether the operation is wrong whatever it is given.
fn is_own_fault(failure: &Failure) -> bool {
    matches!(failure.fault, Fault::Arity { .. })
}

#[derive(Default)]
pub struct Failures<'a> {
    pub mistakes: Vec<Mistake<'a>>,
    /// Every mistake, with its position in `mistakes` if it was kept.
    known: HashMap<Identity, Option<usize>>,
    /// For each operation, the positions of the mistakes that were kept.
    kept_at: HashMap<Span, Vec<usize>>,
}

impl<'a> Failures<'a> {
    pub fn add(&mut self, site: &Site<'a>, failure: Failure, rule: Option<BrokenRule>) {
        let identity = Identity::of(&failure, site, rule.is_some());
        if let Some(known) = self.known.get(&identity) {
            if let Some(position) = *known {
                self.mistakes[position].also_breaks(failure.at);
            }
            return;
        }
        let kept_here = self.kept_at.entry(failure.at).or_default();
        let counted_with = if self.mistakes.len() >= MAX_IN_ALL {
            Some(self.mistakes.len() - 1)
        } else {
            kept_here.get(MAX_AT_ONE_PLACE - 1).copied()
        };
        if let Some(last) = counted_with {
            self.mistakes[last].more_alike += 1;
            self.known.insert(identity, None);
            return;
        }
        kept_here.push(self.mistakes.len());
        self.known.insert(identity, Some(self.mistakes.len()));
        self.mistakes.push(Mistake {
            failure,
            site: site.clone(),
            rule,
            also_at: Vec::new(),
            more_alike: 0,
        });
    }

    /// Where the culprit of each mistake was written, also of those that were only counted.
    pub fn culprits(&self) -> HashSet<Span> {
        self.known
            .keys()
            .map(|identity| identity.culprit.span)
            .collect()
    }
}

impl Mistake<'_> {
    fn also_breaks(&mut self, at: Span) {
        if self.failure.at != at
            && !self.also_at.contains(&at)
            && self.also_at.len() < MAX_AT_ONE_PLACE
        {
            self.also_at.push(at);
        }
    }

    /// Its entry in [`Failures::culprits`].
    pub fn culprit_span(&self) -> Span {
        Identity::of(&self.failure, &self.site, self.rule.is_some())
            .culprit
            .span
    }
}
