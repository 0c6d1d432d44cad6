//! Which runs a changed data file leads to, and the data files that no run reads.

use crate::layouts::listing;
use crate::support::{NEEDS_NUMBER, Project};

fn decodes(path: &str) -> String {
    format!("output \"o\" {{ value = yamldecode(file({path})) }}\n")
}

fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write(".git/HEAD", "");
    project
}

#[test]
fn a_file_that_may_be_read_and_was_not_is_listed() {
    let module = decodes("\"${path.module}/sites/${var.site}.yaml\"") + "variable \"site\" {}\n";
    let project = repository(&[
        ("main.tf", &module),
        ("a.tfvars", "site = \"east\"\n"),
        ("b.tfvars", "site = \"north\"\n"),
    ]);
    for site in ["east", "north", "west"] {
        project.write(&format!("sites/{site}.yaml"), "{}");
    }
    let unread = "data-file? sites/west.yaml";
    assert_eq!(
        listing(&project, ""),
        [".: a.tfvars", ".: b.tfvars", unread]
    );
    assert_eq!(listing(&project, "sites/west.yaml"), [unread]);
    assert_eq!(
        listing(&project, "sites/west.yaml a.tfvars"),
        [".: a.tfvars", unread]
    );
    assert_eq!(
        listing(&project, "sites/east.yaml a.tfvars"),
        [".: a.tfvars"]
    );
    assert_eq!(listing(&project, "a.tfvars"), [".: a.tfvars"]);
    project.run("check --fail-unchecked").exits(1);
    project.write(".tfguard.toml", "exclude = [\"west.yaml\"]\n");
    project.run("check --fail-unchecked").exits(0);
}

#[test]
fn path_root_leads_to_a_data_file_only_in_a_module_that_looks_like_a_root() {
    let module = "output \"o\" { value = yamldecode(file(\"${path.root}/s.yaml\")).k + 1 }\n";
    let with = |file| repository(&[("main.tf", module), ("s.yaml", "k: x\n"), file]);
    let provider = ("aws.tf", "provider \"aws\" { region = \"eu-west-1\" }\n");
    for sign_of_a_root in [BACKEND, ("terraform.tfvars", "")] {
        for command in ["check", "check s.yaml"] {
            with(sign_of_a_root)
                .run(command)
                .exits(1)
                .says("s.yaml:1:4");
        }
    }
    with(("aws.tf", "provider \"aws\" { alias = \"west\" }\n"))
        .run("check")
        .exits(0)
        .says("1 data file not checked (`--format json` says why)");
    let called = with(provider);
    let guessed = called.run("check").exits(0).says("s.yaml:1:4");
    guessed.says("depends on the folder in which");
    called.write("live/main.tf", "module \"m\" { source = \"../\" }\n");
    called.run("check --strict").exits(0);
}

const BACKEND: (&str, &str) = ("state.tf", "terraform {\n backend \"local\" {}\n}\n");

#[test]
fn path_cwd_is_guessed_to_be_the_folder_of_a_root() {
    let by_data_source = "data \"local_file\" \"z\" {\n filename = \"${path.cwd}/zone.yml\"\n}\n\
        output \"o\" { value = yamldecode(data.local_file.z.content).ttl }\n";
    let by_function = "output \"o\" { value = yamldecode(file(\"${path.cwd}/zone.yml\")).ttl }\n";
    for module in [by_data_source, by_function] {
        let project = repository(&[("main.tf", module), ("zone.yml", "tll: 1\n"), BACKEND]);
        for line in ["check", "check zone.yml"] {
            project
                .run(line)
                .exits(0)
                .says("is `tll` meant to be `ttl`?");
        }
    }
}

#[test]
fn a_fix_does_not_rely_on_the_guess_of_path_cwd() {
    let whole = "resource \"a_b\" \"c\" { text = file(\"${path.cwd}/app.yaml\") }\n";
    let repeated = "a: 1\na: 2\n";
    let project = repository(&[
        (
            "main.tf",
            "output \"o\" { value = yamldecode(file(\"app.yaml\")) }\n",
        ),
        ("app.yaml", repeated),
        ("tf/main.tf", whole),
        ("tf/state.tf", BACKEND.1),
        ("tf/app.yaml", "b: 1\n"),
    ]);
    project.run("check --fix").says("withheld");
    assert_eq!(project.read("app.yaml"), repeated);
}

