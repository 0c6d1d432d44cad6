//! Follows a provider's complaint down to the leaf that it is about.
//!
//! Its path stops at a set, whose elements have no names. From there the provider's words are the guide, and where
//! they do not tell two elements apart, the provider is asked about each alone.

use super::plugin::Complaint;
use super::reading;
use super::tree::{Node, Shape, Trail};
use crate::lang::value::{Kind, PathStep, Value};

/// Providers built with the older library overwrite the later steps of a path with those of a sibling.
const RELIABLE_STEPS: usize = 3;
/// No more elements of one set are tried alone.
const MAX_TRIES: usize = 256;

/// Whether the complaint comes again when each set along this trail holds only the element on it.
pub type Recurs<'r> = &'r mut dyn FnMut(&[usize]) -> bool;

pub struct Located {
    pub trail: Trail,
    /// The other arguments that the complaint names.
    pub others: Vec<Trail>,
}

/// `None` if the complaint is about no argument, as when a provider misses its configuration.
pub fn locate(root: &Node, complaint: &Complaint, recurs: Recurs) -> Option<Located> {
    let text = complaint.text();
    let mut search = Search {
        root,
        named: reading::paths(&text),
        text: &text,
        recurs,
    };
    let start = search.start(&complaint.path)?;
    let mut others = search.others(&start);
    if !others.is_empty() {
        return Some(Located {
            trail: start,
            others,
        });
    }
    let trail = search.narrow(start);
    others = search.others(&trail);
    Some(Located { trail, others })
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
    root: &'s Node<'a>,
    text: &'s str,
    /// The paths in the text.
    named: Vec<Vec<PathStep>>,
    recurs: Recurs<'s>,
}

impl Search<'_, '_> {
    /// Where the complaint's own path leads, or a fuller one in its text.
    fn start(&mut self, path: &[PathStep]) -> Option<Trail> {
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
            return Some(self.follow(&steps)).filter(|trail| !trail.is_empty());
        }
        let trail = self.follow(path);
        if trail.len() > RELIABLE_STEPS
            && self.quoted(&trail).is_empty()
            && !self.names(self.root.at(&trail))
            && let Some(quoted) = self.only_quoted(&trail[..RELIABLE_STEPS])
        {
            return Some(quoted);
        }
        Some(trail).filter(|trail| !trail.is_empty())
    }

    /// Goes as far along a path as the tree does.
    fn follow(&mut self, steps: &[PathStep]) -> Trail {
        let mut trail = Trail::new();
        for step in steps {
            let node = self.root.at(&trail);
            let next = match (&node.shape, step) {
                (Shape::Set, PathStep::Index(_)) => self.element_at_fault(&trail),
                _ => child_at(node, step),
            };
            let Some(next) = next else { break };
            trail.push(next);
        }
        trail
    }

    /// Goes on from the end of a path, as far as the text shows the way.
    fn narrow(&mut self, trail: Trail) -> Trail {
        let node = self.root.at(&trail);
        if node.children.is_empty() {
            return trail;
        }
        // "At most 1 element, got 2" quotes no element, whatever the elements are.
        let is_about_size = ["list items", " elements", " element,"];
        if is_about_size.iter().any(|words| self.text.contains(words)) {
            return trail;
        }
        if let Some(quoted) = self.only_quoted(&trail) {
            return quoted;
        }
        let next = match node.shape {
            Shape::Object => node.children.iter().position(|child| self.names(child)),
            Shape::Set => self.element_at_fault(&trail),
            _ if node.children.len() == 1 => Some(0),
            _ => None,
        };
        let Some(next) = next else {
            return self.quoted(&trail).into_iter().next().unwrap_or(trail);
        };
        let is_forced = node.children.len() == 1 && !matches!(node.shape, Shape::Object);
        let further = self.narrow([&trail[..], &[next]].concat());
        // That there is only one element is no sign that the complaint is about it.
        if is_forced && further.len() == trail.len() + 1 {
            trail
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
        tried.find(|position| (self.recurs)(&element(*position)))
    }

    /// The leaves at or below a node whose values are in the text, and the entries whose keys are.
    fn quoted(&self, trail: &[usize]) -> Vec<Trail> {
        self.root.find_from(trail, &|node| match &node.shape {
            Shape::Primitive(value) => {
                text_of(value).is_some_and(|value| reading::quotes(self.text, &value))
            }
            _ => false,
        })
    }

    /// The one quoted leaf, or of several, the one whose name is in the text too.
    fn only_quoted(&self, trail: &[usize]) -> Option<Trail> {
        let mut quoted = self.quoted(trail);
        if quoted.len() > 1 {
            quoted.retain(|leaf| self.names(self.root.at(leaf)));
        }
        quoted.pop().filter(|_| quoted.is_empty())
    }

    fn names(&self, node: &Node) -> bool {
        let name = PathStep::Attribute(node.name.clone());
        self.named.iter().any(|steps| steps.contains(&name))
    }

    /// The arguments in the text that are neither above nor below the one at fault.
    fn others(&self, trail: &[usize]) -> Vec<Trail> {
        let mut others = Vec::new();
        let enclosing = (0..trail.len()).rev().map(|length| &trail[..length]);
        let scopes: Vec<&[usize]> = enclosing
            .filter(|scope| matches!(self.root.at(scope).shape, Shape::Object))
            .collect();
        for steps in &self.named {
            let found = scopes.iter().find_map(|scope| self.resolve(scope, steps));
            let is_apart = |other: &Trail| !other.starts_with(trail) && !trail.starts_with(other);
            if let Some(other) = found.filter(|other| is_apart(other) && !others.contains(other)) {
                others.push(other);
            }
        }
        others
    }

    /// What a path in the text names. It may lead into a hole or into blocks that are not there, and ends at those.
    fn resolve(&self, scope: &[usize], steps: &[PathStep]) -> Option<Trail> {
        let mut trail = scope.to_vec();
        for step in steps {
            let node = self.root.at(&trail);
            match child_at(node, step) {
                Some(next) => trail.push(next),
                None if matches!(node.shape, Shape::Object | Shape::Primitive(_)) => return None,
                None => break,
            }
        }
        Some(trail)
    }
}

fn child_at(node: &Node, step: &PathStep) -> Option<usize> {
    match (&node.shape, step) {
        (Shape::Object | Shape::Map, PathStep::Attribute(name) | PathStep::Key(name)) => {
            node.position_of(name)
        }
        (Shape::List, PathStep::Index(index)) if *index < node.children.len() => Some(*index),
        (Shape::Set, PathStep::Index(0)) if node.children.len() == 1 => Some(0),
        _ => None,
    }
}
