//! Evaluates a module call's `source` and `version` where they are not plain text.
//!
//! ```hcl
//! locals { release = "v1.2.0" }
//!
//! module "vpc" { source = "github.com/acme/vpc?ref=${local.release}" }
//! ```
//!
//! OpenTofu and recent Terraform allow locals and variables there. The engine evaluates them while it loads the tree,
//! before any instance exists, and so does this. Everything but a local or a variable is opaque.

use super::{Node, Target, Tree, Variable};
use crate::base::ids::{Id, Table};
use crate::lang::expr::{Context, Evaluator, Scope};
use crate::lang::syntax::{Expr, Root, Step};
use crate::lang::value::{Mark, Value};
use std::cell::Cell;

/// What a job gives to one root variable.
pub struct RootValue {
    /// Before conversion. `None` if the default applies.
    pub given: Option<Value>,
    /// Whether inputs that the job does not have may replace it.
    pub may_change: bool,
}

pub struct Constants<'a> {
    pub tree: &'a Tree,
    pub context: &'a Context<'a>,
    /// Without these, every root variable is opaque.
    pub root_values: Option<&'a Table<Variable, RootValue>>,
    pub reads_root_variable: Cell<bool>,
    /// Whether a result so far depends on a root variable that may change.
    pub may_change: Cell<bool>,
}

impl Constants<'_> {
    pub fn value(&self, node: Id<Node>, expr: &Expr) -> Value {
        let scope = ConstantScope {
            constants: self,
            node,
        };
        Evaluator::new(self.context, &scope).value(expr)
    }

    fn variable(&self, node: Id<Node>, id: Id<Variable>) -> Option<Value> {
        let variable = &self.tree.nodes[node].module.variables[id];
        // The engines refuse a secret here, and it must not end up in the name of a file.
        if variable.is_opaque || variable.mark != Mark::Plain {
            return None;
        }
        let given = match self.tree.nodes[node].caller {
            Some((parent, _)) => {
                let argument = self.tree.call_of(node)?.argument(&variable.name);
                argument.map(|argument| self.value(parent, &argument.value))
            }
            None => {
                self.reads_root_variable.set(true);
                let root_value = &self.root_values?[id];
                self.may_change
                    .update(|so_far| so_far || root_value.may_change);
                root_value.given.clone()
            }
        };
        match given.filter(|value| variable.nullable || !value.is_null()) {
            Some(value) => variable.constraint.accept(&value).ok(),
            None => Some(variable.default.as_ref()?.1.clone()),
        }
    }
}

struct ConstantScope<'a> {
    constants: &'a Constants<'a>,
    node: Id<Node>,
}

impl Scope for ConstantScope<'_> {
    fn resolve(&self, root: &Root, steps: &[Step]) -> (Value, usize) {
        let ConstantScope { constants, node } = *self;
        let module = &constants.tree.nodes[node].module;
        let (target, used) = module.resolve(root, steps);
        let value = match target {
            Target::Local(id) => Some(constants.value(node, &module.locals[id].value)),
            Target::Variable(id) => constants.variable(node, id),
            _ => None,
        };
        value.map_or((Value::OPAQUE, 0), |value| (value, used))
    }
}
