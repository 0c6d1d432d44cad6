//! References, attributes, indexes and splats.

use super::{Actor, Evaluator, Events, Failure, Names};
use crate::base::source::{Span, Text};
use crate::lang::functions::Fault;
use crate::lang::syntax::{Expr, Root, Step, StepKind};
use crate::lang::value::{Attribute, Form, Kind, Type, Value};

impl Evaluator<'_> {
    pub(super) fn reference(&mut self, root: &Root, steps: &[Step], span: Span) -> Value {
        let root_span = Span {
            end: span.end.min(span.start + root.len() as u32),
            ..span
        };
        let bound = self
            .bindings
            .iter()
            .rev()
            .find(|(name, _)| name == root.text());
        let (value, used) = match (bound, self.names) {
            (Some((_, value)), _) => {
                follow_attributes(value, steps, &mut self.context.events.borrow_mut())
            }
            (None, Names::Scope(scope)) => scope.resolve(root, steps),
            (None, Names::Given(given)) => match given.get(root) {
                Some(value) => (value.clone().marked(given.mark.only_secret()), 0),
                None => {
                    return self.fail(
                        Actor::Template,
                        root_span,
                        root_span,
                        given,
                        Fault::NotGiven {
                            name: root.text().clone(),
                            given: given.clone(),
                        },
                    );
                }
            },
            (None, Names::None) => {
                let name = Value::OPAQUE.at(self.origin(span));
                return self.fail(
                    Actor::Key,
                    span,
                    span,
                    &name,
                    Fault::NotConstant { is_call: false },
                );
            }
        };
        if used == steps.len() {
            return value;
        }
        let read = steps[..used]
            .last()
            .map_or(root_span, |last| root_span.to(last.span));
        self.traverse(value, read, &steps[used..])
    }

    /// Applies steps to a value, which the expression at `subject` gave.
    pub(super) fn traverse(
        &mut self,
        mut value: Value,
        mut subject: Span,
        steps: &[Step],
    ) -> Value {
        for (position, step) in steps.iter().enumerate() {
            let at = subject.to(step.span);
            let failures = self.failures.len();
            // Older engines give up on `try` when a name is partly unknown before its first computed step.
            self.uncertainty.opaque_results +=
                usize::from(value.has_opaque() && !super::is_static(step));
            value = match &step.kind {
                StepKind::Attribute(name) => self.attribute(&value, name, subject, step.span),
                StepKind::Index(key) => self.index(&value, key, subject, at),
                StepKind::Splat(each) => self.splat(&value, each, subject, at),
            };
            if let [
                ..,
                Failure {
                    fault:
                        Fault::MissingKey {
                            collection, key, ..
                        },
                    ..
                },
            ] = &self.failures[failures..]
            {
                let then = || steps[position + 1..].last()?.name().cloned();
                self.context
                    .events
                    .borrow_mut()
                    .missed(collection, key, at, then);
            }
            subject = at;
        }
        value
    }

    fn attribute(&mut self, value: &Value, name: &Text, subject: Span, step: Span) -> Value {
        match &value.kind {
            Kind::Mapping(mapping) => match mapping.entry(name) {
                Some(entry) => {
                    self.context.events.borrow_mut().read(entry);
                    entry.value.clone().marked(value.mark)
                }
                None => {
                    let key = Value::from(Kind::String(name.clone())).at(self.origin(step));
                    self.missing_key(value, subject, &key, step, subject.to(step))
                }
            },
            Kind::Opaque(_) if !value.ty().is_primitive() && !value.ty().is_sequence() => {
                let key = Value::from(Kind::String(name.clone())).at(self.origin(step));
                self.member_of_opaque(value, &key, subject, subject.to(step))
            }
            Kind::Failed(ty) => Value::failed(member_type(ty, Some(name)).unwrap_or(Type::Any)),
            _ => self.needs(
                Actor::Attribute,
                subject.to(step),
                subject,
                value,
                "an object",
            ),
        }
    }

    /// Records that a value of this type cannot be indexed.
    pub(super) fn refuse_index(&mut self, value: &Value, subject: Span, at: Span) -> Value {
        let needed = match value.ty() {
            Type::Set(_) => "a list, which `tolist()` makes of a set",
            _ => "a list or a map",
        };
        self.needs(Actor::Index, at, subject, value, needed)
    }

    fn index(&mut self, value: &Value, key_expr: &Expr, subject: Span, at: Span) -> Value {
        let key = self.eval(key_expr);
        let key_type = match &value.kind {
            Kind::Null(_) => {
                return self.needs(Actor::Index, at, subject, value, "a list or a map");
            }
            _ if key.is_null() => {
                return self.needs(
                    Actor::Index,
                    at,
                    key_expr.span,
                    &key,
                    "a string or a number",
                );
            }
            _ if value.is_opaque() || key.is_opaque() => {
                self.track(|tracker| tracker.use_all(value));
                return self.index_with_opaque(value, key, subject, key_expr.span, at);
            }
            Kind::Failed(ty) => {
                return Value::failed(member_type(ty, key.as_text()).unwrap_or(Type::Any));
            }
            _ if !key.is_known() => {
                return Value::failed(
                    value
                        .ty_of_elements()
                        .filter(|_| key.ty() != Type::Any)
                        .cloned()
                        .unwrap_or(Type::Any),
                );
            }
            Kind::Mapping(_) => Type::String,
            Kind::Sequence(sequence) if sequence.form != Form::Set => Type::Number,
            _ => return self.refuse_index(value, subject, at),
        };
        if key.as_text().is_some_and(|text| {
            key_type == Type::Number && crate::lang::value::Number::parse(text).is_err()
        }) && value.origin.rank > key.origin.rank
        {
            return self.needs(
                Actor::Index,
                at,
                subject,
                value,
                "a map or an object for this key",
            );
        }
        let Some(key) = self.primitive(key, &key_type, Actor::Index, at, key_expr.span) else {
            return Value::failed(Type::Any);
        };
        let found = match &key.kind {
            Kind::String(name) => {
                let entry = value.as_mapping().and_then(|mapping| mapping.entry(name));
                entry
                    .inspect(|entry| self.context.events.borrow_mut().read(entry))
                    .map(|entry| &entry.value)
            }
            Kind::Number(number) => number
                .as_i64()
                .and_then(|index| value.items().get(usize::try_from(index).ok()?)),
            _ => return Value::OPAQUE,
        };
        match found {
            Some(found) => found
                .clone()
                .marked(value.mark)
                .marked(key.mark.only_secret()),
            None => self.missing_key(value, subject, &key, key_expr.span, at),
        }
    }

    fn missing_key(
        &mut self,
        collection: &Value,
        collection_span: Span,
        key: &Value,
        key_span: Span,
        at: Span,
    ) -> Value {
        let fault = Fault::MissingKey {
            collection: collection.clone(),
            key: key.clone(),
            collection_span,
        };
        if self.context.host.blames_key(key, collection) {
            self.fail(Actor::Index, at, key_span, key, fault)
        } else {
            self.fail(Actor::Index, at, collection_span, collection, fault)
        }
    }

    fn splat(&mut self, value: &Value, each: &[Step], subject: Span, at: Span) -> Value {
        let items = match &value.kind {
            Kind::Opaque(_) => return self.splat_of_opaque(value, each, subject),
            Kind::Failed(_) => return Value::failed(Type::Any),
            Kind::Null(ty) if ty.is_sequence() => {
                return self.needs(Actor::Word("[*]"), at, subject, value, "a list");
            }
            Kind::Null(_) => &[],
            Kind::Sequence(sequence) => &sequence.items[..],
            _ => std::slice::from_ref(value),
        };
        if !self.context.spend(items.len(), at) {
            return Value::OPAQUE;
        }
        let (before, mark) = (self.failures.len(), value.mark.only_secret());
        let results: Vec<Value> = items
            .iter()
            .map(|item| self.traverse(item.clone().marked(mark), subject, each))
            .collect();
        let element = value.as_sequence().and_then(|_| value.ty_of_elements());
        // With no element, the engine tries the steps on an unknown one, so `list(string)` refuses `[*].a` even then.
        if let Some(ty) = element.filter(|ty| items.is_empty() && type_after(ty, each).is_none()) {
            let unknown = Value::opaque(ty.clone()).at(value.origin.derived());
            self.traverse(unknown.marked(mark), self.with_star(subject, each), each);
        }
        let result = match (element, results.first()) {
            _ if self.failures.len() > before => {
                let after = |ty: &Type| type_after(ty, each).unwrap_or(Type::Any);
                let per_item = || Type::tuple(items.iter().map(|item| after(&item.ty())));
                let failed = Value::failed(
                    element.map_or_else(per_item, |element| Type::list(after(element))),
                );
                return if value.has_opaque() {
                    Value::OPAQUE
                } else {
                    failed
                };
            }
            (None, _) => Value::tuple(results),
            (Some(_), _) if !results.iter().all(Value::has_exact_type) => {
                Value::list(Type::Any, results)
            }
            (Some(_), Some(first)) => Value::list(first.ty(), results),
            (Some(element), None) => {
                type_after(element, each).map_or(Value::OPAQUE, |ty| Value::list(ty, results))
            }
        };
        // Terraform 1.5 marks the result itself only for a sequence that has elements.
        let may_lose_mark = value.items().is_empty();
        let outer_mark = if may_lose_mark { mark } else { value.mark };
        result.at(value.origin.derived()).marked(outer_mark)
    }

    /// The `var.a[*]` of `var.a[*].b`, which names the elements in a message.
    fn with_star(&self, subject: Span, each: &[Step]) -> Span {
        let Some(first) = each.first() else {
            return subject;
        };
        let span = subject.to(first.span.before());
        let dot = u32::from(self.context.sources.text(span).ends_with('.'));
        Span {
            end: span.end - dot,
            ..span
        }
    }
}

