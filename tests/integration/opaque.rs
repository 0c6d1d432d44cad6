//! Seeded random expressions over nested objects with opaque leaves, under conditionals and through typed variables.
//! tfguard must block only what the engines refuse, warn only of what fails in the end, and miss little.

use crate::batches::{Batch, ENGINES, Verdicts, passing_module, seeds};
use crate::support::Project;
use fastrand::Rng;

/// The first batch, with the engines' verdicts.
const RECORDING: &str = "tests/conformance/recorded/opaque.verdicts";
const BATCH: usize = 300;
const APPLYING: &str = "tofu-1.11";

const COMMON: &str = r#"
variable "on" { default = true }
variable "off" { default = false }
resource "terraform_data" "text" { input = "web" }
resource "terraform_data" "number" { input = 3 }
resource "terraform_data" "list" { input = ["a", "b"] }
"#;

/// Modules that pass a value through a type.
const CHILDREN: [(&str, &str); 8] = [
    ("text", "string"),
    ("texts", "list(string)"),
    (
        "pool",
        "object({ id = string, size = any, tags = optional(list(string), []) })",
    ),
    (
        "typed_pools",
        "map(object({ id = string, size = number, tags = list(string) }))",
    ),
    (
        "loose_pools",
        "map(object({ id = string, size = any, tags = list(string) }))",
    ),
    ("any_map", "map(any)"),
    ("any_list", "list(any)"),
    (
        "pool_list",
        "list(object({ id = string, size = string, tags = set(string) }))",
    ),
];

/// Ways to write each kind of value. `<kind>` stands for another value, and `@module(...)` for a value that has
/// been through a module. The first few of each need nothing deeper.
fn forms(kind: &str) -> (usize, &'static [&'static str]) {
    match kind {
        "switch" => (
            5,
            &[
                "var.on",
                "var.off",
                "var.on",
                "var.off",
                r#"terraform_data.text.id != """#,
                "(<switch> && <switch>)",
                "(<switch> || <switch>)",
                "can(<pool>.size)",
                "(<text> != null)",
            ],
        ),
        "text" => (
            6,
            &[
                r#""db""#,
                "terraform_data.text.id",
                "terraform_data.text.input",
                "terraform_data.text.output",
                r#""net/${terraform_data.text.id}""#,
                "upper(terraform_data.text.output)",
                "<pool>.id",
                r#"lookup(<pool>, "id", "none")"#,
                r#"coalesce(<text>, "none")"#,
                "element(<texts>, 0)",
                "(<switch> ? <text> : null)",
                r#"try(<pool>.name, <text>)"#,
                "@text(<text>)",
            ],
        ),
        "number" => (
            4,
            &[
                "2",
                "8080",
                "terraform_data.number.output",
                "length(terraform_data.text.id)",
                "<pool>.size",
                "length(<pools>)",
                "(<switch> ? <number> : <number>)",
                r#"lookup(<pool>, "size", 1)"#,
            ],
        ),
        "texts" => (
            5,
            &[
                r#"["a"]"#,
                "[terraform_data.text.id]",
                "terraform_data.list.output",
                r#"split("-", terraform_data.text.id)"#,
                r#"toset([terraform_data.text.id, "a"])"#,
                "[<text>, <text>]",
                "<pool>.tags",
                "<list>[*].id",
                "(<switch> ? <texts> : [])",
                "flatten([<texts>, <text>])",
                "concat(<texts>, <texts>)",
                "keys(<pools>)",
                "@texts(<texts>)",
            ],
        ),
        "pool" => (
            1,
            &[
                "{ id = <text>, size = <number>, tags = <texts> }",
                "{ id = <text>, size = <number>, tags = <texts> }",
                "<pools>.a",
                "<list>[0]",
                "(<switch> ? <pool> : <pool>)",
                "merge(<pool>, { size = <number> })",
                r#"lookup(<pools>, "a", null)"#,
                "try(<pools>.b, <pool>)",
                "@pool(<pool>)",
            ],
        ),
        "pools" => (
            2,
            &[
                "{ a = <pool> }",
                "{ a = <pool>, b = <pool> }",
                "(<switch> ? <pools> : {})",
                "(var.on ? <pools> : {})",
                "(<switch> ? <pools> : <pools>)",
                "merge(<pools>, <pools>)",
                "{ for k, v in <pools> : k => v if <switch> }",
                "try(<pools>, {})",
                "tomap(<pools>)",
                "@typed_pools(<pools>)",
                "@loose_pools(<pools>)",
                "@any_map(<pools>)",
            ],
        ),
        "list" => (
            2,
            &[
                "[<pool>]",
                "[<pool>, <pool>]",
                "values(<pools>)",
                "(<switch> ? <list> : [])",
                "flatten([<list>, <list>])",
                "[for k, v in <pools> : v]",
                "@any_list(<list>)",
                "@pool_list(<list>)",
            ],
        ),
        _ => (
            0,
            &[
                "upper(<text>)",
                "(<number> + 1)",
                r#"join(",", <texts>)"#,
                r#""${<text>}-a""#,
                "<texts>[0]",
                "[for k, v in <pools> : v.size * 2]",
                "[for v in <list> : length(v.tags)]",
                "[for t in <texts> : t]",
            ],
        ),
    }
}

