/* SPDX-License-Identifier: MIT */
/* The outputs that need a PC's libraries. */
#include "report/gate.h"
#include "report/json.h"
#include "report/page.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static bool
refuse(const char *output, struct vpd_error *error)
{
	return vpd_fail(
		error,
		"the board build cannot write %s; copy the recording to a PC for that",
		output);
}

bool
report_print_json(FILE *out, const struct analysis *analysis,
		  const struct where *where, struct vpd_error *error)
{
	return refuse("JSON", error);
}

bool
report_write_page(const struct analysis *analysis, const char *source_name,
		  const char *directory, const struct where *where,
		  struct vpd_error *error)
{
	return refuse("the page", error);
}

bool
gate_write_junit(const struct gate *gate, const char *suite, const char *path,
		 struct vpd_error *error)
{
	return refuse("JUnit XML", error);
}
