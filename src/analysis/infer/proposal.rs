//! Turns the evidence for a variable into a type, or into the reason why it must stay `any`.

use super::evidence::{Aim, Evidence, Part, child_of};
use super::primitives::is_empty;
use super::{CollectionKind, Usage};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::value::{Constraint, Form, Type, Value};
use crate::plan::config::Variable;

pub struct Proposal {
    pub constraint: Constraint,
}

/// Why a value must stay `any`. It quotes no value.
pub struct NoType {
    pub reason: String,
    pub span: Span,
}

pub(super) type Inferred = Result<Constraint, NoType>;

impl NoType {
    pub fn new(reason: impl Into<String>, span: Span) -> NoType {
        NoType {
            reason: reason.into(),
            span,
        }
    }

    pub fn because(reason: impl Into<String>) -> NoType {
        NoType::new(reason, Span::NONE)
    }

    pub(super) fn about(value: &Value, reason: impl Into<String>) -> NoType {
        NoType::new(reason, value.origin.span)
    }

    pub(super) fn no_evidence() -> NoType {
        NoType::because("no use and no known value shows what it is")
    }
}

pub(super) fn leaf(ty: Type) -> Constraint {
    Constraint::leaf(ty, Span::NONE)
}

/// A type that takes every sample, and under which no use in any of these modules gives another result for one.
pub fn prove(users: &[(&Usage, Id<Variable>)], samples: Vec<Value>) -> Result<Proposal, NoType> {
    let parts = users.iter().map(|(usage, id)| usage.whole(*id)).collect();
    let constraint = Evidence::new(parts, samples, Aim::AcceptAll).infer()?;
    Ok(Proposal { constraint })
}

impl Usage {
    /// The type that a root variable's uses call for. It may refuse a sample, but changes no result for the others.
    pub fn propose(&self, variable: Id<Variable>, samples: &[&Value]) -> Result<Proposal, NoType> {
        let samples = samples.iter().copied().cloned().collect();
        let evidence = Evidence::new(vec![self.whole(variable)], samples, Aim::StopMistakes);
        let constraint = evidence.infer()?;
        Ok(Proposal { constraint })
    }

    fn whole(&self, variable: Id<Variable>) -> Part<'_> {
        Part {
            usage: self,
            uses: &self.parts[self.roots[variable]],
        }
    }
}

