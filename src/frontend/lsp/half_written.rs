//! Finds the modules that the text at the cursor sets, even while its file does not parse or sets nothing yet.

use super::question::{MAX_JOBS, Question, Section};
use super::runs::{self, Task};
use super::subject::receiving_nodes;
use crate::base::flavor::Flavor;
use crate::base::ids::Id;
use crate::base::world::Overlay;
use crate::plan::config::{Loader, Node, is_module};
use crate::preflight::{InputCompleteness, Job, Prepared, chosen_flavor};
use crate::project::discovery::FileRole;
use crate::project::repository::{self, Choice};
use std::sync::Arc;

type Visit<'v> = &'v mut dyn FnMut(Prepared<'_>);

/// Tries one way after another to load the document's jobs, until one leads to a module with variables. The text may
/// have been changed for that, so only the modules' declarations are of use.
pub fn for_each_receiver(question: &Question<'_>, mut visit: impl FnMut(&Prepared<'_>, Id<Node>)) {
    let ways: &[fn(&Question<'_>, Visit<'_>) -> Option<()>] = match question.section {
        Section::Inputs => &[as_it_is, as_it_last_parsed, without_inputs, nearest_module],
        Section::Arguments(_) => &[with_only_the_call],
        Section::Data | Section::Other => &[],
    };
    for way in ways {
        let mut is_found = false;
        way(question, &mut |job| {
            for node in receiving_nodes(question, &job.tree) {
                if job.tree.nodes[node].module.variables.len() > 0 {
                    is_found = true;
                    visit(&job, node);
                }
            }
        });
        if is_found {
            return;
        }
    }
}

/// A loader for which the document has another text.
pub fn loader_with(question: &Question<'_>, text: &str) -> Loader {
    let (loader, world) = question.view.loader();
    let mut world = Overlay::over(world);
    world.write(&question.document.path, text.as_bytes());
    loader.with_world(Arc::new(world))
}

/// The document's tasks or, while it does not parse, those that it had when it last did.
pub fn tasks(question: &Question<'_>) -> Vec<Arc<Task>> {
    let mut tasks = match &question.document.last_whole {
        Some((_, earlier)) if !question.project.is_whole(question.document) => {
            question.narrowed(earlier.clone())
        }
        _ => question.tasks(),
    };
    tasks.truncate(MAX_JOBS);
    tasks
}

fn visit_tasks(loader: &Loader, tasks: &[Arc<Task>], visit: Visit<'_>) -> Option<()> {
    for task in tasks {
        runs::with_prepared(loader, task, &mut *visit);
    }
    Some(())
}

fn as_it_is(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    let tasks = question.tasks();
    visit_tasks(
        &question.view.loader().0,
        &tasks[..tasks.len().min(MAX_JOBS)],
        visit,
    )
}

fn as_it_last_parsed(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    let (text, _) = question.document.last_whole.as_ref()?;
    visit_tasks(&loader_with(question, text), &tasks(question), visit)
}

/// A Terragrunt file mostly names its module above its `inputs`.
fn without_inputs(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    let document = question.document;
    let (above, _) = document.text[..question.offset].rsplit_once("\ninputs")?;
    let loader = loader_with(question, &format!("{above}\n"));
    let plan = repository::plan(&loader, &Choice::Paths(vec![document.path.clone()])).ok()?;
    runs::with_prepared(&loader, plan.tasks.first()?, visit)
}

fn nearest_module(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    let role = FileRole::of(&question.document.path);
    matches!(role, Some(FileRole::Variables | FileRole::Test)).then_some(())?;
    visit_nearest_module(question, &question.view.loader().0, visit)
}

fn visit_nearest_module(question: &Question<'_>, loader: &Loader, visit: Visit<'_>) -> Option<()> {
    let world = loader.world();
    let mut folders = question.document.path.ancestors().skip(1);
    let folder = world.relative(folders.find(|folder| is_module(world, folder))?);
    let job = Job {
        data_folder: Some(folder.join(".terraform")),
        ..Job::portable(
            world,
            &folder,
            &[],
            InputCompleteness::Prompted,
            Arc::default(),
        )
    };
    let flavor = chosen_flavor(world, &job.settings).unwrap_or(Flavor::OpenTofu);
    visit(Prepared::new(loader, &job, flavor));
    Some(())
}

/// Replaces the document by just the `module` block at the cursor, with its `source` and `version` and nothing else.
fn with_only_the_call(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    let block = question.cursor.as_ref()?.blocks.first()?;
    let line = |name: &str| {
        let value = block.string_argument(&question.document.text, name)?;
        Some(format!("{name} = {value}\n"))
    };
    let (source, version) = (line("source")?, line("version").unwrap_or_default());
    let call = format!(
        "module \"{}\" {{\n{source}{version}}}\n",
        block.label.as_ref()?
    );
    let loader = loader_with(question, &call);
    // The module's own `init` may have installed the child, or that of a root module which calls it.
    let mut is_found = false;
    let mut visit = |job: Prepared<'_>| {
        if !is_found && !receiving_nodes(question, &job.tree).is_empty() {
            is_found = true;
            visit(job);
        }
        is_found
    };
    let mut is_done = false;
    visit_nearest_module(question, &loader, &mut |job| is_done = visit(job));
    for task in tasks(question) {
        is_done = is_done || runs::with_prepared(&loader, &task, &mut visit) == Some(true);
    }
    Some(())
}
