//! Diagnostic codes, each with the page that `tfguard explain` prints.
//!
//! The codes here are those of errors, and of tfguard's own troubles. A warning's code is in its lint's file.

use std::fmt;
use std::hash::{Hash, Hasher};

/// A name is part of the interface: none is ever renamed or reused.
#[derive(Clone, Copy, Debug)]
pub struct Code {
    name: &'static str,
    page: &'static str,
}

macro_rules! codes {
    ($($constant:ident $name:literal)*) => {
        impl Code {
            $(pub const $constant: Code = Code::new($name, include_str!(concat!("pages/", $name, ".md")));)*

            /// Every code that is not a lint's.
            pub const BUILT_IN: &[Code] = &[$(Code::$constant),*];
        }
    };
}

codes! {
    SYNTAX_ERROR "syntax-error"
    UNREADABLE_FILE "unreadable-file"
    MALFORMED_FLAG "malformed-flag"
    NOT_A_CONSTANT "not-a-constant"
    INVALID_DECLARATION "invalid-declaration"
    UNDECLARED_REFERENCE "undeclared-reference"
    REFERENCE_CYCLE "reference-cycle"
    MISSING_VALUE "missing-value"
    WRONG_TYPE "wrong-type"
    MISSING_ATTRIBUTE "missing-attribute"
    NULL_VALUE "null-value"
    VALIDATION_FAILED "validation-failed"
    CONDITION_FAILED "condition-failed"
    WRONG_ARGUMENT "wrong-argument"
    WRONG_OPERAND "wrong-operand"
    MISSING_KEY "missing-key"
    REPEATED_KEY "repeated-key"
    INCONSISTENT_TYPES "inconsistent-types"
    INVALID_INSTANCES "invalid-instances"
    UNKNOWN_MODULE_ARGUMENT "unknown-module-argument"
    MISSING_MODULE_ARGUMENT "missing-module-argument"
    SENSITIVE_OUTPUT "sensitive-output"
    PROVIDER_REFUSED "provider-refused"
    NOT_CHECKED "not-checked"
    INTERNAL_ERROR "internal-error"
}

impl Code {
    /// What an error is reported as if it has the doubt [`FailsLater`](super::Doubt::FailsLater).
    pub const FAILS_LATER: Code = Code::new("fails-later", include_str!("pages/fails-later.md"));

    pub const fn new(name: &'static str, page: &'static str) -> Code {
        Code { name, page }
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// What the code means, with a wrong example and its fix. Its first line is a summary.
    pub fn page(self) -> &'static str {
        self.page.trim()
    }

    pub fn summary(self) -> &'static str {
        self.page().lines().next().unwrap_or_default()
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Code) -> bool {
        self.name == other.name
    }
}

impl Eq for Code {}

impl Hash for Code {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