struct Sample<'r> {
    random: &'r mut Rng,
    position: usize,
    calls: Vec<String>,
}

impl Sample<'_> {
    fn value(&mut self, kind: &str, depth: usize) -> String {
        // The mistakes are values of the wrong kind.
        let leaves = ["text", "number", "texts"];
        let is_mistake = leaves.contains(&kind) && self.random.u8(..100) < 7;
        let (shallow, all) = forms(if is_mistake {
            leaves[self.random.usize(..3)]
        } else {
            kind
        });
        let choices = match depth {
            0 => &all[..shallow],
            // Near the top, go through an operation, so that there is something to see past.
            3.. => &all[shallow..],
            _ => all,
        };
        let form = choices[self.random.usize(..choices.len())];
        let mut parts = form.split('<');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let (inner, rest) = part.split_once('>').unwrap();
            text += &(self.value(inner, depth.saturating_sub(1)) + rest);
        }
        let Some((child, argument)) = text.strip_prefix('@').and_then(|call| call.split_once('('))
        else {
            return text;
        };
        let name = format!("m{}_{}", self.position, self.calls.len());
        self.calls.push(format!(
            "module \"{name}\" {{\n  source = \"./{child}\"\n  x = ({argument}\n}}\n"
        ));
        format!("module.{name}.x")
    }
}

fn sample(random: &mut Rng, position: usize) -> String {
    let mut sample = Sample {
        random,
        position,
        calls: Vec::new(),
    };
    let value = sample.value("use", 4);
    format!(
        "{}output \"o{position}\" {{ value = {value} }}\n",
        sample.calls.concat()
    )
}

fn common_files() -> Vec<(String, String)> {
    let children = CHILDREN
        .into_iter()
        .map(|(name, ty)| passing_module(name, ty));
    children
        .chain([("common.tf".to_owned(), COMMON.to_owned())])
        .collect()
}

/// Compares tfguard with each engine's verdicts on a batch, and returns the counts.
fn compare(batch: &Batch, verdicts: &Verdicts) -> String {
    let counts = ENGINES.map(|(flavor, [oldest, current])| {
        let (blocked, warned) = batch.blocked_and_warned(flavor, |run| run);
        batch.assert_no_false_block([oldest, current], &blocked, verdicts);

        let failing = &verdicts.of(APPLYING) | &verdicts.of(&format!("{APPLYING}/apply"));
        let false_alarms = &warned - &(&failing | &verdicts.of(current));
        assert!(
            false_alarms.len() * 10 <= warned.len(),
            "these apply:\n{}",
            batch.texts(&false_alarms)
        );

        let refused = verdicts.of(current);
        let missed = &refused - &(&blocked | &warned);
        assert!(
            missed.len() * 5 <= refused.len(),
            "{current} refuses:\n{}",
            batch.texts(&missed)
        );
        format!(
            "{current} refuses {}; tfguard blocks {}, misses {}, and warns of {}, {} in vain",
            refused.len(),
            blocked.len(),
            missed.len(),
            warned.len(),
            false_alarms.len()
        )
    });
    counts.join("; ")
}

#[test]
fn random_opaque_leaves_get_the_recorded_verdicts() {
    let (batch, verdicts) = Batch::recorded(RECORDING, common_files());
    assert_eq!(batch.samples.len(), BATCH);
    compare(&batch, &verdicts);
}

#[test]
#[ignore = "needs all four engines"]
fn random_opaque_leaves_get_the_engines_verdicts() {
    for seed in seeds(0..1) {
        let mut random = Rng::with_seed(seed);
        let samples = (0..BATCH).map(|position| sample(&mut random, position));
        let batch = Batch {
            common: common_files(),
            samples: samples.collect(),
        };
        let verdicts = batch.ask_engines(&[APPLYING]);
        if seed == 0 {
            batch.record(RECORDING, &verdicts);
        }
        println!("seed {seed}, of {BATCH}: {}", compare(&batch, &verdicts));
    }
}

#[test]
fn a_likely_failure_that_other_inputs_may_prevent_is_not_a_prediction() {
    let module = r#"
variable "zones" { default = {} }
resource "terraform_data" "zone" { input = "a" }
output "supplied" { value = var.zones[terraform_data.zone.output] }
output "fixed" { value = { b = 1 }[upper(terraform_data.zone.output)] }
"#;
    let report = Project::new(&[("main.tf", module)])
        .run("check --format json")
        .exits(0)
        .json();
    let diagnostics = report["diagnostics"].as_array().unwrap();
    let predictions: Vec<_> = diagnostics
        .iter()
        .filter(|it| it["code"] == "fails-later")
        .collect();
    assert_eq!(predictions.len(), 1, "{report}");
    assert!(
        !predictions[0].to_string().contains("var.zones"),
        "{report}"
    );
}
