//! Traces a subject, and turns what is found into text and places that may be shown.

use super::demand::descend;
use super::mentions::Mentions;
use super::subjects::{Purpose, Slot, Start, Subject};
use super::trace::Tracer;
use super::trail::{Ending, Found, Role, Trail};
use crate::analysis::redact::{Location, Secrets, Step};
use crate::base::source::{Sources, Span};
use crate::lang::diagnostic::{Label, Message, plain, quote, say};
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{Value, print};
use crate::plan::instances::changes;

/// The inputs that decide something in one instance.
pub struct Answer {
    pub address: String,
    /// Its value, if that is known and may be shown.
    pub value: Option<String>,
    pub location: Option<Location>,
    /// The most likely place to edit comes first.
    pub sources: Vec<Cause>,
    pub opaque: Vec<Cause>,
    /// A limit was reached, so more may decide it.
    pub is_cut_short: bool,
}

pub struct Cause {
    pub path: String,
    /// What follows the path in a sentence, if anything does.
    pub remark: &'static str,
    pub role: Role,
    /// The engine's error names its argument, or quotes its value.
    pub is_mentioned: bool,
    pub location: Location,
    /// Its line, unless that cannot be quoted, or holds a value that only its use shows to be a secret.
    pub excerpt: Option<Step>,
    /// From here to what was asked about.
    pub route: Vec<(String, Location)>,
}

/// An answer before it is disclosed.
pub struct Draft {
    address: Message,
    value: Message,
    span: Span,
    /// Each with whether the error mentions it.
    found: Vec<(Found, bool)>,
    is_cut_short: bool,
}

pub fn draft<'a>(tracer: &mut Tracer<'_, 'a>, subject: &Subject<'a>, mentions: &Mentions) -> Draft {
    let slots = telling_slots(subject);
    let mut draft = Draft {
        address: subject.address.clone(),
        value: Message::default(),
        span: subject.header,
        found: Vec::new(),
        is_cut_short: false,
    };
    if subject.is_unwritten {
        let name = subject.address.clone();
        tracer.note(
            name,
            subject.header,
            Ending::Unwritten,
            Value::OPAQUE,
            &Trail::START,
        );
        draft
            .found
            .extend(tracer.finish().0.into_iter().map(|found| (found, false)));
    }
    let own_name = tracer.secrets.text(&subject.address);
    let is_secret_subject = own_name.rsplit('.').next().is_some_and(is_secret_name);
    let is_one_argument = slots.windows(2).all(|pair| pair[0].path == pair[1].path);
    for slot in &slots {
        let value = tracer.frames.value_at(slot.start);
        let name = say!("{}{}", &subject.address, plain!("{}", slot.spelt()));
        let mut trail = Trail::START.under_name(slot.name());
        trail.is_secret |= slot.path.is_empty() && is_secret_subject;
        if !is_one_argument {
            trail = trail.through(
                slot.span,
                plain!("sets `{}`", slot.spelt().trim_start_matches('.')),
            );
        }
        let named = trail.held_by(name.clone(), value.clone(), &slot.demand.path);
        let (part, taken) = descend(&value, &slot.demand.path);
        let part = if taken == slot.demand.path.len() {
            part
        } else {
            Value::OPAQUE
        };
        if is_one_argument {
            draft.span = slot.span;
            draft.address = name;
        }
        if slots.len() == 1 && !slot.is_part {
            draft.address = named
                .holder
                .as_ref()
                .map(|it| it.full_name())
                .unwrap_or_default();
            if part.is_wholly_known() && !named.is_secret && slot.purpose != Purpose::Repetition {
                draft.value = quote::about(&part, print::brief(&part), "");
            }
        }
        let is_named = !is_one_argument && (mentions.names(slot) || mentions.quotes(&part));
        let mut found = follow(tracer, slot, &named.skipping_literals(), &mut draft);
        // What is written in the argument itself is an answer only if there is no other.
        if found.is_empty() && (is_one_argument || is_named) {
            found = follow(tracer, slot, &named, &mut draft);
        }
        for found in found {
            draft.found.extend(
                quoted_leaves(&found, mentions)
                    .into_iter()
                    .map(|leaf| (leaf, true)),
            );
            let is_mentioned = is_named || mentions.quotes(&found.value);
            draft.found.push((found, is_mentioned));
        }
    }
    draft
}

