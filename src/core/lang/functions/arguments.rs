//! What a function's body sees of its arguments, and how it refuses one.

use super::{BadArgument, CallResult, Fault, Host};
use crate::lang::value::{Form, Number, Origin, Rank, Type, Value};

/// The origin of a result: that of a supplied argument, or else of something supplied inside one.
pub fn origin_of(values: &[Value]) -> Origin {
    let outermost = Origin::combined(values.iter().map(|value| value.origin));
    if outermost.rank == Rank::Supplied {
        outermost
    } else {
        Origin::combined(values.iter().map(Value::deep_origin))
    }
}

/// Arguments that already have their parameters' types.
pub struct Args<'a> {
    pub values: &'a [Value],
    pub host: &'a Host<'a>,
}

impl std::ops::Index<usize> for Args<'_> {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        &self.values[index]
    }
}

impl Args<'_> {
    pub fn str(&self, index: usize) -> &str {
        self[index].as_str().unwrap_or_default()
    }

    pub fn number(&self, index: usize) -> &Number {
        static ZERO: Number = Number::counted(0);
        self[index].as_number().unwrap_or(&ZERO)
    }

    pub fn whole(&self, index: usize) -> Result<i64, BadArgument> {
        self.number(index)
            .as_i64()
            .ok_or_else(|| self.needs(index, "a whole number"))
    }

    /// The items of a list or a tuple.
    pub fn indexed(&self, index: usize) -> Result<&[Value], BadArgument> {
        match self[index].as_sequence() {
            Some(sequence) if sequence.form != Form::Set => Ok(&sequence.items),
            Some(_) => Err(self.needs(index, "a list, which `tolist()` makes of a set")),
            None => Err(self.needs(index, "a list")),
        }
    }

    /// The items of a list, a tuple or a set.
    pub fn items(&self, index: usize) -> Result<&[Value], BadArgument> {
        self[index]
            .as_sequence()
            .map(|sequence| &sequence.items[..])
            .ok_or_else(|| self.needs(index, "a list or set"))
    }

    pub fn origin(&self) -> Origin {
        origin_of(self.values)
    }

    pub fn strings<'s>(&self, parts: impl IntoIterator<Item = &'s str>) -> Value {
        let origin = self.origin();
        Value::list(
            Type::String,
            parts
                .into_iter()
                .map(|part| Value::string(part).at(origin))
                .collect(),
        )
    }

    pub fn convert(&self, index: usize, value: &Value, to: &Type) -> CallResult {
        self.host
            .convert(value, to)
            .map_err(|mut mismatches| BadArgument::mismatch(index, mismatches.swap_remove(0)))
    }

    pub fn needs(&self, index: usize, what: &'static str) -> BadArgument {
        self.part_needs(index, &self[index], what)
    }

    pub fn part_needs(&self, index: usize, part: &Value, what: &'static str) -> BadArgument {
        let is_part = !std::ptr::eq(part, &self[index]);
        BadArgument {
            is_part,
            ..BadArgument::new(
                Some(index),
                part.clone(),
                Fault::Needs { what, detail: None },
            )
        }
    }
}
