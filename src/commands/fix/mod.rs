//! The work of `check --fix`: applies the fixes that findings carry, in memory, and keeps those that prove right.
//!
//! With `variable "zones" { type = list(string) }`, the error for `zones = "a"` carries a fix that adds brackets. It is
//! kept if, in every run that reads the file, the error goes, no error takes its place, and no value that the engine
//! accepted changes. Otherwise it is withheld, with the reason.
//!
//! Nothing here writes a file. The result is a [`Draft`].

mod candidates;
mod judge;
mod readers;

pub use judge::WhyWithheld;

use super::edit::{Diff, Draft, Patch, Side, Trial};
use crate::analysis::redact::Finding;
use crate::base::parallel;
use crate::plan::config::Loader;
use crate::preflight::Prepared;
use crate::project::repository::{self, Task};
use candidates::{candidates, fix_of};
use judge::Judge;
use readers::Readers;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// A fix can bring the next mistake to light. No real chain is longer than this.
const MAX_ROUNDS: usize = 20;

pub struct FixRequest<'a> {
    /// The runs that were checked, and the findings that would be reported.
    pub tasks: &'a [Task],
    pub findings: &'a [Finding],
    /// Drops the findings that would not be reported, such as those in a baseline.
    pub hide: &'a dyn Fn(&mut Vec<Finding>),
    pub allows_unsafe: bool,
}

/// A fix that was tried and not applied.
pub struct Withheld {
    pub finding: Finding,
    pub why: WhyWithheld,
}

pub struct Fixed<'a> {
    pub draft: Draft<'a>,
    /// In the order of their places.
    pub withheld: Vec<Withheld>,
    /// How many more fixes `--unsafe-fixes` would try.
    pub unsafe_left: usize,
    readers: Readers,
}

/// Goes on until a round keeps nothing, so that a second call has nothing to do.
pub fn fix<'a>(loader: &'a Loader, request: &FixRequest<'_>) -> Fixed<'a> {
    let mut draft = Draft::new(loader);
    let mut readers = Readers::new(request.tasks);
    // By the real path of the file that each fix edits.
    let mut withheld: BTreeMap<PathBuf, Vec<Withheld>> = BTreeMap::new();
    let mut unsafe_fixes = UnsafeFixes::default();
    let mut findings = request.findings.to_vec();
    for _ in 0..MAX_ROUNDS {
        if !request.allows_unsafe {
            unsafe_fixes.update(&findings);
        }
        let (fixed, patches): (Vec<&Finding>, Vec<Patch>) =
            candidates(draft.loader().world(), &findings, request.allows_unsafe)
                .into_iter()
                .unzip();
        if patches.is_empty() {
            break;
        }
        readers.find(&draft, patches.iter().map(|patch| &patch.file));
        let affected: Vec<Vec<usize>> = (patches.iter())
            .map(|patch| readers.of(&patch.file.path).map(|it| it.run).collect())
            .collect();
        let judge = Judge::new(&draft, &readers, &fixed, &patches, request.allows_unsafe);
        let trial = Trial {
            draft: &draft,
            patches: &patches,
            affected: &affected,
        };
        let verdicts = trial.run(|attempt| judge.judge(attempt));

        for patch in &patches {
            withheld.remove(&patch.file.path);
        }
        let mut passed = Vec::new();
        for (position, verdict) in verdicts.into_iter().enumerate() {
            let is_untried = affected[position].is_empty();
            match verdict.and(if is_untried {
                Err(WhyWithheld::NoRun)
            } else {
                Ok(())
            }) {
                Ok(()) => passed.push(position),
                Err(why) => {
                    let of_file = withheld.entry(patches[position].file.path.clone());
                    let finding = fixed[position].clone();
                    of_file.or_default().push(Withheld { finding, why });
                }
            }
        }
        draft.accept(passed.iter().map(|&position| &patches[position]));

        // Only the runs that read an edited file can have anything new to fix.
        let runs: BTreeSet<usize> = passed
            .iter()
            .flat_map(|&it| &affected[it])
            .copied()
            .collect();
        let again: Vec<&Task> = runs
            .iter()
            .filter_map(|&it| request.tasks.get(it))
            .collect();
        for &position in &passed {
            withheld.remove(&patches[position].file.path);
            unsafe_fixes.forget(&patches[position].file.name);
        }
        let check = |task: &&Task| repository::perform(task, draft.loader()).findings;
        findings = parallel::map(&again, "checking", check).concat();
        (request.hide)(&mut findings);
    }
    Fixed {
        draft,
        withheld: (withheld
            .into_values()
            .flatten()
            .chain(not_utf8(loader, request)))
        .collect(),
        unsafe_left: unsafe_fixes.0.len(),
        readers,
    }
}

