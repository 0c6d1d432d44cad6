//! `moved` and `removed` blocks, and the move that the engines make by themselves when `count` is added or taken away.
//!
//! ```hcl
//! moved {
//!   from = module.net
//!   to   = module.network["main"]
//! }
//! ```
//!
//! takes `module.net.aws_vpc.a` to `module.network["main"].aws_vpc.a`. A block in a child module holds in each instance
//! of that module.

use crate::base::flavor::Flavor;
use crate::base::ids::Id;
use crate::base::source::{Span, Text};
use crate::commands::snapshot::{Address, AddressPart, BlockKind, InstanceKey, Snapshot};
use crate::lang::syntax::{Body, Expr, ExprKind};
use crate::lang::value::Value;
use crate::plan::config::{Node, Repetition, Resource, Tree, as_reference};
use foldhash::{HashMap, HashSet};

struct Statement {
    from: Address,
    to: Address,
    span: Span,
}

impl Statement {
    /// With no key at either end, it moves a whole block and every instance keeps its key.
    fn keeps_keys(&self) -> bool {
        let has_no_key = |it: &Address| {
            it.parts()
                .last()
                .is_some_and(|it| it.key == InstanceKey::None)
        };
        has_no_key(&self.from) && has_no_key(&self.to)
    }

    /// The parts after the move. They start in the module that has the statement.
    fn apply(&self, parts: &[AddressPart]) -> Option<Vec<AddressPart>> {
        let (last, leading) = self.from.parts().split_last()?;
        let (own, rest) = parts.strip_prefix(leading)?.split_first()?;
        let mut moved = self.to.parts().to_vec();
        if self.keeps_keys() && own.name == last.name {
            moved.last_mut()?.key = own.key.clone();
        } else if own != last {
            return None;
        }
        Some([&moved, rest].concat())
    }
}

/// An instance that gets another address.
pub struct Move {
    pub from: Address,
    pub to: Address,
    /// The first `moved` block that applies. A move that the engine implies has none.
    pub span: Option<Span>,
}

/// The names of the calls that lead to a module, such as `module.net`.
type ModulePath = Vec<Text>;

pub struct Refactorings<'t> {
    tree: &'t Tree,
    flavor: Flavor,
    /// By their module and the first name of their `from`.
    moved: HashMap<ModulePath, Vec<Statement>>,
    /// The blocks that a `moved` names at either end, without keys.
    mentioned: HashSet<ModulePath>,
    /// What each `removed` block names, if that is forgotten and not destroyed.
    forgotten: HashMap<ModulePath, Span>,
}

fn names(parts: &[AddressPart]) -> ModulePath {
    parts.iter().map(|part| part.name.clone()).collect()
}

fn address_in(body: &Body, name: &str) -> Option<(Address, Span)> {
    let literal = |key: &Expr| match &key.kind {
        ExprKind::Literal(kind) => InstanceKey::of(&Value::from(kind.clone())),
        _ => InstanceKey::Unknown,
    };
    let expr = body.get(name)?;
    Some((
        Address::of_reference(&as_reference(expr), literal)?,
        expr.span,
    ))
}

impl<'t> Refactorings<'t> {
    pub fn of(tree: &'t Tree, flavor: Flavor) -> Self {
        let mut all = Refactorings {
            tree,
            flavor,
            moved: HashMap::default(),
            mentioned: HashSet::default(),
            forgotten: HashMap::default(),
        };
        all.add_module(Tree::ROOT, &[]);
        all
    }

    fn add_module(&mut self, id: Id<Node>, path: &[Text]) {
        let node = &self.tree.nodes[id];
        let inside = |parts: &[AddressPart]| [path, &names(parts)].concat();
        for body in &node.module.moved {
            if let Some(((from, span), (to, _))) =
                address_in(body, "from").zip(address_in(body, "to"))
            {
                self.mentioned
                    .extend([inside(from.parts()), inside(to.parts())]);
                let statements = self.moved.entry(inside(&from.parts()[..1])).or_default();
                statements.push(Statement { from, to, span });
            }
        }
        for body in node
            .module
            .removed
            .iter()
            .filter(|it| forgets(it, self.flavor))
        {
            let from = address_in(body, "from");
            self.forgotten
                .extend(from.map(|(from, span)| (inside(from.parts()), span)));
        }
        for (call_id, call) in node.module.calls.with_ids() {
            if let Some(child) = node.children[call_id] {
                let name = ecow::eco_format!("module.{}", call.name);
                self.add_module(child, &[path, &[name]].concat());
            }
        }
    }

