//! Walks every module instance, and makes a [`PlannedBlock`] of each thing in it that leaves the configuration.

use super::expansion::BlockInstances;
use super::names::{ExprContext, ModuleInstanceId, SnapshotBuilder, call_name, pair};
use super::providers::requirements;
use super::symbolic::{Operation, Symbolic};
use super::{Address, BlockKind, InstanceKey, Lifecycle, OpaqueRepetition, PlannedBlock, Snapshot};
use crate::base::ids::Id;
use crate::base::source::{Span, Text};
use crate::lang::syntax::{self, Body, Expr, Name};
use crate::lang::value::{Origin, Rank, Value};
use crate::plan::config::{Dynamic, ModuleCall, Repetition, Resource, ResourceMode, as_reference};
use crate::plan::instances::{Arguments, NestedBlock};
use ecow::eco_format;
use std::collections::BTreeMap;
use std::sync::Arc;

fn key_of(name: &Name) -> Value {
    Value::string(name.text.clone()).at(Origin::new(name.span, Rank::Configuration))
}

/// What a block takes over from the module calls on the way to it, and from its own instance.
#[derive(Clone, Default)]
struct Lineage {
    keys: Vec<Value>,
}

impl Lineage {
    fn with(&self, at: &ExprContext) -> Lineage {
        let mut inner = self.clone();
        let key = at.each.as_ref().map(|each| each.key.value.clone());
        inner.keys.extend(key.filter(Value::is_known));
        inner
    }

    /// A block with no arguments yet.
    fn block(
        self,
        kind: BlockKind,
        address: Address,
        header: Span,
        at: &ExprContext,
    ) -> PlannedBlock {
        PlannedBlock {
            kind,
            is_converted: kind == BlockKind::Output || address.type_name() == "terraform_data",
            address,
            keys: self.keys,
            header,
            arguments: Symbolic::null(),
            repetitions: Symbolic::items(at.opaque_loops.clone()),
            provisioners: Symbolic::null(),
            replaced_with: Symbolic::null(),
            lifecycle: Arc::default(),
            provider: Text::new(),
        }
    }
}

