# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completes vivscope from its own --help, so it fits any release and build.

_vivscope_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

_vivscope() {
	local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]}
	local previous=${COMP_WORDS[COMP_CWORD - 1]} options i

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_vivscope_offer "--help --version $("$program" --help |
			sed -n '/^Example/q; s/^  \([a-z]*\) .*/\1/p')"
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			((i + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
			return 0
		fi
	done
	# Each option with its value, and without its description.
	options=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
		sed -n 's/^ \{2,6\}-/-/; T; s/  .*//; p')
	if [[ $word == -* ]]; then
		_vivscope_offer "--help $(grep -o -- '--[a-z0-9-]*' <<<"$options")"
	else
		_vivscope_offer "$(grep -F -- "$previous " <<<"$options" |
			grep -o '[a-z]*\(|[a-z]*\)\+' | tr '|' ' ')"
	fi
}

complete -o default -F _vivscope vivscope
