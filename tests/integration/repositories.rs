//! `check` as a gate: what it leaves out, which runs it finds, targets and the baseline.
//!
//! Which file goes with which module is in `tests/conformance/cases/repositories.cases`.

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, repository};
use serde_json::{Value, json};

const REMOTE_CALL: &str =
    "module \"net\" { source = \"git::https://user:pine-harbour@example.test/net.git\" }\n";

/// `module: input input` for each run.
pub fn runs(project: &Project, arguments: &str) -> Vec<String> {
    let list = project
        .run(&format!("check --list --format json {arguments}"))
        .exits(0)
        .json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |run: &Value| {
        let inputs: Vec<String> = run["inputs"].as_array().unwrap().iter().map(text).collect();
        format!("{}: {}", text(&run["module"]), inputs.join(" "))
            .trim_end()
            .to_owned()
    };
    list["checked"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn what_is_not_checked_is_counted_listed_and_can_fail() {
    let project = Project::new(&[
        ("app/main.tf", &format!("{}{REMOTE_CALL}", NEEDS_NUMBER.1)),
        ("app/prod.tfvars", "size = 1\n"),
        ("old/x.tfvars", "colour = 1\nshape = 2\n"),
    ]);
    project
        .run("check --strict")
        .exits(0)
        .says("no problems; 1 variable file and 1 module call not checked");
    project.run("check --fail-unchecked").exits(1);
    project
        .run("check --list")
        .exits(0)
        .says("app\n  with app/prod.tfvars (inside the module)\n")
        .says("old/x.tfvars: no module fits")
        .lacks("pine-harbour");

    let report = project.run("check --format json").json();
    assert_eq!(
        report["checked"],
        json!([{ "module": "app", "inputs": ["app/prod.tfvars"] }])
    );
    let unchecked = report["unchecked"].as_array().unwrap().iter();
    let unchecked: Vec<_> = unchecked
        .map(|it| json!([it["kind"], it["filename"]]))
        .collect();
    assert_eq!(
        json!(unchecked),
        json!([
            ["variable-file", "old/x.tfvars"],
            ["module-call", "app/main.tf"]
        ])
    );

    project.write(".tfguard.toml", "exclude = [\"old\"]\n");
    project.write("app/main.tf", NEEDS_NUMBER.1);
    project
        .run("check --fail-unchecked")
        .exits(0)
        .says(": no problems\n");
}

#[test]
fn what_is_past_a_limit_is_unchecked_even_with_its_warning_off() {
    let nested = format!("v = {}{}\n", "[".repeat(300), "]".repeat(300));
    let project = Project::new(&[
        ("main.tf", "variable \"v\" {}\n"),
        ("prod.tfvars", &nested),
        (".tfguard.toml", "[warnings]\nnot-checked = \"off\"\n"),
    ]);
    let report = project
        .run("check --format json --fail-unchecked")
        .exits(1)
        .json();
    assert_eq!(report["unchecked"][0]["kind"], "limit");
    assert_eq!(report["unchecked"][0]["filename"], "prod.tfvars");
}

#[test]
fn a_folder_is_checked_with_files_that_lie_outside_it() {
    let project = Project::new(&[
        (".git/HEAD", ""),
        ("components/app/main.tf", NEEDS_NUMBER.1),
        ("components/dns/main.tf", NEEDS_NUMBER.1),
        ("environments/app/prod.tfvars", BAD_SIZE.1),
        ("elsewhere/.tfguard.toml", "broken"),
        ("elsewhere/main.tf", ""),
    ]);
    project
        .run("check components/app")
        .exits(1)
        .says("environments/app/prod.tfvars:1:8");
    project.run("check components/dns").exits(0);
    project
        .run("check")
        .exits(2)
        .says("elsewhere/.tfguard.toml");
}

#[test]
fn a_guessed_pair_gives_no_error_and_a_tests_files_are_not_guessed_at() {
    let module = format!(
        "{}variable \"a\" {{}}\nvariable \"b\" {{}}\n",
        NEEDS_NUMBER.1
    );
    let values = format!("{}a = 1\nb = 1\n", BAD_SIZE.1);
    let project = Project::new(&[
        ("app/main.tf", &module),
        ("templates/app/main.tf", &module),
        ("envs/prod.tfvars", &format!("{values}strange = 1\n")),
        ("tests/case/one.tfvars", &values),
        (
            "tests/fixtures/part.tf",
            "output \"o\" { value = var.from_the_harness }\n",
        ),
    ]);
    project
        .run("check")
        .exits(0)
        .says("warning[wrong-type]")
        .says("1 variable file and 1 folder not checked");
    project.write("envs/prod.tfvars", &values);
    project.run("check").exits(1);
}

#[test]
fn layers_go_from_the_most_general_to_the_most_particular() {
    let module = "variable \"a\" {}\nvariable \"b\" {}\nvariable \"c\" {}\n";
    let project = Project::new(&[
        ("stacks/app/main.tf", module),
        ("stacks/app/envs/dev.tfvars", "c = 1\n"),
        ("stacks/app/envs/prod.tfvars", "c = 1\n"),
        ("vars/global.tfvars", "a = 1\n"),
        ("vars/production/common.tfvars", "b = 1\n"),
    ]);
    assert_eq!(
        runs(&project, ""),
        [
            "stacks/app: vars/global.tfvars stacks/app/envs/dev.tfvars",
            "stacks/app: vars/global.tfvars vars/production/common.tfvars stacks/app/envs/prod.tfvars"
        ]
    );
}

#[test]
fn a_mistake_in_a_linked_file_is_told_once() {
    let project = Project::new(&[("shared/a.tf", "variable \"v\" { type = strng }\n")]);
    for module in ["one", "two"] {
        project.write(&format!("{module}/main.tf"), "");
        project.link("../shared/a.tf", &format!("{module}/a.tf"));
    }
    project
        .run("check shared/a.tf")
        .exits(1)
        .says("2 modules and 0 variable files: 1 error\n");
}

#[test]
fn a_stack_beside_those_that_link_to_shared_declarations_is_named_as_not_checked() {
    let project = Project::new(&[
        ("environments/variables.tf", NEEDS_NUMBER.1),
        ("environments/prod/prod.tfvars", "size = 1\n"),
        ("stacks/app/main.tf", ""),
        ("stacks/dns/main.tf", "variable \"size\" { default = 1 }\n"),
    ]);
    project.link("../../environments/variables.tf", "stacks/app/variables.tf");
    project.run("check --fail-unchecked").exits(0);
    project.write("stacks/dns/main.tf", NEEDS_NUMBER.1);
    project.run("check --fail-unchecked").exits(1);
    project
        .run("check --list")
        .says("prod.tfvars: it may also be for `stacks/dns`, which requires `var.size`");

    project.write("stacks/web/main.tf", "");
    project.link("../../environments/variables.tf", "stacks/web/variables.tf");
    project.write("stacks/dns/zone.tf", "variable \"zone\" {}\n");
    project.write(
        "environments/prod/prod.tfvars",
        "size = 1\nzone = 2\nzoen = 3\n",
    );
    project
        .run("check")
        .says("`zoen` is not a declared")
        .says("1 warning");
}

#[test]
fn a_finding_in_code_names_the_inputs_that_it_arises_with() {
    let module = "variable \"on\" {}\nvariable \"zone\" { default = null }\noutput \"o\" { value = \"a.${var.zone}\" }\n";
    let project = Project::new(&[
        ("main.tf", module),
        ("dev.tfvars", "on = 1\nzone = \"z\"\n"),
        ("prod.tfvars", "on = 1\n"),
    ]);
    project
        .run("check")
        .exits(0)
        .says("this arises with `prod.tfvars`\n");
}

#[test]
fn a_target_expands_over_modules_and_environments() {
    let module = "output \"o\" { value = { dev = 1, prod = 2 }[terraform.workspace] }\n";
    let target = "[[target]]\nmodule = \"stacks/*\"\nworkspace = \"{env}\"\n\
                  var_files = [\"envs/{env}/{env}.tfvars\", \"{module}/{env}.tfvars\"]\n";
    let project = Project::new(&[
        (".tfguard.toml", target),
        ("envs/dev/dev.tfvars", ""),
        ("envs/prod/prod.tfvars", ""),
        ("stacks/a/main.tf", module),
        ("stacks/a/dev.tfvars", ""),
        ("stacks/a/prod.tfvars", ""),
        ("stacks/b/main.tf", module),
        ("stacks/b/prod.tfvars", ""),
    ]);
    assert_eq!(
        runs(&project, ""),
        [
            "stacks/a: envs/dev/dev.tfvars stacks/a/dev.tfvars",
            "stacks/a: envs/prod/prod.tfvars stacks/a/prod.tfvars",
            "stacks/b: envs/prod/prod.tfvars stacks/b/prod.tfvars"
        ]
    );
    project.run("check --strict").exits(0);
    project.write(".tfguard.toml", "[[target]]\nmodule = \"stack/*\"\n");
    project
        .run("check")
        .exits(2)
        .says("`stack/*` matches no module");
}

#[test]
fn a_targets_path_that_exists_is_no_pattern() {
    let project = Project::new(&[
        (
            ".tfguard.toml",
            "version = 1\n[[target]]\nmodule = \"app[1]\"\nvar_files = [\"{env}.tfvars\"]\n",
        ),
        ("app[1]/main.tf", NEEDS_NUMBER.1),
        ("app1/main.tf", ""),
        ("{env}.tfvars", "size = 1\n"),
    ]);
    assert_eq!(runs(&project, ""), ["app1:", "app[1]: {env}.tfvars"]);
}

const OLD_VALUES: &str = "ports = [\"pine-harbour\", \"ssh\"]\nretired = 1\n";

fn with_old_findings() -> Project {
    Project::new(&[
        (
            "app/main.tf",
            "variable \"ports\" { type = tuple([number, bool]) }\nvariable \"size\" { type = number }\noutput \"o\" { value = var.gone }\n",
        ),
        ("app/prod.tfvars", OLD_VALUES),
        ("code/main.tf", NEEDS_NUMBER.1),
        (
            "live/terragrunt.hcl",
            "terraform { source = \"../code\" }\ninputs = { size = \"large\" }\n",
        ),
    ])
}

#[test]
fn the_stored_baseline_is_what_is_written_and_hides_only_what_it_lists() {
    let stored = std::fs::read_to_string(repository("tests/stored/baseline-1.json")).unwrap();
    let project = with_old_findings();
    project
        .run("check --baseline old.json")
        .exits(2)
        .says("--update-baseline");
    project
        .run("check --baseline old.json --update-baseline")
        .exits(0);
    assert_eq!(project.read("old.json"), stored);

    project.write("app/prod.tfvars", &format!("# moved\n\n{OLD_VALUES}"));
    project
        .run("check --strict --baseline old.json")
        .exits(0)
        .says("no problems beyond the 5 in the baseline");
    project
        .run("-chdir=app check --strict --baseline ../old.json")
        .exits(0);

    project.write(
        "app/prod.tfvars",
        &format!("{OLD_VALUES}size = \"large\"\n"),
    );
    project
        .run("check --baseline old.json")
        .exits(1)
        .says("app/prod.tfvars:3:8")
        .says(": 1 error beyond");
}

#[test]
fn a_file_whose_syntax_error_is_in_the_baseline_is_not_called_fine() {
    let project = Project::new(&[NEEDS_NUMBER, ("prod.tfvars", "size = [\n")]);
    project
        .run("check --baseline old.json --update-baseline")
        .exits(0)
        .says("1 unparsed file not checked");
    project
        .run("check --baseline old.json --list")
        .says("prod.tfvars: the baseline hides");
    let report = project
        .run("check --baseline old.json --fail-unchecked --format json")
        .exits(1)
        .json();
    assert_eq!(report["unchecked"][0]["kind"], "syntax-error");
    assert_eq!(report["unchecked"][0]["filename"], "prod.tfvars");
}

#[test]
fn updating_a_part_of_the_baseline_keeps_the_rest() {
    let project = with_old_findings();
    project
        .run("check --baseline old.json --update-baseline")
        .exits(0);
    project.write("app/prod.tfvars", "ports = [1, true]\n");
    project
        .run("check app --baseline old.json --update-baseline")
        .exits(0);
    let baseline = project.read("old.json");
    assert!(
        baseline.contains("inputs.size") && !baseline.contains("ports"),
        "{baseline}"
    );
}

#[test]
fn a_file_that_is_no_baseline_of_this_version_is_neither_used_nor_replaced() {
    let project = with_old_findings();
    project.write("new.json", "{\"version\": 2}");
    project
        .run("check --baseline new.json")
        .exits(2)
        .says("a newer tfguard");
    project
        .run("check --baseline app/prod.tfvars --update-baseline")
        .exits(2)
        .says("is not a baseline");
    assert_eq!(project.read("app/prod.tfvars"), OLD_VALUES);
}

#[test]
fn statistics_count_by_code() {
    let project = with_old_findings();
    let rows = "     3  error    wrong-type\n     1  error    undeclared-reference\n     1  warning  undeclared-variable\ntfguard: ";
    assert!(
        project
            .run("check --statistics")
            .exits(1)
            .stdout
            .starts_with(rows)
    );
    let counts = project.run("check --statistics --format json").json();
    assert_eq!(
        counts[0],
        json!({ "code": "wrong-type", "severity": "error", "count": 3 })
    );
}

#[test]
fn a_named_data_file_checks_the_modules_that_read_it() {
    let reader =
        "output \"o\" { value = yamldecode(file(\"${path.module}/../data/a.yaml\")).size }\n";
    let project = Project::new(&[
        ("child/main.tf", reader),
        ("root/main.tf", "module \"c\" { source = \"../child\" }\n"),
        (
            "other/main.tf",
            "output \"o\" { value = file(\"../data/b.yaml\") }\n",
        ),
        ("data/a.yaml", "size: 1\n"),
        ("data/b.yaml", ""),
        ("child/README.md", ""),
    ]);
    assert_eq!(runs(&project, "data/a.yaml"), ["child:", "root:"]);
    assert_eq!(runs(&project, "child/README.md"), [""; 0]);
}

const NOT_A_NUMBER: &str = "size = \"many\"\n";

#[test]
fn excluding_a_module_s_code_leaves_its_variable_file_checked() {
    let settings = (".tfguard.toml", "exclude = [\"main.tf\"]\n");
    let project = Project::new(&[NEEDS_NUMBER, ("terraform.tfvars", NOT_A_NUMBER), settings]);
    project.run("check").exits(1).says("wrong-type");
}

#[test]
fn a_tag_in_a_comment_makes_no_template() {
    let values = ("terraform.tfvars", "# from {% x %}\nsize = = 1\n");
    Project::new(&[NEEDS_NUMBER, values]).run("check").exits(1);
}

#[test]
fn a_target_s_shared_file_is_no_environment() {
    let target =
        "[[target]]\nmodule = \".\"\nvar_files = [\"envs/common.tfvars\", \"envs/{env}.tfvars\"]\n";
    let project = Project::new(&[
        NEEDS_NUMBER,
        (".tfguard.toml", target),
        ("envs/common.tfvars", ""),
        ("envs/prod.tfvars", "size = 1\n"),
    ]);
    project.run("check").exits(0);
}

#[test]
fn a_hook_that_writes_a_variable_file_may_replace_an_input() {
    let hook = "terraform {\n  before_hook \"h\" {\n    commands = [\"plan\"]\n    execute = [\"cp\", \"x\", \"x.auto.tfvars\"]\n  }\n}\n";
    let inputs = "inputs = { size = \"set-by-hook\" }\n";
    let project = Project::new(&[NEEDS_NUMBER, ("terragrunt.hcl", inputs)]);
    project.run("check").exits(1);
    project.write("terragrunt.hcl", &format!("{hook}{inputs}"));
    project.run("check").exits(0).says("warning[wrong-type]");
}

#[test]
fn generated_text_shows_only_what_is_at_fault() {
    let unit = r#"
locals { password = "elm" }
generate "p" {
  path      = "p.tf"
  if_exists = "overwrite"
  contents  = "locals { dsn = [\"${local.password}\", var.nope] }"
}
"#;
    let project = Project::new(&[("main.tf", ""), ("terragrunt.hcl", unit)]);
    project.run("check").says("var.nope").lacks("elm");
}

#[test]
fn a_module_in_the_data_folder_is_not_the_users_to_mend() {
    let call = "module \"net\" {\n source = \"acme/net/aws\"\n version = \"1.0.0\"\n}\n";
    let manifest = r#"{"Modules":[{"Key":"net","Source":"acme/net/aws","Version":"1.0.0","Dir":"data/modules/net"}]}"#;
    let project = Project::new(&[
        ("main.tf", call),
        ("data/modules/modules.json", manifest),
        (
            "data/modules/net/main.tf",
            "variable \"size\" { default = 1 }\noutput \"o\" { value = var.sise }\n",
        ),
    ]);
    let report = project
        .run("TF_DATA_DIR=data TFGUARD_FORMAT=json plan")
        .exits(1);
    report.says("undeclared-reference").lacks("\"edits\"");
}

#[test]
fn a_misspelt_ignore_comment_leaves_nothing_unchecked() {
    let values = (
        "terraform.tfvars",
        "size = 1 # tfguard:ignore no-such-code\n",
    );
    let run = Project::new(&[NEEDS_NUMBER, values]).run("check --fail-unchecked");
    run.exits(0).says("silences nothing");
}

#[test]
fn updating_one_root_keeps_what_others_find_in_a_shared_module() {
    let shared = "variable \"n\" {}\noutput \"o\" { value = [var.n > 0 ? upper([]) : 1, var.n > 1 ? lower([]) : 1] }\n";
    let call = |n: u8| format!("module \"m\" {{\n source = \"../shared\"\n n = {n}\n}}\n");
    let project = Project::new(&[
        ("shared/main.tf", shared),
        ("a/main.tf", &call(1)),
        ("b/main.tf", &call(2)),
    ]);
    project
        .run("check --baseline old.json --update-baseline")
        .exits(0)
        .says("the 2 in the baseline");
    project
        .run("check a --baseline old.json --update-baseline")
        .exits(0);
    project.run("check --baseline old.json").exits(0);
}

#[test]
fn a_shared_file_that_a_target_keeps_from_a_module_is_not_called_checked() {
    let target = "[[target]]\nmodule = \"stacks/*\"\n\
                  var_files = [\"common.tfvars\", \"{module}/{env}.tfvars\"]\n";
    let project = Project::new(&[
        (".tfguard.toml", target),
        ("common.tfvars", "size = \"large\"\n"),
        ("stacks/a/main.tf", "variable \"size\" { type = string }\n"),
        ("stacks/a/dev.tfvars", ""),
        ("stacks/b/main.tf", "variable \"size\" { type = number }\n"),
        ("stacks/c/main.tf", "variable \"other\" {}\n"),
    ]);
    project
        .run("check --list --fail-unchecked")
        .exits(1)
        .says("finds no `{env}` for `stacks/b`")
        .lacks("for `stacks/c`");
    project.write("stacks/b/dev.tfvars", "size = 1\n");
    project.run("check --fail-unchecked").exits(0);
}
