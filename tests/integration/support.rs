//! A project in a temporary folder, and ways to run things in it.

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub const TFGUARD: &str = env!("CARGO_BIN_EXE_tfguard");
pub const REAL_ENGINES: [&str; 2] = ["tofu", "terraform"];

pub const NEEDS_NUMBER: (&str, &str) = ("main.tf", "variable \"size\" { type = number }\n");
pub const BAD_SIZE: (&str, &str) = ("terraform.tfvars", "size = \"large\"\n");

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn stand_in(engine: &str) -> String {
    repository("tests/stand-in")
        .join(engine)
        .display()
        .to_string()
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command
            .output()
            .unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()))
            .into()
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Run {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        assert!(
            self.text().contains(text),
            "no {text:?} in:\n{}",
            self.text()
        );
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Run {
        assert!(!self.text().contains(text), "{text:?} in:\n{}", self.text());
        self
    }

    pub fn reached_engine(&self) -> bool {
        self.stdout.starts_with("ENGINE")
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{}", self.text()))
    }
}

pub struct Project {
    folder: tempfile::TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Project {
        let project = Project {
            folder: tempfile::tempdir().unwrap(),
        };
        files
            .iter()
            .for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn example(name: &str) -> Project {
        let project = Project::new(&[]);
        Run::of(
            Command::new("cp")
                .arg("-R")
                .arg(repository("examples").join(name).join("."))
                .arg(project.path("")),
        )
        .exits(0);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Another process copies it, as a program that a thread of this one has open for writing cannot be run.
    pub fn install(&self, from: impl AsRef<Path>, name: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        Run::of(
            Command::new("install")
                .arg(from.as_ref())
                .arg(self.path(name)),
        )
        .exits(0);
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(".script", &format!("#!/bin/sh\n{body}\n"));
        self.install(self.path(".script"), name);
    }

    pub fn link(&self, target: impl AsRef<Path>, name: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    /// A program with an environment in which only the stand-ins are engines.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_clear()
            .env("HOME", self.path(""))
            .stdin(Stdio::null());
        command
            .env("PATH", format!("{}:/usr/bin:/bin", stand_in("")))
            .envs([
                ("CHECKPOINT_DISABLE", "1"),
                ("TF_CLI_CONFIG_FILE", "/dev/null"),
            ]);
        command
    }

    /// A program that finds tfguard, and whatever is installed on this machine.
    pub fn real(&self, program: &str) -> Command {
        let own = Path::new(TFGUARD).parent().unwrap().display();
        let mut command = self.command(program);
        command.env("PATH", format!("{own}:{}", std::env::var("PATH").unwrap()));
        // With these, a build by pre-commit reuses the toolchain and the compiled dependencies.
        let is_for_builds =
            |name: &str| ["CARGO_HOME", "RUSTUP_HOME", "CARGO_TARGET_DIR"].contains(&name);
        command.envs(std::env::vars().filter(|(name, _)| is_for_builds(name)));
        command
    }

    /// Runs tfguard with a command line that may start with `NAME=value` words.
    pub fn run(&self, line: &str) -> Run {
        Run::of(with_line(&mut self.command(TFGUARD), line))
    }

    /// The same, with a real engine.
    pub fn run_with(&self, engine: &str, line: &str) -> Run {
        Run::of(with_line(
            self.real(TFGUARD).env("TFGUARD_ENGINE", engine),
            line,
        ))
    }
}

pub fn with_line<'a>(command: &'a mut Command, line: &str) -> &'a mut Command {
    let words = shell_words::split(line).unwrap();
    let (settings, arguments) = words.split_at(
        words
            .iter()
            .take_while(|word| word.contains('=') && !word.starts_with('-'))
            .count(),
    );
    command
        .envs(settings.iter().map(|word| word.split_once('=').unwrap()))
        .args(arguments)
}

/// Compares text with a file in the repository, which `UPDATE_SNAPSHOTS=1` rewrites.
#[track_caller]
pub fn assert_snapshot(path: &str, actual: &str) {
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(repository(path), actual).unwrap();
    }
    let expected = fs::read_to_string(repository(path)).unwrap_or_default();
    let diff = similar::TextDiff::from_lines(expected.as_str(), actual)
        .unified_diff()
        .to_string();
    assert!(
        expected == actual,
        "{path} differs; if that is intended, run with UPDATE_SNAPSHOTS=1\n{diff}"
    );
}

/// The errors of a JSON document against a JSON Schema, by a validator that is not ours.
pub fn schema_errors(schema: &Value, document: &Value) -> Option<String> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler
        .add_resource("schema.json", schema.clone())
        .unwrap();
    let index = compiler.compile("schema.json", &mut schemas).unwrap();
    schemas
        .validate(document, index)
        .err()
        .map(|error| format!("{error:#}"))
}
