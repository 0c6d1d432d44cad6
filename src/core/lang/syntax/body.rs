//! Reads a native file's assignments and blocks.

use super::error::{self, QUOTE_IT};
use super::reader::{Newlines, Read, Reader};
use super::scanner::{Lexeme, Token};
use super::{Assignment, Block, Body, Name, SyntaxError};
use crate::base::parallel::locked;
use crate::base::source::{File, Grammar, Span};
use std::sync::{Arc, Mutex, OnceLock};

/// A file, as far as it could be read.
#[derive(Clone)]
pub struct Parsed {
    pub body: Body,
    pub error: Option<Box<SyntaxError>>,
    /// From the end of the last statement that was read whole to the end of the file.
    pub unread: Span,
}

/// Reads a configuration file, once.
pub fn parse_body(file: &File) -> Arc<Parsed> {
    file.parse_once(Grammar::Body, || parse(file, false))
}

/// Reads a configuration file for its only reader, which saves keeping a copy.
pub fn parse_body_uncached(file: &File) -> Parsed {
    parse(file, false)
}

/// Reads a variable file, once.
pub fn parse_values(file: &File) -> Arc<Parsed> {
    file.parse_once(Grammar::Values, || parse(file, true))
}

/// The name of a file for each time that it was parsed, once a test has put a list here.
pub static PARSE_LOG: OnceLock<Mutex<Vec<String>>> = OnceLock::new();

pub(super) fn log_parse(file: &File) {
    if let Some(log) = PARSE_LOG.get() {
        locked(log).push(file.name.clone());
    }
}

fn parse(file: &File, folds: bool) -> Parsed {
    log_parse(file);
    let mut reader = Reader::new(&file.bytes, file.whole());
    reader.folds = folds;
    let mut blocks = Vec::new();
    let (mut read_to, mut whole_assignments) = (reader.at, 0);
    let mut statements = || {
        if let Some((summary, help)) = error::utf16(&file.bytes) {
            return Err(SyntaxError::new(file.span(0..0), summary, help));
        }
        while reader.peek(Newlines::Skip).token != Token::End {
            reader.statement(&mut blocks)?;
            (read_to, whole_assignments) = (reader.at, reader.assignments.len());
        }
        refuse_repeats(&reader.assignments)
    };
    let error = statements().err();
    // After an error, the rest belongs to a block that was not closed.
    let attributes = reader.assignments.drain(..whole_assignments).collect();
    let body = Body { attributes, blocks };
    if !folds && error.is_none() && body.attributes.is_empty() {
        file.note_block_starts(body.blocks.iter().map(|block| block.span.start));
    }
    Parsed {
        body,
        error,
        unread: file.span(read_to..file.bytes.len()),
    }
}

pub fn refuse_repeats(attributes: &[Assignment]) -> Read<()> {
    // Most blocks are small, and comparing each pair costs less there than sorting.
    const FEW: usize = 16;
    let is_new = |(at, later): (usize, &Assignment)| {
        let mut earlier = attributes[..at].iter();
        earlier.all(|other| other.name.text != later.name.text)
    };
    if attributes.len() <= FEW && attributes.iter().enumerate().all(is_new) {
        return Ok(());
    }
    let mut names: Vec<&Name> = attributes.iter().map(|attribute| &attribute.name).collect();
    names.sort_by(|a, b| a.text.cmp(&b.text));
    match names.windows(2).find(|pair| pair[0].text == pair[1].text) {
        Some(pair) => Err(SyntaxError::new(
            pair[1].span,
            "this name is set twice",
            "delete one of the two",
        )
        .with(pair[0].span, "first set here")),
        None => Ok(()),
    }
}

