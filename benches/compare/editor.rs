//! Times keystrokes in the language server, and watches its memory.

use crate::timing;
use anyhow::{Context, Result, ensure};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::io::BufReader;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const EDITS: i32 = 3000;

/// Changes one digit of the first port in `terraform.tfvars` again and again, and waits for the findings each time.
pub fn report(folder: &Path, plan_milliseconds: f64) -> Result<()> {
    let mut command = Command::new(timing::program());
    command.arg("lsp").stdin(Stdio::piped());
    let mut server = command.stdout(Stdio::piped()).spawn()?;
    let mut input = server.stdin.take().context("no input")?;
    let mut output = BufReader::new(server.stdout.take().context("no output")?);
    let mut exchange = |message: Message| -> Result<Value> {
        message.write(&mut input)?;
        Ok(json!(Message::read(&mut output)?))
    };
    let notice = |method: &str, params| Message::from(Notification::new(method.into(), params));

    let root = json!({ "rootUri": format!("file://{}", folder.display()) });
    exchange(Request::new(0.into(), "initialize".into(), root).into())?;
    let file = folder.join("terraform.tfvars");
    let uri = format!("file://{}", file.display());
    let text = std::fs::read_to_string(file)?;
    let document = json!({ "uri": uri, "languageId": "", "version": 0, "text": text });
    exchange(notice(
        "textDocument/didOpen",
        json!({ "textDocument": document }),
    ))?;

    let at = |character| json!({ "line": 3, "character": character });
    let range = json!({ "start": at(14), "end": at(15) });
    let mut times = Vec::new();
    let mut memory = Vec::new();
    for version in 1..=EDITS {
        let change = json!({
            "textDocument": { "uri": uri, "version": version },
            "contentChanges": [{ "range": range, "text": (version % 10).to_string() }],
        });
        let started = Instant::now();
        let answer = exchange(notice("textDocument/didChange", change))?;
        times.push(started.elapsed().as_secs_f64() * 1e3);
        let is_clean = answer["params"]["diagnostics"] == json!([]);
        ensure!(
            is_clean && answer["params"]["version"] == version,
            "{answer}"
        );
        if [100, 1000, EDITS].contains(&version) {
            memory.push(format!("{} MB after {version}", megabytes(server.id())?));
        }
    }
    drop(input);
    server.wait()?;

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
