//! Blocks that the conformance cases cannot hold, since they need a provider: `dynamic`, `data` and `provider`.

use crate::support::{Project, Run};

fn plan(configuration: &str, values: &str) -> Run {
    let configuration = format!("variable \"v\" {{ type = any }}\n{configuration}\n");
    Project::new(&[
        ("main.tf", &configuration),
        ("terraform.tfvars", &format!("v = {values}\n")),
    ])
    .run("TFGUARD_FORMAT=short plan")
}

fn dynamic(for_each: &str, content: &str) -> String {
    format!(
        "resource \"x_y\" \"z\" {{\n dynamic \"rule\" {{\n for_each = {for_each}\n content {{\n {content}\n }}\n }}\n}}"
    )
}

#[test]
fn each_element_of_a_dynamic_block_is_evaluated() {
    let block = dynamic("var.v", "host = cidrhost(rule.value.cidr, rule.key)");
    plan(&block, "[{ cidr = \"10.0.0.0/8\" }]").exits(0);
    plan(
        &block,
        "[\n{ cidr = \"10.0.0.0/8\" },\n{ cidr = \"ten\" },\n]",
    )
    .exits(1)
    .says("terraform.tfvars:3:10");
    plan(&block, "null")
        .exits(1)
        .says("`dynamic` needs a list, set or map");
}

#[test]
fn nested_dynamic_blocks_see_their_iterators() {
    let inner = "dynamic \"rule\" {\n for_each = rule.value\n iterator = port\n content {\n n = port.value + length(rule.key)\n }\n }";
    plan(&dynamic("var.v", inner), "{ web = [80] }").exits(0);
    plan(&dynamic("var.v", inner), "{ web = [80, \"http\"] }")
        .exits(1)
        .says("`var.v.web[1]`");
}

#[test]
fn the_content_of_a_dynamic_block_counts_only_once_it_has_an_element() {
    for content in ["n = length(7)", "n = var.undeclared"] {
        plan(&dynamic("var.v", content), "[]")
            .exits(0)
            .lacks("warning");
        plan(
            &(dynamic("data.a.b.list", content) + "\ndata \"a\" \"b\" {}"),
            "[]",
        )
        .exits(0)
        .lacks("warning");
        plan(&dynamic("var.v", content), "[1]").exits(1);
    }
}

#[test]
fn data_and_ephemeral_blocks_have_instances_and_opaque_attributes() {
    for kind in ["data", "ephemeral"] {
        let block = format!(
            "provider \"a\" {{ alias = \"west\" }}\n{kind} \"a\" \"b\" {{\n for_each = var.v\n provider = a.west\n filter {{\n name = upper(each.value)\n }}\n}}"
        );
        plan(&block, "{ k = \"x\" }").exits(0);
        plan(&block, "{ k = [] }").exits(1).says("`var.v.k`");
    }
    let reader =
        "data \"a\" \"b\" { count = var.v }\noutput \"o\" { value = length(data.a.b[1].anything) }";
    plan(reader, "2").exits(0);
    plan(reader, "1").exits(1).says("missing-key");
}

#[test]
fn a_provider_block_may_be_unused_so_it_only_warns() {
    assert!(
        plan("provider \"a\" { region = lower(var.v) }", "[]")
            .says("warning[wrong-argument]")
            .reached_engine()
    );
}

#[test]
fn an_absent_file_proves_nothing_where_a_data_source_may_write_it() {
    let hashed = "output \"o\" { value = filesha256(var.v) }";
    plan(hashed, "\"a.zip\"").exits(1);
    plan(
        &format!("data \"archive_file\" \"a\" {{}}\n{hashed}"),
        "\"a.zip\"",
    )
    .exits(0);
}

#[test]
fn dynamic_blocks_are_read_from_json_too() {
    let configuration = r#"{"variable": {"v": {}}, "resource": {"x_y": {"z": {"dynamic": {"rule":
        {"for_each": "${var.v}", "content": {"n": "${rule.value + 1}"}}}}}}}"#;
    let plan = |values| {
        Project::new(&[
            ("main.tf.json", configuration),
            ("terraform.tfvars", values),
        ])
        .run("plan")
    };
    plan("v = []").exits(0);
    plan("v = [true]").exits(1).says("`var.v[0]`");
}

#[test]
fn one_mistake_in_five_hundred_instances_is_one_error() {
    let run = plan(
        "resource \"a\" \"b\" {\n count = 500\n n = length(var.v)\n}",
        "7",
    )
    .exits(1);
    assert_eq!(run.stderr.matches("error[").count(), 1);
}