impl Reader<'_> {
    /// Adds an assignment to the reader's own, or a block to `blocks`.
    fn statement(&mut self, blocks: &mut Vec<Block>) -> Read<()> {
        if self.next.token != Token::Name {
            return Err(self.nameless_statement());
        }
        let name = self.name();
        match self.next.token {
            Token::Equals => {
                let assignment = self.assignment(name)?;
                self.end_of_line()?;
                self.assignments.push(assignment);
            }
            Token::Name | Token::Quote | Token::Open(b'{') => {
                let block = self.nested(|reader| reader.block(name))?;
                self.end_of_line()?;
                blocks.push(block);
            }
            Token::Colon => {
                return Err(self.unexpected(
                    "expected `=` after the name",
                    "write `name = value`, not YAML",
                ));
            }
            _ => return Err(self.unexpected("expected `=` after the name", "write `name = value`")),
        }
        Ok(())
    }

    fn nameless_statement(&self) -> Box<SyntaxError> {
        match self.next.token {
            Token::Quote => self.unexpected("a name must not be quoted", "write `name = value`"),
            Token::Open(b'{') => self.unexpected(
                "this looks like JSON",
                "the engine reads JSON from a file whose name ends in `.json`",
            ),
            Token::Close(_) => self.unexpected(
                "this bracket closes nothing",
                "remove it, or add its opening bracket",
            ),
            _ => self.unexpected(
                "expected a name at the start of the line",
                "write `name = value`",
            ),
        }
    }

    fn assignment(&mut self, name: Name) -> Read<Assignment> {
        self.advance();
        Ok(Assignment {
            name,
            value: self.expression(Newlines::End)?,
        })
    }

    fn end_of_line(&mut self) -> Read<()> {
        let help = match self.next.token {
            Token::Newline | Token::End => return Ok(()),
            Token::Comma => {
                "assignments are separated by new lines, not commas; a list needs `[ ]` around it"
            }
            Token::Close(_) => "this bracket closes nothing, or belongs on a line of its own",
            _ if self.bytes[self.at - 1] == b'"' => {
                "put each assignment on its own line; inside a string, write `\\\"`"
            }
            _ => QUOTE_IT,
        };
        Err(self.unexpected("there is more text after the value", help))
    }

    fn block(&mut self, kind: Name) -> Read<Block> {
        let mut labels = Vec::new();
        while self.next.token != Token::Open(b'{') {
            // Most blocks have one label, and the first push would make room for four.
            labels.reserve_exact(1);
            labels.push(self.label()?);
        }
        let open = self.advance();
        let body = if matches!(
            self.next.token,
            Token::Newline | Token::End | Token::Close(b'}')
        ) {
            self.lines_until_close(open)?
        } else {
            Body {
                attributes: vec![self.one_line_body()?],
                blocks: Vec::new(),
            }
        };
        let close = self.advance();
        Ok(Block {
            span: kind.span.to(self.span_of(close)),
            kind,
            labels,
            body,
        })
    }

    fn label(&mut self) -> Read<Name> {
        match self.next.token {
            Token::Name => Ok(self.name()),
            Token::Quote => {
                let label = self.quoted()?;
                let text = label.as_text().cloned();
                text.map(|text| Name {
                    text,
                    span: label.span,
                })
                .ok_or_else(|| {
                    SyntaxError::new(label.span, "a block's label cannot be a template", None)
                })
            }
            _ => Err(self.unexpected(
                "expected `=` or `{`",
                "write `name = value`, with one word as the name",
            )),
        }
    }

    fn lines_until_close(&mut self, open: Lexeme) -> Read<Body> {
        let (start, mut blocks) = (self.assignments.len(), Vec::new());
        while self.peek(Newlines::Skip).token != Token::Close(b'}') {
            if self.next.token == Token::End {
                return Err(self.unclosed(open));
            }
            self.statement(&mut blocks)?;
        }
        refuse_repeats(&self.assignments[start..])?;
        let attributes = self.assignments.split_off(start);
        Ok(Body { attributes, blocks })
    }

    fn one_line_body(&mut self) -> Read<Assignment> {
        let name = (self.next.token == Token::Name).then(|| self.name());
        let assignment = name
            .filter(|_| self.next.token == Token::Equals)
            .map(|name| self.assignment(name));
        match assignment.transpose()? {
            Some(assignment) if self.next.token == Token::Close(b'}') => Ok(assignment),
            _ => Err(self.unexpected(
                "a block on one line holds one argument and nothing else",
                "put each argument, and the closing brace, on its own line",
            )),
        }
    }
}
