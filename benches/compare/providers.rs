//! Times a plan that asks the aws provider, beside `tofu validate`: unchanged, with one value edited, and with no cache.

use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Both workloads set a domain name that ends like this, in `main.tf`. Each edit gives it a new beginning.
const EDIT: &str = r#"sed -i.old "s/\"[a-z0-9]*\.consul\"/\"edit$$.consul\"/" main.tf"#;

/// `mirror` is the CLI configuration that `.ci/install-providers` prints, and `vpc` a checkout of terraform-aws-vpc.
pub fn compare(scratch: &Path, mirror: &Path, vpc: Option<&Path>) -> Result<()> {
    println!(
        "\n| with the aws provider | `tofu validate` | unchanged | one value edited | no cache |"
    );
    println!("| --- | --- | --- | --- | --- |");
    let generated = scratch.join("network");
    write_network(&generated)?;
    row("a network of 62 resources", &generated, mirror)?;
    if let Some(vpc) = vpc {
        let copy = scratch.join("vpc");
        run(Command::new("cp").arg("-R").arg(vpc.join(".")).arg(&copy))?;
        row(
            "terraform-aws-vpc, `examples/complete`",
            &copy.join("examples/complete"),
            mirror,
        )?;
    }
    Ok(())
}

fn write_network(folder: &Path) -> Result<()> {
    let configuration = r#"
resource "aws_vpc" "v" { cidr_block = "10.0.0.0/16" }
resource "aws_vpc_dhcp_options" "d" { domain_name = "service.consul" }
resource "aws_subnet" "s" {
  count      = 60
  vpc_id     = aws_vpc.v.id
  cidr_block = cidrsubnet("10.0.0.0/16", 8, count.index)
}
"#;
    fs::create_dir_all(folder)?;
    Ok(fs::write(folder.join("main.tf"), configuration)?)
}

fn row(name: &str, folder: &Path, mirror: &Path) -> Result<()> {
    run(inside(folder, "tofu")
        .arg("init")
        .env("TF_CLI_CONFIG_FILE", mirror))?;
    let plan = super::tfguard("plan");
    let peer = milliseconds(folder, "tofu validate", "true")?;
    let mut row = format!("| {name} | {peer:.0} ms |");
    for before_each in ["true", EDIT, "rm -rf cache"] {
        let own = milliseconds(folder, &plan, before_each)?;
        // A provider that was not asked, or ran out of time, would make for a fine figure.
        run(inside(folder, "sh").args(["-c", "ls cache/tfguard/*/*.passed"]))?;
        write!(row, " {own:.0} ms ({:.1}×) |", peer / own)?;
    }
    println!("{row}");
    Ok(())
}

/// A program with a cache of the workload's own, and an engine that does nothing.
fn inside(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).envs(super::ENVIRONMENT);
    command.env("XDG_CACHE_HOME", folder.join("cache"));
    command
}

/// The median time.
fn milliseconds(folder: &Path, command: &str, before_each: &str) -> Result<f64> {
    fs::write(folder.join("before-each"), before_each)?;
    let options = [
        "--shell=none",
        "--warmup=1",
        "--min-runs=5",
        "--prepare=sh before-each",
    ];
    run(inside(folder, "hyperfine")
        .args(options)
        .args(["--export-json=times.json", command]))?;
    let report: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("times.json"))?)?;
    let median = report["results"][0]["median"].as_f64();
    Ok(median.context("hyperfine gave no median")? * 1e3)
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {complaint}");
    Ok(())
}
