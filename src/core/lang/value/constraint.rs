//! A type as it is declared: with its place in the source, and the defaults of its optional attributes.

use super::convert::convert_declared;
use super::{Attribute, Entry, Mismatch, PathStep, Type, Value, convert, convert_likely};
use crate::base::source::{self, Span, Text};

#[derive(Clone, Debug)]
pub struct Constraint {
    pub ty: Type,
    pub span: Span,
    pub shape: Shape,
    has_defaults: bool,
    /// The positions of an object's fields, in the order of their names.
    name_order: Box<[u32]>,
    /// The type that this one overrides, if that has defaults. See [`Constraint::overriding`].
    pub(super) original: Option<Box<Constraint>>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Leaf,
    Collection(Box<Constraint>),
    Tuple(Vec<Constraint>),
    /// In the order of declaration.
    Object(Vec<Field>),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Text,
    pub constraint: Constraint,
    pub optional: bool,
    pub default: Option<Value>,
}

impl Constraint {
    pub fn leaf(ty: Type, span: Span) -> Constraint {
        Constraint {
            ty,
            span,
            shape: Shape::Leaf,
            has_defaults: false,
            name_order: Box::default(),
            original: None,
        }
    }

    pub fn collection(kind: fn(Type) -> Type, element: Constraint, span: Span) -> Constraint {
        let (ty, has_defaults) = (kind(element.ty.clone()), element.has_defaults);
        Constraint {
            ty,
            span,
            shape: Shape::Collection(Box::new(element)),
            has_defaults,
            name_order: Box::default(),
            original: None,
        }
    }

    pub fn tuple(elements: Vec<Constraint>, span: Span) -> Constraint {
        let ty = Type::tuple(elements.iter().map(|element| element.ty.clone()));
        let has_defaults = elements.iter().any(|element| element.has_defaults);
        Constraint {
            ty,
            span,
            shape: Shape::Tuple(elements),
            has_defaults,
            name_order: Box::default(),
            original: None,
        }
    }

    pub fn object(fields: Vec<Field>, span: Span) -> Constraint {
        let attribute = |f: &Field| Attribute {
            name: f.name.clone(),
            ty: f.constraint.ty.clone(),
            optional: f.optional,
        };
        let has_defaults = fields
            .iter()
            .any(|field| field.default.is_some() || field.constraint.has_defaults);
        let mut name_order: Box<[u32]> = (0..fields.len() as u32).collect();
        let name = |at: u32| &fields[at as usize].name;
        name_order.sort_by(|&a, &b| source::name_order(name(a), name(b)));
        let sorted = name_order.iter().map(|&at| attribute(&fields[at as usize]));
        Constraint {
            ty: Type::sorted_object(sorted.collect()),
            span,
            shape: Shape::Object(fields),
            has_defaults,
            name_order,
            original: None,
        }
    }

    /// This type, as it acts in an override file. The engines take the new type, but go on filling in the defaults
    /// of the `original` declaration, and never the new ones.
    pub fn overriding(mut self, original: Option<&Constraint>) -> Constraint {
        self.drop_defaults();
        self.original = original
            .filter(|original| original.has_defaults)
            .cloned()
            .map(Box::new);
        self
    }

    fn drop_defaults(&mut self) {
        self.has_defaults = false;
        match &mut self.shape {
            Shape::Leaf => {}
            Shape::Collection(element) => element.drop_defaults(),
            Shape::Tuple(elements) => elements.iter_mut().for_each(Constraint::drop_defaults),
            Shape::Object(fields) => {
                for field in fields {
                    field.default = None;
                    field.constraint.drop_defaults();
                }
            }
        }
    }

    pub fn has_defaults(&self) -> bool {
        self.has_defaults
    }

    pub fn fields(&self) -> &[Field] {
        if let Shape::Object(fields) = &self.shape {
            fields
        } else {
            &[]
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    /// The field for the attribute of `ty` at this position.
    pub(super) fn field_at(&self, position: usize) -> Option<&Field> {
        self.fields().get(*self.name_order.get(position)? as usize)
    }

    /// The constraint on the child with this position or key. `any` holds at every depth below it.
    pub fn child(&self, index: usize, key: &str) -> Option<&Constraint> {
        match &self.shape {
            Shape::Leaf => (self.ty == Type::Any).then_some(self),
            Shape::Collection(element) => Some(element),
            Shape::Tuple(elements) => elements.get(index),
            Shape::Object(_) => self.field(key).map(|field| &field.constraint),
        }
    }

    /// The innermost constraint along a path.
    pub fn along(&self, path: &[PathStep]) -> &Constraint {
        let child = match path.first() {
            Some(PathStep::Attribute(key) | PathStep::Key(key)) => self.child(usize::MAX, key),
            Some(PathStep::Index(index)) => self.child(*index, ""),
            None => None,
        };
        child.map_or(self, |child| child.along(&path[1..]))
    }

    /// What a variable with this constraint makes of a value.
    pub fn accept(&self, value: &Value) -> Result<Value, Vec<Mismatch>> {
        if let Some(original) = &self.original {
            return convert(&original.with_defaults(value), &self.ty);
        }
        // Defaults take part in unifying an `any`, so there they come first. Elsewhere one pass saves a copy.
        if self.ty.has_any() {
            convert(&self.with_defaults(value), &self.ty)
        } else {
            convert_declared(value, &self.ty, Some(self))
        }
    }

    /// The same by the rule of [`convert_likely`].
    pub fn accept_likely(&self, value: &Value) -> Result<Value, Vec<Mismatch>> {
        let defaults = self.original.as_deref().unwrap_or(self);
        convert_likely(&defaults.with_defaults(value), &self.ty)
    }

    fn with_defaults(&self, value: &Value) -> Value {
        if !self.has_defaults {
            return value.clone();
        }
        let filled = |index: usize, key: &str, child: &Value| match self.child(index, key) {
            Some(constraint) => constraint.with_defaults(child),
            None => child.clone(),
        };
        if !value.items().is_empty() {
            let items = value
                .items()
                .iter()
                .enumerate()
                .map(|(index, item)| filled(index, "", item));
            return value.replaced(Value::tuple(items.collect()));
        }
        let Some(mapping) = value.as_mapping() else {
            return value.clone();
        };
        let mut entries = Vec::with_capacity(mapping.entries.len().max(self.fields().len()));
        entries.extend(
            mapping
                .entries
                .iter()
                .map(|e| e.with_value(filled(usize::MAX, &e.key, &e.value))),
        );
        for field in self.fields() {
            if let Some(default) = &field.default
                && mapping
                    .entry(&field.name)
                    .is_none_or(|entry| entry.value.is_null())
            {
                entries.push(Entry::new(
                    field.name.clone(),
                    field.constraint.with_defaults(default),
                ));
            }
        }
        if entries.is_empty() {
            value.clone()
        } else {
            value.replaced(Value::object(entries))
        }
    }
}
