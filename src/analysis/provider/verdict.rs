//! Decides which of a provider's complaints prove that the engine will fail.
//!
//! The engine may hold an unknown, null or a value where tfguard has a hole, and rules such as "exactly one of these"
//! tell the three apart. So a complaint stands only if it comes in the same words with each filling, and is not about
//! a hole.

use super::encode::{Filling, encode};
use super::locate::{Located, locate, text_of};
use super::plugin::Complaint;
use super::refusal::{Place, ProviderMessage, Reason, Refusal};
use super::tree::{Hole, Node, Shape, Source, Trail};
use super::{ProviderFailure, reading};
use crate::base::source::{Span, Text};
use crate::lang::value::Value;
use std::collections::BTreeSet;

/// Asks the provider about one instance again, with these arguments.
pub type Ask<'r> = &'r dyn Fn(Vec<u8>) -> Result<Vec<Complaint>, ProviderFailure>;

/// `complaints` is the answer in which every hole was unknown.
pub fn proven<'a>(
    root: &Node<'a>,
    mut complaints: Vec<Complaint>,
    ask: Ask,
) -> Result<Vec<Refusal<'a>>, ProviderFailure> {
    for filling in [Filling::Absent, Filling::Present] {
        if !complaints.is_empty() && root.has_holes() {
            let again = ask(encode(root, filling, &[]))?;
            complaints.retain(|first| again.iter().any(|other| is_same(first, other)));
        }
    }
    // Providers answer in the order of a Go map, which changes from run to run.
    complaints.sort_by_cached_key(|complaint| (complaint.text(), format!("{:?}", complaint.path)));
    let mut refusals = Vec::new();
    let mut mistakes: Vec<BTreeSet<Trail>> = Vec::new();
    for complaint in &complaints {
        let words = reading::without_indexes(&complaint.text());
        let mut recurs = |only: &[usize]| {
            let again = ask(encode(root, Filling::Unknown, only)).unwrap_or_default();
            let mut texts = again.iter().map(Complaint::text);
            texts.any(|text| reading::without_indexes(&text) == words)
        };
        let Some(located) = locate(root, complaint, &mut recurs) else {
            continue;
        };
        // Each side of a conflict complains of the other, and one value may break several rules.
        let involved = located.others.iter().chain([&located.trail]);
        let involved: BTreeSet<Trail> = involved.cloned().collect();
        if !is_about_a_hole(root, &located) && !mistakes.contains(&involved) {
            mistakes.push(involved);
            refusals.push(refusal(root, complaint, &located));
        }
    }
    Ok(refusals)
}

fn is_same(one: &Complaint, other: &Complaint) -> bool {
    one.summary == other.summary
        && one.detail == other.detail
        && one.path.first() == other.path.first()
}

/// A secret is known to be there, so a rule about which arguments go together still holds of it.
fn is_about_a_hole(root: &Node, located: &Located) -> bool {
    let node = root.at(&located.trail);
    let is_secret = matches!(node.shape, Shape::Hole(Hole::Secret, _));
    node.is_opaque()
        || (is_secret && located.others.is_empty())
        || located
            .others
            .iter()
            .any(|other| root.at(other).is_opaque())
}

fn refusal<'a>(root: &Node<'a>, complaint: &Complaint, located: &Located) -> Refusal<'a> {
    let text = complaint.text();
    let others = located.others.iter().map(|other| place(root, other));
    let said = ProviderMessage {
        words: reading::one_line(complaint),
        quoted: quoted(root, &located.trail, &text),
        others: others.collect(),
        wants_all: reading::wants_all(&text),
        choices: reading::choices(&text),
    };
    Refusal {
        place: place(root, &located.trail),
        reason: Reason::ProviderMessage(said),
    }
}

/// All that is at fault, since a provider may print it in any form, and whatever else is plainly in the text.
fn quoted(root: &Node, trail: &[usize], text: &str) -> Vec<Value> {
    let is_in_text = |node: &Node| match &node.shape {
        Shape::Primitive(value) => {
            text_of(value).is_some_and(|value| value.len() > 3 && reading::quotes(text, &value))
        }
        _ => false,
    };
    let mut leaves = root.find_from(trail, &|node| node.children.is_empty());
    leaves.extend(root.find_from(&[], &is_in_text));
    let value_at = |leaf: &Trail| match &root.at(leaf).shape {
        Shape::Primitive(value) | Shape::Dynamic(value) => Some(value.clone()),
        _ => None,
    };
    leaves.iter().filter_map(value_at).collect()
}

fn place<'a>(root: &Node<'a>, trail: &[usize]) -> Place<'a> {
    let mut place = Place {
        name: Text::new(),
        source: root.at(trail).source.clone(),
        is_element: false,
        within: Span::NONE,
    };
    for length in 0..trail.len() {
        let parent = root.at(&trail[..length]);
        place.is_element = !matches!(parent.shape, Shape::Object);
        if !place.is_element {
            place.name = parent.children[trail[length]].name.clone();
            if let Source::Block(start) = parent.source {
                place.within = start;
            }
        }
    }
    place
}
