//! Finds out which patches may stay, by trying them in memory on the runs that they affect.
//!
//! Patches that affect a common run form a group, and are tried together. That mostly settles it. A group that fails
//! is split in halves until the patch at fault is alone. Groups that have no run in common are tried side by side, so
//! 200 bad patches in 200 modules take one step.

use super::{Draft, Patch, Texts, apply};
use crate::base::parallel;
use crate::plan::config::Loader;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;
use std::path::Path;

/// Patches and runs are known by their positions.
pub struct Trial<'t> {
    pub draft: &'t Draft<'t>,
    pub patches: &'t [Patch],
    /// For each patch, the runs that it may affect.
    pub affected: &'t [Vec<usize>],
}

/// One run, with some patches in place.
pub struct Attempt<'t> {
    pub run: usize,
    /// Sees the patches that have passed, and those that are being tried.
    pub loader: &'t Loader,
    /// The patches that are being tried, as far as they affect this run.
    pub patches: &'t [usize],
    texts: &'t Texts,
}

impl Attempt<'_> {
    /// Where a byte of a file was before the trial. What a patch wrote was at the start of that edit.
    pub fn original_offset(&self, real_path: &Path, byte: usize) -> usize {
        let edited = self.texts.get(real_path);
        edited.map_or(byte, |(_, text)| text.original(byte))
    }
}

struct Group {
    patches: Vec<usize>,
    /// The runs that refused a larger group. They are tried first, as they are likely to refuse again.
    suspects: Vec<usize>,
}

impl Trial<'_> {
    /// For each patch, whether it passed, or else why the first run refused it.
    pub fn run<Refusal: Send>(
        &self,
        judge: impl Fn(&Attempt<'_>) -> Result<(), Refusal> + Sync,
    ) -> Vec<Result<(), Refusal>> {
        let mut verdicts: Vec<_> = self.patches.iter().map(|_| Ok(())).collect();
        let mut passed: Vec<usize> = Vec::new();
        let mut waiting = self.groups((0..self.patches.len()).collect(), &[]);
        while !waiting.is_empty() {
            let groups = self.take_independent(&mut waiting);
            let tried = groups.iter().flat_map(|group| &group.patches);
            let texts = apply(passed.iter().chain(tried).map(|&it| &self.patches[it]));
            let refusals = self.refusals(&groups, &texts, &judge);
            for (group, refusals) in groups.into_iter().zip(refusals) {
                let suspects: Vec<usize> = refusals.keys().copied().collect();
                match (refusals.into_values().next(), &group.patches[..]) {
                    (None, _) => passed.extend(group.patches),
                    (Some(refusal), &[patch]) => verdicts[patch] = Err(refusal),
                    (Some(_), _) => waiting.extend(self.split(group.patches, &suspects)),
                }
            }
        }
        verdicts
    }

    /// For each group, the runs that refuse it.
    fn refusals<Refusal: Send>(
        &self,
        groups: &[Group],
        texts: &Texts,
        judge: &(impl Fn(&Attempt<'_>) -> Result<(), Refusal> + Sync),
    ) -> Vec<BTreeMap<usize, Refusal>> {
        // With this many suspects tried, the rest would hardly narrow the search.
        const MAX_SUSPECTS: usize = 4;
        let loader = self.draft.loader_with(texts);
        let runs: Vec<_> = groups.iter().map(|it| self.runs_of(&it.patches)).collect();
        let mut refusals: Vec<_> = groups.iter().map(|_| BTreeMap::new()).collect();
        for tries_suspects in [true, false] {
            let mut attempts = Vec::new();
            for (position, group) in groups.iter().enumerate() {
                let suspects = group.suspects.iter();
                let suspects = suspects.filter(|run| runs[position].contains_key(run));
                let suspects: Vec<&usize> = suspects.take(MAX_SUSPECTS).collect();
                for (run, patches) in &runs[position] {
                    if refusals[position].is_empty() && suspects.contains(&run) == tries_suspects {
                        let attempt = Attempt {
                            run: *run,
                            loader: &loader,
                            patches,
                            texts,
                        };
                        attempts.push((position, attempt));
                    }
                }
            }
            let verdicts = parallel::map(&attempts, "trying edits", |(_, attempt)| judge(attempt));
            for ((position, attempt), verdict) in attempts.iter().zip(verdicts) {
                refusals[*position].extend(verdict.err().map(|refusal| (attempt.run, refusal)));
            }
        }
        refusals
    }

    /// Each run that some of the patches affect, with those patches.
    fn runs_of(&self, patches: &[usize]) -> BTreeMap<usize, Vec<usize>> {
        let mut runs: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for &patch in patches {
            for &run in &self.affected[patch] {
                runs.entry(run).or_default().push(patch);
            }
        }
        runs
    }

    /// Divides patches into groups that have no run in common.
    fn groups(&self, patches: Vec<usize>, suspects: &[usize]) -> Vec<Group> {
        let mut unvisited_runs: HashMap<usize, Vec<usize>> =
            self.runs_of(&patches).into_iter().collect();
        let mut placed = HashSet::default();
        let mut groups = Vec::new();
        for first in patches {
            let (mut members, mut pending) = (Vec::new(), vec![first]);
            while let Some(patch) = pending.pop() {
                if placed.insert(patch) {
                    members.push(patch);
                    let runs = self.affected[patch].iter();
                    pending.extend(runs.filter_map(|run| unvisited_runs.remove(run)).flatten());
                }
            }
            members.sort_unstable();
            if !members.is_empty() {
                let runs = self.runs_of(&members);
                let own = suspects.iter().filter(|run| runs.contains_key(run));
                groups.push(Group {
                    suspects: own.copied().collect(),
                    patches: members,
                });
            }
        }
        groups
    }

    /// Sets apart the patches that no refusing run reads, and halves the others.
    fn split(&self, patches: Vec<usize>, suspects: &[usize]) -> Vec<Group> {
        let refusing: HashSet<&usize> = suspects.iter().collect();
        let is_suspect =
            |patch: &usize| self.affected[*patch].iter().any(|it| refusing.contains(it));
        let (mut first, others): (Vec<usize>, Vec<usize>) =
            patches.into_iter().partition(is_suspect);
        let second = first.split_off(first.len().div_ceil(2));
        let parts = [first, second, others].into_iter();
        parts.flat_map(|part| self.groups(part, suspects)).collect()
    }

    /// Takes as many groups as can be tried at once without sharing a run.
    fn take_independent(&self, waiting: &mut Vec<Group>) -> Vec<Group> {
        let mut busy: HashSet<usize> = HashSet::default();
        let is_free = |group: &mut Group| {
            let runs = group.patches.iter().flat_map(|&it| &self.affected[it]);
            let is_free = runs.clone().all(|run| !busy.contains(run));
            if is_free {
                busy.extend(runs);
            }
            is_free
        };
        waiting.extract_if(.., is_free).collect()
    }
}
