//! An invisible character is named wherever it breaks a file, and is left alone wherever the engines take it.

use super::edits::{refused_by_engines, syntax_errors};
use crate::support::Project;
use std::collections::{BTreeMap, BTreeSet};

const NAMED: [(char, &str); 13] = [
    ('\0', "NUL character (U+0000)"),
    ('\u{c}', "form feed (U+000C)"),
    ('\u{1b}', "escape character (U+001B)"),
    ('\u{a0}', "no-break space (U+00A0)"),
    ('\u{ad}', "soft hyphen (U+00AD)"),
    ('\u{200b}', "zero-width space (U+200B)"),
    ('\u{200d}', "zero-width joiner (U+200D)"),
    ('\u{200e}', "left-to-right mark (U+200E)"),
    ('\u{202e}', "right-to-left override mark (U+202E)"),
    ('\u{2060}', "word joiner (U+2060)"),
    ('\u{feff}', "byte order mark (U+FEFF)"),
    ('\u{2005}', "typographic space"),
    ('\u{2063}', "invisible formatting character"),
];

/// In each of these `@` stands for the character, and `N` for a name that no other file has.
const NATIVE: [&str; 16] = [
    "@N = 1",
    "N@a = 1",
    "N =@1",
    "N = 10@0",
    "N = 1.@5",
    "N = [1@, 2]",
    "N = { a@b = 1 }",
    "N = max(path.ro@ot)",
    "N = 1 =@= 1",
    "N = true &@& true",
    "N = [for a i@n [] : a]",
    "N = \"${path.root@}\"",
    "N = \"%{ i@f true }%{ endif }\"",
    "N = \"\\@n\"",
    "N = <<EOT@\nEOT",
    "N = <<EOT\nE@OT",
];
const JSON: [&str; 7] = [
    "@\"N\": 1",
    "\"N\"@: 1",
    "\"N\": 10@0",
    "\"N\": -@1",
    "\"N\": tr@ue",
    "\"N\": [1,@]",
    "\"N\": \"\\@n\"",
];
const HARMLESS: [&str; 4] = [
    "N = \"a@b\"",
    "N = \"${1}@\"",
    "N = 1 # @",
    "N = <<EOT\na@\nEOT",
];

/// A module with a file for each character in each place, and the character of each file.
fn module(characters: &[char], native: &[&str], json: &[&str]) -> (Project, Vec<char>) {
    let native = native
        .iter()
        .map(|line| ("tf", format!("locals {{\n{line}\n}}\n")));
    let json = json
        .iter()
        .map(|pair| ("tf.json", format!("{{\"locals\": {{{pair}}}}}\n")));
    let project = Project::new(&[]);
    let mut placed = Vec::new();
    for (ending, text) in native.chain(json) {
        for &character in characters {
            let n = placed.len();
            let text = text.replace('N', &format!("x{n}"));
            project.write(
                &format!("{n}.{ending}"),
                &text.replace('@', &character.to_string()),
            );
            placed.push(character);
        }
    }
    (project, placed)
}

#[test]
fn the_character_at_fault_is_named() {
    let (project, placed) = module(&NAMED.map(|(character, _)| character), &NATIVE, &JSON);
    let summaries: BTreeMap<usize, String> = syntax_errors(&project).into_iter().collect();
    let names = BTreeMap::from(NAMED);
    for (n, character) in placed.iter().enumerate() {
        let summary = summaries.get(&n).map_or("", String::as_str);
        assert!(
            summary.contains(names[character]),
            "{character:?} in file {n}: {summary:?}"
        );
    }
}

#[test]
fn strings_and_comments_may_hold_any_of_them() {
    let (project, _) = module(&NAMED.map(|(character, _)| character), &HARMLESS, &[]);
    project.run("check").exits(0);
}

#[test]
fn one_inside_a_json_string_is_not_blamed_for_another_mistake() {
    let project = Project::new(&[
        ("0.tf.json", "{\"locals\": {\"a\" \"\u{200b}\"}}"),
        ("1.tf.json", "{\"locals\": {\"b\": \"\u{200b}"),
    ]);
    let errors = syntax_errors(&project);
    assert_eq!(errors.len(), 2);
    assert!(
        errors.iter().all(|(_, summary)| !summary.contains("U+")),
        "{errors:?}"
    );
}

#[test]
#[ignore = "needs tofu and terraform"]
fn the_engines_refuse_them_in_the_same_places() {
    let ranges = [
        '\0'..='\u{8}',
        '\u{b}'..='\u{1f}',
        '\u{7f}'..='\u{a0}',
        '\u{180b}'..='\u{180f}',
        '\u{2000}'..='\u{200f}',
        '\u{2028}'..='\u{202f}',
        '\u{205f}'..='\u{206f}',
        '\u{fff9}'..='\u{fffc}',
    ];
    let others = "\u{ad}\u{34f}\u{61c}\u{115f}\u{1680}\u{17b4}\u{2800}\u{3000}\u{3164}\u{fe0f}\u{feff}\u{ffa0}\
                  \u{1bca0}\u{1d173}\u{e0020}\u{e0100}";
    let characters: Vec<char> = ranges.into_iter().flatten().chain(others.chars()).collect();
    let native = [&NATIVE[..], &HARMLESS].concat();
    let json = [&JSON[..], &["\"N\": \"a@b\""]].concat();
    let (project, placed) = module(&characters, &native, &json);
    let refused = refused_by_engines(&project, &["validate"]);
    let own: BTreeSet<usize> = syntax_errors(&project)
        .into_iter()
        .map(|(n, _)| n)
        .collect();
    let differing: Vec<_> = (&own ^ &refused).iter().map(|&n| (n, placed[n])).collect();
    assert!(differing.is_empty() && !own.is_empty(), "{differing:?}");
    println!(
        "all refuse the same {} of {} files",
        own.len(),
        placed.len()
    );
}
