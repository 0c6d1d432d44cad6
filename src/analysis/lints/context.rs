//! What a lint looks at, and where it puts what it finds.

use crate::base::source::{Sources, Span};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::syntax::{Builtin, Expr, ExprKind};
use crate::lang::value::{Type, Value};
use crate::plan::config::{Module, Target, Tree, Variable};
use crate::plan::inputs::{InputAssignment, Inputs};
use crate::plan::instances::Evaluation;
use crate::plan::instances::changes::{Changed, all_changes};

/// One job, evaluated.
pub struct LintContext<'e> {
    /// The values by instance, and the events. `evaluation.setup` has the job's folder, workspace and engine.
    pub evaluation: &'e Evaluation<'e>,
    /// What the variables' types did to the values that they accepted.
    pub changes: Vec<Changed<'e>>,
    /// Set if `tofu` is about to run though nothing chose it. It tells whether Terraform is installed too.
    pub unchosen_engine: Option<&'e dyn Fn() -> bool>,
}

/// A root variable that some source sets.
pub struct SuppliedVariable<'e> {
    pub variable: &'e Variable,
    /// From the weakest source to the winner.
    pub assignments: &'e [InputAssignment],
    pub winner: &'e InputAssignment,
    /// The winner's value, as it was written.
    pub value: &'e Value,
}

impl<'e> LintContext<'e> {
    pub fn new(
        evaluation: &'e Evaluation<'e>,
        unchosen_engine: Option<&'e dyn Fn() -> bool>,
    ) -> Self {
        LintContext {
            evaluation,
            changes: all_changes(evaluation),
            unchosen_engine,
        }
    }

    pub fn sources(&self) -> &'e Sources {
        self.evaluation.setup.sources
    }

    pub fn tree(&self) -> &'e Tree {
        self.evaluation.setup.tree
    }

    pub fn inputs(&self) -> &'e Inputs {
        self.evaluation.setup.inputs
    }

    /// Each root variable that has a supplied value.
    pub fn supplied_variables(&self) -> impl Iterator<Item = SuppliedVariable<'e>> + use<'e> {
        let inputs = self.inputs();
        self.tree()
            .root()
            .variables
            .with_ids()
            .filter_map(|(id, variable)| {
                let assignments = &inputs.assignments[id];
                Some(SuppliedVariable {
                    variable,
                    assignments,
                    winner: assignments.last()?,
                    value: inputs.supplied[id].value()?,
                })
            })
    }

    /// Whether any expression that a plan may evaluate, or any part of one, passes the test.
    fn any_expression(&self, mut test: impl FnMut(&Module, &Expr) -> bool) -> bool {
        let mut found = false;
        for module in self.tree().modules() {
            module.for_each_slot(|slot| {
                found =
                    found || (slot.is_planned() && slot.expr.any(&mut |part| test(module, part)))
            });
        }
        found
    }

    /// Whether `jsondecode` or `yamldecode` may get a root variable: directly, or through a local or a module's argument.
    pub fn is_decoded(&self, variable: &Variable) -> bool {
        let reads_it = |module: &Module, expr: &Expr| {
            expr.any(&mut |part| names_variable(module, part, variable))
        };
        let root = self.tree().root();
        let arguments = root
            .calls
            .iter()
            .flat_map(|call| &call.arguments)
            .map(|argument| &argument.value);
        let is_passed_on = root
            .locals
            .iter()
            .map(|local| &local.value)
            .chain(arguments)
            .any(|expr| reads_it(root, expr));
        self.any_expression(|module, part| {
            match part
                .as_builtin(Builtin::JsonDecode)
                .or_else(|| part.as_builtin(Builtin::YamlDecode))
            {
                Some([text]) => {
                    reads_it(module, text)
                        || (is_passed_on && matches!(text.kind, ExprKind::Reference(..)))
                }
                _ => false,
            }
        })
    }
}

/// Whether an expression of a module is a reference to that module's variable of the same name.
pub fn names_variable(module: &Module, expr: &Expr, variable: &Variable) -> bool {
    matches!(module.target_of(expr), Some((Target::Variable(id), _)) if module.variables[id].name == variable.name)
}

impl<'e> SuppliedVariable<'e> {
    /// The text from a flag or the environment, if the variable keeps it as a string.
    pub fn unparsed_text(&self) -> Option<&'e str> {
        let stays_text = !self.variable.has_type() || self.variable.constraint.ty == Type::String;
        self.value
            .as_str()
            .filter(|_| self.winner.is_text() && stays_text)
    }
}

/// The warnings of one lint. Each place gets at most one, and a large group of similar ones is cut short.
pub struct Warnings<'e> {
    sources: &'e Sources,
    found: Vec<Diagnostic>,
    places: foldhash::HashSet<Span>,
    /// For each group, how many it has had, and the position of the last that was kept.
    groups: foldhash::HashMap<Span, (usize, usize)>,
}

/// How many warnings of one group get a message of their own.
const MAX_PER_GROUP: usize = 10;

impl<'e> Warnings<'e> {
    pub(super) fn new(sources: &'e Sources) -> Self {
        Warnings {
            sources,
            found: Vec::new(),
            places: Default::default(),
            groups: Default::default(),
        }
    }

    pub fn add(&mut self, warning: Diagnostic) {
        self.found.push(warning);
    }

    /// For what may be found thousands of times. `group` is what they have in common, such as a variable's
    /// header. The warning is built only if it is the first at its place, and among the first of its group.
    pub fn add_to_group(&mut self, group: Span, place: Span, build: impl FnOnce() -> Diagnostic) {
        let is_editable = self
            .sources
            .file(place)
            .is_some_and(|file| !file.is_installed);
        if !is_editable || !self.places.insert(place) {
            return;
        }
        let (count, last_kept) = self.groups.entry(group).or_default();
        *count += 1;
        if *count <= MAX_PER_GROUP {
            *last_kept = self.found.len();
            self.found.push(build());
        }
    }

    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        for (count, last_kept) in self.groups.into_values() {
            let more = count.saturating_sub(MAX_PER_GROUP);
            self.found[last_kept] = self.found[last_kept].clone().and_alike(more);
        }
        self.found
    }
}
