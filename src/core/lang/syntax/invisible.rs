//! Names the characters that an editor does not show, when one of them is the cause of a syntax error.

use super::SyntaxError;
use super::scanner::{Lexeme, Token, first_char, scan};
use crate::base::source::Span;

const NOT_ALLOWED: &str = " is not allowed here";
const DELETE: &str = "delete it; if your editor does not show it, retype the text around it";
const TYPE_SPACE: &str = "it was probably pasted from a web page; delete it and type a space";
const TYPE_LINE_BREAK: &str = "delete it, and type an ordinary line break if you need one";
const SAVE_LINE_ENDS: &str = "save the file with LF or CRLF line endings";
const JOINED_FILES: &str = "delete it; joining files that start with one leaves it in the middle";

/// A summary is a `&'static str`, so each is put together at compile time.
macro_rules! summary_and_help {
    ($character:expr; $($pattern:pat => $name:literal, $help:expr;)*) => {
        match $character {
            $($pattern => Some((concat!($name, " is not allowed here"), $help)),)*
            _ => None,
        }
    };
}

/// Control characters, Unicode's spaces and its default-ignorable characters, apart from space, tab and line feed.
fn wording(character: char) -> Option<(&'static str, &'static str)> {
    summary_and_help! { character;
        '\0' => "a NUL character (U+0000)", DELETE;
        '\u{8}' => "a backspace character (U+0008)", DELETE;
        '\u{b}' => "a vertical tab (U+000B)", TYPE_LINE_BREAK;
        '\u{c}' => "a form feed (U+000C)", TYPE_LINE_BREAK;
        '\r' => "a carriage return (U+000D) with no line feed", SAVE_LINE_ENDS;
        '\u{1a}' => "a Ctrl-Z character (U+001A)", DELETE;
        '\u{1b}' => "an escape character (U+001B)", "it was probably copied from a terminal; delete it, and any colour code such as `[0m` after it";
        '\u{7f}' => "a delete character (U+007F)", DELETE;
        '\u{85}' => "a next-line character (U+0085)", TYPE_LINE_BREAK;
        '\u{a0}' => "a no-break space (U+00A0)", TYPE_SPACE;
        '\u{ad}' => "a soft hyphen (U+00AD)", DELETE;
        '\u{61c}' => "an Arabic letter mark (U+061C)", DELETE;
        '\u{180e}' => "a Mongolian vowel separator (U+180E)", DELETE;
        '\u{2002}' => "an en space (U+2002)", TYPE_SPACE;
        '\u{2003}' => "an em space (U+2003)", TYPE_SPACE;
        '\u{2007}' => "a figure space (U+2007)", TYPE_SPACE;
        '\u{2009}' => "a thin space (U+2009)", TYPE_SPACE;
        '\u{200a}' => "a hair space (U+200A)", TYPE_SPACE;
        '\u{200b}' => "a zero-width space (U+200B)", DELETE;
        '\u{200c}' => "a zero-width non-joiner (U+200C)", DELETE;
        '\u{200d}' => "a zero-width joiner (U+200D)", DELETE;
        '\u{200e}' => "a left-to-right mark (U+200E)", DELETE;
        '\u{200f}' => "a right-to-left mark (U+200F)", DELETE;
        '\u{2028}' => "a line separator (U+2028)", TYPE_LINE_BREAK;
        '\u{2029}' => "a paragraph separator (U+2029)", TYPE_LINE_BREAK;
        '\u{202a}' => "a left-to-right embedding mark (U+202A)", DELETE;
        '\u{202b}' => "a right-to-left embedding mark (U+202B)", DELETE;
        '\u{202c}' => "a mark that ends a text direction (U+202C)", DELETE;
        '\u{202d}' => "a left-to-right override mark (U+202D)", DELETE;
        '\u{202e}' => "a right-to-left override mark (U+202E)", DELETE;
        '\u{202f}' => "a narrow no-break space (U+202F)", TYPE_SPACE;
        '\u{2060}' => "a word joiner (U+2060)", DELETE;
        '\u{2066}' => "a left-to-right isolate mark (U+2066)", DELETE;
        '\u{2067}' => "a right-to-left isolate mark (U+2067)", DELETE;
        '\u{2068}' => "a first-strong isolate mark (U+2068)", DELETE;
        '\u{2069}' => "a mark that ends a direction isolate (U+2069)", DELETE;
        '\u{2800}' => "a blank Braille pattern (U+2800)", TYPE_SPACE;
        '\u{3000}' => "an ideographic space (U+3000)", "an input method for East Asian text types these; delete it and type an ASCII space";
        '\u{feff}' => "a byte order mark (U+FEFF)", JOINED_FILES;
        '\u{fffc}' => "an object replacement character (U+FFFC)", DELETE;
        '\u{1}'..='\u{7}' | '\u{e}'..='\u{1f}' | '\u{80}'..='\u{9f}'
            => "an invisible control character", DELETE;
        '\u{1680}' | '\u{2000}'..='\u{2008}' | '\u{205f}'
            => "a typographic space", TYPE_SPACE;
        '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}'
            => "an invisible variation selector", DELETE;
        '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}'
            => "an invisible Hangul filler", DELETE;
        '\u{e0000}'..='\u{e007f}'
            => "an invisible tag character", DELETE;
        '\u{34f}' | '\u{17b4}' | '\u{17b5}' | '\u{2061}'..='\u{206f}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            => "an invisible formatting character", DELETE;
    }
}

