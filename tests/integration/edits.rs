//! What `check --fix` and `infer --write` have in common: they lose no edit, and change no plan.

use crate::support::{Project, REAL_ENGINES, Run, TFGUARD};
use fastrand::Rng;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

const ZONES: &str = "variable \"zones\" { type = list(string) }\n";

const TIER: &str = r#"variable "tier" {
  type = string
  validation {
    condition     = contains(["gold", "silver"], var.tier)
    error_message = "Use gold or silver."
  }
}
"#;

/// A default that fails its own validation, which is only a warning: the pipeline is expected to replace it.
const PLACEHOLDER: &str = r#"variable "build" {
  type    = string
  default = ""
  validation {
    condition     = var.build != ""
    error_message = "The pipeline sets this."
  }
}
"#;

#[test]
fn a_fix_must_keep_the_plan_of_a_run_that_has_a_warning() {
    let other = format!("variable \"tier\" {{ type = string }}\n{PLACEHOLDER}");
    let values = "tier = \"Gold\"\n";
    let project = Project::new(&[
        ("a/main.tf", TIER),
        ("b/main.tf", &other),
        ("envs/common.tfvars", values),
    ]);
    for paths in ["", "a"] {
        project
            .run(&format!("check --fix {paths}"))
            .says("it would change `var.tier` in `b` with `envs/common.tfvars`");
        assert_eq!(project.read("envs/common.tfvars"), values);
    }
    project.run("check --fix --unsafe-fixes").exits(0);
    assert_eq!(project.read("envs/common.tfvars"), "tier = \"gold\"\n");
}

#[test]
fn a_fix_must_keep_the_raw_text_that_a_resource_gets() {
    const DATA: &str = "port: 1\nname: ${id}\nport: 3\n";
    let decodes = "output \"port\" { value = yamldecode(file(\"app.yaml\")).port }\nresource \"r\" \"disk\" {}\n";
    for raw_use in [
        r#"resource "r" "vm" { text = "${r.disk.id}\n${file("app.yaml")}" }"#,
        r#"resource "r" "vm" { source = "${path.module}/app.yaml" }"#,
        r#"resource "r" "vm" { text = filemd5("${r.disk.name}.yaml") }"#,
        r#"resource "r" "vm" { text = filesha256("app.yaml") }"#,
        r#"resource "r" "vm" { text = templatefile("app.yaml", { id = r.disk.id }) }"#,
        r#"resource "r" "vm" { text = file("${r.disk.folder}/app.yaml") }"#,
        "resource \"r\" \"vm\" {\n  for_each = r.disk.zones\n  text = file(\"app.yaml\")\n}",
        "resource \"r\" \"vm\" {\n  provisioner \"file\" { content = file(\"app.yaml\") }\n}",
    ] {
        let project = Project::new(&[
            ("main.tf", &format!("{decodes}{raw_use}\n")),
            ("app.yaml", DATA),
        ]);
        project.run("check --fix").says("change `r.vm` in `.`");
        assert_eq!(project.read("app.yaml"), DATA, "{raw_use}");
    }
    let project = Project::new(&[("main.tf", decodes), ("app.yaml", DATA)]);
    project.run("check --fix").says("applied 1 fix");
}

#[test]
fn a_variable_file_that_another_module_hashes_is_left_alone() {
    let values = "tags = {\n  a = 1\n  a = 2\n}\n";
    let hashes = "locals { name = \"terraform\" }\nresource \"r\" \"a\" { hash = filemd5(\"../app/${local.name}.tfvars\") }\n";
    let project = Project::new(&[
        ("app/main.tf", "variable \"tags\" { type = map(number) }\n"),
        ("app/terraform.tfvars", values),
        ("audit/main.tf", hashes),
    ]);
    project
        .run("check --fix app")
        .says("it would change `r.a` in `audit`");
    assert_eq!(project.read("app/terraform.tfvars"), values);
}

#[test]
fn a_fix_that_uncovers_an_unrelated_mistake_is_applied() {
    let module = format!(
        "{ZONES}variable \"cidr\" {{ type = string }}\n\
         output \"o\" {{ value = [for zone in var.zones : cidrhost(var.cidr, 1)] }}\n"
    );
    let values = "zones = \"a\"\ncidr  = \"10.0.0.0\"\n";
    let project = Project::new(&[("main.tf", &module), ("terraform.tfvars", values)]);
    project
        .run("check --fix")
        .exits(1)
        .says("applied 1 fix")
        .says("terraform.tfvars:2");
}

