/* SPDX-License-Identifier: MIT */
#include "vpd/counter.h"

const struct vpd_counter vpd_counters[] = {
#define COUNTER(...) { VPD_COUNTER_FIELDS(__VA_ARGS__) },
#include "vpd/counters/all.def"
#undef COUNTER
};
