//! Which engine to run, and where it is. It is never tfguard itself.

use crate::flavor::Flavor;
use crate::world::{Disk, World, paths};
use std::ffi::{OsStr, OsString};

use std::path::{Path, PathBuf};

/// An ELF note, which the linker puts at the start of the file. By it, any build of tfguard knows any other.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".note.tfguard"))]
#[used]
static SIGNATURE: Note = Note {
    sizes_and_type: [16, 0, 1],
    name: *b"tfguard wrapper\0",
};

#[repr(C)]
struct Note {
    sizes_and_type: [u32; 3],
    name: [u8; 16],
}

/// The engine that the user asked for.
pub struct Choice {
    /// A name or a path. `None` if nothing says which.
    pub wanted: Option<OsString>,
}

/// A program's file name, without `.exe`.
pub fn program_name(path: &OsStr) -> &str {
    let name = paths::name_of(Path::new(path));
    name.strip_suffix(".exe").unwrap_or(name)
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

    pub fn find(&self, world: &dyn World) -> Option<PathBuf> {
        let Some(wanted) = &self.wanted else {
            return Flavor::ALL
                .into_iter()
                .find_map(|flavor| search(world, flavor.program().as_ref()));
        };
        // A path that leads back to tfguard, as a link does, stands for the engine of that name.
        search(world, wanted).or_else(|| {
            search(
                world,
                flavor_of(wanted)
                    .filter(|_| is_tfguard(wanted.as_ref()))?
                    .program()
                    .as_ref(),
            )
        })
    }

    /// Whose rules apply to the engine at `found`, or to the chosen one if there is none.
    pub fn flavor(&self, found: Option<&Path>) -> Option<Flavor> {
        flavor_of(found.map(Path::as_os_str).or(self.wanted.as_deref())?)
    }
}

/// The first program of this name on `PATH` that is not tfguard.
pub fn search(world: &dyn World, program: &OsStr) -> Option<PathBuf> {
    let mut candidates = which::which_in_all(
        program,
        world.variable("PATH"),
        world.working_folder().to_owned(),
    )
    .ok()?;
    candidates.find(|candidate| !is_tfguard(candidate))
}

/// Whether a program is a link to tfguard, a copy of it, or a script that runs it.
fn is_tfguard(path: &Path) -> bool {
    let Some(candidate) = Disk::head_of(path) else {
        return false;
    };
    let is_script = candidate.0.starts_with(b"#!")
        || path
            .extension()
            .is_some_and(|extension| extension == "cmd" || extension == "bat");
    if is_script {
        let runs_it = |line: &str| {
            line.split([' ', '\t', '"', '\'', '(', ')', '}', ';'])
                .any(|word| program_name(word.as_ref()) == "tfguard")
        };
        return String::from_utf8_lossy(&candidate.0)
            .lines()
            .any(|line| !line.trim_start().starts_with('#') && runs_it(line));
    }
    if cfg!(target_os = "linux") {
        return memchr::memmem::find(&candidate.0, &std::hint::black_box(&SIGNATURE).name)
            .is_some();
    }
    Disk::own_program().and_then(|own| Disk::head_of(&own)) == Some(candidate)
}
