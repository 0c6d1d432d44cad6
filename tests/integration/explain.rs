//! Runs the example and the fix on each page of `tfguard explain`.

use crate::impact::{WARNINGS, commit};
use crate::support::{Project, Run};

/// Writes the files that a part of a page shows, and returns its command line if it has one.
fn set_up(project: &Project, part: &str) -> Option<String> {
    let mut command = None;
    for block in part.split("```").skip(1).step_by(2) {
        let (first, rest) = block.split_once('\n').unwrap().1.split_once('\n').unwrap();
        match first.strip_prefix("$ ") {
            Some(line) => command = Some(line.replacen("tofu ", "", 1)),
            None => project.write(first.strip_prefix("# ").unwrap(), rest),
        }
    }
    command
}

#[test]
fn each_example_provokes_its_code_and_its_fix_is_clean() {
    let listing = Project::new(&[]).run("explain").exits(0).stdout;
    let codes: Vec<&str> = listing
        .lines()
        .map(|line| line.split(' ').next().unwrap())
        .filter(|code| !["internal-error", "provider-refused"].contains(code))
        .collect();
    assert!(codes.len() > 30);
    for code in codes.iter().filter(|code| !WARNINGS.contains(code)) {
        try_page(code, |_| {});
    }
}

#[test]
#[ignore = "needs git"]
fn each_example_of_an_edit_provokes_its_code_and_its_fix_is_clean() {
    for code in WARNINGS {
        let project = Project::new(&[]);
        let page = project.run(&format!("explain {code}")).exits(0).stdout;
        let (wrong, fix) = page.split_once("\nFix: ").unwrap();
        let (base, edit) = wrong.split_once("\nAfter this edit").unwrap();
        set_up(&project, base);
        commit(&project);
        set_up(&project, edit);
        project.run("impact").exits(0).says(&format!("[{code}]"));
        set_up(&project, fix);
        project.run("impact --strict").exits(0);
    }
}

#[test]
#[ignore = "needs tofu, and PROVIDERS from .ci/install-providers"]
fn the_example_of_a_providers_refusal_provokes_it_and_its_fix_is_clean() {
    try_page("provider-refused", |project| {
        let mirror = std::env::var("PROVIDERS").unwrap();
        Run::of(
            project
                .real("tofu")
                .arg("init")
                .env("TF_CLI_CONFIG_FILE", mirror),
        )
        .exits(0);
    });
}

/// `prepare` runs once the files of the wrong example are there.
fn try_page(code: &str, prepare: impl Fn(&Project)) {
    let project = Project::new(&[]);
    let page = project.run(&format!("explain {code}")).exits(0).stdout;
    let (wrong, fix) = page.split_once("\nFix: ").unwrap();
    let command = set_up(&project, wrong).unwrap_or("plan".to_owned());
    prepare(&project);
    project.run(&command).says(&format!("[{code}]"));
    let mended: Run = project.run(&set_up(&project, fix).unwrap_or(command));
    assert!(
        mended.reached_engine() && mended.stderr.is_empty(),
        "{code}: {}",
        mended.stderr
    );
}

#[test]
fn all_prints_each_page_once() {
    let project = Project::new(&[]);
    let codes = project.run("explain").exits(0).stdout.lines().count();
    assert_eq!(
        project
            .run("explain --all")
            .exits(0)
            .stdout
            .matches("\n## ")
            .count(),
        codes
    );
}

#[test]
fn an_unknown_code_gets_the_nearest_one() {
    Project::new(&[])
        .run("explain droped-attribute")
        .exits(2)
        .says("did you mean `dropped-attribute`?");
}
