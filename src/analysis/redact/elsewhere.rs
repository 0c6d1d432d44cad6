//! What other runs mark, for the commands that print values: `vars`, `eval` and `schema`.
//!
//! ```hcl
//! variable "password" { sensitive = true }   # a/main.tf
//! variable "password" {}                     # b/main.tf
//! password = "hunter2"                       # common.tfvars, which both read
//! ```
//!
//! For `b` alone this is a likely secret, which a report hides and `eval` would show. `a` marks it, so it must not.

use super::{Secrets, SharedSecrets, marked};
use crate::base::source::{Span, Spans};
use crate::lang::value::{Mark, Role, Value};
use crate::plan::config::Variable;
use crate::plan::instances::Evaluation;

pub struct MarkedElsewhere {
    spans: Spans,
    /// A computed value with this mark, or a stronger one, may hold some of that text.
    weakest_suspect: Option<Mark>,
}

impl MarkedElsewhere {
    /// The job must have sources of its own, as for [`Secrets::with_shared`].
    pub fn of(evaluation: &Evaluation<'_>, shared: &SharedSecrets) -> Self {
        let secrets = Secrets::of(evaluation);
        let own = Spans::new(marked::in_evaluation(evaluation, Mark::Secret));
        let is_own = |span| own.overlapping(span).iter().any(|it| it.contains(span));
        let foreign = secrets.foreign_among(&shared.surely_marked, &is_own);
        let unsuspected = secrets.foreign_among(&shared.surely_marked, &|span| secrets.cover(span));
        let mut elsewhere = MarkedElsewhere {
            spans: Spans::new(foreign.spans),
            weakest_suspect: None,
        };
        let mut variables = evaluation.setup.tree.root().variables.iter();
        // What is computed from a likely secret carries that mark. What is computed from any other input carries none.
        if unsuspected.hides_computed_values || variables.any(|it| elsewhere.touches_default_of(it))
        {
            elsewhere.weakest_suspect = Some(Mark::Plain);
        } else if !elsewhere.spans.is_empty() {
            elsewhere.weakest_suspect = Some(Mark::Likely);
        }
        elsewhere
    }

    /// The defaults of its optional attributes count too.
    pub fn touches_default_of(&self, variable: &Variable) -> bool {
        variable
            .default_spans
            .iter()
            .any(|&span| self.touches(span))
    }

    pub fn touches(&self, span: Span) -> bool {
        !self.spans.overlapping(span).is_empty()
    }

    /// Whether a value holds any of it, or may be computed from it.
    pub fn reaches(&self, value: &Value) -> bool {
        let is_suspect = self
            .weakest_suspect
            .is_some_and(|mark| value.deep_mark() >= mark);
        value.any_origin(&|origin| {
            self.touches(origin.span) || (is_suspect && origin.role == Role::Derived)
        })
    }
}
