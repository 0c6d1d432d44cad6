//! A value together with how its opaque parts are computed.
//!
//! `{ size = 2, name = "${aws_vpc.main.id}-web" }` is an object with two entries. `size` is known. `name` is the
//! operation `Template` on `""`, `Index(aws_vpc.main, "id")` and `"-web"`. Variables, locals and module boundaries
//! leave no trace, so moving an expression into a local gives the same symbolic value.

use super::Address;
use crate::base::source::{Limit, Text};
use crate::lang::syntax::Operator;
use crate::lang::value::{Entry, Mark, Type, Value, convert};
use std::sync::Arc;

#[derive(Clone)]
pub struct Symbolic {
    /// As much as is known, with its origins and marks.
    pub value: Value,
    /// `None` if the value is wholly known.
    node: Option<Arc<SymbolicNode>>,
}

struct SymbolicNode {
    shape: Structure,
    fails: bool,
    depth: usize,
}

pub enum Structure {
    /// A sequence of known length, with a symbolic value for each item.
    Items(Vec<Symbolic>),
    /// A mapping with known keys, with a symbolic value for each entry of the value, in the same order.
    Entries(Vec<Symbolic>),
    Operation(Operation, Vec<Symbolic>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Something outside the configuration, such as `var.token` with no value, or `terraform.workspace`.
    Outside(Text),
    /// An instance of a resource, or of a module that is not on disk.
    Block(Address),
    /// A data source of this type. The operand is its arguments, so its name does not matter.
    DataSource(Text),
    /// A collection and a key.
    Index,
    /// Known text and opaque parts in turn, with text at both ends.
    Template,
    /// A condition and two arms.
    Conditional,
    Function(Text),
    Binary(Operator),
    /// A loop over an opaque collection. The operands are the collection and then the loop's body.
    Loop,
    /// In the body of a `Loop`, the key or the element. The number counts the loops around that one.
    LoopKey(usize),
    LoopValue(usize),
    /// A collection in which a key or a filter is opaque. The operands are a filter, a key and a value for each element.
    Collect,
    /// The engine would refuse the operand.
    Failure,
    /// It is past a limit, so it may differ from anything.
    Unfinished,
}

/// A key and a value of a collection.
#[derive(Clone)]
pub struct KeyValue {
    pub key: Symbolic,
    pub value: Symbolic,
}

impl Symbolic {
    pub fn known(value: Value) -> Symbolic {
        Symbolic { value, node: None }
    }

    pub fn text(text: impl Into<Text>) -> Symbolic {
        Symbolic::known(Value::string(text))
    }

    pub fn null() -> Symbolic {
        Symbolic::known(Value::null(Type::Any))
    }

    pub fn outside(name: impl Into<Text>) -> Symbolic {
        Symbolic::operation(Operation::Outside(name.into()), Vec::new())
    }

    pub fn unfinished() -> Symbolic {
        Symbolic::operation(Operation::Unfinished, Vec::new())
    }

    pub fn function(name: &str, arguments: Vec<Symbolic>) -> Symbolic {
        Symbolic::operation(Operation::Function(name.into()), arguments)
    }

    pub fn operation(operation: Operation, operands: Vec<Symbolic>) -> Symbolic {
        let is_lazy = match &operation {
            Operation::Conditional | Operation::Loop => true,
            Operation::Function(name) => name == "try",
            _ => false,
        };
        let evaluated = if is_lazy { 1 } else { operands.len() };
        let fails =
            operation == Operation::Failure || operands.iter().take(evaluated).any(Symbolic::fails);
        let shape = Structure::Operation(operation, operands);
        Symbolic::new(Value::OPAQUE, shape, fails)
    }

    pub fn items(items: Vec<Symbolic>) -> Symbolic {
        let value = Value::tuple(items.iter().map(|item| item.value.clone()).collect());
        Symbolic::collection(value, items, Structure::Items)
    }

