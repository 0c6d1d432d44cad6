//! Diagnostics for what Terragrunt itself refuses, before it starts any engine.
//!
//! ```hcl
//! locals { account = read_terragrunt_config("account.hcl") }   # which sets `acount_name`
//! inputs = { name = local.account.locals.account_name }        # missing-key
//! ```

use super::references::each_assignment;
use super::source::Package;
use super::{ModuleSource, STACK_FOLDER, Unit};
use crate::analysis::redact::Finding;
use crate::base::source::{File, FileKind, Sources, Span};
use crate::base::words;
use crate::base::world::{World, paths};
use crate::lang::diagnostic::{
    Code, Diagnostic, Doubt, Fix, Label, Message, Safety, Stage, plain, quote, say,
};
use crate::lang::expr::{Actor, Failure, Parties};
use crate::lang::functions::Fault;
use crate::lang::syntax::{self, Block, Expr, ExprKind, Name};
use crate::lang::value::{Mark, Role};
use crate::plan::config::{MAY_BE_WRITTEN, is_module, module_meant};
use crate::preflight::findings_hiding;
use crate::preflight::settings::Settings;
use crate::project::git::Ignored;
use std::path::Path;
use std::sync::Arc;

/// How many failures of one assignment are reported.
const MAX_FAILURES: usize = 10;

/// The codes whose place at fault is a name, a key or a path, and so no secret.
const ABOUT_NAMES: [Code; 3] = [
    Code::UNDECLARED_REFERENCE,
    Code::UNREADABLE_FILE,
    Code::INVALID_DECLARATION,
];

pub(super) fn of_failures(failures: &[Failure], sources: &Sources) -> Vec<Diagnostic> {
    let failures = failures.iter().take(MAX_FAILURES);
    failures
        .map(|failure| of_failure(failure.clone(), sources))
        .collect()
}

fn of_failure(mut failure: Failure, sources: &Sources) -> Diagnostic {
    failure.secrecy = failure.secrecy.max(Mark::Likely);
    let parties = Parties {
        subject: expression(failure.subject, sources),
        actor: plain!("{}", failure.actor),
    };
    let rendered =
        missing_name(&failure, sources).unwrap_or_else(|| failure.render(&parties, sources));
    let mut diagnostic = failure.with_ending(rendered);
    if diagnostic.is_refusal() {
        diagnostic.stage = Stage::Load;
    }
    // Parts of Terragrunt's files that tfguard does not model may read the name that a fix changes.
    for fix in &mut diagnostic.fixes {
        if fix.safety == Safety::Safe {
            fix.safety = Safety::Unsafe;
        }
    }
    let is_about_text = matches!(
        failure.fault,
        Fault::Undecodable { .. } | Fault::MissingKey { .. }
    );
    if matches!(failure.actor, Actor::Function(_)) && !is_about_text {
        return diagnostic.doubted(Doubt::GuessedRun(
            "Terragrunt has the functions of an older Terraform, which may differ, so this is only a warning",
        ));
    }
    diagnostic
}

fn expression(span: Span, sources: &Sources) -> Message {
    quote::expression(span, sources).unwrap_or_else(|| "this value".into())
}

/// For `values.handler` where the stack sets no `handler`: the place to edit is the object that lacks the name.
/// A key that is written as a step is a name. Any other may be a secret, and so may the keys that the object has.
fn missing_name(failure: &Failure, sources: &Sources) -> Option<Diagnostic> {
    let Fault::MissingKey {
        collection,
        key,
        collection_span,
    } = &failure.fault
    else {
        return None;
    };
    let step = key.origin.span;
    let is_step = sources.text(step).starts_with('.')
        || (key.origin.role == Role::Written && failure.at.contains(step));
    let name = key
        .as_str()
        .filter(|_| is_step && collection.mark == Mark::Plain)?;
    let mapping = collection.as_mapping()?;
    let summary = say!(
        "{} has no {}",
        expression(*collection_span, sources),
        plain!("`{name}`")
    );
    let error = Diagnostic::error(Code::MISSING_KEY, summary);
    let near = match words::suggestions(name, mapping.keys())[..] {
        [only] => mapping.entry(only),
        _ => None,
    };
    if sources.text(*collection_span) == "include" {
        let help = plain!("an `include \"{name}\"` block needs `expose = true` to be read");
        return Some(error.at(step, "").help(help));
    }
    let is_object_at_fault =
        failure.culprit.is_collection() && collection.origin.span != Span::NONE;
    if !is_object_at_fault {
        let help = near.map(|near| plain!("did you mean `{}`?", near.key));
        return Some(error.at(failure.at, "not set").help_if(help));
    }
    let error = error.at(collection.origin.span, plain!("`{name}` is not set here"));
    Some(match near {
        Some(near) => error
            .with(near.origin.span, "a similar name")
            .help(plain!("is `{}` meant to be `{name}`?", near.key))
            .fix_if(Fix::rename(
                Safety::Unsafe,
                sources,
                near.origin.span,
                &near.key,
                [name],
            )),
        None => error.help(plain!(
            "set `{name}` here, or read it with `try` and a default"
        )),
    })
}

