//! The place to edit under each rule. In a configuration, `# edit` marks that place, `# shown` a line that the
//! message must also point at, and `# not` one that it must not.

use crate::analysis::redact::{Finding, Step};
use crate::properties::fixture::Fixture;

#[track_caller]
fn blamed(text: &str) -> Finding {
    let fixture = Fixture::new(text);
    let mut errors = fixture.errors();
    assert_eq!(errors.len(), 1, "{errors:#?}");
    let error = errors.remove(0);
    let line_of = |step: &Step| format!("{}:{}", step.location.name, step.location.start.line);
    let lines: Vec<String> = error.steps().map(line_of).collect();
    assert_eq!(
        lines[..1],
        fixture.lines_marked("# edit"),
        "{}",
        error.summary
    );
    for line in fixture.lines_marked("# shown") {
        assert!(lines.contains(&line), "{line} is not among {lines:?}");
    }
    for line in fixture.lines_marked("# not") {
        assert!(!lines.contains(&line), "{line} is among {lines:?}");
    }
    assert!(!error.summary.contains('…'), "{}", error.summary);
    error
}

/// A call of `./m` with these arguments, and that module.
fn call(arguments: &str, module: &str) -> String {
    format!("module \"m\" {{\nsource = \"./m\"\n{arguments}\n}}\n-- m/main.tf --\n{module}")
}

#[test]
fn a_reference_that_goes_one_step_too_far_is_at_fault_and_not_the_type() {
    let variable =
        "variable \"server\" {\ntype = object({ url = string })\ndefault = { url = \"u\" }\n}\n";
    let module = "variable \"auth\" { type = object({ url = string }) } # shown";
    blamed(&(variable.to_owned() + &call("auth = var.server.url # edit", module)));
}

#[test]
fn an_index_is_at_fault_only_if_no_arm_of_the_count_reaches_it() {
    for (counts, of_switch, of_index) in [("1 : 0", "", "# edit"), ("1 : 2", "# edit", "")] {
        blamed(&format!(
            "variable \"on\" {{}}\nresource \"a_b\" \"c\" {{ count = var.on ? {counts} }}\n\
             locals {{ x = a_b.c[1] }} {of_index}\n-- terraform.tfvars --\non = true {of_switch}"
        ));
    }
}

#[test]
fn an_entry_that_lacks_the_key_of_those_beside_it_is_at_fault() {
    blamed(
        "locals {\ngrants = [\n{ team = 1 },\n{ teams = 2 }, # edit\n{ team = 3 },\n]\n\
         x = [for g in local.grants : g.team] # shown\n}",
    );
}

#[test]
fn of_a_joined_key_the_part_that_differs_is_at_fault() {
    let variables = "variable \"net\" {}\nvariable \"vlans\" {}\n";
    let key = "\"${var.net}/${vlan}\"";
    let lookup = format!("[for vlan in var.vlans : {{ \"office/services\" = 1 }}[{key}]]");
    let short = lookup.replace("office/services", "frankfurt/a");
    let repeat = format!("{{ for vlan in var.vlans : {key} => 1 }}");
    for (expr, values) in [
        (&lookup, "net = \"office\"\nvlans = [\"service\"] # edit"),
        (&lookup, "net = \"ofice\" # edit\nvlans = [\"services\"]"),
        (&short, "net = \"frakfurt\" # edit\nvlans = [\"a\"]"),
        (&repeat, "net = \"office\"\nvlans = [\"a\", \"a\"] # edit"),
    ] {
        blamed(&format!(
            "{variables}locals {{ x = {expr} }}\n-- terraform.tfvars --\n{values}"
        ));
    }
}

#[test]
fn the_place_does_not_tell_that_a_secret_is_near_a_key() {
    blamed(
        "variable \"user\" {}\nvariable \"pin\" { sensitive = true }\n\
         locals { x = { \"admin:hunter2\" = 1 }[\"${var.user}:${var.pin}\"] }\n\
         -- terraform.tfvars --\nuser = \"admin\" # edit\npin = \"hunter\"",
    );
}

