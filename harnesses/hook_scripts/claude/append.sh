# Claude Code gives a hook one line of JSON. What a hook prints would reach the model, and a status of 2 would stop it.
exec >/dev/null 2>&1
printf '%s\n' "$(cat)" >>"$ROOST_HOOKS"
exit 0
