//! `.tfguard.toml` and ignore comments.

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project};

const ODD: [(&str, &str); 2] = [
    ("app/main.tf", "variable \"v\" { type = string }\n"),
    ("app/terraform.tfvars", "v = 1.10\n"),
];

fn with_settings(settings: &str) -> Project {
    let project = Project::new(&ODD);
    project.write(".tfguard.toml", settings);
    project
}

#[test]
fn the_nearest_file_sets_levels_for_all_files_or_by_glob() {
    let project = with_settings("version = 1\n[warnings]\nlossy-conversion = \"error\"\n");
    project
        .run("-chdir=app plan")
        .exits(1)
        .says("error[lossy-conversion]");
    project.write(
        "app/.tfguard.toml",
        "version = 1\n[[override]]\nfiles = [\"*.tfvars\"]\nwarnings = { lossy-conversion = \"off\" }\n",
    );
    assert_eq!(project.run("-chdir=app plan").exits(0).stderr, "");
    project.run("check").exits(0).says("no problems");
    project.write(
        "app/.tfguard.toml",
        "version = 1\n[[override]]\nfiles = [\"other/**\"]\nwarnings = { lossy-conversion = \"off\" }\n",
    );
    project.run("check").exits(0).says("lossy-conversion");
}

#[test]
fn it_sets_the_engine_and_the_mode_unless_the_environment_does() {
    let project = with_settings("version = 1\nengine = \"terraform\"\nmode = \"strict\"\n");
    project
        .run("-chdir=app plan")
        .exits(1)
        .says("`terraform plan` was not run");
    project
        .run("TFGUARD_ENGINE=tofu -chdir=app plan")
        .says("`tofu plan` was not run");
    project.run("TFGUARD_MODE=block -chdir=app plan").exits(0);
}

#[test]
fn a_broken_file_is_a_warning_in_the_wrapper_and_a_wrong_call_in_check() {
    let broken = [
        ("mdoe = \"off\"", "did you mean `mode`?"),
        (
            "[warnings]\nlossy-convertion = \"off\"",
            "did you mean `lossy-conversion`?",
        ),
        ("engine = \"/bin/sh\"", "`engine` must be"),
        ("version = 2", "version = 1"),
        ("mode = ", "line 1"),
    ];
    for (settings, message) in broken {
        let project = with_settings(settings);
        assert!(
            project
                .run("-chdir=app plan")
                .says("warning[not-checked]")
                .says(message)
                .says("lossy-conversion")
                .reached_engine()
        );
        assert_eq!(project.run("version").stderr, "");
        project.run("check").exits(2).says(message);
    }
}

#[test]
fn a_slip_in_the_file_does_not_switch_engines() {
    let project = Project::new(&[
        NEEDS_NUMBER,
        BAD_SIZE,
        (".tfguard.toml", "engine = \"terraform\"\nmdoe = \"off\"\n"),
    ]);
    project.run("plan").says("`terraform plan` was not run");
}

#[test]
fn a_comment_silences_a_warning_on_or_below_it_and_never_an_error() {
    let project = Project::new(&ODD);
    let plan = |values: &str| {
        project.write("app/terraform.tfvars", values);
        project.run("-chdir=app plan")
    };
    assert_eq!(
        plan("v = 1.10 # tfguard:ignore lossy-conversion\n").stderr,
        ""
    );
    assert_eq!(
        plan("// tfguard:ignore duplicate-key, lossy-conversion as the API wants it\n# more\nv = 1.10\n").stderr,
        ""
    );
    plan("# tfguard:ignore lossy-conversion\n\nv = 1.10\n").says("warning[lossy-conversion]");
    plan("v = 1.10 # tfguard:ignore lossy-convertion\n").says("did you mean `lossy-conversion`?");
    plan("v = [] # tfguard:ignore wrong-type\n").exits(1);
}

/// Every later release must read this file, or migrate it.
#[test]
fn format_version_1_is_read_whole() {
    let project = with_settings(include_str!("../stored/version-1.toml"));
    project.write("app/terraform.tfvars", "v = 1.10\n");
    project.write(
        "app/extra.tf",
        "variable \"token\" {}\noutput \"o\" { value = { prod = 1 }[terraform.workspace] }\n",
    );
    project.write("app/secrets.auto.tfvars", "ENC[not HCL]");
    project.write("envs/prod.tfvars", "unused = 1\n");
    project.write("fixtures/main.tf", "broken {");
    project
        .run("check")
        .exits(0)
        .says("checked 1 module and 2 variable files: no problems");
}
