//! What each name means inside a module instance.

use super::repetition::{Each, Expansion};
use super::state::InstanceContext;
use super::{arguments, calls, values};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::base::world::paths;
use crate::lang::expr::Scope;
use crate::lang::syntax::Step;
use crate::lang::value::{Origin, Rank, Selector, Value};
use crate::plan::config::{ModuleCall, resource_address};

pub struct Frame<'s, 'a> {
    pub here: InstanceContext<'s, 'a>,
    pub each: &'s Each,
}

impl Scope for Frame<'_, '_> {
    fn resolve(&self, root: &str, steps: &[Step]) -> (Value, usize) {
        self.find(root, steps).unwrap_or((Value::OPAQUE, 0))
    }

    fn secret_parts(&self, call: Span) -> &[Selector] {
        self.here.state.setup.secret_flows.of_call(call)
    }

    fn is_root(&self) -> bool {
        self.here.instance.parent.is_none()
    }
}

impl Frame<'_, '_> {
    fn find(&self, root: &str, steps: &[Step]) -> Option<(Value, usize)> {
        let here = self.here;
        let module = here.module();
        let name = steps.first()?.name()?.as_str();
        let value = match (root, name, self.each) {
            ("var", ..) => values::variable(here, module.variables.id(name)?),
            ("local", ..) => values::local(here, module.locals.id(name)?),
            ("module", ..) => return self.module_call(module.calls.id(name)?, steps),
            ("count", "index", Each::Index(index)) => index.clone(),
            ("each", "key", Each::Entry(key, _)) => key.clone(),
            ("each", "value", Each::Entry(_, value)) => value.clone(),
            ("path", ..) => self.path(name)?,
            // A remote workspace has a name of its own.
            ("terraform" | "tofu", "workspace", _) if !here.state.setup.tree.root().is_remote() => {
                // No file sets it, so any other value that takes part is blamed first.
                let origin = Origin::new(steps[0].span, Rank::Nowhere).derived();
                here.state
                    .events
                    .borrow_mut()
                    .workspace_reads
                    .insert(origin.span);
                Value::string(here.state.setup.workspace?).at(origin)
            }
            _ => {
                let (address, used) = resource_address(root, steps)?;
                let resource = arguments::expanded(here, module.resources.id(&address)?)?;
                return Some((resource.value.clone(), used));
            }
        };
        Some((value, 1))
    }

    fn path(&self, name: &str) -> Option<Value> {
        let InstanceContext { state, instance } = self.here;
        match name {
            "module" => {
                let path = || Value::string(state.setup.tree.module_path(instance.node));
                Some(state.module_paths[instance.node].get_or_init(path).clone())
            }
            "root" if !state.setup.is_partial => Some(Value::string(".")),
            "cwd" if state.context.host.files.is_here => {
                let folder = state
                    .setup
                    .sources
                    .world()
                    .as_the_shell_has_it(".".as_ref())?;
                Some(Value::string(paths::display(&folder)))
            }
            _ => None,
        }
    }

    /// Only the output that is read gets evaluated, so that two modules may feed each other.
    fn module_call(&self, id: Id<ModuleCall>, steps: &[Step]) -> Option<(Value, usize)> {
        let called = calls::called(self.here, id)?;
        if let (Expansion::Single, [child]) = (&called.expansion, &called.children[..])
            && let Some(name) = steps.get(1).and_then(Step::name)
            && let Some(output) = self.here.with(child).module().outputs.id(name)
        {
            return Some((values::output(self.here.with(child), output), 2));
        }
        Some((calls::value(self.here, id), 1))
    }
}
