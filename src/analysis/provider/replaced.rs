//! Finds the providers that the engine will take from somewhere other than `init`'s folder.
//!
//! It errs towards "replaced", which only leaves a provider to the engine.

use super::address::ProviderAddress;
use crate::base::world::{ReadError, World};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub enum Replaced {
    /// The last part of each one's address, in lower case.
    Named(Vec<String>),
    /// A setting could not be read, so any may be.
    Any,
}

impl Replaced {
    pub fn find(world: &dyn World) -> Replaced {
        match (reattached(world), overridden(world)) {
            (Some(reattached), Some(overridden)) => {
                let addresses = reattached.iter().chain(&overridden);
                let addresses = addresses.filter_map(|text| ProviderAddress::parse(text));
                Replaced::Named(addresses.map(|address| address.name).collect())
            }
            _ => Replaced::Any,
        }
    }

    pub fn includes(&self, address: &ProviderAddress) -> bool {
        match self {
            Replaced::Named(names) => names.contains(&address.name),
            Replaced::Any => true,
        }
    }
}

fn reattached(world: &dyn World) -> Option<Vec<String>> {
    let Some(text) = world.setting("TF_REATTACH_PROVIDERS") else {
        return Some(Vec::new());
    };
    let providers: BTreeMap<String, serde::de::IgnoredAny> = serde_json::from_str(&text).ok()?;
    Some(providers.into_keys().collect())
}

fn overridden(world: &dyn World) -> Option<Vec<String>> {
    let mut addresses = Vec::new();
    for file in cli_configuration(world) {
        match world.read(&file) {
            Ok(bytes) => addresses.extend(override_keys(&String::from_utf8_lossy(&bytes))),
            Err(ReadError::Missing) => {}
            Err(_) if file == Path::new("/dev/null") => {}
            Err(_) => return None,
        }
    }
    Some(addresses)
}

/// Every file that either engine may read as its CLI configuration.
fn cli_configuration(world: &dyn World) -> Vec<PathBuf> {
    let chosen = world.setting("TF_CLI_CONFIG_FILE");
    if let Some(file) = chosen.or_else(|| world.setting("TERRAFORM_CONFIG")) {
        return vec![file.into()];
    }
    let mut files = Vec::new();
    let mut folders = Vec::new();
    if let Some(home) = world.home() {
        files.extend([home.join(".tofurc"), home.join(".terraformrc")]);
        folders.push(home.join(".terraform.d"));
    }
    if let Some(base) = world.setting("XDG_CONFIG_HOME") {
        files.push(Path::new(&base).join("opentofu/tofurc"));
        folders.push(Path::new(&base).join("opentofu"));
    }
    for folder in folders {
        let mut names = world.file_names(&folder);
        names.retain(|name| name.ends_with(".tfrc") || name.ends_with(".tfrc.json"));
        files.extend(names.iter().map(|name| folder.join(name)));
    }
    files
}

/// The keys that follow `dev_overrides`. The file is JSON or the first version of HCL, whose quoted keys no
/// reader here accepts, so this goes by the text.
fn override_keys(text: &str) -> Vec<String> {
    let lines = text.lines().map(str::trim_start);
    let lines = lines.filter(|line| !line.starts_with('#') && !line.starts_with("//"));
    let text = lines.collect::<Vec<_>>().join("\n");
    let Some((_, rest)) = text.split_once("dev_overrides") else {
        return Vec::new();
    };
    let before_signs = rest.split_inclusive(['=', ':']);
    before_signs
        .filter_map(|part| {
            let key = part.strip_suffix(['=', ':'])?.trim_end();
            let key = key.trim_end_matches('"');
            key.rsplit(['"', ' ', '\t', '\n', '{', ',', '/']).next()
        })
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overrides_are_found_in_either_syntax_but_not_in_comments() {
        let has_aws = |text: &str| override_keys(text).iter().any(|key| key == "aws");
        assert!(has_aws("dev_overrides {\n  \"hashicorp/aws\" = \"/x\"\n}"));
        assert!(has_aws("dev_overrides { aws=\"/x\" }"));
        assert!(has_aws(r#"{"dev_overrides": {"h.example:8/a/aws": "/x"}}"#));
        assert!(!has_aws("dev_overrides {\n  # \"a/aws\" = \"/x\"\n}"));
        assert!(!has_aws("dev_overrides {\n  \"a/other\" = \"/x/aws\"\n}"));
        assert!(!has_aws("direct { exclude = [\"hashicorp/aws\"] }"));
    }
}