#[test]
fn refused_fixes_do_not_hold_up_the_others() {
    let module = "variable \"ports\" { type = list(string) }\nlocals { next = var.ports[0] + 1 }\n";
    let project = Project::new(&[("m/main.tf", module)]);
    for stack in 0..30 {
        let port = if stack % 3 == 0 { "80" } else { "http" };
        let call = format!("module \"m\" {{\n  source = \"../m\"\n  ports  = \"{port}\"\n}}\n");
        project.write(&format!("s{stack}/main.tf"), &call);
    }
    let run = project
        .run("check --diff")
        .says("would apply 10 fixes to 10 files");
    assert_eq!(run.stderr.matches("withheld the fix").count(), 20);
}

#[test]
fn infer_knows_the_file_that_a_target_gives_a_module() {
    let module = "variable \"zones\" {\n  default = [\"a\"]\n}\noutput \"o\" { value = [for z in var.zones : upper(z)] }\n";
    let project = Project::new(&[
        ("app/main.tf", module),
        (
            "net/main.tf",
            "variable \"zones\" { type = map(string) }\nvariable \"cidr\" { type = string }\n",
        ),
        (
            "net/prod.tfvars",
            "zones = { one = \"x\" }\ncidr  = \"10.0.0.0/16\"\n",
        ),
        (
            ".tfguard.toml",
            "[[target]]\nmodule = \"app\"\nvar_files = [\"net/prod.tfvars\"]\n",
        ),
    ]);
    project
        .run("infer --write app")
        .says("var.zones stays `any`");
    assert_eq!(project.read("app/main.tf"), module);
}

#[test]
fn infer_tests_each_root_on_its_own_files() {
    let project = Project::new(&[]);
    for stack in 0..10 {
        let module = "variable \"cfg\" {}\noutput \"o\" { value = var.cfg.a + 1 }\n";
        project.write(&format!("stacks/s{stack}/main.tf"), module);
        project.write(
            &format!("stacks/s{stack}/envs/prod.tfvars"),
            "cfg = { a = 1 }\n",
        );
    }
    project
        .run("infer stacks")
        .says("for 10 of 10")
        .says("on 20 known inputs");
}

#[test]
fn infer_shows_no_fallback_of_a_secret() {
    let module = "variable \"db\" { type = any }\nlocals {\n  login = \"app-${try(var.db.password, \"PLANTED\")}\"\n  port  = var.db.port + 1\n}\n";
    Project::new(&[
        ("main.tf", module),
        ("terraform.tfvars", "db = { port = 1 }\n"),
    ])
    .run("infer")
    .exits(0)
    .lacks("PLANTED");
}

#[test]
fn a_fix_to_a_file_that_is_not_utf_8_is_withheld_with_that_reason() {
    let project = Project::new(&[("main.tf", ZONES)]);
    fs::write(
        project.path("terraform.tfvars"),
        b"# caf\xe9\nzones = \"a\"\n",
    )
    .unwrap();
    project
        .run("check --fix")
        .exits(1)
        .says("the file is not UTF-8");
}

#[test]
fn a_file_keeps_its_inode_and_a_read_only_one_is_left_alone() {
    let project = Project::new(&[
        ("a/main.tf", ZONES),
        ("a/terraform.tfvars", "zones = \"a\"\n"),
        ("b/main.tf", ZONES),
        ("b/terraform.tfvars", "zones = \"b\"\n"),
    ]);
    fs::hard_link(project.path("a/terraform.tfvars"), project.path("linked")).unwrap();
    let read_only = fs::Permissions::from_mode(0o444);
    fs::set_permissions(project.path("b/terraform.tfvars"), read_only).unwrap();
    project
        .run("check --fix")
        .exits(1)
        .says("applied 1 fix to 1 file")
        .says("`b/terraform.tfvars` was not edited: it is read-only");
    assert_eq!(project.read("linked"), "zones = [\"a\"]\n");
    assert_eq!(project.path("linked").metadata().unwrap().nlink(), 2);
    assert_eq!(fs::read_dir(project.path("a")).unwrap().count(), 2);
    assert_eq!(project.read("b/terraform.tfvars"), "zones = \"b\"\n");
}

/// One of some texts.
fn any<'t>(rng: &mut Rng, texts: &[&'t str]) -> &'t str {
    texts[rng.usize(..texts.len())]
}

