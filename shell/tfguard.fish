# Makes `tofu` and `terraform` run through tfguard. In ~/.config/fish/config.fish:
#   tfguard shell fish | source
# They are functions under the engines' own names, so the engines' tab completion still applies.

function __tfguard_run
    set -l engine $argv[1]
    set -e argv[1]
    if test (count $argv) -eq 1; and contains -- $argv[1] --help --version
        command $engine $argv
    else
        TFGUARD_ENGINE=$engine command tfguard $argv
    end
end

function tofu
    __tfguard_run tofu $argv
end

function terraform
    __tfguard_run terraform $argv
end
