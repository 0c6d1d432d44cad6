//! What a report shows of a repository that is held in memory.

use crate::base::world::Overlay;
use crate::fuzzing::every_format;
use crate::plan::config::Loader;
use crate::project::repository::{self, Choice, OtherRuns};
use std::sync::Arc;

const SECRET: &str = "PLANTED";

type Files<'a> = &'a [(&'a str, &'a str)];

/// The report of `check PATH`, in every format. It must have a finding.
#[track_caller]
fn report(files: Files<'_>, path: &str) -> String {
    let mut world = Overlay::empty();
    for (name, text) in files {
        world.write(name.as_ref(), text.as_bytes());
    }
    let loader = Loader::new(Arc::new(world));
    let choice = Choice::Paths(vec![path.into()]);
    let tasks = repository::plan(&loader, &choice).unwrap().tasks;
    let others = OtherRuns::beside(&choice, &loader);
    let findings = repository::check(&loader, &tasks, 1, others).findings;
    assert!(!findings.is_empty(), "nothing is wrong with {files:?}");
    every_format(findings)
}

/// Root `b` alone shows the secret. Beside root `a` it must not, whether or not `a` is checked.
#[track_caller]
fn assert_hidden_only_beside(a: Files<'_>, others: Files<'_>) {
    let alone = report(others, "");
    assert!(alone.contains(SECRET), "{alone}");
    for path in ["", "b"] {
        let both = report(&[a, others].concat(), path);
        assert!(!both.to_uppercase().contains(SECRET), "{path}: {both}");
    }
}

const MARKS_PIN: (&str, &str) = (
    "a/main.tf",
    "variable \"pin\" { sensitive = true }\nvariable \"region\" {}\n",
);
const COMMON: (&str, &str) = (
    "envs/common.tfvars",
    "region = \"north\"\npin = \"PLANTED\"\n",
);
const TWO_VARIABLES: &str = "variable \"pin\" {}\nvariable \"region\" {}\n";

#[test]
fn a_value_that_another_root_marks_is_hidden_with_all_that_is_computed_from_it() {
    for wrong in ["var.pin", "\"${var.region}-${var.pin}\""] {
        let b = format!("{TWO_VARIABLES}output \"o\" {{ value = {wrong} + 1 }}\n");
        assert_hidden_only_beside(&[MARKS_PIN], &[("b/main.tf", &b), COMMON]);
    }
}

#[test]
fn the_plain_neighbour_of_another_roots_secret_is_shown() {
    let b = "variable \"pin\" {}\nvariable \"region\" { type = number }\n";
    assert!(report(&[MARKS_PIN, ("b/main.tf", b), COMMON], "").contains("`\"north\"`"));
}

#[test]
fn a_value_that_another_root_overrides_is_still_its_secret() {
    let b = "variable \"pin\" { type = number }\nvariable \"region\" {}\n";
    let settings = "[[target]]\nmodule = \"a\"\nvar_files = [\"envs/common.tfvars\", \"a/own.tfvars\"]\n\
                    [[target]]\nmodule = \"b\"\nvar_files = [\"envs/common.tfvars\"]\n";
    let a = [
        MARKS_PIN,
        ("a/own.tfvars", "pin = 1\n"),
        (".tfguard.toml", settings),
    ];
    assert_hidden_only_beside(&a, &[("b/main.tf", b), COMMON]);
}

#[test]
fn a_leaf_of_a_data_file_that_another_root_marks_is_hidden() {
    let read = "yamldecode(file(\"${path.module}/../app.yaml\")).pin";
    let a = format!("locals {{ pin = sensitive({read}) }}\n");
    let b = format!("output \"o\" {{ value = {read} + 1 }}\n");
    assert_hidden_only_beside(
        &[("a/main.tf", &a)],
        &[("b/main.tf", &b), ("app.yaml", "pin: PLANTED\n")],
    );
}

#[test]
fn a_literal_of_a_module_that_another_caller_marks_is_hidden() {
    let call = "module \"m\" { source = \"../m\" }\n";
    let a = format!("{call}locals {{ pin = sensitive(module.m.pin) }}\n");
    let b = format!("{call}output \"o\" {{ value = module.m.pin + 1 }}\n");
    for module in [
        "variable \"pin\" { default = \"PLANTED\" }\noutput \"pin\" { value = var.pin }\n",
        "output \"pin\" { value = coalesce(null, \"PLANTED\") }\n",
    ] {
        assert_hidden_only_beside(
            &[("a/main.tf", &a)],
            &[("b/main.tf", &b), ("m/main.tf", module)],
        );
    }
}

