//! Reads quoted strings, heredocs and template files.

use super::error::NOT_UTF8;
use super::pieces::{Piece, Pieces, assemble, unindent};
use super::reader::{Newlines, Read, Reader};
use super::scanner::{Token, run_length};
use super::{Expr, ExprKind, Refusal, SyntaxError, invisible};
use crate::base::source::{Span, copy_of};

#[derive(Clone, Copy, PartialEq)]
enum Until<'a> {
    Quote,
    Marker(&'a str),
    End,
}

/// How many bytes come before the first that may mean anything but itself in a string.
fn plain_length(bytes: &[u8]) -> usize {
    run_length(bytes, |byte| {
        let is_special = (byte == b'"') | (byte == b'\\') | (byte == b'$') | (byte == b'%');
        !(is_special | (byte == b'\n') | (byte == b'\r'))
    })
}

impl<'a> Reader<'a> {
    pub fn quoted(&mut self) -> Read<Expr> {
        let start = self.next.start;
        let inside = &self.bytes[start + 1..];
        let length = plain_length(inside);
        if inside.get(length) == Some(&b'"')
            && let Some(text) = self.text_in(start + 1..start + 1 + length)
        {
            self.seek(start + length + 2);
            return Ok(self.plain_string(copy_of(text), self.span(start, self.at)));
        }
        self.at = start + 1;
        let pieces = self.pieces(Until::Quote, self.span(start, start + 1))?;
        self.finish(pieces, start)
    }

    pub fn heredoc(&mut self) -> Read<Expr> {
        let (start, opening) = (self.next.start, self.text(self.next).trim_end());
        self.at = self.next.end;
        let marker = opening[2..].strip_prefix('-');
        let until = Until::Marker(marker.unwrap_or(&opening[2..]));
        let mut pieces = self.pieces(until, self.span(start, start + opening.len()))?;
        if marker.is_some() {
            unindent(&mut pieces);
        }
        self.finish(pieces, start)
    }

    pub fn bare_template(&mut self) -> Read<Expr> {
        let pieces = self.pieces(Until::End, Span::NONE)?;
        self.finish(pieces, 0)
    }

    fn finish(&mut self, mut pieces: Pieces, start: usize) -> Read<Expr> {
        self.seek(self.at);
        let span = self.span(start, self.at);
        if pieces.len() == 1
            && let Some((Piece::Value(only), _)) =
                pieces.pop_if(|(piece, _)| matches!(piece, Piece::Value(_)))
        {
            return Ok(Expr::new(ExprKind::Group(Box::new(only)), span));
        }
        match assemble(&mut pieces.into_iter(), span, self.depth)? {
            (template, None) => Ok(template),
            (_, Some((_, stray))) => Err(SyntaxError::new(
                stray,
                "this directive ends nothing that is open",
                None,
            )),
        }
    }

    fn pieces(&mut self, until: Until<'a>, opening: Span) -> Read<Pieces> {
        let (mut pieces, mut strip_next, mut at_line_start) = (Pieces::new(), false, true);
        loop {
            let (start, rest) = (self.at, &self.bytes[self.at..]);
            if let (true, Until::Marker(marker)) = (at_line_start, until)
                && let Some(length) = memchr::memchr(b'\n', rest)
                && std::str::from_utf8(&rest[..length]).is_ok_and(|line| line.trim() == marker)
            {
                self.at += length - usize::from(rest[..length].ends_with(b"\r"));
                return Ok(pieces);
            }
            match (rest, until) {
                ([], Until::End) => return Ok(pieces),
                ([b'"', ..], Until::Quote) => {
                    self.at += 1;
                    return Ok(pieces);
                }
                ([] | [b'\n', ..] | [b'\r', b'\n', ..], Until::Quote) => {
                    let help =
                        "add the closing `\"`; text of several lines needs a heredoc (`<<EOT`)";
                    return Err(SyntaxError::new(
                        opening,
                        "this string is not closed on its line",
                        help,
                    ));
                }
                ([], Until::Marker(marker)) => return Err(self.unclosed_heredoc(opening, marker)),
                ([sigil @ (b'$' | b'%'), b'{', after @ ..], _) => {
                    let strips = after.starts_with(b"~");
                    if let (true, Some((Piece::Literal(text), _))) = (strips, pieces.last_mut()) {
                        text.truncate(text.trim_end().len());
                    }
                    self.seek(start + 2 + usize::from(strips));
                    let piece = self.nested(|reader| reader.sequence(*sigil))?;
                    strip_next = self.close_sequence(start)?;
                    at_line_start = false;
                    pieces.push((piece, self.span(start, self.at)));
                }
                _ => {
                    let text = self.literal_text(until)?;
                    at_line_start = text.ends_with('\n');
                    let text = if std::mem::take(&mut strip_next) {
                        text.trim_start().to_owned()
                    } else {
                        text
                    };
                    pieces.push((Piece::Literal(text), self.span(start, self.at)));
                }
            }
        }
    }

    fn unclosed_heredoc(&self, opening: Span, marker: &str) -> Box<SyntaxError> {
        let start = (opening.end - self.base.start) as usize;
        let hidden = invisible::in_end_marker(&self.bytes[start..], marker)
            .and_then(|offset| invisible::error_at(self.bytes, self.base, start + offset));
        match hidden {
            Some(error) => error.with(opening, "so this heredoc never ends"),
            None => SyntaxError::new(
                opening,
                "this heredoc is never closed",
                "end it with its marker alone on a line, and a line break after that",
            ),
        }
    }

