//! Asks the installed providers about a job's resources.

use super::{Outcome, Prepared};
use crate::analysis::blame::Blame;
use crate::analysis::provider::{
    Installation, Instance, Locked, Mistake, Pool, Progress, Selection, Unasked, Wording, may_wait,
};
use crate::base::flavor::Flavor;
use crate::base::ids::Table;
use crate::base::source::Span;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Topic, plain};
use crate::plan::config::ResourceMode;
use crate::plan::engine;
use crate::plan::instances::{Evaluation, Goal, Setup, evaluate};
use foldhash::{HashMap, HashSet};

/// How many mistakes at one argument get a message. The rest are counted.
const KEPT_AT_ONE_PLACE: usize = 10;

/// Dropping it ends every provider that was started.
pub struct Session {
    selection: Selection,
    pool: Pool,
    is_flavor_known: bool,
    _progress: Progress,
}

impl Session {
    /// `None` if there is no provider to ask.
    pub fn start(prepared: &Prepared<'_>, flavor: Option<Flavor>) -> Option<Session> {
        let job = prepared.job;
        if !job.asks_providers {
            return None;
        }
        let world = prepared.loader.world();
        let root = &job.request.folder;
        let data_folder = job.data_folder.clone();
        let installation = Installation {
            sources: &prepared.loader.sources,
            root,
            data_folder: &data_folder.unwrap_or_else(|| engine::data_folder(world, root)),
            flavor,
        };
        let lock_file = installation.lock_file();
        if lock_file.is_empty() && !job.names_unasked_providers {
            return None;
        }
        let selection = Selection::new(&prepared.tree, &installation, &lock_file);
        if selection.providers.len() == 0 && !job.names_unasked_providers {
            return None;
        }
        let names: Vec<String> = selection
            .providers
            .iter()
            .map(|one| one.address.to_string())
            .collect();
        let progress = Progress::start(&names.join(", "));
        Some(Session {
            pool: Pool::open(world, root, &selection.providers),
            selection,
            is_flavor_known: flavor.is_some(),
            _progress: progress,
        })
    }

    pub fn sensitive_arguments(&mut self, prepared: &Prepared<'_>) -> HashSet<Span> {
        let mut spans = HashSet::default();
        for resource in prepared
            .tree
            .modules()
            .flat_map(|module| module.resources.iter())
        {
            if let Some(provider) = self.selection.provider_of(resource) {
                spans.extend(
                    self.pool
                        .sensitive(provider, resource)
                        .iter()
                        .map(|expr| expr.span),
                );
            }
        }
        spans
    }

    pub fn ask(mut self, prepared: &Prepared<'_>, outcome: &mut Outcome<'_>) {
        let evaluation = &outcome.evaluation;
        let instances = self.instances(evaluation);
        let verdicts = self.pool.judge(&instances);
        let is_refused = verdicts.iter().any(|verdict| !verdict.refusals.is_empty());
        let certain = if is_refused {
            self.certain_mistakes(prepared)
        } else {
            None
        };
        let may_be_other_files = !self.is_flavor_known && reads_tofu_files(prepared);

        let blame = Blame::new(evaluation);
        let mut told = Told::default();
        for (id, verdict) in verdicts.with_ids() {
            let provider = &self.selection.providers[id];
            for (position, refusal) in &verdict.refusals {
                let instance = instances[id][*position].evaluated;
                let wording = Wording {
                    evaluation,
                    blame: &blame,
                    provider,
                    instance,
                };
                let mistake = refusal.mistake();
                let doubt = match &certain {
                    Some(certain) if !certain.contains(&mistake) => Some(Doubt::OtherInputs),
                    _ => may_be_other_files.then_some(Doubt::OtherEngine),
                };
                told.add(mistake, refusal.span(), || Diagnostic {
                    doubt,
                    ..wording.tell(refusal)
                });
            }
        }
        outcome.diagnostics.extend(told.finish());

        let failed = verdicts
            .with_ids()
            .filter_map(|(id, verdict)| Some(self.selection.unasked(id, verdict.trouble?)));
        let unasked = failed.chain(self.selection.left_alone.iter().cloned());
        let is_told = |unasked: &Unasked| {
            unasked.trouble.is_failure() || prepared.job.names_unasked_providers
        };
        outcome
            .diagnostics
            .extend(unasked.filter(is_told).map(not_checked));
    }

