//! Picks the errors out of an engine's output: for people or `-json`, in colour or not, and behind the prefixes
//! of Terragrunt or of a CI log.

use regex::Regex;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// No more of an error's own words are kept.
const MAX_DETAIL: usize = 16 << 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EngineError {
    /// The Terragrunt unit, if the output is that of several.
    pub unit: Option<String>,
    /// It and the detail are someone else's words, which may quote a secret.
    pub summary: String,
    pub detail: String,
    pub address: Option<String>,
    /// A file, from the root module's folder, and a line.
    pub place: Option<(String, usize)>,
    /// Each reference and its value, from lines such as `each.key is "a"`.
    pub values: Vec<(String, String)>,
    /// No empty line parts it from the error before it.
    follows_text: bool,
}

impl EngineError {
    /// Whether it says that a `count` or a `for_each` is not known while planning.
    pub fn is_about_unknown(&self) -> bool {
        self.detail.contains("until apply") || self.detail.contains("after apply")
    }

    fn identity(&self) -> impl std::hash::Hash + Eq + use<> {
        (
            self.summary.clone(),
            self.address.clone(),
            self.place.clone(),
            self.values.clone(),
        )
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The time stamp of a CI log, and then Terragrunt's `12:00:00.000 STDERR [unit] tofu: `.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?",
        r"(?:\d\d:\d\d:\d\d\.\d+ (?<level>[A-Z]+) +(?:\[(?<unit>[^\]]+)\] )?(?<program>[^\s:]+:(?: |$))?)?",
    ))
});
static TITLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:(?<error>Error|error\[[a-z-]+\])|Warning|warning\[[a-z-]+\]): (?<summary>.*)")
});
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *with (\S.*),$"));
/// The second form is tfguard's own.
static PLACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ *(?:on (.+?) line (\d+)(?:, in .*)?:|--> (.+):(\d+):\d+)$"));
static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ +│ (\S+) is (.*)$"));

#[derive(Default)]
struct Reader {
    errors: Vec<EngineError>,
    /// The error that is being read, for each of the streams that Terragrunt interleaves.
    open: BTreeMap<String, usize>,
}

/// Each error once, in the order of the output.
pub fn errors_in(output: &str) -> Vec<EngineError> {
    let mut reader = Reader::default();
    // `validate -json` prints one document.
    if let Ok(document) = serde_json::from_str::<JsonDocument>(output) {
        for found in document.diagnostics {
            reader.diagnostic(found, None);
        }
        return reader.errors;
    }
    for line in output.lines() {
        let line = anstream::adapter::strip_str(line).to_string();
        reader.line(line.trim_end());
    }
    let mut errors = without_quoted_errors(reader.errors);
    // Terragrunt repeats each error in its closing message, without its unit.
    let of_units: foldhash::HashSet<_> = errors
        .iter()
        .filter(|it| it.unit.is_some())
        .map(EngineError::identity)
        .collect();
    let mut seen = foldhash::HashSet::default();
    errors.retain(|error| {
        (error.unit.is_some() || !of_units.contains(&error.identity()))
            && seen.insert((error.unit.clone(), error.identity()))
    });
    errors
}

/// With no box around it, a line of an error's detail that starts with "Error:" looks like the next error.
fn without_quoted_errors(read: Vec<EngineError>) -> Vec<EngineError> {
    let mut errors: Vec<EngineError> = Vec::new();
    for error in read {
        match errors.last_mut() {
            Some(outer)
                if error.follows_text && error.place.is_none() && error.address.is_none() =>
            {
                outer.detail += &format!("{} {}", error.summary, error.detail);
            }
            _ => errors.push(error),
        }
    }
    errors
}

impl Reader {
    fn line(&mut self, line: &str) {
        let Some(prefix) = PREFIX.captures(line) else {
            return;
        };
        let part = |name| prefix.name(name).map(|found| found.as_str());
        let text = &line[prefix[0].len()..];
        if part("level").is_some() {
            self.open.remove("");
        }
        let stream = [part("level"), part("unit")]
            .map(Option::unwrap_or_default)
            .concat();
        self.text(stream, part("unit"), text);
    }

