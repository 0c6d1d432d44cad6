//! Turns what the engine or git printed into the likely cause of a failed download.
//!
//! They print a source with its password, so their text is only searched. Nothing of it is shown but the title of the
//! error, which is fixed text.

use crate::plan::config::exact_version;
use std::io;

pub const NO_SUCH_REF: &str = "no such version: the repository has no such tag, branch or commit";

/// The first row with a phrase that occurs gives the cause. The phrases are in lower case.
const CAUSES: [(&[&str], &str); 10] = [
    (
        &[
            "doesn't match any of the checksums",
            "does not match any of the checksums",
        ],
        "the download does not match the hashes in `.terraform.lock.hcl`",
    ),
    (
        &["checksums did not match"],
        "the download does not match its `checksum`",
    ),
    (
        &[
            "unresolvable module version",
            "no available releases match",
            "is no longer available",
            "does not have a package available",
            "module has no versions",
            "invalid version constraint",
        ],
        "no such version",
    ),
    (
        &[
            "not found in upstream",
            "did not match any file(s)",
            "invalid ref:",
            "reference is not a tree",
        ],
        NO_SUCH_REF,
    ),
    (
        &["host key verification failed"],
        "no access: ssh does not know the host's key",
    ),
    (
        &["x509:", "ssl certificate", "certificate verif"],
        "no access: the host's certificate is not trusted",
    ),
    (
        &[
            "401 unauthorized",
            "403 forbidden",
            "code: 401",
            "code: 403",
            "error: 401",
            "error: 403",
            "authentication failed",
            "authentication credentials",
            "could not read username",
            "could not read password",
            "permission denied (",
            "accessdenied",
            "access denied",
            "nocredentialproviders",
        ],
        "no access; the engine or git needs credentials for this host",
    ),
    (
        &[
            "dial tcp",
            "no such host",
            "could not resolve host",
            "network is unreachable",
            "connection refused",
            "connection reset",
            "failed to connect",
            "timed out",
            "timeout exceeded",
            "giving up after",
            "unexpected eof",
        ],
        "no network: the host cannot be reached",
    ),
    (
        &[
            "invalid module source address",
            "invalid provider source",
            "download not supported for scheme",
            "invalid registry module source",
        ],
        "the engine does not take this source",
    ),
    (
        &[
            "not found",
            "code: 404",
            "does not have a provider named",
            "does not appear to be a git repository",
            "does not exist",
            "no such file",
        ],
        "it does not exist, or there is no access to it",
    ),
];

pub fn likely_cause(errors: &str) -> String {
    // The engines wrap their lines.
    let words: Vec<&str> = errors.split_whitespace().collect();
    let text = words.join(" ").to_lowercase();
    let occurs = |phrase: &&str| text.contains(phrase);
    let known = CAUSES
        .iter()
        .find(|(phrases, _)| phrases.iter().any(occurs));
    match (known, newest_version(&text), title(errors)) {
        (Some((_, cause)), Some(newest), _) => format!("{cause}; the newest is {newest}"),
        (Some((_, cause)), None, _) => (*cause).to_owned(),
        (None, _, Some(title)) => format!("the engine says \"{title}\"; its `init` shows more"),
        (None, _, None) => "the download failed; the engine's `init` shows why".to_owned(),
    }
}

pub fn unwritable(error: io::Error) -> String {
    format!("the cache cannot be written: {error}")
}

fn newest_version(text: &str) -> Option<String> {
    let (_, rest) = text.split_once("the newest available version is ")?;
    exact_version(rest.split(' ').next()?.trim_end_matches('.'))
}

/// The first error's title, if it is only words.
fn title(errors: &str) -> Option<&str> {
    let title = errors
        .lines()
        .find_map(|line| line.strip_prefix("Error: "))?;
    let is_plain = title.chars().all(|c| c.is_ascii_alphabetic() || c == ' ');
    is_plain.then_some(title)
}
