//! `dropped-attribute`, `duplicate-set-element`, `lossy-conversion` and `implicit-conversion`.

use crate::check::changes::{Change, for_each_change, path_name};
use crate::check::findings::Site;
use crate::check::instance::Run;
use crate::config::Variable;
use crate::diagnostic::{Code, Diagnostic, words};
use crate::source::Span;
use crate::value::{
    Constraint, Entry, Mark, Number, Origin, PathStep, Rank, Role, Type, Value, print,
};

/// One value on its way into one variable.
struct Boundary<'b, 'a> {
    run: &'b Run<'a>,
    variable: &'a Variable,
    /// The module's name and its argument, unless the variable is the root's.
    call: Option<(&'a str, Span)>,
    is_secret: bool,
}

impl Run<'_> {
    pub(in crate::check) fn warn_of_changes(
        &self,
        site: &Site<'_>,
        written: &Value,
        result: &Value,
        argument: Span,
    ) {
        let Some((instance, index)) = site
            .boundary
            .map(|(instance, index)| (self.instance(instance), index))
        else {
            return;
        };
        let variable = &self.module(&instance).variables[index];
        let call = self
            .prepared
            .tree
            .call_of(instance.node)
            .map(|call| (call.name.as_str(), argument));
        if call.is_some() && variable.constraint.ty == Type::Any {
            return;
        }
        let is_secret = written.has_secret() || self.node(&instance).secret_variables[index];
        let boundary = Boundary {
            run: self,
            variable,
            call,
            is_secret,
        };
        for_each_change(
            written,
            result,
            &variable.constraint,
            &mut |path, change| boundary.consider(path, change),
        );
    }
}

impl Boundary<'_, '_> {
    fn name(&self, path: &[PathStep]) -> String {
        let name = path_name(self.variable, path, self.is_secret);
        self.call.map_or(format!("`{name}`"), |(module, _)| {
            format!("`{name}` of `module.{module}`")
        })
    }

    fn shown(&self, value: &Value) -> String {
        print::brief(&value.clone().marked(if self.is_secret {
            Mark::Secret
        } else {
            Mark::Plain
        }))
    }

    fn warn(&self, code: Code, place: Span, build: impl FnOnce() -> Diagnostic) {
        // An installed module is not the user's to edit.
        let is_installed =
            |name: &str| name.starts_with(".terraform/") || name.contains("/.terraform/");
        if self
            .run
            .context
            .sources
            .file(place)
            .is_some_and(|file| !is_installed(&file.name))
        {
            self.run
                .findings
                .borrow_mut()
                .add_ready(self.variable.header, code, place, build);
        }
    }

    fn consider(&self, path: &[PathStep], change: Change<'_>) {
        let is_supplied = |value: &Value| {
            value.origin.rank == Rank::Supplied && value.origin.role == Role::Written
        };
        match change {
            Change::Converted { from, to } => {
                let is_lossy = from.as_number().is_some()
                    && self.respelt(path, from.origin, to.as_str().unwrap_or_default());
                let is_text = || {
                    self.run
                        .context
                        .sources
                        .file(from.origin.span)
                        .is_some_and(|file| !file.is_on_disk())
                };
                if !is_lossy
                    && self.run.prepared.job.reports_conversions
                    && is_supplied(from)
                    && !is_text()
                {
                    self.warn(Code::ImplicitConversion, from.origin.span, || {
                        let summary = format!(
                            "{} is {}, and is converted to {}",
                            self.name(path),
                            print::noun(from),
                            print::noun(to)
                        );
                        Diagnostic::warning(Code::ImplicitConversion, summary)
                            .at(from.origin.span, "")
                            .help(format!("write `{}`", self.shown(to)))
                    });
                }
            }
            Change::NumericKey { entry } => {
                let _ = self.respelt(&path[..path.len() - 1], entry.origin, &entry.key);
            }
            // Lists are often joined on the way to a module's set, in order to lose their repeats.
            Change::Repeated { element } if is_supplied(element) && self.call.is_none() => {
                self.warn(Code::DuplicateSetElement, element.origin.span, || {
                    let what = match self.is_secret {
                        true => "a repeated element".to_owned(),
                        false => format!("its second `{}`", self.shown(element)),
                    };
                    let summary = format!(
                        "{} is a set, so {what} is discarded",
                        self.name(&path[..path.len() - 1])
                    );
                    Diagnostic::warning(Code::DuplicateSetElement, summary)
                        .at(element.origin.span, "repeats an earlier element")
                        .help("remove it, or correct it if it was meant to differ")
                });
            }
            Change::Dropped {
                entry,
                written,
                result,
                constraint,
            } => self.dropped(path, entry, written, result, constraint),
            Change::Repeated { .. } | Change::Defaulted { .. } => {}
        }
    }

