//! Decides on the variables of some modules, none of which calls another.

use super::callers::{CallGraph, Member, resolved};
use super::inputs::{GivenValues, LooseEnds};
use super::possible::Possible;
use super::trial::{self, KnownRun};
use super::{Request, Retyped, Untyped, declaration};
use crate::analysis::infer::{self, NoType, Proposal, Usage};
use crate::base::ids::{Id, Table};
use crate::base::source::{File, Text};
use crate::base::world::paths::{self, folder_of};
use crate::commands::edit::{EditableFile, Patch};
use crate::lang::syntax::parse_body;
use crate::lang::value::{Mark, Type};
use crate::plan::config::{Loader, Variable};
use crate::plan::inputs::Inputs;
use crate::preflight::{Job, Prepared};
use crate::project::repository::{Survey, Task};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A module that has a chosen declaration, with what is known of it as a root.
struct User<'a> {
    prepared: Prepared<'a>,
    usage: Usage,
}

struct Round<'a> {
    loader: &'a Loader,
    survey: &'a Survey<'a>,
    graph: &'a CallGraph,
    users: HashMap<Id<Member>, User<'a>>,
    possible: Possible<'a>,
    files: HashMap<PathBuf, Option<Arc<EditableFile>>>,
}

/// A variable for which a type is proposed.
struct Typed {
    module: PathBuf,
    name: Text,
    /// The modules that have its declaration.
    owners: Vec<Id<Member>>,
}

/// Adds the types of the variables in these folders to the draft.
pub fn run(
    request: &Request<'_>,
    survey: &Survey<'_>,
    folders: &[&Path],
    retyped: &mut Retyped<'_>,
) -> anyhow::Result<()> {
    let loader = retyped.draft.loader();
    let world = loader.world();
    let graph = CallGraph::of(loader, &survey.inventory, request.flavor);
    let chosen: Vec<Id<Member>> = folders
        .iter()
        .filter_map(|folder| graph.in_folder(folder).first().copied())
        .collect();
    let sharers = with_sharers(loader, &graph, &chosen);
    let involved = graph.with_callers(sharers.iter().copied());
    let own_job = |&id: &Id<Member>| (id, request.job(world, &graph.members[id].folder));
    let jobs: HashMap<Id<Member>, Job> = involved.iter().map(own_job).collect();

    let loose_ends = LooseEnds::of(survey);
    let mut given: Table<Member, GivenValues> = graph.members.map(|_| GivenValues::default());
    let mut users = HashMap::default();
    let mut runs = Vec::new();
    let mut runs_of = graph.members.map(|_| 0..0);
    for &id in &involved {
        let member = &graph.members[id];
        let tasks = survey.tasks(
            survey
                .found
                .of_module(&world.absolute(&member.folder))
                .iter(),
        )?;
        for task in &tasks {
            given[id].add_task(task, loader, member);
        }
        loose_ends.add_to(&mut given[id], member, loader);
        // A called module is planned by itself only if it is chosen, or has inputs of its own.
        let has_inputs = tasks.iter().any(|task| !task.inputs.is_empty());
        if !member.callers.is_empty() && !sharers.contains(&id) && !has_inputs {
            continue;
        }
        let prepared = Prepared::new(loader, &jobs[&id], member.flavor);
        given[id].add_run(&prepared);
        let known = Vec::from_iter(trial::affordable(
            known_runs(&tasks, &prepared),
            prepared.tree.nodes.len(),
        ));
        let names = known
            .iter()
            .map(|run| (member.folder.clone(), run.name.clone()));
        retyped.inputs.extend(names);
        let first = runs.len();
        runs.extend(known);
        runs_of[id] = first..runs.len();
        if sharers.contains(&id) {
            let usage = Usage::of(&prepared.tree, &loader.sources);
            users.insert(id, User { prepared, usage });
        }
    }

    let mut round = Round {
        loader,
        survey,
        graph: &graph,
        users,
        possible: Possible::new(&graph, &given, &loader.sources),
        files: HashMap::default(),
    };
    let (typed, patches): (Vec<Typed>, Vec<Patch>) = (chosen.iter())
        .flat_map(|&it| round.decide(it, request, &mut retyped.decided, &mut retyped.untyped))
        .unzip();
    let mut affected_by: HashMap<&[Id<Member>], Vec<usize>> = HashMap::default();
    let affected: Vec<Vec<usize>> = (typed.iter())
        .map(|Typed { owners, .. }| {
            let reached = || graph.with_callers(owners.iter().copied()).into_iter();
            let runs = || reached().flat_map(|id| runs_of[id].clone()).collect();
            affected_by.entry(owners).or_insert_with(runs).clone()
        })
        .collect();
    let verdicts = trial::verdicts(&retyped.draft, &patches, &affected, &runs);

    let mut passed = Vec::new();
    for ((typed, patch), verdict) in typed.iter().zip(&patches).zip(verdicts) {
        if let Err(run) = verdict {
            retyped.untyped.push(Untyped {
                module: typed.module.clone(),
                name: typed.name.clone(),
                reason: format!(
                    "the type that its uses call for would change the results for {run}"
                ),
            });
            continue;
        }
        let owners = retyped.owners.entry(patch.file.path.clone()).or_default();
        owners.extend(
            typed
                .owners
                .iter()
                .map(|&id| graph.members[id].folder.clone()),
        );
        passed.push(patch);
    }
    drop(round);
    retyped.draft.accept(passed.into_iter());
    Ok(())
}

