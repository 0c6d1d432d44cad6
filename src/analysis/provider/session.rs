//! One provider: started only if there is something to ask, and ended when this is dropped.

use super::build::{Built, build};
use super::cache::{Fingerprint, ProviderCache, fingerprint};
use super::encode::{Filling, encode};
use super::installed::VerifiedPackage;
use super::plugin::{Plugin, ProviderEnvironment, ValidationRequest};
use super::refusal::{Refusal, RefusalReason};
use super::schema::{Schema, SchemaKind, Schemas};
use super::tree::NodeShape;
use super::{ProviderFailure, Submission, SubmittedBlock, verdict};
use crate::base::source::Text;
use foldhash::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

/// How many requests are in flight at once.
const BATCH: usize = 64;

pub struct ProviderSession {
    package: VerifiedPackage,
    cache: ProviderCache,
    environment: ProviderEnvironment,
    schemas: Schemas,
    decoded: HashMap<(SchemaKind, Text), Option<Arc<Schema>>>,
    plugin: Option<Plugin>,
}

/// What one provider made of its instances.
#[derive(Default)]
pub struct Verdict<'a> {
    /// Each with the position of its instance. They hold even if the provider failed afterwards.
    pub refusals: Vec<(usize, Refusal<'a>)>,
    /// Why some instances were not validated.
    pub failure: Option<ProviderFailure>,
}

/// An instance that the provider is to be asked about.
struct Pending {
    position: usize,
    schema: Arc<Schema>,
    fingerprint: Fingerprint,
}

impl ProviderSession {
    pub fn new(
        package: VerifiedPackage,
        cache: ProviderCache,
        environment: ProviderEnvironment,
    ) -> ProviderSession {
        ProviderSession {
            package,
            cache,
            environment,
            schemas: Schemas::default(),
            decoded: HashMap::default(),
            plugin: None,
        }
    }

    /// Gets the schemas, which starts the provider only if they are not cached.
    pub fn load_schemas(&mut self, deadline: Instant) -> Result<(), ProviderFailure> {
        let is_loaded = !self.schemas.environment.is_empty();
        if is_loaded {
            return Ok(());
        }
        match self.cache.schemas(&self.package.hash) {
            Some(schemas) => self.schemas = schemas,
            None => (self.refresh_schemas(deadline)).inspect_err(|_| self.plugin = None)?,
        }
        Ok(())
    }

    /// Gets the schemas again if they were cached in another environment, and tells whether they were.
    pub fn update_schemas(&mut self, deadline: Instant) -> Result<bool, ProviderFailure> {
        let is_stale = self.schemas.environment != self.environment.fingerprint();
        if is_stale {
            self.refresh_schemas(deadline)
                .inspect_err(|_| self.plugin = None)?;
        }
        Ok(is_stale)
    }

    pub fn schema(&mut self, kind: SchemaKind, type_name: &str) -> Option<Arc<Schema>> {
        let decode = || self.schemas.decode_type(kind, type_name).map(Arc::new);
        let entry = self.decoded.entry((kind, type_name.into()));
        entry.or_insert_with(decode).clone()
    }

