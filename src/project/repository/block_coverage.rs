//! Which resource and data blocks the runs evaluated, so that "no problems" has a meaning.
//!
//! ```hcl
//! resource "aws_vpc" "main" {}                                         # evaluated
//! resource "aws_eip" "nat" { count = var.nat ? 1 : 0 }                 # switched off, if `nat` is false
//! resource "aws_route" "r" { for_each = toset(data.aws_subnets.a.ids) } # skipped: it needs `data.aws_subnets.a.ids`
//! ```
//!
//! A block is evaluated if some run evaluates an instance of it. It is skipped if none does, and in some run the
//! number of its instances is not known.

use crate::analysis::redact::Location;
use crate::analysis::trace::{Cause, CauseKind, Demand, Frames, HopKind, Start, Tracer, Trail};
use crate::base::ids::Id;
use crate::base::source::{File, Span};
use crate::plan::config::{Node, Repetition, Resource, ResourceMode};
use crate::plan::instances::{Evaluation, Expansion, Instance};
use foldhash::HashMap;
use std::cell::LazyCell;
use std::sync::Arc;

/// The search for what a `count` needs looks at no more expressions than this.
const MAX_VISITS: usize = 300;

/// What one run, or the best of several, did with a block. A later variant is better.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    SwitchedOff,
    /// For want of a root variable's value, as when a library is checked alone. A run with a caller says more.
    LacksInput(Arc<str>),
    Skipped(Arc<str>),
    Evaluated,
}

/// The blocks of one file, by where their headers start.
struct FileBlocks {
    file: Arc<File>,
    blocks: HashMap<u32, (Span, Status)>,
}

#[derive(Default)]
pub struct BlockCoverage {
    by_file_name: HashMap<String, FileBlocks>,
}

/// A `count` or `for_each` that is not known, in one module instance.
#[derive(Clone, Copy)]
struct Obstacle<'e> {
    instance: &'e Instance,
    repetition: &'e Repetition,
    /// The name of the module call that has it, unless it is the block's own.
    call: Option<&'e str>,
}

impl BlockCoverage {
    /// Without `with_reasons`, the reason of each skipped block is empty.
    pub fn of(evaluation: &Evaluation<'_>, with_reasons: bool) -> BlockCoverage {
        let (evaluated, obstacles) = survey(evaluation);
        let frames = LazyCell::new(|| Frames::new(evaluation));
        let mut reasons: HashMap<_, Status> = HashMap::default();
        let mut coverage = BlockCoverage::default();
        for module in evaluation.setup.tree.modules() {
            for file in &module.files {
                let in_file = |resource: &&Resource| {
                    resource.header.file == file.whole().file
                        && resource.mode != ResourceMode::Ephemeral
                };
                let blocks = module.resources.iter().filter(in_file).map(|resource| {
                    let header = resource.header;
                    let status = match obstacles.get(&header) {
                        _ if evaluated.contains(&header) => Status::Evaluated,
                        Some(_) if !with_reasons => Status::Skipped(Arc::default()),
                        Some(obstacle) => {
                            let status = reasons.entry(std::ptr::from_ref(obstacle.repetition));
                            status.or_insert_with(|| obstacle.status(&frames)).clone()
                        }
                        None => Status::SwitchedOff,
                    };
                    (header.start, (header, status))
                });
                let blocks: HashMap<_, _> = blocks.collect();
                if !blocks.is_empty() {
                    coverage.add(FileBlocks {
                        file: file.clone(),
                        blocks,
                    });
                }
            }
        }
        coverage
    }

    fn add(&mut self, more: FileBlocks) {
        let Some(known) = self.by_file_name.get_mut(&more.file.name) else {
            self.by_file_name.insert(more.file.name.clone(), more);
            return;
        };
        // Two Terragrunt units may generate different files of one name.
        if known.file.whole() != more.file.whole() && known.file.bytes != more.file.bytes {
            return;
        }
        for (start, (header, status)) in more.blocks {
            let (_, best) = known
                .blocks
                .entry(start)
                .or_insert((header, Status::SwitchedOff));
            *best = status.max(best.clone());
        }
    }

    pub fn extend(&mut self, other: BlockCoverage) {
        other
            .by_file_name
            .into_values()
            .for_each(|blocks| self.add(blocks));
    }

    pub fn retain_files(&mut self, keeps: impl Fn(&str) -> bool) {
        self.by_file_name.retain(|name, _| keeps(name));
    }

    fn statuses(&self) -> impl Iterator<Item = (&File, Span, &Status)> {
        let files = self.by_file_name.values();
        files.flat_map(|it| {
            it.blocks
                .values()
                .map(|(header, status)| (&*it.file, *header, status))
        })
    }

    pub fn blocks(&self) -> usize {
        self.statuses().count()
    }

    pub fn evaluated(&self) -> usize {
        self.statuses()
            .filter(|(.., status)| **status == Status::Evaluated)
            .count()
    }

