- id: tfguard
  name: tfguard
  description: Checks OpenTofu and Terraform input variables. pre-commit builds tfguard with cargo.
  entry: tfguard check
  language: rust
  files: (\.(tf|tofu|tfvars)(\.json)?)$
  require_serial: true
- id: tfguard-system
  name: tfguard
  description: Checks OpenTofu and Terraform input variables with the tfguard on PATH.
  entry: tfguard check
  language: system
  files: (\.(tf|tofu|tfvars)(\.json)?)$
  require_serial: true
