//! What can be told of a program without running it.

use crate::world::{Disk, paths};
use std::ffi::OsStr;
use std::path::Path;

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

/// A program's file name, without `.exe`.
pub fn program_name(path: &OsStr) -> &str {
    let name = paths::name_of(Path::new(path));
    name.strip_suffix(".exe").unwrap_or(name)
}

/// Whether a program is a link to tfguard, a copy of it, or a script that runs it.
pub(super) fn is_tfguard(path: &Path) -> bool {
    let Some(candidate) = Disk::head_of(path) else {
        return false;
    };
    if is_script(path, &candidate.0) {
        return names(&candidate.0, "tfguard");
    }
    if cfg!(target_os = "linux") {
        return memchr::memmem::find(&candidate.0, &std::hint::black_box(&SIGNATURE).name)
            .is_some();
    }
    Disk::own_program().and_then(|own| Disk::head_of(&own)) == Some(candidate)
}

pub(super) fn is_script_that_runs(path: &Path, program: &str) -> bool {
    Disk::head_of(path).is_some_and(|(head, _)| is_script(path, &head) && names(&head, program))
}

/// Whether a program is a script with one of these in its text.
pub(super) fn is_script_with(path: &Path, texts: &[&str]) -> bool {
    Disk::head_of(path).is_some_and(|(head, _)| {
        let has = |text: &&str| memchr::memmem::find(&head, text.as_bytes()).is_some();
        is_script(path, &head) && texts.iter().any(has)
    })
}

fn is_script(path: &Path, head: &[u8]) -> bool {
    head.starts_with(b"#!")
        || path
            .extension()
            .is_some_and(|extension| extension == "cmd" || extension == "bat")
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
