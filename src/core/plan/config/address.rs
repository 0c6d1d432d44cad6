//! Parses the `source` of a module that has to be downloaded.
//!
//! ```hcl
//! source = "github.com/acme/modules//network/vpc?ref=v1.2.0"
//! ```
//!
//! This names a *package*, the git repository `https://github.com/acme/modules.git` at `v1.2.0`, and the *subfolder*
//! `network/vpc` in it. A package is what the engine downloads, so calls that differ only in the subfolder share one.

use super::versions::{exact_version, names_a_release};
use crate::base::words::shorten;
use crate::lang::value::likely::looks_secret;
use percent_encoding::percent_decode_str;
use std::fmt;

const DEFAULT_REGISTRIES: [&str; 2] = ["registry.opentofu.org", "registry.terraform.io"];
const MAX_NAME_LENGTH: usize = 100;

/// Whether a module's `source` is a path from its caller, and so needs no `init`.
pub fn is_local_source(source: &str) -> bool {
    let prefixes = ["./", "../", ".\\", "..\\"];
    prefixes.iter().any(|prefix| source.starts_with(prefix))
}

/// The folder that a source such as `/srv/modules/vpc` names. The engine links to it, and copies nothing.
pub fn absolute_folder(source: &str) -> Option<&str> {
    const ARCHIVES: [&str; 7] = [".zip", ".gz", ".tgz", ".bz2", ".tbz2", ".xz", ".txz"];
    let url = source.strip_prefix("file::").unwrap_or(source);
    let path = url.strip_prefix("file://").unwrap_or(url);
    let (package, _) = split_subfolder(path);
    let is_archive = package.contains('?') || ARCHIVES.iter().any(|end| package.ends_with(end));
    (std::path::Path::new(path).is_absolute() && !is_archive).then_some(path)
}

/// A module that the engine has to download. It displays as a short name, which holds no credential.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RemoteModule {
    pub package: ModulePackage,
    /// With forward slashes. Empty for the top of the package.
    pub subfolder: String,
}

/// Addresses may hold credentials. Only [`ModulePackage::name`] may be shown, and only [`ModulePackage::key`] hashed.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ModulePackage {
    Registry {
        /// `[host/]namespace/name/system`, in lower case up to the first slash.
        address: String,
        /// Empty for the newest version.
        constraint: String,
    },
    Git {
        /// With its query, less `ref` and `depth`.
        url: String,
        /// A tag, a branch or a commit, as the query spells it. Empty for the default branch.
        reference: String,
    },
    /// An archive, a bucket, an OCI artifact or a Mercurial repository, as it was written.
    Other(String),
}

impl RemoteModule {
    /// `None` for a path. It also reads Terragrunt's `tfr://HOST/NAMESPACE/NAME/SYSTEM?version=1.2.0`.
    pub fn parse(source: &str, version: Option<&str>) -> Option<RemoteModule> {
        if is_local_source(source) || absolute_folder(source).is_some() {
            return None;
        }
        let (package, subfolder) = split_subfolder(source);
        let (package, implied) = match package.strip_prefix("tfr://") {
            Some(rest) => (terragrunt_registry(rest), String::new()),
            None => ModulePackage::parse(&package, version.unwrap_or_default()),
        };
        let names = implied.split('/').chain(subfolder.split('/'));
        let mut cleaned: Vec<&str> = Vec::new();
        for name in names.filter(|name| !matches!(*name, "" | ".")) {
            match cleaned.last() {
                Some(&last) if name == ".." && last != ".." => drop(cleaned.pop()),
                _ => cleaned.push(name),
            }
        }
        Some(RemoteModule {
            package,
            subfolder: cleaned.join("/"),
        })
    }

