//! `tfguard impact`, and the warnings that need a base revision.

use crate::hooks::git;
use crate::support::{Project, REAL_ENGINES, Run};
use fastrand::Rng;
use serde_json::Value;
use std::collections::BTreeSet;

pub const WARNINGS: [&str; 4] = [
    "no-effect",
    "renamed-instance",
    "shifted-instances",
    "unknown-until-apply",
];

const SERVERS: &str = r#"variable "names" { type = list(string) }
resource "r" "server" {
  count = length(var.names)
  tags  = { name = var.names[count.index] }
}
"#;

const BUCKETS: &str = r#"variable "buckets" { type = map(number) }
resource "terraform_data" "bucket" {
  for_each = var.buckets
  input    = each.value
}
"#;

pub fn commit(project: &Project) {
    git(project, &["init", "-q"]).exits(0);
    git(project, &["add", "-A"]).exits(0);
    git(project, &["commit", "-qm", "Change"]).exits(0);
}

fn edited(base: &[(&str, &str)], edits: &[(&str, &str)]) -> Project {
    let project = Project::new(base);
    commit(&project);
    edits
        .iter()
        .for_each(|(name, text)| project.write(name, text));
    project
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Such as `update r.a`, with `unsure` as one more action.
fn outcome(run: Run) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut all = Vec::new();
    for run in items(&run.json()["runs"]) {
        all.extend(
            items(&run["changes"])
                .iter()
                .map(|it| format!("{} {}", text(&it["action"]), text(&it["address"]))),
        );
        all.extend(
            items(&run["unsure"])
                .iter()
                .map(|it| format!("unsure {}", text(&it["address"]))),
        );
    }
    all
}

#[track_caller]
fn assert_outcome(before: &str, after: &str, expected: &[&str]) {
    let project = edited(&[("main.tf", before)], &[("main.tf", after)]);
    assert_eq!(
        outcome(project.run("impact --format json")),
        expected,
        "{after}"
    );
}

#[test]
#[ignore = "needs git"]
fn lists_deletions_first_with_values_and_causes_and_like_environments_once() {
    let (three, two) = (
        "names = [\n  \"api\",\n  \"web\",\n  \"jobs\",\n]\n",
        "names = [\n  \"api\",\n  \"jobs\",\n]\n",
    );
    let project = edited(
        &[
            ("main.tf", SERVERS),
            ("dev.tfvars", three),
            ("prod.tfvars", three),
            ("test.tfvars", three),
        ],
        &[
            ("dev.tfvars", two),
            ("prod.tfvars", two),
            ("test.tfvars", &format!("# A note.\n{three}")),
        ],
    );
    project
        .run("impact")
        .exits(0)
        .says("in . with dev.tfvars,\nin . with prod.tfvars: 1 to delete, 1 to update each\n  - r.server[2]\n")
        .says("  ~ r.server[1]\n      tags.name: \"web\" -> \"jobs\"\n      from var.names[1] at dev.tfvars:3:3\n")
        .says("no changes in 1 other run")
        .says("warning[shifted-instances]")
        .says("assumes that `HEAD` is what is deployed");
    project.run("impact --strict").exits(1);
    let json = project
        .run("impact --format json -var-file=prod.tfvars")
        .json();
    let update = &json["runs"][0]["changes"][1];
    assert_eq!(
        (items(&json["runs"]).len(), &update["arguments"][0]),
        (1, &"tags".into())
    );
    assert_eq!(update["causes"][0]["range"]["filename"], "prod.tfvars");
}

#[test]
#[ignore = "needs git"]
fn an_opaque_value_is_compared_by_how_it_is_computed() {
    let with = |value: &str| {
        format!(
            "resource \"r\" \"a\" {{}}\nlocals {{ id = r.a.id }}\nresource \"r\" \"b\" {{ v = {value} }}\n"
        )
    };
    let base = with("\"${r.a.id}-web\"");
    assert_outcome(&base, &with("\"${local.id}-${lower(\"WEB\")}\""), &[]);
    assert_outcome(&base, &with("\"${r.a.id}-api\""), &["update r.b"]);
    assert_outcome(&base, &with("\"${r.a.arn}-web\""), &["unsure r.b"]);
    assert_outcome(&with("7"), &with("\"7\""), &["unsure r.b"]);
}