/// Takes the leading attributes that exist, and copies only what they lead to.
fn follow_attributes(mut value: &Value, steps: &[Step], events: &mut Events) -> (Value, usize) {
    let mut mark = value.mark;
    let mut used = 0;
    while let Some(StepKind::Attribute(name)) = steps.get(used).map(|step| &step.kind)
        && let Some(entry) = value.as_mapping().and_then(|mapping| mapping.entry(name))
    {
        events.read(entry);
        value = &entry.value;
        mark = mark.max(value.mark);
        used += 1;
    }
    (value.clone().marked(mark), used)
}

pub(super) fn member_type(ty: &Type, name: Option<&Text>) -> Option<Type> {
    match ty {
        Type::Any => Some(Type::Any),
        Type::Object(attributes) => {
            Attribute::find(attributes, name?).map(|attribute| attribute.ty.clone())
        }
        _ => ty.element().cloned(),
    }
}

/// The type that steps lead to, for a splat over an empty list.
fn type_after(element: &Type, steps: &[Step]) -> Option<Type> {
    steps
        .iter()
        .try_fold(element.clone(), |ty, step| match &step.kind {
            StepKind::Splat(_) => None,
            StepKind::Attribute(_) if ty.is_sequence() => None,
            _ => member_type(&ty, step.name()),
        })
}
