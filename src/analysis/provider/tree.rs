//! An instance's arguments in the shape that the provider expects, with where each part was written.

use crate::base::source::{Span, Text};
use crate::lang::value::{Type, Value};
use crate::plan::instances::Argument;

/// The way down to a node: the position of each step among its siblings.
pub type NodePath = Vec<usize>;

pub struct ArgumentNode<'a> {
    /// The name of an attribute or a type of block, or a map's key. An element has none.
    pub name: Text,
    pub shape: NodeShape,
    pub children: Vec<ArgumentNode<'a>>,
    pub source: WrittenAs<'a>,
}

#[derive(Clone, Debug)]
pub enum NodeShape {
    Null,
    Primitive(Value),
    /// A value for an attribute of no fixed type. It is sent together with its type.
    Dynamic(Value),
    /// A value that tfguard does not send, because it is opaque or secret.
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
pub enum WrittenAs<'a> {
    Unwritten,
    /// The argument's value, or a part of it.
    Value(&'a Argument<'a>, Value),
    /// The blocks that this `for_each` of a `dynamic` block makes.
    Repetition(&'a Argument<'a>),
    /// The block whose type is written here.
    Block(Span),
}

impl<'a> ArgumentNode<'a> {
    pub fn new(shape: NodeShape, source: WrittenAs<'a>) -> ArgumentNode<'a> {
        ArgumentNode {
            name: Text::new(),
            shape,
            children: Vec::new(),
            source,
        }
    }

    pub fn named(mut self, name: &Text) -> ArgumentNode<'a> {
        self.name = name.clone();
        self
    }

    pub fn holding(mut self, children: Vec<ArgumentNode<'a>>) -> ArgumentNode<'a> {
        self.children = children;
        self
    }

    pub fn at(&self, node_path: &[usize]) -> &ArgumentNode<'a> {
        node_path
            .iter()
            .fold(self, |node, &step| &node.children[step])
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.children.iter().position(|child| child.name == name)
    }

    pub fn has_holes(&self) -> bool {
        matches!(self.shape, NodeShape::Hole(..))
            || self.children.iter().any(ArgumentNode::has_holes)
    }

    pub fn is_secret(&self) -> bool {
        matches!(self.shape, NodeShape::Hole(Hole::Secret, _))
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self.shape, NodeShape::Hole(hole, _) if hole != Hole::Secret)
    }

    pub fn has_opaque(&self) -> bool {
        self.is_opaque() || self.children.iter().any(ArgumentNode::has_opaque)
    }

    /// The paths of the nodes at or below `node_path` that pass the test, parents first.
    pub fn find_from(
        &self,
        node_path: &[usize],
        test: &impl Fn(&ArgumentNode) -> bool,
    ) -> Vec<NodePath> {
        let mut found = Vec::new();
        self.at(node_path)
            .search(&mut node_path.to_vec(), test, &mut found);
        found
    }

    fn search(
        &self,
        node_path: &mut NodePath,
        test: &impl Fn(&ArgumentNode) -> bool,
        found: &mut Vec<NodePath>,
    ) {
        if test(self) {
            found.push(node_path.clone());
        }
        for (position, child) in self.children.iter().enumerate() {
            node_path.push(position);
            child.search(node_path, test, found);
            node_path.pop();
        }
    }
}
