//! Which engine to run, and where it is. It is never tfguard itself.

use super::program::{Program, program_name};
use crate::base::flavor::Flavor;
use crate::base::world::World;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// The engine that the user asked for.
pub struct EngineChoice {
    /// A name or a path. `None` if nothing says which.
    pub wanted: Option<OsString>,
}

fn flavor_of(path: &OsStr) -> Option<Flavor> {
    Flavor::ALL
        .into_iter()
        .find(|flavor| program_name(path).starts_with(flavor.program()))
}

impl EngineChoice {
    /// `link` is set if tfguard was started through a link named `tofu` or `terraform`. `TFGUARD_ENGINE` then counts
    /// only if it names that same engine.
    pub fn new(
        world: &dyn World,
        link: Option<Flavor>,
        from_settings: impl FnOnce() -> Option<Flavor>,
    ) -> EngineChoice {
        let variable = world
            .variable("TFGUARD_ENGINE")
            .filter(|wanted| !wanted.is_empty() && (link.is_none() || flavor_of(wanted) == link));
        EngineChoice {
            wanted: variable.or_else(|| {
                link.or_else(from_settings)
                    .map(|flavor| flavor.program().into())
            }),
        }
    }

    /// `looping_shims` are skipped: they have started tfguard again in place of an engine.
    pub fn find(&self, world: &dyn World, looping_shims: &[PathBuf]) -> Option<Program> {
        let first = |program: &OsStr| {
            engines(world, program).find(|found| !looping_shims.contains(&found.path))
        };
        let Some(wanted) = &self.wanted else {
            return Flavor::ALL
                .into_iter()
                .find_map(|flavor| first(flavor.program().as_ref()));
        };
        // A path that leads back to tfguard, as a link does, stands for the engine of that name.
        first(wanted).or_else(|| {
            let leads_back =
                !looping_shims.is_empty() || Program::at(world, wanted.into()).is_tfguard();
            first(flavor_of(wanted).filter(|_| leads_back)?.program().as_ref())
        })
    }

    /// The path of the engine that was found, or else what was asked for.
    pub fn name<'a>(&'a self, found: Option<&'a Program>) -> Option<&'a OsStr> {
        let path = found.map(|program| program.path.as_os_str());
        path.or(self.wanted.as_deref())
    }

    /// Which engine it is. `None` if that is unclear, as for a link named `terraform` that leads to `tofu`.
    pub fn flavor(&self, found: Option<&Program>) -> Option<Flavor> {
        flavor_of(self.name(found)?).filter(|_| !found.is_some_and(leads_to_other_engine))
    }
}

/// Whether a program with one engine's name is a link to the other engine, or a script that runs it.
fn leads_to_other_engine(program: &Program) -> bool {
    let own = flavor_of(program.path.as_os_str());
    let mut others = Flavor::ALL.into_iter().filter(|other| Some(*other) != own);
    others.any(|other| {
        program_name(program.real_path.as_os_str()).contains(other.program())
            || program.is_script_that_runs(other.program())
    })
}

/// The first program of this name on `PATH` that is not tfguard.
pub fn search(world: &dyn World, program: &OsStr) -> Option<Program> {
    engines(world, program).next()
}

fn engines<'w>(world: &'w dyn World, program: &OsStr) -> impl Iterator<Item = Program> + use<'w> {
    let paths = which::which_in_all(
        program.to_owned(),
        world.variable("PATH"),
        world.working_folder().to_owned(),
    );
    let candidates = paths
        .into_iter()
        .flatten()
        .map(|path| Program::at(world, path));
    candidates.filter(|candidate| !candidate.is_tfguard())
}
