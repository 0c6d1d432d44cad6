//! Functions over timestamps and durations.

use super::{Args, BadArgument, CallResult, Function, Gives, Id, Param, function};
use crate::lang::value::{Number, Value};
use jiff::SignedDuration;
use jiff::civil::DateTime;

const TWO: &[Param] = &[Param::String, Param::String];

pub const ALL: &[Function] = &[
    function(Id::FormatDate, TWO, Gives::String, formatdate),
    function(Id::TimeAdd, TWO, Gives::String, timeadd),
    function(Id::TimeCmp, TWO, Gives::Number, timecmp),
];

struct Time {
    local: DateTime,
    offset_minutes: i64,
}

/// Reads the fields of a timestamp in order.
struct Fields<'a>(&'a str);

impl Fields<'_> {
    fn number(&mut self, digits: std::ops::RangeInclusive<usize>) -> Option<i32> {
        let length = self.0.bytes().take_while(u8::is_ascii_digit).count();
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        digits.contains(&length).then(|| taken.parse().ok())?
    }

    fn take(&mut self, any_of: &str) -> Option<char> {
        let first = self
            .0
            .chars()
            .next()
            .filter(|first| any_of.contains(*first))?;
        self.0 = &self.0[1..];
        Some(first)
    }

    fn after(&mut self, separator: &str, shortest: usize) -> Option<i8> {
        self.take(separator)?;
        self.number(shortest..=2).map(|number| number as i8)
    }

    fn date(&mut self, shortest: usize) -> Option<jiff::civil::Date> {
        jiff::civil::Date::new(
            self.number(4..=4)? as i16,
            self.after("-", shortest)?,
            self.after("-", shortest)?,
        )
        .ok()
    }

    fn clock(&mut self, separator: &str, shortest: usize) -> Option<jiff::civil::Time> {
        let (hour, minute, second) = (
            self.after(separator, 1)?,
            self.after(":", shortest)?,
            self.after(":", shortest)?,
        );
        let mut nanoseconds = 0;
        if self.take(".,").is_some() {
            let (digits, rest) = self
                .0
                .split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
            nanoseconds = format!("{:0<9}", digits.get(..digits.len().clamp(1, 9))?)
                .parse()
                .ok()?;
            self.0 = rest;
        }
        jiff::civil::Time::new(hour, minute, second, nanoseconds).ok()
    }

    fn offset(&mut self) -> Option<i64> {
        let sign = match self.take("Z+-")? {
            'Z' => return self.0.is_empty().then_some(0),
            '+' => 1,
            _ => -1,
        };
        let (hours, minutes) = (
            i64::from(self.number(2..=2)?),
            i64::from(self.after(":", 2)?),
        );
        (self.0.is_empty() && hours <= 24 && minutes <= 60).then_some(sign * (hours * 60 + minutes))
    }
}

impl Time {
    fn parse(text: &str) -> Option<Time> {
        let mut fields = Fields(text);
        Some(Time {
            local: fields.date(2)?.to_datetime(fields.clock("T", 2)?),
            offset_minutes: fields.offset()?,
        })
    }

    fn zone(&self, separator: &str, utc: Option<&str>) -> String {
        let (sign, minutes) = (
            if self.offset_minutes < 0 { '-' } else { '+' },
            self.offset_minutes.abs(),
        );
        let numeric = || format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60);
        utc.filter(|_| minutes == 0)
            .map_or_else(numeric, str::to_owned)
    }

    fn rfc3339(&self) -> String {
        format!(
            "{}{}",
            self.local.strftime("%Y-%m-%dT%H:%M:%S"),
            self.zone(":", Some("Z"))
        )
    }

    fn verb(&self, verb: &str) -> Option<String> {
        let pattern = match verb {
            "YY" => return Some(format!("{:02}", self.local.year() % 100)),
            "YYYY" => "%Y",
            "M" => "%-m",
            "MM" => "%m",
            "MMM" => "%b",
            "MMMM" => "%B",
            "D" => "%-d",
            "DD" => "%d",
            "EEE" => "%a",
            "EEEE" => "%A",
            "h" => "%-H",
            "hh" => "%H",
            "H" => "%-I",
            "HH" => "%I",
            "AA" => "%p",
            "aa" => "%P",
            "m" => "%-M",
            "mm" => "%M",
            "s" => "%-S",
            "ss" => "%S",
            "Z" => return Some(self.zone(":", Some("Z"))),
            "ZZZ" => return Some(self.zone("", Some("UTC"))),
            "ZZZZ" => return Some(self.zone("", None)),
            "ZZZZZ" => return Some(self.zone(":", None)),
            _ => return None,
        };
        Some(self.local.strftime(pattern).to_string())
    }
}

