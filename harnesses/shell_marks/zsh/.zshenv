# Found through ZDOTDIR. It gives that back, so that zsh reads the person's own files, and adds OSC 133 marks.
if [[ -n ${ROOST_ZDOTDIR+set} ]]; then ZDOTDIR=$ROOST_ZDOTDIR; else unset ZDOTDIR; fi
unset ROOST_ZDOTDIR
[[ -r ${ZDOTDIR:-$HOME}/.zshenv ]] && source "${ZDOTDIR:-$HOME}/.zshenv"

_roost_before_prompt() {
    printf '\e]133;D;%s\a\e]133;A;redraw=0\a' $?
    [[ $PS2 == *'133;P'* || ! -o prompt_percent ]] || PS2=$'%{\e]133;P;k=s\a%}'$PS2$'%{\e]133;B\a%}'
}
_roost_before_command() { printf '\e]133;C\a' }
precmd_functions+=(_roost_before_prompt)
preexec_functions+=(_roost_before_command)
