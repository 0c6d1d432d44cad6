//! Installs the real providers that a case names.

use crate::case::Case;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

/// With these, the google provider plans without credentials, and knows no host that exists.
const GOOGLE: &str = r#"
  project         = "example"
  region          = "europe-west1"
  access_token    = "none"
  universe_domain = "example.invalid"
"#;

/// Runs the engine's `init` in an unpacked case, if the case has a `providers` header.
pub fn initialise(case: &Case, folder: &Path, engine: impl AsRef<OsStr>) {
    let Some(names) = case.all("providers").pop() else {
        return;
    };
    if !case.files.iter().any(|file| file.name == "providers.tf") {
        let block = |name| {
            let settings = if name == "google" { GOOGLE } else { "" };
            format!("provider \"{name}\" {{{settings}}}\n")
        };
        let blocks: String = names.split(' ').map(block).collect();
        fs::write(folder.join("providers.tf"), blocks).unwrap();
    }
    let mirror = std::env::var_os("PROVIDERS");
    let mirror = mirror.expect("PROVIDERS must name the file that .ci/install-providers prints");
    let _ = fs::remove_file(folder.join(".terraform.lock.hcl"));
    let mut init = Command::new(engine);
    init.arg("init").current_dir(folder);
    init.env("TF_CLI_CONFIG_FILE", mirror)
        .env("CHECKPOINT_DISABLE", "1");
    // An older engine may refuse the configuration itself, which the case then records.
    let output = init.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() || complaint.contains("Unsupported block type"),
        "{complaint}"
    );
}