/// Of a whole block, what goes to the provider. Its conditions and its numbers of blocks only add noise.
fn telling_slots<'s, 'a>(subject: &'s Subject<'a>) -> Vec<&'s Slot<'a>> {
    let slots = || subject.slots.iter();
    let best = [Purpose::Value, Purpose::Deferred]
        .into_iter()
        .find(|it| slots().any(|slot| slot.purpose == *it));
    slots()
        .filter(|slot| best.is_none_or(|best| slot.purpose == best))
        .collect()
}

fn follow<'a>(
    tracer: &mut Tracer<'_, 'a>,
    slot: &Slot<'a>,
    trail: &Trail,
    draft: &mut Draft,
) -> Vec<Found> {
    match slot.start {
        Start::Term(term) => tracer.trace(term, &slot.demand, trail),
        Start::Variable(instance, id) => tracer.variable(instance, id, &slot.demand, trail),
    }
    let (found, is_cut_short) = tracer.finish();
    draft.is_cut_short |= is_cut_short;
    found
}

/// The elements of a collection that an error quotes.
fn quoted_leaves(found: &Found, mentions: &Mentions) -> Vec<Found> {
    let mut leaves = Vec::new();
    if mentions.is_empty() || found.ending != Ending::Written {
        return leaves;
    }
    for (position, child) in found.value.children().enumerate() {
        let step = quote::steps(
            &found.value,
            None,
            &[changes::step(&found.value, None, position)],
        );
        let leaf = Found {
            name: say!("{}{}", &found.name, step),
            span: child.origin.span,
            ending: Ending::Written,
            value: child.clone().marked(found.value.mark),
            trail: found.trail.clone(),
        };
        leaves.extend(quoted_leaves(&leaf, mentions));
        if mentions.quotes(&leaf.value) {
            leaves.push(leaf);
        }
    }
    leaves
}

/// All answers are disclosed together, as one's secret may share a line with another's input.
pub fn disclose(drafts: Vec<Draft>, secrets: &Secrets<'_>, sources: &Sources) -> Vec<Answer> {
    let location = |span: Span| Some(Location::of(&*sources.file(span)?, span));
    let mut hidden_lines = foldhash::HashSet::default();
    for (found, _) in drafts.iter().flat_map(|draft| &draft.found) {
        if let Some(at) =
            location(found.span).filter(|_| found.trail.is_secret && !secrets.touch(found.span))
        {
            hidden_lines.extend((at.start.line..=at.end.line).map(|line| (at.name.clone(), line)));
        }
    }
    let cause = |found: &Found, is_mentioned: bool| {
        let step = secrets.step(&Label::new(found.span, ""))?;
        let at = step.location.clone();
        let hop = |label: &Label| Some((secrets.text(&label.message), location(label.span)?));
        Some(Cause {
            path: secrets.text(&found.name),
            remark: found.ending.words(),
            role: found.trail.role,
            is_mentioned,
            excerpt: Some(step).filter(|step| {
                step.is_quoted && !hidden_lines.contains(&(at.name.clone(), at.start.line))
            }),
            location: at,
            route: found.trail.route().filter_map(hop).collect(),
        })
    };
    let answer = |mut draft: Draft| {
        draft.found.sort_by_key(|(found, is_mentioned)| {
            (
                !is_mentioned,
                found.ending == Ending::Absent,
                found.trail.role,
            )
        });
        let has_secret = draft.found.iter().any(|(found, _)| {
            found.trail.role == Role::Value && (found.trail.is_secret || secrets.touch(found.span))
        });
        let mut answer = Answer {
            address: secrets.text(&draft.address),
            value: Some(secrets.text(&draft.value)).filter(|text| !text.is_empty() && !has_secret),
            location: location(draft.span),
            sources: Vec::new(),
            opaque: Vec::new(),
            is_cut_short: draft.is_cut_short,
        };
        let mut seen = foldhash::HashSet::default();
        for (found, is_mentioned) in &draft.found {
            // A literal in a `for` is in many elements, and a reference in one may lead to many attributes.
            let is_one_place = found.ending == Ending::Written;
            let name = if is_one_place {
                String::new()
            } else {
                secrets.text(&found.name)
            };
            if seen.insert((found.span, name)) {
                let list = if found.ending.is_opaque() {
                    &mut answer.opaque
                } else {
                    &mut answer.sources
                };
                list.extend(cause(found, *is_mentioned));
            }
        }
        answer
    };
    drafts.into_iter().map(answer).collect()
}
