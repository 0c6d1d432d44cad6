//! Arithmetic, with the precision that the engines give each result.

use super::{Float, Number, NumberError, Outcome, Repr, WRITTEN};
use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

impl Number {
    /// The result of an operation on machine words, where it is exact and no negative zero can arise.
    fn quickly(
        &self,
        other: &Number,
        operation: impl Fn(i64, i64) -> Option<i64>,
    ) -> Option<Number> {
        let (
            &Repr::Whole {
                value: a,
                precision: p,
            },
            &Repr::Whole {
                value: b,
                precision: q,
            },
        ) = (&self.repr, &other.repr)
        else {
            return None;
        };
        operation(a, b)
            .filter(|_| p.max(q) >= 64)
            .map(|value| Number::whole(value, p.max(q)))
    }

    pub fn add(&self, other: &Number) -> Outcome {
        if let Some(sum) = self.quickly(other, i64::checked_add) {
            return Ok(sum);
        }
        let (a, b) = match (self.float(), other.float()) {
            (Some(a), Some(b)) => (a, b),
            (None, None) if self.has_minus() != other.has_minus() => {
                return Err(NumberError::NotANumber);
            }
            (None, _) => return Ok(self.clone()),
            (_, None) => return Ok(other.clone()),
        };
        let exponent = a.exponent.min(b.exponent);
        let sum = a.signed(exponent) + b.signed(exponent);
        let negative = sum < IBig::ZERO || (a.negative && b.negative);
        Float {
            negative,
            mantissa: sum.unsigned_abs(),
            exponent,
            precision: a.precision.max(b.precision),
        }
        .rounded()
    }

    pub fn subtract(&self, other: &Number) -> Outcome {
        self.quickly(other, i64::checked_sub)
            .map_or_else(|| self.add(&other.negated()), Ok)
    }

    pub fn multiply(&self, other: &Number) -> Outcome {
        if let Some(product) = self.quickly(other, |a, b| {
            a.checked_mul(b).filter(|&p| p != 0 || (a >= 0 && b >= 0))
        }) {
            return Ok(product);
        }
        let negative = self.has_minus() != other.has_minus();
        let (Some(a), Some(b)) = (self.float(), other.float()) else {
            let has_zero = self.is_zero() || other.is_zero();
            return if has_zero {
                Err(NumberError::NotANumber)
            } else {
                Ok(Number::infinite(negative))
            };
        };
        let mantissa = a.mantissa * b.mantissa;
        // A product gains the precision that it needs, up to that of written numbers.
        let needed = (mantissa.bit_len() - mantissa.trailing_zeros().unwrap_or(0))
            .min(usize::from(WRITTEN)) as u16;
        let precision = a.precision.max(b.precision).max(needed);
        Float {
            negative,
            mantissa,
            exponent: a.exponent + b.exponent,
            precision,
        }
        .rounded()
    }

    pub fn divide(&self, other: &Number) -> Outcome {
        if let Some(quotient) = self.quickly(other, |a, b| (b > 0 && a % b == 0).then(|| a / b)) {
            return Ok(quotient);
        }
        let negative = self.has_minus() != other.has_minus();
        match (self.float(), other.float()) {
            (None, None) => Err(NumberError::NotANumber),
            _ if self.is_zero() && other.is_zero() => Err(NumberError::NotANumber),
            (Some(a), None) => Float {
                negative,
                mantissa: UBig::ZERO,
                ..a
            }
            .rounded(),
            (Some(a), Some(b)) if !other.is_zero() => {
                let precision = a.precision.max(b.precision);
                Float {
                    negative,
                    mantissa: a.mantissa,
                    exponent: a.exponent - b.exponent,
                    precision,
                }
                .divided(&b.mantissa)
            }
            _ => Ok(Number::infinite(negative)),
        }
    }

    /// The remainder of a division that rounds towards zero. Anything modulo zero is itself.
    pub fn remainder(&self, other: &Number) -> Outcome {
        if other.is_zero() {
            return Ok(self.clone());
        }
        let (Some(own), false) = (self.float(), other.is_infinite()) else {
            return Err(NumberError::NotANumber);
        };
        if let Some(remainder) = self
            .quickly(other, i64::checked_rem)
            .and_then(|number| number.as_i64())
        {
            return Ok(Number::whole(remainder, own.precision));
        }
        let narrowed = |number: Number| match number.float() {
            Some(float) => Float {
                precision: own.precision,
                ..float
            }
            .rounded(),
            None => Ok(number),
        };
        let quotient = self.divide(other)?;
        let times = narrowed(if quotient.has_minus() {
            quotient.ceil()
        } else {
            quotient.floor()
        })?;
        narrowed(self.subtract(&narrowed(other.multiply(&times)?)?)?)
    }

    pub fn floor(&self) -> Number {
        self.to_whole(self.has_minus())
    }

    pub fn ceil(&self) -> Number {
        self.to_whole(!self.has_minus())
    }

    fn to_whole(&self, away_from_zero: bool) -> Number {
        let Repr::Float(float) = &self.repr else {
            return self.clone();
        };
        let mantissa = match usize::try_from(-float.exponent) {
            Ok(0) | Err(_) => &float.mantissa << float.exponent as usize,
            Ok(fraction) => (&float.mantissa >> fraction) + UBig::from(u8::from(away_from_zero)),
        };
        let negative = float.negative && !mantissa.is_zero();
        Float {
            negative,
            mantissa,
            exponent: 0,
            precision: float.precision,
        }
        .rounded()
        .unwrap_or_else(|_| self.clone())
    }
}
