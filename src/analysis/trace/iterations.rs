//! The frames that repetition makes: one for each instance of a block, and for each iteration of a `for`.

use super::demand::key_of;
use super::frames::{Binding, Element, FrameId, Frames, Term};
use crate::base::ids::Id;
use crate::lang::syntax::For;
use crate::lang::value::{PathStep, Value};
use crate::plan::config::{Dynamic, Import, ModuleCall, Repetition, Resource};
use crate::plan::instances::{Each, Expansion, Instance};
use foldhash::HashMap;
use std::rc::Rc;

/// One iteration of a `for` expression that its filter keeps, or may keep.
pub struct Iteration {
    pub frame: FrameId,
    /// Where its result goes, if that is known: an index, or a key and, with `...`, an index under it.
    pub steps: Option<Vec<PathStep>>,
}

#[derive(Default)]
pub struct Iterations {
    pub kept: Vec<Iteration>,
    /// The frames of all iterations, also of those that the filter drops.
    pub frames: Vec<FrameId>,
    /// The positions in `kept`, by the first of their steps. `None` if any is not known.
    pub by_key: Option<HashMap<String, Vec<usize>>>,
}

/// The instances of a resource or of a module call, in the evaluation's order.
#[derive(Default)]
pub struct InstanceFrames {
    pub instances: Vec<(Each, FrameId)>,
    /// The position in `instances` of each key or index.
    pub positions: HashMap<String, usize>,
}

impl InstanceFrames {
    pub fn frames(&self) -> impl Iterator<Item = FrameId> {
        self.instances.iter().map(|(_, frame)| *frame)
    }

    /// Whether one frame stands for instances that are not known.
    pub fn is_opaque(&self) -> bool {
        self.positions.is_empty() && !self.instances.is_empty()
    }
}

impl<'a> Frames<'a> {
    pub fn of_resource(&self, instance: &Instance, id: Id<Resource>) -> Rc<InstanceFrames> {
        let resource = &self.evaluation.module(instance).resources[id];
        let expansion = instance.resources[id].get().map(|it| &it.expansion);
        self.repeated(instance, &resource.repetition, expansion)
    }

    pub fn of_call(&self, instance: &Instance, id: Id<ModuleCall>) -> Rc<InstanceFrames> {
        let call = &self.evaluation.module(instance).calls[id];
        let expansion = instance.calls[id].get().map(|it| &it.expansion);
        self.repeated(instance, &call.repetition, expansion)
    }

    pub fn of_import(&self, instance: &Instance, import: &'a Import) -> Rc<InstanceFrames> {
        let collection = import
            .repetition
            .expr()
            .map(|expr| self.value(self.term(instance, expr)));
        let expansion = collection
            .filter(Value::is_collection)
            .map(Expansion::ForEach);
        self.repeated(instance, &import.repetition, expansion.as_ref())
    }

    /// If the instances are opaque, one frame stands for them all.
    fn repeated(
        &self,
        instance: &Instance,
        repetition: &'a Repetition,
        expansion: Option<&Expansion>,
    ) -> Rc<InstanceFrames> {
        let outer = self.of_instance(instance);
        let Some(expr) = repetition.expr() else {
            return Rc::new(InstanceFrames {
                instances: vec![(Each::None, outer)],
                positions: HashMap::default(),
            });
        };
        let collection = Term { expr, frame: outer };
        if let Some(known) = self.of_blocks.borrow().get(&collection.key()) {
            return known.clone();
        }
        let mut elements = match repetition {
            Repetition::ForEach(_) => Element::all(collection, &self.value(collection)),
            _ => Vec::new(),
        }
        .into_iter();
        let mut bind = |each: &Each| match (repetition, each) {
            (Repetition::ForEach(_), _) => {
                let element = elements.next().filter(|_| !matches!(each, Each::None));
                let element = element.unwrap_or_else(|| Element::unknown(collection));
                self.bind(outer, Binding::Pair("each", Rc::new(element)))
            }
            (_, Each::Index(index)) => self.bind(outer, Binding::Count(index.clone(), collection)),
            _ => outer,
        };
        let mut repeated = InstanceFrames::default();
        let instances = match expansion {
            None | Some(Expansion::Opaque) => vec![Each::None],
            Some(expansion) => expansion.instances().collect(),
        };
        for (position, each) in instances.into_iter().enumerate() {
            if let Each::Index(key) | Each::Entry(key, _) = &each {
                let key = key.as_str().map_or(position.to_string(), str::to_owned);
                repeated.positions.insert(key, position);
            }
            let frame = bind(&each);
            repeated.instances.push((each, frame));
        }
        let repeated = Rc::new(repeated);
        let mut known = self.of_blocks.borrow_mut();
        known.insert(collection.key(), repeated.clone());
        repeated
    }

    /// `term` is the `for` expression.
    pub fn iterations(&self, term: Term<'a>, each: &'a For) -> Rc<Iterations> {
        if let Some(known) = self.of_loops.borrow().get(&term.key()) {
            return known.clone();
        }
        let iterations = Rc::new(self.unroll(term, each));
        self.of_loops
            .borrow_mut()
            .insert(term.key(), iterations.clone());
        iterations
    }

    /// One frame for each block that a `dynamic` block in `outer` makes.
    pub fn of_dynamic(&self, outer: FrameId, dynamic: Dynamic<'a>) -> Rc<InstanceFrames> {
        let collection = Term {
            expr: dynamic.collection,
            frame: outer,
        };
        if let Some(known) = self.of_blocks.borrow().get(&collection.key()) {
            return known.clone();
        }
        let value = self.value(collection);
        let mut blocks = InstanceFrames::default();
        if self
            .context
            .spend(40 * value.child_count(), collection.expr.span)
        {
            for element in Element::all(collection, &value) {
                let frame = self.bind(outer, Binding::Pair(dynamic.iterator, Rc::new(element)));
                blocks.instances.push((Each::None, frame));
            }
        }
        let mut known = self.of_blocks.borrow_mut();
        known
            .entry(collection.key())
            .or_insert(Rc::new(blocks))
            .clone()
    }

    fn unroll(&self, term: Term<'a>, each: &'a For) -> Iterations {
        let collection = term.with(&each.collection);
        let value = self.value(collection);
        let mut iterations = Iterations::default();
        let mut by_key: HashMap<String, Vec<usize>> = HashMap::default();
        let mut is_exact = value.is_collection();
        if !self.context.spend(10 * value.child_count(), term.expr.span) {
            return iterations;
        }
        for element in Element::all(collection, &value) {
            let frame = self.bind(term.frame, Binding::Loop(each, Rc::new(element)));
            let inside = |expr| Term { expr, frame };
            iterations.frames.push(frame);
            match each
                .filter
                .as_ref()
                .map(|filter| self.truth(inside(filter)))
            {
                Some(Some(false)) => continue,
                Some(None) => is_exact = false,
                _ => {}
            }
            let step = match &each.key {
                None => is_exact.then_some(PathStep::Index(iterations.kept.len())),
                Some(key) => self.key(inside(key)),
            };
            is_exact &= step.is_some();
            let steps = step.map(|step| {
                let group = by_key.entry(key_of(&step)).or_default();
                let within_group = each.groups.then_some(PathStep::Index(group.len()));
                group.push(iterations.kept.len());
                std::iter::once(step).chain(within_group).collect()
            });
            iterations.kept.push(Iteration { frame, steps });
        }
        iterations.by_key = is_exact.then_some(by_key);
        iterations
    }
}
