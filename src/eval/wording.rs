//! Puts a failure into words. Values are quoted only through `print`, which hides secrets.

use super::{Actor, Failure};
use crate::diagnostic::{Code, Diagnostic, words};
use crate::functions::Fault;
use crate::source::{Sources, Span};
use crate::value::{Kind, Mark, Mismatch, Number, Problem, Rank, Role, Type, Value, print};

/// The names that a message gives to the parties.
pub struct Telling {
    /// Such as "`var.services["api"].port`".
    pub subject: String,
    /// Such as "`length()`".
    pub actor: String,
}

impl Failure {
    /// A message about a default, which is refused in every mode.
    pub fn in_declaration(&self, subject: &str, sources: &Sources) -> Diagnostic {
        let subject = match &self.fault {
            _ if !self.is_part => subject.to_owned(),
            Fault::Mismatch(mismatch) if !sources.is_concealed(self.subject) => {
                format!(
                    "`{}` in {subject}",
                    print::path("", &mismatch.path).trim_start_matches('.')
                )
            }
            _ => format!("a part of {subject}"),
        };
        let told = self.tell(
            &Telling {
                subject,
                actor: self.actor.to_string(),
            },
            sources,
        );
        Diagnostic {
            in_every_mode: true,
            ..self.ending(told)
        }
    }

    /// Adds the last steps of the route: the template calls, if any, and the operation that fails.
    pub fn ending(&self, told: Diagnostic) -> Diagnostic {
        let told = self
            .calls
            .iter()
            .rev()
            .fold(told, |told, call| told.with(*call, "rendered here"));
        told.with(
            self.at,
            if self.actor == Actor::Type {
                "the type is declared here"
            } else {
                "fails here"
            },
        )
    }

    /// The source of an expression, short and in backticks, unless it is secret.
    pub fn source_of(span: Span, sources: &Sources) -> Option<String> {
        let text = sources.quote(span).filter(|text| !text.is_empty())?;
        Some(format!(
            "`{}`",
            words::shorten(&text.split_whitespace().collect::<Vec<_>>().join(" "), 50)
        ))
    }

    /// The message without its route.
    pub fn tell(&self, telling: &Telling, sources: &Sources) -> Diagnostic {
        let culprit = self.culprit.origin.span;
        let is_secret = self.secret
            || [culprit, self.subject]
                .iter()
                .any(|span| sources.is_concealed(*span));
        let teller = Teller {
            failure: self,
            telling,
            sources,
            mark: if is_secret { Mark::Secret } else { Mark::Plain },
        };
        let told = teller.tell();
        match told.primary {
            Some(_) => told,
            None => told.at(teller.place(), teller.label()),
        }
    }
}

struct Teller<'a> {
    failure: &'a Failure,
    telling: &'a Telling,
    sources: &'a Sources,
    mark: Mark,
}