#[test]
fn a_supplied_value_outranks_a_default_and_a_literal_of_the_module() {
    let module = |expr: &str| {
        format!(
            "variable \"given\" {{}}\nvariable \"base\" {{ default = 250 }}\nlocals {{ x = {expr} }}"
        )
    };
    blamed(&call(
        "given = 9 # edit",
        &module("cidrsubnet(\"10.0.0.0/16\", 8, var.base + var.given)"),
    ));
    blamed(&call(
        "given = 2 # edit",
        &module("cidrsubnet(\"10.0.0.0/16\", var.given, var.base)"),
    ));
    blamed(&call(
        "given = \"10.0.0\" # edit",
        &module("cidrnetmask(\"${var.given}/24\")"),
    ));
    blamed(&call(
        "given = \"B\" # edit",
        &module("regex(\"^a\", var.given)"),
    ));
}

#[test]
fn a_condition_that_compares_with_a_default_blames_the_supplied_side() {
    let module = r#"
        variable "max" { default = 3 }
        variable "min" {}
        output "o" {
          value = 1
          precondition {
            condition     = var.max >= var.min
            error_message = "No."
          }
        }"#;
    let error = blamed(&call("min = 5 # edit", module));
    assert_eq!(error.summary, "No. (`min` of `module.m` is `5`)");
}

#[test]
fn a_module_s_own_data_ranks_below_a_key_and_the_user_s_data_does_not() {
    let reader = |file: &str| {
        format!("variable \"id\" {{}}\nlocals {{ x = yamldecode(file(\"{file}\"))[var.id] }}")
    };
    blamed(&call(
        "id = \"b\" # edit",
        &format!("{}\n-- m/own.yaml --\na: 1", reader("m/own.yaml")),
    ));
    blamed(&call(
        "id = \"b\" # shown",
        &format!("{}\n-- mine.yaml --\na: 1 # edit", reader("mine.yaml")),
    ));
}

#[test]
fn each_supplied_cause_is_shown_with_the_switch_that_chose_it() {
    blamed(
        r#"
        variable "in" {}
        locals { range = var.in.big ? "${var.in.net}/${var.in.bits}" : var.in.small }
        output "o" { value = cidrnetmask(local.range) }
        -- terraform.tfvars --
        in = {
          net   = "10.0.0.0" # edit
          bits  = 40 # shown
          big   = true # shown
          small = "10.0.0.0/40" # not
        }"#,
    );
}

#[test]
fn the_route_is_that_of_the_instance_that_fails() {
    blamed(
        r#"
        variable "users" {}
        locals { admins = var.users } # not
        locals { guests = var.users } # shown
        resource "terraform_data" "u" {
          count = 2
          input = (count.index == 0 ? local.admins : local.guests)[count.index] + 1
        }
        -- terraform.tfvars --
        users = [1, "x"] # edit"#,
    );
}

#[test]
fn a_wrong_kind_is_blamed_on_what_fixes_the_kind() {
    let used = |declaration: &str, local: &str| {
        blamed(&format!(
            "variable \"names\" {declaration}\nlocals {{\nall = {local}\n}}\n\
             resource \"terraform_data\" \"u\" {{ for_each = local.all }}\n\
             -- terraform.tfvars --\nnames = [\"a\"] {}",
            if declaration.contains('#') || local.contains('#') {
                ""
            } else {
                "# edit"
            }
        ))
    };
    used("{}", "var.names");
    used("{ type = list(string) } # edit", "var.names");
    used("{}", "[for name in var.names : upper(name)] # edit");
    used("{}", "flatten([var.names]) # edit");
    let error = used("{ type = list(string) }", "toset([var.names]) # edit");
    assert_eq!(error.helps, ["remove the brackets"]);
}

#[test]
fn a_list_that_the_user_gave_for_one_value_is_not_the_fault_of_the_brackets() {
    let module = "variable \"zone\" {}\nlocals { x = join(\",\", [var.zone]) }";
    blamed(&call("zone = [\"a\", \"b\"] # edit", module));
}

#[test]
fn a_module_s_output_is_sound_and_its_reader_is_not() {
    blamed(
        r#"
        module "m" { source = "./m" }
        locals { id = module.m.ids } # edit
        output "o" { value = upper(local.id) }
        -- m/main.tf --
        variable "names" { default = ["a"] }
        output "ids" { value = [for name in var.names : "id-${name}"] }"#,
    );
}

