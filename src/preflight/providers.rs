//! Asks the installed providers about a job's resources, and adds their refusals to the job's diagnostics.
//!
//! Every provider is started through [`ProviderCheck::start`], so that is where `TFGUARD_PROVIDERS=off` is obeyed.

use super::settings::choice;
use super::{Outcome, Prepared, doubts};
use crate::analysis::blame::Blame;
use crate::analysis::provider::{
    CachedSensitivity, Installation, LockedProvider, Pool, Progress, ProviderFailure, RefusalKey,
    RefusalRenderer, RemoteProvider, Selection, SkippedProvider, Submission, SubmittedBlock,
    stored_ephemeral_values,
};
use crate::base::flavor::Flavor;
use crate::base::ids::{Id, Table};
use crate::base::source::{Span, Text};
use crate::base::world::World;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Topic, plain};
use crate::lang::value::Type;
use crate::plan::config::{Module, NOT_PINNED, RUN_FETCH, ResourceMode, SecretFlows, Variable};
use crate::plan::engine;
use crate::plan::instances::{Evaluation, Goal, Schemas, Setup, evaluate};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;

/// How many mistakes at one argument get a message. The rest are counted.
const MAX_AT_ONE_ARGUMENT: usize = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

/// Reads `TFGUARD_PROVIDERS`. No provider may be started if this fails, since the user may have meant `off`.
pub fn allows_providers(world: &dyn World) -> Result<bool, String> {
    let Some(text) = world
        .variable("TFGUARD_PROVIDERS")
        .filter(|it| !it.is_empty())
    else {
        return Ok(true);
    };
    let switch: Result<Switch, _> = choice("value", &text.to_string_lossy());
    Ok(switch.map_err(|problem| format!("TFGUARD_PROVIDERS: {problem}"))? == Switch::On)
}

/// Dropping it ends every provider that was started.
pub struct ProviderCheck {
    selection: Selection,
    pool: Pool,
    is_flavor_known: bool,
    _progress: Progress,
}

