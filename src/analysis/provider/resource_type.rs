//! The type of a resource as expressions see it, which its schema implies.

use super::schema::{BlockType, Nesting, Schema};
use crate::lang::value::{Attribute, Type};
use crate::plan::instances::{ResourceSchema, SchemaAttribute};

impl Schema {
    pub fn for_evaluator(&self) -> ResourceSchema {
        let attributes = self.attributes.iter().map(|attribute| SchemaAttribute {
            name: attribute.name.clone(),
            ty: attribute.ty.clone(),
            is_computed: attribute.is_computed,
            is_secret: attribute.takes_secret(),
        });
        let blocks = self.blocks.iter().map(|block| SchemaAttribute {
            name: block.name.clone(),
            ty: block.implied_type(),
            is_computed: true,
            is_secret: false,
        });
        ResourceSchema::new(attributes.chain(blocks))
    }

    /// An object with the attributes and the nested blocks.
    pub fn argument_type(&self) -> Type {
        let attributes = self.attributes.iter().map(|it| (&it.name, it.ty.clone()));
        let blocks = self.blocks.iter().map(|it| (&it.name, it.implied_type()));
        let all = attributes.chain(blocks);
        Type::object(all.map(|(name, ty)| Attribute::required(name.clone(), ty)))
    }
}

impl BlockType {
    fn implied_type(&self) -> Type {
        let object = self.schema.argument_type();
        // Blocks whose types may differ make a tuple or an object, not a list or a map.
        if matches!(self.nesting, Nesting::List | Nesting::Map) && object.has_any() {
            return Type::Any;
        }
        self.nesting.around(object)
    }
}
