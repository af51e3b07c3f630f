# Completion for echo-cli. The verbs and flags come from its --help, so they can't fall behind.
# shellcheck shell=bash
_echo_cli() {
    local program=${1/#\~/$HOME} current=$2 previous=$3 words
    case $COMP_CWORD in
    1) words='export --help --version' ;;
    2) words=$("$program" --help | awk '/^  [a-z]/ { print $1 }') ;;
    *)
        # After a flag that takes a value, only its choices, as in <stado|google>.
        words=$("$program" export "${COMP_WORDS[2]}" --help | awk -v previous="$previous" '
            /^  --/ { flags = flags " " $1 }
            /^  --/ && $1 == previous && NF > 1 { value = $2 }
            END { print (value == "" ? flags " --help" : gsub(/[<|>]/, " ", value) > 2 ? value : "") }')
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -F _echo_cli echo-cli
