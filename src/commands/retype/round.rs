//! Decides on the variables of some modules, none of which calls another.

use super::possible::Possible;
use super::reach::{Found, Member, Reach, resolved};
use super::supplies::{Supplies, read_value_files};
use super::{Edit, Kept, Request, Verdict, edit, trial};
use crate::analysis::infer::{self, NoType, Proposal, Usage};
use crate::base::ids::{Id, Table};
use crate::base::source::{File, Text};
use crate::base::world::paths;
use crate::lang::expr::Context;
use crate::lang::syntax::{Body, parse_body};
use crate::lang::value::{Mark, Type, Value};
use crate::plan::config::{Loader, Variable};
use crate::plan::inputs::Inputs;
use crate::preflight::{Job, Prepared};
use foldhash::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A module that has a chosen declaration, with what is known of it as a root.
struct User<'a> {
    prepared: Prepared<'a>,
    usage: Usage,
}

struct Round<'a> {
    loader: &'a Loader,
    found: &'a Found,
    reach: &'a Reach,
    users: HashMap<Id<Member>, User<'a>>,
    possible: Possible<'a>,
    parsed: HashMap<PathBuf, Body>,
}

/// Adds to the verdict. `loader` holds the edits of earlier rounds.
pub fn run(
    loader: &Loader,
    request: &Request<'_>,
    found: &Found,
    folders: &[&Path],
    verdict: &mut Verdict,
) {
    let reach = Reach::load(loader, found, request.flavor);
    let files = read_value_files(found, request.flavor, &loader.sources);
    let supplies = Supplies::new(loader, found, &reach, &files);
    let chosen: Vec<Id<Member>> = folders
        .iter()
        .filter_map(|folder| reach.in_folder(folder).first().copied())
        .collect();
    let sharers = with_sharers(loader, &reach, &chosen);

    // A called module is planned by itself only if it is chosen, or has files of its own.
    let mut roots = reach.with_callers(sharers.iter().copied());
    roots.retain(|id| {
        reach.members[*id].callers.is_empty()
            || sharers.contains(id)
            || !supplies.files[*id].is_empty()
    });
    let jobs: HashMap<Id<Member>, Job> = roots
        .iter()
        .map(|&id| (id, request.job(loader.world(), &reach.members[id].folder)))
        .collect();
    let mut at_hand: Table<Member, Vec<(Text, Value)>> = reach.members.map(|_| Vec::new());
    let mut users = HashMap::default();
    for &id in &roots {
        let prepared = Prepared::new(loader, &jobs[&id], reach.members[id].flavor);
        at_hand[id] = offered_values(&prepared);
        if sharers.contains(&id) {
            let usage = Usage::of(&prepared.tree, &loader.sources);
            users.insert(id, User { prepared, usage });
        }
    }

    let mut round = Round {
        loader,
        found,
        reach: &reach,
        users,
        possible: Possible::new(&reach, &supplies, &at_hand, &loader.sources),
        parsed: HashMap::default(),
    };
    let mut edits = Vec::new();
    for &member in &chosen {
        round.decide(member, request, &mut edits, verdict);
    }

    let mut inputs = Vec::new();
    for &id in &roots {
        let all = trial::known_inputs(loader, &reach, &supplies, id, jobs[&id].clone());
        verdict
            .inputs
            .extend(all.iter().map(trial::KnownInput::identity));
        let tree = Prepared::new(loader, &jobs[&id], reach.members[id].flavor).tree;
        inputs.extend(trial::affordable(all, tree.nodes.len()));
    }
    for (edit, input) in trial::remove_refuted(&mut edits, loader, &inputs) {
        verdict.kept.push(Kept {
            module: edit.module,
            name: edit.name,
            reason: format!("the type that its uses call for would change the results for {input}"),
        });
    }
    verdict.edits.extend(edits);
}

/// The members, and those that have one of their files.
fn with_sharers(
    loader: &Loader,
    reach: &Reach,
    members: &[Id<Member>],
) -> foldhash::HashSet<Id<Member>> {
    let mut all: foldhash::HashSet<_> = members.iter().copied().collect();
    for &member in members {
        for file in &reach.members[member].module.files {
            all.extend(reach.sharing(&resolved(loader.world(), Path::new(&file.name))));
        }
    }
    all
}

/// What flags and the environment offer, whether or not it wins.
fn offered_values(prepared: &Prepared<'_>) -> Vec<(Text, Value)> {
    let context = Context::for_constants(&prepared.loader.sources);
    let mut values = Vec::new();
    for (id, offers) in prepared.inputs.offers.with_ids() {
        let variable = &prepared.tree.root().variables[id];
        for offer in offers {
            let value = offer.evaluate(variable, &context, &mut Vec::new());
            values.push((
                variable.name.clone(),
                value.with_likely_secrets(&variable.name),
            ));
        }
    }
    values
}

impl Round<'_> {
    fn decide(
        &mut self,
        member: Id<Member>,
        request: &Request<'_>,
        edits: &mut Vec<Edit>,
        verdict: &mut Verdict,
    ) {
        let Member { folder, module, .. } = &self.reach.members[member];
        let sources = &self.loader.sources;
        for variable in module.variables.iter() {
            let Some(file) = sources.file(variable.header) else {
                continue;
            };
            let path = resolved(self.loader.world(), Path::new(&file.name));
            if variable.constraint.ty != Type::Any
                || variable.is_opaque
                || !request.selection.has(folder, &file.name, &variable.name)
                || !verdict
                    .decided
                    .insert((path.clone(), variable.name.clone()))
            {
                continue;
            }
            let name = variable.name.clone();
            let module = folder.clone();
            match self.changes(&file, &path, variable) {
                Ok(changes) => edits.push(Edit {
                    module,
                    name,
                    path,
                    file,
                    changes,
                }),
                Err(NoType { mut reason, span }) => {
                    if sources.file(span).is_some() {
                        reason += &format!(" ({})", sources.place(span));
                    }
                    verdict.kept.push(Kept {
                        module,
                        name,
                        reason,
                    });
                }
            }
        }
    }

    fn changes(
        &mut self,
        file: &Arc<File>,
        path: &Path,
        variable: &Variable,
    ) -> Result<Vec<edit::Change>, NoType> {
        if !self.found.holds(self.loader.world(), path) {
            return Err(NoType::because(format!(
                "it is declared in `{}`, which modules that are out of reach may share",
                paths::display(path)
            )));
        }
        let proposal = self.propose(path, &variable.name)?;
        let by_hand = || {
            NoType::because(format!(
                "`{}` would fit, but must be written by hand here",
                proposal.line()
            ))
        };
        if file.name.ends_with(".json") {
            return Err(by_hand());
        }
        let body = self
            .parsed
            .entry(path.to_owned())
            .or_insert_with(|| parse_body(file).body.clone());
        let block = body.blocks.iter().find(|block| {
            block.kind.text == "variable"
                && block.labels.iter().any(|label| label.text == variable.name)
        });
        block
            .and_then(|block| edit::changes(file, block, &proposal))
            .ok_or_else(by_hand)
    }

    /// One type for all the modules that have the declaration.
    fn propose(&mut self, path: &Path, name: &str) -> Result<Proposal, NoType> {
        let mut declarations = Vec::new();
        let mut samples = Vec::new();
        for member in self.reach.sharing(path) {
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
    match inputs.offers[id]
        .iter()
        .find(|offer| offer.is_text() && !reads_alike)
    {
        Some(offer) => Err(NoType::new(
            "a type would change how the text that sets it is read",
            offer.value_span(),
        )),
        None => Ok(()),
    }
}
