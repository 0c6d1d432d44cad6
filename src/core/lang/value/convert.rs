//! Converts a value to a type. It keeps origins and marks, and reports every leaf that does not fit.
//!
//! `["1", "x", []]` to `list(number)` gives two mismatches, at the paths `[1]` and `[2]`.

use super::unify::{convertible, may_be_convertible, member_type};
use super::{
    Attribute, Constraint, Entry, Form, Kind, Mapping, Mark, Number, NumberError, Opaque, Type,
    Value, unify,
};
use crate::base::source::Text;

#[derive(Clone, Debug, PartialEq)]
pub enum PathStep {
    Attribute(Text),
    Key(Text),
    Index(usize),
}

#[derive(Clone, Debug)]
pub enum Problem {
    /// The value is of another kind, or is text that does not read as the wanted kind.
    Kind,
    Lacks(Vec<Text>),
    TupleLength,
    /// The value shares no type with this sibling, and `any` needs one.
    Unlike(Value),
    /// The value's elements share no type, though no two alone are to blame.
    Mixed,
    /// The value is empty or null, but its type alone rules the conversion out.
    Type,
}

#[derive(Clone, Debug)]
pub struct Mismatch {
    pub value: Value,
    pub wanted: Type,
    pub problem: Problem,
    /// From the value that was converted down to `value`.
    pub path: Vec<PathStep>,
}

pub fn convert(value: &Value, to: &Type) -> Result<Value, Vec<Mismatch>> {
    convert_declared(value, to, None)
}

/// The same, but where an opaque element keeps the type of a `list(any)` or `map(any)` from being known, its
/// neighbours stay as they are. That is likely right, though the engine may turn a number among them into a string.
/// A set keeps its elements too, though an opaque one may turn out to repeat another.
pub fn convert_likely(value: &Value, to: &Type) -> Result<Value, Vec<Mismatch>> {
    run(value, to, None, true)
}

/// With a constraint, which must be for `to` and hold no `any`, its defaults are filled in on the way.
pub(super) fn convert_declared(
    value: &Value,
    to: &Type,
    constraint: Option<&Constraint>,
) -> Result<Value, Vec<Mismatch>> {
    run(value, to, constraint, false)
}

fn run(
    value: &Value,
    to: &Type,
    constraint: Option<&Constraint>,
    keeps_likely_elements: bool,
) -> Result<Value, Vec<Mismatch>> {
    let mut converter = Converter {
        mismatches: Vec::new(),
        keeps_likely_elements,
        constraint: constraint.filter(|constraint| constraint.has_defaults()),
    };
    // The engines replace each null in a collection as they convert it, and most versions lose its mark.
    let may_rebuild = value.is_collection() && *to != Type::Any;
    let rebuilt = if may_rebuild {
        value.stripped_where(&Value::is_null)
    } else {
        None
    };
    converter
        .value(rebuilt.as_ref().unwrap_or(value), to)
        .ok_or(converter.mismatches)
}

struct Converter<'c> {
    mismatches: Vec<Mismatch>,
    keeps_likely_elements: bool,
    /// The constraint on the value being converted, as long as it has defaults to fill in.
    constraint: Option<&'c Constraint>,
}

