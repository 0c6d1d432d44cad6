//! Types, as the engines have them.

use crate::base::source::{Text, name_order};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Any,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<Vec<Type>>),
    Object(Arc<Attributes>),
}

/// Those of an object type, in name order. A declared type can have hundreds, so it keeps what each conversion asks.
#[derive(Debug)]
pub struct Attributes {
    sorted: Vec<Attribute>,
    has_any: bool,
    /// `None` if no attribute is optional, at any depth.
    without_optional: Option<Type>,
}

impl Attributes {
    fn of(sorted: Vec<Attribute>) -> Attributes {
        let has_optional = sorted.iter().any(|it| it.optional || it.ty.has_optional());
        let without_optional = has_optional.then(|| {
            let required =
                |it: &Attribute| Attribute::required(it.name.clone(), it.ty.without_optional());
            Type::sorted_object(sorted.iter().map(required).collect())
        });
        Attributes {
            has_any: sorted.iter().any(|it| it.ty.has_any()),
            without_optional,
            sorted,
        }
    }
}

impl Deref for Attributes {
    type Target = [Attribute];

    fn deref(&self) -> &[Attribute] {
        &self.sorted
    }
}

impl PartialEq for Attributes {
    fn eq(&self, other: &Attributes) -> bool {
        self.sorted == other.sorted
    }
}

impl Eq for Attributes {}

impl Hash for Attributes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.sorted.hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub name: Text,
    pub ty: Type,
    /// Only a type that values are converted to has optional attributes; no value's own type does.
    pub optional: bool,
}

impl Attribute {
    pub fn required(name: Text, ty: Type) -> Attribute {
        Attribute {
            name,
            ty,
            optional: false,
        }
    }

    pub fn find<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
        attributes
            .binary_search_by(|attribute| name_order(&attribute.name, name))
            .ok()
            .map(|at| &attributes[at])
    }
}

impl Type {
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        Type::Tuple(Arc::new(elements.into_iter().collect()))
    }

    pub fn object(attributes: impl IntoIterator<Item = Attribute>) -> Type {
        let mut attributes: Vec<Attribute> = attributes.into_iter().collect();
        attributes.sort_by(|a, b| a.name.cmp(&b.name));
        Type::sorted_object(attributes)
    }

    /// For attributes that are in name order already.
    pub(super) fn sorted_object(attributes: Vec<Attribute>) -> Type {
        debug_assert!(attributes.is_sorted_by_key(|it| &it.name));
        Type::Object(Arc::new(Attributes::of(attributes)))
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self, Type::List(_) | Type::Set(_) | Type::Tuple(_))
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self, Type::Map(_) | Type::Object(_))
    }

    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The same kind of collection, of another element type.
    pub fn with_element(&self, element: Type) -> Type {
        match self {
            Type::Set(_) => Type::set(element),
            Type::Map(_) | Type::Object(_) => Type::map(element),
            _ => Type::list(element),
        }
    }

    pub fn attributes(&self) -> &[Attribute] {
        if let Type::Object(attributes) = self {
            attributes
        } else {
            &[]
        }
    }

    /// The types directly inside this one.
    pub fn members(&self) -> impl Iterator<Item = &Type> + Clone {
        let elements: &[Type] = if let Type::Tuple(elements) = self {
            elements
        } else {
            &[]
        };
        self.element()
            .into_iter()
            .chain(elements)
            .chain(self.attributes().iter().map(|attribute| &attribute.ty))
    }

    pub fn has_any(&self) -> bool {
        match self {
            Type::Any => true,
            Type::Bool | Type::Number | Type::String => false,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.has_any(),
            Type::Tuple(elements) => elements.iter().any(Type::has_any),
            Type::Object(attributes) => attributes.has_any,
        }
    }

    pub fn has_set(&self) -> bool {
        matches!(self, Type::Set(_)) || self.members().any(Type::has_set)
    }

    fn has_optional(&self) -> bool {
        match self {
            Type::Any | Type::Bool | Type::Number | Type::String => false,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.has_optional(),
            Type::Tuple(elements) => elements.iter().any(Type::has_optional),
            Type::Object(attributes) => attributes.without_optional.is_some(),
        }
    }

    /// The type that a value has once it is converted to this one.
    pub fn without_optional(&self) -> Type {
        match self {
            Type::Object(attributes) => {
                attributes.without_optional.as_ref().unwrap_or(self).clone()
            }
            _ if !self.has_optional() => self.clone(),
            Type::Tuple(elements) => Type::tuple(elements.iter().map(Type::without_optional)),
            _ => self.with_element(self.element().map_or(Type::Any, Type::without_optional)),
        }
    }

    pub fn keyword(&self) -> &'static str {
        self.noun().rsplit(' ').next().unwrap_or_default()
    }

    /// The kind of type, for a sentence.
    pub fn noun(&self) -> &'static str {
        match self {
            Type::Any => "any",
            Type::Bool => "a bool",
            Type::Number => "a number",
            Type::String => "a string",
            Type::List(_) => "a list",
            Type::Set(_) => "a set",
            Type::Map(_) => "a map",
            Type::Tuple(_) => "a tuple",
            Type::Object(_) => "an object",
        }
    }
}

/// As a type constraint is written.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())?;
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                write!(f, "({element})")
            }
            Type::Tuple(elements) => {
                write!(
                    f,
                    "([{}])",
                    elements
                        .iter()
                        .map(Type::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
            Type::Object(attributes) if attributes.is_empty() => f.write_str("({})"),
            Type::Object(attributes) => {
                let attribute = |Attribute { name, ty, optional }: &Attribute| {
                    let name = super::print::key(name);
                    if *optional {
                        format!("{name} = optional({ty})")
                    } else {
                        format!("{name} = {ty}")
                    }
                };
                write!(
                    f,
                    "({{ {} }})",
                    attributes
                        .iter()
                        .map(attribute)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(name: &str, ty: Type, optional: bool) -> Type {
        let name = name.into();
        Type::object([Attribute { name, ty, optional }])
    }

    #[test]
    fn an_object_type_knows_what_lies_deep_inside_it() {
        let nested = |leaf: Type, optional| {
            let inner = Type::tuple([object("b", leaf, optional)]);
            object("a", Type::list(inner), false)
        };
        let declared = nested(Type::Any, true);
        assert_ne!(declared, nested(Type::Any, false));
        assert_eq!(declared.without_optional(), nested(Type::Any, false));
        assert!(declared.has_any() && declared.without_optional().has_any());
        assert!(!nested(Type::String, true).has_any());
    }
}
