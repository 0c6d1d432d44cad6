//! The causes that the tracer finds for each kind of expression.

use super::{CauseKind, Demand, Frames, Influence, Input, Start, Tracer, Trail, uses_of};
use crate::analysis::redact::Secrets;
use crate::lang::value::PathStep;
use crate::properties::fixture::Fixture;

const SETUP: &str = r#"
    variable "on" {}
    variable "off" {}
    variable "key" {}
    variable "pools" { type = map(object({ size = number, zones = set(string), on = optional(bool, true) })) }
    variable "hidden" { sensitive = true }
    resource "terraform_data" "pool" {
      for_each         = var.pools
      input            = each.value.size
      triggers_replace = each.key
    }
    -- terraform.tfvars --
    on     = true
    off    = false
    key    = "b"
    hidden = "a"
    pools  = { a = { size = 1, zones = ["z2", "z1"] }, b = { size = 2, zones = [], on = false } }
"#;

/// The causes of an expression. `?` marks a condition, `#` a key, and `!` what is not there.
fn causes(expr: &str) -> String {
    Fixture::new(&format!("locals {{ asked = {expr} }}\n{SETUP}")).evaluated(|evaluation| {
        let (frames, secrets) = (Frames::new(evaluation), Secrets::of(evaluation));
        let asked = &evaluation
            .setup
            .tree
            .root()
            .locals
            .get("asked")
            .unwrap()
            .value;
        let start = Start::Term(frames.term(evaluation.root(), asked));
        let trace =
            Tracer::new(&frames, Some(&secrets)).trace(start, &Demand::WHOLE, &Trail::START);
        assert!(!trace.is_cut_short);
        let mut names = Vec::new();
        for cause in &trace.causes {
            let influence = match cause.trail.influence {
                Influence::Value => "",
                Influence::Key => "#",
                Influence::Condition => "?",
            };
            let absent = if cause.kind == CauseKind::Absent {
                "!"
            } else {
                ""
            };
            let name =
                format!("{influence}{absent}{}", secrets.text(&cause.name)).replace('"', "'");
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.join(" ")
    })
}

#[test]
fn only_the_arm_or_the_side_that_decides_is_a_cause() {
    assert_eq!(
        causes("var.off ? var.key : var.pools.a.size"),
        "var.pools['a'].size ?var.off"
    );
    assert_eq!(causes("var.on && var.off"), "var.off");
    assert_eq!(causes("var.on || var.off"), "var.on");
    assert_eq!(causes("var.on && !var.off"), "var.on var.off");
}

#[test]
fn a_path_is_followed_through_loops_functions_and_types() {
    assert_eq!(
        causes("var.pools[var.key].size"),
        "#var.key var.pools['b'].size"
    );
    assert_eq!(
        causes("(values(var.pools)[*].size)[1]"),
        "var.pools['b'].size"
    );
    assert_eq!(
        causes("tolist(var.pools.a.zones)[0]"),
        "var.pools['a'].zones[1]"
    );
    assert_eq!(
        causes("terraform_data.pool[\"a\"].input"),
        "var.pools['a'].size"
    );
}

#[test]
fn a_missing_key_leads_to_the_filter_that_dropped_it_or_to_the_collection() {
    let enabled = "{ for k, p in var.pools : k => p if p.on }";
    assert_eq!(causes(&format!("{enabled}.b")), "?var.pools['b'].on");
    assert_eq!(causes(&format!("{enabled}.c")), "var.pools");
    assert_eq!(
        causes("lookup(var.pools, \"c\", var.key)"),
        "?!var.pools['c'] var.key"
    );
}

#[test]
fn a_secret_key_does_not_show_which_element_it_picks() {
    assert_eq!(
        causes("var.pools[var.hidden].size"),
        "#var.hidden var.pools"
    );
}

#[test]
fn the_uses_of_an_input_are_the_expressions_that_read_that_part() {
    Fixture::new(SETUP).evaluated(|evaluation| {
        let pools = evaluation.setup.tree.root().variables.id("pools").unwrap();
        let uses = |attribute: &str| {
            let path = ["a", attribute].map(|name| PathStep::Attribute(name.into()));
            let spans = uses_of(evaluation, &Input::Variable(pools, &path));
            spans
                .iter()
                .map(|span| evaluation.setup.sources.text(*span))
                .collect::<Vec<_>>()
        };
        assert_eq!(uses("size"), ["var.pools", "each.value.size"]);
        assert_eq!(uses("zones"), ["var.pools"]);
    });
}
