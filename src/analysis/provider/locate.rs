//! Finds the value that a provider's complaint is about.
//!
//! ```hcl
//! ingress { from_port = 80 }
//! ingress { from_port = 99999 }
//! ```
//!
//! A complaint has a path, but the path stops at a set such as `ingress`, whose elements have no names. From there
//! the text is the guide: "got 99999" leads to the second block. If the text does not tell the elements apart, the
//! provider is asked about each alone.

use super::plugin::Complaint;
use super::reading;
use super::tree::{ArgumentNode, NodePath, NodeShape};
use crate::lang::value::{Kind, PathStep, Value};

/// Providers built with the older library overwrite the later steps of a path with those of a sibling.
const RELIABLE_STEPS: usize = 3;
/// No more elements of one set are tried alone.
const MAX_TRIES: usize = 256;

/// Whether the provider repeats the complaint when each set on this path is cut down to the element on the path.
pub type Reproduces<'r> = &'r mut dyn FnMut(&[usize]) -> bool;

pub struct ComplaintTarget {
    pub node_path: NodePath,
    /// The other arguments that the complaint names.
    pub others: Vec<NodePath>,
}

impl ComplaintTarget {
    pub fn paths(&self) -> impl Iterator<Item = &NodePath> {
        std::iter::once(&self.node_path).chain(&self.others)
    }
}

/// `None` if the complaint is about no argument, as when a provider misses its configuration.
pub fn locate(
    root: &ArgumentNode,
    complaint: &Complaint,
    reproduces: Reproduces,
) -> Option<ComplaintTarget> {
    let text = complaint.text();
    let mut search = Search {
        root,
        named: reading::paths(&text),
        text: &text,
        reproduces,
    };
    let start = search.start(&complaint.path)?;
    let mut others = search.others(&start);
    if !others.is_empty() {
        return Some(ComplaintTarget {
            node_path: start,
            others,
        });
    }
    let node_path = search.narrow(start);
    others = search.others(&node_path);
    Some(ComplaintTarget { node_path, others })
}

