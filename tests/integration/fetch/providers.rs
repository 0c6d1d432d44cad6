//! Providers, which the engines install from a mirror on disk. The provider is the stand-in.

use super::setup::files_below;
use crate::providers::stand_in::{LOCK_FILE, Toy};
use crate::support::{REAL_ENGINES, Run, with_line};
use std::fs;

const BLUE: &str = "resource \"toy_box\" \"b\" { colour = \"Blue\" }\n";

/// A project in which nothing is installed, and whose lock file is in `locked/`.
fn with_mirror() -> Toy {
    let toy = Toy::new("");
    let project = &toy.project;
    fs::rename(
        project.path(".terraform/providers"),
        project.path(".mirror"),
    )
    .unwrap();
    let mut copy = project.command("cp");
    let hosts = [
        ".mirror/registry.opentofu.org",
        ".mirror/registry.terraform.io",
    ];
    Run::of(copy.arg("-R").args(hosts)).exits(0);
    let mirror = project.path(".mirror");
    let settings =
        format!("provider_installation {{\n  filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
    project.write("cli.tfrc", &settings);
    project.write(&format!("locked/{LOCK_FILE}"), &project.read(LOCK_FILE));
    project.write("locked/main.tf", BLUE);
    toy
}

fn run(toy: &Toy, engine: &str, line: &str) -> Run {
    let mut command = toy.command("");
    command.env("PATH", std::env::var("PATH").unwrap());
    command.envs([
        ("TFGUARD_ENGINE", engine),
        ("TF_CLI_CONFIG_FILE", "cli.tfrc"),
    ]);
    Run::of(with_line(&mut command, line))
}

#[test]
#[ignore = "needs tofu and terraform"]
fn a_provider_is_downloaded_and_started_once_for_all_roots() {
    for engine in REAL_ENGINES {
        let toy = with_mirror();
        let range =
            "terraform {\n  required_providers {\n    toy = { version = \"~> 1.1\" }\n  }\n}\n";
        toy.project
            .write("range/main.tf", &format!("{BLUE}{range}"));
        toy.project.write("newest/main.tf", BLUE);
        run(&toy, engine, "check --providers")
            .exits(0)
            .says("run `tfguard fetch --providers`");
        run(&toy, engine, "check --fetch").exits(0);
        run(&toy, engine, "fetch --providers")
            .exits(0)
            .says("3 sources: 1 fetched");
        assert_eq!(toy.starts(), 0);

        run(&toy, engine, "check --providers")
            .exits(1)
            .says("1 error and 2 warnings");
        assert_eq!(toy.starts(), 1);
        run(&toy, engine, "check --fetch --providers")
            .exits(1)
            .says("3 errors");
        toy.left_nothing_behind();
        assert_eq!(files_below(&toy.project.path("range")).len(), 1);

        // The wrapper leaves a provider that `init` has not installed to the engine.
        toy.passes_quietly("-chdir=locked plan");
    }
}

#[test]
#[ignore = "needs tofu and terraform"]
fn a_lock_file_with_a_wrong_hash_gets_no_provider_even_from_the_cache() {
    let hosts = ["registry.opentofu.org", "registry.terraform.io"];
    for (engine, host) in REAL_ENGINES
        .iter()
        .flat_map(|engine| hosts.map(|host| (engine, host)))
    {
        let toy = with_mirror();
        let lock_file = toy.project.read(LOCK_FILE).replace(hosts[0], host);
        toy.project
            .write(&format!("locked/{LOCK_FILE}"), &lock_file);
        let hash = lock_file
            .split('"')
            .find(|it| it.starts_with("h1:"))
            .unwrap();
        let wrong = lock_file.replace(hash, &format!("h1:{}=", "A".repeat(43)));
        toy.project.write(&format!("wrong/{LOCK_FILE}"), &wrong);
        toy.project.write("wrong/main.tf", BLUE);
        (run(&toy, engine, "fetch --providers").exits(1))
            .says("does not match the hashes")
            .says("1 fetched");
        for flags in ["", "--fetch"] {
            let line = format!("check --providers --fail-unchecked wrong {flags}");
            run(&toy, engine, &line)
                .exits(1)
                .says("1 provider not checked");
        }
        assert_eq!(toy.starts(), 0);
    }
}
