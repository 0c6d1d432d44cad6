//! What a test's `expect_failures` means for its diagnostics.

use super::read::{Expected, TestRun};
use crate::lang::diagnostic::{Code, Diagnostic};
use crate::plan::instances::Evaluation;
use crate::preflight::{DiagnosticAdjuster, Prepared};

pub struct Expectations {
    failures: Vec<Expected>,
}

impl Expectations {
    pub fn of(test: &TestRun) -> Expectations {
        Expectations {
            failures: test.expected_failures.clone(),
        }
    }
}

impl DiagnosticAdjuster for Expectations {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        _: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let root = prepared.tree.root();
        diagnostics.retain(|diagnostic| {
            let mut conditions = self.failures.iter().flat_map(|it| it.conditions(root));
            ![Code::VALIDATION_FAILED, Code::CONDITION_FAILED].contains(&diagnostic.code)
                || !conditions.any(|rule| {
                    diagnostic
                        .labels()
                        .any(|label| rule.test.span.contains(label.span))
                })
        });
    }
}
