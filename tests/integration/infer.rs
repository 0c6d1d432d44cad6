//! `tfguard infer`.

use crate::support::{Project, REAL_ENGINES, Run, assert_snapshot};
use std::os::unix::fs::PermissionsExt;

const MODULE: &str = r#"# Networks, by name.
variable "networks" {
  description = <<-EOT
    Keeps its heredoc.
  EOT
  type = any # and its comment
}

variable "replicas" { default = 2 }
variable "stage" {}
variable "origins" {
  default = []
}

variable "policy" { type = any }
variable "feature" { type = any }
variable "release" { type = any }

module "disk" {
  source = "./disk"
  spec   = var.disk
}
variable "disk" {
  nullable = false
}

output "hosts" {
  value = {
    for name, network in var.networks :
    name => "${cidrhost(network.cidr, try(network.offset, 1))} ${upper(lookup(network, "zone", "a"))}"
  }
}
output "capacity" { value = var.replicas * module.disk.size }
output "label" { value = "${var.stage}:${join(",", var.origins)}" }
output "policy" { value = jsonencode(var.policy) }
output "feature" { value = can(var.feature.beta) }
output "release" { value = var.release == "1" }
"#;
const CHILD: &str = "variable \"spec\" { type = object({ size = number, kind = optional(string, \"ssd\") }) }\noutput \"size\" { value = var.spec.size }\n";
const VALUES: &str = r#"
networks = { edge = { cidr = "10.0.0.0/24", offset = 5 }, core = { cidr = "10.1.0.0/24", zone = "b", note = "x" } }
stage    = "dev"
policy   = { allow = ["read"], version = 1 }
feature  = { alpha = true }
release  = "1"
disk     = { size = 10 }
"#;

fn project() -> Project {
    Project::new(&[
        ("main.tf", MODULE),
        ("disk/main.tf", CHILD),
        ("terraform.tfvars", VALUES),
        ("envs/prod.tfvars", "release = 1\norigins = [\"a\"]\n"),
    ])
}

#[test]
fn proposes_safe_types_and_says_why_others_stay_any() {
    let project = project();
    assert_snapshot(
        "tests/snapshots/infer.txt",
        &project.run("infer").exits(0).text(),
    );
    assert_eq!(project.read("main.tf"), MODULE);
}

#[test]
fn write_changes_only_types_and_keeps_line_endings() {
    let project = project();
    project.write("main.tf", &MODULE.replace('\n', "\r\n"));
    project
        .run("infer --write")
        .exits(0)
        .says("wrote a type for 5 of 8");
    let written = project.read("main.tf");
    assert!(
        written.contains("<<-EOT\r\n    Keeps its heredoc.\r\n  EOT\r\n")
            && written.contains("})) # and its comment\r\n"),
        "{written}"
    );
    assert_eq!(
        written.matches('\n').count(),
        written.matches("\r\n").count()
    );
    project.run("infer").says("found a type for 0 of 3");
    project.run("check").exits(0);
}

#[test]
fn a_diff_shows_no_secret() {
    let module = "variable \"key\" {\n  sensitive = true\n  default   = \"fern-quarry\"\n}\n";
    Project::new(&[("main.tf", module)])
        .run("infer")
        .says("+  type      = string")
        .lacks("fern-quarry");
}

#[test]
#[ignore = "needs tofu and terraform"]
fn the_engines_outputs_are_the_same_after_write() {
    for engine in REAL_ENGINES {
        let project = project();
        project.run_with(engine, "get").exits(0);
        let outputs = || {
            ["", "-var-file=envs/prod.tfvars"].map(|flag| {
                project
                    .run_with(engine, &format!("plan -out=saved {flag}"))
                    .exits(0);
                project.run_with(engine, "show -json saved").json()["planned_values"]["outputs"]
                    .clone()
            })
        };
        let before = outputs();
        project.run("infer --write").says("wrote a type for 5");
        assert!(before[0]["hosts"]["value"].is_object());
        assert_eq!(outputs(), before);
    }
}

const PORT: &str = "variable \"s\" {}\noutput \"port\" { value = try(var.s.port, 80) }\n";

fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write(".git/HEAD", "");
    project
}

/// What `infer` says of `variable "s" {}` with one output, and this value.
fn infer_from(output: &str, value: &str) -> Run {
    let module = format!(
        "variable \"s\" {{}}\nvariable \"on\" {{\n  type    = bool\n  default = false\n}}\noutput \"o\" {{ value = {output} }}\n"
    );
    let values = format!("s = {value}\n");
    let project = Project::new(&[("main.tf", &module), ("terraform.tfvars", &values)]);
    project.run("infer").exits(0)
}

