//! Keeps a bug in tfguard from stopping the engine.

use crate::base::parallel::locked;
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, Once};

thread_local! {
    /// Where this thread last panicked.
    static OWN_PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Where any thread last panicked, for a panic that a worker hands on.
static LAST_PLACE: Mutex<String> = Mutex::new(String::new());

/// Turns a panic into an `internal-error` warning. Its message is dropped, since it may quote a secret.
pub fn contained<T>(work: impl FnOnce() -> T) -> Result<T, Box<Diagnostic>> {
    note_places_of_panics();
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| warning_of_last_panic())
}

fn note_places_of_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let place = info
                .location()
                .map(|at| format!("{}:{}", at.file(), at.line()))
                .unwrap_or_default();
            place.clone_into(&mut locked(&LAST_PLACE));
            OWN_PLACE.set(Some(place));
            // A failed assertion must still say why.
            if cfg!(any(test, fuzzing)) {
                usual(info);
            }
        }));
    });
}

fn warning_of_last_panic() -> Box<Diagnostic> {
    let place = OWN_PLACE
        .take()
        .unwrap_or_else(|| locked(&LAST_PLACE).clone());
    let warning = Diagnostic::warning(
        Code::INTERNAL_ERROR,
        "tfguard itself failed, so the variables were not checked",
    )
    .note(plain!(
        "tfguard {} stopped at {place}",
        env!("CARGO_PKG_VERSION")
    ))
    .help("this is a bug in tfguard, not in your files");
    Box::new(warning)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::Sources;
    use crate::base::world::Overlay;
    use crate::preflight::general_findings;
    use crate::preflight::settings::Settings;
    use std::sync::Arc;

    #[test]
    fn a_panic_is_a_warning_that_quotes_nothing() {
        let warning = contained(|| panic!("hunter2")).unwrap_err();
        let sources = Sources::new(Arc::new(Overlay::empty()));
        let findings = general_findings(&[*warning], &Settings::default(), &sources);
        let text = format!("{findings:?}");
        assert!(
            text.contains("containment.rs") && !text.contains("hunter2"),
            "{text}"
        );
        assert!(findings[0].code == Code::INTERNAL_ERROR && !findings[0].is_error());
    }
}
