/* SPDX-License-Identifier: MIT */
#include "report/analysis/summary.h"

#include <math.h>
#include <stdlib.h>

#include "report/analysis/model.h"
#include "vpd/alloc.h"

#define MILLI 1e3
#define BYTES_PER_MB 1e6
#define PERCENT 100.0

static struct range
range_in_thousands(const struct vpd_table *table, uint32_t id)
{
	const struct vpd_column *column = vpd_table_column(table, id);
	struct range range = { NAN, NAN };

	for (size_t row = 0; column && row < column->count; row++) {
		const int64_t value = vpd_column_get(column, row);

		if (value != VPD_NONE)
			range = (struct range){
				fmin(range.lowest, (double)value / MILLI),
				fmax(range.highest, (double)value / MILLI)
			};
	}
	return range;
}

struct system_summary
summarise_system(const struct vpd_recording *recording)
{
	const struct vpd_stream *stream = vpd_recording_system(recording);
	const struct vpd_table *table =
		vpd_stream_table(stream, VPD_TABLE_SYSTEM);
	const struct vpd_column *spans = vpd_table_column(table, VPD_ELAPSED);
	const struct vpd_column *reads =
		vpd_table_column(table, VPD_DDR_READ_BYTES);
	const struct vpd_column *writes =
		vpd_table_column(table, VPD_DDR_WRITE_BYTES);
	struct system_summary summary = {
		.celsius = range_in_thousands(table, VPD_TEMPERATURE),
		.cpu_mhz = range_in_thousands(table, VPD_CPU_CLOCK),
		.gpu_mhz = range_in_thousands(table, VPD_GPU_CLOCK),
		.highest_mb_per_s = NAN,
		.peak_mb_per_s =
			vpd_stream_number(stream, VPD_KEY_DDR_PEAK, NAN) /
			BYTES_PER_MB,
	};
	double total_mb = 0;
	double total_s = 0;

	for (size_t row = 0; reads && row < reads->count; row++) {
		const double span_s = s_from_ns(length_ns(spans, row));
		const double mb = ((double)length_ns(reads, row) +
				   (double)length_ns(writes, row)) /
				  BYTES_PER_MB;

		if (span_s <= 0 || vpd_column_get(reads, row) == VPD_NONE)
			continue;
		total_mb += mb;
		total_s += span_s;
		summary.highest_mb_per_s =
			fmax(summary.highest_mb_per_s, mb / span_s);
	}
	summary.mean_mb_per_s = total_s > 0 ? total_mb / total_s : NAN;
	return summary;
}

static int
by_program(const void *left, const void *right)
{
	const struct program_cost *a = left;
	const struct program_cost *b = right;

	return (a->program > b->program) - (a->program < b->program);
}

static int
costliest_first(const void *left, const void *right)
{
	const struct program_cost *a = left;
	const struct program_cost *b = right;

	return a->gpu_ms != b->gpu_ms
		       ? (a->gpu_ms < b->gpu_ms) - (a->gpu_ms > b->gpu_ms)
		       : by_program(a, b);
}

size_t
costliest_programs(const struct surface_analysis *surface,
		   struct program_cost costs[COSTLIEST_PROGRAMS])
{
	const struct vpd_table *draws =
		vpd_stream_table(surface->stream, VPD_TABLE_DRAWS);
	const struct vpd_column *programs =
		vpd_table_column(draws, VPD_PROGRAM);
	const struct vpd_column *busy = vpd_table_column(draws, VPD_GPU_BUSY);
	const size_t rows = vpd_table_rows(draws);
	struct program_cost *all = xcalloc(rows + 1, sizeof(*all));
	double total_ms = 0;
	size_t count = 0;

	for (size_t row = 0; row < rows; row++) {
		all[row].program = length_ns(programs, row);
		all[row].gpu_ms = length_ms(busy, row);
		total_ms += all[row].gpu_ms;
	}
	qsort(all, rows, sizeof(*all), by_program);
	for (size_t row = 0; row < rows && total_ms > 0; row++) {
		if (count && all[count - 1].program == all[row].program)
			all[count - 1].gpu_ms += all[row].gpu_ms;
		else
			all[count++] = all[row];
	}
	qsort(all, count, sizeof(*all), costliest_first);
	count = MIN(count, COSTLIEST_PROGRAMS);
	for (size_t i = 0; i < count; i++) {
		costs[i] = all[i];
		costs[i].percent = PERCENT * all[i].gpu_ms / total_ms;
	}
	free(all);
	return count;
}
