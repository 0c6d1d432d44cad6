//! The instances that a `count`, a `for_each` or an `enabled` gives a block. An opaque one gives a single instance, which
//! stands for all.

use super::InstanceKey;
use super::expressions::as_bool;
use super::names::{ExprContext, ModuleInstanceId, SnapshotBuilder};
use super::symbolic::{KeyValue, Operation, Symbolic};
use crate::base::ids::Id;
use crate::lang::value::{Type, Value, convert};
use crate::plan::config::{Repetition, Resource};
use crate::plan::instances::Expansion;

/// The instances of a resource or of a module call.
pub struct BlockInstances {
    pub form: Multiplicity,
    pub all: Vec<(InstanceKey, ExprContext)>,
}

/// What a reference to the whole block gives.
pub enum Multiplicity {
    /// The one instance, or null if `enabled` is false.
    Single,
    List,
    Map,
    Opaque(Symbolic),
}

impl BlockInstances {
    /// The value of the `count` or the `for_each`, if it is opaque.
    pub fn opaque_repetition(&self) -> Option<&Symbolic> {
        match &self.form {
            Multiplicity::Opaque(value) => Some(value),
            _ => None,
        }
    }

    pub fn symbolic(&self, instance: impl Fn(usize) -> Symbolic) -> Symbolic {
        let mut symbolics = (0..self.all.len()).map(instance);
        match &self.form {
            Multiplicity::Single => symbolics.next_back().unwrap_or_else(Symbolic::null),
            Multiplicity::List => Symbolic::items(symbolics.collect()),
            Multiplicity::Map => {
                let keys = self.all.iter().filter_map(|(_, at)| at.each.as_ref());
                Symbolic::entries(
                    keys.map(|each| each.key.value.clone())
                        .zip(symbolics)
                        .collect(),
                )
            }
            Multiplicity::Opaque(collection) => {
                let operands = [collection.clone()].into_iter().chain(symbolics);
                Symbolic::operation(Operation::Loop, operands.collect())
            }
        }
    }
}

impl SnapshotBuilder<'_> {
    /// `expansion` is the evaluation's result for the same block, if it got there.
    pub fn expand(
        &self,
        module: ModuleInstanceId,
        repetition: &Repetition,
        expansion: Option<&Expansion>,
    ) -> BlockInstances {
        let top = self.top_of(module);
        let Some(expr) = repetition.expr() else {
            let all = vec![(InstanceKey::None, top)];
            return BlockInstances {
                form: Multiplicity::Single,
                all,
            };
        };
        let symbolic = match expansion {
            Some(Expansion::Count(count, origin)) => {
                Symbolic::known(Value::from(*count).at(*origin))
            }
            Some(Expansion::ForEach(all)) if all.is_wholly_known() => Symbolic::known(all.clone()),
            Some(Expansion::ForEach(all)) => self.symbolic(&top, expr).refined(all),
            _ => self.symbolic(&top, expr),
        };
        let instance = |each: KeyValue| {
            let key = InstanceKey::of(&each.key.value);
            let each = Some(each);
            (
                key,
                ExprContext {
                    each,
                    ..top.clone()
                },
            )
        };
        let known = match repetition {
            Repetition::Count(_) => count_of(&symbolic)
                .filter(|count| self.spend(count.saturating_mul(20).min(1 << 40), expr.span))
                .map(|count| {
                    let index = |index: usize| {
                        Symbolic::known(Value::from(index).at(symbolic.value.origin.derived()))
                    };
                    let element = |position| KeyValue {
                        key: index(position),
                        value: Symbolic::null(),
                    };
                    (
                        Multiplicity::List,
                        (0..count).map(element).map(instance).collect(),
                    )
                }),
            Repetition::ForEach(_) => (symbolic.elements())
                .filter(|all| all.iter().all(|each| each.key.value.as_text().is_some()))
                .filter(|all| self.spend(20 * all.len(), expr.span))
                .map(|all| (Multiplicity::Map, all.into_iter().map(instance).collect())),
            Repetition::Enabled(_) | Repetition::Single => as_bool(&symbolic).map(|is_enabled| {
                let all = is_enabled.then(|| (InstanceKey::None, top.clone()));
                (Multiplicity::Single, all.into_iter().collect())
            }),
        };
        let (form, all) = known.unwrap_or_else(|| {
            let symbolic = match symbolic.value.is_known() {
                true => symbolic.failing(),
                false => symbolic,
            };
            let (mut inner, element) = top.inside_loop(&symbolic);
            inner.each = Some(element);
            (
                Multiplicity::Opaque(symbolic),
                vec![(InstanceKey::Unknown, inner)],
            )
        });
        BlockInstances { form, all }
    }

    pub fn resource_instances(&self, module: ModuleInstanceId, id: Id<Resource>) -> BlockInstances {
        let instance = self.instance(module);
        let expanded = instance.evaluated.and_then(|it| it.resources[id].get());
        let repetition = &instance.module.resources[id].repetition;
        self.expand(module, repetition, expanded.map(|it| &it.expansion))
    }
}

fn count_of(symbolic: &Symbolic) -> Option<usize> {
    let count = convert(&symbolic.value, &Type::Number).ok()?;
    usize::try_from(count.as_number()?.as_i64()?).ok()
}
