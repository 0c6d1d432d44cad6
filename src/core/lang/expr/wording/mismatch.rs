//! Words for a value that does not convert to a type, and for values that share none.

use super::Wording;
use crate::base::source::{FileKind, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Message, Safety, plain, quote, say};
use crate::lang::expr::Actor;
use crate::lang::value::clash::{Member, clash};
use crate::lang::value::{Entry, Kind, Mismatch, Number, Problem, Role, Type, Value, print, unify};

/// A function such as `toset` has no declaration that could be changed.
fn make_alike(wording: &Wording<'_>) -> &'static str {
    match wording.failure.actor {
        Actor::Type => "make the elements alike, or declare an `object({ ... })` or a plain `any`",
        _ => "make the elements alike",
    }
}

pub fn render(
    wording: &Wording<'_>,
    Mismatch {
        wanted, problem, ..
    }: &Mismatch,
) -> Diagnostic {
    let culprit = &wording.culprit;
    match problem {
        Problem::Kind => {
            let found = if culprit.as_text().is_some() && wanted.is_primitive() {
                quote::described(culprit)
            } else {
                print::noun(culprit).into()
            };
            wording
                .but_needs(found, wanted.noun())
                .help_if(likely_mistake(culprit, wanted))
                .fix_if(list_of_one(wording, wanted))
        }
        Problem::Lacks(names) => lacks(wording, wanted, names),
        Problem::TupleLength => {
            let found = plain!(
                "a list of {}",
                words::count(culprit.child_count(), "element")
            );
            wording.but_needs(found, plain!("exactly {}", wanted.members().count()))
        }
        Problem::Unlike(sibling) => {
            misspelt_key(wording, sibling).unwrap_or_else(|| unlike(wording, wanted, sibling))
        }
        Problem::Mixed => {
            let summary = say!(
                "the elements of {} share no type, but {} needs one",
                wording.subject,
                wording.actor
            );
            Diagnostic::error(Code::INCONSISTENT_TYPES, summary).help(make_alike(wording))
        }
        Problem::Type => {
            // The names in an object's type are its keys, which may be secret.
            let own = words::shorten(&culprit.ty().to_string(), 60);
            let own = quote::about_shape(culprit, own, culprit.ty().keyword());
            wording.but_needs(
                say!("a `{}`", own),
                plain!("a `{}`", words::shorten(&wanted.to_string(), 60)),
            )
        }
    }
}

fn lacks(wording: &Wording<'_>, wanted: &Type, names: &[Text]) -> Diagnostic {
    let culprit = &wording.culprit;
    let listed = Message::plain(words::list(names));
    let summary = say!(
        "{} lacks {}, which {} requires",
        wording.subject,
        &listed,
        wording.actor
    );
    let diagnostic = Diagnostic::error(Code::MISSING_ATTRIBUTE, summary)
        .at(wording.place(), say!("no {} here", listed));
    let add = plain!(
        "add {}",
        words::list(names.iter().map(|name| format!("{name} = ...")))
    );

    let is_declared = |key: &Text| {
        wanted
            .attributes()
            .iter()
            .any(|attribute| attribute.name == *key)
    };
    let mut undeclared = culprit
        .entries()
        .iter()
        .filter(|entry| !is_declared(&entry.key));
    let typo = undeclared.find_map(|entry| {
        Some((
            entry,
            words::nearest(&entry.key, names.iter().map(Text::as_str))?,
        ))
    });
    let Some((entry, meant)) = typo else {
        return diagnostic.help(add).fix_if(placeholders(wording, names));
    };
    let question = format!("is `{}` meant to be `{meant}`?", entry.key);
    // `merge` may have taken the key from another place than the object's first.
    let (key, object) = (entry.origin, culprit.origin);
    let is_merged_in = object.role == Role::Derived
        && key.role == Role::Written
        && key.rank >= object.rank
        && !object.span.contains(key.span);
    let diagnostic = match is_merged_in {
        true => diagnostic.at(key.span, "a similar name"),
        false => diagnostic,
    };
    diagnostic
        .with(entry.origin.span, "")
        .help(quote::about_shape(&culprit.key_of(entry), question, add))
        .fix_if(Fix::rename(
            Safety::Safe,
            wording.sources,
            entry.origin.span,
            &entry.key,
            names.iter().map(Text::as_str),
        ))
}

/// A key that only the first mapping has, and one that only the second has, if one looks like a typo of the other.
fn misspelt_pair<'v>(a: &'v Value, b: &'v Value) -> Option<(&'v Entry, &'v Entry)> {
    const MAX_KEYS: usize = 100;
    let only_in = |own: &'v Value, other: &'v Value| {
        let entries = own.entries().iter();
        (entries.filter(move |entry| other.get(&entry.key).is_none())).take(MAX_KEYS)
    };
    let others: Vec<&str> = only_in(b, a).map(|entry| entry.key.as_str()).collect();
    only_in(a, b).find_map(|entry| {
        let near = words::nearest(&entry.key, others.iter().copied())?;
        Some((entry, b.as_mapping()?.entry(near)?))
    })
}

