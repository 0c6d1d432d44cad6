//! `tfguard check`: the pre-flight alone, for hooks and CI.

use super::discovery::{self, Belonging, Found, SettingsCache, folder_of};
use super::session::{chosen_flavor, is_module, plan_job};
use super::{Place, output, parallel};
use crate::check::{Job, Knowledge, preflight};
use crate::config::Loader;
use crate::diagnostic::{Code, Diagnostic, words};
use crate::functions::Flavor;
use crate::inputs::{self, Flag};
use crate::report::{Format, Report};
use crate::settings::{self, Mode, Settings, Target};
use crate::source::paths;
use anyhow::bail;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, configuration files or variable files [default: the tree below this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the inputs as complete, as `plan -input=false` does; -var and -var-file imply this
    #[arg(long)]
    complete: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// [default: TFGUARD_FORMAT, or github in GitHub Actions, or human]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

enum Task {
    Module(Job),
    /// A variable file that belongs to no module.
    Parse(PathBuf),
}

/// What to check, each with the settings that apply to it.
struct Planner<'a> {
    loader: &'a Loader,
    settings: SettingsCache,
    flavor: Flavor,
    tasks: Vec<(Task, Arc<Settings>)>,
}

pub fn run(arguments: &Arguments, place: &Place) -> anyhow::Result<ExitCode> {
    let format = arguments.format.map_or_else(output::default_format, Ok).map_err(anyhow::Error::msg)?;
    let (loader, mut cache) = (std::mem::ManuallyDrop::new(Loader::default()), SettingsCache::default());
    let here = cache.of(&place.folder)?;
    let flavor = chosen_flavor(&here).unwrap_or(Flavor::OpenTofu);
    let mut planner = Planner { loader: &loader, settings: cache, flavor, tasks: Vec::new() };
    let named = if arguments.paths.is_empty() { &[PathBuf::new()][..] } else { &arguments.paths };
    let named: Vec<PathBuf> =
        named.iter().map(|path| paths::clean(Path::new(&paths::from_start(&place.folder.join(path))))).collect();
    if let Some(absent) = named.iter().find(|path| paths::or_dot(path).symlink_metadata().is_err()) {
        bail!("`{}` does not exist", absent.display());
    }
    let unread = match arguments.complete || !place.flags.is_empty() {
        true => planner.plan_complete(&named, place)?,
        false => planner.plan_partial(&named)?,
    };

    let results = parallel::map(&planner.tasks, "checking", |(task, settings)| perform(task, settings, &loader));
    let mut general = settings::unknown_codes(&loader.sources);
    general.extend(
        unread
            .iter()
            .map(|problem| Diagnostic::warning(Code::NotChecked, format!("a folder was not checked: {problem}"))),
    );
    here.apply(&mut general, &loader.sources);
    let report = Report::new(results.into_iter().flatten().chain(general).collect(), &loader.sources);

    output::print(&report.render(format));
    let summary = summary(&planner.tasks, &loader, &report);
    if format.is_document() {
        output::complain(&summary);
    } else {
        output::print(&format!("tfguard: {summary}\n"));
    }
    Ok(output::status(report.fails(arguments.strict || here.mode == Some(Mode::Strict))))
}

fn perform(task: &Task, settings: &Settings, loader: &Loader) -> Vec<Diagnostic> {
    let mut found = parallel::contained(|| match task {
        Task::Module(job) => preflight(loader, job, chosen_flavor(settings)),
        Task::Parse(file) => inputs::parse_alone(file, &loader.sources),
    });
    found.retain(|diagnostic| {
        loader.sources.file(diagnostic.span()).is_none_or(|file| !settings.excludes(Path::new(&file.name)))
    });
    settings.apply(&mut found, &loader.sources);
    found
}

fn summary(tasks: &[(Task, Arc<Settings>)], loader: &Loader, report: &Report<'_>) -> String {
    let modules = tasks
        .iter()
        .filter_map(|(task, _)| if let Task::Module(job) = task { Some(&job.request.folder) } else { None });
    let files = loader.sources.files();
    let files = files.iter().map(|file| file.name.as_str()).filter(|name| inputs::is_variable_file(name));
    if tasks.is_empty() {
        return "found no module and no variable file to check".to_owned();
    }
    let (modules, files) = (modules.collect::<BTreeSet<_>>().len(), files.collect::<BTreeSet<_>>().len());
    format!(
        "checked {} and {}: {}",
        words::count(modules, "module"),
        words::count(files, "variable file"),
        report.tally()
    )
}

