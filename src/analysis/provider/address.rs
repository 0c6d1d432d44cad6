//! A provider's address, such as `registry.opentofu.org/hashicorp/aws`.

use crate::base::flavor::Flavor;
use std::fmt;

/// In lower case, as the engines compare it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// Where none is written, each engine means its own registry.
    pub host: Option<String>,
    pub namespace: String,
    pub name: String,
}

impl Address {
    /// Reads `[[host/]namespace/]name`. The parts become folders, so anything but a plain name is refused.
    pub fn parse(text: &str) -> Option<Address> {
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
        Some(Address {
            host,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        })
    }

    /// Whether this address, as a module wrote it, is to this engine the one in a lock file.
    pub fn means(&self, locked: &Address, flavor: Flavor) -> bool {
        let own_registry = match flavor {
            Flavor::OpenTofu => "registry.opentofu.org",
            Flavor::Terraform => "registry.terraform.io",
        };
        locked.host.as_deref() == Some(self.host.as_deref().unwrap_or(own_registry))
            && self.namespace == locked.namespace
            && self.name == locked.name
    }

    /// The provider of `terraform_data` is part of the engine.
    pub fn is_built_in(&self) -> bool {
        self.name == "terraform" && ["hashicorp", "builtin"].contains(&self.namespace.as_str())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_addresses_mean_the_engines_own_registry() {
        let locked = Address::parse("registry.opentofu.org/hashicorp/aws").unwrap();
        let means = |text: &str, flavor| Address::parse(text).unwrap().means(&locked, flavor);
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
            assert_eq!(Address::parse(text), None, "{text}");
        }
    }
}
