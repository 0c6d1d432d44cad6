//! Which runs each layout of a repository gives, as one table.

use crate::support::Project;
use serde_json::Value;

const SIZE: &str = "variable \"size\" { type = number }\nvariable \"zone\" { default = \"a\" }\n";
const NAME: &str = "variable \"name\" {}\nvariable \"team\" {}\n";
const CALLS_NET: &str =
    "variable \"size\" {}\nmodule \"net\" {\n source = \"../modules/net\"\n size = var.size\n}\n";
const SETS_SIZE: &str = "size = 1\nzone = \"b\"\n";
const SETS_NAME: &str = "name = \"n\"\nteam = \"t\"\n";

type Files = &'static [(&'static str, &'static str)];

/// What it shows, the files, and the lines that [`listing`] must give.
const TABLE: &[(&str, Files, &[&str])] = &[
    (
        "files inside a module",
        &[
            ("app/main.tf", SIZE),
            ("app/envs/dev.tfvars", SETS_SIZE),
            ("app/envs/prod.tfvars", SETS_SIZE),
        ],
        &["app: app/envs/dev.tfvars", "app: app/envs/prod.tfvars"],
    ),
    (
        "an automatic file goes under each named one",
        &[
            ("main.tf", SIZE),
            ("terraform.tfvars", SETS_SIZE),
            ("prod.tfvars", SETS_SIZE),
        ],
        &[".: terraform.tfvars prod.tfvars"],
    ),
    (
        "a path names one of two modules that are alike",
        &[
            ("stacks/web/main.tf", SIZE),
            ("stacks/db/main.tf", SIZE),
            ("vars/prod/web.tfvars", SETS_SIZE),
        ],
        &["stacks/db:", "stacks/web: vars/prod/web.tfvars"],
    ),
    (
        "a shared file goes under each environment",
        &[
            ("app/main.tf", SIZE),
            ("envs/common.tfvars", SETS_SIZE),
            ("envs/dev.tfvars", SETS_SIZE),
            ("envs/prod.tfvars", SETS_SIZE),
        ],
        &[
            "app: envs/common.tfvars envs/dev.tfvars",
            "app: envs/common.tfvars envs/prod.tfvars",
        ],
    ),
    (
        "files of one folder that set different names go together",
        &[
            ("main.tf", SIZE),
            ("prod/compute.tfvars", "size = 1\n"),
            ("prod/network.tfvars", "zone = \"b\"\n"),
        ],
        &[".: prod/compute.tfvars prod/network.tfvars"],
    ),
    (
        "only the names tell",
        &[
            ("web/main.tf", SIZE),
            ("people/main.tf", NAME),
            ("values/one.tfvars", SETS_NAME),
        ],
        &["people: values/one.tfvars", "web:"],
    ),
    (
        "a file for prod is not for the module in dev",
        &[
            ("dev/main.tf", SIZE),
            ("prod/main.tf", SIZE),
            ("vars/prod.tfvars", SETS_SIZE),
        ],
        &["dev:", "prod: vars/prod.tfvars"],
    ),
    (
        "a module that is called gets no file by its names",
        &[
            ("app/main.tf", CALLS_NET),
            ("modules/net/main.tf", SIZE),
            ("envs/prod.tfvars", "size = 1\n"),
        ],
        &["app: envs/prod.tfvars", "modules/net:"],
    ),
    (
        "a backend's options are no variables",
        &[
            ("main.tf", SIZE),
            ("backend.tfvars", "bucket = \"b\"\nkey = \"k\"\n"),
        ],
        &[".:", "variable-file? backend.tfvars"],
    ),
    (
        "a target lists its workspaces",
        &[
            (
                ".tfguard.toml",
                "[[target]]\nmodule = \"apps/*\"\nenvs = [\"test\", \"live\"]\nworkspace = \"{name}-{env}\"\nvar_files = [\"{name}.tfvars\"]\n",
            ),
            ("apps/shop/main.tf", SIZE),
            ("shop.tfvars", SETS_SIZE),
        ],
        &[
            "apps/shop: shop.tfvars @shop-test",
            "apps/shop: shop.tfvars @shop-live",
        ],
    ),
    (
        "one of a target's envs has no file",
        &[
            (
                ".tfguard.toml",
                "[[target]]\nmodule = \".\"\nenvs = [\"test\", \"live\"]\nvar_files = [\"{env}.tfvars\"]\n",
            ),
            ("main.tf", SIZE),
            ("test.tfvars", SETS_SIZE),
        ],
        &[".: test.tfvars", "variable-file? live.tfvars"],
    ),
    (
        "Atlantis passes the arguments of a workflow, and then the workspace's own file",
        &[
            (
                "atlantis.yaml",
                "version: 3\nprojects:\n- &base {dir: /app, workspace: prod, workflow: w}\n- {<<: *base, workspace: qa}\nworkflows:\n  w:\n    plan:\n      steps:\n      - init\n      - plan: {extra_args: [\"-var-file ../v/${WORKSPACE}.tfvars\", \"-lock=false\"]}\n",
            ),
            ("app/main.tf", SIZE),
            ("other/main.tf", SIZE),
            ("app/env/prod.tfvars", SETS_SIZE),
            ("v/prod.tfvars", SETS_SIZE),
        ],
        &[
            "app: v/prod.tfvars app/env/prod.tfvars @prod",
            "app: @qa",
            "other:",
            "variable-file? v/qa.tfvars",
        ],
    ),
    (
        "an Atlantis step calls the engine itself",
        &[
            (
                "atlantis.yaml",
                "\u{feff}projects:\r\n- {name: b7, dir: \"stacks/*\", workflow: w}\r\nworkflows:\r\n  w:\r\n    plan:\r\n      steps:\r\n      - env: {name: ZONE, value: eu}\r\n      - run: tofu workspace select -or-create $ZONE && tofu plan -out $PLANFILE -var-file=../../$PROJECT_NAME.tfvars -var zone=$PULL_NUM > log\r\n",
            ),
            ("stacks/a/main.tf", SIZE),
            ("b7.tfvars", SETS_SIZE),
        ],
        &["stacks/a: b7.tfvars @eu"],
    ),
    (
        "names decide where the Atlantis server defines the workflow",
        &[
            (
                "atlantis.yaml",
                "projects:\n- {dir: ., workflow: on-server}\n",
            ),
            ("main.tf", SIZE),
            ("prod.tfvars", SETS_SIZE),
        ],
        &[".: prod.tfvars"],
    ),
    (
        "a project whose folder holds no module",
        &[
            ("atlantis.yaml", "projects: [{dir: ap}]\n"),
            ("app/main.tf", SIZE),
        ],
        &["app:", "folder? ap"],
    ),
    (
        "a project file that does not parse",
        &[("atlantis.yaml", "projects: [\n"), ("main.tf", SIZE)],
        &[".:", "data-file? atlantis.yaml"],
    ),
    (
        "Digger lists projects, and generates them",
        &[
            (
                "digger.yml",
                "projects:\n- {name: a, dir: a, workspace: live, workflow: w}\ngenerate_projects:\n  blocks:\n  - {include: \"more/**\", exclude: \"more/c\", workspace: test}\nworkflows:\n  w:\n    plan:\n      steps:\n      - init\n      - plan:\n        extra_args: [\"-var-file=../x.tfvars\"]\n",
            ),
            ("a/main.tf", SIZE),
            ("more/b/main.tf", SIZE),
            ("more/c/main.tf", SIZE),
            ("x.tfvars", SETS_SIZE),
        ],
        &["a: x.tfvars @live", "more/b: @test", "more/c:"],
    ),
    (
        "Atmos and Terraform Stacks are not read",
        &[
            ("atmos.yaml", "base_path: .\nstacks:\n  base_path: stacks\n"),
            ("stacks/orgs/prod.yaml", "vars: {}\n"),
            ("components/app/main.tf", SIZE),
            ("deployments.tfdeploy.hcl", ""),
        ],
        &[
            "components/app:",
            "data-file? deployments.tfdeploy.hcl",
            "data-file? stacks/orgs/prod.yaml",
        ],
    ),
];

