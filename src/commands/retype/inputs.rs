//! What the runs of a module give its variables, and what may give them values that cannot be seen.

use super::callers::Member;
use crate::analysis::infer::NoType;
use crate::base::source::{File, Span, Text};
use crate::base::world::paths::{self, folder_of, name_of};
use crate::lang::expr::Context;
use crate::lang::value::{Origin, Rank, Value};
use crate::plan::config::Loader;
use crate::plan::inputs::{VariableFile, encrypted_by, read_variable_file};
use crate::preflight::Prepared;
use crate::project::layouts::UncheckedKind;
use crate::project::repository::{Survey, Task};
use foldhash::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The values that one module is given from outside the configuration.
#[derive(Default)]
pub struct GivenValues {
    /// Every value for each variable, whether or not it wins.
    by_variable: HashMap<Text, Vec<Value>>,
    /// The names of the assignments that are counted already, as several runs share the automatic files.
    counted: HashSet<Span>,
    /// Files with a syntax error, which may set any variable that they mention.
    broken_files: Vec<Arc<File>>,
    /// Something that may set any variable, as the subject of a sentence.
    unseen: Option<String>,
}

impl GivenValues {
    /// The values of a variable, or why they cannot all be known.
    pub fn of(&self, name: &str) -> Result<&[Value], NoType> {
        if let Some(source) = &self.unseen {
            return Err(NoType::because(format!("{source} may give it a value")));
        }
        if let Some(file) = self.broken_files.iter().find(|file| file.mentions(name)) {
            let reason = format!("`{}`, which does not parse, may set it", file.name);
            return Err(NoType::because(reason));
        }
        Ok(self.by_variable.get(name).map_or(&[], Vec::as_slice))
    }

    pub fn add_task(&mut self, task: &Task, loader: &Loader, member: &Member) {
        // Terragrunt passes its inputs as text, and a type would change how that is read.
        if let Some(file) = task.unit_file() {
            return self.cannot_follow(&loader.world().name_of(file));
        }
        task.with_job(loader, |loader, job| {
            let prepared = Prepared::new(loader, job, member.flavor);
            self.add_run(&prepared);
            let read: HashSet<&str> = prepared
                .inputs
                .files
                .iter()
                .map(|it| &*it.file.name)
                .collect();
            let is_unread = |file: &&PathBuf| {
                !read.contains(&*paths::display(file)) && loader.world().read(file).is_err()
            };
            if let Some(file) = task.inputs.iter().find(is_unread) {
                self.cannot_read(&paths::display(file));
            }
        });
    }

    pub fn add_run(&mut self, prepared: &Prepared<'_>) {
        let context = Context::for_constants(&prepared.loader.sources);
        for (id, assignments) in prepared.inputs.assignments.with_ids() {
            let variable = &prepared.tree.root().variables[id];
            for assignment in assignments
                .iter()
                .filter(|it| self.counted.insert(it.name_span))
            {
                let mut value = assignment.evaluate(variable, &context, &mut Vec::new());
                if !value.is_wholly_known() {
                    value = Value::OPAQUE.at(Origin::new(assignment.value_span(), Rank::Supplied));
                }
                let values = self.by_variable.entry(variable.name.clone()).or_default();
                values.push(value.with_likely_secrets(&variable.name));
            }
        }
        for read in prepared.inputs.files.iter().filter(|it| is_broken(it)) {
            self.add_broken(&read.file);
        }
    }

    fn add_broken(&mut self, file: &Arc<File>) {
        if file.is_utf8() && !file.bytes.contains(&0) && encrypted_by(file).is_none() {
            self.broken_files.push(file.clone());
        } else {
            self.cannot_read(&file.name);
        }
    }

    fn cannot_read(&mut self, name: &str) {
        self.unseen = Some(format!("`{name}`, which cannot be read,"));
    }

    fn cannot_follow(&mut self, name: &str) {
        self.unseen = Some(format!("`{name}`, which is not followed,"));
    }
}

fn is_broken(read: &VariableFile) -> bool {
    read.parsed.error.is_some() || !read.parsed.body.blocks.is_empty()
}

/// What the survey could place in no run, and may give values to some module all the same.
#[derive(Default)]
pub struct LooseEnds {
    /// Variable files that are encrypted or do not parse, each with the folder of the module that it lies in, if any.
    variable_files: Vec<(Arc<File>, Option<PathBuf>)>,
    /// Terragrunt files that were left out, and the files of modules that do not parse, with their `source` lines.
    callers: Vec<(PathBuf, String)>,
}

impl LooseEnds {
    pub fn of(survey: &Survey<'_>) -> LooseEnds {
        let inventory = &survey.inventory;
        let (world, modules) = (inventory.world(), &inventory.modules);
        let mut ends = LooseEnds::default();
        let mut callers: Vec<PathBuf> = Vec::new();
        for left_out in &survey.found.left_out {
            let path = &left_out.path;
            if left_out.kind == UncheckedKind::Unit {
                callers.push(path.clone());
                callers.extend(left_out.dependencies.files.iter().cloned());
            } else if let Some(found) = inventory.variable_file(path)
                && let Ok(read) =
                    read_variable_file(path, inventory.flavor, &inventory.loader.sources)
                && (found.obstacle.is_some() || is_broken(&read))
            {
                let around = modules.around(folder_of(path)).next();
                let home = around.map(|id| world.relative(&modules[id].folder));
                ends.variable_files.push((read.file, home));
            }
        }
        let broken = modules.iter().filter(|module| !module.config.is_whole);
        let broken = broken.flat_map(|module| &module.config.files);
        callers.extend(broken.map(|file| world.absolute(Path::new(&file.name))));
        callers.sort();
        callers.dedup();
        for path in callers {
            let text = world.text(&path).unwrap_or_default();
            let sources = text.lines().filter(|line| line.contains("source"));
            ends.callers.push((path, sources.collect()));
        }
        ends
    }

    pub fn add_to(&self, given: &mut GivenValues, member: &Member, loader: &Loader) {
        for (file, home) in &self.variable_files {
            match home {
                Some(home) if *home != member.folder => {}
                None if !member.callers.is_empty() => {}
                _ => given.add_broken(file),
            }
        }
        let folder = loader.world().absolute(&member.folder);
        for (path, sources) in &self.callers {
            let is_own_unit = folder_of(path) == folder && name_of(path).starts_with("terragrunt.");
            if is_own_unit || mentions_folder(sources, &folder) {
                given.cannot_follow(&loader.world().name_of(path));
            }
        }
    }
}

/// Whether a text has a path that ends in the folder's name.
fn mentions_folder(text: &str, folder: &Path) -> bool {
    let last_step = format!("/{}", name_of(folder));
    let mut after_each = text.split(&last_step).skip(1);
    after_each.any(|rest| rest.starts_with(['"', '?', '/']))
}
