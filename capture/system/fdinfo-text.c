/* SPDX-License-Identifier: MIT */
#include "capture/system/fdinfo-text.h"

#include <stdlib.h>
#include <string.h>

#include "vpd/column.h"
#include "vpd/util.h"

/* Far above any real figure, and safe to add up. */
#define MAX_VALUE (INT64_C(1) << 56)

/* In i915 and v3d, amdgpu, msm, panfrost, and panthor. */
static const char *const engine_keys[] = {
	"drm-engine-render:",   "drm-engine-gfx:",     "drm-engine-gpu:",
	"drm-engine-fragment:", "drm-engine-panthor:",
};

/* Each has a key for each region. The first that a driver gives is used. */
static const char *const memory_keys[] = { "drm-resident-", "drm-memory-",
					   "drm-total-" };

static bool
starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/** The number after the colon, with KiB and MiB as bytes; or VPD_NONE. */
static int64_t
value_of(const char *line)
{
	const char *text = line + strcspn(line, ":\n");
	int64_t scale = 1;
	int64_t number;
	char *unit;

	if (*text != ':')
		return VPD_NONE;
	text += 1 + strspn(text + 1, " \t");
	if (*text < '0' || *text > '9')
		return VPD_NONE;
	number = strtoll(text, &unit, 10);
	if (starts_with(unit, " KiB"))
		scale = 1 << 10;
	else if (starts_with(unit, " MiB"))
		scale = 1 << 20;
	return number <= MAX_VALUE / scale ? number * scale : VPD_NONE;
}

/** The sum over the lines that start with `key`, or VPD_NONE. */
static int64_t
sum_of(const char *text, const char *key)
{
	int64_t sum = VPD_NONE;

	for (const char *line = text; *line;
	     line += strcspn(line, "\n"), line += *line == '\n') {
		const int64_t value =
			starts_with(line, key) &&
					!starts_with(line, "drm-total-cycles-")
				? value_of(line)
				: VPD_NONE;

		if (value != VPD_NONE)
			sum = MIN(MAX(sum, 0) + value, MAX_VALUE);
	}
	return sum;
}

static int64_t
first_of(const char *text, const char *const *keys, size_t key_count)
{
	int64_t sum = VPD_NONE;

	for (size_t i = 0; i < key_count && sum == VPD_NONE; i++)
		sum = sum_of(text, keys[i]);
	return sum;
}

bool
drm_usage_parse(const char *text, struct drm_usage *usage)
{
	*usage = (struct drm_usage){
		.client_id = sum_of(text, "drm-client-id:"),
		.engine_ns =
			first_of(text, engine_keys, ARRAY_LENGTH(engine_keys)),
		.memory_bytes =
			first_of(text, memory_keys, ARRAY_LENGTH(memory_keys)),
	};
	return usage->client_id != VPD_NONE;
}