/// Such as "a zero-width space (U+200B)".
pub fn name(character: char) -> Option<&'static str> {
    wording(character).and_then(|(summary, _)| summary.strip_suffix(NOT_ALLOWED))
}

pub fn is_invisible(character: char) -> bool {
    wording(character).is_some()
}

/// The error for the character at `at`, if it is invisible. `bytes` start where `base` does.
pub fn error_at(bytes: &[u8], base: Span, at: usize) -> Option<Box<SyntaxError>> {
    let character = first_char(bytes.get(at..)?)?;
    let (summary, help) = wording(character)?;
    let span = base.part(at..at + character.len_utf8());
    Some(SyntaxError::new(span, summary, help))
}

/// The error for an invisible character in `first` or the tokens that touch it. One that splits a word or an
/// operator in two makes the first half look like the mistake.
pub fn error_near(bytes: &[u8], base: Span, first: Lexeme) -> Option<Box<SyntaxError>> {
    let mut lexeme = first;
    loop {
        match lexeme.token {
            // The text of a string may follow these, and there any character is allowed.
            Token::Quote | Token::Heredoc | Token::Close(b'}') | Token::StripClose => return None,
            Token::Newline | Token::End => return None,
            Token::Invalid => {
                if let Some(error) = error_at(bytes, base, lexeme.start) {
                    return Some(error);
                }
                // Any other has its own explanation, unless it is half of `&&`, `||` or `<<EOT`.
                if !matches!(bytes[lexeme.start], b'&' | b'|' | b'<' | b'~') {
                    return None;
                }
            }
            _ => {}
        }
        let next = scan(bytes, lexeme.end);
        if next.start != lexeme.end {
            return None;
        }
        lexeme = next;
    }
}

/// The offset of an invisible character that keeps a line of `text` from being a heredoc's end marker.
pub fn in_end_marker(text: &[u8], marker: &str) -> Option<usize> {
    let mut line_start = 0;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let shown = std::str::from_utf8(line).unwrap_or_default();
        let indent = shown.len() - shown.trim_start().len();
        if let Some(offset) = shown.trim().find(is_invisible)
            && shown.replace(is_invisible, "").trim() == marker
        {
            return Some(line_start + indent + offset);
        }
        line_start += line.len();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::wording;

    #[test]
    fn a_summary_gives_the_number_of_its_own_character() {
        for character in '\0'..=char::MAX {
            let is_plain = matches!(character, ' ' | '\t' | '\n');
            let Some((summary, _)) = wording(character) else {
                assert!(is_plain || !(character.is_control() || character.is_whitespace()));
                continue;
            };
            let number = format!("(U+{:04X})", u32::from(character));
            assert!(!is_plain);
            assert!(
                !summary.contains("U+") || summary.contains(&number),
                "{summary}"
            );
        }
    }
}
