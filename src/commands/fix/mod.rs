//! Applies the fixes that findings carry, in memory, and keeps those that prove right.
//!
//! Nothing here writes a file. The result is each file's new text, and a world that has them.

mod alignment;
mod diff;
mod edits;
mod trial;

pub use diff::Hunk;

use crate::analysis::redact::{Finding, Mend};
use crate::base::world::World;
use crate::lang::diagnostic::Safety;
use crate::plan::config::Loader;
use crate::project::repository::{self, Choice, Task};
use edits::Edit;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use trial::Trial;

/// A fix can bring the next mistake to light. No real chain is longer than this.
const MAX_ROUNDS: usize = 20;

/// What a `check` of some world gives: its runs, and the findings that it would report.
pub struct Checked {
    pub tasks: Vec<Task>,
    pub findings: Vec<Finding>,
}

pub struct Change {
    /// From the working folder.
    pub name: String,
    pub before: String,
    pub after: String,
}

pub struct Mended {
    /// In the order of their names.
    pub changes: Vec<Change>,
    pub applied: usize,
    /// How many more fixes `--unsafe-fixes` would try.
    pub held_back: usize,
    before: Arc<dyn World>,
    after: Arc<dyn World>,
    /// The runs that read the changed files, which know their secrets.
    readers: Vec<Task>,
}

/// A fix, and the finding that it must take away.
struct Candidate {
    finding: Finding,
    /// Each with the real path of its file, which may have several names.
    edits: Vec<(PathBuf, Edit)>,
    /// By the name that it is read under, which the real path may not have.
    is_formatted_by_fmt: bool,
}

/// Goes on until a round keeps nothing, so that a second call has nothing to do.
pub fn mend(
    world: Arc<dyn World>,
    allows_unsafe: bool,
    check: impl Fn(&Arc<dyn World>) -> anyhow::Result<Checked>,
) -> anyhow::Result<Mended> {
    let mut mended = Mended {
        changes: Vec::new(),
        applied: 0,
        held_back: 0,
        before: world.clone(),
        after: world,
        readers: Vec::new(),
    };
    let mut names: BTreeMap<PathBuf, String> = BTreeMap::new();
    for _ in 0..MAX_ROUNDS {
        let world = mended.after.clone();
        let Checked { tasks, findings } = check(&world)?;
        let unsafe_fixes = findings
            .iter()
            .filter_map(|it| fix_of(it, true).filter(|_| fix_of(it, allows_unsafe).is_none()));
        mended.held_back = unsafe_fixes
            .map(|fix| &fix.edits)
            .collect::<foldhash::HashSet<_>>()
            .len();
        let candidates = candidates(&*world, &findings, allows_unsafe, &mut names);
        if candidates.is_empty() {
            break;
        }
        let tasks = with_other_readers(&world, tasks, names.values())?;
        let trial = Trial {
            world: &world,
            tasks: &tasks,
            keeps_values: !allows_unsafe,
        };
        let mut kept = Vec::new();
        sift(&trial, &candidates.iter().collect::<Vec<_>>(), &mut kept);
        if kept.is_empty() {
            break;
        }
        mended.applied += kept.len();
        mended.after = trial::overlay(&world, &trial::apply(&*world, &kept));
        mended.readers = tasks;
    }
    for (path, name) in names {
        let [before, after] =
            [&mended.before, &mended.after].map(|world| world.text(&path).unwrap_or_default());
        if before != after {
            mended.changes.push(Change {
                name,
                before,
                after,
            });
        }
    }
    mended.changes.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(mended)
}

/// Tries all at once, which mostly settles it, and otherwise each half.
fn sift<'c>(trial: &Trial<'_>, fixes: &[&'c Candidate], kept: &mut Vec<&'c Candidate>) {
    if trial.allows(kept, fixes) {
        kept.extend(fixes);
    } else if fixes.len() > 1 {
        let (first, second) = fixes.split_at(fixes.len() / 2);
        sift(trial, first, kept);
        sift(trial, second, kept);
    }
}