impl ProviderCheck {
    /// `None` if there is no provider to ask.
    pub fn start(prepared: &Prepared<'_>, flavor: Option<Flavor>) -> Option<ProviderCheck> {
        let job = prepared.job;
        let (world, root) = (prepared.loader.world(), &job.request.folder);
        if !job.asks_providers || allows_providers(world) != Ok(true) {
            return None;
        }
        let selection = select(prepared, flavor);
        if selection.providers.len() == 0 && !job.names_unasked_providers {
            return None;
        }
        let names: Vec<String> = selection
            .providers
            .iter()
            .map(|one| one.address.to_string())
            .collect();
        let progress = Progress::start(&names.join(", "));
        let shared = job.shared_providers.clone().unwrap_or_default();
        Some(ProviderCheck {
            pool: Pool::open(world, root, &selection.providers, &shared),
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

    /// The schema of each resource that some expression reads, if its provider is at the version that the engine uses.
    pub fn schemas(&self, prepared: &Prepared<'_>) -> Schemas {
        let mut schemas = Schemas::default();
        let mut by_type = HashMap::default();
        for module in prepared.tree.modules() {
            for (id, resource) in module.resources.with_ids() {
                let Some(provider) = self.selection.provider_of(resource) else {
                    continue;
                };
                // The engines read an ephemeral resource that is not open yet as a value of no known type.
                if !module.is_referred_to(id)
                    || resource.mode == ResourceMode::Ephemeral
                    || !self.selection.providers[provider].is_current
                {
                    continue;
                }
                let convert = || {
                    Some(Arc::new(
                        self.pool.schema(provider, resource)?.for_evaluator(),
                    ))
                };
                if let Some(schema) = by_type
                    .entry((provider, resource.mode, &resource.type_name))
                    .or_insert_with(convert)
                {
                    schemas.insert(resource, schema.clone());
                }
            }
        }
        schemas
    }

    /// A variable can switch parts of a schema on and off. So before an error is believed that may rest on a schema,
    /// any that was cached in another environment is fetched again. Tells whether that happened.
    pub fn updates_schemas_for(&mut self, outcome: &Outcome<'_>) -> bool {
        let mut failures = outcome
            .evaluation
            .failures
            .mistakes
            .iter()
            .map(|mistake| &mistake.failure);
        let may_rest_on_a_schema = failures.any(|failure| failure.culprit.has_opaque())
            || outcome
                .diagnostics
                .iter()
                .any(|it| [Code::MISSING_KEY, Code::INCONSISTENT_TYPES].contains(&it.code));
        may_rest_on_a_schema && self.pool.update_schemas()
    }

    pub fn ask(mut self, prepared: &Prepared<'_>, outcome: &mut Outcome<'_>) {
        let evaluation = &outcome.evaluation;
        let instances = self.submissions(evaluation);
        let verdicts = self.pool.judge(&instances);
        let mut refusals: Vec<_> = (verdicts.with_ids())
            .flat_map(|(id, verdict)| {
                verdict
                    .refusals
                    .iter()
                    .map(move |(position, refusal)| (id, *position, refusal))
            })
            .collect();
        // Of the refusals of one mistake only the first is kept, and a proof says more than a prediction.
        refusals.sort_by_key(|(_, _, refusal)| refusal.is_prediction);
        let is_refused = refusals
            .iter()
            .any(|(_, _, refusal)| !refusal.is_prediction);
        let certain = if is_refused {
            self.certain_mistakes(prepared)
        } else {
            None
        };
        let is_opaque = |id| evaluation.opaque_variables[id];
        let proved = (is_refused && evaluation.has_assumed)
            .then(|| self.refusals_with(prepared.setup(), is_opaque));
        let about_files = doubts::doubt_about_files(prepared).filter(|_| is_refused);
        let without_files = about_files.map(|_| {
            let setup = Setup {
                distrusts_files: true,
                ..prepared.setup()
            };
            self.refusals_with(setup, is_opaque)
        });
        let may_be_other_files = !self.is_flavor_known && reads_tofu_files(prepared);

        let blame = Blame::new(evaluation);
        let mut grouped = GroupedRefusals::default();
        for (id, position, refusal) in refusals {
            let provider = &self.selection.providers[id];
            let wording = RefusalRenderer {
                evaluation,
                blame: &blame,
                provider,
                block: instances[id][position].block,
            };
            let key = refusal.key();
            let is_proof = !refusal.is_prediction
                && proved.as_ref().is_none_or(|proved| proved.contains(&key));
            let doubt = match &certain {
                _ if !is_proof => Some(Doubt::FailsLater),
                Some(certain) if !certain.contains(&key) => Some(Doubt::OtherInputs),
                _ if without_files.as_ref().is_some_and(|it| !it.contains(&key)) => about_files,
                _ if !provider.is_current => Some(Doubt::GuessedRun(NOT_PINNED)),
                _ => may_be_other_files.then_some(Doubt::OtherEngine),
            };
            grouped.add(key, refusal.span(), || Diagnostic {
                doubt,
                ..wording.render(refusal)
            });
        }
        outcome.diagnostics.extend(grouped.finish());
        let doubt = may_be_other_files.then_some(Doubt::OtherEngine);
        let stored = self.stored_ephemeral_values(prepared).into_iter();
        outcome
            .diagnostics
            .extend(stored.map(|error| Diagnostic { doubt, ..error }));

        let failed = verdicts.with_ids().filter_map(|(id, verdict)| {
            Some(self.selection.skipped_provider(id, verdict.failure?))
        });
        let unasked = failed.chain(self.selection.skipped.iter().cloned());
        let is_reported = |unasked: &SkippedProvider| {
            unasked.failure.is_malfunction() || prepared.job.names_unasked_providers
        };
        outcome
            .diagnostics
            .extend(unasked.filter(is_reported).map(not_checked));
    }

    /// What each provider is asked about: its instances, the `provider` blocks that they use, and the types that it
    /// seems to lack. The engine ignores a `provider` block that nothing uses.
    fn submissions<'a>(
        &self,
        evaluation: &'a Evaluation<'a>,
    ) -> Table<LockedProvider, Vec<Submission<'a>>> {
        let Setup { tree, sources, .. } = evaluation.setup;
        let mut submissions = self.selection.providers.map(|_| Vec::new());
        let mut submit = |provider: Id<LockedProvider>, block| {
            submissions[provider].push(Submission { block, sources })
        };
        let mut waits = HashMap::default();
        let mut used_blocks = HashMap::default();
        for evaluated in &evaluation.events.resources {
            let resource = evaluated.resource;
            let Some(provider) = self.selection.provider_of(resource) else {
                continue;
            };
            let node = evaluation.instances[evaluated.instance].node;
            let may_wait = *waits.entry((node, resource.header)).or_insert_with(|| {
                if let Some((owner, block)) = tree.provider_block(node, resource)
                    && tree.nodes[owner].module.configures_with(block)
                {
                    used_blocks.insert((owner, block.header()), provider);
                }
                resource.mode != ResourceMode::Managed && tree.may_wait(node, resource)
            });
            submit(
                provider,
                SubmittedBlock::Instance {
                    evaluated,
                    may_wait,
                },
            );
        }
        for evaluated in &evaluation.events.providers {
            let node = evaluation.instances[evaluated.instance].node;
            if let Some(provider) = used_blocks.get(&(node, evaluated.block.header())) {
                submit(*provider, SubmittedBlock::Provider(evaluated));
            }
        }
        for resource in tree.modules().flat_map(|module| module.resources.iter()) {
            if let Some(provider) = self.selection.provider_of(resource)
                && self.pool.schema(provider, resource).is_none()
            {
                submit(provider, SubmittedBlock::Type(resource));
            }
        }
        submissions
    }

    /// It evaluates again, without likely values and with whatever may change opaque, so that each error is a proof.
    fn stored_ephemeral_values(&self, prepared: &Prepared<'_>) -> Vec<Diagnostic> {
        if !prepared.tree.modules().any(has_ephemeral_values) {
            return Vec::new();
        }
        let evaluation = evaluate(prepared.setup(), Goal::Everything, |id| {
            prepared.may_change(id) || prepared.is_set_elsewhere(id)
        });
        stored_ephemeral_values(&evaluation, |resource| {
            let provider = self.selection.provider_of(resource)?;
            self.selection.providers[provider]
                .is_current
                .then(|| self.pool.schema(provider, resource))?
        })
    }

    /// With partial inputs, an error stands only if it remains once defaults and placeholders are opaque. `None`
    /// if the inputs are not partial.
    fn certain_mistakes(&mut self, prepared: &Prepared<'_>) -> Option<HashSet<RefusalKey>> {
        let is_partial = prepared.setup().is_partial;
        is_partial.then(|| self.refusals_with(prepared.setup(), |id| prepared.may_change(id)))
    }

    /// What the providers refuse without likely values, and with some of the root's variables opaque.
    fn refusals_with(
        &mut self,
        setup: Setup<'_>,
        is_opaque: impl Fn(Id<Variable>) -> bool,
    ) -> HashSet<RefusalKey> {
        let setup = Setup {
            keeps_arguments: true,
            ..setup
        };
        let evaluation = evaluate(setup, Goal::Everything, is_opaque);
        let verdicts = self.pool.judge(&self.submissions(&evaluation));
        let refusals = verdicts.iter().flat_map(|verdict| &verdict.refusals);
        let proofs = refusals.filter(|(_, refusal)| !refusal.is_prediction);
        proofs.map(|(_, refusal)| refusal.key()).collect()
    }
}

fn select(prepared: &Prepared<'_>, flavor: Option<Flavor>) -> Selection {
    let (job, world) = (prepared.job, prepared.loader.world());
    let root = &job.request.folder;
    let data_folder = job.data_folder.clone();
    let installation = Installation {
        sources: &prepared.loader.sources,
        root,
        data_folder: &data_folder.unwrap_or_else(|| engine::data_folder(world, root)),
        flavor,
        uses_cache: !job.unfollowed.cached,
    };
    let lock_file = installation.lock_file();
    if lock_file.is_empty() && !installation.uses_cache {
        return Selection::default();
    }
    Selection::new(&prepared.tree, &installation, &lock_file)
}

impl Prepared<'_> {
    /// The providers that the resources use, as `tfguard fetch --providers` downloads them.
    pub fn remote_providers(&self, flavor: Option<Flavor>) -> Vec<RemoteProvider> {
        select(self, flavor).remote
    }

