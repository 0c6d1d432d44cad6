//! Likely secrets: values that nothing marks as sensitive, recognised by their name or by their text.
//!
//! ```hcl
//! db_password = "hunter2"                               # by its name
//! database    = "postgres://app:hunter2@db/shop"        # by its text
//! env         = [{ Name = "API_TOKEN", Value = "abc" }] # by the name beside it
//! command     = ["--password", "hunter2"]               # by the option before it
//! ```
//!
//! Most real credentials are in variables that nobody declared sensitive. A wrong guess costs a report one
//! quoted value, and a missed one puts a key into a CI log, so these rules lean towards hiding.

mod known_formats;

use super::{Entry, Kind, Mark, Value};
use std::cell::LazyCell;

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
fn words(name: &str) -> impl Iterator<Item = &[u8]> {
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

fn is_one_of(word: &[u8], list: &[&str]) -> bool {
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
    name.windows(2).any(|pair| has_pair(&PAIRS, pair))
}

/// For each letter, a bit for each letter that follows it at the start of one of the words.
const fn letter_pairs(mut words: &[&str]) -> [u32; 32] {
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
fn has_pair(pairs: &[u32; 32], letters: &[u8]) -> bool {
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
    let mut previous: &[u8] = b"";
    for word in words(name).map(singular) {
        let is_candidate = may_be_secret_name(word) || may_be_secret_name(previous);
        is_secret |= is_candidate && (is_misspelt_password(word) || is_secret_word(word, previous));
        previous = word;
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

/// Whether a text holds, anywhere in it, a credential in a known format, a login with a password, or `password=...`.
pub fn looks_secret(text: &str) -> bool {
    // Short of a token, each sign of a secret needs a space, a `:` or a `=`.
    let is_separator = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b':' | b'=');
    if text.len() < known_formats::MIN_LENGTH && !text.bytes().any(is_separator) {
        return false;
    }
    if known_formats::holds_credential(text) || passes_a_secret_option(text) {
        return true;
    }
    let mentions_value = LazyCell::new(|| words(text).any(|word| is_one_of(word, &["value"])));
    memchr::memchr2_iter(b':', b'=', text.as_bytes()).any(|at| {
        let (before, after) = text.split_at(at);
        has_password_in_login(after)
            || assigns_a_secret(before, after)
            || (assigns_a_secret_name(before, after) && *mentions_value)
    })
}

/// Whether a command line has `--password hunter2` or `-u ann:hunter2`.
fn passes_a_secret_option(text: &str) -> bool {
    if !text.starts_with('-') && !text.contains(" -") {
        return false;
    }
    let arguments = text.split_ascii_whitespace();
    let mut pairs = arguments.clone().zip(arguments.skip(1));
    pairs.any(|(option, value)| match option {
        // `docker run -u 1000:1000` names a user and a group.
        "-u" | "--user" => value
            .split_once(':')
            .is_some_and(|(_, it)| it.parse::<u32>().is_err()),
        _ => is_secret_option(option) && !value.starts_with('-'),
    })
}

/// Such as `--password`, whose value is the next argument.
pub fn is_secret_option(argument: &str) -> bool {
    argument.starts_with('-') && !argument.contains('=') && is_secret_name(argument)
}

/// The longest name that is looked for beside a `=` or `:`.
const MAX_NAME_LENGTH: usize = 64;

/// What may stand between a name and a `=` or `:`, also in JSON that is itself inside a string.
const NAME_PADDING: [char; 4] = [' ', '"', '\'', '\\'];

fn ends_name(c: char) -> bool {
    !c.is_alphanumeric() && c != '_' && c != '-'
}

/// The name that a text ends with.
fn last_name(text: &str) -> &str {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_NAME_LENGTH))..];
    let mut names = end.trim_end_matches(NAME_PADDING).rsplit(ends_name);
    names.next().unwrap_or_default()
}

/// Whether a text, cut before a `=` or `:`, is the first half of a pair such as `"name": "DB_PASSWORD"`.
fn assigns_a_secret_name(before: &str, from_sign: &str) -> bool {
    is_name_of_pair(last_name(before)) && {
        let start = &from_sign[1..from_sign.floor_char_boundary(MAX_NAME_LENGTH)];
        let mut names = start.trim_start_matches(NAME_PADDING).split(ends_name);
        names.next().is_some_and(is_secret_name)
    }
}

/// Whether `from_colon` is the `://user:password@host` or `://token@host` of a URL, or the `:password@tcp(host)` of
/// a MySQL source name.
fn has_password_in_login(from_colon: &str) -> bool {
    const MAX_LOGIN_LENGTH: usize = 300;
    /// A user's name is shorter.
    const MIN_TOKEN_LENGTH: usize = 20;
    let text = &from_colon[..from_colon.floor_char_boundary(MAX_LOGIN_LENGTH)];
    let Some((login, _)) = text.split_once('@') else {
        return false;
    };
    if login.contains(char::is_whitespace) {
        return false;
    }
    match login.strip_prefix("://") {
        Some(login) => match login.split_once(':') {
            Some((user, password)) => !user.contains('/') && !password.is_empty(),
            None => login.len() >= MIN_TOKEN_LENGTH && !login.contains(['/', '$']),
        },
        None => text.contains("@tcp(") || text.contains("@unix("),
    }
}

