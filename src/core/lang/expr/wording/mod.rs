//! Puts a failure into words. The headline names the value and the fault, so that it can be read alone.
//!
//! `length(var.size)` with `size = 4` gives "`var.size` is a number, but `length()` needs a list, map or string".

mod attribute;
mod constants;
mod data;
mod mismatch;
mod missing_key;

pub use attribute::no_such_attribute;

use super::{Actor, Failure};
use crate::base::source::{Sources, Span};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Message, Stage, plain, quote, say};
use crate::lang::functions::Fault;
use crate::lang::syntax::invisible_name;
use crate::lang::value::{Problem, Role, Type, Value, print};

/// The names that a message gives to the two sides of a failure.
pub struct Parties {
    /// The value at fault, such as "`var.services["api"].port`".
    pub subject: Message,
    /// What refuses it, such as "`length()`".
    pub actor: Message,
}

impl Failure {
    /// A message about a default or a supplied value, which the engine evaluates while it loads. `whole` is
    /// that value.
    pub fn in_declaration(
        &self,
        subject: &Message,
        whole: &Value,
        sources: &Sources,
    ) -> Diagnostic {
        let subject = match &self.fault {
            _ if !self.is_part => subject.clone(),
            Fault::Mismatch(mismatch) => {
                let path = print::path("", &mismatch.path);
                let path = format!("`{}` in", path.trim_start_matches('.'));
                say!(
                    "{} {}",
                    quote::about_shape(whole, path, "a part of"),
                    subject
                )
            }
            _ => say!("a part of {}", subject),
        };
        let actor = plain!("{}", self.actor);
        let diagnostic = self.with_ending(self.render(&Parties { subject, actor }, sources));
        Diagnostic {
            stage: Stage::Load,
            ..diagnostic
        }
    }

    /// Adds the last steps of the route: the template calls, if any, and the operation that fails.
    pub fn with_ending(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        for call in self.calls.iter().rev() {
            diagnostic = diagnostic.with(*call, "rendered here");
        }
        let remark = if self.actor == Actor::Type {
            "the type is declared here"
        } else {
            "fails here"
        };
        diagnostic.with(self.at, remark)
    }

    /// Whether every value of the culprit's kind would fail, as a list does where a string is needed.
    pub fn is_about_kind(&self) -> bool {
        match &self.fault {
            _ if self.culprit.is_null() => false,
            Fault::Mismatch(mismatch) => {
                // Some strings convert to a number or a bool.
                let may_convert =
                    self.culprit.ty() == Type::String && mismatch.wanted.is_primitive();
                matches!(mismatch.problem, Problem::Kind) && !may_convert
            }
            Fault::Needs { what, detail: None } => {
                names_a_kind(what) && !what.contains(" at least ") && !what.contains(" whose ")
            }
            _ => false,
        }
    }

    /// The message without its route.
    pub fn render(&self, parties: &Parties, sources: &Sources) -> Diagnostic {
        let wording = Wording {
            failure: self,
            subject: &parties.subject,
            actor: &parties.actor,
            culprit: self.culprit.clone().marked(self.secrecy),
            sources,
        };
        let mut diagnostic = wording.render();
        if diagnostic.primary.is_none() {
            diagnostic = diagnostic.at(wording.place(), wording.label());
        }
        if let Some(name) = wording
            .culprit
            .as_str()
            .and_then(|text| text.chars().filter(|c| *c != '\r').find_map(invisible_name))
            && !matches!(
                self.fault,
                Fault::LookalikeKey { .. } | Fault::Undecodable { .. }
            )
        {
            diagnostic = diagnostic.note(say!("it holds {}, which cannot be seen", name));
        }
        if self.is_disputed {
            diagnostic.doubted(Doubt::OlderEngines)
        } else {
            diagnostic
        }
    }
}

/// A failure, and the names to use for it.
struct Wording<'a> {
    failure: &'a Failure,
    subject: &'a Message,
    actor: &'a Message,
    culprit: Value,
    sources: &'a Sources,
}

