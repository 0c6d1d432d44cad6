# A module can read a file of any kind, so tfguard is given all the names and picks among them. pre-commit passes
# no deleted file, so the hooks always run. Without `verbose`, it would swallow the warnings of a hook that passes.
- id: tfguard
  name: tfguard
  description: Checks OpenTofu and Terraform input variables. pre-commit builds tfguard with cargo.
  entry: tfguard check --pre-commit
  language: rust
  types: []
  always_run: true
  verbose: true
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: tfguard-system
  name: tfguard
  description: Checks OpenTofu and Terraform input variables with the tfguard on PATH.
  entry: tfguard check --pre-commit
  language: system
  types: []
  always_run: true
  verbose: true
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
