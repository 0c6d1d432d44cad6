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
        toy_box(&body)
            .that(Conduct::Judges(rule))
            .passes_quietly("plan");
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
fn a_data_source_that_may_wait_for_apply_is_not_validated() {
    let reading = |rest: &str| {
        Toy::new(&format!(
            "resource \"terraform_data\" \"d\" {{}}\ndata \"toy_box\" \"b\" {{\ncolour = \"Blue\"\n{rest}\n}}\n"
        ))
    };
    reading("").blocks("plan");
    reading("depends_on = [terraform_data.d]").passes_quietly("plan");
    reading(&format!("shade = {OPAQUE}")).passes_quietly("plan");
    reading(&format!("shade = true ? \"dark\" : {OPAQUE}")).passes_quietly("plan");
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
