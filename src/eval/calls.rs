//! Function calls, and the functions that take expressions in place of values.

use super::{Actor, Evaluator, Failure, Names, read_type};
use crate::flavor::Flavor;
use crate::functions::{self, BadArgument, Fault};
use crate::source::Span;
use crate::syntax::{Call, Expr};
use crate::value::{Kind, Type, Value};

type Expanded = (Value, Span);

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, at: Span) -> Value {
        if matches!(self.names, Names::None) {
            let name = Value::OPAQUE.at(self.origin(at));
            return self.fail(
                Actor::Key,
                at,
                at,
                &name,
                Fault::NotConstant { is_call: true },
            );
        }
        let flavor = self.context.host.flavor;
        let name = call
            .name
            .text
            .strip_prefix("core::")
            .unwrap_or(&call.name.text);
        match (name, &call.arguments[..]) {
            ("try" | "can" | "convert", _) if call.expands => return Value::OPAQUE,
            ("try", [_, ..]) => return self.first_success(&call.arguments),
            ("can", [argument]) => return self.succeeds(argument),
            ("convert", [value, ty]) if flavor == Flavor::Terraform => {
                return self.convert_to(call, value, ty, at);
            }
            _ => {}
        }
        if let Names::Scope(scope) = self.names
            && scope.defines(name)
        {
            return match self.arguments(call, Actor::Word("..."), at) {
                Ok((values, _)) => {
                    let result = scope.call(name, &values, at);
                    self.opaque_reads += usize::from(result.has_opaque());
                    result
                }
                Err(unknown) => unknown,
            };
        }
        let function = functions::find(name).filter(|function| function.exists_in(flavor));
        let special = ["templatefile", "templatestring"]
            .into_iter()
            .find(|special| *special == name);
        // An engine may evaluate the arguments of a function that is unknown here in a way of its own.
        let Some(actor) = function.map(|function| function.name).or(special) else {
            return Value::OPAQUE;
        };
        let (mut values, expanded) = match self.arguments(call, Actor::Function(actor), at) {
            Ok(values) => values,
            Err(unknown) => return unknown,
        };
        let Some(function) = function else {
            return special.map_or(Value::OPAQUE, |special| {
                self.render(special, call, &values, at)
            });
        };
        // Whether `try` or `can` succeeds on such a call is not known.
        self.opaque_reads += usize::from(function.depends_on_version(&values));
        let outcome = function.call(&mut values, &self.context.host);
        let cost = function.steps(&values, outcome.as_ref().unwrap_or(&Value::OPAQUE))
            + self.context.host.unbilled.take();
        match outcome {
            _ if !self.context.spend(cost, at) => Value::OPAQUE,
            Ok(result) => result,
            Err(refusals) => {
                match expanded.filter(|_| matches!(*refusals[0].fault, Fault::Arity { .. })) {
                    Some((list, span)) => self.needs(
                        Actor::Function(actor),
                        at,
                        span,
                        &list,
                        "one element for each of its arguments",
                    ),
                    None => self.refuse_arguments(Actor::Function(actor), call, at, refusals),
                }
            }
        }
    }

    /// The values of the arguments and the list that `...` expanded, or else the result of a call that cannot be made.
    fn arguments(
        &mut self,
        call: &Call,
        actor: Actor,
        at: Span,
    ) -> Result<(Vec<Value>, Option<Expanded>), Value> {
        let before = self.failures.len();
        let mut values: Vec<Value> = call
            .arguments
            .iter()
            .map(|argument| self.eval(argument))
            .collect();
        let expanded = values
            .pop_if(|_| call.expands)
            .zip(call.arguments.last().map(|expr| expr.span));
        if let Some((last, span)) = &expanded {
            match last.kind {
                Kind::Sequence(_) => values.extend(
                    last.items()
                        .iter()
                        .map(|item| item.clone().marked(last.mark)),
                ),
                Kind::Opaque => {
                    // The engine does not evaluate the other arguments while their number is unknown.
                    self.failures.truncate(before);
                    return Err(Value::OPAQUE);
                }
                Kind::Failed(_) => {}
                _ => return Err(self.needs(actor, at, *span, last, "a list before `...`")),
            }
        }
        if self.failures.len() > before {
            Err(Value::failed(Type::Any))
        } else {
            Ok((values, expanded))
        }
    }

    pub(super) fn refuse_arguments(
        &mut self,
        actor: Actor,
        call: &Call,
        at: Span,
        refusals: Vec<BadArgument>,
    ) -> Value {
        let span_of = |index: usize| {
            call.arguments
                .get(index)
                .or(call.arguments.last())
                .map_or(at, |expr| expr.span)
        };
        for BadArgument {
            argument,
            culprit,
            is_part,
            mut fault,
            secrecy,
            is_disputed,
        } in refusals
        {
            match &mut *fault {
                Fault::Limit(limit) => return self.past(*limit, at),
                Fault::MissingKey {
                    collection_span, ..
                } => *collection_span = span_of(0),
                _ => {}
            }
            let subject = argument.map_or(at, span_of);
            self.record(Failure {
                is_part,
                secrecy,
                is_disputed,
                ..Failure::new(actor, at, subject, culprit, *fault)
            });
        }
        Value::failed(Type::Any)
    }

    /// Evaluates an argument of `try` or `can`. `None` if its success may depend on something opaque.
    fn attempt(&mut self, expr: &Expr) -> Option<Result<Value, ()>> {
        let (before, reads) = (self.failures.len(), self.opaque_reads);
        let value = self.eval(expr);
        (self.opaque_reads == reads).then(|| {
            if self.failures.len() > before {
                Err(())
            } else {
                Ok(value)
            }
        })
    }

    fn first_success(&mut self, arguments: &[Expr]) -> Value {
        let (before, mut last_start) = (self.failures.len(), self.failures.len());
        for argument in arguments {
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
            self.failures.truncate(before);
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

    fn succeeds(&mut self, argument: &Expr) -> Value {
        let before = self.failures.len();
        let result = match self.attempt(argument) {
            Some(Ok(value)) => Value::from(true)
                .at(value.origin.derived())
                .marked(value.mark.only_secret()),
            Some(Err(())) => Value::from(false).at(self.failures[before].culprit.origin.derived()),
            None => Value::OPAQUE,
        };
        self.failures.truncate(before);
        result
    }

    fn convert_to(&mut self, call: &Call, value: &Expr, ty: &Expr, at: Span) -> Value {
        let (value, mut problems) = (self.eval(value), Vec::new());
        let constraint = read_type(ty, self.context, &mut problems);
        let Some(constraint) = constraint.filter(|_| problems.is_empty()) else {
            return Value::OPAQUE;
        };
        constraint.accept(&value).unwrap_or_else(|mismatches| {
            let refusals = mismatches
                .into_iter()
                .map(|mismatch| BadArgument::mismatch(0, mismatch))
                .collect();
            self.refuse_arguments(Actor::Function("convert"), call, at, refusals)
        })
    }
}
