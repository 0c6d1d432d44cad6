//! Finds everything that flows into something sensitive, before any value is read.
//!
//! Marks on values travel only forwards. A root variable that only a child module calls sensitive must be hidden at its
//! source too, even when it is overridden, does not parse, or fails before it gets there.

use super::{Repetition, Tree};
use crate::source::Sources;
use crate::syntax::{Expr, ExprKind};
use crate::value::{Kind, Mark};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(usize),
    Local(usize),
    Output(usize),
}

struct Tracer<'a> {
    tree: &'a Tree,
    sources: &'a Sources,
    pending: Vec<(usize, Holder)>,
}

pub fn trace(tree: &mut Tree, sources: &Sources) {
    let mut tracer = Tracer {
        tree,
        sources,
        pending: Vec::new(),
    };
    (0..tree.nodes.len()).for_each(|node| tracer.seed(node));
    let mut secret = foldhash::HashSet::default();
    while let Some((node, holder)) = tracer.pending.pop() {
        if secret.insert((node, holder)) {
            tracer.follow(node, holder);
        }
    }
    for (node, holder) in secret {
        match holder {
            Holder::Variable(index) => tree.nodes[node].secret_variables[index] = true,
            Holder::Local(index) => tree.nodes[node].secret_locals[index] = true,
            Holder::Output(_) => {}
        }
    }
}

impl Tracer<'_> {
    fn seed(&mut self, node: usize) {
        let module = &self.tree.nodes[node].module;
        let marked = module
            .variables
            .iter()
            .enumerate()
            .filter(|(_, variable)| variable.mark > Mark::Plain);
        self.pending
            .extend(marked.map(|(index, _)| (node, Holder::Variable(index))));
        for argument in &module.marked {
            self.expression(node, argument, None);
        }
        // An output is often sensitive for one part of it, so only a variable that it passes on whole is a secret.
        for output in module
            .outputs
            .iter()
            .filter(|output| output.mark > Mark::Plain)
        {
            if output.value.as_member_of("var").is_some() || output.value.as_text().is_some() {
                self.expression(node, &output.value, None);
            }
        }
        for call in self.tree.nodes[node]
            .unread_secret_calls
            .iter()
            .map(|&index| &module.calls[index])
        {
            call.arguments.iter().for_each(|argument| {
                self.expression(node, &argument.value, Some(&call.repetition))
            });
        }
        // A misspelt argument may be meant for a sensitive variable.
        if let Some((call, (parent, _))) = self.tree.call_of(node).zip(self.tree.nodes[node].caller)
        {
            for argument in call
                .arguments
                .iter()
                .filter(|argument| module.variables.get(&argument.name.text).is_none())
            {
                self.sources.conceal(argument.value.span);
                self.expression(parent, &argument.value, Some(&call.repetition));
            }
        }
    }

    fn follow(&mut self, node: usize, holder: Holder) {
        let module = &self.tree.nodes[node].module;
        match holder {
            Holder::Local(index) => self.expression(node, &module.locals[index].value, None),
            Holder::Output(index) => self.expression(node, &module.outputs[index].value, None),
            Holder::Variable(index) => {
                let variable = &module.variables[index];
                variable
                    .default_spans
                    .iter()
                    .for_each(|span| self.sources.conceal(*span));
                if let Some((call, (parent, _))) =
                    self.tree.call_of(node).zip(self.tree.nodes[node].caller)
                    && let Some(argument) = call.argument(&variable.name)
                {
                    self.expression(parent, &argument.value, Some(&call.repetition));
                }
            }
        }
    }

    /// Follows what can end up in the value. Conditions and indexes only choose.
    fn expression(&mut self, node: usize, expr: &Expr, repetition: Option<&Repetition>) {
        match &expr.kind {
            ExprKind::Literal(Kind::String(_) | Kind::Number(_))
            | ExprKind::Unreadable
            | ExprKind::Past(_) => self.sources.conceal(expr.span),
            ExprKind::Conditional(parts) => parts[1..]
                .iter()
                .for_each(|arm| self.expression(node, arm, repetition)),
            ExprKind::Traversal(source, _) => self.expression(node, source, repetition),
            ExprKind::Reference(root, _) if root == "each" => {
                if let Some(Repetition::ForEach(collection)) = repetition {
                    self.expression(node, collection, None);
                }
            }
            ExprKind::Reference(..) => self.reference(node, expr),
            _ => expr.for_each_child(&mut |child| self.expression(node, child, repetition)),
        }
    }

    fn reference(&mut self, node: usize, expr: &Expr) {
        let (module, children) = (
            &self.tree.nodes[node].module,
            &self.tree.nodes[node].children,
        );
        let variable = expr
            .as_member_of("var")
            .and_then(|(name, _)| module.variables.position(name));
        let local = expr
            .as_member_of("local")
            .and_then(|(name, _)| module.locals.position(name));
        self.pending.extend(
            variable
                .map(Holder::Variable)
                .or(local.map(Holder::Local))
                .map(|holder| (node, holder)),
        );
        if let Some((name, steps)) = expr.as_member_of("module")
            && let Some(child) = module.calls.position(name).and_then(|call| children[call])
        {
            let outputs = &self.tree.nodes[child].module.outputs;
            let named = steps.iter().find_map(|step| outputs.position(step.name()?));
            let read = named.map_or(0..outputs.len(), |index| index..index + 1);
            self.pending
                .extend(read.map(|index| (child, Holder::Output(index))));
        }
    }
}