/// The runs of a root module: those that the survey found, and last the one with this command's own inputs.
fn known_runs(tasks: &[Task], own: &Prepared<'_>) -> Vec<KnownRun> {
    let mut runs = Vec::new();
    for task in tasks.iter().filter(|task| task.unit_file().is_none()) {
        let is_distinct =
            (task.run.as_ref()).is_some_and(|it| it.has_inputs() || it.workspace.is_some());
        let name = task.inputs.last().or(task.module.as_ref());
        if let Some(name) = name.filter(|_| is_distinct) {
            runs.extend(task.with_job(own.loader, |_, job| KnownRun {
                name: paths::display(name),
                job: job.clone(),
                flavor: own.flavor,
            }));
        }
    }
    let folder = paths::display(&own.job.request.folder);
    runs.push(KnownRun {
        name: format!("the inputs at hand in `{folder}`"),
        job: own.job.clone(),
        flavor: own.flavor,
    });
    runs
}

/// The members, and those that have one of their files.
fn with_sharers(loader: &Loader, graph: &CallGraph, members: &[Id<Member>]) -> HashSet<Id<Member>> {
    let mut all: HashSet<_> = members.iter().copied().collect();
    for &member in members {
        for file in &graph.members[member].module.files {
            all.extend(graph.sharing(&resolved(loader.world(), Path::new(&file.name))));
        }
    }
    all
}