    /// Why the source must not be given to the engine. It is text from the repository, and parts of it become
    /// arguments of git and ssh, or a path.
    pub fn hazard(&self) -> Option<&'static str> {
        if self.subfolder.split(['/', '\\']).any(|name| name == "..") {
            return Some("its subfolder leads out of the package");
        }
        let (url, reference) = match &self.package {
            ModulePackage::Registry { .. } => return None,
            ModulePackage::Git { url, reference } => (url.as_str(), reference.as_str()),
            ModulePackage::Other(address) => (split_getter(address).1, parameter(address, "rev")),
        };
        let (authority, _) = split_authority(url);
        let mut words = authority.split('@').chain([url, reference]).map(decoded);
        if words.any(|word| word.starts_with('-') || word.contains(char::is_control)) {
            return Some("a part of it could be taken for an option of a command");
        }
        // To git, `NAME::REST` means "run the program `git-remote-NAME`".
        let runs_a_helper = split_getter(url).0.is_some();
        runs_a_helper.then_some("it names a helper program for git to run")
    }

    /// Whether `init` recorded the same module. It writes the default registry's host, and no constraint.
    pub fn is_same_as_installed(&self, installed: &RemoteModule) -> bool {
        let is_same_package = match (&self.package, &installed.package) {
            (
                ModulePackage::Registry { address, .. },
                ModulePackage::Registry { address: full, .. },
            ) => without_default_registry(address) == without_default_registry(full),
            (own, installed) => own.key() == installed.key(),
        };
        is_same_package && self.subfolder == installed.subfolder
    }
}

impl fmt::Display for RemoteModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.package.name(None))
    }
}

impl ModulePackage {
    /// The second result is a subfolder that the address implies, as `github.com/acme/modules/vpc` does.
    fn parse(text: &str, constraint: &str) -> (ModulePackage, String) {
        if let Some(address) = registry_address(text) {
            let constraint = constraint.trim().to_owned();
            let package = ModulePackage::Registry {
                address,
                constraint,
            };
            return (package, String::new());
        }
        let (getter, rest) = split_getter(text);
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (url, subfolder) = match (getter, expand_git_shorthand(location)) {
            (None | Some("git"), Some(expanded)) => expanded,
            (Some("git"), None) if location.starts_with('/') => {
                (format!("file://{location}"), String::new())
            }
            (Some("git"), None) => (location.to_owned(), String::new()),
            (None, None) if location.starts_with("git://") => (location.to_owned(), String::new()),
            _ => return (ModulePackage::Other(text.to_owned()), String::new()),
        };
        let package = ModulePackage::Git {
            url: with_query(&url, query, &["ref", "depth"]),
            reference: parameter(rest, "ref").to_owned(),
        };
        (package, subfolder)
    }

    /// Where it is downloaded from, without the version or the ref. It may hold credentials.
    pub fn address(&self) -> &str {
        match self {
            ModulePackage::Registry { address, .. } | ModulePackage::Other(address) => address,
            ModulePackage::Git { url, .. } => url,
        }
    }

    /// Names the package in the cache. It leaves out credentials, so that a new token downloads nothing again.
    pub fn key(&self) -> String {
        const CREDENTIALS: [&str; 4] = [
            "sshkey",
            "aws_access_key_id",
            "aws_access_key_secret",
            "aws_access_token",
        ];
        let public = |address: &str| {
            let (location, query) = address.split_once('?').unwrap_or((address, ""));
            let (scheme, _) = location.split_once("://").unwrap_or_default();
            let (authority, path) = split_authority(location);
            let host = authority.rsplit('@').next().unwrap_or_default();
            let location = format!("{scheme}://{host}{path}");
            with_query(&location, query, &CREDENTIALS)
        };
        match self {
            ModulePackage::Registry {
                address,
                constraint,
            } => {
                let version = exact_version(constraint);
                let version = version.unwrap_or_else(|| constraint.replace(' ', ""));
                format!("registry {address} {version}")
            }
            ModulePackage::Git { url, reference } => {
                format!("git {} {}", public(url), decoded(reference))
            }
            ModulePackage::Other(address) => format!("other {}", public(address)),
        }
    }

