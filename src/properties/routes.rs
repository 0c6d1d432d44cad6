//! An error and `why` give the same route for a value, and it is the one that the value really took.
//!
//! A wrong value is passed through a random chain of locals and modules. Beside each step lies a decoy that holds
//! the same value, and that a conditional, a `merge` or an index passes over.

use super::fixture::Fixture;
use super::pick;
use crate::analysis::redact::{Location, Secrets};
use crate::analysis::trace::Influence;
use crate::commands::why::Why;
use fastrand::Rng;

/// Each gives the value of `@`, and not that of the decoy `#`.
const STEPS: [&str; 16] = [
    "@",
    "var.on ? @ : #",
    "!var.on ? # : @",
    "[#, @][1]",
    "{ a = #, b = @ }[var.key]",
    "merge({ b = # }, { b = @ }).b",
    "merge([{ b = # }, { b = @ }]...).b",
    "lookup({ a = #, b = @ }, var.key, #)",
    "lookup({ a = # }, var.key, @)",
    "try({ a = # }.b, @, #)",
    "coalesce(null, @, #)",
    "concat([#], [@])[1]",
    "flatten([[#], [[@]]])[1]",
    "[for x in [{ on = false, v = # }, { on = var.on, v = @ }] : x.v if x.on][0]",
    "{ for i, x in [#, @] : \"k${i}\" => x }.k1",
    "one([{ v = @, w = # }][*].v)",
];

/// The configuration, and the lines of the route in it.
fn chain(rng: &mut Rng) -> (String, Vec<String>) {
    let mut lines = [
        "variable \"sizes\" {}",
        "variable \"on\" {}",
        "variable \"key\" {}",
    ]
    .map(String::from)
    .to_vec();
    let mut route = Vec::new();
    let mut last = "var.sizes.bad".to_owned();
    for n in 0..rng.usize(1..6) {
        lines.push(format!("locals {{ decoy{n} = {last} }}"));
        let step = pick(rng, &STEPS)
            .replace('#', &format!("local.decoy{n}"))
            .replace('@', &last);
        if rng.bool() {
            lines.push(format!("locals {{ step{n} = {step} }}"));
            route.push(format!("main.tf:{}", lines.len()));
            last = format!("local.step{n}");
        } else {
            lines.extend([
                format!("module \"m{n}\" {{"),
                "source = \"./m\"".to_owned(),
                format!("given = {step}"),
            ]);
            route.extend([format!("main.tf:{}", lines.len()), "m/main.tf:2".to_owned()]);
            lines.push("}".to_owned());
            last = format!("module.m{n}.same");
        }
    }
    lines.push(format!("output \"o\" {{ value = {last} + 1 }}"));
    let rest = "-- m/main.tf --\nvariable \"given\" {}\noutput \"same\" { value = var.given }\n\
                -- terraform.tfvars --\non = true\nkey = \"b\"\nsizes = { good = 1, bad = \"many\" }";
    (format!("{}\n{rest}", lines.join("\n")), route)
}

fn line_of(location: &Location) -> String {
    format!("{}:{}", location.name, location.start.line)
}

#[test]
fn an_error_and_why_agree_on_the_route() {
    let mut rng = Rng::with_seed(19);
    for _ in 0..300 {
        let (text, mut expected) = chain(&mut rng);
        let fixture = Fixture::new(&text);
        let (place, of_why) = fixture.evaluated(|evaluation| {
            let answer = Why::new(evaluation, Secrets::of(evaluation))
                .address("output.o")
                .unwrap()
                .remove(0);
            let values: Vec<_> = answer
                .sources
                .iter()
                .filter(|it| it.role == Influence::Value)
                .collect();
            assert_eq!(values.len(), 1, "{text}");
            let route: Vec<String> = values[0].route.iter().map(|(_, at)| line_of(at)).collect();
            (values[0].location.clone(), route)
        });
        assert_eq!(of_why, expected, "{text}");

        let [error] = &fixture.errors()[..] else {
            panic!("not one error in:\n{text}");
        };
        assert_eq!(error.location(), Some(&place), "{text}");
        let is_step = |message: &str| {
            ["through", "passed", "returned"]
                .iter()
                .any(|word| message.starts_with(word))
        };
        let steps = error.related.iter().filter(|step| is_step(&step.message));
        // An error shows each place once, also if the value passes it in several instances.
        let mut seen = foldhash::HashSet::default();
        expected.retain(|line| seen.insert(line.clone()));
        let of_error: Vec<String> = steps.map(|step| line_of(&step.location)).collect();
        assert_eq!(of_error, expected, "{text}");
    }
}
