//! Reading a variable file, and finding the secrets in it even when it does not parse.

use crate::config::Tree;
use crate::diagnostic::{Code, Diagnostic, words};
use crate::functions::Flavor;
use crate::source::{self, File, Limit, ReadError, Sources, Span, paths};
use crate::syntax::{self, Block, Parsed};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub struct VariableFile {
    pub file: Arc<File>,
    pub parsed: Parsed,
    pub is_json: bool,
}

pub fn read_variable_file(path: &Path, flavor: Flavor, sources: &Sources) -> Result<VariableFile, ReadError> {
    let (bytes, name) = (source::read(path)?, paths::from_start(path));
    let looks_like_json =
        flavor == Flavor::OpenTofu && !name.ends_with(".tfvars") && bytes.trim_ascii_start().starts_with(b"{");
    let is_json = name.ends_with(".json") || looks_like_json;
    let file = sources.add(name, if is_json { syntax::json::decode(bytes) } else { bytes });
    let parsed = if is_json { syntax::json::parse_assignments(&file) } else { syntax::parse_values(&file) };
    Ok(VariableFile { file, parsed, is_json })
}

/// The syntax errors of a file that belongs to no module.
pub fn parse_alone(path: &Path, sources: &Sources) -> Vec<Diagnostic> {
    match read_variable_file(path, Flavor::Terraform, sources) {
        Ok(read) => {
            conceal_secrets(&read, None);
            read.parsed.error.iter().map(|error| error.diagnostic()).collect()
        }
        Err(error) => unreadable(Path::new(""), path, &error).into_iter().collect(),
    }
}

/// `None` for a pipe, which the engine can still read.
pub fn unreadable(folder: &Path, path: &Path, error: &ReadError) -> Option<Diagnostic> {
    let name = paths::from_start(&folder.join(path));
    let refused =
        |reason: &str| Diagnostic::load_error(Code::UnreadableFile, format!("the variable file `{name}` {reason}"));
    Some(match error {
        _ if path.as_os_str().is_empty() => Diagnostic::load_error(Code::UnreadableFile, "`-var-file` names no file")
            .help("a shell variable in the flag may be unset"),
        ReadError::Stream => return None,
        ReadError::TooLarge => Diagnostic::past_limit(&format!("`{name}`"), Limit::FileSize, Span::NONE),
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
        return Some(format!("paths start at the `-chdir` folder; write `-var-file={moved}`"));
    }
    let siblings = source::file_names(folder.join(path).parent()?).ok()?;
    let siblings = siblings.iter().map(String::as_str).filter(|name| super::is_variable_file(name));
    words::choices(&path.file_name()?.to_string_lossy(), "variable file", siblings)
}

pub fn block_problem(block: &Block) -> Diagnostic {
    let help = match (block.kind.text.as_str(), block.labels.first()) {
        ("variable", Some(name)) => format!("declare it in a `.tf` file, and write `{} = VALUE` here", name.text),
        (name, _) => format!("add `=`: `{name} = {{ ... }}`"),
    };
    let summary = "a variable file holds assignments, and this is a block";
    Diagnostic::load_error(Code::SyntaxError, summary).at(block.kind.span, "").help(help)
}

/// A name that is not declared may be a misspelt secret, or another module's.
pub fn may_be_secret(tree: &Tree, name: &str) -> bool {
    tree.root().variables.position(name).is_none_or(|index| tree.nodes[0].secret_variables[index])
}

/// Without a module, every value may be a secret.
pub fn conceal_secrets(read: &VariableFile, tree: Option<&Tree>) {
    let (file, parsed) = (&*read.file, &read.parsed);
    let is_secret = |name: &str| tree.is_none_or(|tree| may_be_secret(tree, name));
    for assignment in parsed.body.attributes.iter().filter(|assignment| is_secret(&assignment.name.text)) {
        let value = file.range(assignment.value.span);
        // A comment after a secret is often its old value.
        let end = if read.is_json { value.end } else { file.line(file.line_of(value.end)).end.max(value.end) };
        file.conceal(file.span(value.start..end));
    }
    for block in &parsed.body.blocks {
        file.conceal(Span { start: block.header().end, end: block.span.end });
    }
    let Some(error) = &parsed.error else { return };
    let unread = file.range(parsed.unread);
    for span in [Some(error.span), error.related.map(|(span, _)| span)].into_iter().flatten() {
        let line = file.line(file.line_of(file.range(span).start));
        if line.end > unread.start && !tree.is_some_and(|tree| is_harmless(read, tree, unread.start..line.end)) {
            let start = line.start.max(unread.start);
            let is_declared = |name: &str| tree.is_some_and(|tree| tree.root().variables.get(name).is_some());
            file.conceal(file.span(start + assignment_head(&file.bytes[start..line.end], is_declared)..line.end));
        }
    }
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..)
}

/// The length of a leading `name =` or `"name":`, if the name is declared.
fn assignment_head(line: &[u8], is_declared: impl Fn(&str) -> bool) -> usize {
    let start = line.iter().take_while(|byte| b" \t{,\"".contains(byte)).count();
    let end = start + line[start..].iter().take_while(|byte| is_word_byte(byte)).count();
    let head = end + line[end..].iter().take_while(|byte| b" \t\"=:".contains(byte)).count();
    let kept = head - usize::from(head > end + 1 && line[head - 1] == b'"');
    if is_declared(&String::from_utf8_lossy(&line[start..end])) { kept } else { 0 }
}

/// Whether broken text can only belong to variables that are not secret. A slip can mangle a secret's name, or hide it
/// in another value, so in a module with secrets that holds only for one assignment on one line.
fn is_harmless(read: &VariableFile, tree: &Tree, text: Range<usize>) -> bool {
    let is_filler = |line: &[u8]| match line.trim_ascii() {
        [b'#', ..] | [b'/', b'/', ..] => !read.is_json,
        other => matches!(other, [] | b"{"),
    };
    let lines: Vec<&[u8]> =
        read.file.bytes[text].split(|&byte| byte == b'\n').filter(|line| !is_filler(line)).collect();
    let starts_plainly = |line: &[u8]| assignment_head(line, |name| !may_be_secret(tree, name)) > 0;
    let assignments = |line: &[u8]| line.iter().filter(|&&byte| byte == if read.is_json { b':' } else { b'=' }).count();
    // An assignment at the margin may be to a name that is not declared, which an unclosed bracket has swallowed.
    let is_at_margin = |line: &[u8]| !line.starts_with(if read.is_json { b"     " } else { b" " });
    match lines[..] {
        [only] if tree.nodes[0].secret_variables.contains(&true) => starts_plainly(only) && assignments(only) <= 1,
        [first, ..] if !tree.nodes[0].secret_variables.contains(&true) => {
            starts_plainly(first)
                && lines.iter().all(|line| !is_at_margin(line) || assignments(line) == 0 || starts_plainly(line))
        }
        _ => false,
    }
}