#[test]
#[ignore = "needs git"]
fn what_may_be_no_change_or_may_change_everything_is_unsure() {
    let with = |value: &str| {
        format!("resource \"r\" \"a\" {{}}\nresource \"r\" \"b\" {{ v = {value} }}\n")
    };
    for (before, after, action) in [
        ("toset([r.a.id, 1, 1])", "toset([r.a.id, 1])", "unsure"),
        (
            "concat(r.a.ids, [1], [2, 3])",
            "concat(r.a.ids, [1, 2], [3])",
            "unsure",
        ),
        ("concat(r.a.ids, [1])", "concat(r.a.ids, [1, 2])", "update"),
        ("format(\"%s\", r.a.id)", "format(\"%v\", r.a.id)", "unsure"),
        ("1", "sensitive(1)", "unsure"),
    ] {
        assert_outcome(&with(before), &with(after), &[&format!("{action} r.b")]);
    }
    for (added, address) in [
        ("provider \"r\" { region = 1 }", "provider.r"),
        ("terraform {\n backend \"s3\" {}\n}", "terraform.backend.s3"),
        (
            "terraform {\n required_providers { r = \"6.0\" }\n}",
            "required_providers",
        ),
    ] {
        assert_outcome(
            &with("1"),
            &format!("{}{added}\n", with("1")),
            &[&format!("unsure {address}")],
        );
    }
    let keyed = |key: &str| {
        format!(
            "provider \"r\" {{\n alias = \"x\"\n for_each = toset([\"a\", \"b\"])\n}}\nlocals {{ k = \"{key}\" }}\ndata \"r\" \"d\" {{ provider = r.x[local.k] }}\nresource \"r\" \"a\" {{ provider = r.x[local.k] }}\nresource \"r\" \"b\" {{ v = data.r.d.id }}\n"
        )
    };
    assert_outcome(&keyed("a"), &keyed("b"), &["unsure r.a", "unsure r.b"]);
}

#[test]
#[ignore = "needs git"]
fn what_one_revision_computes_from_a_secret_of_the_other_is_hidden() {
    let module = |name: &str, is_secret: bool, value: &str| {
        format!(
            "variable \"{name}\" {{\n default = \"canary\"\n sensitive = {is_secret}\n}}\nresource \"r\" \"a\" {{ v = {value} }}\n"
        )
    };
    let pair = |a: &str, b: &str| {
        format!("resource \"r\" \"a\" {{ v = {a} }}\nresource \"r\" \"b\" {{ v = {b} }}\n")
    };
    let stored =
        |value: &str| format!("resource \"aws_ssm_parameter\" \"a\" {{ value = {value} }}\n");
    for (before, after) in [
        (module("s", false, "upper(var.s)"), module("s", true, "1")),
        (module("s", false, "upper(var.s)"), module("t", true, "1")),
        (pair("1", "sensitive(\"CANARY\")"), pair("\"CANARY\"", "2")),
        (stored("1"), stored("\"CANARY\"")),
    ] {
        edited(&[("main.tf", &before)], &[("main.tf", &after)])
            .run("impact")
            .says("to update")
            .lacks("CANARY");
    }
}

#[test]
#[ignore = "needs git"]
fn follows_the_blocks_and_settings_that_steer_a_plan() {
    let a = "resource \"r\" \"a\" { v = 1 }\n";
    let chain = "resource \"r\" \"c\" { v = 1 }\nmoved {\n from = r.a\n to = r.b\n}\nmoved {\n from = r.b\n to = r.c\n}\n";
    assert_outcome(a, chain, &["move r.c"]);
    assert_outcome(
        a,
        "resource \"r\" \"a\" {\n count = 1\n v = 1\n}\n",
        &["move r.a[0]"],
    );
    assert_outcome(
        a,
        "removed {\n from = r.a\n lifecycle { destroy = false }\n}\n",
        &["forget r.a"],
    );
    assert_outcome(
        a,
        "resource \"r\" \"a\" {\n v = 2\n lifecycle { ignore_changes = [v] }\n}\n",
        &[],
    );
    let imported = format!("{a}resource \"r\" \"b\" {{}}\nimport {{\n to = r.b\n id = \"x\"\n}}\n");
    assert_outcome(a, &imported, &["unsure r.b"]);
    let protected = |count: u8| {
        format!(
            "resource \"r\" \"a\" {{\n count = {count}\n lifecycle {{ prevent_destroy = true }}\n}}\n"
        )
    };
    edited(&[("main.tf", &protected(1))], &[("main.tf", &protected(0))])
        .run("impact")
        .says("- r.a[0] (has prevent_destroy)");
}

