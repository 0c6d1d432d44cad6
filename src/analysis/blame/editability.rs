//! Ranks places by how readily the user would edit them.
//!
//! From the most to the least: a variable file, a flag or the user's own data file; an argument of a module call
//! in the root module; a default there; any other literal there; and then the same three in each module further
//! down. A data file in a child module's folder ranks as a literal of that module.

use super::Blame;
use crate::analysis::trace::{Cause, HopKind};
use crate::base::source::{FileId, FileKind, Span};
use crate::lang::value::{Origin, Rank};
use std::cell::RefCell;
use std::cmp::Reverse;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Editability {
    /// How many module calls lead to the place.
    pub depth: Reverse<usize>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Literal,
    Default,
    /// A literal that is passed to a module.
    Argument,
    Input,
}

impl Editability {
    /// Whether somebody gave the value to a module, as against the module having it built in.
    pub fn is_supplied(self) -> bool {
        self.form >= Form::Argument
    }
}

/// For each file that was asked about, the depth of the module that it belongs to.
#[derive(Default)]
pub struct Depths(RefCell<foldhash::HashMap<FileId, usize>>);

impl Blame<'_> {
    pub(super) fn editability_at(&self, origin: Origin) -> Editability {
        let depth = self.depth_of(origin.span);
        let form = match origin.rank {
            Rank::Supplied if depth == 0 => Form::Input,
            Rank::Default => Form::Default,
            _ => Form::Literal,
        };
        Editability {
            depth: Reverse(if origin.rank == Rank::Nowhere {
                usize::MAX
            } else {
                depth
            }),
            form,
        }
    }

    pub(super) fn editability(&self, cause: &Cause) -> Editability {
        let mut editability = self.editability_at(cause.value.origin);
        let is_passed_down = cause.trail.route().any(|hop| {
            let node = self.evaluation.instances[hop.instance].node;
            let depth = self.evaluation.setup.tree.nodes[node].depth;
            matches!(hop.kind, HopKind::Argument(_)) && depth > editability.depth.0
        });
        if editability.form == Form::Literal && is_passed_down {
            editability.form = Form::Argument;
        }
        editability
    }

    pub(super) fn depth_of(&self, span: Span) -> usize {
        let mut known = self.depths.0.borrow_mut();
        *known
            .entry(span.file)
            .or_insert_with(|| self.find_depth(span).unwrap_or(0))
    }

    /// `None` for text that belongs to no module, such as a variable file.
    fn find_depth(&self, span: Span) -> Option<usize> {
        let setup = self.evaluation.setup;
        let file = setup.sources.file(span)?;
        let nodes = setup.tree.nodes.iter();
        if !matches!(file.kind, FileKind::Data | FileKind::Template) {
            let owners = nodes.filter(|node| {
                node.module
                    .files
                    .iter()
                    .any(|own| own.whole().contains(span))
            });
            return owners.map(|node| node.depth).min();
        }
        let path = setup.sources.world().real_path(Path::new(&file.name))?;
        let around = nodes.filter(|node| path.starts_with(&node.real_folder));
        let nearest =
            around.max_by_key(|node| (node.real_folder.as_os_str().len(), Reverse(node.depth)));
        nearest.map(|node| node.depth)
    }
}
