//! `.tftest.hcl` and `.tofutest.hcl` files, in which each `run` block is one set of inputs.
//!
//! ```hcl
//! run "too_small" {
//!   variables { size = 0 }
//!   expect_failures = [var.size]
//! }
//! ```
//!
//! This gives a run of the module beside `tests` with `size = 0`, in which a failed validation of `var.size` is no error.

mod expectations;
mod read;
mod values;

use super::jobs::{UnknownValues, as_source};
use super::{Certainty, JobBuilder, Layout, Run, RunJob, Runner, Runs, UncheckedKind};
use crate::base::flavor::Flavor;
use crate::base::world::World;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::plan::config::{NOT_PINNED, RemoteModule, is_local_source};
use crate::plan::engine::PartialReach;
use crate::plan::inputs::ValueSource;
use crate::preflight::settings::Settings;
use crate::project::discovery::{Inventory, Modules, automatic_names};
use expectations::Expectations;
use read::TestRun;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use values::TestValues;

pub struct TestFiles;

impl Layout for TestFiles {
    fn add_runs(&self, inventory: &Inventory<'_>, found: &mut Runs) {
        for file in &inventory.files.tests {
            add_file(file, inventory, found);
        }
    }
}

fn add_file(file: &Path, inventory: &Inventory<'_>, found: &mut Runs) {
    let modules = &inventory.modules;
    let Some(owner) = owner_of(file, modules) else {
        let reason = "it lies in no module; list it in `exclude`";
        found.leave_out(UncheckedKind::TestFile, file, reason);
        return;
    };
    let tests = read::runs(file, &inventory.loader.sources.scratch());
    let Some(tests) = tests.filter(|_| name_of(file).ends_with(".hcl")) else {
        let reason = "it is JSON, or cannot be read; list it in `exclude`";
        found.leave_out(UncheckedKind::TestFile, file, reason);
        return;
    };
    // The engine loads the automatic files in the tests' folder too.
    let mut files = Vec::new();
    if folder_of(file) != owner {
        let names = automatic_names(inventory.world(), folder_of(file));
        files.extend(names.iter().map(|name| file.with_file_name(name)));
    }
    for (position, test) in tests.into_iter().enumerate() {
        let name = test.name.clone();
        let source = test.source.as_ref().filter(|source| !source.is_empty());
        let remote = source.and_then(|it| RemoteModule::parse(it, test.version.as_deref()));
        let located = match &remote {
            Some(remote) => fetched_module(remote, inventory.world()),
            None => module_under_test(&test, owner, modules)
                .map(|module| (module, Certainty::Certain))
                .ok_or_else(|| "is not in the repository".to_owned()),
        };
        let (module, certainty) = match located {
            Ok(located) => located,
            Err(why) => {
                let reason = format!("the module of the run `{name}` {why}");
                let left_out = found.leave_out(UncheckedKind::TestFile, file, reason);
                left_out.dependencies.remote_modules.extend(remote);
                continue;
            }
        };
        let expectations = Expectations {
            file: file.to_owned(),
            position,
        };
        let runner = TestRunner {
            file: file.to_owned(),
            owner: owner.to_owned(),
            position,
            test,
        };
        let mut run = Run::new(module, runner, format!("the test's run `{name}`"));
        run.files.clone_from(&files);
        run.defined_in = Some(file.to_owned());
        run.dependencies.modules.push(owner.to_owned());
        run.dependencies.remote_modules.extend(remote);
        run.certainty = certainty;
        run.adjust_with(found.hidden_declarations(&run.module));
        run.adjust_with(expectations);
        found.claimed.extend(files.iter().cloned());
        found.runs.push(run);
    }
}

/// The module in whose folder the `test` command is run.
fn owner_of<'a>(file: &Path, modules: &'a Modules) -> Option<&'a Path> {
    let mut folder = folder_of(file);
    if name_of(folder) == "tests" && modules.at(folder_of(folder)).is_some() {
        folder = folder_of(folder);
    }
    Some(&modules[modules.around(folder).next()?].folder)
}

fn fetched_module(
    remote: &RemoteModule,
    world: &dyn World,
) -> Result<(PathBuf, Certainty), String> {
    match remote.find(world) {
        Ok(fetched) if fetched.is_current => Ok((fetched.folder, Certainty::Certain)),
        Ok(fetched) => Ok((fetched.folder, Certainty::Guess(NOT_PINNED))),
        Err(why) => Err(format!("is {remote}, which {why}")),
    }
}

fn module_under_test(test: &TestRun, owner: &Path, modules: &Modules) -> Option<PathBuf> {
    let Some(source) = &test.source else {
        return Some(owner.to_owned());
    };
    let folder = paths::clean(&owner.join(source.as_str()));
    (is_local_source(source) && modules.at(&folder).is_some()).then_some(folder)
}

/// The `test` command, at one `run` block.
struct TestRunner {
    file: PathBuf,
    /// The module in whose folder `test` is run, which need not be the one under test.
    owner: PathBuf,
    /// The block's position among the file's `run` blocks.
    position: usize,
    test: TestRun,
}

const TARGETED: PartialReach = PartialReach::OfPlan(
    "the run's `plan_options` may keep the plan from this, so it is only a warning",
);

impl Runner for TestRunner {
    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &JobBuilder<'_>) -> RunJob {
        let world = builder.world;
        // A test gets its owner's automatic files, whichever module it tests.
        let (automatic_files, mut inputs) = builder.automatic_files(&self.owner, settings);
        let has_files =
            !inputs.is_empty() || !automatic_files.excluded.is_empty() || !run.files.is_empty();
        // OpenTofu gives the files in `tests` to a test beside the module too, and Terraform does not.
        let engines_differ = folder_of(&self.file) == self.owner
            && !automatic_names(world, &self.owner.join("tests")).is_empty();
        let mut sources: Vec<Arc<dyn ValueSource>> = Vec::new();
        if engines_differ || (run.module != self.owner && has_files) {
            sources.push(Arc::new(UnknownValues));
        } else {
            sources.push(Arc::new(automatic_files));
            sources.extend(builder.file_flags(run).iter().map(as_source));
        }
        sources.push(Arc::new(TestValues {
            file: self.file.clone(),
            run: self.position,
        }));
        let mut job = builder.partial(run, sources, settings);
        job.unfollowed.overridden.clone_from(&self.test.overridden);
        job.enforces_checks = true;
        job.partial_reach = self.test.is_targeted.then_some(TARGETED);
        inputs.extend(run.files.iter().chain([&self.file]).cloned());
        RunJob {
            flavor: only_engine(&self.file, world),
            test_run: Some(self.test.name.to_string()),
            ..RunJob::new(job, inputs)
        }
    }
}

/// Only OpenTofu reads `a.tofutest.hcl`, and if that exists, only Terraform reads `a.tftest.hcl`.
fn only_engine(file: &Path, world: &dyn World) -> Option<Flavor> {
    let Some(stem) = name_of(file).strip_suffix(".tftest.hcl") else {
        return Some(Flavor::OpenTofu);
    };
    let is_replaced = world.is_file(&file.with_file_name(format!("{stem}.tofutest.hcl")));
    is_replaced.then_some(Flavor::Terraform)
}
