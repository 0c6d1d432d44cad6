//! The wrapper's findings, restated in the user's files when Terragrunt has started the wrapper.
//!
//! The wrapper then runs in `live/app/.terragrunt-cache/HASH/HASH`, and sees only `TF_VAR_size=many`. If the unit's own
//! `size` would give that very text, the finding moves from `<env TF_VAR_size>` to `live/app/terragrunt.hcl:5`, and from
//! the cache's `variables.tf` to `modules/app/variables.tf`. The verdict is always that of the real environment.

use super::delivery::send;
use super::escaping::{as_text, parse, placed_at};
use super::working_copy::generated_name;
use super::{CACHE_FOLDER, Unit, UnitAddress};
use crate::analysis::redact::Finding;
use crate::base::source::{Sources, Span, Text};
use crate::base::world::{World, paths};
use crate::lang::value::{Kind, Mark, Value};
use crate::plan::config::Loader;
use crate::plan::inputs::{Collector, Environment, SourceKind, ValueSource};
use crate::preflight::Job;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The same findings as those of the real environment, and the world in which their paths are meant.
pub struct Restated {
    pub findings: Vec<Finding>,
    pub world: Arc<dyn World>,
}

/// `check` gives the findings of a job. `None` if there are none, if no unit is behind the job, or if restating
/// would change the verdict.
pub fn restate(
    findings: &[Finding],
    loader: &Loader,
    job: &Job,
    check: impl Fn(&Loader, &Job) -> Vec<Finding>,
) -> Option<Restated> {
    findings.first()?;
    let base = loader.sources.world();
    let folder = base.absolute(&job.request.folder);
    let cache = folder.ancestors().find(|it| it.ends_with(CACHE_FOLDER));
    let unit_folder = cache.map_or(&*folder, paths::folder_of);
    let mut names = UserNames {
        base: base.clone(),
        start: cache.map_or(base.working_folder().to_owned(), |_| {
            start_folder(&**base, unit_folder)
        }),
        copy: None,
    };
    let sources = loader.sources.with_world(Arc::new(names.clone()));
    let unit = Unit::read(&sources, &UnitAddress::in_folder(&sources, unit_folder)?);
    names.copy = cache.map(|cache| CachedCopy {
        cache: cache.to_owned(),
        module: folder.clone(),
        unit: unit.clone(),
    });
    let world = Arc::new(StartedIn(base.clone(), names.start.clone()));
    let loader = loader.with_world(Arc::new(names));
    loader.sources.adopt(&unit.files);

    // The environment is the weakest source of values, and so the first.
    let mut traced = job.clone();
    *traced.request.sources.first_mut()? = Arc::new(TracedEnvironment::new(unit, &loader.sources));
    let errors = |findings: &[Finding]| findings.iter().filter(|it| it.is_error()).count();
    let mut attempts = [&traced, job].into_iter().map(|job| check(&loader, job));
    let findings =
        attempts.find(|it| it.len() == findings.len() && errors(it) == errors(findings))?;
    Some(Restated { findings, world })
}

/// Where the user started Terragrunt. It changes the engine's folder, but hands on the shell's `PWD`.
fn start_folder(world: &dyn World, unit_folder: &Path) -> PathBuf {
    let shell = world
        .variable("PWD")
        .and_then(|it| world.real_path(Path::new(&it)));
    let is_the_users = |folder: &PathBuf| !folder.iter().any(|name| name == CACHE_FOLDER);
    shell
        .filter(is_the_users)
        .unwrap_or_else(|| unit_folder.to_owned())
}

/// A world with another working folder, for rendering paths that start there.
struct StartedIn(Arc<dyn World>, PathBuf);

impl World for StartedIn {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.0)
    }

    fn working_folder(&self) -> &Path {
        &self.1
    }
}

/// Names each file by its path from `start`, and a file in the cache by the file that it is a copy of.
#[derive(Clone)]
struct UserNames {
    base: Arc<dyn World>,
    start: PathBuf,
    copy: Option<CachedCopy>,
}

#[derive(Clone)]
struct CachedCopy {
    cache: PathBuf,
    /// The folder in the cache in which the engine runs.
    module: PathBuf,
    unit: Arc<Unit>,
}

