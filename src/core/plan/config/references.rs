//! References that the engines refuse whatever the values are.
//!
//! ```hcl
//! resource "aws_vpc" "main" {}
//! output "a" { value = aws_vpc.old.id }     # not declared
//! output "b" { value = aws_vpc.main[0].id } # it has no `count`
//! ```
//!
//! They are refused even where they are never evaluated, except in the content of a `dynamic` block, which the
//! engines look at only once it has an element.

use super::cycles::LocalGraph;
use super::resolve::{Resolution, resolve_all};
use super::{Item, Module, Namespace, Purpose, Repetition, Slot, Target, resource_address};
use crate::base::source::Sources;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Message, Safety, Stage, Topic, plain};
use crate::lang::syntax::{Block, Expr, ExprKind, Step, StepKind};

/// First words that some engine gives a meaning of its own, or keeps for one. Any other is the type of a resource.
const RESERVED_ROOTS: [&str; 12] = [
    "action", "arg", "caller", "check", "const", "lazy", "list", "output", "provider", "run",
    "symbols", "template",
];

/// Resolves the module's references, and reports those that cannot be right.
pub fn check(module: &mut Module, sources: &Sources) {
    let mut problems = Vec::new();
    let mut latent = Vec::new();
    let mut locals = LocalGraph::new(module);
    let mut is_referred_to = module.resources.table(|_| false);
    let resolved = resolve_all(module, |slot, reference, resolution| {
        match (slot.item, resolution.0) {
            (_, Target::Resource(id)) => is_referred_to[id] = true,
            (Item::Local(from), Target::Local(to)) => locals.add(from, to, reference.span),
            _ => {}
        }
        let Some(problem) = problem_with(module, reference, resolution, sources)
            .filter(|_| is_validated(module, slot, reference))
        else {
            return;
        };
        if slot.dynamics.is_empty() {
            problems.push(problem);
        } else {
            latent.push(Diagnostic {
                stage: Stage::Plan,
                ..problem
            });
        }
    });
    problems.extend(
        dependencies(module).filter_map(|reference| undeclared(module, reference, sources)),
    );
    let mut reported = foldhash::HashSet::default();
    problems.retain(|problem| problem.topic.is_none() || reported.insert(problem.topic.clone()));
    problems.extend(locals.cycles(module));
    module.resolutions = resolved.resolutions;
    module.unknown_calls = resolved.unknown_calls;
    module.calls_sensitive = resolved.calls_sensitive;
    module.may_decode_files = resolved.calls_decoder && resolved.reads_files;
    module.is_referred_to = is_referred_to;
    module.latent_problems = latent;
    module.problems.append(&mut problems);
}

/// Whether every plan resolves this reference, and tfguard knows all the names that it may use.
fn is_validated(module: &Module, slot: Slot<'_, '_>, reference: &Expr) -> bool {
    // In JSON, a `dynamic` block inside a provisioner or a `_` block is not taken apart, so its iterator is not known.
    let may_be_iterator = matches!(&reference.kind, ExprKind::Reference(root, _)
        if !root.contains('_') && !["var", "local", "module", "data"].contains(&root.as_str()) && intended_root(root).is_none());
    match slot.purpose {
        Purpose::Deferred if may_be_iterator => false,
        Purpose::Argument(name) if name.text == "dynamic" => false,
        _ => module.resolves_names_in(slot),
    }
}

impl Module {
    /// Whether every plan resolves the names in this expression. That includes a provisioner, which runs only later.
    pub fn resolves_names_in(&self, slot: Slot<'_, '_>) -> bool {
        match (slot.item, slot.purpose) {
            (Item::Resource(id), Purpose::Deferred) => {
                self.resources[id].validates_deferred(slot.expr.span)
            }
            _ => slot.is_planned(),
        }
    }
}

/// The entries of every `depends_on`.
fn dependencies(module: &Module) -> impl Iterator<Item = &Expr> {
    let of_resources = module.resources.iter().map(|resource| &resource.depends_on);
    let lists = of_resources
        .chain(module.calls.iter().map(|call| &call.depends_on))
        .flatten();
    lists.flat_map(|list| match &list.kind {
        ExprKind::Tuple(entries) => &entries[..],
        _ => &[],
    })
}

/// The error for a reference, if it names something that is not declared.
pub fn undeclared(module: &Module, reference: &Expr, sources: &Sources) -> Option<Diagnostic> {
    match module.target_of(reference)? {
        (Target::Undeclared(namespace), _) => problem_with(
            module,
            reference.ungrouped(),
            (Target::Undeclared(namespace), 0),
            sources,
        ),
        _ => None,
    }
}

