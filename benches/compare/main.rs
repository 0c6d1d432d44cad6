//! Times whole tfguard processes with hyperfine, beside `tofu plan`, `terraform plan` and `tflint`.
//!
//!     benches/run [MODULE]... [--check REPOSITORY]... [--vpc CHECKOUT]
//!
//! The programs come from `PATH`. A peer that is missing, or fails on a workload, is left out of that row.

#![allow(
    clippy::disallowed_methods,
    reason = "this sets up real files for the program"
)]

mod editor;
mod providers;
mod workloads;

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const ENVIRONMENT: [(&str, &str); 3] = [
    ("CHECKPOINT_DISABLE", "1"),
    ("TF_CLI_CONFIG_FILE", "/dev/null"),
    ("TFGUARD_ENGINE", "true"),
];
const PLAN_PEERS: [&str; 3] = [
    "tofu plan -input=false",
    "terraform plan -input=false",
    "tflint --force",
];

struct Timing {
    milliseconds: f64,
    megabytes: f64,
}

fn tfguard(arguments: &str) -> String {
    format!("'{}' {arguments}", env!("CARGO_BIN_EXE_tfguard"))
}

fn succeeds(folder: &Path, command: &str) -> bool {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", command])
        .current_dir(folder)
        .envs(ENVIRONMENT)
        .stdin(Stdio::null());
    shell.output().is_ok_and(|output| output.status.success())
}

/// The median time and the peak memory. Each command gets its own hyperfine, whose peak would otherwise carry over.
fn measure(folder: &Path, command: &str) -> Result<Timing> {
    let export = tempfile::NamedTempFile::new()?;
    let mut hyperfine = Command::new("hyperfine");
    hyperfine
        .args([
            "--shell=none",
            "--warmup=1",
            "--min-runs=3",
            "--ignore-failure",
            "--export-json",
        ])
        .arg(export.path());
    let output = hyperfine
        .arg(command)
        .current_dir(folder)
        .envs(ENVIRONMENT)
        .output()
        .context("hyperfine is needed")?;
    ensure!(
        output.status.success(),
        "hyperfine failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report: serde_json::Value = serde_json::from_slice(&std::fs::read(export.path())?)?;
    let number =
        |field: &serde_json::Value| field.as_f64().context("hyperfine 1.20 or later is needed");
    let result = &report["results"][0];
    Ok(Timing {
        milliseconds: number(&result["median"])? * 1e3,
        megabytes: number(&result["memory_usage_byte"][0])? / 1e6,
    })
}

fn compare(name: &str, folder: &Path, arguments: &str, peers: &[&str]) -> Result<()> {
    ensure!(
        succeeds(folder, &tfguard(arguments)),
        "tfguard refuses {name}"
    );
    let own = measure(folder, &tfguard(arguments))?.milliseconds;
    let mut timed = Vec::new();
    for peer in peers.iter().filter(|peer| succeeds(folder, peer)) {
        timed.push((
            measure(folder, peer)?.milliseconds,
            peer.split(" -").next().unwrap_or(peer),
        ));
    }
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let others: Vec<String> = timed
        .iter()
        .map(|(time, peer)| format!("`{peer}` {time:.0} ms ({:.0}×)", time / own))
        .collect();
    println!("| {name} | {own:.2} ms | {} |", others.join(", "));
    Ok(())
}

type Generator = fn(&Path, usize) -> std::io::Result<()>;

fn generated(scratch: &Path, name: &str, generate: Generator, count: usize) -> Result<PathBuf> {
    let folder = scratch.join(format!("{name}-{count}"));
    generate(&folder, count)?;
    Ok(folder)
}

fn main() -> Result<()> {
    std::env::var_os("BENCH_START")
        .map(std::env::set_current_dir)
        .transpose()?;
    let scratch = tempfile::tempdir()?;
    println!("| workload | tfguard | peers, and how many times slower |\n| --- | --- | --- |");
    for count in [10, 2000] {
        compare(
            &format!("{count} entries"),
            &generated(scratch.path(), "entries", workloads::entries, count)?,
            "plan",
            &PLAN_PEERS,
        )?;
    }
    let mut arguments = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench");
    let mut vpc = None;
    while let Some(argument) = arguments.next() {
        if argument == "--vpc" {
            vpc = arguments.next().map(PathBuf::from);
            continue;
        }
        match (argument == "--check").then(|| arguments.next()).flatten() {
            Some(repository) => compare(
                &format!("`check` in {repository}"),
                repository.as_ref(),
                "check",
                &["tflint --recursive --force"],
            )?,
            None => compare(&argument, argument.as_ref(), "plan", &PLAN_PEERS)?,
        }
    }

    if let Some(mirror) =
        std::env::var_os("AWS_MIRROR").filter(|_| succeeds(scratch.path(), "tofu version"))
    {
        providers::compare(scratch.path(), mirror.as_ref(), vpc.as_deref())?;
    }

    let large = scratch.path().join("entries-2000");
    editor::report(&large, measure(&large, &tfguard("plan"))?.milliseconds)?;

    let small = scratch.path().join("entries-10");
    let bare = measure(&small, "true")?.milliseconds;
    println!("\n| command | added to a bare exec of {bare:.2} ms |\n| --- | --- |");
    for (name, arguments) in [
        ("passed through", "version"),
        ("`plan`, 10 entries", "plan"),
    ] {
        println!(
            "| {name} | {:.2} ms |",
            measure(&small, &tfguard(arguments))?.milliseconds - bare
        );
    }

    println!(
        "\n| input | smaller | ten times larger | time grows | memory grows |\n| --- | --- | --- | --- | --- |"
    );
    let series: [(&str, Generator, usize); 3] = [
        ("entries", workloads::entries, 5000),
        ("bad leaves", workloads::bad_leaves, 5000),
        ("module instances", workloads::instances, 100),
    ];
    for (name, generate, count) in series {
        let small = measure(
            &generated(scratch.path(), name, generate, count)?,
            &tfguard("plan"),
        )?;
        let large = measure(
            &generated(scratch.path(), name, generate, count * 10)?,
            &tfguard("plan"),
        )?;
        let cell =
            |timing: &Timing| format!("{:.1} ms, {:.0} MB", timing.milliseconds, timing.megabytes);
        let (time, memory) = (
            large.milliseconds / small.milliseconds,
            large.megabytes / small.megabytes,
        );
        println!(
            "| {count} {name} | {} | {} | {time:.1} | {memory:.1} |",
            cell(&small),
            cell(&large)
        );
    }
    Ok(())
}
