//! Follows some parts of an expression's value back to the literals and the names that they are made of.

use super::{FlowFinder, Holder, add_parts};
use crate::base::ids::Id;
use crate::lang::functions::{Flow, flow_of};
use crate::lang::syntax::{Builtin, Call, Expr, ExprKind, For, Root, Step, StepKind};
use crate::lang::value::{Kind, Select, Selector};
use crate::plan::config::{Node, Repetition, Resource, Slot, Target};

/// A longer selector is cut short, which only hides more.
const MAX_SELECTOR_LENGTH: usize = 8;

#[derive(Clone, Copy)]
enum Bound {
    Key,
    Element,
    /// `each`, or the iterator of a `dynamic` block: an object with `key` and `value`.
    Pair,
}

#[derive(Clone, Copy)]
struct Binding<'t> {
    name: &'t str,
    bound: Bound,
    collection: &'t Expr,
    /// How many bindings the collection itself sees.
    outer: usize,
}

/// The names that loops have bound around an expression.
#[derive(Default)]
pub struct Names<'t>(Vec<Binding<'t>>);

impl<'t> Names<'t> {
    pub fn under(repetition: &'t Repetition) -> Self {
        let mut names = Names::default();
        if let Repetition::ForEach(collection) = repetition {
            names.bind_pair("each", collection);
        }
        names
    }

    pub fn around(slot: Slot<'t, '_>) -> Self {
        let mut names = Names::under(slot.repetition);
        for dynamic in slot.dynamics {
            names.bind_pair(dynamic.iterator, dynamic.collection);
        }
        names
    }

    fn bind_pair(&mut self, name: &'t str, collection: &'t Expr) {
        self.0.push(Binding {
            name,
            bound: Bound::Pair,
            collection,
            outer: self.0.len(),
        });
    }

    /// Runs `work` inside a `for`.
    fn inside(&mut self, each: &'t For, work: impl FnOnce(&mut Self)) {
        let outer = self.0.len();
        let binding = |name, bound| Binding {
            name,
            bound,
            collection: &each.collection,
            outer,
        };
        self.0.extend(
            each.key_name
                .as_deref()
                .map(|name| binding(name, Bound::Key)),
        );
        self.0.push(binding(&each.value_name, Bound::Element));
        work(self);
        self.0.truncate(outer);
    }
}

fn joined(first: &[Select], then: &[Select]) -> Selector {
    first
        .iter()
        .chain(then)
        .take(MAX_SELECTOR_LENGTH)
        .cloned()
        .collect()
}

/// The parts of a value that become `parts` once the steps are applied to it.
fn before_steps(steps: &[Step], parts: &[Select]) -> Selector {
    steps.iter().rev().fold(parts.to_vec(), |parts, step| {
        match (&step.kind, step.name()) {
            (_, Some(name)) => joined(&[Select::Name(name.clone())], &parts),
            (StepKind::Splat(each), _) => joined(
                &[Select::Each],
                &before_steps(each, parts.get(1..).unwrap_or_default()),
            ),
            _ => joined(&[Select::Each], &parts),
        }
    })
}

/// The parts of one instance, given those of the whole block.
fn of_instance<'p>(repetition: &Repetition, parts: &'p [Select]) -> Option<&'p [Select]> {
    let is_repeated = matches!(repetition, Repetition::Count(_) | Repetition::ForEach(_));
    parts.get(usize::from(is_repeated)..)
}

impl<'t> FlowFinder<'t> {
    /// Starts at the argument of each `sensitive()` in an expression.
    pub(super) fn find_sensitive_calls(
        &mut self,
        node: Id<Node>,
        expr: &'t Expr,
        names: &mut Names<'t>,
    ) {
        match &expr.kind {
            ExprKind::Call(call) if call.builtin == Some(Builtin::Sensitive) => {
                self.children(node, expr, names);
            }
            ExprKind::For(each) => {
                self.find_sensitive_calls(node, &each.collection, names);
                names.inside(each, |names| {
                    for part in each.key.iter().chain([&each.value]).chain(&each.filter) {
                        self.find_sensitive_calls(node, part, names);
                    }
                });
            }
            _ => expr.for_each_child(&mut |child| self.find_sensitive_calls(node, child, names)),
        }
    }

