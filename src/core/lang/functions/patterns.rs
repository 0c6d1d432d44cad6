//! `regex`, `regexall` and `replace`.

use super::{Args, BadArgument, CallResult, Function, Gives, Id, Param, function, go_regex};
use crate::base::source::Text;
use crate::lang::value::{Attribute, Entry, Origin, Type, Value};
use regex::{Captures, Regex, RegexBuilder};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

const TWO: &[Param] = &[Param::String, Param::String];

pub const ALL: &[Function] = &[
    function(Id::Regex, TWO, Gives::Any, regex),
    function(Id::RegexAll, TWO, Gives::List, regexall),
    function(
        Id::Replace,
        &[Param::String, Param::String, Param::String],
        Gives::String,
        replace,
    ),
];

/// Compiled patterns. Each is compiled for only the characters that it has met, as a Unicode class is slow to build.
#[derive(Default)]
pub struct Cache(RefCell<foldhash::HashMap<Text, Rc<Compiled>>>);

struct Compiled {
    /// `None` for a pattern that Go may accept, though the `regex` crate does not.
    regex: Option<Rc<Regex>>,
    groups: Vec<String>,
    /// The characters beyond ASCII that it can match, or `None` for all of them.
    alphabet: Option<BTreeSet<char>>,
    generation: usize,
}

impl Cache {
    fn get(
        &self,
        pattern: &str,
        subject: &str,
        work: &Cell<usize>,
    ) -> Result<Rc<Compiled>, go_regex::Invalid> {
        const NARROW_GENERATIONS: usize = 4;
        let foreign = || subject.chars().filter(|c| !c.is_ascii());
        let earlier = self.0.borrow().get(pattern).cloned();
        let covers =
            |known: &BTreeSet<char>| subject.is_ascii() || foreign().all(|c| known.contains(&c));
        if let Some(compiled) = earlier
            .as_ref()
            .filter(|earlier| earlier.alphabet.as_ref().is_none_or(covers))
        {
            return Ok(compiled.clone());
        }
        let generation = earlier.as_ref().map_or(0, |earlier| earlier.generation + 1);
        let known = earlier
            .iter()
            .flat_map(|earlier| earlier.alphabet.iter().flatten().copied());
        let alphabet = (generation < NARROW_GENERATIONS)
            .then(|| known.chain(foreign()).collect::<BTreeSet<char>>());
        let class = alphabet.as_ref().map(|set| {
            set.iter().fold(String::from("\\x00-\\x7f"), |class, c| {
                format!("{class}{c}")
            })
        });
        let translation = go_regex::translate(pattern, class.as_deref())?;
        work.set(2000 + 20 * translation.pattern.len() + 100 * translation.repeats);
        let compiled = Rc::new(Compiled {
            regex: build(translation.pattern),
            groups: translation.groups,
            alphabet,
            generation,
        });
        self.0.borrow_mut().insert(pattern.into(), compiled.clone());
        Ok(compiled)
    }
}

/// The runs of one module use the same patterns, so each thread keeps those that it has built.
fn build(pattern: String) -> Option<Rc<Regex>> {
    /// The language server lives long, and sees every half-typed pattern.
    const MAX_KEPT: usize = 100;
    thread_local! {
        static BUILT: RefCell<foldhash::HashMap<String, Option<Rc<Regex>>>> = RefCell::default();
    }
    BUILT.with_borrow_mut(|built| {
        if built.len() >= MAX_KEPT {
            built.clear();
        }
        let compile = |pattern: &String| {
            RegexBuilder::new(pattern)
                .size_limit(64 << 20)
                .build()
                .ok()
                .map(Rc::new)
        };
        built.entry(pattern).or_insert_with_key(compile).clone()
    })
}

fn compile(
    a: &Args<'_>,
    index: usize,
    pattern: &str,
    subject: &str,
) -> Result<Rc<Compiled>, BadArgument> {
    let what = "a pattern in Go's RE2 syntax, which has no look-around, no back-references and no count above 1000";
    a.host
        .patterns
        .get(pattern, subject, &a.host.extra_steps)
        .map_err(|_| a.needs(index, what))
}

/// Compiles the pattern of `regex` or `regexall`, whose groups give the result its shape.
fn compile_for_groups(a: &Args<'_>) -> Result<Rc<Compiled>, BadArgument> {
    let compiled = compile(a, 0, a.str(0), a.str(1))?;
    if compiled.groups.iter().any(String::is_empty) && !compiled.groups.iter().all(String::is_empty)
    {
        return Err(a.needs(0, "a pattern whose groups all have names, or none"));
    }
    Ok(compiled)
}

