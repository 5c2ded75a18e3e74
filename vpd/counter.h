/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * The catalogue of everything that a column can hold. An id is a VPD tag
 * (group << 16 | offset); groups from 0x100 are vivscope's own. Ids and names
 * are part of the file formats, so they never change.
 */

enum vpd_unit {
	VPD_UNIT_COUNT,
	VPD_UNIT_NS,
	VPD_UNIT_CYCLES,
	VPD_UNIT_BYTES,
	VPD_UNIT_BYTES8, /* units of 8 bytes */
	VPD_UNIT_KIB,
	VPD_UNIT_KHZ,
	VPD_UNIT_MILLICELSIUS,
	VPD_UNIT_CODE, /* an identifier, or an enum or flags from schema.h */
	VPD_UNIT_TEXT, /* see vpd_recording_text() */
	VPD_UNIT_PERCENT,
	VPD_UNIT_RATIO,
	VPD_UNIT_BYTES_PER_S,
};

enum vpd_counter_id {
#define COUNTER(symbol, tag, ...) VPD_##symbol = (tag),
#include "vpd/counters/all.def"
#undef COUNTER
};

struct vpd_counter {
	uint32_t id;
	enum vpd_unit unit;
	const char *name; /* lower case, as in CSV, XML and --where */
	const char *meaning;
	/* NULL where there is none. */
	const char *galcore_name;
	const char *etnaviv_name; /* DOMAIN.SIGNAL */
	const char *vpd_name;
	const char *formula; /* only for figures that the report derives */
};

extern const struct vpd_counter vpd_counters[];
extern const size_t vpd_counter_count;

/** NULL for an id that this release does not know. */
const struct vpd_counter *vpd_counter_by_id(uint32_t id);

/** Ignores letter case. NULL for an unknown name. */
const struct vpd_counter *vpd_counter_by_name(const char *name);

/** The unit as a reader sees it, such as "ns"; empty for plain numbers. */
const char *vpd_unit_name(enum vpd_unit unit);
