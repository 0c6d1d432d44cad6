//! Which files a call such as `file(...)` may read, judged by the code alone.
//!
//! | Call | Pattern |
//! | --- | --- |
//! | `file("${path.module}/teams.yaml")` | exactly `teams.yaml` in the module's folder |
//! | `file("sites/${var.site}.yaml")` | `sites/*.yaml` in the root module's folder |
//! | `fileset("../teams", "*.json")` | `../teams/*.json` |
//! | `file(var.path)` | `*` |

use crate::base::world::{EntryKind, World, paths};
use crate::lang::functions::{Flow, signature};
use crate::lang::syntax::{Builtin, Expr, ExprKind};
use crate::plan::config::{Module, Target};
use std::path::{Path, PathBuf};

/// Stands for text that is not known. No real path holds it.
const UNKNOWN: char = '\0';
/// Stands for `path.module`, until a pattern is located.
const MODULE_FOLDER: char = '\u{1}';

/// How many expressions are looked at for one path. Locals can refer to each other without end.
const MAX_STEPS: usize = 64;

/// Whether a function's first argument names a file or a folder that it looks at.
pub fn reads_files(function: Builtin) -> bool {
    function.name().starts_with("file") || signature(function).flow == Flow::TemplateFile
}

/// Whether a file's name says that it is YAML, JSON or CSV.
pub fn is_data_file(path: &Path) -> bool {
    path.extension().is_some_and(|it| {
        ["yaml", "yml", "json", "csv"]
            .iter()
            .any(|known| it == *known)
    })
}

/// A path in which some parts are not known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PathPattern(String);

impl PathPattern {
    pub fn unknown() -> PathPattern {
        PathPattern(UNKNOWN.to_string())
    }

    /// The paths that a call of a function that [`reads_files`] may look at.
    pub fn of_call(function: Builtin, arguments: &[Expr], module: &Module) -> PathPattern {
        let text_of = |position: usize| {
            let mut text = String::new();
            match arguments.get(position) {
                Some(argument) => spell(argument, module, &mut text, &mut { MAX_STEPS }),
                None => text.push(UNKNOWN),
            }
            text
        };
        let mut text = text_of(0);
        if function == Builtin::FileSet {
            let glob = text_of(1);
            let start = glob
                .split(['*', '?', '[', '{', '\\'])
                .next()
                .unwrap_or_default();
            let end = glob[start.len()..]
                .rsplit(['*', '?', ']', '}', '\\'])
                .next()
                .unwrap_or_default();
            text = format!("{text}/{start}{UNKNOWN}{}", end.trim_start_matches('/'));
        }
        PathPattern(text)
    }

    pub fn is_exact(&self) -> bool {
        !self.0.contains(UNKNOWN)
    }

    /// Whether even the folder at which the path starts is not known.
    pub fn starts_unknown(&self) -> bool {
        self.0.starts_with(UNKNOWN)
    }

    /// The text with which the last name of every match ends.
    pub fn ending(&self) -> &str {
        self.0
            .rsplit([UNKNOWN, MODULE_FOLDER, '/'])
            .next()
            .unwrap_or_default()
    }

    /// The absolute pattern, for a call in `module` when the engine runs in `root`.
    pub fn locate(&self, module: &Path, root: &Path) -> PathBuf {
        let path = match self.0.strip_prefix(MODULE_FOLDER) {
            Some(rest) => module.join(rest.trim_start_matches('/')),
            None => root.join(&self.0),
        };
        paths::clean(&path)
    }
}

/// The deepest folder that a located pattern names in full.
pub fn known_folder(pattern: &Path) -> PathBuf {
    let is_known = |name: &&std::ffi::OsStr| !name.as_encoded_bytes().contains(&(UNKNOWN as u8));
    pattern.iter().take_while(is_known).collect()
}

/// The files that match a located pattern, where each unknown part stays within one name. Hidden files do not match.
pub fn matching_files(pattern: &Path, world: &dyn World) -> Vec<PathBuf> {
    let folder = known_folder(pattern);
    let rest = pattern
        .strip_prefix(&folder)
        .unwrap_or(Path::new(""))
        .to_owned();
    if rest.as_os_str().is_empty() {
        return Vec::from_iter(world.is_file(&folder).then_some(folder));
    }
    let mut found = vec![(folder, EntryKind::Folder)];
    for name in &rest {
        let name = name.to_string_lossy();
        let fitting = |(folder, _): &(PathBuf, EntryKind)| -> Vec<(PathBuf, EntryKind)> {
            let entries = world.list(folder).unwrap_or_default().into_iter();
            entries
                .filter(|entry| fits(&name, entry.name.to_str().unwrap_or_default()))
                .map(|entry| (folder.join(entry.name), entry.kind))
                .collect()
        };
        let folders = found.iter().filter(|(_, kind)| *kind != EntryKind::File);
        found = folders.flat_map(fitting).collect();
    }
    found.retain(|(path, kind)| match kind {
        EntryKind::Link => world.is_file(path),
        kind => *kind == EntryKind::File,
    });
    found.into_iter().map(|(path, _)| path).collect()
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, pieces)) = pattern.split_once(UNKNOWN) else {
        return pattern == name;
    };
    let (middle, end) = pieces.rsplit_once(UNKNOWN).unwrap_or(("", pieces));
    let inner = name
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end));
    let rest = middle
        .split(UNKNOWN)
        .fold(inner, |rest, piece| Some(rest?.split_once(piece)?.1));
    rest.is_some() && !(start.is_empty() && name.starts_with('.'))
}

/// Appends what is known of the text that an expression gives.
fn spell(expr: &Expr, module: &Module, text: &mut String, steps_left: &mut usize) {
    let Some(fewer) = steps_left.checked_sub(1) else {
        return text.push(UNKNOWN);
    };
    *steps_left = fewer;
    let expr = expr.ungrouped();
    if let Some(literal) = expr.as_text() {
        text.push_str(literal);
    } else if let ExprKind::Template(parts) = &expr.kind {
        parts
            .iter()
            .for_each(|part| spell(part, module, text, steps_left));
    } else if let Some([path]) = expr.as_builtin(Builtin::AbsPath) {
        spell(path, module, text, steps_left);
    } else if let Some([format, arguments @ ..]) = expr.as_builtin(Builtin::Format)
        && let Some(format) = format.as_text()
        && format.matches('%').count() == arguments.len()
        && format.matches("%s").count() == arguments.len()
    {
        let mut arguments = arguments.iter();
        for piece in format.split("%s") {
            text.push_str(piece);
            arguments
                .next()
                .into_iter()
                .for_each(|argument| spell(argument, module, text, steps_left));
        }
    } else {
        match module.target_of(expr) {
            Some((Target::Local(id), [])) => {
                spell(&module.locals[id].value, module, text, steps_left)
            }
            Some((Target::PathModule, _)) if text.is_empty() => text.push(MODULE_FOLDER),
            Some((Target::PathRoot | Target::PathCwd, _)) if text.is_empty() => text.push('.'),
            _ => text.push(UNKNOWN),
        }
    }
}
