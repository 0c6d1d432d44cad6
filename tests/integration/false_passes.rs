//! `check` must not pass what it has not checked.

use crate::hooks::{committed, git};
use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project};
use std::os::unix::ffi::OsStrExt;

const TAKES_TEXT: &str = "variable \"size\" { type = string }\n";

fn calls(source: &str, size: &str) -> String {
    format!("module \"m\" {{\n source = \"{source}\"\n size = {size}\n}}\n")
}

#[test]
fn checking_nothing_at_all_fails_with_fail_unchecked() {
    let project = Project::new(&[("infra/README.md", "")]);
    project.run("check infra").exits(0);
    for line in [
        "check --fail-unchecked infra",
        "check --fail-unchecked --list",
    ] {
        project.run(line).exits(1);
    }
}

#[test]
fn a_changed_module_is_checked_with_its_callers_however_they_reach_it() {
    let project = Project::new(&[
        (".tfguard.toml", "exclude = [\"middle\"]\n"),
        ("lib/net/main.tf", NEEDS_NUMBER.1),
        ("by-link/main.tf", &calls("../link/net", "\"big\"")),
        (
            "by-backslash/main.tf",
            &calls("..\\\\lib\\\\net", "\"big\""),
        ),
        ("by-excluded/main.tf", &calls("../middle", "\"big\"")),
        (
            "middle/main.tf",
            &(TAKES_TEXT.to_owned() + &calls("../lib/net", "var.size")),
        ),
    ]);
    project.link("lib", "link");
    let run = project.run("check lib/net/main.tf --format short").exits(1);
    run.says("by-link/main.tf:3")
        .says("by-backslash/main.tf:3")
        .says("by-excluded/main.tf:3");
}

#[test]
fn a_setting_that_can_do_nothing_gets_a_warning_and_the_rest_applies() {
    let module = "variable \"v\" { type = string }\noutput \"o\" { value = { shop-dev = 1 }[terraform.workspace] }\n";
    let project = Project::new(&[("main.tf", module), ("terraform.tfvars", "v = 1.10\n")]);
    let target = "[[target]]\nmodule = \".\"";
    for (settings, place, message) in [
        (
            "wrong-type = \"off\"".to_owned(),
            "3:1",
            "`wrong-type` is an error",
        ),
        (
            "[[override]]\nwarnings = { duplicate-key = \"off\" }".to_owned(),
            "3:1",
            "has no `files`",
        ),
        (
            "[[override]]\nfiles = [\"a\"]".to_owned(),
            "3:1",
            "has no `warnings`",
        ),
        (
            format!("{target}\nworkspace = \"shop-{{env}}\""),
            "5:1",
            "`{env}` has no values",
        ),
        (
            format!("{target}\nworkspace = \"{{stage}}\""),
            "5:1",
            "`{stage}` stands for nothing",
        ),
        (
            format!("{target}\nvar_files = [\"{{env}}/a.tfvars\"]"),
            "5:1",
            "checks nothing",
        ),
        (
            format!("{target}\nenvs = [\"a\"]\nworkspace = \"shop-dev\""),
            "5:1",
            "nothing uses",
        ),
    ] {
        project.write(
            ".tfguard.toml",
            &format!("[warnings]\nlossy-conversion = \"off\"\n{settings}\n"),
        );
        let run = project.run("check --format short").exits(0);
        run.says(&format!(".tfguard.toml:{place}: warning"))
            .says(message)
            .says(": 1 warning");
    }
    project.write(".tfguard.toml", "[warnings]\nlossy-conversion = \"off\"\nmissing-key = \"off\" # tfguard:ignore not-checked\n");
    project.run("check --strict").exits(0);
}

#[test]
fn an_input_that_is_partly_checked_is_not_also_counted_as_unchecked() {
    let unit = "terraform { source = \"../m\" }\ninputs = jsondecode(run_cmd(\"inputs\"))\n";
    let project = Project::new(&[("m/main.tf", NEEDS_NUMBER.1), ("a/terragrunt.hcl", unit)]);
    project
        .run("check")
        .says("1 Terragrunt unit checked only in part")
        .lacks("not checked");
}

