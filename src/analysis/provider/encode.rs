//! Writes a tree of arguments as MessagePack, with something in place of each hole.

use super::tree::{ArgumentNode, Hole, NodeShape};
use crate::lang::value::{Kind, Number, Type, Value, json};
use foldhash::HashSet;
use rmp::encode::{self, ByteBuf};

/// What stands in for the holes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filling {
    pub opaque: Sample,
    pub secret: Sample,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    Unknown,
    /// An attribute is null, and there are no blocks.
    Absent,
    /// One of two made-up values of the hole's type.
    Present(usize),
}

impl Filling {
    pub const UNKNOWN: Filling = Filling::all(Sample::Unknown);
    /// A secret is known to be there, so it stays unknown.
    pub const ABSENT: Filling = Filling {
        opaque: Sample::Absent,
        secret: Sample::Unknown,
    };
    pub const PRESENT: Filling = Filling::all(Sample::Present(0));
    pub const OTHER_PRESENT: Filling = Filling::all(Sample::Present(1));

    const fn all(sample: Sample) -> Filling {
        Filling {
            opaque: sample,
            secret: sample,
        }
    }
}

pub const SAMPLES: [&str; 2] = ["tfguard", "another-made-up-value"];

/// Each set on the path `only` is cut down to the element on that path. An empty path leaves every set whole.
pub fn encode(root: &ArgumentNode, filling: Filling, only: &[usize]) -> Vec<u8> {
    let mut writer = Writer::new(filling);
    writer.node(root, false, only);
    writer.out.into_vec()
}

struct Writer {
    out: ByteBuf,
    filling: Filling,
}

// Writing to memory cannot fail, so the results are dropped.
impl Writer {
    fn new(filling: Filling) -> Writer {
        Writer {
            out: ByteBuf::new(),
            filling,
        }
    }

    fn node(&mut self, node: &ArgumentNode, is_attribute: bool, only: &[usize]) {
        let only_in = |position: usize| match only.split_first() {
            Some((first, rest)) if *first == position => rest,
            _ => &[],
        };
        match &node.shape {
            NodeShape::Null => self.null(),
            NodeShape::Primitive(value) => self.value(value),
            NodeShape::Dynamic(value) => self.dynamic(value),
            NodeShape::Hole(hole, ty) => self.hole(*hole, ty, is_attribute),
            NodeShape::Set => self.set(node, only),
            NodeShape::List => {
                self.array(node.children.len());
                for (position, child) in node.children.iter().enumerate() {
                    self.node(child, false, only_in(position));
                }
            }
            NodeShape::Map | NodeShape::Object => {
                self.map(node.children.len());
                for (position, child) in node.children.iter().enumerate() {
                    self.text(&child.name);
                    self.node(
                        child,
                        matches!(node.shape, NodeShape::Object),
                        only_in(position),
                    );
                }
            }
        }
    }

    /// Equal blocks are one element, and a provider may refuse a set that repeats one.
    fn set(&mut self, node: &ArgumentNode, only: &[usize]) {
        if let Some((position, rest)) = only.split_first() {
            self.array(1);
            return self.node(&node.children[*position], false, rest);
        }
        let mut seen = HashSet::default();
        let mut elements = Vec::new();
        for child in &node.children {
            let element = encode(child, self.filling, &[]);
            let may_differ = self.filling.opaque == Sample::Unknown && child.has_holes();
            if may_differ || seen.insert(element.clone()) {
                elements.push(element);
            }
        }
        self.array(elements.len());
        self.out.as_mut_vec().extend(elements.concat());
    }

    fn hole(&mut self, hole: Hole, ty: &Type, is_attribute: bool) {
        let sample = match hole {
            Hole::Secret => self.filling.secret,
            Hole::Opaque | Hole::OpaqueBlocks => self.filling.opaque,
        };
        match (sample, hole, ty) {
            (Sample::Present(which), ..) => self.sample(ty, which),
            (Sample::Absent, Hole::OpaqueBlocks, Type::List(_) | Type::Set(_)) => self.array(0),
            (Sample::Absent, Hole::OpaqueBlocks, Type::Map(_)) => self.map(0),
            // Many providers crash on a null element.
            (Sample::Absent, ..) if is_attribute => self.null(),
            _ => self.unknown(),
        }
    }

    fn sample(&mut self, ty: &Type, which: usize) {
        match ty {
            Type::Any => self.dynamic(&Value::string(SAMPLES[which])),
            Type::Bool => self.value(&Value::from(which == 0)),
            Type::Number => self.value(&Value::from([1, 443][which])),
            Type::String => self.text(SAMPLES[which]),
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => {
                self.array(ty.members().count());
                ty.members().for_each(|member| self.sample(member, which));
            }
            Type::Map(element) => {
                self.map(1);
                self.text(SAMPLES[which]);
                self.sample(element, which);
            }
            Type::Object(attributes) => {
                self.map(attributes.len());
                for attribute in attributes.iter() {
                    self.text(&attribute.name);
                    self.unknown();
                }
            }
        }
    }

    fn dynamic(&mut self, value: &Value) {
        self.array(2);
        let ty = json::of_type(&value.ty()).to_string();
        let _ = encode::write_bin(&mut self.out, ty.as_bytes());
        self.value(value);
    }

    fn value(&mut self, value: &Value) {
        match &value.kind {
            Kind::Opaque(_) | Kind::Failed(_) => self.unknown(),
            Kind::Null(_) => self.null(),
            Kind::Bool(flag) => drop(encode::write_bool(&mut self.out, *flag)),
            Kind::Number(number) => self.number(number),
            Kind::String(text) => self.text(text),
            Kind::Sequence(sequence) => {
                self.array(sequence.items.len());
                sequence.items.iter().for_each(|item| self.value(item));
            }
            Kind::Mapping(mapping) => {
                self.map(mapping.entries.len());
                for entry in &mapping.entries {
                    self.text(&entry.key);
                    self.value(&entry.value);
                }
            }
        }
    }

    /// A number may be sent as text, which loses none of its digits.
    fn number(&mut self, number: &Number) {
        if let Some(whole) = number.as_i64() {
            let _ = encode::write_sint(&mut self.out, whole);
        } else if number.is_infinite() {
            let _ = encode::write_f64(&mut self.out, number.as_f64());
        } else {
            self.text(&number.to_string());
        }
    }

    /// Extension 0, whose one byte is ignored.
    fn unknown(&mut self) {
        let _ = encode::write_ext_meta(&mut self.out, 1, 0);
        self.out.as_mut_vec().push(0);
    }

    fn null(&mut self) {
        let _ = encode::write_nil(&mut self.out);
    }

    fn text(&mut self, text: &str) {
        let _ = encode::write_str(&mut self.out, text);
    }

    fn array(&mut self, length: usize) {
        let _ = encode::write_array_len(&mut self.out, length as u32);
    }

    fn map(&mut self, length: usize) {
        let _ = encode::write_map_len(&mut self.out, length as u32);
    }
}
