//! An instance's arguments in the shape that the provider expects, with where each part was written.

use crate::base::source::{Span, Text};
use crate::lang::value::{Type, Value};
use crate::plan::instances::Argument;

/// The way down to a node: the position of each step among its siblings.
pub type Trail = Vec<usize>;

pub struct Node<'a> {
    /// The name of an attribute or a type of block, or a map's key. An element has none.
    pub name: Text,
    pub shape: Shape,
    pub children: Vec<Node<'a>>,
    pub source: Source<'a>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Null,
    Primitive(Value),
    /// A value for an attribute of no fixed type. It travels with its own.
    Dynamic(Value),
    /// Something that tfguard does not send.
    Hole(Hole, Type),
    List,
    Set,
    Map,
    Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// The engine may hold null, a value or an unknown.
    Opaque,
    /// The same, for blocks, of which there may be none but never null.
    OpaqueBlocks,
    /// The engine holds a value that is not null.
    Secret,
}

#[derive(Clone)]
pub enum Source<'a> {
    Unwritten,
    /// The argument's value, or a part of it.
    Value(&'a Argument<'a>, Value),
    /// The blocks that this `for_each` of a `dynamic` block makes.
    Repetition(&'a Argument<'a>),
    /// The block whose type is written here.
    Block(Span),
}

impl<'a> Node<'a> {
    pub fn new(shape: Shape, source: Source<'a>) -> Node<'a> {
        Node {
            name: Text::new(),
            shape,
            children: Vec::new(),
            source,
        }
    }

    pub fn named(mut self, name: &Text) -> Node<'a> {
        self.name = name.clone();
        self
    }

    pub fn holding(mut self, children: Vec<Node<'a>>) -> Node<'a> {
        self.children = children;
        self
    }

    pub fn at(&self, trail: &[usize]) -> &Node<'a> {
        trail.iter().fold(self, |node, &step| &node.children[step])
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.children.iter().position(|child| child.name == name)
    }

    pub fn has_holes(&self) -> bool {
        matches!(self.shape, Shape::Hole(..)) || self.children.iter().any(Node::has_holes)
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self.shape, Shape::Hole(hole, _) if hole != Hole::Secret)
    }

    pub fn has_opaque(&self) -> bool {
        self.is_opaque() || self.children.iter().any(Node::has_opaque)
    }

    /// The trail of the node at `trail` and of each below it that passes the test, parents first.
    pub fn find_from(&self, trail: &[usize], test: &impl Fn(&Node) -> bool) -> Vec<Trail> {
        let mut found = Vec::new();
        self.at(trail).search(&mut trail.to_vec(), test, &mut found);
        found
    }

    fn search(&self, trail: &mut Trail, test: &impl Fn(&Node) -> bool, found: &mut Vec<Trail>) {
        if test(self) {
            found.push(trail.clone());
        }
        for (position, child) in self.children.iter().enumerate() {
            trail.push(position);
            child.search(trail, test, found);
            trail.pop();
        }
    }
}
