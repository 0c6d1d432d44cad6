//! Where the root module's values come from, and which source wins.

mod nearby;
mod secrets;
mod supplied;
mod undeclared;
mod variable_file;

pub use nearby::{is_automatic, is_variable_file, missing_values};
pub use supplied::Supplied;
pub use variable_file::{parse_alone, read_variable_file};

use crate::config::Tree;
use crate::diagnostic::{Code, Diagnostic, words};
use crate::eval::Context;
use crate::functions::Flavor;
use crate::source::{self, File, Sources, Span, Text, paths};
use crate::syntax::Expr;
use crate::value::print;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// `-var` or `-var-file`, with its argument.
#[derive(Clone, Debug, PartialEq)]
pub enum Flag {
    Var(OsString),
    File(PathBuf),
}

/// Everything that may supply a value, apart from the files in the folder.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The root module, from where tfguard was started.
    pub folder: PathBuf,
    /// `TF_VAR_` variables, without the prefix.
    pub environment: Vec<(String, String)>,
    pub flags: Vec<Flag>,
    /// Automatic files that must not be read, such as encrypted ones.
    pub excluded: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Environment,
    AutomaticFile,
    NamedFile,
    Flag,
}

/// One source's value for one name.
pub struct Offer {
    pub source: Source,
    pub file: Arc<File>,
    pub name: Text,
    pub name_span: Span,
    /// `None` for text from a flag or the environment, which is the whole of `file`.
    pub expr: Option<Expr>,
    pub is_json: bool,
    /// The position of its source in the order of precedence.
    rank: usize,
}

#[derive(Default)]
pub struct Inputs {
    /// For each root variable, its offers with the winner last.
    pub offers: Vec<Vec<Offer>>,
    /// For each root variable, what the winning source gives it.
    pub supplied: Vec<Supplied>,
    pub undeclared: Vec<Offer>,
    pub files: Vec<Arc<File>>,
    pub problems: Vec<Diagnostic>,
    /// The rank of the last source that could not be read. It may set anything.
    unread: Option<usize>,
    rank: usize,
}

struct Collector<'a> {
    inputs: Inputs,
    tree: &'a Tree,
    sources: &'a Sources,
    flavor: Flavor,
}

impl Inputs {
    pub fn collect(request: &Request, tree: &Tree, flavor: Flavor, sources: &Sources) -> Inputs {
        let offers = tree.root().variables.iter().map(|_| Vec::new()).collect();
        let mut collector = Collector {
            inputs: Inputs {
                offers,
                ..Inputs::default()
            },
            tree,
            sources,
            flavor,
        };
        for (name, text) in &request.environment {
            collector.text(Source::Environment, name, text);
        }
        for name in automatic_files(&request.folder) {
            match request.excluded.contains(&name) {
                true => collector.inputs.unread = Some(collector.inputs.rank),
                false => collector.file(Source::AutomaticFile, &request.folder, Path::new(&name)),
            }
        }
        for flag in &request.flags {
            match flag {
                Flag::Var(argument) => collector.flag(&argument.to_string_lossy()),
                Flag::File(path) => collector.file(Source::NamedFile, &request.folder, path),
            }
        }
        let (mut inputs, context) = (collector.inputs, Context::for_constants(sources));
        for (index, variable) in tree.root().variables.iter().enumerate() {
            let supplied = match inputs.offers[index].last() {
                Some(winner) if inputs.unread.is_none_or(|unread| unread < winner.rank) => {
                    Supplied::from_offer(winner, variable, &context, &mut inputs.problems)
                }
                _ if inputs.unread.is_some() => Supplied::Unknown,
                _ => Supplied::Unset,
            };
            inputs.supplied.push(supplied);
        }
        let mut undeclared = undeclared::report(&inputs, tree.root());
        inputs.problems.append(&mut undeclared);
        inputs.problems.extend(context.limit_warnings());
        inputs
    }
}

/// In the order in which the engine loads them.
fn automatic_files(folder: &Path) -> Vec<String> {
    let mut names = source::file_names(folder).unwrap_or_default();
    // The engine skips a `terraform.tfvars` that is a dangling link, but not a `*.auto.tfvars`.
    names.retain(|name| {
        is_automatic(name) && (name.contains(".auto.") || folder.join(name).exists())
    });
    names.sort_by_key(|name| name.contains(".auto."));
    names
}

