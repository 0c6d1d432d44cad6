//! What needs git: real commits, guarded by the plain hook and by pre-commit, and `--since`.

use crate::repositories::runs;
use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, Run, TFGUARD, repository};

const VALUES: &str = "my stack/prod values.tfvars";

pub fn git(project: &Project, arguments: &[&str]) -> Run {
    let mut command = project.real("git");
    // pre-commit builds tfguard, for which cargo needs its own folders.
    let home = std::env::var("HOME").unwrap();
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        command.env(
            name,
            std::env::var(name).unwrap_or(format!("{home}/{usual}")),
        );
    }
    command.envs(std::env::vars().filter(|(name, _)| {
        ["CARGO_", "SSL_", "HTTP", "http"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    }));
    Run::of(
        command
            .args([
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.invalid",
            ])
            .args(arguments),
    )
}

fn assert_guards_commits(install: impl Fn(&Project)) {
    let project = Project::new(&[("my stack/main.tf", NEEDS_NUMBER.1), (VALUES, BAD_SIZE.1)]);
    git(&project, &["init", "-q"]).exits(0);
    install(&project);
    let commit = || git(&project, &["commit", "-m", "Change"]);
    git(&project, &["add", "my stack"]).exits(0);
    commit().exits(1).says(&format!("{VALUES}:1:8"));
    project.write(VALUES, "size = 1\n");
    git(&project, &["add", "my stack"]).exits(0);
    commit().exits(0);
}

/// What is staged counts, whatever the working tree holds.
fn assert_checks_what_is_staged(install: impl Fn(&Project)) {
    let project = Project::new(&[("my stack/main.tf", NEEDS_NUMBER.1), (VALUES, "size = 0\n")]);
    git(&project, &["init", "-q"]).exits(0);
    git(&project, &["add", "."]).exits(0);
    git(&project, &["commit", "-m", "Start"]).exits(0);
    install(&project);
    for (staged, unstaged, status) in [(BAD_SIZE.1, "size = 1\n", 1), ("size = 2\n", BAD_SIZE.1, 0)]
    {
        project.write(VALUES, staged);
        git(&project, &["add", VALUES]).exits(0);
        project.write(VALUES, unstaged);
        git(&project, &["commit", "-m", "Change"]).exits(status);
    }
}

fn plain_hook(project: &Project) {
    project.write(".hook", &project.run("shell --git-hook").exits(0).stdout);
    project.install(project.path(".hook"), ".git/hooks/pre-commit");
}

#[test]
#[ignore = "needs git"]
fn the_plain_hook() {
    assert_guards_commits(plain_hook);
    assert_checks_what_is_staged(plain_hook);
    assert_follows_data_and_deletions(plain_hook);
}

#[test]
#[ignore = "needs git"]
fn the_hook_that_the_first_release_installed() {
    let install = |project: &Project| {
        project.install(
            repository("tests/stored/pre-commit-0.1.0"),
            ".git/hooks/pre-commit",
        );
    };
    assert_guards_commits(install);
    assert_checks_what_is_staged(install);
}

pub fn committed(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    git(&project, &["init", "-q", "-b", "main"]).exits(0);
    git(&project, &["add", "."]).exits(0);
    git(&project, &["commit", "-m", "Start"]).exits(0);
    project
}

/// Stages a file with this text, and commits.
fn commit(project: &Project, name: &str, text: &str) -> Run {
    project.write(name, text);
    git(project, &["add", "--sparse", name]).exits(0);
    git(project, &["commit", "-m", "Change"])
}

fn assert_follows_data_and_deletions(install: impl Fn(&Project)) {
    let module = "output \"o\" { value = yamldecode(file(\"../data.yaml\")).size + var.size }\n";
    let project = committed(&[
        ("app/main.tf", module),
        ("app/variables.tf", NEEDS_NUMBER.1),
        ("data.yaml", "size: 1\n"),
        ("other/main.tf", "broken {"),
    ]);
    install(&project);
    commit(&project, "data.yaml", "sise: 1\n")
        .exits(1)
        .says("missing-key");
    for (change, code) in [
        (&["rm", "app/variables.tf"][..], "undeclared-reference"),
        (
            &["mv", "data.yaml", "moved.yaml"],
            "the path of a file that exists",
        ),
    ] {
        git(&project, &["reset", "--hard"]).exits(0);
        git(&project, change).exits(0);
        git(&project, &["commit", "-m", "Change"])
            .exits(1)
            .says(code);
    }
    git(&project, &["reset", "--hard"]).exits(0);
    commit(&project, "README.md", "").exits(0).lacks("tfguard:");
    commit(&project, "app/terraform.tfvars", "sise = 1\n")
        .exits(0)
        .says("warning[undeclared-variable]");
}