impl Evidence<'_> {
    pub fn infer(&self) -> Inferred {
        let is_used_as_collection = self.has_attributes() || self.kinds().next().is_some();
        if self.conversions().next().is_some() {
            if is_used_as_collection {
                let reason = "it is used both as a single value and as a collection";
                return Err(NoType::because(reason));
            }
            return self.primitive();
        }
        // `length()` takes a string too.
        let fits_uses = |ty: Type| !self.is_enumerated() || ty == Type::String;
        if !is_used_as_collection && self.shared_primitive().is_some_and(fits_uses) {
            return self.primitive();
        }
        let constraint = self.structure()?;
        for null in self.samples.iter().filter(|sample| sample.is_null()) {
            self.check_null(null, &constraint.ty)?;
        }
        Ok(constraint)
    }

    /// A list, a map or an object. Each of them changes a value's own type, so all its uses must be in sight.
    fn structure(&self) -> Inferred {
        for sample in self.samples.iter().filter(|sample| sample.is_opaque()) {
            self.unknown(sample)?;
        }
        if let Some(escape) = self.escapes().next() {
            let reason = format!(
                "it {}, so a type could discard or change a part that matters",
                escape.reason
            );
            return Err(NoType::new(reason, escape.span));
        }
        if let Some(arm) = self.other_arms.iter().find(|arm| !is_empty(arm)) {
            let reason = "a conditional gives it one type with another value, which could change";
            return Err(NoType::about(arm, reason));
        }
        if self.is_enumerated() {
            return self.collection();
        }
        if self.has_attributes() {
            return self.object();
        }
        // Nothing reads it, so only the samples can tell.
        match self.typed_samples().next() {
            Some(first) if first.as_mapping().is_some() => {
                self.collection().or_else(|_| self.object())
            }
            Some(first) if first.is_collection() => self.collection(),
            Some(_) => Err(NoType::because("its values are of different types")),
            None => Err(NoType::no_evidence()),
        }
    }

    /// Refuses a sample that could be anything, if the type must take every sample.
    pub fn unknown(&self, sample: &Value) -> Result<(), NoType> {
        let reason = "it is given a value whose type is not known here";
        self.refuse_sample(sample, reason.to_owned())
    }

    /// The same for a sample that the type would not take.
    pub fn refuse_mismatch(&self, sample: &Value, keyword: &str) -> Result<(), NoType> {
        let reason = format!("`{keyword}` would refuse a value that it is given");
        self.refuse_sample(sample, reason)
    }

    pub fn refuse_sample(&self, sample: &Value, reason: String) -> Result<(), NoType> {
        match self.aim {
            Aim::AcceptAll => Err(NoType::about(sample, reason)),
            Aim::StopMistakes => Ok(()),
        }
    }

    fn collection(&self) -> Inferred {
        let kind = self.kind()?;
        let element = self.elements(kind)?.infer().map_err(|no_type| {
            let reason = format!("of its elements, {}", no_type.reason);
            NoType::new(reason, no_type.span)
        })?;
        if element.ty.has_any() {
            return Err(NoType::because(
                "a part of its elements must stay `any`, which a collection would force to one type",
            ));
        }
        // Converted to an object type, the default would need every attribute, and would get no optional defaults.
        let mut lookup_defaults = self.uses().flat_map(|uses| &uses.lookup_defaults);
        if has_object(&element.ty)
            && let Some(default) = lookup_defaults.find(|default| !default.is_null())
        {
            let reason = "in a map, `lookup()` would convert its default to the elements' type";
            return Err(NoType::about(default, reason));
        }
        let make = match kind {
            CollectionKind::List => Type::list,
            CollectionKind::Map => Type::map,
        };
        Ok(Constraint::collection(make, element, Span::NONE))
    }

    /// Whether it is a list or a map: as the uses say, or else as the samples do.
    fn kind(&self) -> Result<CollectionKind, NoType> {
        let mut kinds: Vec<CollectionKind> = self.kinds().collect();
        if self.has_attributes() {
            kinds.push(CollectionKind::Map);
        }
        if kinds.is_empty() {
            kinds.extend(self.samples.iter().filter_map(kind_of));
        }
        match kinds.first() {
            None => Err(NoType::because(
                "its uses take a list or a map alike, and no known value shows which it is",
            )),
            Some(first) if kinds.iter().any(|kind| kind != first) => {
                Err(NoType::because("it is used both as a list and as a map"))
            }
            Some(first) => Ok(*first),
        }
    }

    fn elements(&self, kind: CollectionKind) -> Result<Evidence<'_>, NoType> {
        let mut samples = Vec::new();
        for sample in self.typed_samples() {
            if kind_of(sample) != Some(kind) {
                self.refuse_mismatch(
                    sample,
                    if kind == CollectionKind::Map {
                        "map"
                    } else {
                        "list"
                    },
                )?;
            } else if is_set(sample) {
                let reason = "it is given a set, whose keys in a loop are not those of a list";
                return Err(NoType::about(sample, reason));
            } else {
                samples.extend(sample.children().map(|child| child_of(sample, child)));
            }
        }
        for uses in self.uses() {
            samples.extend_from_slice(&uses.lookup_defaults);
        }
        let parts = self.parts.iter().flat_map(|part| part.children());
        let mut elements = Evidence::new(parts.collect(), samples, self.aim);
        // A conditional with an empty arm gives the elements of the other arm one type.
        elements.other_arms.extend_from_slice(&self.other_arms);
        Ok(elements)
    }
}

fn kind_of(sample: &Value) -> Option<CollectionKind> {
    match sample.as_mapping() {
        Some(_) => Some(CollectionKind::Map),
        None => sample.as_sequence().map(|_| CollectionKind::List),
    }
}

fn is_set(sample: &Value) -> bool {
    let sequence = sample.as_sequence();
    sequence.is_some_and(|sequence| sequence.form == Form::Set)
}

fn has_object(ty: &Type) -> bool {
    matches!(ty, Type::Object(_)) || ty.element().is_some_and(has_object)
}
