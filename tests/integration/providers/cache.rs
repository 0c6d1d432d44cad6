//! What the cache saves, and that nothing done to it changes a verdict.

use super::server::{Conduct, error};
use super::stand_in::{BAD, GOOD, PAINTED, Toy, red_or_blue};
use std::fs;

fn schema_calls(toy: &Toy) -> usize {
    toy.methods()
        .iter()
        .filter(|name| name.ends_with("Schema"))
        .count()
}

#[test]
fn an_unchanged_plan_starts_nothing_and_an_edit_asks_only_about_what_changed() {
    let toy = Toy::new(&format!(
        "{PAINTED}resource \"toy_box\" \"other\" {{ size = 1 }}\n"
    ));
    toy.passes_quietly(GOOD);
    toy.passes_quietly(GOOD);
    assert_eq!((toy.starts(), toy.sent().len()), (1, 2));
    toy.passes_quietly("plan -var colour=blue");
    assert_eq!(
        (toy.starts(), toy.sent().len(), schema_calls(&toy)),
        (2, 3, 1)
    );
}

#[test]
fn a_refusal_is_never_remembered() {
    let toy = Toy::new(PAINTED);
    toy.blocks(BAD);
    toy.server().conduct = Conduct::Judges(|_| Vec::new());
    toy.passes_quietly(BAD);
}

#[test]
fn whether_an_argument_is_required_is_asked_each_time() {
    let toy = Toy::new(PAINTED).that(Conduct::Judges(|_| vec![error("size", "size is required")]));
    toy.blocks(GOOD).says("`size`");
    toy.server().conduct = Conduct::Judges(|_| Vec::new());
    toy.passes_quietly(GOOD);
}

#[test]
fn a_schema_from_before_a_switch_was_set_proves_nothing() {
    let toy = Toy::new("resource \"toy_box\" \"b\" { size = \"large\" }\n");
    toy.run("plan").exits(1).says("wrong-type");
    toy.run("TOY_OTHER=true plan").exits(1).says("wrong-type");
    toy.server().size_type = r#""string""#;
    toy.passes_quietly("TOY_NEXT_VERSION=true plan");
}

#[test]
fn a_pass_does_not_outlive_a_change_in_the_environment() {
    let toy = Toy::new(PAINTED);
    toy.passes_quietly(&format!("TOY_REGION=north {GOOD}"));
    toy.server().conduct = Conduct::Judges(|_| vec![error("colour", "not in this region")]);
    toy.passes_quietly(&format!("TOY_REGION=north OLDPWD=/elsewhere {GOOD}"));
    toy.blocks(&format!("TOY_REGION=south {GOOD}"));
    toy.blocks(GOOD);
}

#[test]
fn an_answer_that_was_not_understood_is_not_a_pass() {
    let toy = Toy::new(PAINTED).that(Conduct::Judges(|_| vec![error("", "cannot decode")]));
    toy.passes_quietly(BAD);
    toy.run("check --providers --fail-unchecked -var colour=Blue")
        .exits(1)
        .says("an error that names no argument");
    toy.server().conduct = Conduct::Judges(red_or_blue);
    toy.blocks(BAD);
}

#[test]
fn runs_that_start_together_share_one_schema_call() {
    let toy = Toy::new(PAINTED);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| toy.passes_quietly(GOOD));
        }
    });
    assert_eq!(schema_calls(&toy), 1);
}

#[test]
fn an_old_provider_is_asked_for_its_schemas_before_anything_else() {
    let toy = Toy::new(PAINTED);
    toy.server().needs_schema_call = true;
    toy.passes_quietly(GOOD);
    toy.passes_quietly(GOOD);
    toy.blocks(BAD);
    assert_eq!((toy.starts(), schema_calls(&toy)), (2, 2));
}

#[test]
fn the_cache_holds_no_value() {
    let toy = Toy::new("variable \"shade\" {}\nresource \"toy_box\" \"b\" { shade = var.shade }\n");
    toy.passes_quietly("SOME_SETTING=otter plan -var shade=otter");
    let files = toy.cache_files();
    assert!(
        files
            .iter()
            .any(|file| file.extension().unwrap() == "passed")
    );
    for file in files {
        assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains("otter"));
    }
}

#[test]
fn a_damaged_cache_changes_no_verdict_and_repairs_itself() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| bytes.iter_mut().step_by(7).for_each(|byte| *byte ^= 1),
    ];
    let toy = Toy::new(PAINTED);
    toy.passes_quietly(GOOD);
    for damage in damages {
        for file in toy.cache_files() {
            let mut bytes = fs::read(&file).unwrap();
            if bytes.is_empty() {
                continue;
            }
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        toy.blocks(BAD);
        toy.passes_quietly(GOOD);
        let starts = toy.starts();
        toy.passes_quietly(GOOD);
        assert_eq!(toy.starts(), starts);
    }
}

#[test]
fn runs_side_by_side_keep_what_each_learnt() {
    let toy = Toy::new("variable \"size\" {}\nresource \"toy_box\" \"b\" { size = var.size }\n");
    let all_at_once = || {
        std::thread::scope(|scope| {
            for size in 0..8 {
                let toy = &toy;
                scope.spawn(move || toy.passes_quietly(&format!("plan -var size={size}")));
            }
        })
    };
    all_at_once();
    all_at_once();
    assert_eq!(toy.starts(), 8);
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let toy = Toy::new(PAINTED);
    // Permissions would not stop the superuser.
    toy.project
        .write("cache", "a file where the folder should be");
    toy.blocks(BAD);
    toy.passes_quietly(GOOD);
    toy.passes_quietly(GOOD);
    assert_eq!(toy.starts(), 3);
}

#[test]
fn a_relative_cache_folder_is_not_used() {
    let toy = Toy::new(PAINTED);
    toy.passes_quietly(&format!("XDG_CACHE_HOME=inside {GOOD}"));
    assert!(toy.starts() == 1 && !toy.project.path("inside").exists());
}

#[test]
#[ignore = "needs git"]
fn impact_converts_and_hides_by_cached_schemas_and_starts_nothing() {
    let with = |body: &str| format!("resource \"toy_box\" \"b\" {{\n{body}\n}}\n");
    let slots = ["slot { toy = \"car\" }", "slot { toy = \"ball\" }"];
    let toy = Toy::new(&with(&format!("size = 7\n{}\n{}", slots[0], slots[1])));
    toy.project
        .write(".gitignore", "notes\ncache\n.terraform\n");
    crate::impact::commit(&toy.project);
    toy.project.write(
        "main.tf",
        &with(&format!("size = \"7\"\n{}\n{}", slots[1], slots[0])),
    );
    toy.run("impact").says("differs only in type or order");
    toy.passes_quietly("plan");
    toy.run("impact").says("1 run: no changes");
    toy.project.write("main.tf", &with("code = \"CANARY\""));
    toy.run("impact")
        .says("code: null -> (sensitive)")
        .lacks("CANARY");
    assert_eq!(toy.starts(), 1);
}