#[test]
fn an_empty_result_names_the_inputs_that_the_call_leaves_unset() {
    let module = r#"
        variable "on" {}
        variable "team" { default = null } # shown
        variable "app" { default = "" } # shown
        locals { parts = var.on ? compact([var.team, var.app]) : [] }
        output "o" { value = local.parts[0] }"#;
    let error = blamed(&call("on = true # shown", module).replacen('{', "{ # edit", 1));
    assert!(
        error
            .summary
            .starts_with("`module.m` leaves `team` and `app` unset"),
        "{}",
        error.summary
    );
    blamed(&call(
        "on = false # edit",
        &module.replace("# shown", "# not"),
    ));
    blamed(&call(
        "on = true\napp = \"\" # edit",
        &module.replace("# shown", ""),
    ));
}

#[test]
fn an_unset_input_with_a_fallback_does_not_explain_an_empty_result() {
    let module = r#"
        variable "separator" { default = null } # not
        variable "name" { default = null } # shown
        locals { separator = coalesce(var.separator, "-") }
        output "o" { value = regex("^[a-z]+$", join(local.separator, compact([var.name]))) }"#;
    let error = blamed(&call("", module).replacen('{', "{ # edit", 1));
    assert_eq!(error.helps, ["set `name` in this call"]);
}

#[test]
fn an_instance_that_is_switched_off_is_blamed_on_its_switch() {
    let module = r#"
        variable "create" { default = true }
        variable "other" { default = true }
        resource "terraform_data" "a" { count = var.other && var.create ? 1 : 0 }
        output "o" { value = terraform_data.a[0].id }"#;
    blamed(&call("other = true # not\ncreate = false # edit", module));
}

#[test]
fn a_missing_output_is_called_that_in_a_repeated_module_too() {
    let error = blamed(
        r#"
        module "m" {
          source = "./m"
          count  = 2
        }
        output "o" { value = module.m[*].url } # edit
        -- m/main.tf --
        output "id" { value = 1 }"#,
    );
    assert_eq!(error.summary, "`module.m` has no output `url`");
    assert_eq!(error.helps, ["the only output is `id`"]);
}

#[test]
fn a_mark_is_the_place_unless_it_is_removed_on_the_way() {
    blamed(
        r#"
        variable "a" { sensitive = true } # not
        locals { b = sensitive({ y = 1 }) } # edit
        resource "terraform_data" "u" { for_each = merge(nonsensitive(var.a), local.b) }
        -- terraform.tfvars --
        a = { x = 1 }"#,
    );
}

#[test]
fn a_second_cause_in_a_data_file_is_pointed_at_and_not_quoted() {
    let error = blamed(
        r#"
        variable "net" {}
        output "o" { value = cidrnetmask("${var.net}/${yamldecode(file("d.yaml")).bits}") }
        -- terraform.tfvars --
        net = "10.0.0.0" # edit
        -- d.yaml --
        bits: 4711 # shown"#,
    );
    assert!(error.steps().all(|step| !step.line.contains("4711")));
}

#[test]
fn a_reference_that_chooses_no_instance_is_at_fault_and_not_the_count() {
    blamed(
        "variable \"on\" { default = true }\nmodule \"m\" {\nsource = \"./m\"\ncount = var.on ? 1 : 0\n}\n\
         locals { x = module.m.id } # edit\n-- m/main.tf --\noutput \"id\" { value = 1 }",
    );
}

#[test]
fn a_for_that_nests_sound_lists_is_at_fault() {
    blamed(
        "variable \"groups\" {\ntype = map(list(string))\ndefault = { a = [\"x\"] }\n}\n\
         locals { all = [for members in var.groups : members] } # edit\n\
         resource \"terraform_data\" \"d\" { for_each = toset(local.all) }",
    );
}

#[test]
fn a_filter_that_leaves_nothing_outranks_the_list() {
    blamed(&call(
        "nets = [{ name = \"main\" }]\nuse = \"mian\" # edit",
        "variable \"nets\" {}\nvariable \"use\" {}\nlocals { x = [for n in var.nets : n if n.name == var.use][0] }",
    ));
}
