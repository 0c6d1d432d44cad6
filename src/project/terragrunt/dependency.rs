//! A unit's `dependency` and `dependencies` blocks, and the places that read outputs from them.
//!
//! While a unit is read, each output is opaque: its value is in the other unit's state. `outputs` checks the rest.

use super::inputs::Strategy;
use super::references::{each_assignment, each_certain};
use super::scope::{FileScope, blocks, label};
use crate::base::source::{Span, Text};
use crate::base::words;
use crate::base::world::paths;
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::syntax::{Block, Body, Expr, ExprKind, Step};
use crate::lang::value::{Origin, Rank, Type, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Dependencies {
    pub blocks: BTreeMap<Text, Dependency>,
    /// The `paths` of `dependencies` blocks, each with the place where it is written.
    pub folders: Vec<(PathBuf, Span)>,
    /// The references that Terragrunt is sure to evaluate.
    pub references: Vec<DependencyReference>,
}

#[derive(Clone)]
pub struct Dependency {
    /// The absolute `config_path`, and where it is written. `None` if it is absent or opaque.
    pub path: Option<(PathBuf, Span)>,
    /// `enabled` and `skip_outputs` surely leave Terragrunt to ask the other unit for its outputs.
    pub reads_outputs: bool,
    /// `mock_outputs`, or null.
    pub mocks: Value,
    /// The block's header, if it has no `config_path`.
    without_path: Option<Span>,
    /// An `expansion` block puts a key between its name and `outputs`.
    is_expanded: bool,
}

/// `dependency.NAME...`
#[derive(Clone)]
pub struct DependencyReference {
    pub dependency: Text,
    pub span: Span,
    /// The steps after `dependency`.
    pub steps: Vec<Step>,
}

impl DependencyReference {
    /// The name in `dependency.NAME.outputs.OUTPUT`, and the step that holds it.
    pub fn output(&self) -> Option<(&Text, Span)> {
        match &self.steps[..] {
            [_, outputs, output, ..] if outputs.name()? == "outputs" => {
                Some((output.name()?, output.span))
            }
            _ => None,
        }
    }

    /// Whether a value is the opaque one that this reference gave, unchanged.
    pub fn gave(&self, value: &Value) -> bool {
        let written = Origin::new(span_of(&self.steps), value.origin.rank);
        value.is_opaque() && value.origin == written
    }
}

fn span_of(steps: &[Step]) -> Span {
    match (steps.first(), steps.last()) {
        (Some(first), Some(last)) => first.span.to(last.span),
        _ => Span::NONE,
    }
}

/// The value of `dependency...`: opaque, with an origin by which [`DependencyReference::gave`] knows it again.
pub(super) fn resolve(steps: &[Step]) -> (Value, usize) {
    if !steps.iter().all(|step| step.name().is_some()) {
        return (Value::OPAQUE, 0);
    }
    let origin = Origin::new(span_of(steps), Rank::Configuration);
    (Value::OPAQUE.at(origin), steps.len())
}

impl Dependencies {
    pub(super) fn read(scope: &FileScope<'_>, body: &Body) -> Dependencies {
        let locate = |path: &Value, at: Span| {
            let path = path.as_str().filter(|path| !path.is_empty())?;
            Some((paths::clean(&scope.path.terragrunt_dir().join(path)), at))
        };
        let read_block = |block: &Block| {
            let path = block.body.get("config_path");
            let mocks = scope.attribute(&block.body, "mock_outputs");
            Dependency {
                path: path.and_then(|expr| {
                    let value = scope.value(expr);
                    locate(&value, written_at(&value, expr))
                }),
                reads_outputs: scope.flag(&block.body, "enabled", true) == Some(true)
                    && scope.flag(&block.body, "skip_outputs", false) == Some(false),
                mocks: mocks.unwrap_or_else(|| Value::null(Type::Any)),
                without_path: path.is_none().then(|| block.header()),
                is_expanded: blocks(&block.body, "expansion").next().is_some(),
            }
        };
        let mut all = Dependencies::default();
        for block in blocks(body, "dependency") {
            all.blocks.insert(label(block), read_block(block));
        }
        for expr in blocks(body, "dependencies").filter_map(|block| block.body.get("paths")) {
            let list = scope.value(expr);
            let paths = list.items().iter();
            all.folders
                .extend(paths.filter_map(|path| locate(path, written_at(path, expr))));
        }
        each_assignment(body, &mut |assignment| {
            each_certain(&assignment.value, &mut |expr| {
                all.references.extend(reference(expr))
            });
        });
        all
    }

    pub(super) fn inherit(&mut self, parent: &Dependencies, strategy: Strategy) {
        for (name, inherited) in &parent.blocks {
            let own = self
                .blocks
                .entry(name.clone())
                .or_insert_with(|| inherited.clone());
            if strategy == Strategy::Deep {
                own.reads_outputs &= inherited.reads_outputs;
                own.is_expanded |= inherited.is_expanded;
                own.without_path = inherited.without_path.and(own.without_path);
                if own.mocks.is_null() {
                    own.mocks = inherited.mocks.clone();
                }
            }
        }
        self.folders.extend(parent.folders.iter().cloned());
        self.references.extend(parent.references.iter().cloned());
    }

    /// What Terragrunt would refuse, given that these are all of the unit's blocks.
    pub(super) fn problems(&self) -> Vec<Diagnostic> {
        let mut problems = self.undeclared();
        for (name, block) in self.blocks.iter().filter(|(_, it)| it.reads_outputs) {
            problems.extend(block.without_path.map(|header| {
                let summary = plain!("`dependency.{name}` has no `config_path`");
                Diagnostic::load_error(Code::INVALID_DECLARATION, summary).at(header, "")
            }));
        }
        problems.extend(
            self.references
                .iter()
                .filter_map(|it| self.not_an_output(it)),
        );
        problems
    }

    /// For `dependency.net.vpc_id`. Older versions of Terragrunt also give a dependency's `inputs`.
    fn not_an_output(&self, reference: &DependencyReference) -> Option<Diagnostic> {
        let (name, step) = (&reference.dependency, reference.steps.get(1)?);
        let member = step.name()?;
        if self.blocks.get(name)?.is_expanded || matches!(member.as_str(), "outputs" | "inputs") {
            return None;
        }
        let help = match words::nearest(member, ["outputs"]) {
            Some(_) => plain!("did you mean `outputs`?"),
            None => plain!("write `dependency.{name}.outputs.{member}`"),
        };
        let summary = plain!("`dependency.{name}` has no `{member}`");
        Some(
            Diagnostic::load_error(Code::UNDECLARED_REFERENCE, summary)
                .at(step.span, "")
                .help(help),
        )
    }

    /// The errors for references to a `dependency` that no block declares.
    fn undeclared(&self) -> Vec<Diagnostic> {
        let references = self.references.iter();
        let undeclared = references.filter(|it| !self.blocks.contains_key(&it.dependency));
        let error = |reference: &DependencyReference| {
            let name = &reference.dependency;
            let declared = self.blocks.keys().map(Text::as_str);
            Diagnostic::load_error(
                Code::UNDECLARED_REFERENCE,
                plain!("`dependency.{name}` is not declared"),
            )
            .at(reference.span, "no `dependency` block has this name")
            .help_if(words::did_you_mean(name, declared).map(|help| plain!("{help}")))
        };
        undeclared.map(error).collect()
    }
}

/// Where a path is written: in a stack's `values`, if it comes from there, or else in the block.
fn written_at(path: &Value, expr: &Expr) -> Span {
    if path.origin.is_supplied_as_written() || expr.span.contains(path.origin.span) {
        path.origin.span
    } else {
        expr.span
    }
}

fn reference(expr: &Expr) -> Option<DependencyReference> {
    let ExprKind::Reference(root, steps) = &expr.kind else {
        return None;
    };
    let name = steps.first()?.name().filter(|_| root == "dependency")?;
    Some(DependencyReference {
        dependency: name.clone(),
        span: expr.span,
        steps: steps.to_vec(),
    })
}
