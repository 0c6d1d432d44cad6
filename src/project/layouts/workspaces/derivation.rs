//! How a root module takes the workspace's name apart.
//!
//! ```hcl
//! locals {
//!   environment = trimprefix(terraform.workspace, "${var.app}-")   # the prefix is "shop-"
//!   region      = split("_", terraform.workspace)[0]               # the separator is "_"
//!   is_live     = terraform.workspace == "shop-live"               # a name that it is compared with
//! }
//! ```
//!
//! The prefix matters even though `trimprefix` works without it: in a workspace called just `live`, `is_live` would be
//! false.

use super::Workspace;
use crate::base::ids::{Id, Table};
use crate::base::source::Text;
use crate::lang::syntax::{Builtin, Expr, ExprKind, For, Operator, Step, StepKind};
use crate::plan::config::{Item, Local, Module, Target};
use crate::plan::instances::{Goal, evaluate};
use crate::preflight::Prepared;

/// Each costs an evaluation, and most name the same few maps.
const MAX_INDEXINGS: usize = 16;

#[derive(Default)]
pub struct Derivation {
    pub prefix: String,
    pub suffix: String,
    /// What may lie between the parts of a name, if the code splits or cuts it.
    pub separator: Option<String>,
    /// The code takes parts out of the name, so a lookup may use only one of them.
    pub has_parts: bool,
    /// The whole names that the workspace is compared with.
    pub compared_names: Vec<String>,
    /// A list of names and the value that is searched for in it, where the code picks by comparing, as in
    /// `contains(keys(local.sizes), terraform.workspace)` or `[for e in local.all : e if e.name == terraform.workspace]`.
    pub memberships: Vec<(Expr, Expr)>,
    /// The map and the key of each `local.sizes[terraform.workspace]`, which may be in a block that only some workspaces
    /// switch on.
    pub indexings: Vec<(Expr, Expr)>,
    /// The keys that the code spells out, such as `sandbox` in `local.accounts["sandbox"]`.
    pub literal_keys: foldhash::HashSet<Text>,
}

/// Whether `terraform.workspace` occurs in any part of a module that a plan evaluates.
pub fn reads_workspace(module: &Module) -> bool {
    let mut is_read = false;
    if module.refers_to(Target::Workspace) {
        module.for_each_slot(|slot| {
            let mut is_workspace =
                |expr: &Expr| matches!(module.target_of(expr), Some((Target::Workspace, _)));
            is_read = is_read
                || (!matches!(slot.item, Item::Unevaluated(_)) && slot.expr.any(&mut is_workspace));
        });
    }
    is_read
}

impl Derivation {
    pub fn of(prepared: &Prepared<'_>) -> Derivation {
        let mut reader = Reader {
            prepared,
            module: prepared.tree.root(),
            derived_locals: prepared.tree.root().locals.table(|_| None),
            found: Derivation::default(),
        };
        let module = reader.module;
        module.for_each_slot(|slot| slot.expr.walk(&mut |expr| reader.read(expr)));
        reader.found
    }

    pub fn workspace_for(&self, environment: &str) -> Workspace {
        Workspace {
            name: format!("{}{environment}{}", self.prefix, self.suffix),
            environment: environment.to_owned(),
        }
    }

    pub fn workspace_named(&self, name: &str) -> Workspace {
        let environment = name.strip_prefix(&self.prefix).unwrap_or(name);
        Workspace {
            name: name.to_owned(),
            environment: environment
                .strip_suffix(&self.suffix)
                .unwrap_or(environment)
                .to_owned(),
        }
    }
}

struct Reader<'m, 'p> {
    prepared: &'m Prepared<'p>,
    module: &'m Module,
    /// For each local that has been looked at, whether it is a piece of the workspace's name.
    derived_locals: Table<Local, Option<bool>>,
    found: Derivation,
}

