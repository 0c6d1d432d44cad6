//! One module: the declarations in the files of a folder, after overrides.

use super::overrides::EarlierType;
use super::resolve::Resolution;
use super::{
    Condition, Import, Local, ModuleCall, Named, Output, Resource, ResourceMode, Variable, broken,
    files, overrides, references,
};

use crate::base::ids::{Id, Table};
use crate::base::source::{File, Sources, Span, Spans, Text};
use crate::lang::diagnostic::{Code, Diagnostic};
use crate::lang::expr::Context;
use crate::lang::syntax::{Block, Body, Expr, ExprKind, Name};
use std::sync::{Arc, OnceLock};

pub struct CheckBlock {
    pub name: Text,
    /// Its positions in [`Module::assertions`].
    pub assertions: std::ops::Range<usize>,
    pub has_data_source: bool,
}

#[derive(Default)]
pub struct Module {
    pub files: Vec<Arc<File>>,
    pub variables: Named<Variable>,
    pub locals: Named<Local>,
    pub outputs: Named<Output>,
    pub calls: Named<ModuleCall>,
    /// By address.
    pub resources: Named<Resource>,
    /// The assertions of `check` blocks.
    pub assertions: Vec<Condition>,
    pub checks: Vec<CheckBlock>,
    pub imports: Vec<Import>,
    /// The bodies of the `moved` blocks, and those of the `removed` blocks. Both are also in `unevaluated`.
    pub moved: Vec<Body>,
    pub removed: Vec<Body>,
    pub providers: Vec<Block>,
    /// The bodies of the `terraform` and `language` blocks.
    pub settings: Vec<Body>,
    /// Other blocks that are not evaluated here, though they may use variables.
    pub unevaluated: Vec<Body>,
    /// Every file was read, so what is not declared here is not declared at all.
    pub is_whole: bool,
    pub problems: Vec<Diagnostic>,
    /// Those that count only once the expression around them is evaluated.
    pub latent_problems: Vec<Diagnostic>,
    /// It calls `sensitive()`, so its expressions are worth searching for that.
    pub calls_sensitive: bool,
    /// It calls both a function such as `yamldecode` and one such as `file`.
    pub may_decode_files: bool,
    /// The text around its syntax errors that may be secret.
    pub broken_secrets: Vec<Span>,
    /// The name in each call of what is no built-in function, such as a provider's function or a typo.
    pub unknown_calls: Vec<Name>,
    /// What each reference names, by its symbol.
    pub(super) resolutions: Vec<Resolution>,
    pub(super) is_referred_to: Table<Resource, bool>,
    /// Only a report needs them.
    pub(super) secret_fallbacks: OnceLock<Spans>,
}

impl Module {
    pub(super) fn load(read: files::Read, sources: &Sources) -> Module {
        let mut module = Module {
            broken_secrets: broken::secrets(&read.files, &read.problems),
            files: read.files,
            is_whole: read.problems.is_empty(),
            problems: read.problems,
            ..Module::default()
        };
        if !module.is_whole {
            return module;
        }
        let context = Context::for_constants(sources);
        let mut blocks = read.blocks;
        let earlier_types = overrides::apply(&mut blocks, read.overrides, &mut module.problems);
        module.reserve_for(&blocks);
        for block in blocks {
            let problem = module.declare(block, &earlier_types, &context);
            module.problems.extend(problem);
        }
        module
            .problems
            .extend(context.take_events().limit_warnings());
        references::check(&mut module, sources);
        module
    }

    /// Declarations are large, so growing their tables step by step would copy much.
    fn reserve_for(&mut self, blocks: &[Block]) {
        let count = |kind: &str| {
            blocks
                .iter()
                .filter(|block| block.kind.text == kind)
                .count()
        };
        self.variables.reserve(count("variable"));
        self.outputs.reserve(count("output"));
        self.resources.reserve(count("resource") + count("data"));
    }

    /// Whether some expression in the module reads a resource.
    pub fn is_referred_to(&self, resource: Id<Resource>) -> bool {
        self.is_referred_to[resource]
    }

    /// The blocks that say where its state is kept.
    fn backends(&self) -> impl Iterator<Item = &Block> {
        let blocks = self.settings.iter().flat_map(|settings| &settings.blocks);
        blocks.filter(|block| matches!(block.kind.text.as_str(), "backend" | "cloud"))
    }

    pub fn has_backend(&self) -> bool {
        self.backends().next().is_some()
    }

    /// Whether runs happen on a server, which may supply or override any variable.
    pub fn is_remote(&self) -> bool {
        self.backends().any(|block| {
            block.kind.text == "cloud" || block.labels.iter().any(|label| label.text == "remote")
        })
    }

