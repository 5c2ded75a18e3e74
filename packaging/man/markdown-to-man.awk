# SPDX-License-Identifier: MIT
# Turns headings, paragraphs, lists, code and tables into a man page. A row of
# a table becomes a tagged paragraph, which reads well at any width.

function escape(text,    parts, count, i) {
	count = split(text, parts, "\\")
	text = parts[1]
	for (i = 2; i <= count; i++)
		text = text "\\e" parts[i]
	gsub(/-/, "\\-", text)
	return (text ~ /^[.']/ ? "\\&" : "") text
}

function embolden(text, mark,    at) {
	while ((at = index(text, mark)) > 0) {
		text = substr(text, 1, at - 1) (bold ? "\\fR" : "\\fB") substr(text, at + length(mark))
		bold = !bold
	}
	return text
}

function prose(text) {
	sub(/^ +/, "", text)
	sub(/ +$/, "", text)
	gsub(/\]\([^)]*\)/, "]", text)
	return embolden(embolden(escape(text), "`"), "**")
}

function enter(kind, request) {
	if (block == "code" && kind != "code")
		print ".EE\n.RE"
	if (block != kind && request != "")
		print request
	block = kind
}

# Past two columns, each cell needs its heading to be understood.
function print_row(    cells, count, i, text) {
	count = split(substr($0, 3, length($0) - 4), cells, / \| /)
	if (block != "table") {
		split(substr($0, 3, length($0) - 4), headings, / \| /)
		enter("table", "")
		return
	}
	for (i = 2; i <= count; i++) {
		if (cells[i] ~ /[^ ]/)
			text = text (text == "" ? "" : "; ") (count > 2 ? headings[i] ": " : "") cells[i]
	}
	print ".TP\n" prose((count > 2 ? headings[1] " " : "") cells[1]) "\n\\&" prose(text)
}

BEGIN {
	printf ".TH %s %s %s \"%s\"\n.nh\n.ad l\n", escape(toupper(name)), section, date, release
}

/^```/ { fenced = !fenced; next }
fenced || (/^    / && block != "item") {
	enter("code", ".PP\n.RS 2\n.EX")
	print escape(fenced ? $0 : substr($0, 5))
	next
}
/^$/ { enter("", ""); next }
/^## / { enter("", ""); print ".SH " prose(toupper(substr($0, 4))); next }
/^### / { enter("", ""); print ".SS " prose(substr($0, 5)); next }
/^\|[-:|]*$/ { next }
/^\| / { print_row(); next }
/^(-|[0-9]+\.) / {
	enter("item", "")
	print ".IP " ($1 == "-" ? "\\(bu" : $1) " 3\n" prose(substr($0, length($1) + 2))
	next
}
{
	if (block != "item")
		enter("text", ".PP")
	print prose($0)
}
END { enter("", "") }