    /// Hides what cached schemas call sensitive, and starts no provider. Returns the installed providers that have
    /// no cached schemas, for which every argument is hidden.
    pub fn hide_by_cached_schemas(&mut self) -> Vec<String> {
        let found = CachedSensitivity::of(&self.tree, &select(self, None), self.loader.world());
        self.hide_arguments(&(&found.arguments | &found.doubtful_arguments));
        found.without_schemas
    }

    /// Hides only what cached schemas do call sensitive. Returns the type of each resource type's arguments.
    pub fn use_cached_schemas(&mut self) -> HashMap<Text, Type> {
        let found = CachedSensitivity::of(&self.tree, &select(self, None), self.loader.world());
        self.hide_arguments(&found.arguments);
        found.types
    }

    fn hide_arguments(&mut self, arguments: &HashSet<Span>) {
        if !arguments.is_empty() {
            self.retraced = Some(SecretFlows::trace(&self.tree, arguments));
        }
    }
}

fn not_checked(unasked: SkippedProvider) -> Diagnostic {
    let SkippedProvider {
        address,
        failure,
        used_at,
    } = unasked;
    let remedy = match failure {
        ProviderFailure::NotInstalled => format!("; {RUN_FETCH} --providers`"),
        _ => String::new(),
    };
    let summary =
        plain!("resources were not checked with the provider {address}: {failure}{remedy}");
    let help = "`TFGUARD_PROVIDERS=off` leaves providers to the engine";
    let help = failure.is_malfunction().then_some(help);
    Diagnostic::warning(Code::NOT_CHECKED, summary)
        .about(Topic::Provider)
        .at(used_at, "its first resource")
        .help_if(help)
}

