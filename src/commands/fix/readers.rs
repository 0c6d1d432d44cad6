//! Finds the runs that read a file, among all that the repository may have.
//!
//! A run reads its variable files and the files of its modules. It may also read any file as data, as in
//! `file("${path.module}/app.yaml")`, and only evaluating it tells which.

use crate::base::parallel;
use crate::base::world::paths::name_of;
use crate::commands::edit::{Draft, EditableFile};
use crate::commands::snapshot::{FileName, reads_a_file};
use crate::lang::syntax::{Expr, ExprKind};
use crate::plan::config::{Loader, Module, Tree};
use crate::plan::instances::{Goal, evaluate};
use crate::preflight::{Job, Prepared, contained};
use crate::project::discovery::Breadth;
use crate::project::repository::{Survey, Task};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

#[derive(Clone, Copy)]
pub struct Reader {
    pub run: usize,
    /// The file gives values to the root module's variables, and the run reads it in no other way.
    pub takes_only_values: bool,
}

pub struct Readers {
    /// The runs that were checked come first.
    tasks: Vec<Task>,
    has_surveyed: bool,
    /// By real path.
    by_file: HashMap<PathBuf, Vec<Reader>>,
}

impl Readers {
    pub fn new(checked: &[Task]) -> Readers {
        Readers {
            tasks: checked.to_vec(),
            has_surveyed: false,
            by_file: HashMap::default(),
        }
    }

    pub fn task(&self, run: usize) -> &Task {
        &self.tasks[run]
    }

    pub fn run_count(&self) -> usize {
        self.tasks.len()
    }

    /// The file must have been given to [`Self::find`].
    pub fn of(&self, real_path: &Path) -> impl Iterator<Item = Reader> {
        self.by_file.get(real_path).into_iter().flatten().copied()
    }

    pub fn find<'f>(
        &mut self,
        draft: &Draft<'_>,
        files: impl Iterator<Item = &'f Arc<EditableFile>>,
    ) {
        let new = files.filter(|file| !self.by_file.contains_key(&file.path));
        let files: HashMap<&Path, &EditableFile> = new.map(|it| (&*it.path, &**it)).collect();
        if files.is_empty() {
            return;
        }
        if !std::mem::replace(&mut self.has_surveyed, true) {
            self.add_other_runs(draft.original(), files.values().copied());
        }
        let mut data_files: HashMap<&str, Vec<&Path>> = HashMap::default();
        for (&path, &file) in &files {
            let name = name_of(Path::new(&file.name));
            if FileName::EndsWith("").may_be(name) {
                data_files.entry(name).or_default().push(path);
            }
        }
        let search = Search {
            files: &files,
            data_files,
            modules: Mutex::default(),
            trees: Mutex::default(),
        };
        let everything = || files.keys().map(|&path| (path, false)).collect();
        let found = parallel::map(&self.tasks, "following module", |task| {
            contained(|| search.files_read_by(task, draft.loader()))
                .unwrap_or_else(|_| everything())
        });
        (self.by_file).extend(files.keys().map(|path| (path.to_path_buf(), Vec::new())));
        for (run, read) in found.into_iter().enumerate() {
            for (path, takes_only_values) in read {
                self.by_file
                    .entry(path.to_owned())
                    .or_default()
                    .push(Reader {
                        run,
                        takes_only_values,
                    });
            }
        }
    }

    /// A file may also be read by runs that were not asked for, or that `check` leaves out.
    fn add_other_runs<'f>(
        &mut self,
        loader: &Loader,
        files: impl Iterator<Item = &'f EditableFile>,
    ) {
        let world = loader.world();
        let mut named = vec![world.working_folder().to_owned()];
        named.extend(files.map(|file| world.absolute(Path::new(&file.name))));
        let survey = Survey::of(loader, &named, Breadth::Possible);
        let key = |task: &Task| {
            let run = task
                .run
                .as_ref()
                .map(|it| (it.workspace.clone(), it.reason.clone()));
            (task.module.clone(), task.inputs.clone(), run)
        };
        let known: HashSet<_> = self.tasks.iter().map(key).collect();
        let runs = &survey.found.runs;
        // Broken settings in one folder must not hide the runs of the others.
        let tasks = survey.tasks(runs.iter()).unwrap_or_else(|_| {
            let one_by_one = runs.iter().flat_map(|run| survey.tasks([run].into_iter()));
            one_by_one.flatten().collect()
        });
        (self.tasks).extend(tasks.into_iter().filter(|task| !known.contains(&key(task))));
    }
}

/// What the code of a module, or of a tree of modules, has to do with the files that are looked for.
#[derive(Default)]
struct Mentions<'f> {
    /// Those that it is written in, or that a call such as `file("app.yaml")` names.
    files: HashSet<&'f Path>,
    /// It calls a function that reads a file, so evaluating it may open any of them.
    may_read_more: bool,
}

/// By address. Each entry holds on to its key, so that no other can get the same address.
type MentionCache<'f, T> = Mutex<HashMap<usize, (Arc<T>, Arc<OnceLock<Arc<Mentions<'f>>>>)>>;

