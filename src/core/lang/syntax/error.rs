//! Syntax errors and the help for each common mistake. No message quotes the source, which may be a secret.

use super::scanner::{Lexeme, Token, first_char};
use crate::base::source::{Limit, Span};
use crate::lang::diagnostic::{Code, Diagnostic};

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub span: Span,
    pub refusal: Refusal,
    pub related: Option<(Span, &'static str)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    Proven {
        summary: &'static str,
        help: Option<&'static str>,
    },
    TooDeep,
    /// The text could not be read here, though the engine may read it.
    Unsure,
}

pub const QUOTE_IT: &str = "text needs double quotes around it, as in `name = \"text\"`";

impl SyntaxError {
    pub fn new(
        span: Span,
        summary: &'static str,
        help: impl Into<Option<&'static str>>,
    ) -> Box<SyntaxError> {
        SyntaxError::of(
            span,
            Refusal::Proven {
                summary,
                help: help.into(),
            },
        )
    }

    pub fn of(span: Span, refusal: Refusal) -> Box<SyntaxError> {
        Box::new(SyntaxError {
            span,
            refusal,
            related: None,
        })
    }

    pub fn with(mut self: Box<Self>, span: Span, message: &'static str) -> Box<SyntaxError> {
        self.related = Some((span, message));
        self
    }

    pub fn diagnostic(&self) -> Diagnostic {
        match self.refusal {
            Refusal::Proven { summary, help } => {
                let (related, message) = self.related.unwrap_or((Span::NONE, ""));
                Diagnostic::load_error(Code::SYNTAX_ERROR, summary)
                    .at(self.span, "")
                    .with(related, message)
                    .help_if(help)
            }
            Refusal::TooDeep => Diagnostic::past_limit("this text", Limit::Nesting, self.span),
            Refusal::Unsure => Diagnostic::warning(
                Code::NOT_CHECKED,
                "this text was not checked: tfguard cannot read it",
            )
            .at(self.span, "left to the engine"),
        }
    }
}

pub const NOT_UTF8: (&str, &str) = ("this text is not UTF-8", "save the file as UTF-8");

pub fn utf16(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..]).then_some((
        "this file is UTF-16, and the engine reads only UTF-8",
        "Windows PowerShell's `>` writes UTF-16; save the file as UTF-8, or pipe to `Set-Content -Encoding utf8`",
    ))
}

/// What is wrong with a token that is out of place anywhere.
pub fn stray(bytes: &[u8], found: Lexeme) -> Option<(&'static str, &'static str)> {
    let rest = &bytes[found.start..];
    if [b"<<<<<<<", b"=======", b">>>>>>>"]
        .iter()
        .any(|marker| rest.starts_with(*marker))
    {
        return Some((
            "a merge conflict is not resolved",
            "keep one side, and delete the marker lines",
        ));
    }
    if found.token != Token::Invalid {
        return None;
    }
    let Some(character) = first_char(rest) else {
        return Some(NOT_UTF8);
    };
    Some(match character {
        '“' | '”' | '„' | '‘' | '’' | '«' | '»' | '＂' => (
            "a curly quote does not start a string",
            "word processors put these in; type straight quotes (`\"`)",
        ),
        '\'' | '`' => (
            "strings take double quotes",
            "replace both quotes with `\"`",
        ),
        ';' => (
            "a semicolon does not end a line here",
            "remove it, and put each assignment on its own line",
        ),
        '/' => ("this comment is never closed", "end it with `*/`"),
        '<' => (
            "this heredoc does not start correctly",
            "write `<<EOT` with nothing after it on the line",
        ),
        '&' | '|' => (
            "this is not an operator",
            "the logical operators are `&&` and `||`",
        ),
        '$' => (
            "`$` means nothing outside a string",
            "the engine does not expand shell variables; write the value",
        ),
        _ => ("this character is not allowed outside a string", QUOTE_IT),
    })
}
