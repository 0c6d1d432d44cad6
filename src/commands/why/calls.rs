//! Traces through a function call, to the parts of its arguments that give the demanded part.

use super::demand::{Demand, child, descend, step_at};
use super::frames::Term;
use super::moves::Moves;
use super::trace::Tracer;
use super::trail::{Ending, Role, Trail};
use crate::base::source::FileKind;
use crate::lang::diagnostic::{Message, plain};
use crate::lang::functions;
use crate::lang::syntax::Call;
use crate::lang::value::{PathStep, Value};
use std::rc::Rc;

/// Their result has the paths of their one argument.
const TRANSPARENT: [&str; 7] = [
    "ephemeralasnull",
    "nonsensitive",
    "sensitive",
    "tobool",
    "tomap",
    "tonumber",
    "tostring",
];

/// They put elements in other places, and compute none.
const MOVING: [&str; 21] = [
    "chunklist",
    "compact",
    "concat",
    "distinct",
    "flatten",
    "keys",
    "matchkeys",
    "merge",
    "one",
    "reverse",
    "setintersection",
    "setproduct",
    "setsubtract",
    "setunion",
    "slice",
    "sort",
    "tolist",
    "toset",
    "transpose",
    "values",
    "zipmap",
];

/// The shape of their result depends on the shapes of their arguments alone.
const SHAPED: [&str; 8] = [
    "concat",
    "keys",
    "merge",
    "reverse",
    "setproduct",
    "sort",
    "tolist",
    "values",
];