/// A primitive as a provider would print it.
pub fn text_of(value: &Value) -> Option<String> {
    match &value.kind {
        Kind::String(text) => Some(text.to_string()),
        Kind::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

struct Search<'s, 'a> {
    root: &'s ArgumentNode<'a>,
    text: &'s str,
    /// The paths in the text.
    named: Vec<Vec<PathStep>>,
    reproduces: Reproduces<'s>,
}

impl Search<'_, '_> {
    /// Where the complaint's own path leads, or a fuller one in its text.
    fn start(&mut self, path: &[PathStep]) -> Option<NodePath> {
        if path.is_empty() {
            let mut named = self.named.iter();
            let by_name = named.find_map(|steps| self.resolve(&[], steps));
            return by_name.or_else(|| self.only_quoted(&[]));
        }
        let extends = |steps: &&Vec<PathStep>| {
            let shared = path.len().min(RELIABLE_STEPS);
            steps.len() > 1 && steps.len() >= path.len() && steps[..shared] == path[..shared]
        };
        if let Some(steps) = self.named.iter().find(extends).cloned() {
            return Some(self.follow(&steps)).filter(|node_path| !node_path.is_empty());
        }
        let node_path = self.follow(path);
        if node_path.len() > RELIABLE_STEPS
            && self.quoted(&node_path).is_empty()
            && !self.names(self.root.at(&node_path))
            && let Some(quoted) = self.only_quoted(&node_path[..RELIABLE_STEPS])
        {
            return Some(quoted);
        }
        Some(node_path).filter(|node_path| !node_path.is_empty())
    }

    /// Goes as far along a path as the tree does.
    fn follow(&mut self, steps: &[PathStep]) -> NodePath {
        let mut node_path = NodePath::new();
        for step in steps {
            let node = self.root.at(&node_path);
            let next = match (&node.shape, step) {
                (NodeShape::Set, PathStep::Index(_)) => self.element_at_fault(&node_path),
                _ => child_at(node, step),
            };
            let Some(next) = next else { break };
            node_path.push(next);
        }
        node_path
    }

    /// Goes on from the end of a path, as far as the text shows the way.
    fn narrow(&mut self, node_path: NodePath) -> NodePath {
        let node = self.root.at(&node_path);
        if node.children.is_empty() {
            return node_path;
        }
        // "At most 1 element, got 2" quotes no element, whatever the elements are.
        let is_about_size = ["list items", " elements", " element,"];
        if is_about_size.iter().any(|words| self.text.contains(words)) {
            return node_path;
        }
        if let Some(quoted) = self.only_quoted(&node_path) {
            return quoted;
        }
        let next = match node.shape {
            NodeShape::Object => node.children.iter().position(|child| self.names(child)),
            NodeShape::Set => self.element_at_fault(&node_path),
            _ if node.children.len() == 1 => Some(0),
            _ => None,
        };
        let Some(next) = next else {
            return self
                .quoted(&node_path)
                .into_iter()
                .next()
                .unwrap_or(node_path);
        };
        let is_forced = node.children.len() == 1 && !matches!(node.shape, NodeShape::Object);
        let further = self.narrow([&node_path[..], &[next]].concat());
        // A complaint about a list of one element may be about the list, so only a further clue moves it inside.
        if is_forced && further.len() == node_path.len() + 1 {
            node_path
        } else {
            further
        }
    }

    /// The element of a set that draws the complaint when it is alone.
    fn element_at_fault(&mut self, set: &[usize]) -> Option<usize> {
        let count = self.root.at(set).children.len();
        if count == 1 {
            return Some(0);
        }
        let element = |position: usize| [set, &[position]].concat();
        let mut positions: Vec<usize> = (0..count).collect();
        positions.sort_by_cached_key(|position| self.quoted(&element(*position)).is_empty());
        let mut tried = positions.into_iter().take(MAX_TRIES);
        tried.find(|position| (self.reproduces)(&element(*position)))
    }

    /// The leaves at or below a node whose values are in the text, and the entries whose keys are.
    fn quoted(&self, node_path: &[usize]) -> Vec<NodePath> {
        self.root.find_from(node_path, &|node| match &node.shape {
            NodeShape::Primitive(value) => {
                text_of(value).is_some_and(|value| reading::quotes(self.text, &value))
            }
            _ => false,
        })
    }

    /// The one quoted leaf, or of several, the one whose name is in the text too.
    fn only_quoted(&self, node_path: &[usize]) -> Option<NodePath> {
        let mut quoted = self.quoted(node_path);
        if quoted.len() > 1 {
            let mut named = quoted.clone();
            named.retain(|leaf| self.names(self.root.at(leaf)));
            if named.is_empty() {
                // A name such as `visibility` reads like English, so it is not among the paths.
                quoted.retain(|leaf| reading::mentions(self.text, &self.root.at(leaf).name));
            } else {
                quoted = named;
            }
        }
        quoted.pop().filter(|_| quoted.is_empty())
    }

    fn names(&self, node: &ArgumentNode) -> bool {
        let name = PathStep::Attribute(node.name.clone());
        self.named.iter().any(|steps| steps.contains(&name))
    }

    /// The arguments in the text that are neither above nor below the one at fault.
    fn others(&self, node_path: &[usize]) -> Vec<NodePath> {
        let mut others = Vec::new();
        let enclosing = (0..node_path.len())
            .rev()
            .map(|length| &node_path[..length]);
        let scopes: Vec<&[usize]> = enclosing
            .filter(|scope| matches!(self.root.at(scope).shape, NodeShape::Object))
            .collect();
        for steps in &self.named {
            let found = scopes.iter().find_map(|scope| self.resolve(scope, steps));
            let is_apart =
                |other: &NodePath| !other.starts_with(node_path) && !node_path.starts_with(other);
            if let Some(other) = found.filter(|other| is_apart(other) && !others.contains(other)) {
                others.push(other);
            }
        }
        others
    }

    /// What a path in the text names. It may lead into a hole or into blocks that are not there, and ends at those.
    fn resolve(&self, scope: &[usize], steps: &[PathStep]) -> Option<NodePath> {
        let mut node_path = scope.to_vec();
        for step in steps {
            let node = self.root.at(&node_path);
            match child_at(node, step) {
                Some(next) => node_path.push(next),
                None if matches!(node.shape, NodeShape::Object | NodeShape::Primitive(_)) => {
                    return None;
                }
                None => break,
            }
        }
        Some(node_path)
    }
}

fn child_at(node: &ArgumentNode, step: &PathStep) -> Option<usize> {
    match (&node.shape, step) {
        (NodeShape::Object | NodeShape::Map, PathStep::Attribute(name) | PathStep::Key(name)) => {
            node.position_of(name)
        }
        (NodeShape::List, PathStep::Index(index)) if *index < node.children.len() => Some(*index),
        (NodeShape::Set, PathStep::Index(0)) if node.children.len() == 1 => Some(0),
        _ => None,
    }
}
