//! Attributes that a declared type rules out. No value can supply one, so the code is at fault.
//!
//! ```hcl
//! variable "app" { type = object({ cpu = number }) }
//! locals { size = var.app.cpus }  # the place to edit
//! ```

use super::Blame;
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Diagnostic, Fix, Label, Message, Safety, plain, quote, say};
use crate::lang::expr::Failure;
use crate::lang::functions::Fault;
use crate::lang::value::{Constraint, Kind, Problem, Rank, Shape, Value};
use crate::plan::config::Variable;
use crate::plan::instances::{Evaluation, VariableConversion};
use std::sync::Arc;

/// An object as a variable's type made it.
#[derive(Clone, Copy)]
struct Shaped<'e> {
    variable: &'e Variable,
    constraint: &'e Constraint,
    conversion: &'e VariableConversion,
}

/// Each such object, by its address.
pub struct FixedShapes<'e>(foldhash::HashMap<usize, Shaped<'e>>);

fn address(value: &Value) -> Option<usize> {
    if let Kind::Mapping(mapping) = &value.kind {
        Some(Arc::as_ptr(mapping).addr())
    } else {
        None
    }
}

impl Blame<'_> {
    /// Moves the blame for a missing attribute from the value to the code, if a type rules the attribute out.
    pub(super) fn blame_type_for_missing_attribute(
        &self,
        diagnostic: &Diagnostic,
        failure: &Failure,
    ) -> Option<Diagnostic> {
        let missing = missing_name(failure)?;
        let shapes = self.shapes.get_or_init(|| FixedShapes::of(self.evaluation));
        shapes.blame_the_code(self.evaluation, diagnostic, failure, missing)
    }
}

impl<'e> FixedShapes<'e> {
    fn of(evaluation: &'e Evaluation<'e>) -> Self {
        let mut shapes = FixedShapes(Default::default());
        for conversion in &evaluation.events.conversions {
            let variable = &evaluation
                .module(&evaluation.instances[conversion.instance])
                .variables[conversion.variable];
            shapes.add(
                &conversion.accepted,
                Shaped {
                    variable,
                    constraint: &variable.constraint,
                    conversion,
                },
            );
        }
        shapes
    }

    fn add(&mut self, value: &Value, shaped: Shaped<'e>) {
        match (&shaped.constraint.shape, address(value)) {
            (Shape::Leaf, _) => return,
            (Shape::Object(_), Some(address)) => drop(self.0.insert(address, shaped)),
            _ => {}
        }
        for (index, child) in value.children().enumerate() {
            let key = value.entries().get(index).map_or("", |entry| &entry.key);
            if let Some(constraint) = shaped.constraint.child(index, key) {
                self.add(
                    child,
                    Shaped {
                        constraint,
                        ..shaped
                    },
                );
            }
        }
    }

    fn blame_the_code(
        &self,
        evaluation: &Evaluation<'_>,
        diagnostic: &Diagnostic,
        failure: &Failure,
        (name, read_at): (Value, Option<Span>),
    ) -> Option<Diagnostic> {
        let Shaped {
            variable,
            constraint,
            conversion,
        } = *self.0.get(&address(&failure.culprit)?)?;
        let the_type = plain!("the type of `var.{}`", variable.name);
        let quoted = quote::key(&name, "the attribute");
        let name = name.as_str()?;
        let declared = constraint.fields().iter().map(|field| field.name.as_str());

        let mut moved = match (
            written_key(&conversion.written, failure.culprit.origin.span, name),
            read_at,
        ) {
            (Some(key), _) => Diagnostic::error(
                diagnostic.code,
                say!(
                    "{} is set, but {} discards it, and it is needed later",
                    &quoted,
                    the_type
                ),
            )
            .at(constraint.span, "this type does not declare it")
            .with(key, "set here")
            .help(say!("declare {} in this type", quoted)),
            (None, Some(read_at)) => Diagnostic::error(
                diagnostic.code,
                say!(
                    "the configuration reads {}, which {} does not have",
                    quoted,
                    the_type
                ),
            )
            .at(read_at, "")
            .with(constraint.span, "this type does not declare it")
            .help_if(words::choices(name, "attribute", declared.clone()).map(Message::plain))
            .fix_if(Fix::rename(
                Safety::Safe,
                evaluation.setup.sources,
                read_at,
                name,
                declared,
            )),
            (None, None) => Diagnostic::error(
                diagnostic.code,
                say!(
                    "{} is required further on, but {} does not have it",
                    &quoted,
                    the_type
                ),
            )
            .at(constraint.span, "this type does not declare it")
            .help(say!("declare {} in this type, and then set it", quoted)),
        };
        moved = moved.with_labels(diagnostic.related.iter().map(|step| Label {
            is_minor: step.is_minor || read_at.is_some(),
            ..step.clone()
        }));
        Some(moved)
    }
}

/// The missing attribute if its name is written in the code, and the span of that name.
fn missing_name(failure: &Failure) -> Option<(Value, Option<Span>)> {
    match &failure.fault {
        Fault::MissingKey { key, .. } if key.origin.rank == Rank::Configuration => {
            Some((key.clone(), Some(key.origin.span)))
        }
        Fault::Mismatch(mismatch) if let Problem::Lacks(names) = &mismatch.problem => {
            Some((Value::string(names.first()?.clone()), None))
        }
        _ => None,
    }
}

/// Where the object at `span` has this key, as it was written.
fn written_key(value: &Value, span: Span, name: &str) -> Option<Span> {
    let own = value
        .as_mapping()
        .filter(|_| value.origin.span == span)
        .and_then(|mapping| mapping.entry(name));
    own.map(|entry| entry.origin.span).or_else(|| {
        value
            .children()
            .find_map(|child| written_key(child, span, name))
    })
}
