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
      run: bash "$GITHUB_ACTION_PATH/run"