/// The fixes that are never tried, as their positions may be those of a decoded copy of the file.
fn not_utf8(loader: &Loader, request: &FixRequest<'_>) -> Vec<Withheld> {
    let mut files = BTreeMap::new();
    let withheld = |finding: &Finding| {
        let name = fix_of(finding, request.allows_unsafe)?
            .edits
            .first()?
            .0
            .name
            .clone();
        let is_other_text = |name: &String| {
            loader
                .world()
                .read(name.as_ref())
                .is_ok_and(|it| str::from_utf8(&it).is_err())
        };
        files
            .entry(name)
            .or_insert_with_key(is_other_text)
            .then(|| Withheld {
                finding: finding.clone(),
                why: WhyWithheld::NotUtf8,
            })
    };
    request.findings.iter().filter_map(withheld).collect()
}

/// The file and the offset of each unsafe fix that was seen.
#[derive(Default)]
struct UnsafeFixes(BTreeSet<(String, usize)>);

impl UnsafeFixes {
    fn update(&mut self, findings: &[Finding]) {
        let without_safe_fix = findings.iter().filter(|it| fix_of(it, false).is_none());
        let first_edits = without_safe_fix.filter_map(|it| fix_of(it, true)?.edits.first());
        (self.0).extend(first_edits.map(|(at, _)| (at.name.clone(), at.start.byte)));
    }

    /// Offsets in an edited file are out of date. The next round finds its fixes again.
    fn forget(&mut self, file: &str) {
        let own = (file.to_owned(), 0)..=(file.to_owned(), usize::MAX);
        self.0.extract_if(own, |_| true).for_each(drop);
    }
}

impl Fixed<'_> {
    /// The diff of each changed file. It has no context, since a neighbouring line is no part of the mistake.
    pub fn diffs(&self) -> Vec<Diff<'_>> {
        let files = self.draft.changed_files().into_iter();
        let diffs: Vec<_> = files
            .map(|file| std::sync::Mutex::new(Diff::new(file, 0)))
            .collect();
        let mut by_run: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (position, file) in self.draft.changed_files().iter().enumerate() {
            for reader in self.readers.of(&file.before.path) {
                by_run.entry(reader.run).or_default().push(position);
            }
        }
        let by_run: Vec<(usize, Vec<usize>)> = by_run.into_iter().collect();
        let sides = [
            (Side::Before, self.draft.original()),
            (Side::After, self.draft.loader()),
        ];
        parallel::for_each(&by_run, |(run, positions)| {
            let task = self.readers.task(*run);
            for (side, loader) in sides {
                task.with_job(loader, |loader, job| {
                    let prepared = Prepared::with_providers_secrets(loader, job, task.rules());
                    let outcome = prepared.check(false);
                    let secrets = outcome.secrets();
                    for mut diff in positions.iter().filter_map(|&it| diffs[it].lock().ok()) {
                        diff.mask(side, loader, &secrets);
                    }
                });
            }
        });
        let diffs = diffs.into_iter();
        diffs.filter_map(|diff| diff.into_inner().ok()).collect()
    }
}

#[cfg(test)]
mod tests;