#[test]
#[ignore = "needs git"]
fn a_value_that_is_secret_in_either_revision_or_in_another_run_is_hidden() {
    let module = |is_secret: bool| {
        format!(
            "variable \"pin\" {{ sensitive = {is_secret} }}\nresource \"r\" \"a\" {{ v = \"x${{var.pin}}\" }}\n"
        )
    };
    let (old, new) = ("pin = \"CANARY-1\"\n", "pin = \"CANARY-2\"\n");
    let mut projects = Vec::from([false, true].map(|was_secret| {
        edited(
            &[
                ("a/main.tf", &module(was_secret)),
                ("a/terraform.tfvars", old),
            ],
            &[
                ("a/main.tf", &module(!was_secret)),
                ("a/terraform.tfvars", new),
            ],
        )
    }));
    projects.push(edited(
        &[
            ("a/main.tf", &module(false)),
            ("b/main.tf", &module(true)),
            ("envs/common.tfvars", old),
        ],
        &[("envs/common.tfvars", new)],
    ));
    let linked = Project::new(&[
        ("a/main.tf", &module(false)),
        ("b/main.tf", &module(true)),
        ("common.tfvars", old),
    ]);
    linked.link("../common.tfvars", "a/common.auto.tfvars");
    linked.link("../common.tfvars", "b/common.auto.tfvars");
    commit(&linked);
    linked.write("common.tfvars", new);
    projects.push(linked);
    for project in projects {
        for format in ["human", "json", "markdown"] {
            project
                .run(&format!("impact a --format {format}"))
                .says("r.a")
                .lacks("CANARY");
        }
    }
}

#[test]
#[ignore = "needs git"]
fn answers_for_new_and_removed_environments_a_broken_base_and_a_shallow_clone() {
    let base = [
        ("main.tf", SERVERS),
        ("dev.tfvars", "names = [\"a\"]\n"),
        ("old.tfvars", "names = [\"b\"]\n"),
    ];
    let project = edited(&base, &[("new.tfvars", "names = [\"c\", \"d\"]\n")]);
    std::fs::remove_file(project.path("old.tfvars")).unwrap();
    project
        .run("impact")
        .says("with new.tfvars: 2 to create\n  This run is new.")
        .says("with old.tfvars: 1 to delete\n  This run is gone.");
    project
        .run("impact --since origin/main")
        .exits(2)
        .says("fetch-depth: 0");
    assert_outcome(
        "resource \"r\" \"a\" {",
        "resource \"r\" \"a\" {}\n",
        &["unsure *"],
    );
    let broken = edited(&base, &[("dev.tfvars", "names = 1\n")]);
    broken
        .run("impact")
        .exits(1)
        .says("error[")
        .lacks("to delete");
}

#[test]
#[ignore = "needs git"]
fn a_module_that_loses_its_last_caller_is_no_new_run() {
    let base = [
        ("app/main.tf", "module \"m\" { source = \"../m\" }\n"),
        ("m/main.tf", "resource \"r\" \"a\" {}\n"),
    ];
    let project = edited(
        &base,
        &[
            ("app/main.tf", "locals {}\n"),
            ("m/notes.tf", "# Unused.\n"),
        ],
    );
    assert_eq!(
        outcome(project.run("impact --format json")),
        ["delete module.m.r.a"]
    );
}

#[test]
#[ignore = "needs git"]
fn check_warns_against_the_base_of_each_kind_of_change() {
    let project = edited(
        &[
            ("main.tf", SERVERS),
            ("prod.tfvars", "names = [\"a\", \"b\"]\n"),
        ],
        &[("prod.tfvars", "names = [\"c\", \"a\", \"b\"]\n")],
    );
    project.run("check --strict").exits(0);
    project.run("impact --staged").says("no changes");
    git(&project, &["add", "-A"]).exits(0);
    for selection in ["--since HEAD", "--staged", "--pre-commit prod.tfvars"] {
        project
            .run(&format!("check {selection}"))
            .exits(0)
            .says("[shifted-instances]");
    }
    project.write("prod.tfvars", "names = [\"a\", \"b\", \"c\"]\n");
    project.run("check --since HEAD --strict").exits(0);
    project.run("impact --staged").says("[shifted-instances]");
}

