//! Words for a value that does not convert to a type, and for values that share none.

use super::Wording;
use crate::diagnostic::{Code, Diagnostic, Message, plain, quote, say};
use crate::source::Text;
use crate::value::{Kind, Mismatch, Number, Problem, Type, Value, print};
use crate::words;

const MAKE_ALIKE: &str =
    "make the elements alike, or declare an `object({ ... })` or a plain `any`";

pub fn tell(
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
                .help_if(likely_slip(culprit, wanted))
        }
        Problem::Lacks(names) => lacks(wording, wanted, names),
        Problem::TupleLength => {
            let found = plain!(
                "a list of {}",
                words::count(culprit.child_count(), "element")
            );
            wording.but_needs(found, plain!("exactly {}", wanted.members().count()))
        }
        Problem::Unlike(sibling) => unlike(wording, wanted, sibling),
        Problem::Mixed => {
            let summary = say!(
                "the elements of {} share no type, but {} needs one",
                wording.subject,
                wording.actor
            );
            Diagnostic::error(Code::INCONSISTENT_TYPES, summary).help(MAKE_ALIKE)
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
    let told = Diagnostic::error(Code::MISSING_ATTRIBUTE, summary)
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
    let slip = undeclared.find_map(|entry| {
        Some((
            entry,
            words::nearest(&entry.key, names.iter().map(Text::as_str))?,
        ))
    });
    let Some((entry, meant)) = slip else {
        return told.help(add);
    };
    let question = format!("is `{}` meant to be `{meant}`?", entry.key);
    told.with(entry.origin.span, "")
        .help(quote::about_shape(&culprit.key_of(entry), question, add))
}

fn unlike(wording: &Wording<'_>, wanted: &Type, sibling: &Value) -> Diagnostic {
    let found = print::noun(&wording.culprit);
    let usual = match print::noun(&wording.party(sibling)) {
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
        .note(say!(
            "`any` inside `{}()` stands for one type, which every element must have",
            wanted.keyword()
        ))
        .help(MAKE_ALIKE)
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
        let other = print::noun(&wording.party(other));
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

/// The likely slip behind a value of the wrong kind.
fn likely_slip(value: &Value, wanted: &Type) -> Option<Message> {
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
