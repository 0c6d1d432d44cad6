//! Works out a type for an untyped root variable from the way that the configuration uses it.
//!
//! ```hcl
//! variable "pools" {}
//! resource "pool" "p" {
//!   for_each = var.pools
//!   size     = each.value.size + 1
//! }
//! ```
//!
//! gives `map(object({ size = number }))`. There are two steps:
//!
//! 1. `flow` and its neighbours record what is done with each part of each variable, in every branch, without
//!    evaluating anything. A part is the variable, an attribute in it, or its elements.
//! 2. `proposal` picks a type for each part, and checks it against the values that the part is known to take.
//!
//! A type converts values, drops attributes and fills in defaults. So a part stays `any` if any use could notice that.

mod evidence;
mod expressions;
mod flow;
mod functions;
mod modules;
mod objects;
mod primitives;
mod proposal;
mod reads;
mod render;
mod spelling;

pub use evidence::{ANY_KEY, some_value_of};
pub use proposal::{NoType, Proposal, prove};

use crate::base::ids::{Id, Table};
use crate::base::source::{Sources, Span, Text};
use crate::lang::value::{Type, Value};
use crate::plan::config::{Tree, Variable};

/// What is done with one part of a variable's value.
#[derive(Default)]
pub struct Uses {
    parent: Option<Id<Uses>>,
    escapes: Vec<Escape>,
    /// The primitive types that it is converted to.
    conversions: Vec<Type>,
    /// One of those conversions happens whatever the other inputs are.
    is_always_converted: bool,
    kinds: Vec<CollectionKind>,
    attributes: Vec<AttributeUse>,
    element: Option<Id<Uses>>,
    /// It is counted or looped over, so no key of it may be lost.
    is_enumerated: bool,
    /// The other arms of the conditionals that it is in. The engine gives both arms one type.
    other_arms: Vec<Value>,
    /// The defaults of `lookup` calls on it. A map converts them to its element type, and an object does not.
    lookup_defaults: Vec<Value>,
}

/// A place where the whole of a part goes out of sight, such as an output. Any change to it might matter there.
#[derive(Clone, Copy)]
struct Escape {
    span: Span,
    /// The end of a sentence that starts with "it", such as "goes to an output".
    reason: &'static str,
    /// Even the type of a null can change the result there, as in `coalesce(x, 1)`.
    sees_type_of_null: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum CollectionKind {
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
    /// `try` reads on through it, as through `a` in `try(x.a.b, 1)`.
    is_tried_through: bool,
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

    fn new_part(&mut self, parent: Id<Uses>) -> Id<Uses> {
        self.parts.push(Uses {
            parent: Some(parent),
            ..Uses::default()
        })
    }

    /// Whether a part is `outer`, or lies in it.
    fn is_within(&self, part: Id<Uses>, outer: Id<Uses>) -> bool {
        std::iter::successors(Some(part), |&part| self.parts[part].parent).any(|part| part == outer)
    }

    fn element(&mut self, part: Id<Uses>) -> Id<Uses> {
        let element = self.parts[part]
            .element
            .unwrap_or_else(|| self.new_part(part));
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
                part: self.new_part(part),
                is_required: false,
                fallbacks: Vec::new(),
                is_tried_through: false,
            };
            self.parts[part].attributes.push(attribute);
            self.parts[part].attributes.len() - 1
        });
        &mut self.parts[part].attributes[at]
    }
}
