//! The addresses of instances, as the engines write them.

use super::{Each, Evaluation, Instance, ResourceInstance};
use crate::base::ids::Id;
use crate::lang::diagnostic::{Message, plain, quote, say};
use crate::lang::value::print;

impl Each {
    /// `[0]`, `["a"]` or nothing.
    pub fn subscript(&self) -> Message {
        match self {
            Each::None => Message::default(),
            Each::Index(key) | Each::Entry(key, _) => {
                quote::about_shape(key, format!("[{}]", print::brief(key)), "[...]")
            }
        }
    }
}

impl Evaluation<'_> {
    /// Such as `module.net["a"].module.zone`. `None` for the root.
    pub fn address_of(&self, id: Id<Instance>) -> Option<Message> {
        let instance = &self.instances[id];
        let call = self.setup.tree.call_of(instance.node)?;
        let own = say!(
            "{}{}",
            plain!("module.{}", call.name),
            instance.each.subscript()
        );
        Some(self.inside(instance.parent?, own))
    }

    /// Such as `module.net.aws_subnet.a["x"]`.
    pub fn address_of_resource(&self, resource: &ResourceInstance<'_>) -> Message {
        let own = say!(
            "{}{}",
            plain!("{}", resource.resource.address),
            resource.each.subscript()
        );
        self.inside(resource.instance, own)
    }

    /// An address in a module instance, from the root.
    pub fn inside(&self, instance: Id<Instance>, own: Message) -> Message {
        match self.address_of(instance) {
            Some(outer) => say!("{}.{}", outer, own),
            None => own,
        }
    }
}
