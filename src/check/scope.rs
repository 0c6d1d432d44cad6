//! What each name means inside a module instance.

use super::instance::{Instance, Run};
use super::repetition::{Each, Expansion};
use crate::eval::Scope;
use crate::source::{Text, paths};
use crate::syntax::Step;
use crate::value::Value;
use ecow::eco_format;

pub struct Frame<'f, 'a> {
    pub run: &'f Run<'a>,
    pub instance: &'f Instance,
    pub each: &'f Each,
}

/// The address of the resource that a reference starts with, and how many steps spell it.
pub fn resource_address(root: &str, steps: &[Step]) -> Option<(Text, usize)> {
    let name = |index: usize| steps.get(index)?.name();
    Some(match root {
        "data" | "ephemeral" => (eco_format!("{root}.{}.{}", name(0)?, name(1)?), 2),
        "resource" => (eco_format!("{}.{}", name(0)?, name(1)?), 2),
        _ => (eco_format!("{root}.{}", name(0)?), 1),
    })
}

impl Scope for Frame<'_, '_> {
    fn resolve(&self, root: &str, steps: &[Step]) -> (Value, usize) {
        self.find(root, steps).unwrap_or((Value::OPAQUE, 0))
    }
}

impl Frame<'_, '_> {
    fn find(&self, root: &str, steps: &[Step]) -> Option<(Value, usize)> {
        let Frame {
            run,
            instance,
            each,
        } = *self;
        let (module, name) = (run.module(instance), steps.first()?.name()?.as_str());
        let value = match (root, name, each) {
            ("var", ..) => run.variable(instance, module.variables.position(name)?),
            ("local", ..) => run.local(instance, module.locals.position(name)?),
            ("module", ..) => return self.module_call(module.calls.position(name)?, steps),
            ("count", "index", Each::Index(index)) => index.clone(),
            ("each", "key", Each::Entry(key, _)) => key.clone(),
            ("each", "value", Each::Entry(_, value)) => value.clone(),
            ("path", ..) => self.path(name)?,
            ("terraform" | "tofu", "workspace", _) if !run.prepared.tree.root().is_remote => {
                Value::string(run.prepared.job.workspace.as_deref()?)
            }
            _ => {
                let (address, used) = resource_address(root, steps)?;
                return Some((
                    run.resource(instance, module.resources.position(&address)?)?
                        .1
                        .clone(),
                    used,
                ));
            }
        };
        Some((value, 1))
    }

    fn path(&self, name: &str) -> Option<Value> {
        let (prepared, node) = (self.run.prepared, self.instance.node);
        match name {
            "module" => Some(
                self.run.module_paths[node]
                    .get_or_init(|| Value::string(prepared.tree.module_path(node)))
                    .clone(),
            ),
            "root" if !prepared.is_partial() => Some(Value::string(".")),
            "cwd" if self.run.context.host.files.is_here => Some(Value::string(paths::display(
                &paths::as_the_shell_has_it(".".as_ref())?,
            ))),
            _ => None,
        }
    }

    /// Only the output that is read gets evaluated, so that two modules may feed each other.
    fn module_call(&self, index: usize, steps: &[Step]) -> Option<(Value, usize)> {
        let Frame { run, instance, .. } = *self;
        if let (Expansion::Single, children) = run.children(instance, index)?
            && let Some(child) = children.first()
            && let Some(output) = steps
                .get(1)
                .and_then(|step| run.module(child).outputs.position(step.name()?))
        {
            return Some((run.output(child, output), 2));
        }
        Some((run.call_value(instance, index), 1))
    }
}
