//! Nearest-name search, and small pieces of English.

use std::fmt::Display;

/// How many items of a list a sentence names.
pub const LISTED: usize = 8;

/// A name that may have a typo, ready to be compared with many others. Case and separators do not count.
struct Spelling<'n> {
    name: &'n str,
    letters: String,
    length: usize,
    /// How many edits still make a typo.
    allowed: usize,
    in_use: u64,
}

impl<'n> Spelling<'n> {
    fn of(name: &'n str) -> Self {
        let letters = letters(name);
        let length = letters.chars().count();
        let allowed = match length {
            3..=7 => 1,
            8..=64 => 2,
            _ => 0,
        };
        Spelling {
            name,
            in_use: letters_in_use(&letters),
            letters,
            length,
            allowed,
        }
    }

    /// The number of edits that lead to another name, if they are few enough for a typo.
    fn typos_from(&self, candidate: &str) -> Option<usize> {
        if candidate == self.name || self.is_plainly_far_from(candidate) {
            return None;
        }
        let other = letters(candidate);
        if other == self.letters {
            return Some(0);
        }
        if self.allowed == 0 || other.chars().count().abs_diff(self.length) > self.allowed {
            return None;
        }
        Some(edit_distance(&self.letters, &other)).filter(|edits| *edits <= self.allowed)
    }

    /// Rules most names out at little cost. Dropping separators only shortens a name, and one edit adds or removes at
    /// most two of the letters in use.
    fn is_plainly_far_from(&self, candidate: &str) -> bool {
        let differing = || (letters_in_use(candidate) ^ self.in_use).count_ones() as usize;
        candidate.is_ascii()
            && self.letters.is_ascii()
            && (candidate.len() + self.allowed < self.length || differing() > 2 * self.allowed)
    }
}

/// A bit for each ASCII letter, in either case, and for each digit.
fn letters_in_use(text: &str) -> u64 {
    const SEPARATORS: u64 = 1 << (b'_' % 32) | 1 << (b'-' % 32 + 32);
    let bit = |byte: u8| 1u64 << (byte % 32 + if byte < 64 { 32 } else { 0 });
    text.bytes().fold(SEPARATORS, |set, byte| set | bit(byte))
}

/// Long names mostly differ in one word, so what they share at both ends is not compared.
fn edit_distance(a: &str, b: &str) -> usize {
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        let alike = pairs.take_while(|(a, b)| a == b);
        alike.map(|(letter, _)| letter.len_utf8()).sum()
    };
    let start = shared(&mut a.chars().zip(b.chars()));
    let (a, b) = (&a[start..], &b[start..]);
    let end = shared(&mut a.chars().rev().zip(b.chars().rev()));
    strsim::osa_distance(&a[..a.len() - end], &b[..b.len() - end])
}

/// The candidate that `name` is most likely a typo of. Case and separators do not count.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_among(name, &mut candidates.into_iter())
}

/// It is not generic, so that it is compiled only once.
fn nearest_among<'a>(name: &str, candidates: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    let spelling = Spelling::of(name);
    let near = candidates.filter_map(|it| Some((spelling.typos_from(it)?, it)));
    Some(near.min_by_key(|(edits, _)| *edits)?.1)
}

/// The candidates that `name` is a typo of, or that [share their words](likely_meant) with it.
pub fn all_similar<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = &'a str> {
    let spelling = Spelling::of(name);
    candidates.into_iter().filter(move |&it| {
        it != name && (spelling.typos_from(it).is_some() || shares_words(name, it))
    })
}

/// The nearest candidate or, failing that, the only one with the same words in another order, or with one word
/// more or fewer.
pub fn likely_meant<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str, IntoIter: Clone>,
) -> Option<&'a str> {
    let candidates = candidates.into_iter();
    nearest(name, candidates.clone()).or_else(|| {
        let mut related =
            candidates.filter(|candidate| *candidate != name && shares_words(name, candidate));
        related.next().filter(|_| related.next().is_none())
    })
}

