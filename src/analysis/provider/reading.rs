//! Picks out of a provider's error text the arguments, values and choices that it names.
//!
//! From `expected routing_mode to be one of ["REGIONAL" "GLOBAL"], got regional` it takes the path `routing_mode` and
//! the two choices. It knows the usual phrases of the two SDKs that providers are built with, and no provider's
//! rules. Text that it cannot read only makes a diagnostic less precise.

use super::plugin::Complaint;
use crate::lang::value::PathStep;

const MAX_CHARACTERS: usize = 600;

/// The complaint for a note: its first paragraph, on one line, without control characters.
pub fn one_line(complaint: &Complaint) -> String {
    let detail = complaint.detail.trim().split("\n\n").next().unwrap_or("");
    let text = match complaint.summary.trim() {
        summary if detail.is_empty() || detail == summary => summary.to_owned(),
        "" => detail.to_owned(),
        summary => format!("{}: {detail}", summary.trim_end_matches(['.', ':'])),
    };
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>();
    crate::base::words::shorten(&line.join(" "), MAX_CHARACTERS)
}

/// As much of a complaint as fits in a headline: whole sentences, and at least one.
pub fn reason(words: &str) -> &str {
    const MAX_LENGTH: usize = 240;
    let ends = words
        .match_indices(". ")
        .map(|(at, _)| at)
        .chain([words.len()]);
    let fitting = ends
        .enumerate()
        .take_while(|(index, end)| *index == 0 || *end <= MAX_LENGTH);
    fitting.last().map_or(words, |(_, end)| &words[..end])
}

/// Each word that is written like an argument's name or path, and not like English: `a_b`, `a.0.b`, `"a"`, `[a,b]`.
pub fn paths(text: &str) -> Vec<Vec<PathStep>> {
    let text = match choice_list(text) {
        Some(list) => text.replacen(list, "", 1),
        None => text.to_owned(),
    };
    let is_in_path = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let mut found = Vec::new();
    let mut start = 0;
    for part in text.split_inclusive(|c| !is_in_path(c)) {
        let before = &text[..start];
        start += part.len();
        let word = part.trim_end_matches(|c| !is_in_path(c));
        let word = word.trim_matches('.');
        let is_code = word.contains(['_', '.'])
            || before.ends_with(['"', '\'', '`', '[', ','])
            || before.ends_with("conflicts with ")
            || (before.ends_with("expected ") && text[start..].starts_with("to be "));
        if is_code && word.starts_with(|c: char| c.is_ascii_lowercase()) {
            found.push(word.split('.').map(step).collect());
        }
    }
    found
}

fn step(word: &str) -> PathStep {
    match word.parse() {
        Ok(index) => PathStep::Index(index),
        Err(_) => PathStep::Attribute(word.into()),
    }
}

/// Whether the text holds this value as a whole, and not as a part of a word, a number or a path.
pub fn quotes(text: &str, value: &str) -> bool {
    if value.is_empty() {
        return text.contains("\"\"") || text.contains("()") || text.trim_end().ends_with("got");
    }
    let continues = |c: char| c.is_alphanumeric() || "_-/".contains(c);
    let stands_alone = |(start, _): (usize, &str)| {
        let (before, after) = (&text[..start], &text[start + value.len()..]);
        !before.ends_with(|c| continues(c) || c == '.')
            && !after
                .strip_prefix('.')
                .unwrap_or(after)
                .starts_with(continues)
    };
    let escaped = format!("{value:?}");
    text.match_indices(value).any(stands_alone) || text.contains(&escaped)
}

/// Whether the text holds an argument's name as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    !name.is_empty() && quotes(text, name)
}

/// What is between the brackets of `one of ["a" "b"]`.
fn choice_list(text: &str) -> Option<&str> {
    const LEADS: [&str; 3] = ["be one of [", "be one of: [", "Valid Values: ["];
    let (_, rest) = LEADS.iter().find_map(|lead| text.split_once(lead))?;
    Some(rest.split_once(']')?.0)
}

/// The values that the text offers. An empty string is never a useful one.
pub fn choices(text: &str) -> Vec<String> {
    let list = choice_list(text).unwrap_or_default();
    let items: Vec<&str> = if list.starts_with('"') {
        list.split('"').skip(1).step_by(2).collect()
    } else {
        list.split([' ', ',']).collect()
    };
    let is_plain = |item: &str| !item.contains(|c: char| c.is_control() || c == '\\');
    let mut choices: Vec<String> = Vec::new();
    for item in items {
        if !item.is_empty() && is_plain(item) && !choices.iter().any(|seen| seen == item) {
            choices.push(item.to_owned());
        }
    }
    choices
}

/// Whether the text asks for arguments to be given together.
pub fn wants_all(text: &str) -> bool {
    ["all of `", "configured together"]
        .iter()
        .any(|words| text.contains(words))
}

/// Whether the text is a rule about which arguments are set, whatever their values are.
pub fn is_about_presence(text: &str) -> bool {
    const PHRASES: [&str; 6] = [
        "conflicts with",
        "only one of `",
        "all of `",
        "\" is specified",
        "one (and only one) of",
        "configured together",
    ];
    PHRASES.iter().any(|phrase| text.contains(phrase))
}

/// The text without the indexes in its paths, which change when a set loses elements.
pub fn without_indexes(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    for c in text.chars() {
        let follows_name = kept
            .strip_suffix('.')
            .is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_lowercase()));
        if !(c.is_ascii_digit() && follows_name) {
            kept.push(c);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::value::print::path;

    fn named(text: &str) -> Vec<String> {
        paths(text).iter().map(|steps| path("", steps)).collect()
    }

    #[test]
    fn paths_are_told_from_english_and_from_choices() {
        assert_eq!(
            named("\"a.0.b\": conflicts with name"),
            [".a[0].b", ".name"]
        );
        assert_eq!(named("one of `x,y_z` is needed."), [".x", ".y_z"]);
        assert_eq!(named("the name has a bad value, type it again."), [""; 0]);
        assert_eq!(named("expected size to be at least 1"), [".size"]);
        assert_eq!(named("expected a_b to be one of [\"id\"], got c"), [".a_b"]);
    }

    #[test]
    fn a_value_is_quoted_only_as_a_whole() {
        assert!(quotes("got 10.0.0.0/8.", "10.0.0.0/8"));
        assert!(quotes("got \"a\\nb\"", "a\nb"));
        assert!(!quotes("got 10.0.0.0/80", "10.0.0.0/8"));
        assert!(!quotes("rule.1.port is wrong", "1"));
    }

    #[test]
    fn choices_are_read_with_or_without_quotes() {
        assert_eq!(
            choices(r#"to be one of ["A b" "C" ""], got x"#),
            ["A b", "C"]
        );
        assert_eq!(choices("to be one of [1 2], got 3"), ["1", "2"]);
        assert!(choices("one (and only one) of [a,b] is required").is_empty());
    }

    #[test]
    fn indexes_go_and_addresses_stay() {
        let text = without_indexes("rule.12.from is 10.1.2.3");
        assert_eq!(text, "rule..from is 10.1.2.3");
    }

    #[test]
    fn a_note_is_one_line_without_control_characters() {
        let complaint = Complaint {
            summary: "Bad \u{1b}[31mvalue.".into(),
            detail: "first\nline\n\nAsk the provider's developers.".into(),
            path: Vec::new(),
        };
        assert_eq!(one_line(&complaint), "Bad [31mvalue: first line");
    }
}