    /// Each key is known text. Of entries with one key, the last is kept.
    pub fn entries(mut entries: Vec<(Value, Symbolic)>) -> Symbolic {
        entries.reverse();
        entries.sort_by(|(a, _), (b, _)| a.as_text().cmp(&b.as_text()));
        entries.dedup_by(|(a, _), (b, _)| a.as_text() == b.as_text());
        let entry = |(key, symbolic): &(Value, Symbolic)| Entry {
            key: key.as_text().cloned().unwrap_or_default(),
            origin: key.origin,
            value: symbolic.value.clone(),
        };
        let mark = entries.iter().map(|(key, _)| key.mark).max();
        let value = Value::sorted_mapping(None, entries.iter().map(entry).collect())
            .marked(mark.unwrap_or(Mark::Plain));
        let symbolics = entries.into_iter().map(|(_, symbolic)| symbolic).collect();
        Symbolic::collection(value, symbolics, Structure::Entries)
    }

    /// Joins parts as text. Nested templates are flattened, and neighbouring known parts become one.
    pub fn template(parts: Vec<Symbolic>) -> Symbolic {
        let mut joined = vec![Symbolic::text("")];
        for part in parts.iter().flat_map(Symbolic::template_parts) {
            let text = convert(&part.value, &Type::String).ok();
            match (
                text.filter(|text| text.as_text().is_some()),
                joined.last_mut(),
            ) {
                (Some(text), Some(last)) => last.value = appended(&last.value, &text),
                _ => joined.extend([part, Symbolic::text("")]),
            }
        }
        match joined.len() {
            1 => joined.remove(0),
            _ => Symbolic::operation(Operation::Template, joined),
        }
    }

    fn template_parts(&self) -> Vec<Symbolic> {
        match self.as_operation() {
            Some((Operation::Template, parts)) => parts.iter().map(|it| self.inherit(it)).collect(),
            _ => vec![self.clone()],
        }
    }

    fn collection(
        value: Value,
        children: Vec<Symbolic>,
        shape: fn(Vec<Symbolic>) -> Structure,
    ) -> Symbolic {
        if children.iter().all(Symbolic::is_known) {
            return Symbolic::known(value);
        }
        let fails = children.iter().any(Symbolic::fails);
        Symbolic::new(value, shape(children), fails)
    }

    fn new(value: Value, shape: Structure, fails: bool) -> Symbolic {
        let (Structure::Items(children)
        | Structure::Entries(children)
        | Structure::Operation(_, children)) = &shape;
        let depths = children
            .iter()
            .filter_map(|it| Some(it.node.as_ref()?.depth));
        let depth = depths.max().unwrap_or(0) + 1;
        if depth > Limit::Depth.max() {
            return Symbolic::unfinished();
        }
        let node = Some(Arc::new(SymbolicNode {
            shape,
            fails,
            depth,
        }));
        Symbolic { value, node }
    }

    pub fn failing(self) -> Symbolic {
        Symbolic::operation(Operation::Failure, vec![self])
    }

    pub fn is_known(&self) -> bool {
        self.node.is_none()
    }

    /// Whether the engine would refuse it, or something that it needs.
    pub fn fails(&self) -> bool {
        self.node.as_ref().is_some_and(|node| node.fails)
    }

    /// Equal for two symbolic values that share their computation. Zero for a known value.
    pub fn identity(&self) -> usize {
        self.node.as_ref().map_or(0, |it| Arc::as_ptr(it).addr())
    }

    pub fn as_operation(&self) -> Option<(&Operation, &[Symbolic])> {
        match &self.node.as_ref()?.shape {
            Structure::Operation(operation, operands) => Some((operation, operands)),
            _ => None,
        }
    }

    /// For an attribute of a resource instance, the instance and the attribute's name.
    pub fn as_attribute(&self) -> Option<(&Address, &str)> {
        let (Operation::Index, [source, key]) = self.as_operation()? else {
            return None;
        };
        let (Operation::Block(address), _) = source.as_operation()? else {
            return None;
        };
        Some((address, key.value.as_str()?))
    }

    pub fn marked(mut self, mark: Mark) -> Symbolic {
        self.value = self.value.marked(mark);
        self
    }

    /// A part of this symbolic value, which is at least as secret as the whole.
    pub fn inherit(&self, part: &Symbolic) -> Symbolic {
        part.clone().marked(self.value.mark)
    }