fn random_module(rng: &mut Rng) -> String {
    let untyped_tier = "variable \"tier\" {}\n";
    let declarations = [
        any(rng, &[TIER, untyped_tier, untyped_tier]),
        any(rng, &[ZONES, "variable \"zones\" {}\n"]),
        any(rng, &[PLACEHOLDER, "variable \"build\" { default = 1 }\n"]),
        any(
            rng,
            &[
                "variable \"tags\" {}\n",
                "variable \"tags\" { type = map(string) }\n",
            ],
        ),
        any(
            rng,
            &[
                "variable \"disk\" {}\n",
                "variable \"disk\" { type = object({ size = number, label = optional(string, \"x\") }) }\n",
            ],
        ),
    ];
    let uses = [
        any(rng, &["\"db-${var.tier}\"", "upper(var.tier)"]),
        any(
            rng,
            &["var.zones", "length(var.zones)", "jsonencode(var.zones)"],
        ),
        any(rng, &["var.tags", "[for tag in var.tags : upper(tag)]"]),
        any(
            rng,
            &[
                "var.disk.size + 1",
                "\"${var.disk.size}-${try(var.disk.label, \"none\")}\"",
                "var.disk",
            ],
        ),
        "yamldecode(file(\"../app.yaml\")).port",
        any(
            rng,
            &[
                "1",
                "2",
                "3",
                "\"${terraform_data.seed.id}${file(\"../app.yaml\")}\"",
                "filemd5(\"../common.tfvars\")",
            ],
        ),
    ];
    let resource = |(position, value)| {
        format!("resource \"terraform_data\" \"r{position}\" {{ triggers_replace = {value} }}\n")
    };
    let resources: String = uses.into_iter().enumerate().map(resource).collect();
    format!(
        "{}resource \"terraform_data\" \"seed\" {{}}\n{resources}",
        declarations.concat()
    )
}

/// The modules `a` and `b` share `common.tfvars` and `app.yaml`, and each has a file of its own.
fn random_repository(rng: &mut Rng) -> Project {
    let project = Project::new(&[(".git/HEAD", "")]);
    let common = format!(
        "tier  = {}\nzones = {}\n",
        any(rng, &["\"gold\"", "\"Gold\""]),
        any(rng, &["[\"a\"]", "[\"a\"]", "\"a\""])
    );
    project.write("common.tfvars", &common);
    project.write(
        "app.yaml",
        any(rng, &["port: 1\n", "port: 1\nname: a\nport: 3\n"]),
    );
    let mut settings = String::new();
    for module in ["a", "b"] {
        project.write(&format!("{module}/main.tf"), &random_module(rng));
        let own = format!(
            "tags = {}\ndisk = {}\n",
            any(rng, &["{ a = 1 }", "{\n  a = 1\n  a = \"02\"\n}"]),
            any(
                rng,
                &[
                    "{ size = 1 }",
                    "{ size = \"01\" }",
                    "{ size = 1, lable = \"y\" }",
                    "{ szie = 1 }"
                ]
            )
        );
        project.write(&format!("{module}/prod.tfvars"), &own);
        settings += &format!(
            "[[target]]\nmodule = \"{module}\"\nvar_files = [\"common.tfvars\", \"{module}/prod.tfvars\"]\nelsewhere = [\"build\"]\n"
        );
    }
    if rng.bool() {
        project.write(".tfguard.toml", &settings);
    }
    project
}

/// `SEEDS=100..200` tries other repositories.
#[test]
#[ignore = "needs tofu and terraform"]
fn a_real_engine_plans_no_change_after_fix_and_infer() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..8".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let (mut working_runs, mut fixed, mut typed, mut withheld) = (0, 0, 0, 0);
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let project = random_repository(&mut Rng::with_seed(seed));
        let engine = |module: &str, command: [&str; 2]| {
            let mut engine = project.real(REAL_ENGINES[seed as usize % 2]);
            engine
                .arg(format!("-chdir={module}"))
                .args(command)
                .arg("-var=build=7");
            Run::of(engine.args(["-var-file=../common.tfvars", "-var-file=prod.tfvars"]))
        };
        let works = |module: &&str| engine(module, ["apply", "-auto-approve"]).status == 0;
        let working: Vec<&str> = ["a", "b"].into_iter().filter(works).collect();
        let fixes = Run::of(project.command(TFGUARD).args(["check", "--fix"])).text();
        let types = project.run("infer --write a b").text();
        for module in &working {
            let plan = engine(module, ["plan", "-detailed-exitcode"]);
            assert_eq!(
                plan.status,
                0,
                "seed {seed}, {module}:\n{fixes}\n{types}\n{}",
                plan.text()
            );
            working_runs += 1;
            fixed += usize::from(fixes.contains("applied"));
            withheld += usize::from(fixes.contains("withheld"));
            typed += usize::from(types.contains("wrote a type") && !types.contains("type for 0"));
        }
    }
    let counts = [working_runs, fixed, typed, withheld];
    println!("working runs, and of those with a fix, a type, a withheld fix: {counts:?}");
    assert!(!counts.contains(&0), "{counts:?}");
}
