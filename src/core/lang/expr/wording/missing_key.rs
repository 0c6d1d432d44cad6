//! Words for a key, an index or a template's name that is not there.

use super::Wording;
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Fix, Message, Safety, plain, quote, say};
use crate::lang::value::{Mark, Rank, Role, Value};

pub fn render(
    wording: &Wording<'_>,
    collection: &Value,
    key: &Value,
    collection_span: Span,
) -> Diagnostic {
    let collection = wording.with_secrecy(collection);
    // A key that is written in the configuration is not secret, even if the collection is.
    let key = if key.origin.rank == Rank::Configuration {
        key.clone()
    } else {
        wording.with_secrecy(key)
    };
    let blames_key = !wording.culprit.is_collection();
    let is_literal = blames_key && key.origin.span == wording.failure.subject;

    let subject = wording.subject;
    let noun = if collection.as_mapping().is_some() {
        "the map"
    } else {
        "the list"
    };
    let name = quote::expression(collection_span, wording.sources).unwrap_or_else(|| noun.into());
    let shown = match key.as_str() {
        Some(text) => quote::about(
            &key,
            format!("`{}`", words::shorten(text, 60)),
            "such (sensitive) key",
        ),
        None => quote::described(&key),
    };
    let size = match collection.child_count() {
        0 => "no elements".to_owned(),
        count => format!("only {}", words::count(count, "element")),
    };
    let size = quote::about_shape(&collection, size, "too few elements");
    let summary = match (collection.as_mapping().is_some(), blames_key) {
        (true, true) if is_literal => say!("{} has no {}", name, &shown),
        (true, true) => say!(
            "{} is {}, but {} has no such key",
            subject,
            quote::described(&key),
            name
        ),
        (true, false) => say!(
            "{} has no {}, which the configuration reads",
            subject,
            &shown
        ),
        (false, true) if is_literal => say!(
            "{} has {}, so there is none at index {}",
            name,
            size,
            &shown
        ),
        (false, true) => say!("{} is {}, but {} has {}", subject, &shown, name, size),
        (false, false) => say!(
            "{} has {}, but the configuration reads index {}",
            subject,
            size,
            &shown
        ),
    };
    let label = if is_literal {
        Message::default()
    } else if blames_key || collection.origin.role == Role::Derived {
        wording.label()
    } else {
        say!("nothing at {} here", shown)
    };
    let diagnostic = Diagnostic::error(Code::MISSING_KEY, summary).at(wording.place(), label);
    with_nearest_key(wording, diagnostic, &collection, &key, blames_key)
}

fn with_nearest_key(
    wording: &Wording<'_>,
    diagnostic: Diagnostic,
    collection: &Value,
    key: &Value,
    blames_key: bool,
) -> Diagnostic {
    let Some(mapping) = collection.as_mapping() else {
        return diagnostic;
    };
    let wanted = key.as_str().unwrap_or_default();
    let mut bools = ["true", "false"]
        .into_iter()
        .filter_map(|it| mapping.entry(it))
        .filter(|_| !wanted.is_empty());
    if let Some(misread) = bools.find(|it| wording.sources.text(it.origin.span) == wanted) {
        let advice = format!(
            "YAML reads a bare `{wanted}` as `{}`; put the key in double quotes",
            misread.key
        );
        let data = vec![
            Datum::Shape(collection.key_of(misread)),
            Datum::Value(key.clone()),
        ];
        return diagnostic.help(Message::quotation(data, Message::plain(advice), ""));
    }
    let near = match words::suggestions(wanted, mapping.keys())[..] {
        [only] => mapping.entry(only),
        _ => None,
    };
    if let Some(near) = near.filter(|_| !blames_key) {
        let question = Message::plain(format!("is `{}` meant to be `{wanted}`?", near.key));
        let data = vec![
            Datum::Shape(collection.key_of(near)),
            Datum::Value(key.clone()),
        ];
        return diagnostic
            .with(near.origin.span, "")
            .help(Message::quotation(data, question, ""))
            .fix_if(
                Fix::rename(
                    Safety::Safe,
                    wording.sources,
                    near.origin.span,
                    &near.key,
                    [wanted],
                )
                .filter(|_| key.origin.rank == Rank::Configuration && key.mark == Mark::Plain),
            );
    }
    // To name the key nearest to a secret one would give most of it away.
    let data = vec![Datum::Value(key.clone())];
    let choices = |wanted| quote::choices(collection, wanted, "key");
    diagnostic.help(Message::quotation(data, choices(wanted), choices("")))
}

/// A template uses a name that it was not given.
pub fn not_given(wording: &Wording<'_>, name: &str, given: &Value) -> Diagnostic {
    let shown = quote::about_text(wording.failure.at, format!("`{name}`"), "a name");
    let label = if wording.culprit.is_collection() {
        "the template's variables"
    } else {
        "the template"
    };
    // The place to edit is the call, so the headline says where the name is used.
    let file = wording.sources.file(wording.failure.at);
    let template = match file.filter(|file| file.is_on_disk()) {
        Some(file) => plain!("the template `{}`", file.name),
        None => "the template".into(),
    };
    Diagnostic::error(
        Code::MISSING_KEY,
        say!("{} uses {}, which it is not given", template, shown),
    )
    .at(wording.place(), label)
    .help(quote::choices(
        &wording.with_secrecy(given),
        name,
        "given name",
    ))
}
