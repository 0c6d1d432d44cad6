//! Which providers are asked, and which are left alone.

use super::stand_in::{ADDRESS, BAD, PAINTED, Toy, package_folder};
use std::fs;

fn requiring(entry: &str) -> String {
    format!("terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n")
}

#[track_caller]
fn is_left_alone(toy: &Toy, line: &str) {
    let before = toy.starts();
    toy.passes_quietly(line);
    assert_eq!(toy.starts(), before);
}

#[test]
fn a_provider_is_found_through_a_link_in_another_data_folder() {
    let toy = Toy::new(PAINTED);
    let package = toy
        .project
        .path(&format!(".terraform/{}", package_folder("toy")));
    fs::rename(package, toy.project.path("plugin-cache")).unwrap();
    is_left_alone(&toy, BAD);
    let link = format!("data/{}", package_folder("toy"));
    toy.project.link(toy.project.path("plugin-cache"), &link);
    toy.blocks(&format!("TF_DATA_DIR=data {BAD}"));
}

#[test]
fn a_provider_starts_in_the_root_modules_folder() {
    let toy = Toy::new(PAINTED);
    toy.project.write("elsewhere/empty", "");
    let mut command = toy.command(&format!("-chdir=.. {BAD}"));
    crate::support::Run::of(command.current_dir(toy.project.path("elsewhere"))).exits(1);
    let root = toy.project.path("").canonicalize().unwrap();
    assert_eq!(
        toy.project.read("notes/folder").trim(),
        root.to_str().unwrap()
    );
}

#[test]
fn each_module_has_its_own_local_names() {
    let toy = Toy::new(&format!(
        "{}module \"m\" {{ source = \"./m\" }}\nresource \"toy_box\" \"b\" {{ colour = \"Pink\" }}\n",
        requiring("toy = { source = \"fork/toy\" }")
    ));
    let child = "resource \"toy_box\" \"b\" {\n  provider = game.west\n  colour = \"Green\"\n}\n";
    let requirement =
        requiring("game = { source = \"HashiCorp/Toy\", configuration_aliases = [game.west] }");
    toy.project
        .write("m/main.tf", &format!("{requirement}{child}"));
    toy.blocks("plan").says("Green").lacks("Pink");
}

#[test]
fn a_provider_that_is_stale_against_a_constraint_is_left_alone() {
    let toy = Toy::new(&format!("{PAINTED}module \"m\" {{ source = \"./m\" }}\n"));
    toy.project
        .write("m/main.tf", &requiring("toy = { version = \"~> 1.1\" }"));
    toy.blocks(BAD);
    for stale in [
        requiring("toy = { version = \"~> 1.1.0\" }"),
        requiring("game = { source = \"hashicorp/toy\", version = \">= 2\" }"),
        requiring("toy = \"2.0.0\""),
        "provider \"toy\" { version = \">= 2\" }\n".to_owned(),
    ] {
        toy.project.write("m/main.tf", &stale);
        is_left_alone(&toy, BAD);
    }
}

#[test]
fn a_provider_that_is_stale_against_the_lock_file_is_left_alone() {
    let toy = Toy::new(PAINTED);
    let lock_file = toy.project.read(".terraform.lock.hcl");
    toy.project
        .write(".terraform.lock.hcl", &lock_file.replace("1.2.0", "1.3.0"));
    is_left_alone(&toy, BAD);
}

#[test]
fn the_other_engines_provider_is_left_alone() {
    is_left_alone(
        &Toy::new(PAINTED),
        &format!("TFGUARD_ENGINE=terraform {BAD}"),
    );
}

