//! Finds the `provider` block that configures a resource.
//!
//! ```hcl
//! provider "aws" { alias = "west" }
//! module "net" {
//!   source    = "./net"
//!   providers = { aws = aws.west }
//! }
//! ```
//!
//! Here an `aws_vpc` in `./net` uses the root module's block with the alias `west`.

use super::{Module, ModuleCall, Node, Resource, Tree};
use crate::base::ids::Id;
use crate::lang::syntax::{Block, Expr, ExprKind};

/// How one module refers to a provider configuration: `aws`, or `aws.west`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ProviderName<'m> {
    pub local_name: &'m str,
    pub alias: Option<&'m str>,
}

impl<'m> ProviderName<'m> {
    pub fn of_resource(resource: &'m Resource) -> Option<Self> {
        match &resource.provider {
            Some(reference) => ProviderName::of(reference),
            None => Some(ProviderName {
                local_name: resource.type_name.split('_').next()?,
                alias: None,
            }),
        }
    }

    /// Reads `aws.west`. An instance key after it, as in `aws.west[each.key]`, is left out.
    pub(super) fn of(reference: &'m Expr) -> Option<Self> {
        if let ExprKind::Reference(root, steps) = &reference.ungrouped().kind {
            let alias = steps.first().and_then(|step| step.name());
            return Some(ProviderName {
                local_name: root,
                alias: alias.map(|alias| alias.as_str()),
            });
        }
        // JSON, and old configurations, write it as a string.
        let mut parts = reference
            .ungrouped()
            .as_text()?
            .split('[')
            .next()?
            .split('.');
        Some(ProviderName {
            local_name: parts.next()?,
            alias: parts.next(),
        })
    }

    fn of_block(block: &'m Block) -> Self {
        let alias = block.body.get("alias").and_then(Expr::as_text);
        ProviderName {
            local_name: &block.labels[0].text,
            alias: alias.map(|it| it.as_str()),
        }
    }

    pub(super) fn block_in(self, module: &'m Module) -> Option<&'m Block> {
        module
            .providers
            .iter()
            .find(|block| ProviderName::of_block(block) == self)
    }

    /// The caller's name for it, if the call's `providers` argument passes one.
    fn passed_by(self, call: &'m ModuleCall) -> Option<Self> {
        ProviderName::of(self.passed_as(call)?)
    }

    /// The same as it is written.
    pub(super) fn passed_as(self, call: &'m ModuleCall) -> Option<&'m Expr> {
        let ExprKind::Object(entries) = &call.providers.as_ref()?.kind else {
            return None;
        };
        let mut entries = entries.iter();
        entries
            .find(|(key, _)| ProviderName::of(key) == Some(self))
            .map(|(_, passed)| passed)
    }
}

impl Module {
    /// Whether a `provider` block is all of a configuration. An override file may add to it, and an empty block may
    /// stand for one that a caller passes.
    pub fn configures_with(&self, block: &Block) -> bool {
        let mut alike = self
            .providers
            .iter()
            .filter(|other| ProviderName::of_block(other) == ProviderName::of_block(block));
        let is_setting = |name: &str| !["alias", "version"].contains(&name);
        let has_settings = !block.body.blocks.is_empty()
            || block
                .body
                .attributes
                .iter()
                .any(|it| is_setting(&it.name.text));
        has_settings && alike.nth(1).is_none()
    }
}

impl Tree {
    /// The block, and the node that has it. `None` if the provider has no block, or if it is not clear which.
    pub fn provider_block<'t>(
        &'t self,
        mut node: Id<Node>,
        resource: &'t Resource,
    ) -> Option<(Id<Node>, &'t Block)> {
        let mut name = ProviderName::of_resource(resource)?;
        loop {
            let call = self.call_of(node);
            let passed = call.and_then(|call| name.passed_by(call));
            // What a call passes replaces an empty block, which is the old way to declare an alias.
            if let Some(block) = name
                .block_in(&self.nodes[node].module)
                .filter(|_| passed.is_none())
            {
                return Some((node, block));
            }
            let is_inherited = name.alias.is_none() && call?.providers.is_none();
            name = passed.or(is_inherited.then_some(name))?;
            node = self.nodes[node].caller?.0;
        }
    }
}
