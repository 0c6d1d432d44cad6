//! Finds what an address such as `module.net["a"].aws_subnet.s[0].cidr_block` names, or else the addresses that
//! could stand where it goes wrong.

use super::{Question, Why};
use crate::analysis::trace::{
    BlockExpr, BlockExprKind, BlockInstance, Demand, descend, index_of, key_of, step_for,
};
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Message, plain, quote, say};
use crate::lang::syntax::{ExprKind, Step, StepKind, parse_expression};
use crate::lang::value::{PathStep, Value, print};
use crate::plan::config::Item;
use crate::plan::instances::{Instance, changes};

/// An address that names nothing.
pub struct Miss {
    pub candidates: Vec<Message>,
}

type Matches<'a> = Result<Vec<Question<'a>>, Miss>;

const NOT_WRITTEN: &str =
    "is not set in its block; if there is such an attribute, the provider decides it";
const NOT_FOLLOWED: &str = "is in a module that is not installed or fetched, or whose instances are not known; the inputs are those of its call";

/// The steps of an address, with its first word as the first. `None` if it is no address.
pub fn parse(text: &str) -> Option<Vec<PathStep>> {
    let ExprKind::Reference(root, steps) = parse_expression(text.trim().as_bytes(), Span::NONE)
        .ok()?
        .kind
    else {
        return None;
    };
    let step = |step: &Step| match &step.kind {
        StepKind::Attribute(name) => Some(PathStep::Attribute(name.clone())),
        StepKind::Index(key) => match &key.kind {
            ExprKind::Literal(kind) => step_for(&Value::from(kind.clone())),
            // A shell has taken the quotes away.
            _ => Some(PathStep::Key(key.as_keyword()?.into())),
        },
        StepKind::Splat(_) => None,
    };
    std::iter::once(Some(PathStep::Attribute(root.text().clone())))
        .chain(steps.iter().map(step))
        .collect()
}