fn cached<'f, T>(
    cache: &MentionCache<'f, T>,
    key: &Arc<T>,
    compute: impl FnOnce() -> Mentions<'f>,
) -> Arc<Mentions<'f>> {
    let cell = {
        let mut cells = cache.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = cells.entry(Arc::as_ptr(key).addr());
        entry
            .or_insert_with(|| (key.clone(), Arc::default()))
            .1
            .clone()
    };
    cell.get_or_init(|| Arc::new(compute())).clone()
}

struct Search<'s, 'f> {
    files: &'s HashMap<&'f Path, &'f EditableFile>,
    /// Those that hold neither code nor variables, by their names.
    data_files: HashMap<&'f str, Vec<&'f Path>>,
    modules: MentionCache<'f, Module>,
    trees: MentionCache<'f, Tree>,
}

impl<'f> Search<'_, 'f> {
    /// Each of the files that a run reads, and whether it takes only values from it.
    fn files_read_by(&self, task: &Task, loader: &Loader) -> BTreeMap<&'f Path, bool> {
        let mut read = BTreeMap::new();
        let inputs = task
            .inputs
            .iter()
            .filter_map(|input| self.wanted(input, loader));
        // A test file and a Terragrunt file hold more than values.
        let defining = task.run.as_ref().filter(|run| run.defined_in.is_some());
        read.extend(inputs.map(|path| (path, defining.is_none())));
        if let Some(run) = defining {
            let dependencies = run.dependencies.files.iter();
            read.extend(dependencies.filter_map(|file| Some((self.wanted(file, loader)?, false))));
        }
        task.with_job(loader, |loader, job| {
            let tree = job.tree(loader, task.rules());
            let mentions = cached(&self.trees, &tree, || self.in_tree(&tree, loader));
            read.extend(mentions.files.iter().map(|&path| (path, false)));
            if mentions.may_read_more {
                let data = data_files(task, loader, job).into_iter();
                read.extend(data.filter_map(|file| Some((self.wanted(&file, loader)?, false))));
            }
        });
        read
    }

    fn wanted(&self, path: &Path, loader: &Loader) -> Option<&'f Path> {
        let (&real, _) = self.files.get_key_value(&*loader.real_path(path)?)?;
        Some(real)
    }

    fn in_tree(&self, tree: &Tree, loader: &Loader) -> Mentions<'f> {
        let mut all = Mentions::default();
        for node in tree.nodes.iter() {
            let broken = node.broken_children.iter().map(|(_, module)| module);
            for module in broken.chain([&node.module]) {
                let own = cached(&self.modules, module, || self.in_module(module, loader));
                all.files.extend(&own.files);
                all.may_read_more |= own.may_read_more;
            }
        }
        all
    }

    fn in_module(&self, module: &Module, loader: &Loader) -> Mentions<'f> {
        let mut mentions = Mentions::default();
        let own = module.files.iter();
        (mentions.files).extend(own.filter_map(|it| self.wanted(Path::new(&it.name), loader)));
        if !self.data_files.is_empty() || module.files.iter().any(|file| file.mentions("file")) {
            module.for_each_slot(|slot| {
                slot.expr.walk(&mut |it| {
                    self.note_call(it, &mut mentions);
                    self.note_path(it, &mut mentions);
                });
            });
        }
        mentions
    }

    /// A call counts even where no instance reaches it today, as an opaque `for_each` may.
    fn note_call(&self, expr: &Expr, mentions: &mut Mentions<'f>) {
        let ExprKind::Call(call) = &expr.kind else {
            return;
        };
        let Some(path) = call
            .arguments
            .first()
            .filter(|_| reads_a_file(&call.name.text))
        else {
            return;
        };
        // A template may call `file` itself, and a link may have any name.
        mentions.may_read_more = true;
        let name = file_name(path);
        if !matches!(name, FileName::EndsWith("")) {
            let is_named = |file: &&&EditableFile| name.may_be(name_of(Path::new(&file.name)));
            (mentions.files).extend(self.files.values().filter(is_named).map(|it| &*it.path));
        }
    }

    /// A provider may read a data file that some text names, as in `source = "${path.module}/app.yaml"`.
    fn note_path(&self, expr: &Expr, mentions: &mut Mentions<'f>) {
        if let FileName::Exactly(name) = file_name(expr) {
            mentions
                .files
                .extend(self.data_files.get(name).into_iter().flatten());
        }
    }
}

fn file_name(path: &Expr) -> FileName<'_> {
    let tail = match &path.ungrouped().kind {
        ExprKind::Template(parts) => parts.last().and_then(Expr::as_text),
        _ => path.as_text(),
    };
    FileName::of(tail.map_or("", |it| it), path.as_text().is_some())
}

/// The files that evaluating a run opens.
fn data_files(task: &Task, loader: &Loader, job: &Job) -> HashSet<PathBuf> {
    let prepared = Prepared::new(loader, job, task.rules());
    let evaluation = evaluate(prepared.setup(), Goal::Everything, |_| false);
    evaluation.events.expressions.file_reads
}
