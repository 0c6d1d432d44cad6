//! `ambiguous-engine`: `tofu` is about to run, unchosen, in a folder that belongs to Terraform.

use super::{data_folder, find};
use crate::diagnostic::{Code, Diagnostic};
use crate::source;
use std::path::Path;

pub fn ambiguous_engine(folder: &Path) -> Option<Diagnostic> {
    let text = |name: &str| {
        source::read(&folder.join(name))
            .ok()
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let says_only = |name: &str, theirs: &str, ours: &str| {
        text(name).is_some_and(|text| text.contains(theirs) && !text.contains(ours))
    };
    let providers = data_folder(folder).join("providers");
    let evidence = match () {
        _ if text(".terraform-version").is_some() && text(".opentofu-version").is_none() => {
            "`.terraform-version` pins Terraform"
        }
        _ if says_only(".tool-versions", "terraform ", "opentofu ") => {
            "`.tool-versions` pins Terraform"
        }
        _ if says_only(
            ".terraform.lock.hcl",
            "registry.terraform.io/",
            "registry.opentofu.org/",
        ) =>
        {
            "Terraform wrote `.terraform.lock.hcl`"
        }
        _ if providers.join("registry.terraform.io").exists()
            && !providers.join("registry.opentofu.org").exists() =>
        {
            "Terraform initialised this folder"
        }
        _ => return None,
    };
    find::search("terraform".as_ref())?;
    let warning = Diagnostic::warning(
        Code::AmbiguousEngine,
        format!("`tofu` will run, though {evidence}"),
    );
    Some(
        warning.help(
            "choose one with `TFGUARD_ENGINE`, or with `engine = \"terraform\"` or `\"tofu\"` in `.tfguard.toml`",
        ),
    )
}
