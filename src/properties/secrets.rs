//! Crosses each way of being secret with each source, kind of mistake and format, and looks for a leak.

use crate::fuzzing::{check_in_memory, every_format, world_of};
use crate::plan::inputs::Flag;
use fastrand::Rng;

/// A way of being secret. `NAME` is the variable, whose value is an object with the secret in `KEY`, and
/// `DECLARE` the rest of its block.
struct Way {
    name: &'static str,
    key: &'static str,
    /// What stands before the planted word in the secret.
    prefix: &'static str,
    setting: &'static str,
    code: &'static str,
}

const fn marked_by(code: &'static str) -> Way {
    Way {
        name: "input",
        key: "word",
        prefix: "",
        setting: "",
        code,
    }
}

const WAYS: [Way; 16] = [
    Way {
        setting: "sensitive = true",
        ..marked_by("")
    },
    Way {
        setting: "ephemeral = true",
        ..marked_by("")
    },
    marked_by("locals { marked = sensitive(var.input.word) }"),
    marked_by("locals { marked = [for one in [var.input] : sensitive(\"x${one.word}\")] }"),
    marked_by(
        "locals { held = { a = var.input } }\nlocals { marked = sensitive(lookup(local.held.a, \"word\", 1)) }",
    ),
    marked_by(
        "resource \"a\" \"b\" {\n for_each = { a = var.input }\n x = sensitive(each.value.word)\n}",
    ),
    marked_by(
        "resource \"a\" \"b\" {\n dynamic \"d\" {\n for_each = [var.input]\n content { x = sensitive(d.value.word) }\n}\n}",
    ),
    marked_by(
        "locals { all = merge({}, var.input) }\noutput \"marked\" {\n value = local.all.word\n sensitive = true\n}",
    ),
    marked_by("module \"vault\" {\n source = \"./vault\"\n hidden = var.input.word\n}"),
    marked_by("module \"vault\" {\n source = \"./vault\"\n hiden = var.input.word\n}"),
    marked_by("locals { marked = sensitive(templatefile(\"t.tftpl\", { x = var.input.word })) }"),
    Way {
        name: "db_credentials",
        ..marked_by("")
    },
    Way {
        key: "password",
        ..marked_by("")
    },
    Way {
        key: "apiKey",
        ..marked_by("")
    },
    Way {
        prefix: "postgres://app:",
        ..marked_by("")
    },
    Way {
        prefix: "-----BEGIN PRIVATE KEY----- ",
        ..marked_by("")
    },
];

/// The variable's type and rules, and code that fails. `@` is the secret, and `%` the whole value.
const MISTAKES: [(&str, &str); 23] = [
    ("type = object({ KEY = number, size = string })", ""),
    ("type = object({ KEY = string, size = number })", ""),
    ("type = object({ KEY = list(string), size = string })", ""),
    ("type = object({ size = string })", ""),
    (
        "type = object({ KEY = string, size = string, more = string })",
        "",
    ),
    ("type = map(bool)", ""),
    ("type = list(string)", ""),
    (
        "type = any\nvalidation {\ncondition = length(@) < 3\nerror_message = \"Bad ${@}.\"\n}",
        "",
    ),
    (
        "type = any\nvalidation {\ncondition = %.size == \"\"\nerror_message = \"Bad ${upper(jsonencode(%))}.\"\n}",
        "",
    ),
    ("type = any", "tonumber(@)"),
    ("type = any", "%.size + 1"),
    ("type = any", "cidrhost(\"${%.size}${@}\", 1)"),
    ("type = any", "tonumber(base64encode(@))"),
    ("type = any", "tonumber(reverse(split(\":\", @))[0])"),
    ("type = any", "{ a = 1 }[@]"),
    ("type = any", "{ (@) = 1 }.other"),
    ("type = any", "index([@], \"other\")"),
    ("type = any", "{ for key in [@, @] : key => 1 }"),
    ("type = any", "%.absent"),
    ("type = any", "templatestring(\"$${a} ${@}\", {})"),
    (
        "type = any",
        "[for entry in [%, %, { KEY = [] }] : upper(entry.KEY)]",
    ),
    ("type = any", "file(@)"),
    ("", "length(%.size)"),
];

const SOURCES: [&str; 9] = [
    "file",
    "file on many lines",
    "json",
    "environment",
    "flag",
    "default",
    "loser",
    "broken file",
    "misspelt name",
];

