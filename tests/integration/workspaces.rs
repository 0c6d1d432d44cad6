//! Workspaces that `check` finds with no set-up.

use crate::layouts::listing;
use crate::support::Project;

const SIZES: &str = "locals {\n sizes = {\n  dev = 1\n  prod = 9\n }\n}\n";

fn using(expression: &str) -> String {
    format!("{SIZES}output \"o\" {{ value = {expression} }}\n")
}

fn workspaces(project: &Project) -> Vec<String> {
    let lines = listing(project, "--list");
    lines
        .iter()
        .filter_map(|line| Some(line.split_once('@')?.1.to_owned()))
        .collect()
}

#[test]
fn the_code_tells_the_workspaces() {
    let project = Project::new(&[
        ("shop/sites/east.yaml", "{}"),
        ("shop/sites/west.yaml", "{}"),
        ("shop/sites/common.yaml", "{}"),
        ("shop/sites/_old.yaml", "{}"),
        ("shop/by/blue/blue.json", "{}"),
        ("shop/by/empty/README.md", ""),
    ]);
    let table: &[(&str, &[&str])] = &[
        ("local.sizes[terraform.workspace]", &["dev", "prod"]),
        (
            "lookup(local.sizes, lower(terraform.workspace), 0)",
            &["dev", "prod"],
        ),
        (
            "[for s in [local.sizes] : try(s[terraform.workspace], 0)]",
            &["dev", "prod"],
        ),
        (
            "local.sizes[trimprefix(terraform.workspace, \"${\"a\"}pp-\")]",
            &["app-dev", "app-prod"],
        ),
        (
            "local.sizes[replace(terraform.workspace, \"_eu\", \"\")]",
            &["dev_eu", "prod_eu"],
        ),
        (
            "local.sizes[regex(\"^app-(.*)$\", terraform.workspace)[0]]",
            &["app-dev", "app-prod"],
        ),
        (
            "local.sizes[split(\"-\", terraform.workspace)[1]]",
            &["shop-dev", "shop-prod"],
        ),
        (
            "[local.sizes[split(\"-\", terraform.workspace)[1]], terraform.workspace == \"app-prod\"]",
            &["app-dev", "app-prod"],
        ),
        (
            "local.sizes[substr(terraform.workspace, 5, -1)]",
            &["shop-dev", "shop-prod"],
        ),
        (
            "local.sizes[contains(keys(local.sizes), terraform.workspace) ? terraform.workspace : \"dev\"]",
            &["dev", "prod"],
        ),
        (
            "{ blue_size = 1, green_size = 2, owner = 3 }[\"${terraform.workspace}_size\"]",
            &["blue", "green"],
        ),
        (
            "{ common = { a = 1 }, name = \"n\", dev = { b = 1 }, blue = { b = 2 } }[terraform.workspace]",
            &["blue", "dev"],
        ),
        (
            "{ default = { a = 1 }, dev = { b = 1 } }[terraform.workspace]",
            &["dev"],
        ),
        (
            "{ default = { b = 1 }, dev = { b = 1 } }[terraform.workspace]",
            &["default", "dev"],
        ),
        (
            "[local.sizes[terraform.workspace], { dev = 1, prod = 2, audit = 3, logs = 4 }[terraform.workspace]]",
            &["dev", "prod"],
        ),
        (
            "yamldecode(file(\"${path.module}/sites/${terraform.workspace}.yaml\"))",
            &["east", "west"],
        ),
        (
            "file(\"by/${terraform.workspace}/${terraform.workspace}.json\")",
            &["blue"],
        ),
        (
            "fileset(\"by/${terraform.workspace}\", \"*\")",
            &["blue", "empty"],
        ),
        (
            "nonsensitive(sensitive(local.sizes)[terraform.workspace])",
            &[],
        ),
    ];
    let mut wrong = Vec::new();
    for (expression, expected) in table {
        project.write("shop/main.tf", &using(expression));
        let found = workspaces(&project);
        if found != *expected {
            wrong.push(format!("{expression}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_module_with_no_workspace_to_find_is_listed_with_the_target_to_write() {
    let project = Project::new(&[(
        "app/main.tf",
        &using("trimprefix(terraform.workspace, \"shop-\")"),
    )]);
    assert_eq!(listing(&project, ""), ["app:", "workspace? app"]);
    let list = project.run("check --list --fail-unchecked").exits(1);
    list.says("`module = \"app\"`")
        .says("`workspace = \"shop-{env}\"`");
}

#[test]
fn a_variable_file_selects_the_workspace_that_it_is_named_after() {
    let module = using("local.sizes[terraform.workspace]") + "variable \"zone\" {}\n";
    let project = Project::new(&[("main.tf", &module)]);
    for name in ["dev", "production", "qa"] {
        project.write(&format!("{name}.tfvars"), "zone = 1\n");
    }
    assert_eq!(
        listing(&project, ""),
        [
            ".: dev.tfvars @dev",
            ".: production.tfvars @prod",
            ".: qa.tfvars @qa"
        ]
    );
    project
        .run("check --format short")
        .exits(0)
        .says("(in the workspace `qa`)")
        .says(": 1 warning");
}

#[test]
fn one_mistake_is_one_warning_and_what_fails_in_any_workspace_stays_an_error() {
    let module = using("local.sizes[terraform.workspace] > 0 ? local.sizes.qa : 0")
        + "variable \"size\" { type = number }\n";
    let project = Project::new(&[("main.tf", &module)]);
    let run = project.run("check --format short").exits(0);
    run.says("(in the workspaces `dev` and `prod`)")
        .says(": 1 warning");
    project.write("terraform.tfvars", "size = \"large\"\n");
    project.write(".tfguard.toml", "[warnings]\nwrong-type = \"off\" # tfguard:ignore not-checked\nmissing-key = \"off\" # tfguard:ignore not-checked\n");
    project
        .run("check --format short")
        .exits(1)
        .says("terraform.tfvars:1:8: error")
        .says(": 1 error\n");
}

#[test]
fn a_workspace_that_atlantis_names_is_no_guess() {
    let project = Project::new(&[
        ("main.tf", &using("local.sizes[terraform.workspace]")),
        (
            "atlantis.yaml",
            "projects:\n- {dir: ., workspace: dev}\n- {dir: ., workspace: qa, workflow: on-server}\n",
        ),
    ]);
    assert_eq!(workspaces(&project), ["dev", "qa"]);
    project.run("check").exits(1).says("error[missing-key]");
}

#[test]
fn a_changed_file_checks_the_workspace_that_reads_it() {
    let project = Project::new(&[
        (
            "main.tf",
            "output \"o\" { value = yamldecode(file(\"sites/${terraform.workspace}.yaml\")).size }\n",
        ),
        ("sites/east.yaml", "size: 1\n"),
        ("sites/west.yaml", "size: [\n"),
    ]);
    assert_eq!(listing(&project, "sites/east.yaml"), [".: @east"]);
    project
        .run("check --strict sites/west.yaml")
        .exits(1)
        .says("warning[");
}

#[test]
fn a_map_that_lacks_an_environment_is_blamed_and_not_the_prefix_that_was_cut_off() {
    let code = using("local.sizes[trimprefix(terraform.workspace, \"${var.app}-\")]");
    let target = "[[target]]\nmodule = \".\"\nworkspace = \"shop-test\"\n";
    let project = Project::new(&[
        ("main.tf", &format!("{code}variable \"app\" {{}}\n")),
        ("terraform.tfvars", "app = \"shop\"\n"),
        (".tfguard.toml", target),
    ]);
    project
        .run("check --format short")
        .exits(1)
        .says("main.tf:2:")
        .says("`local.sizes` has no `test`");
}

#[test]
fn target_names_a_workspace_that_was_found() {
    let project = Project::new(&[(
        "app/main.tf",
        &using("local.sizes[trimprefix(terraform.workspace, \"shop-\")]"),
    )]);
    for name in ["prod", "shop-prod"] {
        project
            .run(&format!("eval --target app:{name} terraform.workspace"))
            .exits(0)
            .says("shop-prod");
    }
    project
        .run("why --target app:prod output.o")
        .exits(0)
        .says("prod = 9");
    project
        .run("vars --target app:prud")
        .exits(2)
        .says("did you mean `prod`?");
}

#[test]
fn one_part_of_the_name_picks_a_file_and_the_other_an_element_of_its_list() {
    let module = r#"
locals {
  app  = replace(terraform.workspace, "/-[a-z]+$/", "")
  env  = trimprefix(terraform.workspace, "${local.app}-")
  here = [for e in jsondecode(file("${path.root}/apps/${local.app}.json")) : e if e.name == local.env]
}
output "size" { value = local.here[0].size }
"#;
    let project = Project::new(&[
        ("main.tf", module),
        (
            "apps/web-shop.json",
            r#"[{"name": "dev", "size": 1}, {"name": "live", "sise": 1}]"#,
        ),
        ("apps/mail.json", r#"[{"name": "test", "size": 1}]"#),
    ]);
    assert_eq!(
        workspaces(&project),
        ["mail-test", "web-shop-dev", "web-shop-live"]
    );
    project
        .run("check")
        .says("(in the workspace `web-shop-live`)")
        .says(": 1 warning");
}

#[test]
fn an_entry_that_lacks_most_keys_is_listed_as_a_placeholder() {
    let module = r#"
locals { here = { dev = { a = 1, b = 2, c = 3 }, test = { note = "" }, prod = { a = 1, b = 2 } }[terraform.workspace] }
output "o" { value = [local.here.a, local.here.b, local.here.c] }
"#;
    let project = Project::new(&[("main.tf", module)]);
    assert_eq!(
        listing(&project, ""),
        [".: @dev", ".: @prod", "workspace? ."]
    );
    project
        .run("check")
        .says("(in the workspace `prod`)")
        .says(": 1 warning; workspaces of 1 module not checked");
}

#[test]
fn a_map_that_only_a_switched_block_reads_tells_the_workspaces() {
    let block = r#"
resource "terraform_data" "a" {
  count = terraform.workspace == "prod" ? 1 : 0
  input = local.sizes[terraform.workspace].disk
}
"#;
    let project = Project::new(&[("main.tf", &format!("{SIZES}{block}"))]);
    assert_eq!(workspaces(&project), ["dev", "prod"]);
    project.run("check").says("(in the workspace `prod`)");
}

#[test]
fn a_name_that_a_map_lacks_is_a_workspace_only_if_one_slip_explains_that() {
    let maps = "locals {\n all = { dev = { a = 1 }, qa = { a = 1 }, prod = { a = 1 } }\n more = { dev = 1, qa = 1, prod = 1 }\n most = { dev = 1, prod = 1 }\n also = { dev = 2, prod = 2 }\n few = { dev = { a = 1 } }\n empty = { dev = { a = 1 }, qa = {}, prod = { a = 1 } }\n}\n";
    let table: &[(&str, &[&str])] = &[
        ("local.all[W], local.most[W]", &["dev", "prod", "qa"]),
        // A map counts once, however often it is read.
        (
            "local.all[W], local.most[W], local.most[W], local.most[W]",
            &["dev", "prod", "qa"],
        ),
        (
            "local.all[W], local.more[W], local.empty[W], local.most[W], local.also[W]",
            &["dev", "prod"],
        ),
        ("local.empty[W], local.most[W]", &["dev", "prod"]),
        (
            "local.all[W], local.most[W], W == \"dev\" ? local.all.qa : null",
            &["dev", "prod"],
        ),
        (
            "local.all[W], try(local.few[W].b, local.few[W].a)",
            &["dev"],
        ),
    ];
    for (reads, expected) in table {
        let reads = reads.replace('W', "terraform.workspace");
        let project = Project::new(&[(
            "main.tf",
            &format!("{maps}output \"o\" {{ value = [{reads}] }}\n"),
        )]);
        assert_eq!(workspaces(&project), *expected, "{reads}");
    }
}

#[test]
fn a_misspelt_environment_is_run_under_its_right_name() {
    let code = "locals {\n sizes = {\n  dev = 1\n  developer = 1\n  productin = 9\n }\n}\noutput \"o\" { value = local.sizes[terraform.workspace] }\n";
    let project = Project::new(&[("main.tf", code)]);
    assert_eq!(workspaces(&project), ["dev", "developer", "production"]);
    project
        .run("check")
        .says("warning[missing-key]")
        .says("main.tf:5:3");
}

#[test]
fn a_typo_of_the_key_that_the_code_falls_back_on_is_found() {
    let code = "variable \"all\" { type = map(number) }\n\
        output \"o\" { value = contains(keys(var.all), terraform.workspace) ? var.all[terraform.workspace] : var.all[\"default\"] }\n";
    let values = "all = {\n defualt = 1\n production = 2\n}\n";
    let project = Project::new(&[("main.tf", code), ("terraform.tfvars", values)]);
    project
        .run("check")
        .says("warning[missing-key]")
        .says("is `defualt` meant to be `default`?");
    project.write("terraform.tfvars", &values.replace("defualt", "default"));
    project.run("check --strict").exits(0);

    let alike = "locals { all = { defualt = 1, production = 2 } }\n\
        output \"o\" { value = local.all[terraform.workspace] + local.all[\"defualt\"] }\n";
    let project = Project::new(&[("main.tf", alike)]);
    project.run("check --strict").exits(0);
}

#[test]
fn what_the_workspaces_share_is_still_linted_hidden_and_blamed() {
    let code = "variable \"all\" { type = map(object({ cidr = string })) }\n\
        locals {\n pins = yamldecode(templatefile(\"pins.yaml\", {}))\n own = var.all[terraform.workspace]\n pin = sensitive(local.pins[terraform.workspace])\n}\n\
        output \"o\" { value = [cidrhost(local.own.cidr, 1), nonsensitive(local.pin + 1)] }\n";
    let project = Project::new(&[
        ("main.tf", code),
        (
            "terraform.tfvars",
            "all = {\n dev = { cidr = \"10.0.0.0/8\", zone = 1 }\n prod = { cidr = \"10.0.0.0\" }\n}\n",
        ),
        ("pins.yaml", "dev: hunter2\nprod: 7\n"),
    ]);
    project
        .run("check")
        .says("[dropped-attribute]")
        .says("terraform.tfvars:3:")
        .says("(in the workspace `prod`)")
        .says("pins.yaml:1:")
        .lacks("hunter2");
}

#[test]
fn a_key_that_is_taken_as_no_workspace_is_listed_as_not_checked() {
    let code = "locals { zones = { dev = 1 } }\nlocals { images = { dev = 1 } }\n";
    let reads = "[for map in [local.sizes, local.zones, local.images] : map[terraform.workspace]]";
    let project = Project::new(&[("main.tf", &(using(reads) + code))]);
    assert_eq!(workspaces(&project), ["dev"]);
    let unchecked = project.run("check --format json").json()["unchecked"].to_string();
    assert!(unchecked.contains("have `prod`"), "{unchecked}");
}

#[test]
fn a_misspelt_key_in_one_entry_is_blamed_on_that_entry() {
    let line_of = |dev: &str| {
        let code = format!(
            "locals {{\n envs = {{\n  dev = {{ {dev} = 1 }}\n  prod = {{ replcas = 3 }}\n }}\n}}\n\
             output \"o\" {{ value = local.envs[terraform.workspace].replicas }}\n"
        );
        let report = Project::new(&[("main.tf", &code)])
            .run("check --format json")
            .json();
        report["diagnostics"][0]["range"]["start"]["line"].clone()
    };
    assert_eq!(line_of("replicas"), 4);
    // If all entries agree, the code that reads them is at fault.
    assert_eq!(line_of("replcas"), 7);
}

#[test]
fn a_misspelt_key_of_an_entry_that_the_code_names_is_blamed_on_the_code() {
    let code = "locals {\n cfg = { db = { port = 1 }, web = { ports = [80] } }\n}\noutput \"o\" { value = local.cfg.db.ports }\n";
    let report = Project::new(&[("main.tf", code)])
        .run("check --format json")
        .json();
    assert_eq!(report["diagnostics"][0]["range"]["start"]["line"], 4);
}
