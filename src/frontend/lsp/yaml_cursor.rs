//! The key or the value at the cursor in a YAML file, from its line alone.
//!
//! In `  - na|me: web` it is the key `name`. The cursor's path stays empty, since `probe` finds that by evaluation.

use super::cursor::{Cursor, Quotes, Spot};

/// `None` in a comment.
pub fn at(text: &str, offset: usize) -> Option<Cursor> {
    let line_start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line_end = text[offset..]
        .find(['\r', '\n'])
        .map_or(text.len(), |at| offset + at);
    let mut before = text[line_start..offset].trim_start();
    while let Some(item) = before.strip_prefix("- ") {
        before = item.trim_start();
    }
    if before.starts_with('#') || before.contains(" #") {
        return None;
    }
    let after = &text[offset..line_end];
    let after = after.split(" #").next().unwrap_or(after);

    let (word, spot) = if let Some((_, value)) = before.split_once(": ") {
        let start = offset - value.trim_start().len();
        (start..offset + after.trim_end().len(), Spot::Value)
    } else if before.ends_with(':') {
        return None;
    } else {
        let rest = after.split(':').next().unwrap_or(after);
        let key = Spot::Key {
            name: None,
            others: Vec::new(),
            has_value: rest.len() < after.len(),
        };
        (offset - before.len()..offset + rest.trim_end().len(), key)
    };
    let (word, quotes) = match text[word.clone()].as_bytes() {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => (word.start + 1..word.end - 1, Quotes::Closed),
        [b'"', ..] => (word.start + 1..word.end, Quotes::Unclosed),
        _ => (word, Quotes::None),
    };
    Some(Cursor {
        blocks: Vec::new(),
        path: Vec::new(),
        spot,
        word,
        quotes,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_told_from_a_value() {
        for (marked, expected) in [
            ("a:\n  |\nb: 1", Some(("", true))),
            ("- - né|me: web", Some(("néme", true))),
            ("a: \"w|eb\" # c\r\n", Some(("web", false))),
            ("- a: |", Some(("", false))),
            ("a: 1 # |", None),
        ] {
            let text = marked.replace('|', "");
            let cursor = at(&text, marked.find('|').unwrap());
            let seen = cursor.map(|it| (&text[it.word], it.spot != Spot::Value));
            assert_eq!(seen, expected, "{marked}");
        }
    }
}
