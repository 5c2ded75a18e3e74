/* SPDX-License-Identifier: MIT */
#include "report/stacks/host/demangle.h"

#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Template arguments would fill the line, and one function is one culprit. */
static void
drop_template_arguments(char *name)
{
	char *to = name;
	int depth = 0;

	if (strstr(name, "operator<") || strstr(name, "operator>") ||
	    strstr(name, "operator->"))
		return;
	for (const char *from = name; *from; from++) {
		depth += *from == '<';
		if (depth == 0)
			*to++ = *from;
		depth -= *from == '>' && depth > 0;
	}
	*to = '\0';
}

char *
demangle(const char *symbol)
{
	char *plain, *name;

	if (!symbol || !symbol[0])
		return NULL;
	/* After these come the compiler's ".cold" and the linker's "@version".
	 */
	plain = xstrdup(symbol);
	plain[1 + strcspn(plain + 1, ".@")] = '\0';
	name = cplus_demangle_v3(plain, DMGL_NO_OPTS);
	if (name)
		free(plain);
	else
		name = plain;
	drop_template_arguments(name);
	return name;
}
