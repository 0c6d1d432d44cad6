//! Checks the top-level names and the function names of a unit's file.
//!
//! A later Terragrunt may know more of both, so an unknown name counts only if it is near a known one:
//! `input = {}` is reported, and `telemetry {}` is not.

use super::config::OTHER_SETTINGS;
use super::functions;
use super::scope::blocks;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Message, plain};
use crate::lang::syntax::{Body, Call, Name};

const MAIN_BLOCKS: [&str; 3] = ["include", "locals", "terraform"];

/// Terragrunt's functions that are always opaque here.
const OTHER_FUNCTIONS: &str = "constraint_check deep_merge get_aws_account_alias get_aws_account_id \
    get_aws_caller_identity_arn get_aws_caller_identity_user_id get_default_retryable_errors get_platform \
    get_terraform_cli_args get_terraform_command get_terragrunt_source_cli_flag get_working_dir mark_glob_as_read";

pub(super) fn top_level_problems(body: &Body) -> Vec<Diagnostic> {
    let attributes = body.attributes.iter().map(|it| &it.name);
    let kinds = body.blocks.iter().map(|it| &it.kind);
    let mut problems: Vec<_> = (attributes.clone().chain(kinds))
        .filter_map(misspelt_setting)
        .collect();
    for name in attributes.filter(|it| MAIN_BLOCKS.contains(&it.text.as_str())) {
        let summary = plain!("`{}` is a block", name.text);
        problems.push(invalid(summary, name).help("remove the `=`"));
    }
    for block in blocks(body, "inputs") {
        let summary = plain!("`inputs` is an attribute");
        problems.push(invalid(summary, &block.kind).help("write `inputs = {`"));
    }
    let mut locals = blocks(body, "locals");
    if let (Some(first), Some(second)) = (locals.next(), locals.next()) {
        let summary = plain!("Terragrunt allows one `locals` block in a file");
        problems.push(invalid(summary, &second.kind).with(first.kind.span, "the first one"));
    }
    problems
}

fn invalid(summary: Message, name: &Name) -> Diagnostic {
    Diagnostic::load_error(Code::INVALID_DECLARATION, summary).at(name.span, "")
}

fn misspelt_setting(name: &Name) -> Option<Diagnostic> {
    let known = OTHER_SETTINGS.split_whitespace().chain(MAIN_BLOCKS);
    let near = misspelling_of(&name.text, known.chain(["generate", "inputs"]))?;
    let summary = plain!("Terragrunt has no setting `{}`", name.text);
    Some(invalid(summary, name).help(plain!("did you mean `{near}`?")))
}

pub(super) fn misspelt_function(call: &Call) -> Option<Diagnostic> {
    let name = call.builtin.is_none().then_some(&call.name)?;
    let known = OTHER_FUNCTIONS.split_whitespace().chain(functions::NAMES);
    let near = misspelling_of(&name.text, known)?;
    let summary = plain!("Terragrunt has no function `{}`", name.text);
    let warning = Diagnostic::load_error(Code::UNDECLARED_REFERENCE, summary)
        .at(name.span, "")
        .help(plain!("did you mean `{near}`?"));
    Some(warning.doubted(Doubt::GuessedRun(
        "a later Terragrunt may have it, so this is only a warning",
    )))
}

fn misspelling_of<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    if known.clone().any(|it| it == name) {
        return None;
    }
    words::nearest(name, known)
}
