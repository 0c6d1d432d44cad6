//! Warns of a required variable that every environment of a module sets, except one.
//!
//! If `dev.tfvars` and `test.tfvars` set `zones` and `prod.tfvars` does not, it was probably forgotten there.

use crate::base::source::{FileKind, Sources, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::value::Mark;
use crate::lang::value::likely::is_secret_name;
use crate::plan::config::Module;
use crate::plan::inputs::{Supplied, is_variable_file};
use crate::plan::instances::Evaluation;
use crate::preflight::{DiagnosticAdjuster, Prepared};
use std::path::{Path, PathBuf};

pub struct Forgotten {
    names: Vec<Text>,
    /// Where they are missing.
    pub file: PathBuf,
    /// One of the other environments.
    other_file: PathBuf,
}

/// Each environment is given as a file and the names that it sets. Returns those that alone lack a required variable.
pub fn forgotten_by_one(module: &Module, environments: &[(&Path, Vec<&Text>)]) -> Vec<Forgotten> {
    if environments.len() < 2 {
        return Vec::new();
    }
    let sets: Vec<foldhash::HashSet<&Text>> = (environments.iter())
        .map(|(_, names)| names.iter().copied().collect())
        .collect();
    // A secret often comes from a file in one environment, and from the pipeline in another.
    let required = module.variables.iter().filter(|variable| {
        variable.is_required() && variable.mark == Mark::Plain && !is_secret_name(&variable.name)
    });
    let mut lacking = vec![Vec::new(); sets.len()];
    let mut usual = 0;
    for variable in required {
        let mut without = (0..sets.len()).filter(|&index| !sets[index].contains(&variable.name));
        match (without.next(), without.next()) {
            (Some(only), None) => lacking[only].push(variable.name.clone()),
            (None, _) => {}
            _ => continue,
        }
        usual += 1;
    }
    let forgotten = |(index, names): (usize, Vec<Text>)| {
        // A file that lacks most of them only adds to an environment, and is not one itself.
        let is_environment = names.len() == 1 || names.len() * 2 <= usual;
        (!names.is_empty() && is_environment).then(|| Forgotten {
            names,
            file: environments[index].0.to_owned(),
            other_file: environments[usize::from(index == 0)].0.to_owned(),
        })
    };
    lacking
        .into_iter()
        .enumerate()
        .filter_map(forgotten)
        .collect()
}

impl DiagnosticAdjuster for Forgotten {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        _: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        diagnostics.extend(self.warning(prepared));
    }
}

impl Forgotten {
    fn warning(&self, prepared: &Prepared<'_>) -> Option<Diagnostic> {
        let sources: &Sources = &prepared.loader.sources;
        let variables = &prepared.tree.root().variables;
        let is_unset = |name: &&Text| {
            let supplied = variables.id(name).map(|id| &prepared.inputs.supplied[id]);
            matches!(supplied, Some(Supplied::Unset))
        };
        let missing: Vec<&Text> = self.names.iter().filter(is_unset).collect();
        let first = variables.get(missing.first()?)?;
        let kind = if is_variable_file(&self.file.to_string_lossy()) {
            FileKind::Values
        } else {
            FileKind::Configuration
        };
        let file = sources.open(kind, &self.file).ok()?;
        let names = words::list(missing.iter().map(|name| format!("var.{name}")));
        let them = if missing.len() == 1 { "it" } else { "them" };
        let other = sources.world().name_of(&self.other_file);
        let summary = plain!(
            "`{}` does not set {names}, which every other environment sets",
            file.name
        );
        let warning = Diagnostic::warning(Code::MISSING_VALUE, summary)
            .at(file.span(0..0), "missing from this file")
            .with(first.header, "has no default")
            .note(plain!(
                "the pipeline may set {them}, so this is only a warning"
            ))
            .help(plain!("set {them} here, as `{other}` does"));
        Some(warning)
    }
}
