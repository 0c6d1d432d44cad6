name: tfguard
description: Checks OpenTofu and Terraform input variables, or guards the job's later plan and apply steps.
inputs:
  mode:
    description: "`check` runs `tfguard check`. `link` puts tfguard on PATH as `tofu` and `terraform`."
    default: check
  paths:
    description: For `check`, the folders or files, one a line. The default is the whole working directory.
    default: ""
  strict:
    description: For `check`, `true` fails on warnings too.
    default: "false"
  fail-unchecked:
    description: For `check`, `true` fails if anything was not checked.
    default: "false"
  since:
    description: For `check`, a revision. Only what changed since the merge base with it is checked. Needs the history.
    default: ""
  baseline:
    description: For `check`, a file of findings to hide.
    default: ""
  statistics:
    description: For `check`, `true` prints a count for each code in place of the findings.
    default: "false"
  working-directory:
    description: Where `check` runs.
    default: .
runs:
  using: composite
  steps:
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_FAIL_UNCHECKED: ${{ inputs.fail-unchecked }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_STATISTICS: ${{ inputs.statistics }}
      run: bash "$GITHUB_ACTION_PATH/run"
