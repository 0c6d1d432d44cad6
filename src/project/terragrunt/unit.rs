//! A unit: all that Terragrunt would do for `plan` in one folder.

use super::arguments::{self, ExtraArgument};
use super::config::Config;
use super::copy_filter::CopyFilter;
use super::dependency::Dependencies;
use super::generate::{Contents, Generated};
use super::generated_tree::{GeneratedTree, with_tree};
use super::hooks::Effect;
use super::inputs::{Strategy, UnitInputs};
use super::reader::{ConfigPath, Reader};
use super::source::{self, ModuleSource};
use super::stack::Stack;
use super::{JSON_UNIT_FILE, STACK_FILE, STACK_FOLDER, UNIT_FILE, references};
use crate::base::source::{File, FileKind, Sources, Span};
use crate::base::world::paths::{folder_of, name_of};
use crate::base::world::{Accessed, Watched, World};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::syntax::{self, Expr, ExprKind};
use crate::plan::config::{RemoteModule, is_configuration};
use crate::plan::inputs::is_automatic;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Enough to read a unit in any world. Both paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitAddress {
    /// The unit file, where Terragrunt would run it. For a stack's unit, it need not be on disk.
    pub file: PathBuf,
    /// The outermost stack file that generates it.
    pub stack: Option<PathBuf>,
}

/// What there is at a path, once all stacks are generated.
pub(super) enum Lookup {
    Unit(UnitAddress),
    /// A stack, or a place in which a stack that is not fully known may generate a unit.
    Unknown,
    Nothing,
}

impl UnitAddress {
    pub fn on_disk(file: &Path) -> UnitAddress {
        UnitAddress {
            file: file.to_owned(),
            stack: None,
        }
    }

    /// The unit that Terragrunt would run in a folder.
    pub fn in_folder(sources: &Sources, folder: &Path) -> Option<UnitAddress> {
        match lookup(sources, &sources.world().absolute(folder)) {
            Lookup::Unit(address) => Some(address),
            Lookup::Unknown | Lookup::Nothing => None,
        }
    }
}

/// `path` is absolute, and names a unit's folder or its file.
pub(super) fn lookup(sources: &Sources, path: &Path) -> Lookup {
    let world = &**sources.world();
    let file = match name_of(path) {
        name if name == UNIT_FILE || world.is_file(path) => path.to_owned(),
        _ => unit_file_in(world, path),
    };
    let mut is_unknown = world.is_file(&path.join(STACK_FILE));
    let stack_files = folder_of(&file).ancestors().map(|it| it.join(STACK_FILE));
    for stack_file in stack_files.filter(|it| !is_generated(it) && world.is_file(it)) {
        let stack = Stack::read(sources, &stack_file);
        if stack.units.contains_key(&file) {
            return Lookup::Unit(UnitAddress {
                file,
                stack: Some(stack_file),
            });
        }
        is_unknown |= !stack.is_whole || stack.world(sources).is_file(&path.join(STACK_FILE));
    }
    match () {
        () if world.is_file(&file) => Lookup::Unit(UnitAddress::on_disk(&file)),
        () if is_unknown || name_of(path) == STACK_FILE => Lookup::Unknown,
        () => Lookup::Nothing,
    }
}

fn is_generated(path: &Path) -> bool {
    path.iter().any(|name| name == STACK_FOLDER)
}

/// The file that Terragrunt reads when it is given a folder.
pub(super) fn unit_file_in(world: &dyn World, folder: &Path) -> PathBuf {
    let json = folder.join(JSON_UNIT_FILE);
    if world.is_file(&json) {
        json
    } else {
        folder.join(UNIT_FILE)
    }
}

