//! What a quick search of a module's text shows, at a small part of the cost of parsing it.
//!
//! ```hcl
//! variable "site" {}                                          # declares `site`
//! module "net" { source = "../net" }                          # calls ../net
//! locals { site = file("${path.module}/${var.site}.yaml") }   # may read *.yaml in its folder
//! locals { shared = "../../data/teams.yaml" }                 # a path that may climb into `data`
//! ```
//!
//! The search also sees comments and strings, so it may find too much. That only makes a check look at more modules.

use super::file_reads::{PathPattern, reads_files};
use crate::base::source::Span;
use crate::base::world::paths;
use crate::lang::syntax::{Builtin, ExprKind, parse_expression};
use crate::plan::config::{Module, is_local_source};
use memchr::memmem::Finder;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

#[derive(Default)]
pub struct Outline {
    /// The absolute folders that a `source` names.
    pub callees: Vec<PathBuf>,
    pub reads: Vec<PathPattern>,
    /// Those of `reads` that are rendered as templates, and so may read more files.
    pub templates: Vec<PathPattern>,
    /// The name that follows each `../` outside a `source`. It is empty where that name is not written out.
    pub climbs: foldhash::HashSet<String>,
    pub variables: foldhash::HashSet<String>,
    /// Some file is JSON, whose variables are not looked for.
    pub has_json: bool,
}

struct Words {
    file: Finder<'static>,
    dots: Finder<'static>,
    dirname: Finder<'static>,
    source: Finder<'static>,
    variable: Finder<'static>,
}

static WORDS: LazyLock<Words> = LazyLock::new(|| Words {
    file: Finder::new("file"),
    dots: Finder::new(".."),
    dirname: Finder::new("dirname"),
    source: Finder::new("\"."),
    variable: Finder::new("variable"),
});

/// A call is parsed only up to this many bytes. A longer one is cut after its first argument, or is taken as unknown.
const MAX_CALL_LENGTH: usize = 400;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

impl Outline {
    /// Adds a configuration file or a test file of the module in `folder`.
    pub fn add_code(&mut self, text: &[u8], is_json: bool, folder: &Path) {
        self.has_json |= is_json;
        let mut sources = Vec::new();
        for quote in WORDS.source.find_iter(text) {
            if let Some(source) = source_at(text, quote) {
                self.callees
                    .push(paths::clean(&folder.join(source.replace('\\', "/"))));
                sources.push(quote..quote + source.len() + 1);
            }
        }
        self.add_climbs_outside(text, &sources);
        self.add_reads(text);
        for at in WORDS.variable.find_iter(text) {
            let label = text[at + "variable".len()..].trim_ascii_start();
            let label = label.strip_prefix(b"\"").unwrap_or(label);
            let length = label
                .iter()
                .take_while(|&&byte| is_word_byte(byte) || !byte.is_ascii())
                .count();
            if label[length..]
                .strip_prefix(b"\"")
                .unwrap_or(&label[length..])
                .trim_ascii_start()
                .starts_with(b"{")
            {
                self.variables
                    .insert(String::from_utf8_lossy(&label[..length]).into_owned());
            }
        }
    }

    /// Adds a file of values, any of which may be a path.
    pub fn add_climbs(&mut self, text: &[u8]) {
        self.add_climbs_outside(text, &[]);
    }

    fn add_climbs_outside(&mut self, text: &[u8], sources: &[std::ops::Range<usize>]) {
        for at in WORDS.dots.find_iter(text) {
            let next_source = sources.partition_point(|source| source.end <= at);
            let starts_a_name =
                at == 0 || !(is_word_byte(text[at - 1]) || b".)]".contains(&text[at - 1]));
            if !starts_a_name
                || sources
                    .get(next_source)
                    .is_some_and(|source| source.contains(&at))
            {
                continue;
            }
            match &text[at + 2..] {
                // The last `..` of the path tells where it leads.
                [b'/', b'.', b'.', ..] => {}
                [b'/', rest @ ..] => {
                    let length = rest
                        .iter()
                        .take_while(|&&byte| is_word_byte(byte) || byte == b'.' || !byte.is_ascii())
                        .count();
                    self.climbs
                        .insert(String::from_utf8_lossy(&rest[..length]).into_owned());
                }
                [b'"' | b'\'', ..] => _ = self.climbs.insert(String::new()),
                _ => {}
            }
        }
        if WORDS
            .dirname
            .find_iter(text)
            .any(|at| text[at + "dirname".len()..].starts_with(b"("))
        {
            self.climbs.insert(String::new());
        }
    }

