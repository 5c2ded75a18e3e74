/* SPDX-License-Identifier: MIT */
/* Prints the counter table as a section of Markdown, for vpdx(5). */
#include <stdio.h>

#include "vpd/counter.h"

static void
print_fact(const char *label, const char *text)
{
	if (text)
		printf(" %s `%s`.", label, text);
}

int
main(void)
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
	return 0;
}