/// Paths are absolute.
pub struct Unit {
    pub address: UnitAddress,
    /// Where Terragrunt would run it.
    pub folder: PathBuf,
    /// The unit file on disk. For a stack's unit, this is the file in the stack's `source`.
    pub written_file: PathBuf,
    pub source: ModuleSource,
    /// What `source` names, if it is to be fetched, whether or not it has been.
    pub remote_module: Option<RemoteModule>,
    /// A stack copies it from a fetched source that is not pinned.
    pub is_unpinned: bool,
    pub inputs: UnitInputs,
    /// What `extra_arguments` add to the command line, in order.
    pub arguments: Vec<ExtraArgument>,
    pub generated: Vec<Generated>,
    /// What hooks and `run_cmd` may change before the engine plans.
    pub effect: Effect,
    /// Why the engine may get other code or values than those that are known here.
    pub doubt: Option<&'static str>,
    /// `exclude` or `skip` keeps the unit from being planned.
    pub is_excluded: bool,
    /// It reads `values` that nothing gives it, so it is written to be the source of a stack's unit.
    pub lacks_values: bool,
    /// It has a default for each of the `values` that it reads, and may be such a source all the same.
    pub(super) may_lack_values: bool,
    /// It calls a function such as `get_terragrunt_dir`, so it may mean something else in another folder.
    pub uses_its_location: bool,
    pub includes: Vec<PathBuf>,
    /// The variable files that `read_tfvars_file` read.
    pub variable_files: Vec<PathBuf>,
    /// What Terragrunt itself would refuse in the unit's files.
    pub problems: Vec<Diagnostic>,
    /// The paths that were read or looked for.
    pub reads: Accessed,
    /// The files that its spans point into.
    pub files: Vec<Arc<File>>,
    /// The unit file and all that it includes could be read.
    pub is_whole: bool,
    pub(super) copy_filter: CopyFilter,
    pub(super) has_download_dir: bool,
    pub(super) dependencies: Dependencies,
    pub(super) tree: Arc<GeneratedTree>,
}

impl Unit {
    /// A unit is read once for these sources, and its spans point into them.
    pub fn read(sources: &Sources, address: &UnitAddress) -> Arc<Unit> {
        sources.once(&address.file, || {
            let stack = address
                .stack
                .as_ref()
                .map(|file| Stack::read(sources, file));
            let unit = Unit::evaluate(address, stack.as_deref(), sources);
            sources.adopt(&unit.files);
            Arc::new(unit)
        })
    }

    fn evaluate(address: &UnitAddress, stack: Option<&Stack>, sources: &Sources) -> Unit {
        let file = &*address.file;
        let tree = stack.map(|stack| stack.tree.clone()).unwrap_or_default();
        let watched = Arc::new(Watched::new(sources.world().clone()));
        let sources = sources.with_world(with_tree(watched.clone(), &tree));
        sources.adopt(stack.map_or(&[], |stack| &stack.files));
        let reader = Reader::new(file, &sources, &tree);
        let config: Config = (*reader.config(&ConfigPath::alone(file))).clone();

        let (environment, arguments) = arguments::of_plan(&config.extra_arguments);
        let mut inputs = config.inputs.clone().unwrap_or_default();
        inputs.merge(&environment, Strategy::Shallow);
        let effect = config.hooks.effect().max(reader.effect.get());
        let generated = config.generate.files();
        let mut problems = config.problems.clone();
        if config.is_whole {
            problems.extend(config.dependencies.problems());
        }
        Unit {
            address: address.clone(),
            folder: folder_of(file).to_owned(),
            written_file: tree.on_disk(file, &*watched),
            source: source::locate(&config, file, &reader),
            remote_module: source::remote_module(&config),
            is_unpinned: tree.is_unpinned(file),
            inputs,
            arguments,
            doubt: doubt(&config, effect, &generated),
            generated,
            effect,
            is_excluded: config.is_excluded == Some(true),
            lacks_values: reader.lacks_values.get(),
            may_lack_values: config.may_lack_values,
            uses_its_location: reader.uses_its_location.get(),
            includes: config.includes,
            variable_files: reader.variable_files.take(),
            problems,
            reads: watched.take_accessed(),
            files: sources.files(),
            is_whole: config.is_whole,
            copy_filter: config.copy_lists.unwrap_or_default().filter(),
            has_download_dir: config.has_download_dir,
            dependencies: config.dependencies,
            tree: tree.clone(),
        }
    }

