//! Tokens outside strings. It works on bytes, because the engines allow invalid UTF-8 in comments.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Name,
    Number,
    /// An opening quote. From [`super::tokens`], the whole string.
    Quote,
    /// Only from [`super::tokens`]: a string that lacks its closing quote, to the end of its line.
    UnclosedQuote,
    /// From `<<` to the end of that line. From [`super::tokens`], the whole heredoc.
    Heredoc,
    /// Only from [`super::tokens`].
    Comment,
    Newline,
    End,
    Open(u8),
    Close(u8),
    /// `~}`
    StripClose,
    Comma,
    Dot,
    Ellipsis,
    Equals,
    Colon,
    DoubleColon,
    Arrow,
    Question,
    Bang,
    Minus,
    Star,
    /// Any other binary operator.
    Operator,
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub token: Token,
    pub start: usize,
    pub end: usize,
}

/// The first token at or after `at`, past spaces and comments.
pub fn scan(bytes: &[u8], mut at: usize) -> Lexeme {
    while let Some(ahead) = bytes[at..].first_chunk::<LOOKAHEAD>() {
        let spaces = leading_spaces(ahead);
        at += spaces;
        if spaces == WORD {
            continue;
        }
        let Some((token, length)) = common_token(&ahead[spaces..]) else {
            break;
        };
        let (start, end) = (at, at + length);
        return Lexeme { token, start, end };
    }
    scan_any(bytes, at)
}

/// Formatted files are a third spaces, so they are counted this many at a time.
const WORD: usize = 8;
/// Few names are this long.
const LONG_NAME: usize = 32;
/// With this many bytes ahead, the short cut needs no further test for the end of the text.
const LOOKAHEAD: usize = WORD + LONG_NAME;

/// How many spaces come first, up to [`WORD`].
fn leading_spaces(ahead: &[u8; LOOKAHEAD]) -> usize {
    let word: [u8; WORD] = std::array::from_fn(|at| ahead[at]);
    let others = u64::from_le_bytes(word) ^ u64::from_le_bytes([b' '; WORD]);
    others.trailing_zeros() as usize / 8
}

/// A short cut for the tokens that make up most of a file. `scan_any` gives the same, after a longer set-up.
#[inline(always)]
fn common_token(bytes: &[u8]) -> Option<(Token, usize)> {
    let token = match *bytes {
        [b'a'..=b'z', ..] => {
            let name = bytes.first_chunk::<LONG_NAME>()?;
            let length = ascii_name_length(name);
            let is_whole = name.get(length)?.is_ascii();
            return is_whole.then_some((Token::Name, length));
        }
        [b'\n', ..] => Token::Newline,
        [b'"', ..] => Token::Quote,
        [b',', ..] => Token::Comma,
        [b'=', b' ', ..] => Token::Equals,
        [b'.', b'a'..=b'z', ..] => Token::Dot,
        [bracket @ (b'(' | b'[' | b'{'), ..] => Token::Open(bracket),
        [bracket @ (b')' | b']' | b'}'), ..] => Token::Close(bracket),
        _ => return None,
    };
    Some((token, 1))
}

#[inline(never)]
fn scan_any(bytes: &[u8], mut at: usize) -> Lexeme {
    loop {
        let (token, length) = match bytes[at..] {
            [b' ' | b'\t', ..] => {
                at += 1;
                continue;
            }
            [b'#', ..] | [b'/', b'/', ..] => {
                at = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |offset| at + offset);
                continue;
            }
            [b'/', b'*', ..] => match memchr::memmem::find(&bytes[at + 2..], b"*/") {
                Some(offset) => {
                    at += offset + 4;
                    continue;
                }
                None => (Token::Invalid, 2),
            },
            [] => (Token::End, 0),
            [b'\n', ..] => (Token::Newline, 1),
            [b'\r', b'\n', ..] => (Token::Newline, 2),
            [b'"', ..] => (Token::Quote, 1),
            [b'0'..=b'9', ..] => (Token::Number, number_length(&bytes[at..])),
            [bracket @ (b'(' | b'[' | b'{'), ..] => (Token::Open(bracket), 1),
            [bracket @ (b')' | b']' | b'}'), ..] => (Token::Close(bracket), 1),
            [b'~', b'}', ..] => (Token::StripClose, 2),
            [b',', ..] => (Token::Comma, 1),
            [b'.', b'.', b'.', ..] => (Token::Ellipsis, 3),
            [b'.', ..] => (Token::Dot, 1),
            [b'=', b'>', ..] => (Token::Arrow, 2),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => {
                (Token::Operator, 2)
            }
            [b'=', ..] => (Token::Equals, 1),
            [b':', b':', ..] => (Token::DoubleColon, 2),
            [b':', ..] => (Token::Colon, 1),
            [b'?', ..] => (Token::Question, 1),
            [b'!', ..] => (Token::Bang, 1),
            [b'-', ..] => (Token::Minus, 1),
            [b'*', ..] => (Token::Star, 1),
            [b'<', b'<', ..] => {
                heredoc_length(&bytes[at..]).map_or((Token::Invalid, 2), |n| (Token::Heredoc, n))
            }
            [b'+' | b'/' | b'%' | b'<' | b'>', ..] => (Token::Operator, 1),
            _ => match name_length(&bytes[at..]) {
                0 => (
                    Token::Invalid,
                    first_char(&bytes[at..]).map_or(1, char::len_utf8),
                ),
                length => (Token::Name, length),
            },
        };
        return Lexeme {
            token,
            start: at,
            end: at + length,
        };
    }
}

