//! Calling a function. Arity, nulls, opaque values, marks and origins are handled here once.

use super::arguments::origin_of;
use super::data::Format;
use super::{Args, BadArgument, Cost, Fault, Flavor, Function, Host, Marks, Param, Quirk, Reach};
use crate::lang::value::{Kind, Mark, Origin, Type, Value, convert};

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
            false => Ok(Value::OPAQUE),
        });
        match outcome {
            Ok(result) if result.is_opaque() => Ok(Value::OPAQUE),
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
                Some(ty) => match convert(value, ty) {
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
        // The engine stops looking at the first argument of unknown type.
        for (index, value) in values
            .iter()
            .enumerate()
            .take_while(|(_, value)| value.is_known())
        {
            if let Some(param) = self
                .param(index)
                .filter(|param| *param != Param::Nullable && value.is_null())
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
            .all(|(index, value)| match self.reach {
                Reach::Picks => index >= self.params.len() || value.is_wholly_known(),
                Reach::Contents => value.is_wholly_known(),
                // Where opaque elements hide a collection's type, the type of the result is hidden too.
                Reach::Moves => {
                    value.is_known()
                        && !(value.has_opaque()
                            && value.ty_of_elements().is_some_and(Type::has_any))
                }
                Reach::Outline => value.is_known(),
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
            _ if self.reach == Reach::Picks && index >= self.params.len() => Mark::Plain,
            // Some functions pass over a null before they look at its mark.
            _ if value.is_null() => value.mark.only_secret(),
            Marks::Gathered => value.deep_mark(),
            Marks::GatheredOnPart if value.has_secret() => value.deep_mark(),
            Marks::GatheredOnPart | Marks::Kept => value.mark,
            Marks::Removed | Marks::Tested => value.mark.only_secret(),
        }
    }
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
