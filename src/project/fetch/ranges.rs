//! Saves looking up a range when the answer for a wider one settles it.
//!
//! If the newest version for `>= 5.0` is 5.21.0, then that is also the newest for `~> 5.9`, though not for `~> 5.9.0`.

use crate::base::world::machine::Download;
use crate::plan::config::{satisfies, upper_bound};
use std::cmp::Reverse;

/// The answers that the registry has given in this command, for one module or provider.
#[derive(Default)]
pub struct NewestVersions {
    /// Each download is the newest version below its bound.
    answers: Vec<([u64; 3], Download)>,
}

impl NewestVersions {
    /// A sort key that puts first the constraints whose answers settle the most others.
    pub fn widest_first(constraint: &str) -> impl Ord + use<> {
        Reverse(upper_bound(constraint))
    }

    pub fn add(&mut self, constraint: &str, download: &Download) {
        let bound = upper_bound(constraint);
        self.answers
            .extend(bound.map(|bound| (bound, download.clone())));
    }

    pub fn answer_for(&self, constraint: &str) -> Option<Download> {
        let own_bound = upper_bound(constraint)?;
        let (_, download) = self.answers.iter().find(|(bound, download)| {
            let version = download.version.as_deref().unwrap_or_default();
            own_bound <= *bound && satisfies(version, constraint) == Some(true)
        })?;
        Some(download.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_settles_only_ranges_that_allow_nothing_newer() {
        let mut newest = NewestVersions::default();
        let download = Download {
            version: Some("5.21.0".to_owned()),
            ..Download::default()
        };
        newest.add("~> 5.0", &download);
        for (constraint, is_settled) in [
            ("~> 5.9", true),
            (">= 5.1, < 5.30", true),
            ("~> 5.9.0", false),
            (">= 5.0", false),
            ("~> 5.0, != 5.3.0", false),
        ] {
            assert_eq!(
                newest.answer_for(constraint).is_some(),
                is_settled,
                "{constraint}"
            );
        }
    }
}