#[test]
#[ignore = "needs git"]
fn a_submodule_that_moves_on_checks_the_modules_that_call_into_it() {
    let library = committed(&[
        ("net/main.tf", TAKES_TEXT),
        ("net/zones.yaml", "first: a\n"),
    ]);
    let reader = "output \"o\" { value = yamldecode(file(\"../vendor/net/zones.yaml\")).first }\n";
    let project = committed(&[
        ("app/main.tf", &calls("../vendor/net", "\"big\"")),
        ("dns/main.tf", reader),
    ]);
    let source = library.path("").display().to_string();
    git(
        &project,
        &[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            &source,
            "vendor",
        ],
    )
    .exits(0);
    git(&project, &["commit", "-m", "Add"]).exits(0);
    project.write("vendor/net/main.tf", NEEDS_NUMBER.1);
    project.write("vendor/net/zones.yaml", "other: a\n");
    git(&project, &["-C", "vendor", "commit", "-am", "Move on"]).exits(0);
    git(&project, &["add", "vendor"]).exits(0);
    git(&project, &["config", "diff.ignoreSubmodules", "all"]).exits(0);
    for option in ["--staged", "--since HEAD", "--pre-commit"] {
        project
            .run(&format!("check {option}"))
            .exits(1)
            .says("app/main.tf:3")
            .says("zones.yaml:1");
    }
}

#[test]
#[ignore = "needs git"]
fn a_deletion_in_the_range_that_pre_commit_names_is_checked() {
    let project = committed(&[
        ("main.tf", "output \"o\" { value = file(\"teams.yaml\") }\n"),
        ("teams.yaml", ""),
    ]);
    git(&project, &["rm", "teams.yaml"]).exits(0);
    git(&project, &["commit", "-m", "Delete"]).exits(0);
    project.run("check --pre-commit --fail-unchecked").exits(0);
    let in_range = "PRE_COMMIT_FROM_REF=HEAD~1 PRE_COMMIT_TO_REF=HEAD check --pre-commit";
    project.run(in_range).exits(1).says("a file that exists");
}

#[test]
#[ignore = "needs git"]
fn a_staged_folder_whose_name_is_not_utf_8_keeps_its_findings() {
    let project = committed(&[("README.md", "")]);
    project.write("new/main.tf", NEEDS_NUMBER.1);
    project.write("new/terraform.tfvars", BAD_SIZE.1);
    let name = std::ffi::OsStr::from_bytes(b"caf\xe9");
    std::fs::rename(project.path("new"), project.path("").join(name)).unwrap();
    git(&project, &["add", "."]).exits(0);
    project.run("check --staged").exits(1).says("wrong-type");
}

#[test]
#[ignore = "needs git"]
fn an_ignore_file_above_the_repository_does_not_excuse_a_deletion() {
    let reader = "output \"o\" { value = file(\"a.txt\") }\n";
    let project = Project::new(&[
        (".gitignore", "*\n"),
        ("r/main.tf", reader),
        ("r/a.txt", ""),
    ]);
    for line in ["init -q", "add .", "commit -m Start", "rm a.txt"] {
        let words: Vec<&str> = ["-C", "r"].into_iter().chain(line.split(' ')).collect();
        git(&project, &words).exits(0);
    }
    let mut check = project.command(crate::support::TFGUARD);
    check
        .current_dir(project.path("r"))
        .args(["check", "--staged"]);
    crate::support::Run::of(&mut check).exits(1);
}

/// Commits links, each as its target and its name.
fn commit_links(project: &Project, links: &[(&str, &str)]) {
    for (target, name) in links {
        project.link(target, name);
    }
    git(project, &["add", "."]).exits(0);
    git(project, &["commit", "-m", "Link"]).exits(0);
}

#[test]
#[ignore = "needs git"]
fn deleting_what_a_link_leads_to_is_an_error_where_the_link_is_used() {
    let reader = "output \"o\" { value = [var.size, file(\"note.txt\")] }\n";
    let project = committed(&[
        ("app/main.tf", reader),
        ("shared/variables.tf", NEEDS_NUMBER.1),
        ("texts/note.txt", ""),
    ]);
    commit_links(
        &project,
        &[
            ("shared", "alias"),
            ("../alias/variables.tf", "app/variables.tf"),
            ("../texts/note.txt", "app/note.txt"),
        ],
    );
    for (file, message) in [
        ("shared/variables.tf", "`app/variables.tf` is a link to"),
        ("texts/note.txt", "a file that exists"),
    ] {
        git(&project, &["reset", "--hard"]).exits(0);
        git(&project, &["rm", file]).exits(0);
        for line in ["check --staged", "check --since HEAD"] {
            project.run(line).exits(1).says(message);
        }
        // Without a change to show that it is gone for good, a pipeline may still write it.
        project.run("check").exits(0);
    }
}