    fn text(&mut self, stream: String, unit: Option<&str>, text: &str) {
        if text.starts_with('{')
            && let Ok(message) = serde_json::from_str::<JsonLine>(text)
        {
            return self.json(message, unit);
        }
        if text.trim_start().starts_with(['╷', '╵']) {
            self.open.remove(&stream);
            return;
        }
        // The rule of a box stands further left than that before a value.
        let boxed = text.strip_prefix("  ").unwrap_or(text).strip_prefix('│');
        let text = boxed.map_or(text, |inner| inner.strip_prefix(' ').unwrap_or(inner));
        let is_in_box = boxed.is_some() && self.open.contains_key(&stream);

        match TITLE.captures(text.trim_start()).filter(|_| !is_in_box) {
            Some(title) if title.name("error").is_some() => {
                let before = self.open.insert(stream, self.errors.len());
                let follows_text = before.is_some_and(|it| !self.errors[it].detail.ends_with("  "));
                self.errors.push(EngineError {
                    unit: unit.map(str::to_owned),
                    summary: title["summary"].to_owned(),
                    follows_text,
                    ..EngineError::default()
                });
            }
            Some(_) => drop(self.open.remove(&stream)),
            None => {
                if let Some(&open) = self.open.get(&stream) {
                    add_line(&mut self.errors[open], text);
                }
            }
        }
    }

    fn json(&mut self, line: JsonLine, unit: Option<&str>) {
        // Terragrunt's `--log-format json` wraps the engine's lines.
        if let Some(message) = line.msg {
            let unit = line.working_dir.as_deref().or(unit);
            let stream = format!("{}{}", line.level, unit.unwrap_or_default());
            for text in message.lines() {
                let text = anstream::adapter::strip_str(text).to_string();
                self.text(stream.clone(), unit, text.trim_end());
            }
        }
        if let Some(found) = line.diagnostic {
            self.diagnostic(found, unit);
        }
    }

    fn diagnostic(&mut self, found: JsonDiagnostic, unit: Option<&str>) {
        if found.severity != "error" {
            return;
        }
        let values = found.snippet.unwrap_or_default().values.into_iter();
        let value = |shown: JsonValue| {
            Some((
                shown.traversal,
                shown.statement.strip_prefix("is ")?.to_owned(),
            ))
        };
        self.errors.push(EngineError {
            unit: unit.map(str::to_owned),
            summary: found.summary,
            detail: found.detail,
            address: found.address,
            place: found.range.map(|range| (range.filename, range.start.line)),
            values: values.filter_map(value).collect(),
            follows_text: false,
        });
    }
}

fn add_line(error: &mut EngineError, text: &str) {
    if error.place.is_none() {
        if let Some(found) = ADDRESS.captures(text) {
            error.address = Some(found[1].to_owned());
            return;
        }
        if let Some(found) = PLACE.captures(text) {
            let (_, [file, line]) = found.extract();
            error.place = line.parse().ok().map(|line| (file.to_owned(), line));
            return;
        }
    }
    if let Some(found) = VALUE.captures(text) {
        return error
            .values
            .push((found[1].to_owned(), found[2].to_owned()));
    }
    let is_source = text
        .trim_start()
        .split_once(':')
        .is_some_and(|(number, _)| number.parse::<usize>().is_ok());
    if !is_source && error.detail.len() < MAX_DETAIL {
        // The engine wraps its sentences. An empty line leaves two spaces.
        error.detail += text;
        error.detail.push(' ');
    }
}

#[derive(Deserialize)]
struct JsonDocument {
    diagnostics: Vec<JsonDiagnostic>,
}

#[derive(Deserialize)]
struct JsonLine {
    diagnostic: Option<JsonDiagnostic>,
    msg: Option<String>,
    #[serde(default)]
    level: String,
    #[serde(rename = "working-dir")]
    working_dir: Option<String>,
}

#[derive(Deserialize)]
struct JsonDiagnostic {
    severity: String,
    summary: String,
    #[serde(default)]
    detail: String,
    address: Option<String>,
    range: Option<JsonRange>,
    snippet: Option<JsonSnippet>,
}

#[derive(Deserialize)]
struct JsonRange {
    filename: String,
    start: JsonPosition,
}

#[derive(Deserialize)]
struct JsonPosition {
    line: usize,
}

#[derive(Default, Deserialize)]
struct JsonSnippet {
    #[serde(default)]
    values: Vec<JsonValue>,
}

#[derive(Deserialize)]
struct JsonValue {
    traversal: String,
    statement: String,
}
