//! `needs-newer-engine`: this input fails on the version of the engine that the folder pins.

use super::context::names_variable;
use super::{LINTS, Lint, LintContext, Warnings};
use crate::analysis::blame::Blame;
use crate::base::flavor::{Feature, Flavor};
use crate::base::source::Span;
use crate::base::world::World;
use crate::lang::diagnostic::{Code, Diagnostic, Message, plain, say};
use crate::plan::config::{Module, Variable};
use crate::plan::instances::{Goal, Setup, evaluate};
use std::cell::LazyCell;
use std::path::Path;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("needs-newer-engine", PAGE);

const PAGE: &str = r#"
This input fails on the version of the engine that the folder pins.

tfguard blocks only what every supported version refuses. The pin is in `.terraform-version`, `.opentofu-version`,
`.tool-versions` or `mise.toml`, in the module's folder or above it. The usual cause is a guard such as `x == null || ...`:
before OpenTofu 1.10 and Terraform 1.12, both sides must succeed.

```hcl
# main.tf
variable "limits" {
  type    = object({ cpu = number })
  default = null
  validation {
    condition     = var.limits == null || var.limits.cpu > 0
    error_message = "The limit must be positive."
  }
}
```

```text
# .opentofu-version
1.9.1
```

Fix: write the guard as `x == null ? true : ...`, or pin a newer version.

```text
# .opentofu-version
1.10.0
```
"#;

/// A version of an engine that a file asks for.
struct Pin {
    flavor: Flavor,
    /// The `9` of version 1.9.
    minor: u32,
    file: &'static str,
}

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let evaluation = context.evaluation;
    // Looking for a pin reads many folders, so it waits until something newer is used.
    let pin = LazyCell::new(|| pin_for(evaluation.setup));
    let used = evaluation
        .events
        .expressions
        .features
        .iter()
        .map(|(feature, _)| *feature);
    let lacks: Vec<Feature> = used
        .filter(|feature| {
            pin.as_ref()
                .is_some_and(|pin| pin.minor < feature.since(pin.flavor))
        })
        .collect();

    if let Some(pin) = (!lacks.is_empty()).then(|| pin.as_ref()).flatten() {
        let older = evaluate(
            Setup {
                lacks: &lacks,
                ..evaluation.setup
            },
            Goal::Everything,
            |id| evaluation.opaque_variables[id],
        );
        let known = evaluation.failures.culprits();
        let blame = Blame::new(&older);
        for mistake in older
            .failures
            .mistakes
            .iter()
            .filter(|mistake| !known.contains(&mistake.culprit_span()))
        {
            let blamed = blame.mistake(mistake);
            let mut warning = pin.warning(
                blamed.summary,
                lacks.iter().map(|feature| feature.since(pin.flavor)).max(),
            );
            (warning.primary, warning.related) = (blamed.primary, blamed.related);
            warnings.add(lacks.iter().fold(warning, |warning, feature| {
                warning.note(explanation(*feature))
            }));
        }
    }

    // The Terraform version from which a validation may read other names. Every supported OpenTofu allows that.
    const OTHER_NAMES_IN_VALIDATIONS: u32 = 9;
    let modules = context.tree().modules();
    for (module, variable) in
        modules.flat_map(|module| module.variables.iter().map(move |it| (module, it)))
    {
        if let Some(reference) = foreign_reference(module, variable)
            && let Some(pin) = pin.as_ref().filter(|pin| {
                pin.flavor == Flavor::Terraform && pin.minor < OTHER_NAMES_IN_VALIDATIONS
            })
        {
            let summary = plain!(
                "a validation of `var.{}` reads something other than that variable",
                variable.name
            );
            warnings.add(
                pin.warning(summary, Some(OTHER_NAMES_IN_VALIDATIONS))
                    .at(reference, ""),
            );
        }
    }
}

/// The first reference in a variable's validations to anything but that variable.
fn foreign_reference(module: &Module, variable: &Variable) -> Option<Span> {
    let mut found = None;
    for expr in variable
        .validations
        .iter()
        .flat_map(|rule| rule.expressions())
    {
        expr.free_references(&mut Vec::new(), &mut |reference| {
            if !names_variable(module, reference, variable) {
                found.get_or_insert(reference.span);
            }
        });
    }
    found
}

fn explanation(feature: Feature) -> Message {
    match feature {
        Feature::ShortCircuit => "it evaluates both sides of `||` and `&&`; `x == null ? true : ...` works on every version".into(),
        Feature::NegativeListIndex => "its `element()` takes no negative index".into(),
        Feature::NegativeTupleIndex => "its `element()` takes no negative index into a tuple, such as `[...]` makes".into(),
        Feature::Function(function) => plain!("it has no `{}()`", function.name()),
    }
}

impl Pin {
    fn warning(&self, problem: Message, needed: Option<u32>) -> Diagnostic {
        let engine = if self.flavor == Flavor::OpenTofu {
            "OpenTofu"
        } else {
            "Terraform"
        };
        let pinned = plain!("{engine} 1.{}, which `{}` pins,", self.minor, self.file);
        Diagnostic::warning(CODE, say!("{} refuses this: {}", pinned, problem))
            .help_if(needed.map(|minor| plain!("{engine} 1.{minor} and later accept it")))
    }
}

fn pin_for(setup: Setup<'_>) -> Option<Pin> {
    let world = &**setup.sources.world();
    let folder = world.absolute(setup.folder);
    let nearest = |flavor| {
        folder
            .ancestors()
            .find_map(|folder| pin_in(world, folder, flavor))
    };
    // `check` runs no engine, so the pin is what tells which one the module is for.
    let other = || {
        Flavor::ALL
            .into_iter()
            .filter(|_| setup.is_partial)
            .find_map(nearest)
    };
    nearest(setup.flavor).or_else(other).flatten()
}

/// `Some(None)` for a pin that names no one version, such as `latest`.
fn pin_in(world: &dyn World, folder: &Path, flavor: Flavor) -> Option<Option<Pin>> {
    let (own_file, tool) = match flavor {
        Flavor::OpenTofu => (".opentofu-version", "opentofu"),
        Flavor::Terraform => (".terraform-version", "terraform"),
    };
    let version_in = |file: &str, text: &str| match file {
        ".tool-versions" => text.lines().find_map(|line| {
            Some(
                line.strip_prefix(tool)?
                    .strip_prefix([' ', '\t'])?
                    .trim()
                    .to_owned(),
            )
        }),
        _ if file == own_file => Some(text.trim_start_matches('\u{feff}').trim().to_owned()),
        _ => mise_version(text, tool),
    };
    [own_file, "mise.toml", ".mise.toml", ".tool-versions"]
        .into_iter()
        .find_map(|file| {
            let version = version_in(file, &world.text(&folder.join(file))?)?;
            let minor = version
                .trim_start_matches('v')
                .strip_prefix("1.")
                .and_then(|rest| rest.split(['.', ' ', '-']).next()?.parse().ok());
            Some(minor.map(|minor| Pin {
                flavor,
                minor,
                file,
            }))
        })
}

/// mise takes a version, a list of them or a table.
fn mise_version(text: &str, tool: &str) -> Option<String> {
    let settings: toml::Table = text.parse().ok()?;
    let entry = settings.get("tools")?.get(tool)?;
    let first = entry.get(0).unwrap_or(entry);
    first
        .get("version")
        .unwrap_or(first)
        .as_str()
        .map(str::to_owned)
}
