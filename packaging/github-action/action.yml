name: tfguard
description: Checks OpenTofu and Terraform input variables, or guards the job's later plan and apply steps.
inputs:
  mode:
    description: >-
      `check` runs `tfguard check`. `impact` writes what the change would plan to the job summary.
      `link` puts tfguard on PATH as `tofu` and `terraform`.
    default: check
  paths:
    description: For `check` and `impact`, the folders or files, one a line. The default is the whole working directory.
    default: ""
  strict:
    description: For `check` and `impact`, `true` fails on warnings too.
    default: "false"
  fail-unchecked:
    description: For `check`, `true` fails if anything was not checked.
    default: "false"
  since:
    description: >-
      A revision. `check` then checks only what changed since the merge base with it, and `impact` compares with that
      base. Needs the history.
    default: ""
  baseline:
    description: For `check`, a file of findings to hide.
    default: ""
  statistics:
    description: For `check`, `true` prints a count for each code in place of the findings.
    default: "false"
  fetch:
    description: For `check` and `impact`, `true` first downloads remote modules. Needs `tofu` or `terraform` on PATH.
    default: "false"
  providers:
    description: For `check`, `true` has the providers validate each resource. With `fetch`, they are downloaded too.
    default: "false"
  cache:
    description: With `fetch`, `true` keeps the downloads from one run to the next.
    default: "true"
  release-url:
    description: The URL of a release archive of tfguard for this runner. Without it, tfguard is built unless it is on PATH.
    default: ""
  release-sha256:
    description: The SHA-256 checksum of that archive. It is required with `release-url`.
    default: ""
  working-directory:
    description: Where tfguard runs.
    default: .
runs:
  using: composite
  steps:
    - id: restore
      if: inputs.fetch == 'true' && inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/tfguard/cache
        key: tfguard-${{ runner.os }}-${{ runner.arch }}-${{ inputs.providers }}-${{ hashFiles('**/*.tf', '**/*.tofu', '**/*.hcl') }}
        restore-keys: tfguard-${{ runner.os }}-${{ runner.arch }}-${{ inputs.providers }}-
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
        INPUT_FETCH: ${{ inputs.fetch }}
        INPUT_PROVIDERS: ${{ inputs.providers }}
        INPUT_RELEASE_URL: ${{ inputs.release-url }}
        INPUT_RELEASE_SHA256: ${{ inputs.release-sha256 }}
      run: bash "$GITHUB_ACTION_PATH/run"
    # A run that finds a mistake has downloaded just as much.
    - if: ${{ !cancelled() && steps.restore.outcome == 'success' && steps.restore.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/tfguard/cache
        key: ${{ steps.restore.outputs.cache-primary-key }}
