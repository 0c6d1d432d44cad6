//! Which provider a module means by each local name, and which versions of it the module accepts.

use super::address::ProviderAddress;
use crate::base::source::{Span, Text};
use crate::lang::syntax::{Expr, ExprKind};
use crate::plan::config::{Module, Resource};

/// One module's `required_providers`.
#[derive(Default)]
pub struct Requirements {
    entries: Vec<(Text, Requirement)>,
    /// The `version` arguments of `provider` blocks, which are the old way to write a constraint.
    in_provider_blocks: Vec<Requirement>,
}

struct Requirement {
    /// `None` if it is not written as plain text.
    address: Option<ProviderAddress>,
    constraint: Option<Text>,
    constraint_span: Span,
}

impl Requirements {
    pub fn of(module: &Module) -> Requirements {
        let mut requirements = Requirements::default();
        // Those of override files come last, and win.
        for body in &module.settings {
            let blocks = body.blocks.iter();
            for block in blocks.filter(|block| block.kind.text == "required_providers") {
                for entry in &block.body.attributes {
                    requirements.set(&entry.name.text, &entry.value);
                }
            }
            // In JSON, the block is an object.
            let members = body.get("required_providers").map(members);
            for (name, value) in members.unwrap_or_default() {
                requirements.set(name, value);
            }
        }
        for block in &module.providers {
            if let Some(version) = block.body.get("version") {
                let requirement = Requirement {
                    address: requirements.address_of(&block.labels[0].text),
                    constraint: version.as_text().cloned(),
                    constraint_span: version.span,
                };
                requirements.in_provider_blocks.push(requirement);
            }
        }
        requirements
    }

    fn set(&mut self, name: &Text, entry: &Expr) {
        let members = members(entry);
        let member = |wanted: &str| members.iter().find(|(key, _)| *key == wanted);
        let address = match (member("source"), &entry.kind) {
            (Some((_, source)), _) => source
                .as_text()
                .and_then(|text| ProviderAddress::parse(text)),
            (None, ExprKind::Object(_)) => ProviderAddress::parse(name),
            // The old form is a constraint alone.
            (None, _) => entry.as_text().and_then(|_| ProviderAddress::parse(name)),
        };
        let constraint = member("version").map_or(entry, |(_, version)| version);
        let requirement = Requirement {
            address,
            constraint: constraint.as_text().cloned(),
            constraint_span: constraint.span,
        };
        self.entries.retain(|(other, _)| other != name);
        self.entries.push((name.clone(), requirement));
    }

    pub fn constraints(&self) -> impl Iterator<Item = (&ProviderAddress, &Text)> {
        let entries = self.entries.iter().map(|(_, requirement)| requirement);
        let all = entries.chain(&self.in_provider_blocks);
        all.filter_map(|one| one.address.as_ref().zip(one.constraint.as_ref()))
    }

    /// Where the module constrains the version of a provider.
    pub fn constraint_spans(&self, provider: &ProviderAddress) -> Vec<Span> {
        let is_same = |own: &ProviderAddress| {
            own.namespace == provider.namespace && own.name == provider.name
        };
        let entries = self.entries.iter().map(|(_, requirement)| requirement);
        let all = entries.chain(&self.in_provider_blocks);
        let own =
            all.filter(|one| one.constraint.is_some() && one.address.as_ref().is_some_and(is_same));
        own.map(|one| one.constraint_span).collect()
    }

    fn address_of(&self, local_name: &str) -> Option<ProviderAddress> {
        match self.entries.iter().find(|(name, _)| name == local_name) {
            Some((_, requirement)) => requirement.address.clone(),
            None => ProviderAddress::parse(local_name),
        }
    }

    pub fn provider_of(&self, resource: &Resource) -> Option<ProviderAddress> {
        let local_name = match resource.provider.as_ref().map(Expr::ungrouped) {
            None => resource.type_name.split('_').next()?,
            Some(expr) => match &expr.kind {
                ExprKind::Reference(name, _) => name,
                // JSON, and old configurations, write `"aws.west"`.
                _ => expr.as_text()?.split(['.', '[']).next()?,
            },
        };
        self.address_of(local_name)
    }
}

/// The members of an object, or of each object in an array.
fn members(expr: &Expr) -> Vec<(&Text, &Expr)> {
    match &expr.kind {
        ExprKind::Object(items) => items
            .iter()
            .filter_map(|(key, value)| Some((key.as_text()?, value)))
            .collect(),
        ExprKind::Tuple(items) => items.iter().flat_map(members).collect(),
        _ => Vec::new(),
    }
}
