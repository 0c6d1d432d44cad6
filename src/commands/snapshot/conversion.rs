//! Converts each resource's arguments to the types in its provider's schema, as the engine does before it compares.
//!
//! If `port` is a number and `zones` a set, then `port = "7"` and `zones = ["b", "a"]` become `7` and `["a", "b"]`.

use super::{BlockKind, Snapshot, Symbolic};
use crate::base::source::Text;
use crate::lang::value::{Attribute, Type, convert};
use foldhash::HashMap;

/// The object type of the arguments of each resource type.
pub type ArgumentTypes = HashMap<Text, Type>;

impl Snapshot {
    pub fn converted(mut self, types: &ArgumentTypes) -> Snapshot {
        for block in self
            .blocks
            .iter_mut()
            .filter(|it| it.kind == BlockKind::Resource)
        {
            if let Some(ty) = types.get(block.address.type_name()) {
                block.arguments = converted(&block.arguments, ty);
                block.is_converted = true;
            }
        }
        self
    }
}

/// What does not fit its type stays as it is.
fn converted(symbolic: &Symbolic, ty: &Type) -> Symbolic {
    let value = &symbolic.value;
    let Some(elements) = symbolic.elements() else {
        let is_plain = symbolic.is_known() && ty.is_primitive();
        let known = convert(value, ty).ok().filter(|_| is_plain);
        return known.map_or_else(
            || symbolic.clone(),
            |it| Symbolic::known(it).marked(value.mark),
        );
    };
    let whole = match ty {
        Type::Object(_) | Type::Map(_) if value.as_mapping().is_some() => {
            let entries = elements.into_iter().map(|it| {
                let attribute =
                    Attribute::find(ty.attributes(), it.key.value.as_str().unwrap_or_default());
                let own = attribute.map(|it| &it.ty).or(ty.element());
                (
                    it.key.value,
                    converted(&it.value, own.unwrap_or(&Type::Any)),
                )
            });
            Symbolic::entries(entries.collect())
        }
        // A snapshot has a list for every kind of nested block, even for a single one.
        Type::List(_) | Type::Set(_) | Type::Object(_) if value.as_sequence().is_some() => {
            let items = elements
                .iter()
                .map(|it| converted(&it.value, ty.element().unwrap_or(ty)));
            let mut items: Vec<Symbolic> = items.collect();
            if matches!(ty, Type::Set(_)) && symbolic.is_known() {
                items.sort_by_cached_key(|it| it.value.identity());
                items.dedup_by(|a, b| a.value.same_content(&b.value));
            }
            Symbolic::items(items)
        }
        _ => return symbolic.clone(),
    };
    whole.marked(value.mark)
}
