//! Functions over numbers.

use super::{Args, BadArgument, CallResult, Function, Gives, Id, Param, function};
use crate::base::source::Limit;
use crate::lang::value::{Number, NumberError, Type, Value};
use dashu_int::IBig;
use std::cmp::Ordering;

const ONE: &[Param] = &[Param::Number];
const TWO: &[Param] = &[Param::Number, Param::Number];

pub const ALL: &[Function] = &[
    function(Id::Abs, ONE, Gives::Number, |a| {
        Ok(a.number(0).abs().into())
    }),
    function(Id::Ceil, ONE, Gives::Number, |a| {
        Ok(a.number(0).ceil().into())
    }),
    function(Id::Floor, ONE, Gives::Number, |a| {
        Ok(a.number(0).floor().into())
    }),
    function(Id::Log, TWO, Gives::Number, log),
    function(Id::Max, ONE, Gives::Number, |a| {
        Ok(extreme(a, Ordering::Greater))
    })
    .variadic(Param::Number),
    function(Id::Min, ONE, Gives::Number, |a| {
        Ok(extreme(a, Ordering::Less))
    })
    .variadic(Param::Number),
    function(
        Id::ParseInt,
        &[Param::Any, Param::Number],
        Gives::Number,
        parseint,
    ),
    function(Id::Pow, TWO, Gives::Number, pow),
    function(Id::Range, ONE, Gives::Numbers, range).variadic(Param::Number),
    function(Id::Signum, ONE, Gives::Number, |a| {
        Ok(Number::counted(a.whole(0)?.signum()).into())
    }),
    function(Id::Sum, &[Param::Any], Gives::Number, sum),
];

fn checked(a: &Args<'_>, result: Result<Number, NumberError>) -> Result<Number, BadArgument> {
    result.map_err(|error| match error {
        NumberError::NotANumber => a.needs(0, "a number for which the result is defined"),
        NumberError::OutOfRange => BadArgument::limit(Limit::Exponent),
    })
}

fn extreme(a: &Args<'_>, wanted: Ordering) -> Value {
    let better = |best: usize, next: usize| {
        if a.number(next).compare(a.number(best)) == wanted {
            next
        } else {
            best
        }
    };
    a[(1..a.values.len()).fold(0, better)].clone()
}

/// The `libm` crate rounds as Go does. The C library does not, which shows in `ceil(log(9, 3))`.
fn log(a: &Args<'_>) -> CallResult {
    Ok(checked(
        a,
        Number::from_f64(libm::log(a.number(0).as_f64()) / libm::log(a.number(1).as_f64())),
    )?
    .into())
}

/// Go multiplies by repeated squaring, which rounds differently from the C library.
fn pow(a: &Args<'_>) -> CallResult {
    let (base, exponent) = (a.number(0).as_f64(), a.number(1).as_f64());
    let (mut result, power) = (libm::pow(base, exponent), exponent.abs());
    if result.is_normal() && base.abs() != 1.0 && power.is_finite() {
        let product = match power as u32 {
            _ if power == 0.5 => base.sqrt(),
            whole @ ..1024 if f64::from(whole) == power => {
                let squares = std::iter::successors(Some(base), |square| Some(square * square));
                (0..10)
                    .zip(squares)
                    .filter(|(bit, _)| whole >> bit & 1 == 1)
                    .map(|(_, square)| square)
                    .product()
            }
            // The last digit of any other power depends on the processor.
            _ => return Ok(Value::OPAQUE),
        };
        result = if exponent < 0.0 {
            1.0 / product
        } else {
            product
        };
    }
    Ok(checked(a, Number::from_f64(result))?.into())
}

fn parseint(a: &Args<'_>) -> CallResult {
    let text = a[0].as_str().ok_or_else(|| a.needs(0, "a string"))?;
    let base = a.whole(1)?;
    if !(2..=62).contains(&base) {
        return Err(a.needs(1, "a base from 2 to 62"));
    }
    if text.len() > Limit::Exponent.max() {
        return Err(BadArgument::limit(Limit::Exponent));
    }
    let digit = |c: char| {
        let value = i64::from(c.to_digit(36)?)
            + if base > 36 && c.is_ascii_uppercase() {
                26
            } else {
                0
            };
        (value < base).then_some(value)
    };
    let digits =
        Some(text.strip_prefix(['+', '-']).unwrap_or(text)).filter(|digits| !digits.is_empty());
    let magnitude = digits.and_then(|digits| {
        digits
            .chars()
            .try_fold(IBig::ZERO, |sum, c| Some(sum * base + digit(c)?))
    });
    let magnitude = magnitude.ok_or_else(|| {
        a.needs(0, "the digits of a whole number in base {}")
            .with(a[1].clone())
    })?;
    Ok(checked(
        a,
        Number::from_integer(if text.starts_with('-') {
            -magnitude
        } else {
            magnitude
        }),
    )?
    .into())
}

fn range(a: &Args<'_>) -> CallResult {
    const MAX_LENGTH: usize = 1024;
    let last = a.values.len().min(2) - 1;
    let (start, end) = (
        if last == 0 {
            Number::counted(0)
        } else {
            a.number(0).clone()
        },
        a.number(last),
    );
    let step = match a.values.len() {
        1 | 2 => Number::counted(if end.compare(&start).is_lt() { -1 } else { 1 }),
        3 => a.number(2).clone(),
        _ => return Err(a.needs(3, "three arguments at most")),
    };
    let onward = if step.is_negative() {
        Ordering::Less
    } else {
        Ordering::Greater
    };
    if end.compare(&start) == onward.reverse() {
        return Err(a
            .needs(1, "an end that the step leads towards")
            .or(a.needs(2, "a step that leads towards the end")));
    }
    let (mut items, mut next, origin) = (Vec::new(), start, a.origin());
    while end.compare(&next) == onward {
        if items.len() == MAX_LENGTH {
            return Err(a.needs(last, "a range of 1024 numbers at most"));
        }
        items.push(Value::from(next.clone()).at(origin));
        next = checked(a, next.add(&step))?;
    }
    Ok(Value::list(Type::Number, items))
}

fn sum(a: &Args<'_>) -> CallResult {
    let mut total: Option<Number> = None;
    for item in a.items(0)? {
        let converted = a.convert(0, item, &Type::Number)?;
        if converted.is_opaque() {
            return Ok(converted);
        }
        let number = converted
            .as_number()
            .ok_or_else(|| a.part_needs(0, item, "a number"))?;
        total = Some(total.map_or(Ok(number.clone()), |total| checked(a, total.add(number)))?);
    }
    total
        .map(Value::from)
        .ok_or_else(|| a.needs(0, "at least one number"))
}