impl<'a> Why<'a> {
    /// The instances that an address names, each with only the expressions that it names.
    pub(super) fn find_address(&self, path: &[PathStep]) -> Matches<'a> {
        self.in_instance(self.frames.evaluation.root(), path)
    }

    fn in_instance(&self, instance: &'a Instance, path: &[PathStep]) -> Matches<'a> {
        let Some((item, rest)) = self.item(instance, path) else {
            return Err(self.everything_in(instance));
        };
        if let [PathStep::Attribute(word)] = rest
            && let Some(repetition) = self.frames.repetition_of(instance, item)
            && repetition.exprs[0].name() == word
        {
            return Ok(vec![repetition.into()]);
        }
        let (blocks, rest) = self.instances_named(instance, item, rest)?;
        if blocks.is_empty() {
            // A block with no instance is explained by its `count` or `for_each`.
            let repetition = self.frames.repetition_of(instance, item);
            return Ok(repetition.into_iter().map(Question::from).collect());
        }
        let mut found = Vec::new();
        let mut miss = None;
        for block in blocks {
            match self.in_block(block, rest) {
                Ok(blocks) => found.extend(blocks),
                Err(own) => miss = miss.or(Some(own)),
            }
        }
        match miss {
            Some(miss) if found.is_empty() => Err(miss),
            _ => Ok(found),
        }
    }

    fn item<'p>(
        &self,
        instance: &Instance,
        path: &'p [PathStep],
    ) -> Option<(Item<'a>, &'p [PathStep])> {
        let module = self.frames.evaluation.module(instance);
        let word = |index: usize| path.get(index).map(key_of);
        let (first, name) = (word(0)?, word(1)?);
        let item = match first.as_str() {
            "var" => Item::Variable(module.variables.id(&name)?),
            "local" => Item::Local(module.locals.id(&name)?),
            "output" => Item::Output(module.outputs.id(&name)?),
            "module" => Item::Call(module.calls.id(&name)?),
            "provider" => {
                let mut blocks = module.providers.iter();
                Item::Provider(blocks.find(|block| block.labels[0].text == name)?)
            }
            "data" | "ephemeral" => {
                let id = module
                    .resources
                    .id(&format!("{first}.{name}.{}", word(2)?))?;
                return Some((Item::Resource(id), &path[3..]));
            }
            _ => Item::Resource(module.resources.id(&format!("{first}.{name}"))?),
        };
        Some((item, &path[2..]))
    }

    /// The instance that a key names or, without a key, all. Gives the steps after the key too.
    fn instances_named<'p>(
        &self,
        instance: &'a Instance,
        item: Item<'a>,
        path: &'p [PathStep],
    ) -> Result<(Vec<BlockInstance<'a>>, &'p [PathStep]), Miss> {
        let (Some(repeated), Some((key @ (PathStep::Key(_) | PathStep::Index(_)), rest))) =
            (self.frames.instances_of(instance, item), path.split_first())
        else {
            return Ok((self.frames.block_instances(instance, item), path));
        };
        if let Some(&position) = repeated.positions.get(&key_of(key)) {
            return Ok((
                vec![self.frames.block_instance(instance, item, position)],
                rest,
            ));
        }
        let mut all = self.frames.block_instances(instance, item);
        let (_, _, repetition) = self.frames.outline(instance, item);
        if repeated.is_opaque() && repetition.expr().is_some() {
            // The instance may exist, so the answer is for any instance.
            all[0].address = say!("{}{}", &all[0].address, plain!("{}", print::step(key)));
            return Ok((all, rest));
        }
        if let Some(none) = self
            .frames
            .repetition_of(instance, item)
            .filter(|_| all.is_empty())
        {
            let candidates = vec![say!(
                "{}{}",
                &none.address,
                plain!("{}", none.exprs[0].path_text())
            )];
            return Err(Miss { candidates });
        }
        let after = plain!("{}", print::path("", rest));
        let candidates = all.iter().map(|block| say!("{}{}", &block.address, &after));
        Err(Miss {
            candidates: candidates.collect(),
        })
    }

    fn in_block(&self, mut block: BlockInstance<'a>, path: &[PathStep]) -> Matches<'a> {
        if let Some(child) = block.child.filter(|_| !path.is_empty()) {
            let module = self.frames.evaluation.module(child);
            let name = key_of(&path[0]);
            // `module.net.id` is the output, as in an expression, or else the argument.
            let kind = match self.item(child, path) {
                None if module.outputs.has(&name) => Some("output"),
                None if module.variables.has(&name) => Some("var"),
                _ => None,
            };
            let kind = kind.map(|kind| PathStep::Attribute(kind.into()));
            return self.in_instance(child, &[kind.as_slice(), path].concat());
        }
        if path.is_empty() {
            return Ok(vec![block.into()]);
        }
        let named: Vec<BlockExpr<'a>> = block
            .exprs
            .iter()
            .filter_map(|expr| self.narrowed(expr, path))
            .collect();
        if named.is_empty() {
            return self.unwritten(block, path);
        }
        block.exprs = named;
        Ok(vec![block.into()])
    }

    /// For a path that leads to none of the block's arguments. It may still exist: a resource has attributes that
    /// only the provider sets, and nothing is known of the inside of a module that is not followed.
    fn unwritten(&self, mut block: BlockInstance<'a>, path: &[PathStep]) -> Matches<'a> {
        let name = key_of(&path[0]);
        let mut written = block
            .exprs
            .iter()
            .filter_map(|expr| expr.path.first().map(key_of));
        let is_typo =
            written.any(|own| own == name || words::nearest(&name, [own.as_str()]).is_some());
        let remark = match block.item {
            Item::Resource(_) if !is_typo => {
                block.exprs.clear();
                NOT_WRITTEN
            }
            Item::Call(_) => NOT_FOLLOWED,
            _ => return Err(self.parts_of(&block)),
        };
        block.address = say!("{}{}", &block.address, plain!("{}", print::path("", path)));
        Ok(vec![Question {
            block,
            remark: Some(remark),
        }])
    }

    /// The expression, if the path leads to it, into it, or to a block around it. A block's index may be left out.
    fn narrowed(&self, expr: &BlockExpr<'a>, mut path: &[PathStep]) -> Option<BlockExpr<'a>> {
        for own in &expr.path {
            match (own, path.split_first()) {
                (_, None) => break,
                (PathStep::Index(_), Some((step, _))) if index_of(step).is_none() => {}
                (_, Some((step, rest))) if key_of(step) == key_of(own) => path = rest,
                _ => return None,
            }
        }
        if path.is_empty() {
            return Some(expr.clone());
        }
        let (part, taken) = descend(&self.frames.value_at(expr.start), path);
        let may_exist = taken == path.len() || !part.is_known();
        (may_exist && expr.kind != BlockExprKind::Repetition).then(|| BlockExpr {
            demand: Demand::whole_at(path),
            ..expr.clone()
        })
    }

    fn everything_in(&self, instance: &'a Instance) -> Miss {
        let items = self.frames.evaluation.module(instance).items();
        let named = items.filter(|item| {
            !matches!(
                item,
                Item::Assertion(_) | Item::Import(_) | Item::Unevaluated(_)
            )
        });
        let address = |item| {
            self.frames.evaluation.inside(
                instance.id,
                plain!("{}", self.frames.outline(instance, item).0),
            )
        };
        Miss {
            candidates: named.map(address).collect(),
        }
    }

    /// The arguments of a block, and what is directly in each.
    fn parts_of(&self, block: &BlockInstance<'a>) -> Miss {
        let mut candidates = Vec::new();
        for expr in block
            .exprs
            .iter()
            .filter(|expr| expr.kind != BlockExprKind::Condition)
        {
            let own = say!("{}{}", &block.address, plain!("{}", expr.path_text()));
            let value = self.frames.value_at(expr.start);
            for position in 0..value.child_count() {
                let step = changes::step(&value, None, position);
                candidates.push(say!("{}{}", &own, quote::steps(&value, None, &[step])));
            }
            candidates.push(own);
        }
        Miss { candidates }
    }
}
