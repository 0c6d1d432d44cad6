//! Seeded property tests. They run whole pre-flights in memory, with no disk.

pub(crate) mod fixture;
mod parses;
mod routes;
mod secrets;
mod threads;

use crate::analysis::redact::Finding;
use crate::base::source::{FileKind, Sources};
use crate::base::world::Overlay;
use crate::fuzzing::{self, check_in_memory, every_format, world_of};
use crate::lang::expr::{Context, Evaluator, read_type};
use crate::lang::syntax::{Expr, parse_expression};
use crate::lang::value::print::Printer;
use crate::lang::value::{Rank, Value, convert};
use fastrand::Rng;
use std::sync::Arc;

const PRIMITIVES: [&str; 16] = [
    "null",
    "true",
    "false",
    "0",
    "1",
    "-7",
    "1.50",
    "1e30",
    "\"\"",
    "\"a\"",
    "\"1\"",
    "\"true\"",
    "\"10.0.0.0/8\"",
    "\"$${x} %%{y} \\\\ \\\" \\n\"",
    "\"한글 \\u0007\"",
    "\"$\"",
];
const KEYS: [&str; 5] = ["a", "b", "\"for\"", "\"x y\"", "\"1\""];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn some(rng: &mut Rng, mut item: impl FnMut(&mut Rng) -> String) -> String {
    (0..rng.usize(..4))
        .map(|_| item(rng))
        .collect::<Vec<_>>()
        .join(", ")
}

fn value(rng: &mut Rng, depth: usize) -> String {
    match rng.usize(..if depth == 0 { 1 } else { 3 }) {
        0 => pick(rng, &PRIMITIVES).to_owned(),
        1 => format!("[{}]", some(rng, |rng| value(rng, depth - 1))),
        _ => format!(
            "{{ {} }}",
            some(rng, |rng| format!(
                "{} = {}",
                pick(rng, &KEYS),
                value(rng, depth - 1)
            ))
        ),
    }
}

fn constraint(rng: &mut Rng, depth: usize) -> String {
    match rng.usize(..if depth == 0 { 1 } else { 4 }) {
        0 => pick(rng, &["string", "string", "number", "bool", "any"]).to_owned(),
        1 | 2 => format!(
            "{}({})",
            pick(rng, &["list", "set", "map"]),
            constraint(rng, depth - 1)
        ),
        _ => format!(
            "object({{ a = optional({}), b = optional(string, \"d\") }})",
            constraint(rng, depth - 1)
        ),
    }
}

fn expression(rng: &mut Rng, depth: usize) -> String {
    const FORMS: [&str; 22] = [
        "length(#)",
        "try(#, #)",
        "can(#)",
        "(# ? # : #)",
        "(# == #)",
        "(# && #)",
        "(# || #)",
        "(# + #)",
        "[#, #]",
        "{ a = #, b = # }",
        "(#).a",
        "(#)[#]",
        "(#)[*]",
        "merge(#, #)",
        "concat(#, #)",
        "coalesce(#, #)",
        "lookup(#, \"a\", #)",
        "flatten([#, #])",
        "tolist([#, #])",
        "\"x${#}\"",
        "[for x in # : # if #]",
        "toset(#)",
    ];
    if depth == 0 || rng.usize(..4) == 0 {
        return format!("var.v{}", rng.usize(..4));
    }
    pick(rng, &FORMS)
        .split('#')
        .map(str::to_owned)
        .reduce(|text, next| text + &expression(rng, depth - 1) + &next)
        .unwrap()
}

fn parsed(text: &str, sources: &Sources) -> Expr {
    let file = sources.add(FileKind::Values, "text".to_owned(), text.into());
    parse_expression(&file.bytes, file.whole()).unwrap_or_else(|error| panic!("{text}: {error:?}"))
}

fn evaluated(text: &str, context: &Context<'_>) -> Value {
    Evaluator::constant(context, Rank::Supplied).value(&parsed(text, context.sources))
}

#[test]
fn conversion_is_idempotent() {
    let (mut rng, sources, mut accepted) = (
        Rng::with_seed(1),
        Sources::new(Arc::new(Overlay::empty())),
        0,
    );
    let context = Context::for_constants(&sources);
    for _ in 0..5000 {
        let (written, declared) = (value(&mut rng, 2), constraint(&mut rng, 2));
        let constraint =
            read_type(&parsed(&declared, &sources), &context, &mut Vec::new()).unwrap();
        let Ok(once) = constraint.accept(&evaluated(&written, &context)) else {
            continue;
        };
        let twice =
            convert(&once, &constraint.ty).unwrap_or_else(|_| panic!("{written} as {declared}"));
        assert!(
            once.equals(&twice) && once.ty() == twice.ty(),
            "{written} as {declared}"
        );
        accepted += 1;
    }
    assert!(accepted > 1000, "only {accepted} values fitted");
}

#[test]
fn a_printed_value_reads_back_equal() {
    let (mut rng, sources) = (Rng::with_seed(2), Sources::new(Arc::new(Overlay::empty())));
    let context = Context::for_constants(&sources);
    for _ in 0..2000 {
        let original = evaluated(&value(&mut rng, 3), &context);
        for printed in [
            Printer::default().block(&original, 0),
            Printer::default().line(&original, usize::MAX),
        ] {
            assert!(evaluated(&printed, &context).equals(&original), "{printed}");
            assert!(
                hcl::parse(&format!("a = {printed}")).is_ok(),
                "hcl-rs refuses {printed}"
            );
        }
    }
}

