//! `format` and `formatlist`.

use super::strings::{character_count, characters};
use super::{Args, BadArgument, CallResult, Function, Gives, Id, Param, Quirk, function};
use crate::lang::value::{Kind, Number, Type, Value, json};
use dashu_int::ops::UnsignedAbs;

pub const ALL: &[Function] = &[
    function(Id::Format, &[Param::String], Gives::String, |a| {
        format(a, &a.values[1..].iter().collect::<Vec<_>>())
    })
    .variadic(Param::Nullable)
    .quirk(Quirk::NullMayBeUnknown),
    function(Id::FormatList, &[Param::String], Gives::Strings, formatlist)
        .variadic(Param::Nullable)
        .quirk(Quirk::NullMayBeUnknown),
];

struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    argument: Option<usize>,
    letter: char,
}

fn take<'a>(rest: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !test(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn take_number(rest: &mut &str) -> usize {
    take(rest, |c| c.is_ascii_digit())
        .bytes()
        .fold(0, |n: usize, digit| {
            n.saturating_mul(10)
                .saturating_add(usize::from(digit - b'0'))
        })
}

impl<'a> Verb<'a> {
    /// Reads what follows a `%`.
    fn parse(rest: &mut &'a str) -> Option<Verb<'a>> {
        let (flags, width) = (take(rest, |c| "0#-+ ".contains(c)), take_number(rest));
        let mut verb = Verb {
            flags,
            width,
            precision: None,
            argument: None,
            letter: ' ',
        };
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            verb.precision = Some(take_number(rest));
        }
        if let Some(after) = rest.strip_prefix('[') {
            *rest = after;
            verb.argument = Some(take_number(rest).checked_sub(1)?);
            *rest = rest.strip_prefix(']')?;
        }
        verb.letter = rest
            .chars()
            .next()
            .filter(|letter| "vtbdoxXeEfgGsq".contains(*letter))?;
        *rest = &rest[1..];
        Some(verb)
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn padded(&self, text: &str) -> String {
        let padding = if self.has('0') { "0" } else { " " }
            .repeat(self.width.saturating_sub(character_count(text)));
        if self.has('-') {
            format!("{text}{padding}")
        } else {
            format!("{padding}{text}")
        }
    }

    fn signed(&self, negative: bool, prefix: &str, digits: &str, fills_with_zeros: bool) -> String {
        let sign = [(negative, "-"), (self.has('+'), "+"), (self.has(' '), " ")]
            .into_iter()
            .find(|(applies, _)| *applies);
        let lead = format!("{}{prefix}", sign.map_or("", |(_, sign)| sign));
        let missing = self.width.saturating_sub(lead.len() + digits.len());
        match () {
            _ if fills_with_zeros => format!("{lead}{}{digits}", "0".repeat(missing)),
            _ if self.has('-') => format!("{lead}{digits}{}", " ".repeat(missing)),
            _ => format!("{}{lead}{digits}", " ".repeat(missing)),
        }
    }

    fn integer(&self, number: &Number) -> Option<String> {
        let magnitude = number.as_integer()?.unsigned_abs();
        let (prefix, digits) = match self.letter {
            _ if self.precision == Some(0) && magnitude.is_zero() => return Some(String::new()),
            'b' => ("0b", format!("{magnitude:b}")),
            'o' => ("0", format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            _ => ("", magnitude.to_string()),
        };
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let zeros = self.has('0') && !self.has('-') && self.precision.is_none();
        Some(self.signed(
            number.is_negative(),
            if self.has('#') { prefix } else { "" },
            &digits,
            zeros,
        ))
    }

    fn float(&self, number: &Number) -> String {
        let text = number.format(
            self.letter,
            self.precision
                .or((!matches!(self.letter, 'g' | 'G')).then_some(6)),
        );
        let zeros = self.has('0') && !self.has('-') && !number.is_infinite();
        self.signed(
            text.starts_with('-'),
            "",
            text.trim_start_matches('-'),
            zeros,
        )
    }

    fn apply(&self, a: &Args<'_>, index: usize, value: &Value) -> Result<String, BadArgument> {
        BadArgument::unless_fits(self.width.max(self.precision.unwrap_or(0)))?;
        let (ty, what) = match self.letter {
            'v' => (Type::Any, "a finite number"),
            't' => (Type::Bool, "a bool for `%t`"),
            's' | 'q' => (Type::String, "a string for `%s`"),
            'e' | 'E' | 'f' | 'g' | 'G' => (Type::Number, "a number for `%f`"),
            _ => (Type::Number, "a whole number for `%d`"),
        };
        let refused = || a.part_needs(index, value, what);
        let value = a.convert(index, value, &ty).map_err(|_| refused())?;
        Ok(match (self.letter, &value.kind) {
            (_, Kind::Opaque(_)) => {
                return Err(BadArgument::limit(crate::base::source::Limit::Exponent));
            }
            ('v', Kind::String(text)) if !self.has('#') => self.padded(text),
            ('v', Kind::Number(number)) if !self.has('#') => self.padded(&number.format('g', None)),
            ('v', _) => self.padded(&json::encode(&value).ok_or_else(refused)?),
            (_, Kind::Bool(flag)) => flag.to_string(),
            ('e' | 'E' | 'f' | 'g' | 'G', Kind::Number(number)) => self.float(number),
            (_, Kind::Number(number)) => self.integer(number).ok_or_else(refused)?,
            (_, Kind::String(text)) => {
                let mut kept = match self.precision {
                    None | Some(0) => text.to_string(),
                    Some(most) => characters(text).into_iter().take(most).collect(),
                };
                if self.letter == 'q' {
                    json::write_string(&std::mem::take(&mut kept), &mut kept);
                }
                self.padded(&kept)
            }
            _ => return Err(refused()),
        })
    }
}

fn format(a: &Args<'_>, values: &[&Value]) -> CallResult {
    let (mut rest, mut out, mut next, mut used) = (a.str(0), String::new(), 0, 0);
    while let Some((text, after)) = rest.split_once('%') {
        out.push_str(text);
        rest = after;
        if let Some(after) = rest.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let verb = Verb::parse(&mut rest)
            .ok_or_else(|| a.needs(0, "a known verb after each `%`, or `%%`"))?;
        let index = verb.argument.unwrap_or(next);
        let value = values.get(index).ok_or_else(|| {
            a.needs(0, "no more verbs than it has values ({})")
                .with(values.len())
        })?;
        out += &verb.apply(a, index + 1, value)?;
        BadArgument::unless_fits(out.len() / 16)?;
        next = index + 1;
        used = used.max(next);
    }
    if used < values.len() {
        return Err(a
            .needs(0, "a verb for each of its {} values")
            .with(values.len()));
    }
    Ok(Value::string(out + rest))
}

fn formatlist(a: &Args<'_>) -> CallResult {
    let mut lists = a
        .values
        .iter()
        .enumerate()
        .filter(|(_, value)| value.as_sequence().is_some());
    let rows = lists
        .clone()
        .next()
        .map_or(1, |(_, list)| list.child_count());
    if let Some((index, _)) = lists.find(|(_, list)| list.child_count() != rows) {
        return Err(a.needs(index, "lists of one length ({})").with(rows));
    }
    let mut weight = 0;
    let row = |row: usize| {
        let values: Vec<&Value> = a.values[1..]
            .iter()
            .map(|value| value.items().get(row).unwrap_or(value))
            .collect();
        let origin = crate::lang::value::Origin::combined(
            values.iter().map(|value| value.origin).chain([a[0].origin]),
        );
        let text = format(a, &values)?.at(origin);
        weight += text.weight();
        BadArgument::unless_fits(weight).map(|()| text)
    };
    Ok(Value::list(
        Type::String,
        (0..rows).map(row).collect::<Result<_, _>>()?,
    ))
}