#[test]
fn an_absent_file_or_module_gets_a_warning_only_if_its_name_looks_like_a_typo() {
    let with = |code: &str| {
        repository(&[
            ("main.tf", code),
            ("flow.json", "{}"),
            ("zone-1.json", "{}"),
            ("modules/alarm/main.tf", ""),
        ])
    };
    let rendering = |name| format!("output \"o\" {{ value = templatefile(\"{name}\", {{}}) }}\n");
    let call = |name| format!("module \"m\" {{ source = \"./modules/{name}\" }}\n");
    for (code, meant) in [
        (rendering("flows.json"), "flow.json"),
        (call("alarms"), "`alarm`"),
    ] {
        with(&code)
            .run("check")
            .exits(0)
            .says("1 warning")
            .says(meant);
    }
    let unit = with("");
    unit.write(
        "live/terragrunt.hcl",
        "terraform { source = \"../modules//alarms\" }\n",
    );
    unit.run("check")
        .exits(0)
        .says("did you mean the folder `alarm`?");
    for code in [
        rendering("made.json"),
        rendering("zone-2.json"),
        call("made"),
    ] {
        with(&code).run("check --strict").exits(0);
    }
}

#[test]
fn a_command_in_the_module_does_not_hide_the_files_that_it_lists() {
    let module = "data \"external\" \"x\" { program = [\"./x\"] }\n\
        output \"o\" { value = [for f in fileset(\"../nets\", \"*\") : jsondecode(file(\"../nets/${f}\")).cidr] }\n";
    repository(&[("app/main.tf", module), ("nets/a.json", "{\"cdir\": 1}")])
        .run("check nets/a.json")
        .exits(0)
        .says("is `cdir` meant to be `cidr`?");
}

#[test]
fn a_yaml_key_that_reads_as_a_bool_is_called_that() {
    let module = "output \"o\" { value = yamldecode(file(\"s.yaml\")).on }\n";
    repository(&[("main.tf", module), ("s.yaml", "on: push\n")])
        .run("check")
        .exits(1)
        .says("YAML reads a bare `on` as `true`");
}

#[test]
fn a_file_in_a_block_that_is_switched_off_is_not_listed() {
    let with_count = |count: &str| {
        let block = format!(
            "variable \"n\" {{}}\nresource \"terraform_data\" \"a\" {{\n count = {count}\n input = jsondecode(file(\"a.json\"))\n}}\n"
        );
        listing(&repository(&[("main.tf", &block), ("a.json", "{")]), "")
    };
    assert_eq!(with_count("0"), [".:"]);
    assert_eq!(with_count("var.n"), [".:", "data-file? a.json"]);
}

/// Each module reads `data/teams.yaml` in another way, apart from the last two.
#[test]
fn the_readers_of_a_file_are_found_however_its_path_is_built() {
    let by_variable = decodes("var.path") + "variable \"path\" {}\n";
    let project = repository(&[
        ("data/teams.yaml", "{}"),
        ("data/other.yaml", "{}"),
        ("lib/main.tf", &by_variable),
        (
            "a-literal/main.tf",
            &decodes("\n  \"../data/teams.yaml\"\n"),
        ),
        (
            "b-format/main.tf",
            &decodes("format(\"%s/../data/%s.yaml\", path.module, \"teams\")"),
        ),
        (
            "c-local/main.tf",
            &(decodes("\"${local.dir}/teams.yaml\"") + "locals { dir = \"../data\" }\n"),
        ),
        ("d-tfvars/main.tf", &by_variable),
        (
            "d-tfvars/terraform.tfvars",
            "path = \"../data/teams.yaml\"\n",
        ),
        (
            "e-child/main.tf",
            "module \"m\" {\n source = \"../lib\"\n path = \"../data/teams.yaml\"\n}\n",
        ),
        (
            "f-index/main.tf",
            &decodes("yamldecode(file(\"index.yaml\")).teams"),
        ),
        ("f-index/index.yaml", "teams: ../data/teams.yaml\n"),
        (
            "g-fileset/main.tf",
            "output \"o\" { value = fileset(\"../data\", \"*.yaml\") }\n",
        ),
        ("h-link/main.tf", &decodes("\"linked/teams.yaml\"")),
        (
            "i-template/main.tf",
            "output \"o\" { value = templatefile(\"t.tpl\", {}) }\n",
        ),
        ("i-template/t.tpl", "${file(\"../data/teams.yaml\")}"),
        (
            "j-json/main.tf.json",
            "{\"output\": {\"o\": {\"value\": \"${file(\\\"../data/teams.yaml\\\")}\"}}}",
        ),
        ("y-other/main.tf", &decodes("\"../data/other.yaml\"")),
        ("z-own/main.tf", &decodes("\"teams.yaml\"")),
        ("z-own/teams.yaml", "{}"),
    ]);
    project.link("../data", "h-link/linked");
    let first_letters: String = listing(&project, "data/teams.yaml")
        .iter()
        .map(|line| &line[..1])
        .collect();
    assert_eq!(first_letters, "abcdefghij");
}

