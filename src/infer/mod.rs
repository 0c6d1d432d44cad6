//! Works out a type for an untyped root variable from the way that the configuration uses it.
//!
//! A type discards what it does not declare and converts the rest, so a part keeps `any` unless every use of it is seen.

mod expressions;
mod flow;
mod functions;
mod modules;
mod proposal;
mod reads;

pub use proposal::Proposal;

use crate::config::{Tree, Variable};
use crate::ids::{Id, Table};
use crate::source::{Sources, Span, Text};
use crate::value::{Type, Value};

/// What is done with one part of a variable's value.
#[derive(Default)]
pub struct Uses {
    /// It goes, whole, where its shape may matter.
    escape: Option<(Span, &'static str)>,
    /// The primitive types that it is converted to.
    primitives: Vec<Type>,
    kinds: Vec<Kind>,
    attributes: Vec<AttributeUse>,
    element: Option<Id<Uses>>,
    /// It is counted or looped over, so no key of it may be lost.
    is_enumerated: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    List,
    Map,
}

struct AttributeUse {
    name: Text,
    part: Id<Uses>,
    /// Some use fails without it, whatever the other inputs are.
    is_required: bool,
    /// What stands in for it where it may be absent. `None` is something that a type's default cannot express.
    fallbacks: Vec<Option<Value>>,
}

/// The uses of every root variable.
pub struct Usage {
    parts: Table<Uses>,
    /// The part that is the whole of each root variable.
    roots: Table<Variable, Id<Uses>>,
}

impl Usage {
    pub fn of(tree: &Tree, sources: &Sources) -> Usage {
        let mut parts = Table::default();
        let roots = tree.root().variables.table(|_| parts.push(Uses::default()));
        let mut usage = Usage { parts, roots };
        flow::analyse(&mut usage, tree, sources);
        usage
    }

    fn new_part(&mut self) -> Id<Uses> {
        self.parts.push(Uses::default())
    }

    fn element(&mut self, part: Id<Uses>) -> Id<Uses> {
        let element = self.parts[part].element.unwrap_or_else(|| self.new_part());
        *self.parts[part].element.insert(element)
    }

    fn attribute(&mut self, part: Id<Uses>, name: &Text) -> &mut AttributeUse {
        let known = self.parts[part]
            .attributes
            .iter()
            .position(|attribute| attribute.name == *name);
        let at = known.unwrap_or_else(|| {
            let attribute = AttributeUse {
                name: name.clone(),
                part: self.new_part(),
                is_required: false,
                fallbacks: Vec::new(),
            };
            self.parts[part].attributes.push(attribute);
            self.parts[part].attributes.len() - 1
        });
        &mut self.parts[part].attributes[at]
    }
}