impl Compiled {
    /// What each match yields: its text, or its groups.
    fn matches<'a>(
        &'a self,
        regex: &'a Regex,
        text: &'a str,
        origin: Origin,
    ) -> Box<dyn Iterator<Item = Value> + 'a> {
        if self.groups.is_empty() {
            return Box::new(
                regex
                    .find_iter(text)
                    .map(move |found| Value::string(found.as_str()).at(origin)),
            );
        }
        Box::new(regex.captures_iter(text).map(move |captures| {
            let groups = captures.iter().skip(1);
            let groups = groups.map(|group| {
                group
                    .map_or(Value::null(Type::String), |g| Value::string(g.as_str()))
                    .at(origin)
            });
            if self.groups[0].is_empty() {
                return Value::tuple(groups.collect()).at(origin);
            }
            Value::object(
                self.groups
                    .iter()
                    .zip(groups)
                    .map(|(name, group)| Entry::new(name.as_str(), group))
                    .collect(),
            )
            .at(origin)
        }))
    }

    fn match_type(&self) -> Type {
        let names: BTreeSet<&str> = self.groups.iter().map(String::as_str).collect();
        match names.first() {
            None => Type::String,
            Some(&"") => Type::tuple(self.groups.iter().map(|_| Type::String)),
            Some(_) => Type::object(
                names
                    .into_iter()
                    .map(|name| Attribute::required(name.into(), Type::String)),
            ),
        }
    }

    /// Fills in `$1`, `${name}` and `$$` as Go does.
    fn expand(&self, captures: &Captures<'_>, mut template: &str, out: &mut String) {
        while let Some((text, after)) = template.split_once('$') {
            out.push_str(text);
            let inside = after.strip_prefix('{').unwrap_or(after);
            let (name, rest) = inside.split_at(
                inside
                    .find(|c: char| !c.is_alphanumeric() && c != '_')
                    .unwrap_or(inside.len()),
            );
            let rest = if after.starts_with('{') {
                rest.strip_prefix('}')
            } else {
                Some(rest)
            };
            let Some(rest) = rest.filter(|_| !name.is_empty()) else {
                out.push('$');
                template = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let numbered = name
                .parse()
                .ok()
                .filter(|_| name == "0" || !name.starts_with('0'));
            let group =
                numbered.or_else(|| Some(self.groups.iter().position(|group| group == name)? + 1));
            out.push_str(
                group
                    .and_then(|group| captures.get(group))
                    .map_or("", |found| found.as_str()),
            );
            template = rest;
        }
        out.push_str(template);
    }
}

fn regex(a: &Args<'_>) -> CallResult {
    let compiled = compile_for_groups(a)?;
    let Some(regex) = &compiled.regex else {
        return Ok(Value::OPAQUE);
    };
    let first = compiled
        .matches(regex, a.str(1), a[1].origin.or(a[0].origin).derived())
        .next();
    first.ok_or_else(|| {
        a.needs(1, "text that matches {}")
            .with(a[0].clone())
            .or(a.needs(0, "a pattern that {} matches").with(a[1].clone()))
    })
}

fn regexall(a: &Args<'_>) -> CallResult {
    let compiled = compile_for_groups(a)?;
    let Some(regex) = &compiled.regex else {
        return Ok(Value::OPAQUE);
    };
    let most = crate::base::source::Limit::ValueSize.max() / (compiled.groups.len() + 1);
    Ok(Value::list(
        compiled.match_type(),
        compiled
            .matches(regex, a.str(1), a.origin())
            .take(most + 1)
            .collect(),
    ))
}

fn replace(a: &Args<'_>) -> CallResult {
    let (text, search, replacement) = (a.str(0), a.str(1), a.str(2));
    let Some(pattern) = search
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'))
    else {
        BadArgument::unless_fits(
            text.matches(search)
                .count()
                .saturating_mul(replacement.len())
                / 16,
        )?;
        return Ok(Value::string(text.replace(search, replacement)));
    };
    let compiled = compile(a, 1, pattern, text)?;
    let Some(regex) = &compiled.regex else {
        return Ok(Value::OPAQUE);
    };
    let (mut out, mut copied) = (String::new(), 0);
    for captures in regex.captures_iter(text) {
        let found = captures.get_match();
        out.push_str(&text[copied..found.start()]);
        compiled.expand(&captures, replacement, &mut out);
        BadArgument::unless_fits(out.len() / 16)?;
        copied = found.end();
    }
    Ok(Value::string(out + &text[copied..]))
}
