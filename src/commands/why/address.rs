//! Finds what an address names, or else the nearest addresses that exist.

use super::demand::{Demand, descend, index_of, key_of, step_for};
use super::frames::{Frames, held};
use super::subjects::{Purpose, Slot, Start, Subject};
use crate::base::words;
use crate::lang::diagnostic::{Message, plain, quote, say};
use crate::lang::syntax::{ExprKind, Step, StepKind, parse_expression};
use crate::lang::value::{PathStep, Value, print};
use crate::plan::config::Item;
use crate::plan::instances::{Instance, changes};

/// An address that names nothing, with all that could stand where it goes wrong.
pub struct Miss {
    pub candidates: Vec<Message>,
}

type Matches<'a> = Result<Vec<Subject<'a>>, Miss>;

/// The steps of an address, with its first word as the first. `None` if it is no address.
pub fn parse(text: &str) -> Option<Vec<PathStep>> {
    let ExprKind::Reference(root, steps) =
        parse_expression(text.trim().as_bytes(), crate::base::source::Span::NONE)
            .ok()?
            .kind
    else {
        return None;
    };
    let step = |step: &Step| match &step.kind {
        StepKind::Attribute(name) => Some(PathStep::Attribute(name.clone())),
        StepKind::Index(key) => match &key.kind {
            ExprKind::Literal(kind) => step_for(&Value::from(kind.clone())),
            // A shell has taken the quotes away.
            _ => Some(PathStep::Key(key.as_keyword()?.into())),
        },
        StepKind::Splat(_) => None,
    };
    std::iter::once(Some(PathStep::Attribute(root.text().clone())))
        .chain(steps.iter().map(step))
        .collect()
}

