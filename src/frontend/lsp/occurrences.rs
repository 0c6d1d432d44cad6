//! Every place in the repository that has the name of one variable or local.
//!
//! ```hcl
//! variable "size" {}                     # its declaration
//! locals { total = 2 * var.size }        # a use
//! size = 3                               # set in prod.tfvars, a `module` block, `inputs` or a test
//! ```
//!
//! If one line of a shared file sets `size` in two root modules, the two variables count as one. Renaming only one of
//! them would take the value from the other.

use super::cursor::Cursor;
use super::places::path_of;
use super::question::Question;
use super::runs::{self, Task};
use super::subject::{self, Subject, Symbol};
use crate::base::ids::Id;
use crate::base::source::{File, FileKind, Span, Text};
use crate::base::world::paths::name_of;
use crate::lang::syntax::{self, Block, Body, Expr, ExprKind};
use crate::lang::value::PathStep;
use crate::plan::config::{Node, Tree, is_configuration};
use crate::plan::inputs::{InputAssignment, is_variable_file};
use crate::preflight::{InputCompleteness, Prepared};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, PartialEq)]
pub struct Name {
    pub text: Text,
    pub is_local: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Declares,
    Reads,
    Sets,
}

#[derive(Default)]
pub struct Occurrences {
    /// By the real path of the file, and the offset at which the name starts.
    pub places: BTreeMap<(PathBuf, usize), Usage>,
    /// The reasons why the name cannot be changed everywhere.
    pub obstacles: BTreeSet<String>,
    /// The names that it would collide with.
    pub taken_names: BTreeSet<Text>,
}

impl Occurrences {
    fn absorb(&mut self, mut other: Occurrences) {
        self.places.append(&mut other.places);
        self.obstacles.append(&mut other.obstacles);
        self.taken_names.append(&mut other.taken_names);
    }
}

impl Name {
    /// `None` for `each`.
    pub fn of(tree: &Tree, subject: &Subject) -> Option<Name> {
        let module = &tree.nodes[subject.node].module;
        let (text, is_local) = match subject.symbol {
            Symbol::Variable(id) => (module.variables[id].name.clone(), false),
            Symbol::Local(id) => (module.locals[id].name.clone(), true),
            Symbol::EachKey(_) | Symbol::EachValue(_) => return None,
        };
        Some(Name { text, is_local })
    }
}

/// Of the variable or the local whose name is at the cursor. `None` anywhere else, also on an attribute of one.
pub fn at(question: &Question<'_>) -> Option<(Name, Occurrences)> {
    let (name, mut found) = in_own_jobs(question)?;
    let (loader, _) = question.view.loader();
    let mut unvisited: Vec<_> = question.project.survey.runs.iter().collect();
    // Those of other variables of the same name. One joins as soon as it has a place in common with what is found.
    let mut candidates: Vec<Occurrences> = Vec::new();
    loop {
        let files: BTreeSet<&Path> = found.places.keys().map(|(file, _)| &**file).collect();
        for run in unvisited.extract_if(.., |run| files.iter().any(|file| run.has_read(file))) {
            runs::with_prepared(&loader, &run.task, |job| {
                let search = Search {
                    question,
                    job: &job,
                    name: &name,
                };
                candidates.extend(
                    job.tree
                        .nodes
                        .ids()
                        .filter_map(|node| search.in_node(node, Some(&run.task))),
                );
            });
        }
        let is_joined = |other: &mut Occurrences| {
            other
                .places
                .keys()
                .any(|place| found.places.contains_key(place))
        };
        let joined: Vec<Occurrences> = candidates.extract_if(.., is_joined).collect();
        if joined.is_empty() {
            return Some((name, found));
        }
        joined.into_iter().for_each(|other| found.absorb(other));
    }
}

/// Those that the jobs of the document know of.
pub fn in_own_jobs(question: &Question<'_>) -> Option<(Name, Occurrences)> {
    let mut own: Option<(Name, Occurrences)> = None;
    question.for_each_job(|job| {
        for subject in subject::as_written(question, job)
            .iter()
            .filter(|it| it.path.is_empty())
        {
            if let Some(name) = Name::of(&job.tree, subject) {
                let found = Search {
                    question,
                    job,
                    name: &name,
                }
                .in_node(subject.node, None);
                own.get_or_insert_with(|| (name, Occurrences::default()))
                    .1
                    .absorb(found.unwrap_or_default());
            }
        }
    });
    own
}

struct Search<'s> {
    question: &'s Question<'s>,
    job: &'s Prepared<'s>,
    name: &'s Name,
}

