//! Variable files as sources of values, and what can be wrong with one as a whole.

use super::{Collector, Content, SourceKind, ValueSource};
use crate::base::flavor::Flavor;
use crate::base::source::{File, FileKind, Sources};
use crate::base::words;
use crate::base::world::{ReadError, World, paths};
use crate::lang::diagnostic::{Code, Diagnostic, Message, plain};
use crate::lang::syntax::{self, Block, Parsed};
use crate::lang::value::print;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub fn is_variable_file(name: &str) -> bool {
    name.strip_suffix(".json")
        .unwrap_or(name)
        .ends_with(".tfvars")
}

/// Whether the engine loads a file of this name from the root module's folder unasked.
pub fn is_automatic(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// Among automatic files, the engine loads the lowest rank first, and equal ones by name.
pub fn automatic_rank(name: &str) -> impl Ord + use<> {
    name.contains(".auto.")
}

/// The path of a file as it is passed to `-var-file` for a module in `folder`.
pub fn as_argument(world: &dyn World, file: &Path, folder: &Path) -> PathBuf {
    as_argument_by(|path| world.real_path(path), file, folder)
}

/// The same, for a caller that has its own way to resolve links.
pub fn as_argument_by(
    real_path: impl Fn(&Path) -> Option<PathBuf>,
    file: &Path,
    folder: &Path,
) -> PathBuf {
    let real = |path: &Path| real_path(path).unwrap_or_else(|| path.to_owned());
    let way = paths::relative(&real(paths::folder_of(file)), &real(folder));
    way.join(file.file_name().unwrap_or_default())
}

/// The files in the root module's folder that the engine loads unasked.
#[derive(Clone, Default)]
pub struct AutomaticFiles {
    /// Those that must not be read, such as encrypted ones.
    pub excluded: Vec<String>,
    /// The names to choose from, where many runs share one listing of the folder.
    pub listed: Option<Vec<String>>,
}

impl ValueSource for AutomaticFiles {
    fn collect(&self, collector: &mut Collector<'_>) {
        let world = collector.sources.world();
        let listed = self.listed.clone();
        let mut names = listed.unwrap_or_else(|| world.file_names(collector.folder));
        // The engine skips a `terraform.tfvars` that is a dangling link, but not a `*.auto.tfvars`.
        let exists = |name: &str| world.kind(&collector.folder.join(name)).is_ok();
        names.retain(|name| is_automatic(name) && (name.contains(".auto.") || exists(name)));
        names.sort_by_key(|name| automatic_rank(name));
        for name in names {
            collector.next_source();
            if self.excluded.contains(&name) {
                collector.may_set_anything();
            } else {
                collect_file(collector, SourceKind::AutomaticFile, Path::new(&name));
            }
        }
    }
}

pub struct VariableFile {
    pub file: Arc<File>,
    pub parsed: Arc<Parsed>,
    pub is_json: bool,
}

pub fn read_variable_file(
    path: &Path,
    flavor: Flavor,
    sources: &Sources,
) -> Result<VariableFile, ReadError> {
    let name = paths::name_of(path);
    // OpenTofu goes by the content when the name does not tell.
    let is_json = |bytes: &[u8]| {
        let may_guess = flavor == Flavor::OpenTofu && !name.ends_with(".tfvars");
        name.ends_with(".json") || (may_guess && bytes.trim_ascii_start().starts_with(b"{"))
    };
    let decode = |bytes: Vec<u8>| {
        if is_json(&bytes) {
            syntax::json::decode(bytes)
        } else {
            bytes
        }
    };
    // Scripts pass the null device for "no file". Unlike a pipe, it is known to set nothing.
    let file = if path == Path::new("/dev/null") {
        sources.add(FileKind::Values, "/dev/null".to_owned(), Vec::new())
    } else {
        sources.open_with(FileKind::Values, path, decode)?
    };
    let is_json = is_json(&file.bytes);
    let parsed = if is_json {
        syntax::json::parse_assignments(&file)
    } else {
        syntax::parse_values(&file)
    };
    Ok(VariableFile {
        file,
        parsed,
        is_json,
    })
}

pub fn syntax_error(read: &VariableFile) -> Option<Diagnostic> {
    let error = read.parsed.error.as_ref()?.diagnostic();
    let Some(program) = super::encrypted_by(&read.file) else {
        return Some(error);
    };
    let summary = plain!(
        "the variable file `{}` is encrypted with {program}",
        read.file.name
    );
    Some(Diagnostic::load_error(Code::SYNTAX_ERROR, summary).at(read.file.span(0..0), ""))
}

/// Collects each assignment of a file, whose path starts at the root module's folder.
pub fn collect_file(collector: &mut Collector<'_>, kind: SourceKind, path: &Path) {
    let read = match read_variable_file(
        &collector.folder.join(path),
        collector.flavor,
        collector.sources,
    ) {
        Ok(read) => read,
        Err(error) => {
            let problem = unreadable(&**collector.sources.world(), collector.folder, path, &error);
            collector.inputs.problems.extend(problem);
            return collector.may_set_anything();
        }
    };
    if let Some(error) = syntax_error(&read) {
        collector.report(error);
        collector.may_set_anything();
    } else {
        for block in &read.parsed.body.blocks {
            collector.report(stray_block(block));
            collector.may_set_anything();
        }
        let content = if read.is_json {
            Content::Json
        } else {
            Content::Native
        };
        for assignment in &read.parsed.body.attributes {
            collector.assign(
                kind,
                &assignment.name.text,
                assignment.name.span,
                content(assignment.value.clone()),
            );
        }
    }
    collector.inputs.files.push(read);
}

/// `None` for a pipe, which the engine can still read.
pub fn unreadable(
    world: &dyn World,
    folder: &Path,
    path: &Path,
    error: &ReadError,
) -> Option<Diagnostic> {
    let refused = |summary: Message| Diagnostic::load_error(Code::UNREADABLE_FILE, summary);
    // A `-var` that was misspelt as `-var-file` may hold a secret.
    if let (ReadError::Missing, Some((head, _))) = (error, path.to_string_lossy().split_once('='))
        && print::is_identifier(head)
    {
        let misplaced = refused(plain!("the variable file `{head}=...` does not exist"));
        return Some(misplaced.help(plain!("to set one variable, write `-var {head}=...`")));
    }
    if path.as_os_str().is_empty() {
        return Some(
            refused("`-var-file` names no file".into())
                .help("a shell variable in the flag may be unset"),
        );
    }
    let name = world.name_of(&folder.join(path));
    let because = |reason: &str| refused(plain!("the variable file `{name}` {reason}"));
    Some(match error {
        ReadError::Stream => return None,
        ReadError::TooLarge => Diagnostic::file_too_large(&name),
        ReadError::Directory => because("is a folder"),
        ReadError::Other(error) => because(&format!("cannot be read: {error}")),
        ReadError::Missing if world.is_link(&folder.join(path)) => because("is a link to nothing"),
        ReadError::Missing => {
            because("does not exist").help_if(where_else(world, folder, path).map(Message::plain))
        }
    })
}

fn where_else(world: &dyn World, folder: &Path, path: &Path) -> Option<String> {
    if path.starts_with("~") {
        return Some("the shell does not expand `~` after `=`; write `$HOME`".to_owned());
    }
    if world.is_file(path) {
        let moved = paths::display(&as_argument(world, path, folder));
        return Some(format!(
            "paths start at the `-chdir` folder; write `-var-file={moved}`"
        ));
    }
    let siblings = world.file_names(folder.join(path).parent()?);
    let siblings = siblings
        .iter()
        .map(String::as_str)
        .filter(|name| is_variable_file(name));
    words::choices(
        &path.file_name()?.to_string_lossy(),
        "variable file",
        siblings,
    )
}

fn stray_block(block: &Block) -> Diagnostic {
    let help = match (block.kind.text.as_str(), block.labels.first()) {
        ("variable", Some(name)) => plain!(
            "declare it in a `.tf` file, and write `{} = VALUE` here",
            name.text
        ),
        (name, _) => plain!("add `=`: `{name} = {{ ... }}`"),
    };
    let summary = "a variable file holds assignments, and this is a block";
    Diagnostic::load_error(Code::SYNTAX_ERROR, summary)
        .at(block.kind.span, "")
        .help(help)
}