impl<'a> Frames<'a> {
    /// The instances that an address names, each with only the slots that it names.
    pub fn at_address(&self, path: &[PathStep]) -> Matches<'a> {
        self.in_instance(self.evaluation.root(), path)
    }

    fn in_instance(&self, instance: &'a Instance, path: &[PathStep]) -> Matches<'a> {
        let Some((item, rest)) = self.item(instance, path) else {
            return Err(self.everything_in(instance));
        };
        if let [PathStep::Attribute(word)] = rest
            && let Some(repetition) = self.repetition_of(instance, item)
            && repetition.slots[0].name() == word
        {
            return Ok(vec![repetition]);
        }
        let (subjects, rest) = self.instances_named(instance, item, rest)?;
        if subjects.is_empty() {
            // What there is to say of a block with no instance is why it has none.
            return Ok(self.repetition_of(instance, item).into_iter().collect());
        }
        let mut found = Vec::new();
        let mut miss = None;
        for subject in subjects {
            match self.in_subject(subject, rest) {
                Ok(subjects) => found.extend(subjects),
                Err(own) => miss = miss.or(Some(own)),
            }
        }
        match miss {
            Some(miss) if found.is_empty() => Err(miss),
            _ => Ok(found),
        }
    }

    fn item<'p>(
        &self,
        instance: &Instance,
        path: &'p [PathStep],
    ) -> Option<(Item<'a>, &'p [PathStep])> {
        let module = self.evaluation.module(instance);
        let word = |index: usize| path.get(index).map(key_of);
        let (first, name) = (word(0)?, word(1)?);
        let item = match first.as_str() {
            "var" => Item::Variable(module.variables.id(&name)?),
            "local" => Item::Local(module.locals.id(&name)?),
            "output" => Item::Output(module.outputs.id(&name)?),
            "module" => Item::Call(module.calls.id(&name)?),
            "provider" => {
                let mut blocks = module.providers.iter();
                Item::Provider(&blocks.find(|block| block.labels[0].text == name)?.body)
            }
            "data" | "ephemeral" => {
                let id = module
                    .resources
                    .id(&format!("{first}.{name}.{}", word(2)?))?;
                return Some((Item::Resource(id), &path[3..]));
            }
            _ => Item::Resource(module.resources.id(&format!("{first}.{name}"))?),
        };
        Some((item, &path[2..]))
    }

    /// The instance that a key names or, without a key, all. Gives the steps after the key too.
    fn instances_named<'p>(
        &self,
        instance: &'a Instance,
        item: Item<'a>,
        path: &'p [PathStep],
    ) -> Result<(Vec<Subject<'a>>, &'p [PathStep]), Miss> {
        let (Some(repeated), Some((key @ (PathStep::Key(_) | PathStep::Index(_)), rest))) =
            (self.instances_of(instance, item), path.split_first())
        else {
            return Ok((self.subjects(instance, item), path));
        };
        if let Some(&position) = repeated.positions.get(&key_of(key)) {
            return Ok((vec![self.subject(instance, item, position)], rest));
        }
        let mut all = self.subjects(instance, item);
        let (_, _, repetition) = self.outline(instance, item);
        if repeated.is_opaque() && repetition.expr().is_some() {
            // Whether there is such an instance is not known.
            all[0].address = say!("{}{}", &all[0].address, plain!("{}", print::step(key)));
            return Ok((all, rest));
        }
        if let Some(none) = self
            .repetition_of(instance, item)
            .filter(|_| all.is_empty())
        {
            let candidates = vec![say!(
                "{}{}",
                &none.address,
                plain!("{}", none.slots[0].spelt())
            )];
            return Err(Miss { candidates });
        }
        let after = plain!("{}", print::path("", rest));
        let candidates = all
            .iter()
            .map(|subject| say!("{}{}", &subject.address, &after));
        Err(Miss {
            candidates: candidates.collect(),
        })
    }

    fn in_subject(&self, mut subject: Subject<'a>, path: &[PathStep]) -> Matches<'a> {
        if let Some(child) = subject.child.filter(|_| !path.is_empty()) {
            let module = self.evaluation.module(child);
            let name = key_of(&path[0]);
            // `module.net.id` is the output, as in an expression, or else the argument.
            let kind = match self.item(child, path) {
                None if module.outputs.has(&name) => Some("output"),
                None if module.variables.has(&name) => Some("var"),
                _ => None,
            };
            let kind = kind.map(|kind| PathStep::Attribute(kind.into()));
            return self.in_instance(child, &[kind.as_slice(), path].concat());
        }
        if path.is_empty() {
            return Ok(vec![subject]);
        }
        let named: Vec<Slot<'a>> = subject
            .slots
            .iter()
            .filter_map(|slot| self.narrowed(slot, path))
            .collect();
        if named.is_empty() {
            return self.unwritten(subject, path);
        }
        subject.slots = named;
        Ok(vec![subject])
    }

    /// A resource has more attributes than are written. One that is near a written one is taken for a slip.
    fn unwritten(&self, mut subject: Subject<'a>, path: &[PathStep]) -> Matches<'a> {
        let name = key_of(&path[0]);
        let mut written = subject
            .slots
            .iter()
            .filter_map(|slot| slot.path.first().map(key_of));
        let is_near =
            written.any(|own| own == name || words::nearest(&name, [own.as_str()]).is_some());
        if is_near || !subject.is_resource {
            return Err(self.parts_of(&subject));
        }
        subject.address = say!(
            "{}{}",
            &subject.address,
            plain!("{}", print::path("", path))
        );
        subject.slots.clear();
        subject.is_unwritten = true;
        Ok(vec![subject])
    }

    /// The slot, if the path leads to it, into it, or to a block around it. A block's index may be left out.
    fn narrowed(&self, slot: &Slot<'a>, mut path: &[PathStep]) -> Option<Slot<'a>> {
        for own in &slot.path {
            match (own, path.split_first()) {
                (_, None) => break,
                (PathStep::Index(_), Some((step, _))) if index_of(step).is_none() => {}
                (_, Some((step, rest))) if key_of(step) == key_of(own) => path = rest,
                _ => return None,
            }
        }
        if path.is_empty() {
            return Some(slot.clone());
        }
        let (part, taken) = descend(&self.value_at(slot.start), path);
        let may_exist = taken == path.len() || !part.is_known();
        (may_exist && slot.purpose != Purpose::Repetition).then(|| Slot {
            demand: Demand::whole_at(path),
            ..slot.clone()
        })
    }

    pub fn value_at(&self, start: Start<'a>) -> Value {
        match start {
            Start::Term(term) => self.value(term),
            Start::Variable(instance, id) => held(&instance.variables[id]),
        }
    }

    fn everything_in(&self, instance: &'a Instance) -> Miss {
        let items = self.evaluation.module(instance).items();
        let named = items.filter(|item| {
            !matches!(
                item,
                Item::Assertion(_) | Item::Import(_) | Item::Unevaluated(_)
            )
        });
        let address = |item| {
            self.evaluation
                .inside(instance.id, plain!("{}", self.outline(instance, item).0))
        };
        Miss {
            candidates: named.map(address).collect(),
        }
    }

    /// The arguments of a block, and what is directly in each.
    fn parts_of(&self, subject: &Subject<'a>) -> Miss {
        let mut candidates = Vec::new();
        for slot in subject
            .slots
            .iter()
            .filter(|slot| slot.purpose != Purpose::Condition)
        {
            let own = say!("{}{}", &subject.address, plain!("{}", slot.spelt()));
            let value = self.value_at(slot.start);
            for position in 0..value.child_count() {
                let step = changes::step(&value, None, position);
                candidates.push(say!("{}{}", &own, quote::steps(&value, None, &[step])));
            }
            candidates.push(own);
        }
        Miss { candidates }
    }
}
