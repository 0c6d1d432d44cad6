//! What remote modules change in a job: which are followed, how certain a finding is, and where it points.

use super::{InputCompleteness, Job, Prepared};
use crate::base::flavor::Flavor;
use crate::base::ids::Table;
use crate::base::source::Span;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Label};
use crate::lang::value::Value;
use crate::plan::config::{Loader, NOT_PINNED, RootValue, Tree, Uncertainty, Variable};
use crate::plan::inputs::Supplied;
use std::sync::Arc;

impl Job {
    /// The tree of modules. If some `source` is computed from a root variable, the inputs are read to find it.
    pub fn tree(&self, loader: &Loader, flavor: Flavor) -> Arc<Tree> {
        let (folder, data_folder) = (&self.request.folder, self.data_folder.as_deref());
        let tree = loader.tree(folder, flavor, data_folder, &self.unfollowed);
        if !tree.sources_need_inputs || !tree.root().is_whole {
            return tree;
        }
        let prepared = Prepared::with_tree(loader, self, flavor, tree);
        let values = Some(&prepared.root_values());
        let unfollowed = &self.unfollowed;
        let tree = Tree::load(loader, folder, flavor, data_folder, unfollowed, values);
        Arc::new(tree)
    }
}

impl Prepared<'_> {
    fn root_values(&self) -> Table<Variable, RootValue> {
        let root_value = |(id, supplied): (_, &Supplied)| RootValue {
            given: match supplied {
                _ if self.is_listed_as_elsewhere(id) => Some(Value::OPAQUE),
                Supplied::Value(value) => Some(value.clone()),
                Supplied::Unknown => Some(Value::OPAQUE),
                Supplied::Unset => None,
            },
            may_change: self.may_change(id) || self.tree.root().is_remote(),
        };
        self.inputs.supplied.with_ids().map(root_value).collect()
    }

    /// Turns into warnings the errors that depend on a module of which the engine may get another version. They are
    /// those that are gone when the job is checked again with such modules opaque.
    pub(super) fn doubt_uncertain_modules(
        &self,
        flavor: Option<Flavor>,
        diagnostics: &mut [Diagnostic],
    ) {
        let is_partial = matches!(self.job.completeness, InputCompleteness::Partial { .. });
        let mut uncertain = self.tree.uncertain_calls.clone();
        uncertain.retain(|(_, why)| is_partial || *why != Uncertainty::InstalledRange);
        if uncertain.is_empty() || !self.proves_failure(diagnostics) {
            return;
        }
        let is_computed = |(_, why): &(_, _)| *why == Uncertainty::ComputedFromDefault;
        let doubt = if uncertain.iter().all(is_computed) {
            Doubt::OtherInputs
        } else {
            Doubt::GuessedRun(NOT_PINNED)
        };
        let mut job = self.job.clone();
        job.unfollowed.uncertain = uncertain.into_iter().map(|(key, _)| key).collect();
        let mut without = Prepared::new(self.loader, &job, self.flavor);
        let providers = without.start_providers(flavor);
        let mut outcome = without.check(providers.is_some());
        if let Some(providers) = providers {
            providers.ask(&without, &mut outcome);
        }
        let proofs = outcome.diagnostics.iter().filter(|it| it.doubt.is_none());
        let certain: foldhash::HashSet<_> = proofs.map(|it| (it.code.name(), it.span())).collect();
        for diagnostic in diagnostics.iter_mut().filter(|it| it.is_refusal()) {
            if !certain.contains(&(diagnostic.code.name(), diagnostic.span())) {
                diagnostic.doubt.get_or_insert(doubt);
            }
        }
    }

    /// A fetched module is not the user's to edit. So a lint inside one is dropped, and an error there is moved to
    /// the user's own code: to the first step of its route that is there, or else to the call.
    pub(super) fn blame_callers(&self, diagnostics: &mut Vec<Diagnostic>) {
        let is_fetched = |span: Span| {
            let file = self.loader.sources.file(span);
            file.is_some_and(|file| file.fetched_path.is_some())
        };
        diagnostics.retain_mut(|diagnostic| {
            if !is_fetched(diagnostic.span()) {
                return true;
            }
            if !diagnostic.is_refusal() && diagnostic.code != Code::NOT_CHECKED {
                return false;
            }
            let own_step = diagnostic
                .related
                .iter()
                .position(|it| !is_fetched(it.span));
            let own = own_step.map(|position| diagnostic.related.remove(position));
            let own = own.or_else(|| {
                let calls = self.calls_leading_to(diagnostic.span());
                let call = calls.into_iter().find(|call| !is_fetched(*call))?;
                Some(Label::new(call, "in the module that this calls"))
            });
            if let Some(own) = own {
                let inside = diagnostic.primary.replace(Label {
                    is_minor: false,
                    ..own
                });
                diagnostic.related.splice(..0, inside);
                diagnostic.fixes.clear();
            }
            true
        });
    }

    /// The headers of the calls that lead to the module in which a span lies, the innermost first.
    fn calls_leading_to(&self, span: Span) -> Vec<Span> {
        let nodes = &self.tree.nodes;
        let has_span = |id: &_| nodes[*id].module.files.iter().any(|it| it.id == span.file);
        let first = nodes.ids().find(has_span);
        let chain = std::iter::successors(first, |id| Some(nodes[*id].caller?.0));
        let calls = chain.filter_map(|id| self.tree.call_of(id));
        calls.map(|call| call.header).collect()
    }
}