pub fn first_char(bytes: &[u8]) -> Option<char> {
    bytes[..bytes.len().min(4)]
        .utf8_chunks()
        .next()?
        .valid()
        .chars()
        .next()
}

/// How many bytes at the start pass a test.
///
/// It tests 16 bytes with no early exit, which the compiler does at once if the test has no branch: use `|`, not `||`.
#[inline(always)]
pub(super) fn run_length(bytes: &[u8], is_inside: impl Fn(u8) -> bool) -> usize {
    let (chunks, rest) = bytes.as_chunks::<16>();
    for (index, chunk) in chunks.iter().enumerate() {
        let mut outside = [0; 16];
        for (flag, &byte) in outside.iter_mut().zip(chunk) {
            *flag = if is_inside(byte) { 0 } else { u8::MAX };
        }
        let outside = u128::from_le_bytes(outside);
        if outside != 0 {
            return 16 * index + outside.trailing_zeros() as usize / 8;
        }
    }
    16 * chunks.len() + rest.iter().take_while(|&&byte| is_inside(byte)).count()
}

#[inline(always)]
fn ascii_name_length(bytes: &[u8]) -> usize {
    run_length(bytes, |byte| {
        byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'-')
    })
}

fn name_length(bytes: &[u8]) -> usize {
    if matches!(bytes, [b'0'..=b'9' | b'-', ..]) {
        return 0;
    }
    let mut length = 0;
    loop {
        length += ascii_name_length(&bytes[length..]);
        if bytes.get(length).is_none_or(u8::is_ascii) {
            return length;
        }
        match first_char(&bytes[length..]) {
            Some(c) if starts_name(c) || (length > 0 && continues_name(c)) => {
                length += c.len_utf8()
            }
            _ => return length,
        }
    }
}

/// The engines use Unicode's ID_Start, which has a few characters more than XID_Start.
fn starts_name(c: char) -> bool {
    unicode_ident::is_xid_start(c)
        || matches!(
            c,
            '\u{37a}' | '\u{e33}' | '\u{eb3}' | '\u{309b}' | '\u{309c}' | '\u{ff9e}' | '\u{ff9f}'
        )
        || (matches!(c, '\u{fc5e}'..='\u{fe7e}') && c.is_alphabetic())
}

/// The engines' tables are those of Unicode 9, in which these invisible characters are not yet part of a name.
fn continues_name(c: char) -> bool {
    unicode_ident::is_xid_continue(c) && !matches!(c, '\u{180f}' | '\u{200c}' | '\u{200d}')
}

/// Like the engines, this takes in any run of digits, points and exponents, such as `10.0.0.1`.
fn number_length(bytes: &[u8]) -> usize {
    let (mut at, mut length) = (0, 0);
    loop {
        at += match bytes[at..] {
            [b'.', ..] => {
                at += 1;
                continue;
            }
            [b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
        length = at;
    }
}

fn heredoc_length(bytes: &[u8]) -> Option<usize> {
    let start = if bytes.get(2) == Some(&b'-') { 3 } else { 2 };
    let end = start + name_length(&bytes[start..]);
    match bytes[end..] {
        _ if end == start => None,
        [b'\n', ..] => Some(end + 1),
        [b'\r', b'\n', ..] => Some(end + 2),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_any_position() {
        for length in 0..40 {
            let name = "a".repeat(length);
            assert_eq!(ascii_name_length(name.as_bytes()), length);
            for rest in [" ", ".b", "é and sixteen more bytes"] {
                assert_eq!(ascii_name_length((name.clone() + rest).as_bytes()), length);
            }
        }
    }

    #[test]
    fn the_short_cut_finds_the_same_tokens() {
        let ends = ["", " ", "a", ".", "=", ">", "9", "-", "\n", "é", "€"];
        let mut texts = Vec::new();
        for first in 0..=u8::MAX {
            for (second, third) in ends.iter().flat_map(|a| ends.map(|b| (a, b))) {
                texts.push([&[first], second.as_bytes(), third.as_bytes()].concat());
            }
        }
        for (spaces, letters) in (0..20).flat_map(|a| (0..40).map(move |b| (a, b))) {
            texts.extend(ends.map(|end| (" ".repeat(spaces) + &"a".repeat(letters) + end).into()));
        }
        for mut bytes in texts {
            bytes.extend([b';'; LOOKAHEAD]);
            let [quick, full] = [scan(&bytes, 0), scan_any(&bytes, 0)];
            assert_eq!(
                (quick.token, quick.start, quick.end),
                (full.token, full.start, full.end),
                "{bytes:?}"
            );
        }
    }
}
