/* SPDX-License-Identifier: MIT */
#include "vpd/counter.h"

/* The board prints none of this text, which would take 20 KB. */
#pragma GCC diagnostic ignored "-Woverride-init"

const struct vpd_counter vpd_counters[] = {
#define COUNTER(...)                                                           \
	{ VPD_COUNTER_FIELDS(__VA_ARGS__), .meaning = "",                      \
	  .galcore_name = NULL, .vpd_name = NULL },
#include "vpd/counters/all.def"
#undef COUNTER
};
