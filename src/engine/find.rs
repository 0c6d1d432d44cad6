//! Which engine to run, and where it is. It is never tfguard itself.

use super::program::{is_script_that_runs, is_tfguard, program_name};
use crate::flavor::Flavor;
use crate::world::World;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The engine that the user asked for.
pub struct Choice {
    /// A name or a path. `None` if nothing says which.
    pub wanted: Option<OsString>,
}

fn flavor_of(path: &OsStr) -> Option<Flavor> {
    Flavor::ALL
        .into_iter()
        .find(|flavor| program_name(path).starts_with(flavor.program()))
}

impl Choice {
    /// `link` is the engine that tfguard is named after, if it is. Only a path to that same engine refines it.
    pub fn new(
        world: &dyn World,
        link: Option<Flavor>,
        from_settings: impl FnOnce() -> Option<Flavor>,
    ) -> Choice {
        let variable = world
            .variable("TFGUARD_ENGINE")
            .filter(|wanted| !wanted.is_empty() && (link.is_none() || flavor_of(wanted) == link));
        Choice {
            wanted: variable.or_else(|| {
                link.or_else(from_settings)
                    .map(|flavor| flavor.program().into())
            }),
        }
    }

    /// `dead_ends` are the shims that have led back to tfguard.
    pub fn find(&self, world: &dyn World, dead_ends: &[PathBuf]) -> Option<PathBuf> {
        let first = |program: &OsStr| engines(world, program).find(|at| !dead_ends.contains(at));
        let Some(wanted) = &self.wanted else {
            return Flavor::ALL
                .into_iter()
                .find_map(|flavor| first(flavor.program().as_ref()));
        };
        // A path that leads back to tfguard, as a link does, stands for the engine of that name.
        first(wanted).or_else(|| {
            let leads_back = !dead_ends.is_empty() || is_tfguard(wanted.as_ref());
            first(flavor_of(wanted).filter(|_| leads_back)?.program().as_ref())
        })
    }

    /// Whose rules apply to the engine at `found`, or to the chosen one if there is none.
    pub fn flavor(&self, found: Option<&Path>) -> Option<Flavor> {
        flavor_of(found.map(Path::as_os_str).or(self.wanted.as_deref())?)
    }
}

/// Whether a program with one engine's name is a link to the other engine, or a script that runs it.
pub fn leads_to_other_engine(world: &dyn World, path: &Path) -> bool {
    let real = world.real_path(path).unwrap_or_default();
    let own = flavor_of(path.as_os_str());
    let mut others = Flavor::ALL.into_iter().filter(|other| Some(*other) != own);
    others.any(|other| {
        program_name(real.as_os_str()).contains(other.program())
            || is_script_that_runs(path, other.program())
    })
}

/// The first program of this name on `PATH` that is not tfguard.
pub fn search(world: &dyn World, program: &OsStr) -> Option<PathBuf> {
    engines(world, program).next()
}

fn engines(world: &dyn World, program: &OsStr) -> impl Iterator<Item = PathBuf> + use<> {
    let candidates = which::which_in_all(
        program.to_owned(),
        world.variable("PATH"),
        world.working_folder().to_owned(),
    );
    let candidates = candidates.into_iter().flatten();
    candidates.filter(|candidate| !is_tfguard(candidate))
}
