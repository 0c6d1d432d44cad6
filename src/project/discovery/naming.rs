//! What the words in a path say about a variable file or a module.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

type Words = LazyLock<foldhash::HashSet<&'static str>>;

fn set_of(words: &'static str) -> foldhash::HashSet<&'static str> {
    words.split(' ').collect()
}

/// Words that name a kind of folder or file, and so do not identify a module or an environment.
static GENERIC: Words = LazyLock::new(|| {
    set_of(
        "component components conf config configs configuration configurations \
        deploy deployment deployments env environment environments envs iac infra infrastructure input inputs \
        json live main module modules opentofu parameters params root settings src stack stacks terraform \
        tf tfvars tofu values var variables vars workspace workspaces auto",
    )
});

static SHARED: Words = LazyLock::new(|| set_of("all base common defaults global globals shared"));

/// Each environment, with its other names.
const ENVIRONMENTS: [&str; 9] = [
    "prod prd production",
    "dev devel develop development",
    "staging stage stg",
    "test testing tst",
    "sandbox sbox sbx",
    "qa",
    "uat",
    "integration int",
    "preprod preproduction",
];

/// Names for a run's kind or size. Files with such names are alternatives too.
static VARIANTS: Words = LazyLock::new(|| {
    set_of(
        "ci default demo local nonprod nonproduction perf preview review \
        small medium large minimal full complete simple basic valid invalid",
    )
});

static EXAMPLES: Words =
    LazyLock::new(|| set_of("example examples sample samples template templates tmpl skeleton"));

static TESTS: Words = LazyLock::new(|| set_of("tests fixture fixtures testdata"));

pub fn is_generic(word: &str) -> bool {
    GENERIC.contains(word)
}

pub fn is_shared(word: &str) -> bool {
    SHARED.contains(word)
}

pub fn is_example(word: &str) -> bool {
    EXAMPLES.contains(word)
}

pub fn is_for_tests(word: &str) -> bool {
    TESTS.contains(word)
}

/// The usual name of the environment that a word such as `prd` or `dev2` stands for.
pub fn environment(word: &str) -> Option<&'static str> {
    static USUAL_NAMES: LazyLock<foldhash::HashMap<&str, &str>> = LazyLock::new(|| {
        let with_usual_name = |names: &'static str| {
            let usual = names.split_once(' ').map_or(names, |(first, _)| first);
            names.split(' ').map(move |name| (name, usual))
        };
        ENVIRONMENTS.into_iter().flat_map(with_usual_name).collect()
    });
    let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
    USUAL_NAMES.get(word).copied()
}

/// `production` for `productin`. Shorter names are too like other words, and `developer` only extends one.
pub fn misspelt_environment(word: &str) -> Option<&'static str> {
    const MIN_LENGTH: usize = 7;
    let is_typo = |name: &&str| {
        name.len() >= MIN_LENGTH
            && name.len().abs_diff(word.len()) <= 1
            && !word.starts_with(name)
            && strsim::osa_distance(word, name) == 1
    };
    let names = ENVIRONMENTS.iter().flat_map(|names| names.split(' '));
    let mut names = names.chain(["default"]);
    names.find(is_typo).filter(|_| environment(word).is_none())
}

/// `prod` for `prd`, and any other word as it is.
pub fn usual_spelling(word: String) -> String {
    match environment(&word) {
        Some(usual) if !word.ends_with(|c: char| c.is_ascii_digit()) => usual.to_owned(),
        _ => word,
    }
}

/// The environments that a path names. In `load-test` or `api-integration`, the word names none.
pub fn environments(names: &[Vec<String>]) -> BTreeSet<&'static str> {
    let mut found = BTreeSet::new();
    for name in names {
        let is_alone = name.iter().filter(|word| !is_generic(word)).count() == 1;
        let named = name.iter().filter_map(|word| environment(word));
        found.extend(named.filter(|usual| is_alone || !matches!(*usual, "test" | "integration")));
    }
    found
}

/// Whether a file with this word in its name is one of several to choose from.
pub fn is_alternative(word: &str) -> bool {
    environment(word).is_some() || VARIANTS.contains(word)
}

/// The words of one file's or folder's name, in lower case, without a leading number such as `01-`.
pub fn words(name: &str) -> Vec<String> {
    let name = name.strip_suffix(".json").unwrap_or(name);
    let name = name.strip_suffix(".tfvars").unwrap_or(name);
    let words = name.split(|c: char| !c.is_alphanumeric());
    let mut words: Vec<String> = words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect();
    if words.len() > 1 && words[0].bytes().all(|byte| byte.is_ascii_digit()) {
        words.remove(0);
    }
    words
}

/// The words of each name on a path.
pub fn names(path: &Path) -> Vec<Vec<String>> {
    let names = path.iter();
    names.map(|name| words(&name.to_string_lossy())).collect()
}

/// How many leading names two paths have in common.
pub fn shared_depth(a: &Path, b: &Path) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
