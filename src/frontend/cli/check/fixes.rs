//! `--fix`, `--unsafe-fixes` and `--diff` of `tfguard check`: writes or prints the fixes that pass their trial.

use crate::analysis::redact::Finding;
use crate::base::words;
use crate::base::world::World;
use crate::commands::edit::Frozen;
use crate::commands::fix::{self, FixRequest, Withheld};
use crate::frontend::cli::{diff, output, writing};
use crate::plan::config::Loader;
use crate::project::repository::Task;
use std::sync::Arc;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("fixing").multiple(true))]
pub struct Arguments {
    /// Apply each fix that changes no value which the engine accepts today, then report what is left
    #[arg(long, group = "fixing", conflicts_with_all = ["staged", "list", "update_baseline"])]
    fix: bool,
    /// Print the fixes as a diff in place of the report, and write nothing
    #[arg(long, group = "fixing", conflicts_with_all = ["statistics", "list", "update_baseline"])]
    pub diff: bool,
    /// With --fix or --diff: also the fixes that change such a value, and so can change infrastructure
    #[arg(long, requires = "fixing")]
    unsafe_fixes: bool,
}

impl Arguments {
    fn is_asked_for(&self) -> bool {
        self.fix || self.diff
    }

    /// The world to check. A fix must be made from the same bytes that were checked.
    pub fn world(&self, world: &Arc<dyn World>) -> Arc<dyn World> {
        match self.is_asked_for() {
            true => Frozen::over(world.clone()),
            false => world.clone(),
        }
    }

    /// Fixes the findings of some tasks, if that is asked for, and tells whether the files need to be checked again.
    /// `hide` drops the findings that would not be reported.
    pub fn run(
        &self,
        loader: &Loader,
        tasks: &[Task],
        findings: &[Finding],
        hide: &dyn Fn(&mut Vec<Finding>),
    ) -> anyhow::Result<bool> {
        if !self.is_asked_for() {
            return Ok(false);
        }
        let mut findings = findings.to_vec();
        hide(&mut findings);
        let request = FixRequest {
            tasks,
            findings: &findings,
            hide,
            allows_unsafe: self.unsafe_fixes,
        };
        let fixed = fix::fix(loader, &request);
        let changed = fixed.draft.changed_files();
        let (verb, done) = if self.diff {
            for file in fixed.diffs() {
                output::print(&diff::render(&file))?;
            }
            ("would apply", changed.clone())
        } else {
            ("applied", writing::write(&fixed.draft))
        };
        if !done.is_empty() {
            let applied = fixes(done.iter().map(|file| file.patches).sum());
            let files = words::count(done.len(), "file");
            output::complain(&format!("{verb} {applied} to {files}"));
        }
        show_withheld(&fixed.withheld);
        if fixed.unsafe_left > 0 {
            output::complain(&format!(
                "left out {} that would change a value which the engine accepts; see `--diff --unsafe-fixes`",
                fixes(fixed.unsafe_left)
            ));
        }
        Ok(!self.diff && !changed.is_empty())
    }
}

fn fixes(count: usize) -> String {
    format!("{count} {}", if count == 1 { "fix" } else { "fixes" })
}

fn show_withheld(withheld: &[Withheld]) {
    const MAX_LISTED: usize = 20;
    for Withheld { finding, why } in withheld.iter().take(MAX_LISTED) {
        let place = finding
            .location()
            .map(|at| format!(" at {}:{}", at.name, at.start.line));
        let (code, place) = (finding.code, place.unwrap_or_default());
        let way_out = match why.makes_it_unsafe() {
            true => "; `--unsafe-fixes` applies it",
            false => "",
        };
        output::complain(&format!(
            "withheld the fix for `{code}`{place}: {why}{way_out}"
        ));
    }
    if withheld.len() > MAX_LISTED {
        let more = withheld.len() - MAX_LISTED;
        output::complain(&format!(
            "withheld {more} more; name a file to see its reasons"
        ));
    }
}
