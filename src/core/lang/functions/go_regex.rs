//! Translates a pattern from Go's syntax to that of the `regex` crate, and refuses what Go refuses.

use std::fmt::Write;

const MAX_REPEATS: u32 = 1000;
const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

#[derive(Debug, PartialEq)]
pub struct Translation {
    pub pattern: String,
    /// The name of each capture group, which is empty if it has none.
    pub groups: Vec<String>,
    /// The most times that any part is repeated.
    pub repeats: usize,
}

#[derive(Debug, PartialEq)]
pub struct Invalid;

type Parsed<T> = Result<T, Invalid>;

/// With an `alphabet` (the inside of a class), every class is cut down to it, which compiles far faster.
pub fn translate(pattern: &str, alphabet: Option<&str>) -> Parsed<Translation> {
    let mut translator = Translator {
        rest: pattern,
        alphabet,
        out: String::new(),
        groups: Vec::new(),
    };
    let repeats = translator.run()? as usize;
    Ok(Translation {
        pattern: translator.out,
        groups: translator.groups,
        repeats,
    })
}

struct Translator<'a> {
    rest: &'a str,
    alphabet: Option<&'a str>,
    out: String,
    groups: Vec<String>,
}

/// An open group, or the whole pattern.
#[derive(Default)]
struct Level {
    /// The largest product of nested counts so far.
    repeats: u32,
    /// The product of the counts in the last item, if there is one to repeat.
    last: Option<u32>,
}

fn literal(code: u32) -> String {
    match char::from_u32(code) {
        Some(c) if c.is_ascii_alphanumeric() => c.to_string(),
        _ => format!("\\x{{{code:x}}}"),
    }
}