    /// A `provider` block that is empty, or has only an `alias`, stands for one that a caller passes in.
    pub fn configures_a_provider(&self) -> bool {
        self.providers.iter().any(|block| {
            let mut names = block.body.attributes.iter().map(|it| &it.name.text);
            !block.body.blocks.is_empty() || names.any(|name| name != "alias" && name != "version")
        })
    }

    /// Whether it asks for rules of the language other than those that tfguard knows.
    pub fn has_other_language(&self) -> bool {
        let is_set = |settings: &Body, name: &str| match settings.get(name).map(|expr| &expr.kind) {
            None => false,
            Some(ExprKind::Tuple(experiments)) => !experiments.is_empty(),
            Some(_) => !matches!(
                settings.get(name).and_then(Expr::as_keyword),
                Some("TF2021" | "tofu2024")
            ),
        };
        let mut settings = self.settings.iter();
        settings.any(|settings| {
            ["experiments", "language", "edition"]
                .iter()
                .any(|name| is_set(settings, name))
        })
    }

    /// Judges by the words alone, so it also holds for files that do not parse.
    pub fn may_hold_secrets(&self) -> bool {
        broken::may_hold_secrets(&self.files)
    }

    fn declare(
        &mut self,
        mut block: Block,
        earlier_types: &[EarlierType],
        context: &Context<'_>,
    ) -> Option<Diagnostic> {
        let header = block.header();
        let kind = block.kind.text.clone();
        match (kind.as_str(), block.labels.len()) {
            ("variable", 1) => {
                let name = &block.labels[0].text;
                let earlier_types: Vec<_> = earlier_types
                    .iter()
                    .filter(|earlier| earlier.variable == *name)
                    .collect();
                let variable = Variable::read(block, &earlier_types, context, &mut self.problems);
                return self.declare_variable(variable);
            }
            ("variable", _) => {
                let unnamed = Diagnostic::load_error(
                    Code::INVALID_DECLARATION,
                    "a `variable` block takes one name",
                );
                return Some(
                    unnamed
                        .at(header, "")
                        .help("write `variable \"name\" { ... }`"),
                );
            }
            ("output", 1) => {
                let output = Output::read(block, context, &mut self.problems);
                return self
                    .outputs
                    .declare("output", output.name.clone(), header, output);
            }
            ("module", 1) => {
                let call = ModuleCall::read(block);
                return self
                    .calls
                    .declare("module", call.name.clone(), header, call);
            }
            (kind, 2) if let Some(mode) = ResourceMode::of_block(kind) => {
                let resource = Resource::read(block, mode, &mut self.problems);
                return self.resources.declare(
                    "resource",
                    resource.address.clone(),
                    header,
                    resource,
                );
            }
            ("locals", 0) => {
                for assignment in block.body.attributes {
                    let name = assignment.name;
                    let local = Local {
                        name: name.text.clone(),
                        name_span: name.span,
                        value: assignment.value,
                    };
                    self.problems
                        .extend(self.locals.declare("local", name.text, name.span, local));
                }
            }
            ("check", 1) => {
                let first = self.assertions.len();
                self.assertions.extend(Condition::read_all(
                    &mut block.body,
                    "assert",
                    &mut self.problems,
                ));
                self.checks.push(CheckBlock {
                    name: block.labels[0].text.clone(),
                    assertions: first..self.assertions.len(),
                    has_data_source: !block.body.blocks.is_empty(),
                });
                self.unevaluated.push(block.body);
            }
            ("import", 0) => {
                self.imports.push(Import::take_from(&mut block.body));
                self.unevaluated.push(block.body);
            }
            ("moved", 0) => {
                self.moved.push(block.body.clone());
                self.unevaluated.push(block.body);
            }
            ("removed", 0) => {
                self.removed.push(block.body.clone());
                self.unevaluated.push(block.body);
            }
            ("language", _) => self.settings.push(block.body),
            ("provider", 1) => self.providers.push(block),
            ("terraform", _) => self.settings.push(block.body),
            _ => self.unevaluated.push(block.body),
        }
        None
    }

    fn declare_variable(&mut self, variable: Variable) -> Option<Diagnostic> {
        // Of a variable that is declared twice, either declaration may be the one that says it is secret.
        if let Some(first) = self.variables.get_mut(&variable.name) {
            first.mark = first.mark.max(variable.mark.only_secret());
            first.default_spans.extend(&variable.default_spans);
        }
        self.variables
            .declare("variable", variable.name.clone(), variable.header, variable)
    }
}
