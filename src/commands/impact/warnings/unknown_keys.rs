//! `unknown-until-apply`: the keys of a `for_each`, or a `count`, need a computed attribute of a new instance.
//!
//! ```hcl
//! for_each = toset(aws_subnet.a[*].id)
//! ```
//!
//! plans as long as every subnet exists. Once the edit adds one, its id is not known, and the engine refuses the plan.

use super::ComparedRun;
use crate::analysis::lints::against_base::UNKNOWN_UNTIL_APPLY;
use crate::commands::impact::{Action, Revision};
use crate::commands::snapshot::{Address, OpaqueRepetition, Operation, PlannedBlock, Symbolic};
use crate::lang::diagnostic::{Diagnostic, plain};
use crate::lang::syntax::Operator;
use foldhash::{HashMap, HashSet};

pub fn warnings(run: &ComparedRun<'_, '_>) -> Vec<Diagnostic> {
    let created = run
        .planned
        .changes
        .iter()
        .filter(|it| it.action == Action::Create);
    let created: HashMap<&Address, &PlannedBlock> = created
        .filter_map(|it| Some((&it.after?.address, it.after?)))
        .collect();
    let mut search = Search {
        created,
        visited: HashSet::default(),
    };
    let mut warned = HashSet::default();
    let mut warnings = Vec::new();
    for repetition in &run.snapshots.after.opaque_repetitions {
        search.visited.clear();
        let need = if repetition.is_count {
            Need::Value
        } else {
            Need::Keys
        };
        if let Some((block, attribute)) = search.unknown_in(&repetition.value, need)
            && warned.insert(repetition.span)
        {
            warnings.push(warning(run, repetition, block, &attribute));
        }
    }
    warnings
}

fn warning(
    run: &ComparedRun<'_, '_>,
    repetition: &OpaqueRepetition,
    block: &PlannedBlock,
    attribute: &str,
) -> Diagnostic {
    let (own, other) = (
        repetition.address.without_keys(),
        run.renderer.address(Revision::After, block),
    );
    let (what, help) = match repetition.is_count {
        true => (
            "the `count`",
            "decide it by a variable, or apply the new resource first with `-target`",
        ),
        false => (
            "the keys",
            "use keys that the configuration names and put the attribute in the values, or apply the new resource first with `-target`",
        ),
    };
    let summary = plain!("{what} of `{own}` cannot be known until `{other}` has been created");
    let needs = plain!("needs its `{attribute}`");
    let places = match run.is_new {
        true => Vec::new(),
        false => run.finder.of_existence(Revision::After, block).places,
    };
    let is_edited = run
        .finder
        .edited_place(Revision::After, Default::default(), repetition.span)
        .is_some();
    let warning = Diagnostic::warning(UNKNOWN_UNTIL_APPLY, summary);
    let place = places
        .iter()
        .find(|it| run.prepared.loader.sources.file(it.span).is_some());
    let warning = match place.filter(|_| !is_edited) {
        Some(place) => warning
            .at(place.span, "adds that instance")
            .with(repetition.span, needs),
        None => warning
            .at(repetition.span, needs)
            .with(block.header, "is new"),
    };
    warning.note("the engine refuses such a plan").help(help)
}

/// What must be known of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    Value,
    /// Its keys or its length.
    Keys,
}

struct Search<'s> {
    created: HashMap<&'s Address, &'s PlannedBlock>,
    visited: HashSet<(usize, Need)>,
}

/// Without a schema, only a name tells that the provider chooses an attribute while it creates the object.
fn is_computed(attribute: &str) -> bool {
    const NAMES: [&str; 14] = [
        "id",
        "arn",
        "self_link",
        "number",
        "email",
        "endpoint",
        "fqdn",
        "dns_name",
        "address",
        "output",
        "result",
        "hex",
        "private_ip",
        "public_ip",
    ];
    NAMES.contains(&attribute) || attribute.ends_with("_id") || attribute.ends_with("_arn")
}

impl<'s> Search<'s> {
    /// An attribute of a new instance that is sure to keep that much of a value unknown.
    fn unknown_in(&mut self, value: &Symbolic, need: Need) -> Option<(&'s PlannedBlock, String)> {
        if value.is_known() || !self.visited.insert((value.identity(), need)) {
            return None;
        }
        if let Some((address, attribute)) = value.as_attribute() {
            let block = *self.created.get(address)?;
            return match block.arguments.entry(attribute) {
                Some(argument) => self.unknown_in(&argument, need),
                None => is_computed(attribute).then(|| (block, attribute.to_owned())),
            };
        }
        let Some((operation, operands)) = value.as_operation() else {
            return value
                .children()
                .filter(|_| need == Need::Value)
                .find_map(|it| self.unknown_in(&it, need));
        };
        let mut any =
            |operands: &[Symbolic], need| operands.iter().find_map(|it| self.unknown_in(it, need));
        match operation {
            // The other side may settle it.
            Operation::Binary(Operator::And | Operator::Or)
                if !operands.iter().any(is_neutral(operation)) =>
            {
                None
            }
            Operation::Conditional => any(&operands[..1], Need::Value),
            Operation::Loop => any(&operands[..1], Need::Keys),
            Operation::Collect => operands
                .chunks(3)
                .find_map(|element| any(&element[..2], Need::Value)),
            Operation::Function(name) => match name.as_str() {
                "length" | "keys" | "merge" | "concat" | "values" => any(operands, Need::Keys),
                "zipmap" => any(&operands[..1], Need::Value),
                "flatten" | "try" | "can" | "coalesce" | "coalescelist" | "lookup" | "element"
                | "slice" | "setproduct" | "formatlist" => any(&operands[..1], Need::Keys),
                _ => any(operands, Need::Value),
            },
            Operation::Index => {
                any(&operands[..1], Need::Keys).or_else(|| any(&operands[1..], Need::Value))
            }
            Operation::Template | Operation::Binary(_) | Operation::DataSource(_) => {
                any(operands, Need::Value)
            }
            _ => None,
        }
    }
}

/// `true` leaves the result of `&&` to the other side, and `false` that of `||`.
fn is_neutral(operation: &Operation) -> impl Fn(&Symbolic) -> bool {
    let neutral = *operation == Operation::Binary(Operator::And);
    move |operand| operand.value.as_bool() == Some(neutral)
}