    /// Follows what can end up in the wanted parts. Conditions, filters and indexes only choose.
    pub(super) fn expression(
        &mut self,
        node: Id<Node>,
        expr: &'t Expr,
        parts: &[Select],
        names: &mut Names<'t>,
    ) {
        match &expr.kind {
            ExprKind::Literal(Kind::String(_) | Kind::Number(_))
            | ExprKind::Unreadable
            | ExprKind::Past(_) => {
                self.flows.literals.push(expr.span);
            }
            ExprKind::Group(inner) => self.expression(node, inner, parts, names),
            ExprKind::Conditional(arms) => {
                for arm in &arms[1..] {
                    self.expression(node, arm, parts, names);
                }
            }
            ExprKind::Tuple(items) => {
                for item in items {
                    self.expression(node, item, parts.get(1..).unwrap_or_default(), names);
                }
            }
            ExprKind::Object(items) => {
                for (key, value) in items {
                    self.entry(node, key, value, parts, names);
                }
            }
            ExprKind::For(each) => names.inside(each, |names| match &each.key {
                None => {
                    self.expression(node, &each.value, parts.get(1..).unwrap_or_default(), names)
                }
                Some(key) if each.groups => {
                    self.entry(node, key, &each.value, &parts[..parts.len().min(1)], names)
                }
                Some(key) => self.entry(node, key, &each.value, parts, names),
            }),
            ExprKind::Traversal(source, steps) => {
                self.expression(node, source, &before_steps(steps, parts), names)
            }
            ExprKind::Reference(root, steps) => self.reference(node, root, steps, parts, names),
            ExprKind::Call(call) => self.call(node, expr, call, parts, names),
            _ => self.children(node, expr, names),
        }
    }

    /// Anything in the expression's operands may end up anywhere in its value.
    fn children(&mut self, node: Id<Node>, expr: &'t Expr, names: &mut Names<'t>) {
        expr.for_each_child(&mut |child| self.expression(node, child, &[], names));
    }

    fn entry(
        &mut self,
        node: Id<Node>,
        key: &'t Expr,
        value: &'t Expr,
        parts: &[Select],
        names: &mut Names<'t>,
    ) {
        let written = key.as_text();
        if matches!(parts, [] | [Select::Keys, ..])
            && !written.is_some_and(|key| crate::lang::value::likely::is_plain_key(key))
        {
            self.expression(node, key, &[], names);
        }
        let is_selected = match (parts.first(), written) {
            (Some(Select::Keys), _) => false,
            (Some(Select::Name(name)), Some(key)) => {
                name == key || crate::base::words::nearest(name, [key.as_str()]).is_some()
            }
            _ => true,
        };
        if is_selected {
            self.expression(node, value, parts.get(1..).unwrap_or_default(), names);
        }
    }

    fn call(
        &mut self,
        node: Id<Node>,
        expr: &'t Expr,
        call: &'t Call,
        parts: &[Select],
        names: &mut Names<'t>,
    ) {
        let below_each = parts.get(1..).unwrap_or_default();
        let mut all = |parts: &[Select]| {
            for argument in &call.arguments {
                self.expression(node, argument, parts, names);
            }
        };
        match (flow_of(call), &call.arguments[..]) {
            (Flow::Merged | Flow::Elements(_), [_]) if call.expands => {
                all(&joined(&[Select::Each], parts))
            }
            _ if call.expands => all(&[]),
            (Flow::Same | Flow::FirstOf(_) | Flow::Merged | Flow::Elements(_), _) => all(parts),
            (Flow::Values, _) => all(&joined(&[Select::Each], below_each)),
            (Flow::Keys, _) => all(&[Select::Keys]),
            (Flow::Only, _) => all(&joined(&[Select::Each], parts)),
            (Flow::Flattened, _) => {
                for depth in 1..=3 {
                    all(&joined(&vec![Select::Each; depth], below_each));
                }
            }
            (Flow::Measured, _) => {}
            (Flow::Element, [list, _]) => {
                self.expression(node, list, &joined(&[Select::Each], parts), names)
            }
            (Flow::Lookup, [map, key, default @ ..]) => {
                let step = key
                    .as_text()
                    .map_or(Select::Each, |name| Select::Name(name.clone()));
                self.expression(node, map, &joined(&[step], parts), names);
                for default in default {
                    self.expression(node, default, parts, names);
                }
            }
            // The file's text is secret. Its path is not.
            (Flow::FileContent, _) => self.want_from_call(expr, &[]),
            // The names that it finds lie below the folder, and hold nothing of that.
            (Flow::FileNames, [_, pattern]) => self.expression(node, pattern, &[], names),
            (Flow::TemplateFile, [_, given]) => {
                self.want_from_call(expr, &[]);
                self.expression(node, given, &[], names);
            }
            (Flow::Decoded(_), [text]) if text.as_builtin(Builtin::File).is_some() => {
                self.want_from_call(expr, parts);
            }
            (Flow::TemplateText | Flow::Decoded(_), _) => {
                all(&[]);
                self.want_from_call(expr, parts);
            }
            _ => all(&[]),
        }
    }

