//! The data files that a run may decode, and did not read.
//!
//! ```hcl
//! locals { site = yamldecode(file("${path.module}/sites/${var.site}.yaml")) }
//! ```
//!
//! If no run sets `site = "west"`, nothing reads `sites/west.yaml`, and it may not even parse. So it is listed as not
//! checked.

use crate::base::ids::Table;
use crate::base::source::Sources;
use crate::base::world::World;
use crate::base::world::paths::name_of;
use crate::lang::functions::data::Format;
use crate::lang::functions::{Flow, GeneratedFiles, flow_of};
use crate::lang::syntax::{Expr, ExprKind};
use crate::plan::config::{Item, Module, Node, Target};
use crate::plan::instances::{Evaluation, Expansion, Instance};
use crate::preflight::Prepared;
use crate::preflight::settings::Settings;
use crate::project::discovery::file_reads::{PathPattern, matching_files};
use crate::project::layouts::{Unchecked, UncheckedKind};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// All paths are absolute.
#[derive(Clone, Default)]
pub struct DataFiles {
    read: foldhash::HashSet<PathBuf>,
    /// By the pattern of the paths that it may read. Many runs share a call, so the disk is searched only at the end.
    calls: BTreeMap<PathBuf, DecodingCall>,
    /// The files that a call may read, each with the place of that call.
    possible: BTreeMap<PathBuf, String>,
}

#[derive(Clone)]
struct DecodingCall {
    /// `file:line`.
    place: String,
    /// If the pattern has no extension, only files with the extension of this format count.
    format: Option<Format>,
    settings: Arc<Settings>,
    generated: Option<Arc<GeneratedFiles>>,
}

impl DataFiles {
    pub(super) fn add_read(&mut self, prepared: &Prepared<'_>, evaluation: &Evaluation<'_>) {
        let reads = evaluation.events.expressions.file_reads.iter();
        self.read
            .extend(reads.map(|path| prepared.loader.world().absolute(path)));
    }

    /// Adds the files that the job's code may decode, unless the block that does so is switched off.
    pub(super) fn add_possible(&mut self, prepared: &Prepared<'_>, evaluation: &Evaluation<'_>) {
        let tree = &prepared.tree;
        let root = prepared
            .loader
            .world()
            .absolute(&prepared.job.request.folder);
        let mut instances: Table<Node, Vec<&Instance>> = tree.nodes.map(|_| Vec::new());
        for instance in evaluation.instances.iter() {
            instances[instance.node].push(instance);
        }
        let mut is_off: Table<Node, bool> = tree.nodes.map(|_| false);
        for id in tree.nodes.ids() {
            let node = &tree.nodes[id];
            is_off[id] = node.caller.is_some_and(|(parent, call)| {
                is_off[parent] || is_switched_off(Item::Call(call), &instances[parent])
            });
            let is_users_own = node.module.files.iter().any(|file| !file.is_installed);
            if is_off[id] || !is_users_own || !node.module.may_decode_files {
                continue;
            }
            node.module.for_each_slot(|slot| {
                if slot.is_planned() && !is_switched_off(slot.item, &instances[id]) {
                    slot.expr
                        .walk(&mut |expr| self.add_decoded(expr, node, &root, prepared));
                }
            });
        }
    }

    fn add_decoded(&mut self, expr: &Expr, node: &Node, root: &Path, prepared: &Prepared<'_>) {
        let ExprKind::Call(call) = &expr.kind else {
            return;
        };
        let (Flow::Decoded(format), [text]) = (flow_of(call), &call.arguments[..]) else {
            return;
        };
        behind_local(text, &node.module).walk(&mut |part| {
            let ExprKind::Call(read) = &part.kind else {
                return;
            };
            let Some(function) = read
                .builtin
                .filter(|_| matches!(flow_of(read), Flow::FileContent | Flow::TemplateFile))
            else {
                return;
            };
            let pattern = PathPattern::of_call(function, &read.arguments, &node.module);
            let located = pattern.locate(&node.real_folder, root);
            // `"${path.module}/${name}"` says nothing of which of the module's files are data.
            let is_vague = pattern.ending().is_empty()
                && (pattern.starts_unknown() || located.parent() == Some(&node.real_folder));
            if is_vague {
                return;
            }
            self.calls.entry(located).or_insert_with(|| DecodingCall {
                place: prepared.loader.sources.place(part.span),
                format: pattern.ending().is_empty().then_some(format),
                settings: prepared.job.settings.clone(),
                generated: prepared.job.generated_files.clone(),
            });
        });
    }

    /// Finds the files that the calls so far may read, and keeps those that are wanted.
    pub(super) fn find_files(&mut self, world: &dyn World, is_wanted: impl Fn(&Path) -> bool) {
        for (pattern, call) in std::mem::take(&mut self.calls) {
            let counts = |file: &PathBuf| {
                is_wanted(file)
                    && call
                        .format
                        .is_none_or(|format| has_extension_of(format, name_of(file)))
                    && !call.settings.excludes(file)
                    && !call.generated.as_ref().is_some_and(|it| it.has(file))
            };
            for file in matching_files(&pattern, world).into_iter().filter(counts) {
                self.possible
                    .entry(file)
                    .or_insert_with(|| call.place.clone());
            }
        }
    }

    pub(super) fn was_read(&self, file: &Path) -> bool {
        self.read.contains(file)
    }

    pub(super) fn extend(&mut self, other: DataFiles) {
        self.read.extend(other.read);
        for (pattern, call) in other.calls {
            self.calls.entry(pattern).or_insert(call);
        }
        for (file, place) in other.possible {
            self.possible.entry(file).or_insert(place);
        }
    }

    /// Of the files that [`Self::find_files`] found, those that no run read.
    pub(super) fn unread<'a>(
        &'a self,
        sources: &'a Sources,
    ) -> impl Iterator<Item = Unchecked> + 'a {
        let unread = self
            .possible
            .iter()
            .filter(|(file, _)| !self.was_read(file));
        unread.map(|(file, place)| Unchecked {
            kind: UncheckedKind::DataFile,
            filename: sources.world().name_of(file),
            reason: format!("{place} may read it, but no run that was found does; add a `[[target]]` that leads to it, or list it in `exclude`"),
        })
    }
}

/// The local's own expression, if this only refers to a local.
fn behind_local<'m>(expr: &'m Expr, module: &'m Module) -> &'m Expr {
    match module.target_of(expr) {
        Some((Target::Local(id), [])) => &module.locals[id].value,
        _ => expr,
    }
}

fn has_extension_of(format: Format, name: &str) -> bool {
    let extensions: &[&str] = match format {
        Format::Yaml => &[".yaml", ".yml"],
        Format::Json => &[".json"],
        Format::Csv => &[".csv"],
    };
    extensions.iter().any(|extension| name.ends_with(extension))
}

/// Whether a block is known to have no instance, in every instance of its module.
fn is_switched_off(item: Item<'_>, instances: &[&Instance]) -> bool {
    let is_off = |instance: &&Instance| {
        let expansion = match item {
            Item::Resource(id) => instance.resources[id].get().map(|it| &it.expansion),
            Item::Call(id) => instance.calls[id].get().map(|it| &it.expansion),
            _ => None,
        };
        expansion.is_some_and(|it| it.len() == 0 && !matches!(it, Expansion::Opaque))
    };
    !instances.is_empty() && instances.iter().all(is_off)
}
