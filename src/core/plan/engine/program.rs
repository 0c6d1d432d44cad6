//! What can be learnt about a program without running it.

use crate::base::world::{Disk, World, paths};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// An ELF note, which the linker puts at the start of the file. It lets any build of tfguard recognise any other.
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

/// A program's file name, without `.exe`.
pub fn program_name(path: &OsStr) -> &str {
    let name = paths::name_of(Path::new(path));
    name.strip_suffix(".exe").unwrap_or(name)
}

/// A program on disk, looked at once.
pub struct Program {
    pub path: PathBuf,
    /// With links resolved.
    pub(super) real_path: PathBuf,
    /// Its first bytes, and its length. `None` if it may be run but not read.
    head: Option<(Vec<u8>, u64)>,
}

impl Program {
    pub(super) fn at(world: &dyn World, path: PathBuf) -> Program {
        Program {
            real_path: world.real_path(&path).unwrap_or_default(),
            head: Disk::head_of(&path),
            path,
        }
    }

    /// Whether it is a link to tfguard, a copy of it, or a script that runs it.
    pub(super) fn is_tfguard(&self) -> bool {
        match &self.head {
            None => false,
            Some(_) if self.script().is_some() => self.is_script_that_runs("tfguard"),
            Some((head, _)) if cfg!(target_os = "linux") => {
                memchr::memmem::find(head, &std::hint::black_box(&SIGNATURE).name).is_some()
            }
            Some(_) => Disk::own_program().and_then(|own| Disk::head_of(&own)) == self.head,
        }
    }

    pub(super) fn is_script_that_runs(&self, program: &str) -> bool {
        self.script().is_some_and(|script| names(script, program))
    }

    /// Whether it is a script with one of these in its text.
    pub(super) fn is_script_with(&self, texts: &[&str]) -> bool {
        self.script().is_some_and(|script| {
            let has = |text: &&str| memchr::memmem::find(script, text.as_bytes()).is_some();
            texts.iter().any(has)
        })
    }

    /// The start of its text, if it is a script.
    fn script(&self) -> Option<&[u8]> {
        let (head, _) = self.head.as_ref()?;
        let is_batch_file = (self.path.extension()).is_some_and(|end| end == "cmd" || end == "bat");
        (head.starts_with(b"#!") || is_batch_file).then_some(head)
    }
}

/// Whether a script names a program anywhere but in a comment.
fn names(script: &[u8], program: &str) -> bool {
    let is_code = |line: &&str| line.starts_with("#!") || !line.trim_start().starts_with('#');
    String::from_utf8_lossy(script)
        .lines()
        .filter(is_code)
        .flat_map(|line| line.split([' ', '\t', '"', '\'', '(', ')', '}', ';']))
        .any(|word| program_name(word.as_ref()) == program)
}
