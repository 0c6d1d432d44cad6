//! Renders a refusal as a diagnostic: the line to edit, the value's route, the instance, and the provider's text.

use super::locate::text_of;
use super::reading;
use super::refusal::{ArgumentPlace, ProviderMessage, Refusal, RefusalReason};
use super::requirements::Requirements;
use super::tree::WrittenAs;
use super::{LockedProvider, Mode, SubmittedBlock};
use crate::analysis::blame::{Blame, with_nearest_choice};
use crate::base::source::{Span, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Label, Message, Topic, plain, quote, say};
use crate::lang::expr::{Actor, Failure};
use crate::lang::functions::Fault;
use crate::lang::value::{Mismatch, Role, Value, print};
use crate::plan::instances::{Argument, Evaluation};

/// More choices than this do not fit in a headline.
const MAX_CHOICES: usize = 4;

/// Renders the refusals of one block.
pub struct RefusalRenderer<'w> {
    pub evaluation: &'w Evaluation<'w>,
    pub blame: &'w Blame<'w>,
    pub provider: &'w LockedProvider,
    pub block: SubmittedBlock<'w>,
}

impl<'w> RefusalRenderer<'w> {
    pub fn render(&self, refusal: &Refusal<'w>) -> Diagnostic {
        let diagnostic = self.by_reason(refusal);
        match refusal.involved()[..] {
            // Every missing argument is reported at the block's header, so the name keeps them from being merged.
            [place] if matches!(place.source, WrittenAs::Unwritten) => {
                diagnostic.about(Topic::Name(place.name.clone()))
            }
            _ => diagnostic,
        }
    }