    /// Validates the instances of the root module in `folder`.
    ///
    /// A provider that was started for another root module would look for a relative path in the wrong place. So if
    /// an error seems to be about a file, the provider is started again in this folder.
    pub fn judge<'a>(
        &mut self,
        instances: &[Submission<'a>],
        folder: &Path,
        deadline: Instant,
    ) -> Verdict<'a> {
        if self.plugin.is_some() && self.environment.folder != folder {
            let verdict = self.judge_or_end(instances, deadline);
            if !verdict.refusals.iter().any(|(_, it)| is_about_a_file(it)) {
                return verdict;
            }
            self.plugin = None;
        }
        self.environment.folder = folder.to_owned();
        self.judge_or_end(instances, deadline)
    }

    /// A provider that malfunctions is ended.
    fn judge_or_end<'a>(&mut self, instances: &[Submission<'a>], deadline: Instant) -> Verdict<'a> {
        let mut verdict = Verdict::default();
        if let Err(failure) = self.judge_with_current_schemas(instances, deadline, &mut verdict) {
            verdict.failure = Some(failure);
            self.plugin = None;
        }
        verdict
    }

    /// A variable can switch parts of a schema on and off. So if the cached schemas are from another environment,
    /// they are fetched again before any error is believed.
    fn judge_with_current_schemas<'a>(
        &mut self,
        instances: &[Submission<'a>],
        deadline: Instant,
        verdict: &mut Verdict<'a>,
    ) -> Result<(), ProviderFailure> {
        let outcome = self.judge_once(instances, deadline, verdict);
        let is_clean = verdict.refusals.is_empty() && verdict.failure.is_none();
        if is_clean || self.schemas.environment == self.environment.fingerprint() {
            return outcome;
        }
        *verdict = Verdict::default();
        outcome?;
        self.refresh_schemas(deadline)?;
        self.judge_once(instances, deadline, verdict)
    }

    fn judge_once<'a>(
        &mut self,
        instances: &[Submission<'a>],
        deadline: Instant,
        verdict: &mut Verdict<'a>,
    ) -> Result<(), ProviderFailure> {
        let environment = self.environment.fingerprint();
        let mut pending = Vec::new();
        for (position, instance) in instances.iter().enumerate() {
            if Instant::now() >= deadline {
                return Err(ProviderFailure::OutOfTime);
            }
            let block = instance.block;
            if let SubmittedBlock::Type(resource) = block {
                let missing = Refusal::of_type(resource, &self.schemas);
                verdict
                    .refusals
                    .extend(missing.map(|found| (position, found)));
            }
            let Some(schema) = self.schema(block.kind(), block.type_name()) else {
                continue;
            };
            let Some(built) = build(*instance, &schema) else {
                continue;
            };
            if matches!(built.root.shape, NodeShape::Object) {
                let fingerprint = fingerprint_of(instance, &built, &environment);
                pending.push(Pending {
                    position,
                    schema,
                    fingerprint,
                });
            }
            let refusals = built.refusals.into_iter().map(|found| (position, found));
            verdict.refusals.extend(refusals);
        }
        let wanted = pending.iter().map(|one| one.fingerprint).collect();
        let mut passed = self.cache.passed(&self.package.hash, &wanted);
        let mut newly_passed = Vec::new();
        let outcome = pending.chunks(BATCH).try_for_each(|batch| {
            let batch: Vec<&Pending> = unpassed(batch, &passed);
            let now_passed = self.ask(&batch, instances, deadline, verdict)?;
            passed.extend(&now_passed);
            newly_passed.extend(now_passed);
            Ok(())
        });
        self.cache
            .remember_passed(&self.package.hash, &newly_passed);
        outcome
    }

    /// Returns the fingerprints of those that pass. The trees are built again, so that only a batch of them is ever
    /// in memory.
    fn ask<'a>(
        &mut self,
        batch: &[&Pending],
        instances: &[Submission<'a>],
        deadline: Instant,
        verdict: &mut Verdict<'a>,
    ) -> Result<Vec<Fingerprint>, ProviderFailure> {
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        if self.plugin.is_none() && !self.schemas.can_be_skipped {
            self.fetch_schemas(deadline)?;
        }
        let plugin = self.plugin(deadline)?;
        let request = |pending: &Pending, arguments| {
            let block = instances[pending.position].block;
            ValidationRequest {
                kind: block.kind(),
                type_name: block.type_name(),
                arguments,
            }
        };
        let mut roots = Vec::new();
        let mut questions = Vec::new();
        for pending in batch {
            let built = build(instances[pending.position], &pending.schema);
            let root = built.expect("it was built before").root;
            questions.push(request(pending, encode(&root, Filling::UNKNOWN, &[])));
            if verdict::may_skip_rules(&root) {
                questions.push(request(pending, encode(&root, Filling::PRESENT, &[])));
            }
            roots.push(root);
        }
        let mut answers = plugin.validate(&questions, deadline)?.into_iter();
        let mut passed = Vec::new();
        for (pending, root) in batch.iter().zip(&roots) {
            let ask_again = |arguments| {
                Ok(plugin
                    .validate(&[request(pending, arguments)], deadline)?
                    .concat())
            };
            let of_unknown = answers.next().unwrap_or_default();
            let of_samples = verdict::may_skip_rules(root)
                .then(|| answers.next())
                .flatten();
            let mut answer = verdict::interpret(root, of_unknown, of_samples, &ask_again)?;
            if instances[pending.position]
                .block
                .may_be_validated_later(root.has_opaque())
            {
                answer
                    .refusals
                    .iter_mut()
                    .for_each(|it| it.is_prediction = true);
            }
            if answer.has_unexplained {
                verdict.failure = Some(ProviderFailure::Unexplained);
            } else if answer.refusals.is_empty() {
                passed.push(pending.fingerprint);
            }
            let position = pending.position;
            let refusals = answer.refusals.into_iter().map(|found| (position, found));
            verdict.refusals.extend(refusals);
        }
        Ok(passed)
    }

    fn plugin(&mut self, deadline: Instant) -> Result<&Plugin, ProviderFailure> {
        let plugin = match self.plugin.take() {
            Some(plugin) => plugin,
            None => Plugin::start(&self.package, &self.environment, deadline)?,
        };
        Ok(self.plugin.insert(plugin))
    }

    /// Gets the schemas for this environment. Of several processes that need them at once, only the first asks.
    fn refresh_schemas(&mut self, deadline: Instant) -> Result<(), ProviderFailure> {
        let lock = self.cache.lock(&self.package.hash, deadline);
        let _lock = lock.map_err(|_| ProviderFailure::OutOfTime)?;
        match self.cache.schemas(&self.package.hash) {
            Some(schemas) if schemas.environment == self.environment.fingerprint() => {
                self.schemas = schemas;
                self.decoded.clear();
                Ok(())
            }
            _ => self.fetch_schemas(deadline),
        }
    }

    fn fetch_schemas(&mut self, deadline: Instant) -> Result<(), ProviderFailure> {
        let environment = self.environment.fingerprint();
        let plugin = self.plugin(deadline)?;
        self.schemas = Schemas::new(plugin.schemas(deadline)?, plugin.protocol(), environment);
        self.decoded.clear();
        self.cache
            .remember_schemas(&self.package.hash, &self.schemas);
        Ok(())
    }
}

fn is_about_a_file(refusal: &Refusal<'_>) -> bool {
    let RefusalReason::ProviderMessage(message) = &refusal.reason else {
        return false;
    };
    let text = message.words.to_lowercase();
    let phrases = ["file", "directory", "folder", "not exist"];
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn unpassed<'p>(batch: &'p [Pending], passed: &HashSet<Fingerprint>) -> Vec<&'p Pending> {
    let all = batch.iter();
    all.filter(|one| !passed.contains(&one.fingerprint))
        .collect()
}

/// The key of a pass in the cache: the request, which holds no secret, and the provider's environment.
fn fingerprint_of(instance: &Submission, built: &Built, environment: &Fingerprint) -> Fingerprint {
    let sent = encode(&built.root, Filling::UNKNOWN, &[]);
    // Opaque values and secrets are both sent as unknown. This second encoding tells them apart.
    let absent = if built.root.has_opaque() {
        encode(&built.root, Filling::ABSENT, &[])
    } else {
        Vec::new()
    };
    let kind = format!("{:?}", instance.block.kind());
    let type_name = instance.block.type_name().as_bytes();
    fingerprint([kind.as_bytes(), type_name, &sent, &absent, environment])
}