    /// A short name, such as `terraform-aws-modules/eks/aws 21.3.0`. `resolved` takes the place of a range.
    pub fn name(&self, resolved: Option<&str>) -> String {
        let (place, version) = match self {
            ModulePackage::Registry {
                address,
                constraint,
            } => (address.clone(), constraint.clone()),
            ModulePackage::Git { url, reference } => {
                let place = host_and_path(url);
                (
                    place.trim_end_matches(".git").to_owned(),
                    decoded(reference),
                )
            }
            ModulePackage::Other(address) => (host_and_path(address), String::new()),
        };
        // Some hosts take a token as a part of the path.
        let masked = |part| if looks_secret(part) { "***" } else { part };
        let place: Vec<&str> = place.split('/').map(masked).collect();
        let place = shorten(&place.join("/"), MAX_NAME_LENGTH);
        let version = shorten(resolved.unwrap_or(&version), MAX_NAME_LENGTH);
        let name = format!("{place} {version}").replace(char::is_control, " ");
        name.trim().trim_start_matches('<').to_owned()
    }

    /// Whether the text alone shows that it names one version. Only a download shows that a git `ref` such as `stable`
    /// is a tag.
    pub fn looks_pinned(&self) -> bool {
        match self {
            ModulePackage::Registry { constraint, .. } => exact_version(constraint).is_some(),
            ModulePackage::Git { reference, .. } => {
                looks_like_commit(reference) || names_a_release(&decoded(reference))
            }
            ModulePackage::Other(address) => {
                let (_, path) = split_authority(address.split('?').next().unwrap_or_default());
                let given = |name| parameter(address, name);
                ["checksum", "digest", "version"].map(given) != ["", "", ""]
                    || looks_like_commit(given("rev"))
                    || [path, given("tag"), given("rev")]
                        .into_iter()
                        .any(names_a_release)
            }
        }
    }
}

pub fn looks_like_commit(reference: &str) -> bool {
    reference.len() >= 7 && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A query's value, with its `%2F` and the like decoded.
pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Splits `a//b?c` into `a?c` and `b`. The `//` of a scheme, or in the query, does not count.
fn split_subfolder(source: &str) -> (String, &str) {
    let (location, query) = source.split_at(source.find('?').unwrap_or(source.len()));
    let start = location.find("://").map_or(0, |at| at + 3);
    match location[start..].find("//").map(|at| start + at) {
        Some(at) => (format!("{}{query}", &location[..at]), &location[at + 2..]),
        None => (source.to_owned(), ""),
    }
}

/// Splits off the `git::` that forces a way of downloading.
fn split_getter(address: &str) -> (Option<&str>, &str) {
    match address.split_once("::") {
        Some((getter, rest)) if getter.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            (Some(getter), rest)
        }
        _ => (None, address),
    }
}

/// Splits a URL, with or without a scheme, into `user:password@host` and the rest.
fn split_authority(url: &str) -> (&str, &str) {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()))
}

/// A URL without its scheme, its credentials and its query.
fn host_and_path(address: &str) -> String {
    let url = split_getter(address).1;
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, _) = split_authority(url);
    // A password that was not escaped may hold `/`, `?` or `@`. It then ends at the last `@` that a path follows.
    let before_last_slash = &rest[..rest.rfind('/').unwrap_or(0)];
    let late_end = before_last_slash
        .rfind('@')
        .filter(|_| authority.contains(':'));
    let start = late_end.max(authority.rfind('@')).map_or(0, |at| at + 1);
    let public = rest[start..].split(['?', '#']).next();
    public.unwrap_or_default().to_owned()
}

/// The first value of a parameter in an address's query. Empty if there is none.
fn parameter<'a>(address: &'a str, name: &str) -> &'a str {
    let (_, query) = address.split_once('?').unwrap_or_default();
    let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let found = pairs.find(|(key, _)| decoded(key) == name);
    found.unwrap_or_default().1
}

/// The location with the query's parameters in order, less those that are named.
fn with_query(location: &str, query: &str, without: &[&str]) -> String {
    let is_kept = |pair: &&str| {
        let name = decoded(pair.split('=').next().unwrap_or_default());
        !pair.is_empty() && !without.contains(&name.as_str())
    };
    let mut kept: Vec<&str> = query.split('&').filter(is_kept).collect();
    kept.sort_unstable();
    match kept[..] {
        [] => location.to_owned(),
        _ => format!("{location}?{}", kept.join("&")),
    }
}

