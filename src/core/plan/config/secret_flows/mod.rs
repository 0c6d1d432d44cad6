//! Finds everything that flows into something sensitive, before any value is read.
//!
//! Marks on values travel only forwards. A root variable that only a child module calls sensitive must be hidden
//! at its source too, even when it is overridden, does not parse, or fails before it gets there. So this goes
//! backwards through the code, and keeps track of which part of each value is wanted: `sensitive(u.password)`
//! for each `u` in `var.users` makes the passwords secret, and not the users.

mod expressions;

use super::{
    Item, Local, Module, ModuleCall, Node, Output, Purpose, Resource, Slot, Tree, Variable,
};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::value::{Mark, Selector};
use expressions::Names;
use foldhash::{HashMap, HashSet};

/// A holder of more secret parts than this is secret as a whole, which bounds the work.
const MAX_PARTS: usize = 64;

/// Something in a module that holds a value under a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(Id<Variable>),
    Local(Id<Local>),
    Output(Id<Output>),
    Resource(Id<Resource>),
}

#[derive(Default)]
pub struct SecretFlows {
    holders: HashMap<(Id<Node>, Holder), Vec<Selector>>,
    /// By their spans, the calls that bring text in from a file, or decode it.
    calls: HashMap<Span, Vec<Selector>>,
    /// The literals in the configuration that end up in a secret.
    pub literals: Vec<Span>,
}

impl SecretFlows {
    /// `sensitive_arguments` are the spans of expressions that a provider calls sensitive.
    pub fn trace(tree: &Tree, sensitive_arguments: &HashSet<Span>) -> SecretFlows {
        let mut finder = FlowFinder::new(tree);
        for (node, Node { module, .. }) in tree.nodes.with_ids() {
            finder.start_at_declarations(node, module);
            if !sensitive_arguments.is_empty() || module.calls_sensitive {
                module.for_each_slot(|slot| finder.start_at_slot(node, slot, sensitive_arguments));
            }
        }
        finder.finish()
    }

    /// What would be secret if every output were, as it is for a caller that marks it.
    pub fn of_all_outputs(tree: &Tree) -> SecretFlows {
        let mut finder = FlowFinder::new(tree);
        for (node, Node { module, .. }) in tree.nodes.with_ids() {
            for id in module.outputs.ids() {
                finder.want(node, Holder::Output(id), Selector::new());
            }
        }
        finder.finish()
    }

    fn parts_of(&self, node: Id<Node>, holder: Holder) -> &[Selector] {
        if self.holders.is_empty() {
            return &[];
        }
        self.holders.get(&(node, holder)).map_or(&[], Vec::as_slice)
    }

    /// The secret parts of a variable.
    pub fn of_variable(&self, node: Id<Node>, variable: Id<Variable>) -> &[Selector] {
        self.parts_of(node, Holder::Variable(variable))
    }

    pub fn of_local(&self, node: Id<Node>, local: Id<Local>) -> &[Selector] {
        self.parts_of(node, Holder::Local(local))
    }

    /// The secret parts of what a call such as `templatefile(...)` or `yamldecode(...)` gives.
    pub fn of_call(&self, call: Span) -> &[Selector] {
        self.calls.get(&call).map_or(&[], Vec::as_slice)
    }

    /// Whether any part of a root variable is secret.
    pub fn touches(&self, variable: Id<Variable>) -> bool {
        !self.of_variable(Tree::ROOT, variable).is_empty()
    }
}

/// Adds to a list of parts, and gives what is new in it.
fn add_parts(known: &mut Vec<Selector>, parts: Selector) -> Option<Selector> {
    if known.iter().any(|other| parts.starts_with(other)) {
        return None;
    }
    let parts = if known.len() < MAX_PARTS {
        parts
    } else {
        Selector::new()
    };
    known.retain(|other| !other.starts_with(&parts));
    known.push(parts.clone());
    Some(parts)
}