impl Search<'_> {
    /// `None` if the node's module does not declare the name.
    fn in_node(&self, node: Id<Node>, task: Option<&Task>) -> Option<Occurrences> {
        let module = &*self.job.tree.nodes[node].module;
        let mut found = Occurrences::default();
        if self.name.is_local {
            self.add(
                module.locals.get(&self.name.text)?.name_span,
                Usage::Declares,
                &mut found,
            );
            found
                .taken_names
                .extend(module.locals.names().map(Text::from));
        } else {
            self.add(
                module.variables.get(&self.name.text)?.header,
                Usage::Declares,
                &mut found,
            );
            found
                .taken_names
                .extend(module.variables.names().map(Text::from));
            self.setters(node, task, &mut found);
        }
        module.for_each_slot(|slot| self.reads(slot.expr, &mut found));
        // A module drops what an override file replaces, but that text has to be renamed too.
        self.for_each_native_body(node, |body| self.in_module_file(body, &mut found));
        self.check_files_of_other_engine(node, &mut found);
        Some(found)
    }

    /// Visits each file in a module's folder that mentions the name, apart from those in JSON.
    fn for_each_native_body(&self, node: Id<Node>, mut visit: impl FnMut(&Body)) {
        let loaded = self.job.tree.nodes[node].module.files.iter().cloned();
        for file in loaded.chain(self.files_of_other_engine(node)) {
            if !file.name.ends_with(".json") && file.mentions(&self.name.text) {
                visit(&syntax::parse_body(&file).body);
            }
        }
    }

    /// The files of a module that only the other engine reads, such as a `.tf` file that a `.tofu` file replaces.
    fn files_of_other_engine(&self, node: Id<Node>) -> Vec<Arc<File>> {
        let (node, sources) = (&self.job.tree.nodes[node], &self.job.loader.sources);
        let folder = sources.world().relative(&node.real_folder);
        let is_loaded = |name: &str| {
            let mut files = node.module.files.iter();
            files.any(|file| name_of(Path::new(&file.name)) == name)
        };
        let names = sources.world().file_names(&folder);
        let others = names
            .iter()
            .filter(|name| is_configuration(name) && !is_loaded(name));
        let open = |name: &String| {
            sources
                .open(FileKind::Configuration, &folder.join(name))
                .ok()
        };
        others.filter_map(open).collect()
    }

    /// Notes the names that the other engine's files declare, and those of its files that cannot be searched.
    fn check_files_of_other_engine(&self, node: Id<Node>, found: &mut Occurrences) {
        for file in self.files_of_other_engine(node) {
            let parsed = (!file.name.ends_with(".json")).then(|| syntax::parse_body(&file));
            let Some(parsed) = parsed.filter(|it| it.error.is_none()) else {
                let reason = format!(
                    "{} has that name, is for the other engine, and is JSON or does not parse",
                    file.name
                );
                found
                    .obstacles
                    .extend(file.mentions(&self.name.text).then_some(reason));
                continue;
            };
            for block in &parsed.body.blocks {
                let names = match (block.kind.text.as_str(), self.name.is_local) {
                    ("locals", true) => block.body.attributes.iter().map(|it| &it.name).collect(),
                    ("variable", false) => Vec::from_iter(block.labels.first()),
                    _ => Vec::new(),
                };
                found
                    .taken_names
                    .extend(names.iter().map(|name| name.text.clone()));
            }
        }
    }

    fn setters(&self, node: Id<Node>, task: Option<&Task>, found: &mut Occurrences) {
        let tree = &self.job.tree;
        let Some((parent, call)) = tree.nodes[node].caller else {
            return self.inputs(task, found);
        };
        let caller = &tree.nodes[parent].module;
        let call = &caller.calls[call];
        let mut spans = Vec::from_iter(call.argument(&self.name.text).map(|it| it.name.span));
        let is_of_other_engine = |block: &Block| {
            caller
                .files
                .iter()
                .all(|file| file.whole().file != block.span.file)
        };
        self.for_each_native_body(parent, |body| {
            let blocks = body.blocks.iter().filter(|block| {
                // An override has no `source`. The other engine's file may call the module under any name.
                block.kind.text == "module"
                    && match block.body.get("source").and_then(Expr::as_text) {
                        Some(source) if is_of_other_engine(block) => {
                            Some(source) == call.source.as_ref()
                        }
                        _ => block.labels.iter().any(|it| it.text == call.name),
                    }
            });
            spans.extend(
                blocks.filter_map(|block| Some(block.body.assignment(&self.name.text)?.name.span)),
            );
        });
        spans
            .into_iter()
            .for_each(|span| self.add(span, Usage::Sets, found));
        found
            .taken_names
            .extend(call.arguments.iter().map(|it| it.name.text.clone()));
    }

    fn inputs(&self, task: Option<&Task>, found: &mut Occurrences) {
        let (inputs, name) = (&self.job.inputs, &self.name.text);
        for assignment in inputs
            .assignments
            .iter()
            .flatten()
            .filter(|assignment| assignment.name == *name)
        {
            self.add(assignment.name_span, Usage::Sets, found);
            if assignment.file.is_on_disk() && !is_plain_input(assignment) {
                let place = self.job.loader.sources.place(assignment.name_span);
                found.obstacles.insert(format!(
                    "it is set from {place}, which other code may read by that name"
                ));
            }
        }
        found.taken_names.extend(
            inputs
                .undeclared
                .iter()
                .map(|assignment| assignment.name.clone()),
        );
        if matches!(&self.job.job.completeness, InputCompleteness::Complete { elsewhere } if elsewhere.iter().any(|it| it == name))
        {
            found.obstacles.insert(
                "a `[[target]]` lists it in `elsewhere`, so a pipeline sets it by that name"
                    .to_owned(),
            );
        }
        self.refuse_reads_of_inputs(found);
        if let Some(task) = task
            && let Some(run) = &task.test_run
            && let Some(path) = task.run.as_ref().and_then(|it| it.defined_in.as_ref())
            && let Ok(file) = self.job.loader.sources.open(FileKind::Configuration, path)
        {
            self.in_test_file(&syntax::parse_body(&file).body, run, found);
        }
    }

    /// A Terragrunt file can read another's inputs by name, as in `include.root.inputs.size`.
    fn refuse_reads_of_inputs(&self, found: &mut Occurrences) {
        let name = &self.name.text;
        let spellings = [
            format!("inputs.{name}"),
            format!("inputs[\"{name}\"]"),
            format!("inputs, \"{name}\""),
        ];
        for file in self.job.loader.sources.files() {
            if file.name.ends_with(".hcl") && spellings.iter().any(|it| file.mentions(it)) {
                found
                    .obstacles
                    .insert(format!("{} reads that input by name", file.name));
            }
        }
    }

    fn in_module_file(&self, body: &Body, found: &mut Occurrences) {
        for block in &body.blocks {
            self.in_block(
                block,
                if self.name.is_local {
                    "locals"
                } else {
                    "variable"
                },
                Usage::Declares,
                found,
            );
            self.reads_in(&block.body, found);
        }
    }

    /// The file's other `run` blocks may test another module.
    fn in_test_file(&self, body: &Body, run: &str, found: &mut Occurrences) {
        for block in &body.blocks {
            if block.kind.text != "run" {
                self.in_block(block, "variable", Usage::Declares, found);
                self.in_block(block, "variables", Usage::Sets, found);
            } else if block.labels.iter().any(|label| label.text == run) {
                for inner in &block.body.blocks {
                    self.in_block(inner, "variables", Usage::Sets, found);
                }
            } else {
                continue;
            }
            self.reads_in(&block.body, found);
        }
    }

    /// Adds the name if the block is of this kind, and has it as its label or, with no label, as an argument.
    fn in_block(&self, block: &Block, kind: &str, usage: Usage, found: &mut Occurrences) {
        let name = match block.labels.first() {
            Some(label) => Some(label).filter(|it| it.text == self.name.text),
            None => block.body.assignment(&self.name.text).map(|it| &it.name),
        };
        if let Some(name) = name.filter(|_| block.kind.text == kind) {
            self.add(name.span, usage, found);
        }
    }

    fn reads_in(&self, body: &Body, found: &mut Occurrences) {
        for assignment in &body.attributes {
            self.reads(&assignment.value, found);
        }
        for block in &body.blocks {
            self.reads_in(&block.body, found);
        }
    }

    fn reads(&self, expr: &Expr, found: &mut Occurrences) {
        // Test files and overridden text belong to no module, so no resolver has seen them.
        let namespace = if self.name.is_local { "local" } else { "var" };
        expr.free_references(&mut Vec::new(), &mut |reference| {
            if let ExprKind::Reference(root, steps) = &reference.kind
                && root == namespace
                && let Some(step) = steps
                    .first()
                    .filter(|it| it.name() == Some(&self.name.text))
            {
                self.add(step.span, Usage::Reads, found);
            }
        });
    }

    /// The span may also cover quotes, a dot or the word `variable`.
    fn add(&self, span: Span, usage: Usage, found: &mut Occurrences) {
        let sources = &self.job.loader.sources;
        let Some(file) = sources.file(span) else {
            return;
        };
        let range = file.range(span);
        let start = memchr::memmem::rfind(&file.bytes[range.clone()], self.name.text.as_bytes());
        if let Some(start) = start.filter(|_| file.is_on_disk()) {
            found
                .places
                .insert((self.real_path(&file), range.start + start), usage);
        }
        if start.is_none() || !file.is_on_disk() || file.is_installed {
            found.obstacles.insert(format!(
                "the name in {} cannot be edited",
                sources.place(span)
            ));
        }
    }

    fn real_path(&self, file: &File) -> PathBuf {
        self.question
            .workspace
            .real(&self.question.project.root.join(path_of(file)))
    }
}

/// Whether an input's name is written for that input alone. A key of a data file or a Terragrunt local is not.
fn is_plain_input(assignment: &InputAssignment) -> bool {
    let name = name_of(Path::new(&assignment.file.name));
    if is_variable_file(name) {
        return true;
    }
    let text = String::from_utf8_lossy(&assignment.file.bytes);
    let cursor = Cursor::at(
        &text,
        assignment.name_span.start as usize,
        name.ends_with(".json"),
    );
    cursor
        .filter(|_| assignment.file.kind != FileKind::Data)
        .is_some_and(|cursor| match cursor.blocks.last() {
            Some(block) => block.kind == "variables",
            None => cursor.path == [PathStep::Attribute("inputs".into())],
        })
}