impl<'a> Tracer<'_, 'a> {
    pub fn call(&mut self, term: Term<'a>, call: &'a Call, demand: &Demand, trail: &Trail) {
        let name = call.name.text.trim_start_matches("core::");
        let arguments: Vec<Term<'a>> = call.arguments.iter().map(|it| term.with(it)).collect();
        match (name, &arguments[..]) {
            _ if MOVING.contains(&name) && (call.expands || name != "merge") => {
                self.moving(term, call, demand, trail);
            }
            _ if call.expands => self.computing(term, call, trail),
            (_, &[only]) if TRANSPARENT.contains(&name) => self.trace(only, demand, trail),
            ("length", &[only]) => self.trace(only, &Demand::SHAPE, &trail.computed()),
            ("merge", _) => self.merge(&arguments, demand, trail),
            ("try" | "coalesce" | "coalescelist", _) => {
                self.first_of(name, &arguments, demand, trail)
            }
            ("lookup", &[map, key, ref default @ ..]) => {
                self.lookup(map, key, default.first(), demand, trail)
            }
            ("element", &[list, index]) => self.element(list, index, demand, trail),
            ("yamldecode" | "jsondecode" | "csvdecode", &[text]) => {
                self.decoded(term, name, text, demand, trail)
            }
            ("file", &[path]) => {
                self.note_file(path, trail);
                self.whole(path, &trail.deciding(Role::Key));
            }
            _ => self.computing(term, call, trail),
        }
    }

    fn computing(&mut self, term: Term<'a>, call: &'a Call, trail: &Trail) {
        self.operands(term, trail);
        let mut arguments = call.arguments.iter();
        let result = self.frames.attempt(term);
        if result.is_some_and(|result| result.is_opaque())
            && arguments.all(|it| self.frames.value(term.with(it)).is_wholly_known())
        {
            let name = plain!("{}()", call.name.text);
            self.note(name, term.expr.span, Ending::Call, Value::OPAQUE, trail);
        }
    }

    fn merge(&mut self, maps: &[Term<'a>], demand: &Demand, trail: &Trail) {
        let Some(wanted) = demand.path.first() else {
            return maps.iter().for_each(|&map| self.trace(map, demand, trail));
        };
        for &map in maps.iter().rev() {
            let value = self.frames.value(map);
            let has_key = child(&value, wanted).is_some();
            if has_key || !value.is_known() {
                self.trace(map, demand, trail);
            }
            if has_key {
                return;
            }
        }
        // Any of them could be given the key.
        maps.iter().for_each(|&map| self.trace(map, demand, trail));
    }

    /// The first argument that will do, and what made those before it fall short.
    fn first_of(&mut self, function: &str, choices: &[Term<'a>], demand: &Demand, trail: &Trail) {
        for &choice in choices {
            let will_do = |value: &Value| match function {
                "coalesce" => !value.is_null() && value.as_str() != Some(""),
                "coalescelist" => !value.is_known() || value.child_count() > 0,
                _ => true,
            };
            let Some(value) = self.frames.attempt(choice).filter(will_do) else {
                self.whole(choice, &trail.deciding(Role::Condition));
                continue;
            };
            self.trace(choice, demand, trail);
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
                return self.trace(map, &demand.under(&[step]), trail);
            }
            Some(step) if value.is_known() => {
                self.trace(
                    map,
                    &Demand::whole_at(&[step]),
                    &trail.deciding(Role::Condition),
                );
            }
            Some(step) => self.trace(map, &demand.under(&[step]), trail),
            None => self.whole(map, &trail.computed()),
        }
        if let Some(&default) = default {
            self.trace(default, demand, trail);
        }
    }

    fn element(&mut self, list: Term<'a>, index: Term<'a>, demand: &Demand, trail: &Trail) {
        let length = self.frames.value(list).items().len();
        match self.pick(index, trail) {
            Some(PathStep::Index(index)) if length > 0 => {
                self.trace(
                    list,
                    &demand.under(&[PathStep::Index(index % length)]),
                    trail,
                );
            }
            _ => self.whole(list, &trail.computed()),
        }
    }

    fn moving(&mut self, term: Term<'a>, call: &'a Call, demand: &Demand, trail: &Trail) {
        let name = call.name.text.trim_start_matches("core::");
        let arguments = call.arguments.iter().map(|it| term.with(it));
        let is_all_keys = name == "keys" && demand.path.is_empty();
        if is_all_keys || (demand.is_own_shape() && (SHAPED.contains(&name) || name == "flatten")) {
            for (position, argument) in arguments.enumerate() {
                let is_list_of_arguments = call.expands && position + 1 == call.arguments.len();
                let depth = if name == "flatten" {
                    usize::MAX
                } else {
                    usize::from(is_list_of_arguments)
                };
                let value = self.frames.value(argument);
                self.shapes(argument, &value, &mut Vec::new(), depth, &trail.computed());
            }
            return;
        }
        let takes_all = demand.path.is_empty() && !["one", "slice", "matchkeys"].contains(&name);
        if takes_all {
            // One argument's literal is the holder's value in another order. Of several, it is only a part.
            let own = if call.arguments.len() == 1 {
                trail.clone()
            } else {
                trail.computed()
            };
            return arguments.for_each(|argument| self.whole(argument, &own));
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
            self.trace(
                term.with(&call.arguments[argument]),
                &inner,
                &trail.inside(&moved.below),
            );
        }
        if ["slice", "chunklist", "matchkeys"].contains(&name) {
            for selector in arguments.skip(1) {
                self.whole(selector, &trail.deciding(Role::Key));
            }
        }
    }

    /// Asks for the shape of a value, and of the lists in it down to `depth` levels.
    fn shapes(
        &mut self,
        term: Term<'a>,
        part: &Value,
        path: &mut Vec<PathStep>,
        depth: usize,
        trail: &Trail,
    ) {
        self.trace(term, &Demand::SHAPE.under(path), trail);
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
        let function = functions::find(call.name.text.trim_start_matches("core::"))?;
        let value_of = |argument| self.frames.value(term.with(argument));
        let mut values: Vec<Value> = call.arguments.iter().map(value_of).collect();
        if let Some(list) = values.pop_if(|_| call.expands) {
            values.extend_from_slice(&list.as_sequence()?.items);
        }
        // Which elements a secret picks would tell something of it.
        let is_picked_by_secret = [
            "slice",
            "chunklist",
            "matchkeys",
            "setintersection",
            "setsubtract",
        ]
        .contains(&function.name)
            && values.iter().any(Value::has_secret);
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
            return self.whole(text, &trail.computed());
        }
        let trail = match trail.holder {
            Some(_) => trail.clone(),
            None => trail.held_by(plain!("{function}(...)"), value.clone(), &demand.path),
        };
        let name = trail.holder.as_ref().map(|holder| holder.full_name());
        self.note_part(name.unwrap_or_default(), &value, demand, &trail);
        match text.expr.as_call("file") {
            Some([path]) => self.whole(text.with(path), &trail.deciding(Role::Key)),
            _ if kind == Some(FileKind::Template) => self.whole(text, &trail.computed()),
            _ => self.whole(text, &trail.deciding(Role::Key)),
        }
    }

    fn note_file(&mut self, path: Term<'a>, trail: &Trail) {
        let files = &self.frames.context.host.files;
        // A file that is read only to be decoded has been noted by its leaf.
        if let Ok(Some(file)) = files.open(FileKind::Data, &self.frames.value(path))
            && trail.role != Role::Key
        {
            let name = match &trail.holder {
                Some(holder) => holder.full_name(),
                None => Message::from("file(...)"),
            };
            self.note(name, file.whole(), Ending::Written, Value::OPAQUE, trail);
        }
    }
}
