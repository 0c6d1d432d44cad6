//! Runs a command in a workload's folder, and times it with hyperfine.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};

/// How often each command of a comparison gets its turn.
const TURNS: usize = 5;

pub fn program() -> String {
    std::env::var("BENCH_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_tfguard").to_owned())
}

pub fn tfguard(arguments: &str) -> String {
    format!("{} {arguments}", shell_words::quote(&program()))
}

pub struct Timing {
    /// The median.
    pub milliseconds: f64,
    /// The peak.
    pub megabytes: f64,
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    folder: &'a Path,
    /// A shell command that comes before each timed run.
    pub before_each: Option<&'a str>,
}

impl<'a> Place<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Place {
            folder,
            before_each: None,
        }
    }

    /// A program with an engine that does nothing, and a cache in the workload's own folder.
    fn command(self, program: &str) -> Result<Command> {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder)
            .stdin(Stdio::null())
            // cargo's library path would send every program's loader on a search.
            .env_remove("LD_LIBRARY_PATH")
            // Given an argument, `true` would load a locale, which is no part of an exec.
            .env("LC_ALL", "C")
            .env("CHECKPOINT_DISABLE", "1")
            .env("TF_CLI_CONFIG_FILE", "/dev/null")
            .env("TFGUARD_ENGINE", "true")
            .env(
                "XDG_CACHE_HOME",
                std::path::absolute(self.folder.join(".cache"))?,
            );
        Ok(command)
    }

    /// Runs a shell command, which must succeed.
    pub fn run(self, script: &str) -> Result<()> {
        let (succeeded, printed) = self.outcome(script)?;
        ensure!(succeeded, "`{script}` failed: {printed}");
        Ok(())
    }

    /// Whether a shell command succeeds, and all that it prints.
    pub fn outcome(self, script: &str) -> Result<(bool, String)> {
        let output = self.command("sh")?.args(["-c", script]).output()?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok((output.status.success(), printed))
    }

    pub fn time(self, command: &str) -> Result<Timing> {
        self.hyperfine(command, &["--warmup=1", "--min-runs=5"])
    }

    /// The median time of each command. They take turns, so that a busy moment of the machine falls on all alike.
    pub fn time_in_turns(self, commands: &[&str]) -> Result<Vec<f64>> {
        let mut medians = vec![Vec::new(); commands.len()];
        for _ in 0..TURNS {
            for (command, medians) in commands.iter().zip(&mut medians) {
                let timing = self.hyperfine(command, &["--min-runs=1", "--max-runs=200"])?;
                medians.push(timing.milliseconds);
            }
        }
        Ok(medians.into_iter().map(median).collect())
    }

    /// Each command gets its own hyperfine, whose peak of memory would otherwise carry over.
    fn hyperfine(self, command: &str, options: &[&str]) -> Result<Timing> {
        let export = tempfile::NamedTempFile::new()?;
        let mut hyperfine = self.command("hyperfine")?;
        hyperfine.args(["--shell=none", "--ignore-failure", "--export-json"]);
        hyperfine.arg(export.path()).args(options).arg(command);
        if let Some(script) = self.before_each {
            hyperfine.args(["--prepare", &shell_words::join(["sh", "-c", script])]);
        }
        let output = hyperfine.output().context("hyperfine is needed")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "hyperfine failed: {complaint}");
        let report: serde_json::Value = serde_json::from_slice(&std::fs::read(export.path())?)?;
        let number =
            |field: &serde_json::Value| field.as_f64().context("hyperfine 1.20 or later is needed");
        let result = &report["results"][0];
        Ok(Timing {
            milliseconds: number(&result["median"])? * 1e3,
            megabytes: number(&result["memory_usage_byte"][0])? / 1e6,
        })
    }
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
