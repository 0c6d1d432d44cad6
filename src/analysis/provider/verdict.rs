//! Decides which of a provider's complaints prove that the engine will fail.
//!
//! ```hcl
//! resource "aws_vpc" "main" {
//!   ipv4_ipam_pool_id = data.aws_vpc_ipam_pool.main.id  # opaque, so tfguard has a hole here
//!   cidr_block        = "10.0.0.0/8"
//! }
//! ```
//!
//! Where tfguard has a hole, the engine may hold an unknown, null or a value, and a rule such as "these two conflict"
//! treats the three differently. So the provider is asked once with each in the hole. A complaint is kept only if it
//! comes back in the same words all three times, and is not about the hole. Here, one about the size of `cidr_block`
//! is kept, and one about a conflict is not.

use super::encode::{Filling, encode};
use super::locate::{ComplaintTarget, locate, text_of};
use super::plugin::Complaint;
use super::refusal::{ArgumentPlace, ProviderMessage, Refusal, RefusalReason};
use super::tree::{ArgumentNode, Hole, NodePath, NodeShape, WrittenAs};
use super::{ProviderFailure, reading};
use crate::base::source::{Span, Text};
use crate::lang::value::Value;
use std::collections::BTreeSet;

/// Asks the provider about one instance again, with these arguments.
pub type Ask<'r> = &'r dyn Fn(Vec<u8>) -> Result<Vec<Complaint>, ProviderFailure>;

#[derive(Default)]
pub struct Interpretation<'a> {
    pub refusals: Vec<Refusal<'a>>,
    /// Some complaint is about no argument. That is neither an error nor a pass.
    pub has_unexplained: bool,
}

/// `complaints` is the answer in which every hole was unknown.
pub fn interpret<'a>(
    root: &ArgumentNode<'a>,
    mut complaints: Vec<Complaint>,
    ask: Ask,
) -> Result<Interpretation<'a>, ProviderFailure> {
    for filling in [Filling::Absent, Filling::Present] {
        if !complaints.is_empty() && root.has_holes() {
            let again = ask(encode(root, filling, &[]))?;
            complaints.retain(|first| again.iter().any(|other| is_same(first, other)));
        }
    }
    // Providers answer in the order of a Go map, which changes from run to run.
    complaints.sort_by_cached_key(|complaint| (complaint.text(), format!("{:?}", complaint.path)));
    let mut answer = Interpretation::default();
    let mut mistakes: Vec<BTreeSet<NodePath>> = Vec::new();
    for complaint in &complaints {
        let words = reading::without_indexes(&complaint.text());
        let mut reproduces = |only: &[usize]| {
            let again = ask(encode(root, Filling::Unknown, only)).unwrap_or_default();
            let mut texts = again.iter().map(Complaint::text);
            texts.any(|text| reading::without_indexes(&text) == words)
        };
        let Some(located) = locate(root, complaint, &mut reproduces) else {
            answer.has_unexplained = true;
            continue;
        };
        // Each side of a conflict complains of the other, and one value may break several rules.
        let involved = located.others.iter().chain([&located.node_path]);
        let involved: BTreeSet<NodePath> = involved.cloned().collect();
        if !is_about_a_hole(root, &located) && !mistakes.contains(&involved) {
            mistakes.push(involved);
            answer.refusals.push(refusal(root, complaint, &located));
        }
    }
    Ok(answer)
}

fn is_same(one: &Complaint, other: &Complaint) -> bool {
    one.summary == other.summary
        && one.detail == other.detail
        && one.path.first() == other.path.first()
}

/// A secret is known not to be null, so a complaint that it conflicts with another argument is still certain.
fn is_about_a_hole(root: &ArgumentNode, located: &ComplaintTarget) -> bool {
    let node = root.at(&located.node_path);
    let is_secret = matches!(node.shape, NodeShape::Hole(Hole::Secret, _));
    node.is_opaque()
        || (is_secret && located.others.is_empty())
        || located
            .others
            .iter()
            .any(|other| root.at(other).is_opaque())
}

fn refusal<'a>(
    root: &ArgumentNode<'a>,
    complaint: &Complaint,
    located: &ComplaintTarget,
) -> Refusal<'a> {
    let text = complaint.text();
    let others = located.others.iter().map(|other| place(root, other));
    let message = ProviderMessage {
        words: reading::one_line(complaint),
        quoted: quoted(root, &located.node_path, &text),
        others: others.collect(),
        wants_all: reading::wants_all(&text),
        choices: reading::choices(&text),
    };
    Refusal {
        place: place(root, &located.node_path),
        reason: RefusalReason::ProviderMessage(message),
    }
}

/// The values that the provider's text may reveal: every value under the refused node, since a provider may print
/// those in any form, and any other value that appears in the text word for word.
fn quoted(root: &ArgumentNode, node_path: &[usize], text: &str) -> Vec<Value> {
    let is_in_text = |node: &ArgumentNode| match &node.shape {
        NodeShape::Primitive(value) => {
            text_of(value).is_some_and(|value| value.len() > 3 && reading::quotes(text, &value))
        }
        _ => false,
    };
    let mut leaves = root.find_from(node_path, &|node| node.children.is_empty());
    leaves.extend(root.find_from(&[], &is_in_text));
    let value_at = |leaf: &NodePath| match &root.at(leaf).shape {
        NodeShape::Primitive(value) | NodeShape::Dynamic(value) => Some(value.clone()),
        _ => None,
    };
    leaves.iter().filter_map(value_at).collect()
}

fn place<'a>(root: &ArgumentNode<'a>, node_path: &[usize]) -> ArgumentPlace<'a> {
    let mut place = ArgumentPlace {
        name: Text::new(),
        source: root.at(node_path).source.clone(),
        is_element: false,
        within: Span::NONE,
    };
    for length in 0..node_path.len() {
        let parent = root.at(&node_path[..length]);
        place.is_element = !matches!(parent.shape, NodeShape::Object);
        if !place.is_element {
            place.name = parent.children[node_path[length]].name.clone();
            if let WrittenAs::Block(start) = parent.source {
                place.within = start;
            }
        }
    }
    place
}
