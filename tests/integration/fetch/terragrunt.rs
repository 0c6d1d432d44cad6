//! The sources of Terragrunt's units.

use super::registry::HOST;
use super::setup::{BAD_SIZE, SIZED, call, with_each_engine};

fn unit(source: &str) -> String {
    format!("terraform {{\n  source = \"{source}\"\n}}\ninputs = {{ {BAD_SIZE} }}\n")
}

#[test]
#[ignore = "needs tofu, terraform and git"]
fn a_units_source_is_fetched_from_git_or_a_registry_with_what_it_calls() {
    with_each_engine(|setup| {
        setup.publish("net", "1.0.0", &[SIZED]);
        setup.publish("inner", "1.0.0", &[SIZED]);
        let app =
            call("inner", "1.0.0", "size = var.size") + "variable \"size\" { type = string }\n";
        setup.commit(&[("app/main.tf", &app)]);
        setup.git("tag v1.0.0");
        for (name, source) in [
            ("tag", setup.git_source("//app?ref=v1.0.0")),
            ("branch", setup.git_source("//app?ref=main")),
            (
                "registry",
                format!("tfr://{HOST}/acme/net/aws?version=1.0.0"),
            ),
        ] {
            setup
                .project
                .write(&format!("{name}/terragrunt.hcl"), &unit(&source));
        }
        setup.run("check").exits(0).says("run `tfguard fetch`");
        setup.run("fetch").exits(0).says("4 sources: 4 fetched");
        (setup.run("check").exits(1))
            .says("--> tag/terragrunt.hcl:4")
            .says("--> registry/terragrunt.hcl:4")
            .says("2 errors and 1 warning")
            .lacks("not checked")
            .lacks(".terraform-fetched");
        setup.run("check --list").lacks(".terraform-fetched");
        setup.run("check --fetch").says("3 errors");
    });
}
