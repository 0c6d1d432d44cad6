//! The symbolic value of a function call whose result is opaque.
//!
//! A function that only moves values is carried out on the symbolic values: `merge({ a = 1 }, { b = aws_vpc.main.id })` is an
//! object with a known `a`. Any other call stays an operation on its arguments.

use super::names::{ExprContext, SnapshotBuilder};
use super::symbolic::{Operation, Symbolic};
use crate::base::source::FileKind;
use crate::lang::syntax::{Builtin, Call, parse_template_file};
use crate::lang::value::{Mark, Value};
use crate::plan::config::is_configuration;
use crate::plan::inputs::is_variable_file;

/// Whether the first argument of a function is the path of a file whose content it reads.
pub fn reads_a_file(function: &str) -> bool {
    let function = function.trim_start_matches("core::");
    function == "templatefile" || (function.starts_with("file") && function != "fileset")
}

/// What is known of the name of the file that a call reads.
pub enum FileName<'a> {
    Exactly(&'a str),
    /// As in `file("${local.name}.yaml")`. It is empty if nothing is known.
    EndsWith(&'a str),
}

impl<'a> FileName<'a> {
    /// From the known text at the end of a path. `is_whole` tells whether that is all of the path.
    pub fn of(tail: &'a str, is_whole: bool) -> FileName<'a> {
        match tail.rsplit_once(['/', '\\']) {
            Some((_, name)) => FileName::Exactly(name),
            None if is_whole => FileName::Exactly(tail),
            None => FileName::EndsWith(tail),
        }
    }

    /// A path of which nothing is known may be that of any data file. It is not taken to be a file of the
    /// configuration itself, or nothing could be proved of a module that has `file(var.path)`.
    pub fn may_be(&self, name: &str) -> bool {
        match self {
            FileName::Exactly(own) => name == *own,
            FileName::EndsWith("") => {
                !is_configuration(name) && !is_variable_file(name) && !name.ends_with(".md")
            }
            FileName::EndsWith(tail) => name.ends_with(tail),
        }
    }
}

impl SnapshotBuilder<'_> {
    pub fn call(&self, at: &ExprContext, call: &Call) -> Symbolic {
        let name = call.name.text.trim_start_matches("core::");
        if call.builtin == Some(Builtin::Try) && !call.expands {
            return self.first_success(at, call);
        }
        let mut arguments: Vec<Symbolic> = (call.arguments.iter())
            .map(|argument| match call.builtin {
                // What fails inside `can` is no failure.
                Some(Builtin::Can) => self.attempt(at, argument).unwrap_or_else(Symbolic::null),
                _ => self.symbolic(at, argument),
            })
            .collect();
        if call.expands {
            let Some(expanded) = arguments.last().and_then(Symbolic::as_items) else {
                return Symbolic::function(&format!("{name}..."), arguments);
            };
            arguments.pop();
            arguments.extend(expanded);
        }
        let result = match (call.builtin, &arguments[..]) {
            (Some(Builtin::TemplateFile), [path, given]) => self.rendered(at, path, given),
            (builtin, _) => builtin.and_then(|builtin| moved(builtin, &arguments)),
        };
        result.unwrap_or_else(|| Symbolic::function(name, arguments))
    }

    fn first_success(&self, at: &ExprContext, call: &Call) -> Symbolic {
        let mut candidates = Vec::new();
        for argument in &call.arguments {
            let Some(symbolic) = self.attempt(at, argument) else {
                continue;
            };
            let is_last = cannot_fail(&symbolic);
            candidates.push(symbolic);
            if is_last {
                break;
            }
        }
        match candidates.len() {
            1 => candidates.remove(0),
            _ => Symbolic::function("try", candidates),
        }
    }

    /// A template as its text and the values that it really uses.
    fn rendered(&self, at: &ExprContext, path: &Symbolic, given: &Symbolic) -> Option<Symbolic> {
        let files = &self.context.host.files;
        let file = files.open(FileKind::Template, &path.value).ok()??;
        self.spend(100 + file.bytes.len() / 16, file.whole())
            .then_some(())?;
        let parsed = parse_template_file(&file);
        let template = parsed.as_ref().as_ref().ok()?;
        let mut inner = at.clone();
        let names = given.value.as_mapping()?.entries.iter();
        inner.bindings = (names.map(|entry| entry.key.clone()).zip(given.children())).collect();
        // As with `file`, the text may hold keys, so no report quotes it.
        Some(self.symbolic(&inner, template).marked(Mark::Likely))
    }
}

/// A value of known shape is there, and so is every attribute that a resource's schema has.
fn cannot_fail(symbolic: &Symbolic) -> bool {
    match symbolic.as_operation() {
        Some((Operation::Index, [source, _])) => {
            matches!(source.as_operation(), Some((Operation::Block(_), _)))
        }
        Some((operation, _)) => matches!(operation, Operation::Block(_)),
        None => true,
    }
}

/// The result of a function that only moves its arguments' parts, if their shapes are known.
fn moved(function: Builtin, arguments: &[Symbolic]) -> Option<Symbolic> {
    let is_present = |symbolic: &&Symbolic| !symbolic.value.is_null();
    Some(match (function, arguments) {
        (Builtin::ToList, [set]) if matches!(set.as_operation(), Some((Operation::Function(name), _)) if name == "toset") =>
        {
            return None;
        }
        (Builtin::NonSensitive | Builtin::ToList | Builtin::ToMap, [value]) => value.clone(),
        (Builtin::Sensitive, [value]) => value.clone().marked(Mark::Secret),
        (Builtin::Merge, maps) => {
            let mut entries = Vec::new();
            for map in maps.iter().filter(is_present) {
                map.value.as_mapping()?;
                entries.extend(
                    map.elements()?
                        .into_iter()
                        .map(|it| (it.key.value, it.value)),
                );
            }
            Symbolic::entries(entries)
        }
        (Builtin::Concat, lists) => {
            let lists: Option<Vec<_>> = lists.iter().map(Symbolic::as_items).collect();
            Symbolic::items(lists?.concat())
        }
        (Builtin::Flatten, [list]) => {
            let mut items = Vec::new();
            flatten(list.as_items()?, &mut items)?;
            Symbolic::items(items)
        }
        (Builtin::Values, [map]) if map.value.as_mapping().is_some() => {
            Symbolic::items(map.children().collect())
        }
        (Builtin::ZipMap, [keys, values]) => {
            let keys = keys.as_items()?;
            let keys = keys
                .iter()
                .map(|key| key.value.as_text().map(|_| key.value.clone()));
            let keys: Vec<Value> = keys.collect::<Option<_>>()?;
            Symbolic::entries(keys.into_iter().zip(values.as_items()?).collect())
        }
        (Builtin::Lookup, [map, key, default @ ..]) if map.value.as_mapping().is_some() => {
            (map.entry(key.value.as_str()?)).or(default.first().cloned())?
        }
        (Builtin::Element, [list, index]) => {
            let index = usize::try_from(index.value.as_number()?.as_i64()?).ok()?;
            let length = list.value.as_sequence()?.items.len();
            list.index(Symbolic::known(index.checked_rem(length)?.into()))
        }
        (Builtin::One, [list]) if list.value.items().len() == 1 => list.children().next()?,
        (Builtin::CoalesceList, lists) => {
            let is_empty =
                |list: &&Symbolic| list.value.is_known() && list.value.child_count() == 0;
            let first = lists.iter().find(|list| !is_empty(list))?;
            first.value.is_known().then(|| first.clone())?
        }
        (Builtin::Coalesce, choices) => {
            let is_empty = |it: &&Symbolic| it.value.is_null() || it.value.as_str() == Some("");
            let rest: Vec<&Symbolic> = choices.iter().filter(|it| !is_empty(it)).collect();
            let first = *rest.first()?;
            (rest.len() == 1 || first.value.is_known()).then(|| first.clone())?
        }
        (Builtin::Join, [separator, list]) => {
            let items = list.as_items()?.into_iter();
            let parts = items.flat_map(|item| [separator.clone(), item]);
            Symbolic::template(parts.skip(1).collect())
        }
        _ => return None,
    })
}

/// `None` if an item is opaque, since it may be a list.
fn flatten(items: Vec<Symbolic>, flat: &mut Vec<Symbolic>) -> Option<()> {
    for item in items {
        match (item.as_items(), item.as_operation()) {
            (Some(inner), _) => flatten(inner, flat)?,
            (None, None | Some((Operation::Block(_) | Operation::Template, _))) => flat.push(item),
            (None, Some(_)) => return None,
        }
    }
    Some(())
}
