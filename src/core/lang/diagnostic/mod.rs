//! A diagnostic as it is drafted: what is wrong, where, and how sure that is.
//!
//! It has no severity yet and no text: `preflight::severity` decides the one, and `redact` makes the other.

mod code;
mod fix;
mod message;
pub mod quote;

pub use crate::{plain, say};
pub use code::Code;
pub use fix::{Fix, Safety};
pub use message::{Datum, Message, Part};

use crate::base::source::{Limit, Span, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// A proof that the engine would refuse.
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }
}

/// When the engine would object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// While it loads the configuration and the values, so `-target` and its like do not excuse it.
    Load,
    /// While it plans, if it gets that far.
    Plan,
    /// It accepts this, though the user probably did not mean it.
    Never,
}

/// A reason why the engine may accept after all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Some supported version gives an unknown result instead.
    OlderEngines,
    /// The other engine accepts, and it is not known which will run.
    OtherEngine,
    /// It is in a `provider` block, which may be unused.
    UnusedProvider,
    /// It depends on a default or a placeholder, and more inputs may come.
    OtherInputs,
    /// It depends on a file that a command may rewrite during the plan.
    RewrittenFile,
    /// It is in an output, and `TF_WARN_OUTPUT_ERRORS` is set.
    ToleratedOutput,
    /// It needs a value that is only likely, or that the engine checks only once it is known. It is reported as
    /// [`Code::FAILS_LATER`].
    FailsLater,
    /// The run itself is a guess, for this reason.
    GuessedRun(&'static str),
}

#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub message: Message,
    /// Listed for programs, and left out for people.
    pub is_minor: bool,
    /// It is the name of an argument whose value may not be shown.
    pub ends_excerpt: bool,
    /// Only its place is shown, and not its line.
    pub is_unquoted: bool,
}

impl Label {
    pub fn new(span: Span, message: impl Into<Message>) -> Label {
        Label {
            span,
            message: message.into(),
            is_minor: false,
            ends_excerpt: false,
            is_unquoted: false,
        }
    }

    pub fn minor(span: Span, message: impl Into<Message>) -> Label {
        Label {
            is_minor: true,
            ..Label::new(span, message)
        }
    }
}

/// What a diagnostic is about, where a report needs that apart from the words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// A name in the configuration, such as `var.size`.
    Name(Text),
    /// A file that was not read, and so has no span.
    File(Text),
    /// A provider that was not asked.
    Provider,
    /// An ignore comment that has no effect.
    Comment,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub stage: Stage,
    pub doubt: Option<Doubt>,
    pub summary: Message,
    pub topic: Option<Topic>,
    /// The place to edit.
    pub primary: Option<Label>,
    /// The value's route, in order.
    pub related: Vec<Label>,
    pub notes: Vec<Message>,
    pub helps: Vec<Message>,
    pub fixes: Vec<Fix>,
}

impl Diagnostic {
    fn new(stage: Stage, code: Code, summary: Message) -> Self {
        Diagnostic {
            code,
            stage,
            doubt: None,
            summary,
            topic: None,
            primary: None,
            related: Vec::new(),
            notes: Vec::new(),
            helps: Vec::new(),
            fixes: Vec::new(),
        }
    }

    /// Something that the engine refuses while it plans.
    pub fn error(code: Code, summary: impl Into<Message>) -> Self {
        Self::new(Stage::Plan, code, summary.into())
    }

    /// Something that the engine refuses while it loads the configuration and the values.
    pub fn load_error(code: Code, summary: impl Into<Message>) -> Self {
        Self::new(Stage::Load, code, summary.into())
    }

    pub fn warning(code: Code, summary: impl Into<Message>) -> Self {
        Self::new(Stage::Never, code, summary.into())
    }

    pub fn past_limit(what: &str, limit: Limit, span: Span) -> Self {
        let summary = plain!("{what} was not checked: it is past {limit}");
        Self::warning(Code::NOT_CHECKED, summary).at(span, "left to the engine")
    }

    pub fn file_too_large(name: &str) -> Self {
        Self::past_limit(&format!("`{name}`"), Limit::FileSize, Span::NONE)
            .about(Topic::File(name.into()))
    }

    pub fn about(mut self, topic: Topic) -> Self {
        self.topic = Some(topic);
        self
    }

    /// Sets the place to edit.
    pub fn at(mut self, span: Span, message: impl Into<Message>) -> Self {
        self.primary = (span != Span::NONE).then(|| Label::new(span, message));
        self
    }

    /// Adds a step to the route.
    pub fn with(self, span: Span, message: impl Into<Message>) -> Self {
        self.with_label(Label::new(span, message))
    }

    /// A span keeps its first label, unless that is minor and this one is not.
    pub fn with_label(mut self, label: Label) -> Self {
        if !label.is_minor {
            (self.related).retain(|known| known.span != label.span || !known.is_minor);
        }
        if label.span != Span::NONE && !self.labels().any(|known| known.span == label.span) {
            self.related.push(label);
        }
        self
    }

    pub fn with_labels(self, labels: impl IntoIterator<Item = Label>) -> Self {
        labels.into_iter().fold(self, Diagnostic::with_label)
    }

    /// Adds a fact.
    pub fn note(mut self, note: impl Into<Message>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds something to do. Following it must never make things worse.
    pub fn help(mut self, help: impl Into<Message>) -> Self {
        self.helps.push(help.into());
        self
    }

    pub fn help_if(mut self, help: Option<impl Into<Message>>) -> Self {
        self.helps.extend(help.map(Into::into));
        self
    }

    pub fn fix_if(mut self, fix: Option<Fix>) -> Self {
        self.fixes.extend(fix);
        self
    }

    /// Says that more values fail in the same way, and have no message of their own.
    pub fn and_alike(self, more: usize) -> Self {
        match more {
            0 => self,
            1 => self.note("1 more value alike is not shown"),
            _ => self.note(plain!("{more} more values alike are not shown")),
        }
    }

    /// Of several doubts, the first is the one that is reported.
    pub fn doubted(mut self, doubt: Doubt) -> Self {
        self.doubt.get_or_insert(doubt);
        self
    }

    /// Whether some engine refuses this at some stage. Whether that makes it an error depends on the run.
    pub fn is_refusal(&self) -> bool {
        self.stage != Stage::Never
    }

    pub fn span(&self) -> Span {
        self.primary.as_ref().map_or(Span::NONE, |label| label.span)
    }

    pub fn labels(&self) -> impl Iterator<Item = &Label> + Clone {
        self.primary.iter().chain(&self.related)
    }
}
