//! Reading a variable file, and what is wrong with one as a whole.

use crate::diagnostic::{Code, Diagnostic, words};
use crate::functions::Flavor;
use crate::source::{self, File, Limit, ReadError, Sources, Span, paths};
use crate::syntax::{self, Block, Parsed};
use std::path::Path;
use std::sync::Arc;

pub struct VariableFile {
    pub file: Arc<File>,
    pub parsed: Parsed,
    pub is_json: bool,
}

pub fn read_variable_file(
    path: &Path,
    flavor: Flavor,
    sources: &Sources,
) -> Result<VariableFile, ReadError> {
    // Scripts pass the null device for "no file". Unlike a pipe, it is known to set nothing.
    let bytes = if path == Path::new("/dev/null") {
        Vec::new()
    } else {
        source::read(path)?
    };
    let name = paths::from_start(path);
    let looks_like_json = flavor == Flavor::OpenTofu
        && !name.ends_with(".tfvars")
        && bytes.trim_ascii_start().starts_with(b"{");
    let is_json = name.ends_with(".json") || looks_like_json;
    let file = sources.add(
        name,
        if is_json {
            syntax::json::decode(bytes)
        } else {
            bytes
        },
    );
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

/// The syntax errors of a file that belongs to no module.
pub fn parse_alone(path: &Path, sources: &Sources) -> Vec<Diagnostic> {
    match read_variable_file(path, Flavor::Terraform, sources) {
        Ok(read) => {
            super::secrets::conceal(&read, None);
            read.parsed
                .error
                .iter()
                .map(|error| error.diagnostic())
                .collect()
        }
        Err(error) => unreadable(Path::new(""), path, &error)
            .into_iter()
            .collect(),
    }
}

/// `None` for a pipe, which the engine can still read.
pub fn unreadable(folder: &Path, path: &Path, error: &ReadError) -> Option<Diagnostic> {
    let name = paths::from_start(&folder.join(path));
    // A `-var` that was misspelt as `-var-file` may hold a secret.
    if let (ReadError::Missing, Some((head, _))) = (error, path.to_string_lossy().split_once('='))
        && crate::value::print::is_identifier(head)
    {
        let misplaced = Diagnostic::load_error(
            Code::UnreadableFile,
            format!("the variable file `{head}=...` does not exist"),
        );
        return Some(misplaced.help(format!("to set one variable, write `-var {head}=...`")));
    }
    let refused = |reason: &str| {
        Diagnostic::load_error(
            Code::UnreadableFile,
            format!("the variable file `{name}` {reason}"),
        )
    };
    Some(match error {
        _ if path.as_os_str().is_empty() => {
            Diagnostic::load_error(Code::UnreadableFile, "`-var-file` names no file")
                .help("a shell variable in the flag may be unset")
        }
        ReadError::Stream => return None,
        ReadError::TooLarge => {
            Diagnostic::past_limit(&format!("`{name}`"), Limit::FileSize, Span::NONE)
        }
        ReadError::Directory => refused("is a folder"),
        ReadError::Other(error) => refused(&format!("cannot be read: {error}")),
        ReadError::Missing if folder.join(path).is_symlink() => refused("is a link to nothing"),
        ReadError::Missing => refused("does not exist").help_if(where_else(folder, path)),
    })
}

fn where_else(folder: &Path, path: &Path) -> Option<String> {
    if path.starts_with("~") {
        return Some("the shell does not expand `~` after `=`; write `$HOME`".to_owned());
    }
    if path.is_file() {
        let moved = paths::display(&super::as_argument(path, folder));
        return Some(format!(
            "paths start at the `-chdir` folder; write `-var-file={moved}`"
        ));
    }
    let siblings = source::file_names(folder.join(path).parent()?).ok()?;
    let siblings = siblings
        .iter()
        .map(String::as_str)
        .filter(|name| super::is_variable_file(name));
    words::choices(
        &path.file_name()?.to_string_lossy(),
        "variable file",
        siblings,
    )
}

pub fn block_problem(block: &Block) -> Diagnostic {
    let help = match (block.kind.text.as_str(), block.labels.first()) {
        ("variable", Some(name)) => format!(
            "declare it in a `.tf` file, and write `{} = VALUE` here",
            name.text
        ),
        (name, _) => format!("add `=`: `{name} = {{ ... }}`"),
    };
    let summary = "a variable file holds assignments, and this is a block";
    Diagnostic::load_error(Code::SyntaxError, summary)
        .at(block.kind.span, "")
        .help(help)
}
