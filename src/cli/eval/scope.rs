//! `--module ADDRESS`: the module instance in which expressions are evaluated.

use crate::config::{Module, Tree};
use crate::evaluation::CallStep;
use crate::syntax::{ExprKind, Step, StepKind, parse_expression};
use crate::value::Value;
use crate::words;
use anyhow::{Context, bail};

pub struct Scope<'a> {
    pub module: &'a Module,
    pub path: Vec<CallStep>,
}

impl<'a> Scope<'a> {
    /// The root module, if there is no address.
    pub fn at(address: Option<&str>, tree: &'a Tree) -> anyhow::Result<Scope<'a>> {
        let named = match address {
            Some(address) => calls_in(address).with_context(|| {
                format!("`{address}` is not the address of a module, such as `module.net[\"eu\"]`")
            })?,
            None => Vec::new(),
        };
        let (mut node, mut path) = (&tree.nodes[Tree::ROOT], Vec::new());
        for (name, key) in named {
            let calls = &node.module.calls;
            let Some(call) = calls.id(&name) else {
                bail!(words::unknown("module call", &name, calls.names()));
            };
            match (calls[call].repetition.expr(), &key) {
                (Some(_), None) => {
                    bail!("`module.{name}` is repeated; add the key of one instance")
                }
                (None, Some(_)) => bail!("`module.{name}` is not repeated; leave the key out"),
                _ => {}
            }
            let child = node.children[call].with_context(|| {
                format!("`module.{name}` is not installed, or does not parse; run `init`")
            })?;
            node = &tree.nodes[child];
            path.push(CallStep { call, key });
        }
        let module = &node.module;
        Ok(Scope { module, path })
    }
}

/// The name and the key of each call.
fn calls_in(address: &str) -> Option<Vec<(String, Option<Value>)>> {
    let ExprKind::Reference(root, steps) = parse_expression(address.as_bytes(), 1).ok()?.kind
    else {
        return None;
    };
    let word = |step: &Step| match &step.kind {
        StepKind::Attribute(name) => Some(name.to_string()),
        _ => None,
    };
    let mut steps = steps.iter().peekable();
    let (mut keyword, mut calls) = (root.to_string(), Vec::new());
    while keyword == "module" {
        let name = word(steps.next()?)?;
        let key = match steps.next_if(|step| word(step).is_none()) {
            Some(step) => Some(key_in(step)?),
            None => None,
        };
        calls.push((name, key));
        match steps.next() {
            Some(step) => keyword = word(step)?,
            None => return Some(calls),
        }
    }
    None
}

fn key_in(step: &Step) -> Option<Value> {
    let StepKind::Index(key) = &step.kind else {
        return None;
    };
    match &key.kind {
        ExprKind::Literal(kind) => Some(Value::from(kind.clone())),
        // A shell has taken the quotes away.
        _ => Some(Value::string(key.as_keyword()?)),
    }
}