/// A finding that has two equally safe fixes has no one reading.
fn fix_of(finding: &Finding, allows_unsafe: bool) -> Option<&Mend> {
    let of = |safety| finding.fixes.iter().filter(move |fix| fix.safety == safety);
    let mut fixes: Vec<&Mend> = of(Safety::Safe).collect();
    if fixes.is_empty() && allows_unsafe {
        fixes.extend(of(Safety::Unsafe));
    }
    fixes.pop().filter(|_| fixes.is_empty())
}

/// Fixes that are apart from each other. One that touches an earlier one waits for the next round.
fn candidates(
    world: &dyn World,
    findings: &[Finding],
    allows_unsafe: bool,
    names: &mut BTreeMap<PathBuf, String>,
) -> Vec<Candidate> {
    let mut files: BTreeMap<&str, Option<(PathBuf, String)>> = BTreeMap::new();
    let mut taken: BTreeMap<PathBuf, BTreeSet<(usize, usize)>> = BTreeMap::new();
    let mut candidates = Vec::new();
    'findings: for finding in findings {
        let Some(fix) = fix_of(finding, allows_unsafe) else {
            continue;
        };
        let mut edits = Vec::new();
        for (at, text) in &fix.edits {
            let file = files
                .entry(&at.name)
                .or_insert_with(|| editable(world, Path::new(&at.name)));
            let bytes = at.start.byte..at.end.byte;
            let Some((path, old)) = file
                .as_ref()
                .filter(|(_, old)| old.get(bytes.clone()).is_some())
            else {
                continue 'findings;
            };
            let nearest = taken
                .get(path)
                .and_then(|taken| taken.range(..(bytes.end, usize::MAX)).next_back());
            // Two whole lines may meet, but the order of two insertions at one place would be open.
            let touches = |&(start, end): &(usize, usize)| {
                end > bytes.start && start < bytes.end || start == bytes.start
            };
            if nearest.is_some_and(touches) {
                continue 'findings;
            }
            names.entry(path.clone()).or_insert_with(|| at.name.clone());
            edits.push((
                path.clone(),
                Edit {
                    bytes,
                    text: with_line_ends_of(old, text),
                },
            ));
        }
        for (path, edit) in &edits {
            taken
                .entry(path.clone())
                .or_default()
                .insert((edit.bytes.start, edit.bytes.end));
        }
        candidates.push(Candidate {
            finding: finding.clone(),
            is_formatted_by_fmt: fix
                .edits
                .iter()
                .all(|(at, _)| alignment::is_formatted_by_fmt(&at.name)),
            edits,
        });
    }
    candidates
}

/// A file's real path and its text. Positions in a file that is not UTF-8 may be those of a decoded copy.
fn editable(world: &dyn World, path: &Path) -> Option<(PathBuf, String)> {
    let text = String::from_utf8(world.read(path).ok()?).ok()?;
    Some((world.real_path(path)?, text))
}

fn with_line_ends_of(file: &str, text: &str) -> String {
    if text.contains('\n')
        && file
            .split_once('\n')
            .is_some_and(|(first, _)| first.ends_with('\r'))
    {
        text.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        text.to_owned()
    }
}

/// A file may also be read by runs that were not asked for, and a fix must not break those.
fn with_other_readers<'n>(
    world: &Arc<dyn World>,
    mut tasks: Vec<Task>,
    files: impl Iterator<Item = &'n String>,
) -> anyhow::Result<Vec<Task>> {
    let key = |task: &Task| {
        (
            task.module.clone(),
            task.inputs.clone(),
            task.test_run.clone(),
        )
    };
    let known: foldhash::HashSet<_> = tasks.iter().map(key).collect();
    let choice = Choice::Paths(files.map(PathBuf::from).collect());
    let others = repository::plan(&Loader::new(world.clone()), &choice)?.tasks;
    tasks.extend(
        others
            .into_iter()
            .filter(|task| !known.contains(&key(task))),
    );
    Ok(tasks)
}

#[cfg(test)]
mod tests;