/// Whether a text, cut before a `=` or `:`, gives a value to a secret's name.
fn assigns_a_secret(before: &str, from_sign: &str) -> bool {
    // `token:abc` is an assignment that lacks its space, but `arn:aws:...:secret:name` is not.
    let follows_a_name = before.len() <= MAX_NAME_LENGTH && !before.contains([':', '/']);
    let is_assignment = from_sign.starts_with('=')
        || from_sign.starts_with(": ")
        || before.ends_with('"')
        || follows_a_name;
    if !is_assignment || from_sign.len() < 2 {
        return false;
    }
    let name = last_name(before);
    is_secret_name(name) || name == "sig"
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

impl Value {
    /// The value as it is held under a name: with each likely secret in it marked.
    pub fn with_likely_secrets(self, name: &str) -> Value {
        if can_hold_a_secret(&self) {
            mark(&self, is_secret_name(name)).unwrap_or(self)
        } else {
            self
        }
    }

    /// The same for a value whose parts are already marked, so that only the name has to be tested.
    pub fn under_name(self, name: &str) -> Value {
        if can_hold_a_secret(&self) && is_secret_name(name) {
            mark(&self, true).unwrap_or(self)
        } else {
            self
        }
    }
}

/// A bool, a null or an empty collection gives nothing away, so its name need not be tested.
fn can_hold_a_secret(value: &Value) -> bool {
    matches!(value.kind, Kind::String(_) | Kind::Number(_)) || value.child_count() > 0
}

/// The marked value, or `None` if it has no likely secret, as most have not.
fn mark(value: &Value, is_under_secret: bool) -> Option<Value> {
    match &value.kind {
        _ if value.mark > Mark::Plain => None,
        Kind::String(text) if is_under_secret || looks_secret(text) => {
            Some(value.clone().marked(Mark::Likely))
        }
        Kind::Number(_) if is_under_secret => Some(value.clone().marked(Mark::Likely)),
        Kind::Sequence(_) => {
            let mut follows_secret_option = false;
            value.with_changed_children(|_, item| {
                let is_secret = is_under_secret || follows_secret_option;
                follows_secret_option = item.as_str().is_some_and(is_secret_option);
                mark(item, is_secret)
            })
        }
        Kind::Mapping(mapping) => {
            let mut keys = mapping.keys();
            if is_under_secret && !keys.all(is_plain_key) {
                // In `tokens = { "a81f..." = "ann" }`, the keys are the secrets.
                return Some(value.clone().marked(Mark::Likely));
            }
            let has_secret_name = LazyCell::new(|| mapping.entries.iter().any(names_a_secret));
            value.with_changed_children(|key, child| {
                let key = key.unwrap_or_default();
                let is_secret = is_under_secret
                    || is_secret_name(key)
                    || (is_value_of_pair(key) && *has_secret_name);
                mark(child, is_secret)
            })
        }
        _ => None,
    }
}

/// As the first entry does in `{ name = "DB_PASSWORD", value = "..." }`.
fn names_a_secret(entry: &Entry) -> bool {
    is_name_of_pair(&entry.key) && entry.value.as_str().is_some_and(is_secret_name)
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

    #[test]
    fn text_is_secret_by_its_look() {
        let secrets = [
            "postgres://app:pw@db/x",
            "redis://:pw@cache",
            "-----BEGIN RSA PRIVATE KEY-----",
            "Server=a;Password=b;",
            r#"{"private_key":"x"}"#,
            "token: abc",
            "app:p@w@tcp(db:3306)/x",
            "Bearer abc",
            "https://0a1b2c3d4e5f6a7b8c9d0a1b@git.test/a.git",
            "mysql --password hunter2",
            "curl -u ann:hunter2 https://example.test",
            "curl -H 'X: bearer 0a1b2c3d4e5f6a7b8c9d'",
            r#"[{"Value": "x", "Name": "DB_PASSWORD"}]"#,
        ];
        for text in secrets {
            assert!(looks_secret(text), "{text}");
        }
        let others = [
            "https://example.test:8080/a",
            "ssh://git@example.test/a",
            "arn:aws:secretsmanager:r:1:secret:db",
            "a=b",
            "docker run -u 1000:1000 --token-file a --password-stdin -it",
            "the bearer of bad news",
            r#"[{"Name": "DB_HOST", "Value": "x"}]"#,
            "user:ann@example.test",
        ];
        for text in others {
            assert!(!looks_secret(text), "{text}");
        }
    }
}
