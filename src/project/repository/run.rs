//! One way in which a repository runs a module.

use super::caveats::RunCaveats;
use super::test_files::TestRun;
use crate::base::source::Text;
use crate::plan::inputs::Flag;
use crate::preflight::settings::Target;
use std::path::PathBuf;
use std::sync::Arc;

pub type Names = Arc<foldhash::HashSet<Text>>;

/// All paths are absolute.
#[derive(Clone)]
pub struct Run {
    pub module: PathBuf,
    pub kind: RunKind,
    /// The variable files that are passed by name, in order.
    pub files: Vec<PathBuf>,
    /// Why these inputs are taken to be the module's.
    pub reason: String,
    pub caveats: RunCaveats,
}

#[derive(Clone)]
pub enum RunKind {
    /// Found by names and paths. More inputs may come.
    Paired(Paired),
    Target(Target),
    /// From the command line. The inputs are complete, and these flags come after the files.
    Named(Vec<Flag>),
    Unit {
        file: PathBuf,
        /// The variables of all units' modules.
        declared_by_any: Names,
    },
    Test(Test),
}

#[derive(Clone, Default)]
pub struct Paired {
    /// All that the module's named variable files set.
    pub set_by_other_files: Names,
    /// For each file that other modules get too, what any of them declares.
    pub declared_elsewhere: Vec<Names>,
    /// The module's defaults are not those of a real run, so nothing is concluded from them.
    pub ignores_defaults: bool,
    /// The files may each be a run of their own.
    pub may_be_alternatives: bool,
}

#[derive(Clone)]
pub struct Test {
    pub file: PathBuf,
    /// The module in whose folder `test` is run, which need not be the one under test.
    pub owner: PathBuf,
    pub position: usize,
    pub run: TestRun,
}

impl Run {
    pub fn new(module: PathBuf, kind: RunKind, reason: impl Into<String>) -> Run {
        Run {
            module,
            kind,
            files: Vec::new(),
            reason: reason.into(),
            caveats: RunCaveats::default(),
        }
    }

    /// The Terragrunt file or test file that the run stands for.
    pub fn own_file(&self) -> Option<&PathBuf> {
        match &self.kind {
            RunKind::Unit { file, .. } | RunKind::Test(Test { file, .. }) => Some(file),
            _ => None,
        }
    }
}