#[test]
fn making_an_input_opaque_never_turns_a_pass_into_an_error() {
    let (mut rng, mut passes) = (Rng::with_seed(3), 0);
    let declarations: String = (0..4)
        .map(|n| format!("variable \"v{n}\" {{}}\n"))
        .collect();
    for _ in 0..1500 {
        let configuration = format!(
            "{declarations}output \"o\" {{\n value = {}\n}}\n",
            expression(&mut rng, 3)
        );
        let values: String = (0..4)
            .map(|n| format!("v{n} = {}\n", value(&mut rng, n % 3)))
            .collect();
        let files = [
            ("main.tf", configuration.as_bytes()),
            ("terraform.tfvars", values.as_bytes()),
        ];
        let passes_with = |opaque: &[&str]| {
            !check_in_memory(world_of(&files), &[], opaque)
                .iter()
                .any(Finding::is_error)
        };
        if passes_with(&[]) {
            passes += 1;
            for name in ["v0", "v1", "v2", "v3"] {
                assert!(
                    passes_with(&[name]),
                    "with {name} opaque:\n{configuration}{values}"
                );
            }
        }
    }
    assert!(passes > 300, "only {passes} inputs passed");
}

#[test]
fn a_planted_secret_appears_in_no_format_whatever_is_broken_around_it() {
    const SECRET: &str = "quartz8zephyr";
    const CONFIGURATION: &str = r#"
variable "region" { type = number }
variable "zones" { type = list(string) }
variable "password" {
  type      = any
  sensitive = true
  validation {
    condition     = length(var.password) > 30
    error_message = "${jsonencode(var.password)} is short."
  }
}
output "key" { value = { a = 1 }[var.password] }
"#;
    const NATIVE: [&str; 4] = [
        "region = 1\nzones = [\"a\",\n \"b\"]\npassword = \"@\" # was @\n",
        "password = { @ = [\"@\"] }\nregion = \"x\"\n",
        "zones = [\"a\"]\npassword = <<E\n@\nx = @\nE\nregion = 1\n",
        "region = 1\npasword = @\nzones = 3\n",
    ];
    const JSON: [&str; 2] = [
        "{\"region\": \"x\", \"password\": \"@\", \"zones\": []}",
        "{\n  \"zones\": [1],\n  \"password\": {\"@\": \"@\"}\n}",
    ];
    let (mut rng, mut reported) = (Rng::with_seed(4), 0);
    for _ in 0..3000 {
        let (name, templates) = if rng.bool() {
            ("terraform.tfvars", &NATIVE[..])
        } else {
            ("terraform.tfvars.json", &JSON[..])
        };
        let mut text: Vec<char> = pick(&mut rng, templates).chars().collect();
        let at = rng.usize(..text.len());
        match rng.bool() {
            true if !text[at].is_alphanumeric() => drop(text.remove(at)),
            _ => text.insert(
                at,
                rng.choice("\"{}[],=:\\\n$#(' ".chars().collect::<Vec<_>>())
                    .unwrap(),
            ),
        }
        let values = text.into_iter().collect::<String>().replace('@', SECRET);
        let world = world_of(&[
            ("main.tf", CONFIGURATION.as_bytes()),
            (name, values.as_bytes()),
        ]);
        let found = check_in_memory(world, &[], &[]);
        reported += usize::from(!found.is_empty());
        let printed = every_format(found);
        assert!(
            !printed.contains(SECRET),
            "{values}\n{}",
            printed
                .lines()
                .filter(|line| line.contains(SECRET))
                .take(3)
                .collect::<String>()
        );
    }
    assert!(reported > 2500, "only {reported} inputs were reported on");
}

#[test]
fn the_fuzz_targets_hold_on_their_seeds_and_findings() {
    let inputs: [&[u8]; 7] = [
        b"a: &a {size: x}\nb: {<<: *a}\n",
        b"include { path = \"../root.hcl\" }\x0cinputs = { size = \"x\" }",
        b"Error: no\n\n  with a.b[0],\n  on main.tf line 1:\n",
        include_bytes!("../../tests/stored/baseline-1.json"),
        b"",
        b"a = [1, \"${x}\"]\n",
        b"variable \"a\" { type = bool }\x0ca = \"\x1b[2J\"",
    ];
    for input in inputs {
        fuzzing::scanner(input);
        fuzzing::variable_file(input);
        fuzzing::regex(input);
        fuzzing::whole_preflight(input);
        fuzzing::data_file(input);
        fuzzing::terragrunt(input);
        fuzzing::engine_output(input);
        fuzzing::baseline(input);
        fuzzing::cache(input);
    }
}

#[test]
fn a_whole_preflight_runs_in_memory() {
    let mut world = world_of(&[
        ("main.tf", b"variable \"n\" {}\nmodule \"m\" {\n source = \"./m\"\n n = var.n\n}\n"),
        ("m/main.tf", b"variable \"n\" {}\nlocals { all = [for f in fileset(path.module, \"*.txt\") : file(\"m/${f}\") + var.n] }"),
        ("m/a.txt", b"1"),
    ]);
    world.set_variable("TF_VAR_n", "many");
    let findings = check_in_memory(world, &[], &[]);
    let places: Vec<&str> = findings[0]
        .steps()
        .map(|step| step.location.name.as_str())
        .collect();
    assert_eq!(
        (findings.len(), places[0], places[places.len() - 1]),
        (1, "<env TF_VAR_n>", "m/main.tf")
    );
}
