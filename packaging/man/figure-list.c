/* SPDX-License-Identifier: MIT */
/* Prints the table of figures as Markdown, for the docs. */
#include <stdio.h>

#include "report/figures.h"

static void
print_name(const char *prefix, const char *name)
{
	if (name)
		printf(" `%s%s` |", prefix, name);
	else
		fputs(" |", stdout);
}

int
main(void)
{
	static const char *const directions[] = {
		[BETTER_NEITHER] = "",
		[BETTER_LOWER] = "lower",
		[BETTER_HIGHER] = "higher",
	};

	puts("| Key in `report --json` | Meaning | Better | Limit of `check` | Key in `compare --json` |\n"
	     "|---|---|---|---|---|");
	for_each_figure(figure) {
		printf("| `%s` | %s%s%s%s. %s. | %s |", figure->key,
		       figure->title, *figure->unit ? " (" : "", figure->unit,
		       *figure->unit ? ")" : "", figure->meaning,
		       directions[figure->better]);
		print_name("--", figure->limit);
		print_name("", figure->compared_as);
		putchar('\n');
	}
	return 0;
}