impl SnapshotBuilder<'_> {
    pub fn add_blocks(&self, snapshot: &mut Snapshot) {
        self.add_module(Self::ROOT, &Lineage::default(), snapshot);
        self.add_root_only(snapshot);
        let address = Address::default().join("required_providers".into(), InstanceKey::None);
        let top = self.top_of(Self::ROOT);
        snapshot.blocks.push(PlannedBlock {
            arguments: requirements(self.evaluation.setup.tree),
            ..Lineage::default().block(BlockKind::Provider, address, Span::NONE, &top)
        });
    }

    fn add_module(&self, module: ModuleInstanceId, lineage: &Lineage, snapshot: &mut Snapshot) {
        let instance = self.instance(module);
        for id in instance.module.resources.ids() {
            self.add_resource(module, id, lineage, snapshot);
        }
        for id in instance.module.calls.ids() {
            self.add_call(module, id, lineage, snapshot);
        }
        for provider in &instance.module.providers {
            let alias = provider.body.get("alias").and_then(Expr::as_text);
            let names = provider.labels.iter().map(|label| &label.text).chain(alias);
            let name = names.fold(Text::from("provider"), |all, name| {
                eco_format!("{all}.{name}")
            });
            let address = instance.address.join(name, InstanceKey::None);
            // OpenTofu's `for_each` on a provider is among these arguments, so `each` needs no value.
            let top = self.top_of(module);
            snapshot.blocks.push(PlannedBlock {
                arguments: self.body(&top, &provider.body, None),
                ..(lineage.clone()).block(BlockKind::Provider, address, provider.header(), &top)
            });
        }
    }

    fn add_resource(
        &self,
        module: ModuleInstanceId,
        id: Id<Resource>,
        lineage: &Lineage,
        snapshot: &mut Snapshot,
    ) {
        let instance = self.instance(module);
        let resource = &instance.module.resources[id];
        let instances = self.resource_instances(module, id);
        let address =
            |key: &InstanceKey| instance.address.join(resource.address.clone(), key.clone());
        note_if_opaque(&instances, &resource.repetition, address, snapshot);
        let Some((_, first)) = instances.all.first() else {
            return;
        };
        let lifecycle = Arc::new(Lifecycle::read(resource, |it| self.symbolic(first, it)));
        let kind = match resource.mode {
            ResourceMode::Managed => BlockKind::Resource,
            ResourceMode::Data | ResourceMode::Ephemeral => BlockKind::DataSource,
        };
        for (key, at) in &instances.all {
            let provisioners = resource
                .deferred
                .iter()
                .map(|it| self.body(at, &it.body, None));
            let triggers = resource.lifecycle.get("replace_triggered_by");
            let lineage = lineage.with(at);
            snapshot.blocks.push(PlannedBlock {
                arguments: self.resource_arguments(resource, key, at),
                provisioners: Symbolic::items(provisioners.collect()),
                replaced_with: triggers.map_or_else(Symbolic::null, |it| self.symbolic(at, it)),
                lifecycle: lifecycle.clone(),
                provider: self.provider_of(at, resource),
                ..lineage.block(kind, address(key), resource.header, at)
            });
        }
    }

    fn add_call(
        &self,
        module: ModuleInstanceId,
        id: Id<ModuleCall>,
        lineage: &Lineage,
        snapshot: &mut Snapshot,
    ) {
        let instance = self.instance(module);
        let call = &instance.module.calls[id];
        let Some(called) = self.called(module, id) else {
            return;
        };
        let address = |key: &InstanceKey| instance.address.join(call_name(call), key.clone());
        note_if_opaque(&called.instances, &call.repetition, address, snapshot);
        for (position, (key, at)) in called.instances.all.iter().enumerate() {
            let lineage = lineage.with(at);
            match called.children.get(position) {
                Some(&child) => self.add_module(child, &lineage, snapshot),
                None => snapshot.blocks.push(PlannedBlock {
                    arguments: self.call_arguments(call, at),
                    provider: self.providers_of_call(at, call),
                    ..lineage.block(BlockKind::UnreadModule, address(key), call.header, at)
                }),
            }
        }
    }

    fn add_root_only(&self, snapshot: &mut Snapshot) {
        let root = self.instance(Self::ROOT).module;
        let top = self.top_of(Self::ROOT);
        let mut add = |kind, name: Text, header, arguments| {
            let address = Address::default().join(name, InstanceKey::None);
            let block = Lineage::default().block(kind, address, header, &top);
            snapshot.blocks.push(PlannedBlock { arguments, ..block });
        };
        for (id, output) in root.outputs.with_ids() {
            let value = (Value::string("value"), self.output(Self::ROOT, id));
            let name = eco_format!("output.{}", output.name);
            add(
                BlockKind::Output,
                name,
                output.header,
                Symbolic::entries(vec![value]),
            );
        }
        let nested = root.settings.iter().flat_map(|settings| &settings.blocks);
        for block in nested.filter(|it| it.kind.text != "required_providers") {
            let name = eco_format!("terraform.{}", block.kind.text);
            let labels = block.labels.iter().map(|label| label.text.as_str());
            let name = labels.fold(name, |all, label| eco_format!("{all}.{label}"));
            add(
                BlockKind::Backend,
                name,
                block.header(),
                self.body(&top, &block.body, None),
            );
        }
        let mut identifiers = Vec::new();
        for import in &root.imports {
            for at in self.import_instances(&import.repetition) {
                let values = import.identifiers.iter();
                identifiers.extend(values.map(|it| self.symbolic(&at, &it.value)));
                let key_of = |key: &Expr| InstanceKey::of(&self.symbolic(&at, key).value);
                let to = import.to.as_ref().map(as_reference);
                (snapshot.imports).extend(to.and_then(|to| Address::of_reference(&to, key_of)));
            }
        }
        let ids = (Value::string("id"), Symbolic::items(identifiers));
        add(
            BlockKind::Imports,
            "import".into(),
            Span::NONE,
            Symbolic::entries(vec![ids]),
        );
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

fn note_if_opaque(
    instances: &BlockInstances,
    repetition: &Repetition,
    address: impl Fn(&InstanceKey) -> Address,
    snapshot: &mut Snapshot,
) {
    if let Some((value, expr)) = instances.opaque_repetition().zip(repetition.expr())
        && instances
            .all
            .iter()
            .all(|(_, at)| at.opaque_loops.len() == 1)
    {
        snapshot.opaque_repetitions.push(OpaqueRepetition {
            address: address(&InstanceKey::Unknown),
            is_count: !matches!(repetition, Repetition::ForEach(_)),
            span: expr.span,
            value: value.clone(),
        });
    }
}