/// Every format of the report for one combination.
fn report(way: &Way, (rules, failing): (&str, &str), source: &str, planted: &str) -> String {
    let Way { name, key, .. } = way;
    let secret = format!("{}{planted}@db", way.prefix);
    let native = format!("{{ {key} = \"{secret}\", size = \"large\" }}");
    let json = format!("{{\"{key}\":\"{secret}\",\"size\":\"large\"}}");
    let default = if source == "default" {
        format!("default = {native}")
    } else {
        String::new()
    };
    let failing = if failing.is_empty() { "1" } else { failing };
    let code = format!(
        "variable \"{name}\" {{\n{rules}\n{default}\n{}\n}}\nlocals {{ failing = {failing} }}\n",
        way.setting
    );
    let (before, after) = code.split_once(&secret).unwrap_or((&code, ""));
    let fill = |text: &str| {
        text.replace('@', "%.KEY")
            .replace('%', &format!("var.{name}"))
            .replace("KEY", key)
    };
    let code = [
        fill(before),
        if after.is_empty() {
            String::new()
        } else {
            secret.clone()
        },
        fill(after),
        way.code.to_owned(),
    ]
    .concat();

    let mut world = world_of(&[
        ("main.tf", code.as_bytes()),
        ("vault/main.tf", b"variable \"hidden\" { sensitive = true }"),
        ("t.tftpl", b"${x}"),
    ]);
    let mut write = |file: &str, text: String| world.write(file.as_ref(), text.into_bytes());
    let mut flags = Vec::new();
    match source {
        "file" => write("terraform.tfvars", format!("{name} = {native}\n")),
        "file on many lines" => {
            write(
                "terraform.tfvars",
                format!(
                    "{name} = {{\r\n  {key} = \"{secret}\" # was {planted}\r\n  size = \"large\"\r\n}}\r\n"
                ),
            );
        }
        "json" => write("terraform.tfvars.json", format!("{{\"{name}\":{json}}}")),
        "broken file" => write(
            "terraform.tfvars",
            format!("{name} = {{ {key} = \"{secret}\" size = 1 }}\n"),
        ),
        "misspelt name" => write("terraform.tfvars", format!("{name}s = {native}\n")),
        "loser" => {
            write("terraform.tfvars", format!("{name} = {native}\n"));
            world.set_variable(&format!("TF_VAR_{name}"), &json.replace("large", "small"));
        }
        "environment" => world.set_variable(&format!("TF_VAR_{name}"), &json),
        "flag" => flags.push(Flag::Var(format!("{name}={native}").into())),
        _ => {}
    }
    every_format(check_in_memory(world, &flags, &[]))
}

#[test]
fn no_way_of_being_secret_leaks_from_any_source_in_any_format() {
    use base64::Engine;
    let mut rng = Rng::with_seed(9);
    let mut reported = 0;
    for (number, way) in WAYS.iter().enumerate() {
        for mistake in MISTAKES {
            for source in SOURCES {
                let planted: String = std::iter::repeat_with(|| rng.lowercase())
                    .take(14)
                    .collect();
                let printed = report(way, mistake, source, &planted);
                let encoded = base64::engine::general_purpose::STANDARD
                    .encode(format!("{}{planted}", way.prefix));
                let leaks = printed.to_lowercase().contains(&planted[..8])
                    || printed.contains(&encoded[..12]);
                assert!(!leaks, "way {number}, {mistake:?}, {source}:\n{printed}");
                reported += usize::from(printed.contains("error[") || printed.contains("warning["));
            }
        }
    }
    let all = WAYS.len() * MISTAKES.len() * SOURCES.len();
    assert!(
        reported * 10 > all * 9,
        "only {reported} of {all} were reported on"
    );
}

#[test]
fn the_planted_word_is_shown_where_nothing_makes_it_secret() {
    for source in [
        "file",
        "json",
        "environment",
        "flag",
        "default",
        "broken file",
    ] {
        let printed = report(&marked_by(""), MISTAKES[0], source, "zebrafinch");
        assert!(printed.contains("zebrafinch"), "{source}:\n{printed}");
    }
}

#[test]
fn the_neighbour_of_a_secret_part_is_shown() {
    for way in WAYS
        .iter()
        .filter(|way| way.setting.is_empty() && way.name == "input")
    {
        let printed = report(way, MISTAKES[1], "file", "zebrafinch");
        assert!(printed.contains("size = \"large\""), "{printed}");
    }
}