/// The URL that `github.com/a/b/c` or `git@host:a/b.git` stands for, and the subfolder that it implies.
fn expand_git_shorthand(location: &str) -> Option<(String, String)> {
    if let Some(rest) = location.strip_prefix("git@") {
        let (host, path) = rest.split_once(':')?;
        let path = path.strip_prefix('/').unwrap_or(path);
        return Some((format!("ssh://git@{host}/{path}"), String::new()));
    }
    let mut parts = location.splitn(4, '/');
    // Only Terragrunt takes the short form for GitLab.
    let host = (parts.next()).filter(|host| is_git_host(host) || *host == "gitlab.com")?;
    let (owner, name) = (parts.next()?, parts.next()?);
    let name = name.strip_suffix(".git").unwrap_or(name);
    let subfolder = parts.next().unwrap_or_default().to_owned();
    Some((format!("https://{host}/{owner}/{name}.git"), subfolder))
}

fn is_git_host(host: &str) -> bool {
    ["github.com", "bitbucket.org"].contains(&host)
}

/// Reads `[host/]namespace/name/system`.
fn registry_address(text: &str) -> Option<String> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.ends_with(|c: char| c.is_ascii_alphanumeric())
            && (name.chars()).all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
    };
    let is_host = |host: &str| {
        host.contains('.')
            && host.starts_with(char::is_alphanumeric)
            && (host.chars()).all(|c| c.is_alphanumeric() || "-.:".contains(c))
            && !host.contains("::")
            && !is_git_host(host)
    };
    let parts: Vec<&str> = text.split('/').collect();
    let (host, [namespace, name, system]) = parts.split_last_chunk()?;
    let is_system = (system.chars()).all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    if !(is_name(namespace) && is_name(name) && is_name(system) && is_system) {
        return None;
    }
    match host {
        [] => Some(text.to_owned()),
        [host] if is_host(host) => Some(text.replacen(host, &host.to_lowercase(), 1)),
        _ => None,
    }
}

/// What follows `tfr://`. An empty host stands for the default registry.
fn terragrunt_registry(rest: &str) -> ModulePackage {
    let location = rest.split('?').next().unwrap_or_default();
    match registry_address(location.trim_matches('/')) {
        Some(address) => ModulePackage::Registry {
            address,
            constraint: decoded(parameter(rest, "version")),
        },
        None => ModulePackage::Other(format!("tfr://{rest}")),
    }
}

