//! What the other commands make of the cache. A script stands in for the engine, and serves one module for any source.

use super::setup::{BAD_SIZE, SIZED, Setup, call, call_of};
use crate::editor::client::Editor;

/// Serves `served/` in the home folder.
const ENGINE: &str = r#"
case $2 in
get)
    cd "${1#-chdir=}" && mkdir -p .terraform/modules || exit
    cp -R "$HOME/served" .terraform/modules/m && echo '- m in .terraform/modules/m'
    ;;
*) echo ENGINE ;;
esac"#;

struct Served {
    setup: Setup,
}

impl Served {
    fn new(module: &str) -> Served {
        let setup = Setup::new("tofu");
        setup.home.script("bin/tofu", ENGINE);
        setup.home.write("served/main.tf", module);
        Served { setup }
    }

    fn write(&self, name: &str, text: &str) {
        self.setup.project.write(name, text);
    }

    fn run(&self, line: &str) -> crate::support::Run {
        let engine = self.setup.home.path("bin/tofu");
        self.setup
            .run(&format!("TFGUARD_ENGINE={} {line}", engine.display()))
    }
}

#[test]
fn every_command_but_the_wrapper_reads_the_cache() {
    let served = Served::new(&format!(
        "{}output \"twice\" {{ value = var.size * 2 }}\n",
        SIZED.1
    ));
    let text =
        call("net", "1.0.0", "size = var.count_of_nodes") + "variable \"count_of_nodes\" {}\n";
    served.write("main.tf", &text);
    served.write("terraform.tfvars", "count_of_nodes = 21\n");
    served.run("fetch").exits(0);
    served.run("eval module.net.twice").exits(0).says("42");
    served
        .run("why module.net.twice")
        .exits(0)
        .says("terraform.tfvars:1");
    served.run("infer").says("number");

    served.write("terraform.tfvars", "count_of_nodes = \"many\"\n");
    served.run("check").exits(1).says("terraform.tfvars:1");
    assert!(served.run("plan").exits(0).reached_engine());
}

#[test]
fn nothing_inside_a_fetched_module_is_blamed_warned_of_or_fixed() {
    let module = "locals {\n  twice = { a = 1, a = 2 }\n  broken = local.twise\n}\n";
    let served = Served::new(module);
    served.write("main.tf", &call("net", "1.0.0", ""));
    let report = served
        .run("check --fetch --fix --format json")
        .exits(1)
        .json();
    let [error] = &report["diagnostics"].as_array().unwrap()[..] else {
        panic!("{report}");
    };
    assert_eq!(error["range"]["filename"], "main.tf");
    let inside = error["related"][0]["range"]["filename"].as_str().unwrap();
    assert!(inside.ends_with("acme/net/aws 1.0.0: main.tf"), "{inside}");
    let mut cached = served.setup.cache_files();
    cached.retain(|file| file.ends_with("main.tf"));
    assert_eq!(std::fs::read_to_string(&cached[0]).unwrap(), module);
}

#[test]
fn a_source_may_be_computed_from_locals_arguments_and_inputs() {
    let served = Served::new(SIZED.1);
    let source = "https://example.test/net-${var.release}.zip";
    served.write(
        "app/child/main.tf",
        &(call_of(source, BAD_SIZE) + "variable \"release\" {}\n"),
    );
    let root = "variable \"major\" { default = 1 }\nlocals { release = \"${var.major}.0.0\" }\n";
    served.write(
        "app/main.tf",
        &(call_of("./child", "release = local.release") + root),
    );
    served
        .run("check --fetch app/main.tf")
        .exits(0)
        .says("warning[wrong-type]");

    served.write("app/prod.tfvars", "major = 2\n");
    served
        .run("check --fetch app/prod.tfvars")
        .exits(1)
        .says("net-2.0.0.zip: main.tf");
}

#[test]
fn what_init_installed_comes_first_unless_a_range_has_just_been_looked_up() {
    let served = Served::new("variable \"size\" {}\n");
    served.write("main.tf", &call("net", "~> 1.0", BAD_SIZE));
    served.write(".terraform/modules/net/main.tf", SIZED.1);
    served.write(
        ".terraform/modules/modules.json",
        r#"{"Modules": [{"Key": "net", "Source": "registry.example.test/acme/net/aws", "Version": "1.0.0", "Dir": ".terraform/modules/net"}]}"#,
    );
    served.run("check --fetch").exits(0).lacks("wrong-type");
    served.run("check").exits(0).says("warning[wrong-type]");
    served.run("check --complete").exits(1);
}

#[test]
fn the_module_of_a_tests_run_is_fetched() {
    let served = Served::new(SIZED.1);
    served.write("main.tf", "");
    let module = "module {\n    source = \"acme/net/aws\"\n    version = \"1.0.0\"\n  }";
    served.write(
        "a.tftest.hcl",
        &format!("run \"setup\" {{\n  variables {{ {BAD_SIZE} }}\n  {module}\n}}\n"),
    );
    served.run("check").exits(0).says("run `tfguard fetch`");
    served.run("fetch").exits(0).says("1 fetched");
    served.run("check").exits(1).says("a.tftest.hcl:2");
}

#[test]
fn a_cache_inside_the_repository_is_not_checked_as_a_part_of_it() {
    let served = Served::new("locals { a = local.b }\n");
    served.write("app/main.tf", &call("net", "1.0.0", ""));
    let cache = served.setup.project.path("cache");
    let line = format!("XDG_CACHE_HOME={} check --fetch", cache.display());
    served.run(&line).says("checked 1 module");
}

#[test]
fn the_editor_knows_the_variables_of_a_fetched_module() {
    let served = Served::new(SIZED.1);
    served.write("main.tf", &call("net", "1.0.0", "size = 2"));
    served.run("fetch").exits(0);
    let command = served.setup.prepare(crate::support::TFGUARD);
    let mut editor = Editor::spawn_with(served.setup.project, command);
    let root = serde_json::json!({ "rootUri": editor.uri("") });
    editor.request("initialize", root).unwrap();

    let items = editor.ask("completion", "main.tf", &call("net", "1.0.0", "si|"));
    assert_eq!(items[0]["label"], "size");
    let marked = call("net", "1.0.0", "si|ze = 2");
    let hover = editor.ask("hover", "main.tf", &marked);
    assert!(
        hover["contents"]["value"]
            .as_str()
            .unwrap()
            .starts_with("2  # module.net"),
        "{hover}"
    );
    let definition = editor.ask("definition", "main.tf", &marked);
    let path = definition[0]["uri"]
        .as_str()
        .unwrap()
        .strip_prefix("file://")
        .unwrap();
    let path = percent_encoding::percent_decode_str(path)
        .decode_utf8()
        .unwrap();
    assert_eq!(
        std::fs::read_to_string(&*path).ok().as_deref(),
        Some(SIZED.1),
        "{path}"
    );
    assert!(
        editor
            .try_ask("rename", "main.tf", &marked, "nodes")
            .is_err()
    );
}