/// A YAML timestamp, in the RFC 3339 form that `yamldecode` gives it.
pub fn from_yaml(text: &str) -> Option<String> {
    let mut fields = Fields(text);
    let date = fields.date(1)?;
    let (clock, offset_minutes) = match fields.0.chars().next() {
        None => (jiff::civil::Time::midnight(), 0),
        Some(' ') => (fields.clock(" ", 1)?, fields.0.is_empty().then_some(0)?),
        Some(_) => (fields.clock("Tt", 1)?, fields.offset()?),
    };
    Some(
        Time {
            local: date.to_datetime(clock),
            offset_minutes,
        }
        .rfc3339(),
    )
}

fn time(a: &Args<'_>, index: usize) -> Result<Time, BadArgument> {
    Time::parse(a.str(index)).ok_or_else(|| {
        a.needs(
            index,
            "an RFC 3339 timestamp such as `\"2030-01-31T12:00:00Z\"`",
        )
    })
}

/// Go's notation, such as `-1.5h30s`.
fn duration(text: &str) -> Option<SignedDuration> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut total: i64 = 0;
    while rest != "0" || rest.len() + 1 < text.len() {
        let (amount, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (unit, after) = after.split_at(
            after
                .find(|c: char| c.is_ascii_digit() || c == '.')
                .unwrap_or(after.len()),
        );
        let nanoseconds: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let (whole, fraction) = Some(amount.split_once('.').unwrap_or((amount, "")))
            .filter(|parts| *parts != ("", ""))?;
        let fraction = format!("0.{fraction}0").parse::<f64>().ok()? * nanoseconds as f64;
        total = format!("0{whole}")
            .parse::<i64>()
            .ok()?
            .checked_mul(nanoseconds)?
            .checked_add(fraction as i64)?
            .checked_add(total)?;
        if after.is_empty() {
            break;
        }
        rest = after;
    }
    Some(SignedDuration::from_nanos(if text.starts_with('-') {
        -total
    } else {
        total
    }))
}

fn timeadd(a: &Args<'_>) -> CallResult {
    let start = time(a, 0)?;
    let span = duration(a.str(1))
        .ok_or_else(|| a.needs(1, "a duration such as `\"1h30m\"`, in hours at most"))?;
    Ok(start
        .local
        .checked_add(span)
        .map_or(Value::OPAQUE, |local| {
            Value::string(Time { local, ..start }.rfc3339())
        }))
}

fn timecmp(a: &Args<'_>) -> CallResult {
    let (first, second) = (time(a, 0)?, time(a, 1)?);
    let zones = SignedDuration::from_mins(first.offset_minutes - second.offset_minutes);
    Ok(Number::counted(first.local.duration_since(second.local).cmp(&zones) as i64).into())
}

fn formatdate(a: &Args<'_>) -> CallResult {
    let (time, mut rest, mut out) = (time(a, 1)?, a.str(0), String::new());
    while let Some(first) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix("''") {
            out.push('\'');
            rest = after;
        } else if first == '\'' {
            rest = quoted_text(&rest[1..], &mut out)
                .ok_or_else(|| a.needs(0, "a layout whose quotes are closed"))?;
        } else if first.is_ascii_alphabetic() {
            let (verb, after) = rest.split_at(rest.len() - rest.trim_start_matches(first).len());
            out += &time.verb(verb).ok_or_else(|| {
                a.needs(
                    0,
                    "a layout such as `\"YYYY-MM-DD\"`, with other letters in `'`",
                )
            })?;
            rest = after;
        } else {
            out.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    Ok(Value::string(out))
}

/// Copies text up to its closing quote, in which `''` is a quote, and returns what follows.
fn quoted_text<'a>(mut rest: &'a str, out: &mut String) -> Option<&'a str> {
    loop {
        let (text, after) = rest.split_once('\'')?;
        out.push_str(text);
        let Some(more) = after.strip_prefix('\'') else {
            return Some(after);
        };
        out.push('\'');
        rest = more;
    }
}
