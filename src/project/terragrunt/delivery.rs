//! A unit as a source of values: what reaches the engine, and in which order.
//!
//! From the weakest to the strongest: `inputs`, which travel as `TF_VAR_` text; the automatic variable files of the
//! working copy; then the flags of `extra_arguments`.

use super::escaping::{Received, receive};
use super::{ExtraArgument, STACK_FILE, Unit, UnitAddress};
use crate::base::source::{Span, Text};
use crate::base::world::paths;
use crate::lang::diagnostic::{Diagnostic, plain};
use crate::lang::value::{Origin, Rank, Role, Value};
use crate::plan::config::Variable;
use crate::plan::inputs::{
    AutomaticFiles, Collector, Content, Environment, Flag, Inputs, SourceKind, ValueSource,
    is_automatic,
};
use std::sync::Arc;

pub struct UnitValues {
    pub address: UnitAddress,
    /// The user's own `TF_VAR_` variables, which Terragrunt leaves as they are.
    pub environment: Environment,
    /// The automatic files that must not be read.
    pub excluded: Vec<String>,
    /// The variables of all units' modules. What several units share may set any of them.
    pub declared_by_any: Arc<foldhash::HashSet<Text>>,
}

/// A value whose text the engine cannot read. That matters only if nothing outranks it.
pub(super) struct Unparsed {
    name: Text,
    name_span: Span,
    pub problem: Diagnostic,
}

impl ValueSource for UnitValues {
    fn collect(&self, collector: &mut Collector<'_>) {
        let unit = &*Unit::read(collector.sources, &self.address);
        self.allow_shared_names(unit, collector);
        let mut unparsed = Vec::new();
        let mut send = |collector: &mut Collector<'_>, kind, name: &Text, span, value: &Value| {
            unparsed.extend(send(unit, collector, kind, name, span, value));
        };

        if unit.inputs.is_open {
            collector.may_set_anything();
            collector.next_source();
        }
        for (name, input) in &unit.inputs.known {
            send(
                collector,
                SourceKind::Environment,
                name,
                input.name_span,
                &input.value,
            );
        }
        self.environment.collect(collector);
        self.automatic_files(collector).collect(collector);
        collector.next_source();
        assign_late_nulls(unit, collector);
        if unit.generates_unknown_values() {
            collector.may_set_anything();
        }
        for argument in &unit.arguments {
            collector.next_source();
            let world = collector.sources.world();
            match argument {
                // A file that is not in the checkout may be written before the plan.
                ExtraArgument::File(path) if world.is_file(&collector.folder.join(path)) => {
                    Flag::File(path.clone()).collect(collector);
                }
                ExtraArgument::File(_) | ExtraArgument::Opaque => collector.may_set_anything(),
                ExtraArgument::PartialPlan => {}
                ExtraArgument::Var { name, span, text } => {
                    send(collector, SourceKind::Flag, name, *span, text);
                }
            }
        }
        for Unparsed {
            name,
            name_span,
            problem,
        } in unparsed
        {
            if (collector.winner(&name)).is_some_and(|winner| winner.name_span == name_span) {
                collector.report(problem);
            }
        }
    }
}

impl UnitValues {
    /// A link to nothing is left out: it usually leads to a file that each user writes for themselves.
    fn automatic_files(&self, collector: &Collector<'_>) -> AutomaticFiles {
        let world = collector.sources.world();
        let mut names = world.file_names(collector.folder);
        names.retain(|name| is_automatic(name) && world.is_file(&collector.folder.join(name)));
        AutomaticFiles {
            excluded: self.excluded.clone(),
            listed: Some(names),
        }
    }

    /// A file that several units share, such as `root.hcl`, may set a variable that only some of their modules declare.
    fn allow_shared_names(&self, unit: &Unit, collector: &mut Collector<'_>) {
        let world = collector.sources.world();
        let is_shared_file = |argument: &ExtraArgument| matches!(argument, ExtraArgument::File(path) if path.is_absolute() && !paths::clean(path).starts_with(&unit.folder));
        if unit.arguments.iter().any(is_shared_file) {
            return collector.declared_elsewhere(self.declared_by_any.clone());
        }
        let own_name = world.name_of(&unit.written_file);
        let mut inherited = foldhash::HashSet::default();
        for (name, input) in &unit.inputs.known {
            let file = collector.sources.file(input.name_span);
            let is_own = |name: &str| name == own_name || name.ends_with(STACK_FILE);
            if file.is_some_and(|file| !is_own(&file.name)) && self.declared_by_any.contains(name) {
                inherited.insert(name.clone());
            }
        }
        collector.declared_elsewhere(Arc::new(inherited));
    }
}

/// A null cannot be text, so Terragrunt writes it to an automatic file. Its name starts with a dot, so it outranks
/// `terraform.tfvars`, but not the module's `*.auto.tfvars`.
fn assign_late_nulls(unit: &Unit, collector: &mut Collector<'_>) {
    for (name, input) in &unit.inputs.known {
        let winner = collector.winner(name);
        let is_outranked = winner.is_some_and(|winner| {
            winner.kind == SourceKind::AutomaticFile && !winner.file.name.contains(".auto.")
        });
        if input.value.is_null() && is_outranked {
            let null = Content::Value(input.value.clone());
            collector.assign(SourceKind::Environment, name, input.name_span, null);
        }
    }
}

pub(super) fn send(
    unit: &Unit,
    collector: &mut Collector<'_>,
    kind: SourceKind,
    name: &Text,
    name_span: Span,
    value: &Value,
) -> Option<Unparsed> {
    let variables = &collector.tree.root().variables;
    let id = variables.id(name);
    let mut value = value.clone();
    // A computed secret gets its whole expression as its origin, so that all of that is hidden. So does an undeclared
    // input, which may be another module's secret.
    if id.is_none_or(|id| collector.tree.secret_flows.touches(id))
        && value.origin.role != Role::Written
        && let Some(written) = unit.value_after(name_span)
    {
        value.origin = Origin::new(written, Rank::Supplied);
    }
    let Received { value, problem } = match id {
        Some(id) => receive(&value, &variables[id], collector.sources),
        None => Received::intact(value),
    };
    collector.assign(kind, name, name_span, Content::Value(value));
    problem.map(|problem| Unparsed {
        name: name.clone(),
        name_span,
        problem,
    })
}

/// Adds a note where a diagnostic calls a list or a map in `inputs` a string.
pub fn explain_json_text(diagnostic: &mut Diagnostic, variables: &[&Variable], inputs: &Inputs) {
    for (variable, assignments) in variables.iter().zip(inputs.assignments.iter()) {
        let Some(Content::Value(value)) = assignments.last().map(|assignment| &assignment.content)
        else {
            continue;
        };
        let is_json = value
            .as_str()
            .is_some_and(|text| text.starts_with(['[', '{']));
        if is_json && variable.takes_text_literally() && value.origin.span == diagnostic.span() {
            let name = &variable.name;
            let note = "Terragrunt passes inputs as text, and only a variable's type turns that back into a list or a map";
            diagnostic.notes.push(note.into());
            if !variable.has_type() {
                diagnostic.helps = vec![plain!("give `var.{name}` a type, if only `type = any`")];
            }
        }
    }
}
