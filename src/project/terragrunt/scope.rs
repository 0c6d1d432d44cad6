//! Evaluates the expressions of one Terragrunt file, with its `local`, `include`, `values` and `dependency`.

use super::config::Config;
use super::inputs::Strategy;
use super::reader::{ConfigPath, Reader};
use super::references::{each_assignment, each_certain, undefined_name};
use super::{VALUES_FILE, component, dependency, functions, problems, schema};
use crate::base::source::{File, Span, Text};
use crate::base::world::paths;
use crate::lang::diagnostic::Diagnostic;
use crate::lang::expr::{Context, Evaluator, Scope};
use crate::lang::syntax::{Assignment, Block, Body, Builtin, Call, Expr, ExprKind, Root, Step};
use crate::lang::value::{Entry, Origin, Rank, Type, Value, convert};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

pub struct Include {
    /// Empty for a block without a label.
    pub name: Text,
    /// `None` if it is opaque.
    pub file: Option<PathBuf>,
    /// `None` for `no_merge`.
    pub strategy: Option<Strategy>,
    /// `None` if `expose` is opaque.
    is_exposed: Option<bool>,
}

pub struct FileScope<'a> {
    pub reader: &'a Reader<'a>,
    pub context: &'a Context<'a>,
    pub path: &'a ConfigPath,
    pub body: &'a Body,
    /// `values` was read, and nothing gives any.
    pub may_lack_values: Cell<bool>,
    reads_variable_files: bool,
    locals: BTreeMap<&'a str, &'a Assignment>,
    /// The value of each assignment that was checked, by its span. It is opaque meanwhile, so that a cycle ends.
    checked: RefCell<foldhash::HashMap<Span, Value>>,
    /// The assignments that are being checked, each for the one before it.
    unfinished: RefCell<Vec<Span>>,
    /// The calls in those assignments that Terragrunt is sure to make.
    certain_calls: RefCell<foldhash::HashSet<Span>>,
    problems: RefCell<Vec<Diagnostic>>,
    /// Unset while the `include` blocks themselves are evaluated.
    includes: OnceCell<Vec<Include>>,
    exposed_includes: OnceCell<Value>,
    values: OnceCell<Option<Value>>,
}

impl<'a> FileScope<'a> {
    pub fn new(
        reader: &'a Reader<'a>,
        context: &'a Context<'a>,
        path: &'a ConfigPath,
        file: &File,
        body: &'a Body,
    ) -> Self {
        let locals = blocks(body, "locals")
            .flat_map(|block| &block.body.attributes)
            .map(|local| (local.name.text.as_str(), local));
        let scope = FileScope {
            reader,
            context,
            path,
            body,
            reads_variable_files: file.mentions("read_tfvars_file"),
            locals: locals.collect(),
            checked: RefCell::default(),
            unfinished: RefCell::default(),
            may_lack_values: Cell::new(false),
            certain_calls: RefCell::default(),
            problems: RefCell::default(),
            includes: OnceCell::new(),
            exposed_includes: OnceCell::new(),
            values: OnceCell::new(),
        };
        // A stack's `include` only adds blocks to it, and may use its locals.
        let includes = blocks(body, "include").filter(|_| !scope.is_stack());
        let includes = includes.map(|block| scope.include(block)).collect();
        scope.includes.get_or_init(|| includes);
        scope
    }

    fn is_stack(&self) -> bool {
        paths::name_of(&self.path.file) == super::STACK_FILE
    }

    /// The value of any expression. A failure makes it opaque, and is not reported.
    pub fn value(&self, expr: &Expr) -> Value {
        let known = self.checked.borrow().get(&expr.span).cloned();
        known.unwrap_or_else(|| self.evaluate(expr, |_| {}))
    }

    /// The value of a whole assignment that Terragrunt is sure to evaluate. A failure is reported.
    pub fn check(&self, expr: &Expr) -> Value {
        self.check_in(expr, false)
    }

    fn check_in(&self, expr: &Expr, is_in_locals: bool) -> Value {
        if let Some(known) = self.checked.borrow().get(&expr.span) {
            return known.clone();
        }
        self.checked.borrow_mut().insert(expr.span, Value::OPAQUE);
        self.unfinished.borrow_mut().push(expr.span);
        let mut calls = Vec::new();
        each_certain(expr, &mut |part| match &part.kind {
            ExprKind::Call(call) => {
                self.certain_calls.borrow_mut().insert(part.span);
                calls.push(&**call);
            }
            ExprKind::Reference(root, _) if root == "values" && self.is_top_file() => {
                let lacks_values = self.stack_values().is_none();
                self.reader.lacks_values.set(lacks_values);
            }
            _ => self.report(undefined_name(part, is_in_locals)),
        });
        let value = self.evaluate(expr, |evaluator| {
            self.report(problems::of_failures(
                &evaluator.failures,
                self.reader.sources,
            ));
        });
        for call in calls.into_iter().filter(|_| value.has_opaque()) {
            self.report(schema::misspelt_function(call).or_else(|| self.absent_data_file(call)));
        }
        self.unfinished.borrow_mut().pop();
        self.checked.borrow_mut().insert(expr.span, value.clone());
        value
    }