#[test]
#[ignore = "needs git"]
fn a_commit_is_checked_with_ignored_files_and_without_untracked_ones() {
    let uses = "output \"o\" { value = [var.size, var.linked] }\n";
    let project = committed(&[
        (".gitignore", "generated*\n*.auto.tfvars\n"),
        ("app/main.tf", ""),
    ]);
    project.write("app/generated.tf", NEEDS_NUMBER.1);
    project.write("app/mine.auto.tfvars", BAD_SIZE.1);
    project.write("generated/linked.tf", "variable \"linked\" {}\n");
    project.link("../generated/linked.tf", "app/linked.tf");
    project.write("app/scratch.tf", "variable \"forgotten\" {}\n");
    git(&project, &["add", "app/linked.tf"]).exits(0);
    plain_hook(&project);
    commit(&project, "app/main.tf", uses).exits(0);
    commit(
        &project,
        "app/main.tf",
        "output \"o\" { value = var.forgotten }\n",
    )
    .exits(1);
}

#[test]
#[ignore = "needs git"]
fn what_the_working_tree_lacks_or_hides_comes_from_the_index() {
    let project = committed(&[
        (
            "app/main.tf",
            "module \"m\" {\n source = \"../child\"\n size = var.size\n}\n",
        ),
        ("app/variables.tf", "variable \"size\" {}\n"),
        ("shared/size.tf", NEEDS_NUMBER.1),
    ]);
    project.link("../shared/size.tf", "child/size.tf");
    git(&project, &["add", "."]).exits(0);
    git(&project, &["commit", "-m", "Link"]).exits(0);
    plain_hook(&project);
    git(&project, &["sparse-checkout", "set", "app"]).exits(0);
    git(
        &project,
        &["update-index", "--assume-unchanged", "app/variables.tf"],
    )
    .exits(0);
    project.write("app/variables.tf", "broken {");
    assert!(!project.path("child").exists());
    commit(&project, "app/terraform.tfvars", BAD_SIZE.1)
        .exits(1)
        .says("child/size.tf:1");
    commit(&project, "app/terraform.tfvars", "size = 1\n").exits(0);

    project.write("app/variables.tf", "variable \"size\" {}\n");
    git(&project, &["sparse-checkout", "disable"]).exits(0);
    git(
        &project,
        &["update-index", "--skip-worktree", "shared/size.tf"],
    )
    .exits(0);
    project.write("shared/size.tf", "broken {");
    commit(&project, "app/terraform.tfvars", "size = 2\n").exits(0);
}

#[test]
#[ignore = "needs git"]
fn a_file_that_is_only_announced_is_no_part_of_the_commit() {
    let project = committed(&[NEEDS_NUMBER]);
    project.write("later.tf.json", "{}");
    git(&project, &["add", "-N", "later.tf.json"]).exits(0);
    plain_hook(&project);
    commit(&project, "terraform.tfvars", "size = 1\n").exits(0);
    std::fs::remove_file(project.path("later.tf.json")).unwrap();
    commit(&project, "terraform.tfvars", "size = 2\n").exits(0);
}

#[test]
#[ignore = "needs git"]
fn a_tracked_file_is_checked_though_it_is_ignored() {
    let project = committed(&[NEEDS_NUMBER, ("envs/prod.tfvars", "size = 1\n")]);
    project.write(".gitignore", "*.tfvars\n");
    project.write("envs/mine.tfvars", BAD_SIZE.1);
    assert_eq!(runs(&project, ""), [".: envs/prod.tfvars"]);
}