impl Round<'_> {
    /// A patch for each chosen variable of a module that can be given a type. The others are added to `untyped`.
    fn decide(
        &mut self,
        member: Id<Member>,
        request: &Request<'_>,
        decided: &mut BTreeSet<(PathBuf, Text)>,
        untyped: &mut Vec<Untyped>,
    ) -> Vec<(Typed, Patch)> {
        let Member { folder, module, .. } = &self.graph.members[member];
        let sources = &self.loader.sources;
        let mut patches = Vec::new();
        for variable in module.variables.iter() {
            let Some(file) = sources.file(variable.header) else {
                continue;
            };
            let path = resolved(self.loader.world(), Path::new(&file.name));
            if variable.constraint.ty != Type::Any
                || variable.is_opaque
                || !request.selection.has(folder, &file.name, &variable.name)
                || !decided.insert((path.clone(), variable.name.clone()))
            {
                continue;
            }
            let (module, name) = (folder.clone(), variable.name.clone());
            match self.patch(&file, &path, variable) {
                Ok(patch) => {
                    let owners = self.graph.sharing(&path).to_vec();
                    patches.push((
                        Typed {
                            module,
                            name,
                            owners,
                        },
                        patch,
                    ));
                }
                Err(NoType { mut reason, span }) => {
                    if sources.file(span).is_some() {
                        reason += &format!(" ({})", sources.place(span));
                    }
                    untyped.push(Untyped {
                        module,
                        name,
                        reason,
                    });
                }
            }
        }
        patches
    }

    fn patch(&mut self, file: &File, path: &Path, variable: &Variable) -> Result<Patch, NoType> {
        let world = self.loader.world();
        let walked = &self.survey.inventory.files.walked;
        if !walked.contains(folder_of(&world.absolute(path))) {
            return Err(NoType::because(format!(
                "it is declared in `{}`, which modules outside the repository may share",
                paths::display(path)
            )));
        }
        let proposal = self.propose(path, &variable.name)?;
        let editable = self.files.entry(path.to_owned());
        let editable = editable.or_insert_with(|| EditableFile::read(world, &file.name));
        let patch = || {
            let editable = editable.clone().filter(|_| !file.name.ends_with(".json"))?;
            let parsed = parse_body(file);
            let block = parsed.body.blocks.iter().find(|block| {
                block.kind.text == "variable"
                    && block.labels.iter().any(|label| label.text == variable.name)
            })?;
            Some(Patch {
                file: editable,
                edits: declaration::edits(file, block, &proposal)?,
            })
        };
        patch().ok_or_else(|| {
            let ty = proposal.line();
            NoType::because(format!(
                "`{ty}` would fit, but must be written by hand here"
            ))
        })
    }

    /// One type for all the modules that have the declaration.
    fn propose(&mut self, path: &Path, name: &str) -> Result<Proposal, NoType> {
        let mut declarations = Vec::new();
        let mut samples = Vec::new();
        for member in self.graph.sharing(path) {
            let user = &self.users[member];
            let id = declaration_in(user, name)?;
            let tree = &user.prepared.tree;
            let given = self.possible.given(*member, &tree.root().variables[id])?;
            // The keys of a secret must not end up in a type.
            let mark = if tree.secret_flows.touches(id) {
                Mark::Secret
            } else {
                Mark::Plain
            };
            samples.extend(given.into_iter().map(|sample| sample.marked(mark)));
            declarations.push((user, id));
        }
        let usages: Vec<_> = declarations
            .iter()
            .map(|(user, id)| (&user.usage, *id))
            .collect();
        let proposal = infer::prove(&usages, samples)?;

        let defaults = proposal.defaults();
        for (User { prepared, .. }, id) in declarations {
            check_text(
                &prepared.inputs,
                id,
                &prepared.tree.root().variables[id],
                &proposal,
            )?;
            if !defaults.is_empty() {
                let secrets = prepared.secrets();
                if defaults
                    .iter()
                    .any(|default| secrets.touch(default.origin.span))
                {
                    return Err(NoType::because(
                        "its type would repeat a secret as the default of an attribute",
                    ));
                }
            }
        }
        Ok(proposal)
    }
}

/// The variable in a module that has its file, unless the module may do more with it than can be seen.
fn declaration_in(user: &User<'_>, name: &str) -> Result<Id<Variable>, NoType> {
    let module = user.prepared.tree.root();
    let quoted = format!("\"{name}\"");
    let redeclares = |file: &&Arc<File>| {
        let stem = paths::name_of(Path::new(&file.name)).split(".t").next();
        stem.is_some_and(|stem| stem.ends_with("override")) && file.mentions(&quoted)
    };
    if let Some(file) = module.files.iter().find(redeclares) {
        return Err(NoType::because(format!(
            "`{}` may override its declaration",
            file.name
        )));
    }
    module.variables.id(name).ok_or_else(|| {
        let folder = paths::display(&user.prepared.job.request.folder);
        NoType::because(format!("`{folder}` shares its file, and cannot be read"))
    })
}

/// The type decides whether the text of a `-var` or a `TF_VAR_` is a string or an expression.
fn check_text(
    inputs: &Inputs,
    id: Id<Variable>,
    variable: &Variable,
    proposal: &Proposal,
) -> Result<(), NoType> {
    let reads_alike = variable.takes_text_literally() == proposal.constraint.ty.is_primitive();
    match inputs.assignments[id]
        .iter()
        .find(|assignment| assignment.is_text() && !reads_alike)
    {
        Some(assignment) => Err(NoType::new(
            "a type would change how the text that sets it is read",
            assignment.value_span(),
        )),
        None => Ok(()),
    }
}
