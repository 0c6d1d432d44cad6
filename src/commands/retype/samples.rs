//! Operations on all the values that an expression may have.

use crate::analysis::infer::{ANY_KEY, some_value_of};
use crate::base::source::Text;
use crate::lang::value::{Constraint, Entry, Shape, Type, Value};

/// Between them, they show all that each part of the value may be. They need not show every combination of parts.
pub type Samples = Vec<Value>;

/// Every element of every sample.
pub fn children(samples: &[Value]) -> Samples {
    let mut children = Samples::new();
    for sample in samples {
        if sample.is_opaque() {
            children.push(sample.clone());
        }
        children.extend(
            sample
                .children()
                .map(|child| child.clone().marked(sample.mark)),
        );
    }
    children
}

/// An attribute of each sample that has it.
pub fn members(samples: &[Value], name: &str) -> Samples {
    let mut members = Samples::new();
    for sample in samples {
        if sample.as_mapping().is_none() {
            // `list["0"]` is an element.
            members.extend(children(std::slice::from_ref(sample)));
        }
        let found = [name, ANY_KEY]
            .into_iter()
            .filter_map(|key| sample.get(key));
        members.extend(found.map(|member| member.clone().marked(sample.mark)));
    }
    members
}

/// Objects that show each sample of each attribute. There is none if some attribute has none.
pub fn objects(attributes: Vec<(Text, Samples)>) -> Samples {
    let counts = attributes.iter().map(|(_, samples)| samples.len());
    if counts.clone().any(|count| count == 0) {
        return Samples::new();
    }
    let object = |index: usize| {
        let entry = |(name, samples): &(Text, Samples)| {
            Entry::new(name.clone(), samples[index % samples.len()].clone())
        };
        Value::object(attributes.iter().map(entry).collect())
    };
    (0..counts.max().unwrap_or(1)).map(object).collect()
}

/// What `merge` makes of one sample of each argument. `None` if that may be anything.
pub fn merged(arguments: &[Samples]) -> Option<Samples> {
    const MAX_COMBINATIONS: usize = 20_000;
    let mut results = vec![Value::object(Vec::new())];
    for samples in arguments {
        let is_mergeable = |sample: &Value| sample.is_null() || sample.as_mapping().is_some();
        if results.len() * samples.len() > MAX_COMBINATIONS || !samples.iter().all(is_mergeable) {
            return None;
        }
        let mut longer = Samples::new();
        for result in &results {
            for sample in samples {
                let entries = [result.entries(), sample.entries()].concat();
                longer.push(Value::object(entries).marked(result.mark.max(sample.mark)));
                // Unknown keys need not replace one another.
                if result.get(ANY_KEY).is_some() && sample.get(ANY_KEY).is_some() {
                    longer.push(result.clone());
                }
            }
        }
        results = longer;
    }
    Some(results)
}

/// What `toset` makes of lists of strings.
pub fn as_sets(lists: &[Value]) -> Option<Samples> {
    let are_strings = children(lists).iter().all(|item| item.ty() == Type::String);
    are_strings.then(|| vec![Value::set(Type::String, vec![some_value_of(Type::String)])])
}

/// Whether giving the samples one type converts nothing in them.
pub fn unify_unchanged(samples: &[Value]) -> bool {
    let mut typed = samples
        .iter()
        .filter(|sample| sample.is_opaque() || sample.ty() != Type::Any);
    let Some(first) = typed.next() else {
        return true;
    };
    if !first.has_opaque() && typed.all(|other| other.ty() == first.ty()) {
        return true;
    }
    let mut leaf_type = None;
    samples
        .iter()
        .all(|sample| has_leaves_of(sample, &mut leaf_type))
}

/// Whether all the leaves have one type, which the first of them sets.
fn has_leaves_of(value: &Value, ty: &mut Option<Type>) -> bool {
    if value.is_collection() {
        // A list that is unified with a set may become one.
        let is_set = matches!(value.ty(), Type::Set(_));
        return !is_set && value.children().all(|child| has_leaves_of(child, ty));
    }
    let own = value.ty();
    let is_bare_null = value.is_null() && !own.is_primitive();
    !value.is_opaque() && (is_bare_null || *ty.get_or_insert(own.clone()) == own)
}

/// Samples of every value that a declared type allows.
pub fn of_type(constraint: &Constraint, may_be_null: bool) -> Samples {
    let ty = constraint.ty.without_optional();
    let mut samples = match &constraint.shape {
        Shape::Leaf if ty == Type::Any => return vec![Value::OPAQUE],
        Shape::Leaf if ty.is_primitive() => vec![some_value_of(ty.clone())],
        Shape::Leaf => return vec![Value::OPAQUE],
        Shape::Collection(element) => {
            let holding = |item| collection_of(&ty, item);
            of_type(element, true).into_iter().map(holding).collect()
        }
        Shape::Tuple(elements) => {
            let items = elements.iter().flat_map(|element| of_type(element, true));
            vec![Value::tuple(items.collect())]
        }
        Shape::Object(fields) => {
            let mut attributes = Vec::new();
            for field in fields {
                let may_be_null = field.default.as_ref().is_none_or(Value::is_null);
                attributes.push((field.name.clone(), of_type(&field.constraint, may_be_null)));
            }
            objects(attributes)
        }
    };
    if may_be_null {
        samples.push(Value::null(ty));
    }
    samples
}

fn collection_of(ty: &Type, item: Value) -> Value {
    match ty {
        Type::Set(element) => Value::set((**element).clone(), vec![item]),
        Type::Map(_) => Value::object(vec![Entry::new(ANY_KEY, item)]),
        _ => Value::tuple(vec![item]),
    }
}
