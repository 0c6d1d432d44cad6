//! The work of `tfguard infer`: gives untyped variables the types that their uses call for, and keeps only those
//! under which every known input gives the same results.

mod edit;
mod trial;

pub use edit::{Edit, apply, masked};

use crate::config::{Loader, Variable};
use crate::disclosure::Secrets;
use crate::flavor::Flavor;
use crate::ids::Id;
use crate::infer::Usage;
use crate::inputs::{Flag, Inputs};
use crate::preflight::{Job, Knowledge, Prepared};
use crate::repository::variable_file_sets;
use crate::value::{Type, Value};
use crate::world::paths;
use crate::{parallel, words};

/// A set of inputs that the module is known to get.
pub struct KnownInput {
    /// For a message.
    pub name: String,
    pub job: Job,
}

/// The edits that are safe, and for each variable that stays `any`, its name and why.
#[derive(Default)]
pub struct Verdict {
    pub edits: Vec<Edit>,
    pub kept: Vec<(String, String)>,
}

/// The module with its automatic files, with each other variable file that belongs to it, and with the flags.
pub fn known_inputs(
    loader: &Loader,
    own: &Job,
    flags: &[Flag],
    _flavor: Flavor,
) -> anyhow::Result<Vec<KnownInput>> {
    let world = loader.world();
    let folder = world.relative(&own.request.folder);
    let input = |name: String, flags: &[Flag]| {
        let knowledge = Knowledge::Partial {
            set_by_other_files: Default::default(),
            is_library: false,
        };
        let job = Job::portable(world, &folder, flags, knowledge, own.settings.clone());
        KnownInput {
            name,
            job: Job {
                data_folder: own.data_folder.clone(),
                ..job
            },
        }
    };
    const AT_HAND: &str = "the inputs at hand";
    let mut inputs = vec![input(AT_HAND.to_owned(), &[])];

    for files in variable_file_sets(loader, &folder) {
        let files = files
            .iter()
            .map(|file| crate::inputs::as_argument(world, file, &folder));
        let files: Vec<_> = files.collect();
        let names: Vec<String> = files.iter().map(|file| paths::display(file)).collect();
        let flags: Vec<Flag> = files.into_iter().map(Flag::File).collect();
        inputs.push(input(names.join(" + "), &flags));
    }
    if !flags.is_empty() {
        inputs.push(input(AT_HAND.to_owned(), flags));
    }
    Ok(inputs)
}

pub fn retype(prepared: &Prepared<'_>, inputs: &[KnownInput]) -> Verdict {
    let Prepared {
        loader,
        flavor,
        tree,
        ..
    } = prepared;
    let supplied = parallel::map(inputs, "reading input", |input| {
        Prepared::new(loader, &input.job, *flavor).inputs
    });
    let usage = Usage::of(tree, &loader.sources);
    let secrets = prepared.secrets();

    let variables = &tree.root().variables;
    let mut reasons = variables.table(|_| None);
    let mut candidates = Vec::new();
    for (id, variable) in variables.with_ids() {
        if variable.constraint.ty == Type::Any && !variable.is_opaque {
            match candidate(prepared, &usage, &secrets, id, &supplied) {
                Ok(edit) => candidates.push(trial::Candidate::new(id, edit)),
                Err(reason) => reasons[id] = Some(reason),
            }
        }
    }
    for (id, input) in trial::remove_refuted(&mut candidates, loader, inputs, *flavor) {
        reasons[id] = Some(format!(
            "the type that its uses call for would change the results for {input}"
        ));
    }

    let with_names = variables.names().zip(reasons.iter());
    Verdict {
        edits: candidates
            .into_iter()
            .map(|candidate| candidate.edit)
            .collect(),
        kept: with_names
            .filter_map(|(name, reason)| Some((name.to_owned(), reason.clone()?)))
            .collect(),
    }
}

/// The edit that gives a variable its type, or why there is none.
fn candidate(
    prepared: &Prepared<'_>,
    usage: &Usage,
    secrets: &Secrets<'_>,
    id: Id<Variable>,
    supplied: &[Inputs],
) -> Result<Edit, String> {
    let sources = &prepared.loader.sources;
    let variable = &prepared.tree.root().variables[id];
    let default = variable.default.as_ref().map(|(written, _)| written);
    let mut samples: Vec<&Value> = default.into_iter().collect();
    samples.extend(
        supplied
            .iter()
            .filter_map(|inputs| inputs.supplied[id].value()),
    );
    // The keys of a secret must not end up in a type.
    let is_secret = prepared.tree.secret_flows.touches(id);
    samples.retain(|sample| !sample.is_collection() || (!is_secret && !has_secret_keys(sample)));

    let proposal = usage
        .propose(id, &samples)
        .map_err(|no| match sources.file(no.span) {
            Some(_) => format!("{} ({})", no.reason, sources.place(no.span)),
            None => no.reason,
        })?;
    if proposal
        .defaults()
        .iter()
        .any(|default| secrets.touch(default.origin.span))
    {
        return Err("its type would repeat a secret as the default of an attribute".to_owned());
    }
    if default.is_some_and(|default| proposal.constraint.accept(default).is_err()) {
        return Err(format!(
            "its uses call for `{}`, which its default does not fit",
            words::shorten(&proposal.line(), 80)
        ));
    }
    // A one-line block is laid out anew, and so its default would be part of the diff.
    let edit =
        Edit::new(variable, &proposal, sources).filter(|edit| !secrets.touch(edit.replaced()));
    edit.ok_or_else(|| {
        format!(
            "`{}` would fit, but must be written by hand here",
            proposal.line()
        )
    })
}

fn has_secret_keys(value: &Value) -> bool {
    (value.as_mapping().is_some() && value.mark > crate::value::Mark::Plain)
        || value.children().any(has_secret_keys)
}
