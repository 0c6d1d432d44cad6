//! The pairs that [`Breadth::Possible`] adds: every module that a variable file could be passed to.
//!
//! A command that edits files must not change any plan. For it, a pair too many costs at most an edit, while a pair too
//! few may change a plan. So `envs/prod.tfvars` is also tried on each root module that declares one of its names.

use super::runner::PartialPlan;
use crate::base::world::paths::folder_of;
use crate::plan::inputs::is_automatic;
use crate::project::discovery::{Breadth, FoundVariableFile, Inventory, ModuleId, Modules};
use crate::project::layouts::{Certainty, Layout, Run, Runs};
use std::collections::BTreeSet;
use std::path::Path;

type Declarers<'a> = foldhash::HashMap<&'a str, Vec<ModuleId>>;

pub struct PossiblePairs;

impl Layout for PossiblePairs {
    fn add_runs(&self, inventory: &Inventory<'_>, found: &mut Runs) {
        if inventory.breadth != Breadth::Possible {
            return;
        }
        let modules = &inventory.modules;
        let mut roots_declaring = Declarers::default();
        for id in modules.ids().filter(|&id| !modules.is_called(id)) {
            for name in modules[id].config.variables.names() {
                roots_declaring.entry(name).or_default().push(id);
            }
        }
        let paired: foldhash::HashSet<_> = (found.runs.iter())
            .flat_map(|run| run.files.iter().map(|file| (&run.module, file)))
            .collect();
        let set_by_own_files: foldhash::HashSet<(&Path, &str)> = (paired.iter())
            .filter_map(|(module, file)| Some((module, inventory.variable_file(file)?)))
            .flat_map(|(module, file)| file.names.iter().map(|name| (module.as_path(), &**name)))
            .collect();
        let mut roots_lacking = roots_declaring.clone();
        for (name, roots) in &mut roots_lacking {
            roots.retain(|&id| !set_by_own_files.contains(&(&*modules[id].folder, *name)));
        }
        let mut runs = Vec::new();
        for file in inventory
            .variable_files
            .iter()
            .filter(|it| it.obstacle.is_none())
        {
            for id in possible_modules(file, modules, &roots_declaring, &roots_lacking) {
                let module = &modules[id].folder;
                if !paired.contains(&(module, &file.path)) {
                    runs.push(Run {
                        files: vec![file.path.clone()],
                        certainty: Certainty::Guess(super::GUESSED_PAIR),
                        ..Run::new(
                            module.clone(),
                            PartialPlan::default(),
                            "a guess: the module declares a name in it",
                        )
                    });
                }
            }
        }
        found.runs.append(&mut runs);
    }
}

/// `roots_lacking` has, for each name, the roots that declare it and have no file of their own that sets it.
fn possible_modules(
    file: &FoundVariableFile,
    modules: &Modules,
    roots_declaring: &Declarers<'_>,
    roots_lacking: &Declarers<'_>,
) -> BTreeSet<ModuleId> {
    let declares = |id: ModuleId, name: &str| modules[id].config.variables.has(name);
    let declarers = |name: &str| roots_declaring.get(name).into_iter().flatten().copied();
    let folder = folder_of(&file.path);
    let mut around = modules.around(folder);
    let Some(home) = around.find(|&id| file.names.iter().any(|name| declares(id, name))) else {
        return file.names.iter().flat_map(|name| declarers(name)).collect();
    };
    if modules[home].folder == folder && is_automatic(file.name()) {
        return BTreeSet::new();
    }
    // Another root may be passed the file too, if it declares a name that the file's own module does not. So may one that
    // declares all of the names, unless its own files set them: 400 stacks that look alike do not share 1,200 files.
    let declares_all = |&id: &ModuleId| file.names.iter().all(|name| declares(id, name));
    let left_over = file.names.iter().filter(|name| !declares(home, name));
    let others = file
        .names
        .iter()
        .filter_map(|name| roots_lacking.get(&**name));
    let others = others.flatten().copied().collect::<BTreeSet<_>>();
    let others = others.into_iter().filter(declares_all);
    others
        .chain(left_over.flat_map(|name| declarers(name)))
        .chain([home])
        .collect()
}