/// Two objects of one collection spell a key in two ways. A plain `any` would only hide that, so it is not advised.
fn misspelt_key(wording: &Wording<'_>, sibling: &Value) -> Option<Diagnostic> {
    let (culprit, sibling) = (&wording.culprit, &wording.with_secrecy(sibling));
    let (own, other) = misspelt_pair(culprit, sibling)?;
    // One spelling would not help if the values of some key share no type.
    let shared =
        (culprit.entries().iter()).filter_map(|it| Some((&it.value, sibling.get(&it.key)?)));
    for (a, b) in shared.chain([(&own.value, &other.value)]) {
        unify([a.ty(), b.ty()])?;
    }
    let summary = say!(
        "{} has {} where its neighbour has {}, but {} needs one type for all",
        wording.subject,
        quote::key(&culprit.key_of(own), "one key"),
        quote::key(&sibling.key_of(other), "another"),
        wording.actor
    );
    let diagnostic = Diagnostic::error(Code::INCONSISTENT_TYPES, summary)
        .at(wording.place(), wording.label())
        .with(own.origin.span, "one spelling")
        .with(other.origin.span, "the other");
    Some(diagnostic.help(
        "spell both as the module reads the key; if they are two keys, give each element both",
    ))
}

fn unlike(wording: &Wording<'_>, wanted: &Type, sibling: &Value) -> Diagnostic {
    let found = print::noun(&wording.culprit);
    let usual = match print::noun(&wording.with_secrecy(sibling)) {
        usual if usual == found => say!("{} of another shape", usual),
        usual => usual.into(),
    };
    let summary = say!(
        "{} is {} and its neighbour {}, but {} needs one type for all",
        wording.subject,
        found,
        &usual,
        wording.actor
    );
    Diagnostic::error(Code::INCONSISTENT_TYPES, summary)
        .at(wording.place(), wording.label())
        .with(sibling.origin.span, say!("this is {}", usual))
        .note(
            clash(&wording.with_secrecy(sibling), &wording.culprit).map_or(
                Message::default(),
                |(usual, odd)| {
                    say!(
                        "{}, and {}",
                        member(odd.key.as_ref(), &odd.value),
                        member(usual.key.as_ref(), &usual.value)
                    )
                },
            ),
        )
        .note(match wording.failure.actor {
            Actor::Type => say!(
                "`any` inside `{}()` stands for one type, which every element must have",
                wanted.keyword()
            ),
            _ => Message::default(),
        })
        .help(make_alike(wording))
}

/// The arms of a conditional share no type.
pub fn arms(wording: &Wording<'_>, other: &Value) -> Diagnostic {
    let culprit = &wording.culprit;
    let are_of_one_kind = culprit.is_collection()
        && other.is_collection()
        && culprit.as_mapping().is_some() == other.as_mapping().is_some();
    let summary = if are_of_one_kind {
        say!(
            "{} and the other arm of the conditional have elements that share no type",
            wording.subject
        )
    } else {
        let other = if !other.is_known() && other.ty() != Type::Any {
            other.ty().noun()
        } else {
            print::noun(&wording.with_secrecy(other))
        };
        say!(
            "{} is {}, but the other arm of the conditional is {}",
            wording.subject,
            print::noun(culprit),
            other
        )
    };
    Diagnostic::error(Code::INCONSISTENT_TYPES, summary)
        .note("both arms must have one type, whichever is taken")
        .help("make the two alike, or use `null` for the empty arm")
}

/// Such as "`retry` is an object".
fn member(key: Option<&Value>, value: &Value) -> Message {
    let name = key.map_or("one element".into(), |key| quote::key(key, "one attribute"));
    say!("{} is {}", name, print::noun(value))
}

