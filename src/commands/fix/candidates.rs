//! Chooses the fixes that one round tries, and turns them into patches.

use crate::analysis::redact::{Finding, RenderedFix};
use crate::base::world::World;
use crate::commands::edit::{Edit, EditableFile, Patch};
use crate::lang::diagnostic::Safety;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// The fix to apply for a finding. If it has two that are equally safe, neither is applied.
pub fn fix_of(finding: &Finding, allows_unsafe: bool) -> Option<&RenderedFix> {
    let of = |safety| finding.fixes.iter().filter(move |fix| fix.safety == safety);
    let mut fixes: Vec<&RenderedFix> = of(Safety::Safe).collect();
    if fixes.is_empty() && allows_unsafe {
        fixes.extend(of(Safety::Unsafe));
    }
    fixes.pop().filter(|_| fixes.is_empty())
}

/// The findings that can be fixed together, each with its patch. A fix that touches an earlier one waits for the next
/// round.
pub fn candidates<'f>(
    world: &dyn World,
    findings: &'f [Finding],
    allows_unsafe: bool,
) -> Vec<(&'f Finding, Patch)> {
    let mut files = BTreeMap::new();
    let mut taken: BTreeMap<PathBuf, BTreeSet<(usize, usize)>> = BTreeMap::new();
    let mut patch_for = |finding: &'f Finding| {
        let fix = fix_of(finding, allows_unsafe)?;
        let name = &fix.edits.first()?.0.name;
        let file = files.entry(name);
        let file = (file.or_insert_with(|| EditableFile::read(world, name))).clone()?;
        let taken = taken.entry(file.path.clone()).or_default();
        let mut edits = Vec::new();
        for (at, text) in &fix.edits {
            let bytes = at.start.byte..at.end.byte;
            // Two whole lines may meet, but the order of two insertions at one place would be open.
            let touches = |&(start, end): &(usize, usize)| {
                end > bytes.start && start < bytes.end || start == bytes.start
            };
            let nearest = taken.range(..(bytes.end, usize::MAX)).next_back();
            let is_in_file = at.name == *name && file.text.get(bytes.clone()).is_some();
            if !is_in_file || nearest.is_some_and(touches) {
                return None;
            }
            edits.push(Edit::new(bytes, text));
        }
        taken.extend(edits.iter().map(|edit| (edit.bytes.start, edit.bytes.end)));
        Some((finding, Patch { file, edits }))
    };
    findings.iter().filter_map(&mut patch_for).collect()
}
