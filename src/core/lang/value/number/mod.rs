//! The engines' numbers: binary floats whose precision depends on where they came from.

mod arithmetic;

use super::Decimal;
use crate::base::source::{Limit, Text};
use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

/// Bits of precision of a number that was written as text.
const WRITTEN: u16 = 512;

#[derive(Clone, Debug)]
pub struct Number {
    repr: Repr,
}

#[derive(Clone, Debug)]
enum Repr {
    /// Nearly every number is one of these, and needs no allocation.
    Whole {
        value: i64,
        precision: u16,
    },
    Float(Arc<Float>),
    Infinite {
        negative: bool,
    },
}

/// `mantissa * 2^exponent`, with an odd mantissa unless it is zero.
#[derive(Clone, Debug)]
pub(super) struct Float {
    pub negative: bool,
    pub mantissa: UBig,
    pub exponent: isize,
    pub precision: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberError {
    NotANumber,
    /// Past [`Limit::Exponent`].
    OutOfRange,
}

type Outcome = Result<Number, NumberError>;

impl Float {
    fn signed(&self, exponent: isize) -> IBig {
        let magnitude = IBig::from(&self.mantissa << (self.exponent - exponent) as usize);
        if self.negative { -magnitude } else { magnitude }
    }

    /// Rounds to the precision, half to even.
    fn rounded(mut self) -> Outcome {
        let excess = self
            .mantissa
            .bit_len()
            .saturating_sub(usize::from(self.precision));
        if excess > 0 {
            let is_tie = self.mantissa.trailing_zeros() == Some(excess - 1);
            let up = self.mantissa.bit(excess - 1) && (!is_tie || self.mantissa.bit(excess));
            self.mantissa = (self.mantissa >> excess) + UBig::from(u8::from(up));
            self.exponent += excess as isize;
        }
        let zeros = self.mantissa.trailing_zeros();
        self.mantissa >>= zeros.unwrap_or(0);
        self.exponent = zeros.map_or(0, |zeros| self.exponent + zeros as isize);
        let magnitude = self.exponent + self.mantissa.bit_len() as isize;
        if magnitude.unsigned_abs() > Limit::Exponent.max() * 10 / 3 {
            return Err(NumberError::OutOfRange);
        }
        let is_negative_zero = self.negative && zeros.is_none();
        if self.exponent >= 0
            && magnitude <= 63
            && !is_negative_zero
            && let Ok(value) = i64::try_from(self.signed(0))
        {
            return Ok(Number::whole(value, self.precision));
        }
        Ok(Number {
            repr: Repr::Float(Arc::new(self)),
        })
    }

    fn divided(mut self, divisor: &UBig) -> Outcome {
        let shift = (usize::from(self.precision) + divisor.bit_len() + 2)
            .saturating_sub(self.mantissa.bit_len());
        let (quotient, remainder) = (self.mantissa << shift).div_rem(divisor);
        // One more bit records that something was left over, so that a near tie rounds up.
        self.mantissa = (quotient << 1) + UBig::from(u8::from(!remainder.is_zero()));
        self.exponent -= shift as isize + 1;
        self.rounded()
    }
}

impl Number {
    const fn whole(value: i64, precision: u16) -> Number {
        Number {
            repr: Repr::Whole { value, precision },
        }
    }

    /// A number that the engine gets from a machine integer, such as a length or an index.
    pub const fn counted(value: i64) -> Number {
        Number::whole(value, 64)
    }

    pub const fn infinite(negative: bool) -> Number {
        Number {
            repr: Repr::Infinite { negative },
        }
    }

    pub fn from_integer(value: IBig) -> Outcome {
        let negative = value < IBig::ZERO;
        let mantissa = value.unsigned_abs();
        let precision =
            u16::try_from(mantissa.bit_len().max(64)).map_err(|_| NumberError::OutOfRange)?;
        Float {
            negative,
            mantissa,
            exponent: 0,
            precision,
        }
        .rounded()
    }

    pub fn from_f64(value: f64) -> Outcome {
        if !value.is_finite() {
            return if value.is_nan() {
                Err(NumberError::NotANumber)
            } else {
                Ok(Number::infinite(value < 0.0))
            };
        }
        let (biased, fraction) = (
            (value.to_bits() >> 52 & 0x7ff) as isize,
            value.to_bits() & ((1 << 52) - 1),
        );
        let mantissa = UBig::from(if biased == 0 {
            fraction
        } else {
            fraction | 1 << 52
        });
        Float {
            negative: value.is_sign_negative(),
            mantissa,
            exponent: biased.max(1) - 1075,
            precision: 53,
        }
        .rounded()
    }

    /// Reads what the engines read: a sign, decimal digits with a point, an `e` or `p` exponent, or `Inf`.
    pub fn parse(text: &str) -> Outcome {
        let negative = text.starts_with('-');
        if let Ok(value) = text.parse::<i64>()
            && (value != 0 || !negative)
        {
            return Ok(Number::whole(value, WRITTEN));
        }
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        if matches!(unsigned, "Inf" | "inf") {
            return Ok(Number::infinite(negative));
        }
        if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return Err(NumberError::NotANumber);
        }
        let (digits, power) = unsigned
            .split_once(['e', 'E', 'p', 'P'])
            .unwrap_or((unsigned, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let all = format!("{whole}{fraction}");
        let power: i64 = power.parse().map_err(|_| NumberError::NotANumber)?;
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(NumberError::NotANumber);
        }
        if power.unsigned_abs().max(all.len() as u64) > Limit::Exponent.max() as u64 {
            return Err(NumberError::OutOfRange);
        }
        let twos = power as isize - fraction.len() as isize;
        let fives = if unsigned.contains(['p', 'P']) {
            -(fraction.len() as isize)
        } else {
            twos
        };
        let mantissa: UBig = all.parse().map_err(|_| NumberError::NotANumber)?;
        let scale = UBig::from(5u8).pow(fives.unsigned_abs());
        let float = |mantissa| Float {
            negative,
            mantissa,
            exponent: twos,
            precision: WRITTEN,
        };
        if fives >= 0 {
            float(mantissa * scale).rounded()
        } else {
            float(mantissa).divided(&scale)
        }
    }

