//! `--fix`, `--unsafe-fixes` and `--diff` of `tfguard check`: writes or prints what `fix` keeps.

use crate::cli::output;
use crate::disclosure::printable;
use crate::fix::{self, Checked, Hunk, Mended};
use crate::words;
use crate::world::{Disk, World};
use anyhow::Context;
use owo_colors::{AnsiColors, OwoColorize};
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
        output::print(&diff(&mended))?;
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

fn diff(mended: &Mended) -> String {
    let mut text = String::new();
    for (change, hunks) in mended.changes.iter().zip(mended.hunks()) {
        let name = printable(&change.name);
        text += &format!("--- a/{name}\n+++ b/{name}\n");
        for Hunk { old, new } in &hunks {
            text += &format!("@@ -{} +{} @@\n", extent(old), extent(new));
            text.extend(old.1.iter().map(|own| line('-', own, AnsiColors::Red)));
            text.extend(new.1.iter().map(|own| line('+', own, AnsiColors::Green)));
        }
    }
    text
}

/// An empty range is known by the line before it.
fn extent((start, lines): &(usize, Vec<String>)) -> String {
    format!("{},{}", start + usize::from(!lines.is_empty()), lines.len())
}

/// Tabs and the line's ending stay, so that the diff applies.
fn line(sign: char, text: &str, colour: AnsiColors) -> String {
    let content = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    let ending = content.map_or("\n\\ No newline at end of file\n", |content| {
        &text[content.len()..]
    });
    let pieces: Vec<String> = content.unwrap_or(text).split('\t').map(printable).collect();
    format!(
        "{}{ending}",
        format!("{sign}{}", pieces.join("\t")).color(colour)
    )
}
