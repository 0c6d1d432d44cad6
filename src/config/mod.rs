//! A module's files and declarations, and the tree of module calls.

mod blocks;
mod files;
mod json;
mod loader;
mod manifest;
mod named;
mod overrides;
mod references;
mod secrets;
mod tree;
mod variable;

pub use blocks::{Condition, ModuleCall, Output, Repetition, Resource, dynamic_block};
pub use files::is_configuration;
pub use loader::Loader;
pub use named::Named;
pub use references::undeclared;
pub use tree::{Node, Tree};
pub use variable::Variable;

use crate::diagnostic::{Code, Diagnostic};
use crate::eval::Context;
use crate::functions::Flavor;
use crate::source::{File, Sources, Text};
use crate::syntax::{Assignment, Block, Body, Expr};
use crate::value::Mark;
use std::path::Path;
use std::sync::Arc;

#[derive(Default)]
pub struct Module {
    pub files: Vec<Arc<File>>,
    pub variables: Named<Variable>,
    pub locals: Named<Assignment>,
    pub outputs: Named<Output>,
    pub calls: Named<ModuleCall>,
    /// By address: `type.name`, `data.type.name` or `ephemeral.type.name`.
    pub resources: Named<Resource>,
    /// The assertions of `check` blocks.
    pub assertions: Vec<Condition>,
    pub providers: Vec<Body>,
    /// Blocks that are not evaluated here, though they may use variables.
    pub unevaluated: Vec<Body>,
    /// The arguments of `sensitive()`.
    pub marked: Vec<Expr>,
    /// Runs happen on a server, which may supply or override any variable.
    pub is_remote: bool,
    /// Every file was read, so what is not declared here is not declared at all.
    pub is_whole: bool,
    pub problems: Vec<Diagnostic>,
    /// Those that count only once the expression around them is evaluated.
    pub latent_problems: Vec<Diagnostic>,
}

impl Module {
    /// Reads the module in `folder`. With `replaced`, those files have that text in place of their own.
    pub fn load(
        folder: &Path,
        flavor: Flavor,
        sources: &Sources,
        replaced: &files::Replacements,
    ) -> Module {
        let read = files::read(folder, flavor, sources, replaced);
        let mut module = Module {
            files: read.files,
            is_whole: read.problems.is_empty(),
            problems: read.problems,
            ..Module::default()
        };
        if !module.is_whole {
            return module;
        }
        let (context, mut blocks) = (Context::for_constants(sources), read.blocks);
        let retyped = overrides::apply(&mut blocks, read.overrides, &mut module.problems);
        for block in blocks {
            let problem = module.declare(block, &retyped, &context);
            module.problems.extend(problem);
        }
        module.problems.extend(context.limit_warnings());
        references::check(&mut module);
        module
    }

    fn declare(
        &mut self,
        mut block: Block,
        retyped: &[Text],
        context: &Context<'_>,
    ) -> Option<Diagnostic> {
        let (header, labels) = (
            block.header(),
            block
                .labels
                .iter()
                .map(|label| label.text.clone())
                .collect::<Vec<_>>(),
        );
        match (block.kind.text.clone().as_str(), &labels[..]) {
            ("variable", [name]) => {
                let variable =
                    Variable::read(block, retyped.contains(name), context, &mut self.problems);
                if let Some(first) = self
                    .variables
                    .get_mut(name)
                    .filter(|first| first.mark.max(variable.mark) > Mark::Plain)
                {
                    first.mark = first.mark.max(Mark::Secret);
                    first.default_spans.extend(&variable.default_spans);
                }
                return self
                    .variables
                    .declare("variable", name.clone(), header, variable);
            }
            ("output", [name]) => {
                let output = Output::read(block, context, &mut self.problems);
                return self.outputs.declare("output", name.clone(), header, output);
            }
            ("module", [name]) => {
                let call = ModuleCall::read(block);
                return self.calls.declare("module", name.clone(), header, call);
            }
            (kind @ ("resource" | "data" | "ephemeral"), [ty, name]) => {
                let address = if kind == "resource" {
                    format!("{ty}.{name}")
                } else {
                    format!("{kind}.{ty}.{name}")
                };
                let resource = Resource::read(block, address.as_str().into(), &mut self.problems);
                return self
                    .resources
                    .declare("resource", address.into(), header, resource);
            }
            ("locals", []) => {
                for local in block.body.attributes {
                    let repeated = self.locals.declare(
                        "local",
                        local.name.text.clone(),
                        local.name.span,
                        local,
                    );
                    self.problems.extend(repeated);
                }
            }
            ("check", [_]) => {
                self.assertions.extend(Condition::read_all(
                    &mut block.body,
                    "assert",
                    &mut self.problems,
                ));
                self.unevaluated.push(block.body);
            }
            ("provider", [_]) => self.providers.push(block.body),
            ("variable", _) => {
                let unnamed = Diagnostic::load_error(
                    Code::InvalidDeclaration,
                    "a `variable` block takes one name",
                );
                return Some(
                    unnamed
                        .at(header, "")
                        .help("write `variable \"name\" { ... }`"),
                );
            }
            (kind, _) => {
                let is_remote = |inner: &Block| {
                    inner.kind.text == "cloud"
                        || inner.kind.text == "backend"
                            && inner.labels.iter().any(|label| label.text == "remote")
                };
                self.is_remote |= kind == "terraform" && block.body.blocks.iter().any(is_remote);
                self.unevaluated.push(block.body);
            }
        }
        None
    }
}
