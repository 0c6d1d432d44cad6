//! Decimal digits of a binary float, and Go's ways to lay them out.

use super::number::Float;
use dashu_int::UBig;
use dashu_int::ops::BitTest;

/// `0.digits * 10^point`, without trailing zeros. Zero has no digits.
pub struct Decimal {
    digits: Vec<u8>,
    point: isize,
}

impl Decimal {
    fn of(mantissa: &UBig, exponent: isize) -> Decimal {
        if mantissa.is_zero() {
            return Decimal {
                digits: Vec::new(),
                point: 0,
            };
        }
        let scale = exponent.unsigned_abs();
        let whole = if exponent >= 0 {
            mantissa << scale
        } else {
            mantissa * UBig::from(5u8).pow(scale)
        };
        let digits = whole.to_string().into_bytes();
        let (length, point) = (digits.len(), digits.len() as isize + exponent.min(0));
        Decimal { digits, point }.cut(length, false)
    }

    pub(super) fn exact(float: &Float) -> Decimal {
        Decimal::of(&float.mantissa, float.exponent)
    }

    /// The fewest digits that stay nearer to this float than to either neighbour.
    pub(super) fn shortest(float: &Float) -> Decimal {
        let exact = Decimal::exact(float);
        if exact.digits.is_empty() {
            return exact;
        }
        let spare = (usize::from(float.precision) + 1)
            .saturating_sub(float.mantissa.bit_len())
            .max(1);
        let (halves, exponent) = (&float.mantissa << spare, float.exponent - spare as isize);
        let lower = Decimal::of(&(&halves - UBig::ONE), exponent);
        let upper = Decimal::of(&(&halves + UBig::ONE), exponent);
        let ties_come_here = !halves.bit(1);
        for length in 1..=exact.digits.len() {
            let [low, own, high] =
                [&lower, &exact, &upper].map(|decimal| decimal.digit(length as isize - 1));
            let may_truncate = low != own || (ties_come_here && length == lower.digits.len());
            let may_raise =
                own != high && (ties_come_here || own + 1 < high || length < upper.digits.len());
            match (may_truncate, may_raise) {
                (true, true) => return exact.rounded(length as isize),
                (false, false) => {}
                _ => return exact.cut(length, may_raise),
            }
        }
        exact
    }

    fn digit(&self, index: isize) -> u8 {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.digits.get(index))
            .copied()
            .unwrap_or(b'0')
    }

    fn cut(mut self, length: usize, raise: bool) -> Decimal {
        self.digits.truncate(length);
        while self
            .digits
            .pop_if(|last| *last == if raise { b'9' } else { b'0' })
            .is_some()
        {}
        match self.digits.last_mut() {
            Some(last) => *last += u8::from(raise),
            None if raise => {
                return Decimal {
                    digits: vec![b'1'],
                    point: self.point + 1,
                };
            }
            None => self.point = 0,
        }
        self
    }

    /// Keeps `length` digits, rounding half to even.
    fn rounded(self, length: isize) -> Decimal {
        if length < 0 || length as usize >= self.digits.len() {
            return self;
        }
        let next = self.digit(length);
        let is_tie = next == b'5' && length as usize + 1 == self.digits.len();
        let raise = if is_tie {
            self.digit(length - 1) % 2 == 1
        } else {
            next >= b'5'
        };
        self.cut(length as usize, raise)
    }

    pub(super) fn format(self, verb: char, precision: Option<usize>) -> String {
        let (count, point) = (self.digits.len() as isize, self.point);
        let letter = if verb.is_ascii_uppercase() { 'E' } else { 'e' };
        match (
            verb.to_ascii_lowercase(),
            precision.map(|precision| precision as isize),
        ) {
            ('f', Some(places)) => self.rounded(point + places).fixed(places),
            ('f', None) => self.fixed(count - point),
            ('e', places) => self
                .rounded(places.map_or(count, |p| p + 1))
                .scientific(letter, places.unwrap_or(count - 1)),
            (_, wanted) => {
                let wanted = wanted.map(|digits| digits.max(1));
                let kept = self.rounded(wanted.unwrap_or(count));
                let (count, point) = (kept.digits.len() as isize, kept.point);
                let threshold = wanted.map_or(6, |wanted| {
                    if wanted > count && count >= point {
                        count
                    } else {
                        wanted
                    }
                });
                if count > 0 && (point - 1 < -4 || point > threshold) {
                    kept.scientific(letter, count - 1)
                } else {
                    kept.fixed(count - point)
                }
            }
        }
    }

    fn run(&self, indexes: std::ops::Range<isize>) -> String {
        indexes.map(|index| char::from(self.digit(index))).collect()
    }

    fn fixed(&self, places: isize) -> String {
        let whole = if self.point > 0 {
            self.run(0..self.point)
        } else {
            "0".to_owned()
        };
        if places > 0 {
            format!("{whole}.{}", self.run(self.point..self.point + places))
        } else {
            whole
        }
    }

    fn scientific(&self, letter: char, places: isize) -> String {
        let fraction = if places > 0 {
            format!(".{}", self.run(1..places + 1))
        } else {
            String::new()
        };
        let exponent = if self.digits.is_empty() {
            0
        } else {
            self.point - 1
        };
        format!("{}{fraction}{letter}{exponent:+03}", self.run(0..1))
    }
}
