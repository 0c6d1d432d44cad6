//! Turns what failed into diagnostics: names the value at fault, finds the place to edit, and adds the route.

mod advice;
mod causes;
mod choice;
mod fixed_shapes;
mod marks;
mod place;
mod route;
mod rules;

pub use place::Place;
pub use route::route;

pub use choice::with_nearest_choice;

use crate::analysis::infer::Usage;
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::diagnostic::{Diagnostic, Label, Message, plain, quote, say};
use crate::lang::expr::{Actor, Failure, Parties};
use crate::lang::functions::Fault;
use crate::lang::value::Problem;
use crate::lang::value::{Role, Value};
use crate::plan::config::Output;
use crate::plan::instances::{Evaluation, Mistake, Site};
use fixed_shapes::FixedShapes;
use std::cell::OnceCell;

/// Blames the failures of one evaluation.
pub struct Blame<'e, 'a> {
    evaluation: &'e Evaluation<'a>,
    /// Worked out only if a message wants to offer a type.
    usage: OnceCell<Usage>,
    /// Worked out only if an attribute is missing.
    shapes: OnceCell<FixedShapes<'e>>,
}

impl<'e, 'a> Blame<'e, 'a> {
    pub fn new(evaluation: &'e Evaluation<'a>) -> Self {
        Blame {
            evaluation,
            usage: OnceCell::new(),
            shapes: OnceCell::new(),
        }
    }

    /// The message for a root output that would show something sensitive.
    pub fn exposure(&self, output: Id<Output>) -> Diagnostic {
        marks::exposed_output(self.evaluation, output)
    }

    pub fn mistake(&self, mistake: &Mistake<'_>) -> Diagnostic {
        let Mistake { failure, site, .. } = mistake;
        let told = match &mistake.rule {
            Some(rule) => rules::tell(self.evaluation, failure, site, rule),
            None => self.failure(failure, site),
        };

        let also = mistake
            .also_at
            .iter()
            .map(|at| Label::minor(*at, "fails here too"));
        told.with_labels(also).and_alike(mistake.more_alike)
    }

    /// The whole message for an operation that failed at a site.
    pub fn failure(&self, failure: &Failure, site: &Site<'_>) -> Diagnostic {
        self.refused_by(self.actor(failure, site), failure, site)
    }

    /// The same, where what refuses the value has a name that the failure does not know.
    pub fn refused_by(&self, actor: Message, failure: &Failure, site: &Site<'_>) -> Diagnostic {
        let place = Place::of(self.evaluation, failure.culprit.origin);
        let parties = Parties {
            subject: self.subject(failure, site, place.as_ref()),
            actor,
        };
        let near = failure.calls.last().copied().unwrap_or(failure.subject);
        let mut route = route::trace(self.evaluation, failure.culprit.origin, site, near);
        route
            .steps
            .retain(|step| step.span != failure.at || site.boundary.is_none());
        let mut told = failure.tell(&parties, self.evaluation.setup.sources);
        if let Some(place) = &place {
            told = advice::add(self, told, failure, place);
        }
        let told = failure.with_ending(causes::add(self.evaluation, told, failure, site, route));

        let lacks_attribute = match &failure.fault {
            Fault::Mismatch(mismatch) => matches!(mismatch.problem, Problem::Lacks(_)),
            fault => matches!(fault, Fault::MissingKey { .. }),
        };
        let shapes = || self.shapes.get_or_init(|| FixedShapes::of(self.evaluation));
        let moved =
            lacks_attribute.then(|| shapes().blame_the_code(self.evaluation, &told, failure));
        moved.flatten().unwrap_or(told)
    }

    /// The culprit of a failure, as the subject of a sentence.
    pub fn subject_of(&self, failure: &Failure, site: &Site<'_>) -> Message {
        let place = Place::of(self.evaluation, failure.culprit.origin);
        self.subject(failure, site, place.as_ref())
    }

    fn subject(&self, failure: &Failure, site: &Site<'_>, place: Option<&Place<'_>>) -> Message {
        let origin = failure.culprit.origin;
        let is_literal = failure.subject == origin.span && origin.role == Role::Written;
        let source = match failure.subject {
            Span::NONE => None,
            _ if is_literal => None,
            span if failure.is_part => Some(say!("a part of {}", Message::source(span))),
            span => Some(Message::source(span)),
        };
        let Some(place) = place else {
            return self
                .argument_name(failure, site)
                .or(source)
                .unwrap_or_else(|| "this value".into());
        };
        let is_own_name =
            !failure.is_part && place.is_spelt_at(failure.subject, self.evaluation.setup.sources);
        match source {
            Some(source) if origin.role == Role::Derived && !is_own_name => {
                say!("{}, which comes from {},", source, place.title())
            }
            _ if place.is_key => say!("the key of {}", place.title()),
            _ => place.title(),
        }
    }

    /// The name of a part of a module's argument that does not fit the variable.
    fn argument_name(&self, failure: &Failure, site: &Site<'_>) -> Option<Message> {
        let (instance, variable) = site.boundary?;
        let Fault::Mismatch(mismatch) = &failure.fault else {
            return None;
        };
        let instance = &self.evaluation.instances[instance];
        let variable = &self.evaluation.module(instance).variables[variable];
        let prefix = if instance.parent.is_some() {
            ""
        } else {
            "var."
        };
        // The value that the path starts in is gone, and the leaf is as secret as any key above it.
        let whole = failure.culprit.replaced(Value::OPAQUE);
        let steps = quote::steps(&whole, Some(&variable.constraint), &mismatch.path);
        Some(say!("`{}{}`", plain!("{prefix}{}", variable.name), steps))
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
