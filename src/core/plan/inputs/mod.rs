//! Where the root module's values come from, and which source wins.
//!
//! Each [`ValueSource`] gives assignments. The last one for a variable wins, and only that one is evaluated.

mod assignment;
mod command_line;
mod encrypted;
mod missing;
mod repeated_keys;
mod variable_file;

pub use assignment::{Content, InputAssignment, SourceKind, Supplied};
pub use command_line::{Environment, Flag};
pub use encrypted::{encrypted_by, explain_encryption};
pub use missing::missing_values;
pub use repeated_keys::{RepeatedKey, repeated_keys};
pub use variable_file::{
    AutomaticFiles, VariableFile, as_argument, as_argument_by, automatic_rank, is_automatic,
    is_variable_file, read_variable_file, syntax_error, unreadable,
};

use crate::base::flavor::Flavor;
use crate::base::ids::Table;
use crate::base::source::{Sources, Span, Text};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::expr::Context;
use crate::plan::config::{Tree, Variable};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Something that gives values to the root module's variables.
pub trait ValueSource: Send + Sync {
    fn collect(&self, collector: &mut Collector<'_>);
}

/// A root module, and its sources of values from the weakest to the strongest.
#[derive(Clone)]
pub struct Request {
    /// From the working folder.
    pub folder: PathBuf,
    pub sources: Vec<Arc<dyn ValueSource>>,
}

impl Request {
    /// The engine's order: the environment, the automatic files, then the flags.
    pub fn new(
        folder: &Path,
        environment: Environment,
        files: AutomaticFiles,
        flags: &[Flag],
    ) -> Request {
        let mut sources: Vec<Arc<dyn ValueSource>> = vec![Arc::new(environment), Arc::new(files)];
        for flag in flags {
            sources.push(Arc::new(flag.clone()));
        }
        Request {
            folder: folder.to_owned(),
            sources,
        }
    }
}

/// A source's place in the order of precedence. Each file has its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precedence(usize);

#[derive(Default)]
pub struct Inputs {
    /// For each root variable, its assignments with the winner last.
    pub assignments: Table<Variable, Vec<InputAssignment>>,
    /// For each root variable, what the winning source gives it.
    pub supplied: Table<Variable, Supplied>,
    pub undeclared: Vec<InputAssignment>,
    /// The names that other modules declare, which get some of the same sources.
    pub declared_elsewhere: Vec<Arc<foldhash::HashSet<Text>>>,
    /// Each variable file that was read.
    pub files: Vec<VariableFile>,
    pub problems: Vec<Diagnostic>,
    /// The last source that could not be read. It may set anything.
    unread: Option<Precedence>,
}

impl Inputs {
    pub fn collect(request: &Request, tree: &Tree, flavor: Flavor, sources: &Sources) -> Inputs {
        let variables = &tree.root().variables;
        let mut collector = Collector {
            folder: &request.folder,
            tree,
            sources,
            flavor,
            inputs: Inputs {
                assignments: variables.table(|_| Vec::new()),
                ..Inputs::default()
            },
            precedence: Precedence::default(),
        };
        for source in &request.sources {
            collector.next_source();
            source.collect(&mut collector);
        }
        let mut inputs = collector.inputs;

        let context = Context::for_constants(sources);
        for (id, variable) in variables.with_ids() {
            let supplied = match inputs.assignments[id].last() {
                Some(winner) if inputs.is_final(winner) => {
                    let secret_parts = tree.secret_flows.of_variable(Tree::ROOT, id);
                    Supplied::from_assignment(
                        winner,
                        variable,
                        secret_parts,
                        &context,
                        &mut inputs.problems,
                    )
                }
                _ if inputs.unread.is_some() => Supplied::Unknown,
                _ => Supplied::Unset,
            };
            inputs.supplied.push(supplied);
        }
        inputs
            .problems
            .extend(context.take_events().limit_warnings());
        inputs
    }

    /// Whether no stronger source was left unread.
    pub fn is_final(&self, assignment: &InputAssignment) -> bool {
        self.unread
            .is_none_or(|unread| unread < assignment.precedence)
    }
}

/// Takes the assignments of each source in turn.
pub struct Collector<'a> {
    /// The root module's folder.
    pub folder: &'a Path,
    pub tree: &'a Tree,
    pub sources: &'a Sources,
    pub flavor: Flavor,
    inputs: Inputs,
    precedence: Precedence,
}

impl Collector<'_> {
    /// What is assigned from now on outranks all that came before.
    pub fn next_source(&mut self) {
        self.precedence.0 += 1;
    }

    pub fn assign(&mut self, kind: SourceKind, name: &str, name_span: Span, content: Content) {
        let Some(file) = self.sources.file(name_span) else {
            return;
        };
        let assignment = InputAssignment {
            kind,
            file,
            name: name.into(),
            name_span,
            content,
            precedence: self.precedence,
        };
        match self.tree.root().variables.id(name) {
            Some(id) => self.inputs.assignments[id].push(assignment),
            None => self.inputs.undeclared.push(assignment),
        }
    }

    /// The current source cannot be read, and may set any variable.
    pub fn may_set_anything(&mut self) {
        self.inputs.unread = Some(self.precedence);
    }

    /// A value for one of these names is no mistake, even if this module has no use for it.
    pub fn declared_elsewhere(&mut self, names: Arc<foldhash::HashSet<Text>>) {
        self.inputs.declared_elsewhere.push(names);
    }

    /// The assignment that wins a variable so far, unless a source that could not be read outranks it.
    pub fn winner(&self, name: &str) -> Option<&InputAssignment> {
        let assignment = self.inputs.assignments[self.tree.root().variables.id(name)?].last()?;
        self.inputs.is_final(assignment).then_some(assignment)
    }

    pub fn report(&mut self, problem: Diagnostic) {
        self.inputs.problems.push(problem);
    }
}
