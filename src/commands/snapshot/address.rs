//! The address of an instance, such as `module.net["a"].aws_subnet.public[0]`, as data.

use crate::base::source::Text;
use crate::lang::syntax::{Expr, ExprKind, StepKind};
use crate::lang::value::{Kind, Value};
use std::sync::Arc;

/// What follows a name in an address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    None,
    Index(usize),
    Name(Text),
    /// `count` or `for_each` is opaque, so this stands for every instance.
    Unknown,
}

impl InstanceKey {
    pub fn of(value: &Value) -> InstanceKey {
        match &value.kind {
            Kind::String(name) => InstanceKey::Name(name.clone()),
            Kind::Number(number) => (number.as_i64())
                .and_then(|index| usize::try_from(index).ok())
                .map_or(InstanceKey::Unknown, InstanceKey::Index),
            _ => InstanceKey::Unknown,
        }
    }
}

/// A module call or a resource, and one of its instances.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AddressPart {
    /// Such as `module.net` or `aws_subnet.public`.
    pub name: Text,
    pub key: InstanceKey,
}

/// The root module has the empty address.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(Arc<[AddressPart]>);

impl Address {
    pub fn parts(&self) -> &[AddressPart] {
        &self.0
    }

    /// The address of something inside this module instance.
    pub fn join(&self, name: Text, key: InstanceKey) -> Address {
        self.0
            .iter()
            .cloned()
            .chain([AddressPart { name, key }])
            .collect()
    }

    /// Such as `module.net.aws_subnet.public`. Keys may be secret, and names never are.
    pub fn without_keys(&self) -> String {
        let names: Vec<&str> = self.0.iter().map(|part| part.name.as_str()).collect();
        names.join(".")
    }

    /// Whether it names one instance, and does not stand for those of an opaque `count` or `for_each`.
    pub fn is_known(&self) -> bool {
        self.0.iter().all(|part| part.key != InstanceKey::Unknown)
    }

    /// Reads `module.a["x"].aws_subnet.b[0]`, as `moved` and `import` blocks write it.
    pub fn of_reference(expr: &Expr, key_of: impl Fn(&Expr) -> InstanceKey) -> Option<Address> {
        let ExprKind::Reference(root, steps) = &expr.kind else {
            return None;
        };
        let mut parts: Vec<AddressPart> = Vec::new();
        // Each part has two names, such as `module` and `a`.
        let mut first_name = Some(root.text());
        for step in steps {
            match (&step.kind, first_name.take()) {
                (StepKind::Attribute(name), Some(first)) => parts.push(AddressPart {
                    name: ecow::eco_format!("{first}.{name}"),
                    key: InstanceKey::None,
                }),
                (StepKind::Attribute(name), None) => first_name = Some(name),
                (StepKind::Index(key), None) => parts.last_mut()?.key = key_of(key),
                _ => return None,
            }
        }
        first_name.is_none().then(|| parts.into_iter().collect())
    }

    /// For a resource, its type.
    pub fn type_name(&self) -> &str {
        let name = self.0.last().map_or("", |part| part.name.as_str());
        name.split('.').next().unwrap_or_default()
    }
}

impl FromIterator<AddressPart> for Address {
    fn from_iter<I: IntoIterator<Item = AddressPart>>(parts: I) -> Address {
        Address(parts.into_iter().collect())
    }
}