    fn want_from_call(&mut self, call: &Expr, parts: &[Select]) {
        add_parts(
            self.flows.calls.entry(call.span).or_default(),
            parts.to_vec(),
        );
    }

    fn reference(
        &mut self,
        node: Id<Node>,
        root: &Root,
        steps: &[Step],
        parts: &[Select],
        names: &Names<'t>,
    ) {
        if let Some(binding) = names
            .0
            .iter()
            .rev()
            .find(|binding| binding.name == root.as_str())
        {
            return self.bound_name(node, *binding, &before_steps(steps, parts), names);
        }
        let module = &self.tree.nodes[node].module;
        let (target, used) = module.resolve(root, steps);
        let rest = before_steps(&steps[used..], parts);
        match target {
            Target::Variable(id) => self.want(node, Holder::Variable(id), rest),
            Target::Local(id) => self.want(node, Holder::Local(id), rest),
            Target::Resource(id) => {
                // A whole resource is often marked only because it has a secret somewhere, so a name is needed.
                if let Some([Select::Name(_), ..]) =
                    of_instance(&module.resources[id].repetition, &rest)
                {
                    self.want(node, Holder::Resource(id), rest);
                }
            }
            Target::Call(id) => {
                let of_instance =
                    of_instance(&module.calls[id].repetition, &rest).unwrap_or_default();
                if let Some(child) = self.tree.nodes[node].children[id] {
                    self.outputs(child, of_instance);
                }
            }
            _ => {}
        }
    }

    /// An attribute of a resource is likely the argument of the same name.
    pub(super) fn resource(&mut self, node: Id<Node>, resource: &'t Resource, parts: &[Select]) {
        let wanted = of_instance(&resource.repetition, parts).unwrap_or_default();
        for argument in &resource.body.attributes {
            let name = argument.name.text.as_str();
            let is_output = resource.is_terraform_data() && name == "input";
            let is_wanted = |first: &Select| {
                first.leads_to(Some(name)) || (is_output && first.leads_to(Some("output")))
            };
            if wanted.first().is_none_or(is_wanted) {
                let mut names = Names::under(&resource.repetition);
                self.expression(
                    node,
                    &argument.value,
                    wanted.get(1..).unwrap_or_default(),
                    &mut names,
                );
            }
        }
    }

    fn outputs(&mut self, child: Id<Node>, parts: &[Select]) {
        for (id, output) in self.tree.nodes[child].module.outputs.with_ids() {
            if parts
                .first()
                .is_none_or(|first| first.leads_to(Some(&output.name)))
            {
                self.want(
                    child,
                    Holder::Output(id),
                    parts.get(1..).unwrap_or_default().to_vec(),
                );
            }
        }
    }

    fn bound_name(
        &mut self,
        node: Id<Node>,
        binding: Binding<'t>,
        parts: &[Select],
        names: &Names<'t>,
    ) {
        let of_collection = match (binding.bound, parts) {
            (Bound::Key, _) => vec![Select::Keys],
            (Bound::Element, _) => joined(&[Select::Each], parts),
            (Bound::Pair, [Select::Name(name), ..]) if name == "key" => vec![Select::Keys],
            (Bound::Pair, [Select::Name(_), rest @ ..]) => joined(&[Select::Each], rest),
            (Bound::Pair, _) => Selector::new(),
        };
        if self
            .followed
            .insert((node, binding.collection.span, of_collection.clone()))
        {
            let mut outer = Names(names.0[..binding.outer].to_vec());
            self.expression(node, binding.collection, &of_collection, &mut outer);
        }
    }
}
