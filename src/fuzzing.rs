//! What the fuzz targets in `tests/fuzz` call. Each panics if an invariant breaks. No other build exports them.

use crate::analysis::redact::{Finding, Secrets};
use crate::base::flavor::Flavor;
use crate::base::source::{FileKind, Sources};
use crate::base::world::Overlay;
use crate::frontend::report::{Format, Report};
use crate::lang::diagnostic::Severity;
use crate::lang::expr::{Context, Evaluator};
use crate::lang::functions::go_regex;
use crate::lang::syntax::{self, scanner};
use crate::lang::value::{Rank, Value};
use crate::plan::config::Loader;
use crate::plan::inputs::{AutomaticFiles, Flag};
use crate::preflight::{InputCompleteness, Job, Prepared, preflight};
use crate::project::repository::{self, Baseline, Choice};
use clap::ValueEnum;
use std::path::Path;
use std::sync::Arc;

/// Tokens move forwards and stay inside the text.
pub fn scanner(bytes: &[u8]) {
    let mut at = 0;
    loop {
        let lexeme = scanner::scan(bytes, at);
        assert!(at <= lexeme.start && lexeme.end <= bytes.len());
        if lexeme.token == scanner::Token::End {
            return;
        }
        assert!(lexeme.start < lexeme.end);
        at = lexeme.end;
    }
}

/// Any text is read or refused, as native syntax and as JSON, and every span lies in its file.
pub fn variable_file(bytes: &[u8]) {
    let sources = Sources::new(Arc::new(Overlay::empty()));
    let native = sources.add(FileKind::Values, "v".to_owned(), bytes.to_vec());
    let json = sources.add(
        FileKind::Values,
        "j".to_owned(),
        syntax::json::decode(bytes.to_vec()),
    );
    for (file, parsed) in [
        (&native, syntax::parse_values(&native)),
        (&json, syntax::json::parse_assignments(&json)),
    ] {
        let context = Context::for_constants(&sources);
        let mut evaluator = Evaluator::constant(&context, Rank::Supplied);
        for assignment in &parsed.body.attributes {
            assert!(file.whole().contains(assignment.value.span));
            evaluator.value(&assignment.value);
        }
        let failures = evaluator.failures.iter().take(10);
        let failures =
            failures.map(|failure| failure.in_declaration(&"it".into(), &Value::OPAQUE, &sources));
        let diagnostics = parsed
            .error
            .iter()
            .map(|error| error.diagnostic())
            .chain(failures);
        let secrets = Secrets::without_module(&sources);
        assert_inert(
            diagnostics
                .map(|diagnostic| secrets.redact(&diagnostic, Severity::Error))
                .collect(),
        );
    }
}

/// Cutting classes down to ASCII changes nothing for ASCII text. The input is a pattern, a newline and a text.
pub fn regex(bytes: &[u8]) {
    let input = String::from_utf8_lossy(bytes);
    let (pattern, text) = input.split_once('\n').unwrap_or((&input, ""));
    let compiled = |alphabet| {
        let translation = go_regex::translate(pattern, alphabet).ok()?;
        let regex = regex::RegexBuilder::new(&translation.pattern)
            .size_limit(1 << 18)
            .build()
            .ok()?;
        assert!(regex.captures_len() <= translation.groups.len() + 1);
        Some(regex)
    };
    if let (Some(full), Some(narrow), true) = (
        compiled(None),
        compiled(Some("\\x00-\\x7f")),
        text.is_ascii(),
    ) {
        assert_eq!(
            full.find(text).map(|found| found.range()),
            narrow.find(text).map(|found| found.range())
        );
    }
}

/// The input is `main.tf`, a form feed and `terraform.tfvars`.
pub fn whole_preflight(bytes: &[u8]) {
    let parts = bytes.splitn(2, |&byte| byte == 0x0c);
    let files: Vec<(&str, &[u8])> = ["main.tf", "terraform.tfvars"]
        .into_iter()
        .zip(parts)
        .collect();
    assert_inert(check_in_memory(world_of(&files), &[], &[]));
}