fn problem_with(
    module: &Module,
    reference: &Expr,
    (target, used): Resolution,
    sources: &Sources,
) -> Option<Diagnostic> {
    let ExprKind::Reference(root, steps) = &reference.kind else {
        return None;
    };
    let (address, help, fix) = match target {
        Target::Resource(id) if matches!(module.resources[id].repetition, Repetition::Single) => {
            return unexpected_key(&module.resources[id].address, steps.get(used)?);
        }
        Target::Undeclared(Namespace::Resource) => {
            undeclared_resource(module, root, steps, sources)?
        }
        Target::Undeclared(namespace) => {
            let name = steps.first()?.name()?;
            let (noun, declared) = declared_names(module, namespace);
            let help = words::choices(name, noun, declared.iter().copied());
            let fix = Fix::rename(Safety::Safe, sources, steps[0].span, name, declared);
            (format!("{}.{name}", root.text()), help, fix)
        }
        _ => return None,
    };
    // Declared names are compared byte for byte, and the tree holds this one normalised.
    if !address.is_ascii() {
        return None;
    }
    let summary = plain!("`{address}` is not declared in this module");
    let problem = Diagnostic::load_error(Code::UNDECLARED_REFERENCE, summary)
        .at(reference.span, "")
        .help_if(help.map(Message::plain))
        .fix_if(fix);
    Some(problem.about(Topic::Name(address.into())))
}

/// The engines take any literal index right after a resource for the key of an instance, even `["id"]`.
fn unexpected_key(address: &str, step: &Step) -> Option<Diagnostic> {
    use crate::lang::value::Kind::{Number, String};
    let is_key = matches!(&step.kind, StepKind::Index(key) if matches!(key.kind, ExprKind::Literal(Number(_) | String(_))));
    is_key.then(|| {
        let summary = plain!("`{address}` has no `count` or `for_each`, so it takes no key");
        Diagnostic::load_error(Code::UNDECLARED_REFERENCE, summary)
            .at(step.span, "")
            .help(plain!(
                "leave the key out, and read an attribute as `{address}.NAME`"
            ))
    })
}

/// The address that the reference spells, and advice.
fn undeclared_resource(
    module: &Module,
    root: &str,
    steps: &[Step],
    sources: &Sources,
) -> Option<(String, Option<String>, Option<Fix>)> {
    let (address, used) = resource_address(root, steps)?;
    if RESERVED_ROOTS.contains(&root) || is_declared_in_a_check(module, &address) {
        return None;
    }
    let (kind, name) = address.rsplit_once('.')?;
    let declared = || module.resources.names();
    let of_this_type = declared().filter_map(|other| other.strip_prefix(kind)?.strip_prefix('.'));
    let in_other_mode = match address.strip_prefix("data.") {
        Some(managed) => managed.to_owned(),
        None => format!("data.{address}"),
    };
    let meant = intended_root(root)
        .map(|root| format!("{root}.{name}"))
        .or_else(|| {
            module
                .resources
                .has(&in_other_mode)
                .then_some(in_other_mode)
        })
        .or_else(|| words::nearest(name, of_this_type.clone()).map(|name| format!("{kind}.{name}")))
        .or_else(|| {
            words::nearest(&address, declared().filter(|other| other.ends_with(name)))
                .map(str::to_owned)
        });
    let help = match meant {
        Some(meant) => Some(format!("did you mean `{meant}`?")),
        None => of_this_type.clone().next().map(|_| {
            format!(
                "this module declares {}",
                words::list(of_this_type.clone().map(|name| format!("{kind}.{name}")))
            )
        }),
    };
    let fix = Fix::rename(
        Safety::Safe,
        sources,
        steps[used - 1].span,
        name,
        of_this_type,
    );
    Some((address.to_string(), help, fix))
}

/// A `check` block may declare a data source for its own assertions.
fn is_declared_in_a_check(module: &Module, address: &str) -> bool {
    let has_address = |block: &Block| {
        let words = std::iter::once(&block.kind).chain(&block.labels);
        words.map(|word| word.text.as_str()).eq(address.split('.'))
    };
    module
        .unevaluated
        .iter()
        .flat_map(|body| &body.blocks)
        .any(has_address)
}

/// The engines read any first word that they do not know as the type of a resource, as in `locals.name`.
fn intended_root(root: &str) -> Option<&'static str> {
    match root {
        "vars" | "variable" | "variables" => Some("var"),
        "locals" => Some("local"),
        "modules" => Some("module"),
        _ => None,
    }
}

/// What the names are called, and the names.
fn declared_names(module: &Module, namespace: Namespace) -> (&'static str, Vec<&str>) {
    match namespace {
        Namespace::Variable => ("variable", module.variables.names().collect()),
        Namespace::Local => ("local", module.locals.names().collect()),
        Namespace::Call => ("module", module.calls.names().collect()),
        Namespace::Resource => ("resource", module.resources.names().collect()),
    }
}
