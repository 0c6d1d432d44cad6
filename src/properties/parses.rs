//! `check` parses each file once, however many runs read it.

use crate::base::world::{Overlay, World};
use crate::lang::syntax::PARSE_LOG;
use crate::plan::config::Loader;
use crate::project::repository::{self, Choice};
use std::collections::BTreeMap;
use std::sync::Arc;

const CALL: &str = "variable \"n\" {}\nmodule \"m\" {\n source = \"../shared\"\n n = var.n\n}\n";
const SHARED: &str = "variable \"n\" { type = number }\n";
const TEST: &str = "run \"a\" {\n variables { n = 1 }\n}\nrun \"b\" {\n variables { n = 2 }\n}\n";
const ROOT_HCL: &str = r#"
generate "name" {
  path      = "name.tf"
  if_exists = "overwrite"
  contents  = "locals { name = \"${path_relative_to_include()}\" }"
}
"#;
const UNIT: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../service" }
inputs = { n = "many" }
"#;

const STACK_UNIT: &str = r#"
terraform { source = "../../../../service" }
inputs = values
"#;
const STACK: &str = r#"
unit "a" {
  source = "../units/app"
  path   = "a"
}
unit "b" {
  source = "../units/app"
  path   = "b"
  values = { n = "many" }
}
"#;

/// Every kind of file that several runs share. The mistakes make tfguard try the other engine too.
const FILES: [(&str, &str); 15] = [
    ("shared/main.tf", SHARED),
    ("shared/tests/main.tftest.hcl", TEST),
    ("a/main.tf", CALL),
    ("a/extra.tofu", "locals { a = 1 }\n"),
    ("a/terraform.tfvars", "n = 1\n"),
    ("b/main.tf", CALL),
    ("envs/dev.tfvars", "n = \"many\"\n"),
    ("envs/prod.tfvars", "n = 2\n"),
    ("envs/test.tfvars.json", "{\"n\": 3}\n"),
    ("service/main.tf", CALL),
    ("live/root.hcl", ROOT_HCL),
    ("live/one/terragrunt.hcl", UNIT),
    ("live/two/terragrunt.hcl", UNIT),
    ("live/units/app/terragrunt.hcl", STACK_UNIT),
    ("live/three/terragrunt.stack.hcl", STACK),
];

fn world_with(folder: &str, files: &[(&str, &str)]) -> Arc<dyn World> {
    let mut world = Overlay::empty();
    for (name, text) in files {
        world.write(
            format!("{folder}/{name}").as_ref(),
            text.as_bytes().to_vec(),
        );
    }
    Arc::new(world)
}

/// Checks everything, and counts the parses of each file in `folder` so far. Other tests write to the same log.
fn check_and_count(loader: &Loader, folder: &str) -> BTreeMap<String, usize> {
    let log = PARSE_LOG.get_or_init(Default::default);
    let plan = repository::plan(loader, &Choice::Paths(vec![Default::default()])).unwrap();
    assert!(
        !repository::check(loader, &plan.tasks, 2, repository::OtherRuns::MayExist)
            .findings
            .is_empty()
    );
    let mut counts = BTreeMap::new();
    for name in log.lock().unwrap().iter() {
        if let Some((_, name)) = name.split_once(&format!("{folder}/")) {
            *counts.entry(name.to_owned()).or_default() += 1;
        }
    }
    counts
}

#[test]
fn check_parses_each_file_once() {
    let loader = Loader::new(world_with("parsed-once", &FILES));
    let once = FILES.map(|(name, _)| (name.to_owned(), 1));
    assert_eq!(check_and_count(&loader, "parsed-once"), once.into());
}

#[test]
fn after_an_edit_only_the_edited_file_is_parsed_again() {
    let before = Loader::new(world_with("parsed-again", &FILES));
    let mut expected = check_and_count(&before, "parsed-again");
    let mut edited = FILES;
    edited[0].1 = "variable \"n\" { type = list(number) }\n";
    let after = before.with_world(world_with("parsed-again", &edited));
    expected.insert(edited[0].0.to_owned(), 2);
    assert_eq!(check_and_count(&after, "parsed-again"), expected);
}
