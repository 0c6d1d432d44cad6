//! The arguments and nested blocks of resources, and of provider blocks.

use super::instance::Expanded;
use super::repetition::Expansion;
use super::state::InstanceContext;
use super::{Each, Instance, Site, attributes, conditions, repetition};
use crate::base::ids::Id;
use crate::lang::expr::{Actor, Evaluator};
use crate::lang::syntax::{Block, Body, Expr, Name};
use crate::lang::value::{Entry, Type, Value};
use crate::plan::config::{Dynamic, Import, Resource, ResourceMode};
use std::cell::LazyCell;

pub struct ResourceInstance<'a> {
    pub instance: Id<Instance>,
    pub resource: &'a Resource,
    pub each: Each,
    pub arguments: Arguments<'a>,
}

/// An evaluated `provider` block.
pub struct ProviderInstance<'a> {
    pub instance: Id<Instance>,
    pub block: &'a Block,
    pub arguments: Arguments<'a>,
}

/// The evaluated body of a block.
#[derive(Default)]
pub struct Arguments<'a> {
    pub attributes: Vec<Argument<'a>>,
    pub blocks: Vec<NestedBlock<'a>>,
}

pub struct Argument<'a> {
    pub name: &'a Name,
    pub expr: &'a Expr,
    /// Opaque if it failed.
    pub value: Value,
    pub site: Site<'a>,
}

/// One block as it is written, which stands for any number if it is `dynamic`.
pub struct NestedBlock<'a> {
    pub kind: &'a Name,
    /// The `for_each` of a `dynamic` block.
    pub repeated_by: Option<Argument<'a>>,
    /// `None` if their number is opaque.
    pub bodies: Option<Vec<Arguments<'a>>>,
}

impl<'a> Arguments<'a> {
    /// Visits the attributes at every depth.
    pub fn for_each<'s>(&'s self, visit: &mut impl FnMut(&'s Argument<'a>)) {
        self.attributes.iter().for_each(&mut *visit);
        for body in self
            .blocks
            .iter()
            .flat_map(|block| block.bodies.iter().flatten())
        {
            body.for_each(visit);
        }
    }
}

/// `None` in a cycle.
pub fn expanded<'s>(here: InstanceContext<'s, '_>, id: Id<Resource>) -> Option<&'s Expanded> {
    here.instance.resources[id].force(|| {
        let resource = &here.module().resources[id];
        let expansion = repetition::expand(here, &resource.repetition);
        // Until it is opened, the engine takes the whole of an ephemeral resource as unknown.
        if resource.mode == ResourceMode::Ephemeral {
            return Expanded {
                expansion,
                value: Value::OPAQUE,
                is_evaluated: false,
            };
        }
        let is_read = here.module().is_referred_to(id);
        let is_evaluated = is_read && here.state.setup.uses_likely_values;
        let mut instances = Vec::new();
        if is_evaluated {
            evaluate_instances(here, resource, &expansion, Some(&mut instances));
        }
        let unevaluated = LazyCell::new(|| attributes::instance_value(here, resource, &[]));
        let value = expansion.value(|position| match instances.get(position) {
            Some(value) => value.clone(),
            None => unevaluated.clone(),
        });
        Expanded {
            expansion,
            value,
            is_evaluated,
        }
    })
}

pub fn evaluate_resource(here: InstanceContext<'_, '_>, id: Id<Resource>) {
    if let Some(expanded) = expanded(here, id).filter(|expanded| !expanded.is_evaluated) {
        evaluate_instances(
            here,
            &here.module().resources[id],
            &expanded.expansion,
            None,
        );
    }
}

/// Evaluates the conditions and the body of each instance, and adds the value of each to `values`.
fn evaluate_instances<'a>(
    here: InstanceContext<'_, 'a>,
    resource: &'a Resource,
    expansion: &Expansion,
    mut values: Option<&mut Vec<Value>>,
) {
    let site = here.site().under(resource.repetition.expr());
    let mut given = Vec::new();
    for each in expansion.instances() {
        given.clear();
        // A failed precondition is there to keep the arguments from being evaluated.
        if conditions::all_hold(here, &site, &resource.conditions, &each, None) {
            let given = values.is_some().then_some(&mut given);
            let arguments = here.within(&site, &each, |evaluator| {
                body(here, evaluator, &resource.body, &site, given)
            });
            if here.state.setup.keeps_arguments {
                let instance = ResourceInstance {
                    instance: here.instance.id,
                    resource,
                    each,
                    arguments,
                };
                here.state.events.borrow_mut().resources.push(instance);
            }
        }
        if let Some(values) = &mut values {
            // The attributes take memory, which the budget must bound.
            let fits = here.state.context.spend(2 * given.len(), resource.header);
            values.push(attributes::instance_value(
                here,
                resource,
                if fits { &given } else { &[] },
            ));
        }
    }
}

