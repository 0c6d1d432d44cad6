//! Splits `TF_CLI_ARGS` as the engines do, which is not quite as a shell does, and quotes a word for either.

/// `None` where the engine refuses the text, or reads it by rules that are not reproduced here.
pub fn split(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(c) = characters.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => word.get_or_insert_default().push(
                characters
                    .next()
                    .filter(|next| !matches!(next, 't' | 'n'))?,
            ),
            (_, Some(open)) if c == open => quote = None,
            ('"' | '\'', None) => {
                word.get_or_insert_default();
                quote = Some(c);
            }
            (' ' | '\t' | '\r' | '\n', None) => words.extend(word.take()),
            ('`' | '(' | ')' | '>', None) => return None,
            (';' | '&' | '|' | '<', None) => break,
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// The word as it must be typed.
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_=./".contains(c);
    if word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn splits_like_the_engines() {
        assert_eq!(
            split(r#"a\ b "c \"d\" \$" '\e' #f; g"#).unwrap(),
            ["a b", r#"c "d" $"#, r"\e", "#f"]
        );
        assert_eq!(split("'open"), None);
    }
}
