//! Resolves each reference in a module to what it names, once, when the module is loaded.
//!
//! ```hcl
//! locals {
//!   ids = [for zone in var.zones : aws_subnet.a[zone].id]
//! }
//! ```
//!
//! Here `var.zones` is a [`Target::Variable`], `aws_subnet.a` a [`Target::Resource`] with `[zone].id` left over, and
//! `zone` is [`Target::Bound`]. Every analysis asks [`Module::resolve`], and none compares a name with `"var"`.

use super::{Local, Module, ModuleCall, Resource, Variable, resource_address};
use crate::base::ids::Id;
use crate::lang::functions::{Flow, flow_of};
use crate::lang::syntax::{Builtin, Call, Expr, ExprKind, Name, Root, Step};

/// What the first names of a reference stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Variable(Id<Variable>),
    Local(Id<Local>),
    Call(Id<ModuleCall>),
    Resource(Id<Resource>),
    CountIndex,
    EachKey,
    EachValue,
    PathModule,
    PathRoot,
    PathCwd,
    /// `terraform.workspace` or `tofu.workspace`.
    Workspace,
    /// A name from a `for` or a `dynamic` block around the reference.
    Bound,
    /// A name that the module does not declare, such as `var.typo`.
    Undeclared(Namespace),
    /// Anything else, such as `self.id`, or `each` with no attribute.
    Other,
}

/// The kinds of names that a module declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Variable,
    Local,
    Call,
    Resource,
}

/// A reference's target, and how many steps after the root name it: one in `var.a.b`, two in `data.x.y.id`.
pub type Resolution = (Target, usize);

impl Module {
    /// What a reference names. One that stands outside the module's files, as in `tfguard eval`, is looked up now.
    pub fn resolve(&self, root: &Root, steps: &[Step]) -> Resolution {
        match root.symbol() {
            Some(symbol) => self.resolutions[symbol],
            None => self.look_up(root, steps),
        }
    }

    /// Whether any reference in the module has this target.
    pub fn refers_to(&self, target: Target) -> bool {
        self.resolutions.iter().any(|(own, _)| *own == target)
    }

    /// If the expression is a reference, its target and the steps that lead into the target's value.
    pub fn target_of<'e>(&self, expr: &'e Expr) -> Option<(Target, &'e [Step])> {
        let ExprKind::Reference(root, steps) = &expr.ungrouped().kind else {
            return None;
        };
        let (target, used) = self.resolve(root, steps);
        Some((target, &steps[used..]))
    }

    fn look_up(&self, root: &str, steps: &[Step]) -> Resolution {
        let Some(name) = steps.first().and_then(Step::name) else {
            return (Target::Other, 0);
        };
        let (declared, namespace) = match (root, name.as_str()) {
            ("var", _) => (
                self.variables.id(name).map(Target::Variable),
                Namespace::Variable,
            ),
            ("local", _) => (self.locals.id(name).map(Target::Local), Namespace::Local),
            ("module", _) => (self.calls.id(name).map(Target::Call), Namespace::Call),
            ("count", "index") => return (Target::CountIndex, 1),
            ("each", "key") => return (Target::EachKey, 1),
            ("each", "value") => return (Target::EachValue, 1),
            ("path", "module") => return (Target::PathModule, 1),
            ("path", "root") => return (Target::PathRoot, 1),
            ("path", "cwd") => return (Target::PathCwd, 1),
            ("terraform" | "tofu", "workspace") => return (Target::Workspace, 1),
            ("count" | "each" | "path" | "terraform" | "tofu" | "self", _) => {
                return (Target::Other, 0);
            }
            _ => return self.look_up_resource(root, steps),
        };
        (declared.unwrap_or(Target::Undeclared(namespace)), 1)
    }

    fn look_up_resource(&self, root: &str, steps: &[Step]) -> Resolution {
        let Some((address, used)) = resource_address(root, steps) else {
            return (Target::Other, 0);
        };
        let declared = self.resources.id(&address).map(Target::Resource);
        (
            declared.unwrap_or(Target::Undeclared(Namespace::Resource)),
            used,
        )
    }
}

#[derive(Default)]
pub(super) struct Resolved {
    pub resolutions: Vec<Resolution>,
    pub unknown_calls: Vec<Name>,
    pub calls_sensitive: bool,
    pub calls_decoder: bool,
    pub reads_files: bool,
}

impl Resolved {
    fn note(&mut self, call: &Call) {
        match call.builtin {
            None => self.unknown_calls.push(call.name.clone()),
            Some(function) => {
                let flow = flow_of(call);
                self.calls_sensitive |= function == Builtin::Sensitive;
                self.calls_decoder |= matches!(flow, Flow::Decoded(_));
                self.reads_files |= matches!(flow, Flow::FileContent | Flow::TemplateFile);
            }
        }
    }
}

/// Resolves every reference in a module, and shows each to `visit`. It also notes the calls that stand out.
pub(super) fn resolve_all(
    module: &Module,
    mut visit: impl FnMut(super::Slot<'_, '_>, &Expr, Resolution),
) -> Resolved {
    let mut found = Resolved::default();
    module.for_each_slot(|slot| {
        let iterators = slot.dynamics.iter().map(|dynamic| dynamic.iterator);
        slot.expr
            .references_and_calls(&mut iterators.collect(), &mut |reference, is_bound| {
                let (root, steps) = match &reference.kind {
                    ExprKind::Reference(root, steps) => (root, steps),
                    ExprKind::Call(call) => return found.note(call),
                    _ => return,
                };
                let resolution = if is_bound {
                    (Target::Bound, 0)
                } else {
                    module.look_up(root, steps)
                };
                root.set_symbol(found.resolutions.len());
                found.resolutions.push(resolution);
                visit(slot, reference, resolution);
            });
    });
    found
}
