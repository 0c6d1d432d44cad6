//! Keeps a bug in tfguard from stopping the engine.

use crate::diagnostic::{Code, Diagnostic};
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// Where the last panic was, while one is being contained.
    static PANIC_PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Turns a panic into an `internal-error` warning. Its message is dropped, since it may quote a secret.
pub fn contained(work: impl FnOnce() -> Vec<Diagnostic>) -> Vec<Diagnostic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let place = info
                .location()
                .map(|at| format!("{}:{}", at.file(), at.line()))
                .unwrap_or_default();
            if PANIC_PLACE
                .with_borrow_mut(|noted| noted.as_mut().map(|noted| *noted = place))
                .is_none()
            {
                usual(info);
            }
        }));
    });
    PANIC_PLACE.set(Some(String::new()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    let place = PANIC_PLACE.take().unwrap_or_default();
    outcome.unwrap_or_else(|_| {
        let warning = Diagnostic::warning(
            Code::InternalError,
            "tfguard itself failed, so the variables were not checked",
        );
        vec![
            warning
                .note(format!(
                    "tfguard {} stopped at {place}",
                    env!("CARGO_PKG_VERSION")
                ))
                .help("this is a bug in tfguard, not in your files"),
        ]
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Format, Report};
    use crate::source::Sources;

    #[test]
    fn a_panic_is_a_warning_that_never_blocks_and_quotes_nothing() {
        let sources = Sources::default();
        let report = Report::new(contained(|| panic!("hunter2")), &sources);
        let text = report.render(Format::Json);
        assert!(
            text.contains("internal-error")
                && text.contains("containment.rs")
                && !text.contains("hunter2"),
            "{text}"
        );
        assert!(!report.fails(true));
    }
}
