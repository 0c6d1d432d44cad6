//! Calling a function. Arity, nulls, opaque values, marks and origins are handled here once.

use super::arguments::origin_of;
use super::data::Format;
use super::{
    Args, BadArgument, CallResult, Cost, Fault, Flavor, Flow, Function, Host, Inspects, Marks,
    Param, Quirk, Selection,
};
use crate::lang::value::{Kind, Mark, Origin, Type, Value};

impl Function {
    /// The work of a call, in evaluation steps.
    pub fn steps(&self, values: &[Value], result: &Value) -> usize {
        match self.cost {
            Cost::Nothing => 1,
            Cost::ResultLength => 2 * result.child_count(),
            Cost::ResultSize => result.weight(),
            Cost::Decoding => {
                let text = values.first().and_then(Value::as_str).unwrap_or_default();
                Format::steps_to_read(text) + Format::steps_to_keep(text, result)
            }
            Cost::AllSizes => {
                (values.iter().map(Value::weight).sum::<usize>() + result.weight()) / 2
            }
        }
    }

    /// Whether it depends on the engine's version if this call succeeds.
    pub fn depends_on_version(&self, values: &[Value]) -> bool {
        match self.quirk {
            Some(Quirk::NullMayBeRefused) => values.iter().skip(1).any(Value::is_null),
            Some(Quirk::NullMayBeUnknown) => values
                .iter()
                .skip(1)
                .any(|v| matches!(v.kind, Kind::Null(Type::Any))),
            _ => false,
        }
    }

    /// Whether the oldest supported version of an engine may refuse this call, which the current one takes.
    pub fn may_be_too_new(&self, values: &[Value], flavor: Flavor) -> bool {
        match self.quirk {
            Some(Quirk::MayNeedMark) => {
                flavor == Flavor::Terraform && values.iter().any(|v| v.mark != Mark::Sensitive)
            }
            Some(Quirk::NewIn(flavors)) => flavors.contains(&flavor),
            _ => false,
        }
    }

    /// Whether the result tells that the argument lacks a mark, which is harder to prove than that it has one.
    pub fn relies_on_no_mark(&self, values: &[Value]) -> bool {
        self.marks == Marks::Tested && values.iter().any(|value| value.mark != Mark::Sensitive)
    }

    pub fn call(&self, values: &mut [Value], host: &Host<'_>) -> Result<Value, Vec<BadArgument>> {
        let outcome = self.prepare(values, host).and_then(|runs| match runs {
            true => (self.run)(&Args { values, host }).map_err(|refusal| {
                let is_disputed =
                    self.quirk == Some(Quirk::NullMayBeUnknown) && self.depends_on_version(values);
                vec![BadArgument {
                    is_disputed,
                    ..refusal
                }]
            }),
            false => self
                .likely_result(&Args { values, host })
                .map_err(|refusal| vec![refusal]),
        });
        match outcome {
            Ok(result) if result.is_untyped_opaque() && result.attributes_of_opaque().is_none() => {
                Ok(self.opaque_result(values, host))
            }
            Ok(result) if result.is_opaque() => {
                let marks = values.iter().map(|value| value.mark.only_secret());
                Ok(result.marked(marks.max().unwrap_or(Mark::Plain)))
            }
            Ok(result) if result.origin == Origin::NONE => {
                Ok(self.marked(result.at(origin_of(values)), values, host))
            }
            Ok(result) => Ok(self.marked(result, values, host)),
            Err(mut refusals) => {
                for refusal in &mut refusals {
                    refusal.secrecy = secrecy_of(values);
                }
                Err(refusals)
            }
        }
    }

    fn likely_result(&self, arguments: &Args<'_>) -> CallResult {
        let likely = self.likely.filter(|_| arguments.host.uses_likely_values);
        let outcome = likely.and_then(|likely| likely(arguments));
        outcome
            .filter(|_| arguments.host.assume())
            .unwrap_or(Ok(Value::OPAQUE))
    }

    /// What is known of a result that is opaque: its type.
    fn opaque_result(&self, values: &[Value], host: &Host<'_>) -> Value {
        let first = values.first().map_or(Type::Any, Value::ty);
        let ty = match (self.flow, first.element()) {
            (Flow::Element | Flow::Lookup | Flow::Only, Some(element)) => element.clone(),
            (Flow::Values, Some(element)) => Type::list(element.clone()),
            (Flow::Keys, Some(_)) => Type::list(Type::String),
            _ => self.result_type(),
        };
        if ty != Type::Any && (are_all_typed(values) || host.assume()) {
            Value::opaque(ty)
        } else {
            Value::OPAQUE
        }
    }

