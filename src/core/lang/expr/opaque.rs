//! Attributes, indexes and splats of opaque values. Their types give the type of the result, or prove a failure.
//!
//! If a provider's schema says that `tags` is a set of strings, `aws_x.y.tags[0]` fails whatever the tags are, and
//! so does `aws_x.y.tgas`.

use super::traversal::member_type;
use super::{Actor, Evaluator};
use crate::base::source::Span;
use crate::lang::functions::Fault;
use crate::lang::syntax::Step;
use crate::lang::value::{Type, Value, convert};

impl Evaluator<'_> {
    /// The attribute or element that a known string names in an opaque value, which the expression at `subject` gave.
    pub(super) fn member_of_opaque(
        &mut self,
        value: &Value,
        key: &Value,
        subject: Span,
        at: Span,
    ) -> Value {
        let own_type = value.ty();
        let Some(ty) = member_type(&own_type, key.as_text()) else {
            let fault = Fault::NoSuchAttribute {
                object: value.clone(),
                object_span: subject,
            };
            return self.fail(Actor::Attribute, at, key.origin.span, key, fault);
        };
        let known = value.attributes_of_opaque().zip(key.as_str());
        let known = known.and_then(|(attributes, name)| convert(attributes.get(name)?, &ty).ok());
        // An object has each attribute of its type, unless it is null, which is unlikely.
        let is_likely_there = known.is_some() || matches!(own_type, Type::Object(_));
        let is_assumed = is_likely_there && self.assume();
        self.uncertainty.fallible_operations += usize::from(!is_assumed);
        known
            .unwrap_or_else(|| Value::opaque(ty))
            .marked(value.mark.max(key.mark).only_secret())
    }

    /// `value[key]`, where one of the two is opaque and neither is null.
    pub(super) fn index_with_opaque(
        &mut self,
        value: &Value,
        key: Value,
        subject: Span,
        key_span: Span,
        at: Span,
    ) -> Value {
        let ty = value.ty();
        if key.as_text().is_some() && (ty == Type::Any || ty.is_mapping()) {
            return self.member_of_opaque(value, &key, subject, at);
        }
        self.uncertainty.fallible_operations += 1;
        let has_failed = |side: &Value| !side.is_known() && !side.is_opaque();
        // With a key of no known type, the engine checks nothing until the key is known.
        if ty == Type::Any
            || has_failed(value)
            || has_failed(&key)
            || (key.is_untyped_opaque() && !self.assume())
        {
            return Value::OPAQUE;
        }
        let key_type = match ty {
            Type::List(_) | Type::Tuple(_) => Type::Number,
            Type::Map(_) | Type::Object(_) => Type::String,
            _ => return self.refuse_index(value, subject, at),
        };
        match self.primitive(key, &key_type, Actor::Index, at, key_span) {
            Some(_) => ty
                .element()
                .cloned()
                .map_or(Value::OPAQUE, Value::opaque)
                .marked(value.deep_mark().only_secret()),
            None => Value::failed(Type::Any),
        }
    }

    /// The engine applies the steps of a splat to an unknown element, to find the type of the result.
    pub(super) fn splat_of_opaque(&mut self, value: &Value, each: &[Step], subject: Span) -> Value {
        self.uncertainty.fallible_operations += 1;
        let (Type::List(element) | Type::Set(element)) = value.ty() else {
            return Value::OPAQUE;
        };
        let mark = value.mark.only_secret();
        let result = self.traverse(
            Value::opaque(Type::clone(&element)).marked(mark),
            subject,
            each,
        );
        Value::opaque(Type::list(result.ty())).marked(mark)
    }
}