fn has_ephemeral_values(module: &Module) -> bool {
    module
        .variables
        .iter()
        .any(|variable| variable.is_ephemeral)
        || module
            .resources
            .iter()
            .any(|resource| resource.mode == ResourceMode::Ephemeral)
}

/// Whether some module has `.tofu` files, so that Terraform would read other code than was evaluated.
fn reads_tofu_files(prepared: &Prepared<'_>) -> bool {
    let mut files = prepared.tree.modules().flat_map(|module| &module.files);
    files.any(|file| file.name.ends_with(".tofu") || file.name.ends_with(".tofu.json"))
}

/// Keeps one diagnostic for each mistake, and only the first few mistakes at one argument.
#[derive(Default)]
struct GroupedRefusals {
    known: HashSet<RefusalKey>,
    /// Each message, with the number of later mistakes that were only counted.
    messages: Vec<(Diagnostic, usize)>,
    /// For each argument, the positions of its messages.
    kept_at: HashMap<Span, Vec<usize>>,
}

impl GroupedRefusals {
    fn add(&mut self, key: RefusalKey, argument: Span, render: impl FnOnce() -> Diagnostic) {
        if !self.known.insert(key) {
            return;
        }
        let kept = self.kept_at.entry(argument).or_default();
        match kept.get(MAX_AT_ONE_ARGUMENT - 1) {
            Some(last) => self.messages[*last].1 += 1,
            None => {
                kept.push(self.messages.len());
                self.messages.push((render(), 0));
            }
        }
    }

    fn finish(self) -> impl Iterator<Item = Diagnostic> {
        self.messages
            .into_iter()
            .map(|(diagnostic, more)| diagnostic.and_alike(more))
    }
}
