//! What a provider is sent, and what is made of its answer.

use super::server::{Complaint, Conduct, error};
use super::stand_in::{BAD, PAINTED, Toy};
use rmpv::Value;

const OPAQUE: &str = "terraform_data.d.output";

fn toy_box(body: &str) -> Toy {
    Toy::new(&format!(
        "resource \"terraform_data\" \"d\" {{}}\nresource \"toy_box\" \"b\" {{\n{body}\n}}\n"
    ))
}

fn is_unknown(value: &Value) -> bool {
    matches!(value, Value::Ext(0, _))
}

#[test]
fn the_error_stands_on_the_input_with_the_nearest_choice() {
    for protocol in [5, 6] {
        let run = Toy::new(PAINTED).blocks(&format!("STAND_IN_START={protocol} {BAD}"));
        run.says("`var.colour`")
            .says("<-var colour>")
            .says("`toy_box.b`")
            .says("hashicorp/toy 1.2.0 says")
            .says("the nearest choice is `\"blue\"`");
    }
}

#[test]
fn arguments_travel_as_the_schema_has_them() {
    let toy = toy_box(&format!(
        r#"
        shade  = 5
        size   = "0.1"
        labels = {{ a = true, b = {OPAQUE} }}
        extra  = [1]
        hole {{ width = 2 }}
        slot {{ toy = "car" }}
        slot {{ toy = "car" }}
        "#
    ));
    toy.passes_quietly("plan");
    let sent = &toy.sent()[0];
    assert!(sent["colour"].is_nil() && is_unknown(&sent["labels"]["b"]));
    assert_eq!(sent.as_map().unwrap().len(), 11);
    assert_eq!(sent["shade"], "5".into());
    assert_eq!(sent["size"], "0.1".into());
    assert_eq!(sent["labels"]["a"], "true".into());
    assert_eq!(sent["extra"][0], br#"["tuple",["number"]]"#[..].into());
    assert_eq!(sent["extra"][1].to_string(), "[1]");
    assert_eq!(sent["hole"].to_string(), r#"[{"shape": nil, "width": 2}]"#);
    assert_eq!(sent["slot"].to_string(), r#"[{"toy": "car"}]"#);
    assert_eq!(sent["lid"].to_string(), "[]");
    assert_eq!(sent["wrap"].to_string(), r#"{"paper": nil}"#);
    assert!(toy.server().calls[1].allows_write_only());
}

#[test]
fn a_complaint_stands_only_if_it_comes_whatever_an_opaque_argument_is() {
    fn unless(is_content: bool) -> Vec<Complaint> {
        Vec::from_iter((!is_content).then(|| error("colour", "not like this")))
    }
    let rules: [fn(&Value) -> Vec<Complaint>; 4] = [
        |sent| unless(is_unknown(&sent["shade"])),
        |sent| unless(sent["shade"].is_nil()),
        |sent| unless(sent["shade"].is_str()),
        |_| vec![error("colour", "this needs `shade` to be dark")],
    ];
    let body = format!("colour = \"red\"\nshade = {OPAQUE}");
    for rule in rules {
        toy_box(&body).that(Conduct::Judges(rule)).passes("plan");
    }
    toy_box(&body)
        .that(Conduct::Judges(|_| unless(false)))
        .blocks("plan");
}

#[test]
fn each_argument_that_a_block_lacks_is_an_error_of_its_own() {
    let lacks_two =
        Conduct::Judges(|_| vec![error("colour", "is required"), error("size", "is required")]);
    let toy = toy_box("").that(lacks_two);
    toy.blocks("plan").says("2 errors");
}

#[test]
fn a_conflict_is_one_error_that_shows_both_values() {
    let toy = toy_box("colour = var.colour\nshade = var.shade").that(Conduct::Judges(|_| {
        vec![
            error("colour", "\"colour\": conflicts with shade"),
            error("shade", "\"shade\": conflicts with colour"),
        ]
    }));
    toy.project.write(
        "variables.tf",
        "variable \"colour\" {}\nvariable \"shade\" {}\n",
    );
    toy.project
        .write("terraform.tfvars", "colour = \"red\"\nshade = \"dark\"\n");
    let run = toy
        .blocks("plan")
        .says("colour = \"red\"")
        .says("shade = \"dark\"");
    assert_eq!(run.stderr.matches("error[").count(), 1);
}

#[test]
fn the_element_of_a_set_is_found_by_asking_about_each_alone() {
    let toy = toy_box("dynamic \"slot\" {\n for_each = var.toys\n content { toy = slot.value }\n}");
    let toy = toy.that(Conduct::Judges(|sent| {
        let slots = sent["slot"].as_array().unwrap().iter().enumerate();
        let too_long = slots.filter(|(_, slot)| slot["toy"].as_str().unwrap().len() > 4);
        too_long
            .map(|(at, _)| error("slot", format!("slot.{at}.toy is too long")))
            .collect()
    }));
    toy.project.write("variables.tf", "variable \"toys\" {}\n");
    toy.project.write(
        "terraform.tfvars",
        "toys = [\n\"car\",\n\"bicycle\",\n\"top\",\n]\n",
    );
    toy.blocks("plan")
        .says("terraform.tfvars:3:")
        .says("`var.toys[1]`");
}

#[test]
fn blocks_are_not_counted_while_some_are_opaque() {
    toy_box("lid {}\nlid {}").blocks("plan").says("at most 1");
    toy_box(&format!(
        "lid {{}}\ndynamic \"lid\" {{\n for_each = {OPAQUE}\n content {{}}\n}}"
    ))
    .passes_quietly("plan");
}

#[test]
fn a_data_source_that_may_wait_for_apply_fails_later() {
    let reading = |rest: &str| {
        Toy::new(&format!(
            "resource \"terraform_data\" \"d\" {{}}\ndata \"toy_box\" \"b\" {{\ncolour = \"Blue\"\n{rest}\n}}\n"
        ))
    };
    reading("").blocks("plan");
    let waits = [
        "depends_on = [terraform_data.d]".to_owned(),
        format!("shade = {OPAQUE}"),
        format!("shade = true ? \"dark\" : {OPAQUE}"),
    ];
    for rest in waits {
        reading(&rest).passes("plan").says("warning[fails-later]");
    }
}

#[test]
fn a_refusal_of_a_file_that_a_command_may_write_again_is_only_a_warning() {
    let toy = toy_box("colour = jsondecode(file(\"box.json\")).colour");
    toy.project.write("box.json", "{\"colour\": \"Blue\"}");
    toy.blocks("plan");
    let writer = "data \"external\" \"make\" { program = [\"./make\"] }\n";
    toy.project.write("make.tf", writer);
    toy.passes("plan").says("may change a file");
}

#[test]
fn an_error_with_no_path_is_found_by_the_name_in_its_text() {
    let rules: [fn(&Value) -> Vec<Complaint>; 2] = [
        |_| vec![error("", "expected shade to be one of [dark], got Pale")],
        |_| vec![error("", "Pale is no shade")],
    ];
    for rule in rules {
        let toy = toy_box("colour = \"Pale\"\nshade = \"Pale\"").that(Conduct::Judges(rule));
        toy.blocks("plan").says("main.tf:4:");
    }
}

#[test]
fn a_provider_block_is_validated_if_an_instance_uses_it() {
    let project = |resource: &str| {
        Toy::new(&format!(
            "variable \"colour\" {{}}\nprovider \"toy\" {{\nalias = \"other\"\ncolour = var.colour\ntoken = \"otter-7\"\n}}\n\
             resource \"toy_box\" \"b\" {{\n{resource}\n}}\n"
        ))
    };
    for protocol in [5, 6] {
        let toy = project("provider = toy.other");
        toy.blocks(&format!("STAND_IN_START={protocol} {BAD}"))
            .says("<-var colour>")
            .says("the provider `toy`");
        assert!(
            toy.methods()
                .iter()
                .all(|method| !method.contains("Configure"))
        );
        assert!(
            toy.sent()
                .iter()
                .all(|sent| !sent.to_string().contains("otter"))
        );
    }
    project("").passes_quietly(BAD);
    project("provider = toy.other\ncount = 0").passes_quietly(BAD);

    let overridden = project("provider = toy.other");
    overridden.project.write(
        "override.tf",
        "provider \"toy\" {\nalias = \"other\"\ncolour = \"red\"\n}\n",
    );
    overridden.passes_quietly(BAD);
}

#[test]
fn a_conflict_with_a_secret_is_found_without_sending_it() {
    let conflict = Conduct::Judges(|sent| {
        let has_both = sent["code"].is_str() && sent["shade"].is_str();
        Vec::from_iter(has_both.then(|| error("code", "\"code\": conflicts with shade")))
    });
    let toy = toy_box("code = \"otter-7\"\nshade = \"dark\"").that(conflict);
    toy.blocks("plan")
        .says("conflicts with shade")
        .lacks("otter");
    assert!(
        toy.sent()
            .iter()
            .all(|sent| !sent.to_string().contains("otter"))
    );
    toy_box("code = \"\"\nshade = \"dark\"")
        .that(conflict)
        .passes_quietly("plan");
}

#[test]
fn a_rule_that_is_skipped_beside_an_opaque_value_fails_later() {
    let toy = toy_box(&format!("hole {{\nwidth = 99\nshape = {OPAQUE}\n}}"));
    let toy = toy.that(Conduct::Judges(|sent| {
        let is_validated = !is_unknown(&sent["hole"]) && !is_unknown(&sent["hole"][0]["shape"]);
        Vec::from_iter(
            is_validated.then(|| error("hole", "hole.0.width must be at most 10, got 99")),
        )
    }));
    toy.passes("plan")
        .says("warning[fails-later]")
        .says("at most 10");
}

#[test]
fn arguments_and_blocks_are_not_taken_for_each_other() {
    toy_box("lid = { hinge = \"a\" }")
        .blocks("plan")
        .says("is a block, but is written as an argument");
    toy_box("labels { a = \"b\" }")
        .blocks("plan")
        .says("is an argument, but is written as a block");
    toy_box("hole { width = 1 }").passes_quietly("plan");
}

#[test]
fn a_type_that_the_provider_lacks_is_refused_even_without_instances() {
    let toy = Toy::new("resource \"toy_boxx\" \"b\" { count = 0 }\n");
    toy.blocks("plan")
        .says("no resource type `toy_boxx`")
        .says("`toy_box`")
        .says("1.2.0");
}

#[test]
fn only_a_write_only_argument_takes_an_ephemeral_value() {
    let given = |body: &str| {
        let toy = toy_box(body);
        toy.project.write(
            "variables.tf",
            "variable \"pin\" {\nephemeral = true\ndefault = \"otter-7\"\n}\n",
        );
        toy
    };
    given("shade = \"${var.pin}!\"")
        .blocks("plan")
        .says("`var.pin` is ephemeral")
        .lacks("otter");
    given("once = var.pin").passes_quietly("plan");
    given("shade = ephemeralasnull(var.pin)").passes_quietly("plan");
}