fn shares_words(a: &str, b: &str) -> bool {
    fn words_of(name: &str) -> impl Iterator<Item = &str> + Clone {
        name.split(['_', '-'])
            .map(|word| word.trim_end_matches('s'))
    }
    let count = |name: &str| 1 + name.bytes().filter(|byte| b"_-".contains(byte)).count();
    let (fewer, more) = if count(a) <= count(b) { (a, b) } else { (b, a) };
    // A short word such as `id` or `name` is part of too many others.
    let is_telling = count(fewer) > 1 || fewer.trim_end_matches('s').len() > 4;
    let is_in_both = |word: &str| words_of(more).any(|other| other.eq_ignore_ascii_case(word));
    is_telling && count(more) - count(fewer) <= 1 && words_of(fewer).all(is_in_both)
}

fn letters(name: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    if name.is_ascii() {
        return name
            .chars()
            .filter(|c| !matches!(c, '_' | '-'))
            .map(|c| c.to_ascii_lowercase())
            .collect();
    }
    name.nfc()
        .filter(|c| !matches!(c, '_' | '-'))
        .flat_map(char::to_lowercase)
        .collect()
}

/// The candidates that `name` may be meant for, best first. Advice names one only if it is alone.
///
/// A name that leaves a word out, as `https-tcp` does of `https-443-tcp`, is more likely than one with two typos,
/// which would make it `http-80-tcp`.
pub fn suggestions<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    suggestions_among(name, &mut candidates.into_iter())
}

fn suggestions_among<'a>(
    name: &str,
    candidates: &mut dyn Iterator<Item = &'a str>,
) -> Vec<&'a str> {
    let mut typos = Vec::new();
    let (mut longer, mut shorter) = (Vec::new(), Vec::new());
    let (spelling, own_words) = (Spelling::of(name), words_in(name));
    for candidate in candidates {
        if own_words.len() > 2 && has_one_more_word(&words_in(candidate), name) {
            shorter.push(candidate);
        }
        if let Some(edits) = spelling.typos_from(candidate) {
            typos.push((edits, candidate));
        } else if own_words.len() > 1 && has_one_more_word(&own_words, candidate) {
            longer.push(candidate);
        }
    }
    let fewest = typos.iter().map(|(edits, _)| *edits).min();
    let mut found = if fewest == Some(0) {
        Vec::new()
    } else {
        longer
    };
    if found.is_empty() || fewest < Some(2) {
        let nearest = typos.iter().filter(|(edits, _)| Some(*edits) == fewest);
        found.splice(0..0, nearest.map(|(_, candidate)| *candidate));
    }
    found.dedup();
    // `vnet_name` is near `vnet_rg_name` only because the word that it lacks is short. `rg_name` is as likely.
    if matches!(found[..], [only] if shorter.contains(&only)) {
        found = shorter;
    }
    if matches!(found[..], [only] if differ_in_digits(name, only)) {
        found.clear();
    }
    found
}

/// The only candidate that differs from a path's name by one edit, inside one word that is not short. This is stricter than
/// [`suggestions`], since `ecs` and `eks`, `zone-a` and `zone-b`, or `values` and `_values` are often two things.
pub fn slip_for<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MIN_LETTERS: usize = 4;
    fn words(name: &str) -> impl Iterator<Item = &str> {
        name.split(|c: char| !c.is_alphabetic())
    }
    let is_slip = |other: &&str| {
        let mut differing = words(name).zip(words(other)).filter(|(a, b)| a != b);
        name.len().abs_diff(other.len()) <= 1
            && words(name).count() == words(other).count()
            && (differing.next()).is_some_and(|(a, b)| a.len().max(b.len()) >= MIN_LETTERS)
            && edit_distance(name, other) == 1
    };
    let mut slips = candidates.into_iter().filter(is_slip);
    slips.next().filter(|_| slips.next().is_none())
}

/// `us-east-2` is another region than `us-east-1`, and no typo of it.
fn differ_in_digits(one: &str, other: &str) -> bool {
    let mut pairs = one.bytes().zip(other.bytes());
    one.len() == other.len()
        && pairs.all(|(a, b)| a == b || (a.is_ascii_digit() && b.is_ascii_digit()))
}

const WORD_SEPARATORS: [char; 3] = ['_', '-', '.'];

fn words_in(name: &str) -> Vec<&str> {
    name.split(WORD_SEPARATORS).collect()
}

