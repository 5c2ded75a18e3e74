/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

enum ddr_event {
	DDR_CYCLES,
	DDR_READS,
	DDR_WRITES,
	DDR_EVENT_COUNT,
};

/** A kind of memory controller, as its perf driver offers it. */
struct ddr_controller {
	const char *pmus[2]; /* its name today, and in older kernels */
	const char *kernel_option;
	uint64_t events[DDR_EVENT_COUNT];
	/* Physical; 0 if no register that is safe to read tells the width. */
	uint32_t control_address;
};

struct ddr_master {
	const char *name;
	uint32_t filter; /* perf's config1: a mask << 16 | an AXI id */
};

struct ddr_soc {
	const char *compatible;
	const struct ddr_controller *controller;
	unsigned int bytes_per_count; /* of a read or write event */
	unsigned int bus_bits;        /* assumed, where no register tells */
	unsigned int transfers_per_cycle;
	/* The first is "all"; a NULL name ends them. */
	const struct ddr_master *masters;
};

/** NULL if this is not an SoC whose counters are known. */
const struct ddr_soc *ddr_soc_find(const char *sysroot);

/** The width of the bus that this board has, or 0 with errno saying why not. */
unsigned int ddr_soc_bus_bits(const struct ddr_soc *soc, const char *sysroot);