impl Teller<'_> {
    /// The value, marked if anything about the failure is secret.
    fn guarded(&self, value: &Value) -> Value {
        let is_concealed = self.sources.is_concealed(value.origin.span);
        value.clone().marked(self.mark).marked(if is_concealed {
            Mark::Secret
        } else {
            Mark::Plain
        })
    }

    fn culprit(&self) -> Value {
        self.guarded(&self.failure.culprit)
    }

    fn place(&self) -> Span {
        Some(self.failure.culprit.origin.span)
            .filter(|span| *span != Span::NONE)
            .unwrap_or(self.failure.subject)
    }

    fn label(&self) -> String {
        match self.failure.culprit.origin.role {
            Role::Written => format!("this is {}", print::noun(&self.culprit())),
            Role::Derived => "it comes from this".to_owned(),
            Role::Absent => "not set here, and so null".to_owned(),
        }
    }

    fn code(&self) -> Code {
        match self.failure.actor {
            Actor::Word("count" | "for_each" | "enabled") => Code::InvalidInstances,
            _ if self.failure.culprit.is_null() => Code::NullValue,
            Actor::Function(_) => Code::WrongArgument,
            Actor::Type => Code::WrongType,
            _ => Code::WrongOperand,
        }
    }

    fn but_needs(&self, found: &str, needed: &str) -> Diagnostic {
        let Telling { subject, actor } = self.telling;
        let told = Diagnostic::error(
            self.code(),
            format!("{subject} is {found}, but {actor} needs {needed}"),
        );
        told.help_if(self.failure.culprit.is_null().then(|| self.null_help()))
    }

    fn null_help(&self) -> &'static str {
        match self.failure.culprit.origin.role {
            Role::Absent => {
                "set the attribute, or give it a default in the type: `optional(TYPE, DEFAULT)`"
            }
            _ if self.failure.actor == Actor::Type => "give it a value",
            _ => {
                "give it a value, or let the configuration allow for null, as in `x == null ? FALLBACK : ...`"
            }
        }
    }

    fn tell(&self) -> Diagnostic {
        let (Telling { subject, actor }, culprit) = (self.telling, self.culprit());
        match &self.failure.fault {
            Fault::Needs { what, detail } => {
                let detail = detail.as_ref().map(|detail| self.guarded(detail));
                let detail = detail.map_or(String::new(), |detail| match detail.as_number() {
                    Some(_) => print::brief(&detail),
                    None => format!("`{}`", print::brief(&detail)),
                });
                let wants_another_kind = ["a list", "a map", "an object", "a string"]
                    .iter()
                    .any(|kind| what.starts_with(kind));
                let found = if wants_another_kind {
                    print::noun(&culprit).to_owned()
                } else {
                    print::described(&culprit)
                };
                self.but_needs(&found, &what.replace("{}", &detail))
            }
            Fault::NotNull(Type::Any) => self.but_needs("null", "a value"),
            Fault::NotNull(ty) => self.but_needs("null", ty.noun()),
            Fault::Mismatch(mismatch) => self.mismatch(mismatch),
            Fault::MissingKey {
                collection,
                key,
                collection_span,
            } => {
                // A key that the configuration spells out is no part of any secret.
                let is_spelt = key.origin.rank == Rank::Configuration
                    && !self.sources.is_concealed(key.origin.span);
                self.missing_key(
                    &self.guarded(collection),
                    &if is_spelt {
                        key.clone()
                    } else {
                        self.guarded(key)
                    },
                    *collection_span,
                )
            }
            Fault::RepeatedKey { first } => {
                let summary = format!(
                    "{subject} repeats the key {}, but {actor} needs each key once",
                    print::described(&culprit)
                );
                let told =
                    Diagnostic::error(Code::RepeatedKey, summary).at(self.place(), "the key again");
                told.with(first.origin.span, "the same key")
                    .help("change one of them, or group the values with `...`")
            }
            Fault::Arms { other } => {
                let (found, other) = (print::noun(&culprit), self.guarded(other));
                let summary = match print::noun(&other) {
                    _ if culprit.is_collection()
                        && culprit.as_mapping().is_some() == other.as_mapping().is_some()
                        && other.is_collection() =>
                    {
                        format!(
                            "{subject} and the other arm of the conditional have elements that share no type"
                        )
                    }
                    other => format!(
                        "{subject} is {found}, but the other arm of the conditional is {other}"
                    ),
                };
                let told = Diagnostic::error(Code::InconsistentTypes, summary)
                    .at(self.place(), self.label());
                told.note("both arms must have one type, whichever is taken")
                    .help("make the two alike, or use `null` for the empty arm")
            }
            Fault::Arity { wanted, or_more } => {
                let wanted =
                    words::count(*wanted, "argument") + if *or_more { " or more" } else { "" };
                let given = print::brief(&self.failure.culprit);
                Diagnostic::error(
                    Code::WrongArgument,
                    format!("{actor} takes {wanted}, but is given {given}"),
                )
                .at(self.failure.at, "")
            }
            Fault::NotConstant { is_call } => self.not_constant(*is_call),
            Fault::NotGiven { name, given } => {
                let is_hidden = self.failure.secret && self.sources.is_concealed(self.failure.at);
                let (name, shown) = if is_hidden {
                    ("", "a name".to_owned())
                } else {
                    (name.as_str(), format!("`{name}`"))
                };
                let keys = given
                    .as_mapping()
                    .filter(|_| self.guarded(given).mark == Mark::Plain);
                let label = if culprit.is_collection() {
                    "the template's variables"
                } else {
                    "the template"
                };
                Diagnostic::error(
                    Code::MissingKey,
                    format!("the template uses {shown}, which it is not given"),
                )
                .at(self.place(), label)
                .help_if(keys.and_then(|given| words::choices(name, "given name", given.keys())))
            }
            Fault::AmbiguousKey => {
                Diagnostic::error(Code::SyntaxError, "a key with a dot in it is ambiguous")
                    .at(self.failure.at, "")
                    .help("put it in double quotes if it is text, or in `( )` if it is a reference")
            }
            Fault::Syntax(error) => Diagnostic {
                in_every_mode: false,
                ..error.diagnostic()
            },
            Fault::Limit(limit) => Diagnostic::past_limit("this part", *limit, self.failure.at),
        }
    }

    fn not_constant(&self, is_call: bool) -> Diagnostic {
        let (subject, at) = (&self.telling.subject, self.failure.at);
        if is_call {
            return Diagnostic::error(
                Code::NotAConstant,
                format!("{subject} calls a function, but must be a constant"),
            )
            .at(at, "no function runs here")
            .help("write the result itself, or move the call into a `locals` block");
        }
        let in_template = self.sources.quote(Span {
            start: at.start.saturating_sub(2),
            end: at.start,
        });
        let text = self
            .sources
            .quote(at)
            .filter(|_| self.mark == Mark::Plain)
            .unwrap_or_else(|| "text".to_owned());
        let help = match text.to_lowercase().as_str() {
            _ if ["var.", "local.", "module.", "data.", "path."]
                .iter()
                .any(|root| text.starts_with(root)) =>
            {
                "write the value itself, or combine values in a `locals` block".to_owned()
            }
            _ if in_template.as_deref() == Some("${") => {
                format!("to keep it as text, write `$${{{text}}}`")
            }
            keyword @ ("true" | "false" | "null") => format!("write `{keyword}` in lower case"),
            "none" | "nil" => "write `null`".to_owned(),
            _ => format!(
                "if it is text, put it in double quotes: `\"{}\"`",
                words::shorten(&text, 40)
            ),
        };
        Diagnostic::error(
            Code::NotAConstant,
            format!("{subject} holds an unquoted name, but must be a constant"),
        )
        .at(at, "read as a reference")
        .help(help)
    }

    fn mismatch(
        &self,
        Mismatch {
            wanted, problem, ..
        }: &Mismatch,
    ) -> Diagnostic {
        let (Telling { subject, actor }, culprit) = (self.telling, self.culprit());
        match problem {
            Problem::Kind if culprit.as_text().is_some() && wanted.is_primitive() => self
                .but_needs(&print::described(&culprit), wanted.noun())
                .help_if(spelling_help(&culprit, wanted)),
            Problem::Kind => self
                .but_needs(print::noun(&culprit), wanted.noun())
                .help_if(spelling_help(&culprit, wanted)),
            Problem::Lacks(names) => {
                let unknown = culprit
                    .entries()
                    .iter()
                    .filter(|e| wanted.attributes().iter().all(|a| a.name != e.key));
                let slip = unknown
                    .filter(|_| culprit.mark == Mark::Plain)
                    .find_map(|entry| {
                        Some((
                            entry,
                            words::nearest(&entry.key, names.iter().map(|name| name.as_str()))?,
                        ))
                    });
                let told = Diagnostic::error(
                    Code::MissingAttribute,
                    format!(
                        "{subject} lacks {}, which {actor} requires",
                        words::list(names)
                    ),
                );
                let told = told.at(self.place(), format!("no {} here", words::list(names)));
                match slip {
                    Some((entry, meant)) => told
                        .with(entry.origin.span, "")
                        .help(format!("is `{}` meant to be `{meant}`?", entry.key)),
                    None => told.help(format!(
                        "add {}",
                        words::list(names.iter().map(|name| format!("{name} = ...")))
                    )),
                }
            }
            Problem::TupleLength => {
                let found = format!(
                    "a list of {}",
                    words::count(culprit.child_count(), "element")
                );
                self.but_needs(&found, &format!("exactly {}", wanted.members().count()))
            }
            Problem::Unlike(sibling) => {
                let (found, usual) = (print::noun(&culprit), print::noun(&self.guarded(sibling)));
                let usual = if found == usual {
                    format!("{usual} of another shape")
                } else {
                    usual.to_owned()
                };
                let summary = format!(
                    "{subject} is {found} and its neighbour {usual}, but {actor} needs one type for all"
                );
                let told = Diagnostic::error(Code::InconsistentTypes, summary)
                    .at(self.place(), self.label());
                told.with(sibling.origin.span, format!("this is {usual}"))
                    .note(format!(
                        "`any` inside `{}()` stands for one type, which every element must have",
                        wanted.keyword()
                    ))
                    .help(
                        "make the elements alike, or declare an `object({ ... })` or a plain `any`",
                    )
            }
            Problem::Mixed => Diagnostic::error(
                Code::InconsistentTypes,
                format!("the elements of {subject} share no type, but {actor} needs one"),
            )
            .help("make the elements alike, or declare an `object({ ... })` or a plain `any`"),
            Problem::Type => self.but_needs(
                &format!("a `{}`", self.type_of(&culprit)),
                &format!("a `{}`", words::shorten(&wanted.to_string(), 60)),
            ),
        }
    }

    /// The names in an object's type are its keys, which may be secret.
    fn type_of(&self, value: &Value) -> String {
        if value.has_secret() {
            value.ty().keyword().to_owned()
        } else {
            words::shorten(&value.ty().to_string(), 60)
        }
    }

    fn missing_key(&self, collection: &Value, key: &Value, collection_span: Span) -> Diagnostic {
        let subject = &self.telling.subject;
        let blames_key = !self.failure.culprit.is_collection();
        let name = Failure::source_of(collection_span, self.sources)
            .unwrap_or_else(|| "the collection".to_owned());
        let shown = match key.as_text() {
            Some(text) if key.mark == Mark::Plain => format!("`{}`", words::shorten(text, 60)),
            Some(_) => "such (sensitive) key".to_owned(),
            None => print::described(key),
        };
        let size = match collection.child_count() {
            _ if collection.mark > Mark::Plain => "too few elements".to_owned(),
            0 => "no elements".to_owned(),
            count => format!("only {}", words::count(count, "element")),
        };
        let is_literal = blames_key && key.origin.span == self.failure.subject;
        let summary = match (collection.as_mapping().is_some(), blames_key) {
            (true, true) if is_literal => format!("{name} has no {shown}"),
            (true, true) => format!(
                "{subject} is {}, but {name} has no such key",
                print::described(key)
            ),
            (true, false) => format!("{subject} has no {shown}, which the configuration reads"),
            (false, true) if is_literal => {
                format!("{name} has {size}, so there is none at index {shown}")
            }
            (false, true) => format!("{subject} is {shown}, but {name} has {size}"),
            (false, false) => {
                format!("{subject} has {size}, but the configuration reads index {shown}")
            }
        };
        let label = if blames_key || collection.origin.role == Role::Derived {
            self.label()
        } else {
            format!("nothing at {shown} here")
        };
        let told = Diagnostic::error(Code::MissingKey, summary)
            .at(self.place(), if is_literal { String::new() } else { label });
        let Some(mapping) = collection
            .as_mapping()
            .filter(|_| collection.mark == Mark::Plain)
        else {
            return told;
        };
        let wanted = key
            .as_str()
            .filter(|_| key.mark == Mark::Plain)
            .unwrap_or_default();
        match words::nearest(wanted, mapping.keys()).and_then(|near| mapping.entry(near)) {
            Some(near) if !blames_key => told
                .with(near.origin.span, "")
                .help(format!("is `{}` meant to be `{wanted}`?", near.key)),
            _ => told.help_if(words::choices(wanted, "key", mapping.keys())),
        }
    }
}

