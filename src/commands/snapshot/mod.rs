//! What one run would plan, as owned data that can be compared with the same run after an edit.
//!
//! ```hcl
//! resource "aws_subnet" "a" {
//!   for_each = { web = "10.0.1.0/24" }
//!   cidr     = each.value
//!   name     = "${aws_vpc.main.id}-${each.key}"
//! }
//! ```
//!
//! The snapshot has one [`PlannedBlock`], at the address `aws_subnet.a["web"]`. Its `cidr` is a known value. Its `name` is
//! opaque, so it is kept as a [`Symbolic`] that says how it is computed: a template of `aws_vpc.main.id` and `"-web"`. A
//! [`SnapshotComparison`] of two snapshots can therefore tell an opaque value that stays the same from one that changes.

mod address;
mod blocks;
mod compare;
mod conversion;
mod expansion;
mod expressions;
mod functions;
mod lifecycle;
mod names;
mod providers;
mod relation;
mod symbolic;

pub use address::{Address, AddressPart, InstanceKey};
pub use compare::{BlockComparison, Difference, SnapshotComparison};
pub use conversion::ArgumentTypes;
pub use functions::{FileName, reads_a_file};
pub use lifecycle::Lifecycle;
pub use relation::{Reason, Relation};
pub use symbolic::{Operation, Symbolic};

use crate::base::source::{Span, Text};
use crate::lang::value::Value;
use crate::plan::inputs::Supplied;
use crate::plan::instances::{self, Evaluation, Goal, Setup};
use crate::preflight::{InputCompleteness, Prepared};
use foldhash::{HashMap, HashSet};
use names::SnapshotBuilder;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Resource,
    /// Also an ephemeral resource.
    DataSource,
    /// A call of a module that is not on disk. Its arguments are all that is known of it.
    UnreadModule,
    Provider,
    /// An output of the root module.
    Output,
    /// A `backend`, `cloud` or `encryption` block, which may use variables in OpenTofu.
    Backend,
    /// The ids of all `import` blocks.
    Imports,
}

/// One instance of a block. Where `count` or `for_each` is opaque, one stands for all instances.
pub struct PlannedBlock {
    pub kind: BlockKind,
    pub address: Address,
    /// The known keys in its address as values, with their origins and marks.
    pub keys: Vec<Value>,
    pub header: Span,
    /// An object, with a list of objects for each type of nested block. Null arguments are left out.
    pub arguments: Symbolic,
    /// The arguments have the types that the provider sees, so `7` and `"7"` really differ.
    pub is_converted: bool,
    /// Each opaque `count` or `for_each` on the way to it.
    pub repetitions: Symbolic,
    /// The arguments of its provisioners, which no plan shows.
    pub provisioners: Symbolic,
    /// What `replace_triggered_by` lists.
    pub replaced_with: Symbolic,
    pub lifecycle: Arc<Lifecycle>,
    /// The provider configuration that it uses, as the root module names it.
    pub provider: Text,
}

#[derive(Default)]
pub struct Snapshot {
    /// The root module's variables.
    pub variables: Vec<(Text, Symbolic)>,
    pub blocks: Vec<PlannedBlock>,
    /// The addresses that `import` blocks name.
    pub imports: HashSet<Address>,
    /// Each `count` or `for_each` that is opaque, outside any other such.
    pub opaque_repetitions: Vec<OpaqueRepetition>,
    positions: HashMap<Address, usize>,
    /// The root module does not parse, or a limit was reached, so blocks may be missing.
    pub is_incomplete: bool,
}

pub struct OpaqueRepetition {
    /// The block, with an unknown key.
    pub address: Address,
    pub is_count: bool,
    pub span: Span,
    pub value: Symbolic,
}

/// What to assume of a root variable that none of the run's inputs sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unset {
    HasItsDefault,
    /// Unless the inputs are known to be complete, a pipeline may give it any value.
    MayBeAnything,
}

/// Evaluates a run in the way that a snapshot needs.
pub fn evaluate<'p>(prepared: &'p Prepared<'_>, goal: Goal<'p>, unset: Unset) -> Evaluation<'p> {
    evaluate_with(prepared.setup(), prepared, goal, unset)
}

/// The same for a revision that is deployed, and so has passed its validations.
pub fn evaluate_deployed<'p>(prepared: &'p Prepared<'_>, goal: Goal<'p>) -> Evaluation<'p> {
    let setup = Setup {
        skips_validations: true,
        ..prepared.setup()
    };
    evaluate_with(setup, prepared, goal, Unset::HasItsDefault)
}

fn evaluate_with<'p>(
    setup: Setup<'p>,
    prepared: &Prepared<'_>,
    goal: Goal<'p>,
    unset: Unset,
) -> Evaluation<'p> {
    let root = prepared.tree.root();
    let elsewhere = match &prepared.job.completeness {
        InputCompleteness::Complete { elsewhere } => Some(elsewhere),
        _ => None,
    };
    let more_may_come = unset == Unset::MayBeAnything && (elsewhere.is_none() || root.is_remote());
    let setup = Setup {
        keeps_arguments: true,
        ..setup
    };
    instances::evaluate(setup, goal, |id| {
        let name = root.variables[id].name.as_str();
        let is_unset = matches!(prepared.inputs.supplied[id], Supplied::Unset);
        (is_unset && more_may_come)
            || elsewhere.is_some_and(|names| names.iter().any(|listed| listed == name))
    })
}

impl Snapshot {
    /// The variables and the blocks of an evaluation of everything.
    pub fn of(prepared: &Prepared<'_>, evaluation: &Evaluation<'_>) -> Snapshot {
        let builder = SnapshotBuilder::new(prepared, evaluation);
        let mut snapshot = Snapshot {
            variables: builder.root_variables(),
            ..Snapshot::default()
        };
        builder.add_blocks(&mut snapshot);
        let addresses = snapshot.blocks.iter().map(|block| block.address.clone());
        snapshot.positions = addresses.zip(0..).collect();
        snapshot.is_incomplete = builder.is_incomplete();
        snapshot
    }

    /// The root variables alone. If only variable files were edited, they decide all the rest.
    pub fn of_variables(prepared: &Prepared<'_>, evaluation: &Evaluation<'_>) -> Snapshot {
        let builder = SnapshotBuilder::new(prepared, evaluation);
        Snapshot {
            variables: builder.root_variables(),
            is_incomplete: builder.is_incomplete(),
            ..Snapshot::default()
        }
    }

    pub fn block(&self, address: &Address) -> Option<&PlannedBlock> {
        Some(&self.blocks[*self.positions.get(address)?])
    }
}
