# shellcheck shell=bash
# Completes millrace's commands, flags and topology names from what the command itself says.
_millrace() {
  local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[1]}") choices=
  [[ ${command[0]} != cache ]] || command+=("${COMP_WORDS[2]}")
  if ((COMP_CWORD == 1)); then
    choices=$("$program" --help | sed -n 's/^  \([a-z]*\).*/\1/p' | uniq)
  elif ((COMP_CWORD == ${#command[@]})); then
    choices=$("$program" --help | sed -n 's/^  cache \([a-z]*\).*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$program" "${command[@]}" --help 2>/dev/null | sed -n 's/^  \(-. \[ \)\{0,1\}\(--[a-z-]*\).*/\2/p')
  elif [[ ${command[0]} != new && $("$program" "${command[@]}" --help 2>/dev/null) == *" ${command[0]} NAME "* ]]; then
    choices=$(timeout 1 "$program" list 2>/dev/null | sed -n '2,$s/^\([A-Za-z0-9_.-]*\) .*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _millrace millrace
