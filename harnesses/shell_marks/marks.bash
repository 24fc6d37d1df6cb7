# Read in place of ~/.bashrc. It reads that, and then marks prompts and commands with OSC 133.
[ -r ~/.bashrc ] && . ~/.bashrc

_roost_before_prompt() {
    local status=$?
    printf '\e]133;D;%s\a' "$status"
    return "$status"
}

# Last, because the person's own prompt command may build PS1 anew each time.
_roost_mark_prompt() {
    local status=$?
    [[ $PS1 == *'133;B'* ]] || PS1='\[\e]133;A;redraw=0\a\]'$PS1'\[\e]133;B\a\]'
    [[ ${PS2-} == *'133;P'* ]] || PS2='\[\e]133;P;k=s\a\]'${PS2-}'\[\e]133;B\a\]'
    [[ ${PS0-} == *'133;C'* ]] || PS0=${PS0-}'\e]133;C\a'
    return "$status"
}

export -n PROMPT_COMMAND PS0 PS1 PS2  # A shell inside this one lacks these functions.
if [[ $(declare -p PROMPT_COMMAND 2>/dev/null) == 'declare -a'* ]]; then
    PROMPT_COMMAND=(_roost_before_prompt "${PROMPT_COMMAND[@]}" _roost_mark_prompt)
else
    PROMPT_COMMAND=$'_roost_before_prompt\n'${PROMPT_COMMAND-}$'\n_roost_mark_prompt'
fi
