//! The work of `tfguard vars`: each root variable's final value, and how it came about.
//!
//! ```hcl
//! variable "app" { type = object({ version = string, port = optional(number, 80) }) }
//! app = { version = 1.10 }   # in terraform.tfvars
//! ```
//!
//! gives `{ port = 80, version = "1.1" }`, its source, and two events: `port` was defaulted, and `version` converted.

use crate::analysis::redact::{MarkedElsewhere, Secrets};
use crate::base::ids::Id;
use crate::base::source::{Sources, Span};
use crate::lang::expr::Context;
use crate::lang::value::print::{self, Printer};
use crate::lang::value::{Mark, PathStep, Type, Value};
use crate::plan::config::Variable;
use crate::plan::inputs::{InputAssignment, Supplied};
use crate::plan::instances::Evaluation;
use crate::plan::instances::changes::{Change, for_each_change};

/// One root variable, resolved. If any part of it is marked, all of it is hidden.
pub struct Resolved<'a> {
    pub variable: &'a Variable,
    pub assignments: &'a [InputAssignment],
    pub supplied: &'a Supplied,
    /// With a mark on each part to hide.
    pub value: Value,
    /// Some part of it is hidden, unless the printer shows secrets.
    pub is_secret: bool,
    /// A target says that the pipeline sets it.
    is_set_elsewhere: bool,
    pub printer: Printer,
    pub sources: &'a Sources,
}

/// One thing that the variable's declaration did to its value.
pub struct Event {
    pub kind: &'static str,
    pub path: String,
    pub detail: String,
    pub span: Span,
}

/// A default or an assignment that a later one overrides.
pub struct Overridden {
    pub span: Span,
    pub is_default: bool,
    pub value: Value,
}

impl<'a> Resolved<'a> {
    pub fn new(
        evaluation: &Evaluation<'a>,
        id: Id<Variable>,
        elsewhere: &MarkedElsewhere,
        printer: Printer,
    ) -> Self {
        let setup = evaluation.setup;
        let value = evaluation.root_variable(id);
        let (variable, assignments) = (
            &setup.tree.root().variables[id],
            &setup.inputs.assignments[id],
        );
        // The values that were overridden are printed too.
        let mut written = assignments.iter().map(InputAssignment::value_span);
        let is_secret = value.has_secret()
            || setup.tree.secret_flows.touches(id)
            || elsewhere.reaches(&value)
            || elsewhere.touches_default_of(variable)
            || written.any(|span| elsewhere.touches(span));
        Resolved {
            variable,
            assignments,
            supplied: &setup.inputs.supplied[id],
            value: if is_secret {
                value.marked(Mark::Secret)
            } else {
                value
            },
            is_secret,
            is_set_elsewhere: evaluation.opaque_variables[id],
            printer,
            sources: setup.sources,
        }
    }

    /// Also hides the parts that a report would, for a variable that nobody asked for by name.
    pub fn hiding_likely_secrets(mut self, secrets: &Secrets<'_>) -> Self {
        self.value = secrets.mark_secret_parts(&self.value);
        self.is_secret |= self.value.has_secret();
        self
    }

    pub fn is_hidden(&self) -> bool {
        self.is_secret && !self.printer.show_sensitive
    }

    pub fn is_unset(&self) -> bool {
        matches!(self.supplied, Supplied::Unset)
            && self.variable.is_required()
            && !self.is_set_elsewhere
    }

    /// Any value that belongs to this variable, on one line.
    pub fn line(&self, value: &Value, limit: usize) -> String {
        if self.is_hidden() {
            print::HIDDEN.to_owned()
        } else {
            self.printer.line(value, limit)
        }
    }

