//! Turns a failure into a diagnostic: finds the place to edit, names the value at fault, and adds its route.
//!
//! ```hcl
//! module "net" {
//!   source = "./net"
//!   offset = 300  # the place to edit
//! }
//! # net/main.tf
//! variable "first" { default = 1 }
//! locals { range = cidrsubnet("10.0.0.0/16", 8, var.first + var.offset) }  # fails here
//! ```
//!
//! The trace of the refused argument has two causes, `first` and `offset`. The caller supplied `offset`, so that
//! outranks the module's default.
//!
//! | Step | Files |
//! | --- | --- |
//! | Find the instance in which it failed, and trace the value | `failure_trace` |
//! | Choose the place to edit | `place`, `shape`, `input_brackets`, `siblings`, `joined_key`, `marks`, `fixed_shapes`, `editability` |
//! | Name the value | `naming`, `input` |
//! | Add the route, the other causes and help | `labels`, `advice`, `choice`, `rules` |

mod advice;
mod choice;
mod editability;
mod failure_trace;
mod fixed_shapes;
mod input;
mod input_brackets;
mod joined_key;
mod labels;
mod marks;
mod naming;
mod place;
mod rules;
mod shape;
mod siblings;
#[cfg(test)]
mod tests;

pub use choice::with_nearest_choice;
pub use input::InputPart;

use crate::analysis::infer::Usage;
use crate::analysis::trace::Frames;
use crate::lang::diagnostic::{Diagnostic, Label, Message, plain};
use crate::lang::expr::{Actor, Failure, Parties};
use crate::lang::value::Value;
use crate::plan::instances::{Evaluation, Mistake, Site};
use editability::Depths;
use fixed_shapes::FixedShapes;
use place::Place;
use std::cell::OnceCell;

/// Blames the failures of one evaluation. Its tables are built when the first message needs them.
pub struct Blame<'e> {
    evaluation: &'e Evaluation<'e>,
    frames: OnceCell<Frames<'e>>,
    depths: Depths,
    usage: OnceCell<Usage>,
    shapes: OnceCell<FixedShapes<'e>>,
}

/// The value at fault, for whoever writes the headline.
pub struct Culprit<'c> {
    pub failure: &'c Failure,
    /// The subject of a sentence, such as "`var.pools["a"].size`".
    pub name: Message,
    /// The part of a variable or of a data file that is to be edited, if it is one.
    input: Option<&'c InputPart<'c>>,
    /// The value that is written at the place to edit, and its name.
    written: Option<(Message, Value)>,
}

impl<'e> Blame<'e> {
    pub fn new(evaluation: &'e Evaluation<'e>) -> Self {
        Blame {
            evaluation,
            frames: OnceCell::new(),
            depths: Depths::default(),
            usage: OnceCell::new(),
            shapes: OnceCell::new(),
        }
    }

    fn frames(&self) -> &Frames<'e> {
        self.frames.get_or_init(|| Frames::new(self.evaluation))
    }

    pub fn mistake(&self, mistake: &Mistake<'e>) -> Diagnostic {
        let Mistake { failure, site, .. } = mistake;
        let diagnostic = match &mistake.rule {
            Some(rule) => self.broken_rule(failure, site, rule),
            None => self.failure(failure, site),
        };
        let others = mistake
            .also_at
            .iter()
            .map(|at| Label::minor(*at, "fails here too"));
        diagnostic.with_labels(others).and_alike(mistake.more_alike)
    }

    /// The whole message for an operation that failed at a site.
    pub fn failure(&self, failure: &Failure, site: &Site<'e>) -> Diagnostic {
        self.refused_by(self.actor(failure, site), failure, site)
    }

    /// The same, where the caller has a better name for what refuses the value.
    pub fn refused_by(&self, actor: Message, failure: &Failure, site: &Site<'e>) -> Diagnostic {
        let diagnostic = self.explain(failure, site, |culprit| {
            let subject = culprit.name.clone();
            let parties = Parties { subject, actor };
            let diagnostic = culprit
                .failure
                .render(&parties, self.evaluation.setup.sources);
            match culprit.input {
                Some(input) => self.add_advice(diagnostic, culprit.failure, input),
                None => diagnostic,
            }
        });
        let diagnostic = failure.with_ending(diagnostic);
        self.blame_type_for_missing_attribute(&diagnostic, failure)
            .unwrap_or(diagnostic)
    }

    /// Traces a refused value, has `headline` describe it, and then sets the place to edit and adds the route.
    pub fn explain(
        &self,
        failure: &Failure,
        site: &Site<'e>,
        headline: impl FnOnce(&Culprit<'_>) -> Diagnostic,
    ) -> Diagnostic {
        self.explain_trace(&self.trace(failure, site), site, headline)
    }

    /// How readily the user would edit the place that a refused value is blamed on. The greatest is the best.
    pub fn editability_of(&self, failure: &Failure, site: &Site<'e>) -> impl Ord + use<> {
        let trace = self.trace(failure, site);
        let cause = self.choose_place(&trace).cause(&trace);
        cause.map_or(self.editability_at(failure.culprit.origin), |cause| {
            self.editability(cause)
        })
    }

    fn explain_trace(
        &self,
        trace: &failure_trace::FailureTrace<'e>,
        site: &Site<'e>,
        headline: impl FnOnce(&Culprit<'_>) -> Diagnostic,
    ) -> Diagnostic {
        let place = self.choose_place(trace);
        let cause = place.cause(trace);
        let origin = match place {
            Place::Origin | Place::OtherOperand(_) => Some(trace.failure.culprit.origin),
            _ => cause.map(|cause| cause.value.origin),
        };
        let input = origin.and_then(|origin| InputPart::at(self.evaluation, origin));
        let diagnostic = headline(&Culprit {
            failure: &trace.failure,
            name: self.culprit_name(trace, site, &place, input.as_ref()),
            input: input.as_ref(),
            written: cause.map(|cause| (self.cause_name(cause), cause.value.clone())),
        });
        let diagnostic = self.name_missing_output(diagnostic, trace);
        let diagnostic = advice::with_caution_about_respelling(diagnostic, &place, trace);
        let diagnostic = self.move_to(diagnostic, &place, trace);
        self.add_labels(diagnostic, &place, trace, site)
    }

    fn actor(&self, failure: &Failure, site: &Site<'_>) -> Message {
        let node = site
            .boundary
            .map(|(instance, _)| self.evaluation.instances[instance].node);
        match node.and_then(|node| self.evaluation.setup.tree.call_of(node)) {
            Some(call) if failure.actor == Actor::Type => plain!("`module.{}`", call.name),
            _ => plain!("{}", failure.actor),
        }
    }
}
