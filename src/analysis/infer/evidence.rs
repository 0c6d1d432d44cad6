//! All that is known of one part of a variable: its uses, and samples of the values that it takes.
//!
//! A sample need not be a known value. An opaque one stands for anything, and [`some_value_of`] for any value of a
//! primitive type. A mapping with the key [`ANY_KEY`] stands for mappings with any keys.

use super::{AttributeUse, CollectionKind, Escape, Usage, Uses};
use crate::lang::value::{Type, Value};

/// The key in a sample whose real keys are not known.
pub const ANY_KEY: &str = "\0";

/// The sample that stands for every value of a primitive type, apart from null.
pub fn some_value_of(ty: Type) -> Value {
    Value::failed(ty)
}

/// One part of a variable in one module.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub usage: &'a Usage,
    pub uses: &'a Uses,
}

impl<'a> Part<'a> {
    pub fn of_attribute(self, attribute: &AttributeUse) -> Part<'a> {
        Part {
            uses: &self.usage.parts[attribute.part],
            ..self
        }
    }

    /// Its elements, and those that are read by name.
    pub fn children(self) -> impl Iterator<Item = Part<'a>> {
        let named = self.uses.attributes.iter().map(|attribute| attribute.part);
        self.uses
            .element
            .into_iter()
            .chain(named)
            .map(move |id| Part {
                uses: &self.usage.parts[id],
                ..self
            })
    }
}

/// What a type is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// To take every sample.
    AcceptAll,
    /// To stop the samples that do not fit the uses.
    StopMistakes,
}

pub struct Evidence<'a> {
    /// The parts that must share the type: one for each module that has the declaration, or for each key of a map.
    pub parts: Vec<Part<'a>>,
    pub samples: Vec<Value>,
    pub aim: Aim,
    /// The other arms of conditionals, for this part or for a collection around it.
    pub other_arms: Vec<Value>,
}

impl<'a> Evidence<'a> {
    pub fn new(parts: Vec<Part<'a>>, samples: Vec<Value>, aim: Aim) -> Evidence<'a> {
        let other_arms = parts.iter().flat_map(|part| &part.uses.other_arms);
        Evidence {
            other_arms: other_arms.cloned().collect(),
            parts,
            samples,
            aim,
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = &'a Uses> + Clone {
        self.parts.iter().map(|part| part.uses)
    }

    pub fn escapes(&self) -> impl Iterator<Item = &'a Escape> {
        self.uses().flat_map(|uses| &uses.escapes)
    }

    pub fn conversions(&self) -> impl Iterator<Item = &'a Type> {
        self.uses().flat_map(|uses| &uses.conversions)
    }

    pub fn kinds(&self) -> impl Iterator<Item = CollectionKind> {
        self.uses().flat_map(|uses| &uses.kinds).copied()
    }

    pub fn is_enumerated(&self) -> bool {
        self.uses().any(|uses| uses.is_enumerated)
    }

    pub fn has_attributes(&self) -> bool {
        self.uses().any(|uses| !uses.attributes.is_empty())
    }

    /// The samples that suggest a type: those that are neither opaque nor null.
    pub fn typed_samples(&self) -> impl Iterator<Item = &Value> + Clone {
        let samples = self.samples.iter();
        samples.filter(|sample| !sample.is_opaque() && !sample.is_null())
    }
}

/// A child of a sample, which is as secret as the sample.
pub fn child_of(sample: &Value, child: &Value) -> Value {
    child.clone().marked(sample.mark)
}