struct FlowFinder<'t> {
    tree: &'t Tree,
    flows: SecretFlows,
    pending: Vec<(Id<Node>, Holder, Selector)>,
    /// The parts of each loop's collection that have been followed. Nested loops would repeat them without end.
    followed: HashSet<(Id<Node>, Span, Selector)>,
}

impl<'t> FlowFinder<'t> {
    fn new(tree: &'t Tree) -> Self {
        FlowFinder {
            tree,
            flows: SecretFlows::default(),
            pending: Vec::new(),
            followed: HashSet::default(),
        }
    }

    fn finish(mut self) -> SecretFlows {
        while let Some((node, holder, parts)) = self.pending.pop() {
            self.follow(node, holder, &parts);
        }
        self.flows
    }

    fn want(&mut self, node: Id<Node>, holder: Holder, parts: Selector) {
        let known = self.flows.holders.entry((node, holder)).or_default();
        if let Some(parts) = add_parts(known, parts) {
            self.pending.push((node, holder, parts));
        }
    }

    fn start_at_declarations(&mut self, node: Id<Node>, module: &'t Module) {
        for (id, variable) in module.variables.with_ids() {
            if variable.mark > Mark::Plain {
                self.want(node, Holder::Variable(id), Selector::new());
            }
        }
        for (id, output) in module.outputs.with_ids() {
            if output.mark > Mark::Plain {
                self.want(node, Holder::Output(id), Selector::new());
            }
        }
        // Of a child that does not parse, any variable may be the sensitive one.
        for (id, child) in &self.tree.nodes[node].broken_children {
            if child.may_hold_secrets() {
                self.arguments(node, &module.calls[*id], |_| true, &[]);
            }
        }
    }

    fn start_at_slot(
        &mut self,
        node: Id<Node>,
        slot: Slot<'t, '_>,
        sensitive_arguments: &HashSet<Span>,
    ) {
        let mut names = Names::around(slot);
        let is_argument = matches!(
            (slot.item, slot.purpose),
            (Item::Resource(_), Purpose::Argument(_))
        );
        if is_argument && !sensitive_arguments.is_empty() {
            // In JSON, and in nested attributes, one lies inside the expression of another.
            slot.expr.walk(&mut |part| {
                if sensitive_arguments.contains(&part.span) {
                    self.expression(node, part, &[], &mut names);
                }
            });
        }
        self.find_sensitive_calls(node, slot.expr, &mut names);
    }

    fn follow(&mut self, node: Id<Node>, holder: Holder, parts: &Selector) {
        let module = &self.tree.nodes[node].module;
        match holder {
            Holder::Local(id) => {
                self.expression(node, &module.locals[id].value, parts, &mut Names::default())
            }
            Holder::Output(id) => self.expression(
                node,
                &module.outputs[id].value,
                parts,
                &mut Names::default(),
            ),
            Holder::Resource(id) => self.resource(node, &module.resources[id], parts),
            Holder::Variable(id) => self.variable(node, &module.variables[id], parts),
        }
    }

    fn variable(&mut self, node: Id<Node>, variable: &'t Variable, parts: &Selector) {
        self.flows.literals.extend(variable.default_spans_of(parts));
        let Some((parent, call)) = self.tree.nodes[node].caller else {
            return;
        };
        let call = &self.tree.nodes[parent].module.calls[call];
        if call.argument(&variable.name).is_some() {
            self.arguments(parent, call, |name| name == variable.name, parts);
        } else {
            // An argument that names no variable may be this one, misspelt.
            let declared = &self.tree.nodes[node].module.variables;
            self.arguments(parent, call, |name| !declared.has(name), parts);
        }
    }

    fn arguments(
        &mut self,
        node: Id<Node>,
        call: &'t ModuleCall,
        is_wanted: impl Fn(&str) -> bool,
        parts: &[crate::lang::value::Select],
    ) {
        for argument in call
            .arguments
            .iter()
            .filter(|argument| is_wanted(&argument.name.text))
        {
            self.expression(
                node,
                &argument.value,
                parts,
                &mut Names::under(&call.repetition),
            );
        }
    }
}
