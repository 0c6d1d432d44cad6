//! Functions over text.

use super::{
    Args, BadArgument, CallResult, Flow, Function, Gives, Id, Param::*, Selection, function,
};
use crate::lang::value::{Type, Value};
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

pub const ALL: &[Function] = &[
    function(Id::Chomp, &[String], Gives::String, |a| {
        Ok(Value::string(a.str(0).trim_end_matches(['\r', '\n'])))
    }),
    function(Id::EndsWith, &[String, String], Gives::Bool, |a| {
        Ok(a.str(0).ends_with(a.str(1)).into())
    }),
    function(Id::Indent, &[Number, String], Gives::String, indent),
    function(Id::Join, &[String], Gives::String, join).variadic(Strings),
    function(Id::Lower, &[String], Gives::String, |a| {
        Ok(in_case(a.str(0), str::to_ascii_lowercase, lower))
    }),
    function(Id::Sort, &[Strings], Gives::Strings, sort).flow(Flow::Elements(Selection::All)),
    function(Id::Split, &[String, String], Gives::Strings, split),
    function(Id::StartsWith, &[String, String], Gives::Bool, |a| {
        Ok(a.str(0).starts_with(a.str(1)).into())
    }),
    function(Id::StrContains, &[String, String], Gives::Bool, |a| {
        Ok(a.str(0).contains(a.str(1)).into())
    }),
    function(Id::StrRev, &[String], Gives::String, |a| {
        Ok(Value::string(
            characters(a.str(0)).into_iter().rev().collect::<Text>(),
        ))
    }),
    function(Id::Substr, &[String, Number, Number], Gives::String, substr),
    function(Id::Title, &[String], Gives::String, title),
    function(Id::Trim, &[String, String], Gives::String, |a| {
        Ok(Value::string(
            a.str(0).trim_matches(|c| a.str(1).contains(c)),
        ))
    }),
    function(Id::TrimPrefix, &[String, String], Gives::String, |a| {
        Ok(Value::string(
            a.str(0).strip_prefix(a.str(1)).unwrap_or(a.str(0)),
        ))
    }),
    function(Id::TrimSpace, &[String], Gives::String, |a| {
        Ok(Value::string(a.str(0).trim()))
    }),
    function(Id::TrimSuffix, &[String, String], Gives::String, |a| {
        Ok(Value::string(
            a.str(0).strip_suffix(a.str(1)).unwrap_or(a.str(0)),
        ))
    }),
    function(Id::Upper, &[String], Gives::String, |a| {
        Ok(in_case(a.str(0), str::to_ascii_uppercase, upper))
    }),
];

type Text = std::string::String;

/// What a reader sees as characters. Unlike current Unicode, the engines do not join Indic conjuncts.
pub fn characters(text: &str) -> Vec<&str> {
    if is_one_byte_each(text) {
        return (0..text.len()).map(|at| &text[at..=at]).collect();
    }
    let mut found = Vec::new();
    for cluster in text.graphemes(true) {
        let (mut start, mut after_mark) = (0, false);
        for (at, c) in cluster.char_indices() {
            if after_mark
                && c.is_alphabetic()
                && !is_combining_mark(c)
                && !matches!(c, '\u{e33}' | '\u{eb3}')
            {
                found.push(&cluster[std::mem::replace(&mut start, at)..at]);
            }
            after_mark = is_combining_mark(c) || (after_mark && c == '\u{200d}');
        }
        found.push(&cluster[start..]);
    }
    found
}

/// CRLF is one character.
fn is_one_byte_each(text: &str) -> bool {
    text.is_ascii() && !text.contains('\r')
}

pub fn character_count(text: &str) -> usize {
    if is_one_byte_each(text) {
        text.len()
    } else {
        characters(text).len()
    }
}

fn in_case(text: &str, of_ascii: fn(&str) -> Text, of_any: fn(char) -> char) -> Value {
    if text.is_ascii() {
        Value::string(of_ascii(text))
    } else {
        map_characters(text, of_any)
    }
}

fn map_characters(text: &str, map: impl FnMut(char) -> char) -> Value {
    let mut mapped = Text::with_capacity(text.len());
    mapped.extend(text.chars().map(map));
    Value::string(mapped)
}

/// Go maps one character to one, so `ß` stays as it is.
fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 {
        mapped.next().unwrap_or(c)
    } else {
        c
    }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn title(a: &Args<'_>) -> CallResult {
    let separates = |c: char| {
        if c.is_ascii() {
            !c.is_ascii_alphanumeric() && c != '_'
        } else {
            c.is_whitespace()
        }
    };
    let mut starts_word = true;
    Ok(map_characters(a.str(0), |c| {
        if std::mem::replace(&mut starts_word, separates(c)) {
            upper(c)
        } else {
            c
        }
    }))
}

fn indent(a: &Args<'_>) -> CallResult {
    let spaces =
        usize::try_from(a.whole(0)?).map_err(|_| a.needs(0, "a number that is not negative"))?;
    BadArgument::unless_fits(spaces.saturating_mul(a.str(1).matches('\n').count().max(1)) / 16)?;
    Ok(Value::string(
        a.str(1).replace('\n', &format!("\n{}", " ".repeat(spaces))),
    ))
}

/// The strings of a `list(string)`, which may hold no null.
fn texts<'a>(a: &'a Args<'_>, index: usize) -> Result<Vec<&'a str>, BadArgument> {
    a[index]
        .items()
        .iter()
        .map(|item| {
            item.as_str()
                .ok_or_else(|| a.part_needs(index, item, "a string"))
        })
        .collect()
}

fn join(a: &Args<'_>) -> CallResult {
    if a.values.len() < 2 {
        return Err(a.needs(0, "a list after the separator"));
    }
    let parts = (1..a.values.len())
        .map(|index| texts(a, index))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    BadArgument::unless_fits(parts.len().saturating_mul(a.str(0).len()) / 16)?;
    Ok(Value::string(parts.join(a.str(0))))
}

fn sort(a: &Args<'_>) -> CallResult {
    texts(a, 0)?;
    let mut items = a[0].items().to_vec();
    items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    Ok(Value::list(Type::String, items))
}

fn split(a: &Args<'_>) -> CallResult {
    let (separator, text) = (a.str(0), a.str(1));
    let parts = text
        .split(separator)
        .filter(|part| !separator.is_empty() || !part.is_empty());
    BadArgument::unless_fits(parts.clone().count())?;
    Ok(a.strings(parts))
}

fn substr(a: &Args<'_>) -> CallResult {
    let (offset, length, all) = (a.whole(1)?, a.whole(2)?, characters(a.str(0)));
    let start = if offset < 0 {
        (offset + all.len() as i64).max(0)
    } else {
        offset
    };
    // With a negative offset, the engines read a length of zero as "all the rest".
    let length = if length < 0 || (length == 0 && offset < 0) {
        usize::MAX
    } else {
        length as usize
    };
    Ok(Value::string(
        all.into_iter()
            .skip(start as usize)
            .take(length)
            .collect::<Text>(),
    ))
}
