# SPDX-License-Identifier: MIT
# Turns a command's --help into the Markdown that markdown-to-man.awk reads.

function end_option() {
	if (option != "")
		print "| `" option "` | " description " |"
	option = ""
}

NR == 1 {
	print "## Synopsis\n"
	in_usage = 1
}

in_usage && /^$/ {
	print "\n## Description\n"
	in_usage = 0
	next
}

in_usage {
	print "    " substr($0, length("Usage: ") + 1)
	next
}

option != "" && /^       / {
	sub(/^ +/, " ")
	description = description $0
	next
}

{ end_option() }

/^[A-Z][^.]*:$/ && !in_paragraph {
	print "## " substr($0, 1, length($0) - 1) "\n"
	in_table = 0
	next
}

{ in_paragraph = /^[^ ]/ }

/^ +-/ {
	if (!in_table)
		print "\n| Option | Meaning |\n|---|---|"
	in_table = 1
	sub(/^ +/, "")
	gap = index($0 "  ", "  ")
	option = substr($0, 1, gap - 1)
	description = substr($0, gap)
	sub(/^ +/, "", description)
	next
}

{
	in_table = 0
	print /^ / ? "  " $0 : $0
}

END { end_option() }
