/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * A stand-in for the GC2000 silicon, under the unmodified etnaviv driver. It
 * lives in the guest's kernel, so it runs on the guest's clock however busy
 * the host is. It draws nothing.
 *
 * The guest has one CPU, and every entry point runs with interrupts off.
 */

#include <linux/seq_file.h>
#include <linux/types.h>

/** Work done, from which every counter follows. */
struct work_done {
	u64 primitives;
	u64 busy_us;
};

int core_start(void);
u32 core_read(u32 offset);
void core_write(u32 offset, u32 value);
/** The driver is about to change the command ring. */
void core_wake(void);

void signals_count(const struct work_done *work, bool debug_enabled);
void signals_clear(void);
/** False if no signal is read through this register. */
bool signals_read(u32 offset, const u32 *registers, u32 *value);
void signals_show(struct seq_file *file);

int truth_start(void);
void truth_add_draw(u64 start_ns, u64 end_ns, const struct work_done *work);
void truth_add_stop(u64 start_ns, u64 end_ns);
