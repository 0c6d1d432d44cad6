//! How a function's arguments flow into its result.
//!
//! Whatever follows a value through the code asks the signature for this, and keeps no list of names. In
//! `lookup(merge(a, b), "port", 80)`, [`Flow::Lookup`] says that the result is the `port` of the first argument, or
//! else the default, and [`Flow::Merged`] says that this is the `port` of `a` or of `b`.

use super::data::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Any part of any argument may decide any part of the result: `upper`, `jsonencode`.
    Computed,
    /// The one argument, at most converted or marked, with each part at its old path: `tomap`, `sensitive`.
    Same,
    /// The first argument that will do.
    FirstOf(Fallback),
    /// Each entry comes from the last argument that has its key: `merge`.
    Merged,
    /// The entry of the first argument that the second names, or else the third: `lookup`.
    Lookup,
    /// The element of the first argument at the second: `element`.
    Element,
    /// The only element of the argument: `one`.
    Only,
    Keys,
    Values,
    /// The elements of nested lists, at any depth: `flatten`.
    Flattened,
    /// A sequence of the arguments' elements: `concat`, `toset`, `slice`.
    Elements(Selection),
    /// The arguments' elements, at another depth or as keys: `setproduct`, `zipmap`, `chunklist`.
    Regrouped(Selection),
    /// Keys become elements, and elements become keys: `transpose`.
    Transposed,
    /// A count or a verdict, which holds no part of its argument: `length`, `can`.
    Measured,
    /// The content of the file that the argument names: `file`.
    FileContent,
    /// The names below a folder that match the second argument: `fileset`.
    FileNames,
    /// The file that the first argument names, with the second put into it: `templatefile`.
    TemplateFile,
    /// The same for a template that is given as text: `templatestring`.
    TemplateText,
    /// The value that the argument's text spells: `yamldecode`.
    Decoded(Format),
}

/// When a function passes over an argument for the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "each reads as a phrase")]
pub enum Fallback {
    /// It fails: `try`.
    OnError,
    /// It is null or `""`: `coalesce`.
    OnBlank,
    /// It has no element: `coalescelist`.
    OnEmpty,
}

/// What decides which elements a function keeps, and where it puts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// It keeps every one: `concat`.
    All,
    /// Their own values, as when repeats are dropped: `distinct`.
    ByValue,
    /// The numbers in its further arguments: `slice`.
    ByPosition,
    /// Whether they are among the elements of its further arguments: `setsubtract`.
    ByComparison,
}

impl Flow {
    fn selection(self) -> Option<Selection> {
        match self {
            Flow::Elements(selection) | Flow::Regrouped(selection) => Some(selection),
            _ => None,
        }
    }

    /// Whether the function puts parts of its arguments in other places, and computes none.
    pub fn moves_parts(self) -> bool {
        use Flow::{Flattened, Keys, Merged, Only, Transposed, Values};
        self.selection().is_some()
            || matches!(self, Merged | Only | Keys | Values | Flattened | Transposed)
    }

    /// Whether the length or the keys of the result depend on those of the arguments alone.
    pub fn shape_follows_arguments(self) -> bool {
        self.selection() == Some(Selection::All)
            || matches!(self, Flow::Merged | Flow::Keys | Flow::Values)
    }

    /// Whether the arguments after the first decide which of its elements go where.
    pub fn has_selectors(self) -> bool {
        matches!(
            self.selection(),
            Some(Selection::ByPosition | Selection::ByComparison)
        )
    }

    /// Whether the result may depend on an attribute of an object that the code never names.
    pub fn sees_every_attribute(self) -> bool {
        match self {
            Flow::Same | Flow::FirstOf(_) | Flow::Lookup | Flow::Element | Flow::Measured => false,
            Flow::Transposed => true,
            _ => !self.moves_parts() || self.selection() == Some(Selection::ByComparison),
        }
    }
}