impl<'m> Reader<'m, '_> {
    fn read(&mut self, expr: &'m Expr) {
        match &expr.kind {
            ExprKind::Call(call) => {
                if let Some(function) = call.builtin {
                    self.read_call(function, &call.arguments);
                }
            }
            ExprKind::Binary(Operator::Eq | Operator::NotEq, sides) => {
                let is_workspace = |side: &Expr| {
                    matches!(self.module.target_of(side), Some((Target::Workspace, _)))
                };
                if sides.iter().any(is_workspace) {
                    let names = sides.iter().filter_map(Expr::as_text);
                    self.found
                        .compared_names
                        .extend(names.map(|name| name.to_string()));
                }
            }
            ExprKind::Reference(root, steps) => {
                if let Some((Target::Local(_) | Target::Variable(_), inside)) =
                    self.module.target_of(expr)
                {
                    self.found
                        .literal_keys
                        .extend(inside.iter().filter_map(Step::name).cloned());
                }
                for (position, step) in steps.iter().enumerate() {
                    if let StepKind::Index(key) = &step.kind
                        && self.found.indexings.len() < MAX_INDEXINGS
                        && self.is_derived(key)
                    {
                        let map = ExprKind::Reference(root.clone(), steps[..position].into());
                        self.found
                            .indexings
                            .push((Expr::new(map, expr.span), (**key).clone()));
                    }
                }
            }
            ExprKind::For(each) => self.read_filter(each, expr),
            ExprKind::Conditional(parts) => {
                if let Some([list, value]) = parts[0].as_builtin(Builtin::Contains)
                    && self.is_derived(value)
                    && self.is_derived(&parts[1])
                {
                    self.found.memberships.push((list.clone(), value.clone()));
                }
            }
            _ => {}
        }
    }

    /// From `for e in LIST : ... if e.name == NAME`, builds `[for e in LIST : e.name]`.
    fn read_filter(&mut self, each: &For, whole: &Expr) {
        let Some(ExprKind::Binary(Operator::Eq, sides)) =
            each.filter.as_ref().map(|it| &it.ungrouped().kind)
        else {
            return;
        };
        for (name, value) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
            if matches!(self.module.target_of(name), Some((Target::Bound, _)))
                && self.is_derived(value)
            {
                let names = For {
                    key: None,
                    value: name.clone(),
                    groups: false,
                    filter: None,
                    ..each.clone()
                };
                let list = Expr::new(ExprKind::For(Box::new(names)), whole.span);
                self.found.memberships.push((list, value.clone()));
            }
        }
    }

    fn read_call(&mut self, function: Builtin, arguments: &'m [Expr]) {
        match (function, arguments) {
            (Builtin::TrimPrefix, [name, prefix]) if self.is_derived(name) => {
                self.found_prefix(self.text_of(prefix))
            }
            (Builtin::TrimSuffix, [name, suffix]) if self.is_derived(name) => {
                self.found_suffix(self.text_of(suffix))
            }
            (Builtin::Replace, [name, part, with]) if self.is_derived(name) => {
                let part = self.text_of(part);
                if let Some(pattern) = part.strip_prefix('/') {
                    self.found_pattern(pattern);
                } else if with.as_text().is_some_and(|with| with.is_empty()) && part.len() > 1 {
                    if part.starts_with(['-', '_', '.']) {
                        self.found_suffix(part);
                    } else {
                        self.found_prefix(part);
                    }
                }
            }
            (Builtin::Regex | Builtin::RegexAll, [pattern, name]) if self.is_derived(name) => {
                // A pattern with no group only tests the name.
                let pattern = self.text_of(pattern);
                self.found_pattern(if pattern.contains("(.") || pattern.contains("([") {
                    &pattern
                } else {
                    ""
                });
            }
            (Builtin::Split, [separator, name]) if self.is_derived(name) => {
                self.found.has_parts = true;
                self.found.separator = Some(self.text_of(separator)).filter(|it| !it.is_empty());
            }
            (Builtin::Substr, [name, ..]) if self.is_derived(name) => self.found_pattern(""),
            (Builtin::Contains, [list, value])
                if list.as_builtin(Builtin::Keys).is_some() && self.is_derived(value) =>
            {
                self.found.memberships.push((list.clone(), value.clone()));
            }
            _ => {}
        }
    }

    fn found_prefix(&mut self, prefix: String) {
        if self.found.prefix.is_empty() {
            self.found.prefix = prefix;
        }
    }

    fn found_suffix(&mut self, suffix: String) {
        if self.found.suffix.is_empty() {
            self.found.suffix = suffix;
        }
    }

    /// A regular expression such as `^shop-(.*)` shows a prefix. Any other may cut the name at a dash.
    fn found_pattern(&mut self, pattern: &str) {
        self.found.separator.get_or_insert_with(|| "-".to_owned());
        self.found.has_parts |= !pattern.is_empty();
        let rest = pattern.trim_start_matches('^');
        let plain = rest
            .split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
            .next();
        if let Some(prefix) = plain.filter(|it| it.len() > 1 && it.ends_with(['-', '_'])) {
            self.found_prefix(prefix.to_owned());
        }
    }

    /// Empty unless the expression is a string that is known without the workspace, and is no secret.
    fn text_of(&self, expr: &'m Expr) -> String {
        if let Some(text) = expr.as_text() {
            return text.to_string();
        }
        let value = evaluate(self.prepared.setup(), Goal::Expression(&[], expr), |_| {
            false
        })
        .answer;
        let value = value.filter(|value| !value.has_secret());
        value
            .and_then(|value| value.as_str().map(str::to_owned))
            .unwrap_or_default()
    }

    /// Whether an expression gives the workspace's name, or text that is cut from it or built around it.
    fn is_derived(&mut self, expr: &Expr) -> bool {
        match (&expr.ungrouped().kind, self.module.target_of(expr)) {
            (_, Some((Target::Workspace, _))) => true,
            (_, Some((Target::Local(id), _))) => self.is_derived_local(id),
            (ExprKind::Template(parts), _) => parts.iter().any(|part| self.is_derived(part)),
            (ExprKind::Traversal(source, _), _) => self.is_derived(source),
            (ExprKind::Conditional(parts), _) => {
                self.is_derived(&parts[1]) || self.is_derived(&parts[2])
            }
            // The result of a lookup is an entry of the map, and not a piece of its key.
            (ExprKind::Call(call), _) if call.builtin != Some(Builtin::Lookup) => call
                .arguments
                .iter()
                .any(|argument| self.is_derived(argument)),
            _ => false,
        }
    }

    fn is_derived_local(&mut self, id: Id<Local>) -> bool {
        if let Some(known) = self.derived_locals[id] {
            return known;
        }
        // This ends a cycle of locals.
        self.derived_locals[id] = Some(false);
        let is_derived = self.is_derived(&self.module.locals[id].value);
        self.derived_locals[id] = Some(is_derived);
        is_derived
    }
}