#[test]
#[ignore = "needs git"]
fn a_position_that_feeds_cidrsubnet_shifts_too() {
    let module = r#"variable "zones" { type = list(string) }
resource "r" "subnet" {
  for_each = { for index, zone in var.zones : zone => index }
  range    = cidrsubnet("10.0.0.0/16", 8, each.value)
}
"#;
    let base = [
        ("main.tf", module),
        ("prod.tfvars", "zones = [\"a\", \"b\", \"c\"]\n"),
    ];
    edited(&base, &[("prod.tfvars", "zones = [\"a\", \"c\"]\n")])
        .run("impact")
        .says("`r.subnet[\"c\"]` would be updated or replaced");
}

#[test]
#[ignore = "needs git"]
fn no_effect_names_the_switch_and_is_quiet_past_what_is_opaque() {
    let variables = "variable \"on\" { default = false }\nvariable \"size\" { default = 1 }\n";
    let run = |code: &str| {
        let base = [
            ("main.tf", &*format!("{variables}{code}")),
            ("prod.tfvars", "size = 2\n"),
        ];
        edited(&base, &[("prod.tfvars", "size = 3\n")]).run("impact")
    };
    run("resource \"r\" \"a\" {\n count = var.on ? 1 : 0\n v = var.size\n}\n")
        .says("[no-effect]")
        .says("while `var.on` is false by default");
    run("data \"d\" \"a\" {}\nresource \"r\" \"a\" { v = data.d.a.on ? var.size : 0 }\n")
        .lacks("no-effect");
    run("module \"m\" {\n source = \"a/b/c\"\n size = var.size\n}\n").lacks("no-effect");
}

#[test]
#[ignore = "needs git"]
fn no_effect_names_the_switch_of_the_workspace_that_reads_the_input() {
    let code = "variable \"all\" {}\nlocals { own = var.all[terraform.workspace] }\nresource \"r\" \"a\" {\n count = local.own.on ? 1 : 0\n v = local.own.days\n}\n";
    let values = |days| {
        format!(
            "all = {{\n dev = {{ on = true, days = 1 }}\n prod = {{\n  on = false\n  days = {days}\n }}\n}}\n"
        )
    };
    let base = [("main.tf", code), ("terraform.tfvars", &values(90))];
    edited(&base, &[("terraform.tfvars", &values(120))])
        .run("impact")
        .says("[no-effect]")
        .says("gives no instance");
}

#[test]
#[ignore = "needs git"]
fn an_edit_whose_effect_is_out_of_sight_is_unsure() {
    let only_variables = edited(
        &[
            ("env/variables.tf", "variable \"size\" {}\n"),
            ("env/prod.tfvars", "size = 1\n"),
        ],
        &[("env/prod.tfvars", "size = 2\n")],
    );
    assert_eq!(
        outcome(only_variables.run("impact --format json")),
        ["unsure *"]
    );
    only_variables.run("check --since HEAD").lacks("no-effect");

    let unit = "terraform { source = \"../net\" }\ngenerate \"x\" {\n path = \"extra.tf\"\n if_exists = \"overwrite\"\n contents = get_env(\"E\", \"\") == \"dev\" ? \"\" : file(\"../net/extra.tf\")\n}\n";
    let replaced = edited(
        &[
            ("live/terragrunt.hcl", unit),
            ("net/main.tf", "resource \"r\" \"a\" {}\n"),
            ("net/extra.tf", ""),
        ],
        &[("net/extra.tf", "resource \"r\" \"b\" {}\n")],
    );
    assert_eq!(outcome(replaced.run("impact --format json")), ["unsure *"]);
}

