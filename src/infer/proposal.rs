//! Turns uses and known values into a type, and writes it as HCL.

use super::{AttributeUse, Kind, Usage, Uses};
use crate::config::Variable;
use crate::ids::Id;
use crate::source::{Span, Text};
use crate::value::print::{self, Printer};
use crate::value::{Constraint, Field, Shape, Type, Value, convert};

pub struct Proposal {
    pub constraint: Constraint,
}

/// Why a value must stay `any`.
pub struct NoType {
    pub reason: String,
    pub span: Span,
}

type Inferred = Result<Constraint, NoType>;

fn leaf(ty: Type) -> Constraint {
    Constraint::leaf(ty, Span::NONE)
}

fn refuse<T>(reason: &str) -> Result<T, NoType> {
    Err(NoType {
        reason: reason.to_owned(),
        span: Span::NONE,
    })
}

/// The one primitive type that all the values have.
fn shared_primitive(samples: &[&Value]) -> Option<Type> {
    let ty = samples.first()?.ty();
    (ty.is_primitive() && samples.iter().all(|sample| sample.ty() == ty)).then_some(ty)
}

impl Usage {
    /// The type for a root variable, given values that it is known to take.
    pub fn propose(&self, variable: Id<Variable>, samples: &[&Value]) -> Result<Proposal, NoType> {
        self.infer(&[&self.parts[self.roots[variable]]], samples)
            .map(|constraint| Proposal { constraint })
    }

    /// One type for parts that must share it, such as a map's elements and the keys that are read by name.
    fn infer(&self, parts: &[&Uses], samples: &[&Value]) -> Inferred {
        let samples: Vec<&Value> = samples
            .iter()
            .copied()
            .filter(|sample| sample.is_known() && !sample.is_null())
            .collect();
        let wanted: Vec<&Type> = parts.iter().flat_map(|uses| &uses.primitives).collect();
        let is_enumerated = parts.iter().any(|uses| uses.is_enumerated);
        let has_attributes = parts.iter().any(|uses| !uses.attributes.is_empty());
        let escape = parts.iter().find_map(|uses| uses.escape);
        if let Some(first) = wanted.first() {
            if has_attributes || parts.iter().any(|uses| !uses.kinds.is_empty()) {
                return refuse("it is used both as a single value and as a collection");
            }
            // What a string is converted to is the same as what the value itself would be.
            let ty = if wanted.iter().all(|ty| ty == first) {
                (*first).clone()
            } else {
                Type::String
            };
            let converts = |own: &Type| {
                samples.iter().all(|sample| convert(sample, &ty).is_ok())
                    && !is_enumerated
                    && *own != ty
            };
            return Ok(leaf(
                shared_primitive(&samples)
                    .filter(|own| converts(own) && (escape.is_some() || *own != Type::String))
                    .unwrap_or(ty),
            ));
        }
        // A primitive type discards nothing, so it is safe even where the value escapes.
        if let Some(ty) = shared_primitive(&samples).filter(|ty| {
            !has_attributes
                && (!is_enumerated
                    || *ty == Type::String && parts.iter().all(|uses| uses.kinds.is_empty()))
        }) {
            return Ok(leaf(ty));
        }
        if let Some((span, reason)) = escape {
            return Err(NoType {
                reason: format!(
                    "it {reason}, so a type could discard or change a part that matters"
                ),
                span,
            });
        }
        match (is_enumerated, has_attributes) {
            (false, true) => self.object(parts, &samples),
            (false, false) if samples.is_empty() => {
                refuse("no use and no known value shows what it is")
            }
            (false, false) if samples.iter().all(|sample| sample.as_mapping().is_some()) => self
                .collection(parts, &samples)
                .or_else(|_| self.object(parts, &samples)),
            _ => self.collection(parts, &samples),
        }
    }

    fn collection(&self, parts: &[&Uses], samples: &[&Value]) -> Inferred {
        let attributes = parts.iter().flat_map(|uses| &uses.attributes);
        let mut kinds: Vec<Kind> = parts.iter().flat_map(|uses| &uses.kinds).copied().collect();
        kinds.extend(attributes.clone().map(|_| Kind::Map));
        let collections: Vec<&Value> = samples
            .iter()
            .copied()
            .filter(|sample| sample.is_collection())
            .collect();
        if kinds.is_empty() {
            kinds.extend(collections.iter().map(|sample| {
                if sample.as_mapping().is_some() {
                    Kind::Map
                } else {
                    Kind::List
                }
            }));
        }
        let kind = match kinds.first() {
            None => {
                return refuse(
                    "its uses take a list or a map alike, and no known value shows which it is",
                );
            }
            Some(first) if kinds.iter().any(|kind| kind != first) => {
                return refuse("it is used both as a list and as a map");
            }
            Some(Kind::List) => Type::list,
            Some(Kind::Map) => Type::map,
        };
        let elements = parts
            .iter()
            .filter_map(|uses| uses.element)
            .chain(attributes.map(|attribute| attribute.part));
        let elements: Vec<&Uses> = elements.map(|part| &self.parts[part]).collect();
        let children: Vec<&Value> = collections
            .iter()
            .flat_map(|sample| sample.children())
            .collect();
        let element = self.infer(&elements, &children).map_err(|no| NoType {
            reason: format!("of its elements, {}", no.reason),
            ..no
        })?;
        if element.ty.has_any() && children.is_empty() {
            return refuse(
                "a part of its elements must stay `any`, which a collection would force to one type",
            );
        }
        Ok(Constraint::collection(kind, element, Span::NONE))
    }