fn has_one_more_word(words: &[&str], candidate: &str) -> bool {
    let mut longer = candidate.split(WORD_SEPARATORS);
    longer.clone().count() == words.len() + 1
        && words.iter().all(|word| longer.any(|own| own == *word))
}

pub fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    match suggestions(name, candidates)[..] {
        [] => None,
        [only] => Some(format!("did you mean `{only}`?")),
        ref several => Some(format!("the nearest are {}", list(several))),
    }
}

/// The nearest candidate or, failing that, the candidates themselves.
pub fn choices<'a>(
    name: &str,
    noun: &str,
    candidates: impl Iterator<Item = &'a str> + Clone,
) -> Option<String> {
    did_you_mean(name, candidates.clone()).or_else(|| match candidates.clone().count() {
        0 => None,
        1 => Some(format!("the only {noun} is {}", list(candidates))),
        _ => Some(format!("the {noun}s are {}", list(candidates))),
    })
}

pub fn unknown<'a>(
    noun: &str,
    name: &str,
    candidates: impl Iterator<Item = &'a str> + Clone,
) -> String {
    let hint = choices(name, noun, candidates).map(|hint| format!("; {hint}"));
    format!("there is no {noun} `{name}`{}", hint.unwrap_or_default())
}

/// "`a`, `b` and `c`", with a count in place of a long tail.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let mut parts: Vec<String> = items
        .by_ref()
        .take(LISTED)
        .map(|item| format!("`{item}`"))
        .collect();
    let rest = items.count();
    if rest > 0 {
        parts.push(format!("{rest} more"));
    }
    match parts.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The text, cut to `limit` characters.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_one_edit_in_a_word_that_is_not_short() {
        for (name, meant) in [("flows.json", "flow.json"), ("dev.yml", "dev.yaml")] {
            assert_eq!(slip_for(name, ["other", meant]), Some(meant));
        }
        for (name, other) in [
            ("ecs", "eks"),
            ("west-1b.json", "west-1a.json"),
            ("zone1.json", "zone2.json"),
            ("values.yaml", "_values.yaml"),
            ("addons", "addons-wrapper"),
        ] {
            assert_eq!(slip_for(name, [other]), None, "{name}");
        }
    }

    #[test]
    fn names_that_each_lack_one_word_are_listed_together() {
        let declared = ["vnet_name", "rg_name", "location"];
        assert_eq!(suggestions("vnet_rg_name", declared), declared[..2]);
    }

    #[test]
    fn nearest_forgives_typos_but_not_other_words() {
        let names = ["port", "deletion_protection", "id"];
        assert_eq!(nearest("prot", names), Some("port"));
        assert_eq!(
            nearest("deletionProtection", names),
            Some("deletion_protection")
        );
        assert_eq!(nearest("ID", names), Some("id"));
        assert_eq!(nearest("ip", names), None);
        assert_eq!(nearest("host", names), None);
    }

    #[test]
    fn a_suggestion_is_single_only_with_a_clear_winner() {
        let rules = ["http-80-tcp", "https-443-tcp", "https-8443-tcp"];
        assert_eq!(suggestions("https-tcp", rules), rules[1..]);
        assert_eq!(
            suggestions("https-tcp", rules[..2].to_vec()),
            ["https-443-tcp"]
        );
        assert_eq!(suggestions("HTTP_80_TCP", rules), ["http-80-tcp"]);
        let regions = ["us-east-1", "us-east-2", "us-west-1"];
        assert_eq!(suggestions("us-east-3", regions), regions[..2]);
    }

    #[test]
    fn shared_ends_do_not_change_a_distance() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut word = || -> String {
            let letters = (0..random.usize(..7)).map(|_| random.choice(['a', 'b', 'é']));
            letters.flatten().collect()
        };
        for _ in 0..5000 {
            let (a, b) = (word(), word());
            assert_eq!(
                edit_distance(&a, &b),
                strsim::osa_distance(&a, &b),
                "{a} {b}"
            );
        }
    }

    #[test]
    fn long_lists_end_in_a_count() {
        assert_eq!(list(1..=3), "`1`, `2` and `3`");
        assert!(list(1..=20).ends_with("`8` and 12 more"));
    }
}
