//! Provider aliases that no `provider` block declares.
//!
//! ```hcl
//! provider "aws" { alias = "west" }
//! resource "aws_vpc" "a" { provider = aws.wset }
//! ```
//!
//! A module inherits no alias, so each must be declared in the module or passed by its call's `providers`.

use super::provider_blocks::ProviderName;
use super::{Module, Node, Resource, Tree};
use crate::base::ids::Id;
use crate::base::source::Sources;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Message, Safety, plain};
use crate::lang::syntax::{Expr, ExprKind};

/// A reference to an alias, in the module of a node.
type Use<'t> = (Id<Node>, &'t Expr, ProviderName<'t>);

impl Tree {
    /// With `may_be_called`, the root module may be another's child, or a test's, and so be given its providers.
    pub fn undeclared_aliases(&self, may_be_called: bool, sources: &Sources) -> Vec<Diagnostic> {
        let mut reported = foldhash::HashSet::default();
        let mut problems = Vec::new();
        for (id, node) in self.nodes.with_ids() {
            for resource in node.module.resources.iter() {
                let Some((node, reference, name)) = self.undeclared_alias(id, resource) else {
                    continue;
                };
                let module = &self.nodes[node].module;
                let configures_it = module
                    .providers
                    .iter()
                    .any(|block| block.labels[0].text == name.local_name);
                let may_be_given = node == Tree::ROOT
                    && may_be_called
                    && (!configures_it || expects_alias(module, name));
                if !may_be_given
                    && reported.insert((reference.span.file, name.local_name, name.alias))
                {
                    problems.push(describe(
                        module,
                        reference,
                        name,
                        node == Tree::ROOT,
                        sources,
                    ));
                }
            }
        }
        problems
    }

    /// Follows a resource's provider up through the calls, to a use of an alias that nothing gives.
    fn undeclared_alias<'t>(
        &'t self,
        mut node: Id<Node>,
        resource: &'t Resource,
    ) -> Option<Use<'t>> {
        let mut name = ProviderName::of_resource(resource)?;
        let mut reference = resource.provider.as_ref();
        loop {
            let call = self.call_of(node);
            let passed = call.and_then(|call| name.passed_as(call));
            if let Some(passed) = passed {
                (name, reference) = (ProviderName::of(passed)?, Some(passed));
            } else if has_block_for(&self.nodes[node].module, name) {
                return None;
            } else if name.alias.is_some() {
                let is_readable =
                    call.is_none_or(|call| call.providers.as_ref().is_none_or(is_plain_map));
                return Some((node, reference?, name)).filter(|_| is_readable);
            }
            node = self.nodes[node].caller?.0;
        }
    }
}

fn is_plain_map(providers: &Expr) -> bool {
    matches!(&providers.kind, ExprKind::Object(entries) if entries.iter().all(|(key, _)| ProviderName::of(key).is_some()))
}

/// A module may know one provider by two names, so a block of any name will do if it has the alias.
fn has_block_for(module: &Module, name: ProviderName<'_>) -> bool {
    let may_be_alias = |alias: &Expr| {
        alias
            .as_text()
            .is_none_or(|alias| Some(alias.as_str()) == name.alias)
    };
    let mut aliases = module
        .providers
        .iter()
        .filter_map(|block| block.body.get("alias"));
    name.block_in(module).is_some() || (name.alias.is_some() && aliases.any(may_be_alias))
}

/// Whether `configuration_aliases` says that the caller passes it.
fn expects_alias(module: &Module, name: ProviderName<'_>) -> bool {
    let blocks = module.settings.iter().flat_map(|settings| &settings.blocks);
    let in_blocks = blocks.flat_map(|block| &block.body.attributes);
    // In JSON, `required_providers` is an attribute.
    let mut requirements = in_blocks.chain(
        module
            .settings
            .iter()
            .flat_map(|settings| &settings.attributes),
    );
    requirements.any(|requirement| {
        requirement
            .value
            .any(&mut |part| ProviderName::of(part) == Some(name))
    })
}

fn describe(
    module: &Module,
    reference: &Expr,
    name: ProviderName<'_>,
    is_root: bool,
    sources: &Sources,
) -> Diagnostic {
    let (provider, alias) = (name.local_name, name.alias.unwrap_or_default());
    let blocks = module
        .providers
        .iter()
        .filter(|block| block.labels[0].text == provider);
    let aliases = blocks.filter_map(|block| Some(block.body.get("alias")?.as_text()?.as_str()));
    let help = match words::nearest(alias, aliases.clone()) {
        Some(meant) => format!("did you mean `{provider}.{meant}`?"),
        None if is_root => {
            format!("add a `provider \"{provider}\"` block with `alias = \"{alias}\"`")
        }
        None => format!(
            "pass it in the module's call, as in `providers = {{ {provider}.{alias} = ... }}`"
        ),
    };
    Diagnostic::load_error(
        Code::UNDECLARED_REFERENCE,
        plain!("the provider `{provider}.{alias}` is not declared in this module"),
    )
    .at(reference.span, "")
    .help(Message::plain(help))
    .fix_if(Fix::rename(
        Safety::Unsafe,
        sources,
        reference.span,
        alias,
        aliases,
    ))
}
