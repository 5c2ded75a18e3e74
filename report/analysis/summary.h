/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"

/* Figures for the whole run, where the page has a chart or a long table. */

/** Both NAN if not measured. */
struct range {
	double lowest, highest;
};

struct system_summary {
	struct range celsius, cpu_mhz, gpu_mhz;
	/* Reads and writes together; the peak is what the memory can carry. */
	double mean_mb_per_s, highest_mb_per_s, peak_mb_per_s;
};

struct system_summary summarise_system(const struct vpd_recording *recording);

/** Where the data begins: later than time 0, after --from. */
int64_t first_time_ns(const struct analysis *analysis);

/** The surface that the verdict is about is 0, and the others follow. */
const struct surface_analysis *surface_in_order(const struct analysis *analysis,
						size_t index);

/** When its frame ended, or where it has none, when it began. */
static inline int64_t
stall_moment_ns(const struct stall *stall)
{
	return stall->time_ns -
	       (stall->kind >= STALL_NO_FRAME ? stall->length_ns : 0);
}

/** CAUSE_NONE for a near miss, which was not late. */
static inline enum cause
cause_of_lateness(const struct frame_facts *facts)
{
	return facts->stall && facts->stall->kind == STALL_NEAR_MISS
		       ? CAUSE_NONE
		       : facts->cause;
}

/** Fills `worst` with the `most` worst of a list, and returns their count. */
size_t worst_stalls(const struct stall *stalls, size_t count,
		    const struct stall **worst, size_t most);

#define COSTLIEST_PROGRAMS 5U
#define PROGRAM_NOT_LISTED SIZE_MAX

/** One link of a program. GL reuses a name once its program is deleted. */
struct program {
	int64_t pid;
	int64_t name;
	int64_t linked_ns;
	size_t row; /* in the table of programs, or PROGRAM_NOT_LISTED */
	bool name_is_reused;
	double compile_ms;
	double link_ms;
	/* From `record --per-draw`; the last two are NAN without. */
	double draws;
	double gpu_ms;
	double percent; /* of all measured draws */
};

/**
 * Costliest on the GPU first, then slowest to build. With a `surface`, only
 * its draws count. The caller frees the list.
 */
struct program *list_programs(const struct analysis *analysis,
			      const struct surface_analysis *surface,
			      size_t *count);

/** A compositor's client. The last three are means, or NAN. */
struct client_summary {
	size_t commits;
	double commits_per_s;
	double callback_wait_ms;
	double upload_ms;
	double upload_bytes;
};

struct client_summary summarise_client(const struct vpd_table *events);