#[test]
fn a_value_in_any_file_within_reach_is_not_converted() {
    let values = "s = { port = \"0080\" }\n";
    let test = "run \"a\" {\n  variables {\n    s = { port = \"0080\" }\n  }\n}\n";
    for (name, text) in [
        ("app/ignored.tfvars", values),
        ("app/.private/prod.tfvars", values),
        ("envs/prod.tfvars", values),
        ("app/tests/a.tftest.hcl", test),
    ] {
        let ignored = (".gitignore", "ignored.tfvars\n");
        repository(&[("app/main.tf", PORT), ignored, (name, text)])
            .run("-chdir=app infer")
            .says("port = optional(any, 80)");
    }
    repository(&[("main.tf", PORT), ("a.tfvars", "s = { port = 8080 }")])
        .run("infer")
        .says("port = optional(number, 80)");
}

#[test]
fn what_a_caller_may_pass_is_not_converted() {
    for (argument, expected) in [
        ("{ port = 8080 }", "optional(number, 80)"),
        ("{ port = \"0080\" }", "optional(any, 80)"),
        ("{ port = \"00${var.n}\" }", "optional(any, 80)"),
        ("try({ port = 1 }, local.old)", "optional(any, 80)"),
        ("var.loose", "optional(any, 80)"),
        ("merge({ port = 1 }, var.loose)", "optional(any, 80)"),
        ("var.n > 1 ? local.old : null", "optional(any, 80)"),
        (
            "try({ x = \"a\" }, { x = terraform_data.a.output })",
            " = optional(any)",
        ),
        ("{ port = var.n }", "can be set to null"),
        ("terraform_data.a.output", "not known here (main.tf:10)"),
    ] {
        let caller = format!(
            "variable \"n\" {{\n  type    = number\n  default = 1\n}}\nvariable \"loose\" {{ default = {{}} }}\n\
             locals {{ old = {{ port = \"0080\" }} }}\nresource \"terraform_data\" \"a\" {{}}\n\
             module \"app\" {{\n  source = \"./app\"\n  s = {argument}\n  count = 0\n}}\n"
        );
        let values = ("prod.tfvars", "loose = { port = \"0080\" }");
        repository(&[("app/main.tf", PORT), ("main.tf", &caller), values])
            .run("-chdir=app infer")
            .says(expected);
    }
}

#[test]
fn a_source_that_cannot_be_seen_keeps_any() {
    let unit = "terraform {\n  source = \"../app\"\n}\n";
    for (name, text) in [
        ("live/terragrunt.hcl", unit),
        ("app/secret.tfvars", "\0GITCRYPT\0abc"),
        ("app/broken.tfvars", "s = {"),
        ("live/main.tf", "module \"a\" {\n  source = \"../app\"\n"),
    ] {
        repository(&[("app/main.tf", PORT), (name, text)])
            .run("-chdir=app infer")
            .says("var.s stays `any`")
            .says(name);
    }
}

#[test]
fn a_shared_file_gets_a_type_that_suits_every_module() {
    let project = repository(&[
        ("shared/variables.tf.in", "variable \"s\" {}\n"),
        ("a/main.tf", "output \"o\" { value = upper(var.s.name) }"),
        ("b/main.tf", "output \"o\" { value = var.s.size + 1 }"),
    ]);
    project.link("../shared/variables.tf.in", "a/variables.tf");
    project.link("../shared/variables.tf.in", "b/variables.tf");
    project
        .run("-chdir=a infer")
        .says("name = optional(string)")
        .says("size = optional(number)");
    project.write("b/main.tf", "output \"o\" { value = jsonencode(var.s) }");
    project
        .run("-chdir=a infer --write")
        .says("sees all of it")
        .says("b/main.tf:1");
    assert_eq!(project.read("a/variables.tf"), "variable \"s\" {}\n");
}

#[test]
fn an_attribute_read_under_a_guard_is_not_required() {
    for code in [
        "resource \"r\" \"a\" {\n  for_each = var.m\n  a = upper(var.s.a)\n}",
        "resource \"r\" \"a\" {\n  dynamic \"b\" {\n    for_each = var.m\n    content { a = upper(var.s.a) }\n  }\n}",
        "output \"o\" { value = [for key in keys(var.m) : upper(var.s.a)] }",
        "locals { s = length(var.m) > 0 ? var.s : null }\noutput \"o\" { value = upper(local.s.a) }",
        "output \"o\" { value = upper(var.s[0].a) }",
        "locals { on = [for s in values(var.s) : s if s.on] }\noutput \"o\" { value = [for s in local.on : upper(s.a)] }",
    ] {
        let module =
            format!("variable \"s\" {{}}\nvariable \"m\" {{ type = map(string) }}\n{code}\n");
        Project::new(&[("main.tf", &module)])
            .run("infer")
            .says("= optional(string)");
    }
}