pub(super) fn cycle(local: &Name) -> Diagnostic {
    let summary = plain!("`local.{}` depends on itself", local.text);
    Diagnostic::load_error(Code::REFERENCE_CYCLE, summary).at(local.span, "")
}

/// For a local `source` that the change under review deletes, or that looks like a typo. A computed part of its path may be a
/// secret, so the message tells nothing of that.
pub fn missing_source(unit: &Unit, world: &dyn World) -> Option<Diagnostic> {
    let ModuleSource::Local(Package { module, .. }) = &unit.source else {
        return None;
    };
    if world.has_entry(module) && !world.was_removed(module) {
        return None;
    }
    let (argument, text) = source_argument(unit, world)?;
    let error = |what: &str| {
        let summary = plain!("the unit's `source` names {what}");
        let place = Label {
            ends_excerpt: true,
            ..Label::new(argument, "no module here")
        };
        Diagnostic {
            primary: Some(place),
            ..Diagnostic::load_error(Code::UNREADABLE_FILE, summary)
        }
    };
    // Terragrunt adds the unit's own code to whatever is left of the module.
    let has_other_code = || !unit.generated.is_empty() || is_module(world, &unit.folder);
    if world.was_removed(module) && !(world.has_entry(module) && has_other_code()) {
        let deleted = error("a module that this change deletes");
        return Some(deleted.help("correct the `source`, or delete the unit too"));
    }
    let is_written_out = text.contains(paths::name_of(module));
    let meant = module_meant(module, world).filter(|_| is_written_out)?;
    let typo = error("a folder that does not exist");
    let typo = typo.help(plain!("did you mean the folder `{meant}`?"));
    Some(typo.doubted(Doubt::GuessedRun(MAY_BE_WRITTEN)))
}

/// The name and the value's text in `terraform { source = ... }`, in the unit's own file if it is there.
fn source_argument(unit: &Unit, world: &dyn World) -> Option<(Span, String)> {
    let own_name = world.name_of(&unit.written_file);
    let mut files: Vec<&Arc<File>> = (unit.files.iter())
        .filter(|file| file.kind == FileKind::Configuration)
        .collect();
    files.sort_by_key(|file| file.name != own_name);
    files.into_iter().find_map(|file| {
        let parsed = syntax::parse_body(file);
        let mut blocks = parsed.body.blocks.iter();
        let settings = blocks.find(|block| block.kind.text == "terraform")?;
        let source = settings.body.assignment("source")?;
        Some((source.name.span, file.text(source.value.span).into_owned()))
    })
}

/// A file that Terragrunt must read is absent. That is sure only if the change under review deletes it.
pub(super) fn missing_file(world: &dyn World, file: &Path, at: Span) -> Diagnostic {
    let name = quote::about_text(at, format!("`{}`", world.name_of(file)), "a file");
    let summary = say!("Terragrunt must read {}, which does not exist", name);
    absent(summary, at, world.was_removed(file))
}

/// `find_in_parent_folders` finds nothing, and has no fallback.
pub(super) fn nothing_above(world: &dyn World, start: &Path, wanted: &str, at: Span) -> Diagnostic {
    let name = quote::about_text(at, format!("`{wanted}`"), "the file");
    let folder = plain!("`{}`", paths::display(&world.relative(start)));
    let summary = say!("no folder above {} holds {}", folder, name);
    let mut above = start.ancestors().skip(1);
    absent(
        summary,
        at,
        above.any(|it| world.was_removed(&it.join(wanted))),
    )
}

