//! Finds the module that a file of values is for, even while the file does not parse or sets nothing yet.

use super::checks;
use super::question::Question;
use crate::base::flavor::Flavor;
use crate::base::world::Overlay;
use crate::base::world::paths::name_of;
use crate::plan::config::{Loader, is_module};
use crate::plan::inputs::is_variable_file;
use crate::preflight::{InputCompleteness, Job, Prepared, chosen_flavor};
use std::sync::Arc;

type Visit<'v> = &'v mut dyn FnMut(Prepared<'_>);

/// Visits the jobs of the first way that leads to a module with variables. Only their declarations are of use.
pub fn for_each_job(question: &Question<'_>, mut visit: impl FnMut(&Prepared<'_>)) {
    let ways: [fn(&Question<'_>, Visit<'_>) -> Option<()>; 4] =
        [as_it_is, as_it_last_parsed, without_inputs, nearest_module];
    for way in ways {
        let mut is_found = false;
        way(question, &mut |job| {
            if job.tree.root().variables.len() > 0 {
                is_found = true;
                visit(&job);
            }
        });
        if is_found {
            return;
        }
    }
}

fn as_it_is(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    question.for_each_job(visit);
    Some(())
}

fn loader_with(question: &Question<'_>, text: &str) -> Loader {
    let mut world = Overlay::over(question.loader.sources.world().clone());
    world.write(&question.document.path, text.as_bytes());
    Loader::new(Arc::new(world))
}

fn as_it_last_parsed(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    let (text, task) = question.document.last_whole.as_ref()?;
    checks::with_prepared(&loader_with(question, text), task, visit);
    Some(())
}

/// A Terragrunt file mostly names its module above its `inputs`.
fn without_inputs(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    let document = question.document;
    let (above, _) = document.text[..question.offset].rsplit_once("\ninputs")?;
    let loader = loader_with(question, &format!("{above}\n"));
    let planned = checks::plan(&loader, std::slice::from_ref(&document.path), false).ok()?;
    checks::with_prepared(&loader, planned.tasks.first()?, visit);
    Some(())
}

fn nearest_module(question: &Question<'_>, visit: Visit<'_>) -> Option<()> {
    let world = question.loader.world();
    let file = Some(&question.document.path).filter(|file| is_variable_file(name_of(file)))?;
    let mut folders = file.ancestors().skip(1);
    let folder = world.relative(folders.find(|folder| is_module(world, folder))?);
    let job = Job::portable(
        world,
        &folder,
        &[],
        InputCompleteness::Prompted,
        Arc::default(),
    );
    let flavor = chosen_flavor(world, &job.settings).unwrap_or(Flavor::OpenTofu);
    visit(Prepared::new(&question.loader, &job, flavor));
    Some(())
}
