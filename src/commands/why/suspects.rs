//! Narrows an engine's error down to the instances, and the parts of expressions, that it is about.
//!
//! An error from a provider names its instance. An error from an expression names only a line, and shows a few
//! values. Each test here is applied only if something passes it, so a wrong guess never empties the answer.

use super::demand::Demand;
use super::engine_output::EngineError;
use super::frames::{Frames, Term};
use super::subjects::{Purpose, Slot, Start, Subject};
use crate::base::ids::Id;
use crate::lang::syntax::{ExprKind, Operator, parse_expression};
use crate::lang::value::{Type, Value, convert};
use crate::plan::config::Variable;
use crate::plan::instances::Instance;

impl<'a> Frames<'a> {
    pub fn keep_suspects(&self, subjects: &mut Vec<Subject<'a>>, error: &EngineError) {
        // A provider's complaint about a block has nothing to do with what else may be wrong in it.
        if error.address.is_none() {
            keep(subjects, |subject, slot| self.faults(subject, slot, error));
        }
        keep(subjects, |_, slot| {
            let mut shown = error.values.iter();
            let is_other = shown.any(|(name, value)| self.differs(slot, name, value) == Some(true));
            if is_other {
                Vec::new()
            } else {
                vec![slot.clone()]
            }
        });
    }

    /// What can be seen to be wrong in a slot.
    fn faults(&self, subject: &Subject<'a>, slot: &Slot<'a>, error: &EngineError) -> Vec<Slot<'a>> {
        let term = match slot.start {
            Start::Term(term) => term,
            Start::Variable(instance, id) => return self.refused(slot, instance, id),
        };
        let mut terms = Vec::new();
        match self.attempt(term) {
            None => self.failing(term, &mut terms),
            Some(_) if slot.purpose == Purpose::Condition => self.false_parts(term, &mut terms),
            Some(value) if slot.purpose == Purpose::Repetition => {
                let is_unknown =
                    !value.is_known() || (value.as_sequence().is_some() && value.has_opaque());
                if is_unknown && error.is_about_unknown() {
                    return vec![slot.clone()];
                }
            }
            Some(_) => {
                if let Some(child) = subject.child
                    && let Some(id) = self.evaluation.module(child).variables.id(slot.name())
                {
                    return self.refused(slot, child, id);
                }
            }
        }
        terms
            .into_iter()
            .map(|term| slot.part(Start::Term(term), Demand::WHOLE))
            .collect()
    }

    /// The parts of a variable's value that its type or its validations refuse.
    fn refused(&self, slot: &Slot<'a>, instance: &'a Instance, id: Id<Variable>) -> Vec<Slot<'a>> {
        let variable = &self.evaluation.module(instance).variables[id];
        if let Some(Err(mismatches)) = self
            .given(instance, id)
            .map(|given| variable.constraint.accept(&given))
        {
            let start = Start::Variable(instance, id);
            return mismatches
                .iter()
                .map(|it| slot.part(start, Demand::whole_at(&it.path)))
                .collect();
        }
        let mut terms = Vec::new();
        for rule in &variable.validations {
            self.false_parts(self.term(instance, &rule.test), &mut terms);
        }
        terms
            .into_iter()
            .map(|term| slot.part(Start::Term(term), Demand::WHOLE))
            .collect()
    }

    /// The innermost parts of a failing expression that fail.
    fn failing(&self, term: Term<'a>, found: &mut Vec<Term<'a>>) {
        let mut parts = self.parts(term);
        if let ExprKind::Conditional(_) = term.expr.kind
            && let Some(verdict) = self.verdict(parts[0])
        {
            parts.remove(if verdict { 2 } else { 1 });
        }
        parts.retain(|part| self.attempt(*part).is_none());
        if parts.is_empty() {
            found.push(term);
        }
        for part in parts {
            self.failing(part, found);
        }
    }

    /// The smallest parts that make a condition false, if it is.
    fn false_parts(&self, term: Term<'a>, found: &mut Vec<Term<'a>>) {
        if self.value(term).as_bool() != Some(false) {
            return;
        }
        let before = found.len();
        let parts = match (&term.expr.ungrouped().kind, term.expr.as_call("alltrue")) {
            (ExprKind::Binary(Operator::And, sides), _) => {
                sides.iter().map(|side| term.with(side)).collect()
            }
            (_, Some([list])) => match &list.kind {
                ExprKind::For(each) => {
                    let mut parts = self.parts(term.with(list));
                    parts.retain(|part| std::ptr::eq(part.expr, &each.value));
                    parts
                }
                ExprKind::Tuple(_) => self.parts(term.with(list)),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        for part in parts {
            self.false_parts(part, found);
        }
        if found.len() == before {
            found.push(term);
        }
    }

    /// Whether a value that the engine shows, as in `each.key is "a"`, is another in this slot.
    fn differs(&self, slot: &Slot<'a>, name: &str, shown: &str) -> Option<bool> {
        let Start::Term(Term { frame, .. }) = slot.start else {
            return None;
        };
        let text_of = |source: &str| -> Option<Value> {
            let expr = parse_expression(source.as_bytes(), crate::base::source::Span::NONE).ok()?;
            // The text comes from a log, which must not get a file read.
            if expr.any(&mut |part| matches!(part.kind, ExprKind::Call(_))) {
                return None;
            }
            let value = self.attempt_once(Term { expr: &expr, frame })?;
            convert(&value, &Type::String)
                .ok()
                .filter(|text| text.as_str().is_some())
        };
        Some(!text_of(name)?.same_content(&text_of(shown)?))
    }
}

/// Puts what `test` gives for each slot in its place, unless it gives nothing for any.
fn keep<'a>(
    subjects: &mut Vec<Subject<'a>>,
    test: impl Fn(&Subject<'a>, &Slot<'a>) -> Vec<Slot<'a>>,
) {
    let passing = |subject: &Subject<'a>| {
        let slots: Vec<Slot<'a>> = subject
            .slots
            .iter()
            .flat_map(|slot| test(subject, slot))
            .collect();
        (!slots.is_empty()).then(|| Subject {
            slots,
            ..subject.clone()
        })
    };
    let kept: Vec<Subject<'a>> = subjects.iter().filter_map(passing).collect();
    if !kept.is_empty() {
        *subjects = kept;
    }
}