pub fn evaluate_provider<'a>(here: InstanceContext<'_, 'a>, block: &'a Block) {
    let site = here.site().inside(super::Block::Provider);
    let arguments = here.within(&site, &Each::None, |evaluator| {
        body(here, evaluator, &block.body, &site, None)
    });
    if here.state.setup.keeps_arguments {
        let mut events = here.state.events.borrow_mut();
        arguments.for_each(&mut |argument| events.handed_over.push(argument.value.clone()));
        events.providers.push(ProviderInstance {
            instance: here.instance.id,
            block,
            arguments,
        });
    }
}

/// The result is empty unless arguments are kept. The value of each attribute is also added to `values`.
fn body<'a>(
    here: InstanceContext<'_, 'a>,
    evaluator: &mut Evaluator<'_>,
    written: &'a Body,
    site: &Site<'a>,
    mut values: Option<&mut Vec<Value>>,
) -> Arguments<'a> {
    let keeps = here.state.setup.keeps_arguments;
    let mut arguments = Arguments::default();
    for attribute in &written.attributes {
        let expr = &attribute.value;
        let value = evaluator.value(expr);
        record(here, evaluator, expr, site);
        if let Some(values) = &mut values {
            values.push(value.clone());
        }
        if keeps {
            arguments.attributes.push(Argument {
                name: &attribute.name,
                expr,
                value,
                site: site.clone().under([expr]),
            });
        }
    }
    for block in &written.blocks {
        let nested = nested_block(here, evaluator, block, site);
        if keeps {
            arguments.blocks.push(nested);
        }
    }
    arguments
}

fn nested_block<'a>(
    here: InstanceContext<'_, 'a>,
    evaluator: &mut Evaluator<'_>,
    block: &'a Block,
    site: &Site<'a>,
) -> NestedBlock<'a> {
    if block.kind.text != "dynamic" {
        let bodies = Some(vec![body(here, evaluator, &block.body, site, None)]);
        return NestedBlock {
            kind: &block.kind,
            repeated_by: None,
            bodies,
        };
    }
    let kind = block.labels.first().unwrap_or(&block.kind);
    let Some(dynamic) = Dynamic::of(block) else {
        return NestedBlock {
            kind,
            repeated_by: None,
            bodies: None,
        };
    };
    let expr = dynamic.collection;
    let collection = evaluator.value(expr);
    if !collection.is_collection() && (collection.is_known() || collection.ty().is_primitive()) {
        let needed = "a list, set or map in `for_each`";
        evaluator.needs(
            Actor::Word("dynamic"),
            expr.span,
            expr.span,
            &collection,
            needed,
        );
    }
    record(here, evaluator, expr, site);

    here.state
        .context
        .track(|tracker| tracker.use_keys(&collection));
    let site = site.clone().under([expr]);
    let mut bodies = None;
    if collection.is_collection()
        && here
            .state
            .context
            .spend(4 * collection.child_count(), expr.span)
    {
        let one_body = |(key, value)| {
            let pair = Value::object(vec![Entry::new("key", key), Entry::new("value", value)]);
            evaluator.binding(dynamic.iterator.into(), pair, |evaluator| {
                body(here, evaluator, dynamic.content, &site, None)
            })
        };
        bodies = Some(collection.pairs().map(one_body).collect());
    }
    NestedBlock {
        kind,
        repeated_by: Some(Argument {
            name: kind,
            expr,
            value: collection,
            site,
        }),
        bodies,
    }
}

/// Records what failed in one argument, and any problem in it that waited for it to be reached.
fn record<'a>(
    here: InstanceContext<'_, 'a>,
    evaluator: &mut Evaluator<'_>,
    expr: &'a Expr,
    site: &Site<'a>,
) {
    for problem in here
        .module()
        .latent_problems
        .iter()
        .filter(|problem| expr.span.contains(problem.span()))
    {
        let reached = &mut here.state.events.borrow_mut().latent_problems;
        if !reached.iter().any(|known| known.span() == problem.span()) {
            reached.push(problem);
        }
    }
    if !evaluator.failures.is_empty() {
        here.state
            .record(&site.clone().under([expr]), evaluator.failures.drain(..));
    }
}

/// A plan evaluates what identifies each object to import, even one that is in the state already.
pub fn evaluate_import<'a>(here: InstanceContext<'_, 'a>, import: &'a Import) {
    // Only the root module may import, and the engine says so.
    if here.instance.parent.is_some() {
        return;
    }
    let site = here.site().under(import.repetition.expr());
    let instances: Vec<Each> = match import.repetition.expr() {
        // Unlike a resource's, this `for_each` takes a list too.
        Some(collection) => here
            .value_of(collection)
            .pairs()
            .map(|(key, value)| Each::Entry(key, value))
            .collect(),
        None => vec![Each::None],
    };
    for each in &instances {
        for argument in &import.identifiers {
            let expr = &argument.value;
            let value = here.within(&site.clone().under([expr]), each, |evaluator| {
                let value = evaluator.value(expr);
                if argument.name.text == "id" {
                    evaluator.primitive(
                        value.clone(),
                        &Type::String,
                        Actor::Word("import"),
                        expr.span,
                        expr.span,
                    );
                }
                value
            });
            if here.state.setup.keeps_arguments {
                here.state.events.borrow_mut().handed_over.push(value);
            }
        }
    }
}