    /// For `file("absent.yaml")`. Text that does not end as a file's name does may be a secret, and is left alone.
    fn absent_data_file(&self, call: &Call) -> Option<Diagnostic> {
        let (Some(Builtin::File | Builtin::TemplateFile), [name, ..]) =
            (call.builtin, &call.arguments[..])
        else {
            return None;
        };
        let value = self.value(name);
        let text = value.as_str().filter(|text| !text.starts_with('~'))?;
        let file = paths::clean(&paths::folder_of(&self.path.file).join(text));
        let world = self.reader.world;
        let is_absent = file.extension()?.len() <= 6
            && !world.has_entry(&file)
            && (world.was_removed(&file) || problems::is_in_checkout(world, &file));
        is_absent.then(|| problems::missing_file(world, &file, name.span))
    }

    fn evaluate(&self, expr: &Expr, afterwards: impl FnOnce(&Evaluator<'_>)) -> Value {
        // Each file has a depth limit of its own, and files read each other.
        stacker::maybe_grow(8 << 20, 32 << 20, || {
            let mut evaluator = Evaluator::new(self.context, self);
            let value = evaluator.value(expr);
            afterwards(&evaluator);
            value
        })
    }

    /// Checks every assignment of a unit's file, since Terragrunt evaluates them all.
    pub fn check_all(&self) {
        self.all_locals();
        each_assignment(self.body, &mut |assignment| {
            drop(self.check(&assignment.value))
        });
    }

    pub fn report(&self, problems: impl IntoIterator<Item = Diagnostic>) {
        self.problems.borrow_mut().extend(problems);
    }

    /// Reports what makes a call fail, unless the call is in a `try` or may not be made.
    pub fn report_for_call(&self, call: Span, problems: impl IntoIterator<Item = Diagnostic>) {
        if self.certain_calls.borrow().contains(&call) {
            self.report(problems);
        }
    }

    pub fn take_problems(&self) -> Vec<Diagnostic> {
        self.problems.take()
    }

    pub fn attribute(&self, body: &Body, name: &str) -> Option<Value> {
        body.get(name).map(|expr| self.value(expr))
    }

    /// A bool attribute, or `default` if it is absent or null. `None` if it is opaque.
    pub fn flag(&self, body: &Body, name: &str, default: bool) -> Option<bool> {
        as_flag(self.attribute(body, name).as_ref(), default)
    }

    pub fn is_top_file(&self) -> bool {
        self.path.included_by.is_none() && self.path.file == self.reader.top_file
    }

    pub fn includes(&self) -> &[Include] {
        self.includes.get().map_or(&[], Vec::as_slice)
    }

    fn include(&self, block: &Block) -> Include {
        let mut file = block.body.get("path").and_then(|expr| {
            let folder = paths::folder_of(&self.path.file);
            let file = paths::clean(&folder.join(self.check(expr).as_str()?));
            if !self.reader.world.has_entry(&file) {
                self.report([problems::missing_file(self.reader.world, &file, expr.span)]);
            }
            Some(file)
        });
        if self.path.included_by.is_some() {
            self.report([problems::nested_include(block)]);
            file = None;
        }
        let strategy = self.attribute(&block.body, "merge_strategy");
        let (file, strategy) = match strategy.as_ref().map(Value::as_str) {
            None | Some(Some("shallow")) => (file, Some(Strategy::Shallow)),
            Some(Some("no_merge")) => (file, None),
            Some(Some("deep")) => (file, Some(Strategy::Deep)),
            Some(_) => (None, Some(Strategy::Deep)),
        };
        Include {
            name: label(block),
            file,
            strategy,
            is_exposed: self.flag(&block.body, "expose", false),
        }
    }

    pub fn included(&self, include: &Include) -> Rc<Config> {
        match &include.file {
            Some(file) => self.reader.config(&ConfigPath {
                file: file.clone(),
                included_by: Some(self.path.file.clone()),
            }),
            None => Rc::new(Config::unknown(None)),
        }
    }

    /// The value of `include`. It has only the includes with `expose = true`.
    fn expose_includes(&self) -> Value {
        let value_of = |include: &Include| match include.is_exposed {
            Some(true) => self.included(include).as_value(),
            _ => Value::OPAQUE,
        };
        match self.includes() {
            [only] if only.name.is_empty() => value_of(only),
            several => {
                let exposed = several.iter().filter(|it| it.is_exposed != Some(false));
                let entries = exposed.map(|it| Entry::new(it.name.clone(), value_of(it)));
                Value::object(entries.collect())
            }
        }
    }

    /// The expression of the local, if `expr` is nothing but `local.NAME`.
    pub fn local_behind(&self, expr: &Expr) -> Option<&'a Expr> {
        match expr.as_member_of("local")? {
            (name, []) => Some(&self.locals.get(name.as_str())?.value),
            _ => None,
        }
    }