impl Planner<'_> {
    fn add_complete(&mut self, module: &Path, flags: &[Flag], target: Option<&Target>) -> anyhow::Result<()> {
        let settings = self.settings.of(module)?;
        let elsewhere = target.map(|target| target.elsewhere.clone()).unwrap_or_default();
        let mut job = plan_job(module, flags, Knowledge::Complete { elsewhere }, &settings);
        job.workspace = target.and_then(|target| target.workspace.clone()).or(job.workspace);
        job.request.excluded = discovery::excluded_files(module, &settings);
        self.tasks.push((Task::Module(job), settings));
        Ok(())
    }

    /// A folder that is a module stands for itself; any other, for the root modules below it.
    fn plan_complete(&mut self, named: &[PathBuf], place: &Place) -> anyhow::Result<Vec<String>> {
        let (mut exact, mut below) = (Found::default(), Found::default());
        for path in named {
            match (paths::or_dot(path).is_dir(), is_module(path)) {
                (true, true) => drop(exact.modules.insert(path.clone())),
                (true, false) => below.walk(path, &mut self.settings)?,
                (false, _) => exact.add_file(path, &mut self.settings)?,
            }
        }
        exact.modules.extend(discovery::roots_above(
            &below.modules,
            &discovery::callers(&below.modules, self.loader, self.flavor),
        ));
        let mut runs: BTreeSet<(PathBuf, Option<PathBuf>)> =
            exact.modules.into_iter().map(|module| (module, None)).collect();
        for belonging in discovery::assign(&exact.variable_files, self.loader, self.flavor) {
            match &belonging.module {
                Some(module) => drop(
                    runs.insert((module.clone(), Some(belonging.file.clone()).filter(|_| !belonging.is_automatic()))),
                ),
                None => self.add_parse(belonging.file)?,
            }
        }
        for (module, file) in runs {
            // The engine would look for a file in the module, but a shell completes it from here.
            let in_module = |flag: &Flag| match flag {
                Flag::File(path) if module != place.folder && place.folder.join(path).is_file() => {
                    Flag::File(inputs::as_argument(&place.folder.join(path), &module))
                }
                _ => flag.clone(),
            };
            let own = file.map(|file| Flag::File(inputs::as_argument(&file, &module)));
            self.add_complete(
                &module,
                &own.into_iter().chain(place.flags.iter().map(in_module)).collect::<Vec<_>>(),
                None,
            )?;
        }
        Ok(below.problems)
    }

    fn add_parse(&mut self, file: PathBuf) -> anyhow::Result<()> {
        let settings = self.settings.of(folder_of(&file))?;
        self.tasks.push((Task::Parse(file), settings));
        Ok(())
    }

    fn plan_partial(&mut self, named: &[PathBuf]) -> anyhow::Result<Vec<String>> {
        let (mut chosen, mut changed, mut around) = (Found::default(), Found::default(), Found::default());
        for path in named {
            match paths::or_dot(path).is_dir() {
                true => chosen.walk(path, &mut self.settings)?,
                false => changed.add_file(path, &mut self.settings)?,
            }
        }
        if !changed.modules.is_empty() || !changed.variable_files.is_empty() {
            around.walk(&paths::repository_root().unwrap_or_default(), &mut self.settings)?;
            let start = std::env::current_dir()?;
            let nearest = |paths: BTreeSet<PathBuf>| {
                paths.iter().map(|path| paths::relative(&start.join(path), &start)).collect()
            };
            (around.modules, around.variable_files) = (nearest(around.modules), nearest(around.variable_files));
        }
        if changed.modules.is_empty() {
            around.modules.clear();
        }
        around.modules.extend(chosen.modules.iter().cloned());
        let callers = discovery::callers(&around.modules, self.loader, self.flavor);
        chosen.modules.extend(discovery::roots_above(&changed.modules, &callers));
        chosen.modules.append(&mut changed.modules);
        chosen.variable_files.append(&mut changed.variable_files);
        around.variable_files.extend(chosen.variable_files.iter().cloned());

        let files = discovery::assign(&around.variable_files, self.loader, self.flavor);
        let is_chosen = |belonging: &&Belonging| chosen.variable_files.contains(&belonging.file);
        // An automatic file is part of every run of its module.
        let mut whole = chosen.modules.clone();
        whole.extend(
            files.iter().filter(is_chosen).filter(|file| file.is_automatic()).filter_map(|file| file.module.clone()),
        );
        let all_settings = self.settings.all();
        let targets: Vec<&Target> = all_settings.iter().flat_map(|settings| &settings.targets).collect();
        self.plan_targets(&targets, &whole, &chosen.variable_files)?;

        let files_of =
            |module: &PathBuf| files.iter().filter(|file| file.module.as_ref() == Some(module)).collect::<Vec<_>>();
        let alone = whole
            .iter()
            .filter(|module| targets.iter().all(|target| target.module != **module))
            .map(|module| (module, None));
        let mut runs: Vec<(&PathBuf, Option<&Path>)> = alone.collect();
        for belonging in files
            .iter()
            .filter(|file| !file.is_automatic() && targets.iter().all(|target| !target.var_files.contains(&file.file)))
        {
            match &belonging.module {
                Some(module) if is_chosen(&belonging) || whole.contains(module) => {
                    runs.push((module, Some(&belonging.file)))
                }
                None if is_chosen(&belonging) => self.add_parse(belonging.file.clone())?,
                _ => {}
            }
        }
        for (module, file) in runs {
            let settings = self.settings.of(module)?;
            self.tasks.push((
                Task::Module(discovery::partial_job(
                    module,
                    file,
                    &files_of(module),
                    callers.contains_key(module),
                    &settings,
                )),
                settings,
            ));
        }
        Ok(chosen.problems)
    }

    fn plan_targets(
        &mut self,
        targets: &[&Target],
        modules: &BTreeSet<PathBuf>,
        files: &BTreeSet<PathBuf>,
    ) -> anyhow::Result<()> {
        for target in targets {
            if !is_module(&target.module) {
                bail!("{}: the target `{}` is not a module", settings::FILE_NAME, paths::display(&target.module));
            }
            if modules.contains(&target.module) || target.var_files.iter().any(|file| files.contains(file)) {
                let flags: Vec<Flag> =
                    target.var_files.iter().map(|file| Flag::File(inputs::as_argument(file, &target.module))).collect();
                self.add_complete(&target.module, &flags, Some(target))?;
            }
        }
        Ok(())
    }
}
