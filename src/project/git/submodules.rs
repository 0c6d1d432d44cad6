//! Tells a submodule that is not checked out from a wrong path. A plain `git clone` leaves its folder empty.

use crate::base::world::World;
use std::path::{Path, PathBuf};

/// The folder of the submodule in which an absolute path lies, if that submodule is not checked out.
pub fn absent_submodule(world: &dyn World, path: &Path) -> Option<PathBuf> {
    let is_empty = |folder: &PathBuf| {
        world
            .list(folder)
            .map_or(true, |entries| entries.is_empty())
    };
    let in_repository = |top: &Path| {
        let text = world.read(&top.join(".gitmodules")).ok()?;
        let text = String::from_utf8_lossy(&text);
        let mut folders = text
            .lines()
            .filter_map(path_on)
            .map(|folder| top.join(folder));
        folders
            .find(|folder| path.starts_with(folder))
            .filter(is_empty)
    };
    path.ancestors().find_map(in_repository)
}

/// The value in a line such as `path = vendor/net`.
fn path_on(line: &str) -> Option<&str> {
    let (key, value) = line.split_once('=')?;
    key.trim()
        .eq_ignore_ascii_case("path")
        .then(|| value.trim().trim_matches('"'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzing::world_of;

    #[test]
    fn only_a_listed_folder_with_nothing_in_it_is_absent() {
        let listed =
            b"[submodule \"a\"]\n\tpath = vendor/a\n[submodule \"b\"]\n\tpath = vendor/b\n";
        let world = world_of(&[(".gitmodules", listed), ("vendor/b/main.tf", b"")]);
        let absent = |path: &str| absent_submodule(&world, &world.working_folder().join(path));
        assert_eq!(
            absent("vendor/a/modules/net"),
            Some(world.working_folder().join("vendor/a"))
        );
        assert_eq!(absent("vendor/b/typo"), None);
        assert_eq!(absent("vendor/ab"), None);
    }
}
