//! Real commits, guarded by the plain hook and by pre-commit.

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, Run, repository};

const VALUES: &str = "my stack/prod values.tfvars";

fn git(project: &Project, arguments: &[&str]) -> Run {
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
}

#[test]
#[ignore = "needs git and pre-commit, and builds tfguard"]
fn pre_commit_builds_tfguard() {
    assert_guards_commits(try_repo("tfguard"));
}