    fn instances<'a>(&self, evaluation: &'a Evaluation<'a>) -> Table<Locked, Vec<Instance<'a>>> {
        let mut instances = self.selection.providers.map(|_| Vec::new());
        let mut waits = HashMap::default();
        for evaluated in &evaluation.events.resources {
            let resource = evaluated.resource;
            let Some(provider) = self.selection.provider_of(resource) else {
                continue;
            };
            let node = evaluation.instances[evaluated.instance].node;
            let may_wait = resource.mode != ResourceMode::Managed
                && *waits
                    .entry((node, resource.header))
                    .or_insert_with(|| may_wait(evaluation.setup.tree, node, resource));
            instances[provider].push(Instance {
                evaluated,
                may_wait,
            });
        }
        instances
    }

    /// With partial inputs, an error stands only if it remains once defaults and placeholders are opaque. `None`
    /// if the inputs are not partial.
    fn certain_mistakes(&mut self, prepared: &Prepared<'_>) -> Option<HashSet<Mistake>> {
        let setup = Setup {
            keeps_arguments: true,
            ..prepared.setup()
        };
        if !setup.is_partial {
            return None;
        }
        let evaluation = evaluate(setup, Goal::Everything, |id| prepared.may_change(id));
        let verdicts = self.pool.judge(&self.instances(&evaluation));
        let refusals = verdicts.iter().flat_map(|verdict| &verdict.refusals);
        Some(refusals.map(|(_, refusal)| refusal.mistake()).collect())
    }
}

fn not_checked(unasked: Unasked) -> Diagnostic {
    let Unasked {
        address,
        trouble,
        used_at,
    } = unasked;
    let summary = plain!("resources were not checked with the provider {address}: {trouble}");
    let help = if trouble.is_failure() {
        Some("`TFGUARD_PROVIDERS=off` leaves providers to the engine")
    } else {
        trouble
            .is_mended_by_init()
            .then_some("run `init` in this module")
    };
    Diagnostic::warning(Code::NOT_CHECKED, summary)
        .about(Topic::Provider)
        .at(used_at, "its first resource")
        .help_if(help)
}

/// Whether what was evaluated is not what Terraform would read.
fn reads_tofu_files(prepared: &Prepared<'_>) -> bool {
    let mut files = prepared.tree.modules().flat_map(|module| &module.files);
    files.any(|file| file.name.ends_with(".tofu") || file.name.ends_with(".tofu.json"))
}

/// Each mistake once, and of many at one argument only the first few.
#[derive(Default)]
struct Told {
    known: HashSet<Mistake>,
    /// Each message, with the number of later mistakes that were only counted.
    messages: Vec<(Diagnostic, usize)>,
    /// For each argument, the positions of its messages.
    kept_at: HashMap<Span, Vec<usize>>,
}

impl Told {
    fn add(&mut self, mistake: Mistake, argument: Span, tell: impl FnOnce() -> Diagnostic) {
        if !self.known.insert(mistake) {
            return;
        }
        let kept = self.kept_at.entry(argument).or_default();
        match kept.get(KEPT_AT_ONE_PLACE - 1) {
            Some(last) => self.messages[*last].1 += 1,
            None => {
                kept.push(self.messages.len());
                self.messages.push((tell(), 0));
            }
        }
    }

    fn finish(self) -> impl Iterator<Item = Diagnostic> {
        self.messages
            .into_iter()
            .map(|(told, more)| told.and_alike(more))
    }
}