    /// `None` for an infinity.
    fn float(&self) -> Option<Float> {
        match &self.repr {
            &Repr::Whole { value, precision } => Some(Float {
                negative: value < 0,
                mantissa: value.unsigned_abs().into(),
                exponent: 0,
                precision,
            }),
            Repr::Float(float) => Some(Float::clone(float)),
            Repr::Infinite { .. } => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match &self.repr {
            Repr::Whole { value, .. } => Some(*value),
            _ => self
                .as_integer()
                .and_then(|value| i64::try_from(value).ok()),
        }
    }

    pub fn as_integer(&self) -> Option<IBig> {
        self.float()
            .filter(|float| float.exponent >= 0)
            .map(|float| float.signed(0))
    }

    pub fn as_f64(&self) -> f64 {
        self.format('e', Some(40)).parse().unwrap_or(f64::NAN)
    }

    /// Also true of negative zero.
    fn has_minus(&self) -> bool {
        match &self.repr {
            Repr::Whole { value, .. } => *value < 0,
            Repr::Float(float) => float.negative,
            Repr::Infinite { negative } => *negative,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.as_i64() == Some(0)
    }

    pub fn is_negative(&self) -> bool {
        self.has_minus() && !self.is_zero()
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.repr, Repr::Infinite { .. })
    }

    pub fn compare(&self, other: &Number) -> Ordering {
        if let (Repr::Whole { value: a, .. }, Repr::Whole { value: b, .. }) =
            (&self.repr, &other.repr)
        {
            return a.cmp(b);
        }
        let (Some(a), Some(b)) = (self.float(), other.float()) else {
            let side = |n: &Number| i8::from(n.is_infinite()) * if n.has_minus() { -1 } else { 1 };
            return side(self).cmp(&side(other));
        };
        let exponent = a.exponent.min(b.exponent);
        a.signed(exponent).cmp(&b.signed(exponent))
    }

    /// Two fractions are equal when they print alike, whatever their precisions.
    pub fn equals(&self, other: &Number) -> bool {
        match (&self.repr, &other.repr) {
            (Repr::Float(a), Repr::Float(b))
                if a.exponent < 0 && b.exponent < 0 && a.precision != b.precision =>
            {
                self.to_string() == other.to_string()
            }
            _ => self.compare(other).is_eq(),
        }
    }

    pub fn negated(&self) -> Number {
        let flipped = self.float().and_then(|float| {
            Float {
                negative: !float.negative,
                ..float
            }
            .rounded()
            .ok()
        });
        flipped.unwrap_or_else(|| Number::infinite(!self.has_minus()))
    }

    pub fn abs(&self) -> Number {
        if self.has_minus() {
            self.negated()
        } else {
            self.clone()
        }
    }

    /// Go's `%e`, `%f` or `%g`. With no precision, the shortest digits that read back as this number.
    pub fn format(&self, verb: char, precision: Option<usize>) -> String {
        let sign = if self.has_minus() { "-" } else { "" };
        match self.float() {
            Some(float) if precision.is_some() => {
                format!("{sign}{}", Decimal::exact(&float).format(verb, precision))
            }
            Some(float) => format!("{sign}{}", Decimal::shortest(&float).format(verb, None)),
            None => format!("{}Inf", if self.has_minus() { '-' } else { '+' }),
        }
    }

    /// The string that it converts to.
    pub fn text(&self) -> Text {
        match self.repr {
            Repr::Whole {
                value,
                precision: 64..,
            } => itoa::Buffer::new().format(value).into(),
            _ => self.format('f', None).into(),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        Number::parse(text).unwrap()
    }

    #[test]
    fn prints_the_shortest_decimal_that_reads_back() {
        for (written, printed) in [
            ("1.10", "1.1"),
            ("1e21", "1000000000000000000000"),
            ("-0", "-0"),
            ("3p10", "3072"),
        ] {
            assert_eq!(number(written).to_string(), printed);
        }
        assert_eq!(
            number("0.1").add(&number("0.2")).unwrap().to_string(),
            "0.3"
        );
    }

    #[test]
    fn precision_follows_the_operands() {
        assert_eq!(
            Number::counted(1)
                .divide(&Number::counted(3))
                .unwrap()
                .to_string(),
            "0.33333333333333333334"
        );
        assert!(
            number("1")
                .divide(&Number::counted(3))
                .unwrap()
                .to_string()
                .len()
                > 150
        );
    }

    #[test]
    fn huge_exponents_are_out_of_range_and_not_invalid() {
        assert_eq!(
            Number::parse("1e999999999").unwrap_err(),
            NumberError::OutOfRange
        );
        assert_eq!(Number::parse("1e").unwrap_err(), NumberError::NotANumber);
    }
}