    /// Refuses an opaque argument whose type is of the wrong kind.
    fn check_opaque_arguments(
        &self,
        values: &[Value],
        host: &Host<'_>,
    ) -> Result<(), Vec<BadArgument>> {
        let Some(takes) = self.takes else {
            return Ok(());
        };
        let are_all_alike = matches!(self.flow, Flow::Merged | Flow::Elements(Selection::All));
        let checked = values
            .iter()
            .enumerate()
            .take(if are_all_alike { values.len() } else { 1 });
        for (index, value) in checked.filter(|(_, value)| value.is_opaque()) {
            // The engine may not get past an unknown first argument before the apply.
            if let Some(what) = takes.unmet_by(&value.ty())
                && ((index == 0 && are_all_typed(values)) || host.assume())
            {
                return Err(vec![Args { values, host }.needs(index, what)]);
            }
        }
        Ok(())
    }

    /// Converts and checks the arguments, and tells whether enough of them is known to run the function.
    fn prepare(&self, values: &mut [Value], host: &Host<'_>) -> Result<bool, Vec<BadArgument>> {
        if values.len() < self.params.len()
            || (values.len() > self.params.len() && self.variadic.is_none())
        {
            let arity = Fault::Arity {
                wanted: self.params.len(),
                or_more: self.variadic.is_some(),
            };
            return Err(vec![BadArgument::new(
                None,
                Value::from(values.len()),
                arity,
            )]);
        }
        let mut refusals = Vec::new();
        for (index, value) in values.iter_mut().enumerate() {
            match self.param(index).map(Param::ty) {
                None | Some(Type::Any) => {}
                Some(Type::String) if value.as_text().is_some() => {}
                Some(Type::Number) if value.as_number().is_some() => {}
                Some(ty) => match host.convert(value, ty) {
                    Ok(converted) => *value = converted,
                    Err(mismatches) => refusals.extend(
                        mismatches
                            .into_iter()
                            .map(|m| BadArgument::mismatch(index, m)),
                    ),
                },
            }
        }
        if !refusals.is_empty() {
            return Err(refusals);
        }
        self.check_opaque_arguments(values, host)?;
        // The engine stops looking at the first argument of unknown type, until that is known.
        let is_looked_at = |index: usize| {
            let is_typed = |value: &Value| value.is_known() || value.ty() != Type::Any;
            values[..index].iter().all(is_typed) || host.assume()
        };
        for (index, value) in values.iter().enumerate() {
            if let Some(param) = self
                .param(index)
                .filter(|param| *param != Param::Nullable && value.is_null() && is_looked_at(index))
            {
                // Where any type is declared, the function itself knows best what it needs.
                let own = (param == Param::Any)
                    .then(|| (self.run)(&Args { values, host }).err())
                    .flatten();
                let own = own.filter(|own| {
                    own.argument == Some(index)
                        && matches!(*own.fault, Fault::Needs { detail: None, .. })
                });
                return Err(vec![own.unwrap_or_else(|| {
                    BadArgument::new(
                        Some(index),
                        value.clone(),
                        Fault::NotNull(param.ty().clone()),
                    )
                })]);
            }
        }
        Ok(values
            .iter()
            .enumerate()
            .all(|(index, value)| match self.inspects {
                Inspects::OneElement => index >= self.params.len() || value.is_known(),
                Inspects::Everything => value.is_wholly_known(),
                // Where opaque elements hide a collection's type, the type of the result is hidden too.
                Inspects::Structure => {
                    value.is_known()
                        && (value.has_exact_type()
                            || value.ty_of_elements().is_none()
                            || host.assume())
                }
                Inspects::TopLevel => value.is_known(),
            }))
    }

    fn marked(&self, mut result: Value, values: &[Value], host: &Host<'_>) -> Value {
        let is_gathered = matches!(self.marks, Marks::Gathered | Marks::GatheredOnPart);
        if is_gathered && result.deep_mark() == Mark::Sensitive {
            host.charge(result.weight());
            result = result.stripped();
        }
        let marks = values
            .iter()
            .enumerate()
            .map(|(index, value)| self.mark_from(index, value));
        result.marked(marks.max().unwrap_or(Mark::Plain))
    }

    /// The mark that one argument puts on the result as a whole.
    fn mark_from(&self, index: usize, value: &Value) -> Mark {
        match self.marks {
            _ if self.inspects == Inspects::OneElement && index >= self.params.len() => Mark::Plain,
            // Some functions pass over a null before they look at its mark.
            _ if value.is_null() => value.mark.only_secret(),
            Marks::Gathered => value.deep_mark(),
            Marks::GatheredOnPart if value.has_secret() => value.deep_mark(),
            Marks::GatheredOnPart | Marks::Kept => value.mark,
            Marks::Removed | Marks::Tested => value.mark.only_secret(),
        }
    }
}

/// With an argument of no known type, the engine checks nothing more of a call, and gives a result of no known type.
fn are_all_typed(values: &[Value]) -> bool {
    values
        .iter()
        .all(|value| value.is_collection() || value.ty() != Type::Any)
}

/// How secret a failure is. A likely secret beside the culprit is not quoted, so it does not count.
fn secrecy_of(values: &[Value]) -> Mark {
    if values.iter().any(Value::has_secret) {
        return Mark::Secret;
    }
    let marks = values
        .iter()
        .filter(|value| value.is_collection())
        .map(|value| value.mark);
    marks.max().unwrap_or(Mark::Plain)
}