#[test]
fn a_value_that_another_unit_hands_to_a_sensitive_variable_is_hidden() {
    let unit = |name: &str| {
        format!(
            "locals {{ all = read_terragrunt_config(\"../common.hcl\") }}\n\
             inputs = {{ {name} = local.all.locals.pin }}\n"
        )
    };
    assert_hidden_only_beside(
        &[MARKS_PIN, ("a/terragrunt.hcl", &unit("pin"))],
        &[
            ("b/main.tf", "variable \"size\" { type = number }\n"),
            ("b/terragrunt.hcl", &unit("size")),
            ("common.hcl", "locals {\n  pin = \"PLANTED\"\n}\n"),
        ],
    );
}

#[test]
fn a_broken_line_that_another_root_marks_is_hidden() {
    let target =
        |root: &str| format!("[[target]]\nmodule = \"{root}\"\nvar_files = [\"v.tfvars\"]\n");
    let settings = target("a") + &target("b");
    let files = [
        MARKS_PIN,
        ("b/main.tf", TWO_VARIABLES),
        ("v.tfvars", "region = \"north\"\npin = \"PLANTED\n"),
        (".tfguard.toml", &settings),
    ];
    let report = report(&files, "b");
    assert!(!report.contains(SECRET), "{report}");
}

#[test]
fn the_first_line_of_a_csv_file_is_shown_only_if_it_is_a_header() {
    let report_on = |column: &str, table: &str| {
        let rows = "csvdecode(file(\"${path.module}/users.csv\"))";
        let module = format!(
            "output \"o\" {{ value = [for row in {rows} : [{column}, row.name]] }}\nlocals {{ sizes = {{ ann = 1 }} }}\n"
        );
        report(&[("main.tf", &module), ("users.csv", table)], "")
    };
    for column in [
        "row.pin",
        "row.password",
        "nonsensitive(sensitive(row.pin))",
    ] {
        for table in [
            "ann,PLANTED\nbob,x\n",
            "PLANTED\nx\n",
            "PLANTED,passw0rd\nb,x\n",
        ] {
            let report = report_on(column, table);
            assert!(
                !report.contains(SECRET) && !report.contains("passw0rd"),
                "{report}"
            );
        }
    }
    assert!(report_on("row.team", "name,group\nann,a\n").contains("`group`"));
    assert!(report_on("row.team", "Name,taem\nann,a\n").contains("`taem`"));
}

#[test]
fn likely_secrets_are_hidden_in_whole_and_in_broken_text() {
    let token = format!("ghp_{SECRET}{}", "a".repeat(29));
    for value in [
        format!("\"https://{token}@git.example.test/a.git\""),
        "\"https://hooks.chat.test/services/T0/PLANTED\"".to_owned(),
        "{ Name = \"DB_PASSWORD\", Value = \"PLANTED\" }".to_owned(),
        "{ VALUE = \"PLANTED\", KEY = \"api_token\" }".to_owned(),
        "[\"--password\", \"PLANTED\"]".to_owned(),
        "{ ParameterKey = \"DBPassword\", ParameterValue = \"PLANTED\" }".to_owned(),
    ] {
        let wrong_type = "variable \"v\" { type = tuple([string, number]) }\n";
        for ending in ["]", " ?]"] {
            let values = format!("v = [{value}, \"shown\"{ending}\n");
            let report = report(
                &[("main.tf", wrong_type), ("terraform.tfvars", &values)],
                "",
            );
            assert!(
                report.contains("shown") && !report.contains(SECRET),
                "{report}"
            );
        }
    }
}

#[test]
fn a_secret_is_hidden_whatever_quoting_it_has() {
    for value in [
        "\"a\\\"PLANTED\"",
        "\"${\"PLANTED\"}\"",
        "\"PLANTED",
        "p@ss#PLANTED",
        "'PLANTED'",
        "1 # PLANTED",
        "<<PLANTED",
    ] {
        let module = format!("locals {{\n  db = {{ port = ?, password = {value} }}\n}}\n");
        let values = format!("db = {{ port = ?, password = {value} }}\n");
        let mut reports = report(
            &[
                ("main.tf", "variable \"db\" {}\n"),
                ("terraform.tfvars", &values),
            ],
            "",
        );
        // In code, a bare word is a reference.
        if value.starts_with(['"', '1', '<']) {
            reports += &report(&[("main.tf", &module)], "");
        }
        assert!(
            reports.contains("port") && !reports.contains(SECRET),
            "{reports}"
        );
    }
}