#[test]
#[ignore = "needs git"]
fn since_takes_what_changed_on_this_side_of_the_merge_base() {
    let names = [
        "committed",
        "deleted",
        "theirs",
        "uncommitted",
        "untouched",
        "untracked",
    ];
    let project = committed(&[("deleted/prod.tfvars", "")]);
    for name in names {
        commit(&project, &format!("{name}/main.tf"), "").exits(0);
    }
    git(&project, &["branch", "work"]).exits(0);
    commit(&project, "theirs/main.tf", "\n").exits(0);
    git(&project, &["switch", "work"]).exits(0);
    project
        .run("check --since main")
        .exits(0)
        .says("the changes affect no module");

    commit(&project, "committed/main.tf", "\n").exits(0);
    git(&project, &["rm", "deleted/prod.tfvars"]).exits(0);
    project.write("uncommitted/main.tf", "\n");
    project.write("untracked/new.tf", "");
    assert_eq!(
        runs(&project, "--since main"),
        ["committed:", "deleted:", "uncommitted:", "untracked:"]
    );
    assert_eq!(
        runs(&project, "--since main committed theirs"),
        ["committed:"]
    );
    project.write(".tfguard.toml", "");
    assert_eq!(runs(&project, "--since main").len(), names.len());
    project
        .run("check --since=--output=x")
        .exits(2)
        .says("git knows no revision");
}

fn try_repo(id: &'static str) -> impl Fn(&Project) {
    // The variables that git gives a hook would point pre-commit's clone of tfguard at the wrong index.
    move |project| {
        project.script(
            ".git/hooks/pre-commit",
            &format!(
                "unset GIT_INDEX_FILE\nexec pre-commit try-repo '{}' {id}",
                repository("").display()
            ),
        )
    }
}

#[test]
#[ignore = "needs git and pre-commit"]
fn pre_commit_with_an_installed_tfguard() {
    assert_guards_commits(try_repo("tfguard-system"));
    assert_checks_what_is_staged(try_repo("tfguard-system"));
    assert_follows_data_and_deletions(try_repo("tfguard-system"));
}

#[test]
#[ignore = "needs git and pre-commit, and builds tfguard"]
fn pre_commit_builds_tfguard() {
    assert_guards_commits(try_repo("tfguard"));
}

#[test]
#[ignore = "needs git"]
fn a_staged_file_in_a_hidden_folder_is_checked() {
    let project = Project::new(&[
        (".infra/main.tf", NEEDS_NUMBER.1),
        (".infra/terraform.tfvars", "size = \"many\"\n"),
    ]);
    git(&project, &["init", "-q"]).exits(0);
    git(&project, &["add", "."]).exits(0);
    let mut check = project.real(TFGUARD);
    Run::of(check.args(["check", "--staged"]))
        .exits(1)
        .says("wrong-type");
}

#[test]
#[ignore = "needs git"]
fn a_hidden_folder_is_checked_once_git_tracks_it_unless_it_holds_downloads() {
    let project = Project::new(&[NEEDS_NUMBER]);
    for folder in [".infra", ".terraform/modules/a", ".infra/.terragrunt-cache"] {
        project.write(&format!("{folder}/main.tf"), NEEDS_NUMBER.1);
        project.write(&format!("{folder}/terraform.tfvars"), "size = \"many\"\n");
    }
    git(&project, &["init", "-q"]).exits(0);
    Run::of(project.real(TFGUARD).arg("check")).exits(0);
    git(&project, &["add", "."]).exits(0);
    Run::of(project.real(TFGUARD).arg("check"))
        .exits(1)
        .says(".infra/terraform.tfvars:1")
        .says(": 1 error\n");
}

#[test]
#[ignore = "needs git"]
fn pieces_of_a_module_in_a_hidden_folder_are_listed_as_not_checked() {
    let uses_size = "output \"o\" { value = var.size }\n";
    let declares_another = format!("variable \"extra\" {{}}\n{uses_size}");
    let project = Project::new(&[
        NEEDS_NUMBER,
        (".staging/part.tf", &declares_another),
        (".parts/network/part.tf", uses_size),
    ]);
    git(&project, &["init", "-q"]).exits(0);
    git(&project, &["add", "."]).exits(0);
    Run::of(project.real(TFGUARD).arg("check"))
        .exits(0)
        .says("2 folders not checked");
    project.write(".parts/network/part.tf", &declares_another);
    Run::of(project.real(TFGUARD).arg("check"))
        .exits(1)
        .says("error[undeclared-reference]");
}
