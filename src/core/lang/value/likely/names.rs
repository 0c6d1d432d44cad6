//! Tells from a name, such as `db_password`, whether its value is probably a secret.

/// Words that make a name a secret's, also at the end of a longer word, as in `dbpassword`.
const SECRET_ENDINGS: [&str; 14] = [
    "password",
    "pwd",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "credential",
    "apikey",
    "privatekey",
    "accesskey",
    "secretkey",
    "connectionstring",
    "kubeconfig",
];

/// Words that do so only when they stand alone.
const SECRET_WORDS: [&str; 8] = [
    "pass",
    "pw",
    "psk",
    "pat",
    "cred",
    "bearer",
    "authorization",
    "pem",
];

/// `key` is a secret after these, and not in `kms_key` or `partition_key`.
const BEFORE_KEY: [&str; 19] = [
    "private",
    "api",
    "access",
    "auth",
    "signing",
    "encryption",
    "master",
    "license",
    "licence",
    "shared",
    "preshared",
    "account",
    "client",
    "app",
    "application",
    "session",
    "deploy",
    "admin",
    "tls",
];

/// A name that ends in one of these describes a secret, and does not hold it.
const DESCRIPTIONS: [&str; 33] = [
    "length",
    "count",
    "name",
    "arn",
    "enabled",
    "policy",
    "ttl",
    "version",
    "type",
    "path",
    "file",
    "day",
    "hour",
    "minute",
    "second",
    "rotation",
    "size",
    "algorithm",
    "bit",
    "ref",
    "lifetime",
    "validity",
    "duration",
    "expiry",
    "expiration",
    "format",
    "method",
    "mode",
    "endpoint",
    "required",
    "age",
    "limit",
    "description",
];

/// The words of `db_password`, `dbPassword` or `DB-PASSWORD2`.
pub(super) fn words(name: &str) -> impl Iterator<Item = &[u8]> {
    let mut rest = name.as_bytes();
    std::iter::from_fn(move || {
        let word = rest;
        let capitals = word
            .iter()
            .take_while(|byte| byte.is_ascii_uppercase())
            .count();
        let small = word[capitals..]
            .iter()
            .take_while(|byte| byte.is_ascii_lowercase())
            .count();
        let (word, after) = word.split_at(capitals + small);
        let gap = after
            .iter()
            .take_while(|byte| !byte.is_ascii_alphabetic())
            .count();
        rest = &after[gap..];
        (word.len() + gap > 0).then_some(word)
    })
}

fn singular(word: &[u8]) -> &[u8] {
    match word {
        [.., b's' | b'S', b's' | b'S'] => word,
        [rest @ .., b's' | b'S'] => rest,
        _ => word,
    }
}

pub(super) fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter()
        .any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

fn ends_like_a_secret(word: &[u8]) -> bool {
    SECRET_ENDINGS.iter().any(|ending| {
        let start = word.len().checked_sub(ending.len());
        start.is_some_and(|start| word[start..].eq_ignore_ascii_case(ending.as_bytes()))
    })
}

fn is_secret_word(word: &[u8], previous: &[u8]) -> bool {
    ends_like_a_secret(word)
        || is_one_of(word, &SECRET_WORDS)
        || (is_one_of(word, &["key"]) && is_one_of(previous, &BEFORE_KEY))
        || (is_one_of(word, &["url", "uri"]) && is_one_of(previous, &["webhook", "hook"]))
        || (is_one_of(word, &["string"]) && is_one_of(previous, &["connection", "conn"]))
}

/// A letter's place in the alphabet, in either case.
const fn letter_index(letter: u8) -> usize {
    letter as usize % 32
}

/// A quick filter, since every key of every input is tested. Each word that can make a name a secret's holds one of
/// these pairs of letters, and few other words do.
fn may_be_secret_name(name: &[u8]) -> bool {
    const PAIRS: [u32; 32] = letter_pairs(&[
        "as", "be", "cr", "em", "ey", "iz", "nn", "ok", "pa", "pw", "rd", "sk", "ub",
    ]);
    // Names are short, so going on to the end costs less than a test after each letter.
    let (mut found, mut followers) = (0, 0);
    for &letter in name {
        found |= followers >> letter_index(letter);
        followers = PAIRS[letter_index(letter)];
    }
    found & 1 == 1
}

