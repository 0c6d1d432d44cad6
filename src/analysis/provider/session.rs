//! One provider, for one run: verified once, started only if there is something to ask, and ended when dropped.

use super::build::{Built, build};
use super::cache::{Cache, Fingerprint, fingerprint};
use super::encode::{Filling, encode};
use super::installed::{Locked, VerifiedPackage};
use super::plugin::{Environment, Plugin, Question};
use super::refusal::Refusal;
use super::schema::{Schema, Schemas};
use super::tree::Shape;
use super::{Instance, Mode, ProviderFailure, verdict};
use crate::base::source::Text;
use foldhash::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

/// So many questions are in flight at once.
const BATCH: usize = 64;

pub struct Session {
    package: VerifiedPackage,
    cache: Cache,
    environment: Environment,
    schemas: Schemas,
    decoded: HashMap<(Mode, Text), Option<Arc<Schema>>>,
    plugin: Option<Plugin>,
}

/// What was refused, by the position of the instance. It is true even if there was trouble afterwards.
pub type Refusals<'a> = Vec<(usize, Refusal<'a>)>;

/// An instance that the provider is to be asked about.
struct Pending {
    position: usize,
    schema: Arc<Schema>,
    fingerprint: Fingerprint,
}

impl Session {
    /// Verifies the package and gets its schemas, which starts it only if they are not cached.
    pub fn open(
        locked: &Locked,
        cache: Cache,
        environment: Environment,
        deadline: Instant,
    ) -> Result<Session, ProviderFailure> {
        let package = locked.verify(&cache, deadline)?;
        let cached = cache.schemas(&package.hash);
        let mut session = Session {
            package,
            cache,
            environment,
            schemas: Schemas::default(),
            decoded: HashMap::default(),
            plugin: None,
        };
        match cached {
            Some(schemas) => session.schemas = schemas,
            None => session.fetch_schemas(deadline)?,
        }
        Ok(session)
    }

    pub fn schema(&mut self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        let decode = || self.schemas.decode_type(mode, type_name).map(Arc::new);
        let entry = self.decoded.entry((mode, type_name.into()));
        entry.or_insert_with(decode).clone()
    }

    pub fn judge<'a>(
        &mut self,
        instances: &[Instance<'a>],
        deadline: Instant,
        refusals: &mut Refusals<'a>,
    ) -> Result<(), ProviderFailure> {
        let outcome = self.judge_once(instances, deadline, refusals);
        // A variable can switch parts of a schema on and off, so one from another environment proves nothing.
        if refusals.is_empty() || self.schemas.environment == self.environment.fingerprint() {
            return outcome;
        }
        let doubtful = std::mem::take(refusals);
        outcome?;
        let old = std::mem::take(&mut self.schemas);
        self.fetch_schemas(deadline)?;
        let is_unchanged = |(position, _): &(usize, Refusal)| {
            let mode = instances[*position].mode();
            let type_name = instances[*position].type_name();
            old.encoded(mode, type_name) == self.schemas.encoded(mode, type_name)
        };
        if doubtful.iter().all(is_unchanged) {
            *refusals = doubtful;
            return Ok(());
        }
        self.judge_once(instances, deadline, refusals)
    }

    fn judge_once<'a>(
        &mut self,
        instances: &[Instance<'a>],
        deadline: Instant,
        refusals: &mut Refusals<'a>,
    ) -> Result<(), ProviderFailure> {
        let mut pending = Vec::new();
        for (position, instance) in instances.iter().enumerate() {
            if Instant::now() >= deadline {
                return Err(ProviderFailure::OutOfTime);
            }
            let Some(schema) = self.schema(instance.mode(), instance.type_name()) else {
                continue;
            };
            let built = build(instance.evaluated, &schema);
            if is_validated(instance, &built) {
                let fingerprint = fingerprint_of(instance, &built);
                pending.push(Pending {
                    position,
                    schema,
                    fingerprint,
                });
            }
            refusals.extend(built.refusals.into_iter().map(|found| (position, found)));
        }
        let wanted = pending.iter().map(|one| one.fingerprint).collect();
        let mut passed = self.cache.passed(&self.package.hash, &wanted);
        let mut newly_passed = Vec::new();
        let outcome = pending.chunks(BATCH).try_for_each(|batch| {
            let batch: Vec<&Pending> = unpassed(batch, &passed);
            let now_passed = self.ask(&batch, instances, deadline, refusals)?;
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
        instances: &[Instance<'a>],
        deadline: Instant,
        refusals: &mut Refusals<'a>,
    ) -> Result<Vec<Fingerprint>, ProviderFailure> {
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        if self.plugin.is_none() && !self.schemas.can_be_skipped {
            self.fetch_schemas(deadline)?;
        }
        let plugin = self.plugin(deadline)?;
        let mut roots = Vec::new();
        let mut questions = Vec::new();
        for pending in batch {
            let instance = &instances[pending.position];
            let root = build(instance.evaluated, &pending.schema).root;
            questions.push(Question {
                mode: instance.mode(),
                type_name: instance.type_name(),
                arguments: encode(&root, Filling::Unknown, &[]),
            });
            roots.push(root);
        }
        let answers = plugin.validate(&questions, deadline)?;
        let mut passed = Vec::new();
        for (index, complaints) in answers.into_iter().enumerate() {
            let ask_again = |arguments| {
                let question = Question {
                    arguments,
                    ..questions[index]
                };
                Ok(plugin.validate(&[question], deadline)?.concat())
            };
            let proven = verdict::proven(&roots[index], complaints, &ask_again)?;
            if proven.is_empty() {
                passed.push(batch[index].fingerprint);
            }
            refusals.extend(
                proven
                    .into_iter()
                    .map(|found| (batch[index].position, found)),
            );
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

fn unpassed<'p>(batch: &'p [Pending], passed: &HashSet<Fingerprint>) -> Vec<&'p Pending> {
    let all = batch.iter();
    all.filter(|one| !passed.contains(&one.fingerprint))
        .collect()
}

/// A plan has the provider validate every managed resource, but only those others that it reads at once.
fn is_validated(instance: &Instance, built: &Built) -> bool {
    let is_deferred = instance.may_wait || built.root.has_opaque();
    matches!(built.root.shape, Shape::Object) && (instance.mode() == Mode::Managed || !is_deferred)
}

/// It is made from what is sent, so no secret goes into it.
fn fingerprint_of(instance: &Instance, built: &Built) -> Fingerprint {
    let sent = encode(&built.root, Filling::Unknown, &[]);
    // This tells an opaque hole from a secret one.
    let absent = if built.root.has_opaque() {
        encode(&built.root, Filling::Absent, &[])
    } else {
        Vec::new()
    };
    let mode = [instance.mode() as u8];
    fingerprint([&mode[..], instance.type_name().as_bytes(), &sent, &absent])
}
