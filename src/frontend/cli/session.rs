//! What the commands about one module share: its settings, its engine, and the job of a `plan` in it.

use super::CommandContext;
use super::target::TargetOption;
use crate::base::flavor::Flavor;
use crate::base::world::paths;
use crate::plan::config::{Loader, is_module};
use crate::plan::inputs::{AutomaticFiles, Flag};
use crate::preflight::settings::{Settings, Target};
use crate::preflight::{InputCompleteness, Job, Prepared, chosen_flavor};
use crate::project::repository::Task;
use anyhow::{anyhow, bail};
use std::path::Path;
use std::sync::Arc;

pub struct Session {
    pub loader: Loader,
    pub flavor: Flavor,
    pub job: Job,
}

impl Session {
    /// The run that a layout has in the folder, such as a Terragrunt unit. A folder that holds a module can do without.
    fn open_run(place: &CommandContext) -> anyhow::Result<Option<Session>> {
        match Session::open_named_run(place, &place.folder, None) {
            Err(_) if is_module(&*place.world, &place.folder) => Ok(None),
            opened => opened,
        }
    }

    /// What `--target` names or, without it, the run that a layout has in the folder.
    pub fn open_chosen(
        place: &CommandContext,
        target: &TargetOption,
    ) -> anyhow::Result<Option<Session>> {
        let Some((module, name)) = target.parts(&*place.world, &place.folder) else {
            return Session::open_run(place);
        };
        match target.find(&*place.world, &place.folder) {
            Ok(target) => target
                .map(|target| Session::open_target(place, target))
                .transpose(),
            Err(error) => Ok(Some(
                Session::open_named_run(place, &place.folder.join(module), name)?.ok_or(error)?,
            )),
        }
    }

    fn open_named_run(
        place: &CommandContext,
        folder: &Path,
        name: Option<&str>,
    ) -> anyhow::Result<Option<Session>> {
        let loader = Loader::new(place.world.clone());
        let surveyed = || Task::named(folder, name?, &loader);
        let Some(task) = Task::in_folder(folder, name, &loader)
            .or_else(surveyed)
            .transpose()?
        else {
            return Ok(None);
        };
        let flavor = task.rules();
        Ok(task.into_job(loader).map(|(loader, mut job)| {
            let flags = place.flags.iter().map(|flag| Arc::new(flag.clone()) as _);
            job.request.sources.extend(flags);
            job.siblings = None;
            Session {
                loader,
                flavor,
                job,
            }
        }))
    }

    pub fn open(place: &CommandContext) -> anyhow::Result<Session> {
        if !is_module(&*place.world, &place.folder) {
            let folder = paths::display(&place.folder);
            bail!(
                "there is no `.tf` file in `{folder}`; run this in a module, or name one with `-chdir=DIR`"
            );
        }
        Session::open_even_if_empty(place)
    }

    pub fn open_even_if_empty(place: &CommandContext) -> anyhow::Result<Session> {
        let world = &*place.world;
        let settings =
            Settings::for_folder(world, &place.folder).map_err(|broken| anyhow!(broken.message))?;
        let flavor = chosen_flavor(world, &settings).unwrap_or(Flavor::OpenTofu);
        let files = AutomaticFiles::default();
        let job = Job::of_plan(
            world,
            &place.folder,
            &place.flags,
            files,
            InputCompleteness::Prompted,
            Arc::new(settings),
        );
        Ok(Session {
            loader: Loader::new(place.world.clone()),
            flavor,
            job,
        })
    }

    /// The `plan` that a `[[target]]` stands for. Flags on the command line come after its files.
    fn open_target(place: &CommandContext, target: Target) -> anyhow::Result<Session> {
        let is_generated = |file: &Path| target.generated.as_ref().is_some_and(|it| it.has(file));
        let files = target.var_files.iter().filter(|file| !is_generated(file));
        let files = files.map(|file| Flag::File(paths::relative(file, &target.module)));
        let mut session = Session::open(&CommandContext {
            world: place.world.clone(),
            folder: paths::relative(&target.module, place.world.working_folder()),
            flags: files.chain(place.flags.iter().cloned()).collect(),
        })?;
        let Target {
            workspace,
            has_unknown_workspace,
            generated,
            elsewhere,
            ..
        } = target;
        session.job.workspace =
            workspace.or(session.job.workspace.filter(|_| !has_unknown_workspace));
        session.job.generated_files = generated;
        session.job.completeness = InputCompleteness::Complete { elsewhere };
        Ok(session)
    }

    pub fn prepare(&self) -> Prepared<'_> {
        Prepared::new(&self.loader, &self.job, self.flavor)
    }
}
