//! Traces through a reference: to an element, a local, a module's output or a resource's argument.
//!
//! `module.net["a"].id` leads to the expression of `output "id"`, in the instance of the module for the key `a`.

use super::Tracer;
use super::demand::{Demand, Extent, index_of, is_set, key_of};
use super::frames::{Element, FrameId, Referent, Term, memoized};
use super::trail::{CauseKind, HopKind, Influence, Trail};
use crate::base::ids::Id;
use crate::base::source::Text;
use crate::lang::diagnostic::{Message, plain, quote, say};
use crate::lang::syntax::{Root, Step};
use crate::lang::value::{PathStep, Value};
use crate::plan::config::{Local, ModuleCall, Output, Repetition, Resource};
use crate::plan::instances::Instance;
use ecow::eco_format;

/// A reference to a resource or to a module call, and the part of it that is demanded.
#[derive(Clone, Copy)]
struct BlockRead<'r, 'a> {
    term: Term<'a>,
    demand: &'r Demand,
    trail: &'r Trail,
}

impl<'a> Tracer<'_, 'a> {
    pub(super) fn reference(
        &mut self,
        term: Term<'a>,
        root: &Root,
        steps: &'a [Step],
        demand: &Demand,
        trail: &Trail,
    ) {
        let instance = self.frames.instance(term.frame);
        let (referent, used) = self.frames.referent(term.frame, root, steps);
        let value = self.frames.value_of(term.frame, &referent);
        for demand in &self.before_steps(
            term,
            &value,
            steps.get(used..).unwrap_or_default(),
            demand,
            trail,
        ) {
            let read = BlockRead {
                term,
                demand,
                trail,
            };
            match &referent {
                Referent::ElementKey(element) => self.element_key(element, trail),
                Referent::ElementValue(element) => self.element_value(element, demand, trail),
                Referent::Pair(element) => self.pair(root, element, &value, demand, trail),
                Referent::Variable(id) => self.variable(instance, *id, demand, trail),
                Referent::Local(id) => self.local(instance, *id, demand, trail),
                Referent::Call(id) => self.module_call(*id, &value, read),
                Referent::Resource(id) => self.resource(*id, &value, read),
                Referent::Own(resource, frame) => {
                    if !self.argument(resource, *frame, demand, trail) {
                        self.add_opaque_read(
                            "self".into(),
                            &value,
                            CauseKind::Attribute(None),
                            read,
                        );
                    }
                }
                Referent::Count(_, count) if self.follows_count => {
                    self.follow_whole(*count, &trail.computed());
                }
                Referent::Count(..) | Referent::Given(_) => {}
            }
        }
    }

    /// The address of something in a module instance.
    pub(super) fn address(&self, instance: &Instance, own: Message) -> Message {
        self.frames.evaluation.inside(instance.id, own)
    }

    fn pair(
        &mut self,
        name: &str,
        element: &Element<'a>,
        pair: &Value,
        demand: &Demand,
        trail: &Trail,
    ) {
        let trail = match trail.name_for_literals() {
            Some(_) => trail.clone(),
            None => trail.named(plain!("{name}"), pair.clone(), &demand.path),
        };
        match demand.split() {
            Some((step, _)) if key_of(step) == "key" => self.element_key(element, &trail),
            Some((_, rest)) => self.element_value(element, &rest, &trail),
            None => self.element_value(element, &Demand::WHOLE, &trail),
        }
    }

    fn element_key(&mut self, element: &Element<'a>, trail: &Trail) {
        let collection = self.frames.value(element.collection);
        let demand = match &element.step {
            Some(step) if is_set(&collection) => Demand::whole_at(std::slice::from_ref(step)),
            Some(PathStep::Index(_)) if self.follows_count => {
                return self.follow(element.collection, &Demand::SHAPE, &trail.computed());
            }
            Some(PathStep::Index(_)) => return,
            Some(step) => Demand::of(Extent::Key).under(std::slice::from_ref(step)),
            None => Demand::SHAPE,
        };
        self.follow(element.collection, &demand, trail);
    }

    fn element_value(&mut self, element: &Element<'a>, demand: &Demand, trail: &Trail) {
        match &element.step {
            Some(step) => self.follow(
                element.collection,
                &demand.under(std::slice::from_ref(step)),
                trail,
            ),
            None => self.follow_whole(element.collection, &trail.computed()),
        }
    }

    fn local(&mut self, instance: &'a Instance, id: Id<Local>, demand: &Demand, trail: &Trail) {
        let local = &self.frames.evaluation.module(instance).locals[id];
        let name = self.address(instance, plain!("local.{}", local.name));
        let trail = trail
            .through(HopKind::Local(id), instance, local.name_span)
            .under_name(&local.name)
            .named(name, memoized(&instance.locals[id]), &demand.path);
        self.follow(self.frames.term(instance, &local.value), demand, &trail);
    }

    fn output(
        &mut self,
        child: &'a Instance,
        id: Id<Output>,
        demand: &Demand,
        read: BlockRead<'_, 'a>,
    ) {
        let output = &self.frames.evaluation.module(child).outputs[id];
        let name = self.address(child, plain!("output.{}", output.name));
        let trail = read
            .trail
            .through(
                HopKind::Output(id, read.term.expr.span),
                child,
                output.value.span,
            )
            .under_name(&output.name)
            .named(name, memoized(&child.outputs[id]), &demand.path);
        self.follow(self.frames.term(child, &output.value), demand, &trail);
    }

    /// Follows the `count` or `for_each` of a block as far as the demand depends on it. Gives the key of the
    /// demanded instance (`None` for all) and the demand on each. Gives nothing if only the keys are demanded.
    fn repetition<'d>(
        &mut self,
        repetition: &'a Repetition,
        address: &Text,
        read: BlockRead<'d, 'a>,
    ) -> Option<(Option<&'d PathStep>, Demand)> {
        let BlockRead {
            term,
            demand,
            trail,
        } = read;
        let Some(expr) = repetition.expr() else {
            return Some((None, demand.clone()));
        };
        let instance = self.frames.instance(term.frame);
        let term = self.frames.term(instance, expr);
        let trail = trail
            .through(HopKind::Instances(address.clone()), instance, expr.span)
            .computed();
        if matches!(repetition, Repetition::Enabled(_)) {
            self.follow_whole(term, &trail.selecting(Influence::Condition));
            return Some((None, demand.clone()));
        }
        match demand.split() {
            Some((step, rest)) if rest.is_own_key() => {
                let value = self.frames.value(term);
                let key = key_of(step);
                self.spend(value.items().len() / 8, expr.span);
                let in_set = value
                    .items()
                    .iter()
                    .position(|item| item.as_str() == Some(&key));
                match in_set {
                    Some(index) => {
                        self.follow(term, &Demand::whole_at(&[PathStep::Index(index)]), &trail)
                    }
                    None if matches!(repetition, Repetition::ForEach(_)) => {
                        self.follow(term, demand, &trail)
                    }
                    None => {}
                }
                None
            }
            Some((step, rest)) => Some((Some(step), rest)),
            None if demand.is_own_shape() => {
                self.follow(term, &Demand::SHAPE, &trail);
                None
            }
            None => {
                self.follow(term, &Demand::SHAPE, &trail.selecting(Influence::Key));
                Some((None, Demand::WHOLE))
            }
        }
    }

    fn module_call(&mut self, id: Id<ModuleCall>, value: &Value, read: BlockRead<'_, 'a>) {
        let instance = self.frames.instance(read.term.frame);
        let call = &self.frames.evaluation.module(instance).calls[id];
        let address = eco_format!("module.{}", call.name);
        let Some((key, rest)) = self.repetition(&call.repetition, &address, read) else {
            return;
        };
        let repeated = self.frames.of_call(instance, id);
        let mut children = instance.calls[id]
            .get()
            .map_or(&[][..], |called| &called.children);
        if children.is_empty() && !repeated.instances.is_empty() {
            let name = self.address(instance, plain!("{address}"));
            return self.add_opaque_read(name, value, CauseKind::Unfollowed, read);
        }
        if let Some(key) = key {
            let Some(&position) = repeated.positions.get(&key_of(key)) else {
                self.repetition(
                    &call.repetition,
                    &address,
                    BlockRead {
                        demand: &Demand::SHAPE,
                        ..read
                    },
                );
                return;
            };
            children = &children[position..=position];
        }
        for child in children {
            let outputs = &self.frames.evaluation.module(child).outputs;
            match rest.split() {
                Some((_, inner)) if inner.is_own_key() => {}
                Some((name, inner)) => match outputs.id(&key_of(name)) {
                    Some(output) => self.output(child, output, &inner, read),
                    None => {
                        let name = self.address(instance, plain!("{address}"));
                        self.add_opaque_read(name, value, CauseKind::NoOutput(child.id), read);
                    }
                },
                None if rest.is_own_shape() => {}
                None => outputs
                    .ids()
                    .for_each(|id| self.output(child, id, &rest, read)),
            }
        }
    }

    fn resource(&mut self, id: Id<Resource>, value: &Value, read: BlockRead<'_, 'a>) {
        let instance = self.frames.instance(read.term.frame);
        let resource = &self.frames.evaluation.module(instance).resources[id];
        let name = self.address(instance, plain!("{}", resource.address));
        let Some((key, rest)) = self.repetition(&resource.repetition, &resource.address, read)
        else {
            return;
        };
        let repeated = self.frames.of_resource(instance, id);
        let position = match key {
            Some(key) if !repeated.is_opaque() => repeated.positions.get(&key_of(key)).copied(),
            _ => Some(0),
        };
        let Some(position) = position.filter(|it| *it < repeated.instances.len()) else {
            self.repetition(
                &resource.repetition,
                &resource.address,
                BlockRead {
                    demand: &Demand::SHAPE,
                    ..read
                },
            );
            return;
        };
        let (_, frame) = repeated.instances[position];
        if !rest.is_own_shape() && !self.argument(resource, frame, &rest, read.trail) {
            let owner = (instance.id, id, position);
            self.add_opaque_read(name, value, CauseKind::Attribute(Some(owner)), read);
        }
    }

    /// Follows an attribute to the argument that sets it. `false` if there is none, or if it is null, since the
    /// provider then decides the attribute.
    fn argument(
        &mut self,
        resource: &'a Resource,
        frame: FrameId,
        demand: &Demand,
        trail: &Trail,
    ) -> bool {
        let Some((step, rest)) = demand.split().filter(|(step, _)| index_of(step).is_none()) else {
            return false;
        };
        let name = match key_of(step) {
            name if name == "output" && resource.is_terraform_data() => "input".to_owned(),
            name => name,
        };
        let Some(expr) = resource.body.get(&name) else {
            return false;
        };
        let term = Term { expr, frame };
        let value = self.frames.value(term);
        let is_set = !value.is_null();
        let instance = self.frames.instance(frame);
        let own = eco_format!("{}.{name}", resource.address);
        let address = self.address(instance, plain!("{own}"));
        let trail = trail
            .through(HopKind::Attribute(own), instance, expr.span)
            .under_name(&name)
            .named(address, value, &rest.path);
        self.follow(term, &rest, &trail);
        is_set
    }

    fn add_opaque_read(
        &mut self,
        name: Message,
        value: &Value,
        kind: CauseKind,
        read: BlockRead<'_, 'a>,
    ) {
        let name = say!("{}{}", name, quote::steps(value, None, &read.demand.path));
        self.add_unknown(name, kind, read.term.expr.span, read.trail);
    }
}
