//! `--module ADDRESS`: the module instance in which expressions are evaluated.

use crate::base::source::Text;
use crate::base::words;
use crate::commands::why;
use crate::lang::value::{PathStep, Value};
use crate::plan::config::{Module, Tree};
use crate::plan::instances::CallStep;
use anyhow::{Context, bail};

pub struct EvalScope<'a> {
    pub module: &'a Module,
    pub path: Vec<CallStep>,
}

impl<'a> EvalScope<'a> {
    /// The root module, if there is no address.
    pub fn at(address: Option<&str>, tree: &'a Tree) -> anyhow::Result<EvalScope<'a>> {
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
                format!("`module.{name}` is not installed, or does not parse; run `tfguard fetch`")
            })?;
            node = &tree.nodes[child];
            path.push(CallStep { call, key });
        }
        let module = &node.module;
        Ok(EvalScope { module, path })
    }
}

/// The name and the key of each call.
fn calls_in(address: &str) -> Option<Vec<(Text, Option<Value>)>> {
    let steps = why::parse_address(address)?;
    let (mut rest, mut calls) = (&steps[..], Vec::new());
    while let [
        PathStep::Attribute(word),
        PathStep::Attribute(name),
        after @ ..,
    ] = rest
        && word == "module"
    {
        let key = match after.first() {
            Some(PathStep::Key(key)) => Some(Value::string(key.clone())),
            Some(PathStep::Index(index)) => Some(Value::from(*index)),
            _ => None,
        };
        rest = &after[usize::from(key.is_some())..];
        calls.push((name.clone(), key));
    }
    rest.is_empty().then_some(calls)
}
