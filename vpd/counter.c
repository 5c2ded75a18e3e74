/* SPDX-License-Identifier: MIT */
#include "vpd/counter.h"

#include <strings.h>

#include "vpd/util.h"

const struct vpd_counter vpd_counters[] = {
#define COUNTER(symbol, tag, counter_name, counter_unit, ...)                  \
	{ .id = (tag),                                                         \
	  .name = (counter_name),                                              \
	  .unit = VPD_UNIT_##counter_unit,                                     \
	  .meaning = __VA_ARGS__ },
#include "vpd/counters/all.def"
#undef COUNTER
};

const size_t vpd_counter_count = ARRAY_LENGTH(vpd_counters);

enum position {
#define COUNTER(symbol, ...) POSITION_##symbol,
#include "vpd/counters/all.def"
#undef COUNTER
};

const struct vpd_counter *
vpd_counter_by_id(uint32_t id)
{
	/* A switch also makes the compiler refuse an id that is used twice. */
	switch (id) {
#define COUNTER(symbol, tag, ...)                                              \
	case (tag):                                                            \
		return &vpd_counters[POSITION_##symbol];
#include "vpd/counters/all.def"
#undef COUNTER
	default:
		return NULL;
	}
}

const struct vpd_counter *
vpd_counter_by_name(const char *name)
{
	for (size_t i = 0; i < vpd_counter_count; i++) {
		if (strcasecmp(vpd_counters[i].name, name) == 0)
			return &vpd_counters[i];
	}
	return NULL;
}

const char *
vpd_unit_name(enum vpd_unit unit)
{
	static const char *const names[] = {
		[VPD_UNIT_COUNT] = "",
		[VPD_UNIT_NS] = "ns",
		[VPD_UNIT_CYCLES] = "cycles",
		[VPD_UNIT_BYTES] = "bytes",
		[VPD_UNIT_BYTES8] = "8 bytes",
		[VPD_UNIT_KIB] = "KiB",
		[VPD_UNIT_KHZ] = "kHz",
		[VPD_UNIT_MILLICELSIUS] = "0.001 C",
		[VPD_UNIT_CODE] = "",
		[VPD_UNIT_TEXT] = "",
		[VPD_UNIT_PERCENT] = "%",
		[VPD_UNIT_RATIO] = "",
		[VPD_UNIT_BYTES_PER_S] = "bytes/s",
	};

	return names[unit];
}