fn absent(summary: Message, at: Span, was_removed: bool) -> Diagnostic {
    let error = Diagnostic::load_error(Code::UNREADABLE_FILE, summary).at(at, "not found");
    if was_removed {
        return error.note("this change deletes it");
    }
    error.doubted(Doubt::GuessedRun(
        "the pipeline may write the file before Terragrunt runs, so this is only a warning",
    ))
}

pub(super) fn nested_include(block: &Block) -> Diagnostic {
    let summary = "this file is included, so it cannot include another";
    Diagnostic::load_error(Code::INVALID_DECLARATION, summary)
        .at(block.header(), "Terragrunt allows one level of `include`")
        .help("include both files from the unit, or read this one with `read_terragrunt_config`")
}

/// Renders problems in `files`, which are those of a unit or a stack. No variable's declaration is at hand to say
/// what is sensitive, so names and paths are shown, and no values.
pub fn findings(
    problems: &[Diagnostic],
    files: &[Arc<File>],
    settings: &Settings,
    sources: &Sources,
) -> Vec<Finding> {
    if problems.is_empty() {
        return Vec::new();
    }
    let of_values = files
        .iter()
        .filter(|file| file.kind != FileKind::Configuration);
    let about_values = problems.iter().filter(|it| !ABOUT_NAMES.contains(&it.code));
    let labels = about_values.flat_map(Diagnostic::labels);
    let literals = labels
        .map(|label| label.span)
        .filter(|span| is_literal(*span, sources));
    let mut values: Vec<Span> = of_values.map(|file| file.whole()).chain(literals).collect();
    let places: Vec<Span> = problems
        .iter()
        .flat_map(Diagnostic::labels)
        .map(|it| it.span)
        .collect();
    values.extend(template_text_around(&places, files));
    let mut findings = findings_hiding(values, problems, settings, sources);
    // In a file that does not parse, values cannot be told from names.
    let unparsed = findings
        .iter_mut()
        .filter(|it| it.code == Code::SYNTAX_ERROR);
    unparsed.for_each(Finding::hide_lines);
    findings
}

/// Whether the text at a span starts as a string or a number does.
fn is_literal(span: Span, sources: &Sources) -> bool {
    sources
        .text(span)
        .starts_with(|c: char| c.is_ascii_digit() || "\"<-".contains(c))
}

/// The text around each of these places that is within a template, as `abc` is in `"abc${local.x}"`.
fn template_text_around(places: &[Span], files: &[Arc<File>]) -> Vec<Span> {
    fn collect(expr: &Expr, places: &[Span], found: &mut Vec<Span>) {
        if !places
            .iter()
            .any(|it| expr.span.contains(*it) && expr.span != *it)
        {
            return;
        }
        if let ExprKind::Template(parts) = &expr.kind {
            let texts = parts.iter().filter(|part| part.as_text().is_some());
            found.extend(texts.map(|part| part.span));
        }
        expr.for_each_child(&mut |child| collect(child, places, found));
    }
    let mut found = Vec::new();
    for file in files.iter().filter(|it| it.kind == FileKind::Configuration) {
        each_assignment(&syntax::parse_body(file).body, &mut |assignment| {
            collect(&assignment.value, places, &mut found);
        });
    }
    found
}

/// Whether what a path lacks here is also lacking where Terragrunt runs. A pipeline may write what git ignores.
pub(super) fn is_surely_absent(world: &dyn World, path: &Path) -> bool {
    let mut ignored = Ignored::new(world);
    let mut absent = path.ancestors().take_while(|it| !world.is_folder(it));
    is_in_checkout(world, path)
        && !absent.any(|it| !it.ends_with(STACK_FOLDER) && ignored.has(&world.absolute(it), true))
}

/// That is not so outside the repository, or in an empty folder, which is how a submodule looks that is not checked out.
pub(super) fn is_in_checkout(world: &dyn World, path: &Path) -> bool {
    let top = world.absolute(&world.repository_root().unwrap_or_default());
    let nearest = path.ancestors().find(|folder| world.is_folder(folder));
    let has_entries = |folder: &Path| world.list(folder).is_ok_and(|all| !all.is_empty());
    nearest.is_some_and(|folder| folder.starts_with(&top) && has_entries(folder))
}
