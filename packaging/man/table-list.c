/* SPDX-License-Identifier: MIT */
/* Prints the manual's figures, causes or counters as Markdown. */
#include <stdio.h>
#include <string.h>

#include "report/figures.h"
#include "report/prose/prose.h"
#include "vpd/counter.h"

static void
print_fact(const char *label, const char *text)
{
	if (text)
		printf(" %s `%s`.", label, text);
}

static void
print_name_cell(const char *prefix, const char *name)
{
	if (name)
		printf(" `%s%s` |", prefix, name);
	else
		fputs(" |", stdout);
}

static void
print_figures(void)
{
	puts("\n## A run\n\n"
	     "A dot in a key leads into an object. Percentiles are Hyndman-Fan type 7, as in R and NumPy.\n\n"
	     "| Key in `report --json` | Meaning | Limit of `check` | Key in `compare --json` |\n"
	     "|---|---|---|---|");
	for_each_figure(figure) {
		printf("| `%s` | %s. |", figure->key, figure->meaning);
		print_name_cell("--", figure->limit);
		print_name_cell("", figure->compared_as);
		putchar('\n');
	}

	puts("\n## The parts of a frame\n");
	for (size_t i = 0; i < PART_COUNT; i++)
		printf("- %s: %s.\n", frame_parts[i].name,
		       frame_parts[i].meaning);

	puts("\n## The GPU\n\n"
	     "Counters are summed first, and then divided. `man 5 vpdx` lists them all.\n\n"
	     "| Key in `gpu.figures` | Meaning | Formula |\n|---|---|---|");
	for (size_t i = 0; i < vpd_counter_count; i++) {
		const struct vpd_counter *counter = &vpd_counters[i];
		const char *unit = vpd_unit_name(counter->unit);

		if (counter->formula)
			printf("| `%s`%s%s | %s. | `%s` |\n", counter->name,
			       *unit ? ", " : "", unit, counter->meaning,
			       counter->formula);
	}
}

static void
print_causes(void)
{
	puts("\n| Cause | Meaning | Try first |\n|---|---|---|");
#define CAUSE(id, name, refines, test, meaning, format, advice)                \
	printf("| `%s` | %s | %s |\n", name, meaning, advice);
#include "report/analysis/blame/causes.def"
#undef CAUSE
}

static void
print_counters(void)
{
	puts("\n## Counters\n\n| Name | Meaning |\n|---|---|");
	for (size_t i = 0; i < vpd_counter_count; i++) {
		const struct vpd_counter *counter = &vpd_counters[i];
		const char *unit = vpd_unit_name(counter->unit);

		printf("| `%s` (id 0x%x%s%s) | %s.", counter->name,
		       (unsigned int)counter->id, *unit ? ", " : "", unit,
		       counter->meaning);
		print_fact("Derived as", counter->formula);
		print_fact("galcore:", counter->galcore_name);
		print_fact("etnaviv:", counter->etnaviv_name);
		print_fact("VPD:", counter->vpd_name);
		puts(" |");
	}
}

int
main(int argc, char **argv)
{
	const char *table = argc == 2 ? argv[1] : "";

	if (strcmp(table, "figures") == 0) {
		print_figures();
	} else if (strcmp(table, "causes") == 0) {
		print_causes();
	} else if (strcmp(table, "counters") == 0) {
		print_counters();
	} else {
		fputs("Usage: table-list figures|causes|counters\n", stderr);
		return 2;
	}
	return 0;
}
