//! Runs the example and the fix on each page of `tfguard explain`.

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
        .filter(|code| *code != "internal-error")
        .collect();
    assert!(codes.len() > 30);
    for code in codes {
        let project = Project::new(&[]);
        let page = project.run(&format!("explain {code}")).exits(0).stdout;
        let (wrong, fix) = page.split_once("\nFix: ").unwrap();
        let command = set_up(&project, wrong).unwrap_or("plan".to_owned());
        project.run(&command).says(&format!("[{code}]"));
        let mended: Run = project.run(&set_up(&project, fix).unwrap_or(command));
        assert!(
            mended.reached_engine() && mended.stderr.is_empty(),
            "{code}: {}",
            mended.stderr
        );
    }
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
