//! The sources of values that are text from a shell: `TF_VAR_` variables, `-var` and `-var-file`.

use super::{Collector, Content, SourceKind, ValueSource, variable_file};
use crate::base::source::FileKind;
use crate::base::words;
use crate::base::world::World;
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::value::print;
use crate::plan::config::Tree;
use std::ffi::OsString;
use std::path::PathBuf;

/// `TF_VAR_` variables, without the prefix.
#[derive(Clone, Default)]
pub struct Environment(Vec<(String, String)>);

impl Environment {
    pub fn of(world: &dyn World) -> Environment {
        let variable = |(name, value): (OsString, OsString)| {
            let name = name.to_str()?.strip_prefix("TF_VAR_")?;
            Some((name.to_owned(), value.to_string_lossy().into_owned()))
        };
        Environment(world.variables().into_iter().filter_map(variable).collect())
    }
}

impl ValueSource for Environment {
    fn collect(&self, collector: &mut Collector<'_>) {
        for (name, text) in &self.0 {
            assign_text(collector, SourceKind::Environment, name, text);
        }
    }
}

/// `-var` or `-var-file`, with its argument.
#[derive(Clone, Debug, PartialEq)]
pub enum Flag {
    Var(OsString),
    File(PathBuf),
}

impl ValueSource for Flag {
    fn collect(&self, collector: &mut Collector<'_>) {
        let argument = match self {
            Flag::File(path) => {
                return variable_file::collect_file(collector, SourceKind::NamedFile, path);
            }
            Flag::Var(argument) => argument.to_string_lossy(),
        };
        match argument.split_once('=') {
            Some((name, text)) if may_be_value(collector.tree, name, text) => {
                assign_text(collector, SourceKind::Flag, print::HIDDEN, text);
            }
            Some((name, text)) => assign_text(collector, SourceKind::Flag, name, text),
            None => refuse_bare_flag(collector, &argument),
        }
    }
}

fn assign_text(collector: &mut Collector<'_>, kind: SourceKind, name: &str, text: &str) {
    let label = match kind {
        SourceKind::Flag => format!("<-var {name}>"),
        _ => format!("<env TF_VAR_{name}>"),
    };
    let file = collector
        .sources
        .add(FileKind::Argument, label, text.into());
    collector.assign(kind, name, file.whole(), Content::Text);
}

fn is_meant_as_name(tree: &Tree, text: &str) -> bool {
    let variables = &tree.root().variables;
    variables.has(text) || words::nearest(text.trim(), variables.names()).is_some()
}

fn refuse_bare_flag(collector: &mut Collector<'_>, argument: &str) {
    // The argument may be a bare secret, so it is named only if it is the name of a variable.
    let name = if is_meant_as_name(collector.tree, argument) {
        argument
    } else {
        "NAME"
    };
    let file = collector
        .sources
        .add(FileKind::Argument, format!("<-var {name}>"), name.into());
    let malformed = Diagnostic::load_error(Code::MALFORMED_FLAG, "a `-var` has no `=`")
        .at(file.whole(), "")
        .help(plain!(
            "write `-var {name}=VALUE`, or `-var-file=FILE` for a file"
        ));
    collector.report(malformed);
    collector.may_set_anything();
}

/// Whether what stands before the first `=` of a `-var` may hold a secret, because the real `=` was left out.
fn may_be_value(tree: &Tree, name: &str, text: &str) -> bool {
    if is_meant_as_name(tree, name) {
        return false;
    }
    let is_base64_padding =
        text == "=" || (text.is_empty() && name.len() > 12 && name.len() % 4 == 3);
    let ends_a_name = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"_-.".contains(c);
    let starts_with_plain_name = |head: &str| {
        let id = tree.root().variables.id(head);
        id.is_some_and(|id| !tree.secret_flows.touches(id))
            && !crate::lang::value::likely::is_secret_name(head)
    };
    let head = name.trim().split_once(ends_a_name);
    is_base64_padding || head.is_some_and(|(head, _)| !starts_with_plain_name(head))
}
