//! Times opening files and keystrokes in the language server, and watches its memory.

use crate::timing;
use anyhow::{Context, Result, ensure};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

const EDITS: i32 = 3000;

struct Server {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Server {
    fn start(folder: &Path) -> Result<Server> {
        let mut command = Command::new(timing::program());
        command.arg("lsp").stdin(Stdio::piped());
        let mut process = command.stdout(Stdio::piped()).spawn()?;
        let mut server = Server {
            input: process.stdin.take().context("no input")?,
            output: BufReader::new(process.stdout.take().context("no output")?),
            process,
        };
        server.request("initialize", json!({ "rootUri": uri(folder) }))?;
        Ok(server)
    }

    fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        loop {
            let message = json!(Message::read(&mut self.output)?.context("the server ended")?);
            if is_wanted(&message) {
                return Ok(message);
            }
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        Message::from(Request::new(0.into(), method.into(), params)).write(&mut self.input)?;
        self.wait_for(|message| message["id"] == 0)
    }

    /// Sends a version of a document. Gives the milliseconds until its findings come, and those findings.
    fn send(&mut self, method: &str, params: Value) -> Result<(f64, Value)> {
        let document = params["textDocument"].clone();
        let started = Instant::now();
        Message::from(Notification::new(method.into(), params)).write(&mut self.input)?;
        let answer = self.wait_for(|message| {
            ["uri", "version"]
                .iter()
                .all(|key| message["params"][key] == document[key])
        })?;
        Ok((
            started.elapsed().as_secs_f64() * 1e3,
            answer["params"]["diagnostics"].clone(),
        ))
    }

    fn open(&mut self, file: &Path) -> Result<f64> {
        let text = std::fs::read_to_string(file)?;
        let document = json!({ "uri": uri(file), "languageId": "", "version": 0, "text": text });
        Ok(self
            .send("textDocument/didOpen", json!({ "textDocument": document }))?
            .0)
    }

    fn edit(&mut self, file: &Path, version: i32, change: Value) -> Result<(f64, Value)> {
        let document = json!({ "uri": uri(file), "version": version });
        self.send(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        )
    }

    fn stop(mut self) -> Result<()> {
        drop(self.input);
        self.process.wait()?;
        Ok(())
    }
}

fn uri(path: &Path) -> String {
    format!("file://{}", path.display())
}

/// Opens the `main.tf` of some of a repository's modules one after another, and types a space into each.
pub fn report_on_repository(repository: &Path, check_milliseconds: f64) -> Result<()> {
    const FILES: usize = 20;
    let repository = repository.canonicalize()?;
    let mut list = Command::new(timing::program());
    list.args(["check", "--list", "--format", "json"])
        .current_dir(&repository);
    let list: Value = serde_json::from_slice(&list.output()?.stdout)?;
    let runs = list["checked"]
        .as_array()
        .context("no list of runs")?
        .iter();
    let files = runs.filter_map(|run| {
        repository
            .join(run["module"].as_str()?)
            .join("main.tf")
            .canonicalize()
            .ok()
    });
    let files = Vec::from_iter(files.collect::<BTreeSet<_>>());
    let [first, others @ ..] = &files[..] else {
        return Ok(());
    };
    if others.is_empty() {
        return Ok(());
    }

    let mut server = Server::start(&repository)?;
    let first_open = server.open(first)?;
    let start = json!({ "line": 0, "character": 0 });
    // A hover waits until every run has been checked once.
    server.request(
        "textDocument/hover",
        json!({ "textDocument": { "uri": uri(first) }, "position": start }),
    )?;
    let (mut opens, mut keystrokes) = (Vec::new(), Vec::new());
    for file in others.iter().step_by(others.len().div_ceil(FILES)) {
        opens.push(server.open(file)?);
        let change = json!({ "range": { "start": start, "end": start }, "text": " " });
        keystrokes.push(server.edit(file, 1, change)?.0);
    }
    server.stop()?;

    println!(
        "\n| the editor in {} | median | slowest | median, as a share of `check` |\n| --- | --- | --- | --- |",
        repository.display()
    );
    for (name, times) in [
        ("the first file", vec![first_open]),
        ("a further file", opens),
        ("a keystroke", keystrokes),
    ] {
        let slowest = times.iter().copied().fold(0.0, f64::max);
        let median = timing::median(times);
        println!(
            "| {name} | {median:.1} ms | {slowest:.1} ms | {:.3} |",
            median / check_milliseconds
        );
    }
    Ok(())
}

/// Changes one digit of the first port in `terraform.tfvars` again and again, and waits for the findings each time.
pub fn report(folder: &Path, plan_milliseconds: f64) -> Result<()> {
    let mut server = Server::start(folder)?;
    let file = folder.join("terraform.tfvars");
    server.open(&file)?;

    let at = |character| json!({ "line": 3, "character": character });
    let range = json!({ "start": at(14), "end": at(15) });
    let mut times = Vec::new();
    let mut memory = Vec::new();
    for version in 1..=EDITS {
        let change = json!({ "range": range, "text": (version % 10).to_string() });
        let (time, findings) = server.edit(&file, version, change)?;
        times.push(time);
        ensure!(findings == json!([]), "{findings}");
        if [100, 1000, EDITS].contains(&version) {
            memory.push(format!(
                "{} MB after {version}",
                megabytes(server.process.id())?
            ));
        }
    }
    server.stop()?;

    let median = timing::median(times);
    println!("\n| keystroke | `plan` | ratio | memory |\n| --- | --- | --- | --- |");
    println!(
        "| {median:.1} ms | {plan_milliseconds:.1} ms | {:.2} | {} |",
        median / plan_milliseconds,
        memory.join(", ")
    );
    Ok(())
}

fn megabytes(process: u32) -> Result<u64> {
    let mut ps = Command::new("ps");
    let output = ps
        .args(["-o", "rss=", "-p", &process.to_string()])
        .output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse::<u64>()? * 1024 / 1_000_000)
}