/// Any bytes, as a YAML, a JSON and a CSV file, give a value or a message.
pub fn data_file(bytes: &[u8]) {
    for format in ["yaml", "json", "csv"] {
        let reader = format!(
            "locals {{ all = [for entry in {format}decode(file(\"data\")) : try(entry.size, 1) + 1] }}"
        );
        let world = world_of(&[("main.tf", reader.as_bytes()), ("data", bytes)]);
        assert_inert(check_in_memory(world, &[], &[]));
    }
}

/// The input is a unit's `terragrunt.hcl`, a form feed and the `root.hcl` above it.
pub fn terragrunt(bytes: &[u8]) {
    let names = ["unit/terragrunt.hcl", "root.hcl"].into_iter();
    let mut files: Vec<(&str, &[u8])> = names.zip(bytes.splitn(2, |&byte| byte == 0x0c)).collect();
    files.push(("unit/main.tf", b"variable \"size\" { type = number }"));
    let loader = Loader::new(Arc::new(world_of(&files)));
    crate::base::parallel::with_deep_stack(|| {
        if let Ok(plan) = repository::plan(&loader, &Choice::Paths(vec![Default::default()])) {
            assert_inert(
                repository::check(&loader, &plan.tasks, 1, repository::OtherRuns::MayExist)
                    .findings,
            );
        }
    });
}

/// Any text can be searched for the engine's errors.
pub fn engine_output(bytes: &[u8]) {
    crate::commands::why::errors_in(&String::from_utf8_lossy(bytes));
}

/// A baseline that can be read is written back as one that reads the same.
pub fn baseline(bytes: &[u8]) {
    let rewritten = |bytes: &[u8]| {
        let world = Arc::new(world_of(&[("baseline.json", bytes)]));
        Some(Baseline::read("baseline.json".as_ref(), world).ok()?.text())
    };
    if let Some(once) = rewritten(bytes) {
        assert_eq!(rewritten(once.as_bytes()), Some(once));
    }
}

/// Any bytes in the providers' cache are refused, or are schemas by which a resource can be laid out.
pub fn cache(bytes: &[u8]) {
    const RESOURCE: &[u8] = br#"
resource "any" "one" {
  name    = "text"
  length  = 1
  keepers = { a = ["b"], c = other.one.id }
  part { content = sensitive("x") }
  dynamic "set" {
    for_each = other.one.all
    content {}
  }
}"#;
    let loader = Loader::new(Arc::new(world_of(&[("main.tf", RESOURCE)])));
    let job = Job::portable(
        loader.world(),
        Path::new(""),
        &[],
        InputCompleteness::Prompted,
        Arc::default(),
    );
    let prepared = Prepared::new(&loader, &job, Flavor::OpenTofu);
    let evaluation = prepared.check(true).evaluation;
    crate::analysis::provider::fuzzing::use_cached_schemas(
        bytes,
        &evaluation.events.resources[0],
        &loader.sources,
    );
}

pub(crate) fn world_of(files: &[(&str, &[u8])]) -> Overlay {
    let mut world = Overlay::empty();
    for (name, bytes) in files {
        world.write(Path::new(name), *bytes);
    }
    world
}

/// The pre-flight of `plan` with these flags, and with the named variables opaque.
pub(crate) fn check_in_memory(world: Overlay, flags: &[Flag], opaque: &[&str]) -> Vec<Finding> {
    let loader = Loader::new(Arc::new(world));
    let completeness = InputCompleteness::Complete {
        elsewhere: opaque.iter().map(|name| name.to_string()).collect(),
    };
    let job = Job::of_plan(
        loader.world(),
        Path::new(""),
        flags,
        AutomaticFiles::default(),
        completeness,
        Arc::default(),
    );
    crate::base::parallel::with_deep_stack(|| preflight(&loader, &job, None).findings)
}

/// The report in every format, without colour.
pub(crate) fn every_format(findings: Vec<Finding>) -> String {
    let report = Report::new(findings);
    let rendered = |format: &Format| {
        anstream::adapter::strip_str(&report.render(*format, &Overlay::empty())).to_string()
    };
    Format::value_variants().iter().map(rendered).collect()
}

fn assert_inert(findings: Vec<Finding>) {
    let short = Report::new(findings.clone()).render(Format::Short, &Overlay::empty());
    assert!(
        !(short + &every_format(findings))
            .chars()
            .any(|c| c.is_control() && c != '\n')
    );
}