impl Collector<'_> {
    fn offer(&mut self, offer: Offer) {
        match self.tree.root().variables.position(&offer.name) {
            Some(index) => self.inputs.offers[index].push(offer),
            None => self.inputs.undeclared.push(offer),
        }
    }

    fn text(&mut self, source: Source, name: &str, text: &str) {
        self.inputs.rank += 1;
        let label = if source == Source::Flag {
            format!("<-var {name}>")
        } else {
            format!("<env TF_VAR_{name}>")
        };
        let file = self.sources.add(label, text.into());
        if secrets::may_be_secret(self.tree, name) {
            file.conceal(file.whole());
        }
        let (name_span, rank) = (file.whole(), self.inputs.rank);
        self.offer(Offer {
            source,
            file,
            name: name.into(),
            name_span,
            expr: None,
            is_json: false,
            rank,
        });
    }

    fn flag(&mut self, argument: &str) {
        if let Some((name, text)) = argument.split_once('=') {
            let name = if self.may_be_value(name, text) {
                print::HIDDEN
            } else {
                name
            };
            return self.text(Source::Flag, name, text);
        }
        // The argument may be a bare secret, so it is named only if it is the name of a variable.
        let variables = &self.tree.root().variables;
        let is_name = variables.get(argument).is_some()
            || words::nearest(argument, variables.names()).is_some();
        let name = if is_name { argument } else { "NAME" };
        let file = self.sources.add(format!("<-var {name}>"), name.into());
        let malformed =
            Diagnostic::load_error(Code::MalformedFlag, "a `-var` has no `=`").at(file.whole(), "");
        self.inputs.problems.push(malformed.help(format!(
            "write `-var {name}=VALUE`, or `-var-file=FILE` for a file"
        )));
        self.inputs.unread = Some(self.inputs.rank);
    }

    /// Whether what stands before the first `=` of a `-var` may hold a secret, because the real `=` was left out.
    fn may_be_value(&self, name: &str, text: &str) -> bool {
        let variables = &self.tree.root().variables;
        if variables.get(name).is_some() || words::nearest(name.trim(), variables.names()).is_some()
        {
            return false;
        }
        let is_base64_padding =
            text == "=" || (text.is_empty() && name.len() > 12 && name.len() % 4 == 3);
        let head = name
            .trim()
            .split_once(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"_-.".contains(c));
        is_base64_padding || head.is_some_and(|(head, _)| secrets::may_be_secret(self.tree, head))
    }

    fn file(&mut self, source: Source, folder: &Path, path: &Path) {
        self.inputs.rank += 1;
        let rank = self.inputs.rank;
        let read = match read_variable_file(&folder.join(path), self.flavor, self.sources) {
            Ok(read) => read,
            Err(error) => {
                self.inputs.unread = Some(rank);
                return self
                    .inputs
                    .problems
                    .extend(variable_file::unreadable(folder, path, &error));
            }
        };
        secrets::conceal(&read, Some(self.tree));
        self.inputs.files.push(read.file.clone());
        if let Some(error) = &read.parsed.error {
            self.inputs.unread = Some(rank);
            return self.inputs.problems.push(error.diagnostic());
        }
        for block in &read.parsed.body.blocks {
            self.inputs.unread = Some(rank);
            self.inputs
                .problems
                .push(variable_file::block_problem(block));
        }
        for assignment in read.parsed.body.attributes {
            let (file, name, is_json) = (read.file.clone(), assignment.name, read.is_json);
            self.offer(Offer {
                source,
                file,
                name: name.text,
                name_span: name.span,
                expr: Some(assignment.value),
                is_json,
                rank,
            });
        }
    }
}

impl Offer {
    pub fn value_span(&self) -> Span {
        self.expr
            .as_ref()
            .map_or(self.file.whole(), |expr| expr.span)
    }
}

/// The path of a file as it is passed to `-var-file` for a module in `folder`.
pub fn as_argument(file: &Path, folder: &Path) -> PathBuf {
    let absolute = |path: &Path| {
        std::fs::canonicalize(paths::or_dot(path)).unwrap_or_else(|_| path.to_owned())
    };
    let parent = absolute(paths::folder_of(file));
    paths::relative(&parent, &absolute(folder)).join(file.file_name().unwrap_or_default())
}
