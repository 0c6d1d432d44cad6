//! What `check` could not check, why, and what the user can do about it.

use super::Dependencies;
use crate::analysis::redact::Finding;
use crate::base::source::Sources;
use crate::base::words;
use crate::base::world::{World, paths};
use crate::lang::diagnostic::Code;
use crate::plan::config::{MissingModule, ModuleCall, Node, Tree, Unfollowed};
use crate::project::git::absent_submodule;
use serde::Serialize;
use std::path::PathBuf;

/// The names are part of the interface, in the JSON report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UncheckedKind {
    VariableFile,
    #[serde(rename = "terragrunt-unit")]
    Unit,
    TestFile,
    DataFile,
    Workspace,
    ModuleCall,
    Folder,
    SyntaxError,
    Limit,
    Provider,
    InternalError,
}

impl UncheckedKind {
    /// Whether it may take a run to show it, which `--list` does not perform.
    pub fn needs_a_run(self) -> bool {
        matches!(
            self,
            UncheckedKind::DataFile
                | UncheckedKind::Limit
                | UncheckedKind::Provider
                | UncheckedKind::InternalError
        )
    }

    /// Whether the file gives values to runs, so that another run may have checked a part of it.
    pub fn is_an_input(self) -> bool {
        matches!(
            self,
            UncheckedKind::VariableFile | UncheckedKind::Unit | UncheckedKind::TestFile
        )
    }

    fn noun(self) -> &'static str {
        match self {
            UncheckedKind::VariableFile => "variable file",
            UncheckedKind::Unit => "Terragrunt unit",
            UncheckedKind::TestFile => "test file",
            UncheckedKind::DataFile => "data file",
            UncheckedKind::Workspace => "module",
            UncheckedKind::ModuleCall => "module call",
            UncheckedKind::Folder => "folder",
            UncheckedKind::SyntaxError => "unparsed file",
            UncheckedKind::Limit => "skipped part",
            UncheckedKind::Provider => "provider",
            UncheckedKind::InternalError => "failed run",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unchecked {
    pub kind: UncheckedKind,
    /// From the working folder.
    pub filename: String,
    pub reason: String,
}

/// Something that a layout cannot check. It is reported only if the chosen paths affect it.
pub struct LeftOut {
    pub kind: UncheckedKind,
    /// Absolute.
    pub path: PathBuf,
    pub reason: String,
    pub dependencies: Dependencies,
}

impl LeftOut {
    pub fn as_unchecked(&self, world: &dyn World) -> Unchecked {
        Unchecked {
            kind: self.kind,
            filename: world.name_of(&self.path),
            reason: self.reason.clone(),
        }
    }
}

impl Unchecked {
    /// A count of each kind, such as "2 variable files". An input counts once, however many reasons it has.
    pub fn counts(mut all: Vec<&Unchecked>) -> Vec<String> {
        all.sort();
        all.dedup_by(|a, b| {
            (a.kind.is_an_input() || a.kind == UncheckedKind::Workspace)
                && (a.kind, &a.filename) == (b.kind, &b.filename)
        });
        let by_kind = all.chunk_by(|a, b| a.kind == b.kind);
        by_kind
            .map(
                |same| match (same[0].kind, words::count(same.len(), same[0].kind.noun())) {
                    (UncheckedKind::Workspace, modules) => format!("workspaces of {modules}"),
                    (_, count) => count,
                },
            )
            .collect()
    }

    /// A file whose syntax error the baseline hides is not checked any further.
    pub fn behind_hidden(finding: &Finding) -> Option<Unchecked> {
        let at = finding.location()?;
        (finding.code == Code::SYNTAX_ERROR).then(|| Unchecked::unparsed(at.name.clone()))
    }

    pub fn unparsed(filename: String) -> Unchecked {
        Unchecked {
            kind: UncheckedKind::SyntaxError,
            filename,
            reason: "the baseline hides its syntax error; correct that to have it checked"
                .to_owned(),
        }
    }

    /// The calls in a tree whose modules are not on disk.
    pub fn calls(tree: &Tree, unfollowed: &Unfollowed, sources: &Sources) -> Vec<Unchecked> {
        let mut calls = Vec::new();
        if !unfollowed.overridden.is_empty() {
            // The module's other runs list its calls.
            return calls;
        }
        for node in tree.nodes.iter() {
            for (id, call) in node.module.calls.with_ids() {
                let mut broken = node.broken_children.iter();
                let is_reported = broken.any(|(broken, child)| *broken == id && !child.is_whole);
                if node.children[id].is_none()
                    && !is_reported
                    && let Some(file) = sources.file(call.header)
                {
                    let missing = node.missing_children.iter().find(|(it, _)| *it == id);
                    let why = match missing.map_or(&MissingModule::NoFolder, |(_, why)| why) {
                        MissingModule::NoFolder
                            if let Some(why) =
                                in_absent_submodule(node, call, &**sources.world()) =>
                        {
                            why
                        }
                        why => why.to_string(),
                    };
                    calls.push(Unchecked {
                        kind: UncheckedKind::ModuleCall,
                        filename: file.name.clone(),
                        reason: format!("`module.{}` {why}", call.name),
                    });
                }
            }
        }
        calls
    }
}

fn in_absent_submodule(caller: &Node, call: &ModuleCall, world: &dyn World) -> Option<String> {
    let folder = paths::clean(&caller.real_folder.join(call.source.as_deref()?));
    let submodule = world.name_of(&absent_submodule(world, &folder)?);
    Some(format!(
        "is in the git submodule `{submodule}`, which is not checked out; run `git submodule update --init`"
    ))
}
