//! What each name means inside a module instance.

use super::repetition::{Each, Expansion};
use super::state::InstanceContext;
use super::{arguments, calls, values};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::base::world::paths;
use crate::lang::expr::Scope;
use crate::lang::syntax::{ExprKind, Root, Step, StepKind};
use crate::lang::value::{Kind, Origin, Rank, Selector, Value};
use crate::plan::config::{ModuleCall, Target};

pub struct InstanceScope<'s, 'a> {
    pub here: InstanceContext<'s, 'a>,
    pub each: &'s Each,
}

impl Scope for InstanceScope<'_, '_> {
    fn resolve(&self, root: &Root, steps: &[Step]) -> (Value, usize) {
        let Some(found) = self.find(root, steps) else {
            return (Value::OPAQUE, 0);
        };
        found
    }

    fn secret_parts(&self, call: Span) -> &[Selector] {
        self.here.state.setup.secret_flows.of_call(call)
    }

    fn is_root(&self) -> bool {
        self.here.instance.parent.is_none()
    }
}

impl InstanceScope<'_, '_> {
    fn find(&self, root: &Root, steps: &[Step]) -> Option<(Value, usize)> {
        let here = self.here;
        let InstanceContext { state, instance } = here;
        let (target, used) = here.module().resolve(root, steps);
        let value = match (target, self.each) {
            (Target::Variable(id), _) => values::variable(here, id),
            (Target::Local(id), _) => values::local(here, id),
            (Target::Call(id), _) => return self.module_call(id, steps),
            (Target::Resource(id), _) => arguments::expanded(here, id)?.value.clone(),
            (Target::CountIndex, Each::Index(index)) => index.clone(),
            (Target::EachKey, Each::Entry(key, _)) => key.clone(),
            (Target::EachValue, Each::Entry(_, value)) => value.clone(),
            (Target::PathModule, _) => {
                let path = || Value::string(state.setup.tree.module_path(instance.node));
                state.module_paths[instance.node].get_or_init(path).clone()
            }
            (Target::PathRoot, _) if state.setup.is_root => Value::string("."),
            (Target::PathCwd, _) if state.context.host.files.is_here => {
                let world = state.setup.sources.world();
                Value::string(paths::display(&world.as_the_shell_has_it(".".as_ref())?))
            }
            (Target::PathCwd, _) if state.context.host.files.is_in_folder => {
                let folder = state.setup.sources.world().absolute(state.setup.folder);
                Value::string(paths::display(&folder))
            }
            // A remote workspace has a name of its own.
            (Target::Workspace, _) if !state.setup.tree.root().is_remote() => {
                // No file sets it, so any other value that takes part is blamed first.
                let origin = Origin::new(steps[0].span, Rank::Nowhere).derived();
                state
                    .events
                    .borrow_mut()
                    .workspace_reads
                    .insert(origin.span);
                Value::string(state.setup.workspace?).at(origin)
            }
            _ => return None,
        };
        Some((value, used))
    }

    /// Only the output that is read gets evaluated, so that two modules may feed each other.
    fn module_call(&self, id: Id<ModuleCall>, steps: &[Step]) -> Option<(Value, usize)> {
        let called = calls::called(self.here, id)?;
        let (child, used) = match (&called.expansion, steps.get(1).map(|step| &step.kind)) {
            (Expansion::Single, _) => (called.children.first(), 1),
            // `module.name[0].output` is the usual way to read a module that has a switch.
            (Expansion::Count(..), Some(StepKind::Index(key)))
                if let ExprKind::Literal(Kind::Number(index)) = &key.kind =>
            {
                let index = index.as_i64().and_then(|index| usize::try_from(index).ok());
                (index.and_then(|index| called.children.get(index)), 2)
            }
            _ => (None, 1),
        };
        if let Some(child) = child
            && let Some(name) = steps.get(used).and_then(Step::name)
            && let Some(output) = self.here.with(child).module().outputs.id(name)
        {
            return Some((values::output(self.here.with(child), output), used + 1));
        }
        Some((calls::value(self.here, id), 1))
    }
}