    /// Text up to the next `${` or `%{`, the closing quote, or the end of the line.
    fn literal_text(&mut self, until: Until<'_>) -> Read<String> {
        let quoted = until == Until::Quote;
        let (start, mut text) = (self.at, Vec::new());
        loop {
            let plain = &self.bytes[self.at..][..plain_length(&self.bytes[self.at..])];
            text.extend_from_slice(plain);
            self.at += plain.len();
            match self.bytes[self.at..] {
                [] | [b'$' | b'%', b'{', ..] => break,
                [b'"' | b'\n', ..] | [b'\r', b'\n', ..] if quoted => break,
                [b'\r', ..] if let Some(error) = self.lone_return(until) => return Err(error),
                [sigil @ (b'$' | b'%'), again, b'{', ..] if again == sigil => {
                    text.extend([sigil, b'{']);
                    self.at += 3;
                }
                [b'\\', ..] if quoted => {
                    text.extend(self.escape()?.encode_utf8(&mut [0; 4]).bytes())
                }
                [byte, ..] => {
                    text.push(byte);
                    self.at += 1;
                    if byte == b'\n' {
                        break;
                    }
                }
            }
        }
        String::from_utf8(text)
            .map_err(|_| SyntaxError::new(self.span(start, self.at), NOT_UTF8.0, NOT_UTF8.1))
    }

    /// The refusal of the carriage return at `at`, if no line feed follows it.
    fn lone_return(&self, until: Until<'_>) -> Option<Box<SyntaxError>> {
        if self.bytes.get(self.at + 1) == Some(&b'\n') {
            return None;
        }
        let follows_sigil = matches!(self.bytes[..self.at], [.., b'$' | b'%']);
        match until {
            // In a template file, the engines take all that follows as plain text, even `${`.
            Until::End => Some(SyntaxError::of(
                self.span(self.at, self.at + 1),
                Refusal::Unsure,
            )),
            // After a sigil, their scanner may take one character without looking at it.
            Until::Marker(_) if follows_sigil => None,
            _ => invisible::error_at(self.bytes, self.base, self.at),
        }
    }

    fn escape(&mut self) -> Read<char> {
        let start = self.at;
        let code_point = |digits: usize| {
            let hex = self.bytes.get(start + 2..start + 2 + digits)?;
            let code = hex.iter().try_fold(0, |code, &digit| {
                Some(code << 4 | char::from(digit).to_digit(16)?)
            })?;
            Some((char::from_u32(code)?, digits + 2))
        };
        let decoded = match self.bytes.get(start + 1) {
            Some(b'n') => Some(('\n', 2)),
            Some(b'r') => Some(('\r', 2)),
            Some(b't') => Some(('\t', 2)),
            Some(&byte @ (b'"' | b'\\')) => Some((char::from(byte), 2)),
            Some(b'u') => code_point(4),
            Some(b'U') => code_point(8),
            _ => None,
        };
        let help = "a backslash starts an escape; in a Windows path or a pattern write `\\\\` (a path may use `/`)";
        let Some((character, length)) = decoded else {
            let hidden = invisible::error_at(self.bytes, self.base, start + 1)
                .filter(|_| !self.bytes[start + 1..].starts_with(b"\r\n"));
            let span = self.span(start, start + 1);
            return Err(hidden.unwrap_or_else(|| {
                SyntaxError::new(span, "this is not an escape sequence", help)
            }));
        };
        self.at += length;
        Ok(character)
    }

    /// What stands inside `${ }` or `%{ }`.
    fn sequence(&mut self, sigil: u8) -> Read<Piece> {
        if sigil == b'$' {
            return self.expression(Newlines::Skip).map(Piece::Value);
        }
        let word = self.peek(Newlines::Skip);
        let help = "a directive is `if`, `else`, `endif`, `for` or `endfor`; for the text `%{` write `%%{`";
        if !matches!(self.text(word), "if" | "else" | "endif" | "for" | "endfor") {
            return Err(self.unexpected("this is not a template directive", help));
        }
        self.advance();
        Ok(match self.text(word) {
            "if" => Piece::If(self.expression(Newlines::Skip)?),
            "else" => Piece::Else,
            "endif" => Piece::EndIf,
            "endfor" => Piece::EndFor,
            _ => {
                let (key, value) = self.loop_names()?;
                Piece::For(
                    key.map(|name| name.text),
                    value.text,
                    self.expression(Newlines::Skip)?,
                )
            }
        })
    }

    /// Takes the closing brace, and tells whether it strips the text that follows.
    fn close_sequence(&mut self, start: usize) -> Read<bool> {
        let close = self.peek(Newlines::Skip);
        if !matches!(close.token, Token::Close(b'}') | Token::StripClose) {
            if let Some(error) = self.invisible() {
                return Err(error);
            }
            let help = "end it with `}`; for text such as a shell's `${NAME:-x}`, write `$${`";
            return Err(SyntaxError::new(
                self.span(start, start + 2),
                "this interpolation is not closed",
                help,
            ));
        }
        self.at = close.end;
        Ok(close.token == Token::StripClose)
    }
}
