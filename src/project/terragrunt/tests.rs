//! What the reader makes of small units. `tests/integration/terragrunt.rs` compares with Terragrunt.

use super::*;
use crate::base::source::Sources;
use crate::base::world::Overlay;
use crate::lang::value::json;
use std::path::{Path, PathBuf};
use std::sync::Arc;

fn read(files: &[(&str, &str)]) -> (Arc<Unit>, Sources) {
    let mut world = Overlay::empty();
    for (name, text) in files {
        world.write(Path::new(name), text.as_bytes());
    }
    let sources = Sources::new(std::sync::Arc::new(world));
    let file = sources.world().absolute(Path::new(files[0].0));
    let unit = Unit::read(&sources, &UnitAddress::on_disk(&file));
    (unit, sources)
}

/// `name=JSON` for each input, with `?` for an opaque value.
fn inputs(unit: &Unit) -> String {
    let shown = unit.inputs.known.iter().map(|(name, input)| {
        let value = json::encode(&input.value).unwrap_or("?".to_owned());
        format!("{name}={value}")
    });
    shown.collect::<Vec<_>>().join(" ")
}

fn module_source(source: &str) -> ModuleSource {
    let unit = format!("terraform {{\n source = {source}\n}}");
    read(&[("live/app/terragrunt.hcl", &unit)]).0.source.clone()
}

#[test]
fn what_follows_an_opaque_argument_of_merge_still_counts() {
    let (unit, _) = read(&[(
        "terragrunt.hcl",
        "locals {\n all = merge({ a = 1, b = 1 }, jsondecode(run_cmd(\"x\")), { b = 2 })\n}\n\
         inputs = merge(local.all, { c = get_env(\"C\", \"default\") })",
    )]);
    assert_eq!(inputs(&unit), "a=? b=2 c=?");
    assert!(unit.inputs.is_open);
}

#[test]
fn a_deep_merge_onto_something_opaque_keeps_only_primitives() {
    let (unit, _) = read(&[
        (
            "a/terragrunt.hcl",
            "include {\n path = \"../root.hcl\"\n merge_strategy = \"deep\"\n}\n\
             inputs = { list = [1], number = 1 }",
        ),
        ("root.hcl", "inputs = dependency.x.outputs"),
    ]);
    assert_eq!(inputs(&unit), "list=? number=1");
}

#[test]
fn a_value_from_a_variable_file_keeps_its_place() {
    let (unit, sources) = read(&[
        (
            "terragrunt.hcl",
            "inputs = jsondecode(read_tfvars_file(\"common.tfvars\"))",
        ),
        ("common.tfvars", "a = 1\nb = [\n  2,\n]\n"),
    ]);
    let element = &unit.inputs.known["b"].value.items()[0];
    assert_eq!(sources.place(element.origin.span), "common.tfvars:3");
}

#[test]
fn cycles_are_opaque() {
    let (unit, _) = read(&[
        (
            "terragrunt.hcl",
            "locals {\n a = local.b\n b = local.a\n}\n\
             inputs = { a = local.a, c = read_terragrunt_config(\"other.hcl\").locals.c, d = 1 }",
        ),
        (
            "other.hcl",
            "locals {\n c = read_terragrunt_config(\"other.hcl\").locals.c\n}",
        ),
    ]);
    assert_eq!(inputs(&unit), "a=? c=? d=1");
}

#[test]
fn sources_are_local_or_name_the_modules_that_they_may_mean() {
    let app = |root: &str| source::Package {
        root: root.into(),
        module: PathBuf::from("/memory/modules/app"),
    };
    let elsewhere = |ending: &str, is_remote| ModuleSource::Elsewhere {
        endings: vec![ending.into()],
        is_remote,
        not_fetched: None,
    };
    let cases = [
        (
            r#""../../modules//app""#,
            ModuleSource::Local(app("/memory/modules")),
        ),
        (
            r#""../..//modules/app/""#,
            ModuleSource::Local(app("/memory")),
        ),
        (
            r#""git::https://example.test/x.git//modules/app?ref=${get_env("V")}""#,
            elsewhere("modules/app", true),
        ),
        (
            r#""example.test/${get_env("TEAM")}/net.git""#,
            elsewhere("net", true),
        ),
        (r#""${get_env("BASE")}-code/app""#, elsewhere("app", false)),
        (r#"get_env("SOURCE")"#, elsewhere("", false)),
        (
            r#"get_env("CI") == "" ? "../../modules//app" : "git@example.test:x//modules/app""#,
            ModuleSource::LocalOrPublished(app("/memory/modules")),
        ),
    ];
    for (source, expected) in cases {
        assert_eq!(module_source(source), expected, "{source}");
    }
}

#[test]
fn only_an_argument_that_may_set_a_variable_is_opaque() {
    let (unit, _) = read(&[(
        "terragrunt.hcl",
        r#"terraform {
             extra_arguments "a" {
               commands           = ["plan"]
               arguments          = ["-lock-timeout=${get_env("T")}", "-var", "n=${get_env("N")}", get_env("MORE")]
               optional_var_files = ["absent.tfvars"]
             }
             extra_arguments "b" {
               commands  = ["destroy"]
               arguments = ["-var=m=1"]
             }
           }"#,
    )]);
    assert!(matches!(
        &unit.arguments[..],
        [ExtraArgument::Var { name, .. }, ExtraArgument::Opaque] if name == "n"
    ));
}