    /// The header of each skipped block and the reason, in the order of the files' names.
    pub fn skipped(&self) -> Vec<(Location, &str)> {
        let mut skipped = Vec::new();
        for (file, header, status) in self.statuses() {
            if let Status::Skipped(reason) | Status::LacksInput(reason) = status {
                skipped.push((Location::of(file, header), &**reason));
            }
        }
        skipped.sort_by(|(a, _), (b, _)| (&a.name, a.start.byte).cmp(&(&b.name, b.start.byte)));
        skipped
    }
}

/// By their headers, the blocks that have an instance, and the first obstacle in the way of each other.
fn survey<'e>(
    evaluation: &'e Evaluation<'_>,
) -> (foldhash::HashSet<Span>, HashMap<Span, Obstacle<'e>>) {
    let tree = evaluation.setup.tree;
    let mut evaluated = foldhash::HashSet::default();
    let mut obstacles = HashMap::default();
    let mut is_blocked = tree.nodes.map(|_| false);
    for instance in evaluation.instances.iter() {
        let node = &tree.nodes[instance.node];
        for (id, resource) in node.module.resources.with_ids() {
            match instance.resources[id]
                .get()
                .map(|expanded| &expanded.expansion)
            {
                Some(Expansion::Opaque) | None => {
                    let obstacle = Obstacle {
                        instance,
                        repetition: &resource.repetition,
                        call: None,
                    };
                    obstacles.entry(resource.header).or_insert(obstacle);
                }
                Some(expansion) if expansion.len() > 0 => drop(evaluated.insert(resource.header)),
                Some(_) => {}
            }
        }
        for (id, call) in node.module.calls.with_ids() {
            let is_opaque = instance.calls[id]
                .get()
                .is_none_or(|called| matches!(called.expansion, Expansion::Opaque));
            let obstacle = Obstacle {
                instance,
                repetition: &call.repetition,
                call: Some(&call.name),
            };
            let mut below: Vec<Id<Node>> = node.children[id]
                .filter(|_| is_opaque)
                .into_iter()
                .collect();
            while let Some(next) = below.pop() {
                if !std::mem::replace(&mut is_blocked[next], true) {
                    for resource in tree.nodes[next].module.resources.iter() {
                        obstacles.entry(resource.header).or_insert(obstacle);
                    }
                    below.extend(tree.nodes[next].children.iter().flatten());
                }
            }
        }
    }
    (evaluated, obstacles)
}

impl<'e> Obstacle<'e> {
    /// The reason reads like "its `for_each` needs `data.aws_subnets.a.ids`". It quotes names, and never a value.
    fn status(self, frames: &Frames<'e>) -> Status {
        let (word, demand) = match self.repetition {
            Repetition::ForEach(_) => ("for_each", Demand::SHAPE),
            Repetition::Enabled(_) => ("enabled", Demand::WHOLE),
            Repetition::Count(_) | Repetition::Single => ("count", Demand::WHOLE),
        };
        let subject = match self.call {
            Some(call) => format!("the `{word}` of `module.{call}`"),
            None => format!("its `{word}`"),
        };
        let Some(term) = self
            .repetition
            .expr()
            .map(|expr| frames.term(self.instance, expr))
        else {
            return Status::Skipped("it is past a limit".into());
        };
        if frames.try_value(term).is_none() {
            return Status::Skipped(format!("{subject} fails").into());
        }
        let mut tracer = Tracer::new(frames, None);
        tracer.max_visits = MAX_VISITS;
        let trace = tracer.trace(Start::Term(term), &demand, &Trail::START);
        let mut unknown = trace.causes.iter();
        match unknown.find_map(|cause| Some((cause.kind, unknown_name(cause, frames.evaluation)?)))
        {
            Some((CauseKind::Unset, name)) => {
                Status::LacksInput(format!("{subject} needs {name}, which is not set").into())
            }
            Some((_, name)) => Status::Skipped(format!("{subject} needs {name}").into()),
            None => Status::Skipped(format!("{subject} is not known offline").into()),
        }
    }
}

/// What a cause is called, if only the engine knows its value.
fn unknown_name(cause: &Cause, evaluation: &Evaluation<'_>) -> Option<String> {
    let written = || evaluation.setup.sources.text(cause.span());
    match cause.kind {
        CauseKind::Call => Some(format!("`{}()`", written().split('(').next()?)),
        CauseKind::Attribute(_) | CauseKind::Unfollowed => {
            Some(format!("`{}`", without_keys(&written())))
        }
        // A root variable that is not set, or whose value another program computes.
        CauseKind::Unset | CauseKind::Written if cause.value.is_opaque() => {
            let hop = cause.trail.route().next()?;
            let HopKind::Variable(id, _) = hop.kind else {
                return None;
            };
            let module = evaluation.module(&evaluation.instances[hop.instance]);
            Some(format!("`var.{}`", module.variables[id].name))
        }
        _ => None,
    }
}

/// `aws_subnet.a[...].id` for `aws_subnet.a["web"].id`, since a key may be secret.
fn without_keys(reference: &str) -> String {
    match (reference.find('['), reference.rfind(']')) {
        (Some(open), Some(close)) => {
            format!("{}[...]{}", &reference[..open], &reference[close + 1..])
        }
        _ => reference.to_owned(),
    }
}
