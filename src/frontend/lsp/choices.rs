//! The values that a variable's validations name for a place in it.

use super::declarations::{Declaration, PartFinder};
use crate::lang::value::Value;
use crate::plan::config::{Choices, choices_in};

pub fn of(declaration: &Declaration<'_>) -> Vec<Value> {
    let is_for_the_place = |choices: &Choices<'_>| {
        let mut finder = PartFinder::of(declaration);
        for each in &choices.loops {
            let elements = finder.elements(&each.collection);
            finder.bound.push((each.value_name.clone(), elements));
        }
        finder
            .path_from(choices.subject)
            .is_some_and(<[_]>::is_empty)
    };
    let rules = declaration.variable.validations.iter();
    rules
        .flat_map(|rule| choices_in(&rule.test, declaration.module))
        .filter(is_for_the_place)
        .flat_map(|choices| choices.values)
        .collect()
}
