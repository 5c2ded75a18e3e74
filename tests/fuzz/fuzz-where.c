/* SPDX-License-Identifier: MIT */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "report/where.h"
#include "tests/fuzz/fuzz.h"
#include "vpd/alloc.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), bytes, size);
	struct vpd_error error = { "" };
	struct where *where = where_parse(text, &error);

	assert(where ? strcmp(where_text(where), text) == 0
		     : error.message[0] != '\0');
	where_destroy(where);
	free(text);
	return 0;
}
