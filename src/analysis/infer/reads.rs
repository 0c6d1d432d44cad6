//! What the configuration reads at one place in a variable, for the editor's suggestions.
//!
//! Unlike a proposed type, a suggestion can do no harm, so it does not matter here that a value escapes.

use super::{Usage, Uses};
use crate::base::ids::Id;
use crate::base::source::Text;
use crate::lang::value::{PathStep, Type};
use crate::plan::config::Variable;

impl Usage {
    /// The attributes that are read at a path, each with whether some use fails without it.
    pub fn attributes_at(&self, variable: Id<Variable>, path: &[PathStep]) -> Vec<(Text, bool)> {
        let parts = self.parts_at(variable, path);
        let attributes = parts.iter().flat_map(|uses| &uses.attributes);
        attributes
            .map(|attribute| (attribute.name.clone(), attribute.is_required))
            .collect()
    }

    /// The primitive type that every use converts the value at a path to, if there is one.
    pub fn primitive_at(&self, variable: Id<Variable>, path: &[PathStep]) -> Option<Type> {
        let parts = self.parts_at(variable, path);
        let mut types = parts.iter().flat_map(|uses| &uses.conversions);
        let first = types.next()?;
        types.all(|other| other == first).then(|| first.clone())
    }

    /// A step leads both to what is read by that name and to what is done with every element.
    fn parts_at(&self, variable: Id<Variable>, path: &[PathStep]) -> Vec<&Uses> {
        let mut parts = vec![&self.parts[self.roots[variable]]];
        for step in path {
            let mut inner = Vec::new();
            for uses in parts {
                inner.extend(uses.element);
                if let PathStep::Attribute(name) | PathStep::Key(name) = step {
                    let named = uses.attributes.iter().filter(|read| read.name == *name);
                    inner.extend(named.map(|read| read.part));
                }
            }
            parts = inner.into_iter().map(|part| &self.parts[part]).collect();
        }
        parts
    }
}
