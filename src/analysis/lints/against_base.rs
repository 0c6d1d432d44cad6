//! The codes and pages of the warnings that compare a run with a base revision. `commands::impact` finds them.

use crate::lang::diagnostic::Code;

pub const SHIFTED_INSTANCES: Code = Code::new("shifted-instances", SHIFTED_PAGE);
pub const RENAMED_INSTANCE: Code = Code::new("renamed-instance", RENAMED_PAGE);
pub const NO_EFFECT: Code = Code::new("no-effect", NO_EFFECT_PAGE);
pub const UNKNOWN_UNTIL_APPLY: Code = Code::new("unknown-until-apply", UNKNOWN_PAGE);

pub const CODES: [Code; 4] = [
    NO_EFFECT,
    RENAMED_INSTANCE,
    SHIFTED_INSTANCES,
    UNKNOWN_UNTIL_APPLY,
];

const SHIFTED_PAGE: &str = r#"
An edit to a list gives existing instances the arguments of their neighbours.

`count` ties each instance to a position, so every instance after the edit is updated or replaced. The same happens
under `for_each` if a position feeds a value, as in `cidrsubnet(var.range, 8, index)`.

```hcl
# main.tf
variable "names" { type = list(string) }
resource "terraform_data" "server" {
  count            = length(var.names)
  triggers_replace = var.names[count.index]
}
```

```hcl
# terraform.tfvars
names = ["api", "web"]
```

After this edit, `tfguard impact` and `tfguard check --since` warn:

```hcl
# terraform.tfvars
names = ["jobs", "api", "web"]
```

Fix: add at the end of the list. To remove from the middle, first change to `for_each` with `moved` blocks.

```hcl
# terraform.tfvars
names = ["api", "web", "jobs"]
```
"#;

const RENAMED_PAGE: &str = r#"
One instance goes and a similar one comes, and no `moved` block joins them.

The engine knows an object only by its address. After a key or a block is renamed, it destroys the object and creates
another.

```hcl
# main.tf
variable "buckets" { type = map(number) }
resource "terraform_data" "bucket" {
  for_each = var.buckets
  input    = each.value
}
```

```hcl
# terraform.tfvars
buckets = { logs = 30 }
```

After this edit, `tfguard impact` and `tfguard check --since` warn:

```hcl
# terraform.tfvars
buckets = { audit = 30 }
```

Fix: add a `moved` block. `tfguard check --since HEAD --fix --unsafe-fixes` writes it, if it suits every environment of
the module.

```hcl
# moved.tf
moved {
  from = terraform_data.bucket["logs"]
  to   = terraform_data.bucket["audit"]
}
```
"#;

const NO_EFFECT_PAGE: &str = r#"
An input was added or changed, and no resource, data source, provider or output sees a difference.

Usually a switch discards it: a conditional takes its other arm, or a `count` or a loop is empty.

```hcl
# main.tf
variable "custom_disk" { default = false }
variable "disk_size" { default = 20 }
resource "terraform_data" "server" {
  input = var.custom_disk ? var.disk_size : 20
}
```

After this edit, `tfguard impact` and `tfguard check --since` warn:

```hcl
# terraform.tfvars
disk_size = 100
```

Fix: turn the switch on, or take the edit back.

```hcl
# terraform.tfvars
custom_disk = true
disk_size   = 100
```
"#;

const UNKNOWN_PAGE: &str = r#"
A `count`, or the keys of a `for_each`, need a computed attribute of an instance that this change creates.

The engine must know the instances while it plans, and a new object has no id yet. So it refuses a configuration that
worked as long as all of those objects existed.

```hcl
# main.tf
variable "zones" { type = set(string) }
resource "terraform_data" "subnet" {
  for_each = var.zones
}
```

```hcl
# routes.tf
resource "terraform_data" "route" {
  for_each = toset([for subnet in terraform_data.subnet : subnet.id])
  input    = each.value
}
```

```hcl
# terraform.tfvars
zones = ["a"]
```

After this edit, `tfguard impact` and `tfguard check --since` warn:

```hcl
# terraform.tfvars
zones = ["a", "b"]
```

Fix: use keys that the configuration names, and put the attribute in the values. Instances that exist then need `moved`
blocks. Or apply the new resource first, with `-target`.

```hcl
# routes.tf
resource "terraform_data" "route" {
  for_each = terraform_data.subnet
  input    = each.value.id
}
```
"#;