impl World for UserNames {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn shown_as(&self, path: &Path) -> Option<String> {
        let base = &*self.base;
        let from_start = |path: &Path| {
            base.shown_as(path)
                .unwrap_or_else(|| paths::display(&paths::relative(path, &self.start)))
        };
        let path = base.absolute(path);
        let Some(CachedCopy { module, unit, .. }) =
            self.copy.as_ref().filter(|it| path.starts_with(&it.cache))
        else {
            return Some(from_start(&path));
        };
        let inner = paths::relative(&path, module);
        if inner.starts_with(".terraform") {
            return Some(paths::display(&inner));
        }
        let folders = [Some(&*unit.folder), unit.source.module()]
            .into_iter()
            .flatten();
        let mut originals =
            folders.map(|it| unit.tree.on_disk(&paths::clean(&it.join(&inner)), base));
        let bytes = base.read(&path).ok();
        Some(match originals.find(|it| base.read(it).ok() == bytes) {
            Some(original) => from_start(&original),
            None if unit
                .generated
                .iter()
                .any(|it| it.path.as_ref() == Some(&inner)) =>
            {
                generated_name(&inner)
            }
            None => format!("<source>/{}", paths::display(&inner)),
        })
    }
}

/// The `TF_VAR_` variables. Each whose text the unit's input accounts for is given as that input.
struct TracedEnvironment {
    unit: Arc<Unit>,
    traced: Vec<(Text, Span, Value)>,
    others: Environment,
}

impl TracedEnvironment {
    fn new(unit: Arc<Unit>, sources: &Sources) -> TracedEnvironment {
        let mut traced = Vec::new();
        let mut others = Variables(Vec::new());
        for (variable, text) in sources.world().variables() {
            let name = variable
                .to_str()
                .and_then(|name| name.strip_prefix("TF_VAR_"));
            let confirmed = name.and_then(|name| {
                let (name, input) = unit.inputs.known.get_key_value(name)?;
                Some((
                    name.clone(),
                    input.name_span,
                    confirm(&input.value, text.to_str()?, sources)?,
                ))
            });
            match confirmed {
                Some(input) => traced.push(input),
                None => others.0.push((variable, text)),
            }
        }
        TracedEnvironment {
            unit,
            traced,
            others: Environment::of(&others),
        }
    }
}

impl ValueSource for TracedEnvironment {
    fn collect(&self, collector: &mut Collector<'_>) {
        self.others.collect(collector);
        for (name, span, value) in &self.traced {
            if let Some(unparsed) = send(
                &self.unit,
                collector,
                SourceKind::Environment,
                name,
                *span,
                value,
            ) {
                collector.report(unparsed.problem);
            }
        }
    }
}

/// A world that has only these environment variables.
struct Variables(Vec<(OsString, OsString)>);

impl World for Variables {
    fn variables(&self) -> Vec<(OsString, OsString)> {
        self.0.clone()
    }
}

/// The input, if it gives this text. A collection may have opaque parts, which are then taken from the text.
fn confirm(input: &Value, text: &str, sources: &Sources) -> Option<Value> {
    if as_text(input).is_some_and(|own| own == text) {
        return Some(input.clone());
    }
    complete(
        Some(input).filter(|it| it.is_collection())?,
        &parse(text, sources)?,
    )
}

fn complete(input: &Value, sent: &Value) -> Option<Value> {
    let is_same_size = input.child_count() == sent.child_count();
    let completed = match (&input.kind, &sent.kind) {
        // It may have been decrypted, or be another unit's sensitive output.
        _ if !input.is_known() => {
            return Some(placed_at(sent, input.origin.derived()).marked(Mark::Secret));
        }
        (Kind::Sequence(_), Kind::Sequence(_)) if is_same_size => {
            let pairs = input.items().iter().zip(sent.items());
            Value::tuple(
                pairs
                    .map(|(own, sent)| complete(own, sent))
                    .collect::<Option<_>>()?,
            )
        }
        (Kind::Mapping(_), Kind::Mapping(_)) if is_same_size => {
            let entries = input.entries().iter();
            let entries =
                entries.map(|own| Some(own.with_value(complete(&own.value, sent.get(&own.key)?)?)));
            Value::object(entries.collect::<Option<_>>()?)
        }
        _ => return input.same_content(sent).then(|| input.clone()),
    };
    Some(completed.at(input.origin).marked(input.mark))
}