#[test]
fn a_replaced_provider_is_left_alone() {
    let overrides = |name: &str| {
        format!(
            "provider_installation {{\n  dev_overrides {{\n    \"hashicorp/{name}\" = \"/work\"\n  }}\n}}\n"
        )
    };
    for (file, setting) in [
        ("own.tfrc", "TF_CLI_CONFIG_FILE=own.tfrc"),
        (".tofurc", "TF_CLI_CONFIG_FILE="),
        (".terraform.d/work.tfrc", "TF_CLI_CONFIG_FILE="),
    ] {
        let toy = Toy::new(PAINTED);
        toy.project.write(file, &overrides("game"));
        toy.blocks(&format!("{setting} {BAD}"));
        toy.project.write(file, &overrides("toy"));
        is_left_alone(&toy, &format!("{setting} {BAD}"));
    }
    let toy = Toy::new(PAINTED);
    is_left_alone(
        &toy,
        &format!("'TF_REATTACH_PROVIDERS={{\"{ADDRESS}\": {{}}}}' {BAD}"),
    );
    toy.blocks(&format!(
        "'TF_REATTACH_PROVIDERS={{\"hashicorp/game\": {{}}}}' {BAD}"
    ));
}

#[test]
fn a_provider_that_no_resource_uses_is_not_started() {
    is_left_alone(&Toy::new("provider \"toy\" {}\n"), "plan");
}

#[test]
fn providers_can_be_turned_off_and_a_file_cannot_turn_them_on() {
    let toy = Toy::new(PAINTED);
    is_left_alone(&toy, &format!("TFGUARD_PROVIDERS=off {BAD}"));
    toy.project
        .write(".tfguard.toml", "version = 1\nproviders = false\n");
    is_left_alone(&toy, BAD);
    toy.project
        .write(".tfguard.toml", "version = 1\nproviders = true\n");
    toy.run(&format!("TFGUARD_PROVIDERS=off {BAD}"));
    toy.run("check -var colour=Blue");
    assert_eq!(toy.starts(), 0);
}

#[test]
fn check_starts_providers_only_when_asked_and_says_which_it_could_not() {
    let toy = Toy::new(PAINTED);
    toy.project.write("terraform.tfvars", "colour = \"Blue\"\n");
    toy.run("check").exits(0);
    toy.run("vars").exits(0);
    assert_eq!(toy.starts(), 0);
    toy.blocks("check --providers").says("terraform.tfvars:1");
    fs::remove_dir_all(toy.project.path(".terraform")).unwrap();
    toy.run("check --providers")
        .exits(0)
        .says("not checked")
        .says("hashicorp/toy");
}

#[test]
fn modes_that_may_not_reach_a_resource_only_warn() {
    let toy = Toy::new(PAINTED);
    for mode in ["-target=toy_box.other", "-destroy", "-refresh-only"] {
        toy.passes(&format!("{BAD} {mode}")).lacks("error[");
    }
}

#[test]
fn a_check_that_may_not_ask_the_providers_does_not_call_them_asked() {
    let toy = Toy::new(PAINTED);
    toy.project.write(".tfguard.toml", "providers = false\n");
    toy.run("check --fail-unchecked").exits(0);
    toy.run("check --providers --fail-unchecked")
        .exits(1)
        .says("1 provider not checked (`--format json` says why)");
    toy.run("check --providers --format json")
        .says("`providers = false`");
    assert_eq!(toy.starts(), 0);
}

#[test]
fn the_switch_in_the_environment_outranks_every_flag() {
    let toy = Toy::new(PAINTED);
    for value in ["off", "of"] {
        for command in ["check", "why var.colour"] {
            toy.run(&format!(
                "TFGUARD_PROVIDERS={value} {command} --providers -var colour=Blue"
            ));
        }
    }
    assert_eq!(toy.starts(), 0);
}

#[test]
fn why_starts_a_provider_only_when_asked_and_hides_its_secrets_either_way() {
    let toy = Toy::new(
        "variable \"a\" {}\nvariable \"b\" {}\nresource \"toy_box\" \"b\" {\n code = var.a\n shade = var.b\n}\n",
    );
    toy.project
        .write("terraform.tfvars", "a = \"otter\"\nb = \"dark\"\n");
    let why = |flags: &str| {
        toy.run(&format!("why toy_box.b {flags}"))
            .exits(0)
            .lacks("otter")
    };
    why("").says("terraform.tfvars:2").says("`--providers`");
    assert_eq!(toy.starts(), 0);
    why("--providers").says("dark");
    why("").says("dark").lacks("`--providers`");
    assert_eq!(toy.starts(), 1);
}
