//! Keys that look like the one that is wanted, and are not. Spreadsheets and editors make them.

use crate::lang::syntax::invisible_name;

/// Why a key that looks like the wanted one is not it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookalike {
    ByteOrderMark,
    /// The name of another invisible character in it.
    Invisible(&'static str),
    Spaces,
    /// It is a whole header line, whose fields this separates.
    Separator(&'static str),
}

impl Lookalike {
    /// What is wrong, and what to do.
    pub fn explanation(self) -> (String, &'static str) {
        match self {
            Lookalike::ByteOrderMark => (
                "a byte order mark has become part of the name".to_owned(),
                "save the file as plain \"CSV\", or as UTF-8 without a byte order mark",
            ),
            Lookalike::Invisible(name) => (format!("the name holds {name}"), "retype the name"),
            Lookalike::Spaces => (
                "the name has spaces around it".to_owned(),
                "remove the spaces",
            ),
            Lookalike::Separator(name) => (
                format!("the columns are separated by {name}, and the engine reads only commas"),
                "save the file with commas between its fields",
            ),
        }
    }

    pub fn of(key: &str, wanted: &str) -> Option<Lookalike> {
        let is_invisible = |c: char| invisible_name(c).is_some();
        let visible = key.replace(is_invisible, "");
        for (separator, name) in [(';', "semicolons"), ('\t', "tabs"), ('|', "bars")] {
            if visible.contains(separator)
                && visible.split(separator).any(|field| field.trim() == wanted)
            {
                return Some(Lookalike::Separator(name));
            }
        }
        if key == wanted || visible.trim() != wanted {
            return None;
        }
        if key.contains('\u{feff}') {
            return Some(Lookalike::ByteOrderMark);
        }
        Some(
            key.chars()
                .find_map(invisible_name)
                .map_or(Lookalike::Spaces, Lookalike::Invisible),
        )
    }
}
