//! Walks every module instance, and makes a [`PlannedBlock`] of each thing in it that leaves the configuration.

use super::names::{ExprContext, ModuleInstanceId, SnapshotBuilder, call_name, pair};
use super::symbolic::{Operation, Symbolic};
use super::{Address, InstanceKey, PlannedBlock};
use crate::base::source::Text;
use crate::lang::syntax::{self, Body, Expr, Name};
use crate::lang::value::{Origin, Rank, Value};
use crate::plan::config::{Dynamic, ModuleCall, Repetition, Resource};
use crate::plan::instances::{Arguments, NestedBlock};
use ecow::eco_format;
use std::collections::BTreeMap;

fn key_of(name: &Name) -> Value {
    Value::string(name.text.clone()).at(Origin::new(name.span, Rank::Configuration))
}

impl PlannedBlock {
    fn new(address: Address, at: &ExprContext, arguments: Symbolic) -> PlannedBlock {
        PlannedBlock {
            address,
            arguments,
            repetitions: Symbolic::items(at.opaque_loops.clone()),
            provisioners: Symbolic::null(),
        }
    }
}

impl SnapshotBuilder<'_> {
    pub fn blocks(&self) -> Vec<PlannedBlock> {
        let mut blocks = Vec::new();
        self.add_module(Self::ROOT, &mut blocks);
        self.add_root_only(&mut blocks);
        blocks
    }

    fn add_module(&self, module: ModuleInstanceId, blocks: &mut Vec<PlannedBlock>) {
        let instance = self.instance(module);
        let address = |name: Text, key: &InstanceKey| instance.address.join(name, key.clone());
        for (id, resource) in instance.module.resources.with_ids() {
            for (key, at) in &self.resource_instances(module, id).all {
                let address = address(resource.address.clone(), key);
                blocks.push(self.resource(resource, address, key, at));
            }
        }
        for (id, call) in instance.module.calls.with_ids() {
            let Some(called) = self.called(module, id) else {
                continue;
            };
            for &child in &called.children {
                self.add_module(child, blocks);
            }
            for (key, at) in called.instances.all.iter().skip(called.children.len()) {
                let arguments = self.call_arguments(call, at);
                let address = address(call_name(call), key);
                blocks.push(PlannedBlock::new(address, at, arguments));
            }
        }
        for provider in &instance.module.providers {
            let alias = provider.body.get("alias").and_then(Expr::as_text);
            let names = provider.labels.iter().map(|label| &label.text).chain(alias);
            let name = names.fold(Text::from("provider"), |all, name| {
                eco_format!("{all}.{name}")
            });
            // OpenTofu's `for_each` on a provider is among these arguments, so `each` needs no value.
            let top = self.top_of(module);
            let arguments = self.body(&top, &provider.body, None);
            let address = address(name, &InstanceKey::None);
            blocks.push(PlannedBlock::new(address, &top, arguments));
        }
    }

    fn add_root_only(&self, blocks: &mut Vec<PlannedBlock>) {
        let root = self.instance(Self::ROOT).module;
        let top = self.top_of(Self::ROOT);
        let mut add = |name: Text, arguments| {
            let address = Address::default().join(name, InstanceKey::None);
            blocks.push(PlannedBlock::new(address, &top, arguments));
        };
        for (id, output) in root.outputs.with_ids() {
            let value = (Value::string("value"), self.output(Self::ROOT, id));
            let name = eco_format!("output.{}", output.name);
            add(name, Symbolic::entries(vec![value]));
        }
        let nested = root.settings.iter().flat_map(|settings| &settings.blocks);
        for block in nested.filter(|block| block.kind.text != "required_providers") {
            let name = eco_format!("terraform.{}", block.kind.text);
            add(name, self.body(&top, &block.body, None));
        }
        let mut identifiers = Vec::new();
        for import in &root.imports {
            for at in self.import_instances(&import.repetition) {
                let values = import.identifiers.iter();
                identifiers.extend(values.map(|it| self.symbolic(&at, &it.value)));
            }
        }
        let ids = (Value::string("id"), Symbolic::items(identifiers));
        add("import".into(), Symbolic::entries(vec![ids]));
    }

    /// Unlike a resource's, the `for_each` of an `import` block takes a list too.
    fn import_instances(&self, repetition: &Repetition) -> Vec<ExprContext> {
        let top = self.top_of(Self::ROOT);
        let Some(collection) = repetition.expr().map(|expr| self.symbolic(&top, expr)) else {
            return vec![top];
        };
        let elements = collection.elements();
        let elements = elements.unwrap_or_else(|| vec![top.inside_loop(&collection).1]);
        let position = |each| ExprContext {
            each: Some(each),
            ..top.clone()
        };
        elements.into_iter().map(position).collect()
    }

    fn resource(
        &self,
        resource: &Resource,
        address: Address,
        key: &InstanceKey,
        at: &ExprContext,
    ) -> PlannedBlock {
        let provisioners = resource.deferred.iter();
        let provisioners = provisioners.map(|block| self.body(at, &block.body, None));
        PlannedBlock {
            provisioners: Symbolic::items(provisioners.collect()),
            ..PlannedBlock::new(address, at, self.resource_arguments(resource, key, at))
        }
    }

    pub fn resource_arguments(
        &self,
        resource: &Resource,
        key: &InstanceKey,
        at: &ExprContext,
    ) -> Symbolic {
        let instance = self.instance(at.module).evaluated;
        let evaluated =
            instance.and_then(|it| self.evaluated.get(&(it.id, resource.header, key.clone())));
        self.body(at, &resource.body, evaluated.map(|it| &it.arguments))
    }

    fn call_arguments(&self, call: &ModuleCall, at: &ExprContext) -> Symbolic {
        let arguments = call.arguments.iter();
        let mut entries: Vec<(Value, Symbolic)> = arguments
            .map(|it| (key_of(&it.name), self.symbolic(at, &it.value)))
            .collect();
        let source = match &call.computed_source {
            Some(source) => self.symbolic(at, source),
            None => Symbolic::text(call.source.clone().unwrap_or_default()),
        };
        entries.push((Value::string("source"), source));
        let version = call
            .version
            .iter()
            .map(|version| self.symbolic(at, version));
        entries.extend(version.map(|version| (Value::string("version"), version)));
        Symbolic::entries(entries)
    }

    /// `evaluated` has the values that the evaluation found for the same body, in the same order.
    fn body(&self, at: &ExprContext, body: &Body, evaluated: Option<&Arguments<'_>>) -> Symbolic {
        let mut entries = Vec::new();
        for (position, attribute) in body.attributes.iter().enumerate() {
            let symbolic = match evaluated.and_then(|it| it.attributes.get(position)) {
                Some(it) if it.value.is_wholly_known() => Symbolic::known(it.value.clone()),
                Some(it) => self.symbolic(at, &attribute.value).refined(&it.value),
                None => self.symbolic(at, &attribute.value),
            };
            if !symbolic.value.is_null() {
                entries.push((key_of(&attribute.name), symbolic));
            }
        }
        let mut lists: BTreeMap<&Text, (&Name, Vec<Symbolic>)> = BTreeMap::new();
        for (position, block) in body.blocks.iter().enumerate() {
            let evaluated = evaluated.and_then(|it| it.blocks.get(position));
            let name = Dynamic::of(block).map_or(&block.kind, |_| &block.labels[0]);
            let (_, list) = lists.entry(&name.text).or_insert((name, Vec::new()));
            list.push(self.nested_blocks(at, block, evaluated));
        }
        for (name, lists) in lists.into_values() {
            let known: Option<Vec<_>> = lists.iter().map(Symbolic::as_items).collect();
            match known.map(|lists| lists.concat()) {
                Some(items) if items.is_empty() => {}
                Some(items) => entries.push((key_of(name), Symbolic::items(items))),
                None => entries.push((key_of(name), Symbolic::function("concat", lists))),
            }
        }
        Symbolic::entries(entries)
    }

    /// The list of bodies that one nested block stands for.
    fn nested_blocks(
        &self,
        at: &ExprContext,
        block: &syntax::Block,
        evaluated: Option<&NestedBlock<'_>>,
    ) -> Symbolic {
        let bodies = evaluated.and_then(|it| it.bodies.as_deref());
        let evaluated_body = |position: usize| bodies?.get(position);
        let Some(dynamic) = Dynamic::of(block) else {
            return Symbolic::items(vec![self.body(at, &block.body, evaluated_body(0))]);
        };
        let collection = match evaluated.and_then(|it| it.repeated_by.as_ref()) {
            Some(it) if it.value.is_wholly_known() => Symbolic::known(it.value.clone()),
            Some(it) => self.symbolic(at, dynamic.collection).refined(&it.value),
            None => self.symbolic(at, dynamic.collection),
        };
        let content = |outer: &ExprContext, element, evaluated| {
            let mut inner = outer.clone();
            (inner.bindings).push((dynamic.iterator.into(), pair(&element)));
            self.body(&inner, dynamic.content, evaluated)
        };
        match collection.elements() {
            Some(all) if !self.spend(4 * all.len(), block.span) => Symbolic::unfinished(),
            Some(all) => {
                let bodies = all.into_iter().enumerate();
                let bodies = bodies.map(|(position, it)| content(at, it, evaluated_body(position)));
                Symbolic::items(bodies.collect())
            }
            None => {
                let (inner, element) = at.inside_loop(&collection);
                let operands = vec![collection, content(&inner, element, None)];
                Symbolic::operation(Operation::Loop, operands)
            }
        }
    }
}
