//! Picks `string`, `number` or `bool` for a part, if the conversion would change no result.

use super::evidence::{Aim, Evidence};
use super::proposal::{Inferred, NoType, leaf};
use crate::lang::value::{Type, Value, convert};

impl Evidence<'_> {
    /// The one primitive type that all the samples have.
    pub fn shared_primitive(&self) -> Option<Type> {
        let ty = self.typed_samples().next()?.ty();
        let is_shared = self.typed_samples().all(|sample| sample.ty() == ty);
        (ty.is_primitive() && is_shared).then_some(ty)
    }

    /// The type that the uses ask for, or else the samples' own, whichever changes no result.
    pub fn primitive(&self) -> Inferred {
        let asked_for = self.conversions().next().map(|first| {
            let is_unanimous = self.conversions().all(|ty| ty == first);
            // Every primitive value has a text, from which each use can make what it needs.
            if is_unanimous {
                first.clone()
            } else {
                Type::String
            }
        });
        let mut choices: Vec<Type> = asked_for.into_iter().collect();
        match self.shared_primitive() {
            // A number that is only ever put into text is still a number.
            Some(own) if choices == [Type::String] => choices.insert(0, own),
            own => choices.extend(own),
        }
        let mut first_reason = None;
        for ty in choices {
            match self.check_primitive(&ty) {
                Ok(()) => return Ok(leaf(ty)),
                Err(no_type) => first_reason = first_reason.or(Some(no_type)),
            }
        }
        Err(first_reason.unwrap_or_else(NoType::no_evidence))
    }

    fn check_primitive(&self, ty: &Type) -> Result<(), NoType> {
        for sample in &self.samples {
            if sample.is_opaque() {
                if !self.converts_anything_to(ty) {
                    self.unknown(sample)?;
                }
            } else if sample.is_null() {
                self.check_null(sample, ty)?;
            } else if sample.ty() != *ty {
                self.check_conversion(sample, ty)?;
            }
        }
        Ok(())
    }

    /// Whether some use sees the value as it is, and not only what it converts to.
    fn is_seen_unconverted(&self) -> bool {
        self.escapes().next().is_some() || !self.other_arms.is_empty() || self.is_enumerated()
    }

    /// Whether every use already converts the value to this type, so that declaring it changes nothing.
    fn converts_anything_to(&self, ty: &Type) -> bool {
        !self.parts.is_empty()
            && !self.is_seen_unconverted()
            && self.conversions().all(|wanted| wanted == ty)
            && self.uses().all(|uses| uses.is_always_converted)
    }

    fn check_conversion(&self, sample: &Value, ty: &Type) -> Result<(), NoType> {
        let is_harmless = if sample.is_known() {
            let Ok(converted) = convert(sample, ty) else {
                return self.refuse_mismatch(sample, ty.keyword());
            };
            let is_same_for = |wanted| match convert(sample, wanted) {
                Ok(before) => convert(&converted, wanted).is_ok_and(|after| after.equals(&before)),
                Err(_) => self.aim == Aim::StopMistakes,
            };
            !self.is_seen_unconverted() && self.conversions().all(is_same_for)
        } else {
            self.converts_anything_to(ty)
        };
        if is_harmless {
            return Ok(());
        }
        let reason = format!(
            "`{}` would convert a value that it is given, and a result could change",
            ty.keyword()
        );
        Err(NoType::about(sample, reason))
    }

    /// A null takes on the declared type, and passes it on: `false ? var.x : 1` is `"1"` if `x` is a null string.
    pub fn check_null(&self, null: &Value, ty: &Type) -> Result<(), NoType> {
        const REASON: &str = "it can be null, and the type of a null can convert another value";
        if null.ty() == *ty {
            return Ok(());
        }
        if let Some(escape) = self.escapes().find(|escape| escape.sees_type_of_null) {
            return Err(NoType::new(REASON, escape.span));
        }
        let is_unchanged = |arm: &&Value| arm.ty() == *ty || is_empty(arm);
        match self.other_arms.iter().find(|arm| !is_unchanged(arm)) {
            Some(arm) => Err(NoType::about(arm, REASON)),
            None => Ok(()),
        }
    }
}

pub fn is_empty(value: &Value) -> bool {
    value.is_collection() && value.child_count() == 0
}
