//! `ambiguous-engine`: no engine was chosen, so `tofu` is about to run in a folder that belongs to Terraform.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::world::World;
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::plan::engine::data_folder;
use std::path::Path;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("ambiguous-engine", PAGE);

const PAGE: &str = r#"
No engine was chosen and `tofu` will run, though the folder belongs to Terraform.

Both engines are installed, and the folder is pinned to Terraform or was initialised by it. tfguard never picks an
engine from such signs, since the wrong one would touch real state.

```hcl
# main.tf
variable "region" { default = "north" }
```

```text
# .terraform-version
1.15.5
```

Fix: choose the engine, here or with `TFGUARD_ENGINE`.

```toml
# .tfguard.toml
version = 1
engine  = "terraform"
```
"#;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let Some(has_terraform) = context.unchosen_engine else {
        return;
    };
    let evidence = evidence(
        &**context.sources().world(),
        context.evaluation.setup.folder,
    );
    if let Some(evidence) = evidence.filter(|_| has_terraform()) {
        warnings.add(
            Diagnostic::warning(CODE, plain!("`tofu` will run, though {evidence}"))
                .help("choose one with `TFGUARD_ENGINE`, or with `engine = \"terraform\"` or `\"tofu\"` in `.tfguard.toml`"),
        );
    }
}

/// What shows that the folder belongs to Terraform.
fn evidence(world: &dyn World, folder: &Path) -> Option<&'static str> {
    let has = |name: &str| world.is_file(&folder.join(name));
    let names_only_terraform = |name: &str, terraform: &str, opentofu: &str| {
        world
            .text(&folder.join(name))
            .is_some_and(|text| text.contains(terraform) && !text.contains(opentofu))
    };
    let has_providers_of = |registry: &str| {
        world.is_folder(&data_folder(world, folder).join("providers").join(registry))
    };
    if has(".terraform-version") && !has(".opentofu-version") {
        Some("`.terraform-version` pins Terraform")
    } else if names_only_terraform(".tool-versions", "terraform ", "opentofu ") {
        Some("`.tool-versions` pins Terraform")
    } else if names_only_terraform(
        ".terraform.lock.hcl",
        "registry.terraform.io/",
        "registry.opentofu.org/",
    ) {
        Some("Terraform wrote `.terraform.lock.hcl`")
    } else if has_providers_of("registry.terraform.io")
        && !has_providers_of("registry.opentofu.org")
    {
        Some("Terraform initialised this folder")
    } else {
        None
    }
}
