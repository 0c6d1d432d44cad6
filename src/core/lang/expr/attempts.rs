//! `try` and `can`, which turn a failure into a result.

use super::Evaluator;
use crate::base::flavor::Flavor;
use crate::base::source::Span;
use crate::lang::functions::Fault;
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::{Type, Value};

/// Counts what makes it uncertain whether the engine succeeds. `try` compares it before and after an argument.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Uncertainty {
    /// Results that are opaque in some part.
    pub opaque_results: usize,
    /// Operations that may fail though they did not here, as one on an opaque value may once that is known.
    pub fallible_operations: usize,
    /// Operations that only some of the supported versions accept.
    pub version_differences: usize,
}

impl Uncertainty {
    /// Notes that the value of an expression has an opaque part.
    pub fn note_opaque(&mut self, expr: &Expr, value: &Value) {
        // A traversal counts its own steps, since taking an opaque attribute from a known object cannot fail.
        let only_reads = matches!(
            expr.kind,
            ExprKind::Reference(..) | ExprKind::Traversal(..) | ExprKind::Group(_)
        );
        self.opaque_results += 1;
        self.fallible_operations += usize::from(value.is_opaque() && !only_reads);
    }
}

impl Evaluator<'_> {
    /// Evaluates an argument of `try` or `can`. `None` if it is not known whether that succeeds.
    fn attempt(&mut self, expr: &Expr) -> Option<Result<Value, ()>> {
        let (failures, before) = (self.failures.len(), self.uncertainty);
        let value = self.eval(expr);
        let (has_failed, after) = (self.failures.len() > failures, self.uncertainty);
        if after != before {
            if !has_failed && after.fallible_operations > before.fallible_operations {
                return None;
            }
            // Terraform 1.5 gives up on an argument that refers to anything unknown. OpenTofu looks at the result.
            let is_proved = self.context.host.flavor == Flavor::OpenTofu
                && after.version_differences == before.version_differences
                && (has_failed || value.is_wholly_known());
            if !is_proved && !self.assume() {
                return None;
            }
        }
        Some(if has_failed { Err(()) } else { Ok(value) })
    }

    /// Forgets the failures from `start` on, which the `try` or `can` at `at` has caught.
    fn discard_failures(&mut self, start: usize, at: Span, result: &Value) {
        for failure in &self.failures[start..] {
            if let Fault::Undecodable {
                cause, line: None, ..
            } = &failure.fault
            {
                // An empty file, and falling back on the file's own text, are what such a `try` is for.
                let is_own_text = result.as_text().is_some()
                    && result.origin.span.contains(failure.culprit.origin.span);
                if !cause.is_empty && !is_own_text {
                    self.context.events.borrow_mut().swallow(at, failure);
                }
            }
        }
        self.failures.truncate(start);
    }

    pub(super) fn first_success(&mut self, arguments: &[Expr], at: Span) -> Value {
        let before = self.failures.len();
        let mut last_start = before;
        for (position, argument) in arguments.iter().enumerate() {
            last_start = self.failures.len();
            let mut result = match self.attempt(argument) {
                Some(Err(())) => continue,
                Some(Ok(value)) => value,
                None => Value::OPAQUE,
            };
            // The `false` or `null` that `try` falls back to stands for whatever failed.
            if let Some(failure) = self
                .failures
                .get(before)
                .filter(|_| result.as_bool().is_some() || result.is_null())
            {
                result.origin = result.origin.or(failure.culprit.origin.derived());
            }
            self.discard_failures(before, at, &result);
            self.evaluate_for_reads(&arguments[position + 1..]);
            return result;
        }
        let (earlier, last) = self.failures[before..].split_at(last_start - before);
        match earlier
            .iter()
            .position(|failure| failure.explains(&last[0]))
        {
            Some(index) => {
                self.failures.swap(before, before + index);
                self.failures.truncate(before + 1);
            }
            None => drop(self.failures.drain(before..last_start)),
        }
        Value::failed(Type::Any)
    }

    pub(super) fn succeeds(&mut self, argument: &Expr, at: Span) -> Value {
        let before = self.failures.len();
        let result = match self.attempt(argument) {
            Some(Ok(value)) => Value::from(true)
                .at(value.origin.derived())
                .marked(value.mark.only_secret()),
            Some(Err(())) => Value::from(false).at(self.failures[before].culprit.origin.derived()),
            None => Value::OPAQUE,
        };
        self.discard_failures(before, at, &result);
        result
    }
}
