/* SPDX-License-Identifier: MIT */
/*
 * Busy time from the cycle counts in a file of Vivante's profiler. On a GC880
 * or GC2000, galcore up to 5.0.11 gives the total as gpu_cycles, the idle count
 * as the total, and as the idle count either 0 or the same again.
 */
#include <math.h>
#include <string.h>

#include "report/analysis/gpu/index.h"

/* A 32-bit count of cycles wraps in this time at 1 GHz. */
#define WRAP_NS (4 * NS_PER_S)

struct cycle_sums {
	double cycles;
	double total;
	double idle;
	double time_ns;
};

struct cycle_columns {
	const struct vpd_column *cycles;
	const struct vpd_column *total;
	const struct vpd_column *idle;
};

static struct cycle_sums
sum_cycles(struct gpu_walk walk, const struct cycle_columns *columns)
{
	struct cycle_sums sums = { 0 };

	while (gpu_walk_next(&walk)) {
		const size_t row = walk.row.number;

		sums.cycles +=
			(double)vpd_column_get_or(columns->cycles, row, 0);
		sums.total += (double)vpd_column_get_or(columns->total, row, 0);
		sums.idle += (double)vpd_column_get_or(columns->idle, row, 0);
		sums.time_ns += (double)walk.overlap_ns;
	}
	return sums;
}

static bool
is_model(const struct gpu_analysis *gpu, const char *model)
{
	return gpu->model && strcmp(gpu->model, model) == 0;
}

static bool
has_shifted_cycles(const struct gpu_analysis *gpu,
		   const struct cycle_sums *sums)
{
	const bool affected_model = is_model(gpu, "GC880") ||
				    is_model(gpu, "GC2000") ||
				    is_model(gpu, "GC2100");
	const char *writer = vpd_stream_get(
		vpd_recording_system(gpu->recording), "writer", "");

	if (strcmp(writer, "vivscope") == 0 || sums->cycles <= 0 ||
	    (sums->idle != 0 && sums->idle < FEWER_CYCLES_SHARE * sums->total))
		return false;
	return sums->total < FEWER_CYCLES_SHARE * sums->cycles ||
	       (affected_model &&
		(sums->idle == 0 || sums->total < sums->cycles));
}

static void
explain_repair(struct gpu_analysis *gpu, const struct cycle_sums *sums)
{
	gpu->vendor_busy_percent =
		sums->idle == 0 ? 100
				: fmax(100 * (1 - sums->idle / sums->total), 0);
	gpu_note(gpu,
		 (struct gpu_note){ .kind = GPU_NOTE_SHIFTED_CYCLES,
				    .values = { gpu->vendor_busy_percent } });
	if (sums->idle == 0 && is_model(gpu, "GC2000"))
		gpu_note(gpu, (struct gpu_note){
				      .kind = GPU_NOTE_PIPE_COUNTED_TWICE });
}

static void
add_interval(struct vpd_table *table, const struct gpu_row *row,
	     const struct cycle_columns *columns, int64_t flags)
{
	const int64_t total = vpd_column_get(columns->total, row->number);
	const int64_t idle = vpd_column_get(columns->idle, row->number);
	const int64_t length_ns = row->end_ns - row->start_ns;
	double share;

	if (total <= 0 || idle < 0 || length_ns > WRAP_NS)
		return;
	share = 1 - (double)idle / (double)total;
	vpd_table_add_row(table);
	vpd_table_set(table, VPD_TIME, row->end_ns);
	vpd_table_set(table, VPD_ELAPSED, length_ns);
	vpd_table_set(table, VPD_GPU_BUSY,
		      llround(fmax(share, 0) * (double)length_ns));
	vpd_table_set(table, VPD_FLAGS,
		      share < FEWER_CYCLES_SHARE - 1 ? VPD_READING_IMPOSSIBLE
						     : flags);
}

struct vpd_table *
gpu_intervals_from_cycles(struct gpu_analysis *gpu,
			  const struct gpu_series *frames)
{
	struct cycle_columns columns = {
		vpd_table_column(frames->table, VPD_GPU_CYCLES),
		vpd_table_column(frames->table, VPD_GPU_TOTAL_CYCLES),
		vpd_table_column(frames->table, VPD_GPU_IDLE_CYCLES),
	};
	struct gpu_walk walk =
		gpu_walk_start(frames, -VPD_MAX_TIME_NS, VPD_MAX_TIME_NS);
	struct cycle_sums sums = sum_cycles(walk, &columns);
	struct vpd_table *table;
	int64_t flags = 0;

	if (!columns.total || !columns.idle)
		return NULL;
	if (is_model(gpu, "GC600")) {
		gpu_note(gpu,
			 (struct gpu_note){ .kind = GPU_NOTE_NO_IDLE_CYCLES });
		return NULL;
	}
	if (has_shifted_cycles(gpu, &sums)) {
		explain_repair(gpu, &sums);
		columns.idle = columns.total;
		columns.total = columns.cycles;
		sums.idle = sums.total;
		sums.total = sums.cycles;
	}
	if (sums.idle < NEVER_IDLE_SHARE * sums.total) {
		flags = VPD_READING_UPPER_BOUND;
		gpu->busy_is_upper_bound = true;
		gpu_note(gpu, (struct gpu_note){
				      .kind = GPU_NOTE_IDLE_CYCLES_STOP,
				      .values = { (sums.total - sums.idle) /
						  sums.time_ns * 1e3 } });
	}
	table = vpd_table_create(VPD_TABLE_GPU_INTERVALS);
	while (gpu_walk_next(&walk))
		add_interval(table, &walk.row, &columns, flags);
	return table;
}