impl Wording<'_> {
    /// Another value that took part, marked so that it is as secret as the failure.
    fn with_secrecy(&self, value: &Value) -> Value {
        value.clone().marked(self.failure.secrecy)
    }

    fn place(&self) -> Span {
        match self.culprit.origin.span {
            Span::NONE => self.failure.subject,
            span => span,
        }
    }

    fn label(&self) -> Message {
        match self.culprit.origin.role {
            Role::Written => say!("this is {}", print::noun(&self.culprit)),
            Role::Derived => "it comes from this".into(),
            Role::Absent => "not set here, and so null".into(),
        }
    }

    fn code(&self) -> Code {
        match self.failure.actor {
            Actor::Word("count" | "for_each" | "enabled") => Code::INVALID_INSTANCES,
            _ if self.culprit.is_null() => Code::NULL_VALUE,
            Actor::Function(_) => Code::WRONG_ARGUMENT,
            Actor::Type => Code::WRONG_TYPE,
            _ => Code::WRONG_OPERAND,
        }
    }

    fn but_needs(&self, found: impl Into<Message>, needed: impl Into<Message>) -> Diagnostic {
        let summary = say!(
            "{} is {}, but {} needs {}",
            self.subject,
            found.into(),
            self.actor,
            needed.into()
        );
        let diagnostic = Diagnostic::error(self.code(), summary);
        if self.culprit.is_null() {
            diagnostic.help(self.null_help())
        } else {
            diagnostic
        }
    }

    fn null_help(&self) -> &'static str {
        match self.culprit.origin.role {
            Role::Absent => {
                "set the attribute, or give it a default in the type: `optional(TYPE, DEFAULT)`"
            }
            _ if self.failure.actor == Actor::Type => "give it a value",
            _ => {
                "give it a value, or let the configuration allow for null, as in `x == null ? FALLBACK : ...`"
            }
        }
    }

    fn render(&self) -> Diagnostic {
        match &self.failure.fault {
            Fault::Needs { what, detail } => self.needs(what, detail.as_ref()),
            Fault::NotNull(Type::Any) => self.but_needs("null", "a value"),
            Fault::NotNull(ty) => self.but_needs("null", ty.noun()),
            Fault::Mismatch(mismatch) => mismatch::render(self, mismatch),
            Fault::MissingKey {
                collection,
                key,
                collection_span,
            } => missing_key::render(self, collection, key, *collection_span),
            Fault::NoSuchAttribute {
                object,
                object_span,
            } => no_such_attribute(
                &self.with_secrecy(object),
                *object_span,
                &self.culprit,
                self.sources,
            ),
            Fault::NotGiven { name, given } => missing_key::not_given(self, name, given),
            Fault::RepeatedKey { first } => self.repeated_key(first),
            Fault::Arms { other } => mismatch::arms(self, other),
            Fault::Clash { key, other } => mismatch::clash_of_arms(self, key.as_ref(), other),
            Fault::LookalikeKey {
                wanted,
                lookalike,
                lacks_attribute,
            } => data::lookalike_key(self, wanted, *lookalike, *lacks_attribute),
            Fault::Undecodable {
                format,
                cause,
                line,
            } => data::undecodable(self, *format, cause, *line),
            Fault::Arity { wanted, or_more } => self.arity(*wanted, *or_more),
            Fault::NotConstant { is_call: true } => constants::call(self),
            Fault::NotConstant { is_call: false } => constants::name(self),
            Fault::AmbiguousKey => {
                Diagnostic::error(Code::SYNTAX_ERROR, "a key with a dot in it is ambiguous")
                    .at(self.failure.at, "")
                    .help("put it in double quotes if it is text, or in `( )` if it is a reference")
            }
            // A template is parsed only once it is rendered.
            Fault::Syntax(error) => Diagnostic {
                stage: Stage::Plan,
                ..error.diagnostic()
            },
            Fault::Limit(limit) => Diagnostic::past_limit("this part", *limit, self.failure.at),
        }
    }

    fn needs(&self, what: &'static str, detail: Option<&Value>) -> Diagnostic {
        let found = if names_a_kind(what) {
            print::noun(&self.culprit).into()
        } else {
            quote::described(&self.culprit)
        };
        let needed = match detail.map(|detail| self.with_secrecy(detail)) {
            None => what.into(),
            Some(detail) if detail.as_number().is_some() => {
                Message::fill(what, [quote::brief(&detail)])
            }
            Some(detail) => Message::fill(what, [say!("`{}`", quote::brief(&detail))]),
        };
        self.but_needs(found, needed)
    }

    fn repeated_key(&self, first: &Value) -> Diagnostic {
        let key = quote::described(&self.culprit);
        let summary = say!(
            "{} repeats the key {}, but {} needs each key once",
            self.subject,
            key,
            self.actor
        );
        Diagnostic::error(Code::REPEATED_KEY, summary)
            .at(self.place(), "the key again")
            .with(first.origin.span, "the same key")
            .help("change one of them, or group the values with `...`")
    }

    fn arity(&self, wanted: usize, or_more: bool) -> Diagnostic {
        let wanted = words::count(wanted, "argument") + if or_more { " or more" } else { "" };
        // The culprit is the number of arguments.
        let given = print::brief(&self.failure.culprit);
        let summary = say!(
            "{} takes {}",
            self.actor,
            plain!("{wanted}, but is given {given}")
        );
        Diagnostic::error(Code::WRONG_ARGUMENT, summary).at(self.failure.at, "")
    }
}

fn names_a_kind(needed: &str) -> bool {
    let kinds = ["a list", "a map", "an object", "a string"];
    kinds.iter().any(|kind| needed.starts_with(kind))
}
