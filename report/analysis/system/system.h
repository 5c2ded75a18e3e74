/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/analysis/system/activity.h"
#include "report/analysis/system/lives.h"
#include "report/analysis/system/readings.h"

/* All that lies around the frames: the GPU, threads, clocks and clients. */

struct system {
	const struct vpd_recording *recording;
	const struct gpu_analysis *gpu;
	struct analysis_options options;
	int64_t end_ns;
	bool is_galcore;
	bool is_sampled; /* rows are samples, not every frame */
	double cpu_max_khz;
	struct readings cpu_khz, gpu_64ths, millicelsius, ddr_share;
	struct readings gpu_power, intrusions;
	struct activity *activity;
	struct lives lives;
	const struct vpd_stream **displays, **clients;
	size_t display_count, client_count;
};

struct system *system_create(const struct vpd_recording *recording,
			     const struct gpu_analysis *gpu,
			     const struct analysis_options *options,
			     int64_t end_ns);
void system_destroy(struct system *system);

/** A process id among the stream's properties, or VPD_NONE. */
int64_t stream_pid(const struct vpd_stream *stream, const char *key);

/** Names may be NULL, and may hold any bytes. */
struct owner owner_named(int64_t pid, const char *process, int64_t tid,
			 const char *thread);

#define OWNER_NONE ((struct owner){ .pid = VPD_NONE, .tid = VPD_NONE })

/** Copies as much as fits of a recording's text, and makes it printable. */
void name_copy(char *name, size_t size, const char *text);

/** A length of time in a column: never negative, and 0 if not measured. */
static inline int64_t
length_ns(const struct vpd_column *column, size_t row)
{
	const int64_t value = vpd_column_get(column, row);

	return MAX(value, 0);
}

static inline double
length_ms(const struct vpd_column *column, size_t row)
{
	return ms_from_ns(length_ns(column, row));
}

/** From one time to another, with no overflow. */
static inline double
between_ms(int64_t start_ns, int64_t end_ns)
{
	return ms_from_ns(end_ns) - ms_from_ns(start_ns);
}

/** Cut to the times that a recording can hold. */
static inline int64_t
ns_from_ms(double time_ms)
{
	const double time_ns = time_ms * (double)NS_PER_MS;
	const double limit_ns = (double)VPD_MAX_TIME_NS;

	return time_ns > -limit_ns ? (int64_t)MIN(time_ns, limit_ns)
				   : -VPD_MAX_TIME_NS;
}

#define MS_PER_S 1000.0
