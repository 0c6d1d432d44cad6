//! How time and memory grow with the size of the input.

use crate::providers;
use crate::timing::{Place, Timing, tfguard};
use crate::workloads;
use anyhow::{Result, ensure};
use std::path::Path;

type Generator<'a> = &'a dyn Fn(&Path, usize) -> Result<()>;

struct Series<'a> {
    name: &'a str,
    smaller: usize,
    generate: Generator<'a>,
    arguments: &'a str,
    is_refused: bool,
    before_each: Option<&'a str>,
}

impl<'a> Series<'a> {
    fn new(smaller: usize, name: &'a str, arguments: &'a str, generate: Generator<'a>) -> Self {
        Series {
            name,
            smaller,
            generate,
            arguments,
            is_refused: false,
            before_each: None,
        }
    }

    fn time(&self, scratch: &Path, count: usize) -> Result<Timing> {
        let folder = scratch.join(format!("{count} {}", self.name));
        (self.generate)(&folder, count)?;
        let mut place = Place::new(&folder);
        place.before_each = self.before_each;
        let command = tfguard(self.arguments);
        // A run that stops early, or steps back at a limit, would make for a fine figure.
        let (succeeded, printed) = place.outcome(&command)?;
        let is_whole = succeeded != self.is_refused && !printed.contains("not-checked");
        ensure!(is_whole, "{count} {}: {printed}", self.name);
        place.time(&command)
    }

    fn print_row(&self, scratch: &Path) -> Result<()> {
        let small = self.time(scratch, self.smaller)?;
        let large = self.time(scratch, self.smaller * 10)?;
        let cell =
            |timing: &Timing| format!("{:.1} ms, {:.0} MB", timing.milliseconds, timing.megabytes);
        println!(
            "| {} {} | {} | {} | {:.1} | {:.1} |",
            self.smaller,
            self.name,
            cell(&small),
            cell(&large),
            large.milliseconds / small.milliseconds,
            large.megabytes / small.megabytes,
        );
        Ok(())
    }
}

/// `mirror` is the CLI configuration that `.ci/install-providers` prints.
pub fn report(scratch: &Path, mirror: Option<&Path>) -> Result<()> {
    const CHECK: &str = "check --fail-unchecked";
    report_on_one_file(scratch)?;
    println!("\n| input | smaller | ten times larger | time grows | memory grows |");
    println!("| --- | --- | --- | --- | --- |");
    let all = [
        Series::new(5000, "entries", "plan", &workloads::entries),
        Series {
            is_refused: true,
            ..Series::new(5000, "bad leaves", "plan", &workloads::bad_leaves)
        },
        Series::new(1000, "module instances", "plan", &workloads::instances),
        Series::new(300, "variable files", CHECK, &workloads::variable_files),
        Series::new(100, "workspaces", CHECK, &workloads::workspaces),
        Series::new(
            100,
            "workspaces in one map",
            CHECK,
            &workloads::workspaces_in_one_map,
        ),
        Series::new(300, "YAML files", "plan", &workloads::yaml_files),
        Series::new(300, "Terragrunt units", CHECK, &workloads::terragrunt_units),
    ];
    for series in all {
        series.print_row(scratch)?;
    }
    let Some(mirror) = mirror else {
        return Ok(());
    };
    let initialised = |folder: &Path, count| {
        workloads::resources(folder, count)?;
        providers::initialise(folder, mirror)
    };
    let sent = Series {
        before_each: Some(providers::FORGET_WHAT_PASSED),
        ..Series::new(500, "resources sent to a provider", "plan", &initialised)
    };
    sent.print_row(scratch)
}

/// One changed data file must not cost more because the repository around it is large.
fn report_on_one_file(scratch: &Path) -> Result<()> {
    const ROOTS: usize = 200;
    let folder = scratch.join("roots");
    workloads::roots(&folder, ROOTS)?;
    let commands = [tfguard("check apps/app0/accounts.json"), tfguard("check")];
    let place = Place::new(&folder);
    for command in &commands {
        place.run(&format!("{command} --strict --fail-unchecked"))?;
    }
    let times = place.time_in_turns(&[&commands[0], &commands[1]])?;
    println!("\n| repository | one data file | everything | times as long |");
    println!("| --- | --- | --- | --- |");
    let (one, all) = (times[0], times[1]);
    println!(
        "| {ROOTS} roots | {one:.1} ms | {all:.0} ms | {:.1} |",
        all / one
    );
    Ok(())
}
