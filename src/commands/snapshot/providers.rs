//! Which provider configuration a block uses, and which versions of the providers the modules ask for.
//!
//! ```hcl
//! module "copy" {
//!   providers = { aws = aws.west }    # each `aws_*` resource in the module uses `aws.west`
//! }
//! ```

use super::names::{ExprContext, ModuleInstanceId, SnapshotBuilder};
use super::symbolic::Symbolic;
use crate::base::source::Text;
use crate::lang::syntax::{Expr, ExprKind, StepKind};
use crate::lang::value::Value;
use crate::plan::config::{ModuleCall, Resource, Tree, as_reference};
use ecow::eco_format;
use std::collections::{BTreeMap, BTreeSet};

impl SnapshotBuilder<'_> {
    pub fn provider_of(&self, at: &ExprContext, resource: &Resource) -> Text {
        let own = match &resource.provider {
            Some(named) => self.provider_name(at, named),
            None => resource
                .type_name
                .split('_')
                .next()
                .unwrap_or_default()
                .into(),
        };
        self.as_root_names_it(at.module, own)
    }

    /// For a module that is not on disk, which may use any of those that its call passes.
    pub fn providers_of_call(&self, at: &ExprContext, call: &ModuleCall) -> Text {
        let passed = passed_providers(call).iter().map(|(inner, outer)| {
            let outer = self.as_root_names_it(at.module, self.provider_name(at, outer));
            format!("{}={outer}", self.provider_name(at, inner))
        });
        let mut passed: Vec<String> = passed.collect();
        passed.sort();
        // Without a list, it inherits whatever its caller was given.
        match &self.instance(at.module).caller {
            Some((call, at)) if passed.is_empty() => self.providers_of_call(at, call),
            _ => passed.join(" ").into(),
        }
    }

    fn as_root_names_it(&self, module: ModuleInstanceId, name: Text) -> Text {
        let Some((call, at)) = &self.instance(module).caller else {
            return name;
        };
        let mut passed = passed_providers(call).iter();
        let outer = passed.find(|(inner, _)| self.provider_name(at, inner) == name);
        let outer = outer.map_or(name, |(_, outer)| self.provider_name(at, outer));
        self.as_root_names_it(at.module, outer)
    }

    /// `aws.west`, or for `aws.by_region[var.region]` a text that holds the key.
    fn provider_name(&self, at: &ExprContext, expr: &Expr) -> Text {
        let ExprKind::Reference(root, steps) = &as_reference(expr.ungrouped()).kind else {
            return self.context.sources.text(expr.span).into();
        };
        steps
            .iter()
            .fold(root.text().clone(), |name, step| match &step.kind {
                StepKind::Attribute(alias) => eco_format!("{name}.{alias}"),
                StepKind::Index(key) => {
                    eco_format!("{name}[{}]", self.symbolic(at, key).value.identity())
                }
                StepKind::Splat(_) => name,
            })
    }
}

fn passed_providers(call: &ModuleCall) -> &[(Expr, Expr)] {
    match call.providers.as_ref().map(|it| &it.kind) {
        Some(ExprKind::Object(pairs)) => pairs,
        _ => &[],
    }
}

/// What the `required_providers` of all modules ask for, by provider. The engine picks one version that suits them all,
/// so it does not matter which module asks.
pub fn requirements(tree: &Tree) -> Symbolic {
    let mut by_provider: BTreeMap<&Text, BTreeSet<&str>> = BTreeMap::new();
    for (id, node) in tree.nodes.with_ids() {
        let blocks = node
            .module
            .settings
            .iter()
            .flat_map(|settings| &settings.blocks);
        let required = blocks.filter(|block| block.kind.text == "required_providers");
        for entry in required.flat_map(|block| &block.body.attributes) {
            let name = &entry.name.text;
            // Nearly every child module has a lower bound, and that never holds a version back.
            let counts = |text: &&str| {
                let is_lower_bound = text.split(',').all(|it| it.trim_start().starts_with('>'));
                text.strip_prefix("hashicorp/") != Some(name)
                    && (id == Tree::ROOT || !is_lower_bound)
            };
            for text in source_and_version(&entry.value).filter(counts) {
                by_provider.entry(name).or_default().insert(text);
            }
        }
    }
    let entries = by_provider.into_iter().map(|(name, texts)| {
        (
            Value::string(name.clone()),
            Symbolic::text(Vec::from_iter(texts).join(" ")),
        )
    });
    Symbolic::entries(entries.collect())
}

/// An entry is an object, or only a version.
fn source_and_version(entry: &Expr) -> impl Iterator<Item = &str> {
    let values = match &entry.kind {
        ExprKind::Object(items) => items.iter().map(|(_, value)| value).collect(),
        _ => vec![entry],
    };
    values
        .into_iter()
        .filter_map(|it| Some(it.as_text()?.as_str()))
}
