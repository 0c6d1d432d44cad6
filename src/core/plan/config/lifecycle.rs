//! What a resource's `lifecycle` and its references say about when, and whether, its arguments take effect.

use super::{Item, Node, Resource, ResourceMode, Target, Tree};
use crate::base::ids::Id;
use crate::base::source::Text;
use crate::lang::syntax::{Body, Expr, ExprKind, StepKind, parse_expression};
use crate::lang::value::{Value, print};
use std::borrow::Cow;

/// `["tags", "team"]` for `tags["team"]`. It is empty for `all`, and `None` if it cannot be read.
pub type IgnoredPath = Option<Vec<String>>;

impl Resource {
    pub fn is_terraform_data(&self) -> bool {
        self.mode == ResourceMode::Managed && self.type_name == "terraform_data"
    }

    /// Whether `ignore_changes` names an argument or a part of it, so that the state may hold another value.
    pub fn ignores_changes_to(&self, argument: &str) -> bool {
        let mut first_names = self.ignored.iter().map(|path| path.as_ref()?.first());
        first_names.any(|name| name.is_none_or(|name| name == argument))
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

/// JSON, and old configurations, write a reference as a string.
pub fn as_reference(expr: &Expr) -> Cow<'_, Expr> {
    let parse = |text: &Text| parse_expression(text.as_bytes(), expr.span.part(1..1)).ok();
    expr.as_text()
        .and_then(parse)
        .map_or(Cow::Borrowed(expr), Cow::Owned)
}

/// The entries of the `ignore_changes` in a `lifecycle` block.
pub(super) fn ignored_paths(lifecycle: &Body) -> Vec<IgnoredPath> {
    match lifecycle.get("ignore_changes").map(|it| &it.kind) {
        None => Vec::new(),
        Some(ExprKind::Tuple(paths)) => paths.iter().map(ignored_path).collect(),
        // `all`
        Some(_) => vec![Some(Vec::new())],
    }
}

fn ignored_path(expr: &Expr) -> IgnoredPath {
    if expr.as_text().is_some_and(|text| text == "*") {
        return Some(Vec::new());
    }
    let ExprKind::Reference(root, steps) = &as_reference(expr).kind else {
        return None;
    };
    let steps = steps.iter().map(|step| match (&step.kind, step.name()) {
        (_, Some(name)) => Some(name.to_string()),
        (StepKind::Index(key), _) if let ExprKind::Literal(index) = &key.kind => {
            Some(print::brief(&Value::from(index.clone())))
        }
        _ => None,
    });
    [Some(root.to_string())].into_iter().chain(steps).collect()
}
