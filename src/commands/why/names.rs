//! Traces through a reference: to an element, a local, a module's output or a resource's argument.

use super::demand::{Demand, Extent, index_of, is_set, key_of};
use super::frames::{Element, FrameId, Target, Term, held};
use super::trace::Tracer;
use super::trail::{Ending, Role, Trail};
use crate::base::ids::Id;
use crate::lang::diagnostic::{Message, plain, quote, say};
use crate::lang::syntax::Step;
use crate::lang::value::{PathStep, Value};
use crate::plan::config::{Local, ModuleCall, Output, Repetition, Resource};
use crate::plan::instances::Instance;

/// A reference to a resource or to a module call, and the part that is asked of it.
#[derive(Clone, Copy)]
struct Reading<'r, 'a> {
    term: Term<'a>,
    demand: &'r Demand,
    trail: &'r Trail,
}

impl<'a> Tracer<'_, 'a> {
    pub fn reference(
        &mut self,
        term: Term<'a>,
        root: &str,
        steps: &'a [Step],
        demand: &Demand,
        trail: &Trail,
    ) {
        let instance = self.frames.instance(term.frame);
        let (target, used) = self.frames.target(term.frame, root, steps);
        let value = self.frames.value_of(term.frame, &target);
        for demand in &self.before_steps(term, &value, &steps[used..], demand, trail) {
            let reading = Reading {
                term,
                demand,
                trail,
            };
            match &target {
                Target::ElementKey(element) => self.element_key(element, trail),
                Target::ElementValue(element) => self.element_value(element, demand, trail),
                Target::Pair(element) => self.pair(root, element, &value, demand, trail),
                Target::Variable(id) => self.variable(instance, *id, demand, trail),
                Target::Local(id) => self.local(instance, *id, demand, trail),
                Target::Call(id) => self.module_call(*id, &value, reading),
                Target::Resource(id) => self.resource(*id, &value, reading),
                Target::Own(resource, frame) => {
                    if !self.argument(resource, *frame, demand, trail) {
                        self.note_opaque("self".into(), &value, Ending::Attribute, reading);
                    }
                }
                Target::Given(_) => {}
            }
        }
    }

    /// The address of something in a module instance.
    pub fn address(&self, instance: &Instance, own: Message) -> Message {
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
        let trail = match trail.holder_of_literals() {
            Some(_) => trail.clone(),
            None => trail.held_by(plain!("{name}"), pair.clone(), &demand.path),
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
            Some(PathStep::Index(_)) => return,
            Some(step) => Demand::of(Extent::Key).under(std::slice::from_ref(step)),
            None => Demand::SHAPE,
        };
        self.trace(element.collection, &demand, trail);
    }

    fn element_value(&mut self, element: &Element<'a>, demand: &Demand, trail: &Trail) {
        match &element.step {
            Some(step) => self.trace(
                element.collection,
                &demand.under(std::slice::from_ref(step)),
                trail,
            ),
            None => self.whole(element.collection, &trail.computed()),
        }
    }

    fn local(&mut self, instance: &'a Instance, id: Id<Local>, demand: &Demand, trail: &Trail) {
        let local = &self.frames.evaluation.module(instance).locals[id];
        let name = self.address(instance, plain!("local.{}", local.name));
        let trail = trail
            .through(local.name_span, say!("through `{}`", &name))
            .under_name(&local.name)
            .held_by(name, held(&instance.locals[id]), &demand.path);
        self.trace(self.frames.term(instance, &local.value), demand, &trail);
    }

    fn output(&mut self, child: &'a Instance, id: Id<Output>, demand: &Demand, trail: &Trail) {
        let output = &self.frames.evaluation.module(child).outputs[id];
        let name = self.address(child, plain!("output.{}", output.name));
        let trail = trail
            .through(output.value.span, say!("returned as `{}`", &name))
            .under_name(&output.name)
            .held_by(name, held(&child.outputs[id]), &demand.path);
        self.trace(self.frames.term(child, &output.value), demand, &trail);
    }

    /// Traces what a question about a repeated block asks of its `count` or `for_each`. Gives the instance that
    /// is asked about, or `None` for all, and what is asked of each. Gives nothing if that is no more than keys.
    fn repetition<'d>(
        &mut self,
        repetition: &'a Repetition,
        name: &Message,
        reading: Reading<'d, 'a>,
    ) -> Option<(Option<&'d PathStep>, Demand)> {
        let Reading {
            term,
            demand,
            trail,
        } = reading;
        let Some(expr) = repetition.expr() else {
            return Some((None, demand.clone()));
        };
        let term = self.frames.term(self.frames.instance(term.frame), expr);
        let trail = trail
            .through(expr.span, say!("decides the instances of `{}`", name))
            .computed();
        if matches!(repetition, Repetition::Enabled(_)) {
            self.whole(term, &trail.deciding(Role::Condition));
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
                        self.trace(term, &Demand::whole_at(&[PathStep::Index(index)]), &trail)
                    }
                    None if matches!(repetition, Repetition::ForEach(_)) => {
                        self.trace(term, demand, &trail)
                    }
                    None => {}
                }
                None
            }
            Some((step, rest)) => Some((Some(step), rest)),
            None if demand.is_own_shape() => {
                self.trace(term, &Demand::SHAPE, &trail);
                None
            }
            None => {
                self.trace(term, &Demand::SHAPE, &trail.deciding(Role::Key));
                Some((None, Demand::WHOLE))
            }
        }
    }

    fn module_call(&mut self, id: Id<ModuleCall>, value: &Value, reading: Reading<'_, 'a>) {
        let instance = self.frames.instance(reading.term.frame);
        let call = &self.frames.evaluation.module(instance).calls[id];
        let name = self.address(instance, plain!("module.{}", call.name));
        let Some((key, rest)) = self.repetition(&call.repetition, &name, reading) else {
            return;
        };
        let repeated = self.frames.of_call(instance, id);
        let mut children = instance.calls[id]
            .get()
            .map_or(&[][..], |called| &called.children);
        if children.is_empty() && !repeated.instances.is_empty() {
            return self.note_opaque(name, value, Ending::Unfollowed, reading);
        }
        if let Some(key) = key {
            let Some(&position) = repeated.positions.get(&key_of(key)) else {
                self.repetition(
                    &call.repetition,
                    &name,
                    Reading {
                        demand: &Demand::SHAPE,
                        ..reading
                    },
                );
                return;
            };
            children = &children[position..=position];
        }
        for child in children {
            let outputs = &self.frames.evaluation.module(child).outputs;
            match rest.split() {
                Some((name, inner)) => {
                    if let Some(output) = outputs.id(&key_of(name)).filter(|_| !inner.is_own_key())
                    {
                        self.output(child, output, &inner, reading.trail);
                    }
                }
                None if rest.is_own_shape() => {}
                None => outputs
                    .ids()
                    .for_each(|id| self.output(child, id, &rest, reading.trail)),
            }
        }
    }

    fn resource(&mut self, id: Id<Resource>, value: &Value, reading: Reading<'_, 'a>) {
        let instance = self.frames.instance(reading.term.frame);
        let resource = &self.frames.evaluation.module(instance).resources[id];
        let name = self.address(instance, plain!("{}", resource.address));
        let Some((key, rest)) = self.repetition(&resource.repetition, &name, reading) else {
            return;
        };
        let repeated = self.frames.of_resource(instance, id);
        let position = match key {
            Some(key) if !repeated.is_opaque() => repeated.positions.get(&key_of(key)).copied(),
            _ => Some(0),
        };
        let Some((_, frame)) = position.and_then(|position| repeated.instances.get(position))
        else {
            self.repetition(
                &resource.repetition,
                &name,
                Reading {
                    demand: &Demand::SHAPE,
                    ..reading
                },
            );
            return;
        };
        if !rest.is_own_shape() && !self.argument(resource, *frame, &rest, reading.trail) {
            self.note_opaque(name, value, Ending::Attribute, reading);
        }
    }

    /// An attribute that the configuration sets has that value. Tells whether it is one.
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
        let name = key_of(step);
        let Some(expr) = resource.body.get(&name) else {
            return false;
        };
        let term = Term { expr, frame };
        let value = self.frames.value(term);
        let is_set = !value.is_null();
        let address = self.address(
            self.frames.instance(frame),
            plain!("{}.{name}", resource.address),
        );
        let trail = trail
            .through(expr.span, say!("through `{}`", &address))
            .under_name(&name)
            .held_by(address, value, &rest.path);
        self.trace(term, &rest, &trail);
        is_set
    }

    fn note_opaque(
        &mut self,
        name: Message,
        value: &Value,
        ending: Ending,
        reading: Reading<'_, 'a>,
    ) {
        let name = say!(
            "{}{}",
            name,
            quote::steps(value, None, &reading.demand.path)
        );
        self.note(
            name,
            reading.term.expr.span,
            ending,
            Value::OPAQUE,
            reading.trail,
        );
    }
}