    /// Adds the calls of file functions in code or in a template.
    pub fn add_reads(&mut self, text: &[u8]) {
        for at in WORDS.file.find_iter(text) {
            if let Some(pattern) = read_by_data_source(text, at) {
                self.reads.push(pattern);
            }
            let start = at
                - text[..at]
                    .iter()
                    .rev()
                    .take(9)
                    .take_while(|&&byte| byte.is_ascii_alphabetic())
                    .count();
            let end = at
                + text[at..]
                    .iter()
                    .take(20)
                    .take_while(|&&byte| is_word_byte(byte))
                    .count();
            let Some(arguments) = text[end..].trim_ascii_start().strip_prefix(b"(") else {
                continue;
            };
            let function = str::from_utf8(&text[start..end])
                .ok()
                .and_then(Builtin::named);
            if let Some(function) = function.filter(|&it| reads_files(it)) {
                let pattern = pattern_of(function, arguments);
                if function == Builtin::TemplateFile {
                    self.templates.push(pattern.clone());
                }
                self.reads.push(pattern);
            }
        }
    }
}

/// The `filename` of a `data "local_file"` block, if its type ends in the word `file` at this position.
fn read_by_data_source(text: &[u8], at: usize) -> Option<PathPattern> {
    let before = text[..at]
        .strip_suffix(b"sensitive_")
        .unwrap_or(&text[..at]);
    let before = before.strip_suffix(b"\"local_")?;
    if !before.trim_ascii_end().ends_with(b"data") {
        return None;
    }
    let mut lines = text[at..text.len().min(at + MAX_CALL_LENGTH)].split(|&byte| byte == b'\n');
    let value = lines.find_map(|line| {
        let rest = line.trim_ascii().strip_prefix(b"filename")?;
        rest.trim_ascii_start().strip_prefix(b"=")
    });
    Some(value.map_or_else(PathPattern::unknown, |value| {
        pattern_of(Builtin::File, &[value, b"\n)"].concat())
    }))
}

/// The local path in `source = "./x"`, or in JSON's `"source": "./x"`, given the position of its opening quote.
fn source_at(text: &[u8], quote: usize) -> Option<&str> {
    let before = text[..quote].trim_ascii_end();
    let key = before
        .strip_suffix(b"=")
        .or_else(|| before.strip_suffix(b":"))?
        .trim_ascii_end();
    let rest = key
        .strip_suffix(b"\"")
        .unwrap_or(key)
        .strip_suffix(b"source")?;
    let length = memchr::memchr2(b'"', b'\n', &text[quote + 1..])?;
    let source = str::from_utf8(&text[quote + 1..][..length]).ok()?;
    let is_module = is_local_source(source) && !source.contains('$');
    (is_module && !rest.last().is_some_and(|&byte| is_word_byte(byte))).then_some(source)
}

/// `text` follows the call's opening parenthesis. The first `,` or `)` at which it parses ends the path.
fn pattern_of(function: Builtin, text: &[u8]) -> PathPattern {
    static NO_MODULE: LazyLock<Module> = LazyLock::new(Module::default);
    let wanted = if function == Builtin::FileSet { 2 } else { 1 };
    let text = &text[..text.len().min(MAX_CALL_LENGTH)];
    for end in memchr::memchr2_iter(b',', b')', text) {
        let as_list = [b"[", &text[..end], b"]"].concat();
        if let Ok(list) = parse_expression(&as_list, Span::NONE)
            && let ExprKind::Tuple(arguments) = &list.kind
            && arguments.len() == wanted
        {
            return PathPattern::of_call(function, arguments, &NO_MODULE);
        }
    }
    PathPattern::unknown()
}
