//! Modules from a registry, and archives.

use super::registry::{HOST, Release};
use super::setup::{BAD_SIZE, SIZED, Setup, call, call_of, files_below, with_each_engine};

#[test]
#[ignore = "needs tofu and terraform"]
fn one_fetch_serves_every_root_at_any_depth_and_a_second_starts_nothing() {
    with_each_engine(|setup| {
        let inner = call("inner//part", "1.0.0", "size = var.size");
        let outer = format!("variable \"size\" {{}}\n{inner}");
        setup.publish("outer", "2.0.0", &[("main.tf", &outer)]);
        setup.publish("inner", "1.0.0", &[("part/main.tf", SIZED.1)]);
        setup
            .project
            .write("a/main.tf", &call("outer", "2.0.0", "size = 1"));
        setup
            .project
            .write("b/main.tf", &call("outer", "= 2.0.0", BAD_SIZE));
        setup.run("check").exits(0).says("run `tfguard fetch`");
        assert_eq!(setup.registry.count(""), 0);

        let fetched = setup.run("TF_CLI_ARGS=-no-such-flag TF_DATA_DIR=data fetch");
        fetched.exits(0).says("2 sources: 2 fetched");
        assert_eq!(setup.registry.count("outer/aws/2.0.0/module.tar.gz"), 1);
        assert_eq!(files_below(&setup.project.path("")).len(), 2);

        let without_engine = |line: &str| setup.run(&format!("TFGUARD_ENGINE=none {line}"));
        without_engine("fetch").exits(0).says("2 in the cache");
        without_engine("check --fail-unchecked")
            .exits(1)
            .says("error[wrong-type]")
            .says("--> b/main.tf:4:")
            .says(&format!("{HOST}/acme/inner/aws 1.0.0: part/main.tf:1:"))
            .lacks("not checked");
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn a_range_is_looked_up_again_and_gives_errors_only_when_it_is_current() {
    with_each_engine(|setup| {
        setup.publish("net", "1.0.0", &[SIZED]);
        setup
            .project
            .write("a/main.tf", &call("net", "~> 1.0", BAD_SIZE));
        setup
            .project
            .write("b/main.tf", &call("net", ">= 1.0, < 1.9", "size = 1"));
        setup
            .run("check --fetch")
            .exits(1)
            .says("error[wrong-type]");
        assert_eq!(setup.registry.count("/versions"), 1);
        setup
            .run("check")
            .exits(0)
            .says("warning[wrong-type]")
            .says("not pinned");

        // What does not depend on the module is still an error.
        let own = call("net", "~> 1.0", "size = [][0]");
        setup.project.write("c/main.tf", &own);
        setup.run("check c").exits(1);

        setup.run("fetch").exits(0).says("0 fetched");
        setup.publish("net", "1.1.0", &[("main.tf", "variable \"size\" {}\n")]);
        setup.run("check --fetch a").exits(0).lacks("wrong-type");

        // An old copy does not stand in for a lookup that failed.
        setup.registry.state().modules.clear();
        let run = setup.run("check --fetch --fail-unchecked --format json a");
        assert_eq!(run.exits(1).json()["unchecked"][0]["kind"], "module-call");
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn a_token_is_used_and_neither_printed_nor_stored() {
    with_each_engine(|setup| {
        setup.registry.state().token = Some("otter");
        setup.publish("net", "1.0.0", &[SIZED]);
        setup
            .project
            .write("main.tf", &call("net", "1.0.0", BAD_SIZE));
        setup.run("fetch").exits(1).says("no access");
        setup
            .run("TF_TOKEN_registry_example_test=otter fetch")
            .exits(0)
            .lacks("otter");
        setup.run("check").exits(1);
        setup.stores_no("otter");
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn each_failure_gets_one_line_and_the_rest_go_on() {
    with_each_engine(|setup| {
        setup.publish("net", "1.0.0", &[SIZED]);
        let on_loopback =
            |rest: &str| format!("http://ann:otter@127.0.0.1:{}/{rest}", setup.registry.port);
        let failing = [
            (
                call("net", "9.0.0", ""),
                "no such version; the newest is 1.0.0",
            ),
            (call("absent", "1.0.0", ""), "does not exist"),
            (call("net//absent", "1.0.0", ""), "has no folder `absent`"),
            (call("net//../..", "1.0.0", ""), "leads out of the package"),
            (
                call_of(&on_loopback("a.zip?key=otter"), ""),
                "a.zip could not be fetched: it does not",
            ),
            (call_of("modules/net", ""), "does not take this source"),
        ];
        for (position, (text, _)) in failing.iter().enumerate() {
            setup.project.write(&format!("r{position}/main.tf"), text);
        }
        setup
            .project
            .write("sound/main.tf", &call("net", "1.0.0", BAD_SIZE));
        let run = setup.run("fetch").exits(1).lacks("otter");
        assert_eq!(run.stderr.lines().count(), failing.len(), "{}", run.stderr);
        failing.iter().fold(run, |run, (_, cause)| run.says(cause));
        setup
            .run("check --fetch")
            .exits(1)
            .says("sound/main.tf:4")
            .says("6 module calls not checked");
        setup.run("check --fetch r0").exits(0);
        setup.stores_no("otter");
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn a_registry_may_answer_with_a_subfolder_and_a_subfolder_may_be_a_pattern() {
    with_each_engine(|setup| {
        let part = call_of("../shared", "size = var.size") + "variable \"size\" {}\n";
        setup.commit(&[("top/part/main.tf", &part), ("top/shared/main.tf", SIZED.1)]);
        setup.release(
            "net",
            "1.0.0",
            Release::Elsewhere(setup.git_source("//top")),
        );
        setup
            .project
            .write("a/main.tf", &call("net//part", "1.0.0", BAD_SIZE));

        setup.publish("zip", "1.0.0", &[("zip-1.0.0/main.tf", SIZED.1)]);
        let port = setup.registry.port;
        let archive =
            format!("http://127.0.0.1:{port}/modules/acme/zip/aws/1.0.0/module.tar.gz//*");
        setup
            .project
            .write("b/main.tf", &call_of(&archive, BAD_SIZE));
        setup.run("fetch").exits(0);
        setup
            .run("check")
            .says("a/main.tf:4")
            .says("b/main.tf:3")
            .says("2 errors");
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn an_upgrade_shows_every_argument_that_is_refused_or_dropped() {
    with_each_engine(|setup| {
        let variables = "variable \"name\" {}\nvariable \"kubernetes_version\" { description = \"Of the cluster\" }\nvariable \"chart_version\" { default = 1 }\nvariable \"endpoint_public_access\" { default = true }\nvariable \"nodes\" { type = object({ disk_size = optional(number) }) }\noutput \"nodes\" { value = var.nodes }\n";
        setup.publish("eks", "2.0.0", &[("main.tf", variables)]);
        let old = "cluster_name = \"a\"\n  cluster_endpoint_public_access = true\n  cluster_version = 1\n  gone = 1\n  nodes = { disk_sise = 1 }";
        setup.project.write("main.tf", &call("eks", "~> 2.0", old));
        (setup.run("check --fetch").exits(1))
            .says("did you mean `name`?")
            .says("did you mean `kubernetes_version`?")
            .lacks("missing-module-argument")
            .says("did you mean `endpoint_public_access`?")
            .says("has no variable `gone`")
            .says("disk_size");
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn a_folder_of_this_machine_is_never_copied_into_the_cache() {
    with_each_engine(|setup| {
        setup
            .home
            .write("own/main.tf", &format!("# otter\n{}", SIZED.1));
        let folder = setup.home.path("own").display().to_string();
        setup.release(
            "net",
            "1.0.0",
            Release::Elsewhere(format!("file://{folder}")),
        );
        setup.project.write("a/main.tf", &call("net", "1.0.0", ""));
        setup
            .project
            .write("b/main.tf", &call_of(&format!("file::{folder}"), BAD_SIZE));
        setup
            .run("check --fetch")
            .says("which is not copied")
            .says("b/main.tf:3");
        setup.stores_no("otter");
    });
}

#[test]
fn with_no_engine_fetch_says_that_it_needs_one() {
    let setup = Setup::new("none");
    setup.project.write("main.tf", &call("net", "1.0.0", ""));
    setup.run("fetch").exits(2).says("needs an engine");
}

#[test]
fn a_source_that_could_be_an_option_never_reaches_the_engine() {
    let setup = Setup::new("none");
    setup
        .project
        .write("main.tf", &call_of(&setup.git_source("?ref=--force"), ""));
    setup.run("fetch").exits(1).says("an option of a command");
}