/// The likely slip behind a value of the wrong kind.
fn spelling_help(value: &Value, wanted: &Type) -> Option<String> {
    let text = value.as_str().filter(|_| value.mark == Mark::Plain);
    Some(match (&value.kind, wanted) {
        (_, Type::Bool) if value.ty().is_primitive() => "write `true` or `false`, in lower case".to_owned(),
        (_, Type::Number) if text == Some("") => {
            "an empty value is not the same as none; unset it, or give a number".to_owned()
        }
        (_, Type::Number) if text.is_some_and(|text| Number::parse(text.trim()).is_ok()) => {
            "remove the spaces around the number".to_owned()
        }
        (Kind::String(_), Type::Number) => "write digits alone, with no unit or separator".to_owned(),
        (Kind::String(_), _) if text.is_some_and(|text| text.trim_start().starts_with(['[', '{'])) => {
            "this is text that only looks like a collection; remove the quotes around it, or give the variable a type"
                .to_owned()
        }
        (Kind::Bool(_) | Kind::Number(_) | Kind::String(_), Type::List(_) | Type::Set(_)) => {
            format!(
                "for a list of one, write `[{}]`",
                if value.has_secret() { "...".to_owned() } else { print::brief(value) }
            )
        }
        (Kind::Sequence(_), Type::Map(_) | Type::Object(_)) => "write it in braces, as `{ key = value }`".to_owned(),
        (Kind::Mapping(_), Type::List(_) | Type::Set(_)) => "write it in brackets, as `[a, b]`".to_owned(),
        _ => return None,
    })
}
