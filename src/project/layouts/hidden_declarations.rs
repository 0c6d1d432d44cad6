//! Declarations that a tool adds to a module before it runs the engine, and that tfguard cannot see.
//!
//! A module that reads `var.region` without declaring it is fine if Terragrunt generates that declaration.

use super::Names;
use crate::analysis::lints;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Topic};
use crate::plan::instances::Evaluation;
use crate::preflight::{DiagnosticAdjuster, Prepared};

/// Drops the diagnostics that such a declaration would remove.
#[derive(Default)]
pub struct HiddenDeclarations {
    /// The root module may get declarations of any name.
    pub may_be_any: bool,
    /// Names such as `var.region` that it may get in any case.
    pub names: Names,
}

impl DiagnosticAdjuster for HiddenDeclarations {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        _: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        diagnostics.retain(|diagnostic| !self.explains(diagnostic, prepared));
    }
}

impl HiddenDeclarations {
    fn explains(&self, diagnostic: &Diagnostic, prepared: &Prepared<'_>) -> bool {
        if diagnostic.code == Code::UNDECLARED_REFERENCE {
            let is_generated =
                matches!(&diagnostic.topic, Some(Topic::Name(name)) if self.names.contains(name));
            let mut root_files = prepared.tree.root().files.iter();
            (self.may_be_any || is_generated)
                && root_files.any(|file| file.id == diagnostic.span().file)
        } else if diagnostic.code == lints::UNDECLARED_VARIABLE {
            self.may_be_any && (diagnostic.is_refusal() || !is_typo(diagnostic, prepared))
        } else {
            false
        }
    }
}

/// Whether the undeclared name is close to a declared one. That is still worth a warning.
fn is_typo(diagnostic: &Diagnostic, prepared: &Prepared<'_>) -> bool {
    let mut undeclared = prepared.inputs.undeclared.iter();
    let assignment = undeclared.find(|it| it.name_span == diagnostic.span());
    let variables = prepared.tree.root().variables.names();
    assignment.is_some_and(|it| words::nearest(&it.name, variables).is_some())
}