    /// What stands in for a value that is not known.
    pub fn status(&self) -> Option<&'static str> {
        match self.supplied {
            _ if self.value.is_known() => None,
            _ if self.is_unset() => Some("not set"),
            Supplied::Value(_) if !self.variable.is_opaque && !self.is_set_elsewhere => {
                Some("invalid")
            }
            _ => Some("unknown"),
        }
    }

    fn default(&self) -> Option<&'a Value> {
        self.variable.default.as_ref().map(|(written, _)| written)
    }

    /// The value before its type was applied.
    fn written(&self) -> Option<&Value> {
        if matches!(self.supplied, Supplied::Unset) {
            self.default()
        } else {
            self.supplied.value()
        }
    }

    /// Where the winning value was written.
    pub fn source(&self) -> Option<Span> {
        let winner = self.assignments.last().map(|winner| winner.name_span);
        winner.or(self.default().map(|default| default.origin.span))
    }

    /// The type in full. The type of a hidden value would give away its keys, so there it is the declared one.
    pub fn ty(&self) -> Type {
        if self.is_hidden() || !self.value.is_known() {
            self.variable.constraint.ty.without_optional()
        } else {
            self.value.ty()
        }
    }

    pub fn events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        if let Some(written) = self.written().filter(|_| self.value.is_known()) {
            for_each_change(
                written,
                &self.value,
                &self.variable.constraint,
                &mut |path, change| {
                    events.extend(self.event(path.to_vec(), change));
                },
            );
        }
        events
    }

    fn event(&self, mut path: Vec<PathStep>, change: Change<'_>) -> Option<Event> {
        let shown = |value: &Value| self.line(value, 60);
        let (kind, detail, origin) = match change {
            Change::Converted { from, to } => {
                let spelling = self.sources.text(from.origin.span);
                let is_spelt = from.as_number().is_some() && spelling.len() < 60 && !self.is_secret;
                let from_text = if is_spelt { spelling } else { shown(from) };
                (
                    "converted",
                    format!("{from_text} became {}", shown(to)),
                    from.origin,
                )
            }
            Change::Defaulted { to } if path.is_empty() => (
                "defaulted",
                format!("null became the default, {}", shown(to)),
                to.origin,
            ),
            Change::Defaulted { to } => ("defaulted", format!("took {}", shown(to)), to.origin),
            Change::Repeated { element } => (
                "de-duplicated",
                format!("{} is in the set already", shown(element)),
                element.origin,
            ),
            Change::Dropped { entry, .. } => {
                path.push(PathStep::Attribute(entry.key.clone()));
                (
                    "dropped",
                    "the type does not declare it".to_owned(),
                    entry.origin,
                )
            }
            Change::NumericKey { .. } => return None,
        };
        Some(Event {
            kind,
            path: self.path_name(&path),
            detail,
            span: origin.span,
        })
    }

    /// The keys of a secret are part of it, so there the path ends where the type does.
    fn path_name(&self, path: &[PathStep]) -> String {
        let is_declared = |at: &usize| match &path[*at] {
            PathStep::Index(_) => true,
            PathStep::Attribute(name) | PathStep::Key(name) => self
                .variable
                .constraint
                .along(&path[..*at])
                .field(name)
                .is_some(),
        };
        let shown = (0..path.len())
            .take_while(|at| !self.is_hidden() || is_declared(at))
            .count();
        let name = print::path(&format!("var.{}", self.variable.name), &path[..shown]);
        if shown < path.len() {
            name + "[...]"
        } else {
            name
        }
    }

    /// From the lowest precedence up.
    pub fn overridden(&self) -> Vec<Overridden> {
        let Some((_, lost)) = self.assignments.split_last() else {
            return Vec::new();
        };
        let context = Context::for_constants(self.sources);
        let default = self.default().map(|default| Overridden {
            span: default.origin.span,
            is_default: true,
            value: default.clone(),
        });
        let assignments = lost.iter().map(|assignment| Overridden {
            span: assignment.name_span,
            is_default: false,
            value: assignment.evaluate(self.variable, &context, &mut Vec::new()),
        });
        default.into_iter().chain(assignments).collect()
    }

    /// The keys of a losing map that the winning one lacks.
    pub fn lost_keys<'l>(&self, loser: &'l Overridden) -> Vec<&'l str> {
        let winner = self
            .supplied
            .value()
            .filter(|winner| winner.as_mapping().is_some() && !self.is_hidden());
        let keys = loser.value.entries().iter().map(|entry| entry.key.as_str());
        keys.filter(|key| winner.is_some_and(|winner| winner.get(key).is_none()))
            .collect()
    }
}