    /// The `removed` block that has the engine forget an instance.
    pub fn forgetting(&self, address: &Address) -> Option<Span> {
        let names = names(address.parts());
        (1..=names.len()).find_map(|length| self.forgotten.get(&names[..length]).copied())
    }

    /// The block that the configuration has for an address, whether or not it has that instance.
    pub fn resource_at(&self, address: &Address) -> Option<&'t Resource> {
        let (resource, calls) = address.parts().split_last()?;
        self.node_at(calls)?.module.resources.get(&resource.name)
    }

    pub fn node_at(&self, calls: &[AddressPart]) -> Option<&'t Node> {
        calls
            .iter()
            .try_fold(&self.tree.nodes[Tree::ROOT], |node, part| {
                let call = node.module.calls.id(part.name.strip_prefix("module.")?)?;
                Some(&self.tree.nodes[node.children[call]?])
            })
    }

    /// Where each instance of the base goes. As in the engines, none is moved onto one that stays.
    pub fn moves(&self, before: &Snapshot) -> Vec<Move> {
        let blocks = before.blocks.iter();
        let deployed =
            blocks.filter(|it| matches!(it.kind, BlockKind::Resource | BlockKind::UnreadModule));
        let mut moves: Vec<Move> = deployed
            .filter_map(|it| self.move_of(&it.address))
            .collect();
        let leaving: HashSet<Address> = moves.iter().map(|it| it.from.clone()).collect();
        let mut taken = HashSet::default();
        moves.retain(|Move { to, .. }| {
            (before.block(to).is_none() || leaving.contains(to)) && taken.insert(to.clone())
        });
        moves
    }

    fn move_of(&self, from: &Address) -> Option<Move> {
        let mut parts = from.parts().to_vec();
        // The engines refuse a cycle of statements. Here each one applies once.
        let mut applied: Vec<Span> = Vec::new();
        while let Some((moved, span)) = self.next_step(&parts, &applied) {
            parts = moved;
            applied.push(span);
        }
        self.imply_count(&mut parts);
        (parts != from.parts()).then(|| Move {
            from: from.clone(),
            to: parts.into_iter().collect(),
            span: applied.first().copied(),
        })
    }

    fn next_step(
        &self,
        parts: &[AddressPart],
        applied: &[Span],
    ) -> Option<(Vec<AddressPart>, Span)> {
        if self.moved.is_empty() {
            return None;
        }
        let names = names(parts);
        // A child's own blocks come first, as its caller's speak of the addresses that they give.
        (0..parts.len()).rev().find_map(|depth| {
            let statements = self.moved.get(&names[..=depth])?.iter();
            let mut unused = statements.filter(|it| !applied.contains(&it.span));
            unused.find_map(|it| {
                Some((
                    [&parts[..depth], &it.apply(&parts[depth..])?].concat(),
                    it.span,
                ))
            })
        })
    }

    /// A block that gains `count` keeps its instance as `[0]`, and the reverse, unless a `moved` block names it.
    /// Terraform does this only for resources, and OpenTofu for module calls too.
    fn imply_count(&self, parts: &mut [AddressPart]) {
        for depth in 0..parts.len() {
            let Some(node) = self.node_at(&parts[..depth]) else {
                return;
            };
            let name = &parts[depth].name;
            let repetition = match name.strip_prefix("module.") {
                Some(_) if self.flavor != Flavor::OpenTofu => None,
                Some(call) => node.module.calls.get(call).map(|it| &it.repetition),
                None => node.module.resources.get(name).map(|it| &it.repetition),
            };
            let key = match (repetition, &parts[depth].key) {
                (Some(Repetition::Count(_)), InstanceKey::None) => InstanceKey::Index(0),
                (Some(Repetition::Single | Repetition::Enabled(_)), InstanceKey::Index(0)) => {
                    InstanceKey::None
                }
                _ => continue,
            };
            if !self.mentioned.contains(&names(&parts[..=depth])) {
                parts[depth].key = key;
            }
        }
    }
}

/// Without `destroy`, OpenTofu forgets what a `removed` block names. Terraform destroys it.
fn forgets(removed: &Body, flavor: Flavor) -> bool {
    let mut lifecycles = removed
        .blocks
        .iter()
        .filter(|it| it.kind.text == "lifecycle");
    let in_json = removed.get("lifecycle").and_then(|it| match &it.kind {
        ExprKind::Object(items) => items.first().map(|(_, value)| value),
        _ => None,
    });
    match lifecycles
        .find_map(|it| it.body.get("destroy"))
        .or(in_json)
        .map(|it| &it.kind)
    {
        Some(ExprKind::Literal(destroys)) => Value::from(destroys.clone()).as_bool() == Some(false),
        _ => flavor == Flavor::OpenTofu,
    }
}