#[test]
fn a_comparison_is_no_proof_of_a_type() {
    let module = "variable \"s\" {}\noutput \"o\" { value = var.s == true }\n";
    Project::new(&[("main.tf", module)])
        .run("infer")
        .says("found a type for 0 of 1");
}

#[test]
fn nothing_changes_in_a_branch_that_is_not_taken() {
    for (output, value, expected) in [
        (
            "var.on ? \"${var.s.a + 1} ${jsonencode(var.s.a)}\" : \"\"",
            "{ a = \"01\" }",
            "a = optional(string)",
        ),
        (
            "var.on ? try(var.s.a, 1) : 0",
            "{ a = null }",
            "can be set to null",
        ),
        (
            "var.on ? slice(var.s, 0, 1) == [\"a\"] : false",
            "[\"a\"]",
            "is compared",
        ),
        (
            "var.on ? jsonencode(lookup(var.s, upper(\"k\"), 1)) : \"\"",
            "{ a = \"x\" }",
            "stays `any`",
        ),
        (
            "var.on ? upper(var.s.a) : \"\"",
            "{ a = [] }",
            "a = optional(any)",
        ),
    ] {
        infer_from(output, value).says(expected);
    }
}

#[test]
fn text_from_the_environment_keeps_its_meaning() {
    let module = "variable \"s\" { type = any }\noutput \"o\" { value = upper(var.s) }\n";
    Project::new(&[("main.tf", module)])
        .run("TF_VAR_s='\"a\"' infer")
        .says("how the text that sets it is read");
}

#[test]
fn a_likely_misspelling_is_not_written() {
    let output = "[for rule in var.s : upper(try(rule.protocol, \"tcp\"))]";
    infer_from(output, "[{ protocol = \"a\" }, { protocl = \"b\" }]")
        .says("protocol = optional(string, \"tcp\")")
        .lacks("protocl");
    infer_from(output, "[{ protocl = \"b\" }]").says("may be misspelt");
}

#[test]
fn paths_and_names_choose_what_is_typed() {
    let two = "variable \"a\" { default = 1 }\nvariable \"b\" { default = 1 }\n";
    let project = repository(&[
        ("modules/x/main.tf", two),
        ("modules/y/main.tf", two),
        ("modules/y/more.tf", "variable \"c\" { default = 1 }\n"),
    ]);
    project.run("infer modules").says("for 5 of 5");
    project.run("infer modules/y/more.tf").says("for 1 of 1");
    project.run("infer modules a").says("for 2 of 2");
    project.run("infer modules/x var.c").exits(2);
    project.run("infer no/such").exits(2);
    project.run("infer --write modules/x var.b").exits(0);
    assert_eq!(
        project.read("modules/x/main.tf"),
        "variable \"a\" { default = 1 }\nvariable \"b\" {\n  type    = number\n  default = 1\n}\n"
    );
    assert_eq!(project.read("modules/y/main.tf"), two);
}

const LAYOUTS: &str = r#"variable "a" {
  default     = 1      # one
  description = "text" # two
}

variable "b" {
  description = "It gets several lines."
  type        = any # loose
  default     = { first_name = "a", other_name = 1, third_name = true }
}

variable "c" {
  default = [
    "a",
  ]
}

variable "d" {
  description = <<-EOT
    a = b
  EOT
  default     = "x"
}

variable "e" {
  # a = remark
  default = true
}

variable "f" {
  type    = any # short
  default = 1   # and aligned
}

variable "g" { type = any }
variable "h" {}

output "o" { value = "${var.g}${var.h}" }
"#;

#[test]
fn write_lines_up_the_neighbours_and_keeps_the_mode() {
    let project = Project::new(&[("main.tf", LAYOUTS)]);
    let mode = std::fs::Permissions::from_mode(0o640);
    std::fs::set_permissions(project.path("main.tf"), mode).unwrap();
    project.run("infer --write").says("for 8 of 8");
    let written = project.read("main.tf");
    for expected in [
        "  type        = number\n  default     = 1      # one\n",
        "  type = object({\n",
        "  }) # loose\n  default = {",
        "  type    = number # short\n  default = 1      # and aligned\n",
    ] {
        assert!(written.contains(expected), "{written}");
    }
    let permissions = project.path("main.tf").metadata().unwrap().permissions();
    assert_eq!(permissions.mode() & 0o777, 0o640);
}

#[test]
#[ignore = "needs tofu and terraform"]
fn a_formatted_file_stays_formatted() {
    for engine in REAL_ENGINES {
        let project = Project::new(&[("main.tf", LAYOUTS)]);
        project.run_with(engine, "fmt -check -diff").exits(0);
        project.run("infer --write").says("for 8 of 8");
        project.run_with(engine, "fmt -check -diff").exits(0);
    }
}