impl Converter<'_> {
    fn refuse<T>(&mut self, value: &Value, wanted: &Type, problem: Problem) -> Option<T> {
        self.mismatches.push(Mismatch {
            value: value.clone(),
            wanted: wanted.clone(),
            problem,
            path: Vec::new(),
        });
        None
    }

    /// Adds the step from `parent` to the path of each mismatch from position `before` on.
    fn place(&mut self, before: usize, parent: &Value, step: impl Fn() -> PathStep) {
        for mismatch in &mut self.mismatches[before..] {
            mismatch.path.insert(0, step());
            mismatch.value.mark = mismatch.value.mark.max(parent.mark.only_secret());
        }
    }

    /// Converts the child at a position. In an object, that is the position of the type's attribute with this name.
    #[inline]
    fn child(
        &mut self,
        parent: &Value,
        index: usize,
        name: Option<&Text>,
        child: &Value,
        to: &Type,
    ) -> Option<Value> {
        if stays(child, to) {
            return Some(child.clone());
        }
        let (before, outer) = (self.mismatches.len(), self.constraint);
        let inner = outer
            .filter(|_| !to.is_primitive())
            .and_then(|outer| match name {
                Some(_) => Some(&outer.field_at(index)?.constraint),
                None => outer.child(index, ""),
            });
        self.constraint = inner.filter(|inner| inner.has_defaults());
        let converted = self.value(child, to);
        self.constraint = outer;
        self.place(before, parent, || {
            name.map_or_else(
                || step_to(parent, index),
                |name| PathStep::Attribute(name.clone()),
            )
        });
        converted
    }

    fn value(&mut self, value: &Value, to: &Type) -> Option<Value> {
        let converted = match (&value.kind, to) {
            _ if stays(value, to) => return Some(value.clone()),
            (Kind::Opaque(opaque), _) => self.opaque(value, opaque, to)?,
            (Kind::Null(from) | Kind::Failed(from), _) if !convertible(from, to) => {
                return self.refuse(value, to, Problem::Type);
            }
            (Kind::Null(from), _) => Value::null(settled(from, &to.without_optional())),
            (Kind::Failed(from), _) => Value::failed(settled(from, &to.without_optional())),
            (Kind::Number(number), Type::String) => Kind::String(number.text()).into(),
            (Kind::Bool(flag), Type::String) => Value::string(if *flag { "true" } else { "false" }),
            (Kind::String(text), Type::Number) => match Number::parse(text) {
                Ok(number) => number.into(),
                Err(NumberError::OutOfRange) => Value::OPAQUE,
                Err(NumberError::NotANumber) => return self.refuse(value, to, Problem::Kind),
            },
            (Kind::String(text), Type::Bool) => match text.as_str() {
                "true" | "1" => true.into(),
                "false" | "0" => false.into(),
                _ => return self.refuse(value, to, Problem::Kind),
            },
            (Kind::Sequence(from), Type::Tuple(types)) if from.form == Form::Tuple => {
                self.tuple(value, to, types)?
            }
            (Kind::Sequence(from), Type::List(element) | Type::Set(element)) => {
                let form = if matches!(to, Type::List(_)) {
                    Form::List
                } else {
                    Form::Set
                };
                if from.form == form && self.keeps(&from.element, element) {
                    return Some(value.clone());
                }
                let (element, items) = self.elements(value, to, element)?;
                if form == Form::List {
                    Value::list(element, items)
                } else if self.keeps_likely_elements {
                    Value::likely_set(element, items)
                } else {
                    Value::set(element, items)
                }
            }
            (Kind::Mapping(from), Type::Map(element)) => {
                if from
                    .element
                    .as_ref()
                    .is_some_and(|own| self.keeps(own, element))
                {
                    return Some(value.clone());
                }
                let (element, items) = self.elements(value, to, element)?;
                Value::sorted_mapping(
                    Some(element),
                    from.entries
                        .iter()
                        .zip(items)
                        .map(|(e, v)| e.with_value(v))
                        .collect(),
                )
            }
            (Kind::Mapping(from), Type::Object(attributes)) => {
                self.object(value, from, to, attributes)?
            }
            _ => return self.refuse(value, to, Problem::Kind),
        };
        Some(value.replaced(converted))
    }

    fn opaque(&mut self, value: &Value, opaque: &Opaque, to: &Type) -> Option<Value> {
        let from = &opaque.ty;
        if !may_be_convertible(from, to) {
            let is_same_kind =
                (from.is_sequence() && to.is_sequence()) || (from.is_mapping() && to.is_mapping());
            return self.refuse(
                value,
                to,
                if is_same_kind {
                    Problem::Type
                } else {
                    Problem::Kind
                },
            );
        }
        let keeps_type = from.element().is_some() && *to == from.with_element(Type::Any);
        let ty = if keeps_type {
            from.clone()
        } else {
            to.without_optional()
        };
        let attributes = opaque.attributes.clone().filter(|_| to.is_mapping());
        Some(Kind::Opaque(Opaque { ty, attributes }).into())
    }

    /// Whether elements of their `own` type stay as they are in a collection of `declared`.
    fn keeps(&self, own: &Type, declared: &Type) -> bool {
        *declared == Type::Any || (own == declared && self.constraint.is_none())
    }

    fn tuple(&mut self, value: &Value, to: &Type, types: &[Type]) -> Option<Value> {
        if value.items().len() != types.len() {
            return self.refuse(value, to, Problem::TupleLength);
        }
        self.each(value, value.items().iter().zip(types))
            .map(Value::tuple)
    }

    fn object(
        &mut self,
        value: &Value,
        from: &Mapping,
        to: &Type,
        attributes: &[Attribute],
    ) -> Option<Value> {
        let mut entries = Vec::with_capacity(attributes.len());
        let mut lacking = Vec::new();
        for (slot, Attribute { name, ty, optional }) in attributes.iter().enumerate() {
            let given = from.entry(name);
            let is_unset = *optional && given.is_none_or(|entry| entry.value.is_null());
            let default = self
                .constraint
                .filter(|_| is_unset)
                .and_then(|constraint| constraint.field_at(slot)?.default.as_ref());
            match (given, default) {
                (_, Some(default)) => {
                    entries.extend(
                        self.child(value, slot, Some(name), default, ty)
                            .map(|filled| Entry::new(name.clone(), filled)),
                    );
                }
                (Some(entry), _) => {
                    entries.extend(
                        self.child(value, slot, Some(name), &entry.value, ty)
                            .map(|converted| entry.with_value(converted)),
                    );
                }
                _ if *optional => {
                    let null = Value::null(ty.without_optional()).at(value.origin.absent(slot));
                    entries.push(Entry::new(name.clone(), null));
                }
                _ => lacking.push(name.clone()),
            }
        }
        if !lacking.is_empty() {
            return self.refuse(value, to, Problem::Lacks(lacking));
        }
        (entries.len() == attributes.len()).then(|| Value::sorted_mapping(None, entries))
    }

    /// Converts each child of `parent` to its own type, going on past failures.
    fn each<'a>(
        &mut self,
        parent: &Value,
        work: impl Iterator<Item = (&'a Value, &'a Type)>,
    ) -> Option<Vec<Value>> {
        let mut converted = Vec::with_capacity(parent.child_count());
        for (index, (child, ty)) in work.enumerate() {
            converted.extend(self.child(parent, index, None, child, ty));
        }
        (converted.len() == parent.child_count()).then_some(converted)
    }

    /// The element type and the elements of the collection that `value` becomes.
    fn elements(
        &mut self,
        value: &Value,
        to: &Type,
        declared: &Type,
    ) -> Option<(Type, Vec<Value>)> {
        let own = value.ty_of_elements();
        if value.child_count() == 0 {
            return match own {
                Some(own) if !convertible(own, declared) => self.refuse(value, to, Problem::Type),
                Some(own) if *declared == Type::Any => Some((own.clone(), Vec::new())),
                _ => Some((declared.without_optional(), Vec::new())),
            };
        }
        if !declared.has_any() {
            let items = self.each(value, value.children().map(|child| (child, declared)))?;
            return Some((declared.without_optional(), items));
        }
        if !value.has_exact_type() {
            return self.elements_of_unknown_type(value, declared);
        }
        let first = match own {
            Some(_) => Some(declared.clone()),
            None => member_type(value.children().map(Value::ty), declared, to.is_sequence()),
        };
        let Some(first) = first else {
            return self.refuse_mix(value, value.children(), to);
        };
        let mut items = self.each(value, value.children().map(|child| (child, &first)))?;
        if !items.iter().all(Value::has_exact_type) {
            return self.elements_of_unknown_type(value, declared);
        }
        let unifies_again = match to {
            Type::List(_) => own.is_none(),
            Type::Map(_) => first.element().is_some() || first.is_mapping(),
            _ => false,
        };
        if unifies_again {
            let Some(common) = unify(items.iter().map(Value::ty)) else {
                return self.refuse_mix(value, items.iter(), to);
            };
            if items.iter().any(|item| item.ty() != common) {
                items = self.each(value, items.iter().map(|item| (item, &common)))?;
            }
        }
        let element = items
            .iter()
            .map(Value::ty)
            .find(|ty| *ty != Type::Any)
            .unwrap_or(Type::Any);
        if items
            .iter()
            .map(Value::ty)
            .any(|ty| ty != Type::Any && ty != element)
        {
            return self.refuse_mix(value, items.iter(), to);
        }
        for item in &mut items {
            if let Kind::Null(ty) | Kind::Failed(ty) = &mut item.kind {
                *ty = element.clone();
            }
        }
        Some((element, items))
    }

    /// An opaque element may change the type of its neighbours wherever `declared` says `any`.
    fn elements_of_unknown_type(
        &mut self,
        value: &Value,
        declared: &Type,
    ) -> Option<(Type, Vec<Value>)> {
        let mut items = self.each(value, value.children().map(|child| (child, declared)))?;
        let element = declared.without_optional();
        if !self.keeps_likely_elements {
            items = items
                .iter()
                .map(|item| opaque_under_any(item, &element))
                .collect();
        }
        Some((element, items))
    }

    /// Blames the element that differs from most of its siblings.
    fn refuse_mix<'a, T>(
        &mut self,
        parent: &Value,
        children: impl Iterator<Item = &'a Value>,
        to: &Type,
    ) -> Option<T> {
        let children: Vec<&Value> = children.collect();
        let sample = &children[..children.len().min(16)];
        let likeness = |a: &&&Value| {
            (
                !a.is_null(),
                sample.iter().filter(|b| b.ty() == a.ty()).count(),
            )
        };
        let usual = *sample.iter().rev().max_by_key(likeness)?;
        let clashes = |child: &&Value| {
            member_type([usual.ty(), child.ty()].into_iter(), &Type::Any, true).is_none()
        };
        let differs = |child: &&Value| !child.is_null() && child.ty() != usual.ty();
        let Some(index) = children
            .iter()
            .position(clashes)
            .or_else(|| children.iter().position(differs))
        else {
            return self.refuse(parent, to, Problem::Mixed);
        };
        let secrecy = if parent.has_secret() {
            Mark::Secret
        } else {
            Mark::Plain
        };
        let problem = Problem::Unlike(usual.clone().marked(secrecy));
        let before = self.mismatches.len();
        let refused = self.refuse(children[index], to, problem);
        self.place(before, parent, || step_to(parent, index));
        refused
    }
}