/// `module: input input @workspace` for each run, and then `kind? file` for each thing that is not checked.
pub fn listing(project: &Project, arguments: &str) -> Vec<String> {
    let list = project
        .run(&format!("check --format json {arguments}"))
        .json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut lines = Vec::new();
    for run in list["checked"].as_array().unwrap() {
        let mut words = vec![text(&run["module"]) + ":"];
        words.extend(run["inputs"].as_array().unwrap().iter().map(text));
        words.extend(run["workspace"].as_str().map(|name| format!("@{name}")));
        lines.push(words.join(" "));
    }
    for left_out in list["unchecked"].as_array().unwrap() {
        lines.push(format!(
            "{}? {}",
            text(&left_out["kind"]),
            text(&left_out["filename"])
        ));
    }
    lines
}

#[test]
fn each_layout_gives_its_runs() {
    let mut wrong = Vec::new();
    for (about, files, expected) in TABLE {
        let project = Project::new(files);
        project.write(".git/HEAD", "");
        let listed = listing(&project, "--list");
        if listed != *expected {
            wrong.push(format!("{about}: {listed:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_projects_findings_are_errors_unless_a_step_may_rewrite_its_files() {
    let project = Project::new(&[("main.tf", SIZE), ("b7.tfvars", "size = \"large\"\n")]);
    let with_step = |step: &str| {
        let steps = format!("[{{run: {step}}}, {{plan: {{extra_args: [-var-file, b7.tfvars]}}}}]");
        project.write("atlantis.yaml", &format!("projects: [{{dir: ., workflow: w}}]\nworkflows: {{w: {{plan: {{steps: {steps}}}}}}}\n"));
        project.run("check atlantis.yaml")
    };
    with_step("rm -rf .terraform").exits(1);
    with_step("tofu fmt -check").exits(1).says("b7.tfvars:1:8");
    with_step("./fill").exits(0).says("warning[wrong-type]");
}

#[test]
fn a_value_that_a_workflow_sets_is_checked_and_its_file_is_named() {
    let workflow = "{w: {plan: {steps: [{env: {name: TF_VAR_size, value: many}}, plan]}}}";
    let projects = format!("projects: [{{dir: ., workflow: w}}]\nworkflows: {workflow}\n");
    let project = Project::new(&[("main.tf", SIZE), ("atlantis.yaml", &projects)]);
    project
        .run("check")
        .exits(1)
        .says("<env TF_VAR_size>")
        .says("in `atlantis.yaml` sets this");
}