impl Translator<'_> {
    fn next(&mut self) -> Parsed<char> {
        let first = self.rest.chars().next().ok_or(Invalid)?;
        self.rest = &self.rest[first.len_utf8()..];
        Ok(first)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn until(&mut self, end: &str) -> Parsed<&str> {
        let (taken, rest) = self.rest.split_once(end).ok_or(Invalid)?;
        self.rest = rest;
        Ok(taken)
    }

    fn run(&mut self) -> Parsed<u32> {
        let (mut outer, mut level, mut after_repeat) = (Vec::new(), Level::default(), false);
        while !self.rest.is_empty() {
            if let Some((operator, count)) = self.repetition()? {
                let repeats = level.last.filter(|_| !after_repeat).ok_or(Invalid)? * count.max(1);
                if repeats > MAX_REPEATS {
                    return Err(Invalid);
                }
                let lazy = if self.eat("?") { "?" } else { "" };
                self.out.extend([&operator, lazy]);
                (level.repeats, after_repeat) = (level.repeats.max(repeats), true);
                continue;
            }
            after_repeat = false;
            match self.next()? {
                '(' if self.open_group()? => outer.push(std::mem::take(&mut level)),
                '(' => {}
                ')' => {
                    let inner = std::mem::replace(&mut level, outer.pop().ok_or(Invalid)?)
                        .repeats
                        .max(1);
                    level = Level {
                        repeats: level.repeats.max(inner),
                        last: Some(inner),
                    };
                    self.out.push(')');
                }
                '|' => {
                    level.last = None;
                    self.out.push('|');
                }
                other => {
                    self.item(other)?;
                    level.last = Some(1);
                }
            }
        }
        if outer.is_empty() {
            Ok(level.repeats)
        } else {
            Err(Invalid)
        }
    }

    /// A repetition operator and its count. A brace that starts no count is a literal.
    fn repetition(&mut self) -> Parsed<Option<(String, u32)>> {
        if self.rest.starts_with(['*', '+', '?']) {
            return Ok(Some((self.next()?.to_string(), 1)));
        }
        let Some((inside, rest)) = self
            .rest
            .strip_prefix('{')
            .and_then(|rest| rest.split_once('}'))
        else {
            return Ok(None);
        };
        let number = |digits: &str| {
            let is_number = digits.bytes().all(|byte| byte.is_ascii_digit())
                && (digits == "0" || digits.starts_with(|c| c != '0'));
            is_number.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
        let (Some(least), Some(most)) = (
            number(least),
            number(if most.is_empty() { least } else { most }),
        ) else {
            return Ok(None);
        };
        self.rest = rest;
        if least > most || most > MAX_REPEATS {
            Err(Invalid)
        } else {
            Ok(Some((format!("{{{inside}}}"), most)))
        }
    }

    /// Reads what follows `(`. Returns `false` for flags alone, which open nothing.
    fn open_group(&mut self) -> Parsed<bool> {
        if self.eat("?P<") || self.eat("?<") {
            let name = self.until(">")?.to_owned();
            if name.is_empty()
                || !name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            {
                return Err(Invalid);
            }
            self.groups.push(name);
        } else if self.eat("?") {
            return self.flags();
        } else {
            self.groups.push(String::new());
        }
        self.out.push('(');
        Ok(true)
    }

    fn flags(&mut self) -> Parsed<bool> {
        let (flags, rest) = self
            .rest
            .split_at(self.rest.find([':', ')']).ok_or(Invalid)?);
        let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
        if flags.ends_with('-')
            || !on
                .chars()
                .chain(off.chars())
                .all(|flag| "imsU".contains(flag))
        {
            return Err(Invalid);
        }
        self.rest = rest;
        let end = self.next()?;
        if end == ':' || !flags.is_empty() {
            let _ = write!(self.out, "(?{flags}{end}");
        }
        Ok(end == ':')
    }

    fn item(&mut self, first: char) -> Parsed<()> {
        let item = match first {
            '.' | '^' | '$' => first.to_string(),
            '[' => {
                let class = self.class()?;
                self.within_alphabet(&class)
            }
            '\\' if self.eat("A") => "\\A".to_owned(),
            '\\' if self.eat("z") => "\\z".to_owned(),
            '\\' if self.eat("b") => "(?-u:\\b)".to_owned(),
            '\\' if self.eat("B") => "(?-u:\\B)".to_owned(),
            '\\' if self.eat("Q") => {
                let (text, rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
                self.rest = rest;
                text.chars().map(|c| literal(c.into())).collect()
            }
            '\\' => match self.class_escape()? {
                Some(class) => self.within_alphabet(&class),
                None => literal(self.escape()?),
            },
            _ => literal(first.into()),
        };
        self.out += &item;
        Ok(())
    }

    fn within_alphabet(&self, class: &str) -> String {
        self.alphabet.map_or_else(
            || class.to_owned(),
            |alphabet| format!("[{class}&&[{alphabet}]]"),
        )
    }

    /// After a backslash: `\d`, `\pL` and their like. In Go the short ones are ASCII.
    fn class_escape(&mut self) -> Parsed<Option<String>> {
        let Some(letter) = self
            .rest
            .chars()
            .next()
            .filter(|letter| "dDsSwWpP".contains(*letter))
        else {
            return Ok(None);
        };
        self.next()?;
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".to_owned(),
            's' => "\\t\\n\\f\\r ".to_owned(),
            'w' => "0-9A-Za-z_".to_owned(),
            _ => {
                let name = if self.eat("{") {
                    self.until("}")?.to_owned()
                } else {
                    self.next()?.to_string()
                };
                negated ^= name.starts_with('^');
                format!("\\p{{{}}}", name.strip_prefix('^').unwrap_or(&name))
            }
        };
        Ok(Some(format!(
            "[{}{members}]",
            if negated { "^" } else { "" }
        )))
    }

    /// After a backslash: one character.
    fn escape(&mut self) -> Parsed<u32> {
        let is_octal = |c: char| c.is_digit(8);
        let hex = |digits: &str| {
            let code = u32::from_str_radix(digits, 16)
                .ok()
                .filter(|_| !digits.starts_with('+'));
            code.filter(|&code| code <= char::MAX.into()).ok_or(Invalid)
        };
        match self.next()? {
            first @ '0'..='7' if first == '0' || self.rest.starts_with(is_octal) => {
                let (digits, rest) = self.rest.split_at(
                    self.rest
                        .chars()
                        .take(2)
                        .take_while(|c| is_octal(*c))
                        .count(),
                );
                self.rest = rest;
                u32::from_str_radix(&format!("{first}{digits}"), 8).map_err(|_| Invalid)
            }
            'x' if self.eat("{") => hex(self.until("}")?),
            'x' => hex(&format!("{}{}", self.next()?, self.next()?)),
            'a' => Ok(7),
            't' => Ok(9),
            'n' => Ok(10),
            'v' => Ok(11),
            'f' => Ok(12),
            'r' => Ok(13),
            other if other.is_ascii() && !other.is_ascii_alphanumeric() => Ok(other.into()),
            _ => Err(Invalid),
        }
    }

    /// After `[`. Go has no nested classes and no set operators, so every member is written out as a code.
    fn class(&mut self) -> Parsed<String> {
        let mut class = String::from(if self.eat("^") { "[^" } else { "[" });
        loop {
            class += &self.class_member()?;
            if self.eat("]") {
                return Ok(class + "]");
            }
        }
    }

    fn class_member(&mut self) -> Parsed<String> {
        if let Some((name, rest)) = self
            .rest
            .strip_prefix("[:")
            .and_then(|rest| rest.split_once(":]"))
        {
            self.rest = rest;
            let is_known = POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name));
            return if is_known {
                Ok(format!("[:{name}:]"))
            } else {
                Err(Invalid)
            };
        }
        let low = match self.next()? {
            '\\' => match self.class_escape()? {
                Some(class) => return Ok(class),
                None => self.escape()?,
            },
            other => other.into(),
        };
        if self.rest.starts_with("-]") || !self.eat("-") {
            return Ok(literal(low));
        }
        let high = if self.eat("\\") {
            self.escape()?
        } else {
            self.next()?.into()
        };
        if low <= high {
            Ok(format!("{}-{}", literal(low), literal(high)))
        } else {
            Err(Invalid)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, text: &str) -> bool {
        regex::Regex::new(&translate(pattern, None).unwrap().pattern)
            .unwrap()
            .is_match(text)
    }

    #[test]
    fn go_reads_these_as_literals() {
        for (pattern, text) in [
            ("^a{$", "a{"),
            ("^[a[]$", "["),
            (r"^\Qa.b\E$", "a.b"),
            (r"^\<$", "<"),
            ("^[a&&b]$", "&"),
        ] {
            assert!(matches(pattern, text), "{pattern}");
        }
        assert!(!matches(r"\d", "١"));
    }

    #[test]
    fn go_refuses_these() {
        for pattern in [
            "a**",
            "a{1001}",
            "(?x)a",
            "(?=a)",
            "(a{50}){50}",
            r"\1",
            "[b-a]",
            "(",
            ")",
            "*",
            "[[:nope:]]",
        ] {
            assert_eq!(translate(pattern, None), Err(Invalid), "{pattern}");
        }
    }
}
