//! The message for a validation or a condition that is false. It starts with the author's own `error_message`.
//!
//! ```text
//! error[validation-failed]: Use dev or prod. (`var.env` is `"prd"`)
//! ```

use super::input::InputPart;
use super::{Blame, Culprit, with_nearest_choice};
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Message, plain, quote, say};
use crate::lang::expr::Failure;
use crate::lang::syntax::ExprKind;
use crate::lang::value::{Mark, Origin, Rank, Value, print};
use crate::plan::config::{Module, Variable, choices_in};
use crate::plan::instances::{BrokenRule, Site};

impl<'e> Blame<'e> {
    pub(super) fn broken_rule(
        &self,
        failure: &Failure,
        site: &Site<'e>,
        rule: &BrokenRule,
    ) -> Diagnostic {
        let module = self
            .evaluation
            .module(&self.evaluation.instances[site.instance]);
        let variable = rule.variable.map(|id| &module.variables[id]);
        let given = variable
            .filter(|variable| variable.mark == Mark::Plain)
            .and_then(|variable| {
                let argument = self
                    .frames()
                    .argument_for(&self.evaluation.instances[site.instance], variable)?;
                Some(
                    self.frames()
                        .value(argument)
                        .with_likely_secrets(&variable.name),
                )
            });
        let given = given.filter(|value| value.as_text().is_some());
        let diagnostic = self.explain_trace(&self.trace_rule(failure, site), site, |culprit| {
            let diagnostic = headline(culprit, rule, variable, given.as_ref());
            let choices = variable.map(|variable| choices_of(variable, failure.at, module));
            let choices = choices.unwrap_or_default();
            // A value that is one of the choices is refused for some other reason.
            let is_no_choice = |value: &&Value| {
                value
                    .as_str()
                    .is_some_and(|text| choices.iter().all(|it| it != text))
            };
            let written = culprit
                .input
                .map(|input| &input.value)
                .or(culprit.written.as_ref().map(|it| &it.1));
            match written.filter(is_no_choice) {
                Some(value) => {
                    with_nearest_choice(diagnostic, &choices, value, self.evaluation.setup.sources)
                }
                None => diagnostic,
            }
        });
        diagnostic.with(failure.at, "this is false")
    }
}

/// `given` is the string that a module call passes for the variable.
fn headline(
    culprit: &Culprit<'_>,
    rule: &BrokenRule,
    variable: Option<&Variable>,
    given: Option<&Value>,
) -> Diagnostic {
    let about = (culprit.input.map(about))
        .or_else(|| {
            culprit
                .written
                .as_ref()
                .map(|(name, value)| with_content(name.clone(), value))
        })
        .or_else(|| variable.map(|variable| plain!("`var.{}`", variable.name)));
    let computed = given.filter(|given| {
        culprit
            .input
            .is_some_and(|input| !input.value.same_content(given))
    });
    let about = about.map(|about| match computed {
        Some(computed) => say!(
            "{}, and {}",
            about,
            with_content("the value computed from it".into(), computed)
        ),
        None => about,
    });
    let about = about.map(|about| say!(" ({})", about)).unwrap_or_default();

    let text = words::shorten(rule.message.as_str().unwrap_or_default().trim(), 2000);
    let mut lines = text
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty());
    let quoted = |line: &str, hidden: &'static str| {
        authors_words(&rule.message, Message::plain(line.to_owned()), hidden)
    };
    let first_line = lines
        .next()
        .map_or(NO_MESSAGE.into(), |line| quoted(line, NO_MESSAGE));

    let code = match variable {
        Some(_) => Code::VALIDATION_FAILED,
        None => Code::CONDITION_FAILED,
    };
    let origin = culprit.failure.culprit.origin;
    let (span, remark) = match origin.rank {
        Rank::Nowhere => (culprit.failure.at, "this is false"),
        Rank::Default => (origin.span, "this default applies, and is refused"),
        _ if computed.is_some() => (origin.span, "it comes from this"),
        _ => (origin.span, "refused"),
    };
    let mut diagnostic = Diagnostic::error(code, say!("{}{}", first_line, about)).at(span, remark);
    diagnostic.notes.extend(lines.map(|line| quoted(line, "")));
    let why_not = "its `error_message` is not shown, because it holds a secret";
    diagnostic.note(authors_words(&rule.message, Message::default(), why_not))
}

/// The strings that a validation compares a value with, unless it changes the value first.
fn choices_of(variable: &Variable, condition: Span, module: &Module) -> Vec<String> {
    let rules = variable
        .validations
        .iter()
        .filter(|rule| rule.test.span == condition);
    rules
        .flat_map(|rule| choices_in(&rule.test, module))
        .filter(|choices| matches!(choices.subject.ungrouped().kind, ExprKind::Reference(..)))
        .flat_map(|choices| choices.values)
        .filter_map(|value| value.as_str().map(str::to_owned))
        .collect()
}

const NO_MESSAGE: &str = "the condition is false";

/// The engine prints the message whichever inputs it quotes, so it is hidden only if it holds a secret. Looking like
/// one is not enough, since a message may well say "write `password=...`".
fn authors_words(message: &Value, shown: Message, hidden: &'static str) -> Message {
    let origin = if message.origin.rank >= Rank::Default {
        message.origin
    } else {
        Origin::NONE
    };
    let evidence = Value::OPAQUE.at(origin).marked(message.mark);
    Message::quotation(vec![Datum::Shape(evidence)], shown, hidden)
}

fn about(input: &InputPart<'_>) -> Message {
    let name = input.name();
    if input.absent.is_some() {
        return say!("{} is not set", name);
    }
    if input.is_key {
        return say!("the key of {}", name);
    }
    with_content(name, &input.value)
}

/// Such as "`var.env` is `"prd"`". A collection with elements is only named.
fn with_content(name: Message, value: &Value) -> Message {
    let content = match () {
        _ if value.child_count() > 0 || !value.is_known() => return name,
        _ if value.is_collection() || value.is_null() => print::noun(value).to_owned(),
        _ => format!("`{}`", print::brief(value)),
    };
    say!(
        "{}{}",
        name,
        quote::about(value, format!(" is {content}"), "")
    )
}
