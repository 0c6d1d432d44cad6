//! What the evaluator is told of each resource's type, if a provider's schemas are at hand.

use crate::base::source::{Sources, Span, Text};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::expr::no_such_attribute;
use crate::lang::syntax::{ExprKind, Step, StepKind};
use crate::lang::value::{Attribute, Origin, Rank, Type, Value};
use crate::plan::config::{Module, Repetition, Resource, Target};
use std::sync::Arc;

/// An attribute of a resource, or one type of its nested blocks.
pub struct SchemaAttribute {
    pub name: Text,
    pub ty: Type,
    /// The provider may choose the value, or add to the one that is given.
    pub is_computed: bool,
    pub is_secret: bool,
}

pub struct ResourceSchema {
    /// The object type of one instance.
    pub(super) ty: Type,
    attributes: Vec<SchemaAttribute>,
}

impl ResourceSchema {
    pub fn new(attributes: impl IntoIterator<Item = SchemaAttribute>) -> ResourceSchema {
        let attributes: Vec<SchemaAttribute> = attributes.into_iter().collect();
        let typed = attributes
            .iter()
            .map(|it| Attribute::required(it.name.clone(), it.ty.without_optional()));
        ResourceSchema {
            ty: Type::object(typed),
            attributes,
        }
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&SchemaAttribute> {
        self.attributes
            .iter()
            .find(|attribute| attribute.name == name)
    }
}

/// The schemas of a job's resources, by each resource's header.
#[derive(Clone, Default)]
pub struct Schemas(foldhash::HashMap<Span, Arc<ResourceSchema>>);

impl Schemas {
    pub fn insert(&mut self, resource: &Resource, schema: Arc<ResourceSchema>) {
        self.0.insert(resource.header, schema);
    }

    pub(super) fn of(&self, resource: &Resource) -> Option<&ResourceSchema> {
        self.0.get(&resource.header).map(Arc::as_ref)
    }

    /// An error for each reference that spells out an attribute which the resource does not have, as in
    /// `aws_vpc.main[0].cdir`. The engines refuse that even under `try`, and in a block with no instances.
    pub fn misnamed_attributes(&self, module: &Module, sources: &Sources) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        if self.0.is_empty() {
            return problems;
        }
        module.for_each_slot(|slot| {
            if !module.resolves_names_in(slot) || !slot.dynamics.is_empty() {
                return;
            }
            slot.expr.walk(&mut |reference| {
                if let ExprKind::Reference(_, all_steps) = &reference.kind
                    && let Some((Target::Resource(id), steps)) = module.target_of(reference)
                    && let Some(schema) = self.of(&module.resources[id])
                    && let Some(step) = attribute_step(&module.resources[id], steps)
                    && let StepKind::Attribute(name) = &step.kind
                    && schema.attribute(name).is_none()
                {
                    let before = all_steps.iter().take_while(|it| it.span != step.span);
                    let object =
                        before.fold(reference.span.before(), |object, it| object.to(it.span));
                    let name =
                        Value::string(name.clone()).at(Origin::new(step.span, Rank::Configuration));
                    problems.push(no_such_attribute(
                        &Value::opaque(schema.ty.clone()),
                        object,
                        &name,
                        sources,
                    ));
                }
            });
        });
        problems
    }
}

/// The step that names an attribute, if the steps before it name one instance with a literal key.
fn attribute_step<'s>(resource: &Resource, steps: &'s [Step]) -> Option<&'s Step> {
    let is_repeated = matches!(
        resource.repetition,
        Repetition::Count(_) | Repetition::ForEach(_)
    );
    match steps {
        [attribute, ..] if !is_repeated => Some(attribute),
        [
            Step {
                kind: StepKind::Index(key),
                ..
            },
            attribute,
            ..,
        ] if matches!(key.kind, ExprKind::Literal(_)) => Some(attribute),
        _ => None,
    }
}
