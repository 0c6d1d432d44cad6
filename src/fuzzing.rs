//! What the fuzz targets in `tests/fuzz` call. Each panics if an invariant breaks. No other build exports them.

use crate::check::{Job, Knowledge, preflight};
use crate::config::Loader;
use crate::eval::{Context, Evaluator};
use crate::functions::go_regex;
use crate::inputs::Request;
use crate::report::{Format, Report};
use crate::source::Sources;
use crate::syntax::{self, scanner};
use crate::value::Rank;
use clap::ValueEnum;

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
    let sources = Sources::default();
    let (native, json) = (
        sources.add("v".to_owned(), bytes.to_vec()),
        sources.add("j".to_owned(), syntax::json::decode(bytes.to_vec())),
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
        let failures = evaluator
            .failures
            .iter()
            .take(10)
            .map(|failure| failure.in_declaration("it", &sources));
        assert_inert(&Report::new(
            parsed
                .error
                .iter()
                .map(|error| error.diagnostic())
                .chain(failures)
                .collect(),
            &sources,
        ));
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
    let mut parts = bytes.splitn(2, |&byte| byte == 0x0c);
    let (loader, found) = check_files(
        &[
            ("main.tf", parts.next().unwrap_or_default()),
            ("terraform.tfvars", parts.next().unwrap_or_default()),
        ],
        &[],
    );
    assert_inert(&Report::new(found, &loader.sources));
}

/// Checks files in a folder of their own. The named variables are opaque.
pub(crate) fn check_files(
    files: &[(&str, &[u8])],
    opaque: &[&str],
) -> (Loader, Vec<crate::diagnostic::Diagnostic>) {
    let (folder, loader) = (
        tempfile::tempdir().expect("a temporary folder"),
        Loader::default(),
    );
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).expect("a writable folder");
    }
    let job = Job {
        request: Request {
            folder: folder.path().to_owned(),
            ..Request::default()
        },
        knowledge: Knowledge::Complete {
            elsewhere: opaque.iter().map(|name| name.to_string()).collect(),
        },
        workspace: None,
        data_folder: None,
        partial_reach: None,
        reports_conversions: true,
        ends_process: false,
    };
    let found = stacker::grow(64 << 20, || preflight(&loader, &job, None));
    (loader, found)
}

/// The report in every format, without colour.
pub(crate) fn every_format(report: &Report<'_>) -> String {
    Format::value_variants()
        .iter()
        .map(|format| anstream::adapter::strip_str(&report.render(*format)).to_string())
        .collect()
}

fn assert_inert(report: &Report<'_>) {
    assert!(
        !report
            .render(Format::Short)
            .chars()
            .any(|c| c.is_control() && c != '\n')
    );
    assert!(
        !every_format(report)
            .chars()
            .any(|c| c.is_control() && c != '\n')
    );
}
