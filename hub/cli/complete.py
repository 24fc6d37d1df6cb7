"""Shell completion. The scripts only pass the words typed so far to `roost __complete`, which never starts a daemon."""

from collections.abc import Iterable, Mapping

from hub.cli.parse import find_command
from hub.commands.call import BadUsage
from hub.commands.table import Parameter, commands_on

# When Roost suggests nothing, each shell falls back on paths.
SCRIPTS = {
    "bash": """\
_roost() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        COMPREPLY+=("$(printf %q "$word")")
    done < <(roost __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _roost roost""",
    "zsh": """\
_roost() {
    local -a found=(${(f)"$(roost __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
compdef _roost roost""",
    "fish": """\
function __roost_complete
    set -l current (commandline -ct)
    roost __complete (commandline -opc)[2..] "$current" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$current"
end
complete -c roost -f -a '(__roost_complete)'""",
}


def complete(words: list[str], names: Mapping[str, Iterable[str]]) -> list[str]:
    """What the last word could become. `names` has those of the sessions and the jobs."""
    *before, current = words or [""]
    return sorted({word for word in _candidates(before, current, names) if word.startswith(current)})


def _candidates(before: list[str], current: str, names: Mapping[str, Iterable[str]]) -> Iterable[str]:
    commands = [*commands_on("cli"), *(f"completion {shell}" for shell in SCRIPTS)]
    longer = [parts for name in commands if len(parts := name.split()) > len(before) and parts[: len(before)] == before]
    if longer and not (before and current.startswith("-")):
        return [parts[len(before)] for parts in longer]
    try:
        command, given = find_command(before)
    except BadUsage:
        return ()
    options = {each.flag: each for each in command.parameters if each.is_option}
    positional = [each for each in command.parameters if not each.is_option and not each.arg.after_dashes]
    expected: Parameter | None = None
    for word in given:
        if word == "--":
            return ()
        if not expected and not word.startswith("-") and positional and not positional[0].many:
            positional.pop(0)
        expected = options[word] if not expected and word in options and options[word].kind is not bool else None
    if not expected and current.startswith("-"):
        return [*options, "--json", "--help"]
    suggest = parameter.arg.suggest if (parameter := expected or next(iter(positional), None)) else None
    return suggest() if callable(suggest) else names.get(suggest or "", ())
