//! Asks the installed providers about a job's resources.

use super::{Outcome, Prepared};

pub struct Session;

impl Session {
    /// `None` if there is no provider to ask.
    pub fn start(_prepared: &Prepared<'_>, _: Option<crate::flavor::Flavor>) -> Option<Session> {
        None
    }

    pub fn sensitive_arguments(
        &mut self,
        _prepared: &Prepared<'_>,
    ) -> foldhash::HashSet<crate::source::Span> {
        Default::default()
    }

    pub fn ask(self, _prepared: &Prepared<'_>, _outcome: &mut Outcome<'_>) {}
}
