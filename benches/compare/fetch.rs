//! Times `tfguard fetch` for 50 root modules that share five git modules, beside `tofu get` in each root.

use crate::timing::{Place, tfguard};
use anyhow::Result;
use std::fs;
use std::path::Path;

const ROOTS: usize = 50;
const MODULES: usize = 5;

const TAG_A_RELEASE: &str = "git init -q && git add -A && git -c user.name=bench -c user.email=bench@example.test commit -qm release && git tag v1.0.0";
const GET_IN_EACH_ROOT: &str = "sh -ec 'for root in root*; do tofu -chdir=$root get; done'";

pub fn compare(scratch: &Path) -> Result<()> {
    let repository = scratch.join("roots");
    write_workload(&scratch.join("modules"), &repository)?;
    let mut place = Place::new(&repository);
    let fetch = format!("env TFGUARD_ENGINE=tofu {}", tfguard("fetch"));

    place.run(GET_IN_EACH_ROOT)?;
    place.before_each = Some("rm -rf .cache root*/.terraform");
    let peer = place.time(GET_IN_EACH_ROOT)?.milliseconds;
    let first = place.time(&fetch)?.milliseconds;
    // A fetch that failed would make for a fine figure.
    place.run(&tfguard("check --fail-unchecked"))?;

    // With no engine and no git to be found, this succeeds only if it starts no process.
    let again = format!("env PATH=/nowhere {}", tfguard("fetch"));
    place.before_each = None;
    place.run(&again)?;
    let second = place.time(&again)?.milliseconds;

    println!("\n| {ROOTS} roots that share {MODULES} modules | time | times as fast |");
    println!("| --- | --- | --- |\n| `tofu get` in each root | {peer:.0} ms | |");
    for (name, time) in [("a first `fetch`", first), ("a second `fetch`", second)] {
        println!("| {name} | {time:.0} ms | {:.0} |", peer / time);
    }
    Ok(())
}

fn write_workload(modules: &Path, repository: &Path) -> Result<()> {
    let mut calls = String::new();
    for number in 0..MODULES {
        let folder = modules.join(format!("module{number}"));
        fs::create_dir_all(&folder)?;
        let variable =
            |n| format!("variable \"setting{n}\" {{\n  type    = number\n  default = {n}\n}}\n");
        fs::write(
            folder.join("main.tf"),
            String::from_iter((0..100).map(variable)),
        )?;
        Place::new(&folder).run(TAG_A_RELEASE)?;
        let source = format!("git::file://{}?ref=v1.0.0", folder.display());
        calls +=
            &format!("module \"m{number}\" {{\n  source   = \"{source}\"\n  setting1 = 2\n}}\n");
    }
    for number in 0..ROOTS {
        let folder = repository.join(format!("root{number}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("main.tf"), &calls)?;
    }
    Ok(())
}
