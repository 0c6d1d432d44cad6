//! `tfguard why`: for recorded errors of both engines, for addresses and for lines.

use crate::support::{Project, REAL_ENGINES, Run, TFGUARD, assert_snapshot, repository};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;

/// For each folder in `tests/why`: the address that its error is about, and the first thing that `why` must name.
#[rustfmt::skip]
const ERRORS: [(&str, &str, &str); 14] = [
    ("data-file", r#"time_static.release["autumn"].rfc3339"#, r#"local.releases["autumn"].date releases.yaml:4"#),
    ("data-source", r#"module.team["search"].data.local_file.policy.filename"#, r#"var.teams["search"].policy terraform.tfvars:3"#),
    ("dynamic-block", "data.cloudinit_config.boot", "var.parts[1].type terraform.tfvars:3"),
    ("failed-create", "local_file.report[1]", "var.reports[1].folder terraform.tfvars:8"),
    ("function-call", "local.gateways", r#"var.networks["edge"].cidr terraform.tfvars:3"#),
    ("missing-key", r#"terraform_data.server["web"].input"#, r#"var.servers["web"].size terraform.tfvars:3"#),
    ("postcondition", r#"terraform_data.tier["web"].condition"#, r#"var.tiers["web"] terraform.tfvars:3"#),
    ("precondition", r#"terraform_data.disk["data"].condition"#, r#"var.disks["data"].size terraform.tfvars:3"#),
    ("provisioner", r#"terraform_data.job["log rotation"].provisioner[0].command"#, "var.jobs[1].status terraform.tfvars:3"),
    ("refused-argument", r#"random_string.name["web"].length"#, r#"var.names["web"].length terraform.tfvars:3"#),
    ("unknown-count", "module.bucket.terraform_data.encryption.count", "terraform_data.key.id main.tf:5"),
    ("unknown-for-each", "terraform_data.subnet.for_each", "terraform_data.network.id main.tf:7"),
    ("validation", r#"module.pool["green"].size"#, r#"var.pools["green"].size terraform.tfvars:3"#),
    ("whole-resource", "random_integer.port", "var.lowest_port terraform.tfvars:2"),
];

/// Those that need no provider but the built-in one.
const BUILT_IN: [&str; 8] = [
    "function-call",
    "missing-key",
    "postcondition",
    "precondition",
    "provisioner",
    "unknown-count",
    "unknown-for-each",
    "validation",
];

fn case(name: &str, folder: &str) -> Project {
    let project = Project::new(&[]);
    let from = repository("tests/why").join(name).join(".");
    Run::of(
        project
            .command("cp")
            .arg("-R")
            .arg(from)
            .arg(project.path(folder)),
    )
    .exits(0);
    project
}

fn recorded(name: &str) -> BTreeMap<String, String> {
    let path = repository("tests/why").join(name).join("recorded.json");
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

fn piped(project: &Project, input: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
    fs::write(project.path("output.log"), input).unwrap();
    let input = fs::File::open(project.path("output.log")).unwrap();
    Run::of(
        project
            .command(TFGUARD)
            .args(["why", "-"])
            .args(arguments)
            .stdin(input),
    )
}

/// Such as `var.a.b terraform.tfvars:3`.
fn places(entry: &Value, list: &str) -> Vec<String> {
    let place = |found: &Value| {
        let range = &found["range"];
        let file = range["filename"]
            .as_str()
            .unwrap()
            .trim_start_matches("unit/");
        format!(
            "{} {file}:{}",
            found["path"].as_str().unwrap(),
            range["start"]["line"]
        )
    };
    entry[list].as_array().unwrap().iter().map(place).collect()
}

#[track_caller]
fn assert_explained(project: &Project, output: &str, name: &str, form: &str) {
    let (_, address, first) = ERRORS.iter().find(|error| error.0 == name).unwrap();
    let entries = piped(project, output, &["--format=json"]).exits(0).json();
    let context = format!("{name}, {form}: {entries:#}");
    assert_eq!(entries.as_array().unwrap().len(), 1, "{context}");
    assert_eq!(entries[0]["address"], *address, "{context}");
    if name.starts_with("unknown") {
        assert_eq!(places(&entries[0], "opaque"), [*first], "{context}");
    } else {
        assert_eq!(places(&entries[0], "sources")[0], *first, "{context}");
    }
}

#[test]
fn each_recorded_error_of_both_engines_leads_to_its_line() {
    for (name, ..) in ERRORS {
        let recorded = recorded(name);
        assert_eq!(recorded.len(), 8);
        for (form, output) in recorded {
            let project = case(name, if form.ends_with("stack") { "unit" } else { "" });
            assert_explained(&project, &output, name, &form);
        }
    }
}

#[test]
#[ignore = "needs tofu and terraform"]
fn the_installed_engines_say_what_was_recorded() {
    for (engine, name) in REAL_ENGINES
        .into_iter()
        .flat_map(|engine| BUILT_IN.map(|name| (engine, name)))
    {
        let project = case(name, "");
        Run::of(project.real(engine).arg("init")).exits(0);
        let output = Run::of(project.real(engine).args(["apply", "-auto-approve"])).exits(1);
        assert_explained(&project, &output.text(), name, engine);
    }
}

#[test]
fn the_text_for_people() {
    let text = |(name, ..): (&str, _, _)| {
        piped(&case(name, ""), &recorded(name)["tofu colour"], &[])
            .exits(0)
            .stdout
    };
    assert_snapshot("tests/why/answers.txt", &ERRORS.map(text).join("\n"));
}

#[test]
fn a_log_is_read_as_people_save_it() {
    let name = "refused-argument";
    let output = &recorded(name)["terraform colour"];
    let project = case(name, "");
    let stamped: String = output
        .lines()
        .map(|line| format!("2025-01-02T03:04:05.6789012Z {line}\r\n"))
        .collect();
    assert_explained(&project, &stamped, name, "from CI");

    let utf16 = format!("\u{feff}{output}");
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    piped(&project, utf16, &[])
        .exits(0)
        .says("terraform.tfvars:3");
}

#[test]
fn what_cannot_be_explained_is_said() {
    let project = case("precondition", "");
    let silent = piped(
        &project,
        "Warning: x\n\n  on main.tf line 7:\n",
        &["--format=json"],
    );
    assert_eq!(
        silent.exits(0).says("no error").json(),
        serde_json::json!([])
    );
    piped(&project, "Error: No valid credential sources found\n", &[])
        .exits(1)
        .says("names no resource");
    let gone = "Error: deleting\n\n  with terraform_data.disk[\"date\"],\n";
    piped(&project, gone, &[])
        .exits(1)
        .says("nearest are `terraform_data.disk[\"data\"]`");
}

const VALUES: &str = r#"env = "prod"
big = true
nets = {
  a = { cidr = "10.0.0.0/16", zones = ["z2", "z1"] }
  b = { cidr = "10.1.0.0/16", zones = ["z3"], tier = "gold" }
  c = { cidr = "10.2.0.0/16", zones = [], on = false }
}
tags = { team = "x", cost = "y" }
"#;

const DECLARATIONS: &str = r#"variable "env" {}
variable "big" {}
variable "tags" { type = map(string) }
variable "nets" {
  type = map(object({ cidr = string, zones = set(string), tier = optional(string), on = optional(bool, true) }))
}
variable "unset" {}
resource "terraform_data" "net" {
  for_each = { for name, net in var.nets : name => net if net.on }
  input    = each.value.cidr
}
module "child" {
  source   = "./child"
  for_each = var.nets
  net      = { range = each.value.cidr, name = "${var.env}-${each.key}" }
}
locals {
  sizes = { prod = "large", test = "small" }
  pairs = flatten([for name, net in var.nets : [for zone in net.zones : { net = name, zone = zone }]])
}
"#;

fn networks(more: &str) -> Project {
    Project::new(&[
        ("main.tf", DECLARATIONS),
        ("more.tf", more),
        ("terraform.tfvars", VALUES),
        (
            "child/main.tf",
            "variable \"net\" {}\nlocals { own = var.net.range }\noutput \"net\" { value = var.net }\n",
        ),
    ])
}

fn ask(project: &Project, question: &str) -> Vec<Value> {
    let entries = project
        .run(&format!("why '{question}' --format json"))
        .exits(0)
        .json();
    entries.as_array().unwrap().clone()
}

/// The paths of the sources, and then those of what is opaque, each after a `?`.
fn paths(entry: &Value) -> String {
    let of = |list: &'static str, mark: &'static str| {
        let found = entry[list].as_array().unwrap().iter();
        found.map(move |found| format!("{mark}{}", found["path"].as_str().unwrap()))
    };
    of("sources", "")
        .chain(of("opaque", "?"))
        .collect::<Vec<_>>()
        .join(" ")
        .replace('"', "'")
}

#[test]
fn only_what_decides_a_value_is_named() {
    #[rustfmt::skip]
    let expectations = [
        (r#"cidrsubnet(var.nets.a.cidr, 8, 1)"#, "var.nets['a'].cidr"),
        (r#"var.big ? var.nets.a.cidr : var.nets.b.cidr"#, "var.nets['a'].cidr var.big"),
        (r#"local.sizes[var.env]"#, "local.sizes['prod'] var.env"),
        (r#"lookup(var.tags, "owner", var.env)"#, "var.env var.tags['owner']"),
        (r#"try(var.tags.team, var.env)"#, "var.tags['team']"),
        (r#"coalesce(var.nets.a.tier, var.env)"#, "var.env var.nets['a'].tier"),
        (r#"merge({ team = var.env, x = var.big }, var.tags).team"#, "var.tags['team']"),
        (r#"merge([var.tags, { team = var.env }]...).team"#, "var.env"),
        (r#"concat([var.env], values(var.nets)[*].cidr)[2]"#, "var.nets['b'].cidr"),
        (r#"reverse([var.env, var.big])[0]"#, "var.big"),
        (r#"element([var.env, var.big], 3)"#, "var.big"),
        (r#"zipmap(["p", "q"], [var.env, var.big]).q"#, "var.big"),
        (r#"setproduct(keys(var.tags), [var.env])[1][0]"#, "var.tags['team']"),
        (r#"local.pairs[0].zone"#, "var.nets['a'].zones[1]"),
        (r#"local.pairs[2].net"#, "var.nets['b']"),
        (r#"{ for p in local.pairs : p.net => p.zone... }["b"]"#, "var.nets['b'].zones[0] var.nets['b']"),
        (r#"length(var.tags)"#, "var.tags"),
        (r#"module.child["b"].net.name"#, "var.env var.nets['b']"),
        (r#"terraform_data.net["b"].input"#, "var.nets['b'].cidr var.nets['b'].on"),
        (r#"[for n in terraform_data.net : n.id][1]"#, "?terraform_data.net['b'].id"),
        (r#"var.unset ? var.env : timestamp()"#, "var.env ?timestamp() ?var.unset"),
    ];
    let local =
        |(index, (expr, _)): (usize, &(&str, &str))| format!("locals {{ v{index} = {expr} }}\n");
    let project = networks(
        &expectations
            .iter()
            .enumerate()
            .map(local)
            .collect::<String>(),
    );
    for (index, (expr, expected)) in expectations.iter().enumerate() {
        assert_eq!(
            paths(&ask(&project, &format!("local.v{index}"))[0]),
            *expected,
            "{expr}"
        );
    }
}

#[test]
fn an_address_names_one_instance_or_each() {
    let project = networks("output \"url\" { value = { host = var.env, port = 80 } }\n");
    let each: Vec<String> = ask(&project, "terraform_data.net.input")
        .iter()
        .map(paths)
        .collect();
    assert_eq!(
        each,
        [
            "var.nets['a'].cidr var.nets['a'].on",
            "var.nets['b'].cidr var.nets['b'].on"
        ]
    );
    let own = &ask(&project, r#"module.child["c"].local.own"#)[0];
    assert_eq!(
        places(own, "sources"),
        [r#"var.nets["c"].cidr terraform.tfvars:6"#]
    );
    assert_eq!(paths(&ask(&project, "output.url.host")[0]), "var.env");
    assert_eq!(
        paths(&ask(&project, "output.url.port")[0]),
        "output.url.port"
    );
    assert_eq!(
        paths(&ask(&project, r#"terraform_data.net["a"].id"#)[0]),
        "?terraform_data.net['a'].id"
    );
    project
        .run("why output.url.host -var env=test")
        .says("<-var env>")
        .says("test");
}

#[test]
fn a_line_is_asked_about_in_each_instance() {
    let project = networks("locals {\n  x = {\n    a = var.env\n    b = var.big\n  }\n}\n");
    let each: Vec<Value> = ask(&project, "child/main.tf:2")
        .iter()
        .map(|it| it["address"].clone())
        .collect();
    assert_eq!(
        each,
        ["a", "b", "c"].map(|key| format!("module.child[\"{key}\"].local.own"))
    );
    assert_eq!(paths(&ask(&project, "more.tf:4:5")[0]), "var.big");
    assert_eq!(
        paths(&ask(&project, "terraform.tfvars:5")[0]),
        "var.nets['b']"
    );
    project
        .run("why more.tf:99")
        .exits(2)
        .says("has no line 99");
}

#[test]
fn an_address_that_does_not_exist_gets_the_nearest() {
    let project = networks("");
    let nearest = |question: &str, expected: &str| {
        project
            .run(&format!("why '{question}'"))
            .exits(2)
            .says(&format!(" `{expected}`"));
    };
    nearest("terraform_data.nte.input", "terraform_data.net");
    nearest(
        r#"terraform_data.net["c"].input"#,
        r#"terraform_data.net["a"].input"#,
    );
    nearest(
        r#"terraform_data.net["a"].inptu"#,
        r#"terraform_data.net["a"].input"#,
    );
    nearest(
        r#"module.child["a"].local.onw"#,
        r#"module.child["a"].local.own"#,
    );
}

#[test]
fn a_cycle_ends() {
    let project =
        networks("locals {\n  a = [local.b, var.env]\n  b = local.a\n  c = local.c.x\n}\n");
    assert_eq!(paths(&ask(&project, "local.a")[0]), "var.env");
    assert_eq!(ask(&project, "local.c")[0]["complete"], false);
}

#[test]
fn no_secret_is_shown() {
    let project = Project::new(&[
        (
            "main.tf",
            r#"variable "marked" { sensitive = true }
variable "plain" {}
variable "table" {}
variable "other" { type = any }
resource "terraform_data" "a" {
  input    = [var.marked, upper(var.marked), var.table[var.marked], lookup(var.table, var.marked)]
  password = var.plain.x
  name     = var.plain.y
  size     = var.other.size
}
"#,
        ),
        (
            "terraform.tfvars",
            "marked = \"hunter\"\nplain = { x = \"swordfish\", y = \"n\" }\ntable = {\n  hunter = 1\n}\n",
        ),
    ]);
    let flags = ["-var", "other={size=3,note=\"aside\"}"];
    let error =
        "Error: Refused hunter as \"HUNTER\"\n\n  with terraform_data.a,\n\nswordfish is weak\n";
    let mut runs = vec![
        piped(&project, error, &flags),
        piped(&project, error, &[&flags[..], &["--format=json"]].concat()),
    ];
    for question in [
        "terraform_data.a",
        "terraform_data.a.input",
        "terraform_data.a.password",
        "main.tf:9",
        "var.marked",
    ] {
        runs.push(Run::of(
            project.command(TFGUARD).args(["why", question]).args(flags),
        ));
    }
    for run in runs {
        run.exits(0)
            .says("var.")
            .lacks("hunter")
            .lacks("HUNTER")
            .lacks("swordfish")
            .lacks("aside");
    }
}

#[test]
fn a_terragrunt_unit_gives_its_inputs() {
    let name = "refused-argument";
    let project = case(name, "module");
    fs::remove_file(project.path("module/terraform.tfvars")).unwrap();
    let unit = "terraform {\n  source = \"../module\"\n}\ninputs = {\n  names = {\n    web = { length = 0 }\n  }\n}\n";
    project.write("unit/terragrunt.hcl", unit);
    let entries = piped(&project, &recorded(name)["tofu stack"], &["--format=json"])
        .exits(0)
        .json();
    assert_eq!(
        places(&entries[0], "sources"),
        [r#"var.names["web"].length terragrunt.hcl:6"#]
    );
}
