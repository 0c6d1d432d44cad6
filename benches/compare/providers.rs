//! Times a plan that asks the aws provider, beside `tofu validate`: unchanged, with one value edited, and with no cache.

use crate::timing::{Place, tfguard};
use crate::workloads;
use anyhow::Result;
use std::fmt::Write;
use std::path::Path;

/// It fails if no provider has passed anything.
pub const FORGET_WHAT_PASSED: &str = "rm .cache/tfguard/*/*.passed";

/// hyperfine changes these for each run, and a provider is asked again whenever its environment differs.
const SAME_ENVIRONMENT: &str =
    "env -u HYPERFINE_ITERATION -u HYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET";

/// Both workloads set a domain name that ends like this, in `main.tf`. Each edit gives it a new beginning.
const EDIT: &str = r#"sed -i.old "s/\"[a-z0-9]*\.consul\"/\"edit$$.consul\"/" main.tf"#;

/// `mirror` is the CLI configuration that `.ci/install-providers` prints, and `vpc` a checkout of terraform-aws-vpc.
pub fn compare(scratch: &Path, mirror: &Path, vpc: Option<&Path>) -> Result<()> {
    println!(
        "\n| with the aws provider | `tofu validate` | unchanged | one value edited | no cache |"
    );
    println!("| --- | --- | --- | --- | --- |");
    let generated = scratch.join("network");
    workloads::network(&generated)?;
    row("a network of 62 resources", &generated, mirror)?;
    if let Some(vpc) = vpc {
        let checkout = std::path::absolute(vpc)?.join(".");
        Place::new(scratch).run(&shell_words::join([
            "cp",
            "-R",
            &checkout.to_string_lossy(),
            "vpc",
        ]))?;
        let example = scratch.join("vpc/examples/complete");
        row("terraform-aws-vpc, `examples/complete`", &example, mirror)?;
    }
    Ok(())
}

pub fn initialise(folder: &Path, mirror: &Path) -> Result<()> {
    let setting = format!("TF_CLI_CONFIG_FILE={}", mirror.display());
    Place::new(folder).run(&shell_words::join(["env", &setting, "tofu", "init"]))
}

fn row(name: &str, folder: &Path, mirror: &Path) -> Result<()> {
    initialise(folder, mirror)?;
    let mut place = Place::new(folder);
    place.run("tofu validate")?;
    let peer = place.time("tofu validate")?.milliseconds;
    let mut row = format!("| {name} | {peer:.0} ms |");
    for before_each in [None, Some(EDIT), Some("rm -rf .cache")] {
        place.before_each = before_each;
        let own = place
            .time(&format!("{SAME_ENVIRONMENT} {}", tfguard("plan")))?
            .milliseconds;
        // A provider that was not asked, or ran out of time, would make for a fine figure.
        place.run("ls .cache/tfguard/*/*.passed")?;
        write!(row, " {own:.1} ms ({:.1}×) |", peer / own)?;
    }
    println!("{row}");
    Ok(())
}
