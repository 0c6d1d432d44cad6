//! Decides which of a provider's complaints prove that the engine will fail, and which only predict it.
//!
//! ```hcl
//! resource "aws_vpc" "main" {
//!   ipv4_ipam_pool_id = data.aws_vpc_ipam_pool.main.id  # opaque, so tfguard has a hole here
//!   cidr_block        = "10.0.0.0/8"
//! }
//! ```
//!
//! Where tfguard has a hole, the engine may hold an unknown, null or a value, and a rule such as "these two conflict"
//! treats the three differently. So the provider is asked once with each in the hole. A complaint is a proof only if
//! it comes back in the same words all three times, and is not about the hole. Here, one about the size of
//! `cidr_block` is a proof, and one about a conflict is not.
//!
//! Providers skip most rules of a block until all of it is known. A complaint that comes only with made-up values
//! in the holes, whichever they are, is therefore a prediction. It is a proof if it says that a secret conflicts
//! with another argument, because the engine knows the secret.

use super::encode::{Filling, SAMPLES, Sample, encode};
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

/// Whether the provider may skip a rule because of a hole, so that it is worth asking with made-up values too.
pub fn may_skip_rules(root: &ArgumentNode) -> bool {
    let hides_rules =
        |node: &ArgumentNode| node.is_secret() || node.children.iter().any(ArgumentNode::has_holes);
    root.children.iter().any(hides_rules)
}

/// `of_unknown` is the answer to [`Filling::UNKNOWN`], and `of_samples` that to [`Filling::PRESENT`], if it was asked.
pub fn interpret<'a>(
    root: &ArgumentNode<'a>,
    of_unknown: Vec<Complaint>,
    of_samples: Option<Vec<Complaint>>,
    ask: Ask,
) -> Result<Interpretation<'a>, ProviderFailure> {
    let mut judge = Judge {
        root,
        ask,
        answer: Interpretation::default(),
        mistakes: Vec::new(),
    };
    let mut only_of_samples = of_samples.clone().unwrap_or_default();
    only_of_samples.retain(|it| !is_among(it, &of_unknown) && !it.text().contains(SAMPLES[0]));
    judge.add_proofs(of_unknown, of_samples)?;
    judge.add_skipped_rules(only_of_samples)?;
    Ok(judge.answer)
}

struct Judge<'j, 'a> {
    root: &'j ArgumentNode<'a>,
    ask: Ask<'j>,
    answer: Interpretation<'a>,
    /// The arguments of each refusal so far.
    mistakes: Vec<BTreeSet<NodePath>>,
}

impl Judge<'_, '_> {
    fn add_proofs(
        &mut self,
        mut complaints: Vec<Complaint>,
        of_samples: Option<Vec<Complaint>>,
    ) -> Result<(), ProviderFailure> {
        if self.root.has_holes() {
            self.keep_repeated(&mut complaints, Filling::ABSENT)?;
            match of_samples {
                Some(of_samples) => complaints.retain(|it| is_among(it, &of_samples)),
                None => self.keep_repeated(&mut complaints, Filling::PRESENT)?,
            }
        }
        for complaint in in_order(complaints) {
            match self.locate(&complaint, Filling::UNKNOWN) {
                None => self.answer.has_unexplained = true,
                Some(target) if is_about_a_hole(self.root, &target) => {}
                Some(target) => self.add(&complaint, &target, false),
            }
        }
        Ok(())
    }

    fn add_skipped_rules(&mut self, mut complaints: Vec<Complaint>) -> Result<(), ProviderFailure> {
        self.keep_repeated(&mut complaints, Filling::OTHER_PRESENT)?;
        for complaint in in_order(complaints) {
            let Some(target) = self.locate(&complaint, Filling::PRESENT) else {
                continue;
            };
            let nodes = || target.paths().map(|path| self.root.at(path));
            if !nodes().any(ArgumentNode::has_holes) {
                self.add(&complaint, &target, true);
            } else if !target.others.is_empty()
                && reading::is_about_presence(&complaint.text())
                && nodes().all(|node| !node.is_opaque() && !is_empty_secret(node))
            {
                let is_proof = self.holds_whatever_is_opaque(&complaint)?;
                self.add(&complaint, &target, !is_proof);
            }
        }
        Ok(())
    }

    fn holds_whatever_is_opaque(&self, complaint: &Complaint) -> Result<bool, ProviderFailure> {
        let mut complaints = vec![complaint.clone()];
        for opaque in [Sample::Unknown, Sample::Absent]
            .into_iter()
            .filter(|_| self.root.has_opaque())
        {
            self.keep_repeated(
                &mut complaints,
                Filling {
                    opaque,
                    ..Filling::PRESENT
                },
            )?;
        }
        Ok(!complaints.is_empty())
    }

    /// Keeps the complaints that come again with another filling.
    fn keep_repeated(
        &self,
        complaints: &mut Vec<Complaint>,
        filling: Filling,
    ) -> Result<(), ProviderFailure> {
        if !complaints.is_empty() {
            let again = (self.ask)(encode(self.root, filling, &[]))?;
            complaints.retain(|complaint| is_among(complaint, &again));
        }
        Ok(())
    }

    fn locate(&self, complaint: &Complaint, filling: Filling) -> Option<ComplaintTarget> {
        let words = reading::without_indexes(&complaint.text());
        let mut reproduces = |only: &[usize]| {
            let again = (self.ask)(encode(self.root, filling, only)).unwrap_or_default();
            let mut texts = again.iter().map(Complaint::text);
            texts.any(|text| reading::without_indexes(&text) == words)
        };
        locate(self.root, complaint, &mut reproduces)
    }

    fn add(&mut self, complaint: &Complaint, target: &ComplaintTarget, is_prediction: bool) {
        // Each side of a conflict complains of the other, and one value may break several rules.
        let involved: BTreeSet<NodePath> = target.paths().cloned().collect();
        if !self.mistakes.contains(&involved) {
            self.mistakes.push(involved);
            let refusal = refusal(self.root, complaint, target);
            self.answer.refusals.push(Refusal {
                is_prediction,
                ..refusal
            });
        }
    }
}

/// Providers answer in the order of a Go map, which changes from run to run.
fn in_order(mut complaints: Vec<Complaint>) -> Vec<Complaint> {
    complaints.sort_by_cached_key(|complaint| (complaint.text(), format!("{:?}", complaint.path)));
    complaints
}

fn is_among(one: &Complaint, others: &[Complaint]) -> bool {
    others.iter().any(|other| {
        one.summary == other.summary
            && one.detail == other.detail
            && one.path.first() == other.path.first()
    })
}

/// A secret is known not to be null, so a complaint that it conflicts with another argument is still certain.
fn is_about_a_hole(root: &ArgumentNode, target: &ComplaintTarget) -> bool {
    (root.at(&target.node_path).is_secret() && target.others.is_empty())
        || target.paths().any(|path| root.at(path).is_opaque())
}

/// Some providers take an empty value for one that is not set, which a made-up value would hide.
fn is_empty_secret(node: &ArgumentNode) -> bool {
    let (NodeShape::Hole(Hole::Secret, _), WrittenAs::Value(_, value)) =
        (&node.shape, &node.source)
    else {
        return false;
    };
    value.as_str() == Some("") || (value.is_collection() && value.child_count() == 0)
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
    Refusal::new(
        place(root, &located.node_path),
        RefusalReason::ProviderMessage(message),
    )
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
