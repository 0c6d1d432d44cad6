//! Picks the attributes of an object type: which there are, which are required, and their defaults.

use super::evidence::{ANY_KEY, Evidence, Part, child_of};
use super::proposal::{Inferred, NoType, leaf};
use super::{AttributeUse, spelling};
use crate::base::source::{Span, Text};
use crate::lang::value::{Constraint, Field, Mark, Type, Value, print};

const MAX_ATTRIBUTES: usize = 500;

impl Evidence<'_> {
    pub fn object(&self) -> Inferred {
        let mut objects = Vec::new();
        for sample in self.typed_samples() {
            if sample.get(ANY_KEY).is_some() {
                return Err(NoType::about(sample, "it is given a map with unknown keys"));
            }
            match sample.as_mapping() {
                Some(_) => objects.push(sample),
                None => self.refuse_mismatch(sample, "object")?,
            }
        }
        let mut fields = Vec::new();
        for name in self.names(&objects)? {
            fields.push(self.field(&name, &objects)?);
        }
        let constraint = Constraint::object(fields, Span::NONE);
        self.check_conditionals(&constraint, &objects)?;
        Ok(constraint)
    }

    /// The attributes that are read, and then those that are only written.
    fn names(&self, objects: &[&Value]) -> Result<Vec<Text>, NoType> {
        let attributes = self.uses().flat_map(|uses| &uses.attributes);
        let read = distinct(attributes.map(|attribute| &attribute.name));
        // The keys of a secret must not end up in a type.
        let open = objects.iter().filter(|object| object.mark == Mark::Plain);
        let written = distinct(
            open.flat_map(|object| object.entries())
                .map(|entry| &entry.key),
        );

        let all = distinct(read.iter().chain(&written));
        let is_plain = |name: &Text| print::key(name) == **name;
        if all.is_empty() || all.len() > MAX_ATTRIBUTES || !all.iter().all(is_plain) {
            return Err(NoType::because(
                "its keys are not a fixed set of plain names",
            ));
        }
        let is_confirmed = |name: &Text| {
            self.is_required(name) || objects.iter().any(|object| object.get(name).is_some())
        };
        spelling::without_misspellings(all, &read, is_confirmed)
    }

    fn reads_of<'s>(&'s self, name: &'s str) -> impl Iterator<Item = (Part<'s>, &'s AttributeUse)> {
        self.parts.iter().filter_map(move |part| {
            let mut attributes = part.uses.attributes.iter();
            let read = attributes.find(|attribute| attribute.name == name)?;
            Some((*part, read))
        })
    }

    /// Whether each part that shares the type fails without the attribute.
    fn is_required(&self, name: &str) -> bool {
        let requiring = self.reads_of(name).filter(|(_, read)| read.is_required);
        !self.parts.is_empty() && requiring.count() == self.parts.len()
    }

    /// What every use takes in place of an absent attribute. A declared attribute is never absent, so its default
    /// has to stand in for all of them.
    fn fallback(&self, name: &str) -> Result<Option<Value>, NoType> {
        let mut fallbacks = self.reads_of(name).flat_map(|(_, read)| &read.fallbacks);
        let Some(first) = fallbacks.next() else {
            return Ok(None);
        };
        let is_tried_through = self.reads_of(name).any(|(_, read)| read.is_tried_through);
        if let Some(first) = first
            && fallbacks.all(|other| other.as_ref().is_some_and(|other| other.equals(first)))
            && !(is_tried_through && first.child_count() > 0)
        {
            return Ok(Some(first.clone()));
        }
        Err(NoType::because(format!(
            "the configuration tests whether `{name}` is present, and with a type it always would be"
        )))
    }

    fn field(&self, name: &Text, objects: &[&Value]) -> Result<Field, NoType> {
        let optional = !self.is_required(name);
        let fallback = if optional { self.fallback(name)? } else { None };
        let default = fallback.filter(|fallback| !fallback.is_null());

        let mut samples: Vec<Value> = default.iter().cloned().collect();
        for object in objects {
            match object.get(name) {
                Some(value) if default.is_some() && (value.is_null() || value.is_opaque()) => {
                    let reason = format!(
                        "`{name}` can be set to null, which a type would replace with its default"
                    );
                    return Err(NoType::about(value, reason));
                }
                Some(value) => samples.push(child_of(object, value)),
                None if !optional => {
                    let reason = format!("its uses need `{name}`, and it is given a value without");
                    self.refuse_sample(object, reason)?;
                }
                None if default.is_none() => samples.push(Value::null(Type::Any)),
                None => {}
            }
        }

        let parts = self
            .reads_of(name)
            .map(|(part, read)| part.of_attribute(read));
        let mut evidence = Evidence::new(parts.collect(), samples, self.aim);
        evidence.other_arms.extend_from_slice(&self.other_arms);
        let takes_default = |inferred: &Constraint| {
            let mut defaults = default.iter();
            defaults.all(|default| inferred.accept(default).is_ok())
        };
        let inferred = evidence.infer().ok().filter(takes_default);
        Ok(Field {
            name: name.clone(),
            constraint: inferred.unwrap_or(leaf(Type::Any)),
            optional,
            default,
        })
    }

    /// Against an empty arm, a conditional gives all the attributes one type, so none may be added or dropped.
    fn check_conditionals(&self, object: &Constraint, samples: &[&Value]) -> Result<(), NoType> {
        let Some(arm) = self.other_arms.first() else {
            return Ok(());
        };
        let fields = object.fields();
        let has_same_keys = |sample: &&Value| {
            sample.child_count() == fields.len()
                && fields.iter().all(|field| sample.get(&field.name).is_some())
        };
        if samples.iter().all(has_same_keys) && !object.ty.has_any() {
            return Ok(());
        }
        let reason = "a conditional converts it by the attributes that it has, which could change";
        Err(NoType::about(arm, reason))
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a Text>) -> Vec<Text> {
    let mut seen = foldhash::HashSet::default();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}
