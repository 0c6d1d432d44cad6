//! What is known of a value that cannot be known offline.
//!
//! ```hcl
//! resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
//! locals {
//!   name = "net-${aws_vpc.main.id}" # opaque, but a string
//!   vpc  = aws_vpc.main             # opaque, but its `cidr_block` is likely "10.0.0.0/16"
//! }
//! ```

use super::{Entry, Kind, Type, Value};
use std::sync::Arc;

/// The engine may hold any value of this type, which includes null, or one that is unknown until the apply.
#[derive(Clone, Debug)]
pub struct Opaque {
    /// `any` in it stands for a type that is not known here.
    pub(super) ty: Type,
    /// An object with some of its attributes. It may have others.
    pub(super) attributes: Option<Arc<Value>>,
}

impl Opaque {
    pub const UNTYPED: Opaque = Opaque {
        ty: Type::Any,
        attributes: None,
    };
}

impl Value {
    pub fn opaque(ty: Type) -> Value {
        Kind::Opaque(Opaque {
            ty,
            attributes: None,
        })
        .into()
    }

    /// An opaque value of which some attributes are known, or are likely.
    pub fn opaque_with(ty: Type, attributes: Vec<Entry>) -> Value {
        let attributes = (!attributes.is_empty()).then(|| Arc::new(Value::object(attributes)));
        Kind::Opaque(Opaque { ty, attributes }).into()
    }

    /// The attributes that [`Value::opaque_with`] gave it, as an object.
    pub fn attributes_of_opaque(&self) -> Option<&Value> {
        match &self.kind {
            Kind::Opaque(opaque) => opaque.attributes.as_deref(),
            _ => None,
        }
    }

    /// Whether it is opaque, and not even the kind of its type is known.
    pub fn is_untyped_opaque(&self) -> bool {
        matches!(self.kind, Kind::Opaque(Opaque { ty: Type::Any, .. }))
    }

    /// Whether [`Value::ty`] is the type that the engine sees, because each opaque part has a full type.
    pub fn has_exact_type(&self) -> bool {
        match &self.kind {
            Kind::Opaque(opaque) => !opaque.ty.has_any(),
            _ => self
                .summary()
                .is_none_or(|summary| !summary.has_inexact_type),
        }
    }
}
