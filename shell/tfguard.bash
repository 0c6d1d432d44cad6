# shellcheck shell=bash
# Makes `tofu` and `terraform` run through tfguard. In ~/.bashrc:
#   eval "$(tfguard shell bash)"
# They are functions under the engines' own names, so the engines' tab completion still applies.

function __tfguard_run {
    local engine=$1
    shift
    if [[ $# -eq 1 && ($1 == --help || $1 == --version) ]]; then
        command "$engine" "$1"
    else
        TFGUARD_ENGINE=$engine command tfguard "$@"
    fi
}

unalias tofu terraform 2>/dev/null || true
function tofu { __tfguard_run tofu "$@"; }
function terraform { __tfguard_run terraform "$@"; }
