//! Credentials that their format gives away, wherever they stand in a text: PEM blocks, the tokens of well-known
//! services, and the URLs of webhooks.

use super::names::{has_pair, letter_pairs};

/// How the tokens of well-known services begin.
const TOKEN_PREFIXES: &[&str] = &[
    "ENC[",
    "AGE-SECRET-KEY-",
    "AKIA",
    "ASIA",
    "AIza",
    "GOCSPX-",
    "ya29.",
    "ghp_",
    "gho_",
    "ghr_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "glrt-",
    "glsa_",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "xoxr-",
    "xapp-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "sk-ant-",
    "sk-proj-",
    "hvs.",
    "hvb.",
    "atlasv1.",
    "dop_v1_",
    "dckr_pat_",
    "eyJ",
    "Bearer ",
    "bearer ",
];

/// A text that is shorter holds no token and no webhook.
pub const MIN_LENGTH: usize = 16;

pub fn holds_credential(text: &str) -> bool {
    text.starts_with("Bearer ")
        || (text.len() >= MIN_LENGTH
            && (text.contains("-----BEGIN") || holds_token(text.as_bytes()) || holds_webhook(text)))
}

fn holds_token(text: &[u8]) -> bool {
    const STARTS: [u32; 32] = letter_pairs(TOKEN_PREFIXES);
    let mut candidates = text
        .windows(2)
        .enumerate()
        .filter(|(_, pair)| has_pair(&STARTS, pair));
    candidates.any(|(at, _)| {
        let (before, from_here) = text.split_at(at);
        let prefixes = TOKEN_PREFIXES.iter().map(|prefix| prefix.as_bytes());
        let mut likely = prefixes.filter(|prefix| prefix[0] == from_here[0]);
        let rest = likely.find_map(|prefix| from_here.strip_prefix(prefix));
        rest.is_some_and(|rest| before.is_empty() || is_rest_of_token(before, rest))
    })
}

/// Tells `user:ghp_a81f...` from an ordinary name that happens to hold a prefix, such as `task-proj-frontend`.
fn is_rest_of_token(before: &[u8], rest: &[u8]) -> bool {
    /// No word is this long.
    const RANDOM_RUN: usize = 20;
    const MIN_REST: usize = 12;
    const MAX_REST: usize = 100;
    let is_in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let token = &rest[..rest.iter().take(MAX_REST).take_while(is_in_token).count()];
    let mut runs = token.split(|byte| !byte.is_ascii_alphanumeric());
    let starts_word = match before {
        // An escape such as `\n` or `%3A` separates words too.
        [.., b'\\', _] | [.., b'%', _, _] => true,
        _ => !before.last().is_some_and(u8::is_ascii_alphanumeric),
    };
    let is_random = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_uppercase();
    runs.any(|run| run.len() >= RANDOM_RUN)
        || (starts_word && token.len() >= MIN_REST && token.iter().any(is_random))
        || rest.starts_with(b"AES256_GCM,")
}

/// Anyone who has the URL of a webhook can post to it.
fn holds_webhook(text: &str) -> bool {
    const MAX_URL_LENGTH: usize = 200;
    let is_hook = |word: &str| matches!(word, "hook" | "hooks" | "webhook" | "webhooks");
    let colons = memchr::memchr_iter(b':', text.as_bytes());
    let mut schemes = colons.filter(|&at| text[at..].starts_with("://"));
    text.contains("hooks.slack.com/")
        || schemes.any(|at| {
            let rest = &text[at + 3..text.floor_char_boundary(at + MAX_URL_LENGTH)];
            let url = rest.split([' ', '"', '\'', '\n']).next().unwrap_or(rest);
            let url = url.to_ascii_lowercase();
            let Some((host, path)) = url.trim_end_matches('/').split_once('/') else {
                return false;
            };
            // The secret is a later part of the path, so `https://example.test/webhook` has none.
            let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
            host.split('.').chain(folders.split('/')).any(is_hook)
                || url.starts_with("api.telegram.org/bot")
                || url.contains(".pagerduty.com/integration/")
        })
}

#[cfg(test)]
mod tests {
    use super::holds_credential;

    #[test]
    fn a_token_is_found_anywhere_in_a_text() {
        let tokens = [
            format!("ghp_{}", "a".repeat(36)),
            format!("AKIA{}", "Q7".repeat(8)),
            format!("xoxb-{}", "12-".repeat(9)),
        ];
        for token in tokens {
            for around in ["_", "token _", "https://_@git.test/a", "a\\n_", "é%3A_ b"] {
                let text = around.replace('_', &token);
                assert!(holds_credential(&text), "{text}");
            }
        }
    }

    #[test]
    fn a_webhook_differs_from_other_urls_and_a_token_from_other_names() {
        for (text, is_secret) in [
            ("https://hooks.chat.test/services/T0/B0/x", true),
            ("post to https://chat.test/api/webhooks/1/x now", true),
            ("https://acme.webhook.mail.test/b2/x", true),
            ("https://example.test/webhook", false),
            ("https://example.test/git-hooks/readme", false),
            ("task-proj-frontend-2024-blue", false),
            ("my-xapp-frontend-service", false),
            ("regions: ASIA, EUROPE and US", false),
        ] {
            assert_eq!(holds_credential(text), is_secret, "{text}");
        }
    }
}