    /// The world as Terragrunt sees it for this unit: with its stack generated, if it has one.
    pub fn world(&self, sources: &Sources) -> Arc<dyn World> {
        with_tree(sources.world().clone(), &self.tree)
    }

    /// The unit files that its dependencies name, whether or not they exist.
    pub fn dependency_files(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.dependencies.blocks.values().flat_map(|it| &it.path);
        paths
            .chain(&self.dependencies.folders)
            .map(|(path, _)| path.join(UNIT_FILE))
    }

    /// The expression after a name or a key in the unit's files.
    pub(super) fn value_after(&self, name: Span) -> Option<Span> {
        let is_its_file =
            |file: &&Arc<File>| file.id == name.file && file.kind == FileKind::Configuration;
        let parsed = syntax::parse_body(self.files.iter().find(is_its_file)?);
        let mut found = None;
        references::each_assignment(&parsed.body, &mut |assignment| {
            if assignment.name.span == name {
                found = Some(assignment.value.span);
            }
            found = found.or_else(|| value_of_key(&assignment.value, name));
        });
        found
    }

    /// Whether it generates opaque text in a file whose name passes the test.
    pub fn generates_opaque(&self, is_of_kind: impl Fn(&str) -> bool) -> bool {
        let mut opaque = self
            .generated
            .iter()
            .filter(|it| it.contents == Contents::Opaque);
        opaque.any(|it| {
            it.path
                .as_deref()
                .is_some_and(|path| is_of_kind(name_of(path)))
        })
    }

    /// Whether the module may get declarations that cannot be seen.
    pub fn may_declare_more(&self) -> bool {
        self.effect == Effect::Anything
            || !self.is_whole
            || self.generated.iter().any(|it| it.path.is_none())
            || self.generates_opaque(is_configuration)
    }

    /// Whether opaque text may replace a value, or the declaration that the value is checked against.
    pub fn generates_unknown_values(&self) -> bool {
        self.generates_opaque(|name| is_automatic(name) || name.contains("override.t"))
    }
}

/// The span of the value that follows a key, in an object anywhere within an expression.
fn value_of_key(expr: &Expr, key: Span) -> Option<Span> {
    if !expr.span.contains(key) {
        return None;
    }
    let mut found = match &expr.kind {
        ExprKind::Object(items) => items
            .iter()
            .find(|(it, _)| it.span == key)
            .map(|(_, value)| value.span),
        _ => None,
    };
    expr.for_each_child(&mut |child| found = found.or_else(|| value_of_key(child, key)));
    found
}

fn doubt(config: &Config, effect: Effect, generated: &[Generated]) -> Option<&'static str> {
    let doubts = [
        (
            effect == Effect::Anything,
            "Terragrunt first runs a hook or a command that may change the code or the variable files, so this is only a warning",
        ),
        (
            !config.is_whole,
            "an included file that cannot be read here may change the code or the inputs, so this is only a warning",
        ),
        (
            generated.iter().any(|it| it.path.is_none()),
            "a `generate` whose path cannot be known offline may replace any file, so this is only a warning",
        ),
        (
            config.copy_lists.as_ref().is_some_and(|it| it.is_opaque()),
            "`exclude_from_copy` cannot be known offline, and may leave out any file, so this is only a warning",
        ),
        (
            config.ignores_errors,
            "the unit's `errors` block may have Terragrunt ignore this, so it is only a warning",
        ),
        (
            config.has_own_program == Some(true),
            "`terraform_binary` names a program that may add inputs, so this is only a warning",
        ),
    ];
    doubts
        .into_iter()
        .find_map(|(applies, why)| applies.then_some(why))
}
