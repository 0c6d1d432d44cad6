//! A provider's address, such as `registry.opentofu.org/hashicorp/aws`.

use crate::base::flavor::Flavor;
use crate::plan::config::without_default_registry;
use std::fmt;

/// Kept in lower case, because the engines ignore case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderAddress {
    /// Where none is written, each engine means its own registry.
    pub host: Option<String>,
    pub namespace: String,
    pub name: String,
}

impl ProviderAddress {
    /// Reads `[[host/]namespace/]name`. The parts become folders, so anything but a plain name is refused.
    pub fn parse(text: &str) -> Option<ProviderAddress> {
        let text = text.to_lowercase();
        let is_plain = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        let parts: Vec<&str> = text.split('/').collect();
        if !parts.iter().copied().all(is_plain) {
            return None;
        }
        let (host, namespace, name) = match parts[..] {
            [name] => (None, "hashicorp", name),
            [namespace, name] => (None, namespace, name),
            [host, namespace, name] => (Some(host.to_owned()), namespace, name),
            _ => return None,
        };
        Some(ProviderAddress {
            host,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        })
    }

    /// Whether this engine resolves this address, as a module wrote it, to the full address `locked`.
    pub fn means(&self, locked: &ProviderAddress, flavor: Flavor) -> bool {
        let own_registry = match flavor {
            Flavor::OpenTofu => "registry.opentofu.org",
            Flavor::Terraform => "registry.terraform.io",
        };
        locked.host.as_deref() == Some(self.host.as_deref().unwrap_or(own_registry))
            && self.namespace == locked.namespace
            && self.name == locked.name
    }

    /// With its host, if it has one.
    pub fn in_full(&self) -> String {
        match &self.host {
            Some(host) => format!("{host}/{self}"),
            None => self.to_string(),
        }
    }

    /// With its host, unless that is either engine's own registry.
    pub fn without_default_host(&self) -> String {
        without_default_registry(&self.in_full()).to_owned()
    }

    /// The provider of `terraform_data` is part of the engine.
    pub fn is_built_in(&self) -> bool {
        self.name == "terraform" && ["hashicorp", "builtin"].contains(&self.namespace.as_str())
    }
}

impl fmt::Display for ProviderAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_addresses_mean_the_engines_own_registry() {
        let locked = ProviderAddress::parse("registry.opentofu.org/hashicorp/aws").unwrap();
        let means =
            |text: &str, flavor| ProviderAddress::parse(text).unwrap().means(&locked, flavor);
        assert!(means("aws", Flavor::OpenTofu));
        assert!(means("HashiCorp/AWS", Flavor::OpenTofu));
        assert!(means(
            "registry.opentofu.org/hashicorp/aws",
            Flavor::Terraform
        ));
        assert!(!means("hashicorp/aws", Flavor::Terraform));
        assert!(!means("fork/aws", Flavor::OpenTofu));
    }

    #[test]
    fn an_address_cannot_leave_the_data_folder() {
        for text in ["../a/b", "a/../b", "/a/b", "a/b/c/d", "a\\b", ""] {
            assert_eq!(ProviderAddress::parse(text), None, "{text}");
        }
    }
}