#[test]
#[ignore = "needs git"]
fn a_child_module_has_its_own_providers_and_versions() {
    let root = |providers: &str| {
        format!(
            "provider \"r\" {{ alias = \"a\" }}\nprovider \"r\" {{ alias = \"b\" }}\nmodule \"m\" {{\n source = \"./m\"\n providers = {{ {providers} }}\n}}\n"
        )
    };
    let child = |version: u8| {
        format!(
            "terraform {{\n required_providers {{ r = \"{version}.0\" }}\n}}\nresource \"r_x\" \"a\" {{}}\n"
        )
    };
    let table: [(&str, String, &[&str]); 3] = [
        ("main.tf", root("r = r.a, r.copy = r.b"), &[]),
        ("main.tf", root("r = r.b"), &["unsure module.m.r_x.a"]),
        ("m/main.tf", child(6), &["unsure required_providers"]),
    ];
    for (name, text, expected) in table {
        let project = edited(
            &[("main.tf", &root("r = r.a")), ("m/main.tf", &child(5))],
            &[(name, &text)],
        );
        assert_eq!(
            outcome(project.run("impact --format json")),
            expected,
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs git"]
fn each_argument_has_its_own_cause_and_no_other_edit_is_one() {
    let code = |image: u8, statements: &str| {
        format!(
            "variable \"all\" {{}}\nlocals {{ own = contains(keys(var.all), \"prod\") ? var.all.prod : var.all.dev }}\n\
         resource \"r\" \"a\" {{\n size = local.own.size\n image = {image}\n}}\n\
         data \"aws_iam_policy_document\" \"p\" {{\n statement {{ actions = [r.c.arn] }}\n{statements}}}\n\
         resource \"r\" \"b\" {{ policy = data.aws_iam_policy_document.p.json }}\nresource \"r\" \"c\" {{}}\n"
        )
    };
    let values = |size: u8| {
        format!("all = {{\n dev = {{ size = {size} }}\n prod = {{ size = {size}0 }}\n}}\n")
    };
    let project = edited(
        &[("main.tf", &code(5, "")), ("terraform.tfvars", &values(1))],
        &[
            ("main.tf", &code(6, " statement { actions = [\"b\"] }\n")),
            ("terraform.tfvars", &values(2)),
        ],
    );
    project
        .run("impact")
        .says("from image at main.tf:5")
        .says("size at terraform.tfvars:3")
        .says("from policy at main.tf:9")
        .lacks("at terraform.tfvars:2");
}

#[test]
#[ignore = "needs git"]
fn an_edit_far_down_a_long_file_has_its_own_line() {
    let values = |last: u8| {
        format!(
            "buckets = {{\n{} z = {last}\n}}\n",
            (0..300).map(|n| format!(" b{n} = 1\n")).collect::<String>()
        )
    };
    let project = edited(
        &[("main.tf", BUCKETS), ("terraform.tfvars", &values(1))],
        &[("terraform.tfvars", &values(2))],
    );
    project.run("impact").says("at terraform.tfvars:302:");
}

#[test]
#[ignore = "needs git"]
fn markdown_keeps_text_in_code_and_fits_a_comment() {
    let module = "variable \"n\" {}\nresource \"r\" \"a\" { v = var.n }\n";
    let blocks: String = (0..4000)
        .map(|it| format!("resource \"r\" \"with_a_long_name_{it}\" {{}}\n"))
        .collect();
    let project = edited(
        &[
            ("a/main.tf", module),
            ("a/x|y.tfvars", "n = 1\n"),
            ("b/main.tf", &blocks),
        ],
        &[
            ("a/x|y.tfvars", "n = \"```\\n</details> @team\"\n"),
            ("b/main.tf", "locals {}\n"),
        ],
    );
    let run = project
        .run("impact --format markdown")
        .says("| `a with x¦y.tfvars` | | | 1 | | | |\n")
        .says("````diff\n! r.a\n");
    assert!(run.stdout.len() < 65_536 && run.stdout.contains("more lines"));
}

#[test]
#[ignore = "needs git, tofu and terraform"]
fn the_moved_block_of_the_fix_leaves_nothing_to_add_or_destroy() {
    let (old, new) = ("buckets = { logs = 30 }\n", "buckets = { audit = 30 }\n");
    let renamed = BUCKETS.replace("\"bucket\"", "\"store\"");
    for (engine, edit) in REAL_ENGINES
        .into_iter()
        .zip([("terraform.tfvars", new), ("main.tf", &renamed)])
    {
        let project = edited(&[("main.tf", BUCKETS), ("terraform.tfvars", old)], &[]);
        Run::of(project.real(engine).args(["apply", "-auto-approve"])).exits(0);
        project.write(edit.0, edit.1);
        project
            .run("check --since HEAD --fix")
            .says("[renamed-instance]");
        project
            .run("check --since HEAD --fix --unsafe-fixes --strict")
            .exits(0);
        Run::of(project.real(engine).args(["plan", "-no-color"]))
            .says("0 to add, 0 to change, 0 to destroy");
    }
    let project = edited(
        &[
            ("main.tf", BUCKETS),
            ("dev.tfvars", old),
            ("prod.tfvars", old),
        ],
        &[("dev.tfvars", new)],
    );
    project
        .run("check --since HEAD --fix --unsafe-fixes")
        .says("would not suit every environment");
    assert_eq!(project.read("main.tf"), BUCKETS);
}

/// The text of one part of a root module before and after a random edit.
fn random_edit(rng: &mut Rng, name: &str) -> [String; 2] {
    let resource =
        |name: &str, body: &str| format!("resource \"terraform_data\" \"{name}\" {{\n{body}\n}}\n");
    let call = |name: &str, body: &str| {
        format!("module \"{name}\" {{\nsource = \"./child\"\n{body}\n}}\n")
    };
    let moved = |from: &str, to: &str| format!("moved {{\nfrom = {from}\nto = {to}\n}}\n");
    let (own, other, module) = (
        format!("terraform_data.{name}"),
        format!("{name}x"),
        format!("module.{name}"),
    );
    let repetitions = [
        "",
        "count = 1",
        "count = 2",
        "for_each = toset([\"a\", \"b\"])",
        "for_each = { b = 1 }",
    ];
    let [repetition, other_repetition] = [(); 2].map(|()| rng.choice(repetitions).unwrap());
    let values = [
        "1",
        "\"1\"",
        "2 - 1",
        "{ a = 1 }",
        "\"${terraform_data.seed.id}-a\"",
        "\"${terraform_data.seed.id}-b\"",
    ];
    let [value, other_value] = [(); 2].map(|()| format!("input = {}", rng.choice(values).unwrap()));
    let (body, other_body) = (
        format!("{repetition}\n{value}"),
        format!("{repetition}\n{other_value}"),
    );
    let removed = |lifecycle: &str| format!("removed {{\nfrom = {own}\n{lifecycle}\n}}\n");
    let (old, old_call) = (resource(name, &body), call(name, &body));
    match rng.u8(0..12) {
        0 => [old, resource(name, &other_body)],
        1 => [old, resource(name, &format!("{other_repetition}\n{value}"))],
        2 => [
            old,
            resource(
                name,
                &format!("{other_body}\nlifecycle {{ ignore_changes = [input] }}"),
            ),
        ],
        3 => [old, resource(&other, &body)],
        4 => [
            old,
            resource(&other, &other_body)
                + &moved(&own, &format!("{own}y"))
                + &moved(&format!("{own}y"), &format!("{own}x")),
        ],
        5 => [
            old,
            removed(&format!("lifecycle {{ destroy = {} }}", rng.bool())),
        ],
        6 => [old, removed("")],
        7 => [
            String::new(),
            resource(name, "") + &format!("import {{\nto = {own}\nid = \"x\"\n}}\n"),
        ],
        8 => [
            old_call,
            call(name, &format!("{other_repetition}\n{other_value}")),
        ],
        9 => [
            call(name, &value),
            call(name, &format!("count = 1\n{value}")),
        ],
        10 => [
            old_call,
            call(&other, &body) + &moved(&module, &format!("{module}x")),
        ],
        _ => [
            resource(name, &value),
            call(name, &other_value) + &moved(&own, &format!("{module}.terraform_data.inner")),
        ],
    }
}

/// `SEEDS=100..200` tries other edits.
#[test]
#[ignore = "needs git, tofu and terraform"]
fn a_real_plan_agrees_with_random_edits_to_code() {
    const CHILD: &str =
        "variable \"input\" {}\nresource \"terraform_data\" \"inner\" { input = var.input }\n";
    let seeds = std::env::var("SEEDS").unwrap_or("0..4".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let (mut rng, engine) = (Rng::with_seed(seed), REAL_ENGINES[seed as usize % 2]);
        let edits: Vec<[String; 2]> = (0..24)
            .map(|it| random_edit(&mut rng, &format!("r{it}")))
            .collect();
        let [before, after] = [0, 1].map(|side| {
            let parts = edits.iter().map(|it| it[side].as_str());
            parts
                .chain(["resource \"terraform_data\" \"seed\" {}\n"])
                .collect::<String>()
        });
        let project = edited(
            &[
                ("main.tf", &before),
                ("child/main.tf", CHILD),
                (".gitignore", "*.tfstate*\n.terraform\nplan\n"),
            ],
            &[],
        );
        let run = |line: &str| Run::of(project.real(engine).args(line.split(' '))).exits(0);
        run("get");
        run("apply -auto-approve");
        project.write("main.tf", &after);
        run("get");
        run("plan -out=plan");
        let plan = run("show -json plan").json();
        let real = items(&plan["resource_changes"])
            .iter()
            .filter_map(|change| {
                let action = match change["change"]["actions"][0].as_str().unwrap() {
                    "no-op" => change.get("previous_address").map(|_| "move")?,
                    action => action,
                };
                Some(format!("{action} {}", change["address"].as_str().unwrap()))
            });
        let real: BTreeSet<String> = real.collect();
        let found = BTreeSet::from_iter(outcome(project.run_with(engine, "impact --format json")));
        for entry in real.symmetric_difference(&found) {
            let address = entry.split_once(' ').unwrap().1;
            let is_certain =
                found.contains(entry) && !entry.starts_with("move") && !entry.starts_with("unsure");
            let is_excused = !is_certain && found.contains(&format!("unsure {address}"));
            assert!(
                is_excused,
                "seed {seed}, {engine}: {entry}\nreal: {real:#?}\nfound: {found:#?}\n{before}\n{after}"
            );
        }
    }
}

#[test]
#[ignore = "needs git"]
fn a_providers_version_counts_whichever_module_asks_for_it() {
    let child =
        |version: &str| format!("terraform {{\n required_providers {{ r = \"{version}\" }}\n}}\n");
    let call =
        |name: &str, folder: &str| format!("module \"{name}\" {{ source = \"./{folder}\" }}\n");
    let table: [(String, &[&str]); 5] = [
        (call("b", "five"), &[]),
        (
            call("a", "five") + &call("b", "newest"),
            &["unsure required_providers"],
        ),
        (call("b", "six"), &["unsure required_providers"]),
        (
            call("a", "five") + &call("b", "six"),
            &["unsure required_providers"],
        ),
        (call("a", "five") + &call("b", "any"), &[]),
    ];
    for (after, expected) in table {
        let base = [
            ("main.tf", &*(call("a", "five") + &call("z", "recent"))),
            ("recent/main.tf", &child(">= 4.9")),
            ("newest/main.tf", &child(">= 4.10")),
            ("five/main.tf", &child("5.0")),
            ("six/main.tf", &child("6.0")),
            ("any/main.tf", &child(">= 4.0")),
        ];
        let after = after + &call("z", "recent");
        let project = edited(&base, &[("main.tf", &after)]);
        assert_eq!(
            outcome(project.run("impact --format json")),
            expected,
            "{after}"
        );
    }
}

#[test]
#[ignore = "needs git"]
fn a_run_that_is_not_compared_still_hides_its_secrets_in_the_others() {
    let secret = "variable \"conn\" { sensitive = true }\n";
    let plain = "variable \"conn\" {}\nresource \"terraform_data\" \"x\" { input = var.conn }\n";
    let target = "[[target]]\nmodule = \"*\"\nvar_files = [\"shared.tfvars\"]\n";
    for edit_of_a in [secret.to_owned(), format!("{secret}locals {{\n")] {
        let base = [
            (".tfguard.toml", &*format!("version = 1\n{target}")),
            ("a/main.tf", secret),
            ("b/main.tf", plain),
            ("shared.tfvars", "conn = \"oldvalue\"\n"),
        ];
        let edits = [
            ("shared.tfvars", "conn = \"newvalue\"\n"),
            ("a/main.tf", &edit_of_a),
        ];
        let printed = edited(&base, &edits)
            .run("impact --format json")
            .json()
            .to_string();
        assert!(printed.contains("terraform_data.x"), "{printed}");
        assert!(
            !printed.contains("oldvalue") && !printed.contains("newvalue"),
            "{printed}"
        );
    }
}

#[test]
#[ignore = "needs git"]
fn the_argument_after_a_secret_option_is_hidden() {
    let code = |password: &str, port: &str| {
        format!(
            "locals {{ args = [\"--password\", \"{password}\", \"--port\", \"{port}\"] }}\nresource \"r\" \"a\" {{ args = local.args }}\n"
        )
    };
    let project = edited(
        &[("main.tf", &code("hunter2", "8001"))],
        &[("main.tf", &code("hunter3", "8002"))],
    );
    let printed = project.run("impact --format json").json().to_string();
    assert!(
        printed.contains("8002") && !printed.contains("hunter"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs git"]
fn a_validation_that_fails_in_both_revisions_is_no_change() {
    let code = |n: u8| {
        format!(
            "variable \"size\" {{\n default = \"c\"\n validation {{\n condition = var.size != \"c\"\n error_message = \"No.\"\n }}\n}}\n\
             resource \"r\" \"x\" {{ for_each = toset([var.size]) }}\nresource \"r\" \"y\" {{ n = {n} }}\n"
        )
    };
    assert_outcome(&code(1), &code(2), &["update r.y"]);
}

#[test]
#[ignore = "needs git"]
fn a_workspace_that_the_code_does_not_name_takes_the_fallback() {
    let counted = |count: &str| format!("resource \"r\" \"a\" {{ count = {count} }}\n");
    let with_fallback = |map: &str, fallback: u8| {
        counted(&format!(
            "lookup({{ {map} }}, terraform.workspace, {fallback})"
        ))
    };
    let base = with_fallback("prod = 3", 2);
    assert_outcome(&base, &with_fallback("prod = 3", 1), &["delete r.a[1]"]);
    assert_outcome(
        &base,
        &with_fallback("prod = 3, dev = 1", 2),
        &["delete r.a[1]"],
    );
    assert_outcome(&base, &with_fallback("dev = 2", 2), &["delete r.a[2]"]);
    assert_outcome(
        &base,
        &with_fallback("prod = 2", 1),
        &["delete r.a[2]", "delete r.a[1]"],
    );
    // The `default` workspace would only repeat this.
    assert_outcome(
        &base,
        &format!("{base}resource \"r\" \"b\" {{}}\n"),
        &["create r.b"],
    );
    // Without a fallback, a new key is a new workspace.
    let required = |map: &str| counted(&format!("{{ {map} }}[terraform.workspace]"));
    assert_outcome(
        &required("prod = 3"),
        &required("prod = 3, dev = 1"),
        &["create r.a[0]"],
    );
    assert_outcome(
        &base,
        &required("prod = 3"),
        &["unsure r.a[0]", "unsure r.a[1]", "unsure r.a"],
    );
}

#[test]
#[ignore = "needs git"]
fn a_new_file_or_key_that_the_workspace_needs_is_a_new_run_with_no_warning() {
    let reading =
        |value: &str| format!("variable \"envs\" {{}}\nresource \"r\" \"a\" {{ n = {value} }}\n");
    let table = [
        (
            "file(\"sites/${terraform.workspace}.txt\")",
            ("sites/qa.txt", "2"),
        ),
        (
            "var.envs[terraform.workspace]",
            ("terraform.tfvars", "envs = {\n prod = 1\n qa = 2\n}\n"),
        ),
    ];
    for (value, edit) in table {
        let base = [
            ("main.tf", &*reading(value)),
            ("sites/prod.txt", "1"),
            ("terraform.tfvars", "envs = {\n prod = 1\n}\n"),
        ];
        let run = edited(&base, &[edit])
            .run("impact --strict --format json")
            .exits(0);
        assert_eq!(outcome(run), ["create r.a"], "{value}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_check_of_changes_lists_a_workspace_that_is_no_longer_found() {
    let base = [
        (
            "main.tf",
            "output \"o\" { value = yamldecode(file(\"sites/${terraform.workspace}.yaml\")) }\n",
        ),
        ("sites/dev.yaml", "a: 1\n"),
        ("sites/prod.yaml", "a: 2\n"),
    ];
    let project = edited(&base, &[]);
    git(&project, &["mv", "sites/prod.yaml", "sites/prod.yml"]).exits(0);
    let unchecked = project.run("check --since HEAD --format json").json()["unchecked"].to_string();
    assert!(
        unchecked.contains("`prod` is found only at the base"),
        "{unchecked}"
    );
}

#[test]
#[ignore = "needs git"]
fn an_edited_lock_file_is_listed_as_left_out() {
    let lock = |version: u8| format!("provider \"r\" {{ version = \"{version}.0.0\" }}\n");
    let base = [
        ("main.tf", "resource \"r\" \"a\" {}\n"),
        (".terraform.lock.hcl", &lock(5)),
    ];
    let project = edited(&base, &[(".terraform.lock.hcl", &lock(6))]);
    project.run("impact").says("left out 1 provider");
}

#[test]
#[ignore = "needs git"]
fn a_providers_region_is_shown_and_its_other_arguments_are_only_named() {
    let code =
        |n: u8| format!("provider \"r\" {{\n region = \"east-{n}\"\n sas = \"hunter{n}\"\n}}\n");
    let project = edited(&[("main.tf", &code(1))], &[("main.tf", &code(2))]);
    let run = project.run("impact").says("`region` and `sas` change");
    run.says("(region: \"east-1\" -> \"east-2\")")
        .lacks("hunter");
}
