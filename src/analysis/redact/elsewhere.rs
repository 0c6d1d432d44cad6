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
use crate::plan::instances::Evaluation;

pub struct MarkedElsewhere {
    spans: Spans,
    hides_computed_values: bool,
}

impl MarkedElsewhere {
    /// The job must have sources of its own, as for [`Secrets::with_shared`].
    pub fn of(evaluation: &Evaluation<'_>, shared: &SharedSecrets) -> Self {
        let secrets = Secrets::of(evaluation);
        let hidden_in_reports = secrets.foreign_among(&shared.marked, &|span| secrets.cover(span));
        let own = Spans::new(marked::in_evaluation(evaluation, Mark::Secret));
        let is_own = |span| own.overlapping(span).iter().any(|it| it.contains(span));
        let sure = secrets.foreign_among(&shared.surely_marked, &is_own);
        MarkedElsewhere {
            spans: Spans::new([hidden_in_reports.spans, sure.spans].concat()),
            hides_computed_values: hidden_in_reports.hides_computed_values
                || sure.hides_computed_values,
        }
    }

    pub fn touches(&self, span: Span) -> bool {
        !self.spans.overlapping(span).is_empty()
    }

    /// Whether a value holds any of it, or may be computed from it.
    pub fn reaches(&self, value: &Value) -> bool {
        value.any_origin(&|origin| {
            self.touches(origin.span)
                || (self.hides_computed_values && origin.role == Role::Derived)
        })
    }
}
