/* SPDX-License-Identifier: MIT */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "capture/system/fdinfo-text.h"
#include "tests/fuzz/fuzz.h"
#include "vpd/alloc.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), bytes, size);
	struct drm_usage usage;

	drm_usage_parse(text, &usage);
	assert(usage.engine_ns >= 0 || usage.engine_ns == VPD_NONE);
	assert(usage.memory_bytes >= 0 || usage.memory_bytes == VPD_NONE);
	free(text);
	return 0;
}