#[test]
fn checking_one_path_gives_the_runs_that_checking_everything_has_for_it() {
    let calls = "module \"m\" {\n source = \"../lib\"\n size = 1\n}\n";
    let project = repository(&[
        ("lib/main.tf", NEEDS_NUMBER.1),
        ("a/main.tf", calls),
        ("b/main.tf", NEEDS_NUMBER.1),
        ("b/envs/prod.tfvars", "size = 1\n"),
        ("c/main.tf", "variable \"name\" {}\nvariable \"team\" {}\n"),
        ("values/one.tfvars", "name = 1\nteam = 2\n"),
        ("d/main.tf", ""),
        (
            "d/tests/b.tftest.hcl",
            "run \"r\" {\n module { source = \"../b\" }\n}\n",
        ),
    ]);
    let all = listing(&project, "");
    for module in ["a", "b", "c", "lib"] {
        let own: Vec<_> = all
            .iter()
            .filter(|line| line.starts_with(&format!("{module}:")))
            .cloned()
            .collect();
        assert_eq!(listing(&project, module), own);
    }
    assert_eq!(listing(&project, "lib/main.tf"), ["a:", "lib:"]);
    assert_eq!(
        listing(&project, "values/one.tfvars"),
        ["c: values/one.tfvars"]
    );
}

#[test]
fn what_a_target_lists_as_generated_is_opaque() {
    let module = r#"
variable "size" { type = number }
output "absent" { value = jsondecode(file("net.state.json")).id }
output "stale" { value = jsondecode(file("old.state.json")).id }
output "listed" { value = tolist(fileset(".", "*.json"))[5] }
output "declared" { value = local.written_later }
output "checked" { value = tolist(fileset(".", "*.yaml"))[0] }
"#;
    let project = repository(&[
        ("app/main.tf", module),
        ("app/old.state.json", "{"),
        ("app/a.yaml", ""),
    ]);
    let target = "[[target]]\nmodule = \"app\"\nvar_files = [\"app/ci.tfvars\"]\n";
    project.write(".tfguard.toml", target);
    project.run("check").exits(1);
    let generated = "generated = [\"*.state.json\", \"{module}/ci.tfvars\", \"later.tf\"]\n";
    project.write(".tfguard.toml", &format!("{target}{generated}"));
    project.run("check --strict --fail-unchecked").exits(0);
    std::fs::remove_file(project.path("app/a.yaml")).unwrap();
    project
        .run("check")
        .exits(1)
        .says("main.tf:7")
        .says(": 1 error");
}

#[test]
fn code_that_a_unit_adds_is_followed_to_the_files_and_modules_that_it_uses() {
    let source = "terraform { source = \"../m\" }\n";
    let generate = "generate \"g\" {\n path = \"g.tf\"\n if_exists = \"overwrite\"\n contents = <<E\nmodule \"c\" { source = \"./c\" }\nE\n}\n";
    let project = repository(&[
        ("m/main.tf", ""),
        ("m/d.yaml", "{"),
        ("m/c/main.tf", NEEDS_NUMBER.1),
        ("reads/terragrunt.hcl", source),
        ("reads/own.tf", &decodes("\"d.yaml\"")),
        ("calls/terragrunt.hcl", &format!("{source}{generate}")),
    ]);
    assert!(listing(&project, "m/d.yaml").contains(&"m: reads/terragrunt.hcl".to_owned()));
    project
        .run("check m/c/main.tf")
        .exits(1)
        .says("missing-module-argument");
}

#[test]
fn a_variable_file_that_a_function_reads_checks_its_reader() {
    let project = repository(&[
        ("a/main.tf", NEEDS_NUMBER.1),
        ("a/prod.tfvars", "size = 1\n"),
        (
            "b/main.tf",
            "output \"o\" { value = file(\"../a/prod.tfvars\") }\n",
        ),
    ]);
    assert_eq!(
        listing(&project, "a/prod.tfvars"),
        ["a: a/prod.tfvars", "b:"]
    );
}
