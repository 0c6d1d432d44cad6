//! Finds the part at fault in a key that is joined from several values.
//!
//! For `"${net.name}/${net.vlan}"`, the missing key `lab/service` differs from the known `lab/services` in its `vlan`.
//! In a key that is repeated, it is the last part, since that usually comes from the innermost loop.

use super::Blame;
use super::failure_trace::{FailureTrace, is_written_value};
use crate::analysis::trace::Cause;
use crate::base::words;
use crate::lang::functions::Fault;
use crate::lang::value::{Type, convert};

impl<'e> Blame<'e> {
    /// `None` unless the part is edited as readily as the key's origin.
    pub(super) fn part_of_key<'t>(&self, trace: &'t FailureTrace<'e>) -> Option<&'t Cause> {
        let culprit = &trace.failure.culprit;
        let key = culprit.as_str()?;
        let wrong_from = match &trace.failure.fault {
            Fault::RepeatedKey { first } if first.origin == culprit.origin => key.len(),
            Fault::MissingKey { collection, .. } => {
                let [near] = words::suggestions(key, collection.as_mapping()?.keys())[..] else {
                    return None;
                };
                key.bytes()
                    .zip(near.bytes())
                    .take_while(|(a, b)| a == b)
                    .count()
            }
            _ => return None,
        };
        let to_match = self.editability_at(culprit.origin);
        let start_of = |cause: &'t Cause| {
            let text = convert(&cause.value, &Type::String).ok()?;
            let text = text.as_str().filter(|text| !text.is_empty())?;
            let mut starts = key.match_indices(text).map(|(start, _)| start);
            let start = starts.find(|start| (*start..=start + text.len()).contains(&wrong_from))?;
            Some((start, cause))
        };
        let causes = trace.culprit.causes.iter();
        let parts = causes.filter(|it| is_written_value(it) && self.editability(it) >= to_match);
        let (_, part) = parts.filter_map(start_of).max_by_key(|(start, _)| *start)?;
        // A literal in a template is part of many keys, and a wrong one would break them all.
        self.editability(part).is_supplied().then_some(part)
    }
}
