# Jobs to extend. docs/integrations.md shows how.
# They define no variables, since a job's would outrank those at the top of your own file.

# Installs the archive at TFGUARD_RELEASE_URL. Without one, builds TFGUARD_SOURCE, unless the image has tfguard.
.tfguard-install:
  before_script:
    - |
      tfguard_home=$(mktemp -d)
      if [ -n "${TFGUARD_RELEASE_URL:-}" ]; then
        curl --fail --silent --show-error --location --retry 3 --output "$tfguard_home/release.tar.gz" --url "$TFGUARD_RELEASE_URL"
        echo "${TFGUARD_RELEASE_SHA256:?must be the checksum of TFGUARD_RELEASE_URL}  $tfguard_home/release.tar.gz" | sha256sum -c - || exit 2
        tar -C "$tfguard_home" --strip-components=1 -xzf "$tfguard_home/release.tar.gz"
      elif ! command -v tfguard >/dev/null; then
        # Outside the project, its rust-toolchain.toml does not apply.
        (cd "$tfguard_home" && cargo install --quiet --locked --root . --git "${TFGUARD_SOURCE:?must name a git repository of tfguard}") || exit 2
      fi
      export PATH="$tfguard_home/bin:$PATH"

# Keeps what TFGUARD_FETCH downloads from one pipeline to the next. GitLab can cache only folders in the project.
.tfguard-cached:
  extends: .tfguard-install
  cache:
    key: tfguard-$CI_JOB_NAME_SLUG
    paths: [.tfguard-cache/]
    when: always

# Runs `tfguard check`, for people and as a Code Quality report.
.tfguard-check:
  extends: .tfguard-cached
  script:
    - |
      set --
      [ -z "${TFGUARD_SINCE:-}" ] || set -- "$@" "--since=$TFGUARD_SINCE"
      [ -z "${TFGUARD_BASELINE:-}" ] || set -- "$@" "--baseline=$TFGUARD_BASELINE"
      [ "${TFGUARD_ASK_PROVIDERS:-}" != true ] || set -- "$@" --providers
      if [ "${TFGUARD_FETCH:-}" = true ]; then
        export XDG_CACHE_HOME="$CI_PROJECT_DIR/.tfguard-cache"
        set -- "$@" --fetch
      fi
      tfguard check "$@" --format gitlab -- "${TFGUARD_PATH:-.}" >gl-code-quality-report.json || [ $? -eq 1 ] || exit 2
      [ "${TFGUARD_STRICT:-}" != true ] || set -- "$@" --strict
      [ "${TFGUARD_FAIL_UNCHECKED:-}" != true ] || set -- "$@" --fail-unchecked
      [ "${TFGUARD_STATISTICS:-}" != true ] || set -- "$@" --statistics
      tfguard check "$@" -- "${TFGUARD_PATH:-.}"
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json

# Runs `tfguard impact`, and keeps its Markdown as an artifact that the merge request links to.
.tfguard-impact:
  extends: .tfguard-cached
  script:
    - |
      set -- "--since=${TFGUARD_SINCE:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:?is set only for a merge request; set TFGUARD_SINCE}}"
      [ "${TFGUARD_STRICT:-}" != true ] || set -- "$@" --strict
      if [ "${TFGUARD_FETCH:-}" = true ]; then
        export XDG_CACHE_HOME="$CI_PROJECT_DIR/.tfguard-cache"
        set -- "$@" --fetch
      fi
      tfguard impact "$@" --format markdown -- "${TFGUARD_PATH:-.}" >tfguard-impact.md
  artifacts:
    when: always
    expose_as: tfguard impact
    paths: [tfguard-impact.md]

# Puts tfguard on PATH as `tofu` and `terraform`, so that the job's own script is guarded.
.tfguard-link:
  before_script:
    - !reference [.tfguard-install, before_script]
    - |
      tfguard_links=$(mktemp -d)
      ln -s "$(command -v tfguard)" "$tfguard_links/tofu"
      ln -s "$(command -v tfguard)" "$tfguard_links/terraform"
      export PATH="$tfguard_links:$PATH"
