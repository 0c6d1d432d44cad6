//! A first look at each variable file: the names that it sets, or why it cannot be checked.

use super::naming;
use crate::base::flavor::Flavor;
use crate::base::source::{Sources, Text};
use crate::base::world::paths::{folder_of, name_of};
use crate::lang::expr::{Context, Evaluator};
use crate::lang::value::{Rank, Value};
use crate::plan::inputs::read_variable_file;
use std::path::{Path, PathBuf};

/// Options of the common state backends.
const BACKEND_OPTIONS: &str = "access_key acl address assume_role bucket conn_str container_name \
    dynamodb_table encrypt endpoint endpoints hostname key kms_key_id organization path prefix profile \
    region resource_group_name role_arn schema_name storage_account_name subscription_id tenant_id \
    use_azuread_auth use_lockfile use_oidc workspace_key_prefix workspaces";

pub struct FoundVariableFile {
    pub path: PathBuf,
    /// Its path from the top, in words: `[["envs"], ["eu", "prod"]]` for `envs/eu-prod.tfvars`.
    pub path_words: Vec<Vec<String>>,
    pub names: Vec<Text>,
    pub obstacle: Option<Obstacle>,
    /// Where it leads, if it is a link.
    pub link_target: Option<PathBuf>,
}

/// Why a file's text is not the values that the engine will get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    LinkToNothing,
    Encrypted,
    Template,
}

impl Obstacle {
    pub fn reason(self) -> &'static str {
        match self {
            Obstacle::LinkToNothing => {
                "it is a link to a file that is not there; create that file, or list the link in `exclude`"
            }
            Obstacle::Encrypted => "it is encrypted; decrypt it first, or list it in `exclude`",
            Obstacle::Template => "it is a template for a variable file; list it in `exclude`",
        }
    }
}

impl FoundVariableFile {
    pub fn read(path: &Path, top: &Path, sources: &Sources, flavor: Flavor) -> FoundVariableFile {
        let world = sources.world();
        let mut file = FoundVariableFile {
            path: path.to_owned(),
            path_words: naming::names(path.strip_prefix(top).unwrap_or(path)),
            names: Vec::new(),
            obstacle: None,
            link_target: world
                .is_link(path)
                .then(|| world.end_of_links(path))
                .flatten(),
        };
        match read_variable_file(path, flavor, &sources.scratch()) {
            Ok(read) => {
                let assignments = read.parsed.body.attributes.iter();
                file.names = assignments.map(|set| set.name.text.clone()).collect();
                file.obstacle = file.obstacle_in(&read.file.bytes, read.parsed.error.is_none());
            }
            Err(_) if world.is_link(path) && world.kind(path).is_err() => {
                file.obstacle = Some(Obstacle::LinkToNothing);
            }
            Err(_) => {}
        }
        file
    }

    /// The values that it sets.
    pub fn values(&self, sources: &Sources, flavor: Flavor) -> Vec<(Text, Value)> {
        let sources = sources.scratch();
        let Ok(read) = read_variable_file(&self.path, flavor, &sources) else {
            return Vec::new();
        };
        let context = Context::for_constants(&sources);
        let mut evaluator = Evaluator::constant(&context, Rank::Supplied);
        let assignments = read.parsed.body.attributes.iter();
        assignments
            .map(|set| (set.name.text.clone(), evaluator.value(&set.value)))
            .collect()
    }

    fn obstacle_in(&self, bytes: &[u8], parses: bool) -> Option<Obstacle> {
        let holds = |text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        let is_encrypted =
            bytes.starts_with(b"\0GITCRYPT") || bytes.starts_with(b"$ANSIBLE_VAULT;");
        if is_encrypted || (holds("ENC[AES256_GCM,") && holds("\"sops\"")) {
            return Some(Obstacle::Encrypted);
        }
        let has_placeholders = || holds("{{") || holds("${") || holds("<");
        let is_template =
            !parses && (has_jinja_tag(bytes) || (self.is_example() && has_placeholders()));
        is_template.then_some(Obstacle::Template)
    }

    pub fn stem_words(&self) -> &[String] {
        self.path_words.last().map_or(&[], Vec::as_slice)
    }

    /// The words of its own name and of its folder's.
    fn nearest_words(&self) -> impl Iterator<Item = &str> {
        let nearest = self.path_words.iter().rev().take(2);
        nearest.flatten().map(String::as_str)
    }

    pub fn is_example(&self) -> bool {
        let is_in_templates = self.nearest_words().any(|word| word == "templates");
        is_in_templates || (self.stem_words().iter()).any(|word| naming::is_example(word))
    }

    /// Whether its name says that several runs share it, as `common.tfvars` and `global/prod.tfvars` do.
    pub fn is_named_as_shared(&self) -> bool {
        let says_shared = |words: &Vec<String>| {
            let is_neutral =
                |word: &str| naming::is_generic(word) || naming::environment(word).is_some();
            words.iter().any(|word| naming::is_shared(word))
                && (words.iter()).all(|word| naming::is_shared(word) || is_neutral(word))
        };
        self.path_words.iter().rev().take(2).any(says_shared)
    }

    /// Whether it is named as inputs usually are, like `envs/acme.tfvars` or `prod.tfvars`.
    pub fn is_named_as_inputs(&self) -> bool {
        let mut words = self.path_words.iter().flatten();
        words.any(|word| naming::is_generic(word) || naming::environment(word).is_some())
    }

    /// Its own name and its folder's, either of which may be its environment's.
    pub fn environment_names(&self) -> impl Iterator<Item = Text> {
        let stem = self.name().split('.').next().unwrap_or_default();
        [stem, name_of(folder_of(&self.path))]
            .map(Text::from)
            .into_iter()
    }

    /// Whether it is meant for `init -backend-config`.
    pub fn configures_a_backend(&self) -> bool {
        let is_option = |name: &&Text| BACKEND_OPTIONS.split(' ').any(|option| **name == option);
        self.nearest_words().any(|word| word.starts_with("backend"))
            && self.names.iter().filter(is_option).count() * 2 > self.names.len()
    }

    pub fn name(&self) -> &str {
        name_of(&self.path)
    }
}

fn has_jinja_tag(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let mut code = text.lines().filter_map(|line| line.split('#').next());
    code.any(|line| {
        line.contains("{% ") && line.contains("%}") && !line.trim_start().starts_with("//")
    })
}
