//! `--fix`, `--unsafe-fixes` and `--diff` of `tfguard check`: writes or prints what `fix` keeps.

use crate::base::words;
use crate::base::world::{Disk, World};
use crate::commands::fix::{self, Checked};
use crate::frontend::cli::{diff, output};
use anyhow::Context;
use std::path::Path;
use std::sync::Arc;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("mending").multiple(true))]
pub struct Arguments {
    /// Apply each fix that changes no value which the engine accepts today, then report what is left
    #[arg(long, group = "mending", conflicts_with_all = ["staged", "list", "update_baseline"])]
    fix: bool,
    /// Print the fixes as a diff in place of the report, and write nothing
    #[arg(long, group = "mending", conflicts_with_all = ["statistics", "list", "update_baseline"])]
    pub diff: bool,
    /// With --fix or --diff: also the fixes that change such a value, and so can change infrastructure
    #[arg(long, requires = "mending")]
    unsafe_fixes: bool,
}

/// Does nothing unless it is asked to. `check` gives what would be reported of a world.
pub fn run(
    arguments: &Arguments,
    world: &Arc<dyn World>,
    check: impl Fn(&Arc<dyn World>) -> anyhow::Result<Checked>,
) -> anyhow::Result<()> {
    if !arguments.fix && !arguments.diff {
        return Ok(());
    }
    let mended = fix::mend(world.clone(), arguments.unsafe_fixes, check)?;
    if arguments.diff {
        output::print(&diff::of_fixes(&mended))?;
    } else {
        for change in &mended.changes {
            Disk::replace(
                Path::new(&change.name),
                change.before.as_bytes(),
                change.after.as_bytes(),
            )
            .with_context(|| format!("`{}` cannot be written", change.name))?;
        }
    }
    let fixes = |count: usize| format!("{count} {}", if count == 1 { "fix" } else { "fixes" });
    if mended.applied > 0 {
        let verb = if arguments.diff {
            "would apply"
        } else {
            "applied"
        };
        let files = words::count(mended.changes.len(), "file");
        output::complain(&format!("{verb} {} to {files}", fixes(mended.applied)));
    }
    if mended.held_back > 0 {
        output::complain(&format!(
            "left out {} that would change a value which the engine accepts; see `--diff --unsafe-fixes`",
            fixes(mended.held_back)
        ));
    }
    Ok(())
}
