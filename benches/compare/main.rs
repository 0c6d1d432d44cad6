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
mod fetch;
mod growth;
mod impact;
mod providers;
mod timing;
mod workloads;

use anyhow::{Result, ensure};
use clap::Parser;
use std::path::{Path, PathBuf};
use timing::{Place, tfguard};

const PLAN_PEERS: [&str; 3] = [
    "tofu plan -input=false",
    "terraform plan -input=false",
    "tflint --force",
];

#[derive(Parser)]
#[command(name = "benches/run")]
struct Arguments {
    /// Root modules in which to time `plan`
    modules: Vec<PathBuf>,
    /// A repository in which to time `check`
    #[arg(long, value_name = "REPOSITORY")]
    check: Vec<PathBuf>,
    /// A checkout of terraform-aws-vpc, to time with the aws provider
    #[arg(long, value_name = "CHECKOUT")]
    vpc: Option<PathBuf>,
    /// From cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    if let Some(start) = std::env::var_os("BENCH_START") {
        std::env::set_current_dir(start)?;
    }
    let arguments = Arguments::parse();
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    let (small, large) = (scratch.join("small"), scratch.join("large"));
    workloads::entries(&small, 10)?;
    workloads::entries(&large, 2000)?;

    println!("| workload | tfguard | peers, and how many times as long |\n| --- | --- | --- |");
    compare("10 entries", &small, "plan", &PLAN_PEERS)?;
    compare("2,000 entries", &large, "plan", &PLAN_PEERS)?;
    for module in &arguments.modules {
        // The engines plan nothing until the module's calls are installed.
        Place::new(module).outcome("tofu get || terraform get")?;
        compare(&module.display().to_string(), module, "plan", &PLAN_PEERS)?;
    }
    for repository in &arguments.check {
        let name = format!("`check` in {}", repository.display());
        compare(&name, repository, "check", &["tflint --recursive --force"])?;
    }
    compare_with_bare_exec(&small)?;
    impact::compare(scratch)?;

    let mirror = std::env::var_os("BENCH_MIRROR").map(PathBuf::from);
    let has_tofu = Place::new(scratch).run("tofu version").is_ok();
    if has_tofu {
        fetch::compare(scratch)?;
    }
    let mirror = mirror.filter(|_| has_tofu);
    if let Some(mirror) = &mirror {
        providers::compare(scratch, mirror, arguments.vpc.as_deref())?;
    }
    editor::report(
        &large,
        Place::new(&large).time(&tfguard("plan"))?.milliseconds,
    )?;
    for repository in &arguments.check {
        let check = Place::new(repository).time(&tfguard("check"))?;
        editor::report_on_repository(repository, check.milliseconds)?;
    }
    growth::report(scratch, mirror.as_deref())
}

fn compare(name: &str, folder: &Path, arguments: &str, peers: &[&str]) -> Result<()> {
    let place = Place::new(folder);
    let own = tfguard(arguments);
    ensure!(place.run(&own).is_ok(), "tfguard refuses {name}");
    let mut commands = vec![own.as_str()];
    // In a tree of modules, tflint fails if it cannot load one of them, but has linted all the others by then.
    let works = |peer: &&&str| match peer.contains("--recursive") {
        true => place.run("tflint --version").is_ok(),
        false => place.run(peer).is_ok(),
    };
    commands.extend(peers.iter().filter(works));
    let times = place.time_in_turns(&commands)?;
    let cell = |(peer, time): (&&str, &f64)| {
        let peer = peer.split(" -").next().unwrap_or(peer);
        format!("`{peer}` {time:.0} ms ({:.0}×)", time / times[0])
    };
    let others: Vec<String> = commands.iter().zip(&times).skip(1).map(cell).collect();
    println!("| {name} | {:.2} ms | {} |", times[0], others.join(", "));
    Ok(())
}

fn compare_with_bare_exec(small: &Path) -> Result<()> {
    let commands = ["true version", &tfguard("version"), &tfguard("plan")];
    let times = Place::new(small).time_in_turns(&commands)?;
    let bare = times[0];
    println!("\n| command | time | times a bare exec of {bare:.2} ms |\n| --- | --- | --- |");
    for (name, time) in ["passed through", "`plan`, 10 entries"]
        .iter()
        .zip(&times[1..])
    {
        println!("| {name} | {time:.2} ms | {:.2} |", time / bare);
    }
    Ok(())
}
