//! Renders a refusal as a diagnostic: the line to edit, the value's route, the instance, and the provider's text.

use super::LockedProvider;
use super::refusal::{ArgumentPlace, ProviderMessage, Refusal, RefusalReason};
use super::tree::WrittenAs;
use crate::analysis::blame::{Blame, route, with_nearest_choice};
use crate::base::source::{Span, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Message, Topic, plain, quote, say};
use crate::lang::expr::{Actor, Failure};
use crate::lang::functions::Fault;
use crate::lang::value::{Mismatch, Origin, Role, Value, print};
use crate::plan::instances::{Argument, Evaluation, ResourceInstance};

/// More choices than this do not fit in a headline.
const MAX_CHOICES: usize = 4;

/// Renders the refusals of one instance.
pub struct RefusalRenderer<'w> {
    pub evaluation: &'w Evaluation<'w>,
    pub blame: &'w Blame<'w, 'w>,
    pub provider: &'w LockedProvider,
    pub instance: &'w ResourceInstance<'w>,
}

impl RefusalRenderer<'_> {
    pub fn render(&self, refusal: &Refusal) -> Diagnostic {
        let diagnostic = self.by_reason(refusal);
        match refusal.involved()[..] {
            // Every missing argument is reported at the block's header, so the name keeps them from being merged.
            [place] if matches!(place.source, WrittenAs::Unwritten) => {
                diagnostic.about(Topic::Name(place.name.clone()))
            }
            _ => diagnostic,
        }
    }

    fn by_reason(&self, refusal: &Refusal) -> Diagnostic {
        let place = &refusal.place;
        match &refusal.reason {
            RefusalReason::Mismatch(mismatch) => self.mismatch(place, mismatch),
            RefusalReason::TooFewBlocks { found, min } => {
                self.count(place, *found, plain!("needs at least {min}"))
            }
            RefusalReason::TooManyBlocks { found, max } => {
                self.count(place, *found, plain!("takes at most {max}"))
            }
            RefusalReason::Unsupported { span, known } => self.unsupported(place, *span, known),
            RefusalReason::ProviderMessage(message) => {
                let diagnostic = match refusal.involved()[..] {
                    [_] => self.one_argument(place, message),
                    ref involved => self.combination(refusal.blamed(), involved),
                };
                diagnostic.note(self.note(message))
            }
        }
    }

    fn address(&self) -> Message {
        say!("`{}`", self.evaluation.address_of_resource(self.instance))
    }

    fn type_name(&self) -> Message {
        plain!("`{}`", self.instance.resource.type_name)
    }

    fn note(&self, message: &ProviderMessage) -> Message {
        let provider = self.provider;
        let data = message.quoted.iter().cloned().map(Datum::Value).collect();
        let hidden = plain!(
            "{provider} refuses it, in words that may hold more of your data than is shown here"
        );
        Message::quotation(data, plain!("{provider} says: {}", message.words), hidden)
    }

    fn failure(argument: &Argument, value: &Value, fault: Fault) -> Failure {
        let span = argument.expr.span;
        Failure {
            is_part: argument.value.is_collection() && !value.is_collection(),
            ..Failure::new(Actor::Word("argument"), span, span, value.clone(), fault)
        }
    }

    fn mismatch(&self, place: &ArgumentPlace, mismatch: &Mismatch) -> Diagnostic {
        let WrittenAs::Value(argument, value) = &place.source else {
            unreachable!("only a value is converted")
        };
        let mut failure =
            Self::failure(argument, value, Fault::Mismatch(Box::new(mismatch.clone())));
        failure.is_part = !mismatch.path.is_empty();
        let actor = if failure.is_part {
            say!("that part of {}", place.quoted_name())
        } else {
            place.quoted_name()
        };
        let mut diagnostic = self.blame.refused_by(actor, &failure, &argument.site);
        if diagnostic.code == Code::WRONG_OPERAND {
            diagnostic.code = Code::WRONG_TYPE;
        }
        diagnostic.related.retain(|step| step.span != failure.at);
        let diagnostic = self.arriving(diagnostic, argument);
        diagnostic.note(say!(
            "the type is from the schema of {} in {}",
            self.type_name(),
            plain!("{}", self.provider)
        ))
    }

    /// Adds the last step of the route, which names the instance.
    fn arriving(&self, mut diagnostic: Diagnostic, argument: &Argument) -> Diagnostic {
        let remark = say!("{} gets it here", self.address());
        match &mut diagnostic.primary {
            Some(primary) if argument.expr.span.contains(primary.span) => {
                primary.message = remark;
                diagnostic
            }
            _ => diagnostic.with(argument.expr.span, remark),
        }
    }

    /// A message that starts with the value at a place, and goes on with `rest`.
    fn about_value(&self, argument: &Argument, value: &Value, rest: Message) -> Diagnostic {
        let failure = Self::failure(argument, value, Fault::NotNull(value.ty()));
        let subject = self.blame.subject_of(&failure, &argument.site);
        let diagnostic = Diagnostic::error(Code::PROVIDER_REFUSED, say!("{} {}", subject, rest));
        let (span, remark) = match value.origin {
            Origin {
                span: Span::NONE, ..
            } => (argument.expr.span, ""),
            Origin {
                span,
                role: Role::Written,
                ..
            } => (span, ""),
            Origin {
                span,
                role: Role::Derived,
                ..
            } => (span, "it comes from this"),
            Origin {
                span,
                role: Role::Absent,
                ..
            } => (span, "not set here, and so null"),
        };
        let mut steps = route(
            self.evaluation,
            value.origin,
            &argument.site,
            argument.expr.span,
        );
        // That a variable lacks a type is beside the point here, since no type would have stopped the value.
        let variables = self
            .evaluation
            .setup
            .tree
            .modules()
            .flat_map(|module| module.variables.iter());
        for variable in variables {
            let about_type = steps
                .iter_mut()
                .filter(|step| step.span == variable.constraint.span);
            about_type.for_each(|step| step.is_minor = true);
        }
        self.arriving(diagnostic.at(span, remark).with_labels(steps), argument)
    }

    /// A message about a place that no value decides.
    fn about_code(&self, place: &ArgumentPlace, rest: Message) -> Diagnostic {
        let summary = say!("{} {}", self.address(), rest);
        Diagnostic::error(Code::PROVIDER_REFUSED, summary).at(place.span(), "")
    }

    fn count(&self, place: &ArgumentPlace, found: usize, rule: Message) -> Diagnostic {
        let noun = format!("`{}` block", place.name);
        let blocks = if found == 0 {
            format!("no {noun}")
        } else {
            words::count(found, &noun)
        };
        match place.value() {
            Some((for_each, value)) => {
                let blocks =
                    quote::about_shape(&value, blocks, plain!("the wrong number of {noun}s"));
                self.about_value(
                    for_each,
                    &value,
                    say!("leads to {}, but {} {}", blocks, self.type_name(), rule),
                )
            }
            None => self.about_code(place, say!("has {}, but {}", Message::plain(blocks), rule)),
        }
    }

    fn unsupported(&self, place: &ArgumentPlace, span: Span, known: &[Text]) -> Diagnostic {
        let summary = say!(
            "{} has no argument or block {} here",
            self.type_name(),
            place.quoted_name()
        );
        let help = words::did_you_mean(&place.name, known.iter().map(Text::as_str));
        Diagnostic::error(Code::PROVIDER_REFUSED, summary)
            .at(span, "")
            .note(plain!("the schema is that of {}", self.provider))
            .help_if(help.map(Message::plain))
    }

    fn one_argument(&self, place: &ArgumentPlace, message: &ProviderMessage) -> Diagnostic {
        let name = place.quoted_name();
        let Some((argument, value)) = place.value() else {
            let rest = if place.is_set() {
                say!("has a block {} that its provider refuses", name)
            } else {
                say!("lacks {}", name)
            };
            return self.about_code(place, rest);
        };
        let rule = match message.choices.len() {
            _ if !place.is_set() && !place.is_element => {
                say!("{} needs {}", self.type_name(), name)
            }
            0 => say!("{} does not accept that", name),
            1..=MAX_CHOICES => say!("{} takes {}", name, alternatives(&message.choices, &value)),
            count => say!(
                "that is none of the {} values that {} takes",
                plain!("{count}"),
                name
            ),
        };
        let diagnostic =
            self.about_value(argument, &value, say!("is {}, but {}", found(&value), rule));
        with_nearest_choice(
            diagnostic,
            &message.choices,
            &value,
            self.evaluation.setup.sources,
        )
    }

    /// A rule about which arguments go together. Every value that takes part is shown.
    fn combination(&self, blamed: &ArgumentPlace, involved: &[&ArgumentPlace]) -> Diagnostic {
        let names = |is_set: bool| -> Vec<String> {
            let places = involved.iter().filter(|place| place.is_set() == is_set);
            let mut names: Vec<_> = places.map(|place| format!("`{}`", place.name)).collect();
            names.sort();
            names
        };
        let (set, unset) = (names(true), names(false));
        let rule = match (set.is_empty(), unset.is_empty()) {
            (true, _) => plain!("needs {}", joined(&unset, "or")),
            (_, true) => plain!("refuses {} together", joined(&set, "and")),
            _ => plain!(
                "refuses {} without {}",
                joined(&set, "and"),
                joined(&unset, "and")
            ),
        };
        let mut diagnostic = match blamed.value() {
            Some((argument, value)) => {
                let state = if value.child_count() > 0 {
                    "set".into()
                } else {
                    found(&value)
                };
                let rest = say!("is {}, but {} {}", state, self.type_name(), rule);
                self.about_value(argument, &value, rest)
            }
            None => self.about_code(blamed, rule),
        };
        for other in involved
            .iter()
            .filter(|other| !std::ptr::eq(**other, blamed))
        {
            let state = if other.is_set() {
                "is set"
            } else {
                "is left unset"
            };
            let remark = say!("{} {} here", other.quoted_name(), state);
            diagnostic = match other.value() {
                Some((_, value)) => diagnostic
                    .with(value.origin.span, remark)
                    .with(other.span(), say!("{} gets that here", other.quoted_name())),
                None if other.is_set() => diagnostic.with(other.span(), remark),
                None => diagnostic,
            };
        }
        diagnostic
    }
}

impl ArgumentPlace<'_> {
    fn quoted_name(&self) -> Message {
        plain!("`{}`", self.name)
    }
}

/// A primitive itself, and of anything else its kind.
fn found(value: &Value) -> Message {
    match print::noun(value) {
        // It has been converted, and was written as a list.
        "a set" => "a list".into(),
        "an empty set" => "an empty list".into(),
        noun if value.is_collection() => noun.into(),
        noun => quote::about(value, print::brief(value), noun),
    }
}

fn alternatives(choices: &[String], value: &Value) -> Message {
    let spelt = |choice: &String| match value.as_text() {
        Some(_) => print::quoted(choice),
        None => choice.clone(),
    };
    Message::plain(joined(&choices.iter().map(spelt).collect::<Vec<_>>(), "or"))
}

/// "a, b or c", with a count in place of a long tail.
fn joined(items: &[String], word: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > MAX_CHOICES + 1 => {
            let rest = items.len() - MAX_CHOICES;
            format!("{} {word} {rest} more", items[..MAX_CHOICES].join(", "))
        }
        [others @ .., last] => format!("{} {word} {last}", others.join(", ")),
    }
}