/// Makes those parts of a value opaque for which its type has `any`, and keeps the other attributes of an object.
fn opaque_under_any(value: &Value, ty: &Type) -> Value {
    match ty {
        _ if !ty.has_any() => value.clone(),
        Type::Object(attributes) if value.is_collection() => {
            let entries = value.entries().iter().zip(attributes.iter());
            let entries = entries.map(|(entry, attribute)| {
                entry.with_value(opaque_under_any(&entry.value, &attribute.ty))
            });
            value.replaced(Value::object(entries.collect()))
        }
        _ => Value::opaque(ty.clone()),
    }
}

/// A quick test that conversion leaves the value as it is.
#[inline]
fn stays(value: &Value, to: &Type) -> bool {
    matches!(
        (&value.kind, to),
        (_, Type::Any)
            | (Kind::String(_), Type::String)
            | (Kind::Number(_), Type::Number)
            | (Kind::Bool(_), Type::Bool)
    )
}

fn step_to(parent: &Value, index: usize) -> PathStep {
    parent
        .entries()
        .get(index)
        .map_or(PathStep::Index(index), |entry| {
            PathStep::Key(entry.key.clone())
        })
}

impl Value {
    /// The element type of a list, set or map.
    pub fn ty_of_elements(&self) -> Option<&Type> {
        match &self.kind {
            Kind::Sequence(sequence) => (sequence.form != Form::Tuple).then_some(&sequence.element),
            Kind::Mapping(mapping) => mapping.element.as_ref(),
            _ => None,
        }
    }
}

/// The type of a converted null: `to`, with each `any` filled in from the null's own type.
fn settled(from: &Type, to: &Type) -> Type {
    match to {
        _ if *from == Type::Any || !to.has_any() => to.clone(),
        Type::Any => from.clone(),
        Type::Tuple(types) => Type::tuple(
            from.members()
                .zip(types.iter())
                .map(|(from, to)| settled(from, to)),
        ),
        Type::Object(attributes) => Type::object(attributes.iter().map(|wanted| {
            let own = from
                .element()
                .or_else(|| Attribute::find(from.attributes(), &wanted.name).map(|own| &own.ty));
            Attribute::required(
                wanted.name.clone(),
                settled(own.unwrap_or(&Type::Any), &wanted.ty),
            )
        })),
        _ => {
            let own = unify(from.members().cloned()).unwrap_or(Type::Any);
            to.with_element(settled(&own, to.element().unwrap_or(&Type::Any)))
        }
    }
}