    fn resolve_local(&self, name: &str) -> (Value, usize) {
        match self.locals.get(name) {
            // Terragrunt has no locals yet when it evaluates the `include` blocks.
            _ if self.includes.get().is_none() => (Value::OPAQUE, 1),
            Some(local) if self.unfinished.borrow().contains(&local.value.span) => {
                self.report([problems::cycle(&local.name)]);
                (Value::OPAQUE, 1)
            }
            Some(local) => (self.local(local), 1),
            // The evaluator then finds that the name is missing, and `try` can catch that.
            None => (self.locals_object(|_| Value::OPAQUE), 0),
        }
    }

    pub fn all_locals(&self) -> Value {
        self.locals_object(|local| self.local(local))
    }

    fn local(&self, local: &Assignment) -> Value {
        self.check_in(&local.value, true)
            .under_name(&local.name.text)
    }

    fn locals_object(&self, value_of: impl Fn(&Assignment) -> Value) -> Value {
        let entries = self.locals.values().map(|local| Entry {
            key: local.name.text.clone(),
            origin: Origin::new(local.name.span, Rank::Configuration),
            value: value_of(local),
        });
        let first_block = blocks(self.body, "locals").next();
        let span = first_block.map_or(Span::NONE, |block| block.kind.span);
        Value::object(entries.collect()).at(Origin::new(span, Rank::Configuration))
    }

    /// The value of `values`, if a stack or a values file gives one for this file's folder.
    fn stack_values(&self) -> &Option<Value> {
        self.values.get_or_init(|| {
            let file = self.path.file.with_file_name(VALUES_FILE);
            if let Some(values) = self.reader.tree.values.get(paths::folder_of(&file)) {
                return Some(values.clone());
            }
            self.reader.world.is_file(&file).then(|| {
                self.reader.assignments(&file).unwrap_or_else(|problem| {
                    self.report(problem.map(|problem| *problem));
                    Value::OPAQUE
                })
            })
        })
    }

    fn resolve_value(&self, name: Option<&Text>) -> Value {
        self.may_lack_values.set(self.stack_values().is_none());
        let values = self.stack_values().clone().unwrap_or(Value::OPAQUE);
        // An `autoinclude` may replace the input that reads a missing value, and Terragrunt then lets that pass.
        let folder = paths::folder_of(&self.path.file);
        let is_missing = name.is_some_and(|name| values.get(name).is_none());
        if is_missing && self.reader.tree.autoincludes.contains_key(folder) {
            return Value::OPAQUE;
        }
        values
    }
}

impl Scope for FileScope<'_> {
    /// `feature` is opaque, since the command line may set it.
    fn resolve(&self, root: &Root, steps: &[Step]) -> (Value, usize) {
        match (root.as_str(), steps.first().and_then(Step::name)) {
            ("local", Some(name)) => self.resolve_local(name),
            ("include", _) if !self.includes().is_empty() => {
                let exposed = self.exposed_includes.get_or_init(|| self.expose_includes());
                (exposed.clone(), 0)
            }
            ("values", name) => (self.resolve_value(name), 0),
            ("dependency", _) => dependency::resolve(steps),
            (kind @ ("unit" | "stack"), _) if self.is_stack() => {
                component::resolve(self, kind, steps)
            }
            _ => (Value::OPAQUE, 0),
        }
    }

    fn defines(&self, function: &str) -> bool {
        functions::NAMES.contains(&function)
            || (function == "jsondecode" && self.reads_variable_files)
    }

    fn call(&self, function: &str, arguments: &[Value], at: Span) -> Value {
        functions::call(self, function, arguments, at).unwrap_or(Value::OPAQUE)
    }
}

/// A setting as a bool, or `default` if it is absent or null. `None` if it is opaque.
pub fn as_flag(setting: Option<&Value>, default: bool) -> Option<bool> {
    match setting.filter(|value| !value.is_null()) {
        Some(value) => convert(value, &Type::Bool).ok()?.as_bool(),
        None => Some(default),
    }
}

pub fn blocks<'a>(body: &'a Body, kind: &'a str) -> impl Iterator<Item = &'a Block> {
    let blocks = body.blocks.iter();
    blocks.filter(move |block| block.kind.text == kind)
}

pub fn label(block: &Block) -> Text {
    let first = block.labels.first();
    first.map(|label| label.text.clone()).unwrap_or_default()
}
