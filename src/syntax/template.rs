//! Reads quoted strings, heredocs and template files.

use super::error::NOT_UTF8;
use super::reader::{Newlines, Read, Reader};
use super::scanner::Token;
use super::{Expr, ExprKind, For, Refusal, SyntaxError};
use crate::source::{Limit, Span, Text};

/// Literal text is cut at line ends, because `~` strips no further than its own line.
enum Piece {
    Literal(String),
    Value(Expr),
    If(Expr),
    Else,
    EndIf,
    For(Option<Text>, Text, Expr),
    EndFor,
}

type Pieces = Vec<(Piece, Span)>;

#[derive(Clone, Copy, PartialEq)]
enum Until<'a> {
    Quote,
    Marker(&'a str),
    End,
}

impl<'a> Reader<'a> {
    pub fn quoted(&mut self) -> Read<Expr> {
        let start = self.next.start;
        let inside = &self.bytes[start + 1..];
        let plain = inside
            .iter()
            .position(|byte| matches!(byte, b'"' | b'\\' | b'$' | b'%' | b'\n' | b'\r'));
        if let Some(length) = plain.filter(|&length| inside[length] == b'"')
            && let Ok(text) = std::str::from_utf8(&inside[..length])
        {
            self.seek(start + length + 2);
            return Ok(Expr::string(text, self.span(start, self.at)));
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
                ([] | [b'\n' | b'\r', ..], Until::Quote) => {
                    let help =
                        "add the closing `\"`; text of several lines needs a heredoc (`<<EOT`)";
                    return Err(SyntaxError::new(
                        opening,
                        "this string is not closed on its line",
                        help,
                    ));
                }
                ([], _) => {
                    let help =
                        "end it with its marker alone on a line, and a line break after that";
                    return Err(SyntaxError::new(
                        opening,
                        "this heredoc is never closed",
                        help,
                    ));
                }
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
                    let text = self.literal_text(until == Until::Quote)?;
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

    /// Text up to the next `${` or `%{`, the closing quote, or the end of the line.
    fn literal_text(&mut self, quoted: bool) -> Read<String> {
        let (start, mut text) = (self.at, Vec::new());
        loop {
            match self.bytes[self.at..] {
                [] | [b'$' | b'%', b'{', ..] => break,
                [b'"' | b'\n' | b'\r', ..] if quoted => break,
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
        let (character, length) = decoded.ok_or_else(|| {
            SyntaxError::new(
                self.span(start, start + 1),
                "this is not an escape sequence",
                help,
            )
        })?;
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
        let unknown = self.unexpected("this is not a template directive", help);
        self.advance();
        Ok(match self.text(word) {
            "if" => Piece::If(self.expression(Newlines::Skip)?),
            "else" => Piece::Else,
            "endif" => Piece::EndIf,
            "endfor" => Piece::EndFor,
            "for" => {
                let (key, value) = self.loop_names()?;
                Piece::For(
                    key.map(|name| name.text),
                    value.text,
                    self.expression(Newlines::Skip)?,
                )
            }
            _ => return Err(unknown),
        })
    }

    /// Takes the closing brace, and tells whether it strips the text that follows.
    fn close_sequence(&mut self, start: usize) -> Read<bool> {
        let close = self.peek(Newlines::Skip);
        if !matches!(close.token, Token::Close(b'}') | Token::StripClose) {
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

/// Removes the indentation that all lines of a `<<-` heredoc share. Blank lines neither count nor change.
fn unindent(pieces: &mut Pieces) {
    let (mut shared, mut at_line_start, mut lines) = (usize::MAX, true, Vec::new());
    for (piece, _) in pieces {
        let Piece::Literal(text) = piece else {
            shared = if std::mem::take(&mut at_line_start) {
                0
            } else {
                shared
            };
            continue;
        };
        let ends_line = text.ends_with('\n');
        if at_line_start && !(ends_line && text.trim_start().is_empty()) {
            shared = shared.min(text.chars().take_while(|c| c.is_whitespace()).count());
            lines.push(text);
        }
        at_line_start = ends_line;
    }
    for line in lines {
        line.drain(..line.chars().take(shared).map(char::len_utf8).sum::<usize>());
    }
}

/// Builds the parts up to the directive that ends them, and returns that directive too.
fn assemble(
    pieces: &mut std::vec::IntoIter<(Piece, Span)>,
    span: Span,
    depth: usize,
) -> Read<(Expr, Option<(Piece, Span)>)> {
    if depth > Limit::Nesting.max() {
        return Err(SyntaxError::of(span, Refusal::TooDeep));
    }
    let (mut parts, mut literal, mut literal_span) = (Vec::new(), String::new(), Span::NONE);
    let ending = loop {
        let next = pieces.next();
        if let Some((Piece::Literal(text), at)) = next {
            literal_span = if literal.is_empty() {
                at
            } else {
                literal_span.to(at)
            };
            literal.push_str(&text);
            continue;
        }
        if !literal.is_empty() {
            parts.push(Expr::string(std::mem::take(&mut literal), literal_span));
        }
        match next {
            Some((Piece::Value(value), _)) => parts.push(value),
            Some((Piece::If(condition), at)) => {
                let (yes, mut ending) = assemble(pieces, at, depth + 1)?;
                let mut no = Expr::string("", Span::NONE);
                if let Some((Piece::Else, at)) = ending {
                    (no, ending) = assemble(pieces, at, depth + 1)?;
                }
                let Some((Piece::EndIf, end)) = ending else {
                    return Err(SyntaxError::new(at, "this `if` has no `%{ endif }`", None));
                };
                parts.push(Expr::new(
                    ExprKind::Conditional(Box::new([condition, yes, no])),
                    at.to(end),
                ));
            }
            Some((Piece::For(key_name, value_name, collection), at)) => {
                let (value, Some((Piece::EndFor, end))) = assemble(pieces, at, depth + 1)? else {
                    return Err(SyntaxError::new(
                        at,
                        "this `for` has no `%{ endfor }`",
                        None,
                    ));
                };
                let each = For {
                    key_name,
                    value_name,
                    collection,
                    key: None,
                    value,
                    groups: false,
                    filter: None,
                };
                let each = Expr::new(ExprKind::For(Box::new(each)), at.to(end));
                parts.push(Expr::new(ExprKind::Repeated(Box::new(each)), at.to(end)));
            }
            ending => break ending,
        }
    };
    // The body of a directive spans its own parts, not the directive.
    let span = match (&ending, parts.first(), parts.last()) {
        (Some(_), Some(first), Some(last)) => first.span.to(last.span),
        _ => span,
    };
    let template = match parts.as_slice() {
        [] => Expr::string("", span),
        [only] if only.as_text().is_some() => Expr::new(only.kind.clone(), span),
        _ => Expr::new(ExprKind::Template(parts), span),
    };
    Ok((template, ending))
}