    fn by_reason(&self, refusal: &Refusal<'w>) -> Diagnostic {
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
            RefusalReason::NotAnArgument(span) => self.wrong_syntax(place, *span, true),
            RefusalReason::NotABlock(span) => self.wrong_syntax(place, *span, false),
            RefusalReason::NoSuchType { known, other_mode } => {
                self.no_such_type(place, known, *other_mode)
            }
            RefusalReason::ProviderMessage(message) => match refusal.involved()[..] {
                [_] => self.one_argument(place, message),
                ref involved => self.combination(involved).note(self.note(message)),
            },
        }
    }

    fn address(&self) -> Message {
        match self.block {
            SubmittedBlock::Instance { evaluated, .. } => {
                say!("`{}`", self.evaluation.address_of_resource(evaluated))
            }
            SubmittedBlock::Type(resource) => plain!("`{}`", resource.address),
            SubmittedBlock::Provider(_) => self.type_name(),
        }
    }

    fn type_name(&self) -> Message {
        match self.block {
            SubmittedBlock::Provider(evaluated) => {
                plain!("the provider `{}`", evaluated.block.labels[0].text)
            }
            block => plain!("`{}`", block.type_name()),
        }
    }

    /// `shown`, unless the provider's words may quote something that must stay hidden.
    fn quoting(message: &ProviderMessage, shown: Message, hidden: Message) -> Message {
        let data = message.quoted.iter().cloned().map(Datum::Value).collect();
        Message::quotation(data, shown, hidden)
    }

    fn note(&self, message: &ProviderMessage) -> Message {
        self.note_saying(message, plain!("{} says: {}", self.provider, message.words))
    }

    fn note_saying(&self, message: &ProviderMessage, shown: Message) -> Message {
        let hidden = plain!(
            "{} refuses it, in words that may hold more of your data than is shown here",
            self.provider
        );
        Self::quoting(message, shown, hidden)
    }

    /// Ends the headline with the provider's reason, for the formats that show nothing else.
    fn with_reason(&self, mut diagnostic: Diagnostic, message: &ProviderMessage) -> Diagnostic {
        let reason = reading::reason(&message.words);
        let ending = Self::quoting(message, plain!(": {reason}"), Message::default());
        diagnostic.summary = say!("{}{}", &diagnostic.summary, ending);
        diagnostic.note(match reason == message.words {
            true => self.note_saying(message, plain!("the reason is from {}", self.provider)),
            false => self.note(message),
        })
    }

    fn failure(argument: &Argument, value: &Value, fault: Fault) -> Failure {
        let span = argument.expr.span;
        Failure {
            is_part: argument.value.is_collection() && !value.is_collection(),
            ..Failure::new(Actor::Argument, span, span, value.clone(), fault)
        }
    }

    fn mismatch(&self, place: &ArgumentPlace<'w>, mismatch: &Mismatch) -> Diagnostic {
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
    fn about_value(&self, argument: &Argument<'w>, value: &Value, rest: Message) -> Diagnostic {
        let failure = Self::failure(argument, value, Fault::NotNull(value.ty()));
        let span = match value.origin.span {
            Span::NONE => argument.expr.span,
            span => span,
        };
        let remark = match value.origin.role {
            Role::Written => "",
            Role::Derived => "it comes from this",
            Role::Absent => "not set here, and so null",
        };
        let diagnostic = self.blame.explain(&failure, &argument.site, |culprit| {
            let summary = say!("{} {}", &culprit.name, rest);
            Diagnostic::error(Code::PROVIDER_REFUSED, summary).at(span, remark)
        });
        self.arriving(diagnostic, argument)
    }

    /// A message about a place that no value decides.
    fn about_code(&self, place: &ArgumentPlace<'w>, rest: Message) -> Diagnostic {
        let summary = say!("{} {}", self.address(), rest);
        Diagnostic::error(Code::PROVIDER_REFUSED, summary).at(place.span(), "")
    }

    fn count(&self, place: &ArgumentPlace<'w>, found: usize, rule: Message) -> Diagnostic {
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

    fn unsupported(&self, place: &ArgumentPlace<'w>, span: Span, known: &[Text]) -> Diagnostic {
        let missing = say!(
            "{} has no argument or block {}",
            self.type_name(),
            place.quoted_name()
        );
        self.not_in_this_version(
            missing,
            span,
            words::did_you_mean(&place.name, known.iter().map(Text::as_str)),
        )
    }

    /// For an argument that is written as a block, or the reverse.
    fn wrong_syntax(&self, place: &ArgumentPlace<'w>, span: Span, is_block: bool) -> Diagnostic {
        let name = &place.name;
        let (is, written, help) = match is_block {
            true => (
                "a block",
                "an argument",
                plain!(
                    "write `{name} {{ ... }}`, or make the blocks from a value with `dynamic \"{name}\"`"
                ),
            ),
            false => ("an argument", "a block", plain!("write `{name} = ...`")),
        };
        let summary = say!(
            "{} of {} is {}, but is written as {}",
            place.quoted_name(),
            self.type_name(),
            is,
            written
        );
        Diagnostic::error(Code::PROVIDER_REFUSED, summary)
            .at(span, "")
            .note(plain!("the schema is that of {}", self.provider))
            .help(help)
    }

    fn no_such_type(
        &self,
        place: &ArgumentPlace<'w>,
        known: &[Text],
        other_mode: Option<Mode>,
    ) -> Diagnostic {
        let nouns = |mode| match mode {
            Mode::Managed => ("resource type", "resource"),
            Mode::Data => ("data source", "data"),
            Mode::Ephemeral => ("ephemeral resource type", "ephemeral"),
        };
        let (noun, _) = nouns(
            self.block
                .resource()
                .map_or(Mode::Managed, |resource| resource.mode),
        );
        let in_other_mode =
            other_mode.map(|mode| format!("it has that name for `{}` blocks", nouns(mode).1));
        let suggestion = in_other_mode
            .or_else(|| words::did_you_mean(&place.name, known.iter().map(Text::as_str)));
        self.not_in_this_version(
            plain!("there is no {noun} `{}`", place.name),
            place.span(),
            suggestion,
        )
    }

    /// For a name that the schema lacks. Unless it is a typo, it may be from another version of the provider.
    fn not_in_this_version(
        &self,
        missing: Message,
        span: Span,
        suggestion: Option<String>,
    ) -> Diagnostic {
        let LockedProvider {
            address, version, ..
        } = self.provider;
        let summary = say!(
            "{} in {}",
            missing,
            plain!("version {version} of {address}")
        );
        let diagnostic = Diagnostic::error(Code::PROVIDER_REFUSED, summary).at(span, "");
        if let Some(suggestion) = suggestion {
            return diagnostic.help(Message::plain(suggestion));
        }
        let modules = self.evaluation.setup.tree.modules();
        let constraints =
            modules.flat_map(|module| Requirements::of(module).constraint_spans(address));
        diagnostic
            .with_labels(constraints.map(|span| Label::new(span, "this constrains the version")))
            .help("if another version of the provider has it, allow that version and run `init -upgrade`")
    }

    fn one_argument(&self, place: &ArgumentPlace<'w>, message: &ProviderMessage) -> Diagnostic {
        let name = place.quoted_name();
        let Some((argument, value)) = place.value() else {
            return match place.is_set() {
                true => self.with_reason(
                    self.about_code(
                        place,
                        say!("has a block {} that its provider refuses", name),
                    ),
                    message,
                ),
                false => self
                    .about_code(place, say!("lacks {}", name))
                    .note(self.note(message)),
            };
        };
        let leaf = value
            .as_mapping()
            .and_then(|_| quoted_leaf(&value, &message.words));
        let value = leaf.unwrap_or(value);
        let is_missing = !place.is_set() && !place.is_element;
        let rule = match message.choices.len() {
            _ if is_missing => say!("{} needs {}", self.type_name(), name),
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
        if message.choices.is_empty() && !is_missing {
            return self.with_reason(diagnostic, message);
        }
        let sources = self.evaluation.setup.sources;
        with_nearest_choice(
            diagnostic.note(self.note(message)),
            &message.choices,
            &value,
            sources,
        )
    }

    /// Of the arguments in a rule about several, the one that the user most likely has to edit.
    fn most_editable<'p>(&self, involved: &[&'p ArgumentPlace<'w>]) -> &'p ArgumentPlace<'w> {
        let rank = |place: &&&ArgumentPlace<'w>| {
            let editability = place.value().map(|(argument, value)| {
                let failure = Self::failure(argument, &value, Fault::NotNull(value.ty()));
                self.blame.editability_of(&failure, &argument.site)
            });
            (editability, place.is_set())
        };
        involved
            .iter()
            .rev()
            .max_by_key(rank)
            .unwrap_or(&involved[0])
    }

    /// A rule about which arguments go together. Every value that takes part is shown.
    fn combination(&self, involved: &[&ArgumentPlace<'w>]) -> Diagnostic {
        let blamed = self.most_editable(involved);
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

/// The text inside an object that the provider's words quote. An argument of no fixed type, such as a Kubernetes
/// manifest, is refused as a whole, also for one wrong leaf.
fn quoted_leaf(value: &Value, words: &str) -> Option<Value> {
    let is_quoted = |text: String| text.len() > 3 && reading::quotes(words, &text);
    let leaf = value.children().find_map(|child| match text_of(child) {
        Some(text) => is_quoted(text).then(|| child.clone()),
        None => quoted_leaf(child, words),
    });
    Some(leaf?.marked(value.mark))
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
