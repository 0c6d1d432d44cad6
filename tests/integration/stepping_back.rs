//! What tfguard cannot know, or does not know, never blocks a run.

use crate::support::Project;

fn plan(files: &[(&str, &str)]) -> crate::support::Run {
    Project::new(files).run("plan -input=false")
}

#[test]
fn a_file_that_a_command_may_write_again_is_only_a_warning() {
    let reader = "locals { n = jsondecode(file(\"out.json\")).size + 1 }\n";
    let stale = ("out.json", r#"{"size": "none yet"}"#);
    assert!(!plan(&[("main.tf", reader), stale]).reached_engine());
    for writer in [
        "data \"external\" \"make\" { program = [\"./make\"] }",
        "data \"shell_script\" \"make\" {}",
        "data \"acme_thing\" \"make\" { command = \"./make\" }",
    ] {
        let files = [("main.tf", reader), ("make.tf", writer), stale];
        assert!(plan(&files).says("may change a file").reached_engine());
        assert!(plan(&files[..2]).lacks("error").reached_engine());
    }
}

#[test]
fn a_folder_that_the_plan_may_add_to_is_listed_but_proves_nothing() {
    let command = "data \"external\" \"make\" { program = [\"./make\"] }";
    let archive = "data \"archive_file\" \"make\" {}";
    let second_of = |pattern: &str, writer| {
        let reader = format!("locals {{ second = tolist(fileset(\"d\", \"{pattern}\"))[1] }}\n");
        plan(&[
            ("main.tf", &reader),
            ("make.tf", writer),
            ("d/a.json", ""),
            ("d/a.zip", ""),
        ])
    };
    let doubted = second_of("*.json", command).says("may change a file");
    assert!(doubted.reached_engine());
    assert!(!second_of("*.json", archive).reached_engine());
    assert!(second_of("*.zip", archive).lacks("index").reached_engine());
}

#[test]
fn the_record_that_a_failed_init_leaves_is_not_taken_for_the_root() {
    let record = r#"{"Modules":[{"Key":"m","Source":"./absent","Dir":""}]}"#;
    let run = plan(&[
        ("main.tf", "module \"m\" { source = \"./absent\" }\n"),
        (".terraform/modules/modules.json", record),
    ]);
    assert!(run.lacks("limit").reached_engine());
}

#[test]
fn a_setting_of_a_newer_engine_is_opaque() {
    let resource = "resource \"a\" \"b\" {\n  lifecycle { future = thing.nope }\n}\n";
    assert!(plan(&[("main.tf", resource)]).reached_engine());
}

#[test]
fn an_experiment_may_change_any_rule() {
    let wrong = ("main.tf", "locals { n = \"x\" + 1 }\n");
    let experiment = ("terraform.tf", "terraform { experiments = [new_sums] }\n");
    assert!(!plan(&[wrong]).reached_engine());
    assert!(plan(&[wrong, experiment]).reached_engine());
}

#[test]
fn a_script_in_front_of_the_engine_may_set_values() {
    let needs_size = ("main.tf", "variable \"size\" { type = number }");
    for (line, values) in [
        ("export TF_VAR_size=1", ""),
        ("export TF_CLI_ARGS_plan=-var=size=1", "size = \"none\""),
    ] {
        let project = Project::new(&[needs_size, ("terraform.tfvars", values)]);
        assert!(!project.run("plan -input=false").reached_engine());
        project.script("own/tofu", &format!("{line}; printf ENGINE"));
        let engine = project.path("own/tofu");
        let run = project.run(&format!(
            "TFGUARD_ENGINE={} plan -input=false",
            engine.display()
        ));
        assert!(run.reached_engine());
    }
}

#[test]
fn yaml_that_only_a_newer_parser_reads_is_opaque() {
    let reader = "locals { n = try(yamldecode(file(\"d\")), { a = 1 }).a + 1 }";
    assert!(!plan(&[("main.tf", reader), ("d", "a: what?")]).reached_engine());
    for text in [
        "a: [http://x/y?z=1]",
        "a: \"x\\/y\"",
        "%YAML 1.2\n---\na: x",
    ] {
        assert!(
            plan(&[("main.tf", reader), ("d", text)]).reached_engine(),
            "{text}"
        );
    }
}
