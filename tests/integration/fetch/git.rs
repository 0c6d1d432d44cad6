//! Modules from git repositories.

use super::setup::{BAD_SIZE, SIZED, Setup, call_of, with_each_engine};
use crate::support::Run;

const ANY_SIZE: (&str, &str) = ("main.tf", "variable \"size\" {}\n");

/// Fetches, and returns the arguments of each `git clone`.
fn clones_of_a_fetch(setup: &Setup) -> Vec<String> {
    setup.home.write("trace", "");
    let mut fetch = setup.command("fetch");
    Run::of(fetch.env("GIT_TRACE", setup.home.path("trace"))).exits(0);
    let trace = setup.home.read("trace");
    let clones = trace
        .lines()
        .filter_map(|line| line.split_once("built-in: git clone"));
    clones.map(|(_, arguments)| arguments.to_owned()).collect()
}

#[test]
#[ignore = "needs tofu, terraform and git"]
fn many_refs_and_subfolders_share_one_clone_and_one_tag_is_shallow() {
    with_each_engine(|setup| {
        let first = setup.commit(&[SIZED, ("part/main.tf", SIZED.1)]);
        setup.git("tag stable");
        setup.commit(&[ANY_SIZE]);
        setup.git("tag v2.0.0");
        let sources = [
            "?ref=stable",
            "//part?ref=stable",
            &format!("?ref={first}"),
            "?ref=v2.0.0",
        ];
        for (position, rest) in sources.iter().enumerate() {
            let text = call_of(&setup.git_source(rest), BAD_SIZE);
            setup.project.write(&format!("r{position}/main.tf"), &text);
        }
        assert_eq!(clones_of_a_fetch(&setup).len(), 1);
        setup
            .run("check")
            .says("3 errors")
            .lacks("r3/")
            .lacks("not checked");
        assert_eq!(clones_of_a_fetch(&setup), [""; 0]);

        setup.git("tag later");
        setup.project.write(
            "r4/main.tf",
            &call_of(&setup.git_source("?ref=later"), "size = 1"),
        );
        let clones = clones_of_a_fetch(&setup);
        assert!(
            clones.len() == 1 && clones[0].contains("--depth 1"),
            "{clones:?}"
        );
        assert_eq!(clones_of_a_fetch(&setup), [""; 0]);
    });
}

#[test]
#[ignore = "needs tofu, terraform and git"]
fn a_branch_is_looked_up_again_alone_or_beside_a_tag_that_is_missing() {
    with_each_engine(|setup| {
        setup.commit(&[SIZED]);
        setup.project.write(
            "a/main.tf",
            &call_of(&setup.git_source("?ref=main"), BAD_SIZE),
        );
        setup
            .project
            .write("b/main.tf", &call_of(&setup.git_source(""), BAD_SIZE));
        setup
            .project
            .write("c/main.tf", &call_of(&setup.git_source("?ref=v9.0.0"), ""));
        setup
            .run("check --fetch")
            .exits(1)
            .says("2 errors")
            .says("no such tag");
        setup.run("check").exits(0).says("2 warnings");
        setup.commit(&[ANY_SIZE]);
        for root in ["a", "b"] {
            setup
                .run(&format!("check --fetch {root}"))
                .exits(0)
                .lacks("wrong-type");
        }
        setup.run("fetch c").exits(1).says("no such tag");
    });
}

#[test]
#[ignore = "needs tofu, terraform and git"]
fn a_password_in_a_source_is_used_and_neither_printed_nor_stored() {
    with_each_engine(|setup| {
        setup.commit(&[SIZED]);
        setup.git("tag v1.0.0");
        let base = format!("http://ann:otter@127.0.0.1:{}/", setup.registry.port);
        let local = setup.home.path("");
        let rewrite = format!(
            "[url \"file://{}\"]\n  insteadOf = {base}\n",
            local.display()
        );
        setup.home.write(".gitconfig", &rewrite);
        let source = |name: &str| format!("git::{base}{name}?ref=v1.0.0");
        setup
            .project
            .write("a/main.tf", &call_of(&source("modules"), BAD_SIZE));
        setup
            .project
            .write("b/main.tf", &call_of(&source("absent"), ""));
        setup.run("fetch").exits(1).says("1 fetched").lacks("otter");
        setup
            .run("check")
            .exits(1)
            .says("/modules v1.0.0: main.tf")
            .lacks("otter");
        setup.run("check --list").lacks("otter");
        setup.stores_no("otter");
    });
}

#[test]
#[ignore = "needs tofu, terraform and git"]
fn a_fetch_in_a_hook_leaves_the_users_index_alone() {
    with_each_engine(|setup| {
        let commit = setup.commit(&[SIZED]);
        let source = setup.git_source(&format!("?ref={commit}"));
        setup
            .project
            .write("main.tf", &call_of(&source, "size = 1"));
        let index = setup.home.path("index-of-the-commit");
        Run::of(setup.command("fetch").env("GIT_INDEX_FILE", &index)).exits(0);
        assert!(!index.exists());
    });
}

#[test]
#[ignore = "needs tofu, terraform and git"]
fn nothing_in_a_package_leads_out_of_it() {
    with_each_engine(|setup| {
        setup.home.write("own/main.tf", SIZED.1);
        setup.home.link(setup.home.path("own"), "modules/linked");
        setup.commit(&[("main.tf", &call_of("./linked", BAD_SIZE))]);
        setup
            .project
            .write("main.tf", &call_of(&setup.git_source(""), ""));
        setup
            .run("check --fetch")
            .exits(0)
            .says("1 module call not checked");
    });
}

#[test]
#[ignore = "needs tofu, terraform and git"]
fn a_tag_outranks_a_branch_of_the_same_name() {
    with_each_engine(|setup| {
        setup.commit(&[ANY_SIZE]);
        setup.git("tag release");
        setup.commit(&[SIZED]);
        setup.git("branch release");
        setup.project.write(
            "main.tf",
            &call_of(&setup.git_source("?ref=release"), BAD_SIZE),
        );
        setup.run("check --fetch --fail-unchecked").exits(0);
    });
}
