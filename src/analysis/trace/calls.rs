//! Traces through a function call, to the parts of its arguments that give the demanded part.
//!
//! To demand `.team` of `merge(local.tags, var.tags)` is to demand it of the last argument that has that key. A
//! function that computes, such as `format`, depends on all of every argument.

use super::Tracer;
use super::demand::{Demand, child, descend, step_at};
use super::frames::Term;
use super::moves::Moves;
use super::trail::{CauseKind, HopKind, Influence, Trail};
use crate::base::source::FileKind;
use crate::lang::diagnostic::{Message, plain};
use crate::lang::functions::data::Format;
use crate::lang::functions::{self, Fallback, Flow, flow_of};
use crate::lang::syntax::{Builtin, Call};
use crate::lang::value::{Origin, PathStep, Rank, Value};
use std::rc::Rc;

impl<'a> Tracer<'_, 'a> {
    pub(super) fn call(&mut self, term: Term<'a>, call: &'a Call, demand: &Demand, trail: &Trail) {
        let arguments: Vec<Term<'a>> = call.arguments.iter().map(|it| term.with(it)).collect();
        match (flow_of(call), &arguments[..]) {
            (Flow::Merged, _) if !call.expands => self.merge(&arguments, demand, trail),
            (flow, _) if flow.moves_parts() => self.moving(term, call, demand, trail),
            _ if call.expands => self.computing(term, call, trail),
            (Flow::Same, &[only]) => {
                let (instance, span) = (self.frames.instance(term.frame), term.expr.span);
                let trail = match call.builtin {
                    Some(Builtin::Sensitive) => &trail.through(HopKind::Sensitive, instance, span),
                    Some(Builtin::NonSensitive) => {
                        &trail.through(HopKind::Nonsensitive, instance, span)
                    }
                    _ => trail,
                };
                self.follow(only, demand, trail);
            }
            (Flow::Measured, &[only]) if call.builtin == Some(Builtin::Length) => {
                self.follow(only, &Demand::SHAPE, &trail.computed());
            }
            (Flow::FirstOf(fallback), _) => self.first_of(fallback, &arguments, demand, trail),
            (Flow::Lookup, &[map, key, ref default @ ..]) => {
                self.lookup(map, key, default.first(), demand, trail)
            }
            (Flow::Element, &[list, index]) => self.element(list, index, demand, trail),
            (Flow::Decoded(_), &[text]) => self.decoded(term, &call.name.text, text, demand, trail),
            (Flow::FileContent, &[path]) => {
                self.add_file(path, trail);
                self.follow_whole(path, &trail.selecting(Influence::Key));
            }
            _ => self.computing(term, call, trail),
        }
    }

    fn computing(&mut self, term: Term<'a>, call: &'a Call, trail: &Trail) {
        self.operands(term, trail);
        let mut arguments = call.arguments.iter();
        let result = self.frames.try_value(term);
        if result.is_some_and(|result| result.is_opaque())
            && arguments.all(|it| self.frames.value(term.with(it)).is_wholly_known())
        {
            let name = plain!("{}()", call.name.text);
            self.add_unknown(name, CauseKind::Call, term.expr.span, trail);
        }
    }

    fn merge(&mut self, maps: &[Term<'a>], demand: &Demand, trail: &Trail) {
        let Some(wanted) = demand.path.first() else {
            return maps.iter().for_each(|&map| self.follow(map, demand, trail));
        };
        for &map in maps.iter().rev() {
            let value = self.frames.value(map);
            let has_key = child(&value, wanted).is_some();
            if has_key || !value.is_known() {
                self.follow(map, demand, trail);
            }
            if has_key {
                return;
            }
        }
        // None has the key, and it could be added to any.
        maps.iter().for_each(|&map| self.follow(map, demand, trail));
    }

    /// Follows the argument that is returned as a value, and those that were passed over as conditions.
    fn first_of(
        &mut self,
        fallback: Fallback,
        choices: &[Term<'a>],
        demand: &Demand,
        trail: &Trail,
    ) {
        for &choice in choices {
            let is_usable = |value: &Value| match fallback {
                Fallback::OnBlank => !value.is_null() && value.as_str() != Some(""),
                Fallback::OnEmpty => !value.is_known() || value.child_count() > 0,
                Fallback::OnError => true,
            };
            let Some(value) = self.frames.try_value(choice).filter(is_usable) else {
                self.follow_whole(choice, &trail.selecting(Influence::Condition));
                continue;
            };
            self.follow(choice, demand, trail);
            if value.is_known() {
                return;
            }
        }
    }

    fn lookup(
        &mut self,
        map: Term<'a>,
        key: Term<'a>,
        default: Option<&Term<'a>>,
        demand: &Demand,
        trail: &Trail,
    ) {
        let value = self.frames.value(map);
        match self.pick(key, trail) {
            Some(step) if child(&value, &step).is_some() => {
                return self.follow(map, &demand.under(&[step]), trail);
            }
            Some(step) if value.is_known() => {
                self.follow(
                    map,
                    &Demand::whole_at(&[step]),
                    &trail.selecting(Influence::Condition),
                );
            }
            Some(step) => self.follow(map, &demand.under(&[step]), trail),
            None => self.follow_whole(map, &trail.computed()),
        }
        if let Some(&default) = default {
            self.follow(default, demand, trail);
        }
    }

    fn element(&mut self, list: Term<'a>, index: Term<'a>, demand: &Demand, trail: &Trail) {
        let length = self.frames.value(list).items().len();
        match self.pick(index, trail) {
            Some(PathStep::Index(index)) if length > 0 => {
                self.follow(
                    list,
                    &demand.under(&[PathStep::Index(index % length)]),
                    trail,
                );
            }
            _ => self.follow_whole(list, &trail.computed()),
        }
    }

    fn moving(&mut self, term: Term<'a>, call: &'a Call, demand: &Demand, trail: &Trail) {
        let flow = flow_of(call);
        let arguments = call.arguments.iter().map(|it| term.with(it));
        let is_all_keys = flow == Flow::Keys && demand.path.is_empty();
        if is_all_keys
            || (demand.is_own_shape()
                && (flow.shape_follows_arguments() || flow == Flow::Flattened))
        {
            for (position, argument) in arguments.enumerate() {
                let is_list_of_arguments = call.expands && position + 1 == call.arguments.len();
                let depth = if flow == Flow::Flattened {
                    usize::MAX
                } else {
                    usize::from(is_list_of_arguments)
                };
                let value = self.frames.value(argument);
                self.shapes(argument, &value, &mut Vec::new(), depth, &trail.computed());
            }
            return;
        }
        let takes_all = demand.path.is_empty() && flow != Flow::Only && !flow.has_selectors();
        if takes_all {
            // A single argument is the named value in another order, so a literal in it can keep that name.
            let own = if call.arguments.len() == 1 {
                trail.clone()
            } else {
                trail.computed()
            };
            return arguments.for_each(|argument| self.follow_whole(argument, &own));
        }
        let Some(sources) = self
            .moves_of(term, call)
            .and_then(|moves| moves.sources(demand))
        else {
            return self.operands(term, trail);
        };
        let last = call.arguments.len() - 1;
        for moved in sources {
            let (argument, inner) = match moved.argument.checked_sub(last) {
                Some(index) if call.expands => {
                    (last, moved.demand.under(&[PathStep::Index(index)]))
                }
                _ => (moved.argument, moved.demand),
            };
            self.follow(
                term.with(&call.arguments[argument]),
                &inner,
                &trail.inside(&moved.below),
            );
        }
        if flow.has_selectors() {
            for selector in arguments.skip(1) {
                self.follow_whole(selector, &trail.selecting(Influence::Key));
            }
        }
    }

    /// Demands the shape of a value, and of the lists in it down to `depth` levels.
    fn shapes(
        &mut self,
        term: Term<'a>,
        part: &Value,
        path: &mut Vec<PathStep>,
        depth: usize,
        trail: &Trail,
    ) {
        self.follow(term, &Demand::SHAPE.under(path), trail);
        for (position, item) in part.items().iter().enumerate().filter(|_| depth > 0) {
            if depth == 1 || item.as_sequence().is_some() || !item.is_known() {
                path.push(step_at(part, position));
                self.shapes(term, item, path, depth - 1, trail);
                path.pop();
            }
        }
    }

    fn moves_of(&mut self, term: Term<'a>, call: &'a Call) -> Option<Rc<Moves>> {
        if let Some(known) = self.moves.get(&term.key()) {
            return known.clone();
        }
        let function = functions::signature(call.builtin?);
        let value_of = |argument| self.frames.value(term.with(argument));
        let mut values: Vec<Value> = call.arguments.iter().map(value_of).collect();
        if let Some(list) = values.pop_if(|_| call.expands) {
            values.extend_from_slice(&list.as_sequence()?.items);
        }
        // The elements that a secret picks would reveal something of it.
        let is_picked_by_secret =
            function.flow.has_selectors() && values.iter().any(Value::has_secret);
        let weight: usize = values.iter().map(Value::weight).sum();
        if is_picked_by_secret || !self.spend(4 * weight, term.expr.span) {
            return None;
        }
        let moves = Moves::of(function, &values, &self.frames.context.host).map(Rc::new);
        self.moves.insert(term.key(), moves.clone());
        moves
    }

    fn decoded(
        &mut self,
        term: Term<'a>,
        function: &str,
        text: Term<'a>,
        demand: &Demand,
        trail: &Trail,
    ) {
        let value = self.frames.value(term);
        let (part, _) = descend(&value, &demand.path);
        let file = self.frames.context.sources.file(part.origin.span);
        let kind = file.filter(|file| file.is_on_disk()).map(|file| file.kind);
        if !matches!(kind, Some(FileKind::Data | FileKind::Template)) {
            return self.follow_whole(text, &trail.computed());
        }
        let trail = match trail.named {
            Some(_) => trail.clone(),
            None => trail.named(plain!("{function}(...)"), value.clone(), &demand.path),
        };
        let name = trail.named.as_ref().map(|named| named.full_name());
        let instance = self.frames.instance(term.frame);
        let read = trail.through(HopKind::Decoding, instance, term.expr.span);
        self.add_written(name.unwrap_or_default(), &value, demand, &read);
        match text.expr.as_builtin(Builtin::File) {
            Some([path]) => self.follow_whole(text.with(path), &trail.selecting(Influence::Key)),
            _ if kind == Some(FileKind::Template) => self.follow_whole(text, &trail.computed()),
            _ => self.follow_whole(text, &trail.selecting(Influence::Key)),
        }
    }

    fn add_file(&mut self, path: Term<'a>, trail: &Trail) {
        let files = &self.frames.context.host.files;
        // If the file is decoded, the cause is a leaf in it, which has been added already.
        if let Ok(Some(file)) = files.open(FileKind::Data, &self.frames.value(path))
            && trail.influence != Influence::Key
        {
            let name = match &trail.named {
                Some(named) => named.full_name(),
                None => Message::from("file(...)"),
            };
            let text = Value::OPAQUE.at(Origin::new(file.whole(), Rank::Supplied));
            self.add_cause(name, CauseKind::Written, text, trail);
        }
    }
}

/// Whether the function makes the demanded part, as against passing on a part of an argument or of a file.
pub fn builds_value(call: &Call, is_outermost: bool) -> bool {
    use Builtin::{EphemeralAsNull, NonSensitive, Sensitive};
    match flow_of(call) {
        Flow::Same
            if matches!(
                call.builtin,
                Some(Sensitive | NonSensitive | EphemeralAsNull)
            ) =>
        {
            false
        }
        Flow::Same | Flow::FirstOf(Fallback::OnEmpty) | Flow::Decoded(Format::Csv) => is_outermost,
        Flow::FirstOf(_) | Flow::Lookup | Flow::Element | Flow::Only | Flow::Decoded(_) => false,
        flow => is_outermost || !flow.moves_parts(),
    }
}
