//! The first name of a reference, such as `var` in `var.size`.

use crate::base::source::Text;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The name, and a place for the module's resolver to note what the reference means.
#[derive(Debug)]
pub struct Root {
    text: Text,
    /// The position in the module's table of resolutions. It is set once, while the module is loaded.
    symbol: AtomicU32,
}

const UNRESOLVED: u32 = u32::MAX;

impl Root {
    pub fn new(text: Text) -> Root {
        Root {
            text,
            symbol: AtomicU32::new(UNRESOLVED),
        }
    }

    pub fn text(&self) -> &Text {
        &self.text
    }

    pub fn symbol(&self) -> Option<usize> {
        let symbol = self.symbol.load(Relaxed);
        (symbol != UNRESOLVED).then_some(symbol as usize)
    }

    pub fn set_symbol(&self, symbol: usize) {
        self.symbol.store(symbol as u32, Relaxed);
    }
}

/// A copy may end up in another module, so it starts unresolved.
impl Clone for Root {
    fn clone(&self) -> Root {
        Root::new(self.text.clone())
    }
}

impl std::ops::Deref for Root {
    type Target = Text;

    fn deref(&self) -> &Text {
        &self.text
    }
}

impl PartialEq<str> for Root {
    fn eq(&self, other: &str) -> bool {
        self.text == other
    }
}
