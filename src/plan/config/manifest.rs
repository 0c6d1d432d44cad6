//! `modules.json`, in which `init` records where it put each module.

use crate::base::world::World;
use serde::Deserialize;
use std::path::Path;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Manifest {
    modules: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    #[serde(default)]
    version: String,
    dir: String,
}

impl Manifest {
    pub fn read(world: &dyn World, data_folder: &Path) -> Manifest {
        let bytes = world
            .read(&data_folder.join("modules/modules.json"))
            .unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// The folder of the installed copy, from the root module, if it is still the one that the call asks for.
    pub fn folder(&self, key: &str, source: &str, constraint: Option<&str>) -> Option<&str> {
        let record = self.modules.iter().find(|record| record.key == key)?;
        let version_fits = constraint
            .is_none_or(|constraint| satisfies(&record.version, constraint) == Some(true));
        (canonical(&record.source) == canonical(source) && version_fits).then_some(&record.dir)
    }
}

/// Whether a call names one version of its module: a release's number, or a tag or commit of a repository.
pub fn is_pinned(source: &str, constraint: Option<&str>) -> bool {
    let is_release = |version: &str| {
        let number = version.split(['-', '+']).next().unwrap_or_default();
        !version.contains(',') && numbers(number).is_some_and(|parts| parts.len() == 3)
    };
    if let Some(constraint) = constraint {
        return is_release(constraint.trim_start_matches(['=', ' ']));
    }
    let query = source.split_once('?').unwrap_or_default().1;
    let mut parameters = query.split('&');
    let reference = parameters.find_map(|parameter| parameter.strip_prefix("ref="));
    reference.is_some_and(|name| {
        let is_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_commit || is_release(name.rsplit('/').next().unwrap_or_default())
    })
}

/// Undoes what `init` adds to an address: the default registry, and the long form of a git address.
fn canonical(source: &str) -> String {
    let prefixes = [
        "registry.opentofu.org/",
        "registry.terraform.io/",
        "git::",
        "https://",
        "ssh://",
    ];
    let bare = prefixes.iter().fold(source, |rest, prefix| {
        rest.strip_prefix(prefix).unwrap_or(rest)
    });
    bare.replacen(".git", "", 1).replace(':', "/")
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version
        .trim()
        .trim_start_matches('v')
        .split('.')
        .map(|part| part.parse().ok())
        .collect()
}

/// Whether a version meets a constraint. `None` if either is not understood.
pub fn satisfies(version: &str, constraint: &str) -> Option<bool> {
    if constraint.trim_start_matches(['=', ' ']) == version {
        return Some(true);
    }
    let installed = numbers(version)?;
    constraint.split(',').try_fold(true, |so_far, part| {
        let part = part.trim();
        let (operator, wanted) = part.split_at(part.find(|c: char| c.is_ascii_alphanumeric())?);
        let mut wanted = numbers(wanted)?;
        let fixed = wanted.len().saturating_sub(1).max(1);
        wanted.resize(installed.len(), 0);
        let holds = match operator.trim() {
            "" | "=" => installed == wanted,
            "!=" => installed != wanted,
            ">" => installed > wanted,
            ">=" => installed >= wanted,
            "<" => installed < wanted,
            "<=" => installed <= wanted,
            "~>" => installed >= wanted && installed.get(..fixed) == wanted.get(..fixed),
            _ => return None,
        };
        Some(so_far && holds)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_constraints() {
        let cases = [
            ("~> 2.1", true),
            ("~> 2.1.0", false),
            (">= 2, < 3", true),
            ("2.3.0", true),
            ("= 2.3.1", false),
            ("!= 2.3", false),
        ];
        for (constraint, fits) in cases {
            assert_eq!(satisfies("2.3.0", constraint), Some(fits), "{constraint}");
        }
    }

    #[test]
    fn only_one_release_or_commit_is_a_pin() {
        for (constraint, pins) in [("1.2.0", true), ("= 1.2.0-rc1", true), ("~> 1.2.0", false)] {
            assert_eq!(is_pinned("a/b/c", Some(constraint)), pins, "{constraint}");
        }
        for (query, pins) in [
            ("ref=v1.2.0", true),
            ("depth=1&ref=0d9ac33", true),
            ("ref=main", false),
            ("ref=v1", false),
        ] {
            let source = format!("git::https://example.test/a.git?{query}");
            assert_eq!(is_pinned(&source, None), pins, "{query}");
        }
        assert!(!is_pinned("a/b/c", None));
    }

    #[test]
    fn short_git_addresses_match_their_long_forms() {
        assert_eq!(
            canonical("example.test/a/b//c?ref=v1"),
            canonical("git::https://example.test/a/b.git//c?ref=v1")
        );
        assert_eq!(
            canonical("git@example.test:a/b.git"),
            canonical("git::ssh://git@example.test/a/b.git")
        );
        assert_ne!(
            canonical("git::https://example.test/a.git?ref=v1"),
            canonical("git::https://example.test/a.git?ref=v2")
        );
    }
}