    /// Warns if a number was written at `origin` that does not read like the string that it became.
    fn respelt(&self, path: &[PathStep], origin: Origin, text: &str) -> bool {
        let Some(file) = self
            .run
            .context
            .sources
            .file(origin.span)
            .filter(|_| origin.role == Role::Written)
        else {
            return false;
        };
        let spelling = file.text(origin.span);
        let is_lossy = spelling != text && Number::parse(&spelling).is_ok();
        if is_lossy {
            self.warn(Code::LossyConversion, origin.span, || {
                let (summary, help) = match self.is_secret {
                    true => (
                        "a number that becomes a string which is spelt differently".to_owned(),
                        "put it in double quotes".to_owned(),
                    ),
                    false => (
                        format!(
                            "the number `{spelling}`, which becomes the string `\"{}\"`",
                            words::shorten(text, 60)
                        ),
                        format!("put it in double quotes: `\"{spelling}\"`"),
                    ),
                };
                Diagnostic::warning(
                    Code::LossyConversion,
                    format!("{} has {summary}", self.name(path)),
                )
                .at(origin.span, "this is a number")
                .help(help)
            });
        }
        is_lossy
    }

    fn dropped(
        &self,
        path: &[PathStep],
        entry: &Entry,
        written: &Value,
        result: &Value,
        constraint: &Constraint,
    ) {
        let unset = constraint
            .fields()
            .iter()
            .map(|field| field.name.as_str())
            .filter(|name| written.get(name).is_none());
        let near = words::nearest(&entry.key, unset);
        let is_unmeant = match self.call {
            None => true,
            Some((_, argument)) if argument.contains(entry.origin.span) => true,
            Some(_) => {
                near.is_some()
                    && entry.origin.role == Role::Written
                    && !self.is_named_elsewhere(entry)
            }
        };
        if !is_unmeant || entry.origin.role != Role::Written {
            return;
        }
        self.warn(Code::DroppedAttribute, entry.origin.span, || {
            let key = if self.is_secret {
                "an attribute".to_owned()
            } else {
                format!("`{}`", words::shorten(&entry.key, 60))
            };
            let consequence = near.and_then(|near| {
                Some(format!(
                    ", so `{near}` stays {}",
                    self.shown(result.get(near)?)
                ))
            });
            let summary = format!(
                "{key} in {} is discarded{}",
                self.name(path),
                consequence.unwrap_or_default()
            );
            let nested = constraint
                .fields()
                .iter()
                .find(|field| !self.is_secret && field.constraint.field(&entry.key).is_some());
            let help = match (near, nested) {
                (Some(near), _) => format!("did you mean `{near}`?"),
                (_, Some(nested)) => {
                    format!(
                        "it belongs inside `{0}`: `{0} = {{ {1} = ... }}`",
                        nested.name, entry.key
                    )
                }
                _ if constraint.fields().is_empty() => {
                    "remove it, or add it to the type".to_owned()
                }
                _ => format!(
                    "remove it, or add it to the type, which has {}",
                    words::list(constraint.fields().iter().map(|field| &field.name))
                ),
            };
            Diagnostic::warning(Code::DroppedAttribute, summary)
                .at(entry.origin.span, "not in the type")
                .with(constraint.span, "this type does not declare it")
                .help(help)
        });
    }

    /// Whether some module spells this name too, outside a `#` comment, and so probably reads it.
    fn is_named_elsewhere(&self, entry: &Entry) -> bool {
        let is_word = |byte: Option<&u8>| {
            byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        };
        let mut files = self
            .run
            .prepared
            .tree
            .nodes
            .iter()
            .flat_map(|node| &node.module.files);
        files.any(|file| {
            memchr::memmem::find_iter(&file.bytes, entry.key.as_bytes()).any(|at| {
                let end = at + entry.key.len();
                !is_word(file.bytes[..at].last())
                    && !is_word(file.bytes.get(end))
                    && !entry.origin.span.contains(file.span(at..end))
                    && !file.bytes[..at]
                        .iter()
                        .rev()
                        .take(200)
                        .take_while(|byte| **byte != b'\n')
                        .any(|byte| *byte == b'#')
            })
        })
    }
}