#[test]
#[ignore = "needs git"]
fn moving_a_module_that_is_still_called_is_an_error() {
    let project = committed(&[
        ("app/main.tf", &calls("../modules/net", "1")),
        ("app/later.tf", "module \"made\" { source = \"../made\" }\n"),
        ("modules/net/main.tf", NEEDS_NUMBER.1),
    ]);
    git(&project, &["mv", "modules/net", "modules/network"]).exits(0);
    for line in ["check --staged", "check --since HEAD", "impact"] {
        let run = project.run(line).exits(1).says("app/main.tf:2:11");
        run.says("`module.m` calls a module that this change deletes")
            .says("1 error");
    }
    project.write("app/main.tf", &calls("../modules/network", "1"));
    project.run("check --since HEAD").exits(0);
}

#[test]
#[ignore = "needs git"]
fn a_module_is_deleted_with_its_last_file_unless_it_is_generated_from_now_on() {
    let project = committed(&[
        ("app/main.tf", &calls("./net", "1")),
        ("modules/net/main.tf", NEEDS_NUMBER.1),
        ("modules/net/README.md", ""),
    ]);
    commit_links(&project, &[("../modules/net", "app/net")]);
    for (deleted, ignored, status) in [
        ("modules/net", "", 1),
        ("modules/net/main.tf", "", 1),
        ("app/net", "", 1),
        ("modules/net", "modules/net/*.tf", 0),
        ("app/net", "/app/net/", 0),
    ] {
        git(&project, &["reset", "--hard"]).exits(0);
        git(&project, &["rm", "-r", deleted]).exits(0);
        project.write(".gitignore", ignored);
        git(&project, &["add", ".gitignore"]).exits(0);
        for line in ["check --staged", "check --since HEAD"] {
            project.run(line).exits(status);
        }
    }
}

#[test]
#[ignore = "needs git"]
fn what_lies_outside_a_sparse_checkout_is_not_deleted() {
    let project = committed(&[
        ("app/main.tf", &calls("../modules/net", "1")),
        ("modules/net/main.tf", NEEDS_NUMBER.1),
    ]);
    project.write("modules/net/main.tf", TAKES_TEXT);
    git(&project, &["commit", "-am", "Edit"]).exits(0);
    git(&project, &["sparse-checkout", "set", "app"]).exits(0);
    let run = project.run("check --since HEAD~1").exits(0);
    run.says("1 module call not checked");
}

#[test]
#[ignore = "needs git"]
fn a_link_to_a_deleted_file_counts_only_if_it_is_committed_and_the_engine_refuses_it() {
    for (name, status) in [
        ("x.auto.tfvars", 1),
        ("terraform.tfvars", 0),
        ("mine.tf", 0),
    ] {
        let project = committed(&[
            (".gitignore", "mine.tf\n"),
            ("app/main.tf", ""),
            ("shared/text", ""),
        ]);
        project.write("app/main.tf", "\n");
        commit_links(&project, &[("../shared/text", &format!("app/{name}"))]);
        git(&project, &["rm", "shared/text"]).exits(0);
        project.run("check --staged").exits(status);
    }
}

#[test]
#[ignore = "needs git"]
fn deleting_a_units_source_or_a_template_beside_an_archive_is_an_error() {
    let renders = "data \"archive_file\" \"z\" {}\n\
        output \"o\" { value = [templatefile(\"clock.yaml\", {}), filemd5(\"old.zip\")] }\n";
    let project = committed(&[
        (
            "live/terragrunt.hcl",
            "terraform { source = \"../modules//net\" }\n",
        ),
        ("modules/net/main.tf", ""),
        ("modules/net/README.md", ""),
        ("app/main.tf", renders),
        ("app/clock.yaml", ""),
        ("app/old.zip", ""),
    ]);
    for (deleted, status) in [
        ("modules/net", 1),
        ("modules/net/main.tf", 1),
        ("app/clock.yaml", 1),
        ("app/old.zip", 0),
    ] {
        git(&project, &["reset", "--hard"]).exits(0);
        git(&project, &["rm", "-r", deleted]).exits(0);
        project.run("check --staged").exits(status);
    }
}

#[test]
#[ignore = "needs git"]
fn a_module_that_moves_into_a_submodule_is_not_deleted() {
    let project = committed(&[
        ("app/main.tf", &calls("../vendor/net", "1")),
        ("vendor/net/main.tf", NEEDS_NUMBER.1),
    ]);
    git(&project, &["rm", "-r", "vendor/net"]).exits(0);
    project.run("check --staged").exits(1);
    let entry = format!("160000,{},vendor/net", "1".repeat(40));
    git(&project, &["update-index", "--add", "--cacheinfo", &entry]).exits(0);
    std::fs::create_dir_all(project.path("vendor/net")).unwrap();
    project.run("check --staged").exits(0);
}
