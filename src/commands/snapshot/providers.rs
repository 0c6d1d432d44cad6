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

/// The sources and versions that the `required_providers` of all modules ask for, by provider. The engine picks one
/// version that suits all modules.
pub fn requirements(tree: &Tree) -> Symbolic {
    let mut by_provider: BTreeMap<&Text, BTreeSet<&str>> = BTreeMap::new();
    let settings = tree.modules().flat_map(|module| &module.settings);
    let blocks = settings.flat_map(|settings| &settings.blocks);
    let required = blocks.filter(|block| block.kind.text == "required_providers");
    for entry in required.flat_map(|block| &block.body.attributes) {
        by_provider
            .entry(&entry.name.text)
            .or_default()
            .extend(source_and_version(&entry.value));
    }
    let entries = by_provider.into_iter().filter_map(|(name, texts)| {
        let texts = those_that_matter(name, texts);
        (!texts.is_empty()).then(|| (Value::string(name.clone()), Symbolic::text(texts.join(" "))))
    });
    Symbolic::entries(entries.collect())
}

/// Of `>= 4.0` and `>= 5.1`, only the higher can rule a version out. The source `hashicorp/NAME` alone is the default.
fn those_that_matter<'t>(provider: &str, texts: BTreeSet<&'t str>) -> Vec<&'t str> {
    let is_lower_bound = |text: &&str| text.starts_with('>') && !text.contains(',');
    let numbers = |text: &&str| -> Vec<u64> {
        text.split(|c: char| !c.is_ascii_digit())
            .filter_map(|it| it.parse().ok())
            .collect()
    };
    let (lower_bounds, mut kept): (Vec<&str>, Vec<&str>) =
        texts.into_iter().partition(is_lower_bound);
    if kept.iter().filter(|text| text.contains('/')).count() == 1 {
        kept.retain(|text| text.strip_prefix("hashicorp/") != Some(provider));
    }
    kept.extend(lower_bounds.into_iter().max_by_key(numbers));
    kept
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
