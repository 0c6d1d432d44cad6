//! What a resource's `lifecycle` and its references say about when, and whether, its arguments take effect.

use super::{Item, Node, Resource, ResourceMode, Target, Tree};
use crate::base::ids::Id;
use crate::lang::syntax::{Expr, ExprKind};

impl Resource {
    pub fn is_terraform_data(&self) -> bool {
        self.mode == ResourceMode::Managed && self.type_name == "terraform_data"
    }

    /// Whether `ignore_changes` names an argument or a part of it, so that the state may hold another value.
    pub fn ignores_changes_to(&self, argument: &str) -> bool {
        match self
            .lifecycle
            .get("ignore_changes")
            .map(|ignored| &ignored.kind)
        {
            None => false,
            Some(ExprKind::Tuple(paths)) => paths
                .iter()
                .any(|path| first_name(path).is_none_or(|name| name == argument || name == "*")),
            // `all`
            Some(_) => true,
        }
    }
}

impl Tree {
    /// Whether a plan may defer reading a data source, or opening an ephemeral resource, though all its arguments are
    /// known. It does if something that the block depends on has a change to apply, which only the state can tell.
    pub fn may_wait(&self, node: Id<Node>, resource: &Resource) -> bool {
        let caller = |node: &Id<Node>| Some(self.nodes[*node].caller?.0);
        let mut calls =
            std::iter::successors(Some(node), caller).filter_map(|node| self.call_of(node));
        if resource.depends_on.is_some()
            || !resource.conditions.is_empty()
            || calls.any(|call| call.depends_on.is_some())
        {
            return true;
        }
        // A reference counts even in an arm that is not taken.
        let module = &self.nodes[node].module;
        let Some(id) = module.resources.id(&resource.address) else {
            return true;
        };
        let mut names_a_resource = false;
        module.for_each_slot_of(Item::Resource(id), &mut |slot| {
            slot.expr.walk(&mut |part| {
                names_a_resource |= match &part.kind {
                    ExprKind::Reference(root, steps) => {
                        matches!(module.resolve(root, steps).0, Target::Resource(_))
                    }
                    kind => matches!(kind, ExprKind::Unreadable | ExprKind::Past(_)),
                };
            });
        });
        names_a_resource
    }
}

/// `tags` in `tags["team"]`. JSON, and old configurations, write the path as a string.
fn first_name(path: &Expr) -> Option<&str> {
    match &path.kind {
        ExprKind::Reference(root, _) => Some(root.as_str()),
        _ => path.as_text()?.split(['.', '[']).next(),
    }
}
