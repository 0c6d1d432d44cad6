//! Finds the part at fault in a key that is joined from several values.
//!
//! For `"${net.name}/${net.vlan}"`, the missing key `lab/service` differs from the known `lab/services` in its `vlan`.
//! In a key that is repeated, it is the last part, since that usually comes from the innermost loop.

use super::Blame;
use super::failure_trace::{FailureTrace, is_written_value};
use crate::analysis::trace::Cause;
use crate::base::words;
use crate::lang::expr::Failure;
use crate::lang::functions::Fault;
use crate::lang::value::{Mark, Type, convert};
use std::ops::Range;

impl<'e> Blame<'e> {
    /// `None` unless just one supplied part is at the spot, and is edited as readily as the key's origin.
    pub(super) fn part_of_key<'t>(&self, trace: &'t FailureTrace<'e>) -> Option<&'t Cause> {
        let culprit = &trace.failure.culprit;
        // The choice of place would tell something of a secret.
        let key = culprit.as_str().filter(|_| culprit.mark == Mark::Plain)?;
        let spot = wrong_spot(key, &trace.failure)?;
        let at_spot = |cause: &'t Cause| {
            let text = convert(&cause.value, &Type::String).ok()?;
            let text = text.as_str().filter(|text| !text.is_empty())?;
            let mut ranges = key.match_indices(text).map(|(at, _)| at..at + text.len());
            let range = ranges.find(|range| (range.start..=range.end).contains(&spot))?;
            Some((range, cause))
        };
        let to_match = self.editability_at(culprit.origin);
        let is_candidate = |cause: &&Cause| {
            let editability = self.editability(cause);
            is_written_value(cause) && editability.is_supplied() && editability >= to_match
        };
        let causes = trace.culprit.causes.iter().filter(is_candidate);
        let parts: Vec<(Range<usize>, &Cause)> = causes.filter_map(at_spot).collect();
        // A short part such as `a` may also occur inside a longer one by chance.
        let (longest, part) = parts.iter().max_by_key(|(range, _)| range.len())?;
        let is_inside =
            |range: &Range<usize>| longest.start <= range.start && range.end <= longest.end;
        parts
            .iter()
            .all(|(range, _)| is_inside(range))
            .then_some(part)
    }
}

/// The offset in the key at which it goes wrong.
fn wrong_spot(key: &str, failure: &Failure) -> Option<usize> {
    match &failure.fault {
        Fault::RepeatedKey { first } if first.origin == failure.culprit.origin => Some(key.len()),
        Fault::MissingKey { collection, .. } if collection.mark == Mark::Plain => {
            let [near] = words::suggestions(key, collection.as_mapping()?.keys())[..] else {
                return None;
            };
            let pairs = key.bytes().zip(near.bytes());
            Some(pairs.take_while(|(a, b)| a == b).count())
        }
        _ => None,
    }
}