/// The arms of a conditional share no type, because of two of their members.
pub fn clash_of_arms(wording: &Wording<'_>, key: Option<&Value>, other: &Member) -> Diagnostic {
    let own = member(
        key.map(|key| wording.with_secrecy(key)).as_ref(),
        &wording.culprit,
    );
    let theirs = member(
        other
            .key
            .as_ref()
            .map(|key| wording.with_secrecy(key))
            .as_ref(),
        &other.value,
    );
    Diagnostic::error(Code::INCONSISTENT_TYPES, say!("the arms of a conditional share no type: {}, and {}", own, theirs))
        .at(wording.place(), wording.label())
        .with(other.value.origin.span, say!("this is {}", print::noun(&other.value)))
        .note("both arms must have one type, whichever is taken; objects with different attributes can only become a map, whose elements are all alike")
        .help("give the objects the same attributes, or choose without `? :`, as in `{ for k, v in ... : k => v if CONDITION }`")
}

/// The likely mistake behind a value of the wrong kind.
fn likely_mistake(value: &Value, wanted: &Type) -> Option<Message> {
    const DIGITS_ALONE: &str = "write digits alone, with no unit or separator";
    // Advice that follows from a secret's text would tell something of it.
    let from_text =
        |help: &str, otherwise: &'static str| quote::about(value, help.to_owned(), otherwise);
    Some(match (&value.kind, wanted) {
        (_, Type::Bool) if value.ty().is_primitive() => "write `true` or `false`, in lower case".into(),
        (Kind::String(text), Type::Number) if text.is_empty() => {
            from_text("an empty value is not the same as none; unset it, or give a number", DIGITS_ALONE)
        }
        (Kind::String(text), Type::Number) if Number::parse(text.trim()).is_ok() => {
            from_text("remove the spaces around the number", DIGITS_ALONE)
        }
        (Kind::String(text), Type::Number) if !text.contains(|c: char| c.is_ascii_digit()) => {
            from_text("write a number, in digits", DIGITS_ALONE)
        }
        (Kind::String(_), Type::Number) => DIGITS_ALONE.into(),
        (Kind::String(text), _) if text.trim_start().starts_with(['[', '{']) => {
            "this is text that only looks like a collection; remove the quotes around it, or give the variable a type"
                .into()
        }
        (Kind::Bool(_) | Kind::Number(_) | Kind::String(_), Type::List(_) | Type::Set(_)) => {
            say!("for a list of one, write `[{}]`", quote::about(value, print::brief(value), "..."))
        }
        (Kind::Sequence(_), Type::Map(_) | Type::Object(_)) => "write it in braces, as `{ key = value }`".into(),
        (Kind::Mapping(_), Type::List(_) | Type::Set(_)) => "write it in brackets, as `[a, b]`".into(),
        _ => return None,
    })
}

fn list_of_one(wording: &Wording<'_>, wanted: &Type) -> Option<Fix> {
    let culprit = &wording.culprit;
    let element = wanted.element().filter(|_| wanted.is_sequence())?;
    // Commas and brackets hint at several elements, and a heredoc or a CSV cell cannot stand in brackets.
    let text = wording.sources.text(culprit.origin.span);
    let is_csv = wording
        .sources
        .file(culprit.origin.span)?
        .name
        .ends_with(".csv");
    let is_single = !text.contains([',', '[', ']', '{', '}', '\n'])
        && !matches!(text.as_str(), "" | "\"\"")
        && !is_csv;
    let fits = culprit.ty().is_primitive() && crate::lang::value::convert(culprit, element).is_ok();
    (is_single && fits && culprit.origin.role == Role::Written).then(|| {
        Fix::enclose(
            Safety::Safe,
            "make it a list of one",
            culprit.origin.span,
            ["[", "]"],
        )
    })
}

/// Adds the missing attributes to an object in native syntax, for the user to fill in.
fn placeholders(wording: &Wording<'_>, names: &[Text]) -> Option<Fix> {
    let origin = wording.culprit.origin;
    let file = wording
        .sources
        .file(origin.span)
        .filter(|file| file.kind != FileKind::Data && !file.name.ends_with(".json"))?;
    let text = file.text(origin.span);
    let inside = text
        .strip_prefix('{')
        .filter(|_| origin.role == Role::Written)?;
    let line_break = ["\r\n", "\n"]
        .into_iter()
        .find(|line_break| inside.starts_with(line_break));
    let one = |name: &Text| match line_break {
        Some(line_break) => {
            let indent = inside[line_break.len()..]
                .chars()
                .take_while(|c| matches!(c, ' ' | '\t'));
            format!("{line_break}{}{name} = null", indent.collect::<String>())
        }
        None => format!(" {name} = null,"),
    };
    let after_brace = origin.span.part(1..1);
    let title = plain!("add {}", words::list(names));
    Some(Fix::replace(
        Safety::Placeholder,
        title,
        after_brace,
        Message::plain(names.iter().map(one).collect::<String>()),
    ))
}