    fn object(&self, parts: &[&Uses], samples: &[&Value]) -> Inferred {
        let read: Vec<&AttributeUse> = parts.iter().flat_map(|uses| &uses.attributes).collect();
        let written = samples
            .iter()
            .flat_map(|sample| sample.entries())
            .map(|entry| &entry.key);
        let mut seen = foldhash::HashSet::default();
        let names: Vec<&Text> = read
            .iter()
            .map(|attribute| &attribute.name)
            .chain(written)
            .filter(|name| seen.insert(*name))
            .collect();
        if names.is_empty()
            || names.len() > 500
            || !names.iter().all(|name| print::key(name) == **name)
        {
            return refuse("its keys are not a fixed set of plain names");
        }
        let field = |name: &Text| {
            let uses: Vec<&AttributeUse> = read
                .iter()
                .copied()
                .filter(|attribute| attribute.name == *name)
                .collect();
            self.field(name, &uses, samples)
        };
        Ok(Constraint::object(
            names.into_iter().map(field).collect::<Result<_, _>>()?,
            Span::NONE,
        ))
    }

    fn field(
        &self,
        name: &Text,
        uses: &[&AttributeUse],
        objects: &[&Value],
    ) -> Result<Field, NoType> {
        let optional = !uses.iter().any(|attribute| attribute.is_required);
        let mut fallbacks = uses
            .iter()
            .filter(|_| optional)
            .flat_map(|attribute| &attribute.fallbacks);
        let fallback = fallbacks.clone().next().and_then(Option::as_ref);
        // A declared attribute is never absent, only null, so its default has to stand in for every fallback.
        if !fallbacks.all(|other| {
            other
                .as_ref()
                .zip(fallback)
                .is_some_and(|(a, b)| a.equals(b))
        }) {
            return refuse(&format!(
                "the configuration tests whether `{name}` is present, and with a type it always would be"
            ));
        }
        let parts: Vec<&Uses> = uses
            .iter()
            .map(|attribute| &self.parts[attribute.part])
            .collect();
        let samples: Vec<&Value> = objects
            .iter()
            .filter_map(|object| object.get(name))
            .chain(fallback)
            .collect();
        let inferred = self.infer(&parts, &samples).ok();
        let default = fallback.filter(|fallback| !fallback.is_null());
        let constraint = inferred
            .filter(|inferred| default.is_none_or(|default| inferred.accept(default).is_ok()));
        Ok(Field {
            name: name.clone(),
            constraint: constraint.unwrap_or(leaf(Type::Any)),
            optional,
            default: default.cloned(),
        })
    }
}

impl Proposal {
    pub fn line(&self) -> String {
        write(&self.constraint, None)
    }

    /// The values that the type spells out, as defaults of optional attributes.
    pub fn defaults(&self) -> Vec<Value> {
        let mut defaults = Vec::new();
        let mut pending = vec![&self.constraint];
        while let Some(constraint) = pending.pop() {
            if let Shape::Collection(element) = &constraint.shape {
                pending.push(element);
            }
            for field in constraint.fields() {
                defaults.extend(field.default.clone());
                pending.push(&field.constraint);
            }
        }
        defaults
    }

    /// Laid out for an argument at this indent.
    pub fn block(&self, indent: usize) -> String {
        let line = self.line();
        if line.len() <= 50 {
            line
        } else {
            write(&self.constraint, Some(indent))
        }
    }
}

fn write(constraint: &Constraint, indent: Option<usize>) -> String {
    match &constraint.shape {
        Shape::Collection(element) => {
            format!("{}({})", constraint.ty.keyword(), write(element, indent))
        }
        Shape::Object(fields) => {
            let row = |field: &Field| {
                let ty = write(&field.constraint, indent.map(|indent| indent + 2));
                let ty = match (&field.default, field.optional) {
                    (Some(default), _) => format!(
                        "optional({ty}, {})",
                        Printer::default().line(default, usize::MAX)
                    ),
                    (None, true) => format!("optional({ty})"),
                    (None, false) => ty,
                };
                (field.name.to_string(), ty)
            };
            let rows: Vec<(String, String)> = fields.iter().map(row).collect();
            match indent {
                Some(indent) => format!(
                    "object({{\n{}{}}})",
                    print::aligned(&rows, indent + 2),
                    " ".repeat(indent)
                ),
                None => format!(
                    "object({{ {} }})",
                    rows.iter()
                        .map(|(name, ty)| format!("{name} = {ty}"))
                        .collect::<Vec<_>>()
                        .join(", ")
                ),
            }
        }
        Shape::Leaf | Shape::Tuple(_) => constraint.ty.to_string(),
    }
}
