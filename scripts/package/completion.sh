# shellcheck shell=bash
# Bash completion for reeve.

# VERB:OPERANDS:OPTIONS, written by the build from the binary's help.
_reeve_verbs() {
  cat <<'END'
@TABLE@
END
}

# Completes what the help calls $1, of which $2 has been typed. Any further words are passed to `reeve list`.
_reeve_value() {
  case $1 in
    *DIR*)
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -d -- "$2")
      ;;
    *PATH* | *FILE*)
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -f -- "$2")
      ;;
    APP | '[APP]')
      local name
      while read -r name _; do
        [[ $name != "$2"* ]] || COMPREPLY+=("$name")
      done < <("${COMP_WORDS[0]/#\~/$HOME}" list "${@:3}" 2>/dev/null | tail -n +2)
      ;;
  esac
}

_reeve() {
  local typed=${COMP_WORDS[COMP_CWORD]} verb='' operands=() domain=() pending='' word
  local name takes options all_options
  local -A operands_of=() options_of=()
  COMPREPLY=()
  while IFS=: read -r name takes options; do
    operands_of[$name]=$takes options_of[$name]=$options all_options+=" $options"
  done < <(_reeve_verbs)

  # Bash makes three words of --option=value.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $pending ]]; then
      [[ $word != = ]] || continue
      [[ $pending != --domain ]] || domain=(--domain "${word/#\~/$HOME}")
      pending=
    elif [[ $word == --* ]]; then
      [[ $all_options != *" $word="* ]] || pending=$word
    elif [[ $verb && ${options_of[$verb]-} ]]; then
      operands+=("$word")
    else
      verb+=${verb:+ }$word
    fi
  done

  options=${options_of[${verb:-none}]-}
  if [[ $pending ]]; then
    takes=" $options$all_options"
    takes=${takes#*" $pending="}
    _reeve_value "${takes%% *}" "${typed#=}" "${domain[@]}"
  elif [[ $typed == -* ]]; then
    local -a known
    read -r -a known <<<"${options:---domain --json --help --version}"
    mapfile -t COMPREPLY < <(compgen -W "${known[*]%%=*}" -- "$typed")
  elif [[ $options ]]; then
    local -a wanted
    read -r -a wanted <<<"${operands_of[$verb]}"
    _reeve_value "${wanted[${#operands[@]}]-}" "$typed" "${domain[@]}"
  else
    local -A next=()
    for name in "${!options_of[@]}"; do
      [[ $name == "${verb:+$verb }"* ]] || continue
      name=${name#"${verb:+$verb }"}
      next[${name%% *}]=1
    done
    mapfile -t COMPREPLY < <(compgen -W "${!next[*]}" -- "$typed")
  fi
}

complete -F _reeve reeve