/// An address without a leading `registry.opentofu.org/` or `registry.terraform.io/`.
pub fn without_default_registry(address: &str) -> &str {
    match address.split_once('/') {
        Some((host, rest)) if DEFAULT_REGISTRIES.contains(&host) => rest,
        _ => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(source: &str) -> RemoteModule {
        RemoteModule::parse(source, None).unwrap()
    }

    #[test]
    fn each_kind_of_source_has_a_key_a_name_and_a_subfolder() {
        #[rustfmt::skip]
        let cases = [
            ("a/b/aws//x/./y", "registry a/b/aws ", "a/b/aws", "x/y"),
            ("Host.test:8443/a/b/aws", "registry host.test:8443/a/b/aws ", "host.test:8443/a/b/aws", ""),
            ("tfr:///a/b/aws//x?version=1.2.0", "registry a/b/aws 1.2.0", "a/b/aws 1.2.0", "x"),
            ("tfr://host.test/a/b/aws//.?version=1.2.0", "registry host.test/a/b/aws 1.2.0", "host.test/a/b/aws 1.2.0", ""),
            ("github.com/a/b/c//d?ref=x/y", "git https://github.com/a/b.git x/y", "github.com/a/b x/y", "c/d"),
            ("gitlab.com/a/b//c?ref=v1", "git https://gitlab.com/a/b.git v1", "gitlab.com/a/b v1", "c"),
            ("git@host.test:a/b.git?depth=1&ref=v1", "git ssh://host.test/a/b.git v1", "host.test/a/b v1", ""),
            ("git::https://ann:otter@host.test/b.git//c?sshkey=otter", "git https://host.test/b.git ", "host.test/b", "c"),
            ("git::/srv/b//c/../d", "git file:///srv/b ", "/srv/b", "d"),
            ("s3::https://host.test/b.zip?aws_access_key_secret=otter", "other s3::https://host.test/b.zip", "host.test/b.zip", ""),
            ("/srv/b.zip//c", "other :///srv/b.zip", "/srv/b.zip", "c"),
        ];
        for (source, key, name, subfolder) in cases {
            let module = parsed(source);
            assert_eq!(module.package.key(), key, "{source}");
            assert_eq!(module.to_string(), name, "{source}");
            assert_eq!(module.subfolder, subfolder, "{source}");
            assert_eq!(module.hazard(), None, "{source}");
        }
    }

    #[test]
    fn a_name_has_no_password_even_if_that_was_not_escaped() {
        for (source, name) in [
            ("git::https://ann:1234/otter@host.test/a.git", "host.test/a"),
            ("git::https://ann:ot@t/t?er@host.test/a.git", "host.test/a"),
            (
                "https://ann:otter@host.test/vpc@1.0.0.zip",
                "host.test/vpc@1.0.0.zip",
            ),
        ] {
            assert_eq!(parsed(source).to_string(), name);
        }
        let key = |name: &str| {
            parsed(&format!("https://ann:otter@host.test/{name}@1/a.zip"))
                .package
                .key()
        };
        assert_ne!(key("vpc"), key("eks"));
    }

    #[test]
    fn a_folder_is_not_remote_however_it_is_spelt() {
        for source in [
            "./a",
            "/srv/a",
            "file:///srv/a",
            "file::/srv/a",
            "file::file:///srv/a",
        ] {
            assert!(RemoteModule::parse(source, None).is_none(), "{source}");
        }
    }

    #[test]
    fn a_source_cannot_become_an_option_or_leave_its_package() {
        for source in [
            "git::https://host.test/a.git?ref=--force",
            "git::https://host.test/a.git?%72ef=%2Db",
            "git::--version",
            "git::ssh://-v/a.git",
            "git@-v:a.git",
            "git::helper::a",
            "hg::https://host.test/a?rev=--clean",
            "a/b/aws//x/../../y",
        ] {
            assert!(parsed(source).hazard().is_some(), "{source}");
        }
    }

    #[test]
    fn only_one_release_or_commit_looks_pinned() {
        for (source, is_pinned) in [
            ("git::https://host.test/a.git?ref=v1.2.0", true),
            ("git::https://host.test/a.git?depth=1&ref=0d9ac33", true),
            ("git::https://host.test/a.git?ref=main", false),
            ("git::https://host.test/a.git?ref=v1", false),
            ("https://host.test/vpc-1.2.0.zip", true),
            ("https://10.0.0/latest.zip", false),
            ("oci://host.test/a?digest=sha256:0d9a", true),
            ("a/b/aws", false),
        ] {
            assert_eq!(parsed(source).package.looks_pinned(), is_pinned, "{source}");
        }
    }

    #[test]
    fn short_addresses_match_the_long_forms_that_init_records() {
        let matches = |short, long| parsed(short).is_same_as_installed(&parsed(long));
        assert!(matches("a/b/aws//c", "registry.opentofu.org/a/b/aws//c"));
        assert!(matches(
            "github.com/a/b//c?ref=v1",
            "git::https://github.com/a/b.git//c?ref=v1"
        ));
        assert!(matches(
            "git@host.test:a/b.git",
            "git::ssh://git@host.test/a/b.git"
        ));
        assert!(!matches("github.com/a/b?ref=v1", "github.com/a/b?ref=v2"));
        assert!(!matches("a/b/aws", "host.test/a/b/aws"));
    }
}
