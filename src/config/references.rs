//! References to names that are not declared. The engines refuse them even where they are never evaluated,
//! except in the content of a `dynamic` block, which they look at only once it has an element.

use super::{Module, dynamic_block};
use crate::diagnostic::{Code, Diagnostic, words};
use crate::syntax::{Body, Expr};

impl Module {
    /// Visits each expression that a plan may evaluate, with the iterators of the `dynamic` blocks around it.
    pub fn for_each_expression<'a>(&'a self, visit: &mut impl FnMut(&'a Expr, &mut Vec<&'a str>)) {
        let rules = self
            .variables
            .iter()
            .flat_map(|variable| &variable.validations);
        let conditions = rules
            .chain(self.outputs.iter().flat_map(|output| &output.preconditions))
            .chain(
                self.resources
                    .iter()
                    .flat_map(|resource| &resource.conditions),
            )
            .chain(&self.assertions);
        let assignments = self
            .locals
            .iter()
            .chain(self.calls.iter().flat_map(|call| &call.arguments));
        let repetitions = self
            .calls
            .iter()
            .map(|call| &call.repetition)
            .chain(self.resources.iter().map(|r| &r.repetition));
        let plain = conditions
            .flat_map(|condition| condition.expressions())
            .chain(assignments.map(|assignment| &assignment.value))
            .chain(self.outputs.iter().map(|output| &output.value))
            .chain(repetitions.filter_map(|repetition| repetition.expr()));
        let mut bound = Vec::new();
        plain.for_each(|expr| visit(expr, &mut bound));
        self.resources
            .iter()
            .for_each(|resource| visit_body(&resource.body, &mut bound, visit));
    }
}

fn visit_body<'a>(
    body: &'a Body,
    bound: &mut Vec<&'a str>,
    visit: &mut impl FnMut(&'a Expr, &mut Vec<&'a str>),
) {
    body.attributes
        .iter()
        .for_each(|attribute| visit(&attribute.value, bound));
    for block in &body.blocks {
        match dynamic_block(block) {
            Some((iterator, collection, content)) => {
                visit(collection, bound);
                bound.push(iterator);
                visit_body(content, bound, visit);
                bound.pop();
            }
            None => visit_body(&block.body, bound, visit),
        }
    }
}

/// Also collects the arguments of `sensitive()`, since it passes every expression anyway.
pub fn check(module: &mut Module) {
    let (mut problems, mut latent, mut marked, mut reported) = (
        Vec::new(),
        Vec::new(),
        Vec::new(),
        foldhash::HashSet::default(),
    );
    let may_mark = module
        .files
        .iter()
        .any(|file| memchr::memmem::find(&file.bytes, b"sensitive").is_some());
    module.for_each_expression(&mut |expr, bound| {
        if may_mark {
            expr.walk(&mut |part| {
                marked.extend_from_slice(part.as_call("sensitive").unwrap_or_default())
            });
        }
        let is_dynamic = !bound.is_empty();
        expr.free_references(
            bound,
            &mut |reference| match undeclared(module, reference) {
                Some(problem) if is_dynamic => latent.push(Diagnostic {
                    in_every_mode: false,
                    ..problem
                }),
                problem => problems
                    .extend(problem.filter(|problem| reported.insert(problem.summary.clone()))),
            },
        );
    });
    module.latent_problems = latent;
    module.problems.append(&mut problems);
    module.marked = marked;
}

/// The error for a reference, if it names a variable, local or module that is not declared.
pub fn undeclared(module: &Module, reference: &Expr) -> Option<Diagnostic> {
    const SLIPS: [(&str, &str); 5] = [
        ("vars", "var"),
        ("variable", "var"),
        ("variables", "var"),
        ("locals", "local"),
        ("modules", "module"),
    ];
    // The engines read any other first word as the type of a resource.
    if let Some((slip, meant, (name, _))) = SLIPS
        .iter()
        .find_map(|(slip, meant)| Some((slip, meant, reference.as_member_of(slip)?)))
        && module.resources.get(&format!("{slip}.{name}")).is_none()
    {
        let slipped = Diagnostic::load_error(
            Code::UndeclaredReference,
            format!("`{slip}.{name}` is not declared in this module"),
        );
        return Some(
            slipped
                .at(reference.span, "")
                .help(format!("did you mean `{meant}.{name}`?")),
        );
    }
    let (root, (name, _)) = ["var", "local", "module"]
        .into_iter()
        .find_map(|root| Some((root, reference.as_member_of(root)?)))?;
    let help = match root {
        // Declared names are compared byte for byte, and the tree holds this one normalised.
        _ if !name.is_ascii() => return None,
        "var" => module
            .variables
            .get(name)
            .is_none()
            .then(|| words::choices(name, "variable", module.variables.names())),
        "local" => module
            .locals
            .get(name)
            .is_none()
            .then(|| words::choices(name, "local", module.locals.names())),
        _ => module
            .calls
            .get(name)
            .is_none()
            .then(|| words::choices(name, "module", module.calls.names())),
    }?;
    let summary = format!("`{root}.{name}` is not declared in this module");
    Some(
        Diagnostic::load_error(Code::UndeclaredReference, summary)
            .at(reference.span, "")
            .help_if(help),
    )
}
