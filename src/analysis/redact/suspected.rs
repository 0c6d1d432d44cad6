//! Finds the text that may be a secret, because the job cannot tell which variable it belongs to.
//!
//! ```hcl
//! pinn  = "1234"   # undeclared: perhaps the sensitive `pin`, or another module's secret
//! regon = "eu"     # a typo of the plain `region`, so it is shown
//! ```

use super::broken_values::{self, VariableNames};
use super::marked::{is_secret_text, whole_value};
use crate::base::source::Span;
use crate::base::words;
use crate::lang::value::likely::is_secret_name;
use crate::plan::config::{SecretFlows, Tree};
use crate::plan::inputs::Inputs;

pub fn in_job(tree: &Tree, flows: &SecretFlows, inputs: &Inputs) -> Vec<Span> {
    let mut spans = Vec::new();
    for node in tree.nodes.iter() {
        let broken = node.broken_children.iter().map(|(_, child)| child);
        let modules = broken.chain([&node.module]);
        spans.extend(modules.flat_map(|module| &module.broken_secrets));
    }
    overridden(flows, inputs, &mut spans);
    let names = VariableNames::of(tree, flows);
    undeclared(inputs, &names, &mut spans);
    for read in &inputs.files {
        broken_values::add_secrets(read, &names, &mut spans);
    }
    spans
}

/// An overridden value was never checked against its type, so its secret may be in any part of it.
fn overridden(flows: &SecretFlows, inputs: &Inputs, spans: &mut Vec<Span>) {
    for (_, assignments) in (inputs.assignments.with_ids()).filter(|(id, _)| flows.touches(*id)) {
        let winners = assignments.last().filter(|last| inputs.is_final(last));
        let losers = &assignments[..assignments.len() - winners.iter().len()];
        spans.extend(losers.iter().map(whole_value));
    }
}

fn undeclared(inputs: &Inputs, names: &VariableNames<'_>, spans: &mut Vec<Span>) {
    /// Comparing names is slow, so the values of any further ones are hidden unseen.
    const MAX_COMPARED: usize = 200;
    let is_plain_or_typo_of_plain = |name: &str| {
        let is_near = |names: &[&str]| words::nearest(name.trim(), names.iter().copied()).is_some();
        names.plain.contains(&name)
            || (is_near(&names.plain) && !is_near(&names.secret) && !is_secret_name(name))
    };
    for (position, assignment) in inputs.undeclared.iter().enumerate() {
        if position >= MAX_COMPARED
            || !is_plain_or_typo_of_plain(&assignment.name)
            || is_secret_text(assignment)
        {
            spans.push(whole_value(assignment));
        }
    }
}