/// For each letter, a bit for each letter that follows it at the start of one of the words.
pub(super) const fn letter_pairs(mut words: &[&str]) -> [u32; 32] {
    let mut pairs = [0; 32];
    while let [word, others @ ..] = words {
        if let [first, second, ..] = *word.as_bytes() {
            pairs[letter_index(first)] |= 1 << letter_index(second);
        }
        words = others;
    }
    pairs
}

#[inline]
pub(super) fn has_pair(pairs: &[u32; 32], letters: &[u8]) -> bool {
    pairs[letter_index(letters[0])] & (1 << letter_index(letters[1])) != 0
}

/// Such as `pasword`. A report on a misspelt key quotes its line, and so its value.
fn is_misspelt_password(word: &[u8]) -> bool {
    (7..=9).contains(&word.len())
        && word[0].eq_ignore_ascii_case(&b'p')
        // One typo cannot change both ends.
        && (word[1..3].eq_ignore_ascii_case(b"as") || word[word.len() - 2..].eq_ignore_ascii_case(b"rd"))
        && strsim::osa_distance(&String::from_utf8_lossy(word).to_lowercase(), "password") <= 1
}

/// Whether a variable, attribute or key of this name probably holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    if !may_be_secret_name(name.as_bytes()) {
        return false;
    }
    let mut is_secret = false;
    let (mut previous, mut follows_candidate): (&[u8], _) = (b"", false);
    for word in words(name).map(singular) {
        let is_candidate = may_be_secret_name(word);
        is_secret |= (is_candidate || follows_candidate)
            && (is_misspelt_password(word) || is_secret_word(word, previous));
        (previous, follows_candidate) = (word, is_candidate);
    }
    if !is_secret {
        // `slack_webhook` holds a URL that grants access, and `webhook_port` does not.
        return is_one_of(previous, &["webhook"]);
    }
    // Vault calls a credential `secret_id`.
    let is_identifier =
        is_one_of(previous, &["id"]) && !words(name).any(|word| is_one_of(word, &["secret"]));
    !is_identifier && !is_one_of(previous, &DESCRIPTIONS)
}

/// Whether a key gives the name in a name/value pair: `name`, `Key` or `ParameterKey`.
pub fn is_name_of_pair(key: &str) -> bool {
    ends_with_word(key, &["name", "key"])
}

/// Whether a key gives the value in a name/value pair: `value`, `VALUE` or `ParameterValue`.
pub fn is_value_of_pair(key: &str) -> bool {
    ends_with_word(key, &["value"])
}

fn ends_with_word(key: &str, endings: &[&str]) -> bool {
    let has_ending = |ending: &&str| {
        let start = key.len().checked_sub(ending.len());
        start.is_some_and(|start| key.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    endings.iter().any(has_ending)
        && words(key)
            .last()
            .is_some_and(|word| is_one_of(word, endings))
}

/// Whether a key reads like the name of an attribute, and not like data.
pub fn is_plain_key(key: &str) -> bool {
    key.len() <= 40
        && key
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_hold_a_secret_differ_from_names_that_describe_one() {
        let secrets = [
            "password",
            "db_passwords",
            "pasword",
            "db_passwrod",
            "adminPassword",
            "DB-PASS",
            "dbpassword2",
            "dbpwd",
            "api_key",
            "private_key_pem",
            "credentials",
            "client_secret",
            "secret_id",
            "github_token",
            "connection_string",
            "password_old",
            "slack_webhook_url",
            "teamsWebhook",
        ];
        for name in secrets {
            assert!(is_secret_name(name), "{name}");
        }
        let others = [
            "password_length",
            "secret_names",
            "kms_key",
            "key",
            "passthrough",
            "token_ttl",
            "bypass",
            "tokenizer",
            "webhook_port",
            "repository_url",
        ];
        for name in others {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn the_quick_filter_passes_every_secret_word() {
        let others = [
            "key",
            "webhook",
            "hook",
            "connection",
            "conn",
            "pssword",
            "passwrod",
        ];
        for word in SECRET_ENDINGS.iter().chain(&SECRET_WORDS).chain(&others) {
            assert!(may_be_secret_name(word.as_bytes()), "{word}");
            assert!(may_be_secret_name(word.to_uppercase().as_bytes()), "{word}");
        }
        assert!(!may_be_secret_name(b"instance_type"));
    }
}
