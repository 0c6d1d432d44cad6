//! The one diagnostic type, its codes, and the words that messages share.

mod code;
pub mod words;

pub use code::Code;

use crate::source::{Limit, Span};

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

#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub message: String,
    /// Listed for programs, and left out for people.
    pub is_minor: bool,
}

impl Label {
    pub fn new(span: Span, message: impl Into<String>) -> Label {
        Label {
            span,
            message: message.into(),
            is_minor: false,
        }
    }

    pub fn minor(span: Span, message: impl Into<String>) -> Label {
        Label {
            is_minor: true,
            ..Label::new(span, message)
        }
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub summary: String,
    /// The place to edit.
    pub primary: Option<Label>,
    /// The value's route, in order.
    pub related: Vec<Label>,
    pub notes: Vec<String>,
    pub helps: Vec<String>,
    /// The engine refuses this before it plans anything, so `-target` and its like do not excuse it.
    pub in_every_mode: bool,
}

impl Diagnostic {
    pub fn error(code: Code, summary: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Error,
            code,
            summary: summary.into(),
            primary: None,
            related: Vec::new(),
            notes: Vec::new(),
            helps: Vec::new(),
            in_every_mode: false,
        }
    }

    /// An error that the engine finds while it loads the configuration and the values.
    pub fn load_error(code: Code, summary: impl Into<String>) -> Self {
        Diagnostic {
            in_every_mode: true,
            ..Self::error(code, summary)
        }
    }

    pub fn warning(code: Code, summary: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Warning,
            ..Self::error(code, summary)
        }
    }

    pub fn past_limit(what: &str, limit: Limit, span: Span) -> Self {
        Self::warning(
            Code::NotChecked,
            format!("{what} was not checked: it is past {limit}"),
        )
        .at(span, "left to the engine")
    }

    pub fn at(mut self, span: Span, message: impl Into<String>) -> Self {
        self.primary = (span != Span::NONE).then(|| Label::new(span, message));
        self
    }

    pub fn with(self, span: Span, message: impl Into<String>) -> Self {
        self.with_label(Label::new(span, message))
    }

    pub fn with_label(mut self, label: Label) -> Self {
        if label.span != Span::NONE && !self.labels().any(|known| known.span == label.span) {
            self.related.push(label);
        }
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.helps.push(help.into());
        self
    }

    pub fn help_if(mut self, help: Option<impl Into<String>>) -> Self {
        self.helps.extend(help.map(Into::into));
        self
    }

    /// Turns an error into a warning under its own code, and says why.
    pub fn soften(&mut self, reason: &str) {
        if self.is_error() {
            self.severity = Severity::Warning;
            self.notes.push(reason.to_owned());
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn span(&self) -> Span {
        self.primary.as_ref().map_or(Span::NONE, |label| label.span)
    }

    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        self.primary.iter().chain(&self.related)
    }
}
