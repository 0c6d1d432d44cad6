//! Which provider configuration a block uses, and which versions of the providers each module asks for.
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
use crate::plan::config::{Module, ModuleCall, Resource, as_reference};
use ecow::eco_format;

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

/// The source and the version that a module's `required_providers` asks for, by provider.
pub fn requirements(module: &Module) -> Symbolic {
    let blocks = module.settings.iter().flat_map(|settings| &settings.blocks);
    let required = blocks.filter(|block| block.kind.text == "required_providers");
    let entries = required
        .flat_map(|block| &block.body.attributes)
        .map(|entry| {
            (
                Value::string(entry.name.text.clone()),
                Symbolic::text(requirement(&entry.value)),
            )
        });
    Symbolic::entries(entries.collect())
}

fn requirement(entry: &Expr) -> String {
    let mut texts: Vec<&str> = match &entry.kind {
        ExprKind::Object(items) => items
            .iter()
            .filter_map(|(_, it)| Some(it.as_text()?.as_str()))
            .collect(),
        _ => Vec::from_iter(entry.as_text().map(Text::as_str)),
    };
    texts.sort_unstable();
    texts.join(" ")
}
