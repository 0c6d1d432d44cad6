//! A repository with a registry, git repositories and a cache of its own.

use super::registry::{HOST, Registry, Release};
use crate::support::{Project, REAL_ENGINES, Run, TFGUARD, with_line};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const SIZED: (&str, &str) = ("main.tf", "variable \"size\" { type = number }\n");
pub const BAD_SIZE: &str = "size = \"large\"";

/// A call of the registry's module `acme/NAME/aws`. Its arguments start on line 4.
pub fn call(name: &str, version: &str, arguments: &str) -> String {
    let (name, subfolder) = name.split_at(name.find("//").unwrap_or(name.len()));
    let source = format!("{HOST}/acme/{name}/aws{subfolder}");
    format!(
        "module \"{name}\" {{\n  source = \"{source}\"\n  version = \"{version}\"\n  {arguments}\n}}\n"
    )
}

/// A call of any source. Its arguments start on line 3.
pub fn call_of(source: &str, arguments: &str) -> String {
    format!("module \"m\" {{\n  source = \"{source}\"\n  {arguments}\n}}\n")
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = |entry: fs::DirEntry| match entry.file_type().unwrap().is_dir() {
        true => files_below(&entry.path()),
        false => vec![entry.path()],
    };
    entries.flat_map(files).collect()
}

pub fn with_each_engine(test: impl Fn(Setup)) {
    for engine in REAL_ENGINES {
        eprintln!("with {engine}");
        test(Setup::new(engine));
    }
}

pub struct Setup {
    /// The repository that is checked.
    pub project: Project,
    /// The home folder: the cache, temporary files, the CLI configuration and git repositories.
    pub home: Project,
    pub registry: Registry,
    engine: &'static str,
}

impl Setup {
    pub fn new(engine: &'static str) -> Setup {
        let registry = Registry::start();
        let home = Project::new(&[("cli.tfrc", &registry.cli_configuration())]);
        fs::create_dir(home.path("tmp")).unwrap();
        Setup {
            project: Project::new(&[]),
            home,
            registry,
            engine,
        }
    }

    pub fn publish(&self, name: &str, version: &str, files: &[(&str, &str)]) {
        let tar = Project::new(files)
            .command("tar")
            .args(["czf", "-", "."])
            .output();
        self.release(name, version, Release::Archive(tar.unwrap().stdout));
    }

    pub fn release(&self, name: &str, version: &str, release: Release) {
        let mut state = self.registry.state();
        let releases = state.modules.entry(format!("acme/{name}/aws")).or_default();
        releases.insert(version.to_owned(), release);
    }

    pub fn prepare(&self, program: &str) -> Command {
        let mut command = self.project.real(program);
        command.env("TFGUARD_ENGINE", self.engine).envs([
            ("HOME", self.home.path("")),
            ("XDG_CACHE_HOME", self.home.path("cache")),
            ("TMPDIR", self.home.path("tmp")),
            ("TF_CLI_CONFIG_FILE", self.home.path("cli.tfrc")),
        ]);
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.prepare(TFGUARD);
        with_line(&mut command, line);
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Runs git in the repository `modules`, and returns what it prints.
    pub fn git(&self, line: &str) -> String {
        fs::create_dir_all(self.home.path("modules")).unwrap();
        let mut git = self.prepare("git");
        git.current_dir(self.home.path("modules"));
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.test"]);
        Run::of(git.args(line.split(' ')))
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    }

    /// Commits the files to the repository `modules`, and returns the commit.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        self.git("init -q -b main");
        for (name, text) in files {
            self.home.write(&format!("modules/{name}"), text);
        }
        self.git("add -A");
        self.git("commit -q -m change");
        self.git("rev-parse HEAD")
    }

    /// A source in the repository `modules`. `rest` is a subfolder, a query, or both.
    pub fn git_source(&self, rest: &str) -> String {
        format!("git::file://{}{rest}", self.home.path("modules").display())
    }

    pub fn cache_files(&self) -> Vec<PathBuf> {
        files_below(&self.home.path("cache"))
    }

    /// Checks that no file in the cache, and no temporary file, has this text in its name or its content.
    #[track_caller]
    pub fn stores_no(&self, text: &str) {
        for file in [self.cache_files(), files_below(&self.home.path("tmp"))].concat() {
            let content = fs::read(&file).unwrap_or_default();
            let all = format!("{}{}", file.display(), String::from_utf8_lossy(&content));
            assert!(!all.contains(text), "{} holds {text:?}", file.display());
        }
    }
}
