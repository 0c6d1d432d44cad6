//! The `variables` blocks of a test file, as a source of values.

use super::read::blocks;
use crate::base::source::{FileKind, Span, Text};
use crate::lang::expr::{Context, Evaluator, Scope};
use crate::lang::syntax::{self, Block, Root, Step};
use crate::lang::value::{Entry, Form, Kind, Origin, Rank, Role, Value};
use crate::plan::inputs::{Collector, Content, SourceKind, ValueSource};
use std::path::PathBuf;

/// The `variables` of a file and of one of its runs.
pub struct TestValues {
    pub file: PathBuf,
    /// The run's position in the file.
    pub run: usize,
}

/// Earlier runs' outputs are not known, and the engines differ on what `var` is in a test file.
struct AllOpaque;

impl Scope for AllOpaque {
    fn resolve(&self, _root: &Root, _steps: &[Step]) -> (Value, usize) {
        (Value::OPAQUE, 0)
    }
}

impl ValueSource for TestValues {
    fn collect(&self, collector: &mut Collector<'_>) {
        let sources = collector.sources;
        let Ok(file) = sources.open(FileKind::Configuration, &self.file) else {
            return collector.may_set_anything();
        };
        let parsed = syntax::parse_body(&file);
        if let Some(error) = &parsed.error {
            collector.report(error.diagnostic());
            return collector.may_set_anything();
        }
        // Terraform lets a test file declare a variable again, with another default.
        for name in blocks(&parsed.body, "variable").flat_map(|block| block.labels.first()) {
            if collector.tree.root().variables.has(&name.text) {
                let opaque = Content::Value(Value::OPAQUE);
                collector.assign(SourceKind::Environment, &name.text, name.span, opaque);
            }
        }
        let context = Context::for_constants(sources);
        let run = blocks(&parsed.body, "run").nth(self.run);
        let of_run = run
            .into_iter()
            .flat_map(|run| blocks(&run.body, "variables"));
        let mut for_other_uses = foldhash::HashSet::default();
        parsed
            .body
            .blocks
            .iter()
            .for_each(|block| names_read(block, &mut for_other_uses));
        for block in blocks(&parsed.body, "variables").chain(of_run) {
            collector.next_source();
            for set in &block.body.attributes {
                let value = Evaluator::new(&context, &AllOpaque).value(&set.value);
                let mut value = as_supplied(&value, set.value.span);
                // This way, all of an expression that computes a secret is hidden.
                if value.origin.role != Role::Written {
                    value.origin = Origin::new(set.value.span, Rank::Supplied).derived();
                }
                let value = Content::Value(value);
                // As with the environment, a name that the module lacks may be for something else.
                collector.assign(
                    SourceKind::Environment,
                    &set.name.text,
                    set.name.span,
                    value,
                );
            }
        }
        if blocks(&parsed.body, "run").any(|run| blocks(&run.body, "module").next().is_some()) {
            let shared = blocks(&parsed.body, "variables").flat_map(|block| &block.body.attributes);
            for_other_uses.extend(shared.map(|set| set.name.text.clone()));
        }
        collector.declared_elsewhere(for_other_uses.into());
    }
}

/// A test's values are the user's to edit, as those of a variable file are.
fn as_supplied(value: &Value, around: Span) -> Value {
    let supplied = |mut origin: Origin| {
        if origin.span == Span::NONE {
            return Origin::new(around, Rank::Supplied).derived();
        }
        origin.rank = Rank::Supplied;
        origin
    };
    let children = || value.children().map(|child| as_supplied(child, around));
    let rebuilt = match &value.kind {
        Kind::Sequence(set) if set.form == Form::Set => {
            Value::set(set.element.clone(), children().collect())
        }
        Kind::Sequence(sequence) => sequence.with_items(children().collect()),
        Kind::Mapping(mapping) => {
            let entries = mapping.entries.iter().zip(children());
            let entries = entries.map(|(entry, value)| Entry {
                origin: supplied(entry.origin),
                ..entry.with_value(value)
            });
            Value::mapping(mapping.element.clone(), entries.collect())
        }
        _ => value.clone(),
    };
    rebuilt
        .at(supplied(value.origin))
        .marked(value.mark.only_secret())
}

/// The variables that the test file reads itself, as in an assertion.
fn names_read(block: &Block, names: &mut foldhash::HashSet<Text>) {
    for attribute in &block.body.attributes {
        attribute.value.walk(&mut |expr| {
            names.extend(expr.as_member_of("var").map(|(name, _)| name.clone()));
        });
    }
    block
        .body
        .blocks
        .iter()
        .for_each(|inner| names_read(inner, names));
}