    /// The item or the entry at a position of a collection.
    fn child_at(&self, position: usize) -> Option<Symbolic> {
        let entry = self.value.entries().get(position).map(|entry| &entry.value);
        let value = entry.or(self.value.items().get(position))?;
        let child = match self.node.as_ref().map(|node| &node.shape) {
            Some(Structure::Items(children) | Structure::Entries(children)) => {
                children[position].clone()
            }
            _ => Symbolic::known(value.clone()),
        };
        Some(child.marked(self.value.mark))
    }

    pub fn children(&self) -> impl Iterator<Item = Symbolic> {
        (0..self.value.child_count()).filter_map(|position| self.child_at(position))
    }

    /// `None` unless it is a sequence of known length.
    pub fn as_items(&self) -> Option<Vec<Symbolic>> {
        self.value.as_sequence()?;
        Some(self.children().collect())
    }

    /// The keys and values as `for` sees them. `None` unless it is a collection with known keys.
    pub fn elements(&self) -> Option<Vec<KeyValue>> {
        let element = |((key, _), value)| KeyValue {
            key: Symbolic::known(key),
            value,
        };
        let pairs = self.value.pairs().zip(self.children());
        self.value
            .is_collection()
            .then(|| pairs.map(element).collect())
    }

    pub fn entry(&self, name: &str) -> Option<Symbolic> {
        let entries = self.value.entries();
        let position = entries.binary_search_by(|entry| entry.key.as_str().cmp(name));
        self.child_at(position.ok()?)
    }

    /// `self[key]`, or `self.key`.
    pub fn index(&self, key: Symbolic) -> Symbolic {
        let child = if self.value.as_mapping().is_some() {
            let name = convert(&key.value, &Type::String).ok();
            name.and_then(|name| self.entry(name.as_str()?))
        } else {
            let position = convert(&key.value, &Type::Number).ok();
            position.and_then(|it| self.child_at(usize::try_from(it.as_number()?.as_i64()?).ok()?))
        };
        match child {
            Some(child) => child.marked(key.value.mark.only_secret()),
            None => Symbolic::operation(Operation::Index, vec![self.clone(), key])
                .marked(self.value.mark),
        }
    }

    /// Takes over all that the evaluator knows of the same value, such as a default that a type filled in.
    pub fn refined(self, value: &Value) -> Symbolic {
        self.aligned(value, &|symbolic| symbolic)
    }

    /// The same for the result of a type conversion. There, a collection that becomes opaque has become a set, whose
    /// order and length cannot be known.
    pub fn converted(self, value: &Value) -> Symbolic {
        self.aligned(value, &|symbolic| match symbolic.value.is_collection() {
            true => Symbolic::function("toset", vec![symbolic]),
            false => symbolic,
        })
    }

    fn aligned(self, value: &Value, where_opaque: &dyn Fn(Symbolic) -> Symbolic) -> Symbolic {
        if value.is_wholly_known() {
            return Symbolic::known(value.clone());
        }
        if !value.is_collection() {
            return where_opaque(self).marked(value.mark);
        }
        if self.node.is_some() && crate::lang::expr::is_same(&self.value, value) {
            return self;
        }
        let aligned_child = |(key, child): (Value, Value)| {
            let symbolic = match child.is_wholly_known() {
                true => Symbolic::known(child),
                false => (self.index(Symbolic::known(key.clone()))).aligned(&child, where_opaque),
            };
            (key, symbolic)
        };
        let children = value.pairs().map(aligned_child);
        let mut symbolic = match value.as_mapping() {
            Some(_) => Symbolic::entries(children.collect()),
            None => Symbolic::items(children.map(|(_, child)| child).collect()),
        };
        symbolic.value.origin = value.origin;
        symbolic.marked(value.mark.max(self.value.mark))
    }
}

/// Two known parts of a template as one.
fn appended(first: &Value, second: &Value) -> Value {
    let [head, tail] = [first, second].map(|text| text.as_str().unwrap_or_default());
    let origin = match (head, tail) {
        ("", _) => second.origin,
        (_, "") => first.origin,
        _ => first.origin.or(second.origin).derived(),
    };
    Value::string([head, tail].concat())
        .at(origin)
        .marked(first.mark.max(second.mark))
}
