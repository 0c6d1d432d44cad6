//! `workspace-mismatch`: the selected workspace has a variable file, and another environment's is passed.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::world::paths;
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::plan::inputs::{InputAssignment, SourceKind, as_argument, read_variable_file};
use std::path::Path;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("workspace-mismatch", PAGE);

const PAGE: &str = r#"
The selected workspace has a variable file of its own name, and another environment's file is passed instead.

The engine does not connect the two. It plans one environment's values against the other's state.

```hcl
# main.tf
variable "size" { type = number }
```

```hcl
# dev.tfvars
size = 1
```

```hcl
# prod.tfvars
size = 9
```

```console
$ TF_WORKSPACE=prod tofu plan -var-file=dev.tfvars
```

Fix: pass the workspace's own file, or select the other workspace.

```console
$ TF_WORKSPACE=prod tofu plan -var-file=prod.tfvars
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let setup = context.evaluation.setup;
    let Some(workspace) = setup.workspace.filter(|name| *name != "default") else {
        return;
    };
    let mut named: Vec<&InputAssignment> = context.inputs().assignments.iter().flatten().collect();
    named.retain(|assignment| assignment.kind == SourceKind::NamedFile);
    named.sort_by_key(|assignment| assignment.precedence);
    let files: Vec<&[&InputAssignment]> = named
        .chunk_by(|a, b| a.precedence == b.precedence)
        .collect();
    let is_for_workspace = |assignments: &&[&InputAssignment]| {
        word_ranges(&assignments[0].file.name)
            .any(|(start, end)| assignments[0].file.name[start..end] == *workspace)
    };
    if files.iter().any(is_for_workspace) {
        return;
    }
    let Some((assignments, own)) = files
        .iter()
        .rev()
        .find_map(|assignments| Some((assignments, own_file(context, assignments, workspace)?)))
    else {
        return;
    };
    let argument = paths::display(&as_argument(
        &**context.sources().world(),
        Path::new(&own),
        setup.folder,
    ));
    let summary = plain!(
        "the workspace is `{workspace}`, but the values are from `{}`, and not from `{own}`",
        assignments[0].file.name
    );
    warnings.add(
        Diagnostic::warning(CODE, summary)
            .at(assignments[0].name_span, "for another environment")
            .help(plain!(
                "pass `-var-file={argument}`, or select the workspace that this file is for"
            )),
    );
}

/// Each run of whole words within one name of a path. `eu-prod.tfvars` gives `eu`, `eu-prod` and `prod`.
fn word_ranges(path: &str) -> impl Iterator<Item = (usize, usize)> {
    let bounds = move || path.match_indices(['/', '.', '-', '_']).map(|(at, _)| at);
    let starts = std::iter::once(0).chain(bounds().map(|at| at + 1));
    let ranges = starts.flat_map(move |start| {
        bounds()
            .filter(move |end| *end > start)
            .map(move |end| (start, end))
    });
    ranges.filter(move |&(start, end)| !path[start..end].contains(['/', '.']))
}

/// The file whose path differs from this one's only by the workspace's name, if it sets mostly the same variables.
/// If it sets other variables, this file is common to all environments, and the other does not replace it.
fn own_file(
    context: &LintContext<'_>,
    assignments: &[&InputAssignment],
    workspace: &str,
) -> Option<String> {
    let name = &assignments[0].file.name;
    // These files are no part of the run.
    let scratch = context.sources().scratch();
    word_ranges(name).find_map(|(start, end)| {
        let own = format!("{}{workspace}{}", &name[..start], &name[end..]);
        let parsed = read_variable_file(Path::new(&own), context.evaluation.setup.flavor, &scratch)
            .ok()?
            .parsed;
        let shared = assignments
            .iter()
            .filter(|assignment| parsed.body.get(&assignment.name).is_some())
            .count();
        (shared * 2 > assignments.len().max(parsed.body.attributes.len())).then_some(own)
    })
}
