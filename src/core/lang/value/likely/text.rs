//! Tells from a text, such as `postgres://app:hunter2@db`, whether it probably holds a secret.

use super::known_formats;
use super::names::{is_name_of_pair, is_one_of, is_secret_name, words};
use std::cell::LazyCell;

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

#[cfg(test)]
mod tests {
    use super::*;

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
