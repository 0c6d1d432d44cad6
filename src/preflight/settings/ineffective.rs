//! Settings that can have no effect. Each gets a warning, and the rest of the file still applies.
//!
//! ```toml
//! [warnings]
//! wrong-type = "off"    # an error cannot be turned off
//!
//! [[override]]          # it has no `files`, so it applies to none
//! warnings = { lossy-conversion = "off" }
//! ```

use super::{FILE_NAME, Level, Settings};
use crate::base::source::{FileKind, Sources, Span};
use crate::lang::diagnostic::{Code, Diagnostic, Topic, plain};
use std::ops::Range;
use toml::de::{DeTable, DeValue};

/// The codes that are only ever given for what the engine refuses.
const ERRORS: [Code; 22] = [
    Code::SYNTAX_ERROR,
    Code::UNREADABLE_FILE,
    Code::MALFORMED_FLAG,
    Code::NOT_A_CONSTANT,
    Code::INVALID_DECLARATION,
    Code::UNDECLARED_REFERENCE,
    Code::REFERENCE_CYCLE,
    Code::WRONG_TYPE,
    Code::MISSING_ATTRIBUTE,
    Code::NULL_VALUE,
    Code::VALIDATION_FAILED,
    Code::CONDITION_FAILED,
    Code::WRONG_ARGUMENT,
    Code::WRONG_OPERAND,
    Code::MISSING_KEY,
    Code::REPEATED_KEY,
    Code::INCONSISTENT_TYPES,
    Code::INVALID_INSTANCES,
    Code::UNKNOWN_MODULE_ARGUMENT,
    Code::MISSING_MODULE_ARGUMENT,
    Code::SENSITIVE_OUTPUT,
    Code::PROVIDER_REFUSED,
];

#[derive(Clone)]
pub struct IneffectiveSetting {
    /// The keys and positions that lead to it, such as `["target", "0", "workspace"]`.
    path: Vec<String>,
    summary: String,
    help: String,
}

impl IneffectiveSetting {
    pub(super) fn new(path: &[&str], summary: impl Into<String>, help: impl Into<String>) -> Self {
        IneffectiveSetting {
            path: path.iter().map(|&step| step.to_owned()).collect(),
            summary: summary.into(),
            help: help.into(),
        }
    }

    /// A level that tries to soften an error. `section` leads to the table that holds `warnings`.
    pub(super) fn of_level(section: &[&str], code: Code, level: Level) -> Option<Self> {
        (ERRORS.contains(&code) && level != Level::Error).then(|| {
            IneffectiveSetting::new(
                &[section, &["warnings", code.name()]].concat(),
                format!("`{code}` is an error, and no level turns an error off or into a warning"),
                "to live with an error, list its file in `exclude` or use a baseline; if this line is for the cases that are only warnings, add `# tfguard:ignore not-checked` to it",
            )
        })
    }

    /// The bytes of its key, or of its section's header.
    fn locate(&self, text: &str) -> Option<Range<usize>> {
        let document = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
        let (mut value, mut range) = (&document, None);
        for step in &self.path {
            let (place, inner) = match value.as_table() {
                Some(table) => {
                    let (key, inner) = table.iter().find(|(key, _)| key.get_ref() == step)?;
                    (key.span(), inner)
                }
                None => {
                    let item = value.get(step.parse::<usize>().ok()?)?;
                    (item.span(), item)
                }
            };
            (value, range) = (inner.get_ref(), Some(place));
        }
        range
    }

    pub fn warning(&self, settings: &Settings, sources: &Sources) -> Diagnostic {
        let file = sources.open(FileKind::Configuration, &settings.folder.join(FILE_NAME));
        let span = file
            .ok()
            .and_then(|file| Some(file.span(self.locate(&file.text(file.whole()))?)));
        Diagnostic::warning(Code::NOT_CHECKED, plain!("{}", self.summary))
            .about(Topic::Comment)
            .at(span.unwrap_or(Span::NONE), "")
            .help(plain!("{}", self.help))
    }
}
