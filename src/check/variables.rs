//! A variable's boundary: its type, `nullable`, its default and its validations.

use super::findings::Site;
use super::instance::{Instance, Run};
use super::repetition::Each;
use crate::config::Variable;
use crate::eval::{Actor, Failure};
use crate::functions::Fault;
use crate::inputs::Supplied;
use crate::source::Span;
use crate::value::{Mark, Type, Value};

impl<'a> Run<'a> {
    /// Opaque once it has failed, so that one mistake gives one error.
    pub(super) fn variable(&self, instance: &Instance, index: usize) -> Value {
        let Some(value) = self.before_validation(instance, index) else {
            return Value::OPAQUE;
        };
        let rules = &self.module(instance).variables[index].validations;
        let verdict = instance.verdicts[index]
            .force(|| self.conditions_hold(rules, instance, &Each::None, Some((index, value))));
        if verdict == Some(&false) {
            Value::OPAQUE
        } else {
            value.clone()
        }
    }

    /// The final value of a root variable, even if it fails a validation.
    pub fn root_variable(&self, index: usize) -> Value {
        let root = self.instance(0);
        self.variable(&root, index);
        self.before_validation(&root, index)
            .cloned()
            .unwrap_or(Value::OPAQUE)
    }

    fn before_validation<'i>(&self, instance: &'i Instance, index: usize) -> Option<&'i Value> {
        instance.variables[index].force(|| {
            let variable = &self.module(instance).variables[index];
            let secrecy = if self.node(instance).secret_variables[index] {
                Mark::Secret
            } else {
                Mark::Plain
            };
            let value = match self.given(instance, index, variable) {
                _ if variable.is_opaque => Value::OPAQUE,
                Some((given, site, span)) => self.admit(
                    variable,
                    &given.marked(secrecy),
                    site.entering(instance, index),
                    span,
                ),
                None => variable
                    .default
                    .as_ref()
                    .map_or(Value::OPAQUE, |(written, default)| {
                        if instance.parent.is_none() {
                            self.warn_of_changes(
                                &Site::bare(instance).entering(instance, index),
                                written,
                                default,
                                Span::NONE,
                            );
                        }
                        default.clone()
                    }),
            };
            value.marked(secrecy).marked(variable.mark)
        })
    }

    /// What the variable is given, if anything, and the expression that gives it.
    fn given(
        &self,
        instance: &Instance,
        index: usize,
        variable: &Variable,
    ) -> Option<(Value, Site<'a>, Span)> {
        let (Some(parent), Some(call)) =
            (instance.parent, self.prepared.tree.call_of(instance.node))
        else {
            let value = match &self.prepared.inputs.supplied[index] {
                _ if self.opaque_variables[index] => Value::OPAQUE,
                Supplied::Value(value) => value.clone(),
                Supplied::Unknown => Value::OPAQUE,
                Supplied::Unset => return None,
            };
            return Some((value, Site::bare(instance), Span::NONE));
        };
        let (parent, expr) = (self.instance(parent), &call.argument(&variable.name)?.value);
        let site = Site::new(&parent, expr).under(call.repetition.expr());
        Some((
            self.within(site.clone(), &parent, &instance.each, |evaluator| {
                evaluator.value(expr)
            }),
            site,
            expr.span,
        ))
    }

    fn admit(&self, variable: &Variable, given: &Value, site: Site<'a>, span: Span) -> Value {
        if variable.constraint.ty != Type::Any
            && !self.context.spend(given.weight() / 2, variable.header)
        {
            return Value::OPAQUE;
        }
        let accepted = match variable.constraint.accept(given) {
            Ok(accepted) => accepted,
            Err(mismatches) => {
                self.record(
                    &site,
                    mismatches
                        .into_iter()
                        .map(|mismatch| Failure::unfit(mismatch, &variable.constraint, span)),
                );
                return Value::OPAQUE;
            }
        };
        match &variable.default {
            _ if variable.nullable || !accepted.is_null() => {
                self.warn_of_changes(&site, given, &accepted, span);
                accepted
            }
            Some((_, default)) => default.clone(),
            None => {
                let actor = Actor::Word("nullable = false");
                self.record(
                    &site,
                    [Failure::new(
                        actor,
                        variable.header,
                        span,
                        accepted,
                        Fault::NotNull(Type::Any),
                    )],
                );
                Value::OPAQUE
            }
        }
    }
}
