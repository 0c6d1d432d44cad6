# Jobs to extend. docs/integrations.md shows how.

# Builds tfguard from the git repository in TFGUARD_SOURCE, unless the image has it.
.tfguard-install:
  before_script:
    - |
      if ! command -v tfguard >/dev/null; then
        cargo install --quiet --locked --root "$HOME/.tfguard" --git "${TFGUARD_SOURCE:?must name a git repository of tfguard}"
        export PATH="$HOME/.tfguard/bin:$PATH"
      fi

# Runs `tfguard check`, for people and as a Code Quality report.
.tfguard-check:
  extends: .tfguard-install
  variables:
    TFGUARD_PATH: .
    TFGUARD_STRICT: "false"
  script:
    - |
      set --
      [ -z "${TFGUARD_SINCE:-}" ] || set -- "$@" "--since=$TFGUARD_SINCE"
      [ -z "${TFGUARD_BASELINE:-}" ] || set -- "$@" "--baseline=$TFGUARD_BASELINE"
      tfguard check "$@" --format gitlab -- "$TFGUARD_PATH" >gl-code-quality-report.json 2>/dev/null || true
      [ "${TFGUARD_STRICT:-}" != true ] || set -- "$@" --strict
      [ "${TFGUARD_FAIL_UNCHECKED:-}" != true ] || set -- "$@" --fail-unchecked
      [ "${TFGUARD_STATISTICS:-}" != true ] || set -- "$@" --statistics
      tfguard check "$@" -- "$TFGUARD_PATH"
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json

# Puts tfguard on PATH as `tofu` and `terraform`, so that the job's own script is guarded.
.tfguard-link:
  before_script:
    - !reference [.tfguard-install, before_script]
    - |
      tfguard_links=$(mktemp -d)
      ln -s "$(command -v tfguard)" "$tfguard_links/tofu"
      ln -s "$(command -v tfguard)" "$tfguard_links/terraform"
      export PATH="$tfguard_links:$PATH"
